"""How whole derivations read."""

import pytest

from bayes_sym import Model

NORMAL = """
mu ~ Normal(m, precision=lambda_mu)
x[n] ~ Normal(mu, precision=lambda) for n in 1..N
x_new ~ Normal(mu, precision=lambda)
"""


def lines(source, *queries):
    """Those after the model, without their alignment."""
    model = Model.parse(source)
    page = model.render("text", [model.derive(query) for query in queries], width=200).splitlines()
    rules = [place for place, line in enumerate(page) if line.startswith("─")]
    return [" ".join(line.split()) for line in page[rules[1] :] if line and not line.startswith("─")]


def test_the_normal_mean():
    assert lines(NORMAL, "p(mu | x)") == [
        "p(μ | x) ∝ p(x | μ) p(μ) Bayes' theorem",
        "= ∏ₙ N(xₙ | μ, λ⁻¹) · N(μ | m, λ_μ⁻¹) the model's factors",
        "ln p(μ | x) = −λ/2 Σₙ (xₙ − μ)² − λ_μ/2 (μ − m)² + const keep what depends on μ",
        "= −1/2 (Nλ + λ_μ) μ² + (λ Σₙ xₙ + λ_μ m) μ + const collect powers of μ",
        "= −λ̂_μ/2 (μ − m̂)² + const complete the square",
        "p(μ | x) = N(μ | m̂, λ̂_μ⁻¹) the kernel of a Normal density",
        "λ̂_μ = Nλ + λ_μ",
        "m̂ = (λ Σₙ xₙ + λ_μ m) / λ̂_μ",
    ]


def test_bayes_theorem_comes_from_the_sum_and_product_rules():
    assert lines("x ~ Any\ny | x ~ Any", "p(x | y)")[:3] == [
        "p(x | y) = p(y | x) p(x) / p(y) Bayes' theorem",
        "p(y) = ∫ p(x, y) dx the sum rule",
        "= ∫ p(y | x) p(x) dx the product rule",
    ]


def test_a_page_shows_shared_work_once():
    page = lines(NORMAL, "p(mu | x)", "p(x_new | x)")
    assert sum("complete the square" in line for line in page) == 1
    assert page.count("λ̂_μ = Nλ + λ_μ") == 1
    assert "p(μ | x) = N(μ | m̂, λ̂_μ⁻¹) as above" in page


def test_an_abbreviation_is_defined_again_when_its_meaning_changes():
    page = lines(NORMAL, "p(mu | x)", "p(mu | x) with x = [1, 2]")
    assert page[-2:] == ["λ̂_μ = 2λ + λ_μ", "m̂ = (3λ + λ_μ m) / λ̂_μ"]


@pytest.mark.parametrize(
    ("source", "query", "expected"),
    [
        (NORMAL, "p(mu | x) with x = [1, 2], m = 0, lambda = 1, lambda_mu = 2", "= N(μ | 3/4, 1/4) put in"),
        (NORMAL, "p(mu | x) with x = [1.2345], m = 0, lambda = 1, lambda_mu = 2.5", "≈ N(μ | 0.3527, "),
        (NORMAL, "p(x)", "(λ/(2π))^(N/2) √(λ_μ/λ̂_μ)"),
        (NORMAL, "limit(diff(E[mu | x], m), N, oo)", "lim[N→∞] ∂/∂m E[μ | x] = 0"),
        ("x, y ~ Density(8*x*y, 0 < x < y < 1)", "p(x)", "= ∫[x, 1] 8xy dy, 0 < x < 1"),
        ("x, y ~ Density(8*x*y, 0 < x < y < 1)", "E[x]", "∫ x p(x, y) dx = ∫[0, y]"),
        ("t ~ Beta(a, b)\nx[n] ~ Bernoulli(t) for n in 1..N", "p(x)", "xₙ ∈ {0, 1} for n = 1, …, N"),
        ("t ~ Pareto(a, b)\nx[n] ~ Uniform(0, t) for n in 1..N", "p(t | x)", "t ≥ max(b, maxₙ xₙ) collect"),
        (
            "assume u: vector(D)\nL ~ Wishart(df=nu, scale=W)\nx ~ MultivariateNormal(u, precision=L)",
            "p(L | x)",
            "exp(−1/2 tr(((x − u) (x − u)ᵀ + W⁻¹) L)) collect terms, by the trace trick",
        ),
        (
            "assume A: matrix(M, D)\nw ~ MultivariateNormal(m, cov=S)\nt ~ MultivariateNormal(A * w, cov=R)",
            "p(w | t)",
            "Ŝ⁻¹ = S⁻¹ + AᵀR⁻¹A",
        ),
        (
            "C ~ Bernoulli(1/3)\nx | C = 0 ~ Normal(0, sd=1)\nx | C = 1 ~ Cauchy(2, 1)",
            "boundary(C | x)",
            "boundary(C | x) = {x₁, x₂} ≈",
        ),
    ],
)
def test_a_line_as_a_book_has_it(source, query, expected):
    page = "\n".join(lines(source, query))
    assert expected in page, page

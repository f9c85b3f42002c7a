from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Add, Dummy, Mul, Rational, S, Symbol, erfc, exp, log, oo, pi, sqrt, symbols

from bayes_sym import BayesSymError, Model
from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import between, conjunction, disjunction, whole_between
from bayes_sym.inference.steps import CONST
from bayes_sym.render.formula import Latex, Printer, Unicode, latex, plain, text
from bayes_sym.render.formula.latex_source import check_symbol

x, y, k, mu, m, a, b, N, D, theta, lam, lam_mu = symbols("x y k mu m a b N D theta lambda lambda_mu")
n = Dummy("n")
total = nodes.Sum(nodes.Element(x, n), n, S.One, N)
u, A = nodes.Array("u", D), nodes.Array("Lambda", D, D)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        ((x - mu) ** 2, "(x − μ)²"),
        (N * lam + lam_mu, "Nλ + λ_μ"),
        (-lam / 2 * total, "−λ/2 Σₙ xₙ"),
        (1 / sqrt(2 * pi * Symbol("sigma2")), "1/√(2πσ²)"),
        (lam ** (N / 2) * (2 * pi) ** (-N / 2), "(λ/(2π))^(N/2)"),
        (erfc(1 / sqrt(2)) / 2, "1/2 erfc(1/√2)"),
        (3 ** (2 * N - 2) * 10 ** (2 - 2 * N) * 11 ** (N - 1), "(99/100)^(N − 1)"),
        (b + N - total, "b + N − Σₙ xₙ"),
        ((a - 1) * log(theta) + CONST, "(a − 1) ln θ + const"),
        (nodes.Named(nodes.Label("lambda_mu_hat"), lam), "λ̂_μ"),
        (nodes.Trace(nodes.Transpose(u) * A * u), "uᵀΛu"),
        (nodes.Trace(A), "tr(Λ)"),
        (conjunction(nodes.Less(x, y), nodes.Less(S.Zero, x), nodes.Less(y, S.One)), "0 < x < y < 1"),
        (nodes.Less(S.Zero, x), "x > 0"),
        (whole_between(0, k, oo), "k ∈ {0, 1, …}"),
        (
            conjunction(disjunction(nodes.Less(x, a), nodes.Less(x, b)), nodes.Less(y, a)),
            "(x < a or x < b) and y < a",
        ),
        (nodes.Cases(between(0, x, 1, nodes.Less), 2 * x), "2x,   0 < x < 1"),
        (nodes.Over(nodes.Times(Rational(2, 3), S.Half), Rational(11, 24)), "(2/3 · 1/2) / (11/24)"),
        (Symbol("d[10]") + Symbol("d[9]"), "d₉ + d₁₀"),
        (nodes.Sum(Symbol("n") * n, n, S.Zero, N), "Σ[n′=0..N] nn′"),
    ],
)
def test_text_reads_like_a_book(expr, expected):
    assert text(expr) == expected


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (Symbol("what") * Symbol("local"), r"\mathrm{local} \, \mathrm{what}"),
        (Symbol("x_new"), r"x_{\mathrm{new}}"),
        (nodes.Transpose(u) * nodes.Inverse(A), r"\mathbf{u}^{\mathsf{T}} \boldsymbol{\Lambda}^{-1}"),
        (nodes.Element(u, k), "u_{k}"),
        (nodes.Element(lam_mu, k), r"\lambda_{\mu,k}"),
        (nodes.Label("50%_off"), r"\mathrm{50\%\_off}"),
        (nodes.Label(r"\input{a}"), r"\mathrm{{\backslash}input\{a\}}"),
        (nodes.Label("赤"), r"\text{赤}"),
        (total**2, r"\left(\sum_{n=1}^{N} x_{n}\right)^{2}"),
    ],
)
def test_latex(expr, expected):
    assert latex(expr) == expected


def test_a_number_of_thousands_of_digits_is_whole_in_the_model_language_only():
    number = Rational(10**5000 + 1, 3 * 10**5000)
    assert plain(number) == "1" + "0" * 4999 + "1/3" + "0" * 5000
    assert text(number) == "0.333333333333…"


def test_a_chosen_symbol_replaces_the_name():
    graph = Model.parse('mu ~ Normal(m, var=1)\nnotation m = "\\mu_0"').graph
    assert (latex(m, graph), text(m, graph), plain(m, graph)) == (r"\mu_0", "μ₀", "m")


@pytest.mark.parametrize("symbol", [r"\input{a}", "a}{", "a$", "a%", "^^5cinput", "m_", "", "<b>"])
def test_a_chosen_symbol_is_only_a_symbol(symbol):
    with pytest.raises(BayesSymError):
        check_symbol(symbol)


@pytest.mark.parametrize(("notation", "room"), [(Unicode, 40), (Latex, 20)])
def test_long_formulas_break_into_lines_that_fit(notation, room):
    long = Add(*symbols("a1:40"))
    printer = Printer(notation(room))
    lines = printer.notation.lines(printer.show(exp(long / 2) * sqrt(long) / (long + 1)), room)
    assert len(lines) > 3
    assert max(map(printer.notation.width, lines)) <= room + 2


_LEAVES = st.sampled_from([x, y, a, S(2), S(-3), Rational(2, 3), Rational(-1, 2), pi])
_FORMULAS = st.recursive(
    _LEAVES,
    lambda inner: st.one_of(
        st.builds(Add, inner, inner, inner),
        st.builds(Mul, inner, inner, inner),
        st.builds(lambda top, bottom: top / (bottom**2 + 1), inner, inner),
        st.builds(
            lambda base, power: (base**2 + x) ** power, inner, st.sampled_from([S.Half, -S.Half, -a, a - 1])
        ),
        st.builds(lambda base, power: base**power, inner, st.sampled_from([2, 3])),
        st.builds(lambda inside: log(inside**2 + 2), inner),
    ),
    max_leaves=8,
)


@given(_FORMULAS)
def test_the_model_language_reads_back_with_the_same_value(expr):
    values = {x: Fraction(3, 7), y: Fraction(-5, 3), a: Fraction(5, 4)}
    model = Model.parse("assume x > 0, y < 0, a > 1")
    found = model.derive(plain(expr)).at({symbol.name: value for symbol, value in values.items()})
    assert float(found) == pytest.approx(float(expr.subs(values)), rel=1e-10, abs=1e-12)

"""Transformations, events and written densities, against values that follow by hand or from scipy."""

from math import atan, e, exp, log, pi, sqrt

import pytest
from scipy import special, stats

from bayes_sym import BayesSymError, Model

NORMALS = "x ~ Normal(0, var=1)\ny ~ Normal(0, var=1)\n"
GAMMAS = "x ~ Gamma(a, rate=r)\ny ~ Gamma(b, rate=r)\n"
WAITS = "x ~ Exponential(rate=a)\ny ~ Exponential(rate=b)\n"
UNIFORMS = "x ~ Uniform(0, 1)\ny ~ Uniform(0, 1)\nz ~ Uniform(0, 1)\n"
COUNTS = "x ~ Poisson(a)\ny ~ Poisson(b)\n"
TRIALS = "x ~ Geometric(1/a, start=1)\ny ~ Geometric(1/a, start=1)\n"
CAUCHYS = "x ~ Cauchy(0, 1)\ny ~ Cauchy(1, 2)\n"
SAMPLE = "x[n] ~ Exponential(rate=a) for n in 1..N\n"
VALUES = {"a": 2, "b": 3, "r": 5, "N": 4}


def value(text, query, **more):
    model = Model.parse(text)
    answer = model.derive(query)
    assert answer.closed_form and answer.steps
    return answer, float(answer.at({k: v for k, v in VALUES.items() if k in model.graph.names} | more))


@pytest.mark.parametrize(
    ("model", "definition", "family", "point", "expected"),
    [
        (NORMALS, "x / y", "Cauchy", 2, stats.cauchy.pdf(2)),
        ("x ~ Uniform(-pi/2, pi/2)\n", "1 + 3 * tan(x)", "Cauchy", 2, stats.cauchy.pdf(2, 1, 3)),
        (NORMALS, "x^2", "ChiSquared", 2, stats.chi2.pdf(2, 1)),
        (NORMALS, "x^2 + y^2", "Exponential", 2, stats.chi2.pdf(2, 2)),
        (NORMALS, "abs(x)", None, 1, stats.halfnorm.pdf(1)),
        (NORMALS, "exp(x)", "LogNormal", 2, stats.lognorm.pdf(2, 1)),
        (NORMALS, "x - 2 * y", "Normal", 2, stats.norm.pdf(2, 0, sqrt(5))),
        (NORMALS, "max(x, y)", None, 1, 2 * stats.norm.pdf(1) * stats.norm.cdf(1)),
        (GAMMAS, "x + y", "Gamma", 1, stats.gamma.pdf(1, 5, scale=1 / 5)),
        (GAMMAS, "x / (x + y)", "Beta", 0.25, stats.beta.pdf(0.25, 2, 3)),
        (GAMMAS, "x / y", "BetaPrime", 2, stats.betaprime.pdf(2, 2, 3)),
        (GAMMAS, "1 / x", "InverseGamma", 2, stats.invgamma.pdf(2, 2, scale=5)),
        (WAITS, "min(x, y)", "Exponential", 1, 5 * exp(-5)),
        (WAITS, "x + y", None, 1, 6 * (exp(-2) - exp(-3))),
        (WAITS, "x - y", None, -1, 6 / 5 * exp(-3)),
        (WAITS, "floor(x)", None, 1, exp(-2) - exp(-4)),
        (UNIFORMS, "x * y", None, 0.5, log(2)),
        ("x ~ Uniform(-1, 2)\ny ~ Uniform(0, b)\n", "x * y", None, -1, log(3) / 9),
        (UNIFORMS, "x / y", None, 2, 1 / 8),
        (UNIFORMS, "x + y + z", None, 1, 1 / 2),
        (UNIFORMS, "abs(x - y)", "Beta", 0.5, 1),
        (UNIFORMS, "log(x / (1 - x))", None, 1, stats.logistic.pdf(1)),
        (UNIFORMS, "(3 * x - 1)^2", None, 2, 1 / (6 * sqrt(2))),
        (COUNTS, "x + y", "Poisson", 4, stats.poisson.pmf(4, 5)),
        (TRIALS, "min(x, y)", "Geometric", 2, 3 / 16),
        (CAUCHYS, "x + y", "Cauchy", 2, stats.cauchy.pdf(2, 1, 3)),
        (SAMPLE, "sum(x[n] for n in 1..N)", "Gamma", 1, stats.gamma.pdf(1, 4, scale=1 / 2)),
        (SAMPLE, "min(x[n] for n in 1..N)", "Exponential", 1, 8 * exp(-8)),
        (SAMPLE, "max(x[n] for n in 1..N)", None, 1, 8 * exp(-2) * (1 - exp(-2)) ** 3),
        (SAMPLE, "sum(indicator(x[n] > 1) for n in 1..N)", "Binomial", 1, stats.binom.pmf(1, 4, exp(-2))),
    ],
)
def test_density_of_a_function(model, definition, family, point, expected):
    answer, found = value(f"{model}let s = {definition}", "p(s)", s=point)
    assert (answer.family, found) == (family, pytest.approx(expected))


@pytest.mark.parametrize(
    ("model", "query", "expected"),
    [
        (NORMALS, "E[max(x, y)]", 1 / sqrt(pi)),
        (NORMALS, "E[abs(x - y)]", 2 / sqrt(pi)),
        (NORMALS, "P(x > 0 | x > 2 * y)", 1 - atan(2) / pi),
        (NORMALS, "E[x | x + y = 1]", 1 / 2),
        (NORMALS, "E[x | x^2 = 4]", 0),
        (NORMALS + "let s = max(x, 0)", "P(s = 0)", 1 / 2),
        (NORMALS + "z ~ Bernoulli(1/3)", "P(x * z != 0)", 1 / 3),
        (NORMALS + "z ~ Poisson(1)\nlet s = z * x", "P(s = 0)", 1 / e),
        (NORMALS, "P(x > 0, log(x) < 0)", stats.norm.cdf(1) - 1 / 2),
        (UNIFORMS, "P(floor(3 * x) != 0)", 2 / 3),
        ("k ~ Binomial(N, 1/a)", "E[1 / (k + 1)]", (1 - 1 / 32) * 2 / 5),
        ("u ~ Kernel(1)\nk ~ Binomial(5, sigmoid(u))", "P(u > 0 | k = 2)", stats.beta.sf(1 / 2, 2, 3)),
        (UNIFORMS, "E[x | max(x, y) = 1/2]", 3 / 8),
        (GAMMAS, "P(x > y)", special.betainc(3, 2, 1 / 2)),
        (GAMMAS, "E[log(x)]", special.digamma(2) - log(5)),
        (WAITS, "P(x < y | min(x, y) = 1)", 2 / 5),
        (WAITS, "E[max(x, y)]", 1 / 2 + 1 / 3 - 1 / 5),
        (UNIFORMS, "P(y^2 > 4 * x * z)", 5 / 36 + log(2) / 6),
        (UNIFORMS, "P(x^2 + y^2 < 1)", pi / 4),
        (UNIFORMS, "E[x | x * y = 1/2]", 1 / (2 * log(2))),
        (COUNTS, "E[x | x + y = 5]", 2),
        (COUNTS, "E[1 / (x + 1)]", (1 - exp(-2)) / 2),
        (TRIALS, "P(x = y)", 1 / 3),
        (CAUCHYS, "E[sqrt(abs(x))]", sqrt(2)),
        (
            SAMPLE.replace("Exponential(rate=a)", "Uniform(0, a)"),
            "E[max(x[n] for n in 1..N) - min(x[n] for n in 1..N)]",
            6 / 5,
        ),
        (SAMPLE, "Var[sum(x[n] for n in 1..N) / N]", 1 / 16),
        (SAMPLE + "let m = sum(x[n] for n in 1..N) / N", "E[sum((x[n] - m)^2 for n in 1..N)]", 3 / 4),
        ("x ~ StudentT(r, 0, scale=1)", "E[x^4]", 25),
        ("x ~ Beta(9, 5)", "Var[log(x / (1 - x))]", special.polygamma(1, 9) + special.polygamma(1, 5)),
        ("x ~ Uniform(0, 1)\ny ~ Uniform(0, x)", "Var[E[y | x]] + E[Var[y | x]]", 7 / 144),
        ("x, y ~ Density(x + y, 0 < x < 1, 0 < y < 1)", "Corr[x, y]", -1 / 11),
        ("x, y ~ Density(exp(-y), 0 < x < y)", "P(x + y < 1)", 1 + 1 / e - 2 / sqrt(e)),
        ("x, y ~ Density(1/pi, x^2 + y^2 < 1)", "Var[x]", 1 / 4),
        ("x, y ~ Density(1/2, abs(x) + abs(y) < 1)", "Var[x]", 1 / 6),
        ("k, x ~ Density(x^k * exp(-2 * x) / factorial(k), k in 0..oo, x > 0)", "E[x | k = 3]", 2),
        ("x ~ Kernel(x^2 * (2 - x), 0 < x < 2)", "P(x > 1)", 11 / 16),
        ("x ~ Normal(0, var=1)\ny | x > 0 ~ Poisson(1)\ny | otherwise ~ Poisson(3)", "E[y]", 2),
    ],
)
def test_events_and_moments(model, query, expected):
    assert value(model, query)[1] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("model", "query", "message"),
    [
        (NORMALS, "E[x / y]", "does not exist"),
        (NORMALS, "E[sqrt(x)]", "can be negative"),
        (NORMALS + "let s = log(x)", "p(s)", "can be negative"),
        (NORMALS, "E[x / y + 1]", "does not exist"),
        ("s ~ Lomax(1, 1)\nx ~ Laplace(0, s)", "E[x]", "does not exist"),
        ("s ~ Pareto(1/3, 1)\nx ~ Normal(m, var=s)", "E[x]", "does not exist"),
        ("s ~ Pareto(1/3, 1)\nx ~ MultivariateNormal(m, cov=s * I)", "E[x]", "does not exist"),
        ("x ~ LogNormal(0, sd=1)", "E[exp(x / 10)]", "diverges"),
        ("k ~ Geometric(1/2, start=1)", "E[(-2)^k / k]", "diverges"),
        (
            "w ~ Kernel(1)\ny[n] ~ Bernoulli(sigmoid(w * n)) for n in 1..2",
            "p(w | y = [1, 1])",
            "diverges|improper",
        ),
        ("x[n] ~ Normal(m, var=v) for n in 1..2", "mle(m, v | x = [1, 1])", "no answer"),
        (CAUCHYS, "E[x | x > 0]", "does not exist"),
        (NORMALS + "let s = max(x, 0)", "p(s)", "no density"),
        (NORMALS + "let s = x + exp(x)", "p(s)", "could not be solved"),
        (UNIFORMS, "E[y | x > 2]", "probability zero"),
        (UNIFORMS, "E[x | x + y > 2]", "probability zero"),
        ("x ~ Kernel(1 / x, x > 1)", "p(x)", "improper"),
        ("x ~ Density(x, 0 < x < 1)", "E[x]", "not 1"),
        ("x ~ Density(4 * x - 1, 0 < x < 1)", "E[x]", "negative"),
    ],
)
def test_what_has_no_answer_says_why(model, query, message):
    with pytest.raises(BayesSymError, match=message):
        Model.parse(model).derive(query)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 3), (3, 1)])
def test_a_piecewise_density_is_right_where_its_pieces_meet(a, b):
    answer = Model.parse("x ~ Uniform(0, a)\ny ~ Uniform(0, b)\nlet s = x + y").derive("p(s)")
    for s in range(-1, 6):
        assert answer.at({"a": a, "b": b, "s": s}) * a * b == max(0, min(s, a, b, a + b - s))


def test_a_moment_states_the_condition_for_it_to_exist():
    answer = Model.parse("x ~ Pareto(a, 1)").derive("E[x^3]")
    assert answer.conditions == ["a > 3"] and answer.at({"a": 4}) == 4
    with pytest.raises(BayesSymError):
        answer.at({"a": 2})


def test_an_integral_that_stays_has_a_value():
    answer = Model.parse(NORMALS + "let s = x * y").derive("p(s)")
    assert not answer.closed_form
    assert float(answer.at({"s": 1})) == pytest.approx(special.k0(1) / pi)

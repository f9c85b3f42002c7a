"""Modes, maximum likelihood estimates, quantiles, and calculus on answers."""

from math import e, log, sqrt

import numpy as np
import pytest
from scipy import optimize, special, stats

from bayes_sym import BayesSymError, Model

DATA = [0.25, 0.5, 2, 1.25]
COUNTS = [1, 4, 2]


def found(text, query, **values):
    value = Model.parse(text).derive(query).at(values)
    return [float(part) for part in value] if np.iterable(value) else float(value)


@pytest.mark.parametrize(
    ("written", "data", "expected"),
    [
        ("Bernoulli(w)", [1, 0, 1], 2 / 3),
        ("Bernoulli(w)", [1, 1], 1),
        ("Poisson(w)", COUNTS, 7 / 3),
        ("Geometric(w, start=1)", COUNTS, 3 / 7),
        ("Exponential(rate=w)", DATA, 1),
        ("Normal(w, var=2)", DATA, 1),
        ("Normal(1, sd=w)", DATA, np.std(DATA)),
        ("Uniform(0, w)", DATA, 2),
        ("Pareto(3, w)", DATA, 0.25),
        ("Rayleigh(w)", DATA, sqrt(np.mean(np.square(DATA)) / 2)),
        (
            "Gamma(w, rate=1)",
            DATA,
            optimize.brentq(lambda w: special.digamma(w) - np.log(DATA).mean(), 0.1, 9),
        ),
        ("Density(w * x[n]^(w - 1), 0 < x[n] < 1)", [0.2, 0.5], 2 / log(10)),
    ],
)
def test_maximum_likelihood(written, data, expected):
    assert found(f"x[n] ~ {written} for n in 1..N", "mle(w | x)", x=data) == pytest.approx(expected)


@pytest.mark.parametrize("written", ["Exponential(rate=w)", "Density(w * exp(-w * x[n]), x[n] > 0)"])
def test_the_prior_does_not_move_the_maximum_likelihood_estimate(written):
    assert found(f"w ~ Uniform(5, 6)\nx[n] ~ {written} for n in 1..N", "mle(w | x)", x=DATA) == 1


def test_several_estimates_at_once():
    line = "x[n] ~ Normal(a + b * t[n], var=v) for n in 1..N"
    (slope, intercept), (squares,), *_ = np.polyfit([1, 2, 3, 5], DATA, 1, full=True)
    assert found(line, "mle(a, b, v | x)", x=DATA, t=[1, 2, 3, 5]) == pytest.approx(
        [intercept, slope, squares / 4]
    )


def test_a_whole_parameter_may_tie():
    assert found("k ~ Binomial(n, 1/3)", "mle(n | k = 4)") == [11, 12]
    assert found("k ~ Hypergeometric(M, 10, 15)", "mle(M | k = 4)") == 37


@pytest.mark.parametrize(("seen", "expected"), [(3, 2), (0.5, 0), (-4, -3)])
def test_a_laplace_prior_gives_the_soft_threshold(seen, expected):
    assert found("w ~ Laplace(0, b)\ny ~ Normal(w, sd=1)", "mode(w | y)", b=1, y=seen) == expected


def test_the_mode_at_a_jump_and_in_a_tie():
    assert (
        found(
            "x ~ Kernel(indicator(x >= 2) * 10 * (3 - x) + indicator(x < 2) * (2 - x), 0 < x < 3)", "mode(x)"
        )
        == 2
    )
    assert found("assume a > 0\nx ~ Kernel(abs(x), -a < x < a)", "mode(x)", a=1) == [-1, 1]


def test_a_limit_states_the_leading_coefficient_that_it_needs():
    answer = Model.parse("assume a >= 0, N > 0").derive("limit(a * N / (a * N + 1), N, oo)")
    assert (answer.expr, answer.conditions) == (1, ["a ≠ 0"])


def test_the_mode_of_a_mixture_is_its_highest_peak():
    text = "c ~ Bernoulli(1/2)\nx | c = 1 ~ Normal(0, var=2)\nx | c = 0 ~ Normal(5, var=1)"
    peak = optimize.minimize_scalar(
        lambda x: -stats.norm.pdf(x, 0, sqrt(2)) - stats.norm.pdf(x, 5),
        bounds=(3, 7),
        options={"xatol": 1e-9},
    )
    assert found(text, "mode(x)") == pytest.approx(peak.x)
    assert found(text, "mode(c | x)", x=1) == 1


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("t ~ Beta(2, 2)\nk ~ Binomial(10, t)", "interval(t | k = 7, 95%)", stats.beta.interval(0.95, 9, 5)),
        ("k ~ Poisson(7/2)", "interval(k, 90%)", stats.poisson.interval(0.9, 3.5)),
        ("k ~ BetaBinomial(20, 2, 3)", "median(k)", stats.betabinom.median(20, 2, 3)),
        ("x ~ Density(1 - abs(x), -1 < x < 1)", "quantile(x, 1/8)", -1 / 2),
        ("x ~ Normal(1, var=3)\ny ~ Normal(0, var=1)", "quantile(x - y, 0.9)", stats.norm.ppf(0.9, 1, 2)),
    ],
)
def test_quantiles(text, query, expected):
    assert found(text, query) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("limit(Var[mu | x], N, oo)", 0),
        ("limit(diff(E[mu | x], m), N, oo)", 0),
        ("limit(N * Var[mu | x], N, oo)", 4),
        ("limit((1 + 1/N)^N, N, oo)", e),
        ("integral(mu^2 * p(mu), mu, -oo, oo)", 10),
        ("integral(u, u, 2, 0)", -2),
        ("sum(k / 2^k for k in 1..oo)", 2),
        ("sum(k for k in 1..10^12) / 10^24", 1 / 2),
    ],
)
def test_calculus(query, expected):
    text = "mu ~ Normal(m, var=1)\nx[n] ~ Normal(mu, var=4) for n in 1..N"
    assert found(text, query, m=3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        ("6 * x * (1 - x), 0 < x < 1", True),
        ("k / 21, k in 1..6", True),
        ("x + y, 0 < x < 1, 0 < y < 1", True),
        ("exp(-x) / (1 + exp(-x))^2", True),
        ("x^2, 0 < x < 1", False),
        ("4 * x - 1, 0 < x < 1", False),
        ("1 / x, x > 1", False),
    ],
)
def test_is_density(formula, verdict):
    assert bool(Model.parse("x ~ Normal(0, var=1)").derive(f"is_density({formula})").at({})) is verdict


@pytest.mark.parametrize(
    ("text", "query", "message"),
    [
        ("x ~ Uniform(0, 1)", "mode(x)", "flat"),
        (
            "k ~ Geometric(1 / (1 + w), start=0)\nassume w > 0",
            "mle(w | k > 3)",
            "keeps rising|no closed form",
        ),
        ("w ~ Dirichlet([2, 2, 2])", "mode(w | w[1] > 1/2)", "no closed form"),
        ("c ~ Categorical(a: 1/2, b: 1/2)", "median(c)", "no order"),
        ("x ~ Normal(m, var=1)", "mle(m)", "needs data"),
        ("x ~ Normal(m, var=1)", "sum(1 / k for k in 1..oo)", "diverges"),
    ],
)
def test_what_has_no_estimate_says_why(text, query, message):
    with pytest.raises(BayesSymError, match=message):
        Model.parse(text).derive(query)

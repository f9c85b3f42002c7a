"""Each declaration against scipy.stats. A family with no entry here fails the first test."""

from fractions import Fraction
from functools import cache
from math import exp, inf, sqrt

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from sympy import FiniteSet

from bayes_sym import BayesSymError, Model
from bayes_sym.families.family import FAMILIES

positive = st.integers(1, 24).map(lambda n: Fraction(n, 4))
real = st.integers(-12, 12).map(lambda n: Fraction(n, 4))
share = st.integers(1, 9).map(lambda n: Fraction(n, 10))
count = st.integers(1, 12)

SCALARS = [
    ("Normal", {"mean": real, "var": positive}, lambda m, v: stats.norm(m, sqrt(v))),
    ("Normal", {"mean": real, "sd": positive}, stats.norm),
    ("Normal", {"mean": real, "precision": positive}, lambda m, p: stats.norm(m, p**-0.5)),
    ("LogNormal", {"mean": real, "sd": share}, lambda m, s: stats.lognorm(s, scale=exp(m))),
    ("Uniform", {"low": real, "high": positive.map(lambda x: x + 3)}, lambda a, b: stats.uniform(a, b - a)),
    ("Beta", {"a": positive, "b": positive}, stats.beta),
    ("BetaPrime", {"a": positive, "b": positive}, stats.betaprime),
    ("Exponential", {"rate": positive}, lambda r: stats.expon(scale=1 / r)),
    ("Exponential", {"scale": positive}, lambda s: stats.expon(scale=s)),
    ("ChiSquared", {"df": positive}, stats.chi2),
    ("Gamma", {"shape": positive, "rate": positive}, lambda a, r: stats.gamma(a, scale=1 / r)),
    ("Gamma", {"shape": positive, "scale": positive}, lambda a, s: stats.gamma(a, scale=s)),
    ("InverseGamma", {"shape": positive, "scale": positive}, lambda a, s: stats.invgamma(a, scale=s)),
    ("Cauchy", {"location": real, "scale": positive}, stats.cauchy),
    ("StudentT", {"df": positive, "mean": real, "scale": positive}, stats.t),
    (
        "StudentT",
        {"df": positive, "mean": real, "precision": positive},
        lambda n, m, p: stats.t(n, m, p**-0.5),
    ),
    ("Laplace", {"mean": real, "scale": positive}, stats.laplace),
    ("Pareto", {"shape": positive, "minimum": positive}, lambda a, m: stats.pareto(a, scale=m)),
    ("Lomax", {"shape": positive, "scale": positive}, lambda a, s: stats.lomax(a, scale=s)),
    ("Rayleigh", {"scale": positive}, lambda s: stats.rayleigh(scale=s)),
    ("Weibull", {"shape": positive, "scale": positive}, lambda k, s: stats.weibull_min(k, scale=s)),
    ("InverseGaussian", {"mean": positive, "shape": positive}, lambda m, s: stats.invgauss(m / s, scale=s)),
    ("Bernoulli", {"p": share}, stats.bernoulli),
    ("Binomial", {"n": count, "p": share}, lambda n, p: stats.binom(int(n), p)),
    ("DiscreteUniform", {"low": st.integers(-3, 0), "high": count}, lambda a, b: stats.randint(a, b + 1)),
    ("Poisson", {"rate": positive}, stats.poisson),
    ("Geometric", {"p": share, "start": st.integers(0, 1)}, lambda p, s: stats.geom(p, loc=s - 1)),
    ("NegativeBinomial", {"r": positive, "success": share}, stats.nbinom),
    ("NegativeBinomial", {"r": positive, "failure": share}, lambda r, q: stats.nbinom(r, 1 - q)),
    (
        "BetaBinomial",
        {"n": count, "a": positive, "b": positive},
        lambda n, a, b: stats.betabinom(int(n), a, b),
    ),
    (
        "Hypergeometric",
        {"population": count.map(lambda n: n + 12), "successes": count, "draws": count},
        lambda *n: stats.hypergeom(*map(int, n)),
    ),
]
ARRAYS = {
    "Categorical",
    "Multinomial",
    "Dirichlet",
    "MultivariateNormal",
    "MultivariateT",
    "Wishart",
    "InverseWishart",
}

each_scalar = pytest.mark.parametrize(
    ("name", "parameters", "oracle"), SCALARS, ids=[f"{n}-{[*p][-1]}" for n, p, _ in SCALARS]
)


class Remembering:
    """A model that derives each formula once, for all the values that are then tried."""

    def __init__(self, text):
        self.derive = cache(Model.parse(text).derive)


parsed = cache(Remembering)


def drawn(data, name, parameters, oracle):
    """A model with symbols for the parameters, values for them, and scipy's distribution."""
    values = {f"{key}_0": data.draw(strategy) for key, strategy in parameters.items()}
    model = parsed(f"assume c > -10^12\nx ~ {name}({', '.join(f'{key}={key}_0' for key in parameters)})")
    return model, values, oracle(*map(float, values.values()))


def test_every_family_is_compared():
    assert {name for name, *_ in SCALARS} | ARRAYS == set(FAMILIES)


@each_scalar
@settings(max_examples=4)
@given(data=st.data())
def test_density_and_distribution_function(name, parameters, oracle, data):
    model, values, expected = drawn(data, name, parameters, oracle)
    point = Fraction(float(expected.ppf(data.draw(share) * 1.0))).limit_denominator(10**6)
    assume(hasattr(expected, "pmf") or expected.support()[0] < point < expected.support()[1])
    density = expected.pmf if hasattr(expected, "pmf") else expected.pdf
    assert float(model.derive("p(x)").at(values | {"x": point})) == pytest.approx(density(float(point)))
    assert float(model.derive("P(x <= c)").at(values | {"c": point})) == pytest.approx(
        expected.cdf(float(point))
    )
    if expected.support()[0] > -inf:
        assert model.derive("p(x)").at(values | {"x": int(expected.support()[0]) - 2}) == 0


@each_scalar
@settings(max_examples=4)
@given(data=st.data())
def test_moments(name, parameters, oracle, data):
    model, values, expected = drawn(data, name, parameters, oracle)
    for query, moment in ("E[x]", expected.mean()), ("Var[x]", expected.var()):
        if np.isfinite(moment):
            assert float(model.derive(query).at(values)) == pytest.approx(moment, abs=1e-12)
        else:
            with pytest.raises(BayesSymError):
                model.derive(query).at(values)


@pytest.mark.parametrize(
    ("name", "parameters", "oracle"), [row for row in SCALARS if FAMILIES[row[0]].mode is not None]
)
@settings(max_examples=4)
@given(data=st.data())
def test_mode(name, parameters, oracle, data):
    model, values, expected = drawn(data, name, parameters, oracle)
    assume(name != "Beta" or min(values.values()) > 1)
    mode = model.derive("mode(x)").at(values)
    if hasattr(expected, "pmf"):
        masses = expected.pmf(np.arange(200))
        assert set(mode if isinstance(mode, FiniteSet) else [mode]) == set(
            np.flatnonzero(masses > masses.max() * (1 - 1e-12))
        )
    else:
        bounds = (
            max(expected.support()[0], expected.ppf(0.05))
            if expected.support()[0] == -inf
            else expected.support()[0],
            expected.ppf(0.999 if name == "Beta" else 0.9),
        )
        found = optimize.minimize_scalar(
            lambda x: -expected.logpdf(x), bounds=bounds, options={"xatol": 1e-9}
        )
        assert float(mode) == pytest.approx(found.x, abs=1e-4 * max(1, bounds[1]))


@pytest.mark.parametrize(
    ("name", "parameters", "oracle"),
    [row for row in SCALARS if row[0] not in ("BetaBinomial", "Hypergeometric", "DiscreteUniform")],
)
@settings(max_examples=2)
@given(data=st.data())
def test_quantile(name, parameters, oracle, data):
    model, values, expected = drawn(data, name, parameters, oracle)
    assert float(model.derive("quantile(x, 0.37)").at(values)) == pytest.approx(expected.ppf(0.37), abs=1e-12)

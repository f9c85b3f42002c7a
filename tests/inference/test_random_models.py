"""Priors and likelihoods composed at random, against quadrature of the joint density."""

from fractions import Fraction
from itertools import pairwise
from math import exp, inf, prod, sqrt

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from bayes_sym import Model

# Each is written with the parameters a and b, which lie between 5/4 and 4.
PRIORS = {
    "share": [
        ("Beta(a, b)", stats.beta),
        ("Uniform(0, 1/a)", lambda a, b: stats.uniform(0, 1 / a)),
        ("Density(a * w^(a - 1), 0 < w < 1)", lambda a, b: stats.beta(a, 1)),
        ("Kernel(exp(-b * w), 0 < w < 1)", lambda a, b: stats.truncexpon(b, scale=1 / b)),
    ],
    "positive": [
        ("Gamma(a, rate=b)", lambda a, b: stats.gamma(a, scale=1 / b)),
        ("Exponential(scale=b)", lambda a, b: stats.expon(scale=b)),
        ("ChiSquared(2 * a)", lambda a, b: stats.chi2(2 * a)),
        ("InverseGamma(a, b)", lambda a, b: stats.invgamma(a, scale=b)),
        ("Pareto(a, b)", lambda a, b: stats.pareto(a, scale=b)),
        ("Lomax(a, b)", lambda a, b: stats.lomax(a, scale=b)),
        ("BetaPrime(a, b)", stats.betaprime),
        ("LogNormal(0, var=1/b)", lambda a, b: stats.lognorm(b**-0.5)),
        ("Rayleigh(b)", lambda a, b: stats.rayleigh(scale=b)),
        ("Weibull(a, b)", lambda a, b: stats.weibull_min(a, scale=b)),
        ("InverseGaussian(a, b)", lambda a, b: stats.invgauss(a / b, scale=b)),
        ("Uniform(a, a + b)", stats.uniform),
    ],
    "real": [
        ("Normal(a, var=b)", lambda a, b: stats.norm(a, sqrt(b))),
        ("Normal(-a, precision=b)", lambda a, b: stats.norm(-a, b**-0.5)),
        ("Laplace(a, b)", stats.laplace),
        ("Cauchy(a, b)", stats.cauchy),
        ("StudentT(a, 0, scale=b)", lambda a, b: stats.t(a, 0, b)),
        ("Uniform(-a, b)", lambda a, b: stats.uniform(-a, a + b)),
    ],
}
# With the kind of their unknown w, and a known c.
LIKELIHOODS = [
    ("share", "Bernoulli(w)", lambda w, c: (stats.bernoulli, w)),
    ("share", "Binomial(5, w)", lambda w, c: (stats.binom, 5, w)),
    ("share", "Geometric(w, start=1)", lambda w, c: (stats.geom, w)),
    ("share", "NegativeBinomial(c, success=w)", lambda w, c: (stats.nbinom, c, w)),
    ("positive", "Poisson(c * w)", lambda w, c: (stats.poisson, c * w)),
    ("positive", "Exponential(rate=w)", lambda w, c: (stats.expon, 0, 1 / w)),
    ("positive", "Exponential(scale=w)", lambda w, c: (stats.expon, 0, w)),
    ("positive", "Gamma(c, rate=w)", lambda w, c: (stats.gamma, c, 0, 1 / w)),
    ("positive", "InverseGamma(c, w)", lambda w, c: (stats.invgamma, c, 0, w)),
    ("positive", "Normal(c, precision=w)", lambda w, c: (stats.norm, c, w**-0.5)),
    ("positive", "Normal(c, var=w)", lambda w, c: (stats.norm, c, w**0.5)),
    ("positive", "Normal(0, sd=w)", lambda w, c: (stats.norm, 0, w)),
    ("positive", "Laplace(c, w)", lambda w, c: (stats.laplace, c, w)),
    ("positive", "Uniform(0, w)", lambda w, c: (stats.uniform, 0, w)),
    ("positive", "Pareto(w, c)", lambda w, c: (stats.pareto, w, 0, c)),
    ("positive", "Rayleigh(sqrt(w))", lambda w, c: (stats.rayleigh, 0, w**0.5)),
    ("positive", "Weibull(c, w^(1/c))", lambda w, c: (stats.weibull_min, c, 0, w ** (1 / c))),
    ("real", "Normal(w, var=c)", lambda w, c: (stats.norm, w, sqrt(c))),
    ("real", "Normal(c * w - 1, sd=2)", lambda w, c: (stats.norm, c * w - 1, 2)),
    ("real", "LogNormal(w, sd=c)", lambda w, c: (stats.lognorm, c, 0, exp(max(-300, min(w, 300))))),
    ("real", "Uniform(w - c, w + c)", lambda w, c: (stats.uniform, w - c, 2 * c)),
]

parameter = st.integers(5, 16).map(lambda n: Fraction(n, 4))


@st.composite
def problems(draw):
    kind, written, family = draw(st.sampled_from(LIKELIHOODS))
    text, prior = draw(st.sampled_from(PRIORS[kind]))
    values = {name: draw(parameter) for name in "abc"}
    prior, c = prior(float(values["a"]), float(values["b"])), float(values["c"])
    truth = Fraction(prior.ppf(draw(st.integers(3, 7)) / 10)).limit_denominator(50)
    law, *arguments = family(float(truth), c)
    levels = draw(st.lists(st.integers(2, 8), min_size=2, max_size=4))
    *data, new = (
        Fraction(float(law.ppf(level / 10 + 0.013, *arguments))).limit_denominator(1000) for level in levels
    )
    model = f"assume a > 1, b > 1, c > 1\nw ~ {text}\nx[n] ~ {written} for n in 1..N\ny ~ {written}"

    def likelihood(w, points):
        law, *arguments = family(w, c)
        return prod(
            getattr(law, "pmf", None)(list(map(float, points)), *arguments)
            if hasattr(law, "pmf")
            else law.pdf(list(map(float, points)), *arguments)
        )

    def evidence(points):
        low, high = prior.support()
        kinks = [float(x) + shift for x in points for shift in (0, c, -c)] if "Uniform" in written else []
        cuts = sorted(
            {low, high, *(cut for cut in (*kinks, float(truth), float(values["a"])) if low < cut < high)}
        )
        return sum(
            integrate.quad(lambda w: prior.pdf(w) * likelihood(w, points), start, end, epsabs=0, epsrel=1e-8)[
                0
            ]
            for start, end in pairwise(cuts)
        )

    return (
        model,
        values | {"x": data, "y": new, "w": truth},
        prior.pdf(float(truth)) * likelihood(float(truth), data),
        evidence,
    )


@settings(max_examples=20)
@given(problems())
def test_posterior_evidence_and_predictive(problem):
    text, values, joint, evidence = problem
    model, total = Model.parse(text), evidence(values["x"])
    assume(0 < total < inf)
    expected = {
        "p(w | x)": joint / total,
        "p(x)": total,
        "p(y | x)": evidence([*values["x"], values["y"]]) / total,
    }
    for query, value in expected.items():
        assert float(model.derive(query).at(values)) == pytest.approx(value, rel=1e-6), query

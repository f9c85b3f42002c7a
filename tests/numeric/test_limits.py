"""Integrals, infinite sums and roots against values known in closed form."""

import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sympy import Rational, S, exp, log, oo, pi, sqrt, symbols

from bayes_sym.algebra.nodes import (
    Abs,
    BetaI,
    Cases,
    Element,
    Equal,
    Factorial,
    GammaP,
    Indicator,
    Integral,
    Less,
    Max,
    Min,
    Product,
    Root,
    Sum,
)
from bayes_sym.numeric.evaluate import exact
from bayes_sym.numeric.export import to_sympy
from bayes_sym.numeric.values import read_values
from bayes_sym.syntax.source import BayesSymError

x, y, k, n, t = symbols("x y k n t")
HALF = S.Half


def integral(body, low=-oo, high=oo, variable=x):
    return Integral(S(body), variable, S(low), S(high))


def series(body, low=0, high=oo):
    return Sum(body, k, S(low), S(high))


def normal(mean, sd, point=x):
    return exp(-((point - mean) ** 2) / (2 * S(sd) ** 2)) / (sd * sqrt(2 * pi))


def poisson(rate):
    return S(rate) ** k * exp(-S(rate)) / Factorial(k)


KNOWN = {
    "far": (integral(normal(30, 1)), 1),
    "far and narrow": (integral(normal(10**6, Rational(1, 10**4))), 1),
    "wide": (integral(normal(-3, 10**9)), 1),
    "hidden peak": (integral(normal(0, 1) + normal(Rational(37, 10), Rational(1, 10**5))), 2),
    "hidden expanded peak": (
        integral(exp(-(x**2)) + exp(-(10**6) * x**2 + 46 * 10**5 * x - 529 * 10**4)),
        sqrt(pi) * Rational(1001, 1000),
    ),
    "two far peaks": (integral(normal(-500, 1) + normal(700, 2)), 2),
    "heavy tails": (integral(1 / (1 + (x - 1000) ** 2)), pi),
    "slow tail": (integral(x ** Rational(-101, 100), 1), 100),
    "singular ends": (integral(1 / sqrt(x * (1 - x)), 0, 1), pi),
    "nearly divergent end": (integral((1 - x) ** Rational(-99, 100), 0, 1), 100),
    "vague gamma": (integral(x ** Rational(-999, 1000) * exp(-x), 0), sympy.gamma(Rational(1, 1000))),
    "inner singularity": (integral(1 / sqrt(Abs(x - 1)), 0, 2), 4),
    "large counts": (integral(x**5000 * (1 - x) ** 9000, 0, 1), 1 / (14001 * sympy.binomial(14000, 5000))),
    "kink": (integral(exp(-Abs(x - Rational(7, 3)))), 2),
    "window": (
        integral(Indicator(Less(S(100), x)) * Indicator(Less(x, Rational(100001, 1000)))),
        S(1) / 1000,
    ),
    "curved kink": (integral(Max(S(0), 2 - x**2)), 8 * sqrt(2) / 3),
    "overlap": (integral(Min(normal(-1, 1), normal(1, 1))), sympy.erfc(1 / sqrt(2))),
    "cases": (integral(Cases(Less(S(0), x), log(x) * exp(-x))), -S.EulerGamma),
    "irrational end": (integral(sqrt(2 - x**2), 0, sqrt(2)), pi / 2),
    "reversed": (integral(x, 2, 0), -2),
    "oscillating": (integral(sympy.cos(5 * x) * normal(0, 1)), exp(-Rational(25, 2))),
    "triangle": (integral(integral(8 * x * y, 0, y), 0, 1, y), 1),
    "poisson": (series(k * poisson(100)), 100),
    "far poisson": (series(poisson(10**6)), 1),
    "poisson mixture": (series(poisson(1) + poisson(20000)), 2),
    "zeta": (series(k**-2, 1), pi**2 / 6),
    "slow zeta": (series(k ** Rational(-3, 2), 1), sympy.zeta(Rational(3, 2))),
    "alternating": (series((-1) ** k / (k + 1)), log(2)),
    "slow geometric": (series(Rational(9999, 10000) ** k), 10000),
    "one term": (series(Indicator(Equal(k, S(777))) / k, 1), Rational(1, 777)),
    "both ways": (series(HALF ** Abs(k), -oo), 3),
    "root": (Root(x**3 - 2, x, -oo, oo), 2 ** Rational(1, 3)),
    "tiny root": (Root(log(x) + 1000, x, S(0), oo), exp(-1000)),
    "root of an integral": (Root(integral(exp(-y), 0, x, y) - HALF, x, S(0), oo), log(2)),
}


@pytest.mark.parametrize("name", KNOWN)
def test_thirty_digits(name):
    formula, value = KNOWN[name]
    assert abs(sympy.N(exact(formula), 30) / sympy.N(value, 40) - 1) < 1e-28


def test_any_precision():
    with mpmath.workdps(120):
        assert abs(mpmath.mpf(sympy.N(exact(integral(exp(-(x**4)))), 100)) - mpmath.gamma(0.25) / 2) < 1e-98


@pytest.mark.parametrize(
    "formula",
    [
        integral(1 / x, 0, 1),
        integral(1 / x, -1, 2),
        integral(1 / x, 1),
        integral(1 / (1 - x), 0, 1),
        integral(x / (1 + x**2)),
        integral(exp(x)),
        integral(1, 0),
        series(1 / k, 1),
        series(1 / sqrt(k), 1),
        series(2**k),
        series((-1) ** k),
        Root(x**2 + 1, x, -oo, oo),
    ],
    ids=str,
)
def test_no_value_is_an_error(formula):
    with pytest.raises(BayesSymError):
        sympy.N(exact(formula))


def test_kinks_from_data():
    data = list(range(22))
    body = Product(exp(-Abs(Element(t, n) - x) / 30), n, S(1), S(22))
    with mpmath.workdps(20):
        wanted = mpmath.quad(
            lambda m: mpmath.exp(-sum(abs(d - m) for d in data) / 30), [-mpmath.inf, *data, mpmath.inf]
        )
    assert float(exact(integral(body), read_values({t: data}))) == pytest.approx(float(wanted), rel=1e-12)


def test_exported_integral_finds_its_peak():
    assert sympy.N(to_sympy(integral(normal(t, 1))).subs(t, 30)) == pytest.approx(1)


def test_rational_root_is_rational():
    assert exact(Root(BetaI(S(3), S(3), x) - HALF, x, S(0), S(1))) == HALF


@settings(max_examples=10)
@given(st.integers(1, 4000), st.integers(1, 4000), st.integers(1, 99))
def test_quantiles(a, b, percent):
    level, a, b = Rational(percent, 100), Rational(a, 4), Rational(b, 4)
    beta = exact(Root(BetaI(a, b, x) - level, x, S(0), S(1)))
    gamma = exact(Root(GammaP(a, x) - level, x, S(0), oo))
    assert float(beta) == pytest.approx(stats.beta(float(a), float(b)).ppf(float(level)), rel=1e-8)
    assert float(gamma) == pytest.approx(stats.gamma(float(a)).ppf(float(level)), rel=1e-8)

"""Families on the real line, or on part of it."""

from sympy import Expr, atan, erfc, erfinv, log, pi, sqrt, tan

from bayes_sym.algebra.logic import between, conjunction
from bayes_sym.algebra.nodes import (
    TRUE,
    Abs,
    AtMost,
    BetaFunction,
    BetaI,
    Cases,
    Gamma,
    GammaP,
    GammaQ,
    Less,
    Max,
)
from bayes_sym.families.family import Family
from bayes_sym.families.writing import HALF, ONE, ZERO, above, at_least, exp, positive, unknowns

x, a, b, low, high, df = unknowns("x a b low high df")
mean, var, sd, precision, location = unknowns("mean var sd precision location")
shape, rate, scale, minimum = unknowns("shape rate scale minimum")

SLOPE, SHIFT = unknowns("slope shift")
"""In a declared expectation, any line in the point."""

_SPREADS = {sd: (var, sd**2), precision: (var, 1 / precision)}


def _normal_tail(z: Expr) -> Expr:
    return erfc(z / sqrt(2), evaluate=False) / 2


def _symmetric(centre: Expr, outer: Expr, side: int) -> Expr:
    """The CDF (side 1) or tail (side -1) of a symmetric density, from the mass beyond a point."""
    below, beyond = (outer, 1 - outer)[::side]
    return Cases(Less(x, centre), below, AtMost(centre, x), beyond)


NORMAL = Family(
    "Normal",
    "N",
    x,
    (mean, var),
    alternatives=_SPREADS,
    requires=positive(var),
    support=TRUE,
    density=(2 * pi * var) ** -HALF * exp(-((x - mean) ** 2) / (2 * var)),
    mean=mean,
    variance=var,
    mode=mean,
    cdf=_normal_tail((mean - x) / sqrt(var)),
    tail=_normal_tail((x - mean) / sqrt(var)),
    quantile=mean + sqrt(2 * var) * erfinv(2 * x - 1),
    expectations={erfc(SLOPE * x + SHIFT): erfc((SLOPE * mean + SHIFT) / sqrt(1 + 2 * SLOPE**2 * var))},
    additive=(mean, var),
)

Family(
    "Uniform",
    "U",
    x,
    (low, high),
    requires=Less(low, high),
    support=between(low, x, high),
    density=1 / (high - low),
    mean=(low + high) / 2,
    variance=(high - low) ** 2 / 12,
    cdf=(x - low) / (high - low),
    quantile=low + x * (high - low),
)

BETA = Family(
    "Beta",
    "Beta",
    x,
    (a, b),
    requires=positive(a, b),
    support=between(0, x, 1),
    density=x ** (a - 1) * (1 - x) ** (b - 1) / BetaFunction(a, b),
    mean=a / (a + b),
    variance=a * b / ((a + b) ** 2 * (a + b + 1)),
    mode=Cases(
        *(conjunction(at_least(1, a), at_least(1, b), Less(2 * ONE, a + b)), (a - 1) / (a + b - 2)),
        *(conjunction(Less(a, ONE), at_least(1, b)), ZERO),
        *(conjunction(at_least(1, a), Less(b, ONE)), ONE),
    ),
    cdf=BetaI(a, b, x),
)

Family(
    "Exponential",
    "Exp",
    x,
    (rate,),
    alternatives={scale: (rate, 1 / scale)},
    requires=positive(rate),
    support=at_least(0, x),
    density=rate * exp(-rate * x),
    mean=1 / rate,
    variance=1 / rate**2,
    mode=ZERO,
    cdf=1 - exp(-rate * x),
    quantile=-log(1 - x) / rate,
)

Family(
    "ChiSquared",
    "ChiSq",
    x,
    (df,),
    requires=positive(df),
    support=positive(x),
    density=x ** (df / 2 - 1) * exp(-x / 2) / (2 ** (df / 2) * Gamma(df / 2)),
    mean=df,
    variance=2 * df,
    mode=Max(df - 2, ZERO),
    cdf=GammaP(df / 2, x / 2),
    tail=GammaQ(df / 2, x / 2),
    additive=(df,),
)

Family(
    "Gamma",
    "Gam",
    x,
    (shape, rate),
    alternatives={scale: (rate, 1 / scale)},
    requires=positive(shape, rate),
    support=positive(x),
    density=rate**shape / Gamma(shape) * x ** (shape - 1) * exp(-rate * x),
    mean=shape / rate,
    variance=shape / rate**2,
    mode=Max(shape - 1, ZERO) / rate,
    cdf=GammaP(shape, rate * x),
    tail=GammaQ(shape, rate * x),
    additive=(shape,),
)

Family(
    "InverseGamma",
    "InvGam",
    x,
    (shape, scale),
    requires=positive(shape, scale),
    support=positive(x),
    density=scale**shape / Gamma(shape) * x ** (-shape - 1) * exp(-scale / x),
    mean=above(1, shape, scale / (shape - 1)),
    variance=above(2, shape, scale**2 / ((shape - 1) ** 2 * (shape - 2))),
    mode=scale / (shape + 1),
    cdf=GammaQ(shape, scale / x),
    tail=GammaP(shape, scale / x),
)

Family(
    "Cauchy",
    "Cauchy",
    x,
    (location, scale),
    requires=positive(scale),
    support=TRUE,
    density=1 / (pi * scale * (1 + (x - location) ** 2 / scale**2)),
    mode=location,
    cdf=HALF + atan((x - location) / scale) / pi,
    quantile=location + scale * tan(pi * (x - HALF), evaluate=False),
)

_T_OUTER = BetaI(df / 2, HALF, df / (df + (x - mean) ** 2 / scale**2)) / 2

STUDENT_T = Family(
    "StudentT",
    "St",
    x,
    (df, mean, scale),
    alternatives={precision: (scale, precision**-HALF)},
    requires=positive(df, scale),
    support=TRUE,
    density=Gamma((df + 1) / 2)
    / (Gamma(df / 2) * sqrt(df * pi) * scale)
    * (1 + (x - mean) ** 2 / (df * scale**2)) ** (-(df + 1) / 2),
    mean=above(1, df, mean),
    variance=above(2, df, df * scale**2 / (df - 2)),
    mode=mean,
    cdf=_symmetric(mean, _T_OUTER, 1),
    tail=_symmetric(mean, _T_OUTER, -1),
    printed={scale: scale**2},
    is_symmetric=True,
)

Family(
    "Laplace",
    "Laplace",
    x,
    (mean, scale),
    requires=positive(scale),
    support=TRUE,
    density=exp(-Abs(x - mean) / scale) / (2 * scale),
    mean=mean,
    variance=2 * scale**2,
    mode=mean,
    cdf=_symmetric(mean, exp(-Abs(x - mean) / scale) / 2, 1),
    quantile=mean + scale * Cases(Less(x, HALF), log(2 * x), AtMost(HALF, x), -log(2 - 2 * x)),
)

Family(
    "LogNormal",
    "LogN",
    x,
    (mean, var),
    alternatives=_SPREADS,
    requires=positive(var),
    support=positive(x),
    density=(2 * pi * var) ** -HALF / x * exp(-((log(x) - mean) ** 2) / (2 * var)),
    mean=exp(mean + var / 2),
    variance=(exp(var) - 1) * exp(2 * mean + var),
    mode=exp(mean - var),
    cdf=_normal_tail((mean - log(x)) / sqrt(var)),
    tail=_normal_tail((log(x) - mean) / sqrt(var)),
    quantile=exp(mean + sqrt(2 * var) * erfinv(2 * x - 1)),
)

Family(
    "Pareto",
    "Pareto",
    x,
    (shape, minimum),
    requires=positive(shape, minimum),
    support=at_least(minimum, x),
    density=shape * minimum**shape / x ** (shape + 1),
    mean=above(1, shape, shape * minimum / (shape - 1)),
    variance=above(2, shape, shape * minimum**2 / ((shape - 1) ** 2 * (shape - 2))),
    mode=minimum,
    cdf=1 - (minimum / x) ** shape,
    quantile=minimum * (1 - x) ** (-1 / shape),
)

Family(
    "Lomax",
    "Lomax",
    x,
    (shape, scale),
    requires=positive(shape, scale),
    support=at_least(0, x),
    density=shape / scale * (1 + x / scale) ** (-shape - 1),
    mean=above(1, shape, scale / (shape - 1)),
    variance=above(2, shape, shape * scale**2 / ((shape - 1) ** 2 * (shape - 2))),
    mode=ZERO,
    cdf=1 - (1 + x / scale) ** -shape,
    quantile=scale * ((1 - x) ** (-1 / shape) - 1),
)

Family(
    "BetaPrime",
    "BetaPrime",
    x,
    (a, b),
    requires=positive(a, b),
    support=positive(x),
    density=x ** (a - 1) * (1 + x) ** (-a - b) / BetaFunction(a, b),
    mean=above(1, b, a / (b - 1)),
    variance=above(2, b, a * (a + b - 1) / ((b - 2) * (b - 1) ** 2)),
    mode=Max(a - 1, ZERO) / (b + 1),
    cdf=BetaI(a, b, x / (1 + x)),
)

Family(
    "Rayleigh",
    "Rayleigh",
    x,
    (scale,),
    requires=positive(scale),
    support=at_least(0, x),
    density=x / scale**2 * exp(-(x**2) / (2 * scale**2)),
    mean=scale * sqrt(pi / 2),
    variance=(2 - pi / 2) * scale**2,
    mode=scale,
    cdf=1 - exp(-(x**2) / (2 * scale**2)),
    quantile=scale * sqrt(-2 * log(1 - x)),
)

Family(
    "Weibull",
    "Weibull",
    x,
    (shape, scale),
    requires=positive(shape, scale),
    support=at_least(0, x),
    density=shape / scale * (x / scale) ** (shape - 1) * exp(-((x / scale) ** shape)),
    mean=scale * Gamma(1 + 1 / shape),
    variance=scale**2 * (Gamma(1 + 2 / shape) - Gamma(1 + 1 / shape) ** 2),
    mode=scale * Max(1 - 1 / shape, ZERO) ** (1 / shape),
    cdf=1 - exp(-((x / scale) ** shape)),
    quantile=scale * (-log(1 - x)) ** (1 / shape),
)

Family(
    "InverseGaussian",
    "InvGauss",
    x,
    (mean, shape),
    requires=positive(mean, shape),
    support=positive(x),
    density=sqrt(shape / (2 * pi)) * x ** (-3 * HALF) * exp(-shape * (x - mean) ** 2 / (2 * mean**2 * x)),
    mean=mean,
    variance=mean**3 / shape,
    mode=mean * (sqrt(1 + 9 * mean**2 / (4 * shape**2)) - 3 * mean / (2 * shape)),
    cdf=_normal_tail(sqrt(shape / x) * (1 - x / mean))
    + exp(2 * shape / mean) * _normal_tail(sqrt(shape / x) * (1 + x / mean)),
)

"""Special functions: their values at the edges of their domains, and the series that Arb is slow to sum."""

import operator

import sympy
from flint import arb, ctx, fmpq, fmpz

from bayes_sym.algebra.nodes import Abs, BetaI, Digamma, Gamma, GammaP, GammaQ
from bayes_sym.numeric.arithmetic import (
    INFINITY,
    MINUS_INFINITY,
    ONE,
    ZERO,
    Arithmetic,
    Undefined,
    fold,
    is_infinite,
    is_whole,
    is_zero,
)
from bayes_sym.numeric.values import Value

MAX_FACTORIAL = 20_000
"""The longest run of factors that is multiplied out, for a factorial, a binomial or a gamma function."""
LARGE_SHAPE = 100

_LIMITS: dict[type, tuple[Value, Value, Value]] = {
    sympy.exp: (ZERO, ONE, INFINITY),
    sympy.log: (None, MINUS_INFINITY, INFINITY),
    sympy.erf: (-ONE, ZERO, ONE),
    sympy.erfc: (2 * ONE, ONE, ZERO),
    sympy.floor: (MINUS_INFINITY, ZERO, INFINITY),
    sympy.ceiling: (MINUS_INFINITY, ZERO, INFINITY),
    Abs: (INFINITY, ZERO, INFINITY),
    Gamma: (None, None, INFINITY),
}
"""At minus infinity, at 0 and at infinity."""


def at_edge(arithmetic: Arithmetic, function: type, arguments: list[Value]) -> Value | None:
    """A function's value where it is rational or infinite in any kind of number."""
    x = arguments[-1]
    if type(x) is arb and function is not sympy.log:
        return None
    at_limit = function in _LIMITS and (is_zero(x) or is_infinite(x))
    if at_limit and (value := _LIMITS[function][(arithmetic.sign(x) or 0) + 1]) is not None:
        return value
    if function is sympy.log and (type(x) in (fmpq, arb) or is_infinite(x)) and arithmetic.sign(x) == -1:
        raise Undefined("the formula takes the logarithm of a negative number at these values")
    if function in (GammaP, GammaQ, BetaI) and (type(x) is fmpq or is_infinite(x)):
        if x <= 0 or x is INFINITY or (function is BetaI and x >= 1):
            return ONE if bool(x <= 0) == (function is GammaQ) else ZERO
        if function is not GammaQ and is_zero(arguments[0]):
            return ONE
        if function is not GammaP and is_zero(arguments[-2]):
            return ZERO
    if function is sympy.atan and is_infinite(x):
        return arithmetic.multiply([fmpq(arithmetic.sign(x) or 0, 2), arithmetic.constant(sympy.pi)])
    if type(x) is not fmpq:
        return None
    if function is sympy.erfinv and abs(x) >= 1:
        if abs(x) > 1:
            raise Undefined(f"erfinv({x}) is undefined")
        return INFINITY if x > 0 else MINUS_INFINITY
    if function in (Gamma, Digamma) and is_whole(x) and x <= 0:
        raise Undefined(f"{function.__name__}({x}) is undefined")
    if function in (sympy.floor, sympy.ceiling):
        return fmpq(x.floor() if function is sympy.floor else x.ceil())
    return abs(x) if function is Abs else ZERO if function is sympy.log and x == 1 else None


def rising(start: fmpq, count: int) -> fmpq:
    """`Gamma(start + count) / Gamma(start)`."""
    if count < 0:
        return 1 / rising(start + count, -count)
    if start.q == 1:
        return fmpq(start.p.rising(count))
    top, step = start.p, start.q
    return fmpq(fold(operator.mul, [fmpz(1), *(top + step * i for i in range(count))]), step**count)


def choose(arithmetic: Arithmetic, n: Value, k: Value) -> Value:
    """The binomial coefficient, also where the gamma functions of its definition have poles."""
    rest = arithmetic.subtract(n, k)
    if is_whole(k) and (k < 0 or (is_whole(n) and 0 <= n < k)):
        return ZERO
    counts = [int(count.p) for count in (k, rest) if is_whole(count) and count >= 0]
    if type(n) is fmpq and counts and (count := min(counts)) <= min(MAX_FACTORIAL, arithmetic.max_bits // 8):
        return rising(n - count + 1, count) / rising(ONE, count)
    if is_whole(n) and n < 0 and is_whole(k):
        return arithmetic.multiply([arithmetic.power(-ONE, k), choose(arithmetic, k - n - 1, k)])
    if is_whole(rest) and rest < 0:
        return ZERO
    top, *bottom = (arithmetic.apply(Gamma, [arithmetic.add([own, ONE])]) for own in (n, k, rest))
    return arithmetic.multiply([top, *(arithmetic.power(own, -ONE) for own in bottom)])


def _geometric_tail(top: arb, step: int, bottom: arb, x: arb) -> arb:
    """The series whose terms have the ratios `x (top + step n) / (bottom + n)`, which stay below 1."""
    total, term, small = arb(0), arb(1), arb(2) ** -ctx.prec
    while (ratio := x * top / bottom) < 1:
        if term < small * total:
            return total + (term / (1 - ratio.max(x * step))).union(arb(0))
        total, term, top, bottom = total + term, term * ratio, top + step, bottom + 1
        if not term.rel_accuracy_bits() > 2:
            break
    return arb.nan()


def incomplete_beta(a: arb, b: arb, x: arb) -> arb:
    """Summed from the nearer end, so that a far tail keeps its digits."""
    if x <= 0 or x >= 1:
        return arb(1 if x >= 1 else 0)
    if not (x > 0 and x < 1):
        return arb(0).union(arb(1))
    reflected = (x * (a + b + 2)).mid() > (a + 1).mid()
    if reflected:
        a, b, x = b, a, 1 - x
    if a + b < LARGE_SHAPE or x > 0.999:
        value = x.beta_lower(a, b, regularized=1)
    else:
        scale = a * x.log() + b * (-x).log1p() + (a + b).lgamma() - (a + 1).lgamma() - b.lgamma()
        value = scale.exp() * _geometric_tail(a + b, 1, a + 1, x)
    return 1 - value if reflected else value


def incomplete_gamma(a: arb, x: arb, upper: bool) -> arb:
    if x <= 0:
        return arb(int(upper))
    if not x > 0:
        return arb(0).union(arb(1))
    if a > LARGE_SHAPE and x < a:
        lower = (a * x.log() - x - (a + 1).lgamma()).exp() * _geometric_tail(arb(1), 0, a + 1, x)
        return 1 - lower if upper else lower
    if x > a:
        tail = x.gamma_upper(a, regularized=1)
        return tail if upper else 1 - tail
    return x.gamma_upper(a, regularized=1) if upper else x.gamma_lower(a, regularized=1)

"""Sums, products and powers as they were written: building them computes nothing."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from sympy import Add, Expr, Mul, Pow, S, Tuple, exp, log

from bayes_sym.algebra import nodes
from bayes_sym.algebra.nodes import Inverse, Trace, columns, rows, shape
from bayes_sym.algebra.traversal import CACHE_SIZE, free
from bayes_sym.numeric.balls import BALLS, precision, to_ball
from bayes_sym.numeric.evaluator import Evaluator
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.verify.nodes import Blocks, Surd

MAX_BITS = 100_000
"""Of a power, were it multiplied out."""


class Misfit(BayesSymError):
    """The shapes of a formula's parts do not fit."""


def scalar(value: Expr) -> Expr:
    if not value.is_commutative:
        raise Misfit("a vector or matrix stands where a number is needed")
    return value


def add(*terms: Expr) -> Expr:
    kept = [term for term in terms if term is not S.Zero]
    if len({(rows(term) == 1, columns(term) == 1) for term in kept}) > 1:
        raise Misfit("the terms of a sum differ in shape")
    return Add(*kept, evaluate=False)


def multiply(*factors: Expr) -> Expr:
    """A stretch that comes to 1×1 is a scalar."""
    numbers, word = [], list[Expr]()
    for factor in factors:
        if factor.is_commutative:
            numbers.append(factor)
            continue
        if word and columns(word[-1]) == 1 != rows(factor) and rows(word[0]) != 1 and columns(factor) != 1:
            raise Misfit("the factors of a product do not fit")
        word.append(factor)
        opening = [place for place, part in enumerate(word) if rows(part) == 1]
        if opening and columns(factor) == 1:
            numbers.append(Trace(Mul(*word[opening[-1] :], evaluate=False)))
            del word[opening[-1] :]
    if any((columns(a) == 1) != (rows(b) == 1) for a, b in pairwise(word)):
        raise Misfit("the factors of a product do not fit")
    return Mul(*numbers, *word, evaluate=False)


def negative(value: Expr) -> Expr:
    return -value if value.is_Number else Mul(S.NegativeOne, value, evaluate=False)


def reciprocal(value: Expr) -> Expr:
    return power(value, S.NegativeOne)


def power(base: Expr, exponent: Expr) -> Expr:
    exponent = _fraction(scalar(exponent))
    if not base.is_commutative:
        return _matrix_power(base, exponent)
    if base is S.Exp1:
        return function(exp, exponent)
    if exponent is S.NegativeOne and base.is_Rational and base != 0:
        return 1 / base
    result = Pow(base, exponent, evaluate=False)
    if _bits(result) > MAX_BITS:
        raise BayesSymError("this power is too large")
    return result


def _fraction(value: Expr) -> Expr:
    """`-1/2` as one number."""
    factors = list(map(_fraction, value.args)) if value.is_Mul else []
    return Mul(*factors) if factors and all(factor.is_Rational for factor in factors) else value


def _matrix_power(base: Expr, exponent: Expr) -> Expr:
    if (
        1 in (rows(base), columns(base))
        or not exponent.is_Rational
        or exponent.q > 2
        or not 0 < abs(exponent) < 9
    ):
        raise Misfit("cannot take this power of a vector or matrix")
    base = Surd(base) if exponent.q == 2 else base
    return Mul(*[Inverse(base) if exponent < 0 else base] * abs(exponent.p), evaluate=False)


@lru_cache(CACHE_SIZE)
def _bits(expr: Expr) -> float:
    if expr.is_Rational:
        return float(max(abs(expr.p), expr.q).bit_length())
    if expr.is_Pow and not free(expr.exp):
        return _bits(expr.base) * max(1.0, _magnitude(expr.exp))
    return max(map(_bits, expr.args), default=2.0)


def _magnitude(number: Expr) -> float:
    if number.is_Rational:
        return float(min(abs(number.p) // number.q, MAX_BITS))
    if not number.is_number:
        return 1.0
    with precision(32):
        return float(abs(to_ball(Evaluator(BALLS, {})(number))).upper())


def function(kind: Any, *arguments: Expr) -> Expr:
    arguments = tuple(map(scalar, arguments))
    if kind is exp and not free(arguments[0]) and _magnitude(arguments[0]) > MAX_BITS:
        raise BayesSymError("this power is too large")
    return kind(*arguments) if issubclass(kind, nodes.Node) else kind(*arguments, evaluate=False)


def logarithm(value: Expr) -> Expr:
    return function(log, value)


def transpose(value: Expr) -> Expr:
    return value if value.is_commutative else nodes.Transpose(value)


def matrix(cells: Sequence[Sequence[Expr]]) -> Expr:
    if len(set(map(len, cells))) != 1:
        raise Misfit("the rows of a matrix differ in length")
    if len(cells) == 1 == len(cells[0]):
        return cells[0][0]
    has_blocks = any(shape(cell) for row in cells for cell in row)
    return (Blocks if has_blocks else nodes.Explicit)(*(Tuple(*row) for row in cells))

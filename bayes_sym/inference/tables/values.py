"""The values in a table's rows, and the operations on them.

A table has too many rows to build SymPy objects for each, so labels, rational numbers and truth values are
Python's own. Only what holds a parameter or an irrational number is left to SymPy and the evaluator.
"""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache
from math import comb
from typing import Any

from sympy import Add, Expr, Mul, Pow, Rational, S

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import conjunction, disjunction, negation
from bayes_sym.algebra.nodes import FALSE, TRUE, Label
from bayes_sym.algebra.traversal import free
from bayes_sym.numeric.arithmetic import Undefined
from bayes_sym.numeric.binding import bind, compute
from bayes_sym.syntax.source import BayesSymError

MAX_EXPONENT = 100_000
"""A higher power or binomial coefficient is left to the evaluator, which checks its size."""

Value = Any
"""A `str` for a label, an `int`, a `Fraction`, a `bool` for a condition, or else an expression."""
Values = Mapping[Expr, Value]

UNDEFINED = S.NaN
"""Such as a quotient by zero. It is an error only in a row that can happen."""

_NUMBERS = frozenset((int, Fraction))


def to_value(expr: Expr) -> Value:
    if isinstance(expr, Label):
        return expr.name
    if expr.is_Rational:
        return expr.p if expr.q == 1 else Fraction(expr.p, expr.q)
    if isinstance(expr, (nodes.And, nodes.Or)) and not expr.args:
        return expr == TRUE
    return UNDEFINED if expr is S.ComplexInfinity else expr


def to_expr(value: Value) -> Expr:
    match value:
        case bool():
            return TRUE if value else FALSE
        case str():
            return Label(value)
        case int() | Fraction():
            return Rational.from_coprime_ints(value.numerator, value.denominator)
    return value


def undefined(expr: Expr) -> BayesSymError:
    return BayesSymError(f"{expr} is undefined in some outcomes", hint="rule them out after the bar")


def is_symbolic(value: Value) -> bool:
    return isinstance(value, Expr)


def is_number(value: Value) -> bool:
    return type(value) in _NUMBERS


@lru_cache(4096)
def settle(expr: Expr) -> Value:
    if expr.has(UNDEFINED, S.ComplexInfinity):
        return UNDEFINED
    try:
        return to_value(bind(expr, {}) if free(expr) else compute(expr))
    except Undefined, ZeroDivisionError:
        return UNDEFINED


def _on_numbers(kind: type[Expr], function: Callable[..., Value]) -> Callable[..., Value]:
    """An operation that Python does on one or two rational numbers, unless it returns None."""

    def operation(*operands: Value) -> Value:
        if type(operands[0]) in _NUMBERS and type(operands[-1]) in _NUMBERS:
            value = function(*operands)
            if value is not None:
                return value
        return settle(kind(*map(to_expr, operands)))

    return operation


def _arithmetic(function: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    def operation(left: Value, right: Value) -> Value:
        if type(left) in _NUMBERS and type(right) in _NUMBERS:
            return function(left, right)
        if isinstance(label := left if isinstance(left, str) else right, str):
            raise BayesSymError(f"{label} is a label, not a number", hint="count it with indicator(...)")
        return to_value(function(to_expr(left), to_expr(right)))

    return operation


def _connective(settles: bool, join: Callable[..., Expr]) -> Callable[[Value, Value], Value]:
    def operation(left: Value, right: Value) -> Value:
        if left is settles or right is (not settles):
            return left
        if right is settles or left is (not settles):
            return right
        return UNDEFINED if UNDEFINED in (left, right) else join(left, right)

    return operation


add, times = _arithmetic(operator.add), _arithmetic(operator.mul)

ASSOCIATIVE: dict[type[Expr], Callable[[Value, Value], Value]] = {
    Add: add,
    Mul: times,
    nodes.Max: _on_numbers(nodes.Max, max),
    nodes.Min: _on_numbers(nodes.Min, min),
    nodes.And: _connective(False, conjunction),
    nodes.Or: _connective(True, disjunction),
}


def _power(base: Value, exponent: Value) -> Value:
    if exponent.denominator != 1 or abs(exponent) > MAX_EXPONENT:
        return None
    if exponent >= 0:
        return base**exponent.numerator
    return Fraction(base) ** exponent if base else UNDEFINED


def _choose(n: Value, k: Value) -> Value:
    whole = n.denominator == k.denominator == 1 and 0 <= k <= n <= MAX_EXPONENT
    return comb(n.numerator, k.numerator) if whole else None


def _equal(left: Value, right: Value) -> Value:
    if is_symbolic(left) or is_symbolic(right):
        return settle(nodes.Equal(to_expr(left), to_expr(right)))
    return left == right


def _not(truth: Value) -> Value:
    return truth if truth is UNDEFINED else negation(truth) if is_symbolic(truth) else not truth


def _indicator(truth: Value) -> Value:
    return truth if truth is UNDEFINED else nodes.Indicator(truth) if is_symbolic(truth) else int(truth)


OPERATIONS: dict[type[Expr], Callable[..., Value]] = {
    Pow: _on_numbers(Pow, _power),
    nodes.Abs: _on_numbers(nodes.Abs, abs),
    nodes.Choose: _on_numbers(nodes.Choose, _choose),
    nodes.Less: _on_numbers(nodes.Less, operator.lt),
    nodes.AtMost: _on_numbers(nodes.AtMost, operator.le),
    nodes.Whole: _on_numbers(nodes.Whole, lambda number: number.denominator == 1),
    nodes.Equal: _equal,
    nodes.Unequal: lambda left, right: _not(_equal(left, right)),
    nodes.Not: _not,
    nodes.Indicator: _indicator,
}

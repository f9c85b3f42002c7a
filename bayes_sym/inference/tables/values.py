"""An expression's value in one row of a table.

A table has too many rows to build SymPy objects for each, so labels, rational numbers and truth values are
Python's own. Only what holds a parameter or an irrational number is left to SymPy and the evaluator.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache, reduce
from math import comb
from typing import Any

from sympy import Add, Dummy, Expr, Integer, Mul, Pow, Rational, S

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import conjunction, disjunction, negation
from bayes_sym.algebra.nodes import FALSE, TRUE, Label
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.families.family import Distribution, Tabulated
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


def is_formula(value: Value) -> bool:
    return isinstance(value, Expr)


def evaluate(expr: Expr, values: Values) -> Value:
    if (rule := _RULES.get(type(expr))) is not None:
        return rule(expr, values)
    if expr.is_Atom:
        return values[expr] if expr in values else to_value(expr)
    return _settle(_filled(expr, values))


def _filled(expr: Expr, values: Values) -> Expr:
    return substitute(expr, {symbol: to_expr(values[symbol]) for symbol in free(expr) if symbol in values})


@lru_cache(4096)
def _settle(expr: Expr) -> Value:
    if expr.has(UNDEFINED, S.ComplexInfinity):
        return UNDEFINED
    try:
        return to_value(bind(expr, {}) if free(expr) else compute(expr))
    except (Undefined, ZeroDivisionError):
        return UNDEFINED


def _on_numbers(kind: type[Expr], function: Callable[..., Value]) -> Callable[..., Value]:
    """An operation that Python does on rational numbers, unless it returns None."""

    def operation(*operands: Value) -> Value:
        if _NUMBERS.issuperset(map(type, operands)) and (value := function(*operands)) is not None:
            return value
        return _settle(kind(*map(to_expr, operands)))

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
    if is_formula(left) or is_formula(right):
        return _settle(nodes.Equal(to_expr(left), to_expr(right)))
    return left == right


def _not(truth: Value) -> Value:
    return truth if truth is UNDEFINED else negation(truth) if is_formula(truth) else not truth


def _indicator(truth: Value) -> Value:
    return truth if truth is UNDEFINED else nodes.Indicator(truth) if is_formula(truth) else int(truth)


_OPERATIONS: dict[type[Expr], Callable[..., Value]] = {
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


def _apply(expr: Expr, values: Values) -> Value:
    return _OPERATIONS[type(expr)](*[evaluate(argument, values) for argument in expr.args])


def _fold(expr: Expr, values: Values) -> Value:
    return reduce(ASSOCIATIVE[type(expr)], [evaluate(argument, values) for argument in expr.args])


def _product(expr: Expr, values: Values) -> Value:
    """A zero indicator wins over a factor that is undefined beside it."""
    factors = [evaluate(argument, values) for argument in expr.args]
    pairs = zip(expr.args, factors, strict=True)
    if any(isinstance(argument, nodes.Indicator) and factor == 0 for argument, factor in pairs):
        return 0
    return reduce(times, factors)


def _connect(expr: Expr, values: Values) -> Value:
    operation, settles = ASSOCIATIVE[type(expr)], isinstance(expr, nodes.Or)
    truth = not settles
    for argument in expr.args:
        if (truth := operation(truth, evaluate(argument, values))) is settles:
            break
    return truth


def _choice(expr: nodes.Cases, values: Values) -> Value:
    undecided: list[Expr] = []
    for condition, value in expr.pieces:
        truth = evaluate(condition, values)
        if truth is True:
            return evaluate(value, values)
        if truth is UNDEFINED:
            return truth
        if truth is not False:
            undecided += truth, to_expr(evaluate(value, values))
    return nodes.Cases(*undecided) if undecided else 0


def _entry(expr: nodes.Element, values: Values) -> Value:
    """Of a list, which is not built anew for each row."""
    base = expr.base.definition if isinstance(expr.base, nodes.Named) else expr.base
    place = [evaluate(index, values) for index in expr.indices]
    if not isinstance(base, nodes.Explicit) or any(map(is_formula, place)):
        return _settle(_filled(expr, values))
    row, column = (*place, 1)[:2] if len(base.args) > 1 else (1, *place)[-2:]
    if row not in range(1, len(base.args) + 1) or column not in range(1, len(base.args[0]) + 1):
        return UNDEFINED
    return evaluate(base.args[int(row) - 1][int(column) - 1], values)


def _look_up(expr: Tabulated, values: Values) -> Value:
    point = evaluate(expr.point, values)
    if is_formula(point):
        return Tabulated(point, *(to_expr(evaluate(argument, values)) for argument in expr.args[1:]))
    return evaluate(_masses(expr).get(point, S.Zero), values)


@lru_cache(1024)
def _masses(expr: Tabulated) -> dict[Value, Expr]:
    return {to_value(value): mass for value, mass in expr.masses.items()}


def _density(expr: Distribution, values: Values) -> Value:
    operands = [evaluate(argument, values) for argument in expr.args[2:]]
    return _density_at(expr.args[0], expr.args[1], *operands)


@lru_cache(4096)
def _density_at(name: Label, keywords: Expr, *operands: Value) -> Value:
    if UNDEFINED in operands:
        return UNDEFINED
    slots = dict(zip(_slots(len(operands)), operands, strict=True))
    if any(is_formula(operand) and not operand.is_commutative for operand in operands):
        return _settle(Distribution(name, keywords, *map(to_expr, operands)))
    requires, density = _declaration(name, keywords)
    if evaluate(requires, slots) is False:
        return UNDEFINED
    if is_formula(operands[0]) and free(operands[0]):
        return Distribution(name, keywords, *map(to_expr, operands))
    return evaluate(density, slots)


@lru_cache
def _slots(count: int) -> tuple[Dummy, ...]:
    return tuple(Dummy() for _ in range(count))


@lru_cache
def _declaration(name: Label, keywords: Expr) -> tuple[Expr, Expr]:
    """A family's condition on its arguments, and its density, with slots for the point and the arguments."""
    blank = Distribution(name, keywords, *_slots(len(keywords) + 1))
    return blank.fill(blank.family.requires), blank.definition


_RULES: dict[type[Expr], Callable[[Any, Values], Value]] = {
    **dict.fromkeys(_OPERATIONS, _apply),
    **dict.fromkeys(ASSOCIATIVE, _fold),
    Integer: lambda expr, _: expr.p,
    Label: lambda expr, _: expr.name,
    Mul: _product,
    nodes.And: _connect,
    nodes.Or: _connect,
    nodes.Cases: _choice,
    nodes.Element: _entry,
    Tabulated: _look_up,
    Distribution: _density,
}

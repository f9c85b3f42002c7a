"""The value of a formula: exactly, as a ball, as a truth, as a decimal, or as floats to plot."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import sympy
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz
from sympy import Add, Expr, S, Symbol

from bayes_sym.algebra import nodes
from bayes_sym.algebra.rational import expand
from bayes_sym.algebra.traversal import contains, element, free, rewrite, size, walk
from bayes_sym.numeric.arithmetic import MATRICES, DivisionByZero, Undefined, dimensions, is_infinite
from bayes_sym.numeric.balls import BALLS, approximate, bits_for, precision, to_ball
from bayes_sym.numeric.binding import EXACT, bind
from bayes_sym.numeric.closed_forms import Unwieldy
from bayes_sym.numeric.evaluator import Evaluator, Members
from bayes_sym.numeric.export import MAX_EAGER, Quantity, to_sympy
from bayes_sym.numeric.values import Value, Values, from_expr, to_expr
from bayes_sym.syntax.source import BayesSymError, either

MAX_SIMPLIFIED = 400
"""The size up to which an irrational-looking value is searched for cancellation."""
PLOT_BITS = 80

_BY_BALLS = (nodes.Binder, nodes.BetaI, nodes.GammaP, nodes.GammaQ, nodes.Times)


def require(expr: Expr, values: Values) -> None:
    if missing := sorted(symbol.name for symbol in free(expr) - values.keys()):
        raise BayesSymError(f"{either(missing, 'and')} need{'' if missing[1:] else 's'} a value")


def exact(expr: Expr, values: Values | None = None) -> Any:
    """A SymPy number, matrix, set, tuple or truth value, or a label. `sympy.N` is right on it."""
    require(expr, values or {})
    try:
        return _published(Evaluator(EXACT, values or {})(expr))
    except Unwieldy:
        return _held(bind(expr, values or {}))


def _held(formula: Expr) -> Any:
    """The value of a formula that stays as it is, with each of its numbers as a `Quantity`."""
    value = approximate(formula, {}, 8)
    if isinstance(value, MATRICES):
        return sympy.ImmutableMatrix(
            [list(map(_held, row)) for row in by_entry(formula, *dimensions(value)).args]
        )
    if isinstance(formula, (sympy.Tuple, nodes.Points)):
        return _published(type(value)(map(_held, formula.args)))
    if isinstance(value, arb) and not value.is_finite():
        raise DivisionByZero
    return Quantity(formula) if isinstance(value, arb) else _published(value)


def by_entry(matrix: Expr, height: int, width: int) -> nodes.Explicit:
    """A matrix formula as the list of its entries."""
    places = [[(S(i), S(j))[: 1 + (width > 1)] for j in range(1, width + 1)] for i in range(1, height + 1)]
    return nodes.Explicit(*(sympy.Tuple(*(element(matrix, *place) for place in row)) for row in places))


def _published(value: Value) -> Any:
    if isinstance(value, bool):
        return sympy.true if value else sympy.false
    if isinstance(value, MATRICES):
        return sympy.ImmutableMatrix([list(map(_published, row)) for row in EXACT.rows(value)])
    if isinstance(value, tuple):
        return (sympy.FiniteSet if isinstance(value, Members) else sympy.Tuple)(*map(_published, value))
    if type(value) is fmpq or value.is_Atom:
        return to_expr(value)
    if contains(value, nodes.Binder):
        return Quantity(value)
    if (rational := _hidden_rational(value)) is not None:
        return rational
    with precision(128):
        rough = to_ball(Evaluator(BALLS, {})(value))
    if not rough.is_finite() and not to_ball(approximate(value, {}, 8)).is_finite():
        raise DivisionByZero
    large = any(
        isinstance(p, nodes.Gamma) and p.args[0].is_Rational and p.args[0] > MAX_EAGER for p in walk(value)
    )
    return (
        Quantity(value)
        if large or contains(value, _BY_BALLS) or rough.rel_accuracy_bits() < 64
        else to_sympy(value)
    )


def _hidden_rational(value: Expr) -> Expr | None:
    """A rational in disguise, such as `log 4 / log 2` or `(1 + √2)(1 - √2)`."""

    def canonical(part: Expr) -> Expr:
        if isinstance(part, sympy.erfc):
            return 1 - sympy.erf(part.args[0])
        if (
            isinstance(part, sympy.log)
            and type(number := from_expr(part.args[0])) is fmpq
            and number.height_bits() < 64
        ):
            sides = ((number.p, 1), (number.q, -1))
            return Add(*(side * k * sympy.log(int(p)) for whole, side in sides for p, k in whole.factor()))
        return part

    if size(value) > MAX_SIMPLIFIED or not contains(value, (Add, sympy.log)):
        return None
    if any(part.is_Pow and part.exp.is_Rational and abs(part.exp) > 8 for part in walk(value)):
        return None
    try:
        simple = expand(rewrite(value, canonical))
    except ZeroDivisionError:
        raise DivisionByZero from None
    return simple if simple.is_Rational else None


def ball(expr: Expr, values: Values | None = None, bits: int = 128) -> Any:
    """An `arb`, or an `arb_mat`, with `bits` right bits unless it is too close to 0. Else a label or a tuple.

    The radius is certified, except that for an integral or an infinite sum it is a cautious estimate.
    Compute with it inside `precision(bits)`.
    """
    require(expr, values or {})
    value = approximate(expr, values or {}, bits)
    with precision(bits + 8):
        return _as_balls(value)


def _as_balls(value: Value) -> Value:
    if isinstance(value, tuple):
        return type(value)(map(_as_balls, value))
    return (
        arb_mat(value)
        if type(value) is fmpq_mat
        else to_ball(value)
        if type(value) is fmpq or is_infinite(value)
        else value
    )


def holds(condition: Expr, values: Values | None = None) -> bool | None:
    """Whether a condition holds. None if it is too close to call, undefined, or lacks a value."""
    values = values or {}
    if not free(condition) <= values.keys():
        return None
    try:
        truth: bool | None = approximate(condition, values, 32)
        is_close = truth is None and isinstance(
            condition, (nodes.Less, nodes.AtMost, nodes.Equal, nodes.Unequal)
        )
        if is_close and exact(nodes.Plus(condition.args[0], -condition.args[1]), values) == 0:
            return isinstance(condition, (nodes.AtMost, nodes.Equal))
    except Undefined:
        return None
    return truth


def decimal(expr: Expr, digits: int = 6) -> str:
    """A number rounded to significant digits, without trailing zeros: `0.727273`, `0.5`, `6.1e-126`."""
    value = approximate(expr.formula if isinstance(expr, Quantity) else expr, {}, bits_for(digits + 10))
    if is_infinite(value):
        return "inf" if value > 0 else "-inf"
    with precision(bits_for(digits + 20)):
        number = to_ball(value)
        if not number.is_finite():
            raise Undefined("the formula has no finite value here")
        if number.contains(0):
            return "0"
        power = int((abs(number).log() / arb(10).log()).mid().fmpq().floor())
    with precision(bits_for(digits + 20) + power.bit_length()):
        shift = digits - 1 - power
        scaled = (
            abs(value) * fmpq(10) ** shift
            if type(value) is fmpq
            else (abs(number) * arb(10) ** shift).mid().fmpq()
        )
    figures = str(fmpz((scaled + fmpq(1, 2)).floor()))
    power += len(figures) - digits
    figures, sign = figures.rstrip("0"), "-" * (number < 0)
    if not -5 <= power < max(digits, 6):
        return f"{sign}{figures[0]}{'.' * (len(figures) > 1)}{figures[1:]}e{power}"
    figures = "0" * -power + figures.ljust(power + 1, "0")
    whole, decimals = figures[: max(power, 0) + 1], figures[max(power, 0) + 1 :]
    return f"{sign}{whole}{'.' * bool(decimals)}{decimals}"


def floats(expr: Expr, symbols: Sequence[Symbol], values: Values | None = None) -> Callable[..., Any]:
    """The formula as a function of floats, for plots.

    It gives a float (nan where there is no value), a label or a truth. A vector goes in as a sequence.
    """
    require(expr, {**dict.fromkeys(symbols), **(values or {})})
    functions = {
        bits: Evaluator(BALLS, values or {}).function(expr, symbols) for bits in (PLOT_BITS, 8 * PLOT_BITS)
    }

    def read(given: Any) -> Value:
        if hasattr(given, "__len__"):
            return fmpq_mat([[read(entry)] for entry in given])
        return given if isinstance(given, nodes.Label) else fmpq(*float(given).as_integer_ratio())

    def call(*arguments: Any) -> Any:
        for bits, function in functions.items():
            with precision(bits):
                try:
                    value = function(*map(read, arguments))
                except Undefined:
                    return math.nan
                if not (isinstance(value, (arb, fmpq)) or is_infinite(value)):
                    return value
                if (number := to_ball(value)).rel_accuracy_bits() > 20:
                    break
        return float(number) if number.rad().is_finite() else math.nan

    return call

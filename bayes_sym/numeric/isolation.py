"""All the points at which a function changes sign, each between certified bounds.

The tails are settled by `tails`. Between them a range is halved until, in ball arithmetic, the function
either keeps its sign or is monotone.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from flint import arb, fmpq
from sympy import Dummy, Expr, Symbol

from bayes_sym.algebra.calculus import derivative
from bayes_sym.algebra.nodes import Integral, Root
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.traversal import contains, substitute
from bayes_sym.numeric.arithmetic import Undefined
from bayes_sym.numeric.balls import BALLS, precision, to_ball
from bayes_sym.numeric.charts import Chart, Function, centre
from bayes_sym.numeric.evaluator import Evaluator
from bayes_sym.numeric.roots import refine, sign_changes, sign_of
from bayes_sym.numeric.tails import sign_beyond
from bayes_sym.numeric.values import Value, to_expr

BITS = 128
MAX_CELLS = 5_000
RESOLUTION_BITS = 60
"""Where a function touches 0, changes of sign that are closer together than this are not looked for."""
_TAIL_BITS = (4, 8, 16, 32, 64, 256, 1024, 4096)
_SHARE = 0.4871
"""Where a range is cut. At one half, the cuts would land on the round numbers that roots often are."""


class Pattern(NamedTuple):
    first: int
    """The sign up to the first root."""
    roots: list[Expr]


def isolate(forms: Sequence[Expr], shown: Expr, variable: Symbol, low: Expr, high: Expr) -> Pattern:
    """`shown` and each of the forms have the same sign. Raises `Unsolved` if the roots cannot be proved."""
    if contains(shown, Integral):
        raise Unsolved
    reaches = [_reach(forms, variable, *ends) for ends in ((low, high), (high, low))]
    with precision(BITS + 2 * max(reaches)):
        evaluator = Evaluator(BALLS, {})
        chart = Chart(evaluator(low), evaluator(high))
        curves = [
            _Curve(_safe(evaluator, form, variable), _safe(evaluator, derivative(form, variable), variable))
            for form in (*forms, shown)
        ]
        start, end = (
            side * (bits * arb(2).log() + 1).mid() for side, bits in zip((-1, 1), reaches, strict=True)
        )
        first, brackets = _brackets(curves, chart, start, end)
    with precision(BITS + 2 * max(reaches) * any(abs(u) > 40 for own in brackets for u in own)):
        function = _safe(Evaluator(BALLS, {}), forms[0], variable)
        balls = [refine(function, *(centre(chart(u)[0]) for u in own)) for own in brackets]
        return Pattern(first, list(_named(balls, shown, variable, chart, function)))


def scan(expr: Expr, variable: Symbol, low: Expr, high: Expr) -> Pattern:
    """The roots that sampling finds. There may be others."""
    with precision(BITS // 2):
        evaluator = Evaluator(BALLS, {})
        chart, function = Chart(evaluator(low), evaluator(high)), _safe(evaluator, expr, variable)
        balls = list(map(arb, sign_changes(function, chart)))
        before = Chart(chart.low, balls[0].mid()) if balls else chart
        if not (first := next(filter(None, (sign_of(function(before(arb(u))[0])) for u in (0, 1, -1))), 0)):
            raise Unsolved
        return Pattern(first, list(_named(balls, expr, variable, chart, function)))


def _safe(evaluator: Evaluator, expr: Expr, variable: Symbol) -> Function:
    function = evaluator.function(expr, [variable])

    def at(point: Value) -> Value:
        try:
            return to_ball(function(point))
        except Undefined:
            return arb.nan()

    return at


def _reach(forms: Sequence[Expr], variable: Symbol, end: Expr, other: Expr) -> int:
    """How many bits towards an end the search must go, beyond which the sign cannot change."""
    far, side = Dummy("y"), 1 if (end.is_infinite and end > 0) or (other.is_infinite and other > 0) else -1
    if end.is_infinite:
        point = (1 if end > 0 else -1) * far + (0 if other.is_infinite else other)
    else:
        point = end + (side if other.is_infinite else other - end) / far
    moved = [substitute(form, {variable: point}) for form in forms]
    for bits in _TAIL_BITS:
        with precision(BITS + bits):
            if any(sign_beyond(form, far, 1 << bits) for form in moved):
                return bits
    with precision(BITS):
        evaluator = Evaluator(BALLS, {})
        value = arb.nan() if end.is_infinite else _safe(evaluator, forms[0], variable)(evaluator(end))
        if value.is_finite() and value.contains(0):
            return RESOLUTION_BITS
    raise Unsolved


class _Curve(NamedTuple):
    value: Function
    slope: Function


def _brackets(curves: list[_Curve], chart: Chart, start: arb, end: arb) -> tuple[int, list[tuple[arb, arb]]]:
    """The first sign, and in the chart's coordinate a range round each change of sign."""

    def sample(u: arb) -> tuple[arb, Value, int]:
        point = chart(u)[0]
        if not (sign := next(filter(None, (sign_of(curve.value(point)) for curve in curves)), 0)):
            raise Unsolved
        return u, point, sign

    first = left = sample(start)
    stack, found = [sample(end)], list[tuple[arb, arb]]()
    for _ in range(MAX_CELLS):
        if not stack:
            return first[2], found
        right = stack[-1]
        is_point = right[0] - left[0] < arb(2) ** -RESOLUTION_BITS
        if is_point or _is_settled(curves, arb(left[1]).union(arb(right[1]))):
            found += [(left[0], right[0])] * (left[2] != right[2])
            left = stack.pop()
        else:
            stack.append(sample((left[0] + _SHARE * (right[0] - left[0])).mid()))
    raise Unsolved


def _is_settled(curves: list[_Curve], cell: arb) -> bool:
    """Whether the sign changes at most once. The form smallest in the middle is the best conditioned."""
    *forms, shown = ((curve.value(cell.mid()), curve) for curve in curves)
    # Far from 0, a square that was multiplied out loses the digits that the formula as shown keeps.
    for middle, curve in min(forms, key=lambda own: abs(own[0].mid())), shown:
        if sign_of(curve.value(cell)):
            return True
        slope = curve.slope(cell)
        if sign_of(slope) or sign_of(middle + slope * (cell - cell.mid())):
            return True
    return False


def _named(
    balls: list[arb], body: Expr, variable: Symbol, chart: Chart, function: Function
) -> Iterator[Expr]:
    """Each root between the shortest decimals that set it apart."""
    marks = [to_ball(chart.low), *balls, to_ball(chart.high)]
    for before, root, after in zip(marks, marks[1:], marks[2:], strict=False):
        power = 0 if root.contains(0) else int(centre(abs(root).log() / arb(10).log()).floor())
        for digits in count(1):
            step = fmpq(10) ** (power - digits)
            low = ((centre(root.lower()) / step).ceil() - 1) * step
            high = ((centre(root.upper()) / step).floor() + 1) * step
            if before < low and high < after:
                break
            if step < root.rad() or digits > 10 * _TAIL_BITS[-1]:
                raise Unsolved
        is_round = high - low > step and function(low + step).is_zero()
        yield to_expr(low + step) if is_round else Root(body, variable, to_expr(low), to_expr(high))

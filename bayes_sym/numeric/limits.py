"""Integrals, infinite sums and roots, in ball arithmetic."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from flint import arb, arb_mat, fmpq
from sympy import Expr, S

from bayes_sym.algebra.nodes import Binder, Element, Plate, Plus, Root, Sum, shape
from bayes_sym.algebra.traversal import free, substitute, walk
from bayes_sym.numeric.arithmetic import (
    INFINITY,
    MINUS_INFINITY,
    ONE,
    ZERO,
    Arithmetic,
    Limit,
    Undefined,
    is_infinite,
    is_whole,
)
from bayes_sym.numeric.charts import Chart, Function, centre, peaks
from bayes_sym.numeric.evaluator import Evaluator, Members
from bayes_sym.numeric.landmarks import CENTRE, COMPONENT, KINK, is_affine, landmarks
from bayes_sym.numeric.nodes import Switches
from bayes_sym.numeric.quadrature import Diverges, integrate, weighted
from bayes_sym.numeric.roots import only_root, sign_changes
from bayes_sym.numeric.series import sum_series
from bayes_sym.numeric.values import Value, to_expr
from bayes_sym.syntax.source import BayesSymError
lazy from bayes_sym.numeric.binding import EXACT

MAX_LANDMARKS = {KINK: 2000, CENTRE: 100, COMPONENT: 24}
"""Of each kind, from one formula repeated over a plate."""


def solve_limit(limit: Limit, arithmetic: Arithmetic) -> Value:
    node = limit.node
    if isinstance(node, Switches):
        return Members(Evaluator(arithmetic, {})(to_expr(point)) for point in EXACT.limit(limit))
    if not node.index.is_commutative:
        hint = "give the values in the model or after `with`, so that the integral is taken entry by entry"
        raise BayesSymError(f"an integral over all of {node.index.name} cannot be evaluated", hint=hint)
    if size := shape(node.body):
        height, width = (int(limit.function(length)(ZERO).p) for length in size)
        places = [[(S(row + 1), S(column + 1)) for column in range(width)] for row in range(height)]
        return arb_mat(
            [[_scalar(limit, Element(Plus(node.body), *at), arithmetic) for at in row] for row in places]
        )
    return _scalar(limit, node.body, arithmetic)


def _scalar(limit: Limit, body: Expr, arithmetic: Arithmetic) -> Value:
    function, low, high = limit.function(body), limit.low, limit.high
    if isinstance(limit.node, Root):
        return only_root(function, Chart(low, high))
    order = arithmetic.compare(low, high)
    if isinstance(limit.node, Sum):
        return _series(limit, function) if order == -1 else ZERO
    if not order:
        sliver = arb(arithmetic.subtract(high, low))
        return ZERO if order == 0 else sliver * function(arb(low).mid())
    low, high = (low, high) if order < 0 else (high, low)
    found = _places(limit, Chart(low, high))
    ends = [low]
    for point in sorted(found[KINK], key=centre):
        if arithmetic.compare(ends[-1], point) == -1 == arithmetic.compare(point, high):
            ends.append(point)
    return -order * integrate(function, [*ends, high], found[CENTRE] + found[COMPONENT])


def _series(limit: Limit, function: Function) -> arb:
    low, high = limit.low, limit.high
    found = _places(limit, Chart(low, high), (KINK, CENTRE))
    hints = [
        int(centre(point).floor()) + step for own in found.values() for point in own for step in (-1, 0, 1)
    ]
    # A far term is costly when it holds a sum as long as its index.
    nested = any(
        isinstance(part, Binder) and limit.node.index in free(part.plate.size)
        for part in walk(limit.node.body)
    )

    def run(start: int, step: int, length: int | None) -> arb:
        def term(position: int) -> arb:
            if is_infinite(value := function(fmpq(start + step * position))):
                raise Diverges("a sum")
            return arb(value)

        return sum_series(term, length, [(hint - start) * step for hint in hints], 1 << (6 if nested else 40))

    if low is not MINUS_INFINITY:
        return run(int(low.p), 1, None if high is INFINITY else int((high - low).p) + 1)
    return run(0, 1, None) + run(-1, -1, None) if high is INFINITY else run(int(high.p), -1, None)


def _places(
    limit: Limit, chart: Chart, kinds: tuple[str, ...] = tuple(MAX_LANDMARKS)
) -> dict[str, list[Value]]:
    found: dict[str, list[Value]] = {kind: [] for kind in kinds}
    index = limit.node.index
    for kind, formula, plates in landmarks(limit.node.body, index):
        if kind in kinds and (is_affine(formula, index) or not isinstance(limit.node, Sum)):
            for member in islice(_members(limit, formula, plates), MAX_LANDMARKS[kind]):
                # A landmark may lie in a branch that these values never take.
                with suppress(Undefined):
                    found[kind] += _locate(kind, limit.function(member), is_affine(formula, index), chart)
    return found


def _members(limit: Limit, formula: Expr, plates: tuple[Plate, ...]) -> Iterator[Expr]:
    if not plates:
        yield formula
        return
    (index, *ends), *others = plates
    first, last = (limit.function(end)(ZERO) for end in ends)
    for position in range(int(first.p), int(last.p) + 1) if is_whole(first) and is_whole(last) else ():
        at = {index: S(position)}
        inner = tuple(
            Plate(own.variable, substitute(own.low, at), substitute(own.high, at)) for own in others
        )
        yield from _members(limit, substitute(formula, at), inner)


def _locate(kind: str, function: Function, affine: bool, chart: Chart) -> list[Value]:
    if kind == COMPONENT:
        return [chart(peak.u)[0] for peak in peaks(weighted(function, chart), chart) if abs(peak.u) < 1000]
    if not affine:
        return list(sign_changes(function, chart))
    start, after = function(ZERO), function(ONE)
    if not all(isinstance(own, (fmpq, arb)) for own in (start, after)) or arb(start - after).contains(0):
        return []
    return [start / (start - after)]

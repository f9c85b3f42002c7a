"""Where a function changes sign. The signs at both ends of a root's ball are certain."""

from collections.abc import Iterator
from itertools import pairwise

from flint import arb, ctx

from bayes_sym.numeric.arithmetic import Undefined, is_infinite
from bayes_sym.numeric.charts import GRID, Chart, Function, centre
from bayes_sym.numeric.values import Value


def sign_of(value: Value) -> int:
    """0 if it is not certain."""
    return 1 if value > 0 else -1 if value < 0 else 0


def only_root(function: Function, chart: Chart) -> Value:
    """The root of a function that changes sign once in a range."""
    seen: dict[int, arb] = {}
    for u in map(arb, (0, *(side * 2**power for power in range(-1, 24) for side in (1, -1)))):
        if chart.reaches(u) and (sign := sign_of(function(chart(u)[0]))):
            if -sign in seen:
                return _between(function, chart, seen[-sign], u, sign)
            seen[sign] = u
    raise Undefined("an equation has no solution at these values")


def sign_changes(function: Function, chart: Chart) -> Iterator[Value]:
    """The roots that a coarse scan brackets, also where the function dips across 0 between two samples."""

    def sample(u: arb) -> tuple[arb, Value]:
        value = function(chart(u)[0])
        return u, arb.nan() if is_infinite(value) else arb(value)

    samples = [own for u in GRID if sign_of((own := sample(arb(u)))[1])]
    for left, middle, right in zip(samples[:], samples[1:], samples[2:], strict=False):
        side = sign_of(middle[1])
        for _ in range(24):
            if not (side * left[1] > side * middle[1] > 0 and side * right[1] > side * middle[1]):
                break
            wider = middle[0] - left[0] > right[0] - middle[0]
            new = sample(((middle[0] + (left if wider else right)[0]) / 2).mid())
            if side * new[1] < side * middle[1]:
                left, middle, right = (left, new, middle) if wider else (middle, new, right)
            else:
                left, right = (new, right) if wider else (left, new)
        if sign_of(middle[1]) == -side:
            samples.append(middle)
    for (start, before), (end, after) in pairwise(sorted(samples, key=lambda own: own[0])):
        if sign_of(before) != sign_of(after):
            yield _between(function, chart, start, end, sign_of(after))


def _between(function: Function, chart: Chart, start: arb, end: arb, sign_at_end: int) -> Value:
    """Halve in the chart's coordinate first, where a range of many magnitudes is short."""
    while abs(end - start) > 1:
        middle = ((start + end) / 2).mid()
        if not (sign := sign_of(function(chart(middle)[0]))):
            break
        start, end = (start, middle) if sign == sign_at_end else (middle, end)
    return refine(function, *sorted(centre(chart(u)[0]) for u in (start, end)))


def refine(function: Function, low: Value, high: Value) -> arb:
    """Regula falsi with the Illinois rule, which halves instead when it gains too little."""
    ends, heights = [low, high], [function(low), function(high)]
    rising, last, goal = sign_of(heights[1]), -1, arb(high - low)
    for turn in range(8 * ctx.prec):
        width = arb(ends[1] - ends[0])
        grain = (abs(arb(ends[0])) + abs(arb(ends[1]))) * arb(2) ** (3 - ctx.prec)
        if width < 4 * grain:
            break
        share = arb(0.5)
        if not any(map(is_infinite, heights)) and not (turn % 4 == 3 and width > goal / 4):
            share = arb(heights[0]).mid() / (arb(heights[0]).mid() - arb(heights[1]).mid())
        goal = width if turn % 4 == 3 else goal
        step = (share * width).max(grain).min(width - grain)
        point = (ends[0] + step).mid() if ends[0] * ends[1] >= 0 else arb(0)
        if not (sign := sign_of(height := function(point))):
            return _around(function, point, grain, arb(ends[0]).union(arb(ends[1])))
        side = int(sign == rising)
        ends[side], heights[side] = point, height
        if side == last and not is_infinite(heights[1 - side]):
            heights[1 - side] = heights[1 - side] / 2
        last = side
    return arb(ends[0]).union(arb(ends[1]))


def _around(function: Function, point: arb, reach: arb, bracket: arb) -> arb:
    """The least ball round a point of unknown sign that has certain signs at its ends."""
    if arb(function(point)).is_zero():
        return point
    while bracket.contains(ball := arb(point, reach.upper())):
        if sign_of(function(ball.lower())) * sign_of(function(ball.upper())) < 0:
            return ball
        reach *= 16
    return bracket

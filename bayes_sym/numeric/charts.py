"""A range of any kind as the whole line, and the search for a function's peaks along it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from flint import arb, ctx, fmpq

from bayes_sym.numeric.arithmetic import is_infinite
from bayes_sym.numeric.values import Value

FARTHEST = 1 << 23
"""The largest coordinate. The distance to a finite end is then about 10^-3,600,000."""
CLOSEST = 1 << 19
"""The largest coordinate beside an end other than 0, where a point needs that many bits."""

_STEPS = (0.5, 1, 1.5, 2, 3, 4, 5.5, 8, 12, 18, 28)
GRID = (*(-step for step in reversed(_STEPS)), 0, *_STEPS)

Function = Callable[[Value], Value]


def centre(value: Value) -> fmpq:
    return value if type(value) is fmpq else value.mid().fmpq()


class Chart:
    """Takes a coordinate `u` to a point of the range, so that a power at either end decays exponentially."""

    def __init__(self, low: Value, high: Value) -> None:
        self.low, self.high = low, high
        self._ends: list[Value] = [None if is_infinite(end) else arb(end) for end in (low, high)]

    def __call__(self, u: arb) -> tuple[Value, arb]:
        """The point, which is exact, and the derivative there."""
        low, high = self._ends
        if low is None and high is None:
            sinh, cosh = u.sinh_cosh()
            return sinh.mid(), cosh
        if low is None or high is None:
            side = 1 if high is None else -1
            slope = distance = (side * u).exp()
        else:
            side = 1 if u < 0 else -1
            odds = (side * u).exp()
            distance = (high - low) * odds / (1 + odds)
            slope = distance / (1 + odds)
        end, ball = (self.low, low) if side > 0 else (self.high, high)
        if distance * 4096 < abs(ball):
            # As a rational, the point keeps every digit of its distance from the end.
            return centre(end) + side * centre(distance), slope
        return (ball + side * distance).mid(), slope

    def reaches(self, u: arb) -> bool:
        end = self._ends[u > 0]
        return bool(abs(u) < (FARTHEST if end is None or end.is_zero() else CLOSEST))

    def blurred(self, u: arb) -> bool:
        """Whether the point is so near an inexact end that it may lie beyond it."""
        end = self.high if u > 0 else self.low
        return type(end) is arb and bool(abs(arb(self(u)[0]) - end).mid() < 256 * end.rad())

    def coordinate(self, point: Value) -> arb | None:
        """None for a point that is not well inside."""
        low, high = self._ends
        if low is None and high is None:
            return arb(point).asinh().mid()
        u: Value = (0 if low is None else (point - low).log()) - (0 if high is None else (high - point).log())
        return u.mid() if u.is_finite() and abs(u) < ctx.prec // 2 else None


class Peak(NamedTuple):
    u: arb
    width: arb
    height: arb

    @property
    def mass(self) -> arb:
        return (self.width * self.height).mid()


def magnitude(value: Value) -> arb:
    """0 for a value of which nothing is known."""
    ball = arb(value)
    return abs(ball.mid()) if ball.is_finite() and not ball.contains(0) else arb(0)


def peaks(function: Callable[[arb], Value], chart: Chart, hints: Iterable[arb] = ()) -> list[Peak]:
    """The peaks that matter, in order. A ball never underflows, so even a far slope points to its peak."""
    places = sorted({float(u): u for u in (*map(arb, GRID), *hints)}.values())
    samples = [(u, magnitude(function(u))) for u in places]
    for end, inner in ((0, 1), (-1, -2)):
        while samples[end][1] > samples[inner][1] and chart.reaches(u := 2 * samples[end][0]):
            samples.insert(len(samples) if end else 0, (u, magnitude(function(u))))
    triples = zip(samples, samples[1:], samples[2:], strict=False)
    found = [_climb(function, *triple) for triple in triples if triple[0][1] < triple[1][1] >= triple[2][1]]
    found += [
        Peak(samples[end][0], arb(1), samples[end][1])
        for end, inner in ((0, 1), (-1, -2))
        if samples[end][1] > samples[inner][1]
    ]
    least = max((peak.mass for peak in found), default=arb(0)) * arb(2) ** -(ctx.prec + 16)
    return sorted((peak for peak in found if peak.mass > least), key=lambda peak: peak.u)


def _climb(function: Callable[[arb], Value], *bracket: tuple[arb, arb]) -> Peak:
    """Narrow a bracket until the function is about as high at its ends as in its middle."""
    left, top, right = bracket
    for _ in range(2 * ctx.prec):
        steep = [side for side in (left, right) if 3 * side[1] < top[1]]
        if not steep:
            break
        side = max(steep, key=lambda own: abs(own[0] - top[0]).mid())
        if (u := ((side[0] + top[0]) / 2).mid()) == top[0] or u == side[0]:
            break
        new = u, magnitude(function(u))
        if new[1] > top[1]:
            left, top, right = (left, new, top) if side is left else (top, new, right)
        else:
            left, right = (new, right) if side is left else (left, new)
    return Peak(top[0], (right[0] - left[0]).mid(), top[1])

"""Double exponential quadrature, centred on the integrand's peak. Its error bound is a cautious estimate."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count, pairwise

from flint import arb, ctx

from bayes_sym.numeric.arithmetic import Undefined, is_infinite
from bayes_sym.numeric.charts import Chart, Function, Peak, centre, peaks
from bayes_sym.numeric.values import Value

MAX_HALVINGS = 6
"""Of the step, at 128 bits; each doubling of the precision allows one more."""
MAX_SPLITS = 40
"""Of a range on which the rule does not settle."""
SLACK_BITS = 12
STRAIGHT_WIDTHS = 16


class Diverges(Undefined):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} diverges at these values, or converges too slowly to be evaluated")


def weighted(function: Function, chart: Chart) -> Callable[[arb], arb]:
    """The integrand in the chart's coordinate."""

    def integrand(u: arb) -> Value:
        if chart.blurred(u):
            return arb(0)
        point, slope = chart(u)
        if is_infinite(value := function(point)):
            raise Diverges("an integral")
        return slope * value

    return integrand


def integrate(function: Function, ends: Sequence[Value], hints: Sequence[Value]) -> arb:
    """Over the ranges between consecutive ends, inside which the function is smooth. Hints may be peaks."""
    parts = []
    for low, high in pairwise(ends):
        chart = Chart(low, high)
        places = [u for point in hints if (u := chart.coordinate(point)) is not None]
        found = peaks(weighted(function, chart), chart, places)
        if len(found) > 1 and not _is_one_hill(found):
            # An end is resolved at every scale, so each peak becomes one.
            cuts = [low, *(centre(chart(peak.u)[0]) for peak in found if abs(peak.u) < 1000), high]
            parts += [_surveyed(function, *pair) for pair in pairwise(cuts)]
        else:
            parts.append((chart, found))
    floor = max((peak.mass for _, found in parts for peak in found), default=arb(0))
    results = [(_trapezoid(function, chart, found, floor), chart, found) for chart, found in parts]
    for _ in range(MAX_SPLITS):
        unsettled = [own for own in results if not own[0][1] and own[0][0].is_finite()]
        if not unsettled:
            break
        worst = max(unsettled, key=lambda own: own[0][0].rad())
        results = [own for own in results if own is not worst]
        _, chart, found = worst
        top = max(found, key=lambda peak: peak.mass)
        at_peak = top.width < 0.1 or is_infinite(chart.low) or is_infinite(chart.high)
        middle = centre(chart(top.u if at_peak else arb(0))[0])
        for half in (_surveyed(function, chart.low, middle), _surveyed(function, middle, chart.high)):
            results.append((_trapezoid(function, *half, floor), *half))
    return sum((value for (value, _), _, _ in results), arb(0))


def _is_one_hill(found: list[Peak]) -> bool:
    """Whether the peaks are close enough for their widths that one rule sees them all."""
    return bool(found[-1].u - found[0].u < 8 * min(peak.width for peak in found))


def _surveyed(function: Function, low: Value, high: Value) -> tuple[Chart, list[Peak]]:
    chart = Chart(low, high)
    return chart, peaks(weighted(function, chart), chart)


@lru_cache(1 << 14)
def _node(position: int, level: int, bits: int, is_straight: bool) -> Value:
    """The distance from the peak in widths, and its derivative."""
    t = arb(position) / 2**level
    return (2 * t, arb(2)) if is_straight else t.sinh_cosh()


def _trapezoid(function: Function, chart: Chart, found: list[Peak], floor: arb) -> tuple[arb, bool]:
    """The trapezoid rule in `t`, where `u = peak + width sinh t`, and whether it settled.

    An integrand that dies within a few widths needs no `sinh`, and far fewer points without it.
    """
    integrand = weighted(function, chart)
    if not found:
        return arb(0).union(integrand(arb(0))), True
    top = max(found, key=lambda peak: peak.mass)
    width, tolerance = top.width.min(arb(2)), arb(2) ** (SLACK_BITS - ctx.prec)
    negligible = top.mass.max(floor) * tolerance / 256
    far = (top.u + side * STRAIGHT_WIDTHS * width for side in (-1, 1))
    is_straight = all(chart.reaches(u) and abs(integrand(u.mid())) < negligible for u in far)

    def term(position: int, level: int) -> Value:
        sinh, cosh = _node(position, level, ctx.prec, is_straight)
        if not chart.reaches(u := (top.u + width * sinh).mid()):
            raise Diverges("an integral")
        return integrand(u) * width * cosh

    terms, reach, level = [term(0, 1)], [], 1
    for side, last in ((-1, found[0]), (1, found[-1])):
        beyond = abs(last.u - top.u) / width
        for position in count(1):
            terms.append(term(side * position, 1))
            if not terms[-1].is_finite():
                return arb.nan(), False
            if (
                abs(terms[-1].mid()) < negligible.max(terms[-1].rad())
                and _node(position, 1, ctx.prec, is_straight)[0] > beyond
            ):
                break
        reach.append(side * position)
    scale = (sum(map(abs, terms), arb(0)) / 2).max(floor).mid()
    total, change = sum(terms, arb(0)) / 2, arb(1)
    while level <= MAX_HALVINGS + (ctx.prec // 192).bit_length():
        level, reach = level + 1, [2 * end for end in reach]
        fresh = {position: term(position, level) for position in range(reach[0] + 1, reach[1], 2)}
        for end, inward in ((0, 1), (1, -1)):
            reach[end] += inward * (abs(fresh[reach[end] + inward]) < negligible and reach[1] - reach[0] > 4)
        previous, total = total, total / 2 + sum(fresh.values(), arb(0)) / 2**level
        before, change = change, (abs(total.mid() - previous.mid()) / scale).mid()
        # Once the rule converges, each halving of the step about doubles the right digits.
        error = change * change.sqrt() if change < before * before.sqrt() and before < 1e-4 else change
        if not total.is_finite() or (level > 2 and error < tolerance.max(total.rad() / scale)):
            return total + arb(0, (error * scale + 16 * negligible).upper()), True
    return total + arb(0, (change.max(before) * scale).upper()), False

"""Infinite sums: term by term round the peaks, and a slow tail by extrapolation."""

from collections.abc import Callable, Iterable
from itertools import count

from flint import arb, ctx

from bayes_sym.numeric.charts import magnitude
from bayes_sym.numeric.quadrature import SLACK_BITS, Diverges

MAX_SUMMED = 400_000
FARTHEST_TERM = 1 << 60
MAX_SKIPPED = 5_000
"""Terms are summed from the first unless the first peak is farther than this."""

Terms = Callable[[int], arb]


def sum_series(term: Terms, length: int | None, hints: Iterable[int], horizon: int) -> arb:
    """`term(0) + term(1) + ...`. Peaks are looked for near the hints, and coarsely up to the horizon."""
    end = FARTHEST_TERM if length is None else length
    tolerance = arb(2) ** (SLACK_BITS - ctx.prec)
    samples = _samples(term, end, hints, horizon)
    tops = _peaks(term, end, samples)
    if not tops:
        return arb(0)
    height = max(size for _, size in tops)
    places = [place for place, size in tops if size > height * tolerance / 1024]
    counting = [place for place, size in samples if size > height * tolerance]
    total, done, budget = arb(0), 0, MAX_SUMMED
    for place in places:
        if place < done:
            continue
        start = done if place - done < MAX_SKIPPED else _foot(term, place, done, height * tolerance / 1024)
        tail, block, done = _Extrapolation(), 8, start
        while done < end:
            terms = [term(position) for position in range(done, min(done + block, end))]
            total, done, budget = sum(terms, total), done + len(terms), budget - len(terms)
            if not total.is_finite():
                return total
            rest = max(abs(own).upper() for own in terms[len(terms) // 2 :]) * (done - start)
            # Terms may vanish for a while, and start again below the last peak's height.
            resumes = any(done <= own < done + MAX_SKIPPED for own in counting)
            if done > place and rest < height * tolerance and not resumes:
                total += arb(0, rest.upper())
                break
            in_tail = length is None and done > 2 * places[-1] + 8
            if in_tail and (limit := tail.extend(done, total, terms[-2:], height * tolerance)) is not None:
                return limit
            if budget < 0:
                if tail.best is None:
                    raise Diverges("a sum")
                return tail.best
            block = 2 * max(4, (done - start) // 6)
    return total


def _samples(term: Terms, end: int, hints: Iterable[int], horizon: int) -> list[tuple[int, arb]]:
    """The sizes of some terms that are not 0, as far as the terms rise."""
    coarse = {
        *range(8),
        *(int(2 ** (step / 2)) + odd for step in range(6, 2 * horizon.bit_length()) for odd in (0, 1)),
    }
    places = sorted(
        place for place in {*coarse, *hints, end - 1 if end < FARTHEST_TERM else 0} if 0 <= place < end
    )
    samples = [(place, size) for place in places if (size := magnitude(term(place))) > 0]
    while samples and samples[-1][0] >= places[-2:][0] and samples[-1][1] >= samples[-3:][0][1]:
        if (place := 2 * samples[-1][0] + 1) >= end:
            if end == FARTHEST_TERM:
                raise Diverges("a sum")
            break
        samples.append((place, magnitude(term(place))))
    return samples


def _peaks(term: Terms, end: int, samples: list[tuple[int, arb]]) -> list[tuple[int, arb]]:
    padded = [(-1, arb(0)), *samples, (min(end, 2 * samples[-1][0] + 2), arb(0))] if samples else []
    triples = zip(padded, padded[1:], padded[2:], strict=False)
    return [
        _climb(term, left[0], top, right[0]) for left, top, right in triples if left[1] < top[1] >= right[1]
    ]


def _climb(term: Terms, left: int, top: tuple[int, arb], right: int) -> tuple[int, arb]:
    while right - left > 2:
        lower = top[0] - left > right - top[0]
        place = (top[0] + (left if lower else right) + lower) // 2
        if (size := magnitude(term(place))) > top[1]:
            left, top, right = (left, (place, size), top[0]) if lower else (top[0], (place, size), right)
        else:
            left, right = (place, right) if lower else (left, place)
    return top


def _foot(term: Terms, place: int, first: int, negligible: arb) -> int:
    """Where the terms before a peak begin to matter."""
    for power in count(3):
        start = place - 2**power
        if start <= first or all(abs(term(start + odd)) * (start - first) < negligible for odd in (0, 1)):
            break
    return max(start, first)


class _Extrapolation:
    """Sidi's W-algorithm: the remainder after `n` terms is a weight times a series in `1/n`."""

    def __init__(self) -> None:
        self.best: arb | None = None
        self._counts: list[int] = []
        self._differences: list[tuple[arb, arb]] = []
        self._limits: list[arb] = []
        self._weight = arb(0)

    def extend(self, terms: int, total: arb, last: list[arb], tolerance: arb) -> arb | None:
        """The limit, once it is within the tolerance."""
        alternates = last[0] * last[1] < 0
        weight = last[1] if alternates else terms * last[1]
        # The algorithm would sum a divergent series too, so the weight must fall.
        size = abs(weight) * arb(terms) ** 0.01
        falling, self._weight = size < self._weight, size
        if not falling or weight.contains(0):
            self.best, self._counts, self._differences, self._limits = None, [], [], []
            return None
        row = [(total / weight, 1 / weight)]
        for earlier, (top, bottom) in zip(reversed(self._counts), self._differences, strict=True):
            gap = arb(earlier - terms) / (earlier * terms)
            row.append(((row[-1][0] - top) / gap, (row[-1][1] - bottom) / gap))
        self._counts.append(terms)
        self._differences = row
        self._limits.append(limit := row[-1][0] / row[-1][1])
        if len(self._limits) < 4 or not limit.is_finite():
            return None
        error = max(abs(limit.mid() - other.mid()).upper() for other in self._limits[-3:-1])
        estimate = limit + arb(0, 4 * error)
        if estimate.rel_accuracy_bits() > 30 and (self.best is None or estimate.rad() < self.best.rad()):
            self.best = estimate
        return estimate if error < tolerance.max(limit.rad()) and estimate.rel_accuracy_bits() > 30 else None

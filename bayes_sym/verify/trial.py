"""Putting a relation to the test at seeded points. Claims and the steps of documents both end here."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from flint import arb, arb_mat, fmpq
from sympy import Expr

from bayes_sym.algebra import nodes
from bayes_sym.algebra.traversal import free
from bayes_sym.numeric.arithmetic import MATRICES, ZERO, dimensions, is_infinite, is_zero
from bayes_sym.numeric.balls import precision, to_ball
from bayes_sym.numeric.evaluator import Members
from bayes_sym.numeric.values import Listing, Value, Values
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.verify.clock import Clock
from bayes_sym.verify.link import Link
from bayes_sym.verify.nodes import Approach, Rounded, Slope, is_series
from bayes_sym.verify.points import Domain, Sampler
from bayes_sym.verify.worlds import World, WorldEvaluator

DIGITS = 30
_TOLERANCE = fmpq(1, 10**DIGITS)
_BITS, _BITS_BY_QUADRATURE, _BITS_FOR_DIFFERENCES = 192, 124, 448
_SMALL_TRIES = 8
_KEPT = 6
_FURTHER_POINTS = {"propto": 1, "const": 1, "affine": 2}
FAILURES = {
    "=": "the two sides differ",
    "propto": "the two sides are not proportional",
    "const": "the two sides differ by more than a constant",
}


@dataclass(frozen=True)
class Test:
    """A link at one point or, for `propto`, `const` and `affine`, at a few that differ in the variables."""

    holds: bool
    values: tuple[Value, ...]
    """Of the left and the right side, at each point."""
    evaluators: tuple[WorldEvaluator, ...] = field(repr=False)

    @property
    def is_exact(self) -> bool:
        return not any(isinstance(value, (arb, arb_mat, tuple)) for value in self.values)


class Bench:
    """Where trials run. They share a clock, and evaluators: one link's right side is the next one's left."""

    def __init__(self, seconds: float) -> None:
        self.clock = Clock(seconds)
        self._evaluators: dict[Hashable, deque[WorldEvaluator]] = defaultdict(lambda: deque(maxlen=_KEPT))

    def evaluator(self, point: Values, world: World, seed: int, bits: int) -> WorldEvaluator:
        kept = self._evaluators[world, seed, bits]
        for evaluator in kept:
            if evaluator.admit(point):
                return evaluator
        kept.appendleft(WorldEvaluator(self.clock, point, world, seed))
        return kept[0]


class Trial:
    def __init__(self, link: Link, domain: Domain, bench: Bench, world: World) -> None:
        self.link, self.domain, self.world, self.bench, self.clock = link, domain, world, bench, bench.clock
        arrays = link.parts((nodes.Array, nodes.Identity, nodes.Zeros))
        lengths = frozenset().union(*(free(length) for array in arrays for length in array.shape))
        self.sampler = Sampler(link.symbols, lengths, domain, self.clock)
        self.is_rounded = link.has(Rounded)
        self._done: dict[tuple[int, bool], Test | None] = {}
        has_series = any(map(is_series, link.parts(nodes.Sum)))
        self.is_slow = (has_series or link.has(nodes.Integral)) and not world.generic
        self.bits = _BITS_BY_QUADRATURE if self.is_slow else _BITS
        self.bits = _BITS_FOR_DIFFERENCES if link.has((Slope, Approach)) else self.bits
        self.obstacle, self._has_point = "found no values at which both sides are defined", False

    def tests(self, count: int, small: bool = False, first: int = 0) -> Iterator[Test]:
        """Up to `count` tests with a clear result, after the `first`. If none, `obstacle` says why."""
        is_constant = not self.sampler.order and not self.link.has((nodes.Applied, nodes.Integral))
        passed = 0
        for seed in range(1 if is_constant else 3 * count + 3):
            if (seed, small) not in self._done:
                self.clock.look()
                with precision(self.bits):
                    self._done[seed, small] = self._test(seed, small)
            if (test := self._done[seed, small]) is not None:
                passed += 1
                if passed > first:
                    yield test
            patience = 0 if not self._has_point else 1 if self.is_slow else 3
            if passed >= count or (not passed and not small and seed >= patience):
                return

    def _test(self, seed: int, small: bool) -> Test | None:
        if (first := self.sampler.draw(seed, small)) is None:
            return None
        points, self._has_point = [first], True
        keep = {symbol: value for symbol, value in first.items() if symbol not in self.link.variables}
        for _ in range(_FURTHER_POINTS.get(self.link.sign, 0)):
            others = (self.sampler.draw(seed + 100 * turn, small, keep) for turn in range(1, 8))
            moved = next(
                (other for other in others if other and all(_moved(other, own) for own in points)), None
            )
            if moved is None:
                self.obstacle = "neither side depends on the variable that it is about"
                return None
            points.append(moved)
        if small:
            evaluators = (WorldEvaluator(self.clock, own, self.world, seed, notes=True) for own in points)
        else:
            evaluators = (self.bench.evaluator(own, self.world, seed, self.bits) for own in points)
        return self._at(self.link, tuple(evaluators))

    def mended(self, link: Link, test: Test) -> bool:
        """Whether an edited link holds where this one was tested, and not merely by vanishing."""
        self.clock.look()
        with precision(self.bits):
            result = self._at(link, test.evaluators)
            return result is not None and result.holds and (link.right == 0 or spell(result.values[0]) != "0")

    def _at(self, link: Link, evaluators: tuple[WorldEvaluator, ...]) -> Test | None:
        clock = self.clock
        try:
            values = tuple(evaluate(side) for evaluate in evaluators for side in (link.left, link.right))
            if link.sign == "propto":
                if any(map(is_zero, values[:2])) and any(map(is_zero, values[2:])):
                    return None
                holds = self._equal(
                    clock.multiply([values[0], values[3]]), clock.multiply([values[2], values[1]])
                )
            elif link.sign == "const":
                holds = self._equal(clock.add([values[0], values[3]]), clock.add([values[2], values[1]]))
            elif link.sign == "affine":
                ours, theirs, far_ours, far_theirs = (
                    clock.subtract(values[k], values[k % 2]) for k in range(2, 6)
                )
                holds = self._equal(clock.multiply([ours, far_theirs]), clock.multiply([far_ours, theirs]))
                holds = holds and clock.sign(clock.multiply([ours, theirs])) == 1
            elif link.sign in ("=", "!="):
                holds = self._equal(*values)
                holds = None if holds is None else holds == (link.sign == "=")
            else:
                sign = clock.compare(*values)
                holds = None if sign is None else sign < (link.sign == "<=")
        except BayesSymError as error:
            self.obstacle = error.message
            return None
        except ValueError:  # from flint
            self.obstacle = "the sizes of its matrices do not fit"
            return None
        return None if holds is None else Test(holds, values, evaluators)

    def _equal(self, left: Value, right: Value) -> bool | None:
        """False only for certain; true for balls that overlap and are narrow."""
        if isinstance(left, Members) or isinstance(right, Members):
            ours, theirs = (
                side if isinstance(side, Members) else self._entries(side) for side in (left, right)
            )
            found = [
                [self._equal(a, b) for b in others]
                for own, others in ((ours, theirs), (theirs, ours))
                for a in own
            ]
            return _all(True if True in row else None if None in row else False for row in found)
        if isinstance(left, (tuple, *MATRICES)) or isinstance(right, (tuple, *MATRICES)):
            ours, theirs = self._entries(left), self._entries(right)
            ours, theirs = (
                [ZERO] * len(b) if is_zero(side) else a
                for side, a, b in ((left, ours, theirs), (right, theirs, ours))
            )
            if len(ours) != len(theirs):
                raise BayesSymError("the two sides differ in shape")
            return _all(map(self._equal, ours, theirs, strict=True))
        if not (isinstance(left, arb) or isinstance(right, arb)):
            return (
                None if left is None or right is None else type(left) is type(right) and bool(left == right)
            )
        if is_infinite(left) or is_infinite(right):
            return False if to_ball(left).is_finite() or to_ball(right).is_finite() else None
        gap = to_ball(left) - to_ball(right)
        if not gap.is_finite():
            return None
        if not gap.contains(0):
            return False
        scale = abs(to_ball(left)).lower() + abs(to_ball(right)).lower()
        return True if self.is_rounded or gap.rad() < _TOLERANCE * (scale if scale > 0 else 1) else None

    def _entries(self, value: Value) -> list[Value]:
        if isinstance(value, tuple):
            return [entry for part in value for entry in self._entries(part)]
        return [entry for row in self.clock.rows(value) for entry in row]

    def witness(self, failed: Test) -> Test:
        """A failure at values that a person can check by hand, with exact sides if there is one."""
        best = failed
        for test in self.tests(2 if self.is_slow else _SMALL_TRIES, small=True):
            if not test.holds:
                if best is failed or _length(test) < _length(best):
                    best = test
                if self.is_slow:
                    break
        return best


def _all(truths: Iterator[bool | None]) -> bool | None:
    found = set(truths)
    return False if False in found else None if None in found else True


def _moved(point: Values, other: Values) -> bool:
    return any(value is not other[own] and spell(value) != spell(other[own]) for own, value in point.items())


def _length(test: Test) -> int:
    """A side that comes to 0 or 1 shows little of what is wrong."""
    point = sum(len(spell(value)) for value in test.evaluators[0].values.values()) // 8
    return point + sum(len(text) + 4 * (text in ("0", "1")) for text in map(spell, test.values))


def spell(value: Value) -> str:
    """A short fraction as it is, and any other number to six digits."""
    if isinstance(value, Listing):
        return spell(value.items)
    if isinstance(value, MATRICES):
        return spell(
            value.entries()[0]
            if dimensions(value) == (1, 1)
            else value.entries()
            if dimensions(value)[1] == 1
            else value.tolist()
        )
    if isinstance(value, (list, tuple)):
        return ("{{{}}}" if isinstance(value, Members) else "[{}]").format(", ".join(map(spell, value)))
    if type(value) is fmpq and value.height_bits() < 24:
        return str(value)
    if isinstance(value, (arb, fmpq)):
        ball = to_ball(value)
        digits, _, power = ball.mid().str(6, radius=False).partition("e")
        return (
            "0"
            if ball.contains(0)
            else (digits.rstrip("0").rstrip(".") if "." in digits else digits) + f"e{power}" * bool(power)
        )
    return str(value).lower() if isinstance(value, bool) else str(value)


def evidence(
    trial: Trial, failed: Test, shown: Mapping[Expr, str]
) -> tuple[tuple[tuple[str, str], ...], tuple[str, ...]]:
    """A small failure in words: the values of the parts that have a name, and what the two sides come to."""
    test, link = trial.witness(failed), trial.link
    named: dict[Expr, None] = {}
    stack = [link.right, link.left]
    while stack:
        part = stack.pop()
        if part in shown and free(part) <= link.symbols:
            named[part] = None
        else:
            stack += reversed(part.args)
    witness = {}
    with precision(trial.bits):
        for part in sorted(named, key=lambda own: (not own.is_Symbol, shown[own])):
            with suppress(BayesSymError):
                values = (_used(part, evaluate) for evaluate in test.evaluators)
                witness[shown[part]] = " and then ".join(dict.fromkeys(map(spell, values)))
    return tuple(witness.items()), tuple(
        " and then ".join(map(spell, test.values[side::2])) for side in (0, 1)
    )


def _used(part: Expr, evaluate: WorldEvaluator) -> Value:
    """Of a family, only the members up to the last that was looked at."""
    if not isinstance(value := evaluate.values.get(part), Listing):
        return evaluate(part)
    if not (looked := evaluate.looked.get(part)):
        return value

    def cut(items: Any, axis: int) -> Any:
        if axis == len(next(iter(looked))):
            return items
        places, start = [own[axis] for own in looked], value.starts[axis]
        return [cut(item, axis + 1) for item in items[min(*places, 1) - start : max(places) - start + 1]]

    return cut(value.items, 0) if value.starts[0] == 0 else value

"""Putting a relation to the test at seeded points. Claims about models and steps in documents both end here."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from random import Random

from flint import arb, fmpq
from sympy import Expr, Symbol

from bayes_sym.algebra import nodes
from bayes_sym.algebra.traversal import contains, free, walk
from bayes_sym.numeric.arithmetic import MATRICES, ZERO, dimensions, is_infinite, is_zero
from bayes_sym.numeric.balls import precision, to_ball
from bayes_sym.numeric.evaluator import Members
from bayes_sym.numeric.values import Listing, Value, Values
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.verify.points import Domain, Sampler
from bayes_sym.verify.worlds import Approach, Clock, Rounded, Slope, World, WorldEvaluator

DIGITS = 30
_TOLERANCE = fmpq(1, 10**DIGITS)
_BITS, _BITS_BY_QUADRATURE, _BITS_FOR_DIFFERENCES = 192, 124, 448
_SMALL_TRIES = 12


@dataclass(frozen=True)
class Link:
    """`left sign right`. The sign is one of `= != < <=`; or `propto` or `const`, for equality up to a factor or a
    term that is free of the variables."""

    left: Expr
    right: Expr
    sign: str = "="
    variables: frozenset[Symbol] = frozenset()

    @property
    def symbols(self) -> frozenset[Symbol]:
        return free(self.left) | free(self.right)

    def has(self, kind: type | tuple[type, ...]) -> bool:
        return contains(self.left, kind) or contains(self.right, kind)


@dataclass(frozen=True)
class Test:
    """A link at one point. For `propto` and `const` there is a second, which differs in the variables."""

    holds: bool
    points: tuple[Values, ...]
    values: tuple[Value, ...]
    """Of the left and the right side, at each point."""
    evaluators: tuple[WorldEvaluator, ...] = field(repr=False)


class Trial:
    def __init__(self, link: Link, domain: Domain, clock: Clock, world: World = World()) -> None:  # noqa: B008
        self.link, self.world, self.clock = link, world, clock
        parts = [part for side in (link.left, link.right) for part in walk(side)]
        arrays = (part for part in parts if isinstance(part, nodes.Array))
        self.sampler = Sampler(link.symbols.union(*(free(n) for array in arrays for n in array.shape)), domain, clock)
        self.is_rounded = any(isinstance(part, Rounded) for part in parts)
        self.is_slow = any(
            not world.generic if isinstance(part, nodes.Integral) else isinstance(part, nodes.Sum) and is_infinite(part.args[3])
            for part in parts
        )
        differences = any(isinstance(part, (Slope, Approach)) for part in parts)
        self.bits = _BITS_FOR_DIFFERENCES if differences else _BITS_BY_QUADRATURE if self.is_slow else _BITS
        self.obstacle = "found no values at which both sides are defined"

    def tests(self, count: int, small: bool = False) -> Iterator[Test]:
        """Up to `count` tests with a clear result. Where there are none, `obstacle` says why."""
        is_constant = not self.sampler.order and not self.link.has((nodes.Applied, nodes.Integral))
        misses = 0
        for seed in range(1 if is_constant else 3 * count):
            self.clock.look()
            with precision(self.bits):
                test = self._test(seed, small)
            if test is not None:
                yield test
                count -= 1
            misses += test is None
            if count == 0 or (misses > seed >= (1 if self.is_slow else 3) and not small):
                return

    def _test(self, seed: int, small: bool) -> Test | None:
        random = Random(seed)
        points = [self.sampler.draw(random, small)]
        if points[0] is not None and self.link.sign in ("propto", "const"):
            keep = {symbol: value for symbol, value in points[0].items() if symbol not in self.link.variables}
            others = (self.sampler.draw(random, small, keep) for _ in range(4))
            points.append(next((other for other in others if other and _moved(other, points[0])), None))
        found = tuple(point for point in points if point is not None)
        if len(found) < len(points):
            return None
        return self._at(self.link, found, tuple(WorldEvaluator(self.clock, p, self.world, seed) for p in found))

    def again(self, link: Link, test: Test) -> bool:
        """Whether a link much like this one holds where this one was tested. What they share is not computed twice."""
        self.clock.look()
        with precision(self.bits):
            result = self._at(link, test.points, test.evaluators)
        return result is not None and result.holds

    def _at(self, link: Link, points: tuple[Values, ...], evaluators: tuple[WorldEvaluator, ...]) -> Test | None:
        clock = self.clock
        try:
            values = tuple(evaluate(side) for evaluate in evaluators for side in (link.left, link.right))
            if link.sign == "propto":
                if any(map(is_zero, values[:2])) and any(map(is_zero, values[2:])):
                    return None
                holds = self._equal(clock.multiply([values[0], values[3]]), clock.multiply([values[2], values[1]]))
            elif link.sign == "const":
                holds = self._equal(clock.add([values[0], values[3]]), clock.add([values[2], values[1]]))
            elif link.sign in ("=", "!="):
                holds = self._equal(*values)
                holds = None if holds is None else holds == (link.sign == "=")
            else:
                sign = clock.compare(*values)
                holds = None if sign is None else sign < (link.sign == "<=")
        except BayesSymError as error:
            self.obstacle = error.message
            return None
        return None if holds is None else Test(holds, points, values, evaluators)

    def _equal(self, left: Value, right: Value) -> bool | None:
        """False only for certain; true for balls that overlap and are narrow."""
        if isinstance(left, Members) or isinstance(right, Members):
            ours, theirs = (side if isinstance(side, Members) else self._entries(side) for side in (left, right))
            found = [[self._equal(a, b) for b in others] for own, others in ((ours, theirs), (theirs, ours)) for a in own]
            return _all(True if True in row else None if None in row else False for row in found)
        if isinstance(left, (tuple, *MATRICES)) or isinstance(right, (tuple, *MATRICES)):
            ours, theirs = self._entries(left), self._entries(right)
            ours, theirs = ([ZERO] * len(b) if is_zero(side) else a for side, a, b in ((left, ours, theirs), (right, theirs, ours)))
            if len(ours) != len(theirs):
                raise BayesSymError("the two sides differ in shape")
            return _all(map(self._equal, ours, theirs))
        if not (isinstance(left, arb) or isinstance(right, arb)):
            return None if left is None or right is None else type(left) is type(right) and bool(left == right)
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
    return any(spell(value) != spell(other[symbol]) for symbol, value in point.items())


def _length(test: Test) -> int:
    """A side that comes to 0 or 1 shows little of what is wrong."""
    return sum(len(text) + 4 * (text in ("0", "1")) for text in map(spell, test.values))


def spell(value: Value) -> str:
    """A short fraction as it is, and any other number to six digits."""
    if isinstance(value, Listing):
        return spell(value.items)
    if isinstance(value, MATRICES):
        return spell(value.entries()[0] if dimensions(value) == (1, 1) else value.entries() if dimensions(value)[1] == 1 else value.tolist())
    if isinstance(value, (list, tuple)):
        return ("{{{}}}" if isinstance(value, Members) else "[{}]").format(", ".join(map(spell, value)))
    if type(value) is fmpq and value.height_bits() < 24:
        return str(value)
    if isinstance(value, (arb, fmpq)):
        ball = to_ball(value)
        digits, _, power = ball.mid().str(6, radius=False).partition("e")
        return "0" if ball.contains(0) else (digits.rstrip("0").rstrip(".") if "." in digits else digits) + f"e{power}" * bool(power)
    return str(value).lower() if isinstance(value, bool) else str(value)


def evidence(
    test: Test, link: Link, name: Callable[[Symbol], str | None], trim: Mapping[Symbol, int] | None = None
) -> tuple[tuple[tuple[str, str], ...], tuple[str, ...]]:
    """A test in words: the symbols that have a name with their values, and what the two sides come to."""
    witness = []
    for symbol in sorted(link.symbols, key=lambda symbol: symbol.name):
        if (shown := name(symbol)) is not None:
            values = (point[symbol] for point in test.points)
            kept = (value.items[1 - value.starts[0] :][: trim[symbol]] if trim and symbol in trim else value for value in values)
            witness.append((shown, " and then ".join(dict.fromkeys(map(spell, kept)))))
    return tuple(witness), tuple(" and then ".join(map(spell, test.values[side::2])) for side in (0, 1))

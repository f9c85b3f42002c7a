"""A computation that asks for signs, run once for each way in which the parameters can answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from math import prod
from operator import eq
from typing import Any, Generic, TypeVar

from sympy import Add, Expr, S, log

from bayes_sym.algebra.facts import NEGATIVE, POSITIVE, ZERO, Facts
from bayes_sym.algebra.logic import conjunction, disjunction
from bayes_sym.algebra.nodes import FALSE, TRUE, AtMost, Equal, Less, Unequal
from bayes_sym.algebra.rational import factors
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.traversal import CACHE_SIZE, free
from bayes_sym.numeric.balls import approximate, precision, to_ball
from bayes_sym.numeric.roots import sign_of

MAX_RUNS = 400

Result = TypeVar("Result")

_BITS = {-1: NEGATIVE, 0: ZERO, 1: POSITIVE}


class _Fork(Exception):
    def __init__(self, subject: Expr, signs: list[int]) -> None:
        self.subject, self.signs = subject, signs


@lru_cache(CACHE_SIZE)
def rough(number: Expr) -> Any:
    """A ball that tells most numbers apart."""
    value = approximate(number, {}, 40)
    with precision(64):
        return to_ball(value)


def signed(subject: Expr, signs: set[int]) -> Expr:
    """The condition that something has one of these signs, with no negative term on either side."""
    below = Add(*(-part for part in Add.make_args(subject) if part.could_extract_minus_sign()))
    above = subject + below
    if signs in ({0}, {-1, 1}):
        return (Equal if 0 in signs else Unequal)(*((above, below) if free(above) else (below, above)))
    return (AtMost if 0 in signs else Less)(*((below, above) if 1 in signs else (above, below)))


class Case:
    """What is known, and the answers that were given so far."""

    def __init__(self, known: Facts, facts: Facts, answers: Mapping[Expr, int]) -> None:
        self.known, self.facts, self._answers = known, facts, answers

    def given(self, subject: Expr, sign: int) -> Case:
        return Case(self.known, self.facts.with_(signed(subject, {sign})), {**self._answers, subject: sign})

    def compare(self, left: Expr, right: Expr) -> int:
        """The sign of `left - right`."""
        if left == right:
            return 0
        if left.is_Number and right.is_Number:
            return 1 if left > right else -1
        for end, side in (left, 1), (right, -1):
            if end in (S.Infinity, S.NegativeInfinity):
                return side if end > 0 else -side
        if not (free(left) or free(right)) and not rough(left).overlaps(rough(right)):
            return 1 if rough(left) > rough(right) else -1
        return self.sign(left - right)

    def sign(self, expr: Expr) -> int:
        """A number that thousands of bits cannot tell from 0 is taken to be 0."""
        if not free(expr):
            if rough(expr).is_nan():
                raise Unsolved
            return sign_of(rough(expr))
        number, powers = factors(expr)
        signs = [self.sign(number)]
        for base, power in powers.items():
            if not (sign := self._of_factor(base)):
                if power < 0:
                    raise _Fork(base, [])
                return 0
            signs.append(sign ** abs(power))
        return int(prod(signs))

    def _of_factor(self, base: Expr) -> int:
        if base in self._answers:
            return self._answers[base]
        if not free(base):
            return self.sign(base)
        if isinstance(base, log):
            return self.sign(base.args[0] - 1)
        if base.is_Pow and base.exp.is_Rational and base.exp > 0:
            return self.sign(base.base)
        possible = self.known.signs(base)
        if possible not in _BITS.values():
            possible &= self.facts.signs(base)
        if len(signs := [sign for sign in (1, -1, 0) if possible & _BITS[sign]]) != 1:
            raise _Fork(base, signs)
        return signs[0]


@dataclass(frozen=True)
class Tree(Generic[Result]):
    """A result, or a subtree for each sign that a subject can have."""

    results: tuple[Result, ...] = ()
    subject: Expr | None = None
    branches: tuple[tuple[int, Tree[Result]], ...] = ()

    def __iter__(self) -> Iterator[Result]:
        yield from self.results
        for _, branch in self.branches:
            yield from branch

    def where(self, test: Callable[[Result], bool]) -> Expr:
        """The condition under which the result passes a test. Questions that make no difference drop out."""
        if not self.branches:
            return TRUE if all(map(test, self.results)) else FALSE
        groups: dict[Expr, set[int]] = {}
        for sign, branch in self.branches:
            groups.setdefault(branch.where(test), set()).add(sign)
        if len(groups) == 1:
            return next(iter(groups))
        return disjunction(
            *(conjunction(signed(self.subject, signs), rest) for rest, signs in groups.items())
        )

    def grouped(self) -> dict[Result, Expr]:
        """The condition for each different result."""
        return {result: self.where(partial(eq, result)) for result in dict.fromkeys(self)}


def explore(work: Callable[[Case], Result], known: Facts) -> Tree[Result]:
    """Raises `Unsolved` if there are too many cases."""
    runs = iter(range(MAX_RUNS))

    def grow(case: Case) -> Tree[Result]:
        if next(runs, None) is None:
            raise Unsolved
        try:
            return Tree((work(case),))
        except _Fork as fork:
            subject, signs = fork.subject, fork.signs
        branches = ((sign, grow(case.given(subject, sign))) for sign in signs)
        return Tree((), subject, tuple((sign, own) for sign, own in branches if own.results or own.branches))

    return grow(Case(known, known, {}))

"""A computation that asks for signs, run once for each way in which the parameters can answer."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from math import prod
from operator import eq
from typing import Any

from sympy import Add, Expr, Mul, S, exp, log

from bayes_sym.algebra.facts import ANY, NEGATIVE, POSITIVE, ZERO, Facts
from bayes_sym.algebra.logic import conjunction, disjunction
from bayes_sym.algebra.nodes import FALSE, TRUE, AtMost, Equal, Less, Unequal
from bayes_sym.algebra.rational import factors, order
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.terms import logarithm
from bayes_sym.algebra.traversal import CACHE_SIZE, contains, free, size, substitute, walk
from bayes_sym.numeric.balls import approximate, precision, to_ball
from bayes_sym.numeric.ratios import exponentiated
from bayes_sym.numeric.roots import sign_of

MAX_FORKS = 80
MAX_ASKED = 1200
"""The total size of the formulas whose signs make cases."""
MAX_REASONED = 40
"""The sign of a larger formula is asked at once: to reason about it takes long and seldom helps."""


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


def _is_exponential(expr: Expr) -> bool:
    """Whether its symbols stand in exponents, where a log brings them down."""
    factors = filter(free, Mul.make_args(expr))
    return all(isinstance(own, exp) or (own.is_Pow and free(own.exp)) for own in factors)


class Case:
    """What is known, and the answers that were given so far."""

    def __init__(self, known: Facts, facts: Facts, answers: Mapping[Expr, int]) -> None:
        self.known, self.facts, self._answers = known, facts, answers

    def given(self, subject: Expr, sign: int) -> Case:
        return Case(self.known, self.facts.with_(signed(subject, {sign})), {**self._answers, subject: sign})

    @cached_property
    def _values(self) -> dict[Expr, Expr]:
        """The parameters that an answer of 0 has fixed, as `m₁ - m₂` fixes `m₂`."""
        values: dict[Expr, Expr] = {}
        for zero in (substitute(subject, values) for subject, sign in self._answers.items() if sign == 0):
            for symbol in sorted(free(zero), key=order, reverse=True):
                slope = zero.coeff(symbol)
                if slope.is_Rational and slope and symbol not in free(rest := symbol - zero / slope):
                    values |= {own: substitute(value, {symbol: rest}) for own, value in values.items()}
                    values[symbol] = rest
                    break
        return values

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
        if not free(expr := substitute(expr, self._values)):
            if expr.has(S.NaN, S.ComplexInfinity) or rough(expr).is_nan():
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
        if base.is_Add and contains(base, log):
            power = exponentiated(base, self.known)
            if power.exponent == 0 and all(own.is_Integer for own in power.powers.values()):
                return self.sign(power.formula - 1)
        if base.is_Pow and base.exp.is_Rational and base.exp > 0:
            return self.sign(base.base)
        if base.is_Add and len(base.args) == 2 and all(map(_is_exponential, base.args)):
            sides = {self.known.sign(part): part for part in base.args}
            if sides.keys() == {1, -1}:
                return self.sign(logarithm(-sides[1] / sides[-1], self.known))
        possible = ANY
        for facts in (self.known, self.facts) if size(base) <= MAX_REASONED else ():
            possible &= ANY if possible in _BITS.values() else facts.signs(base)
        if len(signs := [sign for sign in (1, -1, 0) if possible & _BITS[sign]]) != 1:
            raise _Fork(base, signs)
        return signs[0]


@dataclass(frozen=True)
class Tree[Result]:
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
        return disjunction(*(_both(signed(self.subject, signs), rest) for rest, signs in groups.items()))

    def grouped(self) -> dict[Result, Expr]:
        """The condition for each different result."""
        return {result: self.where(partial(eq, result)) for result in dict.fromkeys(self)}


def _both(first: Expr, rest: Expr) -> Expr:
    """Without the first, if the rest implies it and has a value without it."""
    is_total = not any(
        isinstance(part, log) or (part.is_Pow and not part.exp.is_positive) for part in walk(rest)
    )
    is_implied = (
        is_total and len(rest.args) > 0 and size(rest) <= MAX_REASONED and Facts([rest]).decide(first)
    )
    return rest if is_implied else conjunction(first, rest)


def explore[Result](work: Callable[[Case], Result], known: Facts) -> Tree[Result]:
    """Raises `Unsolved` if there are too many cases."""
    asked: list[int] = []

    def grow(case: Case) -> Tree[Result]:
        try:
            return Tree((work(case),))
        except _Fork as fork:
            subject, signs = fork.subject, fork.signs
        asked.append(max(size(subject), MAX_ASKED // MAX_FORKS))
        if sum(asked) > MAX_ASKED:
            raise Unsolved
        branches = ((sign, grow(case.given(subject, sign))) for sign in signs)
        return Tree((), subject, tuple((sign, own) for sign, own in branches if own.results or own.branches))

    return grow(Case(known, known, {}))

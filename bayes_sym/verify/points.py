"""Seeded values for a claim's symbols that obey all that is known of them.

A symbol's value follows from its name and the seed, so claims that share symbols are tried at the same point.
"""

from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from math import prod
from random import Random
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mat
from sympy import Expr, S, Symbol

from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import Array, Definite, Equal, ForAll, Or, Whole, owner
from bayes_sym.algebra.traversal import contains, free, walk
from bayes_sym.numeric.arithmetic import Arithmetic, is_whole
from bayes_sym.numeric.evaluator import Evaluator
from bayes_sym.numeric.values import Axes, Listing, Value, Values, from_expr
from bayes_sym.syntax.source import BayesSymError

MAX_ENTRIES = 20_000
"""In the value of one symbol."""
_TRIES = 15
_GRAIN = 1009
_PLACES = 5
"""Where a symbol's value is looked for, before the numbers in its conditions are consulted."""


@dataclass(frozen=True)
class Domain:
    conditions: tuple[Expr, ...] = ()
    axes: Axes = field(default_factory=dict)
    """Of indexed names. Those of a vector or matrix follow from its shape."""
    choices: Mapping[Symbol, tuple[Expr, ...]] = field(default_factory=dict)
    """All that a symbol, or each of its members, can be."""
    alike: frozenset[Expr] = frozenset()
    """Sizes that are given one value."""
    signed: bool = True
    """Whether a symbol of which nothing is known may be negative."""
    restarts: int = 40
    """How often the search for a point begins anew."""

    def axes_of(self, symbol: Symbol) -> tuple[tuple[Expr, Expr], ...]:
        own = self.axes.get(symbol, ())
        if isinstance(symbol, Array) and len(own) <= symbol.depth:
            return own + tuple((S.One, size) for size in symbol.shape[: 1 + (symbol.shape[1] != 1)])
        return own


class Sampler:
    """Gives the symbols values one by one, and tests each condition as soon as it can be."""

    def __init__(
        self, symbols: Set[Symbol], sizes: Set[Symbol], domain: Domain, arithmetic: Arithmetic
    ) -> None:
        self.domain, self.arithmetic = domain, arithmetic
        conditions, needed = conjuncts(*domain.conditions), {*symbols, *sizes}
        while True:
            self.axes = {own: domain.axes_of(own) for own in needed}
            lengths = {s for own in self.axes.values() for axis in own for end in axis for s in free(end)}
            lengths |= sizes
            grown = needed.union(lengths, *(free(c) for c in conditions if not needed.isdisjoint(free(c))))
            if grown == needed:
                break
            needed = grown
        conditions = tuple(c for c in conditions if free(c) and free(c) <= needed)
        self.lengths = lengths
        self.whole = lengths | {own for c in conditions for own in _stated(c, Whole)}
        self.definite = {own for c in conditions for own in _stated(c, Definite)}
        self.order = sorted(
            needed, key=lambda s: (s not in lengths, bool(self.axes[s]), s not in self.whole, s.name)
        )
        rank = {symbol: place for place, symbol in enumerate(self.order)}
        self.tests: dict[Symbol, list[Expr]] = {symbol: [] for symbol in needed}
        for condition in conditions:
            self.tests[max(free(condition), key=rank.__getitem__)].append(condition)

    def draw(self, seed: int, small: bool = False, keep: Values | None = None) -> Values | None:
        """`small` values are for people to check by hand. Symbols in `keep` stay as they are."""
        for restart in range(self.domain.restarts):
            size = fmpq(2 if small else 2 + (seed + restart + 1) % 3)
            values: dict[Symbol, Value] = {**dict.fromkeys(self.domain.alike, size), **(keep or {})}
            if all(self._assign(symbol, values, seed, restart, small) for symbol in self.order):
                return values
        return None

    def _assign(
        self, symbol: Symbol, values: dict[Symbol, Value], seed: int, restart: int, small: bool
    ) -> bool:
        is_given, tests = symbol in values, self.tests[symbol]
        # A restart begins elsewhere, since a later symbol may need this one to be small or large.
        places = _PLACES - 1 if restart % 2 else 2 if seed > 1 and symbol not in self.whole else 1
        first = int(chance(symbol.name, seed, restart).p) % places if places > 1 else 0
        for attempt in range(first, first + (1 if is_given else _TRIES)):
            try:
                if not is_given:
                    values[symbol] = self._value(
                        symbol, values, f"{symbol.name} {seed} {restart} {attempt}", small, attempt
                    )
                evaluate = Evaluator(self.arithmetic, values)
                if all(evaluate(test) is True for test in tests):
                    return True
            except BayesSymError:
                continue
        return False

    def _value(self, symbol: Symbol, values: Values, key: str, small: bool, attempt: int) -> Value:
        evaluate, tests = Evaluator(self.arithmetic, values), self.tests[symbol]
        for test in tests if not self.axes[symbol] and attempt < _TRIES // 2 else ():
            test = Random(key).choice(test.args) if isinstance(test, Or) and test.args else test
            if isinstance(test, Equal) and symbol in test.args:
                return evaluate(test.args[test.args[0] == symbol])
        ends = [(evaluate(low), evaluate(high)) for low, high in self.axes[symbol]]
        lengths = tuple(int(high - low + 1) if is_whole(low) and is_whole(high) else 0 for low, high in ends)
        if min(lengths, default=1) < 1 or prod(lengths) > MAX_ENTRIES:
            raise BayesSymError(f"{symbol.name} is too large to try")
        is_whole_number, choices = symbol in self.whole, self.domain.choices.get(symbol, ())
        if getattr(symbol, "symmetric", False) or symbol in self.definite:
            form = "definite"
        elif lengths and not (is_whole_number or choices) and any(contains(own, Equal) for own in tests):
            form = "simplex" if attempt % 3 < 2 else ""
        else:
            form = ""
        source = _Source(*self._range(symbol, evaluate, key, small, attempt), is_whole_number, small, choices)
        return _drawn(key, source, lengths, tuple(int(low) for low, _ in ends), form)

    def _range(
        self, symbol: Symbol, evaluate: Evaluator, key: str, small: bool, attempt: int
    ) -> tuple[fmpq, fmpq]:
        """Each failed attempt looks in another place."""
        if attempt >= _PLACES and attempt % 3 and (marks := self._landmarks(symbol, evaluate)):
            random = Random(key)
            first, second = sorted((random.choice(marks), random.choice(marks)))
            return (
                (first, second) if first < second else random.choice([(first - 2, first), (first, first + 2)])
            )
        places: list[tuple[Value, int]]
        if symbol in self.whole:
            least = 2 if symbol in self.lengths else 1
            places = [
                (least, 3) if small else (3, 8 - 2 * least),
                (1, 3),
                (least - 1, 1),
                (4, 9),
                (least - 1, 2),
            ]
        else:
            is_signed = self.domain.signed and not (small and Random(key).random() < 0.7)
            places = [(-3, 3) if is_signed else (fmpq(1, 2), 3), (0, 1), (1, 4), (4, 9), (-3, 0)]
        low, high = places[attempt % _PLACES]
        return fmpq(low), fmpq(high)

    def _landmarks(self, symbol: Symbol, evaluate: Evaluator) -> list[fmpq]:
        """The numbers that the conditions set a symbol against."""
        known = evaluate.values.keys() - {symbol}
        parts = (part for test in self.tests[symbol] for part in walk(test))
        sides = (
            part for part in parts if (part.is_Atom or part.is_Add or part.is_Mul) and free(part) <= known
        )
        return [value for value in map(evaluate, sides) if type(value) is fmpq]


@lru_cache(1 << 14)
def chance(*key: Hashable) -> fmpq:
    """A number between 0.1 and 0.9 that depends on the key alone."""
    digest = blake2b(repr(key).encode(), digest_size=4).digest()
    return fmpq(10_100 + int.from_bytes(digest) % 80_000, 100_003)


class _Source(NamedTuple):
    """Of numbers between two ends, or of some choices."""

    low: fmpq
    high: fmpq
    whole: bool
    small: bool
    choices: tuple[Expr, ...]

    def draw(self, random: Random) -> Value:
        low, high = self.low, self.high
        if self.choices:
            return from_expr(random.choice(self.choices))
        if self.whole or (self.small and high - low >= 2):
            return fmpq(random.randint(int(low.ceil()), int(max(low.ceil(), high.floor()))))
        if self.small:
            return low + (high - low) * fmpq(*random.choice([(1, 2), (1, 3), (2, 3), (1, 4), (3, 4)]))
        return low + (high - low) * fmpq(random.randrange(_GRAIN // 20, _GRAIN - _GRAIN // 20), _GRAIN)


@lru_cache(1 << 12)
def _drawn(key: str, source: _Source, lengths: tuple[int, ...], starts: tuple[int, ...], form: str) -> Value:
    random = Random(key)

    def nested(level: int) -> Any:
        if level == len(lengths):
            return source.draw(random)
        if form == "definite" and level == len(lengths) - 2:
            return _positive_definite(lengths[-1], random, source.small)
        row = [nested(level + 1) for _ in range(lengths[level])]
        if form == "simplex" and level == len(lengths) - 1:
            total = sum(abs(entry) + 1 for entry in row)
            return [(abs(entry) + 1) / total for entry in row]
        return row

    return Listing(nested(0), starts) if lengths else nested(0)


def _stated(condition: Expr, kind: type[Expr]) -> list[Symbol]:
    """The symbol that a condition says is of a kind, itself or in all its members."""
    while isinstance(condition, ForAll):
        condition = condition.body
    subject = condition.args[0] if isinstance(condition, kind) else condition
    subject = owner(subject)
    return [subject] if subject.is_Symbol else []


def _positive_definite(size: int, random: Random, small: bool) -> list[list[fmpq]]:
    entries = [
        fmpq(random.randint(-1, 1)) if small else fmpq(random.randint(-30, 30), 47) for _ in range(size**2)
    ]
    root = fmpq_mat(size, size, entries)
    rows: list[list[fmpq]] = (root * root.transpose()).tolist()
    for place in range(size):
        rows[place][place] += random.randint(1, 2)
    return rows

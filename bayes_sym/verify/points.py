"""Seeded values for a claim's symbols that obey all that is known of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any

from flint import fmpq, fmpq_mat
from sympy import Expr, Symbol

from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import Array, Definite, Element, Equal, ForAll, Or, Whole
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.numeric.arithmetic import Arithmetic, is_whole
from bayes_sym.numeric.evaluator import Evaluator
from bayes_sym.numeric.values import Axes, Listing, Value, Values, from_expr
from bayes_sym.syntax.source import BayesSymError

MAX_ENTRIES = 20_000
"""In the value of one symbol."""
_RESTARTS, _TRIES = 12, 24
_GRAIN = 1009


@dataclass(frozen=True)
class Domain:
    conditions: tuple[Expr, ...] = ()
    axes: Axes = field(default_factory=dict)
    """Of indexed names. Those of a vector or matrix follow from its shape."""
    choices: Mapping[Symbol, tuple[Expr, ...]] = field(default_factory=dict)
    """All that a symbol, or each of its members, can be."""
    sizes: tuple[frozenset[Expr], ...] = ()
    """Groups of dimensions. Those in a group are equal, and groups differ where they can."""
    signed: bool = True
    """Whether a symbol of which nothing is known may be negative."""

    def axes_of(self, symbol: Symbol) -> tuple[tuple[Expr, Expr], ...]:
        own = self.axes.get(symbol, ())
        if isinstance(symbol, Array) and len(own) <= symbol.depth:
            return own + tuple(
                (symbol.shape[0] ** 0, size) for size in symbol.shape[: 1 + (symbol.shape[1] != 1)]
            )
        return own


class Sampler:
    """Gives the symbols values one by one, and tests each condition as soon as it can be."""

    def __init__(self, symbols: Iterable[Symbol], domain: Domain, arithmetic: Arithmetic) -> None:
        self.domain, self.arithmetic = domain, arithmetic
        conditions, needed = conjuncts(*domain.conditions), set(symbols)
        while True:
            lengths = {s for own in needed for axis in domain.axes_of(own) for end in axis for s in free(end)}
            grown = needed.union(lengths, *(free(c) for c in conditions if not needed.isdisjoint(free(c))))
            if grown == needed:
                break
            needed = grown
        conditions = tuple(c for c in conditions if free(c) and free(c) <= needed)
        self.lengths = lengths
        self.whole = lengths | {own for c in conditions for own in _stated(c, Whole)}
        self.definite = {own for c in conditions for own in _stated(c, Definite)}
        self.order = sorted(
            needed,
            key=lambda s: (
                s not in lengths,
                bool(domain.axes_of(s)),
                s not in self.whole,
                s.name,
                str(s.args),
            ),
        )
        rank = {symbol: place for place, symbol in enumerate(self.order)}
        self.tests: dict[Symbol, list[Expr]] = {symbol: [] for symbol in needed}
        for condition in conditions:
            self.tests[max(free(condition), key=rank.__getitem__)].append(condition)

    def draw(self, random: Random, small: bool = False, keep: Values | None = None) -> Values | None:
        """`small` values are for people to check by hand. Symbols in `keep` stay as they are."""
        for _ in range(_RESTARTS):
            values: dict[Symbol, Value] = {**self._sizes(random, small), **(keep or {})}
            if all(self._assign(symbol, values, random, small) for symbol in self.order):
                return values
        return None

    def _sizes(self, random: Random, small: bool) -> dict[Symbol, Value]:
        groups = self.domain.sizes
        pool = list(range(2, 2 + max(len(groups), 1 if small else 3)))
        random.shuffle(pool)
        sizes = (next((int(n) for n in group if n.is_Integer), pool[k]) for k, group in enumerate(groups))
        return {
            own: fmpq(size)
            for group, size in zip(groups, sizes, strict=True)
            for own in group
            if own.is_Symbol
        }

    def _assign(self, symbol: Symbol, values: dict[Symbol, Value], random: Random, small: bool) -> bool:
        is_given = symbol in values
        for attempt in range(1 if is_given else _TRIES):
            try:
                if not is_given:
                    values[symbol] = self._value(symbol, values, random, small, attempt)
                evaluate = Evaluator(self.arithmetic, values)
                if all(evaluate(test) is True for test in self.tests[symbol]):
                    return True
            except BayesSymError:
                continue
        return False

    def _value(self, symbol: Symbol, values: Values, random: Random, small: bool, attempt: int) -> Value:
        evaluate = Evaluator(self.arithmetic, values)
        axes = self.domain.axes_of(symbol)
        for test in self.tests[symbol] if not axes else ():
            test = random.choice(test.args) if isinstance(test, Or) and test.args else test
            if isinstance(test, Equal) and symbol in test.args and attempt < _TRIES // 2:
                return evaluate(test.args[test.args[0] == symbol])
        scalar = self._scalars(symbol, evaluate, random, small, attempt)
        if not axes:
            return scalar()
        ends = [(evaluate(low), evaluate(high)) for low, high in axes]
        total = 1
        for low, high in ends:
            if (
                not (is_whole(low) and is_whole(high))
                or (total := total * (high - low + 1)) > MAX_ENTRIES
                or total < 1
            ):
                raise BayesSymError(f"{symbol.name} is too large to try")
        lengths = [int((high - low + 1).p) for low, high in ends]
        is_symmetric = getattr(symbol, "symmetric", False) or symbol in self.definite
        sums_to_one = attempt % 2 == 1 and any(
            isinstance(p, Equal) for t in self.tests[symbol] for p in walk(t)
        )

        def nested(level: int) -> Any:
            if is_symmetric and level == len(lengths) - 2:
                return _positive_definite(lengths[-1], random, small)
            if level < len(lengths) - 1:
                return [nested(level + 1) for _ in range(lengths[level])]
            row = [scalar() for _ in range(lengths[level])]
            if sums_to_one and symbol not in self.whole and symbol not in self.domain.choices:
                row = [abs(entry) + 1 for entry in row]
                return [entry / sum(row) for entry in row]
            return row

        return Listing(nested(0), tuple(int(low.p) for low, _ in ends))

    def _scalars(
        self, symbol: Symbol, evaluate: Evaluator, random: Random, small: bool, attempt: int
    ) -> Callable[[], Value]:
        """A source of numbers. Each failed attempt looks in another place."""
        if choices := self.domain.choices.get(symbol):
            return lambda: from_expr(random.choice(choices))
        is_whole_number = symbol in self.whole
        if is_whole_number:
            least = 2 if symbol in self.lengths else 1
            ranges = [(least, 3) if small else (least + 1, 6), (1, 3), (0, 1), (0, 2), (4, 9)]
        else:
            usual = (
                (-3, 3) if self.domain.signed and not (small and random.random() < 0.7) else (fmpq(1, 2), 3)
            )
            ranges = [usual, (0, 1), (1, 4), (4, 9), (-3, 0)]
        low, high = ranges[attempt % len(ranges)]
        if attempt >= len(ranges) and attempt % 3 and (marks := self._landmarks(symbol, evaluate)):
            first, second = sorted((random.choice(marks), random.choice(marks)))
            low, high = (
                (first, second) if first < second else random.choice([(first - 2, first), (first, first + 2)])
            )
        low, high = fmpq(low), fmpq(high)
        if is_whole_number or (small and high - low >= 2):
            return lambda: fmpq(random.randint(int(low.ceil()), max(int(low.ceil()), int(high.floor()))))
        if small:
            return lambda: low + (high - low) * fmpq(*random.choice([(1, 2), (1, 3), (2, 3), (1, 4), (3, 4)]))
        return lambda: (
            low + (high - low) * fmpq(random.randrange(_GRAIN // 20, _GRAIN - _GRAIN // 20), _GRAIN)
        )

    def _landmarks(self, symbol: Symbol, evaluate: Evaluator) -> list[fmpq]:
        """The numbers that the conditions set a symbol against."""
        known = evaluate.values.keys() - {symbol}
        parts = (part for test in self.tests[symbol] for part in walk(test))
        sides = (
            part for part in parts if (part.is_Atom or part.is_Add or part.is_Mul) and free(part) <= known
        )
        return [value for value in map(evaluate, sides) if type(value) is fmpq]


def _stated(condition: Expr, kind: type) -> list[Symbol]:
    """The symbol that a condition says is of a kind, itself or in all its members."""
    while isinstance(condition, ForAll):
        condition = condition.body
    subject = condition.args[0] if isinstance(condition, kind) else condition
    subject = subject.base if isinstance(subject, Element) else subject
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

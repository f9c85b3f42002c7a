"""The one evaluator. It turns an expression into closures over an `Arithmetic`, so loops walk no tree."""

import math
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from flint import fmpq
from sympy import Add, Expr, Mul, Pow, Symbol, Tuple

from bayes_sym.algebra import nodes
from bayes_sym.algebra.nodes import Binder, Cases, Condition, Defined, Element, Explicit, Indicator, Label
from bayes_sym.algebra.traversal import CACHE_SIZE, free, unfold
from bayes_sym.numeric import conditions
from bayes_sym.numeric.arithmetic import (
    MATRICES,
    ONE,
    ZERO,
    Arithmetic,
    DivisionByZero,
    Limit,
    Undefined,
    dimensions,
    is_infinite,
    is_whole,
    is_zero,
)
from bayes_sym.numeric.columns import CHUNK_ROWS, LONG
from bayes_sym.numeric.nodes import Switches
from bayes_sym.numeric.sufficient import Scan
from bayes_sym.numeric.values import Listing, Value, Values, from_expr, is_formula, items_of, listing_of
from bayes_sym.syntax.source import BayesSymError

MAX_TERMS = 10_000_000
"""The longest sum or product that is computed term by term."""
MAX_REMEMBERED = 10_000
UNLISTED = (nodes.Integral, nodes.Root, Switches)
"""The binders that have no members to go through."""

Thunk = Callable[[], Value]


class Cell:
    """Holds the current value of a bound index."""

    __slots__ = ("value",)
    value: Value


Scope = Mapping[Symbol, Cell]


class Members(tuple[Value, ...]):
    """The value of `Points`."""


class Evaluator:
    def __init__(self, arithmetic: Arithmetic, values: Values) -> None:
        self.arithmetic, self.values = arithmetic, values
        self._compiled: dict[tuple[Any, ...], Thunk] = {}

    def __call__(self, expr: Expr) -> Value:
        return self._part(expr, {})()

    def function(
        self, expr: Expr, symbols: Sequence[Symbol], scope: Scope | None = None
    ) -> Callable[..., Value]:
        """The expression as a function of some symbols. What is free of them is computed once."""
        cells = {symbol: Cell() for symbol in symbols}
        body, slots = self._part(expr, {**(scope or {}), **cells}), list(cells.values())

        def call(*arguments: Value) -> Value:
            for cell, argument in zip(slots, arguments, strict=True):
                cell.value = argument
            return body()

        return call

    def _part(self, expr: Expr, scope: Scope) -> Thunk:
        if expr.is_Rational or isinstance(expr, Label) or is_infinite(expr):
            value = from_expr(expr)
            return lambda: value
        if expr.is_Symbol and expr in scope:
            cell = scope[expr]
            return lambda: cell.value
        cells = [cell for symbol, cell in scope.items() if symbol in free(expr)]
        key = (expr, *cells)
        if key not in self._compiled:
            thunk = self._compile(expr, scope)
            # What is free of the innermost index is the same on each turn of its loop.
            steady = not cells or cells[-1] is not [*scope.values()][-1]
            self._compiled[key] = _remembered(thunk, cells) if steady or isinstance(expr, Defined) else thunk
        return self._compiled[key]

    def _compile(self, expr: Expr, scope: Scope) -> Thunk:
        arithmetic = self.arithmetic
        match expr:
            case Symbol():
                return lambda: self._datum(self._given(expr))
            case Element():
                return self._element(expr, scope)
            case Binder():
                return self._binder(expr, scope)
            case Mul():
                return self._product(expr, scope)
            case Pow():
                return self._power(expr, scope)
            case Defined() if not isinstance(expr, nodes.Choose):
                return self._part(_meaning(expr), scope)
            case Explicit():
                rows = [[self._part(entry, scope) for entry in row] for row in expr.args]
                return lambda: arithmetic.matrix([[entry() for entry in row] for row in rows])
            case nodes.Points():
                guards = [own.pieces if isinstance(own, Cases) else [(nodes.TRUE, own)] for own in expr.args]
                members = [(self._part(c, scope), self._part(v, scope)) for own in guards for c, v in own]
                return lambda: Members(value() for holds, value in members if conditions.certain(holds()))
            case nodes.Applied():
                raise BayesSymError(f"{expr.name}(...) has no formula, so it has no value")
        parts = [self._part(argument, scope) for argument in expr.args]
        match expr:
            case Add():
                return lambda: arithmetic.add([part() for part in parts])
            case Condition():
                return conditions.test(type(expr), parts, arithmetic)
            case Indicator():
                return conditions.select([(parts[0], lambda: ONE)], arithmetic)
            case Cases():
                return conditions.select(list(zip(parts[::2], parts[1::2], strict=True)), arithmetic)
            case Tuple():
                return lambda: tuple(part() for part in parts)
        if not parts:
            return lambda: arithmetic.constant(expr)
        operation = self._operation(type(expr))
        return lambda: operation(*[part() for part in parts])

    def _operation(self, kind: type) -> Callable[..., Value]:
        own = self.arithmetic
        operations: dict[type, Any] = {
            nodes.Max: lambda *values: own.extreme(list(values), 1),
            nodes.Min: lambda *values: own.extreme(list(values), -1),
            nodes.Identity: lambda size: own.diagonal([ONE] * _count(size)),
            nodes.Zeros: lambda height, width: own.zeros(_count(height), _count(width)),
            nodes.Diag: lambda vector: own.diagonal([entry for row in own.rows(vector) for entry in row]),
            nodes.Transpose: own.transpose,
            nodes.Inverse: own.inverse,
            nodes.Trace: own.trace,
            nodes.Det: own.determinant,
        }
        return operations.get(kind) or (lambda *values: own.apply(kind, list(map(self._scalar, values))))

    def _scalar(self, value: Value) -> Value:
        if isinstance(value, MATRICES):
            if dimensions(value) != (1, 1):
                raise BayesSymError("a list stands where a number is needed")
            return self.arithmetic.entry(value, 0, 0)
        return value

    def _product(self, expr: Mul, scope: Scope) -> Thunk:
        """A zero factor wins over an undefined one, but only an indicator's wins over a division by zero."""
        switches = [factor for factor in expr.args if _is_switch(factor)]
        parts = [
            self._part(factor, scope) for factor in (*switches, *(f for f in expr.args if f not in switches))
        ]
        first, others, multiply = parts[: len(switches)], parts[len(switches) :], self.arithmetic.multiply

        def product() -> Value:
            values, failure = [], None
            for part in first:
                if is_zero(value := part()):
                    return self._nothing(expr, scope)
                values.append(value)
            for part in others:
                try:
                    values.append(part())
                except DivisionByZero:
                    raise
                except Undefined as error:
                    failure = error
            if failure and not any(map(is_zero, values)):
                raise failure
            return multiply(values)

        return product

    def _nothing(self, expr: Expr, scope: Scope) -> Value:
        size = nodes.shape(expr)
        known = size and all(symbol in self.values for part in size for symbol in free(part))
        return self._part(nodes.Zeros(*size), scope)() if size and known else ZERO

    def _power(self, expr: Pow, scope: Scope) -> Thunk:
        base, exponent, power = (
            self._part(expr.base, scope),
            self._part(expr.exp, scope),
            self.arithmetic.power,
        )
        if isinstance(expr.base, (nodes.Gamma, nodes.Factorial)) and expr.exp.is_Rational and expr.exp < 0:
            # The reciprocal of the gamma function is 0 at its poles.
            point = self._part(unfold(expr.base, nodes.Factorial).args[0], scope)
            return lambda: ZERO if is_whole(at := point()) and at <= 0 else power(base(), exponent())
        return lambda: ONE if is_zero(value := exponent()) else power(base(), value)

    def _given(self, symbol: Symbol) -> Value:
        if symbol not in self.values:
            raise BayesSymError(f"{symbol.name} needs a value")
        return self.values[symbol]

    def _datum(self, value: Value) -> Value:
        if type(value) is fmpq:
            return value
        if isinstance(value, (Listing, list)):
            rows = (item if isinstance(item, list) else [item] for item in items_of(value))
            return self.arithmetic.matrix(
                [[e if type(e) is fmpq else self._datum(e) for e in row] for row in rows]
            )
        return self(value) if is_formula(value) else value

    def _element(self, expr: Element, scope: Scope) -> Thunk:
        base, indices = expr.base, [self._part(index, scope) for index in expr.indices]
        while isinstance(base, nodes.Named):
            base = base.definition
        if isinstance(base, Explicit):
            size = len(base.args), len(base.args[0])

            def listed() -> Value:
                row, column = _position(size, [index() for index in indices])
                return self._part(base.args[row][column], scope)()

            return listed
        if base not in scope and (listing := listing_of(base, self.values)):
            return lambda: self._datum(look_up(base, listing, [index() for index in indices]))
        matrix, arithmetic = self._part(base, scope), self.arithmetic

        def entry() -> Value:
            if not isinstance(value := matrix(), MATRICES):
                return value
            return arithmetic.entry(value, *_position(dimensions(value), [index() for index in indices]))

        return entry

    def _binder(self, expr: Binder, scope: Scope) -> Thunk:
        arithmetic, cell = self.arithmetic, Cell()
        outer = {symbol: own for symbol, own in scope.items() if symbol != expr.index}
        inner = {**outer, expr.index: cell}
        low, high = self._part(expr.plate.low, scope), self._part(expr.plate.high, scope)

        def function(formula: Expr) -> Callable[[Value], Value]:
            thunk = self._part(formula, inner)

            def at(value: Value) -> Value:
                cell.value = value
                return thunk()

            return at

        @cache
        def shortcut(first: Value, last: Value) -> Thunk | None:
            scan = Scan.of(expr, self.values)
            if not (scan and scan.covers(first, last)) or isinstance(expr, nodes.Vector):
                return None
            if (summed := scan.by_sums()) is not None:
                return self._part(summed, scope)
            if (counts := scan.stand_ins()) is None:
                return None
            body = function(expr.body)
            return lambda: self._gather(
                expr, (self._repeated(expr, body(fmpq(at)), n) for at, n in counts.items()), scope
            )

        def run() -> Value:
            first, last = low(), high()
            if not isinstance(expr, UNLISTED):
                first = first if is_infinite(first) else arithmetic.rounded(first, 1)
                last = last if is_infinite(last) else arithmetic.rounded(last, -1)
                count = math.inf if is_infinite(first) or is_infinite(last) else int((last - first).p) + 1
                if LONG < count < math.inf and (short := shortcut(first, last)):
                    return short()
                if count > MAX_TERMS and not isinstance(expr, nodes.Sum):
                    raise BayesSymError(f"a plate has more than {MAX_TERMS:,} members")
                if count <= MAX_TERMS and arithmetic.writes_out(expr, int(count)):
                    indices = map(fmpq, range(int(first.p), int(last.p) + 1))
                    return self._gather(expr, map(function(expr.body), indices), scope)
            current = {symbol: own.value for symbol, own in scope.items() if symbol in free(expr)}
            return arithmetic.limit(Limit(expr, first, last, function, ChainMap(current, dict(self.values))))

        return _tabulated(run, [own for symbol, own in scope.items() if symbol in free(expr)])

    def _repeated(self, expr: Binder, member: Value, count: int) -> Value:
        if isinstance(expr, nodes.Sum):
            return self.arithmetic.multiply([fmpq(count), member])
        return self.arithmetic.power(member, fmpq(count)) if isinstance(expr, nodes.Product) else member

    def _gather(self, expr: Binder, members: Any, scope: Scope) -> Value:
        arithmetic = self.arithmetic
        match expr:
            case nodes.ForAll():
                return conditions.every(members)
            case nodes.Sum():
                terms = _in_batches(arithmetic.add, members)
                return arithmetic.add(terms) if terms else self._nothing(expr, scope)
            case nodes.Product():
                return arithmetic.multiply(_in_batches(arithmetic.multiply, members))
            case nodes.Vector():
                return arithmetic.matrix(
                    [[entry for row in arithmetic.rows(m) for entry in row] for m in members]
                )
        return arithmetic.extreme(members, 1 if isinstance(expr, nodes.Greatest) else -1)


def _in_batches(operation: Callable[[list[Value]], Value], members: Iterator[Value]) -> list[Value]:
    """Partial results, so that the members are never all in memory."""
    return [operation(batch) for batch in iter(lambda: list(islice(members, CHUNK_ROWS)), [])]


def _meaning(expr: Defined) -> Expr:
    """The definition, in a form whose building computes nothing."""
    if isinstance(expr, nodes.Over):
        return Mul(expr.args[0], Pow(expr.args[1], -1, evaluate=False), evaluate=False)
    return expr.definition


def _is_switch(factor: Expr) -> bool:
    return not factor.is_Pow and factor.is_commutative and _has_indicator(factor)


@lru_cache(CACHE_SIZE)
def _has_indicator(expr: Expr) -> bool:
    return isinstance(expr, Indicator) or any(map(_has_indicator, expr.args))


def _count(value: Value) -> int:
    if not is_whole(value) or value < 0:
        raise BayesSymError(f"a size must be a whole number, not {value}")
    return int(value.p)


def look_up(name: Symbol, listing: Listing, indices: Sequence[Value]) -> Value:
    found = listing.items
    for index, start in zip(indices, listing.starts, strict=False):
        if not is_whole(index) or not 0 <= (position := int(index.p) - start) < len(found):
            members = f"its members are {start}..{start + len(found) - 1}"
            raise Undefined(f"{name.name} has no member {index}: {members}")
        found = found[position]
    return found


def _position(size: tuple[int, int], indices: list[Value]) -> tuple[int, int]:
    if len(indices) == 1:
        indices = [ONE, *indices] if size[0] == 1 else [*indices, ONE]
    for index, length in zip(indices, size, strict=True):
        if not is_whole(index) or not 1 <= index <= length:
            raise Undefined(f"the index {index} is not in 1..{length}")
    return int(indices[0].p) - 1, int(indices[1].p) - 1


def _remembered(thunk: Thunk, cells: list[Cell]) -> Thunk:
    """Computes again only when one of the indices has moved."""
    seen: list[Value] | None = None
    value: Value = None

    def remembered() -> Value:
        nonlocal seen, value
        if seen is None or (
            cells and any(cell.value is not old for cell, old in zip(cells, seen, strict=True))
        ):
            value, seen = thunk(), [cell.value for cell in cells]
        return value

    return remembered


def _tabulated(thunk: Thunk, cells: list[Cell]) -> Thunk:
    """Keeps the value at each whole index, for a sum such as `m̂[k]` that an outer loop asks for again."""
    table: dict[tuple[int, ...], Value] = {}

    def tabulated() -> Value:
        if not all(is_whole(cell.value) for cell in cells):
            return thunk()
        key = tuple(int(cell.value.p) for cell in cells)
        if key in table:
            return table[key]
        value = thunk()
        if len(table) < MAX_REMEMBERED:
            table[key] = value
        return value

    return tabulated

"""Partial evaluation: putting some values into a formula, and computing all that they settle."""

from contextlib import suppress
from functools import cached_property
from itertools import groupby

from flint import fmpq
from sympy import Add, Dummy, Expr, Mul, Pow, S, Symbol, Tuple

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import cases, conjunction, disjunction, negation
from bayes_sym.algebra.nodes import (
    FALSE,
    TRUE,
    Binder,
    Cases,
    Defined,
    Element,
    Explicit,
    Label,
    Named,
    shape,
)
from bayes_sym.algebra.traversal import contains, free, rebuild, substitute, unfold
from bayes_sym.numeric.arithmetic import MATRICES, Limit, Undefined, dimensions
from bayes_sym.numeric.closed_forms import ClosedForms, Unwieldy
from bayes_sym.numeric.columns import LONG, Column
from bayes_sym.numeric.evaluator import UNLISTED, Evaluator, Members, look_up
from bayes_sym.numeric.nodes import Stored, Switches
from bayes_sym.numeric.sufficient import Scan
from bayes_sym.numeric.values import Listing, Value, Values, from_expr, is_formula, items_of, to_expr
lazy from bayes_sym.numeric.signs import smoothed, switches

MAX_WRITTEN_OUT = 20
"""The longest sum with unknowns in it that is written out term by term."""
MAX_SHOWN_BITS = 128
"""Beside unknowns, a longer number stays as the power or the factorial that it is."""

_ARITHMETIC = (
    nodes.Plus,
    nodes.Times,
    nodes.Over,
    nodes.Factorial,
    nodes.Choose,
    nodes.BetaFunction,
    nodes.MultiGamma,
)
_GROWING = (Pow, nodes.Gamma, nodes.Factorial, nodes.Choose, nodes.BetaFunction)


def bind(expr: Expr, values: Values) -> Expr:
    """The formula with the values in it. Names and distributions stay, unless arithmetic absorbs them."""
    return Binding(values).formula(expr)


def compute(expr: Expr, values: Values | None = None) -> Expr:
    """The exact value of a formula whose symbols all have values, as an expression."""
    binding = Binding(values or {})
    with suppress(Unwieldy):
        return binding.value(expr)
    return binding.formula(expr)


def worked_out(expr: Expr) -> Expr:
    """The value of a formula with no symbols. If a matrix in it cannot be expanded, its names stay."""
    value = bind(unfold(expr), {})
    return bind(expr, {}) if contains(value, (nodes.Inverse, nodes.Det)) else value


def _leave(limit: Limit) -> Value:
    node = Binding(limit.values).binder(limit.node)
    if not isinstance(node, (Switches, nodes.Integral, nodes.Sum)):
        return node
    if not isinstance(node, Switches):
        return smoothed(node)
    return Members(from_expr(compute(point)) for point in switches(node))


EXACT = ClosedForms(_leave)


def express(value: Value) -> Expr:
    """An exact value as an expression."""
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, MATRICES):
        if 0 in dimensions(value):
            return nodes.Zeros(*map(S, dimensions(value)))
        return Explicit(*(Tuple(*map(to_expr, row)) for row in value.tolist()))
    if isinstance(value, tuple):
        parts = list(map(express, value))
        return nodes.Points(*dict.fromkeys(parts)) if isinstance(value, Members) else Tuple(*parts)
    return to_expr(value)


class Binding:
    def __init__(self, values: Values) -> None:
        self.values = values
        self._evaluate = Evaluator(EXACT, values)
        self._done: dict[Expr, Expr] = {}

    @cached_property
    def known(self) -> frozenset[Symbol]:
        """The symbols whose values hold no unknown."""
        needs = {
            symbol: frozenset().union(*map(free, getattr(value, "formulas", [value] * is_formula(value))))
            for symbol, value in self.values.items()
        }
        known: frozenset[Symbol] = frozenset()
        while (more := frozenset(symbol for symbol, own in needs.items() if own <= known)) != known:
            known = more
        return known

    def value(self, expr: Expr) -> Expr:
        return express(self._evaluate(expr))

    def _closed(self, expr: Expr) -> bool:
        return free(expr) <= self.known and not contains(expr, (nodes.Applied, nodes.Slice))

    def formula(self, expr: Expr) -> Expr:
        if expr.is_Atom and expr not in self.values:
            return expr
        if expr not in self._done:
            self._done[expr] = self._formula(expr)
        return self._done[expr]

    def _formula(self, expr: Expr) -> Expr:
        notation = isinstance(expr, Defined) and not isinstance(expr, _ARITHMETIC)
        structure = isinstance(expr, (Cases, Tuple, nodes.Identity, nodes.Zeros))
        if not (notation or structure) and self._closed(expr):
            with suppress(Unwieldy):
                return self.value(expr)
        match expr:
            case Symbol():
                return self._datum(expr, self.values[expr])
            case Named():
                return Named(self._name(expr.args[0]), self.formula(expr.definition))
            case Element():
                return self._element(expr)
            case Binder():
                return self._settle(self.binder(expr))
            case Cases():
                return self._cases(expr)
            case nodes.And() | nodes.Or():
                return self._junction(expr)
            case nodes.Not():
                return negation(self.formula(expr.args[0]))
            case nodes.Points():
                members = (
                    self._cases(own, keep=True) if isinstance(own, Cases) else self.formula(own)
                    for own in expr.args
                )
                return nodes.Points(*(own for own in members if own != Cases()))
            case Mul() | Add():
                return self._settle(self._operation(expr))
            case Pow():
                return self._power(expr)
        result = rebuild(expr, [self._part(argument) for argument in expr.args])
        return result if notation or structure else self._settle(result)

    def _settle(self, expr: Expr) -> Expr:
        """Unknowns may have dropped out."""
        if expr.is_Atom or isinstance(expr, Defined) or free(expr) or not self._closed(expr):
            return expr
        with suppress(Unwieldy):
            return self.value(expr)
        return expr

    def _part(self, expr: Expr) -> Expr:
        result = self.formula(expr)
        if (
            isinstance(expr, _GROWING)
            and result.is_Rational
            and max(abs(result.p), result.q) >> MAX_SHOWN_BITS
        ):
            if not expr.is_Pow:
                return expr.func(*map(self.formula, expr.args))
            base, exponent = self._part(expr.base), self.formula(expr.exp)
            if exponent != -1 or not base.is_Rational:
                return (nodes.Times(base) if base.is_Rational else base) ** exponent
        return result

    def _name(self, name: Expr) -> Expr:
        return Element(name.base, *map(self.formula, name.indices)) if isinstance(name, Element) else name

    def _datum(self, symbol: Symbol, value: Value) -> Expr:
        if isinstance(value, (Listing, list)):
            rows = (item if isinstance(item, list) else [item] for item in items_of(value))
            return Explicit(*(Tuple(*(self._datum(symbol, entry) for entry in row)) for row in rows))
        if is_formula(value) and symbol not in free(value):
            return self.formula(value)
        return express(value)

    def _element(self, expr: Element) -> Expr:
        indices, listing = [self.formula(index) for index in expr.indices], self.values.get(expr.base)
        if not isinstance(listing, Listing):
            return self._settle(rebuild(expr, [self.formula(expr.base), *indices]))
        if any(isinstance(index, nodes.Slice) for index in indices):
            return Element(expr.base, *indices)
        return self._member(expr.base, listing, indices)

    def _member(self, name: Symbol, listing: Listing, indices: list[Expr]) -> Expr:
        if all(index.is_Integer for index in indices):
            return self._datum(name, look_up(name, listing, list(map(from_expr, indices))))
        depth, first = len(listing.starts), listing.starts[0]
        if isinstance(listing.items, Column) and len(indices) == depth:
            return Element(Stored(name.name, listing), *indices)
        if depth == 1 or (depth == 2 and len(set(map(len, listing.items))) == 1):
            if (table := self._done.get(name)) is None:
                table = self._done[name] = self._datum(name, listing)
            table = Named(Label(name.name), table) if len(listing.items) > MAX_WRITTEN_OUT else table
            shifted = [index - start + 1 for index, start in zip(indices, listing.starts, strict=False)]
            if len(shifted) == depth:
                return Element(table, *shifted)
            column = Dummy("d")
            return nodes.Vector(Element(table, *shifted, column), column, S.One, S(len(listing.items[0])))
        rows = (Listing(item, listing.starts[1:]) for item in listing.items)
        pieces = [
            (nodes.Equal(indices[0], S(first + i)), self._member(name, row, indices[1:]))
            for i, row in enumerate(rows)
        ]
        return self._cases(cases(pieces)) if pieces else S.Zero

    def binder(self, expr: Binder) -> Expr:
        """Written out if it is short, or else with the values in its body."""
        low, high, index = self.formula(expr.plate.low), self.formula(expr.plate.high), expr.index
        if not isinstance(expr, UNLISTED) and low.is_Integer and high.is_Integer:
            scan = Scan.of(expr, self.values) if high - low >= LONG else None
            if scan and scan.covers(low, high) and (summed := scan.by_sums()) is not None:
                return self.formula(summed)
            reads_data = any(isinstance(self.values.get(symbol), Listing) for symbol in free(expr.body))
            if high - low < (MAX_WRITTEN_OUT if reads_data or not contains(expr.body, Element) else 0):
                members = [self.formula(substitute(expr.body, {index: S(i)})) for i in range(low, high + 1)]
                return _written(expr, members)
        hidden = (own for value in self.values.values() for own in getattr(value, "formulas", [value]))
        if index in self.values or any(is_formula(own) and index in free(own) for own in hidden):
            index = Dummy(index.name)
        return expr.func(self.formula(substitute(expr.body, {expr.index: index})), index, low, high)

    def _cases(self, expr: Cases, keep: bool = False) -> Expr:
        pieces = []
        for condition, value in expr.pieces:
            if (condition := self.formula(condition)) == TRUE:
                return self.formula(value)
            try:
                pieces += [(condition, self.formula(value))] if condition != FALSE else []
            except Undefined:
                continue  # a value makes sense wherever its condition holds, so this one never does
        return Cases(*(part for piece in pieces for part in piece)) if keep else cases(pieces)

    def _junction(self, expr: Expr) -> Expr:
        join, decisive = (conjunction, FALSE) if isinstance(expr, nodes.And) else (disjunction, TRUE)
        parts = []
        for part in expr.args:
            try:
                parts.append(self.formula(part))
            except Undefined:
                parts.append(FALSE)
            if parts[-1] == decisive:
                break
        return join(*parts)

    def _operation(self, expr: Add | Mul) -> Expr:
        scalars = [part for part in expr.args if part.is_commutative]
        if expr.is_Mul:
            switches = [self.formula(part) for part in scalars if isinstance(part, nodes.Indicator)]
            if any(switch == 0 for switch in switches):
                return self._zero(expr)
        matrices = [part for part in expr.args if not part.is_commutative]
        matrices = sorted(matrices, key=self._closed) if expr.is_Add else matrices
        runs = [(closed, list(run)) for closed, run in groupby(matrices, self._closed)]
        is_whole = self._closed(expr)  # then it has been tried as a whole
        joined = [
            part for closed, run in runs for part in ([expr.func(*run)] if closed and not is_whole else run)
        ]
        parts = [self._part(part) for part in (*scalars, *joined)]
        result = expr.func(*(part for part in parts if expr.is_Mul or not isinstance(part, nodes.Zeros)))
        return self._zero(expr) if result == 0 else result

    def _zero(self, expr: Expr) -> Expr:
        return nodes.Zeros(*map(self.formula, size)) if (size := shape(expr)) else S.Zero

    def _power(self, expr: Pow) -> Expr:
        if (exponent := self.formula(expr.exp)) == 0 and expr.is_commutative:
            return S.One
        base = self._part(expr.base)
        if not (free(base) or free(exponent)):
            return self._settle(Pow(base, exponent, evaluate=False))
        number = from_expr(base.as_coeff_Mul()[0])
        if exponent.is_Rational and exponent != -1 and type(number) is fmpq and abs(number) != 1:
            bits = number.height_bits() * max(abs(exponent.p), exponent.q)
            if bits > MAX_SHOWN_BITS:
                base = nodes.Times(*Mul.make_args(base))
        return base**exponent


def _written(expr: Binder, members: list[Expr]) -> Expr:
    match expr:
        case nodes.ForAll():
            return conjunction(*members)
        case nodes.Sum():
            return Add(*members)
        case nodes.Product():
            return Mul(*members)
        case nodes.Vector():
            return Explicit(*map(Tuple, members))
    kind = nodes.Max if isinstance(expr, nodes.Greatest) else nodes.Min
    return members[0] if len(members) == 1 else kind(*members)

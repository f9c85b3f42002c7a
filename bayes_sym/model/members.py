"""Expressions over plates, written out over one symbol for each member."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

from sympy import Add, Expr, Matrix, Mul, S, ShapeError, Symbol, Tuple

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import between, cases, conjunction, disjunction, negation, whole_between
from bayes_sym.algebra.nodes import FALSE, TRUE, Array, Binder, Cases, Element, Equal, Explicit, Plate, Slice
from bayes_sym.algebra.traversal import free, rebuild, walk
from bayes_sym.model import domains
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.numeric.binding import Binding, express
from bayes_sym.numeric.values import Listing, Values, items_of
from bayes_sym.syntax.source import BayesSymError

MAX_MEMBERS = 200_000

Indices = Mapping[Expr, Expr]
"""The numbers that loop indices and sizes stand for."""

_COMPARISONS = {
    nodes.Less: operator.lt,
    nodes.AtMost: operator.le,
    nodes.Equal: operator.eq,
    nodes.Unequal: operator.ne,
}
_JOINS = {
    nodes.Sum: Add,
    nodes.Product: Mul,
    nodes.ForAll: conjunction,
    nodes.Greatest: lambda *parts: nodes.Max(*parts) if len(parts) > 1 else parts[0],
    nodes.Least: lambda *parts: nodes.Min(*parts) if len(parts) > 1 else parts[0],
    nodes.Vector: lambda *parts: Explicit(*map(Tuple, parts)) if len(parts) != 1 else parts[0],
}


class NotConcrete(Exception):
    """A size or an index is not a number, or a plate is too large to write out."""


class Members:
    """`known` holds the sizes and the lists that were given to parameters."""

    def __init__(self, graph: Graph, known: Values) -> None:
        self.variables = graph.variables
        self.plated = frozenset(symbol for symbol, variable in graph.variables.items() if variable.plates)
        self.sizes = {name: express(value) for name, value in known.items() if not isinstance(value, Listing)}
        self.listed = frozenset(known.keys() - self.sizes.keys())
        self.elements: dict[Symbol, Element] = {}
        """What each member's symbol stands for."""
        self._symbols: dict[tuple[Symbol, tuple[Expr, ...]], Symbol] = {}
        self._lists = Binding(known)
        self._indexed = self.plated | self.listed

    def symbol(self, base: Symbol, indices: tuple[Expr, ...]) -> Symbol:
        if (found := self._symbols.get((base, indices))) is None:
            name, known = f"{base.name}[{', '.join(str(index.p) for index in indices)}]", dict(self.sizes)
            for plate, index in zip(self.variables[base].plates, indices, strict=True):
                low, high = self.written(plate.low, known), self.written(plate.high, known)
                if not low.is_Integer:
                    raise NotConcrete
                if index.p < low.p or (high.is_Integer and index.p > high.p):
                    raise BayesSymError(f"there is no {name}", hint=f"this index runs over {low}..{high}")
                known[plate.variable] = index
            if len(self.elements) >= MAX_MEMBERS:
                raise NotConcrete
            if isinstance(base, Array):
                height, width = (self.written(side, known) for side in base.shape)
                found = Array(name, height, width, 0, base.symmetric)
            else:
                found = Symbol(name)
            self.elements[found] = Element(base, *indices)
            self._symbols[base, indices] = found
        return found

    def place(self, variable: Variable, indices: Sequence[Expr]) -> Indices:
        return self.sizes | {p.variable: index for p, index in zip(variable.plates, indices, strict=False)}

    def run(self, low: Expr, high: Expr, known: Indices) -> list[Expr]:
        low, high = self.written(low, known), self.written(high, known)
        if not (low.is_Integer and high.is_Integer) or high - low >= MAX_MEMBERS:
            raise NotConcrete
        return list(map(S, range(low, high + 1)))

    def of(self, subject: Expr, known: Indices) -> list[Symbol]:
        """The members that `x`, `x[2]` or `x[1..3]` names, with the last index running fastest."""
        base, indices = (subject.base, subject.indices) if isinstance(subject, Element) else (subject, ())
        if base not in self.variables or len(indices) > len(self.variables[base].plates):
            raise NotConcrete
        variable = self.variables[base]

        def below(outer: tuple[Expr, ...]) -> Iterator[Symbol]:
            if (axis := len(outer)) == len(variable.plates):
                yield self.symbol(base, outer) if outer else base
                return
            if axis < len(indices):
                index = indices[axis]
                low, high = index.args if isinstance(index, Slice) else (index, index)
                run = self.run(low, high, known)
            else:
                run = self.run(*variable.plates[axis][1:], self.place(variable, outer))
            for index in run:
                yield from below((*outer, index))

        return list(below(()))

    def is_several(self, expr: Expr) -> bool:
        """Whether it is a whole plate, or a part with several members."""
        if not isinstance(expr, Element):
            return expr in self.plated
        return expr.base in self.plated and (
            len(expr.indices) < len(self.variables[expr.base].plates)
            or any(isinstance(index, Slice) for index in expr.indices)
        )

    def written(self, expr: Expr, known: Indices) -> Expr:
        """What the indices decide is decided, so that a case that does not apply may name any member."""
        symbols = free(expr)
        if symbols.isdisjoint(self._indexed) and known.keys().isdisjoint(symbols):
            return expr
        if expr.is_Symbol:
            if expr in self.plated:
                return _JOINS[nodes.Vector](*self.of(expr, known))
            return known[expr] if expr in known else self._lists.formula(expr)
        if isinstance(expr, Element) and expr.base in self._indexed:
            return self._element(expr, known)
        if isinstance(expr, Binder):
            return self._binder(expr, known)
        if isinstance(expr, Cases):
            return self._cases(expr, known)
        if isinstance(expr, (nodes.And, nodes.Or)):
            return self._junction(expr, known)
        if expr.is_Mul and expr.is_commutative:
            switches = (part for part in expr.args if isinstance(part, nodes.Indicator))
            if any(self.written(switch, known) == 0 for switch in switches):
                return S.Zero
        return _decided(rebuild(expr, [self.written(argument, known) for argument in expr.args]))

    def _cases(self, expr: Cases, known: Indices) -> Expr:
        pieces = []
        for condition, value in expr.pieces:
            if (condition := self.written(condition, known)) == TRUE:
                return self.written(value, known)
            if condition != FALSE:
                pieces.append((condition, self.written(value, known)))
        return cases(pieces)

    def _junction(self, expr: Expr, known: Indices) -> Expr:
        join, decisive = (conjunction, FALSE) if isinstance(expr, nodes.And) else (disjunction, TRUE)
        parts = []
        for part in expr.args:
            parts.append(self.written(part, known))
            if parts[-1] == decisive:
                break
        return join(*parts)

    def _element(self, expr: Element, known: Indices) -> Expr:
        if self.is_several(expr):
            return _JOINS[nodes.Vector](*self.of(expr, known))
        indices = tuple([self.written(index, known) for index in expr.indices])
        if expr.base in self.listed:
            return self._lists.formula(Element(expr.base, *indices))
        return self._member(self.variables[expr.base], indices)

    def _member(self, variable: Variable, indices: tuple[Expr, ...]) -> Expr:
        """A random index makes a case for each member that it may pick."""
        axis = next((axis for axis, index in enumerate(indices) if not index.is_Integer), None)
        if axis is None:
            return self.symbol(variable.symbol, indices)
        index = indices[axis]
        if not free(index):
            raise BayesSymError(f"an index of {variable.symbol} comes to {index}, which is no whole number")
        if not self._is_random(index):
            raise NotConcrete
        run = self.run(*variable.plates[axis][1:], self.place(variable, indices[:axis]))
        reached = self._attained(index)
        pieces = [
            (Equal(index, own), self._member(variable, (*indices[:axis], own, *indices[axis + 1 :])))
            for own in run
            if reached is None or own in reached
        ]
        if reached is None or len(pieces) < len(reached):
            pieces.append((negation(whole_between(run[0], index, run[-1])) if run else TRUE, S.NaN))
        return cases(pieces)

    def _is_random(self, expr: Expr) -> bool:
        return all(symbol in self.elements or symbol in self.variables for symbol in free(expr))

    def _attained(self, expr: Expr) -> list[Expr] | None:
        owners = {s: self.variables[self.elements[s].base if s in self.elements else s] for s in free(expr)}
        return domains.attained(expr, {s: owner.values for s, owner in owners.items() if owner.values})

    def _binder(self, expr: Binder, known: Indices) -> Expr:
        index, inner = expr.index, dict(known)
        low, high = self.written(expr.plate.low, known), self.written(expr.plate.high, known)
        is_concrete = low.is_Integer and high.is_Integer
        if type(expr) not in _JOINS or free(expr.body).isdisjoint(
            self._indexed if is_concrete else self.plated
        ):
            inner.pop(index, None)
            return expr.func(self.written(expr.body, inner), index, low, high)
        if not is_concrete:
            return self._randomly_many(expr, Plate(index, low, high), known)
        parts = [self.written(expr.body, inner | {index: own}) for own in self.run(low, high, {})]
        return (
            _JOINS[type(expr)](*parts)
            if parts or not isinstance(expr, (nodes.Greatest, nodes.Least))
            else S.NaN
        )

    def _randomly_many(self, expr: Binder, plate: Plate, known: Indices) -> Expr:
        """A sum or the like whose ends are random, over all the members that it may reach."""
        index, low, high = plate
        axes = [
            own
            for part in walk(expr.body)
            if isinstance(part, Element) and part.base in self.plated
            for own, used in zip(self.variables[part.base].plates, part.indices, strict=False)
            if used == index
        ]
        if not (axes and expr.is_commutative and self._is_random(Tuple(low, high))):
            raise NotConcrete
        ends = (low if low.is_Integer else axes[0].low), (high if high.is_Integer else axes[0].high)
        if not (run := self.run(*ends, self.sizes)):
            raise NotConcrete
        terms = {
            conjunction(*map(_decided, between(low, own, high).args)): self.written(
                expr.body, {**known, index: own}
            )
            for own in run
        }
        join = _JOINS[type(expr)]
        if isinstance(expr, (nodes.Sum, nodes.Product)):
            parts = [join() + nodes.Indicator(inside) * (term - join()) for inside, term in terms.items()]
        elif isinstance(expr, (nodes.Greatest, nodes.Least)) and low.is_Integer:
            first = next(iter(terms.values()))
            parts = [Cases(inside, term, negation(inside), first) for inside, term in terms.items()]
        else:
            raise NotConcrete
        lows, highs = self._attained(low), self._attained(high)
        least = low if isinstance(expr, (nodes.Greatest, nodes.Least)) else S.NegativeInfinity
        if lows and highs and run[0] <= lows[0] and least <= highs[0] and highs[-1] <= run[-1]:
            return join(*parts)
        fits = conjunction(nodes.AtMost(run[0], low), between(least, high, run[-1]))
        return Cases(fits, join(*parts), negation(fits), S.NaN)


def _decided(expr: Expr) -> Expr:
    """A condition or an indicator whose parts are numbers, and an equation between lists entry by entry."""
    if type(expr) in _COMPARISONS:
        left, right = expr.args
        if left.is_Rational and right.is_Rational:
            return TRUE if _COMPARISONS[type(expr)](left.p * right.q, right.p * left.q) else FALSE
        if not (left.is_commutative and right.is_commutative) and all(map(_is_list, expr.args)):
            tops, bottoms = entries(left), entries(right)
            if len(tops) != len(bottoms):
                raise BayesSymError(f"a list of {len(tops)} is compared with one of {len(bottoms)}")
            same = conjunction(*map(Equal, tops, bottoms, strict=True))
            return same if isinstance(expr, Equal) else negation(same)
    elif isinstance(expr, nodes.Trace) or not expr.is_commutative:
        return multiplied_out(expr)
    elif isinstance(expr, nodes.Whole) and expr.args[0].is_Rational:
        return TRUE if expr.args[0].is_Integer else FALSE
    elif isinstance(expr, nodes.Not):
        return negation(expr.args[0])
    elif isinstance(expr, nodes.Indicator) and expr.args[0] in (TRUE, FALSE):
        return S(int(expr.args[0] == TRUE))
    return expr


def multiplied_out(expr: Expr) -> Expr:
    """Arithmetic on lists as one list. Anything else stays as it is."""

    def matrix(part: Expr) -> Any:
        if isinstance(part, nodes.Trace):
            return matrix(part.args[0]).trace()
        if part.is_commutative:
            return part
        if isinstance(part, Explicit):
            return Matrix(list(map(list, part.args)))
        if isinstance(part, nodes.Named):
            return matrix(part.definition)
        if isinstance(part, nodes.Transpose):
            return matrix(part.args[0]).T
        if part.is_Add or part.is_Mul:
            return reduce(operator.add if part.is_Add else operator.mul, map(matrix, part.args))
        raise NotConcrete

    try:
        value = expr if isinstance(expr, (Explicit, nodes.Named)) else matrix(expr)
    except NotConcrete, ShapeError:
        return expr
    return Explicit(*(Tuple(*row) for row in value.tolist())) if isinstance(value, Matrix) else value


def _is_list(expr: Expr) -> bool:
    return _is_list(expr.definition) if isinstance(expr, nodes.Named) else isinstance(expr, Explicit)


def entries(value: object) -> list[Expr]:
    """Those of a list or a matrix, row by row. Any other value is its own one entry."""
    if isinstance(value, nodes.Named):
        return entries(value.definition)
    if isinstance(value, (Explicit, Tuple)):
        value = list(value.args)
    if isinstance(value, (list, Listing)):
        return [entry for item in items_of(value) for entry in entries(item)]
    return [express(value)]

"""A sum, product or condition over all the rows of a sheet, from what the sheet has kept."""

from typing import Any, NamedTuple

from sympy import Add, Dummy, Expr, Mul, Tuple

from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import (
    Array,
    AtMost,
    Binder,
    Element,
    Equal,
    Explicit,
    ForAll,
    Greatest,
    Indicator,
    Label,
    Least,
    Less,
    Sum,
    Trace,
    Transpose,
    Whole,
)
from bayes_sym.algebra.rational import Field, TooLarge
from bayes_sym.algebra.traversal import free, substitute, unfold, walk
from bayes_sym.algebra.words import Word, words
from bayes_sym.numeric.columns import Column, Sheet
from bayes_sym.numeric.landmarks import is_affine
from bayes_sym.numeric.values import Values, from_expr, listing_of, to_expr

_CELL = Dummy("cell")


class _NoPolynomial(Exception):
    """The rows must be gone through."""


class Scan(NamedTuple):
    """A binder whose body depends on its index only through one row of a sheet."""

    node: Binder
    sheet: Sheet
    start: int
    cells: dict[Expr, Any]
    """The column behind each `x[n]`, or the range of them behind a vector."""

    @classmethod
    def of(cls, node: Binder, values: Values) -> Scan | None:
        cells, places = {}, set()
        for read in walk(node.body):
            listing = listing_of(read.base, values) if isinstance(read, Element) else None
            if listing and isinstance(column := listing.items, Column) and read.indices[0] == node.index:
                entry = read.indices[1] - listing.starts[1] if read.indices[1:] else None
                if entry is None or (entry.is_Integer and 0 <= entry < len(column[0])):
                    cells[read] = column.position if entry is None else column.position[int(entry)]  # type: ignore[index]
                    places.add((column.sheet, listing.starts[0]))
        blanks = {read: _CELL if read.is_commutative else Array("cell", *read.shape) for read in cells}
        if len(places) != 1 or node.index in free(substitute(node.body, blanks)):
            return None
        return cls(node, *places.pop(), cells)

    def covers(self, first: Any, last: Any) -> bool:
        return bool(first == self.start and last == self.start + self.sheet.length - 1)

    def by_sums(self) -> Expr | None:
        """The sum of a polynomial in the columns, which may hold a vector `v` or a product `v wᵀ` of them."""
        if not isinstance(self.node, Sum):
            return None
        body = unfold(self.node.body, holding=frozenset([self.node.index]))
        try:
            if body.is_commutative:
                return self._polynomial(body, ())
            return Add(*(self._polynomial(number, word) for word, number in words(body).items()))
        except TooLarge, _NoPolynomial:
            return None

    def _varies(self, expr: Expr) -> bool:
        return self.node.index in free(expr)

    def _polynomial(self, scalar: Expr, word: Word) -> Expr:
        field = Field(scalar)
        top, bottom = field.read(scalar)
        parts = []
        for powers, number in top.terms():
            atoms = [atom for atom, power in zip(field.atoms, powers, strict=False) for _ in range(power)]
            varying = list(filter(self._varies, atoms))
            traces = [atom for atom in varying if isinstance(atom, Trace)]
            monomial = [self.cells.get(atom, atom) for atom in varying if atom not in traces]
            if len(traces) + bool(word) > 1:
                raise _NoPolynomial
            total = self._trace(monomial, *traces) if traces else self._word(monomial, word)
            parts.append(Mul(to_expr(number), *(atom for atom in atoms if atom not in varying), total))
        if self._varies(below := field.write(bottom)):
            raise _NoPolynomial
        return Add(*parts) / below

    def _trace(self, monomial: list[Any], trace: Trace) -> Expr:
        """`vᵀ A v` is the trace of `A v vᵀ`."""
        parts = []
        for word, number in words(trace.args[0]).items():
            turned = (*word[1:], word[0]) if len(word) > 1 and self._varies(word[0]) else word
            if self._varies(number):
                raise _NoPolynomial
            parts.append(number * Trace(self._word(monomial, turned)))
        return Add(*parts)

    def _word(self, monomial: list[Any], word: Word) -> Expr:
        places = [place for place, letter in enumerate(word) if self._varies(letter)]
        if not places:
            return Mul(self._total(monomial), *word)
        middle = list(word[places[0] : places[-1] + 1])
        down = self.cells[middle.pop(0)] if middle[0] in self.cells else None
        across = (
            self.cells.get(middle.pop().args[0], ()) if middle and isinstance(middle[-1], Transpose) else None
        )
        if middle or across == ():
            raise _NoPolynomial
        rows, columns = ([()] if own is None else [(position,) for position in own] for own in (down, across))
        matrix = Explicit(*(Tuple(*(self._total([*monomial, *i, *j]) for j in columns)) for i in rows))
        return Mul(*word[: places[0]], matrix, *word[places[-1] + 1 :])

    def _total(self, monomial: list[Any]) -> Expr:
        """Each factor is a column's position, or an `Indicator` that a column has a value."""
        tests = [factor for factor in monomial if factor not in self.sheet.numeric]
        positions = sorted(factor for factor in monomial if factor in self.sheet.numeric)
        return to_expr(self.sheet.total(tuple(positions), tuple(map(self._group, tests))))

    def _group(self, factor: Any) -> tuple[int, Any]:
        if isinstance(factor, Indicator) and isinstance(test := factor.args[0], Equal):
            for cell, value in test.args, test.args[::-1]:
                if type(self.cells.get(cell)) is int and (value.is_Rational or isinstance(value, Label)):
                    return self.cells[cell], from_expr(value)
        raise _NoPolynomial

    def stand_ins(self) -> dict[int, int] | None:
        """A few indices that settle the whole, each with the number of rows that it stands for."""
        (read, position), *others = self.cells.items()
        places = (
            self.sheet.tally
            if others or not self._is_monotone(read)
            else dict.fromkeys(self.sheet.extremes(position), 1)
        )
        return None if places is None else {self.start + place: count for place, count in places.items()}

    def _is_monotone(self, read: Expr) -> bool:
        """Whether the least and the greatest value settle it."""
        if self.cells[read] not in self.sheet.numeric:
            return False
        body = substitute(self.node.body, {read: _CELL})
        if isinstance(self.node, ForAll):
            return all(map(_is_range, conjuncts(body)))
        return isinstance(self.node, (Greatest, Least)) and is_affine(body, _CELL)


def _is_range(condition: Expr) -> bool:
    is_bound = isinstance(condition, (Less, AtMost)) and all(
        is_affine(side, _CELL) for side in condition.args
    )
    return is_bound or condition == Whole(_CELL)

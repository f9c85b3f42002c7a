"""A sum, product or condition over all the rows of a sheet, from what the sheet has kept."""

from __future__ import annotations

from typing import Any, NamedTuple

from sympy import Add, Dummy, Expr, Mul

from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import AtMost, Binder, Element, ForAll, Greatest, Least, Less, Sum, Whole
from bayes_sym.algebra.rational import Field, TooLarge
from bayes_sym.algebra.traversal import free, substitute, unfold, walk
from bayes_sym.numeric.columns import Column, Sheet
from bayes_sym.numeric.landmarks import is_affine
from bayes_sym.numeric.values import Values, listing_of, to_expr

_CELL = Dummy("cell")


class Scan(NamedTuple):
    """A binder whose body depends on its index only through one row of a sheet."""

    node: Binder
    sheet: Sheet
    start: int
    cells: dict[Expr, int]
    """The column behind each `x[n]`."""

    @classmethod
    def of(cls, node: Binder, values: Values) -> Scan | None:
        reads = {p for p in walk(node.body) if isinstance(p, Element) and p.indices == (node.index,)}
        listings = {read: listing_of(read.base, values) for read in reads}
        columns = {r: own.items for r, own in listings.items() if own and isinstance(own.items, Column)}
        places = {(column.sheet, listings[read].starts[0]) for read, column in columns.items()}  # type: ignore[union-attr]
        if len(places) != 1 or node.index in free(substitute(node.body, dict.fromkeys(columns, _CELL))):
            return None
        return cls(node, *places.pop(), {read: column.position for read, column in columns.items()})

    def covers(self, first: Any, last: Any) -> bool:
        return bool(first == self.start and last == self.start + self.sheet.length - 1)

    def by_sums(self) -> Expr | None:
        """The sum of a polynomial in the columns."""
        body, index = self.node.body, self.node.index
        if not isinstance(self.node, Sum) or not body.is_commutative:
            return None
        field = Field(body := unfold(body, holding=frozenset([index])))
        varying = [place for place, atom in enumerate(field.atoms) if index in free(atom)]
        if not all(self.cells.get(field.atoms[place]) in self.sheet.numeric for place in varying):
            return None
        try:
            top, bottom = field.read(body)
        except TooLarge:
            return None
        if any(bottom.degrees()[place] for place in varying):
            return None
        parts = []
        for powers, number in top.terms():
            monomial = sorted(
                self.cells[field.atoms[place]] for place in varying for _ in range(powers[place])
            )
            others = (
                atom ** int(n) for atom, n in zip(field.atoms, powers, strict=False) if atom not in self.cells
            )
            parts.append(Mul(to_expr(number * self.sheet.total(tuple(monomial))), *others))
        return Add(*parts) / field.write(bottom)

    def stand_ins(self) -> dict[int, int] | None:
        """A few indices that settle the whole, each with the number of rows that it stands for."""
        if self.sheet.tally is not None:
            return {self.start + place: count for place, count in self.sheet.tally.values()}
        (read, position), *others = self.cells.items()
        body = substitute(self.node.body, {read: _CELL})
        if isinstance(self.node, ForAll):
            is_settled = all(map(_is_range, conjuncts(body)))
        else:
            is_settled = isinstance(self.node, (Greatest, Least)) and is_affine(body, _CELL)
        if others or not is_settled or position not in self.sheet.numeric:
            return None
        return {self.start + place: 1 for place in self.sheet.extremes(position)}


def _is_range(condition: Expr) -> bool:
    is_bound = isinstance(condition, (Less, AtMost)) and all(
        is_affine(side, _CELL) for side in condition.args
    )
    return is_bound or condition == Whole(_CELL)

"""d-separation: independence that follows from the graph alone, whatever the numbers and sizes."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from sympy import Dummy, Expr, Symbol

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import Binder, Element, Equal, Slice, Unequal
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.model.graph import Graph

OTHERS = Dummy("others")

Cell = tuple[Symbol, tuple[Expr, ...]]
"""A variable with an index for each of its plates. All the members that the query does not name are merged
under `OTHERS`; merging can only add paths."""


def separated(graph: Graph, first: Sequence[Expr], second: Sequence[Expr], given: Sequence[Expr]) -> bool:
    """Whether what is given blocks every path between two sets, in the moral graph of all their ancestors."""
    cells = _Cells(graph, [*first, *second, *given])
    observed: set[Cell] = set()
    cliques = []
    for condition in given:
        subject = condition
        if isinstance(condition, Equal) and not cells.of(condition.args[1]):
            subject = condition.args[0]
        if cells.is_exactly(subject):
            observed |= cells.of(subject)
        else:  # an event is an observed child of the variables in it
            cliques.append(cells.of(condition))
    start, goal = (set().union(*map(cells.of, side)) for side in (first, second))

    seen = start.union(goal, observed, *cliques)
    stack = list(seen)
    while stack:
        cliques.append(cells.family(stack.pop()))
        stack += cliques[-1] - seen
        seen |= cliques[-1]

    holding: dict[Cell, list[set[Cell]]] = {}
    for clique in cliques:
        for cell in clique - observed:
            holding.setdefault(cell, []).append(clique)
    reached, stack = set(), list(start)
    while stack:
        if (cell := stack.pop()) in holding:
            reached.add(cell)
            for clique in holding.pop(cell):
                stack += clique
                clique.clear()
    return reached.isdisjoint(goal)


class _Cells:
    def __init__(self, graph: Graph, exprs: Sequence[Expr]) -> None:
        self.variables = graph.variables
        parts = [part for expr in exprs for part in walk(expr)]
        bound = {part.index for part in parts if isinstance(part, Binder)}
        named = dict.fromkeys(
            index
            for part in parts
            if isinstance(part, Element)
            for index in part.indices
            if not isinstance(index, Slice)
            and not any(s in bound or s in self.variables for s in free(index))
        )
        symbolic = (pair for pair in combinations(named, 2) if any(map(free, pair)))
        if not all(Facts(graph.conditions).decide(Unequal(*pair)) for pair in symbolic):
            named = dict.fromkeys(index for index in named if not free(index))
        self.indices = [*named, OTHERS]

    def is_exactly(self, expr: Expr) -> bool:
        """Whether to know it is to know its cells."""
        if isinstance(expr, Element) and expr.base in self.variables:
            fits = len(expr.indices) <= len(self.variables[expr.base].plates)
            return fits and all(index in self.indices for index in expr.indices)
        return expr in self.variables

    def of(self, expr: Expr) -> set[Cell]:
        """All that a part of the query may depend on."""
        return set(self.mentioned(expr, {index: index for index in self.indices}))

    def family(self, cell: Cell) -> set[Cell]:
        """The cells that share its density: itself, its parents, and those that are drawn with it."""
        variable = self.variables[cell[0]]
        own = {plate.variable: index for plate, index in zip(variable.plates, cell[1], strict=True)}
        found = {cell, *((other, cell[1]) for other in variable.jointly)}
        if any(self.variables[symbol].plates for symbol in variable.parents) or variable.plates:
            found.update(
                self.mentioned(variable.definition if variable.density is None else variable.density, own)
            )
        placed = {symbol for symbol, _ in found}
        return found.union(*(self.members(parent, ()) for parent in variable.parents if parent not in placed))

    def mentioned(self, expr: Expr, places: dict[Expr, Expr]) -> Iterator[Cell]:
        if expr in self.variables:
            yield from self.members(expr, ())
        elif isinstance(expr, Element) and expr.base in self.variables:
            yield from self.members(expr.base, [places.get(index) for index in expr.indices])
            for index in expr.indices:
                yield from self.mentioned(index, places)
        else:
            if isinstance(expr, Binder):
                places = {index: place for index, place in places.items() if expr.index not in free(index)}
            for argument in expr.args:
                yield from self.mentioned(argument, places)

    def members(self, symbol: Symbol, indices: Sequence[Expr | None]) -> list[Cell]:
        """An index that is None, or missing, may be any."""
        depth = len(self.variables[symbol].plates)
        axes = [self.indices if index is None else [index] for index in (*indices, *[None] * depth)[:depth]]
        return [(symbol, place) for place in product(*axes)]

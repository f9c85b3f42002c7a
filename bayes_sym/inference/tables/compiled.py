"""One variable of a network, given the states of some others.

A network's tables hold numbers already, so they are packed once and only cut to the evidence for each query.
That leaves so little to do that planning must be cheap too; a query that deserves a better plan is declined.
"""

from __future__ import annotations

from functools import cached_property
from itertools import compress, product
from weakref import WeakKeyDictionary

from sympy import Expr, Symbol

from bayes_sym.inference.tables.table import Slot, Table, contract
from bayes_sym.model.conditional import Conditional, Counts
from bayes_sym.model.graph import Graph

MAX_VARIABLES = 2000
"""Each has a field of its own in every row."""
MAX_BITS = 15
"""In the scope of a product."""


class _Node:
    def __init__(self, counts: Counts, slot: Slot, parents: list[_Node]) -> None:
        self.counts, self.slot = counts, slot
        self.slots: list[Slot] = [*(parent.slot for parent in parents), slot]
        self.scope = sum(own.field for own in self.slots)
        self.lineage: frozenset[_Node] = frozenset([self]).union(*(parent.lineage for parent in parents))

    @cached_property
    def table(self) -> Table:
        rows, entries = map(sum, product(*(own.codes.values() for own in self.slots))), self.counts.numerators
        return Table(self.scope, dict(compress(zip(rows, entries, strict=True), entries)))

    def cut(self, seen: int, states: int) -> Table:
        if not (seen := seen & self.scope):
            return self.table
        states &= seen
        rows = {row ^ states: entry for row, entry in self.table.rows.items() if row & seen == states}
        return Table(self.scope ^ seen, rows)


_COMPILED: WeakKeyDictionary[Graph, dict[Symbol, _Node]] = WeakKeyDictionary()


def _nodes(graph: Graph) -> dict[Symbol, _Node]:
    if (nodes := _COMPILED.get(graph)) is None:
        nodes, taken = {}, 0
        for symbol, variable in graph.variables.items():
            if not isinstance(variable.density, Conditional) or len(graph.variables) > MAX_VARIABLES:
                return {}
            slot = Slot.beside((1 << taken.bit_length()) - 1, variable.values or ())
            nodes[symbol] = _Node(variable.density.counts, slot, [nodes[p] for p in variable.parents])
            taken |= slot.field
        _COMPILED[graph] = nodes
    return nodes


def weights(graph: Graph, asked: Symbol, given: dict[Expr, Expr]) -> dict[Expr, int] | None:
    """Whole numbers in proportion to the probabilities of its states."""
    nodes = _nodes(graph)
    if asked not in nodes or asked in given:
        return None
    target, seen, states = nodes[asked], 0, 0
    relevant = set(target.lineage)
    for symbol, value in given.items():
        node = nodes[symbol]
        if (code := node.slot.codes.get(value)) is None:
            return None
        seen, states = seen | node.slot.field, states | code
        relevant |= node.lineage
    waiting = sorted(relevant, key=lambda node: node.slot.field)
    reached, before = target.slot.field, 0
    while reached != before:
        before = reached
        for node in waiting:
            if node.scope & reached:
                reached |= node.scope & ~seen
        waiting.reverse()
    # A table that is not linked to the target can only make the evidence impossible, and that takes a zero.
    used = [node for node in waiting if node.scope & reached or node.counts.share < 1]
    tables = [node.cut(seen, states) for node in used]
    gone = seen | target.slot.field
    around: dict[int, int] = {}
    for node in used:
        for field, _ in node.slots:
            if not field & gone:
                around[field] = around.get(field, 0) | node.scope & ~seen
    sizes = {field: scope.bit_count() for field, scope in around.items()}
    while sizes:
        field = min(sizes, key=sizes.__getitem__)
        if sizes.pop(field) > MAX_BITS:
            return None
        table = contract([t for t in tables if t.scope & field], field)
        tables = [t for t in tables if not t.scope & field]
        tables.append(table)
        scope = table.scope
        for other in sizes:
            if other & scope:
                around[other] = own = (around[other] | scope) ^ field
                sizes[other] = own.bit_count()
    rows = contract(tables).rows
    return {value: rows.get(code, 0) for value, code in target.slot.codes.items()}

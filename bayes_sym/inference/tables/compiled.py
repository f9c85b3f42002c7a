"""One variable of a network, given the states of some others.

A network's tables hold numbers already, so they are packed once and only cut to the evidence for each query.
That leaves so little to do that planning must be cheap too; a query that deserves a better plan is declined.
"""

from collections.abc import Mapping
from functools import reduce
from itertools import compress, product
from operator import or_
from weakref import WeakKeyDictionary

from sympy import Expr, Symbol

from bayes_sym.inference.tables.table import Slot, Table, contract
from bayes_sym.model.conditional import Conditional, Counts
from bayes_sym.model.graph import Graph

MAX_VARIABLES = 2000
"""Each has a field of its own in every row."""
MAX_ENTRIES = 1_000_000
MAX_BITS = 15
"""In the scope of a product."""


class _Node:
    def __init__(self, counts: Counts, slot: Slot, parents: list[_Node]) -> None:
        self.counts, self.slot = counts, slot
        self.slots: list[Slot] = [*(parent.slot for parent in parents), slot]
        self.scope = sum(own.field for own in self.slots)
        self.lineage: int = reduce(or_, (parent.lineage for parent in parents), slot.field)
        """The fields of its ancestors, and its own."""
        rows, entries = map(sum, product(*(own.codes.values() for own in self.slots))), counts.numerators
        self.table = Table(self.scope, dict(compress(zip(rows, entries, strict=True), entries)))

    def cut(self, seen: int, states: int) -> Table:
        if not (seen := seen & self.scope):
            return self.table
        states &= seen
        rows = {row ^ states: entry for row, entry in self.table.rows.items() if row & seen == states}
        return Table(self.scope ^ seen, rows)


_COMPILED: WeakKeyDictionary[Graph, dict[Symbol, _Node]] = WeakKeyDictionary()


def compile_network(graph: Graph) -> None:
    """Of a graph whose densities are all tables. One that is too large is left to the general route."""
    tables = {v: v.density.counts for v in graph.variables.values() if isinstance(v.density, Conditional)}
    if len(tables) > MAX_VARIABLES or sum(len(counts.numerators) for counts in tables.values()) > MAX_ENTRIES:
        return
    nodes, taken = dict[Symbol, _Node](), 0
    for variable, counts in tables.items():
        slot = Slot.beside(taken, counts.axes[-1])
        nodes[variable.symbol] = _Node(counts, slot, [nodes[parent] for parent in variable.parents])
        taken |= slot.field
    _COMPILED[graph] = nodes


def weights(graph: Graph, asked: Symbol, given: Mapping[Expr, Expr]) -> dict[Expr, int] | None:
    """Whole numbers in proportion to the probabilities of its states."""
    nodes = _COMPILED.get(graph, {})
    if asked not in nodes or asked in given:
        return None
    target = nodes[asked].slot
    lineage, seen, states = nodes[asked].lineage, 0, 0
    for symbol, state in given.items():
        node = nodes[symbol]
        if (code := node.slot.codes.get(state)) is None:
            return None
        lineage, seen, states = lineage | node.lineage, seen | node.slot.field, states | code
    used = _bearing([node for node in nodes.values() if node.slot.field & lineage], target.field, seen)
    if (order := _order(used, target.field, seen)) is None:
        return None
    tables = [node.cut(seen, states) for node in used]
    for field in order:
        bucket = [table for table in tables if table.scope & field]
        tables = [table for table in tables if not table.scope & field]
        tables.append(contract(bucket, field))
    rows = contract(tables).rows
    return {state: rows.get(code, 0) for state, code in target.codes.items()}


def _bearing(nodes: list[_Node], target: int, seen: int) -> list[_Node]:
    """Those that are linked to the target. Another can only make the evidence impossible, with a zero."""
    reached, before = target, 0
    while reached != before:
        before = reached
        nodes.reverse()
        for node in nodes:
            if node.scope & reached:
                reached |= node.scope & ~seen
    return [node for node in nodes if node.scope & reached or node.counts.share < 1]


def _order(nodes: list[_Node], target: int, seen: int) -> list[int] | None:
    """The fields to sum out: always the one with the fewest bits around it."""
    around: dict[int, int] = {}
    for node in nodes:
        for field, _ in node.slots:
            if not field & (seen | target):
                around[field] = around.get(field, 0) | node.scope & ~seen
    widths = {field: scope.bit_count() for field, scope in around.items()}
    order = []
    while widths:
        order.append(field := min(widths, key=widths.__getitem__))
        if widths.pop(field) > MAX_BITS:
            return None
        joined = around[field]
        for other in widths:
            if other & joined:
                around[other] = (around[other] | joined) ^ field
                widths[other] = around[other].bit_count()
    return order

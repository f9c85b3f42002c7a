"""Variable elimination: sum a network down to a table over a few of its variables."""

from collections.abc import Callable, Iterable, Sequence
from math import log
from typing import NamedTuple

from bayes_sym.inference.tables.entries import Numbers, arithmetic
from bayes_sym.inference.tables.factors import Factor
from bayes_sym.inference.tables.network import Network
from bayes_sym.inference.tables.order import Outline, Plan, Turn, plan
from bayes_sym.inference.tables.table import Row, Slot, Table, contract, packed, unpacked
from bayes_sym.inference.tables.values import Value


class Marginal(NamedTuple):
    """Probabilities over one denominator. A row that is absent cannot happen."""

    rows: dict[Row, Value]
    denominator: Value
    plan: Plan


def marginal(network: Network, factors: Sequence[Factor], kept: Sequence[int]) -> Marginal:
    entries = arithmetic(factors, network.names)
    hidden = {variable for factor in factors for variable in factor.scope}.difference(kept)
    chosen = plan_for(network, factors, entries, [hidden])
    slots = layout(network, chosen, kept)
    table = eliminate(factors, entries, slots, chosen, lambda _, own, field: entries.sum_out(own, field))
    found = unpacked(table, [slots[variable] for variable in kept])
    rows = {row: value for row, entry in found.items() if (value := entries.value(entry)) != 0}
    return Marginal(rows, entries.denominator(factors), chosen)


def plan_for(
    network: Network, factors: Sequence[Factor], entries: Numbers, phases: Sequence[set[int]]
) -> Plan:
    outlines = [
        Outline(frozenset(factor.scope), log(factor.share or 1), entries.length(factor)) for factor in factors
    ]
    return plan(outlines, list(map(len, network.domains)), phases, entries.nested)


def layout(network: Network, chosen: Plan, kept: Iterable[int]) -> dict[int, Slot]:
    """Variables that never meet share their bits, so that rows stay short however long a chain is."""
    slots: dict[int, Slot] = {}
    for variable in kept:
        slots[variable] = Slot.beside(sum(slot.field for slot in slots.values()), network.domains[variable])
    for variable, _, neighbours in reversed(chosen.turns):
        slots[variable] = Slot.beside(sum([slots[n].field for n in neighbours]), network.domains[variable])
    return slots


def eliminate(
    factors: Sequence[Factor],
    entries: Numbers,
    slots: dict[int, Slot],
    chosen: Plan,
    remove: Callable[[Turn, list[Table], int], Table],
) -> Table:
    """The product of what is left. A factor's rows are made when its turn comes."""

    def table(part: Factor | Table) -> Table:
        return (
            packed(entries.rows(part), [slots[v] for v in part.scope]) if isinstance(part, Factor) else part
        )

    waiting: dict[int, Factor | Table] = dict(enumerate(factors))
    for number, turn in enumerate(chosen.turns, len(factors)):
        tables = [table(waiting.pop(used)) for used in turn.tables]
        waiting[number] = remove(turn, tables, slots[turn.variable].field)
    return contract(list(map(table, waiting.values())))


def separate(factors: Sequence[Factor], kept: Iterable[int]) -> tuple[list[Factor], list[Factor]]:
    """The factors that are linked to some variables, and the others, which cancel in a conditional."""
    holding: dict[int, list[Factor]] = {}
    for factor in factors:
        for variable in factor.scope:
            holding.setdefault(variable, []).append(factor)
    stack, reached = list(kept), set(kept)
    while stack:
        for factor in holding.pop(stack.pop(), ()):
            stack += factor.scope
            reached.update(factor.scope)
    linked: list[Factor] = []
    apart: list[Factor] = []
    for factor in factors:
        (apart if reached.isdisjoint(factor.scope) else linked).append(factor)
    return linked, apart


def possibility(network: Network, factors: Sequence[Factor]) -> Value:
    """A value that is zero just when the factors' total is. One that is positive throughout has no say."""
    doubtful = [factor for factor in factors if factor.share < 1 or factor.formulas]
    return marginal(network, doubtful, ()).rows.get((), 0) if doubtful else 1

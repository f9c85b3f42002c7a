"""Variable elimination: sum a network down to a table over a few of its variables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import log
from typing import NamedTuple

from bayes_sym.inference.tables.entries import Numbers, arithmetic
from bayes_sym.inference.tables.factors import Factor
from bayes_sym.inference.tables.network import Network
from bayes_sym.inference.tables.order import Outline, Plan, plan
from bayes_sym.inference.tables.table import Row, Table, contract, picker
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
    table = contract(eliminate(map(entries.table, factors), chosen.order, entries.sum_out))
    pick = picker(table.scope, kept)
    rows = {pick(row): value for row, entry in table.rows.items() if (value := entries.value(entry)) != 0}
    return Marginal(rows, entries.denominator(factors), chosen)


def plan_for(
    network: Network, factors: Sequence[Factor], entries: Numbers, phases: Sequence[set[int]]
) -> Plan:
    outlines = [
        Outline(frozenset(factor.scope), log(factor.share or 1), entries.length(factor)) for factor in factors
    ]
    return plan(outlines, list(map(len, network.domains)), phases, entries.nested)


def eliminate(
    tables: Iterable[Table], order: Sequence[int], remove: Callable[[list[Table], int], Table]
) -> list[Table]:
    """The tables that are left. Each waits in the bucket of the first of its variables to go."""
    turns = {variable: turn for turn, variable in enumerate(order)}
    buckets: list[list[Table]] = [[] for _ in range(len(order) + 1)]

    def put(table: Table) -> None:
        buckets[min([turns[variable] for variable in table.scope if variable in turns], default=-1)].append(
            table
        )

    for table in tables:
        put(table)
    for variable, bucket in zip(order, buckets, strict=False):
        put(remove(bucket, variable))
        bucket.clear()
    return buckets[-1]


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

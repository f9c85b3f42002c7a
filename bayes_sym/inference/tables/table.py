"""Sparse tables, and the one operation on them: multiply two, and sum a variable out as the products come."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from bayes_sym.syntax.source import BayesSymError

MAX_ROWS = 10_000_000
"""In any one table, whatever the plan expected."""

Row = tuple[Any, ...]
Entry = Any
"""A whole number, a polynomial or a formula: anything with `+` and `*`."""


class Table(NamedTuple):
    """A function of the variables in its scope, which are numbered. A row that is absent is zero."""

    scope: tuple[int, ...]
    rows: dict[Row, Entry]


UNIT = Table((), {(): 1})


def picker(scope: Sequence[object], wanted: Sequence[object]) -> Callable[[Row], Row]:
    """The function that takes the wanted variables' values from a row."""
    if len(wanted) > 1:
        return itemgetter(*map(scope.index, wanted))
    start = scope.index(wanted[0]) if wanted else 0
    return itemgetter(slice(start, start + len(wanted)))


def multiply(left: Table, right: Table, without: int | None = None) -> Table:
    """The product, summed over one variable if one is named."""
    shared = [variable for variable in right.scope if variable in left.scope]
    kept = [variable for variable in left.scope if variable != without]
    added = [variable for variable in right.scope if variable not in shared and variable != without]

    partners: dict[Row, list[tuple[Row, Entry]]] = {}
    link, tail_of = picker(right.scope, shared), picker(right.scope, added)
    for row, entry in right.rows.items():
        partners.setdefault(link(row), []).append((tail_of(row), entry))

    rows: dict[Row, Entry] = {}
    link, head_of = picker(left.scope, shared), picker(left.scope, kept)
    for row, entry in left.rows.items():
        head = head_of(row)
        for tail, other in partners.get(link(row), ()):
            key = head + tail
            so_far = rows.get(key)
            rows[key] = entry * other if so_far is None else so_far + entry * other
        if len(rows) > MAX_ROWS:
            raise BayesSymError(f"this query needs a table of more than {MAX_ROWS:,} rows")
    return Table((*kept, *added), rows)


def contract(tables: Sequence[Table], without: int | None = None) -> Table:
    """The product of several, small ones first, summed over one variable if one is named."""
    *others, last = sorted(tables, key=lambda table: len(table.rows)) or [UNIT]
    partial = others[0] if others else UNIT
    for table in others[1:]:
        partial = multiply(table, partial)
    return multiply(last, partial, without)

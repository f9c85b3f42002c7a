"""Sparse tables, and the one operation on them: multiply two, and sum a variable out as the products come.

A row is one integer, in which each variable has a field of bits. So two rows are matched with `&` and joined
with `|`, and no table is ever transposed.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from bayes_sym.syntax.source import BayesSymError

MAX_ROWS = 10_000_000
"""In any one table, whatever the plan expected."""

Row = tuple[Any, ...]
"""Some variables' values, as they are before they are packed into bits."""
Entry = Any
"""A whole number, a polynomial or a formula: anything with `+` and `*`."""


class Table(NamedTuple):
    """A function of the variables whose fields are set in `scope`. A row that is absent is zero."""

    scope: int
    rows: dict[int, Entry]


UNIT = Table(0, {0: 1})


class Slot(NamedTuple):
    """Where a variable stands in a row."""

    field: int
    codes: dict[Any, int]
    """The bits for each of its values."""

    @classmethod
    def beside(cls, taken: int, values: Sequence[Any]) -> Slot:
        """The lowest one that is clear of some other fields."""
        field, shift = (1 << max(len(values) - 1, 1).bit_length()) - 1, 0
        while clash := taken & field << shift:
            shift = clash.bit_length()
        return cls(field << shift, {value: place << shift for place, value in enumerate(values)})


def packed(rows: dict[Row, Entry], slots: Sequence[Slot]) -> Table:
    codes, code = [slot.codes for slot in slots], dict.__getitem__
    scope = sum([slot.field for slot in slots])
    # A keyword would slow this call, which is made for each row.
    return Table(scope, {sum(map(code, codes, row)): entry for row, entry in rows.items()})  # noqa: B912


def unpacked(table: Table, slots: Sequence[Slot]) -> dict[Row, Entry]:
    columns = [(field, {code: value for value, code in codes.items()}) for field, codes in slots]
    return {tuple([own[row & field] for field, own in columns]): entry for row, entry in table.rows.items()}


def picker(scope: Sequence[object], wanted: Sequence[object]) -> Callable[[Row], Row]:
    """The function that takes the wanted variables' values from a row."""
    if len(wanted) > 1:
        return itemgetter(*map(scope.index, wanted))
    start = scope.index(wanted[0]) if wanted else 0
    return itemgetter(slice(start, start + len(wanted)))


def multiply(left: Table, right: Table, without: int = 0) -> Table:
    """The product, summed over the variables with these fields."""
    shared, kept = left.scope & right.scope, (left.scope | right.scope) & ~without
    partners: dict[int, list[tuple[int, Entry]]] = {}
    for row, entry in right.rows.items():
        partners.setdefault(row & shared, []).append((row & kept, entry))

    rows: dict[int, Entry] = {}
    for row, entry in left.rows.items():
        for tail, other in partners.get(row & shared, ()):
            if (key := row & kept | tail) in rows:
                rows[key] += entry * other
            else:
                rows[key] = entry * other
        if len(rows) > MAX_ROWS:
            raise BayesSymError(f"this query needs a table of more than {MAX_ROWS:,} rows")
    return Table(kept, rows)


def contract(tables: Sequence[Table], without: int = 0) -> Table:
    """The product of several, small ones first, summed over the variables with these fields."""
    *others, last = sorted(tables, key=lambda table: len(table.rows)) or [UNIT]
    partial = others[0] if others else UNIT
    for table in others[1:]:
        partial = multiply(table, partial)
    return multiply(last, partial, without)

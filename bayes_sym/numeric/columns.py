"""Long lists of data, read a chunk at a time. What most formulas need of them is kept in one pass."""

import decimal
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, reduce
from itertools import combinations_with_replacement, count
from operator import mul
from typing import Any

from flint import fmpq, fmpq_mat, fmpz_mat

from bayes_sym.syntax.numbers import MAX_DIGITS
from bayes_sym.syntax.source import BayesSymError

CHUNK_ROWS = 512
"""Few enough that the rows are gone before the garbage collector looks at them."""
LONG = 100
"""A list with more values than this is held as a `Column`."""
WIDE = 10
"""From this many columns, one product of matrices is faster than a sum for each pair."""
MAX_PLACES = 40
MAX_DISTINCT = 1000
"""Rows are tallied for as long as no more than this many differ."""

Cells = list[Any]
"""Part of a column: all `int`, all `Decimal`, or the evaluator's own values, which are slower to add."""
Chunks = Callable[[], Iterator[Sequence[Cells]]]
"""Starts a pass over a table. Each chunk has the next cells of every column."""

EXACT = decimal.Context(
    prec=8 * MAX_DIGITS,
    Emax=8 * MAX_DIGITS,
    Emin=-8 * MAX_DIGITS,
    traps=[decimal.Inexact, decimal.InvalidOperation],
)


def value_of(cell: Any) -> Any:
    if type(cell) is Decimal:
        return fmpq(*cell.as_integer_ratio())
    return fmpq(cell) if type(cell) is int else cell


def _is_numeric(cells: Cells) -> bool:
    return type(cells[0]) in (int, Decimal) or set(map(type, cells)) == {fmpq}


def _times(first: Any, second: Any) -> Any:
    return map(mul, first, second, strict=False)


def _sum_of_products(columns: list[Cells]) -> Any:
    if len(columns) > 1 and {fmpq, Decimal} <= {type(cells[0]) for cells in columns}:
        columns = [list(map(value_of, cells)) for cells in columns]
    try:
        with decimal.localcontext(EXACT):
            return value_of(sum(reduce(_times, columns)))
    except decimal.DecimalException:
        raise BayesSymError(f"a sum of the data has more than {MAX_DIGITS:,} digits") from None


def _sum_within(chunk: Sequence[Cells], monomial: tuple[int, ...], group: tuple[tuple[int, Any], ...]) -> Any:
    columns = [chunk[position] for position in monomial]
    for position, value in group:
        matches = {cell: int(value_of(cell) == value) for cell in set(chunk[position])}
        columns.append(list(map(matches.__getitem__, chunk[position])))
    return _sum_of_products(columns)


def _gram(chunk: Sequence[Cells]) -> Any:
    """All sums of products of two columns at once, if the cells are whole numbers and short decimals."""
    if any(type(cells[0]) not in (int, Decimal) for cells in chunk):
        return None
    with suppress(decimal.DecimalException), decimal.localcontext(EXACT):
        # A sum has as many places as its finest term.
        places = max(0, *(-int(Decimal(sum(cells)).as_tuple().exponent) for cells in chunk))
        if places <= MAX_PLACES:
            unit = Decimal(10**places)
            whole = fmpz_mat([list(map(int, map(unit.__mul__, cells))) for cells in chunk])
            return fmpq_mat(whole * whole.transpose()) / 100**places
    return None


class Sheet:
    """Columns of one length."""

    def __init__(self, chunks: Chunks, width: int) -> None:
        self.chunks, self.length = chunks, 0
        self.numeric = set(range(width))
        self._marks: dict[tuple[int, str], tuple[Any, int]] = {}
        self._kept: dict[int, tuple[Any, ...]] = {}
        self._lock, self._cursor = threading.Lock(), _Cursor(chunks)
        monomials = (own for degree in (1, 2) for own in combinations_with_replacement(range(width), degree))
        self._sums: dict[tuple[Any, ...], Any] = dict.fromkeys(monomials, fmpq(0))
        for chunk in chunks():
            self._absorb(chunk)

    def _absorb(self, chunk: Sequence[Cells]) -> None:
        self.numeric = {position for position in self.numeric if _is_numeric(chunk[position])}
        gram = _gram(chunk) if len(self.numeric) == len(chunk) >= WIDE else None
        for monomial in filter(self.numeric.issuperset, self._sums):
            if gram is not None and len(monomial) == 2:
                self._sums[monomial] += gram[monomial]
            else:
                self._sums[monomial] += _sum_of_products([chunk[position] for position in monomial])
        for position in self.numeric:
            self._mark(position, chunk)
        self.length += len(chunk[0])

    @cached_property
    def tally(self) -> dict[int, int] | None:
        """A place of each different row, and how often it occurs. None if too many differ."""
        places: dict[tuple[Any, ...], int] = {}
        counts: Counter[tuple[Any, ...]] = Counter()
        start = 0
        for chunk in self.chunks():
            rows = list(zip(*chunk, strict=True))
            places.update(zip(rows, count(start), strict=False))
            counts.update(rows)
            start += len(rows)
            if len(counts) > MAX_DISTINCT:
                return None
        self._kept |= {place: tuple(map(value_of, row)) for row, place in places.items()}
        return {places[row]: times for row, times in counts.items()}

    def _mark(self, position: int, chunk: Sequence[Cells]) -> None:
        """Keep the rows with the least and the greatest value, and with the first fraction."""
        cells = chunk[position]
        found = {"least": min(cells), "greatest": max(cells)}
        if type(cells[0]) is not int and (position, "fraction") not in self._marks:
            found["fraction"] = next((cell for cell in cells if cell != cell.__floor__()), None)
        for kind, cell in found.items():
            value, (best, _) = value_of(cell), self._marks.get((position, kind), (None, 0))
            if cell is not None and (best is None or (value < best if kind == "least" else value > best)):
                place = cells.index(cell)
                self._marks[position, kind] = value, self.length + place
                self._kept[self.length + place] = tuple(value_of(own[place]) for own in chunk)
        self._kept = {place: self._kept[place] for _, place in self._marks.values()}

    def extremes(self, position: int) -> list[int]:
        """The rows that settle whether a column lies in a range, and whether it is whole."""
        return [place for (own, _), (_, place) in self._marks.items() if own == position]

    def total(self, monomial: tuple[int, ...], group: tuple[tuple[int, Any], ...] = ()) -> Any:
        """The sum of a product of columns, given in order, over the rows that have the values of a group."""
        if not group and not monomial:
            return fmpq(self.length)
        if (key := (*monomial, *group)) not in self._sums:
            self._sums[key] = sum(_sum_within(chunk, monomial, group) for chunk in self.chunks())
        return self._sums[key]

    def cell(self, place: int, position: int) -> Any:
        if place in self._kept:
            return self._kept[place][position]
        with self._lock:
            if place < self._cursor.start or self._cursor.process != os.getpid():
                self._cursor = _Cursor(self.chunks)
            return value_of(self._cursor.cell(place, position))


class _Cursor:
    """A pass that stops at the chunk last asked for. A forked process starts its own."""

    def __init__(self, chunks: Chunks) -> None:
        self.start, self.process = 0, os.getpid()
        self._rest = chunks()
        self._chunk: Sequence[Cells] = [[]]

    def cell(self, place: int, position: int) -> Any:
        while place >= self.start + len(self._chunk[0]):
            self.start, self._chunk = self.start + len(self._chunk[0]), next(self._rest)
        return self._chunk[position][place - self.start]


class Column(Sequence[Any]):
    """One column of a sheet or, with a range for its position, several as a list of vectors."""

    def __init__(self, sheet: Sheet, position: int | range) -> None:
        self.sheet, self.position = sheet, position

    def __len__(self) -> int:
        return self.sheet.length

    def __iter__(self) -> Iterator[Any]:
        for chunk in self.sheet.chunks():
            if isinstance(self.position, range):
                yield from map(list, zip(*(map(value_of, chunk[own]) for own in self.position), strict=True))
            else:
                yield from map(value_of, chunk[self.position])

    def __getitem__(self, place: Any) -> Any:
        places = range(self.sheet.length)[place]
        if isinstance(places, range):
            return [self[own] for own in places]
        if isinstance(self.position, range):
            return [self.sheet.cell(places, own) for own in self.position]
        return self.sheet.cell(places, self.position)

    @property
    def depth(self) -> int:
        return 2 if isinstance(self.position, range) else 1

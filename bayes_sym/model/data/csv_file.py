"""A CSV file as people save it. It is read a chunk at a time, and again if a formula needs its rows."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO

from sympy import Symbol

from bayes_sym.model.data.cells import Choices, Numbers, has_labels
from bayes_sym.model.data.matching import Field, fields, groups, heading_of, no_match, values_of
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.columns import CHUNK_ROWS, Cells, Sheet
from bayes_sym.syntax.source import BayesSymError

SEPARATORS = ",;\t| "
MAX_TITLE_LINES = 100
MAX_HEADER_LENGTH = 1_000_000

_NO_SEPARATOR = "\x1f"
"""For a file of one column, whose commas are in its numbers."""
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|mean|average|summe|gesamt|合計|平均", re.IGNORECASE)

Row = list[str]


class CsvFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._read: dict[tuple[Field, ...], dict[Symbol, Any]] = {}
        self._passes: dict[Symbol, _Pass] = {}

    @cached_property
    def _piped(self) -> bytes | None:
        """What cannot be read twice is kept."""
        return None if self.path.is_file() else self.path.read_bytes()

    @cached_property
    def _version(self) -> tuple[int, int]:
        return _stamp(self.path)

    @contextmanager
    def opened(self) -> Iterator[TextIO]:
        try:
            if self._piped is None and self._version != _stamp(self.path):
                raise BayesSymError(f"{self.path} has changed since it was read", hint="load the model again")
            raw = self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)
            with io.TextIOWrapper(raw, encoding="utf-8-sig", newline="") as file:
                yield file
        except UnicodeDecodeError:
            raise BayesSymError(f"{self.path} is not UTF-8 text", hint="save it as CSV UTF-8") from None
        except OSError as error:
            raise BayesSymError(f"cannot read {self.path}: {error.strerror}") from None
        except csv.Error as error:
            raise BayesSymError(
                f"{self.path} is not CSV: {error}", hint="look for a quote that is not closed"
            ) from None

    def read(self, graph: Graph) -> tuple[dict[Symbol, Any], list[str]]:
        layout = _Layout(self, graph)
        found, notes = fields(layout.header, graph)
        values: dict[Symbol, Any] = {}
        for group in groups(found, graph):
            if group not in self._read:
                others = [position for field in found if field not in group for position in field.positions]
                own = _Pass(layout, group, others, graph)
                sheet = Sheet(own.chunks, len(own.positions))
                if not sheet.length:
                    raise BayesSymError(
                        f"{self.path} has no values for {group[0].symbol.name}",
                        hint="put them under its heading",
                    )
                self._read[group] = values_of(group, sheet)
                self._passes |= {field.symbol: own for field in group}
            values |= self._read[group]
        return values, notes

    def place(self, symbol: Symbol, position: int) -> str:
        own = self._passes[symbol]
        return own.place(next(islice(own.numbered(), position, None))[0])


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _split(lines: Any, separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != _NO_SEPARATOR, strict=strict)


class _Layout:
    """The header is the first line, under any separator, that has the most names of the model."""

    def __init__(self, file: CsvFile, graph: Graph) -> None:
        self.file = file
        with file.opened() as text:
            lines = [text.readline(MAX_HEADER_LENGTH) for _ in range(MAX_TITLE_LINES)]
            readings = [
                (number, separator, next(_split([line], separator)))
                for number, line in enumerate(lines)
                for separator in (_NO_SEPARATOR, *(own for own in SEPARATORS if own in line))
                if any(map(str.isalpha, line))
            ]

        def merit(reading: tuple[int, str, Row]) -> tuple[bool, int, bool]:
            """Words with spaces between them are a title, unless they are all names."""
            number, separator, cells = reading
            names = sum(heading_of(cell, graph) is not None for cell in cells)
            if separator == " " and names < len(list(filter(None, cells))):
                return False, 0, False
            below = next((line for line in lines[number + 1 :] if line.strip(SEPARATORS + "\r\n")), "")
            under: Row = next(_split([below], separator), [])
            is_title = any(heading_of(cell, graph) and cell in cells for cell in under)
            return names > 0, names, not is_title

        if not readings or not merit(best := max(readings, key=merit))[0]:
            error = no_match(
                max((cells for _, own, cells in readings[:6] if own != " "), key=len, default=[]), graph
            )
            error.message = f"{file.path}: {error.message}"
            raise error
        self.line, self.separator, self.header = best

    @contextmanager
    def body(self) -> Iterator[Any]:
        """A reader of the rows under the header."""
        with self.file.opened() as text:
            for _ in range(self.line + 1):
                text.readline()
            yield _split(text, self.separator, strict=True)


class _Pass:
    """Reads columns of one length. The columns of other plates, beside them, may go on for longer."""

    def __init__(self, layout: _Layout, group: Sequence[Field], others: list[int], graph: Graph) -> None:
        self._layout, self._others = layout, others
        self._numbers = Numbers(layout.separator)
        self._readers: dict[int, Numbers | Choices] = {}
        for field in group:
            values = getattr(graph.variables.get(field.symbol), "values", None) or ()
            self._readers |= dict.fromkeys(
                field.positions, Choices(values) if has_labels(values) else self._numbers
            )
        self.positions = list(self._readers)

    def place(self, line: int) -> str:
        return f"{self._layout.file.path}, row {line}"

    def chunks(self) -> Iterator[list[Cells]]:
        """Rows are checked a chunk at a time. Only after a fault are they gone through for its line."""
        try:
            with self._layout.body() as reader:
                source, last = (row for _, row in self.numbered()) if self._others else reader, Row()
                while rows := list(islice(source, CHUNK_ROWS)):
                    chunk = None
                    if set(map(len, rows)) == {len(self._layout.header)}:
                        with suppress(BayesSymError):
                            chunk = self._converted(rows)
                    if chunk is None:
                        rows = [self._fitted(row) for row in rows if not self._is_blank(row)]
                    if rows:
                        yield chunk or self._converted(rows)
                        last = rows[-1]
                self._check_last(last)
        except BayesSymError as error:
            raise self._first_fault() or error from None

    def _converted(self, rows: list[Row]) -> list[Cells]:
        columns = {position: list(map(itemgetter(position), rows)) for position in self.positions}
        self._numbers.learn([cells for at, cells in columns.items() if self._readers[at] is self._numbers])
        return [self._readers[position].column(cells) for position, cells in columns.items()]

    def _is_blank(self, row: Row) -> bool:
        """A line of just `""` is how a file of one column holds a missing cell."""
        return not "".join(row).strip() and not (row == [""] and len(self._layout.header) == 1)

    def _fitted(self, row: Row) -> Row:
        width = len(self._layout.header)
        if any(map(str.strip, row[width:])):
            hint = "quote a cell that holds the separator, such as a number with a decimal comma"
            raise BayesSymError(f"there are {len(row)} cells under {width} headings", hint=hint)
        return row + [""] * (width - len(row))

    def _check_last(self, row: Row) -> None:
        for position, cell in enumerate(row):
            if position not in (*self.positions, *self._others) and _SUMMARY.fullmatch(cell.strip(" :")):
                problem = f"the last row, {cell.strip()!r}, looks like a summary and not an observation"
                raise BayesSymError(f"{self._layout.file.path}: {problem}", hint="delete or rename it")

    def numbered(self) -> Iterator[tuple[int, Row]]:
        """Each row that counts, with its line in the file."""
        with self._layout.body() as reader:
            gap = None
            for row in reader:
                line = self._layout.line + 1 + reader.line_num
                if self._is_blank(row):
                    continue
                if self._others and not any(
                    cell.strip() for at, cell in enumerate(row) if at in self._readers
                ):
                    gap = gap or (line, row)
                else:
                    yield from ([gap] if gap else [])
                    yield line, row

    def _first_fault(self) -> BayesSymError | None:
        for line, row in self.numbered():
            name = ""
            try:
                row = self._fitted(row)
                for position, reader in self._readers.items():
                    name = f"{self._layout.header[position].strip()} "
                    reader.cell(row[position])
            except BayesSymError as error:
                return BayesSymError(f"{self.place(line)}: {name}{error.message}", hint=error.hint)
        return None

"""Data that are in memory: a dict of lists and arrays, or a DataFrame."""

from collections.abc import Sequence
from typing import Any

from sympy import Symbol

from bayes_sym.model.data.matching import Field, fields, groups, values_of
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.values import PLAIN, read_value, sheet_of, unpacked
from bayes_sym.syntax.names import normalise
from bayes_sym.syntax.source import BayesSymError, did_you_mean


class Lists:
    def __init__(self, data: Any) -> None:
        self._is_table = hasattr(data, "columns")
        self._names = [str(name) for name, _ in data.items()]
        self._values = [_copied(values) for _, values in data.items()]
        self._read: dict[tuple[Field, ...], dict[Symbol, Any]] = {}

    def read(self, graph: Graph) -> tuple[dict[Symbol, Any], list[str]]:
        found, notes = fields(self._names, graph) if self._is_table else (self._by_key(graph), [])
        values: dict[Symbol, Any] = {}
        for group in groups(found, graph):
            if group not in self._read:
                self._read[group] = self._group(group, graph)
            values |= self._read[group]
        return values, notes

    def place(self, symbol: Symbol, position: int) -> str:
        return f"row {position + 1} of the data"

    def _by_key(self, graph: Graph) -> list[Field]:
        """A key, unlike a table's column, was typed for this model, so one that it lacks is a slip."""
        found: dict[Symbol, Field] = {}
        for position, written in enumerate(self._names):
            if (symbol := graph.names.get(name := normalise(written))) is None:
                raise BayesSymError(f"the model has no name {written}", hint=did_you_mean(name, graph.names))
            if not symbol.is_Symbol or symbol in found:
                raise BayesSymError(f"{written} has a value already", hint="keep one of the two")
            found[symbol] = Field(symbol, (position,), len(graph.axes.get(symbol, ())))
        return list(found.values())

    def _group(self, group: Sequence[Field], graph: Graph) -> dict[Symbol, Any]:
        split = {field: own for field in group if (own := self._columns(field))}
        flat = [field._replace(positions=tuple(range(len(own)))) for field, own in split.items()]
        columns = [column for own in split.values() for column in own]
        if len(set(map(len, columns))) > 1:
            sizes = (f"{field.symbol.name} has {len(own[0]):,}" for field, own in split.items())
            raise BayesSymError(f"lists on one plate differ in length: {', '.join(sizes)}")
        try:
            values = values_of(flat, sheet_of(columns, graph.labels)) if flat else {}
            others = (field for field in group if field not in split)
            return values | {f.symbol: read_value(self._values[f.positions[0]], graph.labels) for f in others}
        except BayesSymError:
            self._find_fault(group, graph)
            raise

    def _columns(self, field: Field) -> list[list[Any]]:
        """Nothing if the value is no table of plain cells."""
        own = [self._values[position] for position in field.positions]
        if field.rank not in (1, 2) or not all(isinstance(column, list) and column for column in own):
            return []
        if field.rank == 2 and len(own) == 1 and set(map(type, own[0])) == {list}:
            is_even = len(set(map(len, own[0]))) == 1
            own = list(map(list, zip(*own[0], strict=True))) if is_even else []
        elif field.rank == 2 and not self._is_table:
            return []
        return own if all(set(map(type, column)) <= PLAIN for column in own) else []

    def _find_fault(self, group: Sequence[Field], graph: Graph) -> None:
        for field in group:
            for own in (self._values[position] for position in field.positions):
                for row, cell in enumerate(own if isinstance(own, list) else [own]):
                    try:
                        read_value(cell, graph.labels)
                    except BayesSymError as error:
                        is_missing = str(cell) in ("None", "nan", "<NA>", "NaT", "")
                        problem = " is missing" if is_missing else f": {error.message}"
                        hint = "fill it in, or drop the row" if is_missing else error.hint
                        raise BayesSymError(
                            f"{self.place(field.symbol, row)}: {field.symbol.name}{problem}", hint=hint
                        ) from None


def _copied(values: Any) -> Any:
    """So that the caller may go on to change its own."""
    if hasattr(values, "__array__"):
        return unpacked(values)
    return list(values) if isinstance(values, (list, tuple, range)) else values

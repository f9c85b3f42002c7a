"""Which of a table's columns hold which of a model's names."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from sympy import Expr, Symbol

from bayes_sym.model.graph import Graph
from bayes_sym.numeric.columns import LONG, Column, Sheet
from bayes_sym.numeric.values import to_expr
from bayes_sym.syntax.names import normalise
from bayes_sym.syntax.source import BayesSymError, did_you_mean, either

_UNIT = re.compile(r"\s*(\(.*\)|\[\D*\])$")
_COMPONENT = re.compile(r"(.+?)[_.\[]?(?:\D+,_?)?(\d{1,6})\]?")


class Origin(Protocol):
    def read(self, graph: Graph) -> tuple[dict[Symbol, Any], list[str]]:
        """The values, and notes on how they were read."""

    def place(self, symbol: Symbol, position: int) -> str:
        """Where a member of a list stands, for a message."""


class Field(NamedTuple):
    """A name and its column or, if each row holds a vector, its columns."""

    symbol: Symbol
    positions: tuple[int, ...]
    rank: int
    """The number of its indices."""


def spelled(heading: str) -> str:
    """`Wait time (s)` is `Wait_time`."""
    plain = unicodedata.normalize("NFKC", heading).replace("\ufeff", "").strip()
    return normalise(re.sub(r"[\s-]+", "_", _UNIT.sub("", plain[:200])))


def find(name: str, graph: Graph) -> Symbol | None:
    """Letter case may differ for a variable or a list, if only one fits. So `n` is never the size `N`."""
    if name in graph.names:
        return graph.names[name]
    fitting = [
        symbol
        for own, symbol in graph.names.items()
        if own.casefold() == name.casefold() and (symbol in graph.variables or symbol in graph.axes)
    ]
    return fitting[0] if len(fitting) == 1 else None


def heading_of(heading: str, graph: Graph) -> tuple[Expr, int | None] | None:
    """The name that a column is for and, as in `phi_2`, which of its components."""
    name = spelled(heading)
    if (symbol := find(name, graph)) is not None:
        return symbol, None
    parts = _COMPONENT.fullmatch(name)
    if parts and len(graph.axes.get(symbol := find(parts[1], graph), ())) == 2:
        return symbol, int(parts[2])
    return None


def fields(headings: Sequence[str], graph: Graph) -> tuple[list[Field], list[str]]:
    """With a note on the columns that are left over."""
    columns: dict[Symbol, dict[int | None, int]] = {}
    unused = []
    exact = {spelled(heading) for heading in headings} & graph.names.keys()
    for position, heading in enumerate(headings):
        symbol, component = heading_of(heading, graph) or (None, None)
        if symbol is None or (symbol.is_Symbol and symbol.name in exact and spelled(heading) not in exact):
            unused += [heading.strip()] if heading.strip() else []
        elif not symbol.is_Symbol:
            raise BayesSymError(
                f"{heading} has a value in the model already", hint="remove its let, or the column"
            )
        elif columns.setdefault(symbol, {}).setdefault(component, position) != position:
            raise BayesSymError(f"two columns are for {symbol.name}", hint="remove or rename one")
    if not columns:
        raise no_match(headings, graph)
    found = [_field(symbol, own, graph) for symbol, own in columns.items()]
    names = either(unused[:10] + ["others"] * (len(unused) > 10), "and") if unused else ""
    return found, [f"The model has no name for the data's {names}."] * bool(unused)


def no_match(headings: Sequence[str], graph: Graph) -> BayesSymError:
    wanted = [s.name for s in graph.axes if s in graph.variables] or [s.name for s in graph.variables]
    guesses = (did_you_mean(spelled(heading), graph.names) for heading in headings[:50])
    hint = next(filter(None, guesses), f"put a name such as {either(wanted[:3] or ['x'])} above its column")
    return BayesSymError("no column has the name of one of the model's variables", hint=hint)


def _field(symbol: Symbol, columns: dict[Any, int], graph: Graph) -> Field:
    rank, name = len(graph.axes.get(symbol, ())), symbol.name
    if rank > 2:
        raise BayesSymError(f"{name} has {rank} indices, and a table only two", hint="give it with let")
    if None in columns:
        return Field(symbol, (columns[None],), rank)
    if max(columns) - min(columns) != len(columns) - 1 or min(columns) > 1:
        raise BayesSymError(
            f"the columns for {name} skip a number", hint=f"name them {name}1, {name}2 and so on"
        )
    return Field(symbol, tuple(columns[component] for component in sorted(columns)), rank)


def groups(found: list[Field], graph: Graph) -> list[tuple[Field, ...]]:
    """The fields that must have the same number of rows."""
    by_size: dict[Expr | None, tuple[Field, ...]] = {}
    for field in found:
        low, high = graph.axes[field.symbol][0] if field.rank else (0, 0)
        by_size[high - low] = (*by_size.get(high - low, ()), field)
    return list(by_size.values())


def values_of(group: Sequence[Field], sheet: Sheet) -> dict[Symbol, Any]:
    """The sheet has the group's columns in order. A short list is written out, as if it followed `let`."""
    values: dict[Symbol, Any] = {}
    start = 0
    for field in group:
        if not field.rank and sheet.length != 1:
            hint = f"for a column of observations, write {field.symbol.name}[n] ~ ... for n in 1..N"
            raise BayesSymError(
                f"{field.symbol.name} has one value, but its column has {sheet.length:,}", hint=hint
            )
        end = start + len(field.positions)
        column: Any = Column(sheet, range(start, end) if field.rank == 2 else start)
        if len(column) <= LONG:
            column = [list(map(to_expr, row)) if field.rank == 2 else to_expr(row) for row in column]
        values[field.symbol], start = column if field.rank else column[0], end
    return values

"""Observations from outside the model file: a CSV file, a DataFrame, or lists and arrays by name."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from flint import fmpq
from sympy import Expr, Symbol

from bayes_sym.algebra.logic import conjuncts, disjunction, for_all
from bayes_sym.algebra.nodes import Equal, ForAll, Label
from bayes_sym.algebra.traversal import free
from bayes_sym.model import domains
from bayes_sym.model.data.cells import has_labels
from bayes_sym.model.data.csv_file import CsvFile
from bayes_sym.model.data.lists import Lists
from bayes_sym.model.data.matching import Origin
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.balls import BALLS, precision
from bayes_sym.numeric.evaluate import decimal, holds
from bayes_sym.numeric.evaluator import Evaluator, look_up
from bayes_sym.numeric.values import Listing, Values, read_values, to_expr
from bayes_sym.syntax.source import BayesSymError


def read_data(data: Any) -> Data:
    """Nothing is read yet, because the model says which columns matter and what they hold."""
    if isinstance(data, (str, PathLike)):
        return Data(CsvFile(Path(data)))
    if not hasattr(data, "items"):
        raise BayesSymError("data must be a path, a DataFrame or a dict", hint='write data={"x": values}')
    return Data(Lists(data))


class Data:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin

    def given_to(self, graph: Graph) -> Graph:
        """The graph with these observations in place of its own."""
        found, notes = self._origin.read(graph)
        observed = {
            key: value for key, value in graph.observed.items() if getattr(key, "base", key) not in found
        }
        graph = replace(graph, observed={**observed, **found}, notes=(*graph.notes, *notes))
        wholes = {key: value for key, value in graph.observed.items() if key.is_Symbol}
        values = read_values(wholes, graph.axes, graph.labels)
        for condition in _demands(graph):
            if free(condition) & found.keys() and holds(condition, values) is False:
                raise self._fault(
                    condition, [symbol for symbol in found if symbol in free(condition)], values
                )
        return graph

    def _fault(self, condition: Expr, symbols: list[Symbol], values: Values) -> BayesSymError:
        """The error for the first row that fails."""
        hint = "correct the value, or the model"
        listing = values[symbols[0]]
        if not (isinstance(condition, ForAll) and isinstance(listing, Listing)):
            return BayesSymError(f"the data are impossible: the model needs `{condition}`", hint=hint)
        test = Evaluator(BALLS, values).function(condition.body, [condition.index])
        first = listing.starts[0]
        with precision(128):
            indices = map(fmpq, range(first, first + len(listing.items)))
            index = next((index for index in indices if test(index) is False), fmpq(first))
        cell = look_up(symbols[0], listing, [index])
        shown = (
            ""
            if isinstance(cell, list)
            else f" is {cell if isinstance(cell, Label) else decimal(to_expr(cell), 15)}, which"
        )
        place = self._origin.place(symbols[0], int(index.p) - first)
        return BayesSymError(
            f"{place}: {symbols[0].name}{shown} is impossible: the model needs `{condition.body}`", hint=hint
        )


def _demands(graph: Graph) -> Iterator[Expr]:
    """What the model asks of its variables and parameters."""
    yield from graph.conditions
    for variable in graph.variables.values():
        if variable.values and has_labels(variable.values):
            own = [disjunction(*(Equal(variable.member, value) for value in variable.values))]
        else:
            own = list(domains.support(variable))
        yield from (part for condition in own for part in conjuncts(for_all(condition, *variable.plates)))

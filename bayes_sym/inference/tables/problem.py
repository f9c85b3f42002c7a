"""Whether a request is a finite one, and what becomes of its observations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

from sympy import Expr, Symbol

from bayes_sym.algebra.logic import conjunction, disjunction
from bayes_sym.algebra.nodes import TRUE, Equal, Label, Less, Unequal
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.inference.request import Request
from bayes_sym.inference.tables.network import Network, NotFinite
from bayes_sym.inference.tables.table import Row
from bayes_sym.inference.tables.values import UNDEFINED, Value, is_formula, to_expr, to_value, undefined
from bayes_sym.model.graph import Variable
from bayes_sym.syntax.source import BayesSymError, did_you_mean, either

MAX_OPEN_ROWS = 4096
"""Conditions that are left open make the rows of a table. Past this many, they stay in a formula."""
MAX_ANSWER_ROWS = 200_000


@dataclass(frozen=True)
class Problem:
    request: Request
    variables: list[Variable]
    formulas: dict[Symbol, Expr]
    """The observed variables that are no axes of the tables, with their values."""
    open: list[Symbol]
    """The observed variables whose values the answer runs through."""
    evidence: Expr

    @classmethod
    def of(cls, request: Request) -> Problem:
        variables, given = request.relevant, request.given
        for variable in variables:
            finite = variable.values is not None or variable.definition is not None
            known = variable.symbol in given and variable.symbol not in request.targets
            if variable.plates or not (finite or known) or (variable.parents and not variable.proper):
                raise NotFinite
            if not variable.symbol.is_commutative and not known:
                raise NotFinite
        by_symbol = request.graph.variables
        if not all(target in by_symbol for target in request.targets):
            raise NotFinite
        if all(variable.values is None and variable.definition is None for variable in variables):
            raise NotFinite

        left_open = [by_symbol[symbol] for symbol, value in given.items() if value == symbol]
        listed = prod(len(variable.values or [0]) for variable in left_open) <= MAX_OPEN_ROWS
        formulas, axes, conditions = {}, [], []
        for symbol, value in given.items():
            variable = by_symbol[symbol]
            if variable.definition is None and (variable.values is None or (value == symbol and not listed)):
                formulas[symbol] = value
            elif value == symbol:
                axes.append(symbol)
            else:
                conditions.append(Equal(symbol, value))
        problem = cls(request, variables, formulas, axes, conjunction(*conditions, request.event))
        problem.check_labels(problem.evidence, request.weight)
        return problem

    @cached_property
    def network(self) -> Network:
        return Network(self.variables, self.formulas, self.evidence)

    def about(self, condition: Expr) -> Problem:
        """The same observations with another condition, and only the variables that these depend on."""
        improper = [variable.symbol for variable in self.variables if not variable.proper]
        variables = self.request.graph.ancestors([*free(condition), *self.formulas, *self.open, *improper])
        return replace(self, variables=variables, evidence=condition)

    @property
    def is_normalised(self) -> bool:
        """Whether the network's factors sum to 1 as they are."""
        unconditional = self.evidence == TRUE and not self.request.given
        return unconditional and all(variable.proper for variable in self.variables)

    def check_labels(self, *exprs: Expr) -> None:
        """Comparing a variable with a label that it lacks is a slip, not an event of probability zero."""
        for part in (part for expr in exprs for part in walk(expr) if isinstance(part, (Equal, Unequal))):
            for symbol, value in part.args, part.args[::-1]:
                variable = self.request.graph.variables.get(symbol)
                if variable is None or not variable.values or not value.is_Atom or free(value):
                    continue
                labelled = isinstance(value, Label) or all(isinstance(own, Label) for own in variable.values)
                if labelled and value not in variable.values:
                    names = list(map(str, variable.values[:20]))
                    hint = did_you_mean(str(value), names) or f"it can be {either(names)}"
                    raise BayesSymError(f"{symbol} cannot be {value}", hint=hint)

    def impossible(self) -> BayesSymError:
        observed = [Equal(symbol, value) for symbol, value in self.formulas.items() if value != symbol]
        condition = str(conjunction(*observed, self.evidence))
        named = f" {condition}" if len(condition) < 200 else ""
        return BayesSymError(f"the condition{named} has probability zero", hint="nothing follows from it")

    def presumes(self, totals: dict[Row, Value], rest: Value) -> tuple[Expr, ...]:
        """What the open conditions and the parameters must meet for the evidence to be possible.

        `totals` has its weight for each row of the open conditions, up to the factor `rest`.
        """
        if not totals or rest == 0:
            raise self.impossible()
        columns = [dict.fromkeys(column) for column in zip(*totals, strict=True)]
        if not any(map(is_formula, totals.values())) and len(totals) == prod(map(len, columns)):
            conditions = [
                disjunction(*(Equal(symbol, to_expr(value)) for value in column))
                for symbol, column in zip(self.open, columns, strict=True)
            ]
        else:
            rows = (conjunction(event(self.open, row), _positive(total)) for row, total in totals.items())
            conditions = [disjunction(*rows)]
        return tuple(condition for condition in (*conditions, _positive(rest)) if condition != TRUE)


def _positive(value: Value) -> Expr:
    return Less(to_expr(0), value) if is_formula(value) and free(value) else TRUE


def event(symbols: Iterable[Expr], row: Row) -> Expr:
    return conjunction(*(Equal(symbol, to_expr(value)) for symbol, value in zip(symbols, row, strict=True)))


def in_order(problem: Problem, symbols: Sequence[Symbol], rows: Iterable[Row]) -> list[Row]:
    """Rows of an answer: numbers rising, and labels as the model lists them."""
    rows = list(rows)
    if len(rows) > MAX_ANSWER_ROWS:
        raise BayesSymError(
            f"the answer would be a table of {len(rows):,} rows; the limit is {MAX_ANSWER_ROWS:,}",
            hint="ask about fewer variables at once",
        )
    ranks = []
    for symbol, column in zip(symbols, zip(*rows, strict=True), strict=False):
        if UNDEFINED in column:
            raise undefined(symbol)
        if any(map(is_formula, column)):  # two formulas may be one value
            raise NotFinite
        ordered: Iterable[Value] = dict.fromkeys(column)
        if not any(isinstance(value, str) for value in ordered):
            ordered = sorted(ordered)
        elif listed := problem.request.graph.variables[symbol].values:
            ordered = map(to_value, listed)
        ranks.append({value: rank for rank, value in enumerate(ordered)})
    return sorted(rows, key=lambda row: list(map(dict.__getitem__, ranks, row)))

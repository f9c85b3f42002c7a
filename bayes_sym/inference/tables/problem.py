"""Whether a request is a finite one, and what becomes of its observations."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from math import prod

from sympy import Expr, Symbol

from bayes_sym.algebra.logic import conjunction, disjunction
from bayes_sym.algebra.nodes import TRUE, Equal, Label, Less, Unequal
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.inference.request import Request
from bayes_sym.inference.tables.admission import NotFinite, is_finite
from bayes_sym.inference.tables.network import Network
from bayes_sym.inference.tables.table import Row
from bayes_sym.inference.tables.values import UNDEFINED, Value, is_symbolic, to_expr, to_value, undefined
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
    targets: list[Symbol]
    """Those whose values the answer runs through."""
    points: dict[Symbol, Expr]
    """The other targets, which are among the `formulas`: the answer is their density at these values."""
    names: Iterator[Expr]

    @classmethod
    def of(cls, request: Request, seen: Mapping[Symbol, Expr] | None = None) -> Problem:
        """With `seen`, the values of some targets, a target may be a point."""
        variables, given, by_symbol = request.relevant, request.given, request.graph.variables
        if not all(target in by_symbol for target in request.targets):
            raise NotFinite
        points = {} if seen is None else _points(request, seen)
        others = {variable.symbol for variable in variables if not is_finite(variable)}
        if len(others) == len(variables) or not others <= points.keys() | (given.keys() - request.targets):
            raise NotFinite
        if any(variable.plates or (variable.parents and not variable.proper) for variable in variables):
            raise NotFinite

        left_open = [by_symbol[symbol] for symbol, value in given.items() if value == symbol]
        listed = prod(len(variable.values or [0]) for variable in left_open) <= MAX_OPEN_ROWS
        formulas, axes, conditions = dict(points), [], []
        for symbol, value in given.items():
            if symbol in others or (value == symbol and not listed and by_symbol[symbol].definition is None):
                formulas[symbol] = value
            elif value == symbol:
                axes.append(symbol)
            else:
                conditions.append(Equal(symbol, value))
        targets = [target for target in request.targets if target not in points]
        names = (Label(name) for n in count(1) if (name := f"S_{n}") not in request.graph.names)
        problem = cls(
            request,
            variables,
            formulas,
            axes,
            conjunction(*conditions, request.event),
            targets,
            points,
            names,
        )
        problem.check_labels(problem.evidence, request.weight)
        return problem

    @cached_property
    def network(self) -> Network:
        return Network(self.variables, self.formulas, self.evidence, self.names)

    def about(self, condition: Expr) -> Problem:
        """The same observations with another condition, and only the variables that these depend on."""
        improper = [variable.symbol for variable in self.variables if not variable.proper]
        variables = self.request.graph.ancestors(
            [*free(condition), *self.formulas, *self.open, *self.targets, *improper]
        )
        return replace(self, variables=variables, evidence=condition)

    def evidence_alone(self) -> Problem:
        formulas = {symbol: value for symbol, value in self.formulas.items() if symbol not in self.points}
        alone = replace(self, formulas=formulas, targets=[], points={}).about(self.evidence)
        if not all(variable.symbol in formulas or is_finite(variable) for variable in alone.variables):
            raise NotFinite
        return alone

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
        if not any(map(is_symbolic, totals.values())) and len(totals) == prod(map(len, columns)):
            conditions = [
                disjunction(*(Equal(symbol, to_expr(value)) for value in column))
                for symbol, column in zip(self.open, columns, strict=True)
            ]
        else:
            rows = (conjunction(event(self.open, row), _positive(total)) for row, total in totals.items())
            conditions = [disjunction(*rows)]
        return tuple(condition for condition in (*conditions, _positive(rest)) if condition != TRUE)


def _points(request: Request, seen: Mapping[Symbol, Expr]) -> dict[Symbol, Expr]:
    """The targets that are continuous; or all the drawn ones, if a table of them would be too long."""
    drawn = [
        variable
        for variable in map(request.graph.variables.__getitem__, request.targets)
        if variable.density is not None and variable.symbol not in request.given
    ]
    if prod(len(variable.values or [0]) for variable in drawn) <= MAX_ANSWER_ROWS:
        drawn = [variable for variable in drawn if not is_finite(variable)]
    return {variable.symbol: seen.get(variable.symbol, variable.symbol) for variable in drawn}


def _positive(value: Value) -> Expr:
    return Less(to_expr(0), value) if is_symbolic(value) and free(value) else TRUE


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
        if any(map(is_symbolic, column)):  # two formulas may be one value
            raise NotFinite
        ordered: Iterable[Value] = dict.fromkeys(column)
        if not any(isinstance(value, str) for value in ordered):
            ordered = sorted(ordered)
        elif listed := problem.request.graph.variables[symbol].values:
            ordered = map(to_value, listed)
        ranks.append({value: rank for rank, value in enumerate(ordered)})
    return sorted(rows, key=lambda row: list(map(dict.__getitem__, ranks, row, strict=False)))

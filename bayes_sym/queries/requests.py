"""What a query's subjects and conditions ask of inference."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from sympy import Expr, S, Tuple

from bayes_sym.algebra.logic import conjunction, conjuncts
from bayes_sym.algebra.nodes import (
    TRUE,
    Applied,
    Condition,
    Element,
    Equal,
    Explicit,
    Indicator,
    Label,
    Named,
    owner,
)
from bayes_sym.algebra.traversal import free
from bayes_sym.inference.request import Request
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.syntax.source import BayesSymError


class Asking(NamedTuple):
    request: Request
    values: dict[Expr, Expr]
    """To put into the answer: those of targets, as in `p(x = 1/2)`, and of parameters, as in `p(x | q = 0)`."""


def _is_variable(expr: Expr, graph: Graph) -> bool:
    indices = expr.indices if isinstance(expr, Element) else ()
    return owner(expr) in graph.variables and not any(free(i) & graph.variables.keys() for i in indices)


def _assignment(item: Expr, graph: Graph) -> tuple[Expr, Expr] | None:
    """`name = value`, either way round, where the value is not random."""
    for subject, value in (item.args, item.args[::-1]) if isinstance(item, Equal) else ():
        is_parameter = subject.is_Symbol and not isinstance(subject, Label) and subject is item.args[0]
        if (is_parameter or _is_variable(subject, graph)) and not free(value) & graph.variables.keys():
            return subject, value
    return None


def conditioned(graph: Graph, query: Applied, conditions: Iterable[Expr] | None = None) -> Asking:
    """The request with the query's evidence, and nothing asked yet."""
    given: dict[Expr, Expr] = {}
    events, values = [], {}
    for item in conjuncts(*(query.given if conditions is None else conditions)):
        pair = _assignment(item, graph)
        if pair and owner(pair[0]) not in graph.variables:
            values[pair[0]] = pair[1]
        elif pair and given.get(pair[0], pair[0]) == pair[0]:
            given[pair[0]] = pair[1]
        elif pair:
            events.append(Equal(given[pair[0]], pair[1]))
        elif isinstance(item, Condition):
            events.append(item)
        elif _is_variable(item, graph):
            given.setdefault(item, item)
        elif free(item) & graph.variables.keys():
            raise BayesSymError(f"cannot condition on `{item}`", hint="name it with let, or give it a value")
    for subject, value in given.items():
        if value is subject and isinstance(seen := graph.observed.get(subject), Expr):
            given[subject] = seen
    return Asking(Request(graph, query, given=given, event=conjunction(*events)), values)


def asking(graph: Graph, query: Applied) -> Asking:
    """For `p(subjects | conditions)`, and the queries that are written like it."""
    request, values = conditioned(graph, query)
    targets, events = list[Expr](), list[Expr]()
    for item in conjuncts(*query.subjects):
        pair = _assignment(item, graph)
        if pair and _is_point(*pair, graph) and pair[0] not in (*targets, *request.given):
            targets.append(pair[0])
            values[pair[0]] = pair[1]
        elif pair and isinstance(pair[1], Tuple):
            raise BayesSymError(f"{pair[0]} stands twice in this query", hint="remove one of the two")
        elif isinstance(item, Condition):
            events.append(item)
        elif not _is_variable(item, graph):
            random = free(item) & graph.variables.keys()
            hint = "name it with let" if random else "give it a distribution, with ~"
            raise BayesSymError(f"`{item}` is not a random variable of the model", hint=hint)
        elif item in targets or item in request.given:
            raise BayesSymError(f"{item} stands twice in this query", hint="remove one of the two")
        else:
            targets.append(item)
    event = conjunction(*events)
    weight = S.One if event == TRUE else Indicator(event)
    return Asking(replace(request, targets=tuple(targets), weight=weight), values)


def _is_point(subject: Expr, value: Expr, graph: Graph) -> bool:
    """Whether `subject = value` asks for a density or a mass function there, and is no event to enumerate."""
    variable = graph.variables.get(owner(subject))
    if variable is None:
        return False
    if isinstance(value, (Tuple, Explicit, Named)) or not subject.is_commutative:
        return True
    return any(
        source.values is None and source.definition is None for source in _sources(variable.symbol, graph)
    )


def _sources(symbol: Expr, graph: Graph) -> Iterable[Variable]:
    """The drawn variables that one is, or is computed from."""
    seen, stack = set(), [symbol]
    while stack:
        if (symbol := stack.pop()) not in seen:
            seen.add(symbol)
            variable = graph.variables[symbol]
            yield variable
            stack += variable.parents if variable.definition is not None else ()

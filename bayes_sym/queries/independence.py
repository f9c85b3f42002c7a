"""Whether variables are independent: by the graph if that settles it, else by the numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, count, islice, product

from sympy import Expr, S, Symbol, Tuple

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjunction, conjuncts, negation
from bayes_sym.algebra.nodes import (
    FALSE,
    TRUE,
    Applied,
    Array,
    Condition,
    Element,
    Equal,
    Explicit,
    Indicator,
    Slice,
    Unequal,
    columns,
    rows,
)
from bayes_sym.algebra.traversal import free, substitute, walk
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase
from bayes_sym.inference.tables import infer_finite
from bayes_sym.inference.unrolling import restated, unrolled
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.numeric.evaluate import holds
from bayes_sym.numeric.values import from_expr
from bayes_sym.queries.factorisation import Pair, factorises
from bayes_sym.queries.separation import separated
from bayes_sym.syntax.source import BayesSymError

MAX_PAIRS = 12
"""Of single variables from two sets, to be tried for a short counterexample."""


def independent(graph: Graph, query: Applied) -> Derivation:
    """`TRUE`, `FALSE`, or the condition on the parameters. Its first note is the reason."""
    sides = [_parts(side) for side in query.subjects]
    if len(sides) < 2:
        raise BayesSymError("independent takes two variables", hint="write independent(x, y | z)")
    for part in (part for side in sides for part in side if graph.variables.keys().isdisjoint(free(part))):
        raise BayesSymError(f"{part} is not random", hint="independence is between random variables")
    evidence = _evidence(graph, query)
    if any(isinstance(part, Condition) for part in query.given):
        infer_finite(evidence)  # which refuses what cannot happen
    found = []
    for place, first in enumerate(sides[:-1]):  # mutually: each of all those after it
        found.append(_between(evidence, first, [part for side in sides[place + 1 :] for part in side]))
        if found[-1].formula == FALSE:
            return found[-1]
    return Derivation(
        conjunction(*(part.formula for part in found)),
        lambda: [step for part in found for step in part.steps],
        tuple(condition for part in found for condition in part.needs),
        notes=tuple(note for part in found for note in part.notes),
    )


def _parts(side: Expr) -> list[Expr]:
    if isinstance(side, (Tuple, Explicit)):
        return [part for item in side.args for part in _parts(item)]
    return [side]


def _is_named(graph: Graph, expr: Expr) -> bool:
    """Whether it is a variable or some members of a plate."""
    if isinstance(expr, Element) and expr.base in graph.variables:
        is_random = not graph.variables.keys().isdisjoint(free(Tuple(*expr.indices)))
        return len(expr.indices) <= len(graph.variables[expr.base].plates) and not is_random
    return expr in graph.variables


def _evidence(graph: Graph, query: Applied) -> Request:
    given, events = {}, []
    for part in query.given:
        if not isinstance(part, Condition):
            given[part] = part
        elif (
            isinstance(part, Equal)
            and _is_named(graph, part.args[0])
            and given.get(part.args[0]) is None
            and graph.variables.keys().isdisjoint(free(part.args[1]))
        ):
            given[part.args[0]] = part.args[1]
        else:
            events.append(part)
    return Request(graph, query, given=given, event=conjunction(*events))


def _between(evidence: Request, first: list[Expr], second: list[Expr]) -> Derivation:
    graph, given = evidence.graph, evidence.query.given
    words = f"every path between {_slots(first)} and {_slots(second)} in the model's graph is blocked"
    words += (f" given {_slots(given)}" if given else "") + " (d-separation)"
    blocked = Derivation(TRUE, notes=(Phrase(words, *first, *second, *given),))
    if separated(graph, first, second, given):
        return blocked
    apart = [Unequal(*pair) for pair in combinations(_indices(graph, [*first, *second, *given]), 2)]
    if apart and separated(replace(graph, conditions=(*graph.conditions, *apart)), first, second, given):
        return replace(blocked, needs=Facts(graph.conditions).prune(apart))
    if (found := _by_members(evidence, first, second, blocked)) is not None:
        return found
    if (values := _small_sizes(graph, [*first, *second, *given])) is not None:
        sized = replace(graph, observed={**graph.observed, **values})
        found = _by_members(replace(evidence, graph=sized), first, second, blocked)
        if found is not None and found.formula == FALSE:
            note = Phrase("this is with {}", conjunction(*(Equal(*item) for item in values.items())))
            return replace(found, notes=(*found.notes, note))
    raise BayesSymError(
        "the graph does not make these independent, and their densities could not be compared",
        hint="give the parameters values, or compare p(x, y) with p(x) * p(y) in a check",
    )


def _slots(parts: Sequence[Expr]) -> str:
    return ", ".join(["{}"] * len(parts))


def _indices(graph: Graph, parts: Sequence[Expr]) -> list[Expr]:
    """Those of the single members that a query names, unless they are random or bound."""
    allowed = free(Tuple(*parts)) - graph.variables.keys()
    indices = (index for part in walk(Tuple(*parts)) if isinstance(part, Element) for index in part.indices)
    return list(dict.fromkeys(i for i in indices if not isinstance(i, Slice) and free(i) <= allowed))


def _small_sizes(graph: Graph, parts: Sequence[Expr]) -> dict[Symbol, Expr] | None:
    """Values for the open indices and sizes: what fails for them does not hold in general."""
    plates = (plate for variable in graph.ancestors(free(Tuple(*parts))) for plate in variable.plates)
    sizes = {symbol for plate in plates for symbol in free(plate.high)} & set(graph.parameters)
    named = [index for index in _indices(graph, parts) if index.is_Symbol and index not in sizes]
    for size in range(max(len(named), 2), 6) if sizes or named else ():
        values = dict(zip(named, map(S, count(1)), strict=False)) | dict.fromkeys(sizes, S(size))
        numbers = {symbol: from_expr(value) for symbol, value in values.items()}
        if all(holds(condition, numbers) is not False for condition in graph.conditions):
            return values
    return None


def _by_members(
    evidence: Request, first: list[Expr], second: list[Expr], blocked: Derivation
) -> Derivation | None:
    graph, lets = _with_lets(evidence.graph, [*first, *second, *evidence.given])
    first, second = ([lets.get(part, part) for part in side] for side in (first, second))
    given = {lets.get(part, part): lets.get(value, value) for part, value in evidence.given.items()}
    request = replace(evidence, graph=graph, targets=(*first, *second), given=given)
    if (flat := unrolled(request)) is None:
        return None
    members = flat.plates.members
    first, second = (
        [s for part in side for s in members.of(part, members.sizes)] for side in (first, second)
    )
    if separated(flat.request.graph, first, second, [*flat.request.given, *conjuncts(flat.request.event)]):
        return blocked
    for pair, is_whole in _pairs(replace(flat.request, targets=()), first, second):
        found = factorises(pair)
        if found is not None and (is_whole or found.formula == FALSE):
            return _renamed(flat.restore(found), {symbol: part for part, symbol in lets.items()})
    return None


def _pairs(evidence: Request, first: list[Symbol], second: list[Symbol]) -> Iterator[tuple[Pair, bool]]:
    if len(first) + len(second) > 2:
        for one, other in islice(product(first, second), MAX_PAIRS):
            yield Pair(evidence, (one,), (other,)), False
    yield Pair(evidence, tuple(first), tuple(second)), True


def _with_lets(graph: Graph, parts: Sequence[Expr]) -> tuple[Graph, dict[Expr, Symbol]]:
    """The graph with a variable for each formula or event."""
    variables, lets = dict(graph.variables), {}
    for part in (part for part in parts if not _is_named(graph, part)):
        definition = Indicator(part) if isinstance(part, Condition) else part
        name = f"({part})"
        symbol = lets[part] = Symbol(name) if part.is_commutative else Array(name, rows(part), columns(part))
        parents = tuple(own for own in graph.variables if own in free(part))
        discrete = isinstance(part, Condition) or all(graph.variables[own].discrete for own in parents)
        variables[symbol] = Variable(symbol, parents, definition=definition, discrete=discrete)
    return replace(graph, variables=variables) if lets else graph, lets


def _renamed(found: Derivation, parts: dict[Expr, Expr]) -> Derivation:
    """With the formulas and events in the places of their variables."""
    for symbol, part in list(parts.items()):
        if isinstance(part, Condition):
            parts |= {
                Equal(symbol, S.One): part,
                Equal(symbol, S.Zero): negation(part),
                symbol: Indicator(part),
            }
    return restated(found, lambda expr: substitute(expr, parts))

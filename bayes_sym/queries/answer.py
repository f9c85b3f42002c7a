"""The answer to what follows `derive`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sympy import Expr

from bayes_sym.algebra.deadline import deadline
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import FALSE, TRUE, Condition, Label, Points
from bayes_sym.algebra.tidy import balanced, formula, tidy
from bayes_sym.algebra.traversal import free
from bayes_sym.inference.steps import Derivation, Phrase, Step, merged
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.binding import bind, worked_out
from bayes_sym.numeric.evaluate import holds
from bayes_sym.queries.expressions import Queries
from bayes_sym.queries.reading import Query
from bayes_sym.queries.result import Result
from bayes_sym.syntax.source import BayesSymError, located
from bayes_sym.syntax.tree import Tree
lazy from bayes_sym.model.unroll import check_chains
lazy from bayes_sym.queries.densities import normalised


def answer(graph: Graph, written: Tree) -> Result:
    queries = Queries(graph)
    with located(written.span), deadline():
        try:
            query = queries.read(written)
            value = queries.resolve(query)
            if len(queries.answers) == 1 and query in queries.answers:
                derivation = queries.answers[query]
            else:
                derivation = queries.with_values(_combined(queries, query, value), query)
        except ZeroDivisionError:
            raise BayesSymError("this divides by zero") from None
    if derivation.needs:
        doubtful = (need for need in derivation.needs if free(need) or not holds(need))
        needs = (balanced(need) if free(need) else bind(need, {}) for need in doubtful)
        derivation = replace(derivation, needs=Facts(graph.conditions).prune(needs))
    return Result(graph, written.span.text, query, derivation)


def prepare(graph: Graph) -> Graph:
    """The graph, checked as far as that takes inference."""
    check_chains(graph)
    with deadline():
        return normalised(graph)


def _combined(queries: Queries, query: Expr, value: Expr) -> Derivation:
    known = Facts([*queries.graph.conditions, *queries.needs, *queries.presumes])
    parts = queries.derivations
    if isinstance(query, Query):
        result = value
    elif not free(value):
        result = worked_out(value)
    elif isinstance(value, Condition):
        result = {True: TRUE, False: FALSE, None: value}[known.decide(value)]
    elif not isinstance(value, Expr) or isinstance(value, (Label, Points)):
        result = value
    else:
        result = formula(value, known, known) if value.is_commutative else tidy(value, known)

    def steps() -> Iterator[Step]:
        yield from merged(part.steps for part in parts)
        yield Step(query, "=", result, Phrase("put the answers together") if parts else None)

    notes: Iterable[Phrase] = (note for part in parts for note in part.notes)
    return Derivation(result, steps, queries.needs, queries.presumes, tuple(notes))

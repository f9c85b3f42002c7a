"""A query with its answer: all that a renderer or a checker needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sympy import Expr

from bayes_sym.algebra.traversal import free, walk
from bayes_sym.inference.steps import Derivation, Phrase
from bayes_sym.model.graph import Graph
from bayes_sym.queries.reading import MOMENTS, Query
from bayes_sym.queries.separation import separated

MAX_EXAMINED = 12
"""With more conditions than this, nobody expects each to matter."""


@dataclass(frozen=True)
class Result:
    graph: Graph
    text: str
    """The query as it was typed."""
    query: Expr
    """The query as a formula over `Applied` nodes."""
    derivation: Derivation
    """Its formula has the observed values in it already."""

    @cached_property
    def notes(self) -> tuple[Phrase, ...]:
        """The derivation's own, and one for each condition that the graph shows to have no bearing."""
        idle = (condition for query in walk(self.query) for condition in _idle(self.graph, query))
        remarks = (Phrase("{} has no bearing on this answer", condition) for condition in dict.fromkeys(idle))
        return (*self.derivation.notes, *remarks)


def _idle(graph: Graph, query: Expr) -> Iterator[Expr]:
    if not isinstance(query, Query) or query.name not in ("p", "P", "mode", *MOMENTS):
        return
    for place, condition in enumerate(query.given if len(query.given) <= MAX_EXAMINED else ()):
        if graph.variables.keys().isdisjoint(free(condition)):
            ancestors = graph.ancestors(free(query))
            formulas = (v.density if v.definition is None else v.definition for v in ancestors)
            if not any(free(condition) & free(own) for own in (*query.subjects, *formulas)):
                yield condition
        elif separated(graph, query.subjects, [condition], query.given[:place] + query.given[place + 1 :]):
            yield condition

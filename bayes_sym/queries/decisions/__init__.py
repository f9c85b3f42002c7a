"""Bayes decisions: the decision with the least expected loss, where it changes, and what it costs.

`posing` builds a `Problem`. `intervals` solves it along one number, and `comparisons` states it as
inequalities otherwise. `rules` reads the decisions from either, and `costs` adds up what `rates` measures.
"""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Expr

from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step, merged
from bayes_sym.queries.decisions import costs, rules
from bayes_sym.queries.decisions.posing import pose

_ANSWERS = {
    "boundary": rules.boundary,
    "regions": rules.regions,
    "decide": rules.decide,
    "logistic": rules.logistic,
    "risk": costs.risk,
    "error": costs.error,
    "confusion": costs.confusion,
}


def decision(name: str, request: Request) -> Derivation:
    problem = pose(request)
    own = _ANSWERS[name](problem)
    parts = [*problem.sources, own]

    def written(expr: Expr) -> Expr:
        return substitute(expr, problem.written)

    def steps() -> Iterator[Step]:
        yield from merged(source.steps for source in problem.sources)
        for step in own.steps:
            yield replace(
                step, left=None if step.left is None else written(step.left), right=written(step.right)
            )

    # The features' supports are `own`'s to state: no one class's holds for all.
    presumes = [c for part in problem.sources for c in part.presumes if not free(c) & problem.unseen]
    return Derivation(
        written(own.formula),
        steps,
        conjuncts(*(need for part in parts for need in part.needs)),
        conjuncts(*presumes, *map(written, own.presumes)),
        tuple(Phrase(note.template, *map(written, note.formulas)) for note in own.notes),
    )

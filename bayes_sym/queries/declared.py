"""What a family declares of itself, for a distribution that was derived."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import Cases
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import free, unfold
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.numeric.binding import bind
from bayes_sym.syntax.source import BayesSymError


def known_of(request: Request, density: Derivation) -> Facts:
    """What holds wherever a derived distribution does."""
    valid = getattr(density.formula, "requires", None)
    return Facts([*request.graph.conditions, *density.needs, *density.presumes, *filter(None, [valid])])


def declared(request: Request, density: Derivation, what: str) -> Derivation | None:
    """The `mean` or the `variance`. None if the family does not say."""
    distribution = density.formula
    if (formula := getattr(distribution.family, what)) is None:
        return None
    facts, value, needs = known_of(request, density), distribution.fill(formula), density.needs
    if isinstance(value, Cases):
        [(condition, value)] = value.pieces
        if facts.decide(condition) is False:
            message = f"the {what} does not exist: a {distribution.family.name} has one only if `{condition}`"
            raise BayesSymError(message, hint="ask for the median, or an interval")
        needs = conjuncts(*needs, *facts.prune([condition]))
    value = tidy(value, facts.with_(*needs)) if free(value) else bind(unfold(value), {})

    def steps() -> Iterator[Step]:
        yield from density.steps
        yield Step(
            request.query, "=", value, Phrase(f"the {what} of a {distribution.family.name} distribution")
        )

    return replace(density, formula=value, explain=steps, needs=needs)

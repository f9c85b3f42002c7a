"""What a family declares of itself, for a distribution that was derived."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Expr, Symbol

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import cases, conjunction, conjuncts, disjunction, negation
from bayes_sym.algebra.nodes import Cases
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.families.titles import spelled
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.numeric.binding import worked_out
from bayes_sym.syntax.source import BayesSymError


def known_of(request: Request, density: Derivation) -> Facts:
    """What holds wherever a derived distribution does."""
    valid = getattr(density.formula, "requires", None)
    return Facts([*request.graph.conditions, *density.needs, *density.presumes, *filter(None, [valid])])


def _covered(value: Cases) -> Expr:
    guards = value.args[::2]
    return conjunction() if any(negation(guard) in guards for guard in guards) else disjunction(*guards)


def declared(request: Request, density: Derivation, what: str) -> Derivation | None:
    """The `mean`, the `variance` or the `mode`. None if the family does not say."""
    distribution = density.formula
    if (formula := getattr(distribution.family, what)) is None:
        return None
    facts, value, needs = known_of(request, density), distribution.fill(formula), density.needs
    if isinstance(value, Cases):
        pieces = [piece for piece in value.pieces if facts.decide(piece[0]) is not False]
        if not pieces and what == "mode":
            return None
        if not pieces:
            condition = (formula if isinstance(formula, Cases) else value).args[0]
            named = {own: Symbol(own.name) for own in free(condition)}
            given = sorted(f"{own.name} = {distribution.fill(own)}" for own in named)
            message = (
                f"the {what} does not exist: a {distribution.family.name} has one only if "
                f"`{substitute(condition, named)}`, and {' and '.join(given)}"
            )
            raise BayesSymError(message, hint="ask for the median, or an interval")
        if len(pieces) == 1:
            needs, value = conjuncts(*needs, *facts.prune([pieces[0][0]])), pieces[0][1]
        else:
            value = cases((conjunction(*facts.prune([c])), tidy(own, facts.with_(c))) for c, own in pieces)
            needs = conjuncts(*needs, *facts.prune([_covered(value)]))
    value = tidy(value, facts.with_(*needs)) if free(value) else worked_out(value)

    def steps() -> Iterator[Step]:
        yield from density.steps
        yield Step(
            request.query,
            "=",
            value,
            Phrase(spelled(f"the {what} of a {distribution.family.name} distribution")),
        )

    return replace(density, formula=value, explain=steps, needs=needs)

"""What the best decisions cost: `risk`, `error` and `confusion`."""

from collections.abc import Iterator, Mapping, Sequence

from sympy import Expr, S, Tuple

from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import Explicit
from bayes_sym.inference.steps import Derivation, Phrase, Step, merged
from bayes_sym.numeric.binding import bind
from bayes_sym.queries.decisions import explanation
from bayes_sym.queries.decisions.posing import chosen
from bayes_sym.queries.decisions.problem import Problem
from bayes_sym.queries.decisions.rates import Rates
from bayes_sym.syntax.source import BayesSymError


def risk(problem: Problem) -> Derivation:
    return _average(problem, problem.losses, "each loss times its probability")


def error(problem: Problem) -> Derivation:
    """Of one class, or of all. To reject is no error."""
    if problem.classes[0] not in problem.losses:
        raise BayesSymError("the decisions are actions, and none is right or wrong", hint="ask for the risk")
    if (truth := chosen(problem.request)) is None:
        wrong = {made: [S(int(made != own)) for own in problem.classes] for made in problem.classes}
        return _average(problem, wrong, "the probability of a wrong decision")
    rates = Rates(problem)
    formula = _given(problem, rates, truth, [made for made in problem.classes if made != truth])
    return _answer(problem, rates, formula, "the probability of a wrong decision in this class")


def confusion(problem: Problem) -> Derivation:
    rates = Rates(problem)
    rows = (
        Tuple(*(_given(problem, rates, truth, [made]) for made in problem.losses))
        for truth in problem.classes
    )
    legend = Phrase(
        "the rows are the classes {} and the columns the decisions {}",
        Tuple(*problem.classes),
        Tuple(*problem.losses),
    )
    return _answer(problem, rates, Explicit(*rows), "the probability of each decision in each class", legend)


def _given(problem: Problem, rates: Rates, truth: Expr, decisions: Sequence[Expr]) -> Expr:
    """The probability of some decisions, in one class."""
    place = problem.classes.index(truth)
    if problem.weights[place] == 0:
        raise BayesSymError(f"{problem.subject} = {truth} has probability zero, so it has no error rate")
    share = rates.total({(place, made): S.One for made in decisions})
    return (
        share
        if problem.generative
        else bind(share / rates.total({(place, made): S.One for made in problem.losses}), {})
    )


def _average(problem: Problem, losses: Mapping[Expr, Sequence[Expr]], reason: str) -> Derivation:
    rates = Rates(problem)
    amounts = {
        (place, made): own[place] * prior
        for made, own in losses.items()
        for place, prior in enumerate(problem.priors)
    }
    formula = rates.total(amounts, is_risk=losses is problem.losses)
    return _answer(problem, rates, formula, reason, losses=losses)


def _answer(
    problem: Problem,
    rates: Rates,
    formula: Expr,
    reason: str,
    *notes: Phrase,
    losses: Mapping[Expr, Sequence[Expr]] | None = None,
) -> Derivation:
    needs = [need for source in rates.sources for need in source.needs]
    remarks = {(own.template, own.formulas): own for source in rates.sources for own in source.notes}

    def steps() -> Iterator[Step]:
        yield from explanation.comparing(problem, solving=True)
        yield from merged(source.steps for source in rates.sources)
        yield from explanation.adding(problem, rates, losses, formula, Phrase(reason))

    return Derivation(formula, steps, conjuncts(*needs), notes=(*notes, *remarks.values()))

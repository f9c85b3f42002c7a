"""The best decision by inequalities in the features, in any dimension and for any parameters."""

from collections.abc import Iterator
from itertools import combinations
from math import prod

from sympy import Add, Expr, Mul, S, log

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjunction, disjunction, negation
from bayes_sym.algebra.nodes import FALSE, TRUE, Applied, AtMost, Equal, Less, Points, Trace, Transpose
from bayes_sym.algebra.statistics import outer
from bayes_sym.algebra.terms import Term, terms
from bayes_sym.algebra.traversal import contains, free
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.inference.steps import Phrase
from bayes_sym.numeric.binding import bind
from bayes_sym.numeric.cases import signed
from bayes_sym.numeric.ratios import log_ratio, spelled
from bayes_sym.queries.decisions.problem import Problem


def _single(weight: Expr, facts: Facts) -> Term | None:
    found = [terms(factor, facts) for factor in Mul.make_args(weight)]
    return prod((own[0] for own in found), start=Term()) if all(len(own) == 1 for own in found) else None


def log_odds(problem: Problem, above: Expr, below: Expr) -> Expr | None:
    """`log(above / below)` as a sum, if both are products on one support."""
    first, second = (_single(own, problem.known) for own in (above, below))
    if first is None or second is None or set(first.conditions) != set(second.conditions):
        return None
    facts, ratio = problem.known.with_(*first.conditions), (first / second).on(())
    # A constant that may vanish has no log.
    if not all(free(base) & {*problem.symbols} or facts.positive(base) for base in ratio.powers):
        return None
    # Factors of unknown sign stay under one log: their product is positive.
    doubtful = Term(S.One if ratio.number > 0 else S.NegativeOne)
    doubtful *= Term(powers={base: own for base, own in ratio.powers.items() if not facts.nonnegative(base)})
    statistics = log_ratio(ratio, doubtful, problem.symbols, facts)
    x, *others = problem.symbols
    if doubtful.powers:
        return spelled(statistics) + log(doubtful.formula, evaluate=False)
    if others or x.is_commutative or not statistics.keys() <= {S.One, x, outer(x)} or len(statistics) == 1:
        return spelled(statistics)
    parts = []
    for statistic, stem in (outer(x), "W"), (x, "w"), (S.One, "b"):
        if (value := statistics.get(statistic, S.Zero)) != 0:
            value = (
                problem.name(stem, _factored(value), len(problem.losses) > 2)
                if free(value)
                else bind(value, {})
            )
            word = {"W": lambda c: Transpose(x) * c * x, "w": lambda c: Transpose(c) * x}.get(stem)
            parts.append(Trace(word(value)) if word else value)
    return Add(*parts)


def _factored(value: Expr) -> Expr:
    """`Σ⁻¹ (μ₁ - μ₂)`, where the terms all start with one matrix."""
    parts = [part.args_cnc() for part in Add.make_args(value)]
    if not value.is_Add or any(len(word) < 2 or word[0] != parts[0][1][0] for _, word in parts):
        return value
    return parts[0][1][0] * Add(*(Mul(*scalars, *word[1:]) for scalars, word in parts))


def discriminant(problem: Problem, decision: Expr, other: Expr) -> Expr:
    """A formula that is positive where the one decision costs less than the other."""
    savings = problem.savings(decision, other)
    parts = [saving * weight for saving, weight in zip(savings, problem.weights, strict=True)]
    sides = {
        problem.known.sign(saving): part for saving, part in zip(savings, parts, strict=True) if part != 0
    }
    is_pair = (
        problem.features
        and len(set(supports(problem))) == 1
        and sides.keys() == {1, -1}
        and sum(part != 0 for part in parts) == 2
    )
    if is_pair and (odds := log_odds(problem, sides[1], -sides[-1])) is not None:
        return odds
    return Add(*parts)


def relation(problem: Problem, gain: Expr, kind: type[Expr]) -> Expr:
    """`0 < gain`, `0 <= gain` or `gain = 0`."""
    if not free(gain):
        return bind(kind(S.Zero, gain), {})
    condition = signed(gain, {Less: {1}, AtMost: {0, 1}, Equal: {0}}[kind])
    if not free(gain) & {*problem.symbols}:
        return {True: TRUE, False: FALSE, None: condition}[problem.known.decide(condition)]
    if contains(gain, (Distribution, Tabulated, Applied)):
        return condition
    return Equal(gain, S.Zero) if kind is Equal else kind(S.Zero, gain)


class Comparisons:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.gains = {pair: discriminant(problem, *pair) for pair in combinations(problem.losses, 2)}

    def _beats(self, decision: Expr, other: Expr, ties: bool) -> Expr:
        if (decision, other) in self.gains:
            return relation(self.problem, self.gains[decision, other], AtMost if ties else Less)
        return negation(self._beats(other, decision, not ties))

    def regions(self) -> dict[Expr, Expr]:
        decisions = list(self.problem.losses)
        return {
            own: conjunction(
                *(self._beats(own, other, (own, other) in self.gains) for other in decisions if other != own)
            )
            for own in decisions
        }

    def boundary(self) -> Expr:
        """Where two decisions tie, and no third is better."""

        def ties() -> Iterator[Expr]:
            for pair, gain in self.gains.items():
                if free(gain) & {*self.problem.symbols}:
                    thirds = (
                        self._beats(pair[0], own, True) for own in self.problem.losses if own not in pair
                    )
                    yield conjunction(relation(self.problem, gain, Equal), *thirds)

        return disjunction(*ties())

    def notes(self) -> Iterator[Phrase]:
        """Of a tie for the best that no feature breaks."""
        for (first, second), gain in self.gains.items():
            if relation(self.problem, gain, Equal) == TRUE and self.regions()[first] != FALSE:
                yield Phrase("the decisions {} cost the same", Points(first, second))


def supports(problem: Problem) -> list[Expr]:
    """Where each class's density may be positive."""
    return [
        conjunction(
            *(
                disjunction(*(conjunction(*term.conditions) for term in terms(factor, problem.known)))
                for factor in Mul.make_args(density)
            )
        )
        for density in problem.densities
    ]

"""How often each class meets each decision. Risks, errors and the confusion matrix are sums of these."""

from collections.abc import Mapping
from dataclasses import replace

from sympy import Add, Expr, S, erfc

from bayes_sym.algebra.logic import conjunction, guarded
from bayes_sym.algebra.nodes import FALSE, TRUE, Binder, Equal, Integral, Min, Named, Sum, Whole
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.terms import extreme
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import contains, free, substitute
from bayes_sym.families.family import Distribution
from bayes_sym.inference.integration import Over, integrate
from bayes_sym.inference.steps import Derivation
from bayes_sym.numeric.binding import worked_out
from bayes_sym.numeric.line import EVERYWHERE, Line, Run, mapped
from bayes_sym.queries.decisions.comparisons import Comparisons, supports
from bayes_sym.queries.decisions.intervals import Intervals
from bayes_sym.queries.decisions.masses import mass
from bayes_sym.queries.decisions.posing import conditional
from bayes_sym.queries.decisions.problem import Problem
from bayes_sym.queries.decisions.sufficient import reduced
from bayes_sym.syntax.source import BayesSymError

MAX_CELLS = 20_000
MAX_NESTED = 2
"""Features that are integrated over, round the one that is solved for."""
MAX_UNORDERED = 12
"""With parameters, a sum over this many values of a count is shorter than the cases of its threshold."""

Amounts = Mapping[tuple[int, Expr], Expr]
"""A factor for each class's place and decision."""


class Rates:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.sources: list[Derivation] = []
        """What the totals so far rest on, beyond the problem."""

    def total(self, amounts: Amounts, is_risk: bool = False) -> Expr:
        """The sum of each amount times the mass of the class's density where the decision is made."""
        amounts = {key: amount for key, amount in amounts.items() if amount != 0}
        found = self._total(self.problem, amounts, is_risk) if amounts else S.Zero
        return found if free(found) or contains(found, Named) else worked_out(found)

    def _total(self, problem: Problem, amounts: Amounts, is_risk: bool) -> Expr:
        if not problem.features:
            return _pointwise(problem, amounts, is_risk)
        if reduction := reduced(problem):
            self.sources.append(reduction[1])
        problem = reduction[0] if reduction else problem.by_entries()
        if any(feature.kind == "other" and not feature.values for feature in problem.features):
            return self._by_inference(self.problem, amounts)
        is_short = problem.has_parameters and problem.cell_count <= MAX_UNORDERED
        if problem.cell_count == 1 or (problem.is_line and not is_short):
            return self._integrated(problem, amounts, is_risk)
        if problem.cell_count > MAX_CELLS:
            message = f"the features have {problem.cell_count:,} settings, and the limit is {MAX_CELLS:,}"
            raise BayesSymError(message, hint="give some of them values, or leave them out")
        return Add(*(self._total(cell, amounts, is_risk) for _, cell in problem.cells()))

    def _integrated(self, problem: Problem, amounts: Amounts, is_risk: bool) -> Expr:
        """The last feature, a real one if there is any, is solved for. The others are held meanwhile."""
        features = tuple(sorted(problem.features, key=lambda feature: feature.kind == "real"))
        known = problem.known.with_(*(Whole(own.symbol) for own in features[:-1] if own.kind == "count"))
        try:
            found, left = (
                self._along(replace(problem, features=features, known=known), amounts),
                features[:-1],
            )
        except Unsolved:
            found, left = _pointwise(problem, amounts, is_risk), features
        if len(left) > (1 if left == features else MAX_NESTED) and not problem.is_unspecified:
            message = "this is an integral over several features, which has no formula and takes too long"
            raise BayesSymError(message, hint="give some of the features values, or leave them out")
        for symbol, kind, _ in reversed(left):
            if kind == "real" and left != features and not contains(found, (erfc, Binder, Distribution)):
                found = tidy(integrate(found, Over(symbol, False, problem.known, proper=True)), problem.known)
            else:
                found = (Sum if kind == "count" else Integral)(found, symbol, *EVERYWHERE)
        return found

    def _along(self, problem: Problem, amounts: Amounts) -> Expr:
        intervals = Intervals(problem)

        def work(line: Line, runs: list[Run]) -> Expr:
            runs = mapped(runs, lambda places: [intervals.decisions[place] for place in places[:1]])
            return Add(
                *(
                    amount * mass(problem.densities[place], line, low, high, intervals.abbreviated)
                    for low, high, made in runs
                    for (place, decision), amount in amounts.items()
                    if decision in made
                )
            )

        found = intervals.formula(work)
        self.sources.append(Derivation(found, notes=tuple(intervals.notes())))
        return found

    def _by_inference(self, problem: Problem, amounts: Amounts) -> Expr:
        """Each region is an event in a vector or a plate."""
        regions, parts = Comparisons(problem).regions(), []
        for (place, decision), amount in amounts.items():
            truth, event = problem.classes[place], substitute(regions[decision], problem.written)
            if problem.generative:
                source = conditional(problem.request, [], {problem.subject: truth}, event)
            else:
                source = conditional(
                    problem.request, [], {}, conjunction(Equal(problem.subject, truth), event)
                )
            self.sources.append(source)
            parts.append(amount * source.formula)
        return Add(*parts)


def _pointwise(problem: Problem, amounts: Amounts, is_risk: bool) -> Expr:
    inside = supports(problem) if problem.features else [TRUE] * len(problem.classes)
    if all(own.is_Rational for own in problem.expected):
        regions = {list(problem.losses)[problem.expected.index(min(problem.expected))]: TRUE}
    elif is_risk:
        return (
            Min(*problem.expected)
            if problem.features
            else extreme(Min, [tidy(own, problem.known) for own in problem.expected], problem.known)
        )
    else:
        regions = Comparisons(problem).regions()
    return Add(
        *(
            guarded(conjunction(inside[place], regions.get(made, FALSE)), amount * problem.densities[place])
            for (place, made), amount in amounts.items()
        )
    )

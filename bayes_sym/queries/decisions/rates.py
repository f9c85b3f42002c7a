"""How often each class meets each decision. The risk, the errors and the confusion matrix are sums of these."""

from __future__ import annotations

from collections.abc import Mapping

from sympy import Add, Expr, S

from bayes_sym.algebra.logic import conjunction, guarded
from bayes_sym.algebra.nodes import FALSE, TRUE, Equal, Integral, Min, Sum
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.terms import extreme
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import free, substitute, unfold
from bayes_sym.inference.steps import Derivation
from bayes_sym.numeric.binding import bind
from bayes_sym.numeric.line import EVERYWHERE, Line, Run, mapped
from bayes_sym.queries.decisions.comparisons import Comparisons
from bayes_sym.queries.decisions.gaussian import projected
from bayes_sym.queries.decisions.intervals import Intervals
from bayes_sym.queries.decisions.masses import mass
from bayes_sym.queries.decisions.posing import conditional
from bayes_sym.queries.decisions.problem import Problem
from bayes_sym.syntax.source import BayesSymError

MAX_CELLS = 20_000

Amounts = Mapping[tuple[int, Expr], Expr]
"""A factor for each class's place and decision."""


class Rates:
    def __init__(self, problem: Problem) -> None:
        self.reduced, self.distance = projected(problem) or (problem.by_entries(), None)
        self.sources: list[Derivation] = []
        """What the totals so far rest on, beyond the problem."""

    def total(self, amounts: Amounts, is_risk: bool = False) -> Expr:
        """The sum of each amount times the mass of the class's density where the decision is made."""
        problem = self.reduced
        amounts = {key: amount for key, amount in amounts.items() if amount != 0}
        if any(feature.kind == "other" and not feature.values for feature in problem.features):
            found = self._by_inference(problem, amounts)
        else:
            found = substitute(self._total(problem, amounts, is_risk), problem.written) if amounts else S.Zero
        return found if free(found) else bind(unfold(found), {})

    def _total(self, problem: Problem, amounts: Amounts, is_risk: bool) -> Expr:
        """Finite features are gone through, the last of the others is solved for, and the rest are integrated."""
        if not problem.features:
            return _pointwise(problem, amounts, is_risk)
        if any(feature.values for feature in problem.features) and not problem.is_line:
            if problem.cell_count > MAX_CELLS:
                message = f"the features have {problem.cell_count:,} settings, and the limit is {MAX_CELLS:,}"
                raise BayesSymError(message, hint="give some of them values, or leave them out")
            return Add(*(self._total(cell, amounts, is_risk) for _, cell in problem.cells()))
        try:
            found, left = self._along(problem, amounts), problem.features[:-1]
        except Unsolved:
            found, left = _pointwise(problem, amounts, is_risk), problem.features
        for feature in reversed(left):
            found = (Sum if feature.kind == "count" else Integral)(found, feature.symbol, *EVERYWHERE)
        return found

    def _along(self, problem: Problem, amounts: Amounts) -> Expr:
        intervals = Intervals(problem)

        def work(line: Line, runs: list[Run]) -> Expr:
            parts = (
                amount * mass(problem.densities[place], line, low, high)
                for low, high, made in mapped(
                    runs, lambda places: [intervals.decisions[p] for p in places[:1]]
                )
                for (place, decision), amount in amounts.items()
                if decision in made
            )
            return Add(*parts)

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
            guarded(regions.get(made, FALSE), amount * problem.densities[place])
            for (place, made), amount in amounts.items()
        )
    )

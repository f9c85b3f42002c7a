"""Putting observed values into a derivation."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from sympy import Expr

from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import FALSE, Element, owner
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.binding import Binding
from bayes_sym.numeric.values import read_values
from bayes_sym.syntax.source import BayesSymError


def observations(graph: Graph, named: Iterable[Expr]) -> dict[Expr, Any]:
    """The model's values for its parameters, and for those of its variables that a query names."""
    named = set(map(owner, named))
    return {
        subject: value
        for subject, value in graph.observed.items()
        if owner(subject) in named or owner(subject) not in graph.variables
    }


def observe(
    derivation: Derivation, graph: Graph, values: Mapping[Expr, Any], label: Expr | None = None
) -> Derivation:
    """The steps stay general, and a last one puts the values in. It needs a label if they change what is asked."""
    exprs = (derivation.formula, *derivation.needs, *derivation.presumes)
    if not values or not any(map(free, exprs)):
        return derivation
    members = {subject: value for subject, value in values.items() if isinstance(subject, Element)}
    wholes = {subject: value for subject, value in values.items() if subject not in members}
    binding = Binding(read_values(wholes, graph.axes, graph.labels))

    def bound(expr: Expr) -> Expr:
        return binding.formula(substitute(expr, members))

    def checked(conditions: Iterable[Expr], problem: str, hint: str) -> tuple[Expr, ...]:
        left = []
        for condition in conditions:
            if (result := bound(condition)) == FALSE:
                raise BayesSymError(problem.format(condition), hint=hint)
            left.append(result)
        return conjuncts(*left)

    about_values = [condition for condition in graph.conditions if free(condition) & binding.values.keys()]
    checked(about_values, "the model needs `{}`, which these values do not meet", "correct the values")
    presumes = checked(
        derivation.presumes,
        "what is given has probability zero: it needs `{}`",
        "correct the observed values",
    )
    needs = checked(
        derivation.needs,
        "there is no answer at these values: it holds only if `{}`",
        "the posterior may be improper, or the moment or the estimate may not exist",
    )
    formula = bound(derivation.formula)

    def steps() -> Iterable[Step]:
        yield from derivation.steps
        if formula != derivation.formula and derivation.steps:
            left = None if derivation.steps[-1].right == derivation.formula else derivation.formula
            yield Step(left if label is None else label, "=", formula, Phrase("put in the values"))

    return replace(derivation, formula=formula, explain=steps, needs=needs, presumes=presumes)

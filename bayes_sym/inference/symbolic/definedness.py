"""A logarithm or a root of a random quantity must make sense wherever the query takes it."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Expr, Mul, S, log

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjunction, conjuncts
from bayes_sym.algebra.nodes import Binder, Indicator, Less
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.inference.request import Request
from bayes_sym.inference.symbolic.posterior import posterior
from bayes_sym.model import domains
from bayes_sym.syntax.source import BayesSymError


def _arguments(expr: Expr) -> Iterator[Expr]:
    """Those that must not be negative."""
    if isinstance(expr, log) or (expr.is_Pow and expr.exp.is_Rational and not expr.exp.is_Integer):
        yield expr.args[0]


def require_defined(request: Request) -> None:
    """The facts settle most arguments. For another, the probability that it is negative is worked out."""
    graph, relevant = request.graph, request.relevant
    formulas = [request.weight, request.event, *(v.definition for v in relevant if v.definition is not None)]
    bound = {part.index for own in formulas for part in walk(own) if isinstance(part, Binder)}
    bound |= {plate.variable for variable in relevant for plate in variable.plates}
    found = dict.fromkeys(argument for own in formulas for part in walk(own) for argument in _arguments(part))
    for argument in found:
        if graph.variables.keys().isdisjoint(free(argument)) or bound & free(argument):
            continue
        if Facts([*graph.conditions, *map(domains.almost_surely, relevant)]).nonnegative(argument):
            continue

        def is_clear(condition: Expr, argument: Expr = argument) -> bool:
            return not any(own == argument for part in walk(condition) for own in _arguments(part))

        guards = [part.args[0] for part in Mul.make_args(request.weight) if isinstance(part, Indicator)]
        negative = conjunction(Less(argument, S.Zero), *filter(is_clear, conjuncts(*guards)))
        given = {s: value for s, value in request.given.items() if not _reaches(request, s, argument)}
        event = conjunction(
            *(c for c in conjuncts(request.event) if is_clear(c) and not _reaches(request, c, argument))
        )
        chance = posterior(
            replace(request, targets=(), weight=Indicator(negative), given=given, event=event, names={})
        )
        if Facts([*graph.conditions, *chance.presumes]).positive(chance.formula) or (
            chance.formula != 0 and not free(chance.formula)
        ):
            hint = f"add `{argument} > 0` after the bar, or take its abs"
            raise BayesSymError(f"`{argument}` can be negative, and then has no logarithm or root", hint=hint)


def _reaches(request: Request, expr: Expr, argument: Expr) -> bool:
    """Whether it rests on a `let` that takes the logarithm or root."""
    lets = (v.definition for v in request.graph.ancestors(free(expr)) if v.definition is not None)
    return any(
        own == argument for definition in lets for part in walk(definition) for own in _arguments(part)
    )

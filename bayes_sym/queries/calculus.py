"""The derivatives, limits, integrals and series that a query writes out."""

from collections.abc import Iterable
from itertools import islice

import sympy
from flint import fmpq
from sympy import Expr, S

from bayes_sym.algebra.calculus import derivative, leading_power
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import between, whole_between
from bayes_sym.algebra.nodes import Applied, Binder, Cases, Named, Sum, Unequal
from bayes_sym.algebra.rational import factors
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.terms import canonical
from bayes_sym.algebra.tidy import formula, tidy
from bayes_sym.algebra.traversal import contains, free, substitute, unfold
from bayes_sym.inference.integration import Divergent, Over, integrate
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.budget import within
from bayes_sym.numeric.evaluate import ball
from bayes_sym.numeric.export import through_sympy
from bayes_sym.numeric.samples import samples
from bayes_sym.syntax.source import BayesSymError

SECONDS = 3.0
FAR = 10**24
"""A limit from SymPy is checked this far out, or one over this far from its point."""


def carried_out(expr: Expr, graph: Graph, conditions: Iterable[Expr]) -> Derivation:
    facts = Facts([*graph.conditions, *conditions])
    needs: list[Expr] = []
    try:
        if isinstance(expr, Binder):
            value, reason = _integral(expr, facts, needs), "sum" if isinstance(expr, Sum) else "integrate"
        elif expr.name == "diff":
            value, reason = tidy(derivative(*expr.subjects), facts), "differentiate"
        else:
            value, reason = _limit(facts, needs, *expr.subjects), "the leading terms"
    except Unsolved:
        raise BayesSymError(
            f"this {'derivative' if expr.name == 'diff' else 'limit'} was not found"
        ) from None
    except Divergent:
        raise BayesSymError(f"this {'series' if isinstance(expr, Sum) else 'integral'} diverges") from None
    return Derivation(value, lambda: [Step(expr, "=", value, Phrase(reason))], tuple(needs))


def _integral(expr: Binder, facts: Facts, needs: list[Expr]) -> Expr:
    index, low, high = expr.plate
    outside = Facts(c for c in facts.conditions if index not in free(c))
    over = Over(index, isinstance(expr, Sum), outside, searching=True, needs=needs)
    if over.discrete:
        body = Cases(whole_between(low, index, high), expr.body)
    else:
        reverse = (
            S.Zero
            if (low.is_infinite and low < 0) or (high.is_infinite and high > 0)
            else Cases(between(high, index, low), expr.body)
        )
        body = Cases(between(low, index, high), expr.body) - reverse
    return formula(integrate(body, over), outside.with_(*needs), outside.with_(*needs))


def _limit(facts: Facts, needs: list[Expr], body: Expr, variable: Expr, end: Expr) -> Expr:
    if end is S.NegativeInfinity:
        body, end = substitute(body, {variable: -variable}), S.Infinity
    body = canonical(unfold(body, Named, frozenset({variable})), facts)
    if variable not in free(body):
        return body
    if (found := leading_power(body, variable, end, facts)) and variable not in free(found[0]):
        coefficient, order = found
        leading = (
            leading_power(base, variable, end, facts)
            for base, power in factors(body)[1].items()
            if power < 0 or order < 0
        )
        needs += facts.prune(Unequal(own, S.Zero) for own, _ in filter(None, leading))
        if order >= 0:
            return S.Zero if order else coefficient
        above = facts.sign(variable - end) == 1 or end.is_infinite or order % 2 == 0
        if above and (sign := facts.sign(coefficient)):
            return sign * S.Infinity
        raise Unsolved
    if (
        contains(body, (Binder, Applied))
        or (value := within(SECONDS, _searched, body, variable, end, facts.conditions)) is None
    ):
        raise Unsolved
    return value


def _searched(body: Expr, variable: Expr, end: Expr, conditions: tuple[Expr, ...]) -> Expr | None:
    """SymPy's limit, if the formula comes near to it from each side that the conditions allow."""
    facts, symbols = Facts(conditions), free(body) | free(end)
    side = "-" if facts.side(variable - end) == -1 else "+"
    value = through_sympy(
        lambda *own: sympy.limit(*own, side), (body, variable, end), filter(facts.positive, symbols)
    )
    if value is None:
        return None
    sides = [side for side in (1, -1) if facts.side(variable - end) != -side]
    step = sympy.Dummy("t")
    places = [step] if end.is_infinite else [end + side / step for side in sides]
    points = [point | {step: fmpq(FAR)} for point in islice(samples(symbols - {variable}, conditions), 3)]
    gaps = (
        ball(substitute(body, {variable: place}) - value, point, 20) for place in places for point in points
    )
    return value if points and all(abs(gap) < 1e-6 for gap in gaps) else None

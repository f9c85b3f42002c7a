"""Whether a formula is a density: for `is_density`, and for the densities that a model writes out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from sympy import Expr, S, Symbol

from bayes_sym.algebra import nodes
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.identity import is_zero
from bayes_sym.algebra.logic import between, cases, conjunction, conjuncts, for_all, guarded
from bayes_sym.algebra.nodes import FALSE, TRUE, Applied, AtMost, Element, Equal, Less, Whole
from bayes_sym.algebra.rational import order
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.terms import terms
from bayes_sym.algebra.tidy import formula
from bayes_sym.algebra.traversal import contains, free, is_open, substitute, walk
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.inference.integration import Divergent, Over, integrate
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.inference.symbolic.factors import stand_in
from bayes_sym.model import domains
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.numeric.cases import explore
from bayes_sym.numeric.evaluate import ball, holds
from bayes_sym.numeric.line import EVERYWHERE
from bayes_sym.numeric.samples import samples
from bayes_sym.numeric.signs import Solver
from bayes_sym.numeric.values import to_expr
from bayes_sym.syntax.source import BayesSymError, located

TRIALS = 40


def total(
    density: Expr,
    points: Sequence[Symbol],
    facts: Facts,
    needs: list[Expr],
    random: frozenset[Expr] = frozenset(),
) -> Expr:
    """Its integral over the points, or its sum over those that are whole. Raises `Divergent`."""
    counts = {point for point in points if Whole(point) in walk(density)}
    for point in reversed(points):
        over = Over(point, point in counts, facts.with_(*needs), random=random.union(points), needs=needs)
        density = formula(integrate(density, over), over.facts.with_(*needs), over.facts.with_(*needs))
    return density


def is_nonnegative(density: Expr, facts: Facts) -> bool:
    """True only if its form shows it."""
    return all(facts.with_(*term.conditions).nonnegative(term.formula) for term in terms(density, facts))


def _negative_at(density: Expr, points: Sequence[Symbol], facts: Facts) -> Expr | None:
    """A place where it is below 0, as a condition; `FALSE` if there is none, and None if that is not known."""
    if is_nonnegative(density, facts):
        return FALSE
    if free(density) == {points[0]} and points[0].is_commutative:
        solver = Solver(points[0], Whole(points[0]) in walk(density))
        with suppress(Unsolved):
            (runs,) = explore(
                lambda case: tuple(solver.line(case).test(Less(density, S.Zero), *EVERYWHERE)), Facts()
            ).results
            below = next((run for run in runs if run.value), None)
            if below or solver.is_certain:
                return (
                    between(
                        below.low,
                        points[0],
                        below.high - int(solver.discrete),
                        AtMost if solver.discrete else Less,
                    )
                    if below
                    else FALSE
                )
    return _witness(Less(density, S.Zero), facts)


def _witness(condition: Expr, facts: Facts) -> Expr | None:
    """Values at which a condition holds."""
    if contains(condition, (nodes.Array, Element)):
        return None
    for point in islice(samples(free(condition), facts.conditions), TRIALS):
        if holds(condition, point):
            return conjunction(*(Equal(symbol, to_expr(value)) for symbol, value in point.items()))
    return None


def _is_one(value: Expr, facts: Facts) -> bool | None:
    """A total that stays an integral is 1 if it agrees to 20 digits."""
    if value == 1 or (not is_open(value) and is_zero(value - 1, facts)):
        return True
    if contains(value, (nodes.Array, Element)):
        return None
    points = list(islice(samples(free(value), facts.conditions), 2 if is_open(value) else TRIALS))
    return all(abs(ball(value, point, 70) - 1) < 1e-20 for point in points) if points else None


def is_density(graph: Graph, query: Applied) -> Derivation:
    body, *support = query.subjects
    names = free(conjunction(*support) if support else body)
    points = sorted(names - set(graph.parameters) or names, key=order)
    if not points:
        raise BayesSymError("is_density needs a variable", hint="write is_density(2 * x, 0 < x < 1)")
    density, needs = guarded(conjunction(*support), body), list[Expr]()
    facts = Facts(c for c in graph.conditions if free(c).isdisjoint(points))
    left = density
    for point in reversed(points):
        left = (nodes.Sum if Whole(point) in walk(density) else nodes.Integral)(left, point, *EVERYWHERE)
    try:
        value = total(density, points, facts, needs)
    except Divergent:
        value = S.Infinity
    facts = facts.with_(*needs)
    is_one, negative = value is not S.Infinity and _is_one(value, facts), _negative_at(density, points, facts)
    if negative not in (None, FALSE):
        verdict, reason = FALSE, Phrase("it is negative where {}", negative)
    elif is_one is False:
        verdict, reason = FALSE, Phrase("its total is {}, not 1", value)
    elif is_one and negative == FALSE:
        verdict, reason = TRUE, Phrase("it is never negative, and its total is 1")
    else:
        doubt = "its total is 1" if is_one is None else "it is ever negative"
        raise BayesSymError(
            f"it could not be decided whether {doubt}", hint="give numbers for the parameters"
        )
    steps = [Step(left, "=", value, Phrase("its total")), Step(query, "=", verdict, reason)]
    return Derivation(verdict, lambda: steps, tuple(needs))


def normalised(graph: Graph) -> Graph:
    """Each `Density` is checked, and each `Kernel` with random parents is divided by its total."""
    variables, conditions = dict(graph.variables), list(graph.conditions)
    for symbol, variable in graph.variables.items():
        if variable.density is None or symbol != (variable.jointly or (symbol,))[0]:
            continue
        found = domains.branches(variable.density, variable.member)
        if all(isinstance(part, (Distribution, Tabulated, Applied)) for _, part in found):
            continue
        if variable.proper or variable.parents:
            with located(variable.span):
                density, proper = _Written(graph, variable, conditions).checked(found)
            for own in variable.jointly or (symbol,):
                variables[own] = replace(variables[own], density=density, proper=proper)
    return (
        replace(graph, variables=variables, conditions=tuple(conditions))
        if variables != graph.variables
        else graph
    )


class _Written:
    """A variable whose density is a formula."""

    def __init__(self, graph: Graph, variable: Variable, conditions: list[Expr]) -> None:
        self.variable, self.conditions, self.random = variable, conditions, frozenset(graph.variables)
        own = [graph.variables[symbol] for symbol in variable.jointly or (variable.symbol,)]
        self.points = {v.member: stand_in(v.symbol) if v.plates else v.symbol for v in own}
        above = (v for v in graph.ancestors(variable.parents) if v not in own)
        self.facts = Facts([*conditions, *map(domains.almost_surely, above)])
        for plate in variable.plates:
            self.facts = self.facts.inside(plate)

    def checked(self, found: list[tuple[Expr, Expr]]) -> tuple[Expr, bool]:
        variable, parts = self.variable, []
        for guard, part in found:
            if isinstance(part, (Distribution, Tabulated, Applied)):
                parts.append((guard, part))
                continue
            try:
                parts.append((guard, self._checked(part, self.facts.with_(guard), guard)))
            except Divergent:
                if variable.proper:
                    raise BayesSymError(
                        "this density has no finite integral", hint="write it as a Kernel"
                    ) from None
                if guard != TRUE:
                    message = "an improper Kernel in one case makes the odds between the cases arbitrary"
                    raise BayesSymError(message, hint="give this case a proper prior") from None
                return variable.density, False
        return variable.density if variable.proper else cases(parts), True

    def _checked(self, part: Expr, facts: Facts, guard: Expr) -> Expr:
        density, points, needs = substitute(part, self.points), list(self.points.values()), list[Expr]()
        value = total(density, points, facts, needs, self.random)
        if isinstance(value, nodes.Cases) and len(value.args) == 2 and not free(value.args[0]) & self.random:
            needs, value = [*needs, value.args[0]], value.args[1]
        self.conditions += conjuncts(*(for_all(need, *self.variable.plates) for need in needs))
        facts = facts.with_(*needs)
        if not self.variable.proper:
            support, body = part.args if isinstance(part, nodes.Cases) else (TRUE, part)
            return guarded(support, body / value)
        if _is_one(value, facts) is False:
            raise BayesSymError(
                f"this density has the total `{value}`, not 1", hint="divide by that, or write it as a Kernel"
            )
        if free(density) <= self.random.union(points) and (
            place := _negative_at(density, points, facts)
        ) not in (None, FALSE):
            raise BayesSymError(
                f"this density is negative where `{place}`", hint="correct it, or narrow its support"
            )
        return part

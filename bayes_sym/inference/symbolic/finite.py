"""A variable with a few listed values, among continuous ones."""

from collections.abc import Mapping

from sympy import Add, Dummy, Expr, S

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import Cases, Indicator, Vector, rows
from bayes_sym.algebra.rational import simplify
from bayes_sym.algebra.tidy import without_common
from bayes_sym.algebra.traversal import free, rewrite, substitute
from bayes_sym.families.discrete import BERNOULLI
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.families.multivariate import CATEGORICAL
from bayes_sym.model import domains
from bayes_sym.model.graph import Variable

MAX_LISTED = 12
"""A count with more values is summed as a formula."""


def _own(variable: Variable) -> list[Expr]:
    return (
        [part for _, part in domains.branches(variable.density, variable.member)] if variable.density else []
    )


def is_listed(variable: Variable) -> bool:
    if variable.values is None:
        return False
    return len(variable.values) <= MAX_LISTED or any(isinstance(part, Tabulated) for part in _own(variable))


def categories(variable: Variable) -> Expr | None:
    """How many values a `Categorical(pi)` has."""
    own = (part for part in _own(variable) if isinstance(part, Distribution) and part.family is CATEGORICAL)
    return next((rows(part.arguments["pi"]) for part in own), None)


def at(expr: Expr, point: Expr, value: Expr, facts: Facts) -> Expr:
    """With the value in it, and the cases that this settles taken."""

    def rule(part: Expr) -> Expr:
        if isinstance(part, Tabulated) and not free(part.point):
            return part.masses.get(part.point, S.Zero)
        if isinstance(part, Distribution) and part.family is BERNOULLI and part.point in (0, 1):
            return part.arguments["p"] if part.point == 1 else 1 - part.arguments["p"]
        if (
            isinstance(part, Indicator)
            and not free(part)
            and (verdict := facts.decide(part.args[0])) is not None
        ):
            return S(int(verdict))
        if isinstance(part, Cases) and not any(map(free, part.args[::2])):
            verdicts = [facts.decide(guard) for guard in part.args[::2]]
            if None not in verdicts:
                return part.pieces[verdicts.index(True)][1] if True in verdicts else S.Zero
        return part

    return rewrite(substitute(expr, {point: value}), rule)


def tabulated(point: Expr, masses: Mapping[Expr, Expr], variable: Variable) -> Expr:
    if set(masses) == {0, 1} and not any(isinstance(part, Tabulated) for part in _own(variable)):
        return BERNOULLI(point, {"p": masses[S.One]})
    return Tabulated(point, *(part for item in masses.items() for part in item))


def shares(weights: Mapping[Expr, Expr], facts: Facts) -> tuple[dict[Expr, Expr], Expr]:
    """Each weight over their total, without the factors that all have; and the total."""
    shared, rests = without_common(list(weights.values()), facts)
    total = simplify(Add(*rests))
    masses = {
        value: simplify(rest / total) if total != 0 else rest
        for value, rest in zip(weights, rests, strict=True)
    }
    return masses, shared.expr * total


def categorical(point: Expr, mass: Expr, size: Expr) -> Distribution:
    """The family's vector, from the mass function at `point`."""
    index = Dummy("k")
    return CATEGORICAL(point, {"pi": Vector(substitute(mass, {point: index}), index, S.One, size)})

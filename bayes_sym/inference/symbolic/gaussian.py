"""A Normal variable inside the mean of another: the result in the form that books print, with no inverse."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, S

from bayes_sym.algebra.calculus import derivative
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import Delta, Less, Named, columns, rows
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.statistics import collect
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import free, substitute, unfold
from bayes_sym.algebra.words import spell, trace, transpose, words
from bayes_sym.families.continuous import NORMAL
from bayes_sym.families.family import Distribution
from bayes_sym.families.multivariate import MULTIVARIATE_NORMAL
from bayes_sym.inference.symbolic.factors import Factor


def _moments(density: Expr) -> tuple[Expr, Expr] | None:
    if not isinstance(density, Distribution) or density.family not in (NORMAL, MULTIVARIATE_NORMAL):
        return None
    return density.fill(density.family.mean), density.fill(density.family.variance)


def _slope(mean: Expr, variable: Expr, facts: Facts) -> Expr | None:
    """`A`, if the mean is `A variable + b`."""
    if variable.is_commutative:
        try:
            slope = derivative(mean, variable)
        except Unsolved:
            return None
        return None if variable in free(slope) else slope
    if mean.is_commutative:
        found = collect(mean, variable, facts)
        return transpose(found[variable]) if found.keys() - {S.One} == {variable} else None
    parts = words(mean, frozenset({variable})).items()
    moving = {
        word: number
        for word, number in parts
        if variable in free(number) or any(variable in free(x) for x in word)
    }
    if not all(word[-1] == variable for word in moving):
        return None
    slope = spell({word[:-1]: number for word, number in moving.items()}, (rows(mean), rows(variable)))
    return None if variable in free(slope) else slope


def collapsed(factors: Sequence[Factor], variable: Expr, facts: Facts) -> Distribution | None:
    """`∫ N(y | A x + b, R) N(x | m, V) dx = N(y | A m + b, R + A V Aᵀ)`. For a `let`, `R` is 0."""
    own = [f for f in factors if isinstance(f.density, Distribution) and f.density.point == variable]
    if (
        len(factors) != 2
        or len(own) != 1
        or any(f.plates for f in factors)
        or not (prior := _moments(own[0].density))
    ):
        return None
    (child,) = (factor for factor in factors if factor is not own[0])
    if isinstance(child.density, Delta) and child.definition is not None:
        point, mean, noise = child.density.args[0] + child.definition, child.definition, S.Zero
    elif found := _moments(child.density):
        point, (mean, noise) = child.density.point, found
    else:
        return None
    mean = unfold(mean, Named, frozenset({variable}))
    if variable in free(point) | free(noise) or (slope := _slope(mean, variable, facts)) is None:
        return None
    spread = slope * prior[1] * transpose(slope)
    spread = trace(spread, frozenset()) if point.is_commutative and not spread.is_commutative else spread
    if noise == 0 and (
        facts.decide(Less(columns(slope), rows(slope)))
        or (not point.is_commutative and variable.is_commutative)
    ):
        return None
    centre, spread = tidy(substitute(mean, {variable: prior[0]}), facts), tidy(noise + spread, facts)
    if point.is_commutative:
        return NORMAL(point, {"mean": centre, "var": spread})
    return MULTIVARIATE_NORMAL(point, {"mean": centre, "cov": spread})

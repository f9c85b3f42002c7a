"""A Normal variable inside the mean of another: the result in the form that books print, with no inverse."""

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Expr, S

from bayes_sym.algebra.calculus import derivative
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import Delta, Less, Named, columns, rows
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.statistics import collect
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import free, substitute, unfold
from bayes_sym.algebra.words import inverse, spell, trace, transpose, words
from bayes_sym.families.continuous import NORMAL
from bayes_sym.families.family import Distribution
from bayes_sym.families.multivariate import MULTIVARIATE_NORMAL
from bayes_sym.inference.symbolic.factors import Factor


def _is_normal(density: Expr) -> bool:
    return isinstance(density, Distribution) and density.family in (NORMAL, MULTIVARIATE_NORMAL)


def _moments(density: Distribution) -> tuple[Expr, Expr]:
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


class Link(NamedTuple):
    """`x ~ N(m, V)` and its child `y ~ N(A x + b, R)`. For a `let`, `R` is 0."""

    prior: Distribution
    slope: Expr
    marginal: Distribution
    """`N(y | A m + b, R + A V Aᵀ)`."""
    is_exact: bool

    def posterior(self, facts: Facts) -> Distribution:
        """By the gain, which also serves where `y` confines `x` to a subspace."""
        (mean, spread), (centre, width) = _moments(self.prior), _moments(self.marginal)
        gain = spread * transpose(self.slope) * inverse(width)
        moments = mean + gain * (self.marginal.point - centre), spread - gain * self.slope * spread
        return _normal(self.prior.point, *(tidy(moment, facts) for moment in moments))


def _normal(point: Expr, mean: Expr, spread: Expr) -> Distribution:
    if point.is_commutative:
        return NORMAL(point, {"mean": mean, "var": spread})
    return MULTIVARIATE_NORMAL(point, {"mean": mean, "cov": spread})


def link(factors: Sequence[Factor], variable: Expr, facts: Facts) -> Link | None:
    """None unless the factors are those of a Normal variable and of one such child."""
    own = [f for f in factors if _is_normal(f.density) and f.density.point == variable]
    if len(factors) != 2 or len(own) != 1 or any(factor.plates for factor in factors):
        return None
    (child,) = (factor for factor in factors if factor is not own[0])
    if isinstance(child.density, Delta) and child.definition is not None:
        point, mean, noise = tidy(child.density.args[0] + child.definition, facts), child.definition, S.Zero
    elif _is_normal(child.density):
        point, (mean, noise) = child.density.point, _moments(child.density)
    else:
        return None
    mean, prior = unfold(mean, Named, frozenset({variable})), _moments(own[0].density)
    if variable in free(point) | free(noise) or (slope := _slope(mean, variable, facts)) is None:
        return None
    if noise == 0 and facts.decide(Less(columns(slope), rows(slope))):
        return None
    spread = slope * prior[1] * transpose(slope)
    spread = trace(spread, frozenset()) if point.is_commutative and not spread.is_commutative else spread
    moments = substitute(mean, {variable: prior[0]}), noise + spread
    return Link(
        own[0].density, slope, _normal(point, *(tidy(moment, facts) for moment in moments)), noise == 0
    )

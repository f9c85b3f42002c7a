"""Two Gaussian classes that share their covariance are two Normals on a line, a Mahalanobis distance apart."""

from __future__ import annotations

from dataclasses import replace

from sympy import Add, Dummy, Expr, Mul, S, sqrt

from bayes_sym.algebra.nodes import Less, Product, Trace, Transpose
from bayes_sym.algebra.sums import plate_sum
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import free
from bayes_sym.algebra.words import inverse
from bayes_sym.families.continuous import NORMAL
from bayes_sym.families.family import Distribution
from bayes_sym.numeric.binding import bind
from bayes_sym.queries.decisions.problem import Feature, Problem


def projected(problem: Problem) -> tuple[Problem, Expr] | None:
    """The same problem in a sufficient statistic, and the distance."""
    if len(problem.classes) != 2 or [feature.kind for feature in problem.features] in (["real"], []):
        return None
    first, second = ({_point(own): own for own in Mul.make_args(density)} for density in problem.densities)
    if None in first or first.keys() != second.keys():
        return None
    parts = [_squared_distance(first[point], second[point], problem) for point in first]
    if None in parts or free(square := Add(*parts)) & {*problem.symbols}:
        return None
    distance = problem.name("Delta", sqrt(square)) if free(square) else bind(sqrt(square), {})
    scalar, stand_in = Dummy("u"), Dummy("Delta") if free(square) else distance
    return replace(
        problem,
        features=(Feature(scalar, "real"),),
        densities=[NORMAL(scalar, {"mean": mean, "var": S.One}) for mean in (S.Zero, stand_in)],
        known=problem.known.with_(*[Less(S.Zero, stand_in)] * bool(free(square))),
        written={**problem.written, stand_in: distance},
    ), distance


def _point(factor: Expr) -> Expr | None:
    if isinstance(factor, Product):
        return _point(factor.body)
    is_gaussian = isinstance(factor, Distribution) and factor.family.name in ("Normal", "MultivariateNormal")
    return factor.point if is_gaussian else None


def _squared_distance(first: Expr, second: Expr, problem: Problem) -> Expr | None:
    if isinstance(first, Product):
        inner = _squared_distance(first.body, second.body, problem) if first.plate == second.plate else None
        return None if inner is None else plate_sum(inner, first.plate, problem.known)
    (mean, spread), (other, same) = ([own.fill(p) for p in own.family.parameters] for own in (first, second))
    if spread != same and tidy(spread, problem.known) != tidy(same, problem.known):
        return None
    gap = tidy(mean - other, problem.known)
    if gap == 0 or gap.is_commutative:
        return gap**2 / spread if gap != 0 else S.Zero
    return Trace(Transpose(gap) * inverse(spread) * gap)

"""Two Gaussian classes in any dimension as two classes on a line, along a sufficient statistic."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sympy import Add, Dummy, Expr, Mul, S, sqrt

from bayes_sym.algebra.nodes import Explicit, Less, Product, Trace, Transpose, rows
from bayes_sym.algebra.rational import separate, simplify
from bayes_sym.algebra.sums import plate_sum
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import free
from bayes_sym.algebra.words import inverse, words
from bayes_sym.families.family import FAMILIES, Distribution
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.model.members import entries, multiplied_out
from bayes_sym.numeric.binding import bind
from bayes_sym.queries.decisions.problem import Feature, Problem


class _Contrast(NamedTuple):
    """How the second class differs from the first."""

    square: Expr
    """Of the Mahalanobis distance between the means."""
    ratio: Expr
    """Of the covariances."""
    dimension: Expr


def reduced(problem: Problem) -> tuple[Problem, Derivation] | None:
    """The same problem in a sufficient statistic, if the classes share their covariance or their mean."""
    if len(problem.classes) != 2 or [feature.kind for feature in problem.features] in (["real"], []):
        return None
    scales, densities = zip(*(separate(own, {*problem.symbols}) for own in problem.densities), strict=True)
    first, second = ({_point(own): own for own in Mul.make_args(density)} for density in densities)
    if None in first or first.keys() != second.keys():
        return None
    parts = list(filter(None, (_contrast(first[point], second[point], problem) for point in first)))
    if len(parts) < len(first) or len({part.ratio for part in parts}) > 1:
        return None
    square, ratio = Add(*(part.square for part in parts)), parts[0].ratio
    if (free(square) | free(ratio)) & {*problem.symbols} or (ratio != 1 and square != 0):
        return None
    u, needs = Dummy("u"), list[Expr]()
    if ratio == 1:
        named = problem.name("Delta", sqrt(square) if free(square) else bind(sqrt(square), {}))
        distance = named if free(square) else named.definition
        needs += [Less(S.Zero, distance)] * bool(free(square))
        laws = [FAMILIES["Normal"](u, {"mean": mean, "var": S.One}) for mean in (S.Zero, distance)]
        reason = "the Mahalanobis distance: across the boundary, the classes are unit Normals this far apart"
    else:
        named, shape = problem.name("rho", ratio), Add(*(part.dimension for part in parts)) / 2
        laws = [FAMILIES["Gamma"](u, {"shape": shape, "scale": 2 * scale}) for scale in (S.One, ratio)]
        reason = "the squared distance from the mean is chi-squared, and times this in the second class"
    line = replace(
        problem,
        features=(Feature(u, "real"),),
        densities=list(map(Mul, scales, laws, strict=False)),
        known=problem.known.with_(*needs, Less(S.Zero, ratio)),
    )
    step = Step(named, "=", named.definition, Phrase(reason))
    return line, Derivation(named, lambda: [step], tuple(needs))


def _point(factor: Expr) -> Expr | None:
    if isinstance(factor, Product):
        return _point(factor.body)
    is_gaussian = isinstance(factor, Distribution) and factor.family.name in ("Normal", "MultivariateNormal")
    return factor.point if is_gaussian else None


def _contrast(first: Expr, second: Expr, problem: Problem) -> _Contrast | None:
    """None unless the covariances are proportional."""
    if isinstance(first, Product):
        plate = first.plate
        own = _contrast(first.body, second.body, problem) if plate == second.plate else None
        if own is None or plate.variable in free(own.ratio):
            return None
        return _Contrast(plate_sum(own.square, plate, problem.known), own.ratio, own.dimension * plate.size)
    (mean, spread), (other, theirs) = (
        [own.fill(p) for p in own.family.parameters] for own in (first, second)
    )
    gap = tidy(mean - other, problem.known)
    if spread.is_commutative:
        return _Contrast(gap**2 / spread, simplify(theirs / spread), S.One)
    ours, theirs = _entries(spread), _entries(theirs)
    ratios = {simplify(theirs.get(key, 0) / value) for key, value in ours.items()}
    if len(ratios) > 1 or ours.keys() != theirs.keys():
        return None
    square = S.Zero if gap == 0 or not words(gap) else Trace(Transpose(gap) * inverse(spread) * gap)
    return _Contrast(square if free(square) else bind(square, {}), ratios.pop(), rows(spread))


def _entries(matrix: Expr) -> Mapping[Any, Expr]:
    """The numbers of a matrix that is written out, and else the coefficients of its products."""
    listed = multiplied_out(matrix if free(matrix) else bind(matrix, {}))
    if isinstance(listed, Explicit):
        return {place: entry for place, entry in enumerate(entries(listed)) if entry != 0}
    return words(matrix)

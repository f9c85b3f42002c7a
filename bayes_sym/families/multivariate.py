"""Families with a vector or a matrix for their value or parameter, in any dimension."""

from sympy import Add, Expr, Mul, pi

from bayes_sym.algebra.logic import conjunction, for_all, whole_between
from bayes_sym.algebra.nodes import (
    TRUE,
    Array,
    AtMost,
    Cases,
    Definite,
    Det,
    Diag,
    Element,
    Equal,
    Factorial,
    Gamma,
    Inverse,
    Less,
    MultiGamma,
    Plate,
    Product,
    Sum,
    Trace,
    Transpose,
    Vector,
    rows,
)
from bayes_sym.algebra.sums import entry, picked
from bayes_sym.algebra.words import trace, transpose
from bayes_sym.families.continuous import BETA, NORMAL, STUDENT_T
from bayes_sym.families.discrete import BINOMIAL
from bayes_sym.families.family import DIMENSION as D
from bayes_sym.families.family import Distribution, Family
from bayes_sym.families.writing import HALF, ONE, above, at_least, count, exp, positive, unknowns

k, z, n, df = unknowns("k z n df")
x, mean, alpha, p = (Array(name, D) for name in ("x", "mean", "alpha", "pi"))
X, cov, precision, scale = (Array(name, D, D, symmetric=True) for name in ("X", "cov", "precision", "scale"))

_K = Plate(k, ONE, D)
_ALPHA = Sum(Element(alpha, k), *_K)


def _on_simplex(vector: Expr) -> Expr:
    return conjunction(for_all(at_least(0, Element(vector, k)), _K), Equal(Sum(Element(vector, k), *_K), ONE))


def _distance(matrix: Expr) -> Expr:
    return Trace(Transpose(x - mean) * Inverse(matrix) * (x - mean))


def _mapped(distribution: Distribution, matrix: Expr, spread: Expr) -> tuple[Expr, Expr]:
    """The centre and spread of `matrix · x`."""
    centre, spread = matrix * distribution.fill(mean), matrix * distribution.fill(spread) * transpose(matrix)
    return (trace(centre, frozenset()), trace(spread, frozenset())) if rows(matrix) == 1 else (centre, spread)


def _normal_image(distribution: Distribution, matrix: Expr, point: Expr) -> Distribution:
    centre, spread = _mapped(distribution, matrix, cov)
    if rows(matrix) == 1:
        return NORMAL(point, {"mean": centre, "var": spread})
    return distribution.family(point, {"mean": centre, "cov": spread})


def _t_image(distribution: Distribution, matrix: Expr, point: Expr) -> Distribution:
    centre, spread = _mapped(distribution, matrix, scale)
    if rows(matrix) == 1:
        return STUDENT_T(point, {"df": distribution.fill(df), "mean": centre, "scale": spread**HALF})
    return distribution.family(point, {"df": distribution.fill(df), "mean": centre, "scale": spread})


def _share(row: Expr, vector: Expr) -> Expr | None:
    """The entries of a vector that a row of zeros and ones picks, added up."""
    places = [place for part in Add.make_args(row) if (place := picked(transpose(part))) is not None]
    if (
        rows(row) != 1
        or len(places) < len(Add.make_args(row))
        or (places[1:] and not all(place.is_Integer for place in places))
    ):
        return None
    return sum(entry(vector, place) for place in places)


def _dirichlet_image(distribution: Distribution, row: Expr, point: Expr) -> Distribution | None:
    share = _share(row, distribution.fill(alpha))
    return None if share is None else BETA(point, {"a": share, "b": distribution.fill(_ALPHA) - share})


def _multinomial_image(distribution: Distribution, row: Expr, point: Expr) -> Distribution | None:
    share = _share(row, distribution.fill(p))
    return None if share is None else BINOMIAL(point, {"n": distribution.fill(n), "p": share})


CATEGORICAL = Family(
    "Categorical",
    "Cat",
    z,
    (p,),
    requires=_on_simplex(p),
    support=whole_between(1, z, D),
    density=Element(p, z),
)

Family(
    "Multinomial",
    "Mult",
    x,
    (n, p),
    requires=conjunction(count(n), _on_simplex(p)),
    support=conjunction(for_all(count(Element(x, k)), _K), Equal(Sum(Element(x, k), *_K), n)),
    density=Factorial(n) * Product(Element(p, k) ** Element(x, k) / Factorial(Element(x, k)), *_K),
    mean=n * p,
    variance=n * (Diag(p) - p * Transpose(p)),
    image=_multinomial_image,
    additive=(n,),
)

DIRICHLET = Family(
    "Dirichlet",
    "Dir",
    x,
    (alpha,),
    requires=for_all(positive(Element(alpha, k)), _K),
    support=_on_simplex(x),
    density=Gamma(_ALPHA) * Product(Element(x, k) ** (Element(alpha, k) - 1) / Gamma(Element(alpha, k)), *_K),
    mean=alpha / _ALPHA,
    variance=Mul(1 / (_ALPHA + 1), Diag(alpha) / _ALPHA - alpha * Transpose(alpha) / _ALPHA**2),
    mode=Cases(
        conjunction(for_all(at_least(1, Element(alpha, k)), _K), Less(D, _ALPHA)),
        Vector(Element(alpha, k) - 1, *_K) / (_ALPHA - D),
    ),
    image=_dirichlet_image,
)

MULTIVARIATE_NORMAL = Family(
    "MultivariateNormal",
    "N",
    x,
    (mean, cov),
    alternatives={precision: (cov, Inverse(precision))},
    requires=Definite(cov),
    support=TRUE,
    density=(2 * pi) ** (-D / 2) * Det(cov) ** -HALF * exp(-_distance(cov) / 2),
    mean=mean,
    variance=cov,
    mode=mean,
    image=_normal_image,
    additive=(mean, cov),
)

Family(
    "MultivariateT",
    "St",
    x,
    (df, mean, scale),
    alternatives={precision: (scale, Inverse(precision))},
    requires=conjunction(positive(df), Definite(scale)),
    support=TRUE,
    density=Gamma((df + D) / 2)
    / (Gamma(df / 2) * (df * pi) ** (D / 2) * Det(scale) ** HALF)
    * (1 + _distance(scale) / df) ** (-(df + D) / 2),
    mean=above(1, df, mean),
    variance=above(2, df, df / (df - 2) * scale),
    mode=mean,
    image=_t_image,
)

Family(
    "Wishart",
    "W",
    X,
    (df, scale),
    named=(df, scale),
    requires=conjunction(Less(D - 1, df), Definite(scale)),
    support=Definite(X),
    density=Det(X) ** ((df - D - 1) / 2)
    * exp(-Trace(Inverse(scale) * X) / 2)
    / (2 ** (df * D / 2) * Det(scale) ** (df / 2) * MultiGamma(df / 2, D)),
    mean=df * scale,
    mode=Cases(AtMost(D + 1, df), (df - D - 1) * scale),
    expectations={Inverse(X): above(D + 1, df, Inverse(scale) / (df - D - 1))},
    additive=(df,),
)

Family(
    "InverseWishart",
    "IW",
    X,
    (df, scale),
    named=(df, scale),
    requires=conjunction(Less(D - 1, df), Definite(scale)),
    support=Definite(X),
    density=Det(X) ** (-(df + D + 1) / 2)
    * exp(-Trace(scale * Inverse(X)) / 2)
    * Det(scale) ** (df / 2)
    / (2 ** (df * D / 2) * MultiGamma(df / 2, D)),
    mean=above(D + 1, df, scale / (df - D - 1)),
    mode=scale / (df + D + 1),
    expectations={Inverse(X): df * Inverse(scale)},
)

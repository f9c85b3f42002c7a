"""Families on the whole numbers."""

from sympy import Expr, floor

from bayes_sym.algebra.logic import between, conjunction, whole_between
from bayes_sym.algebra.nodes import (
    AtMost,
    BetaFunction,
    BetaI,
    Cases,
    Choose,
    Factorial,
    Gamma,
    GammaP,
    GammaQ,
    Less,
    Max,
    Min,
    Not,
    Points,
    Whole,
)
from bayes_sym.families.family import Family
from bayes_sym.families.writing import ONE, ZERO, at_least, count, exp, positive, unknowns

k, n, p, r, a, b, low, high, rate, start = unknowns("k n p r a b low high rate start")
success, failure, population, successes, draws = unknowns("success failure population successes draws")


def peak(turn: Expr, last: Expr | None = None) -> Expr:
    """The mass rises until `k` passes `turn`; if that is a whole number, it ties with the one before."""
    tie = conjunction(Whole(turn), between(1, turn, last) if last is not None else at_least(1, turn))
    top = Max(floor(turn), ZERO)
    return Cases(tie, Points(turn - 1, turn), Not(tie), top if last is None else Min(top, last))


BERNOULLI = Family(
    "Bernoulli",
    "Bern",
    k,
    (p,),
    requires=between(0, p, 1),
    support=whole_between(0, k, 1),
    density=p**k * (1 - p) ** (1 - k),
    mean=p,
    variance=p * (1 - p),
    mode=peak(2 * p, ONE),
)

Family(
    "DiscreteUniform",
    "U",
    k,
    (low, high),
    requires=conjunction(Whole(low), Whole(high), AtMost(low, high)),
    support=whole_between(low, k, high),
    density=1 / (high - low + 1),
    mean=(low + high) / 2,
    variance=((high - low + 1) ** 2 - 1) / 12,
    cdf=(k - low + 1) / (high - low + 1),
)

BINOMIAL = Family(
    "Binomial",
    "Bin",
    k,
    (n, p),
    requires=conjunction(count(n), between(0, p, 1)),
    support=whole_between(0, k, n),
    density=Choose(n, k) * p**k * (1 - p) ** (n - k),
    mean=n * p,
    variance=n * p * (1 - p),
    mode=peak((n + 1) * p, n),
    cdf=Cases(Less(k, n), BetaI(n - k, k + 1, 1 - p), AtMost(n, k), ONE),
    tail=Cases(Less(k, n), BetaI(k + 1, n - k, p), AtMost(n, k), ZERO),
    additive=(n,),
)

Family(
    "Poisson",
    "Poi",
    k,
    (rate,),
    requires=at_least(0, rate),
    support=count(k),
    density=rate**k * exp(-rate) / Factorial(k),
    mean=rate,
    variance=rate,
    mode=peak(rate),
    cdf=GammaQ(k + 1, rate),
    tail=GammaP(k + 1, rate),
    additive=(rate,),
)

Family(
    "Geometric",
    "Geo",
    k,
    (p, start),
    named=(start,),
    requires=conjunction(positive(p), AtMost(p, ONE), whole_between(0, start, 1)),
    support=conjunction(Whole(k), at_least(start, k)),
    density=p * (1 - p) ** (k - start),
    mean=start + (1 - p) / p,
    variance=(1 - p) / p**2,
    mode=start,
    cdf=1 - (1 - p) ** (k - start + 1),
)

Family(
    "NegativeBinomial",
    "NB",
    k,
    (r, success),
    alternatives={failure: (success, 1 - failure)},
    requires=conjunction(positive(r), Less(1 - success, ONE), AtMost(success, ONE)),
    support=count(k),
    density=Gamma(k + r) / (Gamma(r) * Factorial(k)) * success**r * (1 - success) ** k,
    mean=r * (1 - success) / success,
    variance=r * (1 - success) / success**2,
    mode=peak((r - 1) * (1 - success) / success),
    cdf=BetaI(r, k + 1, success),
    additive=(r,),
)

Family(
    "BetaBinomial",
    "BetaBin",
    k,
    (n, a, b),
    requires=conjunction(count(n), positive(a, b)),
    support=whole_between(0, k, n),
    density=Choose(n, k) * BetaFunction(k + a, n - k + b) / BetaFunction(a, b),
    mean=n * a / (a + b),
    variance=n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1)),
)

_SHARE = successes / population

Family(
    "Hypergeometric",
    "Hyp",
    k,
    (population, successes, draws),
    requires=conjunction(
        Whole(population), whole_between(0, successes, population), whole_between(0, draws, population)
    ),
    support=conjunction(whole_between(0, k, draws), between(draws + successes - population, k, successes)),
    density=Choose(successes, k) * Choose(population - successes, draws - k) / Choose(population, draws),
    mean=draws * _SHARE,
    variance=draws * _SHARE * (1 - _SHARE) * (population - draws) / (population - 1),
    mode=peak((draws + 1) * (successes + 1) / (population + 2), Min(draws, successes)),
)

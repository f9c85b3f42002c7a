"""Posteriors, against plain SymPy and sympy.stats. Each is timed from the model's text, with cold caches."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import sympy
from sympy import Rational, binomial, exp, factorial, gamma, oo, pi, sqrt, stats

from bayes_sym import Model
from benchmarks.measure import Row, cold

LIMIT = 20
CATALOGUE = Path(__file__).parents[1] / "derivations"

m, x = sympy.symbols("m x", real=True)
a, b, c, y = sympy.symbols("a b c y", positive=True)
k, n = sympy.symbols("k n", integer=True, positive=True)
real, positive = sympy.Symbol("w", real=True), sympy.Symbol("w", positive=True)
rows = sympy.symbols("x1:4", real=True)
POINT = {"m": -1, "x": 2, "a": 3, "b": 2, "c": 5, "y": 3, "k": 2, "n": 5, "w": Rational(1, 3)}


def normal(point, mean, precision):
    return sqrt(precision / (2 * pi)) * exp(-precision * (point - mean) ** 2 / 2)


GAMMA = b**a / gamma(a) * positive ** (a - 1) * exp(-b * positive)
INVERSE_GAMMA = b**a / gamma(a) * positive ** (-a - 1) * exp(-b / positive)
BETA = positive ** (a - 1) * (1 - positive) ** (b - 1) / sympy.beta(a, b)


class Problem(NamedTuple):
    prior: str
    likelihood: str
    joint: sympy.Expr
    ends: tuple
    random: Callable[[], tuple]
    """The prior in sympy.stats, and a function from it to the observed variable."""

    @property
    def seen(self) -> str:
        return self.likelihood.split()[0]

    def ours(self):
        return Model.parse(f"w ~ {self.prior}\n{self.likelihood}").derive(f"p(w | {self.seen})")


def gamma_prior():
    return stats.Gamma("w", a, 1 / b)


PROBLEMS = {
    "Normal mean": Problem(
        "Normal(m, precision=a)",
        "x ~ Normal(w, precision=b)",
        normal(real, m, a) * normal(x, real, b),
        (real, -oo, oo),
        lambda: (stats.Normal("w", m, 1 / sqrt(a)), lambda w: stats.Normal("x", w, 1 / sqrt(b))),
    ),
    "Normal slope": Problem(
        "Normal(0, precision=a)",
        "x ~ Normal(m * w, precision=b)",
        normal(real, 0, a) * normal(x, m * real, b),
        (real, -oo, oo),
        lambda: (stats.Normal("w", 0, 1 / sqrt(a)), lambda w: stats.Normal("x", m * w, 1 / sqrt(b))),
    ),
    "Normal precision": Problem(
        "Gamma(a, rate=b)",
        "x ~ Normal(m, precision=w)",
        GAMMA * normal(x, m, positive),
        (positive, 0, oo),
        lambda: (gamma_prior(), lambda w: stats.Normal("x", m, 1 / sqrt(w))),
    ),
    "Normal variance": Problem(
        "InverseGamma(a, b)",
        "x ~ Normal(m, var=w)",
        INVERSE_GAMMA * normal(x, m, 1 / positive),
        (positive, 0, oo),
        lambda: (stats.GammaInverse("w", a, b), lambda w: stats.Normal("x", m, sqrt(w))),
    ),
    "Beta-Binomial": Problem(
        "Beta(a, b)",
        "k ~ Binomial(n, w)",
        BETA * binomial(n, k) * positive**k * (1 - positive) ** (n - k),
        (positive, 0, 1),
        lambda: (stats.Beta("w", a, b), lambda w: stats.Binomial("k", n, w)),
    ),
    "Beta-Geometric": Problem(
        "Beta(a, b)",
        "k ~ Geometric(w, start=1)",
        BETA * positive * (1 - positive) ** (k - 1),
        (positive, 0, 1),
        lambda: (stats.Beta("w", a, b), lambda w: stats.Geometric("k", w)),
    ),
    "Gamma-Poisson": Problem(
        "Gamma(a, rate=b)",
        "k ~ Poisson(w)",
        GAMMA * positive**k * exp(-positive) / factorial(k),
        (positive, 0, oo),
        lambda: (gamma_prior(), lambda w: stats.Poisson("k", w)),
    ),
    "Gamma-Exponential": Problem(
        "Gamma(a, rate=b)",
        "y ~ Exponential(rate=w)",
        GAMMA * positive * exp(-positive * y),
        (positive, 0, oo),
        lambda: (gamma_prior(), lambda w: stats.Exponential("y", w)),
    ),
    "Gamma rate": Problem(
        "Gamma(a, rate=b)",
        "y ~ Gamma(c, rate=w)",
        GAMMA * positive**c / gamma(c) * y ** (c - 1) * exp(-positive * y),
        (positive, 0, oo),
        lambda: (gamma_prior(), lambda w: stats.Gamma("y", c, 1 / w)),
    ),
    "Pareto shape": Problem(
        "Gamma(a, rate=b)",
        "y ~ Pareto(w, 1)",
        GAMMA * positive / y ** (positive + 1),
        (positive, 0, oo),
        lambda: (gamma_prior(), lambda w: stats.Pareto("y", 1, w)),
    ),
    "Laplace scale": Problem(
        "InverseGamma(a, b)",
        "y ~ Laplace(0, w)",
        INVERSE_GAMMA * exp(-y / positive) / (2 * positive),
        (positive, 0, oo),
        lambda: (stats.GammaInverse("w", a, b), lambda w: stats.Laplace("y", 0, w)),
    ),
    "Rayleigh scale": Problem(
        "InverseGamma(a, b)",
        "y ~ Rayleigh(sqrt(w))",
        INVERSE_GAMMA * y / positive * exp(-(y**2) / (2 * positive)),
        (positive, 0, oo),
        lambda: (stats.GammaInverse("w", a, b), lambda w: stats.Rayleigh("y", sqrt(w))),
    ),
}


def plain(joint, ends):
    return sympy.simplify(joint / sympy.integrate(joint, ends))


def by_stats(problem: Problem):
    prior, child = problem.random()
    seen = next(symbol for symbol in (x, y, k) if symbol.name == problem.seen)
    return stats.density(prior, sympy.Eq(child(prior), seen))(problem.ends[0])


def solves(solver: Callable[[], sympy.Expr], expected: float) -> bool:
    """With a closed form that has the right value."""
    found = solver()
    value = found.subs({symbol: POINT[symbol.name] for symbol in found.free_symbols})
    return not found.has(sympy.Integral) and abs(complex(value.evalf()) - expected) < 1e-9


def value_of(problem: Problem) -> float:
    joint = problem.joint.subs({s: POINT[s.name] for s in problem.joint.free_symbols if s.name != "w"})
    return float(joint.subs(problem.ends[0], POINT["w"]) / sympy.Integral(joint, problem.ends).evalf())


def first_query(path: Path) -> None:
    model = Model.load(path)
    model.run(model.commands("derive")[0])


def warm_ours() -> None:
    """A model that shares no formula with those timed."""
    Model.parse("u ~ Beta(g, h)\nv[i] ~ Bernoulli(u) for i in 1..J").derive("p(u | v)")


def warm_theirs() -> None:
    plain(sympy.Symbol("g", positive=True) * exp(-(positive**2)), (positive, 0, oo))


def run() -> Iterable[Row]:
    ours_cold, theirs_cold = partial(cold, first=warm_ours), partial(cold, repeats=1, first=warm_theirs)
    text = "w ~ Normal(m, precision=a)\nx[n] ~ Normal(w, precision=b) for n in 1..N"
    joint = normal(real, m, a) * sympy.prod(normal(row, real, b) for row in rows)
    ours = ours_cold(lambda: Model.parse(text).derive("p(w | x)"), repeats=7)
    theirs = theirs_cold(partial(plain, joint, (real, -oo, oo)), 3 * LIMIT)
    yield Row("Normal mean, for any N", ours, "plain SymPy, for N = 3", theirs)

    times = {name: ours_cold(problem.ours, repeats=5) for name, problem in PROBLEMS.items()}
    solvers = {"plain SymPy": lambda problem: plain(problem.joint, problem.ends), "sympy.stats": by_stats}
    expected = {name: value_of(problem) for name, problem in PROBLEMS.items()}
    for peer, solver in solvers.items():
        found = {
            name: theirs_cold(partial(solves, partial(solver, problem), expected[name]), LIMIT)
            for name, problem in PROBLEMS.items()
        }
        solved = [name for name in PROBLEMS if found[name] is not None]
        means = [
            geometric_mean(own[name] for name in solved or PROBLEMS) if solved or own is times else None
            for own in (times, found)
        ]
        yield Row(
            "one observation, geometric mean",
            means[0],
            peer,
            means[1],
            f"it solves {len(solved)} of {len(PROBLEMS)}",
        )

    catalogue = {path: ours_cold(partial(first_query, path)) for path in sorted(CATALOGUE.glob("*.bayes"))}
    texts = {path: path.read_text(encoding="utf-8") for path in catalogue}
    matrix = [catalogue[path] for path in catalogue if "Multivariate" in texts[path]]
    scalar = [
        catalogue[path]
        for path in catalogue
        if "Multivariate" not in texts[path] and "in 1..N" in texts[path]
    ]
    yield Row("median matrix model", median(matrix), "median scalar model with a plate", median(scalar))
    yield Row("slowest scalar model with a plate", max(scalar), "their median", median(scalar))

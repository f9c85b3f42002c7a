"""Decision boundaries and risks, against SymPy's `solve` and `integrate` on the same densities."""

from collections.abc import Iterable
from functools import partial

import sympy
from sympy import exp, oo, pi, sqrt

from bayes_sym import Model
from benchmarks.measure import Row, cold

LIMIT = 60
x, m1, m2 = sympy.symbols("x m1 m2", real=True)
q, v1, v2 = sympy.symbols("q v1 v2", positive=True)


def normal(mean, variance):
    return exp(-((x - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance)


def crossings(first, second):
    return sympy.solve(q * first - (1 - q) * second, x)


def error(narrow, wide):
    low, high = sorted(sympy.solve(narrow - wide, x))
    pieces = (narrow, -oo, low), (wide, low, high), (narrow, high, oo)
    return sum(sympy.integrate(density / 2, (x, *ends)) for density, *ends in pieces)


JOBS = {
    "boundary, symbolic shared variance": (
        ("q", "Normal(m1, var=v1)", "Normal(m2, var=v1)", "boundary"),
        lambda: crossings(normal(m1, v1), normal(m2, v1)),
    ),
    "boundary, symbolic unequal variances": (
        ("q", "Normal(m1, var=v1)", "Normal(m2, var=v2)", "boundary"),
        lambda: crossings(normal(m1, v1), normal(m2, v2)),
    ),
    "risk, unequal variances": (
        ("1/2", "Normal(1, var=1)", "Normal(0, var=4)", "risk"),
        lambda: error(normal(1, 1), normal(0, 4)),
    ),
}


def derive(prior: str, first: str, second: str, query: str) -> object:
    text = f"C ~ Categorical(C1: {prior}, C2: 1 - {prior})\nx | C = C1 ~ {first}\nx | C = C2 ~ {second}"
    return Model.parse(text).derive(f"{query}(C | x)")


def run() -> Iterable[Row]:
    # Both sides have made their late imports before they are timed.
    derive("1/3", "Exponential(rate=1)", "Exponential(rate=3)", "risk")
    sympy.integrate(exp(-x), (x, sympy.solve(exp(x) - 2, x)[0], oo))
    for name, (problem, peer) in JOBS.items():
        yield Row(name, cold(partial(derive, *problem)), "SymPy", cold(peer, LIMIT, repeats=1))

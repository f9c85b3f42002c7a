"""Exact posteriors from long tables, against reading the same file as floats."""

import csv
import random
import tempfile
import tracemalloc
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import sympy

from bayes_sym import Model
from benchmarks.measure import Row, cold

NORMAL_GAMMA = """
tau ~ Gamma(2, rate=1)
mu ~ Normal(0, precision=tau)
x[n] ~ Normal(mu, precision=tau) for n in 1..N
"""
REGRESSION = """
assume w: vector({size})
w ~ MultivariateNormal(zeros({size}), precision=2 * I)
t[n] ~ Normal(w^T * phi[n], var=1) for n in 1..N
"""


def write(path: Path, header: list[str], rows: int) -> Path:
    draw = random.Random(0).gauss
    with path.open("w") as file:
        print(*header, sep=",", file=file)
        for _ in range(rows):
            print(*(f"{draw(10, 3):.4f}" for _ in header), sep=",", file=file)
    return path


def floats(path: Path) -> list[list[float]] | list[float]:
    with path.open(newline="") as file:
        reader = csv.reader(file)
        if len(next(reader)) == 1:
            return [float(row[0]) for row in reader]
        return [list(map(float, row)) for row in reader]


def posterior(data: object) -> object:
    return Model.parse(NORMAL_GAMMA, data).derive("p(mu, tau | x)")


def weights(path: Path, size: int) -> object:
    return Model.parse(REGRESSION.format(size=size), path).derive("E[w | t]").at()


def by_sympy(path: Path, size: int, grouped: bool) -> object:
    """The formula from left to right as it is printed or, which is faster, with its last two factors grouped."""
    rows = [line.split(",") for line in path.read_text().splitlines()[1:]]
    table = sympy.Matrix([list(map(sympy.Rational, row)) for row in rows])
    inputs, outputs = table[:, 1:], table[:, 0]
    covariance = (inputs.T * inputs + 2 * sympy.eye(size)).inv()
    return covariance * (inputs.T * outputs) if grouped else covariance * inputs.T * outputs


def peak(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most / 1e6


def run() -> Iterable[Row]:
    posterior({"x": [1, 2]})
    with tempfile.TemporaryDirectory() as folder:
        weights(write(Path(folder, "first.csv"), ["t", "phi1", "phi2"], 3), 2)
        short, long = (write(Path(folder, f"{rows}.csv"), ["x"], rows) for rows in (100_000, 1_000_000))
        ours = cold(partial(posterior, long))
        yield Row("Normal-Gamma, a million rows", ours, "csv, as floats", cold(partial(floats, long)))
        yield Row("the same", ours, "a tenth of the rows", cold(partial(posterior, short)))
        memory = [peak(partial(posterior, path)) for path in (long, short)]
        yield Row("the same, peak memory", memory[0], "a tenth of the rows", memory[1], unit="MB")
        array = cold(partial(posterior, {"x": np.array(floats(long))}))
        yield Row("the same, from an array", array, "from the file", ours)
        for size, rows in (5, 100_000), (20, 1_000):
            path = write(Path(folder, "inputs.csv"), ["t", *(f"phi{d + 1}" for d in range(size))], rows)
            job, ours = f"regression, {rows:,} rows of {size} inputs", cold(partial(weights, path, size))
            yield Row(job, ours, "csv, as floats", cold(partial(floats, path)))
            for peer, grouped in ("SymPy matrices, as printed", False), ("SymPy matrices, best order", True):
                yield Row(job, ours, peer, cold(partial(by_sympy, path, size, grouped), 60, 1))

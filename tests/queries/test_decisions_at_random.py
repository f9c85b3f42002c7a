"""Random decision problems, against SciPy's densities, a numeric argmin and quadrature."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from bayes_sym import Model

# Each takes two positive numbers.
REALS = {
    "Normal({a} - 2, sd={b})": lambda a, b: stats.norm(a - 2, b),
    "Laplace({a} - 2, {b})": lambda a, b: stats.laplace(a - 2, b),
    "Cauchy({a} - 2, {b})": lambda a, b: stats.cauchy(a - 2, b),
    "StudentT(2 * {b}, {a}, scale=1)": lambda a, b: stats.t(2 * b, a),
    "Uniform({a} - 2, {a} + {b})": lambda a, b: stats.uniform(a - 2, b + 2),
    "Exponential(rate={a})": lambda a, b: stats.expon(scale=1 / a),
    "Gamma({a}, rate={b})": lambda a, b: stats.gamma(a, scale=1 / b),
    "Beta({a}, {b})": stats.beta,
    "LogNormal({a} - 1, sd={b} / 2)": lambda a, b: stats.lognorm(b / 2, scale=np.exp(a - 1)),
    "Pareto({a}, {b})": lambda a, b: stats.pareto(a, scale=b),
    "Weibull({a}, {b})": lambda a, b: stats.weibull_min(a, scale=b),
    "Rayleigh({a})": lambda a, b: stats.rayleigh(scale=a),
    "InverseGamma({a}, {b})": lambda a, b: stats.invgamma(a, scale=b),
    "Lomax({a}, {b})": lambda a, b: stats.lomax(a, scale=b),
    "InverseGaussian({a}, {b})": lambda a, b: stats.invgauss(a / b, scale=b),
}
COUNTS = {
    "Poisson({a} * {b})": lambda a, b: stats.poisson(a * b),
    "Geometric({a} / 5, start=0)": lambda a, b: stats.geom(a / 5, loc=-1),
    "Geometric({a} / 5, start=1)": lambda a, b: stats.geom(a / 5),
    "Binomial(4 * {b}, {a} / 5)": lambda a, b: stats.binom(int(4 * b), a / 5),
    "NegativeBinomial({b}, success={a} / 5)": lambda a, b: stats.nbinom(b, a / 5),
    "DiscreteUniform(2 * {a}, 2 * {a} + 4 * {b})": lambda a, b: stats.randint(
        int(2 * a), int(2 * a + 4 * b) + 1
    ),
    "BetaBinomial(9, {a}, {b})": lambda a, b: stats.betabinom(9, a, b),
}
HALVES = st.integers(1, 8).map(lambda n: Fraction(n, 2))


@dataclass
class Problem:
    text: str
    laws: list
    priors: np.ndarray
    losses: np.ndarray
    values: dict

    def __repr__(self):
        return f"{self.text}\nwith {self.values}"

    def expected(self, points):
        """Each decision's loss at each point."""
        densities = [getattr(law, "pmf" if hasattr(law.dist, "pmf") else "pdf")(points) for law in self.laws]
        return (self.losses * self.priors) @ np.array(densities)

    def place(self, label):
        return len(self.laws) if str(label) == "reject" else int(str(label)[1:])


@st.composite
def problems(draw, families, symbols=0):
    """Up to so many of the numbers stay parameters until the answer is derived."""
    values = {}

    def written(number):
        if len(values) < symbols and draw(st.booleans()):
            values[name := f"p{len(values)}"] = number
            return name
        return f"({number})"

    size = draw(st.sampled_from([2, 2, 3]))
    pool = draw(st.lists(st.sampled_from(sorted(families)), min_size=1, max_size=size))
    shares = [draw(st.integers(1, 5)) for _ in range(size)]
    lines = [f"C ~ Categorical({', '.join(f'c{k}: {own}/{sum(shares)}' for k, own in enumerate(shares))})"]
    laws, losses = [], 1.0 - np.eye(size)
    for k in range(size):
        family, a, b = pool[k % len(pool)], draw(HALVES), draw(HALVES)
        lines.append(f"x | C = c{k} ~ " + family.format(a=written(a), b=written(b) if "{b}" in family else b))
        laws.append(families[family](float(a), float(b)))
    for made, truth in draw(st.sets(st.tuples(*[st.integers(0, size - 1)] * 2), max_size=2)):
        losses[made, truth] = amount = draw(HALVES) / (8 if made == truth else 1)
        lines.append(f"loss decide c{made} when C = c{truth}: {written(amount)}")
    if cost := draw(st.sampled_from([0, 0, 0, 20, 35])):
        lines.append(f"loss reject: {written(Fraction(cost, 100))}")
        losses = np.vstack([losses, np.full(size, cost / 100)])
    return Problem("\n".join(lines), laws, np.array(shares) / sum(shares), losses, values)


def assert_decides_best(problem, model, points):
    rule = model.derive("regions(C | x)")
    for point, losses in zip(points, problem.expected(np.array(points, float)).T, strict=True):
        if 1e-200 < losses.max() < np.inf:
            assert losses[problem.place(rule.at(problem.values, x=point))] <= losses.min() * (1 + 1e-7), point


def check_on_the_line(problem):
    model = Model.parse(problem.text)
    answer = model.derive("boundary(C | x)")
    assert not any("missed" in note for note in answer.notes)
    boundary = sorted(map(float, answer.at(problem.values)))
    assert_decides_best(problem, model, [round(x, 4) for x in 0.0137 + np.sinh(np.linspace(-4, 4, 23))])

    grid = 0.000137 + np.sinh(np.linspace(-5, 5, 4001))
    losses = problem.expected(grid)
    grid, losses = grid[losses.max(0) > 1e-200], losses[:, losses.max(0) > 1e-200]
    best = losses <= losses.min(0) * (1 + 1e-11)
    for place in np.flatnonzero(~(best[:, 1:] & best[:, :-1]).any(0)):
        assert any(grid[place] <= point <= grid[place + 1] for point in boundary), grid[place]
    for point in boundary:
        sides = problem.expected(point + np.array([-1, 1]) * 1e-7 * (abs(point) or 1))
        if sides.max(0).min() > 1e-200 and abs(point) < 1e6 and not 0 < abs(point - round(point)) < 1e-6:
            before, after = (sides <= sides.min(0) * (1 + 1e-13)).T
            assert (before != after).any() or before.sum() > 1, point

    edges = {end for law in problem.laws for end in (*law.support(), *law.ppf([0.01, 0.5, 0.99]))}
    pieces = pairwise(np.arcsinh(sorted({*edges, *boundary})).clip(-80, 80))

    def least(t):
        return np.nan_to_num(problem.expected(np.sinh(t)).min() * np.cosh(t), posinf=0)

    risk = sum(integrate.quad(least, *ends)[0] for ends in pieces)
    assert float(model.derive("risk(C | x)").at(problem.values)) == pytest.approx(risk, rel=1e-4, abs=1e-7)


def check_on_the_counts(problem):
    model = Model.parse(problem.text)
    assert_decides_best(problem, model, [*range(20), 35, 80])
    risk = problem.expected(np.arange(3000)).min(0).sum()
    assert float(model.derive("risk(C | x)").at(problem.values)) == pytest.approx(risk, rel=1e-9)
    confusion = np.array(model.derive("confusion(C | x)").at(problem.values).evalf(20), float)
    assert confusion.sum(1) == pytest.approx(1)
    assert (problem.losses.T * confusion).sum(1) @ problem.priors == pytest.approx(risk, rel=1e-9)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=10)
@given(problems(REALS))
def test_a_real_feature(problem):
    check_on_the_line(problem)


@settings(max_examples=10)
@given(problems(COUNTS))
def test_a_count(problem):
    check_on_the_counts(problem)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=6)
@given(problems(REALS, symbols=2))
def test_a_real_feature_with_parameters(problem):
    check_on_the_line(problem)


@settings(max_examples=8)
@given(problems(COUNTS, symbols=2))
def test_a_count_with_parameters(problem):
    check_on_the_counts(problem)

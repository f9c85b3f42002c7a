"""Formulas for any dimension, against scipy.stats in dimensions 1 to 4."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from bayes_sym import BayesSymError, Model

each_dimension = pytest.mark.parametrize("size", [1, 2, 3, 4])
seeds = given(seed=st.integers(0, 10**6))
few = settings(max_examples=3)


class Draws:
    """Entries are multiples of 1/2, which floats hold exactly."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def array(self, *shape):
        return self.random.integers(-3, 4, shape) / 2

    def definite(self, size):
        root = self.array(size, size)
        return root @ root.T + np.eye(size)


@cache
def derived(text, query):
    return Model.parse(text).derive(query)


def at(text, query, values, family=None):
    answer = derived(text, query)
    assert answer.closed_form and answer.family == family
    found = answer.at({name: np.asarray(value).tolist() for name, value in values.items()})
    return np.array(found.evalf(), dtype=float).squeeze()


LINEAR = """
assume A: matrix(M, D)
x ~ MultivariateNormal(m, cov=S)
y ~ MultivariateNormal(A * x + b, precision=L)
"""


@each_dimension
@few
@seeds
def test_linear_gaussian(size, seed):
    draw, other = Draws(seed), 5 - size
    v = {"m": draw.array(size), "S": draw.definite(size), "A": draw.array(other, size), "x": draw.array(size)}
    v |= {"b": draw.array(other), "L": draw.definite(other), "y": draw.array(other)}
    noise, normal = np.linalg.inv(v["L"]), stats.multivariate_normal.pdf
    evidence = normal(v["y"], v["A"] @ v["m"] + v["b"], noise + v["A"] @ v["S"] @ v["A"].T)
    joint = normal(v["x"], v["m"], v["S"]) * normal(v["y"], v["A"] @ v["x"] + v["b"], noise)
    assert at(LINEAR, "p(y)", v, "MultivariateNormal") == pytest.approx(evidence)
    assert at(LINEAR, "p(x | y)", v, "MultivariateNormal") == pytest.approx(joint / evidence)
    assert at(LINEAR, "Cov[x, y]", v) == pytest.approx((v["S"] @ v["A"].T).squeeze())


BOTH_UNKNOWN = """
assume m: vector(D)
assume kappa > 0
{prior}
mu ~ MultivariateNormal(m, {spread}={scaled})
x[n] ~ MultivariateNormal(mu, {spread}=S) for n in 1..N
y ~ MultivariateNormal(mu, {spread}=S)
"""


@each_dimension
@pytest.mark.parametrize("inverse", [False, True])
@few
@seeds
def test_unknown_mean_and_spread(size, inverse, seed):
    """Bayes' theorem holds at any one point, so the densities there give the evidence and the predictive."""
    text = BOTH_UNKNOWN.format(
        prior=f"S ~ {'Inverse' * inverse}Wishart(df=nu, scale=W)",
        spread="cov" if inverse else "precision",
        scaled="S / kappa" if inverse else "kappa * S",
    )
    draw, law = Draws(seed), stats.invwishart if inverse else stats.wishart
    v = {
        "m": draw.array(size),
        "kappa": 2,
        "nu": size + 1,
        "W": draw.definite(size),
        "S": draw.definite(size),
    }
    v |= {"mu": draw.array(size), "x": draw.array(3, size), "y": draw.array(size)}
    flip = (lambda matrix: matrix) if inverse else np.linalg.inv
    normal, cov = stats.multivariate_normal.pdf, flip(v["S"])

    def densities(rows):
        count, centre = len(rows), (2 * v["m"] + rows.sum(0)) / (2 + len(rows))
        scatter = rows.T @ rows + 2 * np.outer(v["m"], v["m"]) - (2 + count) * np.outer(centre, centre)
        posterior = law.pdf(v["S"], v["nu"] + count, flip(flip(v["W"]) + scatter)) * normal(
            v["mu"], centre, cov / (2 + count)
        )
        joint = law.pdf(v["S"], v["nu"], v["W"]) * normal(v["mu"], v["m"], cov / 2)
        return posterior, joint * np.prod([normal(row, v["mu"], cov) for row in rows]) / posterior

    posterior, evidence = densities(v["x"])
    assert at(text, "p(mu, S | x)", v) == pytest.approx(posterior, rel=1e-9, abs=0)
    assert at(text, "p(x)", v) == pytest.approx(evidence, rel=1e-9, abs=0)
    predictive = densities(np.vstack([v["x"], v["y"]]))[1] / evidence
    assert at(text, "p(y | x)", v, "MultivariateT") == pytest.approx(predictive, rel=1e-9, abs=0)


REGRESSION = """
assume m: vector(D)
tau ~ Gamma(a, rate=b)
w ~ MultivariateNormal(m, precision=tau * L)
t[n] ~ Normal(w^T * phi[n], precision=tau) for n in 1..N
"""


@each_dimension
@few
@seeds
def test_regression_with_unknown_noise(size, seed):
    draw = Draws(seed)
    v = {"a": 2, "b": 3, "m": draw.array(size), "L": draw.definite(size), "w": draw.array(size)}
    v |= {"phi": draw.array(3, size), "t": draw.array(3)}
    prior, rows = np.linalg.inv(v["L"]), v["phi"]
    evidence = stats.multivariate_t.pdf(v["t"], rows @ v["m"], 3 / 2 * (np.eye(3) + rows @ prior @ rows.T), 4)
    spread = 3 / 2 * np.block([[prior, prior @ rows.T], [rows @ prior, np.eye(3) + rows @ prior @ rows.T]])
    joint = stats.multivariate_t.pdf([*v["w"], *v["t"]], [*v["m"], *rows @ v["m"]], spread, 4)
    assert at(REGRESSION, "p(t)", v) == pytest.approx(evidence, rel=1e-9, abs=0)
    assert at(REGRESSION, "p(w | t)", v, "MultivariateT") == pytest.approx(joint / evidence, rel=1e-9, abs=0)


@each_dimension
@few
@seeds
def test_wishart_moments(size, seed):
    scale, text = Draws(seed).definite(size), "S ~ Wishart(df=nu, scale=W)"
    v = {"nu": size + 3, "W": scale}
    assert at(text, "E[S]", v) == pytest.approx(stats.wishart.mean(size + 3, scale))
    assert at(text, "mode(S)", v) == pytest.approx(stats.wishart.mode(size + 3, scale))
    assert at(text, "E[S^-1]", v) == pytest.approx(stats.invwishart.mean(size + 3, np.linalg.inv(scale)))
    digammas = special.digamma((size + 3 - np.arange(size)) / 2).sum()
    assert at(text, "E[log(det(S))]", v) == pytest.approx(digammas + np.log(np.linalg.det(2 * scale)))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("E[x[1] | x[2] = 5]", 2),
        ("Var[x[1] | x[2] = 5]", 5 / 3),
        ("E[x | x[1] + x[2] = 2]", [4 / 7, 10 / 7]),
        ("P(x[1] > x[2])", stats.norm.sf(1 / np.sqrt(3))),
        ("P(x[1] > 1, x[2] > 2)", 1 / 4 + np.arcsin(1 / np.sqrt(6)) / (2 * np.pi)),
        ("E[x^T * x]", 10),
    ],
)
def test_entries_of_a_normal_vector(query, expected):
    assert at("x ~ MultivariateNormal([1, 2], cov=[[2, 1], [1, 3]])", query, {}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("P(t[1] > t[2])", stats.beta.sf(1 / 2, 1, 2)),
        ("Cov[t[1], t[2]]", stats.dirichlet.cov([1, 2, 3])[0, 1]),
        ("E[t[1] * t[2] * t[3]]", 6 / (6 * 7 * 8)),
        ("P(c = [2, 3, 5])", stats.dirichlet_multinomial.pmf([2, 3, 5], [1, 2, 3], 10)),
        ("P(c[1] = 2)", stats.betabinom.pmf(2, 10, 1, 5)),
        ("mode(t | c = [2, 3, 5])", [2 / 13, 4 / 13, 7 / 13]),
    ],
)
def test_entries_of_a_dirichlet_vector(query, expected):
    assert at("t ~ Dirichlet([1, 2, 3])\nc ~ Multinomial(10, t)", query, {}) == pytest.approx(expected)


def test_a_matrix_declared_for_a_query_takes_the_dimension_of_the_vectors():
    text = "assume A: matrix(D, D)\nx ~ MultivariateNormal(m, cov=S)"
    assert (
        at(text, "E[x^T * A * x]", {"A": [[3, -1], [-1, 2]], "m": [1, -1], "S": [[2, 0.5], [0.5, 1]]}) == 14
    )


def test_a_mismatch_shows_both_shapes():
    with pytest.raises(BayesSymError, match=r"(?s)2×3.*2"):
        Model.parse("assume A: matrix(2, 3)\nx ~ MultivariateNormal([0, 0], cov=identity(2))\nlet y = A * x")


def test_a_gaussian_process_with_an_irrational_kernel():
    places, seen = np.array([0, 1, 3, 3.5, 2]), np.array([1, 2, 0, -1])
    model = Model.parse(f"""
    let x = {places.tolist()}
    let K = [[exp(-(x[i] - x[j])^2 / 2) for j in 1..5] for i in 1..5]
    f ~ MultivariateNormal(zeros(5), cov=K)
    y[i] ~ Normal(f[i], var=0.1) for i in 1..4
    let y = {seen.tolist()}
    """)
    kernel = np.exp(-(np.subtract.outer(places, places) ** 2) / 2)
    noisy = kernel[:4, :4] + np.eye(4) / 10
    mean = kernel[:, :4] @ np.linalg.solve(noisy, seen)
    assert list(map(float, model.derive("E[f | y]").at({}))) == pytest.approx(mean)
    assert float(model.derive("p(y)").at({})) == pytest.approx(stats.multivariate_normal(cov=noisy).pdf(seen))
    assert f"≈ {mean[4]:.4g}" in str(model.derive("E[f[5] | y]"))

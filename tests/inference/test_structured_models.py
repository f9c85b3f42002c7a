"""Plates, hierarchies, chains and mixtures, against the joint density written out with numpy and scipy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from bayes_sym import BayesSymError, Model

quarters = st.integers(-8, 8).map(lambda n: n / 4)
spreads = st.integers(1, 8).map(lambda n: n / 4)


def conditional(mean, cov, seen):
    """The mean and covariance of the first entries of a Normal vector, given the last."""
    cut = len(mean) - len(seen)
    gain = cov[:cut, cut:] @ np.linalg.inv(cov[cut:, cut:])
    return mean[:cut] + gain @ (np.array(seen) - mean[cut:]), cov[:cut, :cut] - gain @ cov[cut:, :cut]


GROUPS = Model.parse("""
mu ~ Normal(m, var=u)
theta[j] ~ Normal(mu, var=t) for j in 1..J
x[j, i] ~ Normal(theta[j], var=s) for j in 1..J, i in 1..N
""")


@settings(max_examples=5)
@given(quarters, spreads, spreads, spreads, st.lists(quarters, min_size=6, max_size=6))
def test_nested_plates(m, u, t, s, data):
    # Each variable as a sum of independent parts: mu, the two groups' own, and the six members' own.
    parts = np.zeros((9, 9))
    parts[:, 0] = parts[range(9), range(9)] = parts[3:6, 1] = parts[6:, 2] = 1
    cov = parts @ np.diag([u, t, t, *[s] * 6]) @ parts.T
    mean, spread = conditional(np.full(9, m), cov, data)
    values = {"m": m, "u": u, "t": t, "s": s, "x": [data[:3], data[3:]], "j": 2}
    expected = {
        "E[mu | x]": mean[0],
        "Var[theta[j] | x]": spread[2, 2],
        "Cov[theta[1], theta[2] | x]": spread[1, 2],
        "P(theta[1] > theta[2] | x)": stats.norm.sf(
            0, mean[1] - mean[2], np.sqrt([1, -1] @ spread[1:, 1:] @ [1, -1])
        ),
        "p(x)": stats.multivariate_normal.pdf(data, np.full(6, m), cov[3:, 3:]),
    }
    for query, value in expected.items():
        known = {name: own for name, own in values.items() if name != "j" or "[j]" in query}
        assert float(GROUPS.derive(query).at(known)) == pytest.approx(value, abs=1e-12), query


def test_groups_of_different_sizes():
    model = Model.parse(
        "t[j] ~ Beta(1, 1) for j in 1..J\nx[j, i] ~ Bernoulli(t[j]) for j in 1..J, i in 1..n[j]"
    )
    rows = [[1], [1, 0, 1]]
    assert model.derive("p(x)").at({"x": rows}) * 24 == 1
    assert model.derive("E[t[j] | x]").at({"x": rows, "n": [1, 3], "j": 2}) * 5 == 3
    assert model.derive(f"E[t[1] | x = {rows}]").at({}) * 3 == 2


def test_an_inequality_on_a_plate_holds_for_each_member():
    model = Model.parse("assume c > 0\nw ~ Gamma(1, rate=1)\ny[m] ~ Exponential(rate=w) for m in 1..M")
    assert model.derive("E[w | y > c]").at({"M": 3, "c": 2}) * 7 == 1
    assert model.derive("E[w | c < y]").at({"M": 3, "c": 2}) * 7 == 1
    assert Model.parse("d[n] ~ DiscreteUniform(1, 6) for n in 1..3").derive("P(d > 3)").fraction * 8 == 1


def test_a_chain_is_filtered_and_smoothed():
    model = Model.parse("""
    z[1] ~ Normal(0, var=1)
    z[t] ~ Normal(a * z[t-1], var=q) for t in 2..4
    y[t] ~ Normal(z[t], var=r) for t in 1..4
    """)
    steps = np.tril(0.5 ** np.subtract.outer(range(4), range(4)))
    states = steps @ np.diag([1, 2, 2, 2]) @ steps.T
    mean, spread = conditional(
        np.zeros(8), np.block([[states, states], [states, states + 3 * np.eye(4)]]), [1, 2, 0, 4]
    )
    values = {"a": 0.5, "q": 2, "r": 3, "y": [1, 2, 0, 4]}
    assert float(model.derive("E[z[4] | y]").at(values)) == pytest.approx(mean[3])
    assert float(model.derive("Var[z[2] | y]").at(values)) == pytest.approx(spread[1, 1])


def test_slices_and_members_of_one_plate():
    model = Model.parse(
        "theta ~ Beta(a, b)\nx[n] ~ Bernoulli(theta) for n in 1..N\nlet s = sum(x[n] for n in 1..N)"
    )
    values = {"a": 2, "b": 3, "x": [1, 0, 1, 1]}
    assert model.derive("p(x[N] | x[1..N-1])").at(values) * 2 == 1
    assert model.derive("E[theta | x[2] = 1]").at(values) * 2 == 1
    assert model.derive("E[theta | s]").at(values | {"s": 3}) * 9 == 5
    assert float(model.derive("p(s)").at(values | {"s": 3})) == pytest.approx(stats.betabinom.pmf(3, 4, 2, 3))


MIXTURE = Model.parse("""
assume alpha: vector(K)
pi ~ Dirichlet(alpha)
mu[k] ~ Normal(0, precision=1) for k in 1..K
tau[k] ~ Gamma(2, rate=1) for k in 1..K
z[n] ~ Categorical(pi) for n in 1..N
x[n] ~ Normal(mu[z[n]], precision=tau[z[n]]) for n in 1..N
""")


def test_the_full_conditionals_of_a_mixture():
    values = {
        "alpha": [1, 2],
        "pi": [0.25, 0.75],
        "mu": [0, 2],
        "tau": [1, 4],
        "z": [2, 1, 2],
        "x": [1, 0, 3],
    }
    weights = np.array([0.25, 0.75]) * stats.norm.pdf(1, [0, 2], [1, 0.5])
    expected = {
        "p(tau[2] | x, z, mu)": stats.gamma.pdf(4, 3, scale=1 / 2),
        "p(mu[2] | x, z, tau)": stats.norm.pdf(2, 16 / 9, 1 / 3),
        "p(pi | z)": stats.dirichlet.pdf([0.25, 0.75], [2, 4]),
        "P(z[1] = 1 | x, mu, tau, pi)": weights[0] / weights.sum(),
        "p(x[1] | mu, tau, pi)": weights.sum(),
        "p(z[N] | z[1..N-1])": 3 / 5,
    }
    for query, value in expected.items():
        assert float(MIXTURE.derive(query).at(values)) == pytest.approx(value), query


def test_a_mixture_of_open_size_is_refused_with_a_way_out():
    with pytest.raises(BayesSymError, match="give numbers"):
        MIXTURE.derive("p(mu[1] | x)")


def test_an_improper_prior_on_a_standard_deviation():
    model = Model.parse("""
    mu ~ Kernel(1)
    sigma ~ Kernel(1 / sigma, sigma > 0)
    y[i] ~ Normal(mu, sd=sigma) for i in 1..n
    z ~ Normal(mu, sd=sigma)
    """)
    data = [1.2, 0.4, 2.9, 1.7]
    for name, scale in ("mu", np.sqrt(1 / 4)), ("z", np.sqrt(5 / 4)):
        answer = model.derive(f"p({name} | y)")
        expected = stats.t.pdf(2, 3, np.mean(data), scale * np.std(data, ddof=1))
        assert (answer.family, float(answer.at({"y": data, name: 2}))) == (
            "StudentT",
            pytest.approx(expected),
        )


def test_which_of_two_rates_is_greater():
    model = Model.parse("s ~ Beta(1, 1)\nt ~ Beta(1, 1)\nj ~ Binomial(1000, s)\nk ~ Binomial(1000, t)")
    answer = model.derive("P(s > t | j = 120, k = 100)")
    expected = integrate.quad(lambda s: stats.beta.pdf(s, 121, 881) * special.betainc(101, 901, s), 0, 0.4)[0]
    assert answer.closed_form and float(answer.at({})) == pytest.approx(expected)


def test_data_turn_an_integral_into_a_polynomial_one():
    model = Model.parse("t ~ Uniform(0, 1)\ny ~ Multinomial(8, [1/2 + t/4, (1 - t)/4, (1 - t)/4, t/4])")
    kernel = np.polynomial.Polynomial.fromroots([-2] * 5 + [1] + [0] * 2)
    expected = (kernel * [0, 1]).integ()(1) / kernel.integ()(1)
    assert float(model.derive("E[t | y = [5, 0, 1, 2]]").fraction) == pytest.approx(expected)


def test_a_truncated_prior_with_whole_exponents_keeps_its_sign():
    model = Model.parse("assume a > 1\nw ~ Uniform(0, 1/a)\nx[n] ~ Binomial(5, w) for n in 1..N")
    expected = integrate.quad(lambda w: 2 * stats.binom.pmf([1, 2], 5, w).prod(), 0, 1 / 2)[0]
    assert float(model.derive("p(x)").at({"a": 2, "x": [1, 2]})) == pytest.approx(expected)


def test_what_a_plate_demands_holds_only_of_its_own_members():
    model = Model.parse("x[n] ~ Normal(0, sd=t[n]) for n in 2..N\ny ~ Uniform(-2, 2)")
    assert model.derive("P(y * t[1] > 1)").at({"N": 3, "t": [-1, 1, 1]}) * 4 == 1


def test_impossible_data_are_an_error_when_they_come():
    answer = Model.parse("theta ~ Beta(1, 1)\nk ~ Binomial(n, theta)").derive("E[theta | k]")
    with pytest.raises(BayesSymError):
        answer.at({"n": 3, "k": 4})


def test_a_condition_with_no_bearing_is_pointed_out():
    model = Model.parse("a ~ Normal(0, var=1)\nb ~ Normal(a, var=1)\nc ~ Normal(b, var=1)")
    assert model.derive("p(a | b, c)").notes == ["c has no bearing on this answer"]
    assert model.derive("p(a | c)").notes == []


@pytest.mark.parametrize("size", [2, 5])
def test_the_range_of_a_sample(size):
    spread = "for n in 1..N\nlet R = max(x) - min(x)"
    uniform = Model.parse(f"x[n] ~ Uniform(0, 1) {spread}").derive("p(R)")
    assert uniform.family == "Beta"
    assert float(uniform.at(N=size, R=0.6)) == pytest.approx(stats.beta.pdf(0.6, size - 1, 2))
    # After the first arrival, the range is the longest of the other waits.
    waits = Model.parse(f"x[n] ~ Exponential(rate=2) {spread}").derive("P(R < 1)")
    assert float(waits.at(N=size)) == pytest.approx(stats.expon.cdf(2) ** (size - 1))
    with pytest.raises(BayesSymError, match="holds only if"):
        uniform.at(N=1, R=0.6)

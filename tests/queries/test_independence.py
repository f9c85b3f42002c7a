import pytest

from bayes_sym import BayesSymError, Model

XOR = "a ~ Bernoulli(1/2)\nb ~ Bernoulli(1/2)\nlet c = a + b - 2 * a * b"
DICE = "a ~ DiscreteUniform(1, 6)\nb ~ DiscreteUniform(1, 6)\nlet s = a + b\nlet d = a - b"
CHAIN = """
z[1] ~ Bernoulli(1/2)
z[t] ~ Bernoulli(1/4 + z[t-1] / 2) for t in 2..5
y[t] ~ Bernoulli(1/5 + z[t] / 2) for t in 1..5
"""
PLATE = "theta ~ Beta(2, 2)\nx[n] ~ Bernoulli(theta) for n in 1..N"
NORMALS = "x ~ Normal(0, var=1)\ny ~ Normal(0, var=1)\nlet s = x + y\nlet d = x - y\nlet q = x^2"


@pytest.mark.parametrize(
    ("model", "query", "wanted"),
    [
        (XOR, "a, c", True),
        (XOR, "a, b | c", False),
        (XOR, "[a, b], c", False),
        (XOR, "a, b, c", False),
        (DICE, "s, d", False),
        (DICE, "s = 7, a = 3", True),
        (DICE, "s = 6, a = 3", False),
        (DICE, "a, b | s = 2", True),
        (CHAIN, "z[1], z[3] | z[2]", True),
        (CHAIN, "y[1], y[3] | y[2]", False),
        (CHAIN, "y[1..2], y[4..5] | z[3]", True),
        (PLATE, "x[1], x[2] | theta", True),
        (PLATE, "x[1], x[2]", False),
        (NORMALS, "s, d", True),
        (NORMALS, "x, s", False),
        (NORMALS, "x, y | s", False),
        (NORMALS, "x, q", False),
        ("x, y ~ Density(8 * x * y, 0 < x < y < 1)", "x, y", False),
        ("x, y ~ Density(4 * x * y, 0 < x < 1, 0 < y < 1)", "x, y", True),
        ("x ~ Any\ny | x ~ Any\nz | y ~ Any", "x, z | y", True),
        ("x ~ Any\ny | x ~ Any\nz | y ~ Any", "x, z", False),
        ("n ~ Poisson(3)\nk ~ Binomial(n, 1/3)\nlet j = n - k", "k, j", True),
        ("x ~ Gamma(2, rate=1)\ny ~ Gamma(3, rate=1)\nlet s = x + y\nlet r = x / s", "s, r", True),
        ("x ~ Exponential(rate=1)\ny ~ Exponential(rate=1)\nlet s = x + y\nlet d = x - y", "s, d", False),
        ("c ~ Bernoulli(1/2)\nx ~ Normal(0, var=1)\nlet y = (2 * c - 1) * x", "x, y", False),
        ("c ~ Bernoulli(1/2)\nx ~ Normal(c, var=1)", "c, x", False),
    ],
)
def test_verdict(model, query, wanted):
    answer = Model.parse(model).derive(f"independent({query})")
    assert bool(answer.at({})) is wanted
    assert answer.notes


def test_with_parameters_the_answer_is_a_condition():
    answer = Model.parse(XOR.replace("b ~ Bernoulli(1/2)", "b ~ Bernoulli(q)")).derive("independent(a, c)")
    assert answer.at(q="1/2")
    assert not answer.at(q="1/4")


def test_a_counterexample_has_its_numbers():
    (note,) = Model.parse(XOR).derive("independent(a, b | c)").notes
    assert "is 1/2" in note
    assert "is 1/4" in note


def test_impossible_evidence_is_an_error():
    with pytest.raises(BayesSymError, match="probability zero"):
        Model.parse(DICE).derive("independent(a, b | s = 13)")

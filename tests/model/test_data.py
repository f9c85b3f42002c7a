"""Observations from CSV files, DataFrames and lists."""

import random
from fractions import Fraction
from math import lgamma

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bayes_sym import BayesSymError, Model

MEAN = "mu ~ Normal(0, var=1)\nx[n] ~ Normal(mu, var=1) for n in 1..N"
COUNTS = "r ~ Gamma(2, rate=1)\nk[n] ~ Poisson(r) for n in 1..N"
COIN = "q ~ Beta(1, 1)\nside[n] ~ Categorical(heads: q, tails: 1 - q) for n in 1..N"
REGRESSION = """
assume w: vector(D)
w ~ MultivariateNormal(zeros(D), precision=2 * I)
t[n] ~ Normal(w^T * phi[n], var=1) for n in 1..N
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "data.csv"

    def save(text):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return save


def total(data):
    """The sum of the observations, as their posterior mean tells it."""
    model = Model.parse(MEAN, data)
    return model.derive("E[mu | x] / Var[mu | x]").fraction


def decimals(count, seed=0):
    draw = random.Random(seed)
    return [f"{draw.gauss(0, 5):.3f}" for _ in range(count)]


@pytest.mark.parametrize(
    "text",
    [
        "x\n1.5\n-0.25\n1200\n",
        "\ufeffx\r\n1.5\r\n-0.25\r\n1200",
        "x\r1.5\r-0.25\r1200\r",
        "X\n1,5\n-0,25\n1200\n",
        "id;x\n1;1,5\n2;-0,25\n3;1.200,00\n",
        "id,x\n1,1.5\n   \n2,-0.25\n3,1200\n",
        "sep=;\nid;x\n1;1,5\n2;-0,25\n3;1200\n",
        'id,x\n1,"1.5"\n2,-0.25\n3,"1,200"\n',
        "id\tx (cm)\n1\t1.5\n2\t-0.25\n3\t1200\n",
        "Measured x, by day\n\nday, x\n1, 1.5\n\n,\n2, -0.25\n3, 1.2e3\n\n",
        "ｘ\n１．５\n−0.25\n１２００\n",
        'x,note\n3/2,"two\nlines"\n-25%,\n+1200.0\n',
    ],
)
def test_a_file_as_people_save_it(saved, text):
    assert total(saved(text)) == Fraction("1201.25")


@pytest.mark.parametrize(
    ("model", "text", "message"),
    [
        (MEAN, "id,x\n1,2\n2,\n3,4\n", "row 3: x is missing"),
        (MEAN, "x\n2\nNA\n", "row 3: x is missing"),
        (MEAN, "x\n" + "1\n" * 2000 + "2 kg\n", "row 2002: x is '2 kg', which is not a number"),
        (MEAN, 'x,id\n"1,200",1\n', "decimals or thousands"),
        (MEAN, "id,x\n1,2,5\n", "3 cells under 2 headings"),
        (MEAN, "id,x\na,1\nb,2\nTotal,3\n", "summary"),
        (MEAN, "x,x\n1,2\n", "two columns"),
        (MEAN, "y\n1\n", "no column"),
        (MEAN, "", "no column"),
        (MEAN, "x\n", "no values"),
        (MEAN, 'x\n"1\n2\n', "not CSV"),
        (MEAN, "x\n1\n".encode("utf-16"), "not UTF-8"),
        (MEAN, "x\n1e999999999\n", "row 2"),
        (COUNTS, "k\n1\n-2\n", "row 3: k is -2, which is impossible"),
        (COUNTS, "k\n" + "1\n" * 700 + "2.5\n1\n", "row 702: k is 2.5, which is impossible"),
        (COIN, "side\nheads\nhead\n", "row 3: side is 'head'"),
        (REGRESSION, "t,phi1,phi3\n1,2,3\n", "skip a number"),
    ],
)
def test_a_fault_names_its_cause(saved, model, text, message):
    with pytest.raises(BayesSymError, match=message):
        Model.parse(model, saved(text))


@pytest.mark.parametrize("count", [3, 100, 101, 1500])
def test_every_origin_is_read_exactly(saved, count):
    texts = decimals(count)
    floats = list(map(float, texts))
    origins = [texts, floats, np.array(floats), np.array(floats, np.float32), pd.Series(floats)]
    tables = [pd.DataFrame({"X": floats, "other": texts}), saved("\n".join(["x", *texts]))]
    assert {total(data) for data in (*({"x": own} for own in origins), *tables)} == {
        sum(map(Fraction, texts))
    }


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, None]}, "row 2 of the data: x is missing"),
        (pd.DataFrame({"x": [1.0] * 300 + [np.nan]}), "row 301 of the data: x is missing"),
        ({"y": [1]}, "no name y"),
        ({"x": [1, 2], "N": 3}, "2 values where 3 are needed"),
        ([1, 2], "must be a path"),
    ],
)
def test_a_fault_in_memory(data, message):
    with pytest.raises(BayesSymError, match=message):
        Model.parse(MEAN, data)


@pytest.mark.parametrize("count", [5, 150])
def test_regression_is_exact(saved, count):
    rows = np.array(decimals(4 * count)).reshape(count, 4)
    table = sympy.Matrix(rows.tolist()).applyfunc(lambda entry: sympy.Rational(f"{entry:.3f}"))
    inputs = table[:, 1:]
    mean = (inputs.T * inputs + 2 * sympy.eye(3)).solve(inputs.T * table[:, 0])
    numbers = rows.astype(float)
    evidence = stats.multivariate_normal(cov=np.eye(count) + numbers[:, 1:] @ numbers[:, 1:].T / 2)
    file = saved("\n".join(["t,phi_1,phi_2,phi_3", *map(",".join, rows)]))
    for data in file, {"t": numbers[:, 0], "phi": numbers[:, 1:]}:
        model = Model.parse(REGRESSION, data)
        assert model.derive("E[w | t]").at() == mean
        assert float(model.derive("log(p(t))").at()) == pytest.approx(evidence.logpdf(numbers[:, 0]))


def test_a_wide_regression_is_exact():
    rows = np.array(decimals(13 * 110)).reshape(110, 13)
    table = sympy.Matrix(rows.tolist()).applyfunc(lambda entry: sympy.Rational(f"{entry:.3f}"))
    mean = (table[:, 1:].T * table[:, 1:] + 2 * sympy.eye(12)).solve(table[:, 1:].T * table[:, 0])
    text = (
        "w ~ MultivariateNormal(zeros(D), precision=2 * I)\nt[n] ~ Normal(w^T * phi[n], var=1) for n in 1..N"
    )
    values = {"t": rows[:, 0].tolist(), "phi": rows[:, 1:].tolist()}
    assert Model.parse(text).derive("E[w | t]").at(values) == mean


def test_rows_of_vectors():
    points = np.array(decimals(600), float).reshape(-1, 2)
    text = """
    L ~ Wishart(df=3, scale=[[1, 0], [0, 1]])
    x[n] ~ MultivariateNormal([1, 2], precision=L) for n in 1..N
    y[n] ~ MultivariateNormal([1, 2], cov=[[2, 1], [1, 3]]) for n in 1..N
    """
    model = Model.parse(text, {"x": points, "y": points})
    scatter = (points - [1, 2]).T @ (points - [1, 2])
    assert np.array(model.derive("E[L | x]").at(), float) == pytest.approx(
        303 * np.linalg.inv(np.eye(2) + scatter)
    )
    density = stats.multivariate_normal([1, 2], [[2, 1], [1, 3]]).logpdf(points).sum()
    assert float(model.derive("log(p(y))").at()) == pytest.approx(density)


def test_a_sum_that_is_no_polynomial(saved):
    counts = stats.poisson(3).rvs(3000, random_state=0)
    model = Model.parse(COUNTS, saved("\n".join(["k", *map(str, counts)])))
    shape = counts.sum() + 2
    evidence = lgamma(shape) - shape * np.log(3001) - sum(lgamma(k + 1) for k in counts)
    assert float(model.derive("log(p(k))").at()) == pytest.approx(evidence)


def test_labels_in_any_letter_case(saved):
    model = Model.parse(COIN, saved("Side\n" + "Heads\ntails\n HEADS\n" * 400))
    assert model.derive("E[q | side]").fraction == Fraction(801, 1202)


def test_samples_of_different_sizes_side_by_side(saved):
    text = MEAN + "\ny[m] ~ Normal(mu, var=1) for m in 1..M"
    assert Model.parse(text, saved("x,y\n1,4\n2,\n3,\n")).derive("E[mu | x, y]").fraction == 2


def test_a_file_that_changes_is_not_read_again(saved):
    model = Model.parse(COUNTS, saved("k\n" + "1\n" * 200))
    saved("k\n" + "12\n" * 200)
    with pytest.raises(BayesSymError, match="has changed"):
        model.derive("p(k)")


@settings(max_examples=80)
@given(
    st.sampled_from(["x\n", "a,x\n", "x;b\r\n", ""]), st.text('0123456789,.;\n\r"\t -e/%x\0é', max_size=30)
)
def test_any_text_is_read_or_refused(saved, header, body):
    try:
        observed = Model.parse(MEAN, saved(header + body)).graph.observed
    except BayesSymError as error:
        assert error.message
    else:
        assert all(value.is_Rational for values in observed.values() for value in values)


@given(
    st.lists(st.decimals(-(10**7), 10**7, places=2), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (";", "."), ("|", ".")]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_dialect_gives_the_same_numbers(saved, numbers, marks, newline):
    separator, mark = marks
    rows = [f"r{place}{separator}{str(number).replace('.', mark)}" for place, number in enumerate(numbers)]
    assert total(saved(newline.join([f"name{separator}x", *rows]))) == sum(map(Fraction, numbers))


def test_sums_by_group(saved):
    text = """
    mu[k] ~ Normal(0, var=1) for k in 1..3
    z[n] ~ DiscreteUniform(1, 3) for n in 1..N
    x[n] ~ Normal(mu[z[n]], var=1) for n in 1..N
    """
    texts = decimals(1200)
    model = Model.parse(text, saved("\n".join(["z,x", *(f"{n % 3 + 1},{x}" for n, x in enumerate(texts))])))
    assert model.derive("E[mu[2] | x, z]").fraction == sum(map(Fraction, texts[1::3])) / 401

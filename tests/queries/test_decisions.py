"""Decision problems of a pattern recognition course. Each value is worked by hand, or computed by SciPy."""

from fractions import Fraction
from itertools import product
from math import atan, erfc, exp, log, pi, prod, sqrt

import numpy as np
import pytest
import sympy
from scipy import integrate, optimize, stats

from bayes_sym import BayesSymError, Model


def classes(*laws, priors=None, more="", feature="x"):
    """A model with the classes c1, c2, ..."""
    priors = priors or [f"1/{len(laws)}"] * len(laws)
    lines = [f"C ~ Categorical({', '.join(f'c{k}: {own}' for k, own in enumerate(priors, 1))})"]
    for k, law in enumerate(laws, 1):
        lines.append(f"{feature} | C = c{k} ~ {law}")
    return "\n".join([*lines, more])


def value(text, query, **values):
    found = Model.parse(text).derive(query).at(values)
    return sorted(map(float, found)) if isinstance(found, sympy.Set) else found


def tail(z):
    return erfc(z / sqrt(2)) / 2


def least(first, second, ends=(-40, 40)):
    """The integral of the lesser of two functions that cross once."""
    crossing = optimize.brentq(lambda x: first(x) - second(x), ends[0] + 0.01, min(ends[1] - 0.1, 20))
    sides = (ends[0], crossing), (crossing, ends[1])
    return sum(integrate.quad(lambda x: min(first(x), second(x)), *side)[0] for side in sides)


NORMALS = classes("Normal(-1, var=1)", "Normal(1, var=1)")
GENERAL = classes("Normal(m1, var=v1)", "Normal(m2, var=v2)", priors=["q", "1 - q"])
MIXTURE = """
C ~ Categorical(c1: 1/2, c2: 1/2)
z ~ Categorical(left: 1/2, right: 1/2)
x | C = c1 ~ Normal(0, var=1)
x | C = c2, z = left ~ Normal(-2, var=1)
x | C = c2, z = right ~ Normal(2, var=1)
"""
BAGS = """
bag ~ Categorical(a: 1/2, b: 1/2)
y | bag = a ~ Categorical(r: 2/3, w: 1/3)
y | bag = b ~ Categorical(r: 1/4, w: 3/4)
"""
LOGISTIC = "x ~ Normal(0, var=1)\nC | x ~ Bernoulli(sigmoid(2*x - 1))"
CROSSING = float(np.arccosh(exp(2))) / 2


@pytest.mark.parametrize(
    ("text", "values", "points"),
    [
        (NORMALS + "loss reject: 1/5", {}, [-log(2), log(2)]),
        (NORMALS + "loss reject: 1/2", {}, [0]),
        (NORMALS + "loss decide c1 when C = c2: 0", {}, []),
        (classes("Cauchy(3, 1)", "Cauchy(5, 1)"), {}, [4]),
        (classes("Cauchy(3, 1)", "Cauchy(5, 1)", priors=["2/5", "3/5"]), {}, [-1 - sqrt(23), -1 + sqrt(23)]),
        (classes("Uniform(0, 1)", "Uniform(2, 3)"), {}, [1, 2]),
        (classes("Uniform(0, 2)", "Uniform(1, 3)"), {}, [1, 2]),
        (classes("Uniform(0, 4)", "Uniform(1, 2)"), {}, [1, 2]),
        (classes("Uniform(0, 1)", "Uniform(0, 2)"), {}, [1]),
        (classes("Beta(2, 2)", "Uniform(0, 1)", priors=["2/5", "3/5"]), {}, []),
        (classes("Laplace(0, 1)", "Laplace(1, 2)"), {}, [-1 - 2 * log(2), (1 + 2 * log(2)) / 3]),
        (classes("Rayleigh(a)", "Rayleigh(b)"), {"a": 2, "b": 1}, [sqrt(16 * log(2) / 3)]),
        (classes("Poisson(a)", "Poisson(b)", priors=["2/3", "1/3"]), {"a": 2, "b": 6}, [5]),
        (classes("Normal(10^6, sd=1e-3)", "Normal(10^6 + 1, sd=1e-3)"), {}, [1e6 + 0.5]),
        (MIXTURE, {}, [-CROSSING, CROSSING]),
        (LOGISTIC, {}, [0.5]),
        (GENERAL, {"q": "1/2", "m1": 0, "m2": 1, "v1": 1, "v2": 1}, [0.5]),
        (GENERAL, {"q": "1/2", "m1": 0, "m2": 0, "v1": 1, "v2": 1}, []),
        (
            GENERAL,
            {"q": "1/2", "m1": 0, "m2": 0, "v1": 4, "v2": 1},
            [side * sqrt(8 * log(2) / 3) for side in (-1, 1)],
        ),
        (GENERAL, {"q": "2/3", "m1": 0, "m2": 0, "v1": 4, "v2": 1}, []),
    ],
)
def test_boundary(text, values, points):
    assert value(text, "boundary(C | x)", **values) == pytest.approx(points, rel=1e-12)


def test_a_root_with_no_formula_has_any_precision():
    text = classes("Normal(0, sd=1)", "Cauchy(c, 1)", priors=["2/3", "1/3"])
    x = sympy.Symbol("x")
    gap = 2 * sympy.exp(-(x**2) / 2) / sympy.sqrt(2 * sympy.pi) - 1 / (sympy.pi * (1 + (x - 2) ** 2))
    late, early = (
        Model.parse(text).derive("boundary(C | x)"),
        Model.parse(text).derive("boundary(C | x) with c = 2"),
    )
    for points in late.at(c=2), early.at():
        assert len(points) == 2
        assert all(abs(gap.subs(x, sympy.N(point, 70))) < 1e-60 for point in points)


@pytest.mark.parametrize(
    ("text", "values", "risk"),
    [
        (
            NORMALS + "loss reject: r",
            {"r": "1/5"},
            tail(1 + log(2)) + (tail(1 - log(2)) - tail(1 + log(2))) / 5,
        ),
        (NORMALS + "loss decide c1 when C = c1: -1\nloss decide c2 when C = c2: -1", {}, 2 * tail(1) - 1),
        (classes("Normal(-20, var=1)", "Normal(20, var=1)"), {}, tail(20)),
        (classes("Cauchy(a, 1)", "Cauchy(b, 1)"), {"a": 0, "b": 6}, 0.5 - atan(3) / pi),
        (classes("Uniform(0, a)", "Uniform(b, 4)"), {"a": 2, "b": 1}, 1 / 6),
        (
            classes("Exponential(rate=a)", "Exponential(rate=b)", priors=["9/10", "1/10"]),
            {"a": 1, "b": 2},
            0.1,
        ),
        (classes("Binomial(n, a)", "Binomial(n, b)"), {"n": 5, "a": "1/4", "b": "1/2"}, 71 / 256),
        (classes("Bernoulli(a)", "Bernoulli(b)"), {"a": 0, "b": "1/2"}, 1 / 4),
        (
            classes("Normal(a, var=1)", "Normal(b, var=1)", "Normal(c, var=1)"),
            {"a": 0, "b": 4, "c": 1},
            2 * (tail(0.5) + tail(1.5)) / 3,
        ),
        (MIXTURE, {}, tail(CROSSING) + (tail(2 - CROSSING) - tail(2 + CROSSING)) / 2),
        (
            LOGISTIC,
            {},
            least(*(lambda x, s=s: stats.norm.pdf(x) * stats.logistic.cdf(s * (2 * x - 1)) for s in (1, -1))),
        ),
        (
            classes("Beta(1/2, 2)", "Beta(a, b)"),
            {"a": 3.5, "b": 2},
            least(stats.beta(0.5, 2).pdf, stats.beta(3.5, 2).pdf, ends=(0, 1)) / 2,
        ),
        (
            classes("Normal(0, var=1) for n in 1..N", "Normal(m, var=1) for n in 1..N", feature="x[n]"),
            {"m": 1, "N": 16},
            tail(2),
        ),
        (
            classes("Normal(0, var=1) for n in 1..N", "Normal(0, var=4) for n in 1..N", feature="x[n]"),
            {"N": 6},
            least(stats.chi2(6).pdf, stats.chi2(6, scale=4).pdf, ends=(0, 200)) / 2,
        ),
        (
            classes("Poisson(1) for n in 1..N", "Poisson(2) for n in 1..N", feature="x[n]"),
            {"N": 3},
            (stats.poisson(3).sf(4) + stats.poisson(6).cdf(4)) / 2,
        ),
        (
            classes("MultivariateNormal([0, 0, 0, 0], cov=I)", "MultivariateNormal([1, 1, 1, 1], cov=I)"),
            {},
            tail(1),
        ),
        (
            classes("MultivariateNormal(zeros(D), cov=I)", "MultivariateNormal(zeros(D), cov=4 * I)"),
            {"D": 2},
            (4 ** (-4 / 3) + 1 - 4 ** (-1 / 3)) / 2,
        ),
    ],
)
def test_risk(text, values, risk):
    assert float(value(text, "risk(C | x)", **values)) == pytest.approx(risk, rel=1e-7, abs=0)


@pytest.mark.parametrize(
    "laws",
    [
        [([0, 0], [[1, 0], [0, 1]]), ([2, 1], [[3, 1], [1, 2]])],
        [([0, 0], [[1, 0], [0, 1]]), ([2, 1], [[1, 0], [0, 1]]), ([0, 2], [[1, 0], [0, 1]])],
    ],
)
def test_gaussians_in_the_plane(laws):
    model = Model.parse(classes(*(f"MultivariateNormal({mean}, cov={cov})" for mean, cov in laws)))
    grid = np.dstack(np.meshgrid(*[np.arange(-9, 11, 0.04)] * 2))
    densities = np.array([stats.multivariate_normal(*law).pdf(grid) for law in laws])
    risk = 1 - densities.max(0).sum() * 0.04**2 / len(laws)
    assert float(model.derive("risk(C | x)").at()) == pytest.approx(risk, abs=2e-4)
    rule = model.derive("decide(C | x)")
    for place in product((181, 236, 263, 301), repeat=2):
        assert str(rule.at(x=grid[place].round(2))) == f"c{densities[:, *place].argmax() + 1}"


def test_a_hyperplane_in_any_dimension():
    text = classes("MultivariateNormal(a, cov=S)", "MultivariateNormal(b, cov=S)", more="assume a: vector(D)")
    values = {"a": [0, 0, 1], "b": [2, 0, 1], "S": [[2, 1, 0], [1, 1, 0], [0, 0, 1]]}
    assert value(text, "boundary(C | x)", x=[4, 3, 7], **values)
    assert not value(text, "boundary(C | x)", x=[1, 3, 7], **values)
    first, second = (stats.multivariate_normal(values[mean], values["S"]).pdf([1, 3, 7]) for mean in "ab")
    assert float(value(text, "logistic(C = c2 | x)", x=[1, 3, 7], **values)) == pytest.approx(
        second / (first + second)
    )


def test_naive_bayes_over_yes_and_no():
    chances = [(Fraction(k, 7), Fraction(3, k + 3)) for k in range(1, 7)]
    lines = [f"f{i} | C = {c} ~ Bernoulli({p})" for i, own in enumerate(chances) for c, p in enumerate(own)]
    text = "\n".join(["C ~ Bernoulli(1/2)", *lines])
    risk = sum(
        min(prod(own[c] if on else 1 - own[c] for own, on in zip(chances, row, strict=True)) for c in (0, 1))
        / 2
        for row in product((0, 1), repeat=6)
    )
    assert Model.parse(text).derive("risk(C | f0, f1, f2, f3, f4, f5)").fraction == risk


def test_a_count_and_a_measurement():
    text = classes(
        "Normal(0, var=1)", "Normal(1, var=1)", more="k | C = c1 ~ Poisson(1)\nk | C = c2 ~ Poisson(3)"
    )
    cuts = 2.5 - np.arange(40) * log(3)
    errors = stats.poisson(1).pmf(range(40)) @ stats.norm.sf(cuts) + stats.poisson(3).pmf(
        range(40)
    ) @ stats.norm.cdf(cuts - 1)
    assert float(value(text, "risk(C | x, k)")) == pytest.approx(errors / 2)
    assert value(text, "boundary(C | x, k = 2)") == pytest.approx([cuts[2]])
    assert float(value(text, "logistic(C | x, k)", x=1, k=2)) == pytest.approx(1 / (1 + exp(1 - cuts[2])))


def test_a_joint_density_on_the_square():
    text = classes("Density(4*x*y, 0 < x < 1, 0 < y < 1)", "Density(1, 0 < x < 1, 0 < y < 1)", feature="x, y")
    answer = Model.parse(text).derive("risk(C | x, y)")
    assert answer.closed_form
    assert float(answer.at()) == pytest.approx(13 / 32 - log(2) / 8)


def test_classes_learned_from_data():
    text = classes("Exponential(rate=a)", "Exponential(rate=b)")
    text += """
    a ~ Gamma(2, rate=1)
    b ~ Gamma(2, rate=1)
    u[i] ~ Exponential(rate=a) for i in 1..N
    v[i] ~ Exponential(rate=b) for i in 1..M
    let u = [1, 2, 0.5]
    let v = [0.1, 0.3]
    """
    first, second = stats.lomax(5, scale=4.5), stats.lomax(4, scale=1.4)
    roots = [
        optimize.brentq(lambda x: first.logpdf(x) - second.logpdf(x), *ends) for ends in ((0, 9), (9, 999))
    ]
    assert value(text, "boundary(C | x, u, v)") == pytest.approx(roots)


def test_finite_answers_are_fractions():
    model = Model.parse(BAGS)
    assert model.derive("risk(bag | y)").fraction == Fraction(7, 24)
    assert model.derive("risk(bag | y = w)").fraction == Fraction(4, 13)
    assert model.derive("error(bag = b | y)").fraction == Fraction(1, 4)
    assert model.derive("confusion(bag | y)").at() * 12 == sympy.Matrix([[8, 4], [3, 9]])
    assert [str(model.derive("decide(bag | y)").at(y=y)) for y in "rw"] == ["a", "b"]


def test_to_reject_is_no_error():
    text = NORMALS + "loss reject: 1/5"
    wrong, right = tail(1 + log(2)), tail(log(2) - 1)
    assert float(value(text, "error(C | x)")) == pytest.approx(wrong)
    row = value(text, "confusion(C | x)")[1, :]
    assert list(map(float, row)) == pytest.approx([wrong, right, 1 - wrong - right])
    assert value(text, "risk(C | x = 0)") == sympy.Rational(1, 5)


def test_the_edge_of_a_support_goes_to_the_class_that_holds_it():
    rule = Model.parse(classes("Uniform(0, 4)", "Uniform(1, 2)")).derive("decide(C | x)")
    assert [str(rule.at(x=x)) for x in (0, 1, 2, 4)] == ["c1", "c2", "c2", "c1"]
    with pytest.raises(BayesSymError, match="positive probability"):
        rule.at(x=5)


def test_a_tie_is_pointed_out():
    answer = Model.parse(classes("Uniform(0, 2)", "Uniform(1, 3)")).derive("regions(C | x)")
    assert any("cost the same where 1 < x < 2" in note for note in answer.notes)


def test_the_steps_read_as_a_textbook():
    steps = Model.parse(NORMALS).derive("risk(C | x)").steps
    assert [step.right for step in steps if step.relation == "⇔"][1:] == ["−2x ≥ 0", "x ≤ 0"]
    assert "P(x > 0 | C = c1)" in [step.left for step in steps]


@pytest.mark.parametrize(
    ("text", "query", "message"),
    [
        (NORMALS, "decide(x | C)", "listed values"),
        (NORMALS, "boundary(C)", "there is none"),
        (NORMALS, "boundary(C | x = 1)", "there is none"),
        (NORMALS, "risk(C, x)", "one class variable"),
        (NORMALS, "risk(C = c1 | x)", "one class variable"),
        (NORMALS + "let C = c1", "decide(C | x)", "nothing to decide"),
        (NORMALS + "loss reject: 1/5\nloss reject: 1/4", "risk(C | x)", "twice"),
        (BAGS, "boundary(bag | y)", "no order"),
        (classes("Uniform(0, 1)", "Uniform(0, 2)"), "logistic(C | x)", "infinite"),
        (classes("Uniform(0, 1)", "Uniform(0, 2)"), "decide(C | x = 3)", "probability zero"),
    ],
)
def test_a_question_with_no_answer(text, query, message):
    with pytest.raises(BayesSymError, match=message):
        Model.parse(text).derive(query)


ACTIONS = [
    f"loss decide {row}"
    for row in (
        "drill when C = c1: 70",
        "drill when C = c2: -200",
        "leave when C = c1: 0",
        "leave when C = c2: 0",
    )
]


def test_decisions_that_are_actions():
    text = classes("Normal(0, var=1)", "Normal(2, var=1)", priors=["0.7", "0.3"], more="\n".join(ACTIONS))
    cut = 1 - log(60 / 49) / 2
    model = Model.parse(text)
    assert [str(model.derive("decide(C | x)").at(x=round(cut + step, 2))) for step in (-0.02, 0.02)] == [
        "leave",
        "drill",
    ]
    risk = 49 * stats.norm.sf(cut) - 60 * stats.norm.sf(cut, 2)
    assert float(model.derive("risk(C | x)").at({})) == pytest.approx(risk)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (ACTIONS[:3], "nothing says what it costs to leave when C = c2"),
        (ACTIONS[:2], "C has no value drill"),
        ([*ACTIONS, "loss decide c1 when C = c2: 3"], "C has no value drill"),
    ],
)
def test_actions_need_a_full_table_of_their_own(lines, message):
    with pytest.raises(BayesSymError, match=message):
        Model.parse(classes("Normal(0, var=1)", "Normal(2, var=1)", more="\n".join(lines)))


def test_the_tails_of_evenly_spaced_signals_add_up():
    model = Model.parse("s ~ Categorical(-3: 1/4, -1: 1/4, 1: 1/4, 3: 1/4)\ny ~ Normal(s, sd=sigma)")
    answer = model.derive("risk(s | y)")
    assert len(answer.expr.atoms(sympy.erfc)) == 1
    assert float(answer.at(sigma=2)) == pytest.approx(1.5 * stats.norm.sf(1 / 2))

"""Puzzles whose answers are known, or are counted here from the list of all outcomes."""

from fractions import Fraction as F
from itertools import combinations, pairwise, permutations, product
from math import comb, perm, prod

import pytest
import sympy
from scipy import stats

from bayes_sym import BayesSymError, Model

FACES = range(1, 7)


def dice(count):
    return f"d[n] ~ DiscreteUniform(1, 6) for n in 1..{count}\n"


def mean(outcomes, value, given=lambda outcome: True):
    """Over outcomes that are equally likely."""
    kept = [outcome for outcome in outcomes if given(outcome)]
    return F(sum(map(value, kept))) / len(kept)


def rolls(count):
    return product(FACES, repeat=count)


def ways(count, total):
    """To throw a total with some dice, by inclusion and exclusion."""
    terms = range((total - count) // 6 + 1)
    return sum((-1) ** k * comb(count, k) * comb(total - 6 * k - 1, count - 1) for k in terms)


URN = """
x ~ Categorical(a: 1/2, b: 1/2)
y | x = a ~ Categorical(r: 2/3, w: 1/3)
y | x = b ~ Categorical(r: 1/4, w: 3/4)
"""
MONTY = """
car ~ DiscreteUniform(1, 3)
pick ~ DiscreteUniform(1, 3)
opened ~ Density(indicator(opened != car and opened != pick) / (1 + indicator(car = pick)), opened in 1..3)
"""
MONTY_FALL = "car ~ DiscreteUniform(1, 3)\nopened ~ DiscreteUniform(2, 3)"
PRISONERS = """
freed ~ Categorical(A: 1/3, B: 1/3, C: 1/3)
named | freed = A ~ Categorical(B: 1/2, C: 1/2)
named | freed = B ~ Categorical(C: 1)
named | freed = C ~ Categorical(B: 1)
"""
WITHOUT_REPLACEMENT = """
x[1] ~ Bernoulli(3/8)
x[t] ~ Bernoulli((3 - sum(x[i] for i in 1..t-1)) / (9 - t)) for t in 2..8
"""
BALLS = sorted(set(permutations([1, 1, 1, 0, 0, 0, 0, 0])))
BIRTHDAY = "new[n] ~ Bernoulli((366 - n) / 365) for n in 1..23\nlet fresh = prod(new[n] for n in 1..23)"
WEEKDAYS = "".join(f"{name} ~ DiscreteUniform(1, 7)\n" for name in "abcd")
CARRIER = "carrier ~ Bernoulli(1/2)\nson[n] ~ Bernoulli(carrier / 2) for n in 1..3"
GENES = """
mother ~ Binomial(2, 1/10)
father ~ Binomial(2, 1/10)
egg[n] ~ Bernoulli(mother / 2) for n in 1..2
sperm[n] ~ Bernoulli(father / 2) for n in 1..2
let child[n] = egg[n] + sperm[n] for n in 1..2
"""
NOISY_OR = """
cause[n] ~ Bernoulli(1/(n + 1)) for n in 1..30
effect ~ Bernoulli(1 - prod(1 - cause[n] / 2 for n in 1..30))
"""
QUIET = prod(1 - F(1, 2 * (n + 1)) for n in range(1, 31))
WALK = "step[t] ~ Bernoulli(1/2) for t in 1..40\nlet place = sum(2 * step[t] - 1 for t in 1..40)"
COINS = "bias ~ Categorical(1/4: 1/2, 3/4: 1/2)\nflip[n] ~ Bernoulli(bias) for n in 1..60\n"
TOTAL = "let s = sum(d[n] for n in 1..{})\n".format
COUNTS = "k ~ Multinomial(5, [1/2, 1/3, 1/6])"
POLYA = """
let red[0] = 1
x[t] ~ Bernoulli(red[t-1] / (t + 1)) for t in 1..12
let red[t] = red[t-1] + x[t] for t in 1..12
"""
STREAK = """
c[t] ~ Bernoulli(1/2) for t in 1..10
let run[1] = c[1]
let run[t] = c[t] * (run[t-1] + 1) for t in 2..10
"""
FIBONACCI = "let f[1] = 1\nlet f[2] = 1\nlet f[n] = f[n-1] + f[n-2] for n in 3..10\n"
STICKY = "z[1] ~ Bernoulli(1/2)\nz[t] ~ Bernoulli(1/4 + z[t-1] / 2) for t in 2..T\n"
BRIDGE = """
w[n] ~ Bernoulli(r) for n in 1..5
let works = max(w[1] * w[4], w[2] * w[5], w[1] * w[3] * w[5], w[2] * w[3] * w[4])
"""
SWITCH = """
tau ~ DiscreteUniform(1, 4)
x[t] | t <= tau ~ Bernoulli(1/5) for t in 1..4
x[t] | t > tau ~ Bernoulli(4/5) for t in 1..4
"""

PUZZLES = [
    (COUNTS, "P(k[1] > k[2])", mean(rolls(5), lambda d: sum(x < 4 for x in d) > d.count(4) + d.count(5))),
    (COUNTS, "P(k[1] = 2 | k[2] = 1)", F(54, 256)),
    (COUNTS, "E[k | k[2] = 1][1]", 3),
    (POLYA, "P(red[12] = 3)", F(1, 13)),
    (STREAK, "P(max(run) >= 3)", mean(product("01", repeat=10), lambda c: "111" in "".join(c))),
    (FIBONACCI + "k ~ DiscreteUniform(1, 10)", "E[f[k]]", F(143, 10)),
    (STICKY, "P(z = [1, 1, 0, 0])", F(9, 128)),
    (STICKY, f"P(z = {[1] * 50})", F(3, 4) ** 49 / 2),
    (BRIDGE, "P(works = 1 | r = 0.9)", F(12231, 12500)),
    (SWITCH, "P(tau = 2 | x = [0, 0, 1, 1])", F(256, 400)),
    (dice(3) + TOTAL(3), "E[Var[s | d[1]]]", F(35, 6)),
    (dice(60), "Var[sum(indicator(d[n] = d[n+1]) for n in 1..59)]", F(59 * 5, 36)),
    (URN, "P(y = r, x = a)", F(1, 3)),
    (URN, "P(y = r)", F(11, 24)),
    (URN, "P(x = a | y = r)", F(8, 11)),
    (URN, "P(x = a | y != w)", F(8, 11)),
    (URN, "P(x = a or y = r)", F(5, 8)),
    (URN, "P(x = a | x = a)", 1),
    (URN, "P(x = a, x = b)", 0),
    (URN + "let y = r", "P(x = a | y)", F(8, 11)),
    (MONTY, "P(car = 2 | pick = 1, opened = 3)", F(2, 3)),
    (MONTY, "P(car = pick)", F(1, 3)),
    (MONTY_FALL, "P(car = 1 | opened != car)", F(1, 2)),
    (PRISONERS, "P(freed = A | named = B)", F(1, 3)),
    (WITHOUT_REPLACEMENT, "P(x[8] = 1)", F(3, 8)),
    (
        WITHOUT_REPLACEMENT,
        "P(x[1] = 1 | x[7] = 1, x[4] = 0)",
        mean(BALLS, lambda x: x[0], lambda x: x[6] > x[3]),
    ),
    (WITHOUT_REPLACEMENT, "Cov[x[2], x[8]]", mean(BALLS, lambda x: x[1] * x[7]) - F(9, 64)),
    (BIRTHDAY, "P(fresh = 0)", 1 - F(perm(365, 23), 365**23)),
    (WEEKDAYS, "P(a = b or a = c or a = d or b = c or b = d or c = d)", 1 - F(perm(7, 4), 7**4)),
    (CARRIER, "P(carrier = 1 | son = [0, 0, 0])", F(1, 9)),
    (CARRIER, "P(son[3] = 1 | son[1] = 0, son[2] = 0)", F(1, 10)),
    (GENES, "P(child[2] = 2 | child[1] = 2, mother < 2, father < 2)", F(1, 4)),
    (GENES, "P(child[2] = 2 | child[1] = 2)", F(11, 20) ** 2),
    (NOISY_OR, "P(effect = 0)", QUIET),
    (NOISY_OR, "P(cause[1] = 1 | effect = 1)", (1 - QUIET * F(2, 3)) / 2 / (1 - QUIET)),
    (WALK, "P(place = 0)", F(comb(40, 20), 2**40)),
    (WALK, "Var[place]", 40),
    (WALK, "P(step[1] = 1 | place = 10)", F(25, 40)),
    (COINS + "let k = sum(flip[n] for n in 1..60)", "P(bias = 3/4 | k = 32)", F(81, 82)),
    (dice(1), "P(d[1] = 7)", 0),
    (dice(2), "P(d[1] > d[2])", F(5, 12)),
    (dice(2), "E[abs(d[1] - d[2])]", F(35, 18)),
    (
        dice(2),
        "E[1 / (d[1] - d[2])^2 | d[1] != d[2]]",
        mean(permutations(FACES, 2), lambda d: F(d[0] - d[1]) ** -2),
    ),
    (dice(3), "P(d[1] < d[2] < d[3])", F(20, 216)),
    (dice(3), "E[d[1] + d[2] + d[3] - max(d[1], d[2], d[3]) - min(d[1], d[2], d[3])]", F(7, 2)),
    (dice(4) + TOTAL(4), "E[s - min(d[1], d[2], d[3], d[4])]", mean(rolls(4), lambda d: sum(d) - min(d))),
    (dice(4), "P(d[1] = 6 or d[2] = 6 or d[3] = 6 or d[4] = 6)", 1 - F(5, 6) ** 4),
    (
        dice(5) + TOTAL(5),
        "E[d[1] * d[2] | s > 22]",
        mean(rolls(5), lambda d: d[0] * d[1], lambda d: sum(d) > 22),
    ),
    (dice(5), "P(prod(d[n] for n in 1..5) = 72)", mean(rolls(5), lambda d: prod(d) == 72)),
    (dice(30), "P(" + " or ".join(f"d[{n}] = d[{n + 1}]" for n in range(1, 30)) + ")", 1 - F(5, 6) ** 29),
    (dice(30), "P(sum(indicator(d[n] >= 5) for n in 1..30) = 10)", F(comb(30, 10) * 2**20, 3**30)),
    (dice(40), "P(max(" + ", ".join(f"d[{n}]" for n in range(1, 41)) + ") = 5)", F(5**40 - 4**40, 6**40)),
    (dice(40) + TOTAL(40), "E[d[7] | s = 150]", F(150, 40)),
    (dice(100) + TOTAL(100), "P(s = 333)", F(ways(100, 333), 6**100)),
    (dice(100), "E[prod(d[n] for n in 1..100)]", F(7, 2) ** 100),
    (dice(40), "E[sum(7^n * d[n] for n in 1..40) | d[1] = 1]", F(7, 2) * sum(7**n for n in range(2, 41)) + 7),
    (dice(6) + "k ~ DiscreteUniform(1, 6)", "E[sum(indicator(n <= k) * d[n] for n in 1..6)]", F(49, 4)),
    (dice(6) + "k ~ DiscreteUniform(1, 6)\nlet s = sum(d[n] for n in 1..k)", "E[s]", F(49, 4)),
    ("n ~ DiscreteUniform(1, 6)\nk ~ Binomial(n, 1/2)", "P(n = 6 | k = 5)", F(3, 4)),
    ("n ~ DiscreteUniform(1, 4)\nk ~ DiscreteUniform(1, n)", "P(n = 4 | k = 2)", F(3, 13)),
    ("k ~ Kernel(k^2, k in 1..4)", "P(k = 2)", F(2, 15)),
    ("k ~ Kernel(k^2, k in 1..4)\nc ~ Bernoulli(1/2)", "P(k = 2, c = 1)", F(1, 15)),
    ("x, y ~ Density((x + y) / 21, x in 1..3, y in 1..2)", "P(x = 3 | y = 2)", F(5, 12)),
    (
        "let q = [1/10, 1/2, 9/10]\nz ~ Categorical([1/2, 1/4, 1/4])\nx ~ Bernoulli(q[z])",
        "P(z = 3 | x = 1)",
        F(9, 16),
    ),
    ("h ~ Categorical(1/2: 1/2, 1/4: 1/2)\nk ~ Geometric(h, start=1)", "P(h = 1/2 | k = 2)", F(4, 7)),
    ("h ~ DiscreteUniform(1, 3)\nx ~ Uniform(0, h)", "P(h = 2 | x = 3/2)", F(3, 5)),
]


@pytest.mark.parametrize(("model", "query", "wanted"), PUZZLES, ids=[query[:50] for _, query, _ in PUZZLES])
def test_puzzle(model, query, wanted):
    assert Model.parse(model).derive(query).at({}) == sympy.Rational(wanted)


def test_a_sum_with_a_wide_range_but_few_values_is_not_refused():
    total = "sum(d[n] / 2 for n in 1..5) + 10^12 * sum(d[n] for n in 6..10) + d[11] + d[12]"
    answer = Model.parse(dice(12)).derive(f"P({total} <= 5 * 10^12 + 5)")
    assert answer.fraction * 6**12 == 1 + 5  # all ones, or a two among the five dice that count half


@pytest.mark.parametrize(
    ("model", "query", "message"),
    [
        (dice(2) + TOTAL(2), "P(d[2] = 1 | d[1] = 5, s = 3)", "probability zero"),
        (dice(2) + "c ~ Bernoulli(1/2)", "P(c = 1 | d[1] > d[2], d[2] > d[1])", "probability zero"),
        (CARRIER + "\nc ~ Bernoulli(1/2)", "P(c = 1 | carrier = 0, son[1] = 1)", "probability zero"),
        (URN, "P(x = r)", "x has no value r"),
        (dice(1) + "c ~ Bernoulli(d[1] / 5)", "P(c = 1)", "c has no valid distribution|Bernoulli"),
        (dice(2), "E[1 / (d[1] - d[2])]", "undefined"),
        (
            dice(14),
            "P(" + ", ".join(f"d[{i}] != d[{j}] + 1" for i, j in combinations(range(1, 15), 2)) + ")",
            "GiB",
        ),
        (dice(300), "P(sum(n^2 * d[n] for n in 1..300) > 30000000)", "GiB"),
        (dice(3) + "let s[t] = s[t-1] + d[t] for t in 1..3", "P(s[3] = 4)", r"there is no s\[0\]"),
        (dice(3) + "let s[t] = s[t] + d[t] for t in 1..3", "P(s[3] = 4)", "cycle"),
        (
            dice(3) + "let s[1] = 0\nlet s[t] = d[t] for t in 1..3",
            "P(s[3] = 4)",
            r"two lines say what s\[1\] is",
        ),
        (
            dice(3) + "let s[0] = 0\nlet s[t] = d[t] for t in 2..3",
            "P(s[3] = 4)",
            r"nothing says what s\[1\] is",
        ),
    ],
)
def test_a_query_without_an_answer(model, query, message):
    with pytest.raises(BayesSymError, match=message):
        Model.parse(model).derive(query)


def test_a_row_whose_condition_is_impossible_has_no_value():
    answer = Model.parse(PRISONERS).derive("P(freed = A | named, freed != C)")
    assert answer.at({"named": "C"}) == sympy.Rational(1, 3)
    answer = Model.parse(dice(2) + TOTAL(2)).derive("E[d[1] | s]")
    assert answer.at({"s": 11}) == sympy.Rational(11, 2)
    with pytest.raises(BayesSymError):
        answer.at({"s": 13})


def forward(start, moves, emissions):
    """The weight of each last state of a hidden chain."""
    weights = [p * e for p, e in zip(start, emissions[0], strict=True)]
    for emission in emissions[1:]:
        weights = [
            sum(w * row[j] for w, row in zip(weights, moves, strict=True)) * e for j, e in enumerate(emission)
        ]
    return weights


def hidden_chain(length, emission, stay="4/5"):
    return f"""
    z[1] ~ Bernoulli(1/2)
    z[t] | z[t-1] = 1 ~ Bernoulli({stay}) for t in 2..{length}
    z[t] | z[t-1] = 0 ~ Bernoulli(1/10) for t in 2..{length}
    y[t] ~ {emission} for t in 1..{length}
    """


MOVES = [[F(9, 10), F(1, 10)], [F(1, 5), F(4, 5)]]


def coin(y):
    return [F(1, 5), F(7, 10)] if y else [F(4, 5), F(3, 10)]


@pytest.mark.parametrize(("length", "is_open"), [(1000, False), (5, True), (30, True)])
def test_filtering(length, is_open):
    data = [t * t % 7 % 2 for t in range(length)]
    model = Model.parse(
        hidden_chain(length, "Bernoulli(1/5 + z[t] / 2)") + ("" if is_open else f"let y = {data}")
    )
    low, high = forward([F(1, 2)] * 2, MOVES, list(map(coin, data)))
    found = model.derive(f"P(z[{length}] = 1 | y)").at({"y": data} if is_open else {})
    assert found == sympy.Rational(high / (low + high))


@pytest.mark.parametrize("is_open", [False, True])
def test_normal_emissions(is_open):
    data = [(t * t % 17 - 5) / 8 for t in range(24)]
    model = Model.parse(
        hidden_chain(24, "Normal(z[t], sd=1 + z[t])") + ("" if is_open else f"let y = {data}")
    )
    low, high = forward([0.5, 0.5], MOVES, [stats.norm.pdf(y, [0, 1], [1, 2]) for y in data])
    found = model.derive("P(z[24] = 1 | y)").at({"y": data} if is_open else {})
    assert float(sympy.N(found, 20)) == pytest.approx(high / (low + high))


def test_a_chain_with_a_parameter():
    data = [t % 3 % 2 for t in range(40)]
    model = Model.parse(hidden_chain(40, "Bernoulli(1/5 + z[t] / 2)", stay="a / (a + 1)") + f"let y = {data}")
    low, high = forward([F(1, 2)] * 2, MOVES, list(map(coin, data)))
    assert model.derive("P(z[40] = 1 | y)").at({"a": 4}) == sympy.Rational(high / (low + high))


def test_the_most_probable_path():
    data = [0, 0, 1, 0, 1, 1, 1, 1, 0, 1]

    def weight(path):
        moves = prod(MOVES[a][b] for a, b in pairwise(path))
        return moves * prod(coin(y)[z] for y, z in zip(data, path, strict=True))

    model = Model.parse(hidden_chain(10, "Bernoulli(1/5 + z[t] / 2)") + f"let y = {data}")
    weights = {path: weight(path) for path in product((0, 1), repeat=10)}
    peak = max(weights.values())
    assert set(map(tuple, model.derive("mode(z | y)").at({}))) == {p for p, w in weights.items() if w == peak}
    model = Model.parse(hidden_chain(300, "Bernoulli(1/5 + z[t] / 2)") + f"let y = {[0] * 150 + [1] * 150}")
    assert list(model.derive("mode(z | y)").at({})) == [0] * 150 + [1] * 150


def test_modes_that_tie_are_a_set():
    model = Model.parse(dice(3) + TOTAL(3))
    assert model.derive("mode(s)").at({}) == sympy.FiniteSet(10, 11)
    assert model.derive("mode(d[1] | s)").at({"s": 3}) == 1


def test_a_small_problem_shows_its_arithmetic():
    shown = "".join(str(Model.parse(URN).derive("P(x = a | y = r)")).split())
    assert "2/3·1/2+1/4·1/2" in shown
    assert "11/24" in shown
    assert "Bayes'theorem" in shown


def test_a_large_problem_shows_its_order():
    steps = Model.parse(hidden_chain(20, "Bernoulli(1/5 + z[t] / 2)")).derive("P(y[20] = 1)").steps
    assert steps[0].reason.startswith("sum out z")

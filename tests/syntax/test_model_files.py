"""Model files as people type them, and as they mistype them."""

from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_sym import BayesSymError, Model

CLEAN = """# A coin
theta ~ Beta(2, 3)
k ~ Binomial(10, theta)
let k = 7
derive E[theta | k]
"""
WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\n\n\t").encode(),
        CLEAN.rstrip().encode(),
        CLEAN.translate(WIDE).encode(),
        CLEAN.replace("theta", "θ", 1).encode(),
        CLEAN.replace("~", "∼").replace(" ", "\u00a0").encode(),
        CLEAN.replace("(2, 3)", "(a=2,  # successes\n  b=3)").encode(),
        CLEAN.replace("derive", "Derive").encode(),
    ],
)
def test_a_file_saved_another_way_reads_the_same(saved, tmp_path):
    (path := tmp_path / "coin.bayes").write_bytes(saved)
    assert [answer.fraction for answer in Model.load(path).answers()] == [Fraction(3, 5)]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("0.1 + 5% + 1e-3", Fraction(151, 1000)),
        ("1 - 2 - 3", -4),
        ("-2^2", -4),
        ("2^3**2", 512),
        ("8 / 4 / 2", 1),
    ],
)
def test_numbers_are_exact_and_precedence_is_pythons(written, value):
    assert Model.parse("x ~ Bernoulli(1/2)").derive(written).fraction == value


@pytest.mark.parametrize("name", ["lambda", "N", "I", "S", "E", "beta", "gamma", "loss", "plot", "平均", "e"])
def test_no_name_is_reserved(name):
    assert Model.parse(f"{name} ~ Poisson(3)\ny ~ Binomial({name}, 1/3)").derive("Var[y]").fraction == 1


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("x ~ Normal(0, var=1)\ny ~ Nromal(x, var=1)", 2, "did you mean Normal"),
        ("x ~ Normal(0, 2)", 1, "var=2, sd=2 or precision=2"),
        ("x ~ Normal(y, var=1)\ny ~ Normal(x, var=1)", 1, "cycle"),
        ("x ~ Categorical(a: 1/2, b: 1/3)", 1, "5/6"),
        ("x ~ Categorical(a: 1/2, b: 1/2)\ny | x = a ~ Bernoulli(1/3)", 2, "x = b"),
        ("x ~ Bernoulli(1/2)\ny | x = 1 ~ Poisson(1)\ny | x >= 0 ~ Poisson(2)", 3, "two distributions"),
        ("x ~ Normal(0, var=-4)", 1, "does not hold"),
        ("v ~ Normal(0, var=1)\nx ~ Normal(0, var=v)", 2, "fails for some values of v"),
        ("x ~ MultivariateNormal([0, 0], cov=[[1, 2], [2, 1]])", 1, "positive definite"),
        ("x ~ Poisson(1)\nlet z = 3", 2, "never uses"),
        ("x ~ Poisson(1)\nx ~ Poisson(2)", 2, "two distributions"),
        ("\nx ~ Poisson((1 + 2)", 2, "never closed"),
        ("x ~ Poisson(__import__('os').getpid())", 1, "unexpected"),
        ("x ~ Poisson(9^9^9^9)", 1, "too large"),
        ("x ~ Poisson(" + "(" * 10_000 + "1" + ")" * 10_001, 1, "nest"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_reported_at_its_line(text, line, words):
    with pytest.raises(BayesSymError) as caught:
        Model.parse(text)
    assert str(caught.value).startswith(f"<model>:{line}:") and words in str(caught.value)


@pytest.mark.parametrize("start", ["x0 ~ Normal(0, var=1)", "assume x0 > 0"])
def test_definitions_that_double_with_each_line_are_refused(start):
    lines = [f"let x{i + 1} = x{i}^2 + x{i} + 1" for i in range(40)]
    with pytest.raises(BayesSymError, match="written out"):
        Model.parse("\n".join([start, *lines])).derive("E[x40]")


SEEDS = [
    "mu ~ Normal ( m , var = v ) \n x [ n ] ~ Normal ( mu , sd = 2 ) for n in 1 .. N \n derive p ( mu | x )",
    "c ~ Categorical ( a : 1 / 3 , b : 2 / 3 ) \n y | c = a ~ Poisson ( 2 ) \n y | otherwise ~ Poisson ( 5 ) \n derive P ( c = a | y > 1 )",
    "x , y ~ Density ( 2 , 0 < x < y < 1 ) \n let s = x + y \n derive E [ s | x ]",
    "assume A : matrix ( 2 , D ) \n x ~ MultivariateNormal ( m , cov = S ) \n let y = A * x \n derive Var [ y ]",
    "t ~ Beta ( a , 2 ) \n k ~ Binomial ( 5 , t ) \n let k = 2 \n derive mode ( t | k ) with a = 3",
]
TOKENS = sorted(
    {token for seed in SEEDS for token in seed.split(" ")} | {"-", "^", "oo", "T", "Any", "not", '"', "%", ""}
)


@st.composite
def damaged(draw):
    tokens = draw(st.sampled_from(SEEDS)).split(" ")
    for _ in range(draw(st.integers(1, 2))):
        place = draw(st.integers(0, len(tokens) - 1))
        tokens[place : place + draw(st.integers(0, 1))] = [draw(st.sampled_from(TOKENS))]
    return " ".join(tokens)


@settings(max_examples=400)
@given(damaged() | st.text(max_size=30))
def test_damaged_text_gives_a_page_or_an_error_of_ours(text):
    with suppress(BayesSymError):
        assert isinstance(Model.parse(text).render(), str)

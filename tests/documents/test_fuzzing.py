"""No text makes the checker fail, and no true identity is refuted."""

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_sym.documents.checking import check_source
from bayes_sym.documents.judge import BROKEN
from bayes_sym.syntax.source import Source

PIECES = [
    r"x",
    r"y",
    r"n",
    r"p",
    r"A",
    r"\mu",
    r"\Sigma",
    r"\mathbf{x}",
    r"x_i",
    r"0",
    r"1",
    r"2",
    r"0.5",
    r"=",
    r"=",
    r"=",
    r"+",
    r"-",
    r"/",
    r"^",
    r"_",
    r"(",
    r")",
    r"(",
    r")",
    r"[",
    r"]",
    r"{",
    r"}",
    r"|",
    r",",
    r";",
    r"!",
    r"'",
    r"&",
    r"\\",
    r"<",
    r"\propto",
    r"\approx",
    r"\sim",
    r"\frac{x}{2}",
    r"\frac",
    r"\sqrt",
    r"\log",
    r"\exp",
    r"\sum_{i=1}^n",
    r"\prod_i",
    r"\int",
    r"\int_0^\infty",
    r"dx",
    r"\frac{d}{dx}",
    r"\lim_{n\to\infty}",
    r"^T",
    r"^{-1}",
    r"^2",
    r"p(x|y)",
    r"\mathcal{N}(x|\mu,\Sigma)",
    r"\mathrm{E}[X]",
    r"\mathrm{Var}(",
    r"\Gamma(",
    r"\binom{n}{2}",
    r"\det",
    r"\infty",
    r"\dots",
    r"\text{const}",
    r"\text{if}",
    r"\begin{pmatrix}",
    r"\end{pmatrix}",
    r"\begin{cases}",
    r"\end{cases}",
    r"\left(",
    r"\right)",
    r"\hat",
    r"\implies",
    r"\arg\max_x",
    r"\in",
    r"\{",
    r"\}",
    r"$",
    r"%",
]


def claims_of(text):
    claims = check_source(Source("notes.md", text), None, None)
    assert [claim.reason for claim in claims if BROKEN in claim.reason] == []
    return claims


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_run_of_symbols_gets_verdicts_on_its_line(pieces):
    assert {claim.line for claim in claims_of(f"\n$$f = {' '.join(pieces)}$$")} <= {2}


def combined(parts):
    pairs = st.tuples(parts, parts)
    return st.one_of(
        pairs.map(lambda pair: pair[0] + pair[1]),
        pairs.map(lambda pair: pair[0] * (pair[1] - 1)),
        pairs.map(lambda pair: pair[0] / (pair[1] ** 2 + 1)),
        parts.map(lambda part: part**2),
        parts.map(lambda part: sympy.exp(-part / 9)),
    )


FORMULAS = st.recursive(st.sampled_from([*sympy.symbols("a b mu x"), sympy.S(2)]), combined, max_leaves=5)


@settings(max_examples=60)
@given(FORMULAS)
def test_what_sympy_multiplies_out_is_confirmed(formula):
    text = f"$$z = {sympy.latex(formula)} = {sympy.latex(sympy.expand(formula))}$$"
    assert claims_of(text)[-1].verdict in ("proved", "agrees")


@pytest.mark.parametrize(
    "formula",
    [
        "(" * 500 + "x" + ")" * 500,
        "\\frac{1}{" * 200 + "x" + "}" * 200,
        "9^{9^{9^9}}",
        "(10^{9})!",
        "\\sum_{i=1}^{10^{12}} \\sqrt{i}",
        "\\def\\a{\\a\\a} \\a",
    ],
    ids=lambda formula: formula[:12],
)
def test_what_is_too_large_is_not_confirmed(formula):
    assert claims_of(f"$$z = {formula} = 1$$")[-1].verdict in ("unchecked", "refuted")

"""What the engine prints passes the checker, and a slip planted in it is found."""

import re
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_sym import Model
from bayes_sym.documents.checking import check_source
from bayes_sym.documents.judge import BROKEN
from bayes_sym.syntax.source import Source

FOLDER = Path(__file__).parents[2] / "derivations"
PLANTED_IN = (
    "normal_mean",
    "beta_bernoulli",
    "gamma_poisson",
    "normal_precision",
    "gamma_exponential",
    "mvn_mean",
)
SLIPS = {" + ": " - ", " - ": " + ", "}{2}": "}{4}", "^{2}": ""}


def judged(text, name="page.md"):
    return check_source(Source(name, text), None, None)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.bayes")), ids=lambda path: path.stem)
def test_no_page_of_the_catalogue_is_refuted(path):
    claims = judged(path.with_suffix(".md").read_text(encoding="utf-8"))
    assert claims
    assert [claim for claim in claims if claim.verdict == "refuted" or BROKEN in claim.reason] == []


def test_the_latex_of_a_derivation_is_confirmed_as_its_markdown_is():
    model = Model.load(FOLDER / "normal_mean.bayes")
    verdicts = [claim.verdict for claim in judged(model.render("latex"), "page.tex")]
    assert "refuted" not in verdicts
    assert verdicts.count("proved") >= 5


@cache
def places(name):
    """The page, and each edit of a confirmed line that continues a chain."""
    model = Model.load(FOLDER / f"{name}.bayes")
    page = model.render("markdown", model.answers()[:1])
    lines = page.splitlines()
    confirmed = {claim.line for claim in judged(page) if claim.verdict in ("proved", "agrees")}
    formulas = {
        number: re.split(r"&&|\\qquad| \+ \\mathrm\{const", lines[number - 1])[0]
        for number in sorted(confirmed)
        if lines[number - 1].startswith(("&=", "&\\propto"))
    }
    edits = [
        (number, found.start(), old)
        for number, formula in formulas.items()
        for old in SLIPS
        for found in re.finditer(re.escape(old), formula)
    ]
    return lines, edits


@settings(max_examples=15)
@given(st.sampled_from(PLANTED_IN), st.data())
def test_a_planted_slip_is_found_at_its_line(name, data):
    lines, edits = places(name)
    number, start, old = data.draw(st.sampled_from(edits))
    line = lines[number - 1]
    planted = [*lines[: number - 1], line[:start] + SLIPS[old] + line[start + len(old) :], *lines[number:]]
    refuted = [claim.line for claim in judged("\n".join(planted)) if claim.verdict == "refuted"]
    assert refuted[:1] == [number]

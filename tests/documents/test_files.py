import json

import pytest

from bayes_sym import BayesSymError, Model, assert_checks, check_document
from bayes_sym.render.verdicts import report

SLIP = r"f = (a+b)^2 = a^2 - 2ab + b^2"
URN = """
x ~ Categorical(a: 1/2, b: 1/2)
y | x = a ~ Categorical(r: 2/3, w: 1/3)
y | x = b ~ Categorical(r: 1/4, w: 3/4)
"""
MEAN = "mu ~ Normal(m, precision=lambda_mu)\nx[n] ~ Normal(mu, precision=lambda) for n in 1..N"


def refuted(claims):
    return [claim.line for claim in claims if claim.verdict == "refuted"]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.md", f"Text\n\n$$\n{SLIP}\n$$\n", 4),
        ("a.md", f"\ufeffText\r\n\r\n$$\r\n{SLIP}\r\n$$\r\n", 4),
        ("a.md", f"Text\r\r$$\r{SLIP}\r$$\r", 4),
        ("a.md", f"It costs $5, or $6.\nSo ${SLIP}$.\n", 2),
        ("a.md", f"---\ntitle: $x$\n---\n```math\n{SLIP}\n```\n", 5),
        ("a.md", f"GitHub: $`{SLIP}`$\n", 1),
        ("a.md", f"> $$\n> {SLIP}\n> $$\n", 2),
        ("a.md", f"```{{math}}\n:label: square\n\n{SLIP}\n```\n", 4),
        ("a.md", f"```{{note}}\nSee {{math}}`{SLIP}`.\n```\n", 2),
        ("a.qmd", f"$$\n{SLIP}\n$$ {{#eq-square}}\n", 2),
        ("A.MD", f"$${SLIP}$$", 1),
        ("a.txt", f"次の式です。\n\\[\n{SLIP}\n\\]\n", 3),
        ("a.txt", "\\(ｆ＝（ａ＋ｂ）^２＝ａ^２－２ａｂ＋ｂ^２\\)", 1),
        ("a.txt", "$f = (α+β)² = α² − 2αβ + β²$", 1),
        (
            "a.html",
            "<p>\\begin{eqnarray}\nf &amp;=&amp; (a+b)^2 \\\\\n&amp;=&amp; a^2 - 2ab + b^2\\end{eqnarray}",
            3,
        ),
        (
            "a.tex",
            "\\begin{align*}\nf &= (a+b)^2 % 1 = 2\n\\\\ &= a^2 \\nonumber \\\\\n&\\quad - 2ab + b^2\n\\end{align*}",
            3,
        ),
        ("a.tex", "\\newcommand{\\sq}[1]{#1^2}\n\\[ f = \\sq{(a+b)}\n= \\sq a - 2ab + \\sq b \\]", 3),
        ("a.tex", "\\newcommand{\\T}{\\ensuremath{^\\top}}\n$M = (\\bm A\\bm B)\\T = \\bm A\\T\\bm B\\T$", 2),
        ("a.Rnw", f"<<fit>>=\nd$x <- 1\n@\n${SLIP}$", 4),
    ],
)
def test_the_slip_is_found_at_its_line(check, name, text, line):
    assert refuted(check(text, name)) == [line]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", f"```python\n'${SLIP}$'\n```\n"),
        ("a.md", f"`${SLIP}$` <!-- ${SLIP}$ -->"),
        ("a.tex", f"% ${SLIP}$\n\\begin{{verbatim}}${SLIP}$\\end{{verbatim}}"),
        ("a.md", ""),
    ],
)
def test_code_and_comments_hold_no_claims(check, name, text):
    assert check(text, name) == []


def test_a_notebook_is_reported_at_the_line_of_its_file(check):
    cells = [
        {"cell_type": "code", "source": [f"'${SLIP}$'"]},
        {"cell_type": "markdown", "source": ["Text\n", "$$\n", SLIP + "\n", "$$"]},
    ]
    text = json.dumps({"cells": cells}, indent=1)
    (line,) = refuted(check(text, "a.ipynb"))
    assert text.splitlines()[line - 1].strip().startswith('"f = ')


def test_an_input_file_is_judged_once_with_the_macros_of_its_parent(tmp_path):
    (tmp_path / "main.tex").write_text("\\newcommand{\\half}{\\frac12}\n\\input{part}\n\\input{main}")
    (tmp_path / "part.tex").write_text("\n$r = \\half + \\half = 2$")
    claims = [claim for claim in check_document(tmp_path) if claim.verdict != "assumed"]
    assert [(claim.file[-8:], claim.line, claim.verdict) for claim in claims] == [("part.tex", 2, "refuted")]


def test_a_folder_gives_what_its_files_give(tmp_path):
    for count in range(4):
        (tmp_path / f"{count}.md").write_text("\n" * count + f"${SLIP}$")
    assert refuted(check_document(tmp_path)) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", f"${SLIP}$ <!-- bayes-sym: ignore -->"),
        ("a.md", f"<!-- bayes-sym: ignore -->\n${SLIP}$"),
        ("a.md", f"$$\n{SLIP} % bayes-sym: ignore\n$$"),
        ("a.tex", f"% bayes-sym: ignore\n${SLIP}$"),
    ],
)
def test_a_comment_silences_one_line(check, name, text):
    assert refuted(check(f"{text}\n\n${SLIP}$", name)) == [text.count("\n") + 3]


def test_an_unreadable_formula_leaves_the_rest_to_be_judged(check):
    claims = check(f"$x = \\frac{{a}}{{(b$\n\n$y = \\mystery{{z}}$\n\n${SLIP}$")
    assert [claim.verdict for claim in claims] == ["unchecked", "unchecked", "assumed", "refuted"]


@pytest.mark.parametrize(
    ("model", "formula", "verdict"),
    [
        (URN, r"P(x = a | y = r) = \frac{8}{11}", "proved"),
        (URN, r"P(a | r) \approx 0.727", "agrees"),
        (URN, r"p(x = b | y = r) = \frac{3}{8}", "refuted"),
        (URN, r"p(x, y) = p(x) p(y)", "refuted"),
        (
            MEAN,
            r"\mathbb{E}[\mu | \mathbf{x}] = \frac{\lambda \sum_{n=1}^N x_n + \lambda_\mu m}{N\lambda + \lambda_\mu}",
            "proved",
        ),
        (MEAN, r"\mathrm{Var}[\mu | x] = \frac{1}{\lambda + \lambda_\mu}", "refuted"),
        (
            MEAN,
            r"p(\mu | x) \propto \exp\left(-\frac{\lambda}{2} \sum_{n=1}^N (x_n - \mu)^2\right)",
            "refuted",
        ),
        (MEAN, r"p(\mu) = \mathcal{N}(\mu | m, \lambda_\mu^{-1})", "proved"),
    ],
)
def test_a_model_gives_probabilities_their_values(check, model, formula, verdict):
    (claim,) = check(f"$${formula}$$", model=Model.parse(model))
    assert claim.verdict == verdict


def test_a_posterior_is_checked_with_the_definitions_that_follow_it(check):
    text = r"""
    $$p(\mu | X) = \mathcal{N}(\mu | \hat m, \hat\lambda^{-1})$$
    $$\hat\lambda = N \lambda + \lambda_\mu, \quad \hat m = \frac{\lambda \sum_n x_n + \lambda_\mu m}{\hat\lambda}$$
    """
    assert check(text, model=Model.parse(MEAN))[0].verdict in ("proved", "agrees")
    assert refuted(check(text.replace("N \\lambda", "\\lambda"), model=Model.parse(MEAN))) == [2]


def test_a_comment_names_the_model_of_one_section(check, tmp_path):
    (tmp_path / "urn.bayes").write_text(URN)
    claim = "$P(y = r) = 1/2$\n"
    assert refuted(check(f"# Urn\n<!-- bayes-sym: model urn.bayes -->\n{claim}# Coin\n{claim}")) == [3]
    with pytest.raises(BayesSymError, match="no model"):
        check(f"<!-- bayes-sym: model ../urn.bayes -->\n{claim}")


@pytest.mark.parametrize(("name", "content"), [("a.ipynb", b"[1]"), ("a.md", "$é$".encode("latin-1"))])
def test_a_file_that_cannot_be_read_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BayesSymError, match=name):
        check_document(tmp_path / name)


def test_the_assertion_shows_the_diagnostic(tmp_path):
    (tmp_path / "a.md").write_text(f"${SLIP}$")
    with pytest.raises(AssertionError, match=r"a\.md:1:14: refuted(.|\n)*repair: change the sign"):
        assert_checks(tmp_path / "a.md")


def test_the_reports_count_what_was_not_judged(check):
    claims = check(f"${SLIP}$ and $y = \\mystery$")
    assert "1 of 3 judged" in report(claims)
    assert "cannot read \\mystery" in report(claims, reasons=True)
    assert [own["verdict"] for own in json.loads(report(claims, "json"))["claims"]] == [
        own.verdict for own in claims
    ]
    assert report(claims, "github").startswith("::error file=")

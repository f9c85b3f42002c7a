import csv
import io
import json
import math
import re
import shutil
import subprocess
from fractions import Fraction
from html.parser import HTMLParser

import pytest
from scipy import stats

from bayes_sym import BayesSymError, Model
from bayes_sym.render.formats import SUFFIXES

URN = """
x ~ Categorical(a: 1/2, b: 1/2)
y | x = a ~ Categorical(r: 2/3, w: 1/3)
y | x = b ~ Categorical(r: 1/4, w: 3/4)
"""
NORMAL = """
mu ~ Normal(m, precision=lambda_mu)
x[n] ~ Normal(mu, precision=lambda) for n in 1..N
"""
LABELS = ["50%_off", "<b>", "=A1", "赤", r"\end{x}$", "a|b`*&amp;", "1/2"]
HOSTILE = "x ~ Categorical({})\nderive p(x)".format(", ".join(f'"{label}": 1/7' for label in LABELS))
LONG = """
s ~ Gamma(a, rate=b)
mu ~ Normal(m, precision=kappa * s)
x[n] ~ Normal(mu, precision=s) for n in 1..N
derive p(mu, s | x), p(x), p(mu | x)
"""
TINY = "x[n] ~ Bernoulli(1/3) for n in 1..200\nlet s = sum(x[n] for n in 1..200)\nderive P(s = 200)"


def test_a_derivation_opens_with_the_model_and_ends_with_the_answer():
    page = Model.parse(NORMAL).derive("p(mu | x)").render()
    parts = ["p(μ) = N(μ | m, λ_μ⁻¹)", "Parameters:", "Bayes' theorem", "λ̂_μ = Nλ + λ_μ", "N(μ | m̂, λ̂_μ⁻¹)"]
    assert [part for part in parts if part not in page] == []


def test_the_answer_alone():
    answer = Model.parse(URN).derive("P(x = a | y = r)")
    assert answer.render(steps=False) == "P(x = a | y = r) = 8/11 ≈ 0.7273\n"
    assert answer.render(steps=False, digits=7).endswith("0.7272727\n")


def test_the_answer_alone_defines_its_abbreviations():
    assert "λ̂_μ = Nλ + λ_μ" in Model.parse(NORMAL).derive("p(mu | x)").render(steps=False)


@pytest.mark.parametrize("width", [60, 100])
def test_text_keeps_to_its_width(width):
    from bayes_sym.syntax.source import width as columns

    assert max(map(columns, Model.parse(LONG).render(width=width).splitlines())) <= width


def test_json():
    answer, table = json.loads(Model.parse(URN + "derive P(x = a | y = r), p(x, y)").render("json"))[
        "answers"
    ]
    assert (answer["query"], answer["exact"], answer["latex"]) == (
        "P(x = a | y = r)",
        "8/11",
        r"\frac{8}{11}",
    )
    assert float(answer["decimal"]) == 8 / 11
    assert {"values": {"x": "b", "y": "w"}, "exact": "3/8", "decimal": "0.375"} in table["table"]


def test_csv_has_no_fraction_and_no_formula_for_a_spreadsheet_to_misread():
    rows = list(csv.DictReader(io.StringIO(Model.parse(HOSTILE).render("csv", digits=3))))
    assert [row["x"] for row in rows] == ["50%_off", "<b>", "'=A1", "赤", *LABELS[4:6], "'1/2"]
    assert {(row["numerator"], row["denominator"], row["decimal"]) for row in rows} == {("1", "7", "0.143")}


def test_csv_lists_the_entries_of_a_vector():
    answer = Model.parse("v ~ Dirichlet([1, 3])").derive("E[v]")
    assert answer.render("csv").splitlines()[1:] == ["E[v],1,1,4,0.25", "E[v],2,3,4,0.75"]


@pytest.mark.parametrize("format", ["text", "latex", "markdown", "html", "json", "csv"])
def test_a_huge_fraction_is_exported_whole(format):
    assert str(3**200) in Model.parse(TINY).render(format).replace("\n", "")


def test_a_terminal_shows_a_huge_fraction_as_a_decimal():
    assert repr(Model.parse(TINY).answers()[0]) == "P(s = 200) ≈ 3.765 × 10⁻⁹⁶"


def test_html_shows_labels_as_text_and_loads_nothing():
    tags, cells = set(), []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            assert all(value.startswith("data:") for name, value in attributes if name in ("src", "href"))
            cells.extend([""] * (tag == "td"))

        def handle_data(self, data):
            cells[-1:] = [cell + data for cell in cells[-1:]]

    Reader().feed(Model.parse(HOSTILE + "\nplot p(x)").render("html"))
    assert {"math", "img"} <= tags
    assert not tags & {"b", "script", "link"}
    assert cells[::3] == LABELS


def test_markdown_keeps_formulas_out_of_reach_of_markdown():
    page = Model.parse(HOSTILE).render("markdown")
    assert {line.count("|") for line in page.splitlines() if line.startswith("|")} == {4}
    assert not re.search(r"[$\\<]", re.sub(r"(?s)```math.*?```|\$`[^`]*`\$", "", page))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    ("source", "standalone"), [(LONG, True), (LONG, False), (HOSTILE, True), (TINY, True)]
)
def test_latex_compiles_with_no_line_off_the_page(source, standalone, tmp_path):
    if source == HOSTILE and subprocess.run(["kpsewhich", "c70min.fd"], capture_output=True).returncode:
        pytest.skip("needs Japanese fonts for pdflatex")
    page = Model.parse(source).render("latex", standalone=standalone)
    frame = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}%s\end{document}"
    (tmp_path / "page.tex").write_text(page if standalone else frame % page, encoding="utf-8")
    run = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "page.tex"], cwd=tmp_path, capture_output=True
    )
    assert run.returncode == 0
    assert rb"Overfull \hbox" not in run.stdout


def exported(source, query):
    namespace = {}
    exec(Model.parse(source).derive(query).render("python"), namespace)
    return namespace


def test_python_agrees_with_scipy():
    found = exported(NORMAL, "p(mu | x)")["p_mu_given_x"](mu=2, x=[1, 2, 3.5], m=0, lambda_=0.5, lambda_mu=1)
    assert found == pytest.approx(stats.norm(1.3, 2.5**-0.5).pdf(2))


def test_python_does_not_overflow_on_large_counts():
    functions = exported("t ~ Beta(a, b)\nk ~ Binomial(n, t)", "p(k)")
    values = {"a": 2.5, "b": 3, "n": 10**6}
    assert functions["p_k"](k=400_000, **values) == pytest.approx(stats.betabinom(10**6, 2.5, 3).pmf(400_000))
    assert functions["log_p_k"](k=-1, **values) == -math.inf


def test_python_keeps_labels_and_names_as_text():
    assert exported(HOSTILE, "p(x)")["p_x"](LABELS[4]) == pytest.approx(Fraction(1, 7))
    assert exported("np ~ Normal(class, var=sum)", "E[np^2]")["E_np_2"](class_=2, sum_=3) == 7


def test_python_refuses_an_unspecified_density():
    with pytest.raises(BayesSymError, match="no closed form"):
        exported("x ~ Any\ny | x ~ Any", "p(x | y)")


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(BayesSymError) as caught:
        Model.parse(URN).render("doc")
    assert all(format in caught.value.hint for format in SUFFIXES)

import inspect
import runpy
from pathlib import Path

import numpy as np
import pytest

from bayes_sym import BayesSymError

FOLDER = Path(__file__).parents[1] / "derivations"
catalogue = runpy.run_path(str(FOLDER / "regenerate.py"))
STALE = "run python derivations/regenerate.py"


@pytest.fixture(scope="module")
def entries():
    return catalogue["read_entries"]()


def test_the_pages_are_current(entries):
    pages = dict(catalogue["pages"](entries))
    assert set(FOLDER.glob("*.md")) == pages.keys(), STALE
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], STALE


def test_each_plot_has_its_figure(entries):
    figures = {path.stem for path in catalogue["FIGURES"].glob("*.png")}
    assert {entry.name for entry in entries if entry.model.commands("plot")} <= figures, STALE


def test_a_claim_is_proved_unless_its_comment_says_refuted(entries):
    for entry in entries:
        lines = entry.model.source.text.splitlines()
        for claim in entry.model.claims():
            assert claim.verdict == ("refuted" if "# refuted" in lines[claim.line - 1] else "proved"), claim


def value_for(name, graph):
    """Small numbers that suit most models: every size is 2, and every square matrix is positive definite."""
    symbol = graph.names.get(name)
    variable = graph.variables.get(symbol)
    shape = [int(high) if high.is_Integer else 2 for _, high in graph.axes.get(symbol, ())]
    if variable and variable.values and not shape:
        return getattr(variable.values[0], "name", 1)
    if shape == [2, 2] and not getattr(symbol, "depth", 0):
        return [[2, 0.5], [0.5, len(name)]]
    is_count = (variable and variable.discrete) or (not variable and name in "NDKMJnmk")
    if shape:
        shares = np.linspace(0.25, 0.75, np.prod(shape)).reshape(shape)
        return (np.ones(shape) if is_count else shares).tolist()
    return {"nu": 4, "a": 3, "c": 0.125}.get(name, 2 if is_count else 0.625)


def exported(answer):
    namespace = {}
    exec(answer.render("python"), namespace)
    return list(namespace.values())[-1]


def test_the_exported_python_agrees_with_the_exact_value(entries):
    compared = 0
    answers = [answer for entry in entries if "~ Any" not in entry.source for answer in entry.answers]
    for answer in (answer for answer in answers if answer.closed_form):
        function, graph = exported(answer), answer.result.graph
        values = {own: value_for(own.rstrip("_"), graph) for own in inspect.signature(function).parameters}
        try:
            exact = np.array(answer.at({own.rstrip("_"): value for own, value in values.items()}), float)
        except BayesSymError, TypeError, ValueError:  # the values do not fit, or the answer is no number
            continue
        assert np.ravel(function(**values)) == pytest.approx(exact.ravel(), rel=1e-8), answer.query
        compared += 1
    assert compared > 100

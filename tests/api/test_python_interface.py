import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import stats

from bayes_sym import BayesSymError, Model, assert_checks, check_document

URN = """
x ~ Categorical(a: 1/2, b: 1/2)
y | x = a ~ Categorical(r: 2/3, w: 1/3)
y | x = b ~ Categorical(r: 1/4, w: 3/4)
"""
NORMAL = """
mu ~ Normal(m, precision=lambda_mu)
x[n] ~ Normal(mu, precision=lambda) for n in 1..N
"""
VALUES = {"m": 0, "lambda_mu": 1, "lambda": "1/2", "x": [1, 2, "3.5"], "mu": 2}


@pytest.fixture(scope="module")
def posterior():
    return Model.parse(NORMAL).derive("p(mu | x)")


def test_what_an_answer_holds(posterior):
    assert (posterior.family, posterior.closed_form, posterior.conditions) == ("Normal", True, [])
    count, lam, lam_mu = sympy.symbols("N lambda lambda_mu")
    assert posterior.parameters["precision"] == count * lam + lam_mu
    assert isinstance(posterior.expr, sympy.Expr)
    assert "Bayes' theorem" in [step.reason for step in posterior.steps]
    assert r"\begin{align*}" in posterior.latex()
    assert posterior.latex(standalone=True).startswith(r"\documentclass")


def test_at(posterior):
    value = posterior.at(VALUES)
    assert float(value) == pytest.approx(stats.norm(1.3, 2.5**-0.5).pdf(2))
    assert posterior.at({"λ": 0.5, "λ_μ": 1}, m=0, μ=2, x=np.array([1, 2, 3.5])) == value


def test_at_ignores_a_name_of_the_model_that_the_formula_lacks():
    assert Model.parse(NORMAL).derive("E[mu]").at(VALUES) == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [({"lamda": 1}, "no name lamda"), ({"lambda": -1}, "λ > 0"), ({"λ": 2}, "twice"), ({"N": 5}, "3 values")],
)
def test_at_refuses(posterior, change, message):
    with pytest.raises(BayesSymError, match=message):
        posterior.at(VALUES | change)


def test_at_checks_the_conditions_of_the_answer_and_the_support_of_the_data():
    with pytest.raises(BayesSymError, match="a > 1"):
        Model.parse("s ~ InverseGamma(a, 1)").derive("E[s]").at(a="1/2")
    with pytest.raises(BayesSymError):
        Model.parse("t ~ Beta(1, 1)\nk ~ Binomial(3, t)").derive("E[t | k]").at(k=4)


def test_fractions():
    model = Model.parse(URN)
    assert model.derive("P(x = a | y = r)").fraction == Fraction(8, 11)
    assert model.derive("P(x = a | y = r)").decimal(3) == "0.727"
    assert model.derive("p(x | y = r)").table == {"a": Fraction(8, 11), "b": Fraction(3, 11)}
    assert model.derive("p(x, y)").table["b", "w"] == Fraction(3, 8)


@pytest.mark.parametrize("attribute", ["fraction", "table"])
def test_a_formula_is_no_fraction(posterior, attribute):
    with pytest.raises(BayesSymError):
        getattr(posterior, attribute)


@pytest.mark.parametrize("make", [dict, pd.DataFrame])
def test_data_from_python(make):
    model = Model.parse(NORMAL, data=make({"x": [1, 2, 3.5]}))
    assert model.derive("E[mu | x] with m = 0, lambda = 1/2, lambda_mu = 1").fraction == Fraction(13, 10)


def test_data_replace_the_models_values_and_give_way_to_those_of_a_query():
    model = Model.parse(
        "r ~ Gamma(2, rate=1)\nk[n] ~ Poisson(r) for n in 1..N\nlet k = [9]", {"k": [3, 0, 4]}
    )
    assert model.derive("E[r | k]").fraction == Fraction(9, 4)
    assert model.derive("E[r | k] with k = [1, 1]").fraction == Fraction(4, 3)


def test_values_after_with_last_for_one_query():
    model = Model.parse(NORMAL + "let m = 1\nderive E[mu] with m = 2\nderive E[mu]")
    assert [answer.expr for answer in model.answers()] == [2, 1]


def test_claims():
    model = Model.parse(URN + "check P(y = r) = 11/24")
    assert [claim.verdict for claim in model.claims()] == ["proved"]
    assert model.check("P(x = b | y = r) = 3/8").verdict == "refuted"
    assert model.check("P(y = r) = 11/24 = 1/2").verdict == "refuted"


def test_documents(tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("$$1/2 + 1/3 = 5/6$$\n\n$$P(y = r) = 1/2$$\n")
    assert_checks(notes)
    assert [(claim.line, claim.verdict) for claim in check_document(notes, Model.parse(URN))] == [
        (1, "proved"),
        (3, "refuted"),
    ]
    with pytest.raises(AssertionError, match="11/24"):
        assert_checks(notes, Model.parse(URN))


def test_a_long_chain_of_names_is_answered_or_refused_clearly():
    source = "x ~ Normal(a0, var=1)\n" + "".join(f"let a{i} = exp(a{i + 1})\n" for i in range(3000))
    with pytest.raises(BayesSymError):
        str(Model.parse(source).derive("E[x]"))


def test_threads(posterior):
    with ThreadPoolExecutor(3) as pool:
        pages = set(pool.map(lambda _: str(Model.parse(NORMAL).derive("p(mu | x)")), range(3)))
    assert pages == {str(posterior)}


def test_threads_can_draw():
    def picture(_):
        return Model.parse(URN).plot("p(x | y = r)")._repr_png_()

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(picture, range(3)))) == 1


def test_the_callers_settings_stay_as_they_were():
    script = f"""
import decimal, gc, random, signal, sys, warnings
import flint, matplotlib.figure, mpmath, sympy

def settings():
    precisions = flint.ctx.prec, mpmath.mp.prec, decimal.getcontext().prec
    limits = sys.getrecursionlimit(), sys.get_int_max_str_digits(), gc.get_threshold(), gc.isenabled()
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    style = [*dict.items(matplotlib.rcParams)]  # its own `items` would load pyplot
    return precisions, limits, handlers, style, random.getstate(), [*warnings.filters]

before = settings()
from bayes_sym import Model
model = Model.parse({NORMAL!r} + "let m = 0\\nlet lambda_mu = 2\\nplot p(mu)\\nderive P(mu > 1)")
model.render("html"), model.check("P(mu > 1) ≈ 0.079")
assert settings() == before and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_deriving_loads_no_heavy_library():
    script = f"""
import sys
from bayes_sym import Model
Model.parse({NORMAL!r}).derive("p(mu | x)").latex()
assert not {{"numpy", "matplotlib", "scipy", "latex2mathml"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_example_notebook_runs_and_shows_mathematics():
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.capture import capture_output
    from traitlets.config import Config

    notebook = json.loads((Path(__file__).parents[2] / "docs" / "tour.ipynb").read_text(encoding="utf-8"))
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.display_formatter.active_types = shell.display_formatter.format_types
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            with capture_output() as captured:
                shell.run_cell("".join(cell["source"])).raise_error()
            assert not captured.stderr
            for output in captured.outputs:
                assert "image/png" in output.data or "<math" in output.data["text/html"]
    assert isinstance(shell.user_ns["urn"], Model)

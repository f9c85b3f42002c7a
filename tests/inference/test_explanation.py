"""Every line of algebra that a derivation prints is tested at random points, apart from the engine."""

from pathlib import Path

import pytest
from sympy import log

from bayes_sym import Model
from bayes_sym.algebra.logic import conjuncts, for_all, whole_between
from bayes_sym.algebra.nodes import Applied, Condition, Integral, Named, Plus
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.inference.steps import CONST
from bayes_sym.model.domains import support
from bayes_sym.render.formula import text
from bayes_sym.verify.link import Link
from bayes_sym.verify.points import Domain
from bayes_sym.verify.trial import Bench, Trial
from bayes_sym.verify.worlds import World

CATALOGUE = Path(__file__).parents[2] / "derivations"
MODELS = [
    "beta_bernoulli",
    "beta_binomial",
    "bayes_factor",
    "censored_lifetimes",
    "dirichlet_categorical",
    "gamma_poisson",
    "hierarchical_normal",
    "joint_density",
    "kalman_filter",
    "linear_regression",
    "mixture_gibbs",
    "mixture_prior",
    "mvn_covariance",
    "normal_gamma",
    "normal_mean",
    "normal_wishart",
    "pareto_shape",
    "probabilistic_pca",
    "truncated_prior",
    "uniform_pareto",
    "weibull_scale",
    "written_likelihood",
]


def without_const(expr):
    return Plus(*(part for part in expr.args if part != CONST))


def links(steps):
    """Each line against the one above it, and a kernel against the density that it is said to be."""
    last = subject = None
    for step in (step for step in steps if not isinstance(step.left, Named)):
        is_log = CONST in free(step.right)
        right, sign = (without_const(step.right), "const") if is_log else (step.right, step.relation)
        label = step.left.args[0] if isinstance(step.left, log) else step.left
        if label is not None and label != subject:
            last, subject = None, label
        elif label is not None:
            sign = "const" if is_log or last[1] else "propto"
            last = log(last[0], evaluate=False) if is_log else last[0], last[1]
            right = log(right, evaluate=False) if last[1] else right
        if last is not None and isinstance(subject, Applied) and not isinstance(right, Condition):
            variables = free(subject.args[1]) - {
                index for part in subject.subjects for index in part.args[1:]
            }
            yield Link(last[0], right, sign, variables)
        last = (right if is_log else step.right), is_log


def can_evaluate(link):
    parts = [*walk(link.left), *walk(link.right)]
    is_multiple = any(isinstance(part, Integral) and not part.index.is_commutative for part in parts)
    return not is_multiple and not link.has(Applied)


def conditions(result, link):
    for variable in result.graph.variables.values():
        if variable.symbol in link.symbols:
            yield from conjuncts(*(for_all(own, *variable.plates) for own in support(variable)))
        for index, low, high in variable.plates:
            yield from conjuncts(whole_between(low, index, high)) if index in link.symbols else ()
    yield from (*result.derivation.needs, *result.derivation.presumes)


def domain(result, link):
    graph = result.graph
    choices = {symbol: variable.values for symbol, variable in graph.variables.items() if variable.values}
    return Domain((*graph.conditions, *conditions(result, link)), graph.axes, choices)


@pytest.mark.parametrize("name", MODELS)
def test_each_line_follows_from_the_one_above(name):
    tested, seen = 0, set()
    for answer in Model.load(CATALOGUE / f"{name}.bayes").answers():
        result = answer.result
        for link in filter(can_evaluate, links(result.derivation.steps)):
            if link not in seen:
                seen.add(link)
                trial = Trial(link, domain(result, link), Bench(20), World())
                outcomes = [test.holds for test in trial.tests(1 if link.has(Integral) else 3)]
                assert all(outcomes), f"{text(link.left)} {link.sign} {text(link.right)}"
                tested += bool(outcomes)
    assert tested > len(seen) / 2

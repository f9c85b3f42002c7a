from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.font_manager import fontManager
from scipy import stats

from bayes_sym import BayesSymError, Model

DERIVATIONS = Path(__file__).parents[2] / "derivations"
COIN = "t ~ Beta(2, 2)\nk ~ Binomial(10, t)"
NORMAL = "mu ~ Normal(m, var=4)\nx[n] ~ Normal(mu, var=1) for n in 1..N"


def panel(source, plot):
    return Model.parse(source).plot(plot).axes[0]


def legend(axes):
    return [entry.get_text() for entry in axes.get_legend().get_texts()]


def test_prior_likelihood_and_posterior():
    posterior, prior, likelihood = panel(COIN, "p(t | k = 7)").lines
    points = posterior.get_xdata()
    assert posterior.get_ydata() == pytest.approx(stats.beta(9, 5).pdf(points))
    assert prior.get_ydata() == pytest.approx(stats.beta(2, 2).pdf(points))
    assert points[np.nanargmax(likelihood.get_ydata())] == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize(
    ("family", "reference"),
    [
        ("Normal(12345, sd=1/1000)", stats.norm(12345, 0.001)),
        ("Uniform(100, 101)", stats.uniform(100, 1)),
        ("Gamma(1/2, rate=3)", stats.gamma(0.5, scale=1 / 3)),
        ("Cauchy(0, 1)", stats.cauchy()),
        ("Poisson(500)", stats.poisson(500)),
    ],
)
def test_the_range_holds_the_mass_and_little_else(family, reference):
    low, high = panel(f"x ~ {family}", "p(x)").get_xlim()
    assert reference.cdf(high) - reference.cdf(low) > 0.95
    assert high - low < 30 * (reference.ppf(0.75) - reference.ppf(0.25))


def test_bars():
    heights = [bar.get_height() for bar in panel(COIN, "p(k)").patches]
    assert heights == pytest.approx(stats.betabinom(10, 2, 2).pmf(range(11)))


def test_a_formula_over_a_range_with_a_curve_for_each_setting():
    axes = panel(NORMAL, "E[mu], m in -1..3")
    assert axes.lines[0].get_ydata()[[0, -1]] == pytest.approx([-1, 3])
    assert legend(panel(NORMAL, "p(mu), curve(m = 0), curve(m = 5)")) == ["$m$ = 0", "$m$ = 5"]


def test_two_variables_make_a_contour_plot():
    axes = panel("x ~ Normal(5, var=1)\ny ~ Normal(x, var=1)", "p(x, y)")
    assert np.mean([axes.get_xlim(), axes.get_ylim()], axis=1) == pytest.approx([5, 5], abs=0.3)


def test_the_learning_curves_start_at_the_prior_means_and_approach_the_truth():
    *curves, _truth = Model.load(DERIVATIONS / "learning_curve.bayes").plot().axes[0].lines
    assert [curve.get_ydata()[0] for curve in curves] == [0, 0, 15]
    assert [curve.get_ydata()[-1] for curve in curves] == pytest.approx([10, 9.4, 10.3], abs=0.2)


def test_a_seed_fixes_the_draws():
    def means(seed):
        plot = f"learning(mu | x), data = Poisson(3), points = 5, band = 0, seed = {seed} with m = 0"
        return list(panel(NORMAL, plot).lines[0].get_ydata())

    assert means(1) == means(1) != means(2)


def test_two_classes():
    axes = Model.load(DERIVATIONS / "two_classes.bayes").plot().axes[0]
    first, _, boundary = axes.lines
    assert first.get_ydata() == pytest.approx(stats.norm(-1).pdf(first.get_xdata()) / 2)
    assert list(boundary.get_xdata()) == [0, 0]
    assert "error" in legend(axes)


def test_regions_in_two_dimensions():
    source = """
    C ~ Categorical(a: 1/2, b: 1/2)
    x | C = a ~ MultivariateNormal([0, 0], cov=identity(2))
    x | C = b ~ MultivariateNormal([2, 2], cov=identity(2))
    """
    outline = panel(source, "regions(C | x)").collections[-1].get_paths()[0].vertices
    assert outline.sum(axis=1) == pytest.approx(2, abs=0.1)


def test_the_graph_has_a_plate_and_shades_what_is_observed():
    axes = panel(NORMAL, "graph(x)")
    assert [item.get_text() for item in axes.texts] == [r"$\mu$", "$x_{n}$", "$N$"]
    assert axes.patches[0].get_facecolor() != axes.patches[1].get_facecolor()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("PDF", b"%PDF")])
def test_files_with_awkward_labels(suffix, start, tmp_path):
    japanese = "赤" if any("CJK" in font.name for font in fontManager.ttflist) else "red"
    model = Model.parse(f'x ~ Categorical("50%_off": 1/4, "$a^$": 1/4, "<b>": 1/4, {japanese}: 1/4)')
    settings = dict(dict.items(matplotlib.rcParams))
    model.plot("p(x)", output=tmp_path / f"plot.{suffix}")
    assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(start)
    assert dict(dict.items(matplotlib.rcParams)) == settings


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        ("p(mu)", "m needs a value"),
        ("p(mu), m = 0", "no option m"),
        ("p(mu), p(x)", "not an option"),
        ("p(mu), z in 0..1 with m = 0", "not an axis"),
        ("p(mu), mu in 1..0 with m = 0", "run upwards"),
        ("E[mu]", "needs a range"),
        ("learning(mu | x)", "source of data"),
        ("learning(mu | x), data = Poisson(1), points = 10^9", "number of points"),
        ("graph(z)", "random variable"),
        ("1 + 1", "drawn as a curve"),
    ],
)
def test_errors(plot, message):
    with pytest.raises(BayesSymError, match=message):
        panel(NORMAL, plot)

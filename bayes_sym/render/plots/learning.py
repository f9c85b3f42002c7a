"""A posterior mean and its credible band, as seeded draws come in one by one."""

import math
import random
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sympy import Expr

from bayes_sym.algebra.traversal import free
from bayes_sym.model.build import build
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.arithmetic import Undefined
from bayes_sym.numeric.evaluate import ball, floats, holds
from bayes_sym.numeric.values import read_values
from bayes_sym.queries.result import Result
from bayes_sym.render.answers import outcomes
from bayes_sym.render.plots.request import Plot, require_values
from bayes_sym.render.plots.sampling import Floats, Mass
from bayes_sym.render.plots.style import colour, describe, label, legend, literal, pen
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Draw, Name, Number, Tree

MAX_POINTS = 10_000
STOPS = 150
"""The sample sizes at which the formulas are evaluated."""


def draw(axes: Axes, plot: Plot) -> None:
    plot.accept("data", "points", "seed", "band", "truth", curves=True)
    graphs = list(plot.graphs())
    graph = graphs[0][0]
    plate = _plate(plot, graph)
    count, level = plot.number(graph, "points", 100), plot.number(graph, "band", 0.95)
    if count not in range(1, MAX_POINTS + 1):
        raise BayesSymError(
            f"the number of points must be from 1 to {MAX_POINTS:,}", plot.options["points"].span
        )
    source = plot.options["data"].operands[1]
    draws = _draws(source, int(count), random.Random(plot.number(graph, "seed", 0)))
    sizes = np.unique(np.round(np.linspace(0, 1, STOPS) ** 1.5 * count).astype(int))
    band = (
        plot.options["band"].operands[1] if "band" in plot.options else Number(source.span, Fraction(19, 20))
    )
    for number, (graph, own) in enumerate(graphs):
        mean = plot.ask(graph, "E")
        (means,) = _follow(mean, plate, draws, sizes, 1)
        axes.plot(sizes, means, label=describe(own, graph) or "posterior mean", **pen(number))
        if level:
            interval = plot.ask(graph, "interval", given=(*plot.call.given, band))
            low, high = _follow(interval, plate, draws, sizes, 2)
            axes.fill_between(sizes, low, high, color=colour(number), alpha=0.15, linewidth=0)
    if "truth" in plot.options:
        axes.axhline(plot.number(graph, "truth", 0), color="black", linewidth=0.8, label="true value")
    across = f"number of draws from {literal(source.span.text)}"
    up = label(mean.query, graph) + f", with {100 * level:g}% credible band" * bool(level)
    axes.set(xlabel=across, ylabel=up, xlim=(0, count))
    if window := plot.windows(graph, sorted(free(mean.query.subjects[0]), key=str))[0]:
        axes.set_ylim(window)
    legend(axes)


def _plate(plot: Plot, graph: Graph) -> Expr:
    """The variable that the draws are values of."""
    hint = "write learning(mu | x), data = Normal(10, var=1), where x is a plate with no values or size given"
    match plot.call.arguments, plot.call.given:
        case (_,), (Name(text=name),) if "data" in plot.options:
            variable = graph.variables.get(graph.names.get(name))
            if variable and len(variable.plates) == 1 and free(variable.plates[0].size):
                return variable.symbol
    raise BayesSymError(
        "a learning curve needs a parameter, a plate and a source of data", plot.subject.span, hint
    )


def _draws(distribution: Tree, count: int, generator: random.Random) -> Sequence[Any]:
    """By inverting the distribution function, so that any family or density will do."""
    span = distribution.span
    (variable,) = build([Draw(span, (Name(span, "x"),), (), distribution, ())]).variables.values()
    require_values(variable.density, [variable.symbol])
    if table := outcomes(variable.density):
        weights = [floats(mass, [])() for mass in table.values.values()]
        return generator.choices([value for (value,) in table.values], weights, k=count)
    if not variable.symbol.is_commutative or not variable.proper:
        raise BayesSymError("the data must be drawn from a distribution of single numbers", span)
    levels = [generator.random() for _ in range(count)]
    return [
        f"{draw:.9g}" for draw in Mass(variable.density, variable.symbol, variable.discrete).quantiles(levels)
    ]


def _follow(result: Result, plate: Expr, draws: Sequence[Any], sizes: Any, count: int) -> Floats:
    """The answer's numbers at each sample size; nan where there is too little data for them."""
    graph, derivation = result.graph, result.derivation
    if not derivation.formula.is_commutative and count == 1:
        raise BayesSymError("a learning curve follows one number", hint="name an entry, such as w[1]")
    everything = read_values({plate: draws}, graph.axes, graph.labels)
    require_values(derivation.formula, list(everything))
    if any(holds(condition, everything) is False for condition in derivation.presumes):
        raise BayesSymError(f"these draws are not possible values of {plate.name}")
    found = np.full((count, len(sizes)), math.nan)
    for place, size in enumerate(sizes):
        values = read_values({plate: everything[plate].items[:size]}, graph.axes, graph.labels)
        if not any(holds(condition, values) is False for condition in derivation.needs):
            with suppress(Undefined):
                value = ball(derivation.formula, values, 24)
                found[:, place] = [float(part) for part in (value if count > 1 else [value])]
    return found

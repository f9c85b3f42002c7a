"""A density or mass function, beside its prior and likelihood; and any other formula of one variable."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sympy import Expr, S, Tuple, log

from bayes_sym.algebra.nodes import Applied, Array, Condition, owner
from bayes_sym.algebra.traversal import free
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.evaluate import floats
from bayes_sym.queries.answer import answer
from bayes_sym.queries.result import Result
from bayes_sym.render.answers import Outcomes, outcomes
from bayes_sym.render.plots import plane
from bayes_sym.render.plots.request import Plot, Window, require_values
from bayes_sym.render.plots.sampling import MAX_BARS, Floats, Mass, evaluate, grid, union
from bayes_sym.render.plots.style import GREY, colour, describe, label, legend, pen
from bayes_sym.syntax.source import BayesSymError

Curve = tuple[str, Result]
"""An answer, with its name in the legend."""


def draw(axes: Axes, plot: Plot) -> None:
    curves = _curves(plot)
    result = curves[0][1]
    targets = result.query.subjects if isinstance(result.query, Applied) else ()
    if not targets or any(isinstance(target, Condition) for target in targets):
        return _draw_function(axes, plot, curves)
    prior = _prior(plot, result) if len(curves) == 1 else None
    if prior:
        curves = [(f"posterior {label(result.query, result.graph)}", result)]
        curves.append((f"prior {label(prior.query, prior.graph)}", prior))
    if outcomes(result.derivation.formula) and not plot.ranges:
        return _draw_table(axes, curves)
    if len(targets) > 1 or isinstance(targets[0], Array):
        return plane.draw_density(axes, plot, result)
    return _draw_line(axes, plot, curves, has_prior=prior is not None)


def draw_function(axes: Axes, plot: Plot) -> None:
    _draw_function(axes, plot, _curves(plot))


def _curves(plot: Plot) -> list[Curve]:
    plot.accept(curves=True)
    return [(describe(own, graph), answer(graph, plot.subject)) for graph, own in plot.graphs()]


def _prior(plot: Plot, posterior: Result) -> Result | None:
    """None if nothing is given, or the prior cannot be drawn: it is improper, or lacks values."""
    if not plot.call.given:
        return None
    try:
        prior = plot.ask(posterior.graph, plot.kind, given=())
    except BayesSymError:
        return None
    return prior if free(prior.derivation.formula) <= free(prior.query) else None


def is_discrete(graph: Graph, axis: Expr) -> bool:
    variable = graph.variables.get(owner(axis))
    return variable is not None and variable.discrete


def _draw_line(axes: Axes, plot: Plot, curves: list[Curve], has_prior: bool) -> None:
    first = curves[0][1]
    graph, (axis,) = first.graph, first.query.subjects
    discrete = is_discrete(graph, axis)
    formulas = [result.derivation.formula for _, result in curves]
    (window,) = plot.windows(graph, [owner(axis)])
    if window is None:
        windows = [Mass(formula, axis, discrete).window for formula in formulas]
        window = _around(*windows) if has_prior else union(windows)
    points = grid(window, discrete)
    heights = [evaluate(formula, axis, points) for formula in formulas]
    if discrete:
        _bars(axes, points, [name for name, _ in curves], heights)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        for number, ((name, _), height) in enumerate(zip(curves, heights, strict=True)):
            axes.plot(points, height, label=name, **pen(number))
        if len(curves) == 1 or has_prior:
            axes.fill_between(points, heights[0], color=colour(0), alpha=0.12, linewidth=0)
        top = max(map(_ceiling, heights))
        if has_prior:
            top = min(top, 3 * _ceiling(heights[0])) or top  # a narrow prior must not flatten the posterior
            ratio = evaluate(log(formulas[0] / formulas[1], evaluate=False), axis, points)
            scaled = np.exp(ratio - np.max(ratio, where=np.isfinite(ratio), initial=-1e300)) * top * 0.8
            axes.plot(points, scaled, label="likelihood, scaled", **pen(2))
        axes.set(xlim=window, ylim=(0, 1.05 * top or 1))
    _finish(axes, curves, label(axis, graph), "probability" if discrete else "density")


def _ceiling(heights: Floats) -> float:
    """The greatest height, unless a pole would flatten all the rest."""
    finite = heights[np.isfinite(heights) & (heights > 0)]
    if not finite.size:
        return 0
    is_pole = finite.argmax() in (0, len(finite) - 1)
    return float(min(finite.max(), 2 * np.quantile(finite, 0.98)) if is_pole else finite.max())


def _around(posterior: Window, prior: Window) -> Window:
    """As much of the prior as leaves the posterior's shape clear."""
    (low, high), reach = posterior, 2 * (posterior[1] - posterior[0])
    return min(low, max(prior[0], low - reach)), max(high, min(prior[1], high + reach))


def _draw_table(axes: Axes, curves: list[Curve]) -> None:
    graph = curves[0][1].graph
    tables = [outcomes(result.derivation.formula) or Outcomes((), {}) for _, result in curves]
    keys = list(dict.fromkeys(key for table in reversed(tables) for key in table.values))
    masses = [[table.values.get(key, S.Zero) for key in keys] for table in tables]
    require_values(Tuple(*(mass for row in masses for mass in row)), [])
    is_numeric = all(len(key) == 1 and key[0].is_Integer for key in keys)
    if not is_numeric and len(keys) > MAX_BARS:
        raise BayesSymError(f"this has {len(keys):,} values, and a plot holds {MAX_BARS} bars")
    places = np.array([int(key[0]) for key in keys] if is_numeric else range(len(keys)), float)
    heights = [np.array([floats(mass, [])() for mass in row]) for row in masses]
    _bars(axes, places, [name for name, _ in curves], heights)
    if is_numeric and len(keys) > 20:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        names = [", ".join(label(value, graph) for value in key) for key in keys]
        axes.set_xticks(places, names, rotation=90 if len(keys) * len(keys[0]) > 10 and not is_numeric else 0)
    _finish(
        axes, curves, ", ".join(label(variable, graph) for variable in tables[0].variables), "probability"
    )


def _bars(axes: Axes, places: Floats, names: Sequence[str], heights: Sequence[Floats]) -> None:
    width = 0.8 * min(np.diff(np.sort(places)), default=1) / len(names)
    for number, (name, height) in enumerate(zip(names, heights, strict=True)):
        shift = (number - (len(names) - 1) / 2) * width
        axes.bar(places + shift, height, width, label=name, color=colour(number))


def _draw_function(axes: Axes, plot: Plot, curves: list[Curve]) -> None:
    first = curves[0][1]
    graph, formula = first.graph, first.derivation.formula
    symbols = sorted(
        free(formula), key=lambda symbol: (symbol.name not in plot.ranges, symbol not in graph.variables)
    )
    if not symbols or not formula.is_commutative or isinstance(formula, Condition):
        hint = "plot a formula of one variable, p(...), regions(...), learning(...) or graph"
        raise BayesSymError("this is not something that can be drawn as a curve", plot.subject.span, hint)
    axis = symbols[0]
    require_values(formula, [axis])
    (window,) = plot.windows(graph, [axis])
    discrete = is_discrete(graph, axis)
    if (values := getattr(graph.variables.get(axis), "values", None)) and window is None:
        points = np.arange(len(values), dtype=float)
        functions = [floats(result.derivation.formula, [axis]) for _, result in curves]
        _bars(axes, points, [name for name, _ in curves], [np.array(list(map(f, values))) for f in functions])
        axes.set_xticks(points, [label(value, graph) for value in values])
    else:
        points = grid(window or plane.marginal_window(plot, graph, axis), discrete)
        for number, (name, result) in enumerate(curves):
            style: dict[str, Any] = pen(number) | ({"marker": "o", "linestyle": ""} if discrete else {})
            axes.plot(points, evaluate(result.derivation.formula, axis, points), label=name, **style)
        axes.grid(color=GREY, alpha=0.2)
    _finish(axes, curves, label(axis, graph), label(first.query, graph))


def _finish(axes: Axes, curves: list[Curve], across: str, up: str) -> None:
    name, first = curves[0]
    axes.set(xlabel=across, ylabel=up if len(curves) > 1 else label(first.query, first.graph))
    if name:
        legend(axes)

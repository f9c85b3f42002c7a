"""Each class's density times its prior, the region where it is decided, and the error."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from sympy import Expr

from bayes_sym.algebra.nodes import Applied, Array, Equal, Label, Times
from bayes_sym.algebra.traversal import free
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.binding import bind
from bayes_sym.numeric.evaluate import exact, floats
from bayes_sym.numeric.values import from_expr
from bayes_sym.render.plots import plane
from bayes_sym.render.plots.request import Plot, require_values
from bayes_sym.render.plots.sampling import Mass, evaluate, grid, union
from bayes_sym.render.plots.style import GREY, colour, label, legend, pen
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Name

TINT = 0.1


def draw(axes: Axes, plot: Plot) -> None:
    plot.accept()
    ((graph, _),) = plot.graphs()
    rule = plot.ask(graph, "decide")
    (subject,) = rule.query.subjects
    unknown = graph.variables.keys() - graph.observed.keys()
    named = [
        part for part in plot.call.given if isinstance(part, Name) and graph.names.get(part.text) in unknown
    ]
    features = [graph.names[name.text] for name in named]
    data = tuple(part for part in plot.call.given if part not in named)
    if not features or any(graph.variables[feature].plates for feature in features):
        hint = "name one or two features after the bar, and give any data their values"
        raise BayesSymError("there is no feature to draw the decision over", plot.subject.span, hint)
    require_values(rule.derivation.formula, features)
    joint = plot.ask(graph, "p", arguments=(*plot.call.arguments, *named), given=data).derivation.formula
    classes = (
        next(graph.variables[symbol] for symbol in free(subject) if symbol in graph.variables).values or ()
    )
    weighted = {value: bind(joint, {subject: from_expr(value)}) for value in classes}
    # The classes, then any actions: all that has a colour.
    options = list(dict.fromkeys([*classes, *(c.decision for c in graph.costs if c.decision is not None)]))
    formula = rule.derivation.formula
    if len(features) == 1 and not isinstance(features[0], Array):
        decided = _draw_line(axes, plot, graph, subject, features[0], weighted, formula, options)
    else:
        decided = _draw_plane(
            axes, plane.spread(axes, plot, graph, features, data), weighted, formula, options
        )
    keys = [
        Patch(color=_colour(decision, options), alpha=2 * TINT, label=_name(decision, options, graph))
        for decision in decided
    ]
    legend(axes, keys)


def _colour(decision: object, options: Sequence[Expr]) -> str:
    return colour(options.index(decision)) if decision in options else GREY


def _name(decision: Expr, options: Sequence[Expr], graph: Graph) -> str:
    return f"decide {label(decision, graph)}" if decision in options else "reject"


def _decision(value: object, classes: Sequence[Expr]) -> Expr | None:
    """The class, or the label for rejecting, that an evaluation gave. None outside all the supports."""
    if isinstance(value, Label):
        return value
    return next((own for own in classes if own.is_Rational and float(own) == value), None)


def _draw_line(
    axes: Axes,
    plot: Plot,
    graph: Graph,
    subject: Expr,
    feature: Expr,
    weighted: dict[Expr, Expr],
    rule: Expr,
    options: Sequence[Expr],
) -> list[Expr]:
    classes, variable = list(weighted), graph.variables[feature]
    decide = floats(rule, [feature])
    names = variable.values if variable.values and not variable.values[0].is_Rational else None
    edges = (
        [] if variable.discrete else sorted(map(float, exact(plot.ask(graph, "boundary").derivation.formula)))
    )
    (window,) = plot.windows(graph, [feature])
    if names:
        window = -0.5, len(names) - 0.5
        axes.set_xticks(range(len(names)), [label(name, graph) for name in names])
    window = window or union(
        [Mass(own, feature, variable.discrete).window for own in weighted.values() if own != 0]
    )
    edges = [edge for edge in edges if window[0] < edge < window[1]]
    points = np.union1d(
        grid(window, variable.discrete), [np.nextafter(e, side) for e in edges for side in window]
    )
    values = names or list(points)
    decisions = [_decision(decide(value), classes) for value in values]
    for number, (own, density) in enumerate(weighted.items()):
        heights = (
            np.array(list(map(floats(density, [feature]), names)))
            if names
            else evaluate(density, feature, points)
        )
        event = Equal(subject, own)
        name = label(Times(Applied.of("P", [event]), Applied.of("p", [feature], [event])), graph)
        wrong = np.array([decision != own and decision in classes for decision in decisions])
        if variable.discrete:
            width = 0.8 / len(classes)
            places = points + (number - (len(classes) - 1) / 2) * width
            axes.bar(places, heights, width, color=colour(number), label=name)
            error: Any = axes.bar(places, heights * wrong, width, fill=False, hatch="////", linewidth=0)
        else:
            axes.plot(points, heights, label=name, **pen(number))
            error = axes.fill_between(points, heights, where=list(wrong), color=GREY, alpha=0.5, linewidth=0)
    if any(decision in classes for decision in decisions):
        error.set_label("error")
    changes = [place for place in range(1, len(points)) if decisions[place] != decisions[place - 1]]
    cuts = [window[0], *((points[place - 1] + points[place]) / 2 for place in changes), window[1]]
    for place, (low, high) in zip([0, *changes], pairwise(cuts), strict=True):
        if decisions[place] is not None:
            axes.axvspan(
                low, high, color=_colour(decisions[place], options), alpha=TINT, linewidth=0, zorder=0
            )
    for number, edge in enumerate(edges):
        caption = f"boundary: {', '.join(f'{own:.4g}' for own in edges)}"
        axes.axvline(edge, color="black", linewidth=1, label=None if number else caption)
    axes.set(xlabel=label(feature, graph), ylabel="density × prior", xlim=window, ylim=(0, None))
    return [decision for decision in dict.fromkeys(decisions) if decision is not None]


def _draw_plane(
    axes: Axes, grid: plane.Plane, weighted: dict[Expr, Expr], rule: Expr, options: Sequence[Expr]
) -> list[Expr]:
    classes = list(weighted)
    for number, density in enumerate(weighted.values()):
        heights = np.nan_to_num(grid.evaluate(density).astype(float))
        if heights.max() > 0:
            levels = heights.max() * np.exp(-(np.array([2, 1]) ** 2) / 2)  # 2 and 1 deviations of a Normal
            axes.contour(grid.across, grid.up, heights, levels, colors=colour(number), linewidths=1)
    fine, decisions = grid.refined(rule)
    decided = [_decision(value, classes) for value in dict.fromkeys(decisions.flat)]
    for value, decision in zip(dict.fromkeys(decisions.flat), decided, strict=True):
        if decision is not None:
            inside = plane.smoothed(np.array([[own == value for own in row] for row in decisions], float))
            axes.contourf(
                fine.across, fine.up, inside, [0.5, 2], colors=[_colour(decision, options)], alpha=2 * TINT
            )
            if inside.min() < 0.5:
                axes.contour(fine.across, fine.up, inside, [0.5], colors="black", linewidths=1)
    axes.plot([], [], color="black", linewidth=1, label="boundary")
    return [decision for decision in decided if decision is not None]

"""The model's graph: a circle for each variable, shaded if it is observed, and a box for each plate."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.patches import Ellipse, FancyArrowPatch, FancyBboxPatch
from sympy import Symbol

from bayes_sym.algebra.nodes import Plate
from bayes_sym.model.graph import Graph
from bayes_sym.render.formula import text
from bayes_sym.render.plots.request import Plot
from bayes_sym.render.plots.style import GREY, label
from bayes_sym.syntax.source import BayesSymError, did_you_mean, width
from bayes_sym.syntax.tree import Call

MAX_NODES = 150
HEIGHT, PADDING = 0.5, 0.16
"""Of a node, and round it in a plate. Rows are 1 apart."""

Places = dict[Symbol, tuple[float, float]]


def draw(axes: Axes, plot: Plot) -> None:
    plot.accept()
    ((graph, _),) = plot.graphs()
    plot.windows(graph, [])
    if not 0 < len(graph.variables) <= MAX_NODES:
        raise BayesSymError(f"a graph is drawn for 1 to {MAX_NODES} variables, not {len(graph.variables):,}")
    widths = {s: max(HEIGHT, 0.2 + 0.09 * width(text(v.member, graph))) for s, v in graph.variables.items()}
    places = _arrange(graph, max(widths.values()) + 0.45)
    (left, right), (bottom, top) = (
        (min(side) - 0.9, max(side) + 0.9) for side in zip(*places.values(), strict=True)
    )
    left, right = left - max(widths.values()) / 2 + 0.3, right + max(widths.values()) / 2 - 0.3
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    size = min(14, 13 * 6.2 / (right - left), 13 * 3.8 / (top - bottom))
    shaded, nodes = _observed(plot, graph), {}
    for symbol, variable in graph.variables.items():
        fill, dashes = "#cfe3f2" if symbol in shaded else "white", "--" if variable.density is None else "-"
        nodes[symbol] = axes.add_patch(
            Ellipse(places[symbol], widths[symbol], HEIGHT, fc=fill, ec="black", ls=dashes, zorder=2)
        )
        axes.text(*places[symbol], label(variable.member, graph), ha="center", va="center", fontsize=size)
    for child, variable in graph.variables.items():
        for parent in set(variable.parents) - {child}:
            (x, y), end = places[parent], places[child]
            bend = (
                "arc3,rad=0.35" if abs(x - end[0]) < 0.3 and y - end[1] > 1 else "arc3"
            )  # round the nodes between
            ends = {"patchA": nodes[parent], "patchB": nodes[child], "shrinkA": 0, "shrinkB": 0}
            arrow = FancyArrowPatch(
                (x, y), end, arrowstyle="-|>", mutation_scale=size, connectionstyle=bend, **ends
            )
            axes.add_patch(arrow).set_color("black")
    for plate, members in _plates(graph).items():
        inner = max(len(graph.variables[m].plates) - _sizes(graph, m).index(plate) for m in members)
        low = (
            min(places[m][0] - widths[m] / 2 for m in members),
            min(places[m][1] for m in members) - HEIGHT / 2,
        )
        high = (
            max(places[m][0] + widths[m] / 2 for m in members),
            max(places[m][1] for m in members) + HEIGHT / 2,
        )
        pad = PADDING * inner
        box = f"round,pad={pad},rounding_size=0.08"
        axes.add_patch(FancyBboxPatch(low, high[0] - low[0], high[1] - low[1], box, fill=False, ec=GREY))
        corner = high[0] + pad - 0.03, low[1] - pad + 0.02
        axes.text(*corner, label(plate.size, graph), ha="right", va="bottom", fontsize=0.8 * size)


def _sizes(graph: Graph, symbol: Symbol) -> list[Plate]:
    """A variable's plates. Two with the same index and range are one, whichever statement they come from."""
    return [plate._replace(variable=plate.variable.name) for plate in graph.variables[symbol].plates]


def _plates(graph: Graph) -> dict[Plate, list[Symbol]]:
    members = defaultdict(list)
    for symbol in graph.variables:
        for plate in _sizes(graph, symbol):
            members[plate].append(symbol)
    return members


def _observed(plot: Plot, graph: Graph) -> set[Symbol]:
    """Those with values, and those named as in `graph(x, y)`."""
    names = {symbol.name: symbol for symbol in graph.variables}
    shaded = set(graph.observed)
    for argument in plot.subject.children() if isinstance(plot.subject, Call) else ():
        if (name := getattr(argument, "text", "")) not in names:
            raise BayesSymError("expected a random variable", argument.span, did_you_mean(name, names))
        shaded.add(names[name])
    return shaded


def _arrange(graph: Graph, step: float) -> Places:
    """Parents above children. Each set of plates has columns of its own, so a box holds only its members."""
    depths: dict[Symbol, int] = {}
    for symbol, variable in graph.variables.items():
        depths[symbol] = 1 + max((depths.get(parent, -1) for parent in variable.parents), default=-1)
    for symbol in reversed(graph.variables):  # a parent sinks to just above its highest child
        below = [
            depths[child] for child, v in graph.variables.items() if symbol in v.parents and child != symbol
        ]
        depths[symbol] = min(below, default=depths[symbol] + 1) - 1
    bands: dict[str, dict[int, list[Symbol]]] = defaultdict(lambda: defaultdict(list))
    for symbol in graph.variables:
        bands[" ".join(map(str, _sizes(graph, symbol)))][depths[symbol]].append(symbol)
    places: Places = {}
    start = 0.0
    for _, rows in sorted(bands.items()):
        columns = max(map(len, rows.values()))
        for depth, row in sorted(rows.items()):
            above = {
                s: [places[p][0] for p in graph.variables[s].parents if p in places] or [start] for s in row
            }
            for column, symbol in enumerate(sorted(row, key=lambda own: fmean(above[own]))):
                places[symbol] = start + (column + 0.5) * columns / len(row) * step, -depth
        start += columns * step + PADDING
    return places

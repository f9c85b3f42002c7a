"""The model's graph: a circle for each variable, shaded if it is observed, and a box for each plate."""

from collections import defaultdict
from dataclasses import dataclass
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
SHADE = "#cfe3f2"

Places = dict[Symbol, tuple[float, float]]


def draw(axes: Axes, plot: Plot) -> None:
    plot.accept()
    ((graph, _),) = plot.graphs()
    plot.windows(graph, [])
    if not 0 < len(graph.variables) <= MAX_NODES:
        raise BayesSymError(f"a graph is drawn for 1 to {MAX_NODES} variables, not {len(graph.variables):,}")
    widths = {s: max(HEIGHT, 0.1 + 0.09 * width(text(v.member, graph))) for s, v in graph.variables.items()}
    places = _arrange(graph, max(widths.values()) + 0.45)
    across, up = zip(*places.values(), strict=True)
    margin = max(widths.values()) / 2 + 0.6
    left, right, bottom, top = min(across) - margin, max(across) + margin, min(up) - 0.7, max(up) + 0.7
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    size = min(18, 80 / (right - left), 50 / (top - bottom))
    shaded = _observed(plot, graph)
    nodes = {}
    for symbol, variable in graph.variables.items():
        fill, dashes = SHADE if symbol in shaded else "white", "--" if variable.density is None else "-"
        nodes[symbol] = Ellipse(places[symbol], widths[symbol], HEIGHT, fc=fill, ec="k", ls=dashes, zorder=2)
        axes.add_patch(nodes[symbol])
        axes.text(*places[symbol], label(variable.member, graph), ha="center", va="center", fontsize=size)
    diagram = _Diagram(axes, graph, nodes, places, size)
    for child, variable in graph.variables.items():
        for parent in variable.parents:
            diagram.arrow(parent, child)
    for plate, members in _plates(graph).items():
        diagram.box(plate, members)


@dataclass(frozen=True)
class _Diagram:
    axes: Axes
    graph: Graph
    nodes: dict[Symbol, Ellipse]
    places: Places
    size: float
    """Of the text, in points."""

    def arrow(self, parent: Symbol, child: Symbol) -> None:
        """A chain's member depends on earlier ones, which shows as a loop."""
        (x, y), end = self.places[parent], self.places[child]
        if parent == child:
            side = x + self.nodes[child].width * 0.44
            arrow = FancyArrowPatch((side, y - 0.12), (side, y + 0.12), connectionstyle="arc3,rad=1.8")
        else:
            is_blocked = abs(x - end[0]) < 0.7 and y - end[1] > 1
            bend, ends = (
                f"arc3,rad={(0.3 if end[0] <= x else -0.3) * is_blocked}",
                (self.nodes[parent], self.nodes[child]),
            )
            arrow = FancyArrowPatch((x, y), end, connectionstyle=bend, patchA=ends[0], patchB=ends[1])
        arrow.shrinkA = arrow.shrinkB = 0
        arrow.set(arrowstyle="-|>", mutation_scale=self.size, color="black")
        self.axes.add_patch(arrow)

    def box(self, plate: Plate, members: list[Symbol]) -> None:
        """Its size stands in the corner that no arrow leaves by."""
        variables = self.graph.variables
        reach = {m: self.nodes[m].width / 2 + 0.15 * (m in variables[m].parents) for m in members}
        pad = PADDING * max(len(variables[m].plates) - _sizes(self.graph, m).index(plate) for m in members)
        left = min(self.places[m][0] - self.nodes[m].width / 2 for m in members) - pad
        right = max(self.places[m][0] + reach[m] for m in members) + pad
        bottom = min(self.places[m][1] for m in members) - HEIGHT / 2 - pad
        top = max(self.places[m][1] for m in members) + HEIGHT / 2 + pad
        style = "round,pad=0,rounding_size=0.08"
        self.axes.add_patch(
            FancyBboxPatch((left, bottom), right - left, top - bottom, style, fill=False, ec=GREY)
        )
        children = (s for s, variable in variables.items() if not set(variable.parents).isdisjoint(members))
        is_crossed = any(self.places[child][0] > right for child in children)
        x, side = (left + 0.04, "left") if is_crossed else (right - 0.04, "right")
        name = label(plate.size, self.graph)
        self.axes.text(x, bottom + 0.02, name, ha=side, va="bottom", fontsize=0.8 * self.size)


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
    children = {
        symbol: [child for child, v in graph.variables.items() if symbol in v.parents and child != symbol]
        for symbol in graph.variables
    }
    depths: dict[Symbol, int] = {}
    for symbol, variable in graph.variables.items():
        depths[symbol] = 1 + max((depths.get(parent, -1) for parent in variable.parents), default=-1)
    for symbol in reversed(graph.variables):  # a parent sinks to just above its highest child
        depths[symbol] = min(map(depths.__getitem__, children[symbol]), default=depths[symbol] + 1) - 1
    bands: dict[str, dict[int, list[Symbol]]] = defaultdict(lambda: defaultdict(list))
    for symbol in graph.variables:
        bands[" ".join(map(str, _sizes(graph, symbol)))][depths[symbol]].append(symbol)
    places: Places = {}
    start = 0.0
    for _, rows in sorted(bands.items()):
        columns = max(map(len, rows.values()))
        for depth, row in sorted(rows.items()):
            above = {s: [places[p][0] for p in graph.variables[s].parents if p in places] for s in row}
            for column, symbol in enumerate(sorted(row, key=lambda own: fmean(above[own] or [start]))):
                places[symbol] = start + (column + 0.5) * columns / len(row) * step, -depth
        start += columns * step + PADDING
    highest = min((depths[symbol] for symbol, v in graph.variables.items() if v.plates), default=0)
    for depth, row in sorted(bands[""].items(), reverse=True):
        if depth < highest and len(row) == 1 and children[row[0]]:  # above all plates, it is free to move
            nearest = [child for child in children[row[0]] if depths[child] == depth + 1]
            places[row[0]] = fmean(places[child][0] for child in nearest), -depth
    return places

"""Pictures. Every curve is a derived formula, evaluated."""

import io
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_sym.render.plots import decisions, densities, diagram, learning
from bayes_sym.render.plots.request import Build, Plot, read_plot
from bayes_sym.render.plots.style import choose_fonts
from bayes_sym.syntax.source import BayesSymError, either, located
from bayes_sym.syntax.tree import Command

MAX_PANELS = 12
PANEL = 6.4, 4.0
"""Inches."""

_KINDS: dict[str, Callable[[Axes, Plot], None]] = {
    "graph": diagram.draw,
    "learning": learning.draw,
    **dict.fromkeys(("p", "P"), densities.draw),
    **dict.fromkeys(("regions", "boundary", "decide"), decisions.draw),
}
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MATPLOTLIB = threading.Lock()
"""All figures share one parser for mathematics, and the loaded fonts."""


class Sheet(Figure):
    """A figure that a notebook shows without pyplot, whose state is the caller's."""

    def _repr_png_(self) -> bytes:
        return export(self, "png")


def draw(commands: Sequence[Command], build: Build) -> Figure:
    """A panel for each command."""
    if len(commands) > MAX_PANELS:
        raise BayesSymError(f"a figure holds at most {MAX_PANELS} plots", hint="choose some with -q")
    with _MATPLOTLIB:
        return _sheet(commands, build)


def _sheet(commands: Sequence[Command], build: Build) -> Figure:
    columns = 1 if len(commands) < 4 else 2
    rows = -(-len(commands) // columns)
    figure = Sheet((PANEL[0] * columns, PANEL[1] * rows), layout="constrained")
    for place, command in enumerate(commands, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.spines[["top", "right"]].set_visible(False)
        with located(command.span):
            plot = read_plot(command, build)
            _KINDS.get(plot.kind, densities.draw_function)(axes, plot)
    choose_fonts(figure)
    return figure


def format_of(path: Path) -> str:
    if (format := path.suffix.lower().removeprefix(".")) not in _UNDATED:
        hint = f"end the name with {either('.' + known for known in _UNDATED)}"
        raise BayesSymError(f"cannot tell a picture's format from the name {path}", hint=hint)
    return format


def export(figure: Figure, format: str) -> bytes:
    output = io.BytesIO()
    with _MATPLOTLIB:
        figure.savefig(output, format=format, dpi=130, metadata=_UNDATED[format])
    return output.getvalue()

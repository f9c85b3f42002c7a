"""Plots over two numbers, or over one vector of two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sympy import Expr, S

from bayes_sym.algebra.nodes import Array, Element
from bayes_sym.algebra.traversal import free
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.evaluate import floats
from bayes_sym.queries.answer import answer
from bayes_sym.queries.result import Result
from bayes_sym.render.plots.request import Plot, Window, require_values
from bayes_sym.render.plots.sampling import Floats, Mass, on_axes
from bayes_sym.render.plots.style import label
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Call, Name, Tree

SIDE = 61
"""Points along each side of the grid."""
ZOOM = 6


@dataclass(frozen=True)
class Plane:
    variables: Sequence[Expr]
    across: Floats
    up: Floats

    def _function(self, formula: Expr) -> Callable[[float, float], Any]:
        function = floats(*on_axes(formula, self.variables))
        return function if len(self.variables) == 2 else lambda *point: function(point)

    def evaluate(self, formula: Expr) -> NDArray[Any]:
        function = self._function(formula)
        return np.array([[function(a, b) for a in self.across] for b in self.up], object)

    def refined(self, formula: Expr) -> tuple[Plane, NDArray[Any]]:
        """A formula with few values on a finer grid, evaluated again only in the cells where it changes."""
        function, coarse = self._function(formula), self.evaluate(formula)
        across, up = (
            np.linspace(side[0], side[-1], (SIDE - 1) * ZOOM + 1) for side in (self.across, self.up)
        )
        values = coarse.repeat(ZOOM, 0).repeat(ZOOM, 1)[: len(up), : len(across)]
        for row, column in np.ndindex(SIDE - 1, SIDE - 1):
            if len(set(coarse[row : row + 2, column : column + 2].flat)) > 1:
                for i, j in np.ndindex(ZOOM + 1, ZOOM + 1):
                    place = row * ZOOM + i, column * ZOOM + j
                    values[place] = function(across[place[1]], up[place[0]])
        return Plane(self.variables, across, up), values


def smoothed(mask: Floats) -> Floats:
    """Each cell's mean with its neighbours, so that an outline has no stairs."""
    means: Floats = sliding_window_view(np.pad(mask, 2, mode="edge"), (5, 5)).mean(axis=(2, 3))
    return means


def spread(axes: Axes, plot: Plot, graph: Graph, variables: Sequence[Expr], given: tuple[Tree, ...]) -> Plane:
    """A grid over the variables' bulk, with the axes labelled."""
    shapes = [variable.shape if isinstance(variable, Array) else None for variable in variables]
    if shapes not in ([None, None], [(2, 1)]) or not all(variable.is_Symbol for variable in variables):
        hint = "ask for one or two numbers, or a vector of length 2"
        raise BayesSymError("a plot has at most two axes, each a variable with no index", hint=hint)
    windows = plot.windows(graph, variables)
    if shapes[0]:
        (vector,) = variables
        names = [Element(vector, S.One), Element(vector, S(2))]
        found = [windows[0]] * 2 if windows[0] else _vector_windows(plot, graph, vector, given)
    else:
        names = list(variables)
        found = [
            own or marginal_window(plot, graph, name, given) for own, name in zip(windows, names, strict=True)
        ]
    axes.set(xlabel=label(names[0], graph), ylabel=label(names[1], graph))
    return Plane(variables, *(np.linspace(low, high, SIDE) for low, high in found))


def _marginal(plot: Plot, graph: Graph, function: str, variable: Expr, given: tuple[Tree, ...]) -> Expr:
    span = plot.subject.span
    return answer(graph, Call(span, function, (Name(span, variable.name),), given)).derivation.formula


def marginal_window(plot: Plot, graph: Graph, variable: Expr, given: tuple[Tree, ...] = ()) -> Window:
    if variable not in graph.variables or free(density := _marginal(plot, graph, "p", variable, given)) - {
        variable
    }:
        raise BayesSymError(f"{variable.name} needs a range", hint=f"add one: , {variable.name} in 0..10")
    return Mass(density, variable, graph.variables[variable].discrete).window


def _vector_windows(plot: Plot, graph: Graph, vector: Expr, given: tuple[Tree, ...]) -> list[Any]:
    mean, variance = (_marginal(plot, graph, moment, vector, given) for moment in ("E", "Var"))
    require_values(mean, [])
    entries = [(Element(mean, S(i)), Element(variance, S(i), S(i))) for i in (1, 2)]
    moments = [(floats(centre, [])(), 3 * floats(square, [])() ** 0.5) for centre, square in entries]
    return [(centre - reach, centre + reach) for centre, reach in moments]


def draw_density(axes: Axes, plot: Plot, result: Result) -> None:
    plot.accept()
    plane = spread(axes, plot, result.graph, result.query.subjects, plot.call.given)
    heights = plane.evaluate(result.derivation.formula).astype(float)
    filled = axes.contourf(plane.across, plane.up, np.ma.masked_invalid(heights), levels=10, cmap="Blues")
    axes.figure.colorbar(filled, ax=axes, label=label(result.query, result.graph))

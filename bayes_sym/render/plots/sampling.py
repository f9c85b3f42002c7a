"""Finding where a density's mass lies, so as to choose a range or draw from it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sympy import Dummy, Expr, Symbol, log

from bayes_sym.algebra.traversal import substitute, unfold, walk
from bayes_sym.numeric.evaluate import floats
from bayes_sym.render.plots.request import Window, require_values
from bayes_sym.syntax.source import BayesSymError

Floats = NDArray[np.float64]

POINTS = 400
"""Along a curve."""
VISIBLE = 0.003
"""A density below this share of its usual height looks like 0."""
MAX_BARS = 200


def on_axes(formula: Expr, axes: Sequence[Expr]) -> tuple[Expr, list[Symbol]]:
    """With a symbol for each axis, since a member such as `mu[1]` can be one."""
    symbols = [axis if axis.is_Symbol else Dummy(str(axis)) for axis in axes]
    formula = substitute(formula, dict(zip(axes, symbols, strict=True)))
    require_values(formula, symbols)
    return formula, symbols


def evaluate(formula: Expr, axis: Expr, points: Floats) -> Floats:
    function = floats(*on_axes(formula, [axis]))
    return np.array([function(point) for point in points], float)


def grid(window: Window, discrete: bool) -> Floats:
    low, high = window
    if discrete:
        return np.arange(np.ceil(low), np.floor(high) + 1, np.ceil((high - low + 1) / MAX_BARS))
    return np.linspace(low, high, POINTS)


def union(windows: Sequence[Window]) -> Window:
    return min(low for low, _ in windows), max(high for _, high in windows)


class Mass:
    """A density, sampled more finely where it has more mass. A far peak shows, as the search is in logs."""

    def __init__(self, density: Expr, axis: Expr, discrete: bool) -> None:
        self.discrete = discrete
        self._log = floats(*on_axes(log(density, evaluate=False), [axis]))
        self._found: dict[float, float] = {}
        landmarks = [float(part) for part in walk(unfold(density)) if part.is_Rational and abs(part) < 1e100]
        scales = np.concatenate([np.logspace(-9, 12, 64), landmarks[:60], [0]])
        self._add(np.concatenate([scales, -scales]))
        self._halve(np.arange(len(self._found) - 1))
        if np.isneginf(self._samples()[1]).all():
            raise BayesSymError("cannot find where this density lies", hint=f"give a range: {axis} in 0..10")
        for _ in range(40):
            logs = np.pad(self._samples()[1], 1, constant_values=-np.inf)
            peaks = np.flatnonzero((logs[1:-1] > logs[:-2]) & (logs[1:-1] >= logs[2:]))[:20]
            self._halve(np.concatenate([peaks - 1, peaks]))
        for _ in range(12):
            masses = self._masses()
            self._halve(np.flatnonzero(masses > masses.sum() / 500))

    def _add(self, points: Floats) -> None:
        for point in set(np.round(points) if self.discrete else points) - self._found.keys():
            value = self._log(point)
            self._found[point] = value if np.isfinite(value) else -np.inf

    def _halve(self, gaps: NDArray[np.intp]) -> None:
        points = self._samples()[0]
        gaps = gaps[(gaps >= 0) & (gaps < len(points) - 1)]
        self._add((points[gaps] + points[gaps + 1]) / 2)

    def _samples(self) -> tuple[Floats, Floats]:
        points, logs = np.array(sorted(self._found.items())).T
        return points, logs

    def _masses(self) -> Floats:
        """Between each sample and the next."""
        points, logs = self._samples()
        heights = np.exp(logs - logs.max())
        masses: Floats = np.diff(points) * (heights[1:] + heights[:-1]) / 2
        return masses

    def quantiles(self, levels: Sequence[float]) -> Floats:
        points, logs = self._samples()
        if self.discrete:
            weights = np.cumsum(np.exp(logs - logs.max()) * np.gradient(points))
            return points[np.searchsorted(weights / weights[-1], levels)]
        total = np.concatenate([[0], np.cumsum(self._masses())])
        return np.asarray(np.interp(levels, total / total[-1], points))

    @cached_property
    def window(self) -> Window:
        points, logs = self._samples()
        usual = max(np.interp(self.quantiles([0.25, 0.5, 0.75]), points, np.maximum(logs, -1e300)))
        visible = points[logs >= usual + np.log(VISIBLE)]
        low, high = float(visible[0]), float(visible[-1])
        margin = 0.5 if self.discrete else (high - low) / 25 or 1
        return low - margin, high + margin

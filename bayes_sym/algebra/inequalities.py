"""Whether linear inequalities can hold together, by Fourier–Motzkin elimination."""

from collections.abc import Hashable
from typing import NamedTuple

from flint import fmpq

MAX_ROWS = 400


class Inequality(NamedTuple):
    """`Σ weight · unknown + constant >= 0`, or `> 0` if strict."""

    weights: dict[Hashable, fmpq]
    constant: fmpq
    strict: bool


def contradictory(rows: list[Inequality]) -> bool:
    """True only if no values satisfy all the rows."""
    while len(rows) <= MAX_ROWS:
        if any(not row.weights and (row.constant < 0 or (row.constant == 0 and row.strict)) for row in rows):
            return True
        rows = [row for row in rows if row.weights]
        if not rows:
            break
        sides: dict[Hashable, tuple[list[Inequality], list[Inequality]]] = {}
        for row in rows:
            for unknown, weight in row.weights.items():
                sides.setdefault(unknown, ([], []))[weight < 0].append(row)
        unknown, (lower, upper) = min(sides.items(), key=lambda item: len(item[1][0]) * len(item[1][1]))
        rows = [row for row in rows if unknown not in row.weights]
        rows += [_cancel(unknown, low, high) for low in lower for high in upper]
    return False


def _cancel(unknown: Hashable, low: Inequality, high: Inequality) -> Inequality:
    scale = -low.weights[unknown] / high.weights[unknown]
    weights = dict(low.weights)
    for other, weight in high.weights.items():
        weights[other] = weights.get(other, 0) + scale * weight
    kept = {other: weight for other, weight in weights.items() if weight}
    return Inequality(kept, low.constant + scale * high.constant, low.strict or high.strict)

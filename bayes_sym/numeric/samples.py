"""A few seeded points at which a scalar formula can be tried."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any

from flint import fmpq
from sympy import Expr, Symbol

from bayes_sym.algebra.rational import order
from bayes_sym.algebra.traversal import free
from bayes_sym.numeric.evaluate import holds

MAX_DRAWS = 2_000
_VALUES = [
    *(fmpq(*pair) for pair in ((1, 3), (3, 5), (5, 4), (7, 3), (1, 10), (9, 10), (-2, 3), (-7, 4))),
    *map(fmpq, (0, 1, 2, 3, 5, 12, 40, 1000, -4)),
]


def samples(symbols: Iterable[Symbol], conditions: Sequence[Expr]) -> Iterator[dict[Symbol, Any]]:
    """Values that meet those of the conditions that are about these symbols alone."""
    names, random = sorted(symbols, key=order), Random(0)
    relevant = [condition for condition in conditions if free(condition) <= set(names)]
    for _ in range(min(MAX_DRAWS, 3 * len(_VALUES) ** len(names)) if names else 1):
        point = {symbol: random.choice(_VALUES) for symbol in names}
        if all(holds(condition, point) for condition in relevant):
            yield point

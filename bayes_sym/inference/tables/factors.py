"""Where tables come from: a formula row by row, a network's counts, or a function of other variables."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, product
from math import lcm, prod
from typing import Self

from sympy import Expr

from bayes_sym.inference.tables.table import Entry, Row
from bayes_sym.inference.tables.values import UNDEFINED, Value, is_symbolic, to_expr, to_value
from bayes_sym.model.conditional import Counts
from bayes_sym.syntax.source import BayesSymError

Domain = Sequence[Value]


@dataclass(frozen=True)
class Factor:
    """A table that is built when it is needed."""

    scope: tuple[int, ...]
    rows: Callable[[], dict[Row, Entry]]
    share: float
    """Of the rows that are neither zero nor faulty."""
    denominator: int = 1
    """Of all its entries."""
    formulas: frozenset[Expr] = frozenset()
    """The entries that are not rational numbers."""


@dataclass(frozen=True)
class Fault:
    """The entry of a row that makes no sense. It absorbs every sum and product, so it reaches the answer just
    when the row can happen: an urn with -1 red balls left is no error."""

    error: Callable[[], BayesSymError]

    def __mul__(self, other: Entry) -> Self:
        return self

    __rmul__ = __add__ = __radd__ = __mul__


def of_values(
    scope: tuple[int, ...],
    domains: Sequence[Domain],
    value_at: Callable[[Row], Value],
    error_at: Callable[[Row], BayesSymError],
    signed: bool,
) -> Factor:
    """A negative value is a fault, unless the values are `signed`."""

    def fault(row: Row) -> Fault:
        return Fault(lambda: error_at(row))

    rows, faults = {}, {}
    for row in product(*domains):
        value = value_at(row)
        if value is UNDEFINED or not (signed or is_symbolic(value) or value >= 0):
            faults[row] = fault(row)
        elif value != 0:
            rows[row] = value
    share = len(rows) / prod(map(len, domains))
    if formulas := frozenset(filter(is_symbolic, rows.values())):
        return Factor(
            scope, lambda: {row: to_expr(v) for row, v in rows.items()} | faults, share, 1, formulas
        )
    common = lcm(*(value.denominator for value in rows.values()))
    numerators = {
        row: value.numerator * (common // value.denominator) for row, value in rows.items()
    } | faults
    return Factor(scope, lambda: numerators, share, common)


def of_counts(counts: Counts, scope: tuple[int, ...], domains: Sequence[Domain]) -> Factor:
    """There is a domain for each axis. An axis with one value is not in the scope."""

    def rows() -> dict[Row, Entry]:
        places = [0]
        for axis, domain in zip(_positions(counts), domains, strict=True):
            width, offsets = len(axis), [axis[value] for value in domain]
            places = [place * width + offset for place in places for offset in offsets]
        entries = list(map(counts.numerators.__getitem__, places))
        keys = product(*(domain for domain in domains if len(domain) > 1))
        return dict(compress(zip(keys, entries, strict=True), entries))

    return Factor(scope, rows, counts.share, counts.denominator)


@lru_cache(4096)
def _positions(counts: Counts) -> list[dict[Value, int]]:
    return [{to_value(value): position for position, value in enumerate(axis)} for axis in counts.axes]


def domain_of(counts: Counts) -> Domain:
    return list(_positions(counts)[-1])


def of_function(
    scope: tuple[int, ...], domains: Sequence[Domain], outputs: list[Value], allowed: Domain
) -> Factor:
    """1 where the scope's last variable is the output for the others.

    With one allowed output there is no such variable, and the factor is a constraint.
    """

    def rows() -> dict[Row, Entry]:
        wanted = set(allowed)
        pairs: Iterable[tuple[Row, Value]] = zip(product(*domains), outputs, strict=True)
        if len(allowed) == 1:
            return {row: 1 for row, output in pairs if output in wanted}
        return {(*row, output): 1 for row, output in pairs if output in wanted}

    return Factor(scope, rows, sum(map(set(allowed).__contains__, outputs)) / len(outputs) / len(allowed))

"""The values at which a document's formula is meant: those at which all its parts make sense."""

from collections.abc import Iterator
from functools import lru_cache

from sympy import Expr, S, log

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import conjuncts, disjunction, for_all
from bayes_sym.algebra.nodes import AtMost, Binder, Element, Less, Whole
from bayes_sym.algebra.traversal import CACHE_SIZE, contains, free, size, substitute
from bayes_sym.documents.derivatives import picked
from bayes_sym.families.family import Distribution
from bayes_sym.verify.nodes import Slope
from bayes_sym.verify.proof import evaluated

_LONGEST = 16
"""A longer formula is simply tried until it is defined."""


@lru_cache(CACHE_SIZE)
def conditions(expr: Expr) -> tuple[Expr, ...]:
    if isinstance(expr, nodes.Cases):
        return (disjunction(*expr.args[::2]),)
    inner = [condition for part in expr.args for condition in conditions(part)]
    if isinstance(expr, Binder):
        is_plate = isinstance(expr, nodes.Sum | nodes.Product) and not expr.plate.size.is_infinite
        is_slope = expr.plate.low == expr.index
        if isinstance(expr, nodes.Integral):
            inner += _at_ends(inner, expr)
        elif isinstance(expr, Slope) and expr.plate.low == 0:
            inner = [evaluated(substitute(own, {expr.index: S.Zero})) for own in inner]
        inner = [
            for_all(own, expr.plate) if is_plate else own
            for own in inner
            if is_slope or expr.index not in free(own) or (is_plate and _is_about_members(own, expr.index))
        ]
    own = (evaluated(condition) for condition in _own(expr) if free(condition))
    return tuple(dict.fromkeys([*inner, *own]))


def _at_ends(inner: list[Expr], integral: Binder) -> list[Expr]:
    """What the integrand needs of its variable, the limits of the integral need too."""
    ends = [end for end in integral.plate[1:] if end.is_Symbol]
    return [
        substitute(own, {integral.index: end}) for own in inner if integral.index in free(own) for end in ends
    ]


def _is_about_members(condition: Expr, index: Expr) -> bool:
    return contains(condition, Element) and not any(part == index for part in condition.args)


def _factors(expr: Expr) -> Iterator[Expr]:
    """Those that an author who takes a logarithm or a root holds to be positive."""
    if (expr.is_Add or expr.is_Symbol) and expr.is_commutative and not contains(expr, nodes.Applied):
        yield expr
    elif expr.is_Mul and not any(factor.is_negative for factor in expr.args if factor.is_Number):
        for factor in expr.args:
            yield from _factors(factor.base if factor.is_Pow and factor.exp == -1 else factor)


def _own(expr: Expr) -> Iterator[Expr]:
    first = expr.args[0] if expr.args else expr
    if isinstance(expr, log | nodes.Gamma) or (expr.is_Pow and not expr.exp.is_Integer):
        if expr.is_Pow and first.is_negative:
            yield from map(Whole, free(expr.exp))
        yield from (Less(S.Zero, own) for own in _factors(first) if size(own) <= _LONGEST)
    elif isinstance(expr, nodes.Choose):
        yield AtMost(expr.args[1], first)
        yield from (Whole(own) for own in expr.args if own.is_Symbol)
    elif isinstance(expr, nodes.Factorial) and first.is_Add:
        yield AtMost(S.Zero, first)
    elif isinstance(expr, nodes.Sum | nodes.Product):
        low, high = expr.args[2:]
        yield from (Whole(own) for own in free(low) | free(high) if own.is_commutative)
        if not (low.is_infinite or high.is_infinite):
            yield Less(low, high)
            for own in picked(expr):
                yield from (AtMost(low, own), AtMost(own, high))
    elif isinstance(expr, Element):
        yield from (Whole(own) for index in expr.indices for own in free(index) if own.is_commutative)
        if getattr(first, "depth", None) == 0:
            yield from map(AtMost, expr.indices, first.shape, strict=False)
    elif isinstance(expr, Distribution):
        stated = conjuncts(expr.requires, expr.fill(expr.family.support))
        yield from (own for own in stated if size(own) <= 3 * _LONGEST)

"""Shorthand for declarations."""

from sympy import Dummy, Expr, S, symbols

from bayes_sym.algebra.logic import conjunction
from bayes_sym.algebra.nodes import AtMost, Cases, Less, Whole
from bayes_sym.algebra.terms import exponential as exp

__all__ = ["HALF", "ONE", "ZERO", "above", "at_least", "count", "exp", "positive", "unknowns"]

ZERO, HALF, ONE = S.Zero, S.Half, S.One


def unknowns(names: str) -> tuple[Dummy, ...]:
    return tuple(symbols(names, cls=Dummy, seq=True))


def positive(*values: Expr) -> Expr:
    return conjunction(*(Less(ZERO, value) for value in values))


def at_least(low: Expr | int, value: Expr) -> Expr:
    return AtMost(S(low), value)


def count(*values: Expr) -> Expr:
    return conjunction(*(condition for value in values for condition in (Whole(value), at_least(0, value))))


def above(low: Expr | int, parameter: Expr, moment: Expr) -> Expr:
    """A moment that exists only for a large enough parameter."""
    return Cases(Less(S(low), parameter), moment)

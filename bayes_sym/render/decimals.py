"""Exact numbers as decimals."""

from __future__ import annotations

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

from flint import fmpz
from sympy import Expr, Rational

HUGE_BITS = 100
"""A fraction with more than this, about 30 digits above or below its line, is read as a decimal."""


def is_huge(number: Rational) -> bool:
    return bool(max(abs(number.p), number.q).bit_length() > HUGE_BITS)


def rounded(number: Rational, digits: int) -> str:
    """To so many significant digits, correctly rounded; shorter if it is exact."""
    shift = digits + 2 - int((abs(number.p).bit_length() - number.q.bit_length()) * 0.30103)
    top, bottom = fmpz(abs(number.p)) * fmpz(10) ** max(shift, 0), number.q * fmpz(10) ** max(-shift, 0)
    whole, rest = divmod(top, bottom)
    # A last digit of 1 stands for all that was cut off, so that nothing inexact passes for a tie.
    value = Decimal(f"{'-' * (number.p < 0)}{whole}{int(rest != 0)}e{-shift - 1}")
    context = Context(prec=digits, Emax=MAX_EMAX, Emin=MIN_EMIN)
    short = context.plus(value)
    return _written(context.normalize(short) if short == value else short, digits)


def _written(value: Decimal, digits: int) -> str:
    return f"{value:f}" if -5 < value.adjusted() < digits else f"{value:e}".replace("e+", "e")


def decimal(formula: Expr, digits: int) -> str | None:
    """None unless the formula is one number."""
    return rounded(formula, digits) if formula.is_Rational else None

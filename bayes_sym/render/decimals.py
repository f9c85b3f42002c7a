"""Exact numbers as decimals."""

from decimal import Decimal
from fractions import Fraction

from sympy import Expr, Rational, S, Tuple

from bayes_sym.algebra.nodes import Applied, Explicit, Label, Node, Points
from bayes_sym.algebra.traversal import contains, free, substitute, walk
from bayes_sym.families.family import Distribution
from bayes_sym.numeric import evaluate
from bayes_sym.render.answers import is_number, listed
from bayes_sym.syntax.source import BayesSymError

FLOAT_DIGITS = 17
"""Enough for a reader to find the nearest float."""
LEGIBLE = 1000
"""A parameter with a smaller denominator needs no decimal beside it."""
HUGE_BITS = 100
"""A fraction with more than this, about 30 digits above or below its line, is read as a decimal."""


def is_huge(number: Rational) -> bool:
    return bool(max(abs(number.p), number.q).bit_length() > HUGE_BITS)


def decimal(formula: Expr, digits: int) -> str | None:
    """None unless the formula is one number."""
    if not is_number(formula) or free(formula) or contains(formula, Applied):
        return None
    try:
        return evaluate.decimal(formula, digits)
    except BayesSymError:  # the exact formula is still worth printing
        return None


class Rounded(Node):
    """`Rounded(Label(digits), value)`: a number in print as a decimal."""

    @property
    def text(self) -> str:
        return str(self.args[0].name)

    @property
    def is_exact(self) -> bool:
        value = self.args[1]
        return bool(
            value.is_Rational and not is_huge(value) and Decimal(self.text) == Fraction(value.p, value.q)
        )


def as_typed(data: Expr) -> Expr:
    """A list of measurements in the decimals that it was probably written in: `2.1`, not `21/10`."""
    numbers = [part for part in walk(data) if part.is_Rational and not part.is_Integer]
    if not any(number.q % 5 == 0 for number in numbers) or any(10**12 % number.q for number in numbers):
        return data
    return substitute(data, {number: approximate(number, 30) for number in numbers if not is_huge(number)})


def approximate(formula: Expr, digits: int) -> Expr | None:
    """A number, or a collection of them, in decimals. None if that would tell the reader nothing."""
    if isinstance(formula := listed(formula), (Tuple, Points, Explicit)):
        items = [approximate(item, digits) for item in formula.args]
        shown = (exact if item is None else item for item, exact in zip(items, formula.args, strict=True))
        return formula.func(*shown) if any(item is not None for item in items) else None
    if isinstance(formula, Distribution):
        return _with_decimals(formula, digits)
    is_plain = (formula.is_Integer and not is_huge(formula)) or formula in (S.Infinity, S.NegativeInfinity)
    text = None if is_plain else decimal(formula, digits)
    return None if text is None else Rounded(Label(text), formula)


def _with_decimals(density: Distribution, digits: int) -> Expr | None:
    """For a posterior whose parameters came from data."""
    arguments = Tuple(*density.arguments.values())
    if free(arguments) or not any(part.is_Rational and part.q >= LEGIBLE for part in walk(arguments)):
        return None
    rounded = approximate(arguments, digits) or arguments
    return density.family(density.point, dict(zip(density.arguments, rounded, strict=True)))

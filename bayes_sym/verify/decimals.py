"""A decimal as all the numbers that round to it."""

from decimal import Decimal
from fractions import Fraction

from flint import fmpq
from sympy import Expr, S

from bayes_sym.numeric.balls import to_ball
from bayes_sym.numeric.values import Value
from bayes_sym.syntax.latex.trees import is_operation
from bayes_sym.syntax.tree import Number, Operation, Tree
from bayes_sym.verify.nodes import Rounded


def last_digit(tree: Tree, whole: int = 0) -> Fraction:
    """The place value at which one number, such as `0.73` or `1.2 * 10^-3`, ends. 0 for any other formula."""
    match tree:
        case Number():
            return tree.last_digit or Fraction(whole)
        case Operation(operator="neg"):
            return last_digit(tree.operands[0], whole)
        case Operation(
            operator="*", operands=(Number() as digits, Operation(operands=(Number(value=10), power)))
        ):
            places = power.operands[0] if is_operation(power, "neg") else power
            if isinstance(places, Number) and places.value < 1000:
                return last_digit(digits, 1) * Fraction(10) ** int(
                    places.value * (1 if places is power else -1)
                )
    return Fraction(0)


def to_digit(value: Value, unit: Fraction) -> str:
    """Rounded to a multiple of a power of ten."""
    count = (to_ball(value) / fmpq(*unit.as_integer_ratio()) + fmpq(1, 2)).mid().floor().unique_fmpz()
    exponent = len(str(unit.numerator)) - len(str(unit.denominator))
    return format(Decimal(f"{count}e{exponent}"), "f" if abs(exponent) < 8 else "e")


def cut_off(value: Value, decimal: Value, unit: Fraction) -> bool:
    """Whether a decimal is the value's first digits."""
    gap = abs(to_ball(value)) - abs(to_ball(decimal))
    return bool(to_ball(value) * decimal >= 0 and 0 < gap < fmpq(*unit.as_integer_ratio()))


def rounded(value: Expr, unit: Fraction) -> Expr:
    return Rounded(value, S(unit) / 2)

"""A decimal as all the numbers that round to it."""

from __future__ import annotations

from fractions import Fraction

from sympy import Expr, S

from bayes_sym.syntax.latex.trees import is_operation
from bayes_sym.syntax.tree import Number, Operation, Tree
from bayes_sym.verify.worlds import Rounded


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


def rounded(value: Expr, unit: Fraction) -> Expr:
    return Rounded(value, S(unit) / 2)

"""Numbers as people write them, read exactly."""

from decimal import Decimal
from fractions import Fraction

from bayes_sym.syntax.source import BayesSymError, Span
from bayes_sym.syntax.tree import Number

MAX_DIGITS = 100_000


def read_number(span: Span, text: str | None = None) -> Number:
    """`0.1` is 1/10, `5%` is 1/20 and `1e-3` is 1/1000. The text is the span's, unless it is given."""
    text = span.text if text is None else text
    if text.isdigit() and len(text) < 20:
        return Number(span, Fraction(int(text)))
    digits, _, power = text.removesuffix("%").lower().partition("e")
    if len(power) > 8 or len(digits) + abs(int(power or 0)) > MAX_DIGITS:
        raise BayesSymError(f"this number has more than {MAX_DIGITS:,} digits", span)
    scale = Fraction(10) ** (int(power or 0) - 2 * text.endswith("%"))
    last_digit = scale / 10 ** len(digits.partition(".")[2])
    return Number(span, Fraction(Decimal(digits)) * scale, None if text.isdigit() else last_digit)

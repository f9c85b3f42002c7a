"""What users give for a name, as the evaluator holds it, and the sizes that follow from it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Rational as Fractional
from typing import Any

from flint import fmpq, fmpz
from sympy import Basic, Expr, Float, MatrixBase, Rational, S, Symbol, Tuple

from bayes_sym.algebra.nodes import Array, Element, Explicit, Label
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.numeric.columns import CHUNK_ROWS, EXACT, LONG, Cells, Column, Sheet, value_of
from bayes_sym.numeric.nodes import Stored
from bayes_sym.syntax.numbers import MAX_DIGITS
from bayes_sym.syntax.source import BayesSymError, did_you_mean

Value = Any
"""An `fmpq`, a `Label`, a `Listing` or an expression; in a computation also a ball, a matrix or a truth."""
Values = Mapping[Symbol, Value]
Axes = Mapping[Symbol, tuple[tuple[Expr, Expr], ...]]

PLAIN = {int, float, str, bool, Decimal, Fraction}
"""The types of scalars that hold no formula."""

_DECIMAL = re.compile(r"([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:[eE]([+-]?\d{1,8}))? ?(%?)", re.ASCII)


@dataclass(frozen=True, eq=False)
class Listing:
    """Nested lists of values, with the first index along each axis."""

    items: Any
    """A list, or a `Column`."""
    starts: tuple[int, ...]

    def entries(self) -> Iterator[Value]:
        level: list[Any] = self.items
        for _ in self.starts[1:]:
            level = [entry for inner in level for entry in inner]
        return iter(level)

    @cached_property
    def formulas(self) -> list[Expr]:
        """The entries that are neither rational nor labels."""
        if isinstance(self.items, Column) or set(map(type, self.entries())) <= {fmpq, Label}:
            return []
        return [entry for entry in self.entries() if is_formula(entry)]


def items_of(value: Listing | list[Any]) -> Any:
    return value.items if isinstance(value, Listing) else value


def listing_of(base: Expr, values: Values) -> Listing | None:
    """The list that the base of an `Element` stands for."""
    found = base.listing if isinstance(base, Stored) else values.get(base)
    return found if isinstance(found, Listing) else None


def is_formula(value: Value) -> bool:
    return isinstance(value, Basic) and not isinstance(value, Label)


def to_expr(value: Value) -> Expr:
    """A scalar value as an expression."""
    return Rational.from_coprime_ints(int(value.p), int(value.q)) if type(value) is fmpq else value


def from_expr(expr: Expr) -> Value:
    return fmpq(expr.p) / expr.q if expr.is_Rational else expr


def read_rational(text: str) -> fmpq | None:
    """`3.5`, `-1/2`, `5%` or `1e-3`, exactly. None if the text is no number."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", re.sub("(?=[¼-¾⅐-⅞⁰-⁹²³¹])", "_", text)).replace("−", "-")
    if "/" in text:
        top, _, bottom = text.partition("/")
        numerator, denominator = read_rational(top), None if "/" in bottom else read_rational(bottom)
        return numerator / denominator if numerator is not None and denominator else None
    if not (found := _DECIMAL.fullmatch(text.strip())):
        return None
    sign, whole, decimals, power, percent = found.groups()
    shift = int(power or 0) - len(decimals) - 2 * len(percent)
    if len(text) + abs(shift) > 2 * MAX_DIGITS:
        raise BayesSymError(f"a number has more than {MAX_DIGITS:,} digits")
    digits = fmpz(sign.strip("+") + whole + decimals)
    return fmpq(digits, 10**-shift) if shift < 0 else fmpq(digits * 10**shift)


def read_value(given: Any, labels: Mapping[str, Label]) -> Value:
    """A scalar, or nested lists of them. A float is read as it prints, so that 0.1 is 1/10."""
    if type(given) is int or isinstance(given, (fmpq, fmpz)):
        return fmpq(given)
    if isinstance(given, (str, float, Decimal, Float)):
        text = str(given)
        if isinstance(given, str) and text in labels:
            return labels[text]
        if (number := read_rational(text)) is not None:
            return number
        if (label := labels.get(unicodedata.normalize("NFKC", text).strip())) is not None:
            return label
        hint = did_you_mean(text, labels) or "write a number such as 3, 0.25, 1/4 or 25%"
        raise BayesSymError(f"{text[:40]!r} is not a number{' or a label' if labels else ''}", hint=hint)
    if isinstance(given, Column):
        return given
    if isinstance(given, (list, tuple, range, Tuple)):
        if (kinds := set(map(type, given))) <= PLAIN and len(given) > LONG:
            return Column(sheet_of([list(given)], labels), 0)
        if kinds and kinds <= PLAIN:
            return list(map(value_of, read_cells(list(given), labels)))
        return [read_value(item, labels) for item in given]
    if isinstance(given, bool):
        return labels.get(str(given), labels.get(str(given).lower(), fmpq(given)))
    if isinstance(given, Listing):
        return given.items
    if isinstance(given, (Explicit, MatrixBase)):
        return read_value(given.args if isinstance(given, Explicit) else given.tolist(), labels)
    if isinstance(given, Rational):
        return from_expr(given)
    if isinstance(given, Expr):
        if given.is_Symbol and not isinstance(given, Array):
            return labels.get(given.name, given)
        return from_expr(given.xreplace({number: Rational(str(number)) for number in given.atoms(Float)}))
    if isinstance(given, Fractional):
        return fmpq(int(given.numerator), int(given.denominator))
    if hasattr(given, "__array__"):
        return read_value(unpacked(given), labels)
    raise BayesSymError(f"{str(given)[:40]} is not a number, a label or a list")


def unpacked(given: Any) -> Any:
    """A NumPy array or a pandas column as lists. A masked entry is `None`."""
    array = given if hasattr(given, "mask") and not callable(given.mask) else given.__array__()
    # A short float would gain false digits on its way to a Python float.
    if array.dtype.kind in "mM" or (array.dtype.kind == "f" and array.dtype.itemsize != 8):
        array = array.astype(str)
    return array.tolist()


def read_cells(cells: list[Any], labels: Mapping[str, Label]) -> Cells:
    """Many scalars at once, by the standard library's own readers where they agree with `read_value`."""
    kinds = set(map(type, cells))
    if kinds == {int}:
        return cells
    if kinds <= {str, float, int} and not (labels and str in kinds and not labels.keys().isdisjoint(cells)):
        texts = cells if kinds == {str} else list(map(repr if str not in kinds else str, cells))
        joined = " ".join(texts)
        strays = joined.encode(errors="replace").translate(None, b"0123456789+-.eE ")
        if not strays and not _has_huge_power(joined):
            is_whole = "." not in joined and "e" not in joined.lower()
            with suppress(ValueError, ArithmeticError):
                return list(map(int if is_whole else EXACT.create_decimal, texts))
    if kinds == {str}:
        known = {text: read_value(text, labels) for text in dict.fromkeys(cells)}
        return list(map(known.__getitem__, cells))
    return [read_value(cell, labels) for cell in cells]


def _has_huge_power(text: str) -> bool:
    return any(letter in text and re.search(letter + r"[+-]?\d{4}", text) for letter in "eE")


def sheet_of(columns: list[list[Any]], labels: Mapping[str, Label]) -> Sheet:
    def chunks() -> Iterator[list[Cells]]:
        for start in range(0, len(columns[0]), CHUNK_ROWS):
            yield [read_cells(column[start : start + CHUNK_ROWS], labels) for column in columns]

    return Sheet(chunks, len(columns))


def read_values(
    given: Mapping[Symbol, Any], axes: Axes | None = None, labels: Mapping[str, Label] | None = None
) -> dict[Symbol, Value]:
    """The values, and the sizes that their lengths imply. Without `axes`, lists are indexed from 1."""
    values: dict[Symbol, Value] = {}
    for symbol, raw in given.items():
        try:
            values[symbol] = _as_vectors(symbol, raw) or read_value(raw, labels or {})
        except BayesSymError as error:
            error.message = f"in the value of {symbol.name}, {error.message}"
            raise
    ranges = {symbol: _axes_of(symbol, values[symbol], axes) for symbol in given}
    for symbol, own in ranges.items():
        values[symbol] = _nested(symbol, values[symbol], len(own))
    sizes = _Sizes(values)
    for symbol, own in ranges.items():
        level = [values[symbol]]
        for position, (low, high) in enumerate(own):
            if position:
                # The rows of a sheet are all as long as its first.
                level = [
                    row for outer in level for row in (outer[:1] if isinstance(outer, Column) else outer)
                ]
            if high is not None:
                sizes.fit(symbol, high - low + 1, [len(inner) for inner in level], own[0][0])
    for symbol, own in ranges.items():
        if own:
            values[symbol] = Listing(values[symbol], tuple(sizes.start(symbol, low) for low, _ in own))
    return values


def _as_vectors(symbol: Symbol, given: Any) -> Column | None:
    """Many short vectors are held as a sheet, which has the sums of their products at hand."""
    if not isinstance(symbol, Array) or (symbol.depth, symbol.shape[1]) != (1, 1):
        return None
    rows = unpacked(given) if hasattr(given, "__array__") else given
    if type(rows) is not list or len(rows) <= LONG or set(map(type, rows)) != {list}:
        return None
    if len(widths := set(map(len, rows))) > 1 or not 1 < widths.pop() <= LONG:
        return None
    columns = list(map(list, zip(*rows, strict=True)))
    is_plain = all(set(map(type, column)) <= PLAIN for column in columns)
    return Column(sheet_of(columns, {}), range(len(columns))) if is_plain else None


def _axes_of(symbol: Symbol, value: Value, axes: Axes | None) -> tuple[tuple[Expr, Expr | None], ...]:
    if axes is not None and symbol in axes:
        return axes[symbol]
    if isinstance(symbol, Array):
        lengths = symbol.shape[:1] if symbol.shape[1] == 1 else symbol.shape
        return ((S.One, None),) * symbol.depth + tuple((S.One, length) for length in lengths)
    depth = 0
    while axes is None and isinstance(value, (list, Column)):
        depth, value = depth + 1, value[0] if value else None
    return ((S.One, None),) * depth


def _nested(symbol: Symbol, value: Value, depth: int) -> Value:
    """The value with exactly this many levels of lists: a list of one is its member, and the reverse."""
    if depth == 0:
        while isinstance(value, (list, Column)):
            if len(value) != 1:
                hint = f"if it is a vector or matrix, say so: assume {symbol.name}: matrix(M, D)"
                raise BayesSymError(
                    f"{symbol.name} has a list of {len(value)} where one value belongs", hint=hint
                )
            value = value[0]
        return value
    if isinstance(value, Column) and depth == value.depth:
        return value
    items = list(value) if isinstance(value, (list, Column)) else [value]
    if depth == 1 and {list, Column}.isdisjoint(map(type, items)):
        return items
    return [_nested(symbol, list(item) if isinstance(item, Column) else item, depth - 1) for item in items]


class _Sizes:
    """Solves for sizes, and remembers which list gave each."""

    def __init__(self, values: dict[Symbol, Value]) -> None:
        self.values = values
        self.origins: dict[Symbol, Symbol] = {}

    def _filled(self, expr: Expr) -> Expr:
        numbers = {name: value for name in free(expr) if type(value := self.values.get(name)) is fmpq}
        return substitute(expr, {name: to_expr(value) for name, value in numbers.items()})

    def start(self, symbol: Symbol, low: Expr) -> int:
        if not (first := self._filled(low)).is_Integer:
            raise BayesSymError(f"{symbol.name} starts at {low}, which needs a whole number for its value")
        return int(first)

    def fit(self, symbol: Symbol, size: Expr, lengths: list[int], outer_start: Expr) -> None:
        if isinstance(size, Element) and size.base.is_Symbol and free(Tuple(*size.indices)):
            listing = Listing([fmpq(length) for length in lengths], (self.start(symbol, outer_start),))
            stated = self.values.setdefault(size.base, listing)
            if getattr(stated, "items", stated) != listing.items:
                raise BayesSymError(f"the rows of {symbol.name} do not have the lengths in {size.base}")
        elif not size.has(Element):
            if len(set(lengths)) > 1:
                raise BayesSymError(f"the rows of {symbol.name} differ in length")
            for length in lengths[:1]:
                self._solve(symbol, size, length)

    def _solve(self, symbol: Symbol, size: Expr, length: int) -> None:
        left = self._filled(size)
        if left.is_Rational and left != length:
            reasons = "".join(self._reasons(free(size)))
            count = f"{length} value{'s' * (length != 1)}"
            raise BayesSymError(f"{symbol.name} has {count} where {left} are needed{reasons}")
        if len(free(left)) == 1:
            (name,) = free(left)
            offset, slope = left.as_coeff_Add()[0], left.coeff(name)
            if slope.is_Rational and left == offset + slope * name and name not in self.values:
                if not (solution := (length - offset) / slope).is_Integer:
                    raise BayesSymError(
                        f"{symbol.name} has {length} values, which is not {size} for any {name}"
                    )
                self.values[name], self.origins[name] = from_expr(solution), symbol

    def _reasons(self, names: Iterable[Symbol]) -> Iterator[str]:
        for name in names:
            origin = f" by the length of {self.origins[name].name}" if name in self.origins else ""
            yield f", as {name.name} = {self.values[name]}{origin}"

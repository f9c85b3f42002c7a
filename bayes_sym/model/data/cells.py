"""The text of a spreadsheet's cells as values."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress

from flint import fmpq
from sympy import Expr

from bayes_sym.algebra.nodes import Label
from bayes_sym.numeric.columns import Cells
from bayes_sym.numeric.values import Value, from_expr, read_cells, read_rational
from bayes_sym.syntax.source import BayesSymError, did_you_mean, either

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "."}
_TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+(?:[{mark}]\d*)?%?", re.ASCII)
    for mark, other in (".,", ",.")
}
"""Thousands set apart, for each decimal mark."""


def _plain(text: str) -> str:
    return text.strip() if text.isascii() else unicodedata.normalize("NFKC", text).strip().replace("−", "-")


def _each(read: Callable[[str], Value], cells: list[str]) -> Cells:
    known = {text: read(text) for text in dict.fromkeys(cells)}
    return list(map(known.__getitem__, cells))


class Numbers:
    """Reads the numbers of one file, which has one decimal mark: the first that a cell makes plain."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._mark: str | None = None

    def learn(self, columns: list[list[str]]) -> None:
        """Look for the decimal mark in some columns of numbers."""
        if self._mark or not re.search("[.,．，]", "".join(map("".join, columns))):
            return
        texts = [_plain(cell) for cells in columns for cell in cells]
        for text in texts:
            marks = [mark for mark in ".," if _number(text, mark) is not None]
            if len(marks) == 1:
                self._mark = marks[0]
                return
        has_commas = any("," in text for text in texts)
        if has_commas == (self._separator == ";"):
            self._mark = "," if has_commas else "."

    def column(self, cells: list[str]) -> Cells:
        if self._mark == "." or "." not in "".join(cells):
            with suppress(BayesSymError):
                return read_cells(
                    [cell.replace(",", ".") for cell in cells] if self._mark == "," else cells, {}
                )
        return _each(self.cell, cells)

    def cell(self, cell: str) -> Value:
        text = _plain(cell)
        if text.casefold() in _MISSING:
            raise BayesSymError("is missing", hint="fill it in, or delete the row")
        if text.casefold() in _TRUTHS:
            return fmpq(_TRUTHS[text.casefold()])
        readings = {mark: _number(cell, mark) for mark in ".,"}
        if self._mark is None and None not in readings.values() and readings["."] != readings[","]:
            whole = re.sub("[.,]", "", text)
            hint = f"write {whole} or {text.replace(',', '.')}0"
            raise BayesSymError(f"is {text!r}, where the mark may set off decimals or thousands", hint=hint)
        if (number := readings[self._mark or "."]) is None:
            mixed = any(reading is not None for reading in readings.values())
            other = f"the file's other numbers have {self._mark!r} as their decimal mark" if mixed else None
            raise BayesSymError(
                f"is {text[:40]!r}, which is not a number", hint=other or "write one such as 3, 0.25 or 1/4"
            )
        return number


def _number(cell: str, mark: str) -> fmpq | None:
    if _GROUPED[mark].fullmatch(text := _plain(cell)):
        return read_rational(
            "".join(char for char in text if char in f"0123456789+-%{mark}").replace(mark, ".")
        )
    return None if ("." if mark == "," else ",") in text else read_rational(re.sub("[,，]", ".", cell))


class Choices:
    """Reads the labels of one variable. Letter case may differ where only one label fits."""

    def __init__(self, values: tuple[Expr, ...]) -> None:
        self._values: Mapping[str, Value] = {str(value): from_expr(value) for value in values}

    def column(self, cells: list[str]) -> Cells:
        return _each(self.cell, cells)

    def cell(self, cell: str) -> Value:
        text = _plain(cell)
        fitting = [
            value for name, value in self._values.items() if _plain(name).casefold() == text.casefold()
        ]
        if text in self._values or len(fitting) == 1:
            return self._values[text] if text in self._values else fitting[0]
        if text.casefold() in _MISSING:
            raise BayesSymError("is missing", hint="fill it in, or delete the row")
        hint = did_you_mean(text, self._values) or f"it can be {either(list(self._values)[:10])}"
        raise BayesSymError(f"is {text[:40]!r}, which is not one of its values", hint=hint)


def has_labels(values: tuple[Expr, ...]) -> bool:
    return any(isinstance(value, Label) for value in values)

"""CSV for a spreadsheet. A fraction is two columns, because a spreadsheet reads 8/11 as a date."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from sympy import Expr, S

from bayes_sym.queries.result import Result
from bayes_sym.render import answers
from bayes_sym.render.decimals import FLOAT_DIGITS, decimal
from bayes_sym.render.formula import plain, unquoted
from bayes_sym.render.report import Report

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")
_MISREAD = re.compile(r"\s*([=+\-@＝＋－＠]|\d+[-/:]\d)")
"""The start of what a spreadsheet takes for a formula or a date."""


def write(report: Report) -> str:
    digits = report.options.digits or FLOAT_DIGITS
    found = [(result, *row) for result in report.results for row in _rows(result)]
    keys = list(dict.fromkeys(key for _, place, _ in found for key in place))
    has_formulas = not all(value.is_Rational for _, _, value in found)
    has_conditions = any(result.derivation.needs for result in report.results)
    rows = [["query", *keys, "numerator", "denominator", "decimal"]]
    rows[0] += ["formula"] * has_formulas + ["conditions"] * has_conditions
    for result, place, value in found:
        fraction = [plain(S(value.p)), plain(S(value.q))] if value.is_Rational else ["", ""]
        row = [result.text, *(place.get(key, "") for key in keys), *fraction, decimal(value, digits) or ""]
        row += ["" if value.is_Rational else unquoted(value)] * has_formulas
        rows.append(row + [" and ".join(map(plain, result.derivation.needs))] * has_conditions)
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return output.getvalue()


def _rows(result: Result) -> Iterator[tuple[dict[str, str], Expr]]:
    """Each value of the answer, after the columns that say which it is."""
    if table := answers.outcomes(result.derivation.formula):
        names = list(map(plain, table.variables))
        for values, mass in table.values.items():
            yield dict(zip(names, map(unquoted, values), strict=True)), mass
    else:
        yield from _entries(result.derivation.formula, {})


def _entries(value: Expr | list[Any], place: dict[str, str]) -> Iterator[tuple[dict[str, str], Expr]]:
    items = value if isinstance(value, list) else answers.entries(value)
    if not items:
        yield place, value
    for number, item in enumerate(items or (), 1):
        yield from _entries(item, place | {"column" if place else "entry": str(number)})


def _as_text(cell: str) -> str:
    return "'" + cell if _MISREAD.match(cell) and not _NUMBER.fullmatch(cell) else cell

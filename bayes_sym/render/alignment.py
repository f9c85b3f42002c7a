"""Equations as lines that are aligned on their relation signs, none wider than the page."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from bayes_sym.algebra.nodes import Condition
from bayes_sym.algebra.traversal import walk
from bayes_sym.inference.steps import Phrase, Step
from bayes_sym.render.blocks import Equation, Equations
from bayes_sym.render.decimals import Rounded, is_huge
from bayes_sym.render.formula.lines import BREAK, group
from bayes_sym.render.formula.printer import Printer

LEFT_SHARE = 0.3
"""A left side that takes more of the line than this has a line to itself, unless the right sides are short."""


@dataclass(frozen=True)
class Row:
    """One step: `left` stands before the point of alignment, and the first of `lines` after it."""

    left: str
    lines: list[str]
    reason: Phrase | None
    opens: bool
    """Whether it starts a chain."""

    @property
    def cells(self) -> list[str]:
        """The lines as those of a LaTeX alignment."""
        return [f"{self.left} &{self.lines[0]}".lstrip(), *(f"&{line}" for line in self.lines[1:])]


def align(equations: Equations, printer: Printer) -> list[Row]:
    notation = printer.notation
    lefts = ["" if step.left is None else printer(step.left) for step in equations.rows]
    spare = notation.room - max(notation.width(printer(step.right)) for step in equations.rows)
    fitting = [notation.width(left) <= max(LEFT_SHARE * notation.room, 0.7 * spare) for left in lefts]
    margin = max((notation.width(left) for left, fits in zip(lefts, fitting, strict=True) if fits), default=0)
    room = notation.room - margin - notation.width(notation.sign("indent"))
    narrow = printer.within(room - notation.width(notation.sign("=")))

    def lines(text: str) -> Iterator[str]:
        first, *others = notation.lines(text, room)
        yield first
        yield from (notation.sign("indent") + line for line in others)

    rows = []
    for step, left, fits in zip(equations.rows, lefts, fitting, strict=True):
        above = [] if fits else [*lines(narrow.show(step.left))]
        rows.append(
            Row(left * fits, [*above, *lines(_right(step, narrow))], step.reason, step.left is not None)
        )
    return rows


def _right(step: Step, printer: Printer) -> str:
    sign = printer.notation.sign
    right, decimal = step.right, step.decimal if isinstance(step, Equation) else None
    if decimal is not None and any(part.is_Rational and is_huge(part) for part in walk(right)):
        return sign("approx").lstrip() + printer.show(decimal)
    relation = "iff" if isinstance(right, Condition) and step.relation == "=" else step.relation
    text = sign(relation).lstrip() + group(printer.statement(right))
    if decimal is not None:
        is_exact = all(part.is_exact for part in walk(decimal) if isinstance(part, Rounded))
        text += BREAK + sign("=" if is_exact else "approx") + group(printer.show(decimal))
    return text

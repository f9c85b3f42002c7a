"""Equations as lines that are aligned on their relation signs, none wider than the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sympy import Expr

from bayes_sym.algebra.nodes import Condition
from bayes_sym.algebra.traversal import walk
from bayes_sym.inference.steps import Step
from bayes_sym.render.blocks import Aligned, Equation, Row
from bayes_sym.render.decimals import Rounded, is_huge
from bayes_sym.render.formula.lines import BREAK, group, solid
from bayes_sym.render.formula.printer import Printer

LEFT_SHARE = 0.3
"""A left side that takes more of the line has a line to itself, unless its right sides are short."""
SHORT = 0.7
"""Arithmetic and its result stand on one line, if they take less than this share of it."""
NEAR = 0.12
"""Chains whose left sides differ by less than this share of the line are aligned with each other."""


@dataclass
class _Group:
    """Chains that share their point of alignment."""

    steps: list[Step]
    margin: float
    """The width of the left sides: 0 if they have lines to themselves."""
    widest: float
    """That of the right sides, before they are broken."""

    def admits(self, other: _Group, room: float) -> bool:
        if not self.margin or not other.margin:
            return self.margin == other.margin
        margin = max(self.margin, other.margin)
        needed = margin + max(self.widest, other.widest)
        if other.margin <= self.margin and margin + other.widest < 0.95 * room:
            return True
        is_near = abs(self.margin - other.margin) < NEAR * room
        return needed < 0.75 * room or (is_near and (needed < 0.95 * room or margin <= LEFT_SHARE * room))


def align(steps: Sequence[Step], printer: Printer) -> Iterator[Aligned]:
    room, width = printer.notation.room, printer.notation.width
    groups: list[_Group] = []
    for chain in _chains(steps, printer):
        left = 0 if chain[0].left is None else width(printer(chain[0].left))
        widest = max(width(solid(_right(step, printer))) for step in chain)
        own = _Group(chain, left if left <= max(LEFT_SHARE * room, 0.95 * room - widest) else 0, widest)
        if groups and (last := groups[-1]).admits(own, room):
            groups[-1] = _Group(last.steps + chain, max(last.margin, own.margin), max(last.widest, widest))
        else:
            groups.append(own)
    return (Aligned(_rows(own, printer)) for own in groups)


def _chains(steps: Sequence[Step], printer: Printer) -> list[list[Step]]:
    """A step about the same left side continues the chain. One that repeats the line above is left out."""
    chains: list[list[Step]] = []
    for step in steps:
        if not chains or step.left not in (None, chains[-1][0].left):
            chains.append([step])
            continue
        chain = chains[-1]
        if any(own.relation != "=" for own in chain) and step.left is not None:
            chains.append([step])  # after `∝`, an `=` would seem to be about the line above
        elif step.relation in ("=", chain[-1].relation) and printer(step.right) == printer(chain[-1].right):
            kept = {"left": chain[-1].left, "relation": chain[-1].relation}
            chain[-1] = replace(step, **kept, reason=chain[-1].reason or step.reason)  # type: ignore[arg-type]
        else:
            chain.append(replace(step, left=None))
    return chains


def _rows(aligned: _Group, printer: Printer) -> list[Row]:
    notation = printer.notation
    indent = notation.sign("indent")
    room = notation.room - aligned.margin - notation.width(indent) * (1 if aligned.margin else 2)
    narrow = printer.within(room - notation.width(notation.sign("=")))

    def lines(text: str) -> list[str]:
        first, *others = notation.lines(text, room)
        return [first, *(indent + line for line in others)]

    rows: list[Row] = []
    for step in aligned.steps:
        left, right = "", lines(_right(step, narrow))
        if rows and step.left is None and step.reason is None and step.right.is_Rational:
            *above, last = rows[-1].lines
            if notation.width(joined := f"{last} {' '.join(right)}") < SHORT * room:
                rows[-1] = replace(rows[-1], lines=[*above, joined])
                continue
        if not aligned.margin:
            right = [indent + line for line in right]
        if step.left is not None and aligned.margin:
            left = printer(step.left)
        elif step.left is not None:
            right[:0] = lines(narrow.show(step.left))
        rows.append(Row(left, right, step.reason, step.left is not None))
    return rows


def _right(step: Step, printer: Printer) -> str:
    sign = printer.notation.sign
    right, decimal = step.right, step.decimal if isinstance(step, Equation) else None
    if decimal is not None and any(part.is_Rational and is_huge(part) for part in walk(right)):
        return sign("approx").lstrip() + printer.show(decimal)
    relation = "iff" if isinstance(right, Condition) and step.relation == "=" else step.relation
    text = sign(relation).lstrip() + group(printer.statement(right))
    if decimal is not None:
        text += BREAK + sign("=" if _is_exact(decimal) else "approx") + group(printer.show(decimal))
    return text


def _is_exact(decimal: Expr) -> bool:
    return all(part.is_exact for part in walk(decimal) if isinstance(part, Rounded))

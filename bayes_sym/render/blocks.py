"""What a page is made of, in any format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sympy import Expr

from bayes_sym.inference.steps import Phrase, Step


@dataclass(frozen=True)
class Heading:
    phrase: Phrase


@dataclass(frozen=True)
class Paragraph:
    phrase: Phrase


@dataclass(frozen=True)
class Equation(Step):
    decimal: Expr | None = None
    """Printed after the right side."""


@dataclass(frozen=True)
class Equations:
    rows: Sequence[Step]


@dataclass(frozen=True)
class Row:
    """One step in print: `left` stands before the point of alignment, and the `lines` after it."""

    left: str
    lines: list[str]
    reason: Phrase | None
    opens: bool
    """Whether it starts a chain."""

    @property
    def cells(self) -> list[str]:
        """The lines as those of a LaTeX alignment."""
        return [f"{self.left} &{self.lines[0]}".lstrip(), *(f"&{line}" for line in self.lines[1:])]


@dataclass(frozen=True)
class Aligned:
    """What `Equations` become once the notation and the width of the page are known."""

    rows: Sequence[Row]

    def starts_paragraph(self, place: int) -> bool:
        """Whether a gap goes above a row: between chains, unless both are single lines."""
        around = self.rows[place - 1 : place + 2]
        return place > 0 and self.rows[place].opens and not all(row.opens for row in around)


@dataclass(frozen=True)
class Table:
    header: Sequence[Expr | None]
    rows: Sequence[Sequence[Expr | None]]

    def printed(self, printer: Callable[[Expr], str]) -> list[list[str]]:
        """The header, then the rows."""
        return [["" if cell is None else printer(cell) for cell in row] for row in (self.header, *self.rows)]


@dataclass(frozen=True)
class Digits:
    """A number too long to typeset."""

    text: str


@dataclass(frozen=True)
class Picture:
    caption: str
    svg: Callable[[], str]


Block = Heading | Paragraph | Equations | Aligned | Table | Digits | Picture


def listed(opening: str, formulas: Iterable[Expr], separator: str = ", ") -> list[Block]:
    """A sentence that lists formulas, if there are any."""
    items = list(formulas)
    return [Paragraph(Phrase(f"{opening} {separator.join(['{}'] * len(items))}.", *items))] if items else []

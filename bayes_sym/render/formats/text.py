"""Text for a terminal."""

from collections.abc import Iterator

from bayes_sym.inference.steps import Phrase
from bayes_sym.render.blocks import Aligned, Block, Digits, Heading, Paragraph, Table
from bayes_sym.render.formula.lines import BREAK, group
from bayes_sym.render.formula.printer import Printer
from bayes_sym.render.formula.unicode import Unicode
from bayes_sym.render.page import page
from bayes_sym.render.report import Report
from bayes_sym.syntax.source import width

GAP = 4
REASON = 36
"""The columns that are kept for reasons. A longer one starts further left."""


def write(report: Report) -> str:
    lines: list[str] = []
    previous: Block | None = None
    for block, printer in page(report, Unicode(report.options.width)):
        runs_on = isinstance(block, Paragraph) and isinstance(previous, Paragraph)
        if own := [line.rstrip() for line in _lines(block, printer)]:
            lines += [*[""] * bool(lines and not runs_on), *own]
        previous = block
    return "".join(line + "\n" for line in lines)


def _lines(block: Block, printer: Printer) -> Iterator[str]:
    match block:
        case Heading():
            lines = _wrapped(block.phrase, printer, printer.notation.room)
            yield from [*lines, "─" * max(map(width, lines))]
        case Paragraph():
            yield from _wrapped(block.phrase, printer, printer.notation.room)
        case Aligned():
            yield from _equations(block, printer)
        case Table():
            rows = block.printed(printer)
            widths = [max(map(width, column)) + 3 for column in zip(*rows, strict=True)]
            yield from ("".join(map(_padded, row, widths, strict=True)) for row in rows)
        case Digits():
            yield f"Exactly: {block.text}"


def _wrapped(phrase: Phrase, printer: Printer, room: float) -> list[str]:
    text = phrase.format(
        lambda words: words.replace(" ", BREAK + " "), lambda part: group(printer.statement(part))
    )
    return printer.notation.lines(text, room)


def _padded(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def _equations(block: Aligned, printer: Printer) -> Iterator[str]:
    """The reasons stand in a column. One that does not fit beside its step goes below it."""
    rows, room = block.rows, int(printer.notation.room)
    margin = max(width(row.left) for row in rows) + 1
    reasons = [row.reason.format(str, printer) if row.reason else "" for row in rows]
    ends = [margin + width(row.lines[-1]) + GAP for row in rows]
    limit = max(room // 2, room - min(max(map(width, reasons)), REASON))
    column = max(
        (end for end, reason in zip(ends, reasons, strict=True) if reason and end <= limit), default=limit
    )
    for place, (row, end) in enumerate(zip(rows, ends, strict=True)):
        if block.starts_paragraph(place):
            yield ""
        lines = [" " * (margin - 1 - width(row.left)) + f"{row.left} {row.lines[0]}"]
        lines += (" " * margin + line for line in row.lines[1:])
        if row.reason and (start := min(max(end, column), room - width(reasons[place]))) >= end:
            lines[-1] = _padded(lines[-1], start) + reasons[place]
        elif row.reason:
            start = max(min(column, room - width(reasons[place])), room // 3)
            lines += (" " * start + note for note in _wrapped(row.reason, printer, room - start))
        yield from lines

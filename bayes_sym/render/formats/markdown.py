"""Markdown as GitHub renders it. Plain dollars would let Markdown rewrite the formulas between them."""

import re
from collections.abc import Iterator

from bayes_sym.inference.steps import Phrase
from bayes_sym.render.blocks import Aligned, Block, Digits, Heading, Paragraph, Table
from bayes_sym.render.formula.latex import Latex
from bayes_sym.render.formula.latex_source import upright
from bayes_sym.render.formula.printer import Printer
from bayes_sym.render.page import page
from bayes_sym.render.report import Report

FORMULA_EMS, PAGE_EMS = 42, 48


def write(report: Report) -> str:
    blocks = ("\n".join(_lines(block, printer)) for block, printer in page(report, Latex(FORMULA_EMS)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _lines(block: Block, printer: Printer) -> Iterator[str]:
    match block:
        case Heading():
            yield f"## {_sentence(block.phrase, printer)}"
        case Paragraph():
            yield _sentence(block.phrase, printer)
        case Aligned():
            yield from ("```math", r"\begin{aligned}", " \\\\\n".join(_equations(block, printer)))
            yield from (r"\end{aligned}", "```")
        case Table():
            rows = block.printed(printer)
            lines = [" | ".join(map(cell, row)) for row in rows]
            lines.insert(1, " | ".join(["---"] * len(rows[0])))
            yield from (f"| {line} |" for line in lines)
        case Digits():
            yield from ("Exactly:", "", "```text", block.text, "```")


def _inline(formula: str) -> str:
    return f"$`{formula}`$" if formula else ""


def cell(formula: str) -> str:
    """A bar would end the cell."""
    return _inline(formula.replace("|", r"\vert "))


def _sentence(phrase: Phrase, printer: Printer) -> str:
    return phrase.format(
        lambda words: re.sub(r"[][\\`*_<>$&|~]", r"\\\g<0>", words), lambda f: _inline(printer(f))
    )


def _equations(block: Aligned, printer: Printer) -> Iterator[str]:
    """The reasons stand in a column if the page has room for one. Else each follows its step."""
    rows, width = block.rows, printer.notation.width
    reasons = [row.reason.format(_words, printer) if row.reason else "" for row in rows]
    room = PAGE_EMS - max(width(row.left) for row in rows) - width(r"\qquad")
    in_column = max(width(line) for row in rows for line in row.lines) + max(map(width, reasons)) <= room
    for row, reason in zip(rows, reasons, strict=True):
        lines = row.cells
        if reason and (in_column or width(row.lines[-1] + reason) <= room):
            lines[-1] += (" && " if in_column else r" \qquad ") + reason
        elif reason:
            lines.append(rf"&\qquad {reason}")
        yield from lines


def _words(text: str) -> str:
    is_plain = re.fullmatch(r"[\w ,.:;'()-]+", text) and "_" not in text
    return rf"\text{{{text}}}" if is_plain else text and upright(text)

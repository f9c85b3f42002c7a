"""Markdown as GitHub renders it. Plain dollars would let Markdown rewrite the formulas between them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bayes_sym.inference.steps import Phrase
from bayes_sym.render.alignment import align
from bayes_sym.render.blocks import Block, Digits, Equations, Heading, Paragraph, Table
from bayes_sym.render.formula.latex import Latex
from bayes_sym.render.formula.latex_source import upright
from bayes_sym.render.formula.printer import Printer
from bayes_sym.render.page import page
from bayes_sym.render.report import Report

FORMULA_EMS = 38


def write(report: Report) -> str:
    blocks = ("\n".join(_lines(block, printer)) for block, printer in page(report, Latex(FORMULA_EMS)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _lines(block: Block, printer: Printer) -> Iterator[str]:
    match block:
        case Heading():
            yield f"## {_sentence(block.phrase, printer)}"
        case Paragraph():
            yield _sentence(block.phrase, printer)
        case Equations():
            yield from ("```math", r"\begin{aligned}", " \\\\\n".join(_equations(block, printer)))
            yield from (r"\end{aligned}", "```")
        case Table():
            rows = block.printed(printer)
            lines = [" | ".join(_inline(text.replace("|", r"\vert ")) for text in row) for row in rows]
            lines.insert(1, " | ".join(["---"] * len(rows[0])))
            yield from (f"| {line} |" for line in lines)
        case Digits():
            yield from ("Exactly:", "", "```text", block.text, "```")


def _inline(formula: str) -> str:
    return f"$`{formula}`$" if formula else ""


def _sentence(phrase: Phrase, printer: Printer) -> str:
    return phrase.format(
        lambda words: re.sub(r"[][\\`*_<>$&|~]", r"\\\g<0>", words), lambda f: _inline(printer(f))
    )


def _equations(block: Equations, printer: Printer) -> Iterator[str]:
    for row in align(block, printer):
        lines = [f"{row.left} &{row.lines[0]}".lstrip(), *(f"&{line}" for line in row.lines[1:])]
        if row.reason:
            lines[-1] += " && " + row.reason.format(_words, printer)
        yield from lines


def _words(text: str) -> str:
    return (
        ""
        if not text
        else rf"\text{{{text}}}"
        if re.fullmatch(r"[\w ,.:;'()-]*", text) and "_" not in text
        else upright(text)
    )

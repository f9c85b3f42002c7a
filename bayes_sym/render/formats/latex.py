"""A LaTeX document, or a fragment that needs only amsmath and amssymb."""

import textwrap
import unicodedata
from collections.abc import Iterator

from bayes_sym.inference.steps import Phrase
from bayes_sym.render.blocks import Aligned, Block, Digits, Heading, Paragraph, Table
from bayes_sym.render.formula.latex import Latex
from bayes_sym.render.formula.latex_source import prose
from bayes_sym.render.formula.printer import Printer
from bayes_sym.render.page import page
from bayes_sym.render.report import Report

DOCUMENT_EMS, FRAGMENT_EMS = 46, 34
"""The width of the text: of our own page, and of the standard article's."""
TABLE_ROWS = 40
"""A longer table is cut into parts, which can go on different pages."""

_PREAMBLE = r"""\documentclass[fleqn]{article}
\usepackage[a4paper,margin=2cm]{geometry}
\usepackage{amsmath,amssymb}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\setlength{\mathindent}{1em}
\raggedright
"""
_JAPANESE = r"""\usepackage{iftex}
\ifPDFTeX
  \usepackage{CJKutf8}
  \AtBeginDocument{\begin{CJK}{UTF8}{min}}
  \AtEndDocument{\clearpage\end{CJK}}
\else\ifXeTeX
  \usepackage[no-math]{fontspec}
  \setmainfont{Noto Serif CJK JP}
\else
  \usepackage{luatexja}
\fi\fi
"""


def write(report: Report) -> str:
    standalone = report.options.standalone
    blocks = page(report, Latex(DOCUMENT_EMS if standalone else FRAGMENT_EMS))
    body = "\n\n".join(filter(None, ("\n".join(_lines(block, printer)) for block, printer in blocks))) + "\n"
    body = body.replace("\n\n\\begin{align*}", "\n\\begin{align*}")
    if not standalone:
        return body
    fonts = _JAPANESE if any(unicodedata.east_asian_width(char) in "WFH" for char in set(body)) else ""
    return f"{_PREAMBLE}{fonts}\\begin{{document}}\n\n{body}\n\\end{{document}}\n"


def _lines(block: Block, printer: Printer) -> Iterator[str]:
    match block:
        case Heading():
            yield rf"\subsection*{{{_sentence(block.phrase, printer)}}}"
        case Paragraph():
            sentence = _sentence(block.phrase, printer)
            is_long = printer.notation.width(sentence) > printer.notation.room
            # A line of formulas can hardly be stretched to the margin.
            yield rf"{{\raggedright {sentence}\par}}" if is_long else sentence
        case Aligned():
            yield from (r"\begin{align*}", "".join(_equations(block, printer)), r"\end{align*}")
        case Table():
            yield from _table(block, printer)
        case Digits():
            yield from ("Exactly:", r"\begin{verbatim}", *textwrap.wrap(block.text, 64), r"\end{verbatim}")


def _sentence(phrase: Phrase, printer: Printer) -> str:
    return phrase.format(prose, lambda formula: f"${printer(formula)}$")


def _equations(block: Aligned, printer: Printer) -> Iterator[str]:
    """A reason is a tag, which amsmath moves down a line when the formula leaves it no room."""
    notation = printer.notation
    for place, row in enumerate(block.rows):
        lines = row.cells
        if row.reason:
            reason = _sentence(row.reason, printer)
            if notation.width(rf"\text{{{reason}}}") > notation.room:
                reason = rf"\parbox[t]{{0.6\linewidth}}{{\raggedleft {reason}}}"
            lines[-1] += rf" \tag*{{\small {reason}}}"
        above = " \\\\[6pt]\n" if block.starts_paragraph(place) else " \\\\\n"
        yield above * bool(place) + " \\\\\n".join(lines)


def _table(table: Table, printer: Printer) -> Iterator[str]:
    def line(cells: list[str]) -> str:
        return " & ".join(f"${text}$" if text else "" for text in cells) + r" \\"

    header, *rows = map(line, table.printed(printer))
    for start in range(0, len(table.rows), TABLE_ROWS):
        yield r"{\renewcommand{\arraystretch}{1.4}\begin{tabular}{" + "l" * len(table.header) + "}"
        yield header + r" \hline"
        yield from rows[start : start + TABLE_ROWS]
        yield r"\end{tabular}\par}"

"""One HTML page that needs no network: formulas are MathML, and plots are embedded."""

import re
import unicodedata
from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape
from typing import ClassVar

from latex2mathml.converter import convert

from bayes_sym.inference.steps import Phrase
from bayes_sym.model.graph import Graph
from bayes_sym.render.blocks import Aligned, Block, Digits, Heading, Paragraph, Picture, Table
from bayes_sym.render.formula.latex import Latex
from bayes_sym.render.formula.lines import solid
from bayes_sym.render.formula.notation import Notation
from bayes_sym.render.formula.printer import Printer
from bayes_sym.render.page import page
from bayes_sym.render.report import Report
from bayes_sym.render.verdicts import describe
from bayes_sym.syntax.names import GREEK
from bayes_sym.verify.claim import Claim

FORMULA_EMS = 40

_BOLD = re.compile(r"\\boldsymbol\{\\(\w+)\}")
_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>%s</title>
<style>body { max-width: 60em; margin: 2em auto; padding: 0 1em; font: 17px/1.5 Georgia, serif; }</style>
</head>
<body>
%s</body>
</html>
"""
# The rules are nested, so that a fragment restyles nothing of the notebook or page that holds it.
_FRAGMENT = """<style>
.bayes-sym {
  & h2 { margin-top: 1.4em; border-bottom: 1px solid #ccc; font-size: 1.2em; }
  & math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; font-size: 1.08em; }
  & .equations { display: grid; grid-template-columns: max-content max-content minmax(10em, 1fr);
    gap: .6em .3em; align-items: baseline; overflow: auto hidden; padding: .4em 0; }
  & .equations > :not(.reason) math { math-style: normal; }
  & .equations > div > div + div { margin-top: .4em; }
  & .gap { grid-column: 1 / -1; }
  & .left { text-align: right; }
  & .reason { padding-left: 1.5em; opacity: .7; font-size: .85em; }
  & table { border-collapse: collapse; }
  & th, & td { padding: .3em 1em; text-align: left; }
  & th { border-bottom: 1px solid #888; font-weight: normal; }
  & td math { math-style: normal; }
  & pre { white-space: pre-wrap; overflow-wrap: anywhere; }
  & img { max-width: 100%%; }
}
</style>
<div class="bayes-sym">
%s</div>
"""


class _Browser(Latex):
    """LaTeX for MathML. A browser ignores `mathvariant`, and spaces operators in its own way."""

    signs: ClassVar = {
        **Latex.signs,
        "iff": r" \;\Longleftrightarrow\; ",
        "ln": r"\ln\,",
        ":": r"{:}\;",
        "negative": r"\text{−}",
    }

    def width(self, text: str) -> float:
        return super().width(re.sub(r"&#\d+;", "x", text))

    def word(self, text: str) -> str:
        """The converter passes character references on as they are."""
        plain = re.sub(r"[^\w]|_", lambda char: f"&#{ord(char[0])};", Notation.word(self, text))
        return super().word(text) if text.isascii() and text.isalnum() else rf"\text{{{plain}}}"

    def bracket(self, text: str, pair: str = "()") -> str:
        return rf"\left|{solid(text)}\right|" if pair == "||" else super().bracket(text, pair)

    def name(self, name: str, indices: Sequence[str], bold: bool, chosen: str | None) -> str:
        return _BOLD.sub(_bold_greek, super().name(name, indices, bold, chosen))


def _bold_greek(command: re.Match[str]) -> str:
    if command[1] not in GREEK:
        return command[0]
    letter = unicodedata.name(GREEK[command[1]]).replace("GREEK", "").replace(" LETTER", "")
    return unicodedata.lookup("MATHEMATICAL BOLD" + " ITALIC" * ("SMALL" in letter) + letter)


def write(report: Report) -> str:
    blocks = page(report, _Browser(FORMULA_EMS))
    body = _FRAGMENT % "".join(line + "\n" for block, printer in blocks for line in _lines(block, printer))
    return _PAGE % (escape(report.title), body) if report.options.standalone else body


def _lines(block: Block, printer: Printer) -> Iterator[str]:
    match block:
        case Heading():
            yield f"<h2>{_sentence(block.phrase, printer)}</h2>"
        case Paragraph():
            yield f"<p>{_sentence(block.phrase, printer)}</p>"
        case Aligned():
            yield from ('<div class="equations">', *_equations(block, printer), "</div>")
        case Table():
            header, *rows = block.printed(printer)
            yield from ("<table>", _row("th", header), *(_row("td", row) for row in rows), "</table>")
        case Digits():
            yield f"<pre>Exactly: {escape(block.text)}</pre>"
        case Picture():
            source = "data:image/svg+xml;base64," + b64encode(block.svg().encode()).decode()
            yield f'<figure><img alt="{escape(block.caption)}" src="{source}"></figure>'


def _math(formula: str) -> str:
    """Inline, with the limits of sums where a display has them."""
    return convert(formula, display="block").replace('display="block"', "", 1) if formula else ""


def _sentence(phrase: Phrase, printer: Printer) -> str:
    return phrase.format(escape, lambda formula: _math(printer(formula)))


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_math(text)}</{tag}>" for text in cells) + "</tr>"


def _equations(block: Aligned, printer: Printer) -> Iterator[str]:
    for place, row in enumerate(block.rows):
        yield from ['<div class="gap"></div>'] * block.starts_paragraph(place)
        yield f'<div class="left">{_math(row.left)}</div>'
        yield "<div>" + "".join(f"<div>{_math('{}' + line)}</div>" for line in row.lines) + "</div>"
        yield f'<div class="reason">{_sentence(row.reason, printer) if row.reason else ""}</div>'


def verdict(claim: Claim, statement: Phrase | None, graph: Graph) -> str:
    """A claim and what became of it, for a notebook."""
    claimed = (
        _sentence(statement, Printer(_Browser(), graph))
        if statement
        else f"<code>{escape(claim.text)}</code>"
    )
    evidence = f"<pre>{escape(describe(claim))}</pre>" if claim.verdict == "refuted" else ""
    return _FRAGMENT % f"<p><b>{claim.verdict}:</b> {claimed} ({escape(claim.reason)})</p>{evidence}"

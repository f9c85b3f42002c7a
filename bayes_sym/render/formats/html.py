"""One HTML page that needs no network: formulas are MathML, and plots are embedded."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from html import escape

from latex2mathml.converter import convert

from bayes_sym.inference.steps import Phrase
from bayes_sym.model.graph import Graph
from bayes_sym.render.blocks import Aligned, Block, Digits, Heading, Paragraph, Picture, Table
from bayes_sym.render.formula.latex import Latex
from bayes_sym.render.formula.printer import Printer
from bayes_sym.render.page import page
from bayes_sym.render.report import Report
from bayes_sym.render.verdicts import describe
from bayes_sym.verify.claim import Claim

FORMULA_EMS = 40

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


def write(report: Report) -> str:
    blocks = page(report, Latex(FORMULA_EMS))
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
    return convert(formula) if formula else ""


def _sentence(phrase: Phrase, printer: Printer) -> str:
    return phrase.format(escape, lambda formula: _math(printer(formula)))


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_math(text)}</{tag}>" for text in cells) + "</tr>"


def _equations(block: Aligned, printer: Printer) -> Iterator[str]:
    for row in block.rows:
        yield f'<div class="left">{_math(row.left)}</div>'
        yield "<div>" + "".join(f"<div>{_math('{}' + line)}</div>" for line in row.lines) + "</div>"
        yield f'<div class="reason">{_sentence(row.reason, printer) if row.reason else ""}</div>'


def verdict(claim: Claim, statement: Phrase | None, graph: Graph) -> str:
    """A claim and what became of it, for a notebook."""
    claimed = (
        _sentence(statement, Printer(Latex(), graph)) if statement else f"<code>{escape(claim.text)}</code>"
    )
    evidence = f"<pre>{escape(describe(claim))}</pre>" if claim.verdict == "refuted" else ""
    return _FRAGMENT % f"<p><b>{claim.verdict}:</b> {claimed} ({escape(claim.reason)})</p>{evidence}"

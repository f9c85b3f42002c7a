"""Finding the formulas in a file, each at its own place there."""

import json
import json.scanner
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayes_sym.syntax.latex.chains import LAYOUTS
from bayes_sym.syntax.latex.macros import DEFINERS, Macros, Token, tokenise
from bayes_sym.syntax.latex.symbols import symbols
from bayes_sym.syntax.source import BayesSymError, Source, Span

SUFFIXES = (".md", ".markdown", ".qmd", ".rmd", ".mdx", ".tex", ".rnw", ".ipynb", ".txt", ".html")
MAX_INPUTS = 1000
"""Files that one document may pull in by `\\input`."""

_GROUP = r"\{(?:\\.|[^{}\\])*+\}"
for _ in range(6):
    _GROUP = rf"\{{(?:\\.|[^{{}}\\]|{_GROUP})*+\}}"
_DEFINITION = rf"(?:{'|'.join(map(re.escape, DEFINERS))})\b\*?\s*(?:\\\w+|\{{\s*\\\w+\s*\}})"
_ENVIRONMENTS = "|".join(LAYOUTS - {"subequations", "array"})
_INLINE = r"(?:\\.|[^$\\\r\n]|(?:\r\n?+|\n)(?![ \t]*[\r\n])){1,5000}+"
_MATHS = rf"""
    (?P<definition>{_DEFINITION}(?:\s*\[[^\]]*\]|\#\d)*(?:\s*=?\s*\\\w+|(?:\s*{_GROUP}){{1,2}}))
  | (?P<opening>\$\$|\\\\?[\[(](?!\d+(?:pt|em|ex|mm|cm)\])|\\begin\{{(?:{_ENVIRONMENTS})\*?\}}|\[latex\])
  | \\[\\$%]
  | \$(?!\d[^$]{{0,200}}\s\$)(?:latex\ )?(?P<inline>{_INLINE})\$(?!\d)
"""
_TEX = re.compile(
    rf"""
    %(?P<comment>[^\r\n]*)
  | \\begin\{{(?P<code>verbatim|lstlisting|minted|comment|tikzpicture)\}}.*?(?:\\end\{{(?P=code)\}}|\Z)
  | (?<![^\r\n])<<[^\r\n]*>>=.*?(?:[\r\n]@|\Z)
  | \\verb\*?(?P<fence>\W)[^\n]*?(?P=fence) | \\iffalse\b.*?(?:\\fi\b|\Z) | \\end\{{document\}}.*
  | \\(?:input|include|subfile|usepackage)\s*\{{(?P<input>[^{{}}]+)\}}
  | (?P<heading>\\(?:chapter|(?:sub)*section|begin\{{(?:example|exercise|problem)\}})(?![a-z]))
  | {_MATHS}
    """,
    re.VERBOSE | re.DOTALL,
)
_MARKDOWN = re.compile(
    rf"""
    \A---[ \t]*\n.*?\n---[ \t]*\n
  | <!--(?P<comment>.*?)(?:-->|\Z)
  | (?<![^\r\n])%(?P<remark>[ ]*bayes-sym[^\r\n]*)
  | (?<![^\r\n])[ \t>]*+(?P<fence>`{{3,}}+|~{{3,}}+|:{{3,}}+(?=\{{math))(?P<language>[^`\r\n]*+)(?=[\r\n])
        (?P<block>.*?)(?:[\r\n][ \t>]*+(?P=fence)|\Z)
  | (?:\{{math\}}|\$(?=`[^`]*`\$))`(?P<quoted>[^`]+)`\$?
  | (?P<ticks>`++)[^\r\n]{{1,1000}}?(?P=ticks)
  | <script\ type=.math/tex[^>]*>(?P<script>.*?)(?:</script>|\Z)
  | <(?P<code>pre|code|script|style)\b.*?(?:</(?P=code)>|\Z) | \{{%\ highlight.*?(?:endhighlight|\Z)
  | (?P<heading>(?<![^\r\n])\#{{1,6}}[ ]|<h[1-6]\b)
  | {_MATHS}
    """,
    re.VERBOSE | re.DOTALL,
)
_DIRECTIVE = re.compile(
    r"bayes-sym:\s*(?:(?P<ignore>ignore)|model\b[\s=:]*(?P<model>[^\r\n]*?)\s*(?:-->|$))", re.MULTILINE
)
_MYST_OPTIONS = re.compile(r"(?:\s*:\w+:[^\r\n]*|\s*---.*?---)*", re.DOTALL)
_PROSE_BLOCKS = re.compile(
    r"\{(?:note|tip|hint|important|warning|admonition|dropdown|margin|prf:\w+|exercise|solution)\}"
)


@dataclass(frozen=True, eq=False)
class Formula:
    span: Span
    tokens: list[Token]
    display: bool
    lead: str
    """The text between the formula before and this one."""
    fault: BayesSymError | None = None

    @property
    def tail(self) -> str:
        """The words that follow it most closely."""
        return self.span.source.text[self.span.end : self.span.end + 300]


@dataclass
class Section:
    formulas: list[Formula] = field(default_factory=list)
    model: Span | None = None
    """Where a comment names a model file for this section."""


@dataclass
class Document:
    sections: list[Section] = field(default_factory=lambda: [Section()])
    silenced: set[tuple[str, int]] = field(default_factory=set)
    """Files and lines."""


def read(source: Source) -> Document:
    suffix = Path(source.name).suffix.lower()
    reader = _Reader(Path(source.name).resolve().parent, suffix in (".tex", ".ltx", ".rnw"))
    source = _markdown_cells(source) if suffix == ".ipynb" else source
    reader.scan(Span(source, 0, len(source.text)))
    return reader.document


class _Reader:
    def __init__(self, folder: Path, tex: bool) -> None:
        self.folder, self.tex = folder, tex
        self.document, self.macros = Document(), Macros()
        self.inputs: set[Path] = set()

    def scan(self, whole: Span) -> None:
        source, place, prose = whole.source, whole.start, whole.start
        unclosed: set[str] = set()
        while found := (_TEX if self.tex else _MARKDOWN).search(source.text, place, whole.end):
            parts = {
                name: Span(source, *found.span(name))
                for name, text in found.groupdict().items()
                if text is not None
            }
            place, maths, display = (
                found.end(),
                parts.get("inline") or parts.get("quoted") or parts.get("script"),
                False,
            )
            if (opening := found["opening"]) and opening not in unclosed:
                closing = (
                    opening.replace("begin", "end").replace("[latex", "]/latex").translate({40: 41, 91: 93})
                )
                end = source.text.find("[/latex]" if "latex" in opening else closing, place, whole.end)
                if end < 0:
                    unclosed.add(opening)
                    continue
                maths = Span(source, found.start() if "begin" in opening else place, end)
                place, display = end + len(closing), "(" not in opening
            elif "block" in parts:
                language, block = found["language"].strip(), parts["block"]
                if language in ("math", "{math}", "{=latex}", "{=tex}"):
                    options = _MYST_OPTIONS.match(block.text)
                    maths, display = (
                        block._replace(start=block.start + (options.end() if options else 0)),
                        True,
                    )
                elif _PROSE_BLOCKS.match(language):
                    self.scan(block)
            elif "heading" in parts:
                self.document.sections.append(Section())
            elif "input" in parts:
                self._input(parts["input"], "usepackage" in found[0])
            elif "definition" in parts:
                self._formula(parts["definition"], False, "")
            for comment in filter(None, (parts.get("comment"), parts.get("remark"), maths)):
                self._directives(comment)
            if maths:
                self._formula(maths, display, source.text[prose : found.start()])
                prose = place

    def _formula(self, span: Span, display: bool, lead: str) -> None:
        try:
            tokens = self.macros.expand(tokenise(span, self.tex))
            if display and not self.tex:  # the marks of a Markdown quotation
                tokens = [token for token in tokens if not _quotes(token, span)]
            formula = Formula(span, symbols(tokens), display, lead)
        except BayesSymError as fault:
            formula = Formula(span, [], display, lead, fault)
        if formula.tokens or formula.fault:
            self.document.sections[-1].formulas.append(formula)

    def _directives(self, comment: Span) -> None:
        for found in _DIRECTIVE.finditer(comment.source.text, comment.start, comment.end):
            where = Span(comment.source, *found.span(found.lastgroup or 0))
            if found["ignore"]:
                before = comment.source.text[where.start - where.column + 1 : found.start()]
                self.document.silenced.add(
                    (where.source.name, where.line + (before.strip() in ("%", "<!--")))
                )
            else:
                if self.document.sections[-1].model:
                    self.document.sections.append(Section())
                self.document.sections[-1].model = where

    def _input(self, name: Span, package: bool) -> None:
        """Files outside the document's folder are not read, nor is any file twice."""
        if "\0" in name.text:
            return
        for path in (
            self.folder / f"{name.text.strip()}{suffix}"
            for suffix in ((".sty",) if package else (".tex", ""))
        ):
            target = path.resolve()
            if len(name.text) < 200 and target.is_relative_to(self.folder) and target.is_file():
                if target not in self.inputs and len(self.inputs) < MAX_INPUTS:
                    self.inputs.add(target)
                    source = Source.read(
                        target.relative_to(Path.cwd()) if target.is_relative_to(Path.cwd()) else target
                    )
                    self.scan(Span(source, 0, len(source.text)))
                return
        if not package:
            fault = BayesSymError(
                f"{name.text} is not a file in the document's folder, and was not read", name
            )
            self.document.sections[-1].formulas.append(Formula(name, [], True, "", fault))


def _quotes(token: Token, formula: Span) -> bool:
    def before(span: Span) -> str:
        return span.source.text[span.start - span.column + 1 : span.start]

    return (
        token.text == ">" and not before(token.span).strip("> ") and before(formula).lstrip().startswith(">")
    )


class _Placed(str):
    offset: int


def _markdown_cells(notebook: Source) -> Source:
    """The text of a notebook's Markdown cells, each piece on the line of the file that holds it.

    A line break inside one JSON string becomes a carriage return, which ends a line but is not counted.
    """

    def placed(text: str, start: int, strict: bool) -> tuple[str, int]:
        value, end = json.decoder.scanstring(text, start, strict)  # type: ignore[attr-defined]
        string = _Placed(value)
        string.offset = start
        return string, end

    def pieces(cells: Any) -> Iterator[Any]:
        for cell in cells:
            if cell["cell_type"] == "markdown":
                *lines, last = (
                    [cell["source"]] if isinstance(cell["source"], str) else cell["source"] or [None]
                )
                yield from ((line, "") for line in lines)
                yield from [(last, "\r\r")] if last else []

    decoder: Any = json.JSONDecoder()
    decoder.parse_string = placed
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    text, offset = [], 0
    try:
        for piece, ending in pieces(decoder.decode(notebook.text)["cells"]):
            text += [
                "\n" * notebook.text.count("\n", offset, piece.offset),
                piece.replace("\n", "\r"),
                ending,
            ]
            offset = piece.offset
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        raise BayesSymError(
            f"{notebook.name} is not a Jupyter notebook", hint="save it again from Jupyter"
        ) from None
    return Source(notebook.name, "".join(text))

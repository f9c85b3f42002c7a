"""From the text of a model file to statements."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken

from bayes_sym.syntax import tree
from bayes_sym.syntax.names import normalise
from bayes_sym.syntax.numbers import read_number
from bayes_sym.syntax.source import BayesSymError, Source, Span, did_you_mean
from bayes_sym.syntax.tree import Tree

MAX_NESTING = 50
MAX_LENGTH = 5_000_000

# Each stands for one character, so that positions do not move.
_LOOKALIKES = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–×·⋅÷∼〜∣、“”‘’′\ufeff\u200b", "--***/~~|,\"\"'''  "
)
_LAYOUT = re.compile(r"""#[^\r\n]*|"[^"\n]*"|(?<![\w'])'[^'\n]*'|[][(){}\r\n]""")
_SIGNS = {
    "==": "=",
    "≤": "<=",
    "≦": "<=",
    "≥": ">=",
    "≧": ">=",
    "≠": "!=",
    "≈": "approx",
    "∝": "propto",
    "∈": "in",
}
_VERBS = ("derive", "check", "plot", "let", "assume", "loss", "notation")

_statement: ContextVar[Span] = ContextVar("statement")


def parse_model(source: Source) -> list[Tree]:
    return [_parse(span, text, "statement") for span, text in _statements(source)]


def parse_query(source: Source) -> tree.Command:
    """What follows `derive`, `check` or `plot`."""
    command: tree.Command = _parse(*_only_statement(source), "query")
    return command


def parse_expression(source: Source) -> Tree:
    expression: Tree = _parse(*_only_statement(source), "test")
    return expression


def _only_statement(source: Source) -> tuple[Span, str]:
    found = list(_statements(source))
    if len(found) != 1:
        raise BayesSymError(
            "expected one query", found[1][0] if found else None, "write one such as p(x | y)"
        )
    return found[0]


def _statements(source: Source) -> Iterator[tuple[Span, str]]:
    """Each statement's text, with comments blanked. A line break inside brackets does not end one."""
    if len(source.text) > MAX_LENGTH:
        raise BayesSymError(
            f"{source.name} has more than {MAX_LENGTH:,} characters", hint="give data by --data"
        )
    text = (source.text if source.text.isascii() else source.text.translate(_LOOKALIKES)) + "\n"
    text = _LAYOUT.sub(lambda mark: " " * len(mark[0]) if mark[0][0] == "#" else mark[0], text)
    start = 0
    opened: list[Span] = []
    for mark in _LAYOUT.finditer(text):
        here = Span(source, mark.start(), mark.end())
        if mark[0] in "([{":
            opened.append(here)
            if len(opened) > MAX_NESTING:
                raise BayesSymError(
                    f"brackets nest more than {MAX_NESTING} deep", here, "name a part with let"
                )
        elif mark[0] in ")]}":
            if not opened:
                raise BayesSymError("this bracket closes nothing", here, "remove it, or open one before it")
            opened.pop()
        elif mark[0] in "\r\n" and not opened:
            if line := text[start : here.start].rstrip().removesuffix(";"):
                yield Span(source, start, start + len(line)), line
            start = here.end
    if opened:
        raise BayesSymError("this bracket is never closed", opened[0], "add the closing bracket")


@cache
def _parser() -> Lark:
    """Its tables take a tenth of a command's time to build, so they are kept beside the bytecode."""
    grammar = Path(__file__).with_name("model.lark").read_text(encoding="utf-8")
    folder = Path(__file__).with_name("__pycache__")
    tables = (
        str(folder / f"model.{sys.implementation.cache_tag}.lark") if os.access(folder, os.W_OK) else False
    )
    starts = ["statement", "query", "test"]
    return Lark(
        grammar, parser="lalr", start=starts, transformer=_Builder(), maybe_placeholders=False, cache=tables
    )


def _parse(span: Span, text: str, start: str) -> Any:
    _statement.set(span)
    try:
        return _parser().parse(text, start=start)
    except UnexpectedInput as error:
        raise _explain(error, span, text) from None


def _explain(error: UnexpectedInput, span: Span, text: str) -> BayesSymError:
    token = error.token if isinstance(error, UnexpectedToken) else None
    expected = getattr(error, "expected", None) or getattr(error, "allowed", ())
    ended = token is not None and token.type == "$END"
    position = len(text) if ended else error.pos_in_stream or 0
    word = re.match(r"\w+|.?", text[position:])
    found = word[0] if word else ""
    before = text[:position].split()
    if (
        "_TILDE" in expected
        and "~" not in text
        and (hint := did_you_mean(before[0], _VERBS))
        and len(before) == 1
    ):
        pass
    elif "_TILDE" in expected and "~" not in text and (ended or len(before) == 1):
        hint = "a statement is `x ~ Family(...)`, or starts with let, assume, loss, derive, check or plot"
    elif "MULTIPLY" in expected and (found == "(" or found[:1].isalnum()):
        hint = "write * for a product, and a comma between arguments"
    else:
        hint = "a name, a number or a bracket should stand here" if "NUMBER" in expected else None
    message = "the statement ends too early" if ended else f"unexpected `{found}`"
    return BayesSymError(
        message, Span(span.source, span.start + position, span.start + position + len(found)), hint
    )


def _span(first: Token | Tree, last: Token | Tree | None = None) -> Span:
    if last is not None:
        return _span(first).to(_span(last))
    if isinstance(first, Tree):
        return first.span
    source, offset, _ = _statement.get()
    start = offset + (first.start_pos or 0)
    return Span(source, start, start + len(first))


def _chain(operator: str, inverse: str, parts: list[Any]) -> Tree:
    others = (
        operand if sign == operator else tree.Operation(_span(sign, operand), inverse, (operand,))
        for sign, operand in zip(parts[1::2], parts[2::2], strict=True)
    )
    return tree.Operation(_span(parts[0], parts[-1]), operator, (parts[0], *others))


class _Builder(Transformer[Token, Any]):
    """One method for each rule of the grammar. It runs as the parser does, so no depth overflows it."""

    tests = items = arguments = loops = settings = tuple

    def given(self, parts: list[Any]) -> Any:
        return parts[0] if parts else ()

    def draw(self, parts: list[Any]) -> Tree:
        return tree.Draw(_span(parts[0][0], parts[2]), *parts)

    def let(self, parts: list[Any]) -> Tree:
        return tree.Let(_span(parts[0], parts[3]), parts[1], *parts[3:])

    def setting(self, parts: list[Any]) -> Tree:
        return tree.Let(_span(parts[0], parts[2]), parts[0], parts[2])

    def assume(self, parts: list[Any]) -> Tree:
        return tree.Assume(_span(parts[0], parts[1][-1]), *parts[1:])

    def loss(self, parts: list[Any]) -> Tree:
        return tree.Loss(_span(parts[0], parts[-1]), *parts[1:])

    def reject(self, parts: list[Any]) -> Tree:
        return tree.Loss(_span(parts[0], parts[-1]), None, None, parts[1])

    def notation(self, parts: list[Any]) -> Tree:
        return tree.Notation(_span(parts[0], parts[-1]), parts[1], parts[3])

    def command(self, parts: list[Any]) -> Tree:
        return replace(self.query(parts[1:]), verb=parts[0].lower())

    def query(self, parts: list[Any]) -> tree.Command:
        subjects, settings = parts
        return tree.Command(_span(subjects[0], (*subjects, *settings)[-1]), "derive", subjects, settings)

    def loop(self, parts: list[Any]) -> Tree:
        return tree.Loop(_span(parts[0], parts[-1]), parts[0], self.range(parts[2:]))

    def pair(self, parts: list[Any]) -> Tree:
        return tree.Pair(_span(*parts), *parts)

    def comprehension(self, parts: list[Any]) -> tuple[Tree]:
        return (tree.Comprehension(_span(parts[0], parts[-1]), parts[0], tuple(parts[1:])),)

    def any_of(self, parts: list[Any]) -> Tree:
        return tree.Operation(_span(parts[0], parts[-1]), "or", tuple(parts))

    def all_of(self, parts: list[Any]) -> Tree:
        return tree.Operation(_span(parts[0], parts[-1]), "and", tuple(parts))

    def denial(self, parts: list[Any]) -> Tree:
        return tree.Operation(_span(*parts), "not", (parts[1],))

    def relation(self, parts: list[Any]) -> Tree:
        signs = (tree.Name(_span(sign), _SIGNS.get(sign, str(sign))) for sign in parts[1::2])
        return tree.Relation(_span(parts[0], parts[-1]), tuple(parts[::2]), tuple(signs))

    def range(self, parts: list[Any]) -> tree.Range:
        return tree.Range(_span(*parts), *parts)

    def sum(self, parts: list[Any]) -> Tree:
        return _chain("+", "neg", parts)

    def product(self, parts: list[Any]) -> Tree:
        return _chain("*", "inv", parts)

    def signed(self, parts: list[Any]) -> Any:
        return tree.Operation(_span(*parts), "neg", (parts[1],)) if parts[0] == "-" else parts[1]

    def power(self, parts: list[Any]) -> Tree:
        return tree.Operation(_span(*parts), "^", tuple(parts))

    def superscript(self, parts: list[Any]) -> Tree:
        span, text = _span(parts[1]), unicodedata.normalize("NFKC", parts[1])
        if text == "T":
            return self.power([parts[0], tree.Name(span, text)])
        number = read_number(span, text.lstrip("−"))
        return self.power([parts[0], tree.Operation(span, "neg", (number,)) if text[0] == "−" else number])

    def index(self, parts: list[Any]) -> Tree:
        base, _, arguments, given, close = parts
        if given and isinstance(base, tree.Name):
            return self.call(parts)
        if given or not arguments:
            raise BayesSymError("expected an index here", _span(parts[1], close), "write one such as x[n]")
        return tree.Index(_span(base, close), base, arguments)

    def call(self, parts: list[Any]) -> Tree:
        return tree.Call(_span(parts[0], parts[-1]), parts[0].text, parts[2], parts[3])

    def group(self, parts: list[Any]) -> Any:
        return replace(parts[1], span=_span(parts[0], parts[2]))

    def listing(self, parts: list[Any]) -> Tree:
        return tree.ListOf(_span(parts[0], parts[2]), parts[1])

    def number(self, parts: list[Any]) -> Tree:
        return read_number(_span(parts[0]), str(parts[0]))

    def name(self, parts: list[Any]) -> Tree:
        return tree.Name(_span(parts[0]), normalise(str(parts[0])))

    def quoted(self, parts: list[Any]) -> Tree:
        span = _span(parts[0])
        return tree.Quoted(span, span.text[1:-1])

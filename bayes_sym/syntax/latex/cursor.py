"""A place among a formula's symbols."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise

from bayes_sym.syntax.latex.chains import CLOSING, OPENING
from bayes_sym.syntax.latex.macros import Token
from bayes_sym.syntax.latex.symbols import MAX_DEPTH
from bayes_sym.syntax.source import BayesSymError, Span
from bayes_sym.syntax.tree import Operation, Tree


def cover(first: Token, last: Token) -> Span:
    """A macro's tokens stand at its call, so they need not come in order."""
    if first.span.source is not last.span.source:
        return first.span
    return Span(first.span.source, min(first.span.start, last.span.start), max(first.span.end, last.span.end))


class Cursor:
    def __init__(self, tokens: list[Token], choices: Mapping[str, int]) -> None:
        self.tokens, self.choices = tokens, choices
        self.texts = [token.text for token in tokens]
        self.place = self.depth = 0
        self.doubts: dict[str, int] = {}

    def choose(self, doubt: str, count: int) -> int:
        """Which of `count` readings to take; 0 is the usual one."""
        self.doubts[doubt] = count
        return self.choices.get(doubt, 0)

    def peek(self, ahead: int = 0) -> str:
        place = self.place + ahead
        return self.texts[place] if place < len(self.texts) else ""

    def kind(self, ahead: int = 0) -> str:
        return self.tokens[self.place + ahead].kind if self.peek(ahead) else ""

    def take(self) -> Token:
        if not self.peek():
            raise BayesSymError("the formula breaks off", self.tokens[-1].span if self.tokens else None)
        self.place += 1
        return self.tokens[self.place - 1]

    def accept(self, text: str) -> bool:
        found = self.peek() == text
        self.place += found
        return found

    def since(self, start: int) -> Span:
        return cover(self.tokens[start], self.tokens[max(start, self.place - 1)])

    def unknown(self, token: Token) -> BayesSymError:
        shown = token.text.replace("\\begin:", "the environment ")
        return BayesSymError(
            "words stand in the formula" if token.kind == "prose" else f"cannot read {shown} here", token.span
        )

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise BayesSymError(f"brackets are nested more than {MAX_DEPTH} deep", self.tokens[0].span)
        yield
        self.depth -= 1

    def enclosed(self) -> list[Token]:
        """What stands between the bracket here and its partner."""
        start, depth = self.place, 0
        for place in range(start, len(self.texts)):
            depth += (self.texts[place] in OPENING) - (self.texts[place] in CLOSING)
            if depth == 0:
                self.place = place + 1
                return self.tokens[start + 1 : place]
        raise BayesSymError("this bracket is never closed", self.tokens[start].span)

    def argument(self) -> list[Token]:
        """A group or one symbol, as TeX takes an argument."""
        if self.peek() == "{":
            return self.enclosed()
        start = self.place
        for _ in range({"\\frac": 2, "\\sqrt": 1}.get(self.take().text, 0)):
            with self.nested():
                self.argument()
        return self.tokens[start : self.place]

    def limits(self) -> tuple[list[Token] | None, list[Token] | None]:
        """The subscript and the superscript, in either order."""
        found: dict[str, list[Token]] = {}
        while self.peek() in ("_", "^") and self.peek() not in found:
            mark = self.take().text
            found[mark] = self.argument()
        return found.get("_"), found.get("^")

    def join(self, operator: str, parts: list[Tree], start: int) -> Tree:
        return parts[0] if len(parts) == 1 else Operation(self.since(start), operator, tuple(parts))

    def quotient(self, above: Tree, below: Tree, span: Span) -> Tree:
        return Operation(span, "*", (above, Operation(below.span, "inv", (below,))))


def outermost(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    """The places and texts of the tokens that no bracket encloses."""
    depth = 0
    for place, token in enumerate(tokens):
        depth += token.text in OPENING or token.text.startswith("\\begin")
        if depth == 0:
            yield place, token.text
        depth -= token.text in CLOSING or token.text.startswith("\\end")


def split(tokens: list[Token], *marks: str) -> list[list[Token]]:
    cuts = [-1, *(place for place, text in outermost(tokens) if text in marks), len(tokens)]
    return [tokens[before + 1 : after] for before, after in pairwise(cuts)]

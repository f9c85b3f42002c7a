"""TeX's tokens, and the macros that a document defines."""

import html
import re
import unicodedata
from dataclasses import dataclass, field
from typing import NamedTuple

from bayes_sym.syntax.source import BayesSymError, Span

MAX_TOKENS = 50_000
"""In one formula, counting all that its macros expand to."""

_TOKEN = re.compile(r"(?<![\d}])%[^\r\n]*|&(?:[a-z]{2,6}|#\d+);|\\[A-Za-z]+|\\.|#\d|\s+|.", re.DOTALL)
_RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ", "0123456789T", strict=True))
_LOWERED = "₀₁₂₃₄₅₆₇₈₉ₙᵢⱼₖ"
_COMMANDS = ("\\newcommand", "\\renewcommand", "\\providecommand", "\\DeclareRobustCommand")
DEFINERS = (*_COMMANDS, "\\DeclareMathOperator", "\\DeclarePairedDelimiter", "\\def", "\\gdef", "\\let")


class Token(NamedTuple):
    """`kind` is `letter`, `word` (an upright name), `prose` or, for all else, empty."""

    text: str
    span: Span
    kind: str = ""


def tokenise(span: Span, tex: bool = False) -> list[Token]:
    """A `%` opens a comment; outside a `tex` file, not straight after a number."""
    source, text = span.source, span.text
    if tex:
        text = re.sub(r"\\.|(%[^\r\n]*)", lambda found: " " * len(found[0]) if found[1] else found[0], text)
    tokens: list[Token] = []
    for found in _TOKEN.finditer(text):
        piece, where = found[0], Span(source, span.start + found.start(), span.start + found.end())
        if piece[0] == "%" and (len(piece) > 1 or not tokens):
            continue
        if piece[0] == "&":
            piece = html.unescape(piece)
        if piece in _RAISED or piece in _LOWERED:
            tokens.append(Token("^" if piece in _RAISED else "_", where))
        if not piece.isascii():
            piece = unicodedata.normalize("NFKC", piece)
        tokens.append(Token(" " if piece.isspace() else piece, where))
        if len(tokens) > MAX_TOKENS:
            raise BayesSymError(f"the formula has more than {MAX_TOKENS:,} tokens", span)
    return tokens


class Stream:
    """Tokens to be read from the front, with TeX's rules for arguments."""

    def __init__(self, tokens: list[Token]) -> None:
        self.stack = tokens[::-1]

    def push(self, tokens: list[Token]) -> None:
        self.stack += reversed(tokens)

    def accept(self, text: str) -> bool:
        place = len(self.stack)
        while place and self.stack[place - 1].text == " ":
            place -= 1
        if place and self.stack[place - 1].text == text:
            del self.stack[place - 1 :]
            return True
        return False

    def until(self, closing: str) -> list[Token]:
        taken, depth = [], 0
        while self.stack and ((token := self.stack.pop()).text != closing or depth):
            depth += (token.text == "{") - (token.text == "}")
            taken.append(token)
        return taken

    def argument(self) -> list[Token]:
        if self.accept("{"):
            return self.until("}")
        while self.stack and self.stack[-1].text == " ":
            self.stack.pop()
        return [self.stack.pop()] if self.stack else []

    def option(self) -> list[Token] | None:
        return self.until("]") if self.accept("[") else None


def spell(tokens: list[Token]) -> str:
    return "".join(token.text for token in tokens)


class Macro(NamedTuple):
    body: list[Token]
    arity: int = 0
    default: list[Token] | None = None


@dataclass
class Macros:
    known: dict[str, Macro] = field(default_factory=dict)

    def expand(self, tokens: list[Token]) -> list[Token]:
        """Learn the definitions among the tokens, and expand the rest, each where its call stands."""
        stream, done, allowed = Stream(tokens), [], MAX_TOKENS
        while stream.stack:
            token = stream.stack.pop()
            if token.text in DEFINERS:
                self._define(token, stream)
            elif macro := self.known.get(token.text):
                expansion = self._call(macro, token, stream, allowed)
                allowed -= len(expansion) + 1
                if allowed < 0:
                    raise BayesSymError(f"the macro {token.text} expands without end", token.span)
                stream.push(expansion)
            else:
                done.append(token)
        return done

    def _call(self, macro: Macro, call: Token, stream: Stream, allowed: int) -> list[Token]:
        if macro.arity:
            stream.accept("*")
        arguments = [] if macro.default is None else [stream.option() or macro.default]
        arguments += [stream.argument() for _ in range(macro.arity - len(arguments))]
        by_name = {f"#{place}": argument for place, argument in enumerate(arguments, 1)}
        expansion: list[Token] = []
        for token in macro.body:
            expansion += by_name.get(token.text, [Token(token.text, call.span)])
            if len(expansion) > allowed:
                break
        return expansion

    def _define(self, definer: Token, stream: Stream) -> None:
        def tokens(*texts: str) -> list[Token]:
            return [Token(text, definer.span) for text in texts]

        stream.accept("*")
        name = spell(stream.argument()).strip()
        if definer.text in _COMMANDS:
            arity, default = spell(stream.option() or []).strip(), stream.option()
            macro = Macro(stream.argument(), int(arity) if re.fullmatch("[0-9]", arity) else 0, default)
        elif definer.text == "\\DeclareMathOperator":
            macro = Macro([*tokens("\\operatorname", "{"), *stream.argument(), *tokens("}")])
        elif definer.text == "\\DeclarePairedDelimiter":
            macro = Macro([*stream.argument(), *tokens("#1"), *stream.argument()], 1)
        elif definer.text == "\\let":
            stream.accept("=")
            other = stream.argument()
            if not (macro := self.known.get(spell(other), Macro(other))).body or spell(other) == name:
                return
        else:
            arity = spell(stream.until("{"))
            macro = Macro(stream.until("}"), min(arity.count("#"), 9))
        if name.startswith("\\"):
            self.known[name] = macro

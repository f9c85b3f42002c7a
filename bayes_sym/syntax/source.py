"""Where a piece of input stands, and the one error that input can cause."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    text: str

    @classmethod
    def read(cls, path: str | Path) -> Source:
        try:
            return cls(str(path), Path(path).read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise BayesSymError(f"{path} is not UTF-8 text", hint="save it as UTF-8") from None
        except OSError as error:
            raise BayesSymError(f"cannot read {path}: {error.strerror}") from None


class Span(NamedTuple):
    """The characters `start` to `end` of a source. Lines and columns count from 1."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)

    def excerpt(self) -> str:
        """The span's first line with carets under the span; a long line is cut short on each side."""
        context = 80
        text = self.source.text
        before = text[self.start - self.column + 1 : self.start][-context:].replace("\t", " ")
        after = text[self.start : self.start + 2 * context].partition("\n")[0].replace("\t", " ").rstrip()
        carets = "^" * max(1, width(after[: self.end - self.start]))
        number = str(self.line)
        return f"  {number} | {before}{after}\n  {' ' * len(number)} | {' ' * width(before)}{carets}"


def width(text: str) -> int:
    """The columns that text takes on a terminal."""
    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
    )


def diagnostic(severity: str, message: str, span: Span | None, notes: Iterable[str] = ()) -> str:
    """A message laid out as a compiler's."""
    lines = [f"{severity}: {message}"]
    if span is not None:
        lines = [f"{span.source.name}:{span.line}:{span.column}: {lines[0]}", span.excerpt()]
    return "\n".join([*lines, *(f"  {note}" for note in notes)])


class BayesSymError(Exception):
    """The input is wrong or has no answer. Inner code says what; `located` adds where."""

    def __init__(self, message: str, span: Span | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message, self.span, self.hint = message, span, hint

    def __str__(self) -> str:
        return diagnostic("error", self.message, self.span, [f"hint: {self.hint}"] if self.hint else [])


@contextmanager
def located(span: Span | None) -> Iterator[None]:
    """Give this span to an error that has none yet."""
    try:
        yield
    except BayesSymError as error:
        error.span = error.span or span
        raise


def either(choices: Iterable[object], word: str = "or") -> str:
    *others, last = map(str, choices)
    return f"{', '.join(others)} {word} {last}" if others else last


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    spellings = {candidate.casefold(): candidate for candidate in known}
    close = difflib.get_close_matches(name.casefold(), spellings, n=1)
    return f"did you mean {spellings[close[0]]}?" if close else None

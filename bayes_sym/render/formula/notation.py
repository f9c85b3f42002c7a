"""What a notation has to spell. Where two notations agree, the spelling is here."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, NamedTuple

from bayes_sym.render.formula.lines import BREAK, group, wrap
from bayes_sym.syntax.names import GREEK
from bayes_sym.syntax.source import width


class Binding(IntEnum):
    """How tightly a printed formula holds together, which decides where it needs brackets."""

    OR, AND, RELATION, SUM, OPERATOR, PRODUCT, FRACTION, POWER, ATOM = range(9)


class Box(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM


class Name(NamedTuple):
    """A name taken apart: `lambda_mu_hat` is λ with a hat and the subscript μ."""

    letter: str
    accent: str | None
    subscripts: tuple[str, ...]
    primes: str

    @classmethod
    def of(cls, name: str) -> Name:
        stem = name.rstrip("'")
        first, *others = stem.split("_")
        accent = next((part for part in others if part in ("hat", "bar", "tilde")), None)
        others = [part for part in others if part != accent]
        if (match := re.fullmatch(r"([A-Za-z]+?)(\d+|bar)", first)) and is_letter(match[1]):
            if match[2] != "bar":
                first, others = match[1], [match[2], *others]
            elif accent is None:
                first, accent = match[1], "bar"
        if not is_letter(first) or "" in others:
            return cls(stem, None, (), name[len(stem) :])
        return cls(first, accent, tuple(others), name[len(stem) :])


def is_letter(name: str) -> bool:
    return name in GREEK or (len(name) == 1 and name.isascii() and name.isalpha())


@dataclass(frozen=True)
class Notation(ABC):
    signs: ClassVar[Mapping[str, str]]
    """Templates by name. Each `%s` takes an argument."""
    abbreviates: ClassVar = True
    """Whether to print as a book does: `m̂` for its value, and a decimal for a huge fraction."""
    room: float = float("inf")
    """The width of a line."""

    def sign(self, name: str, *arguments: str) -> str:
        return self.signs[name] % arguments

    def width(self, text: str) -> float:
        return width(text)

    def lines(self, text: str, room: float) -> list[str]:
        return wrap(text, room, self.width, self.sign("times").lstrip())

    def bracket(self, text: str, pair: str = "()") -> str:
        return pair[0] + group(text) + pair[1]

    def enclose(self, box: Box, binding: Binding) -> str:
        """The text, in brackets unless it binds at least so tightly."""
        return group(box.text) if box.binding >= binding else self.bracket(box.text)

    def listing(self, items: Iterable[str]) -> str:
        return f",{BREAK} ".join(map(group, items))

    def call(self, function: str, arguments: str, pair: str = "()") -> Box:
        return Box(function + self.bracket(arguments, pair))

    def function(self, name: str) -> str:
        return self.signs.get(name) or self.word(name)

    def fraction(self, top: Box, bottom: Box) -> Box:
        parts = self.enclose(top, Binding.PRODUCT), self.enclose(bottom, Binding.POWER)
        slash = " / " if any(" " in part for part in parts) else "/"
        return Box(f"{BREAK}{slash}".join(parts), Binding.PRODUCT)

    def exponential(self, exponent: Box) -> Box:
        return self.call(self.function("exp"), exponent.text)

    def matrix(self, rows: Sequence[Sequence[str]]) -> Box:
        is_vector = len(rows[0]) == 1
        items = (row[0] if is_vector else self.bracket(self.listing(row), "[]") for row in rows)
        return Box(self.bracket(self.listing(items), "[]"))

    def choose(self, n: str, k: str) -> Box:
        return self.call(self.function("binomial"), self.listing([n, k]))

    def word(self, text: str) -> str:
        """A user's text, as text."""
        return "".join(char if char.isprintable() else " " for char in text)

    def label(self, text: str) -> str:
        return self.word(text)

    @abstractmethod
    def name(self, name: str, indices: Sequence[str], bold: bool, chosen: str | None) -> str:
        """`chosen` is the LaTeX symbol that the user gave this name."""

    @abstractmethod
    def subscript(self, base: str, indices: Sequence[str]) -> str: ...

    @abstractmethod
    def product(self, factors: Sequence[str]) -> str: ...

    @abstractmethod
    def power(self, base: Box, exponent: Box) -> Box: ...

    @abstractmethod
    def root(self, radicand: Box) -> Box: ...

    @abstractmethod
    def operator(self, kind: str, body: Box, index: str, low: str, high: str) -> Box:
        """A `sum`, `prod`, `integral`, `max` or `min` over an index."""

    @abstractmethod
    def cases(self, pieces: Sequence[tuple[Box, str]]) -> Box:
        """Values with their conditions."""

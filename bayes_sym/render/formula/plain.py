"""The model language, so that a printed formula can be typed back in."""

from collections.abc import Sequence
from typing import ClassVar

from bayes_sym.render.formula.lines import TIMES
from bayes_sym.render.formula.notation import Binding, Box, Notation


class Plain(Notation):
    abbreviates = False
    signs: ClassVar = {
        **{sign: f" {sign} " for sign in ("<", "<=", ">", ">=", "=", "!=", "+", "-", "and", "or", "|")},
        "negative": "-",
        "times": " * ",
        "not": "not %s",
        "true": "True",
        "false": "False",
        "pi": "PI",
        "oo": "oo",
        "transpose": "T",
        "range": "%s..%s",
        "whole": "%s in -oo..oo",
        "whole between": "%s in %s..%s",
        "definite": "definite(%s)",
        "for": "%s for %s in %s..%s",
        "for all": "all(%s for %s in %s..%s)",
        "only if": "%s if %s",
        "switches": "%s : %s changes",
        "root": "root(%s for %s in %s..%s)",
        "empty": "{}",
        "ln": "log",
        "tr": "trace",
    }

    def label(self, text: str) -> str:
        quote = "" if text.isidentifier() else "'" if '"' in text else '"'
        return quote + self.word(text) + quote

    def name(self, name: str, indices: Sequence[str], bold: bool, chosen: str | None) -> str:
        return self.subscript(self.word(name), indices) if indices else self.word(name)

    def subscript(self, base: str, indices: Sequence[str]) -> str:
        return f"{base}[{', '.join(indices)}]"

    def product(self, factors: Sequence[str]) -> str:
        return f"{TIMES} * ".join(factors)

    def power(self, base: Box, exponent: Box) -> Box:
        return Box(
            f"{self.enclose(base, Binding.ATOM)}^{self.enclose(exponent, Binding.ATOM)}", Binding.POWER
        )

    def root(self, radicand: Box) -> Box:
        return self.call("sqrt", radicand.text)

    def operator(self, kind: str, body: Box, index: str, low: str, high: str) -> Box:
        parts = body.text, index, low, high
        return self.call(kind, self.listing(parts) if kind == "integral" else self.sign("for", *parts))

    def cases(self, pieces: Sequence[tuple[Box, str]]) -> Box:
        terms = (f"indicator({test}) * {self.enclose(value, Binding.PRODUCT)}" for value, test in pieces)
        return Box(" + ".join(terms), Binding.SUM)

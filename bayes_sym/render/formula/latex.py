"""LaTeX that needs only amsmath and amssymb, and that MathJax and KaTeX read too."""

import re
from collections.abc import Sequence
from typing import ClassVar

from bayes_sym.render.formula.latex_source import check_symbol, estimate_width, upright
from bayes_sym.render.formula.lines import BREAK, TIMES, group, solid
from bayes_sym.render.formula.notation import Binding, Box, Name, Notation, is_letter
from bayes_sym.syntax.names import GREEK

MAX_ROWS = 10
"""A matrix with more rows or columns than this is printed as lists, which can break across lines."""

_TALL = re.compile(r"\\(frac|sum|prod|int|binom|begin|left)(?![a-z])")
_HALVED = re.compile(r"\\frac\{((?:[^{}]|\{[^{}]*\})*)\}\{(\d+|[a-zA-Z])\}(?=$| [-+] )")
"""A fraction over a number or a letter that ends a term. In an exponent, it is written with a slash."""
_DELIMITERS = {"{": r"\{", "}": r"\}", "⌊": r"\lfloor ", "⌋": r"\rfloor ", "⌈": r"\lceil ", "⌉": r"\rceil "}
_LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))


class Latex(Notation):
    """Widths are in ems."""

    signs: ClassVar = {
        **{sign: f" {sign} " for sign in "<>=+-"},
        **{name: rf" \{name} " for name in ("approx", "propto", "iff")},
        **{name: "\\" + name for name in ("pi", "Gamma", "exp", "ln", "sin", "cos", "tan", "max", "min")},
        **{name: "\\" + name for name in ("sum", "prod")},
        "<=": r" \le ",
        ">=": r" \ge ",
        "!=": r" \ne ",
        "|": r" \mid ",
        "~": r" \sim ",
        ":": r"\colon ",
        "and": r" \text{ and } ",
        "or": r" \text{ or } ",
        "indent": r"\qquad ",
        "negative": "-",
        "times": r" \cdot ",
        "not": r"\text{not } %s",
        "true": r"\text{true}",
        "false": r"\text{false}",
        "oo": r"\infty",
        "dots": r"\ldots",
        "transpose": r"\mathsf{T}",
        "range": "%s:%s",
        "whole": r"%s \in \mathbb{Z}",
        "whole between": r"%s \in \{%s, \ldots, %s\}",
        "one of two": r"%s \in \{%s, %s\}",
        "whole from": r"%s \in \{%s, %s, \ldots\}",
        "definite": r"%s \succ 0",
        "for": r"%s \text{ for } %s = %s, \ldots, %s",
        "for all": r"%s \text{ for } %s = %s, \ldots, %s",
        "only if": r"%s \text{ if } %s",
        "support": rf"%s,{BREAK} \quad %s",
        "switches": r"%s : %s \text{ changes}",
        "argmin": r"\arg\min",
        "root": r"\mathrm{root}(%s = 0,\ %s \in [%s, %s])",
        "real": r"%s \in \mathbb{R}",
        "in space": r"%s \in \mathbb{R}^{%s}",
        "by": r"%s \times %s",
        "empty": r"\emptyset",
        "scientific": r" \times ",
        "indicator": r"\mathbf{1}",
        "identity": r"\mathbf{I}",
        "zeros": r"\mathbf{0}",
        "E": r"\mathbb{E}",
        "N": r"\mathcal{N}",
        "W": r"\mathcal{W}",
        "partial": r"\frac{\partial}{\partial %s}",
        "limit": r"\lim_{%s \to %s}",
        "digamma": r"\psi",
        "Delta": r"\delta",
        "Beta": r"\mathrm{B}",
        "BetaI": "I",
        "atan": r"\arctan",
    }

    def width(self, text: str) -> float:
        return estimate_width(text)

    def _fits(self, text: str) -> bool:
        """Whether it can stay in one piece, with some of the line left for what stands round it."""
        return len(text) < self.room or self.width(solid(text)) < 0.85 * self.room

    def word(self, text: str) -> str:
        return upright(super().word(text))

    def bracket(self, text: str, pair: str = "()") -> str:
        left, right = (_DELIMITERS.get(sign, sign) for sign in pair)
        if not _TALL.search(re.sub(r"[_^]\{[^{}]*\}", "", text)):
            return left + group(text) + right
        if self._fits(text):
            return rf"\left{left}{solid(text)}\right{right}"
        return rf"\biggl{left}{group(text)}\biggr{right}"

    def name(self, name: str, indices: Sequence[str], bold: bool, chosen: str | None) -> str:
        if chosen is not None:
            symbol = check_symbol(chosen)
            symbol = f"{{{symbol}}}" if "^" in symbol or (indices and "_" in symbol) else symbol
            return self.subscript(symbol, indices) if indices else symbol
        parts = Name.of(name)
        text = self._letter(parts.letter)
        if bold:
            font = "boldsymbol" if parts.letter in GREEK else "mathbf"
            text = rf"\{font}{{{text}}}" if is_letter(parts.letter) else text.replace("mathrm", font, 1)
        if parts.accent:
            text = rf"\{parts.accent}{{{text}}}"
        text = f"{{{text}{parts.primes}}}" if parts.primes else text
        marks = [*map(self._letter, parts.subscripts), *indices]
        return self.subscript(text, marks) if marks else text

    def _letter(self, name: str) -> str:
        if name in GREEK:
            return _LIKE_LATIN.get(GREEK[name], "\\" + name)
        return name if is_letter(name) or (name.isascii() and name.isdigit()) else self.word(name)

    def subscript(self, base: str, indices: Sequence[str]) -> str:
        return f"{base}_{{{solid(','.join(indices))}}}"

    def product(self, factors: Sequence[str]) -> str:
        bare = [solid(factor) for factor in factors]
        text = factors[0]
        for before, after, factor in zip(bare, bare[1:], factors[1:], strict=False):
            if after[0].isdigit() or (before[-1].isdigit() and after.startswith(r"\frac")):
                text += BREAK + self.sign("times") + factor
            else:
                is_word = any(re.match(r"\\mathrm|\\text|\\mathcal|[pP]\(", part) for part in (before, after))
                text += TIMES + (r" \, " if is_word else " ") + factor
        return text

    def fraction(self, top: Box, bottom: Box) -> Box:
        if self._fits(top.text) and self._fits(bottom.text):
            return Box(rf"\frac{{{solid(top.text)}}}{{{solid(bottom.text)}}}", Binding.FRACTION)
        return super().fraction(top, bottom)

    def power(self, base: Box, exponent: Box) -> Box:
        def slashed(fraction: re.Match[str]) -> str:
            top, bottom = fraction.groups()
            return (
                f"({top})/{bottom}"
                if re.search(" [-+] ", re.sub(r"\([^()]*\)", "", top))
                else f"{top}/{bottom}"
            )

        raised = _HALVED.sub(slashed, solid(exponent.text))
        return Box(f"{self.enclose(base, Binding.ATOM)}^{{{raised}}}", Binding.POWER)

    def root(self, radicand: Box) -> Box:
        if self._fits(radicand.text):
            return Box(rf"\sqrt{{{solid(radicand.text)}}}", Binding.POWER)
        return self.power(radicand, Box("1/2"))

    def exponential(self, exponent: Box) -> Box:
        if _TALL.search(exponent.text) or self.width(solid(exponent.text)) > 6:
            return super().exponential(exponent)
        return self.power(Box("e"), exponent)

    def choose(self, n: str, k: str) -> Box:
        return Box(solid(rf"\binom{{{n}}}{{{k}}}"))

    def matrix(self, rows: Sequence[Sequence[str]]) -> Box:
        body = r" \\ ".join(" & ".join(row) for row in rows)
        text = solid(rf"\begin{{pmatrix}} {body} \end{{pmatrix}}")
        if len(rows[0]) == 1 and (len(rows) > 3 or not self._fits(text)):
            return self.power(
                Box(self.bracket(self.listing(row[0] for row in rows))), Box(self.sign("transpose"))
            )
        is_small = max(len(rows), len(rows[0])) <= MAX_ROWS and self._fits(text)
        return Box(text) if is_small else super().matrix(rows)

    def operator(self, kind: str, body: Box, index: str, low: str, high: str) -> Box:
        operand = self.enclose(body, Binding.OPERATOR)
        if kind == "integral":
            is_whole = solid(low) == self.sign("negative") + solid(high) and solid(high) == self.sign("oo")
            limits = "" if is_whole else f"_{{{low}}}^{{{high}}}"
            return Box(rf"\int{solid(limits)} {operand} \, d{index}", Binding.OPERATOR)
        limits = f"_{{{index}={low}}}^{{{high}}}" if low and kind in ("sum", "prod") else f"_{{{index}}}"
        return Box(f"{self.function(kind)}{solid(limits)} {operand}", Binding.OPERATOR)

    def cases(self, pieces: Sequence[tuple[Box, str]]) -> Box:
        room = 0.8 * self.room
        if (
            sum(
                max(self.width(solid(part)) for part in side)
                for side in zip(*((v.text, t) for v, t in pieces), strict=True)
            )
            < room
        ):
            rows = [rf"{value.text} & \text{{if }} {test}" for value, test in pieces]
        else:
            rows = [
                r" \\ \qquad ".join(
                    [*self.lines(value.text, room), *self.lines(rf"\text{{if }} {test}", room)]
                )
                for value, test in pieces
            ]
        return Box(solid(r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"), Binding.OPERATOR)

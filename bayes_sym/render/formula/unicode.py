"""Text for a terminal."""

import re
from collections.abc import Sequence
from typing import ClassVar

from bayes_sym.render.formula.lines import BREAK, TIMES, group, solid
from bayes_sym.render.formula.notation import Binding, Box, Name, Notation
from bayes_sym.syntax.names import GREEK

_LOWERED = dict(zip("0123456789+−=aeijkmnprstx", "₀₁₂₃₄₅₆₇₈₉₊₋₌ₐₑᵢⱼₖₘₙₚᵣₛₜₓ", strict=True))
_RAISED = dict(zip("0123456789−ᵀ", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵀ", strict=True))
_ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303"}
_ONE_LETTER = re.compile("[A-Za-zΑ-ω][\u0300-\u036f]?′*[₀-ₜᵢⱼᵣ]*[⁰¹²³⁴-⁹⁻ᵀ]*")


class Unicode(Notation):
    signs: ClassVar = {
        **{sign: f" {sign} " for sign in ("<", ">", "=", "+", "and", "or", "|", "~")},
        "<=": " ≤ ",
        ">=": " ≥ ",
        "!=": " ≠ ",
        "-": " − ",
        "approx": " ≈ ",
        "propto": " ∝ ",
        "iff": " ⇔ ",
        "indent": "    ",
        "negative": "−",
        "times": " · ",
        "not": "not %s",
        "true": "true",
        "false": "false",
        "pi": "π",
        "oo": "∞",
        "dots": "…",
        "transpose": "ᵀ",
        "range": "%s:%s",
        "whole": "%s ∈ ℤ",
        "whole between": "%s ∈ {%s, …, %s}",
        "one of two": "%s ∈ {%s, %s}",
        "whole from": "%s ∈ {%s, %s, …}",
        "definite": "%s ≻ 0",
        "for": "%s for %s = %s, …, %s",
        "for all": "%s for %s = %s, …, %s",
        "only if": "%s if %s",
        "support": f"%s,{BREAK}   %s",
        "switches": "%s : %s changes",
        "root": "root(%s = 0, %s ∈ [%s, %s])",
        "real": "%s ∈ ℝ",
        "in space": "%s ∈ ℝ^%s",
        "by": "(%s×%s)",
        "empty": "∅",
        "scientific": " × ",
        "indicator": "1",
        "identity": "I",
        "zeros": "0",
        "Gamma": "Γ",
        "partial": "∂/∂%s",
        "limit": "lim[%s→%s]",
        "digamma": "ψ",
        "Delta": "δ",
        "Beta": "B",
        "BetaI": "I",
        "binomial": "C",
        "sum": "Σ",
        "prod": "∏",
    }

    def name(self, name: str, indices: Sequence[str], bold: bool, chosen: str | None) -> str:
        parts = Name.of(name if chosen is None else _name_from_latex(chosen))
        letter, *subscripts = (self.word(GREEK.get(part, part)) for part in (parts.letter, *parts.subscripts))
        letter += _ACCENTS.get(parts.accent or "", "") + "′" * len(parts.primes)
        if indices and len(subscripts) == 1 and subscripts[0].isdigit():
            subscripts, indices = [], [*subscripts, *indices]
        if subscripts:
            mark = ",".join(subscripts)
            letter = self.subscript(letter, [mark]) if mark.isdigit() and not indices else f"{letter}_{mark}"
        if indices and (subscripts or (len(parts.letter) > 1 and parts.letter not in GREEK)):
            return f"{letter}[{', '.join(indices)}]"
        return self.subscript(letter, indices) if indices else letter

    def subscript(self, base: str, indices: Sequence[str]) -> str:
        marks = [solid(index).replace(" ", "") for index in indices]
        joined = ("" if all(len(mark) == 1 for mark in marks) else ",").join(marks)
        if set(joined) <= _LOWERED.keys():
            return base + "".join(map(_LOWERED.__getitem__, joined))
        return f"{base}_{joined}" if len(joined) == 1 else f"{base}[{', '.join(marks)}]"

    def product(self, factors: Sequence[str]) -> str:
        """Single letters stand together, as in `2πσ²`; a number that follows needs a dot."""
        bare = [solid(factor) for factor in factors]
        text = factors[0]
        for before, after, factor in zip(bare, bare[1:], factors[1:], strict=False):
            if after[0].isdigit() and not after.startswith("1["):
                text += BREAK + self.sign("times") + factor
            else:
                is_short = before.isdigit() or _ONE_LETTER.fullmatch(before)
                is_tight = is_short and (
                    _ONE_LETTER.fullmatch(after) or (before.isdigit() and after[0] in "(√")
                )
                text += TIMES + ("" if is_tight else " ") + factor
        return text

    def power(self, base: Box, exponent: Box) -> Box:
        text, raised = self.enclose(base, Binding.ATOM), solid(exponent.text)
        if set(raised) <= _RAISED.keys():
            return Box(text + "".join(map(_RAISED.__getitem__, raised)), Binding.POWER)
        return Box(f"{text}^{self.enclose(exponent, Binding.ATOM)}", Binding.POWER)

    def root(self, radicand: Box) -> Box:
        return Box("√" + self.enclose(radicand, Binding.ATOM), Binding.POWER)

    def operator(self, kind: str, body: Box, index: str, low: str, high: str) -> Box:
        operand = self.enclose(body, Binding.OPERATOR)
        if kind == "integral":
            limits = "" if (solid(low), solid(high)) == ("−∞", "∞") else f"[{low}, {high}]"
            return Box(f"∫{limits} {operand} d{index}", Binding.OPERATOR)
        # A sum over a whole plate needs no limits, as in a book's running text.
        whole = low == "1" and len(solid(high)) == 1 and high.isalpha()
        sign = self.function(kind)
        head = self.subscript(sign, [index]) if whole or not low else f"{sign}[{index}={low}..{high}]"
        return Box(f"{head} {operand}", Binding.OPERATOR)

    def cases(self, pieces: Sequence[tuple[Box, str]]) -> Box:
        rows = (group(f"{group(value.text)}{BREAK}  if {group(test)}") for value, test in pieces)
        return Box(self.bracket(f";{BREAK}  ".join(rows), "{}"))


def _name_from_latex(symbol: str) -> str:
    r"""`\hat{\lambda}_N` is `lambda_N_hat`."""
    accents = re.findall(r"\\(?:wide)?(hat|bar|tilde)\b", symbol)
    bare = re.sub(
        r"\\(?:(?:wide)?(?:hat|bar|tilde)|math[a-z]+|boldsymbol|text)\b|\\(?:var)?|[{} ]", "", symbol
    )
    return "_".join([bare, *accents[:1]])

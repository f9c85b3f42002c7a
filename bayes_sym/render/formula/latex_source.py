"""LaTeX as text: escaping what users wrote, and estimating how wide a formula prints."""

import re
from collections.abc import Iterator

from bayes_sym.syntax.names import GREEK
from bayes_sym.syntax.source import BayesSymError, width

# MathJax shows a backslash inside \text as it is, so special characters are written as mathematics.
_IN_MATHS = {
    **{char: "\\" + char for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "<>=+*|"},
    **{letter: rf"{{\{name}}}" for name, letter in GREEK.items() if letter not in "ΑΒΕΖΗΙΚΜΝΟΡΤΧο"},
    " ": "\\ ",
    "\\": r"{\backslash}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
    "`": r"\text{'}",
    '"': r"\text{''}",
    "≤": r"{\le}",
    "≥": r"{\ge}",
    "−": "{-}",
    "∞": r"{\infty}",
}
_RUN = re.compile(f"[A-Za-z0-9]+|[^A-Za-z0-9{re.escape(''.join(_IN_MATHS))}]+|.")

_SYMBOL_COMMAND = re.compile(
    rf"\\(?:{'|'.join(GREEK)}|var(?:epsilon|theta|phi|rho|sigma)|(?:wide)?(?:hat|tilde)|bar|overline|vec|dot"
    "|check|prime|star|ast|dagger|math(?:bf|rm|it|cal|bb|sf)|boldsymbol|text|ell|infty|mid|max|min)(?![A-Za-z])"
)

_TOKEN = re.compile(r"\\text\{[^{}$]*\}|\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\.|\S")
_WIDTHS = {
    **dict.fromkeys(("+", "-", r"\times"), 1.25),
    **dict.fromkeys(("=", "<", ">", r"\le", r"\ge", r"\ne", r"\approx", r"\propto", r"\sim", r"\in"), 1.35),
    **dict.fromkeys(("(", ")", "[", "]", "|", ",", ".", r"\,", r"\left", r"\right", "\\ "), 0.38),
    **dict.fromkeys((r"\mathrm", r"\hat", r"\bar", r"\tilde", r"\mathsf"), 0.0),
    **dict.fromkeys((r"\mathbf", r"\boldsymbol", r"\mathcal", r"\mathbb"), 0.15),
    **dict.fromkeys((r"\exp", r"\max", r"\min", r"\qquad", r"\iff", r"\arctan"), 2.0),
    **dict.fromkeys((r"\sqrt", r"\ln", r"\quad", r"\int", r"\ldots", r"\mid", "m", "w"), 1.0),
}


def upright(text: str) -> str:
    """Any text, for use in a formula."""

    def escape(run: re.Match[str]) -> str:
        is_word = run[0].isascii() and run[0].isalnum()
        return run[0] if is_word else _IN_MATHS.get(run[0], rf"\text{{{run[0]}}}")

    escaped = _RUN.sub(escape, text)
    return escaped if escaped == rf"\text{{{text}}}" else rf"\mathrm{{{escaped}}}"


def prose(text: str) -> str:
    """Any text, for use outside formulas."""
    specials = re.escape("".join(_IN_MATHS.keys() - set(" =+*")))
    return re.sub(f"[{specials}]+", lambda run: f"${upright(run[0])}$", text)


def check_symbol(symbol: str) -> str:
    """A symbol that the user chose goes into documents as LaTeX, so it may be nothing but a symbol."""
    rest = _SYMBOL_COMMAND.sub("c", symbol)
    while (fewer := re.sub(r"\{([^{}]*)\}", r"\1", rest)) != rest:
        rest = fewer
    if not symbol.strip() or re.search(r"[^\w^*+\-,'()| ]|[_^]{2}", rest) or symbol.rstrip()[-1] in "_^":
        hint = r'write letters, accents, fonts and scripts, such as "\hat{\mu}_N"'
        raise BayesSymError(f'"{symbol}" is not a LaTeX symbol', hint=hint)
    return re.sub("[^\0-\x7f]+", lambda run: upright(run[0]), symbol)


def estimate_width(formula: str) -> float:
    """In ems, erring on the wide side."""
    return _row(iter(_TOKEN.findall(formula)))


def _row(tokens: Iterator[str]) -> float:
    """Up to the end of a group or environment. The widest of its rows, if it has several."""
    widest, total = 0.0, 0.0
    for token in tokens:
        if token == "}" or token.startswith(r"\end"):
            break
        if token == r"\\":
            widest, total = max(widest, total), 0.0
        else:
            total += _item(token, tokens)
    return max(widest, total)


def _item(token: str, tokens: Iterator[str]) -> float:
    def argument() -> float:
        return _item(next(tokens, ""), tokens)

    if token == "{" or token.startswith(r"\begin"):
        return _row(tokens) + 2 * (token != "{")
    if token.startswith(r"\text{"):
        return 0.47 * width(token.removeprefix(r"\text{"))
    if token in ("_", "^"):
        return 0.7 * argument()
    if token in (r"\frac", r"\binom"):
        return max(argument(), argument()) + (0.4 if token == r"\frac" else 1.5)
    if token in _WIDTHS:
        return _WIDTHS[token]
    return 0.62 if token.startswith("\\") else 0.8 if token.isupper() or token == "&" else 0.53 * width(token)

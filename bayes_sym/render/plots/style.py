"""Colours, fonts and labels."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text
from sympy import Expr, Symbol

from bayes_sym.model.graph import Graph
from bayes_sym.render.formula import latex, text
from bayes_sym.syntax.tree import Let, Name

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""From Okabe and Ito's palette, whose colours colour-blind readers can tell apart."""
DASHES = ("-", "--", "-.", ":")
GREY = "#777777"

_DEFAULT_FONT = "DejaVu Sans"


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def pen(number: int) -> dict[str, Any]:
    """Lines differ in their dashes too, for print in grey."""
    return {"color": colour(number), "linestyle": DASHES[number % len(DASHES)], "linewidth": 1.8}


def label(expr: Expr, graph: Graph) -> str:
    """Typeset, if matplotlib can: its mathematics has few commands, and no other scripts."""
    typeset = "$" + latex(expr, graph).replace(r"\le ", r"\leq ").replace(r"\ge ", r"\geq ") + "$"
    if typeset.isascii() and typeset.count("$") == 2:
        try:
            MathTextParser("path").parse(typeset)
        except ValueError:
            pass
        else:
            return typeset
    return literal(text(expr, graph))


def literal(words: str) -> str:
    return words.replace("$", r"\$")


def describe(settings: Sequence[Let], graph: Graph) -> str:
    def name(setting: Let) -> str:
        target = setting.target
        return label(Symbol(target.text), graph) if isinstance(target, Name) else literal(target.span.text)

    return ", ".join(f"{name(setting)} = {literal(setting.value.span.text[:30])}" for setting in settings)


def legend(axes: Axes, handles: Sequence[Any] = ()) -> None:
    """Below the axes, where it hides nothing."""
    shown = [*axes.get_legend_handles_labels()[0], *handles]
    longest = max(len(str(handle.get_label())) for handle in shown)
    columns = 1 if longest > 70 else 2 if longest > 30 else 3
    axes.legend(handles=shown, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=columns, frameon=False)


def choose_fonts(figure: Figure) -> None:
    """Add installed fonts until every character has one, Japanese forms first."""
    texts = figure.findobj(Text)
    missing = {ord(char) for item in texts for char in item.get_text() if not char.isascii()}
    families = []
    fonts = (font for font in fontManager.ttflist if "Last Resort" not in font.name)
    for font in sorted(
        fonts, key=lambda f: (f.name != _DEFAULT_FONT, "JP" not in f.name, f.weight != 400, f.name)
    ):
        if not missing:
            break
        if font.name not in families and (found := missing & FT2Font(font.fname).get_charmap().keys()):
            families.append(font.name)
            missing -= found
    for item in texts:
        item.set_fontfamily([_DEFAULT_FONT, *families])

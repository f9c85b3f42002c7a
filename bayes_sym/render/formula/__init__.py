"""Formulas in print. `Printer` lays a formula out once, and a `Notation` spells the parts."""

from sympy import Expr

from bayes_sym.algebra.nodes import Label
from bayes_sym.model.graph import Graph
from bayes_sym.render.formula.latex import Latex
from bayes_sym.render.formula.plain import Plain
from bayes_sym.render.formula.printer import Printer
from bayes_sym.render.formula.unicode import Unicode


def latex(expr: Expr, graph: Graph | None = None) -> str:
    return Printer(Latex(), graph)(expr)


def text(expr: Expr, graph: Graph | None = None) -> str:
    """For a terminal."""
    return Printer(Unicode(), graph)(expr)


def plain(expr: Expr, graph: Graph | None = None) -> str:
    """In the model language, with abbreviations written out."""
    return Printer(Plain(), graph)(expr)


def unquoted(value: Expr) -> str:
    """A label as it is, and anything else in the model language."""
    return str(value.name) if isinstance(value, Label) else plain(value)

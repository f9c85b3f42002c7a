"""A query with its answer: all that a renderer or a checker needs."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr

from bayes_sym.inference.steps import Derivation
from bayes_sym.model.graph import Graph


@dataclass(frozen=True)
class Result:
    graph: Graph
    text: str
    """The query as it was typed."""
    query: Expr
    """The query as a formula over `Applied` nodes."""
    derivation: Derivation
    """Its formula has the observed values in it already."""

"""Summing or integrating one variable out of a formula.

`pieces` cuts the formula into smooth kernels, each between two bounds. `rules` holds the order in which
the methods are tried on one: `kernels`, `convergence`, `elementary`, `swaps`, `substitutions` and `search`.
"""

from bayes_sym.inference.integration.pieces import Divergent, Over, Piece, pieces
from bayes_sym.inference.integration.rules import integrate

__all__ = ["Divergent", "Over", "Piece", "integrate", "pieces"]

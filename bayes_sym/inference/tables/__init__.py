"""Finite variables, by elimination over exact tables.

`admission` decides whether a request is finite, `problem` sorts its variables, `network` turns it into
`factors`, `order` plans the elimination and `elimination` carries it out. `posterior` and `maxima` read the
answers off, and `explanation` shows the work. `compiled` is a shorter way to a network's tables.
"""

from bayes_sym.inference.tables.compiled import compile_network
from bayes_sym.inference.tables.maxima import most_probable
from bayes_sym.inference.tables.posterior import infer_finite, joint_table

__all__ = ["compile_network", "infer_finite", "joint_table", "most_probable"]

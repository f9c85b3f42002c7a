"""Values that are given outside a model's own statements."""

from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Let, Name, Relation, Tree


def read_setting(tree: Tree) -> Let:
    """`m = 0`, as if it followed `let`."""
    match tree:
        case Relation(operands=(target, value), signs=(Name(text="="),)):
            return Let(tree.span, target, value)
    raise BayesSymError("this does not give a name a value", tree.span, "write one such as m = 0")

"""What is peculiar to derivatives: one by a member of a family, and the symbols that one does away with."""

from sympy import Dummy, Expr, S, Symbol, log

from bayes_sym.algebra import nodes
from bayes_sym.algebra.nodes import Array, Binder, Element
from bayes_sym.algebra.traversal import free, rebuild, substitute
from bayes_sym.documents.arithmetic import add, multiply
from bayes_sym.syntax.latex.trees import is_call
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Tree
from bayes_sym.verify.link import parts_of
from bayes_sym.verify.nodes import Slope


def differentiated(tree: Tree) -> Tree:
    """The `f` of `d^2f/dx^2`."""
    while is_call(tree, "diff"):
        tree = tree.arguments[0]
    return tree


def slope_by_member(formula: Expr, member: Element) -> Expr:
    """The derivative by `x_k` of a sum over all the `x_j`: each is moved by a step, if its `j` is `k`."""
    name, size = f"step in {member.base.name}", nodes.shape(member)
    step = Array(name, *size) if size else Symbol(name)
    # A sum may use the very letter `k`, so it is put in last, where nothing captures it.
    picks = {Dummy(): index for index in member.indices}

    def moved(part: Expr) -> Expr:
        if isinstance(part, Element) and part.base == member.base and len(part.indices) == len(picks):
            if part != member and not free(formula).isdisjoint(set(part.indices) - set(member.indices)):
                raise BayesSymError("cannot tell which members of this family are the same")
            same = (nodes.Indicator(nodes.Equal(*pair)) for pair in zip(part.indices, picks, strict=True))
            return add(part, multiply(*same, step))
        if part == member.base:
            raise BayesSymError("cannot differentiate by one member of a family")
        return rebuild(part, list(map(moved, part.args)))

    origin = nodes.Zeros(*size) if size else S.Zero
    return Slope(substitute(moved(formula), picks), step, origin, S.Zero)


def picked(loop: Binder) -> list[Expr]:
    """The `k` of each `[j = k]` in a sum over `j`, which is meant to be one of its terms."""
    tests = (own.args[0] for own in parts_of(loop.body, nodes.Indicator))
    pairs = (test.args for test in tests if isinstance(test, nodes.Equal) and loop.index in test.args)
    return sorted({own for pair in pairs for own in pair} & free(loop), key=str)


def vanishing(slope: Slope) -> frozenset[Expr]:
    """The symbols that stand only in terms that are free of the variable."""
    return free(slope.body) - _staying(slope.body, slope.index)


def _staying(expr: Expr, variable: Expr, is_logged: bool = False) -> frozenset[Expr]:
    if variable not in free(expr):
        return frozenset()
    if isinstance(expr, log) and not is_logged:
        return _staying(expr.args[0], variable, True)
    if expr.is_Mul if is_logged else expr.is_Add:
        return frozenset().union(*(_staying(term, variable, is_logged) for term in expr.args))
    if isinstance(expr, nodes.Product if is_logged else nodes.Sum):
        ends = () if picked(expr) else expr.plate[1:]
        return _staying(expr.body, variable, is_logged).union(*map(free, ends))
    varying = [factor for factor in expr.args if variable in free(factor)]
    if expr.is_Mul and len(varying) == 1:
        constants = (free(factor) for factor in expr.args if factor is not varying[0])
        return _staying(varying[0], variable).union(*constants)
    return free(expr)

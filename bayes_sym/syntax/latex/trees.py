"""The trees that only LaTeX has. A subscript is an `Index`; built-in functions are `Call`s."""

from __future__ import annotations

from dataclasses import dataclass

from bayes_sym.syntax.tree import Index, Name, Tree


@dataclass(frozen=True)
class Raised(Tree):
    """A superscript that is no power, such as that of `x^{(i)}`. It stands last among the indices."""

    label: Tree


@dataclass(frozen=True)
class Apply(Tree):
    """`p(x | y)`, `E_q[x]`, `N(x; m, v)` or `f'(x)`: a name, perhaps with a subscript, applied to arguments."""

    head: Name | Index
    arguments: tuple[Tree, ...]
    given: tuple[Tree, ...] = ()
    primes: int = 0


@dataclass(frozen=True)
class Big(Tree):
    """`sum`, `prod`, `int`, `lim` (towards `low`), `argmax`, `argmin`, `max`, `min`, or `between` for `[F]_a^b`.

    What the author left out is `None`.
    """

    operator: str
    body: Tree
    variable: Tree | None
    low: Tree | None = None
    high: Tree | None = None


def root(tree: Tree) -> str:
    """The letter of a name that may have a subscript, else nothing."""
    tree = tree.base if isinstance(tree, Index) else tree
    return tree.text if isinstance(tree, Name) else ""


def mentions(tree: Tree, variable: Tree) -> bool:
    if tree == variable:
        return True
    if isinstance(tree, Big) and tree.variable == variable:
        return any(mentions(limit, variable) for limit in (tree.low, tree.high) if limit)
    return any(mentions(child, variable) for child in tree.children())

"""The trees that only LaTeX has. A subscript is an `Index`; built-in functions are `Call`s."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from operator import is_not
from typing import Any, TypeGuard

from bayes_sym.syntax.tree import Call, Index, Name, Number, Operation, Tree


@dataclass(frozen=True)
class Raised(Tree):
    """A superscript that is no power, such as that of `x^{(i)}`. It stands last among the indices."""

    label: Tree


@dataclass(frozen=True)
class Apply(Tree):
    """`p(x | y)`, `E_q[x]`, `N(x; m, v)` or `f'(x)`: a name, perhaps subscripted, with arguments."""

    head: Name | Index
    arguments: tuple[Tree, ...]
    given: tuple[Tree, ...] = ()
    primes: int = 0


@dataclass(frozen=True)
class Big(Tree):
    """`sum`, `prod`, `int`, `lim` (towards `low`), `argmax`, `argmin`, `max`, `min`, `between` (`[F]_a^b`).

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
    if isinstance(tree, Index):
        return any(mentions(index, variable) for index in tree.indices)
    return any(mentions(child, variable) for child in tree.children())


def is_operation(tree: Tree | None, *operators: str) -> TypeGuard[Operation]:
    return isinstance(tree, Operation) and tree.operator in operators


def is_call(tree: Tree | None, *functions: str) -> TypeGuard[Call]:
    return isinstance(tree, Call) and tree.function in functions


def operation(operator: str, *operands: Tree) -> Tree:
    """A sum or product of one operand is that operand."""
    if operator in ("+", "*") and len(operands) == 1:
        return operands[0]
    return Operation(operands[0].span, operator, operands)


def number(value: float, beside: Tree) -> Number:
    return Number(beside.span, Fraction(value))


def mapped(tree: Tree, change: Callable[[Tree], Tree]) -> Tree:
    """The tree with each child changed. What stays is the same object, and so keeps its meaning."""
    changes: dict[str, Any] = {}
    for name, value in vars(tree).items():
        if isinstance(value, Tree):
            if (new := change(value)) is not value:
                changes[name] = new
        elif type(value) is tuple:
            parts = tuple(map(change, value))
            if any(map(is_not, parts, value, strict=True)):
                changes[name] = parts
    return replace(tree, **changes) if changes else tree


def substituted(tree: Tree, values: Mapping[Tree, Tree]) -> Tree:
    """With names replaced where they are free. The letter of `x_0` is no occurrence of `x`."""
    if isinstance(tree, Name | Index) and tree in values:
        return values[tree]
    if isinstance(tree, Big) and (index := tree.variable):
        inner = {name: value for name, value in values.items() if name != index}
        if any(mentions(tree.body, name) and mentions(value, index) for name, value in inner.items()):
            inner[index] = Name(index.span, root(index) + ":other")
        parts = (tree.body, index)
        return mapped(
            tree, lambda part: substituted(part, inner if any(part is p for p in parts) else values)
        )
    kept = tree.base if isinstance(tree, Index) else tree.head if isinstance(tree, Apply) else None
    return mapped(
        tree, lambda part: part if part is kept and isinstance(part, Name) else substituted(part, values)
    )

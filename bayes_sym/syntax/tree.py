"""The syntax tree: what was written, with no meaning given to it yet."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from fractions import Fraction

from bayes_sym.syntax.source import Span


@dataclass(frozen=True)
class Tree:
    span: Span = field(compare=False, repr=False)

    def children(self) -> Iterator[Tree]:
        for item in fields(self)[1:]:
            value = getattr(self, item.name)
            yield from (
                part for part in (value if type(value) is tuple else (value,)) if isinstance(part, Tree)
            )

    def walk(self) -> Iterator[Tree]:
        """This tree and all below it, in reading order."""
        stack = [self]
        while stack:
            tree = stack.pop()
            yield tree
            stack.extend(reversed(list(tree.children())))


@dataclass(frozen=True)
class Number(Tree):
    value: Fraction
    last_digit: Fraction | None = None
    """The place value of a decimal's last digit, which says how far it may have been rounded."""


@dataclass(frozen=True)
class Name(Tree):
    text: str


@dataclass(frozen=True)
class Quoted(Tree):
    text: str


@dataclass(frozen=True)
class Operation(Tree):
    """`+` and `*` of any number of operands; `neg` and `inv` (after `-` and `/`); `^`; `and`, `or`, `not`."""

    operator: str
    operands: tuple[Tree, ...]


@dataclass(frozen=True)
class Relation(Tree):
    """A chain such as `0 < x <= 1`. A sign is one of `= != < <= > >= approx propto in`."""

    operands: tuple[Tree, ...]
    signs: tuple[Name, ...]


@dataclass(frozen=True)
class Call(Tree):
    """`f(a, b | c)`: `given` is what follows the bar."""

    function: str
    arguments: tuple[Tree, ...]
    given: tuple[Tree, ...] = ()


@dataclass(frozen=True)
class Index(Tree):
    base: Tree
    indices: tuple[Tree, ...]


@dataclass(frozen=True)
class Range(Tree):
    low: Tree
    high: Tree


@dataclass(frozen=True)
class Loop(Tree):
    """`n in 1..N`, after `for`."""

    index: Name
    over: Range


@dataclass(frozen=True)
class Comprehension(Tree):
    body: Tree
    loops: tuple[Loop, ...]


@dataclass(frozen=True)
class ListOf(Tree):
    items: tuple[Tree, ...]


@dataclass(frozen=True)
class Pair(Tree):
    """`label: value`."""

    key: Tree
    value: Tree


@dataclass(frozen=True)
class Draw(Tree):
    """`targets | given ~ distribution for loops`."""

    targets: tuple[Tree, ...]
    given: tuple[Tree, ...]
    distribution: Tree
    loops: tuple[Loop, ...]


@dataclass(frozen=True)
class Let(Tree):
    target: Tree
    value: Tree
    loops: tuple[Loop, ...] = ()

    @property
    def targets(self) -> tuple[Tree, ...]:
        return (self.target,)


@dataclass(frozen=True)
class Assume(Tree):
    """Conditions, and shapes as pairs: `m: vector(D)`."""

    items: tuple[Tree, ...]
    loops: tuple[Loop, ...] = ()


@dataclass(frozen=True)
class Loss(Tree):
    """`loss decide decision when truth: cost`; `loss reject: cost` has neither."""

    decision: Tree | None
    truth: Tree | None
    cost: Tree


@dataclass(frozen=True)
class Notation(Tree):
    """`notation m_hat = "m_N"`: the LaTeX symbol for a name."""

    name: Name
    symbol: Quoted


@dataclass(frozen=True)
class Command(Tree):
    """`derive`, `check` or `plot`, with the settings that follow `with`."""

    verb: str
    subjects: tuple[Tree, ...]
    settings: tuple[Let, ...] = ()

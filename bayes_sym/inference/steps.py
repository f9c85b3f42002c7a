"""A derivation as data. Renderers only print it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from sympy import Expr, Symbol

CONST = Symbol("const")
"""In a step, the `+ const` that stands for all that is free of the density's variable."""


class Phrase:
    """Words with formulas in them: `Phrase("sum over {}", x)`. Users' names and labels go in as formulas."""

    def __init__(self, template: str, *formulas: Expr) -> None:
        self.template, self.formulas = template, formulas

    def format(self, words: Callable[[str], str], formula: Callable[[Expr], str]) -> str:
        first, *others = map(words, self.template.split("{}"))
        return first + "".join(formula(part) + text for part, text in zip(self.formulas, others, strict=True))


@dataclass(frozen=True)
class Step:
    """One line: `left relation right`. With no `left` it continues the chain above it.

    The relation is `=`, `propto` or `iff`. The line that defines an abbreviation has the `Named` on its left.
    """

    left: Expr | None
    relation: str
    right: Expr
    reason: Phrase | None = None


Steps = Callable[[], Iterable[Step]]
"""Steps that are laid out only when someone asks for them."""


@dataclass(frozen=True)
class Derivation:
    """A formula and how it was reached."""

    formula: Expr
    """A number or formula; a condition (`TRUE`, `FALSE`); `Points`; a `Tuple`; a `Label`, or `Cases` of them.
    A density that was recognised is a `Distribution`."""
    explain: Steps = tuple
    needs: tuple[Expr, ...] = ()
    """Conditions, beyond the model's own, that the formula holds under. They are stated with it."""
    presumes: tuple[Expr, ...] = ()
    """Conditions that go without saying, such as that the data lie in their support."""
    notes: tuple[Phrase, ...] = ()

    @cached_property
    def steps(self) -> list[Step]:
        return list(self.explain())


def merged(derivations: Iterable[Iterable[Step]]) -> Iterator[Step]:
    """One after the other, without the chains that an earlier one has shown."""
    shown = set()
    for steps in derivations:
        chains: list[list[Step]] = []
        for step in steps:
            if step.left is not None or not chains:
                chains.append([])
            chains[-1].append(step)
        for chain in chains:
            if (key := tuple((step.left, step.right) for step in chain)) not in shown:
                shown.add(key)
                yield from chain

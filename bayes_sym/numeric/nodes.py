"""The expression nodes whose meaning is a computation."""

from typing import Any, Self

from sympy import Symbol

from bayes_sym.algebra.nodes import Binder, Label


class Stored(Label):
    """A list too long to write into a formula, under its name: the base of an `Element`."""

    listing: Any

    def __new__(cls, name: str, listing: Any) -> Self:
        self: Self = Symbol.__xnew__(cls, name)
        self.listing = listing
        return self

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, id(self.listing.items), self.listing.starts


class Switches(Binder):
    """`Switches(Tuple(total, f, g, ...), x, low, high)`: where another of `f, g, ...` becomes the least.

    Only where `total` is positive does it matter which is. The index runs over the reals.
    """


class WholeSwitches(Switches):
    """The same over the whole numbers: each point is the first of a new run."""

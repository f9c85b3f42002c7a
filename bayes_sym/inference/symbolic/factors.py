"""A factor of the joint density, with the name that a book would give it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sympy import Dummy, Expr, Mul, S, Symbol

from bayes_sym.algebra.logic import for_all
from bayes_sym.algebra.nodes import (
    Array,
    Condition,
    Plate,
    Product,
    Slice,
    owner,
)
from bayes_sym.algebra.traversal import free, substitute


class Entangled(Exception):
    """The members of a plate cannot be taken one at a time."""


@dataclass(frozen=True, eq=False)
class Factor:
    """`p(subjects | given)`, times the expectation of its weight. In plates, that of one member."""

    density: Expr
    plates: tuple[Plate, ...] = ()
    subjects: tuple[Expr, ...] = ()
    given: tuple[Expr, ...] = ()
    heads: tuple[Symbol, ...] = ()
    """The unobserved variables over which it is known to total 1. A likelihood has none."""
    proper: bool = True
    """False if a `Kernel` or an unbounded weight went into it, so that its integrals may diverge."""
    weight: Expr = S.One
    definition: Expr | None = None
    """For a `let` variable, what its subject equals."""

    @cached_property
    def whole(self) -> Expr:
        product = self.density
        for plate in reversed(self.plates):
            product = Product(product, *plate)
        return product

    @cached_property
    def scope(self) -> frozenset[Symbol]:
        """A flat prior holds its variable too, though its formula does not."""
        return free(self.whole).union(owner(s) for s in self.subjects if not isinstance(s, Condition))

    def closed(self, items: Iterable[Expr]) -> Iterator[Expr]:
        """Its subjects or conditions over all its plates: `x[1..N]` for `x[n]`."""
        ranges = {plate.variable: Slice(*plate[1:]) for plate in self.plates}
        for item in items:
            if isinstance(item, Condition):
                yield for_all(item, *self.plates)
            elif any(index not in ranges and free(index) & ranges.keys() for index in item.args[1:]):
                yield owner(item)
            else:
                yield substitute(item, ranges)

    def renamed(self, values: Mapping[Expr, Expr]) -> Factor:
        def each(exprs: Iterable[Expr]) -> tuple[Expr, ...]:
            return tuple(substitute(expr, values) for expr in exprs)

        return replace(
            self,
            density=substitute(self.density, values),
            plates=tuple(Plate(*each(plate)) for plate in self.plates),
            subjects=each(self.subjects),
            given=each(self.given),
            definition=None if self.definition is None else substitute(self.definition, values),
        )


def merged(
    factors: Sequence[Factor], without: Symbol, density: Expr, plates: tuple[Plate, ...] = ()
) -> Factor:
    """What is left of some factors when a variable is integrated out of their product."""
    subjects = dict.fromkeys(
        s for factor in factors for s in factor.closed(factor.subjects) if owner(s) != without
    )
    named = {without, *subjects, *map(owner, subjects)}
    given = dict.fromkeys(
        g for factor in factors for g in factor.closed(factor.given) if g not in named and owner(g) != without
    )
    heads = [head for factor in factors for head in factor.heads if head != without]
    return Factor(
        density,
        plates,
        tuple(subjects),
        tuple(given),
        tuple(heads) if all(factor.heads for factor in factors) else (),
        all(factor.proper for factor in factors),
        Mul(*(factor.weight for factor in factors)),
    )


def stand_in(symbol: Symbol, indices: Iterable[Expr] = (), depth: int = 0) -> Symbol:
    """A new symbol of the same shape, which prints like the member that it stands for."""
    name = "_".join([symbol.name, *(str(index) for index in indices if index.is_Atom)])
    if isinstance(symbol, Array):
        return Array(name, *symbol.shape, depth, symbol.symmetric, Dummy().dummy_index)
    return Dummy(name)

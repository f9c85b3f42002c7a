"""A conditional probability table, kept as whole numbers until someone needs it as a formula."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, product
from typing import Self

from sympy import AtomicExpr, Expr, Rational

from bayes_sym.algebra.logic import cases, conjunction
from bayes_sym.algebra.nodes import Defined, Equal
from bayes_sym.families.family import Tabulated


class Counts(AtomicExpr):
    """Numerators over one denominator. The axes list the parents' values and then the variable's own; the
    last axis runs fastest."""

    is_commutative = True
    axes: tuple[tuple[Expr, ...], ...]
    numerators: tuple[int, ...]
    denominator: int

    def __new__(cls, axes: Sequence[tuple[Expr, ...]], numerators: Sequence[int], denominator: int) -> Self:
        self: Self = AtomicExpr.__new__(cls)
        self.axes, self.numerators, self.denominator = tuple(axes), tuple(numerators), denominator
        return self

    def _hashable_content(self) -> tuple[object, ...]:
        return self.axes, self.numerators, self.denominator

    __getnewargs__ = _hashable_content

    @cached_property
    def share(self) -> float:
        """Of the entries that are not zero."""
        return 1 - self.numerators.count(0) / len(self.numerators)


class Conditional(Defined):
    """`Conditional(counts, *parents, point)`: the density of a variable in a network."""

    @property
    def counts(self) -> Counts:
        counts: Counts = self.args[0]
        return counts

    @cached_property
    def definition(self) -> Expr:
        counts, *parents, point = self.args
        *settings, values = counts.axes
        masses = (Rational(numerator, counts.denominator) for numerator in counts.numerators)
        return cases(
            (
                conjunction(*map(Equal, parents, setting, strict=True)),
                Tabulated(point, *chain.from_iterable(zip(values, masses, strict=False))),
            )
            for setting in product(*settings)
        )

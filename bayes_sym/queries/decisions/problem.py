"""A decision problem: the classes with their priors and densities, the features, and the losses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain, count, product
from math import prod
from typing import Literal, NamedTuple

from sympy import Add, Dummy, Expr, Mul, S, Symbol, Tuple

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjunction
from bayes_sym.algebra.nodes import Applied, Array, Element, Equal, Explicit, Label, Named, Trace, owner
from bayes_sym.algebra.traversal import CACHE_SIZE, contains, free, rewrite, substitute, unfold
from bayes_sym.families.family import Tabulated
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation
from bayes_sym.model.members import multiplied_out
from bayes_sym.numeric.binding import bind

REJECT = Label("reject")
MAX_ENTRIES = 3
"""A vector up to this length is taken entry by entry."""


def data_of(request: Request) -> list[Expr]:
    """The query's conditions that the request still has."""
    variables = request.graph.variables
    return [part for part in request.query.given if owner(part) not in variables or part in request.given]


class Feature(NamedTuple):
    symbol: Symbol
    kind: Literal["real", "count", "other"]
    """One real number, one whole number, or else a label, a vector or a plate."""
    values: tuple[Expr, ...] | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    request: Request
    """Its evidence is the data alone, without the features."""
    subject: Expr
    classes: tuple[Expr, ...]
    losses: Mapping[Expr, Sequence[Expr]]
    """For each decision, its loss in each class. A tie goes to the earlier decision."""
    features: tuple[Feature, ...]
    priors: Sequence[Expr]
    densities: Sequence[Expr]
    known: Facts
    generative: bool = True
    """If not, the class depends on a feature: each prior is 1, and each density is a joint one."""
    sources: Sequence[Derivation] = ()
    """Of the priors and densities."""
    written: Mapping[Expr, Expr] = field(default_factory=dict)
    """The member or entry that a feature's symbol stands in for."""
    names: dict[tuple[str, Expr], Named] = field(default_factory=dict)
    """The abbreviations so far, which the problems made from this one share."""

    @cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        return tuple(feature.symbol for feature in self.features)

    @cached_property
    def weights(self) -> list[Expr]:
        """The joint density of each class and the features: its posterior, but for a shared factor."""
        return [prior * density for prior, density in zip(self.priors, self.densities, strict=True)]

    def weighed(self, amounts: Sequence[Expr]) -> Expr:
        return Add(*(amount * weight for amount, weight in zip(amounts, self.weights, strict=True)))

    @cached_property
    def expected(self) -> list[Expr]:
        """The loss of each decision, weighed over the classes."""
        return [self.weighed(losses) for losses in self.losses.values()]

    def savings(self, decision: Expr, other: Expr) -> list[Expr]:
        """How much less than another a decision costs, in each class."""
        return [theirs - ours for ours, theirs in zip(self.losses[decision], self.losses[other], strict=True)]

    def name(self, stem: str, value: Expr, numbered: bool = False) -> Named:
        """An abbreviation, under a name that neither the model nor another abbreviation has."""
        taken = {*self.request.graph.names, *(own.args[0].name for own in self.names.values())}
        texts = chain([stem] * (not numbered), (f"{stem}_{n}" for n in count(1)))
        if (stem, value) not in self.names:
            self.names[stem, value] = Named(Label(next(text for text in texts if text not in taken)), value)
        return self.names[stem, value]

    @cached_property
    def unseen(self) -> set[Expr]:
        """The variables that the features belong to."""
        return {owner(self.written.get(symbol, symbol)) for symbol in self.symbols}

    @property
    def data(self) -> list[Expr]:
        return data_of(self.request)

    @property
    def has_parameters(self) -> bool:
        return bool(free(Tuple(*self.weights, *self.expected)) - {*self.symbols})

    @property
    def is_unspecified(self) -> bool:
        return contains(Tuple(*self.weights), Applied)

    @property
    def is_line(self) -> bool:
        """Whether the one feature is a number whose order matters, so that the regions are intervals."""
        if len(self.features) != 1 or (
            contains(Tuple(*self.densities), Tabulated) and self.features[0].values
        ):
            return False
        return self.features[0].kind != "other" and len(self.features[0].values or ()) not in (1, 2)

    @property
    def cell_count(self) -> int:
        return prod(len(feature.values) for feature in self.features if feature.values)

    def cells(self) -> Iterator[tuple[Expr, Problem]]:
        """Each setting of the finite features, with the problem that is left in the others."""
        finite = {feature.symbol: feature.values for feature in self.features if feature.values}
        others = tuple(feature for feature in self.features if not feature.values)
        for values in product(*finite.values()):
            setting = dict(zip(finite, values, strict=True))
            densities = [
                Mul(
                    *(
                        _factor_at(own, *((s, setting[s]) for s in finite if s in free(own)))
                        for own in Mul.make_args(density)
                    )
                )
                for density in self.densities
            ]
            if any(density != 0 for density in densities):
                yield (
                    conjunction(*map(Equal, finite, values, strict=True)),
                    replace(self, features=others, densities=densities),
                )

    def by_entries(self) -> Problem:
        """With a short vector as that many numbers, if the densities can be written in them."""
        vector = self.symbols[0] if len(self.symbols) == 1 else None
        if not isinstance(vector, Array) or vector.depth or vector.shape[1] != 1:
            return self
        if not vector.shape[0].is_Integer or vector.shape[0] > MAX_ENTRIES:
            return self
        written = {Dummy(f"{vector.name}_{i}"): Element(vector, S(i)) for i in range(1, vector.shape[0] + 1)}
        point = {vector: Explicit(*map(Tuple, written))}
        densities = [
            rewrite(
                bind(substitute(unfold(density), point), {}),
                lambda part: multiplied_out(part) if isinstance(part, Trace) else part,
            )
            for density in self.densities
        ]
        if any(contains(own, (Trace, Explicit)) for own in densities) or vector in free(Tuple(*densities)):
            return self
        kind: Literal["count", "real"] = "count" if self.request.graph.variables[vector].discrete else "real"
        features = tuple(Feature(symbol, kind) for symbol in written)
        return replace(self, features=features, densities=densities, written={**self.written, **written})


@lru_cache(CACHE_SIZE)
def _factor_at(factor: Expr, *setting: tuple[Expr, Expr]) -> Expr:
    return bind(unfold(substitute(factor, dict(setting))), {}) if setting else factor

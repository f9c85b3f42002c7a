"""The model as it was read, so that a typo cannot pass for a parameter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sympy import Expr, Symbol, Tuple

from bayes_sym.algebra.nodes import Applied, Array, Cases, Element, Equal, Slice
from bayes_sym.algebra.traversal import free
from bayes_sym.families.family import Distribution
from bayes_sym.inference.steps import Phrase, Step
from bayes_sym.model.conditional import Conditional
from bayes_sym.model.graph import Cost, Graph, Variable
from bayes_sym.render.blocks import Block, Equations, Paragraph, listed
from bayes_sym.render.formula.printer import Shaped

MAX_ROWS = 60
"""A model with more densities than this is only summed up."""
MAX_VALUES = 12
"""The longest list of observed values that is written out."""


def preamble(graph: Graph) -> list[Block]:
    rows: list[Step] = []
    for variable in graph.variables.values():
        if len(rows) <= MAX_ROWS and variable.jointly[:1] in ((), (variable.symbol,)):
            rows += _densities(graph, variable)
    unspecified = [v.density for v in graph.variables.values() if isinstance(v.density, Applied)]
    summary = Paragraph(Phrase(f"The model has {len(graph.variables):,} random variables."))
    known = [symbol for symbol in graph.parameters if symbol not in graph.observed]
    return [
        *([summary] if len(rows) > MAX_ROWS else [Equations(rows)] if rows else []),
        *listed("Unspecified densities:", unspecified),
        *listed("Parameters:", (_shaped(graph, symbol) for symbol in known)),
        *listed("Assumed:", graph.conditions),
        *_given(graph),
        *(Paragraph(_cost(cost)) for cost in graph.costs),
    ]


def _densities(graph: Graph, variable: Variable) -> Iterator[Step]:
    """A row for each case of the parents."""
    own = variable.jointly or (variable.symbol,)
    members = [graph.variables[symbol].member for symbol in own]
    if variable.density is None:
        yield Step(variable.member, "=", variable.definition, _reason(variable, None))
    elif not isinstance(variable.density, Applied):
        for condition, density in _cases(variable.density, set(own)):
            fixed = {test.args[0] for case in condition for test in case.atoms(Equal)}
            parents = [parent for parent in _parents(variable, density) if parent not in fixed]
            left = Applied.of("P" if variable.values else "p", members, [*condition, *parents])
            yield Step(left, "=" if variable.proper else "propto", density, _reason(variable, density))


def _cases(density: Expr, own: set[Symbol]) -> list[tuple[list[Expr], Expr]]:
    density = density.definition if isinstance(density, Conditional) else density
    if isinstance(density, Cases) and all(own.isdisjoint(free(test)) for test, _ in density.pieces):
        return [([test], value) for test, value in density.pieces]
    return [([], density)]


def _parents(variable: Variable, density: Expr) -> list[Expr]:
    """Each parent as the density reads it: the member `z[n]`, but the whole of `mu` for `mu[z[n]]`."""
    fixed = free(density) - set(variable.parents)

    def mentions(part: Expr) -> Iterator[Expr]:
        is_member = isinstance(part, Element) and all(free(index) <= fixed for index in part.indices)
        if (part.base if is_member else part) in variable.parents:
            yield part
        else:
            for argument in part.args:
                yield from mentions(argument)

    return list(dict.fromkeys(mentions(density)))


def _reason(variable: Variable, density: Expr | None) -> Phrase | None:
    """The family, with the parameter that books disagree on, and the plates."""
    words, formulas = [], []
    if isinstance(density, Distribution):
        family = density.family
        disputed = {
            name for own in family.parameters if len(names := family.choices(own)) > 1 for name in names
        }
        words.append(" by ".join([family.name, *(name for name in density.arguments if name in disputed)]))
    for plate in variable.plates:
        words.append("{} from {} to {}")
        formulas += plate
    return Phrase(", ".join(words), *formulas) if words else None


def _shaped(graph: Graph, symbol: Symbol) -> Expr:
    axes = graph.axes.get(symbol, ())
    depth = symbol.depth if isinstance(symbol, Array) else len(axes)
    member = Element(symbol, *(Slice(*axis) for axis in axes[:depth])) if depth else symbol
    return (
        Shaped(member, *(size for size in symbol.shape if size != 1)) if isinstance(symbol, Array) else member
    )


def _given(graph: Graph) -> Iterator[Block]:
    for symbol, value in graph.observed.items():
        if (short := _written(value)) is None:
            yield Paragraph(Phrase(f"Given: {len(value):,} values of {{}}.", symbol))
        else:
            yield Paragraph(Phrase("Given: {}.", Equal(symbol, short)))


def _written(value: object) -> Expr | None:
    if isinstance(value, Expr):
        return value
    if not isinstance(value, Sequence) or len(value) > MAX_VALUES:
        return None
    items = [_written(item) for item in value]
    return None if None in items else Tuple(*items)


def _cost(cost: Cost) -> Phrase:
    if cost.decision is None:
        return Phrase("Rejecting costs {}.", cost.amount)
    return Phrase(
        "Deciding {} when {} costs {}.", cost.decision, Equal(cost.variable, cost.truth), cost.amount
    )

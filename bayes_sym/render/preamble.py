"""The model as it was read, so that a typo cannot pass for a parameter."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from sympy import Expr, Symbol, Tuple

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjunction, conjuncts
from bayes_sym.algebra.nodes import Applied, Array, AtMost, Cases, Element, Equal, Named, Plate, Slice, Whole
from bayes_sym.algebra.solving import Unsolved, is_bound, solve
from bayes_sym.algebra.traversal import free
from bayes_sym.families.family import Distribution, Family
from bayes_sym.families.titles import spelled
from bayes_sym.inference.steps import Phrase, Step
from bayes_sym.model.conditional import Conditional
from bayes_sym.model.graph import Cost, Graph, Variable
from bayes_sym.render.blocks import Block, Equations, Paragraph, listed
from bayes_sym.render.decimals import as_typed
from bayes_sym.render.formula.printer import Running, Shaped

MAX_ROWS = 60
"""A model with more densities than this is only summed up."""
MAX_VALUES = 12
"""The longest list of observed values that is written out."""


def preamble(graph: Graph) -> list[Block]:
    rows: list[Step] = []
    for variable in graph.variables.values():
        if len(rows) <= MAX_ROWS and variable.jointly[:1] in ((), (variable.symbol,)):
            rows += _densities(graph, variable)
    rows += (Step(named, "=", named.definition) for named in own_abbreviations(graph))
    unspecified = [v.density for v in graph.variables.values() if isinstance(v.density, Applied)]
    summary = Paragraph(Phrase(f"The model has {len(graph.variables):,} random variables."))
    return [
        *([summary] if len(rows) > MAX_ROWS else [Equations(rows)] * bool(rows)),
        *listed("Unspecified densities:", unspecified),
        *_parameters(graph),
        *_given(graph),
        *(Paragraph(_cost(cost)) for cost in graph.costs),
    ]


def own_abbreviations(graph: Graph) -> list[Named]:
    """The model's own, which its preamble defines."""
    return [meaning for meaning in graph.names.values() if isinstance(meaning, Named)]


def differences(graph: Graph, model: Graph) -> Iterator[Expr]:
    """The values that a query has of its own, by `with`."""
    for name, meaning in graph.names.items() if graph is not model else ():
        own = meaning.definition if isinstance(meaning, Named) else meaning
        if not free(own) and meaning != model.names.get(name):
            yield Equal(model.names[name] if model.names.get(name, own).is_Symbol else Symbol(name), own)
        elif meaning in graph.observed and (short := _written(graph.observed[meaning])) is not None:
            yield from [Equal(meaning, as_typed(short))] * (short != _written(model.observed.get(meaning)))


def _densities(graph: Graph, variable: Variable) -> Iterator[Step]:
    """A row for each case of the parents."""
    own = variable.jointly or (variable.symbol,)
    members = [graph.variables[symbol].member for symbol in own]
    indices = {plate.variable for plate in variable.plates}
    if variable.density is None:
        yield Step(variable.member, "=", variable.definition, _reason(None, variable.plates, []))
    elif not isinstance(variable.density, Applied):
        for tests, density in _cases(variable.density, members):
            limits = [
                test for test in tests if indices & free(test) and not free(test) & graph.variables.keys()
            ]
            given = [test for test in tests if test not in limits]
            points = [getattr(density, "point", members[0]), *members[1:]]
            fixed = {side for test in given for side in test.atoms(Element, Symbol)}
            parents = [parent for parent in _parents(variable, density) if parent not in (*fixed, *points)]
            plates = [plate for plate in variable.plates if plate.variable in free(Tuple(*points))]
            left = Applied.of("p", points, [*given, *parents])
            yield Step(left, "=" if variable.proper else "propto", density, _reason(density, plates, limits))


def _cases(density: Expr, members: Sequence[Expr]) -> Iterator[tuple[list[Expr], Expr]]:
    density = density.definition if isinstance(density, Conditional) else density
    if isinstance(density, Cases) and not any(test.has(*members) for test, _ in density.pieces):
        for test, value in density.pieces:
            yield from (([*conjuncts(test), *inner], own) for inner, own in _cases(value, members))
    else:
        yield [], density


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


def _reason(density: Expr | None, plates: Sequence[Plate], limits: Sequence[Expr]) -> Phrase | None:
    """The family, and the members that the row is about."""
    formulas, left = [], list(limits) if plates else []
    for index, low, high in plates:
        for limit in [test for test in left if isinstance(test, AtMost) and index in test.args]:
            low, high = (low, limit.args[1]) if limit.args[0] == index else (limit.args[0], high)
            left.remove(limit)
        formulas += [Running(index, low, high)] * (Equal(index, low) not in left)
    formulas += left
    family = family_name(density.family) if isinstance(density, Distribution) else ""
    words = "; ".join(filter(None, [family, ", ".join(["{}"] * len(formulas))]))
    return Phrase(words, *formulas) if words else None


def family_name(family: Family) -> str:
    """With what its arguments are, if books disagree on that."""
    if not family.alternatives and not family.named:
        return "" if family.notation == family.name else spelled(family.name)
    words = {"var": "variance", "cov": "covariance"}
    names = (words.get(p.name, p.name) + "²" * (p in family.printed) for p in family.parameters)
    return f"{spelled(family.name)} ({', '.join(names)})"


def _parameters(graph: Graph) -> list[Block]:
    """Each parameter with its range, the sizes last. Then what is assumed of several."""
    known = [symbol for symbol in graph.parameters if symbol not in graph.observed]
    scalars = [symbol for symbol in known if symbol.is_commutative and symbol not in graph.axes]
    own = {symbol: [test for test in graph.conditions if free(test) == {symbol}] for symbol in scalars}
    ranges = [
        _range(symbol, own[symbol]) if own.get(symbol) else _shaped(graph, symbol)
        for symbol in sorted(known, key=lambda symbol: Whole(symbol) in graph.conditions)
    ]
    others = (test for test in graph.conditions if not any(test in tests for tests in own.values()))
    return [*listed("Parameters:", ranges), *listed("Assumed:", others, "; ")]


def _range(symbol: Symbol, conditions: Sequence[Expr]) -> Expr:
    def bound(condition: Expr) -> Expr:
        with suppress(Unsolved):
            if is_bound(solved := solve(condition, symbol, Facts()), symbol):
                return solved
        return condition

    return conjunction(*Facts().prune(map(bound, conditions)))


def _shaped(graph: Graph, symbol: Symbol) -> Expr:
    axes = graph.axes.get(symbol, ())
    depth = symbol.depth if isinstance(symbol, Array) else len(axes)
    member = Element(symbol, *(Slice(*axis) for axis in axes[:depth])) if depth else symbol
    return Shaped(member, *(size for size in getattr(symbol, "shape", ()) if size != 1))


def _given(graph: Graph) -> Iterator[Block]:
    numbers = {name: meaning for name, meaning in graph.names.items() if not isinstance(meaning, Named)}
    yield from listed("Given:", (Equal(Symbol(name), v) for name, v in numbers.items() if not free(v)))
    for symbol, value in graph.observed.items():
        if (short := _written(value)) is None:
            yield Paragraph(Phrase(f"Given: {len(value):,} values of {{}}.", symbol))
        else:
            yield Paragraph(Phrase("Given: {}.", Equal(symbol, as_typed(short))))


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

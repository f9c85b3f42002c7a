"""A request about plates as one about their members, and its answer in the model's terms."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from sympy import Dummy, Expr, Symbol, Tuple

from bayes_sym.algebra.logic import conjunction
from bayes_sym.algebra.nodes import (
    Array,
    AtMost,
    Binder,
    Element,
    Equal,
    Explicit,
    Named,
    Slice,
    Unequal,
    Vector,
    owner,
)
from bayes_sym.algebra.traversal import free, rewrite, substitute, walk
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.model.members import NotConcrete, entries
from bayes_sym.model.unroll import Lists, Unrolling, require_lengths, unrolling
from bayes_sym.syntax.source import BayesSymError


@dataclass(frozen=True)
class Unrolled:
    request: Request
    """With no plates. Its `given` holds the observed values."""
    plates: Unrolling
    seen: dict[Symbol, Expr]
    """The targets that have observed values."""

    def restore(self, derivation: Derivation) -> Derivation:
        restored = restated(derivation, self.formula)
        return replace(restored, presumes=(*restored.presumes, *self._long_enough()))

    def formula(self, expr: Expr) -> Expr:
        elements = self.plates.members.elements

        def named(part: Expr) -> Expr:
            if isinstance(part, Binder) and (element := elements.get(part.index)):
                index = Dummy(f"{element.base.name}_{''.join(map(str, element.indices))}")
                if not isinstance(part.index, Array):
                    return part.func(substitute(part.body, {part.index: index}), index, *part.args[2:])
            return part

        if expr.is_Rational or not elements:
            return expr
        if any(isinstance(part, Binder) and part.index in elements for part in walk(expr)):
            expr = rewrite(expr, named)
        return substitute(expr, {symbol: elements[symbol] for symbol in free(expr) if symbol in elements})

    def _long_enough(self) -> Iterable[Expr]:
        """To name `x[3]` is to presume that the plate has it."""
        members, last = self.plates.members, dict[Expr, Expr]()
        open_ended = {
            s for s in members.plated if free(members.variables[s].plates[0].high) - members.sizes.keys()
        }
        for symbol in self.request.graph.variables if open_ended else ():
            if (element := members.elements.get(symbol)) is not None and element.base in open_ended:
                end = members.variables[element.base].plates[0].high
                last[end] = max(last.get(end, element.indices[0]), element.indices[0])
        return (AtMost(index, end) for end, index in last.items())


def restated(derivation: Derivation, formula: Callable[[Expr], Expr]) -> Derivation:
    """With each of its formulas put in other terms."""

    def phrase(own: Phrase) -> Phrase:
        return Phrase(own.template, *map(formula, own.formulas))

    def steps() -> Iterator[Step]:
        for step in derivation.steps:
            left = None if step.left is None else formula(step.left)
            yield Step(left, step.relation, formula(step.right), step.reason and phrase(step.reason))

    needs, presumes = (tuple(map(formula, own)) for own in (derivation.needs, derivation.presumes))
    notes = tuple(map(phrase, derivation.notes))
    return replace(
        derivation,
        formula=formula(derivation.formula),
        explain=steps,
        needs=needs,
        presumes=presumes,
        notes=notes,
    )


def unrolled(request: Request) -> Unrolled | None:
    """None if a size or an index that it needs is not a number."""
    plates = unrolling(request.graph, _lists(request))
    named = free(Tuple(*request.targets, *request.given, request.weight, request.event))
    require_lengths(plates, request.graph.ancestors(named))
    try:
        return _unrolled(request, plates)
    except NotConcrete:
        return None


def by_index(request: Request, most: int) -> list[tuple[Expr, Request]]:
    """A request about `z[t]` as one for each `t`, if there are no more than so many. Else none."""
    graph, plates = request.graph, unrolling(request.graph, _lists(request))
    asked = Tuple(*request.targets, *request.given, request.weight, request.event)
    open_ = free(asked) - graph.variables.keys() - plates.members.sizes.keys()
    members = [
        part for part in walk(asked) if isinstance(part, Element) and part.base in plates.members.plated
    ]
    uses = [
        (index, plate)
        for member in members
        for whole, plate in zip(member.indices, graph.variables[member.base].plates, strict=False)
        for index in (whole.args if isinstance(whole, Slice) else [whole])
        if free(index) & open_
    ]
    names = {index.as_coeff_Add()[1] for index, _ in uses}
    if len(names) != 1 or not (name := names.pop()).is_Symbol:
        return []
    try:
        runs = [
            [own - (index - name) for own in plates.members.run(*plate[1:], plates.members.sizes)]
            for index, plate in uses
        ]
    except NotConcrete:
        return []

    def at(value: Expr) -> Request:
        targets, weight, event = (
            substitute(part, {name: value})
            for part in (Tuple(*request.targets), request.weight, request.event)
        )
        given = {
            substitute(subject, {name: value}): substitute(own, {name: value})
            for subject, own in request.given.items()
        }
        return replace(
            request,
            query=substitute(request.query, {name: value}),
            targets=tuple(targets),
            weight=weight,
            given=given,
            event=event,
        )

    values = sorted(set(runs[0]).intersection(*runs))
    return [(Equal(name, value), at(value)) for value in values] if len(values) <= most else []


def _lists(request: Request) -> Lists:
    """Those of plates whose sizes are open."""
    pairs = list(request.given.items())
    for part in walk(Tuple(request.event, request.weight)):
        pairs += [part.args, part.args[::-1]] if isinstance(part, (Equal, Unequal)) else []
    found = {}
    for subject, value in pairs:
        if isinstance(subject, Vector) and isinstance(subject.body, Element):
            whole = request.graph.axes.get(subject.body.base) == (subject.plate[1:],)
            subject = subject.body.base if whole and subject.body.indices == (subject.index,) else subject
        variable = request.graph.variables.get(subject)
        if variable and any(free(plate.size) for plate in variable.plates) and value is not subject:
            value = value.definition if isinstance(value, Named) else value
            if isinstance(value, (list, Tuple, Explicit)) or not free(value):
                found[subject] = _frozen(value)
    return tuple(found.items())


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _unrolled(request: Request, plates: Unrolling) -> Unrolled:
    members, known = plates.members, plates.members.sizes
    observed: dict[Symbol, Expr] = {}
    named = free(Tuple(*request.targets, *request.given))
    for subject, value in request.graph.observed.items():
        if (owner(subject)) in named & request.graph.variables.keys():
            observed |= _paired(subject, members.of(subject, known), plates.observed.get(subject, value))

    given, more = dict[Symbol, Expr](), []
    for subject, value in request.given.items():
        symbols = members.of(subject, known)
        if isinstance(value, Expr) and value == subject:
            pairs = {symbol: observed.get(symbol, symbol) for symbol in symbols}
        else:
            pairs = _paired(
                subject, symbols, members.written(value, known) if isinstance(value, Expr) else value
            )
        for symbol, own in pairs.items():
            if given.get(symbol, symbol) == symbol:
                given[symbol] = own
            elif own != symbol:
                more.append(Equal(given[symbol], own))

    targets: list[Expr] = []
    for target in request.targets:
        base = owner(target)
        targets += members.of(target, known) if base in members.plated else [members.written(target, known)]
    weight = members.written(request.weight, known)
    event = conjunction(members.written(request.event, known), *more)
    graph = plates.subgraph(filter(plates.is_variable, free(Tuple(*targets, *given, weight, event))))
    flat = replace(request, graph=graph, targets=tuple(targets), weight=weight, given=given, event=event)
    return Unrolled(flat, plates, {target: observed[target] for target in targets if target in observed})


def _paired(subject: Expr, symbols: list[Symbol], value: Any) -> dict[Symbol, Expr]:
    """Each member with its part of a list."""
    if len(symbols) == 1 and isinstance(value, Expr) and not isinstance(value, (Explicit, Named)):
        return {symbols[0]: value}
    values = entries(value)
    shapes = [getattr(symbol, "shape", None) or (1, 1) for symbol in symbols]
    if (wanted := sum(height * width for height, width in shapes)) != len(values):
        if (isinstance(value, Expr) and len(values) == 1 and free(value)) or free(Tuple(wanted)):
            raise NotConcrete
        raise BayesSymError(f"{subject} has {len(values)} values where {wanted} are needed")
    stream = iter(values)
    return {
        symbol: next(stream)
        if symbol.is_commutative
        else Explicit(*(Tuple(*(next(stream) for _ in range(width))) for _ in range(height)))
        for symbol, (height, width) in zip(symbols, shapes, strict=True)
    }

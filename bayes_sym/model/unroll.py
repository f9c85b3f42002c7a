"""Plates of a concrete size as one variable for each member, made when a query first needs it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from sympy import Expr, Symbol

from bayes_sym.algebra.nodes import TRUE, Cases
from bayes_sym.algebra.traversal import free, substitute, walk
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.model import domains
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.model.members import MAX_MEMBERS, Members, NotConcrete
from bayes_sym.numeric.values import Value, read_values
from bayes_sym.syntax.source import BayesSymError, located

Lists = tuple[tuple[Symbol, Expr], ...]
"""The lists that a query gives to whole plates."""


@lru_cache(8)
def unrolling(graph: Graph, lists: Lists = ()) -> Unrolling:
    return Unrolling(graph, dict(lists))


class Unrolling:
    def __init__(self, graph: Graph, lists: Mapping[Symbol, Expr]) -> None:
        self.graph = graph
        data = {name: value for name, value in graph.observed.items() if name.is_Symbol}
        values = read_values({**data, **lists}, graph.axes, graph.labels)
        self.members = Members(graph, {s: value for s, value in values.items() if s not in graph.variables})
        self.observed: dict[Symbol, Value] = {s: value for s, value in values.items() if s in graph.variables}
        self._positions = {symbol: position for position, symbol in enumerate(graph.variables)}
        self._variables: dict[Symbol, Variable] = {}

    def subgraph(self, symbols: Iterable[Symbol]) -> Graph:
        """These members and plain variables, and all that they depend on."""
        done: dict[Symbol, Variable] = {}
        path: dict[Symbol, None] = {}
        stack = sorted(symbols, key=self._rank, reverse=True)
        while stack:
            if (symbol := stack[-1]) in done:
                stack.pop()
                continue
            variable = self.variable(symbol)
            if symbol in path:
                del path[symbol]
                done[stack.pop()] = variable
                stack[:0] = variable.jointly
                continue
            path[symbol] = None
            for parent in reversed(variable.parents):
                if parent in path:
                    raise self._cycle([*list(path)[list(path).index(parent) :], parent], variable)
                stack.append(parent)
        sizes = self.members.sizes
        conditions = (substitute(condition, sizes) for condition in self.graph.conditions)
        axes = {symbol: ends for symbol, ends in self.graph.axes.items() if symbol not in self.members.plated}
        return replace(
            self.graph, variables=done, axes=axes, conditions=tuple(filter(free, conditions)), observed={}
        )

    def _rank(self, symbol: Symbol) -> tuple[object, ...]:
        """Members with the same indices stand together, as a chain runs."""
        if (element := self.members.elements.get(symbol)) is None:
            return (), self._positions[symbol]
        return tuple([index.p for index in element.indices]), self._positions[element.base]

    def _cycle(self, path: list[Symbol], variable: Variable) -> BayesSymError:
        names = [symbol.name for symbol in reversed(path)]
        shown = " → ".join(names if len(names) < 9 else [*names[:4], "...", *names[-3:]])
        hint = "a member may depend on earlier ones, such as z[t-1]"
        return BayesSymError(f"the variables form a cycle: {shown}", variable.span, hint)

    def is_variable(self, symbol: Symbol) -> bool:
        return symbol in self.members.elements or symbol in self.graph.variables

    def variable(self, symbol: Symbol) -> Variable:
        if symbol not in self._variables:
            element = self.members.elements.get(symbol)
            template = self.graph.variables[symbol if element is None else element.base]
            with located(template.span):
                self._variables[symbol] = self._member(symbol, template, element.indices if element else ())
        return self._variables[symbol]

    def _member(self, symbol: Symbol, template: Variable, indices: tuple[Expr, ...]) -> Variable:
        members, place = self.members, self.members.place(template, indices)
        formula = _formula(template)
        if _is_by_index(formula, self.graph):
            formula = self._own_case(symbol, formula, place)
        formula = members.written(formula, place)
        if formula is _formula(template) and not indices:
            return template
        jointly = tuple(members.symbol(other, indices) if indices else other for other in template.jointly)
        named = {s for s in free(formula) if self.is_variable(s)}.difference(jointly)
        if template.density is not None and not (
            template.symbol in template.parents and _is_circular(formula, symbol)
        ):
            named.discard(symbol)
        parents = tuple(sorted(named, key=self._rank))
        if template.density is None:
            return replace(template, symbol=symbol, parents=parents, definition=formula, plates=())
        values = template.values
        if values is None and template.discrete and not parents:
            values = domains.finite_values(formula, symbol, {})
        return replace(
            template,
            symbol=symbol,
            parents=parents,
            density=formula,
            plates=(),
            values=values,
            jointly=jointly,
        )

    def _own_case(self, symbol: Symbol, formula: Cases, place: Mapping[Expr, Expr]) -> Expr:
        truths = [self.members.written(condition, place) for condition in formula.args[::2]]
        if any(map(free, truths)):
            raise NotConcrete
        if truths.count(TRUE) > 1:
            raise BayesSymError(f"two lines say what {symbol} is", hint="make the ranges exclude each other")
        if TRUE not in truths:
            raise BayesSymError(f"nothing says what {symbol} is", hint="give it a line, or widen a range")
        return formula.pieces[truths.index(TRUE)][1]


def _formula(variable: Variable) -> Expr:
    return variable.definition if variable.density is None else variable.density


def _is_by_index(formula: Expr, graph: Graph) -> bool:
    """Whether several statements each give some of a plate's members."""
    return isinstance(formula, Cases) and all(
        graph.variables.keys().isdisjoint(free(c)) for c in formula.args[::2]
    )


def _is_circular(density: Expr, point: Symbol) -> bool:
    """Whether a member is an argument or a condition of its own distribution."""
    for part in walk(density):
        if isinstance(part, (Distribution, Tabulated)):
            if sum(point in free(argument) for argument in part.args) > 1:
                return True
        elif isinstance(part, Cases) and any(
            isinstance(value, (Distribution, Tabulated)) and point in free(guard)
            for guard, value in part.pieces
        ):
            return True
    return False


def chains(graph: Graph) -> list[Variable]:
    """A variable from each loop of plates that feed each other, or themselves."""
    later, found = set(graph.variables), []
    for symbol, variable in graph.variables.items():
        if not later.isdisjoint(variable.parents):
            found.append(variable)
        later.discard(symbol)
    return found


@lru_cache(8)
def chained(graph: Graph) -> frozenset[Symbol]:
    """The plates whose members are not all alike: chains, and those given by several statements."""
    if not graph.axes:
        return frozenset()
    by_index = (v for v in graph.variables.values() if v.plates and _is_by_index(_formula(v), graph))
    return frozenset(variable.symbol for variable in (*chains(graph), *by_index))


def check_chains(graph: Graph) -> None:
    """Each member has one distribution, and none depends on itself. A length may still come with a query."""
    for symbol in (symbol for symbol in graph.variables if symbol in chained(graph)):
        plates = unrolling(graph)
        try:
            plates.subgraph(plates.members.of(symbol, {}))
        except NotConcrete:
            continue


def require_lengths(plates: Unrolling, variables: Iterable[Variable]) -> None:
    """Of the chains among some variables."""
    for variable in set(variables).intersection(chains(plates.graph)):
        known = dict(plates.members.sizes)
        for plate in variable.plates:
            low, high = (plates.members.written(end, known) for end in plate[1:])
            if not (low.is_Integer and high.is_Integer):
                name = next(iter(free(high) | free(low)), high)
                raise BayesSymError(
                    f"{variable.symbol} is a chain, so its length must be a number, not {high - low + 1}",
                    variable.span,
                    f"add `let {name} = 10`, or give the observed values as a list",
                )
            if high - low >= MAX_MEMBERS:
                raise BayesSymError(f"a chain may have at most {MAX_MEMBERS:,} members", variable.span)
            known[plate.variable] = low

"""A vector of counts with a small total, such as a Multinomial's, is a finite variable too."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement, pairwise
from math import comb

from sympy import Expr, S, Symbol, Tuple

from bayes_sym.algebra.nodes import Element, Equal, Explicit, Sum, owner
from bayes_sym.algebra.traversal import substitute
from bayes_sym.families.family import Distribution
from bayes_sym.inference.request import Request
from bayes_sym.model import domains
from bayes_sym.model.graph import Graph, Variable

MAX_VECTORS = 20_000


def with_vectors(request: Request) -> tuple[Request, dict[Expr, Expr]]:
    """The request with such vectors' values listed, and the entries that its new variables stand for.

    A vector that is given or asked for as a whole needs no list: its mass is a formula.
    """
    graph, named = request.graph, [*request.targets, *request.given]
    listed = {
        variable.symbol: replace(variable, values=values)
        for variable in request.relevant
        if variable.discrete and not (variable.symbol.is_commutative or variable.plates)
        if variable.symbol not in named and (values := _values(variable, graph))
    }
    names: dict[Expr, Symbol] = {part: Symbol(str(part)) for part in named if owner(part) in listed}
    if not listed or not all(index.is_Integer for part in names for index in part.indices):
        return request, {}
    lets = {own: Variable(own, (part.base,), definition=part, discrete=True) for part, own in names.items()}
    given = {names.get(part, part): substitute(value, names) for part, value in request.given.items()}
    targets = tuple(names.get(part, part) for part in request.targets)
    weight = request.weight
    if not weight.is_commutative:
        weight = substitute(weight, {vector: _entries(vector) for vector in listed})
    graph = replace(graph, variables={**graph.variables, **listed, **lets})
    request = replace(request, graph=graph, targets=targets, weight=weight, given=given)
    return request, {own: part for part, own in names.items()}


def _entries(vector: Symbol) -> Expr:
    return Explicit(*(Tuple(Element(vector, S(place + 1))) for place in range(vector.shape[0])))


def _values(variable: Variable, graph: Graph) -> tuple[Expr, ...] | None:
    """Its support must say what its entries add up to."""
    length, totals = variable.symbol.shape[0], set[int]()
    if variable.density is None or not length.is_Integer:
        return None
    known = {parent: values for parent in variable.parents if (values := graph.variables[parent].values)}
    for _, part in domains.branches(variable.density, variable.symbol):
        support = domains.own_support(part) if isinstance(part, Distribution) else ()
        total = next(
            (c.args[1] for c in support if isinstance(c, Equal) and isinstance(c.args[0], Sum)), None
        )
        if total is None or not (reached := domains.attained(total, known)):
            return None
        totals.update(int(own) for own in reached if own >= 0)
    if sum([comb(total + int(length) - 1, total) for total in totals]) > MAX_VECTORS:
        return None
    return tuple(vector for total in sorted(totals) for vector in _shares(total, int(length)))


def _shares(total: int, length: int) -> Iterator[Expr]:
    for cuts in combinations_with_replacement(range(total + 1), length - 1):
        yield Explicit(*(Tuple(high - low) for low, high in pairwise([0, *cuts, total])))

"""The values that a model allows the names in a claim."""

from collections.abc import Iterable, Set

from sympy import Expr, Symbol

from bayes_sym.algebra.logic import for_all
from bayes_sym.algebra.nodes import Element
from bayes_sym.algebra.traversal import free, rewrite, substitute
from bayes_sym.inference.observing import observations, observe
from bayes_sym.inference.steps import Derivation
from bayes_sym.model import domains
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.verify.points import Domain


def domain_of(graph: Graph, conditions: Iterable[Expr], supported: Set[Symbol]) -> Domain:
    """The `supported` variables stay where their densities are positive."""
    variables = [own for symbol, own in graph.variables.items() if symbol in supported]
    supports = (for_all(part, *own.plates) for own in variables for part in domains.support(own))
    fixed = graph.variables.keys() - supported
    choices = {symbol: own.values for symbol, own in graph.variables.items() if own.values}
    return Domain(
        (*graph.conditions, *conditions, *(own for own in supports if not free(own) & fixed)),
        graph.axes,
        choices,
    )


def written_out(graph: Graph, expr: Expr, named: Set[Symbol]) -> Expr:
    """With each `let` variable replaced by its definition, if it is tied to another that the claim names."""
    original = expr
    for variable in reversed([*graph.variables.values()]):
        if variable.symbol in free(expr) and variable.definition is not None:
            others = named - {variable.symbol}
            if _sources(graph, [variable.symbol]) & _sources(graph, others):
                expr = _defined(expr, variable)
    if expr is original or not graph.observed:
        return expr
    return observe(Derivation(expr), graph, observations(graph, named)).formula


def _sources(graph: Graph, symbols: Iterable[Symbol]) -> set[Symbol]:
    """These variables, and all that they are computed from."""
    found = graph.variables.keys() & symbols
    for variable in reversed([*graph.variables.values()]):
        if variable.symbol in found and variable.definition is not None:
            found.update(variable.parents)
    return found


def _defined(expr: Expr, variable: Variable) -> Expr:
    def rule(part: Expr) -> Expr:
        if isinstance(part, Element) and part.base == variable.symbol and len(part.indices) == len(indices):
            return substitute(variable.definition, dict(zip(indices, part.indices, strict=True)))
        return part

    indices = [plate.variable for plate in variable.plates]
    return rewrite(expr, rule) if indices else substitute(expr, {variable.symbol: variable.definition})

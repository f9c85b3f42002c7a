"""Formulas over queries: each query is derived once, and its answer takes its place."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from sympy import Add, Expr, Mul, Tuple

from bayes_sym.algebra.deadline import deadline
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import between, conjuncts
from bayes_sym.algebra.nodes import Applied, Equal, Integral, Label, Product, Sum
from bayes_sym.algebra.sums import members
from bayes_sym.algebra.tidy import formula
from bayes_sym.algebra.traversal import contains, free, rebuild, rewrite, walk
from bayes_sym.families.family import Distribution
from bayes_sym.inference import infer
from bayes_sym.inference.observing import observations, observe
from bayes_sym.inference.request import Abbreviations, NoDensity, Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.binding import compute
from bayes_sym.queries.reading import DECISIONS, MOMENTS, QUANTILES, Query, Reading
from bayes_sym.queries.requests import asking, conditioned
from bayes_sym.syntax.source import BayesSymError, located
from bayes_sym.syntax.tree import Tree
lazy from bayes_sym.queries import estimates, moments, quantiles
lazy from bayes_sym.queries.calculus import carried_out
lazy from bayes_sym.queries.decisions import decision
lazy from bayes_sym.queries.densities import is_density
lazy from bayes_sym.queries.independence import independent

MAX_ADDED = 100_000
"""For a longer sum, a formula is looked for."""


def derive(graph: Graph, query: Applied, names: Abbreviations) -> Derivation:
    """One query, with the observed values of the variables that it names."""
    name = query.name
    if name in ("p", "P"):
        request, values = asking(graph, query)
        lists = {subject: value for subject, value in values.items() if isinstance(value, Tuple)}
        if lists:  # they set a chain's length, and pick one row of its table
            request = replace(request, graph=replace(graph, observed={**graph.observed, **lists}))
        derivation = _with_density_note(infer(replace(request, names=names)), request, values)
    elif name in DECISIONS:
        request, values = asking(graph, query)
        derivation = decision(name, request)
    elif name == "independent":
        return independent(graph, query)
    elif name == "is_density":
        return is_density(graph, query)
    else:
        conditions = query.given[: len(query.given) - QUANTILES.get(name, 0)]
        request, values = conditioned(graph, query, conditions)
        kind = moments if name in MOMENTS else quantiles if name in QUANTILES else estimates
        derivation = kind.answer(replace(request, names=names))
    given = {subject: value for subject, value in request.given.items() if value is not subject}
    seen = observations(graph, free(query) if graph.observed else ()) | given | values
    return _at_point(observe(derivation, graph, seen, query if values else None), graph)


def _at_point(derivation: Derivation, graph: Graph) -> Derivation:
    """A family's density at one number is a value, and no longer a distribution."""
    density = derivation.formula
    if not isinstance(density, Distribution) or free(density.point):
        return derivation
    facts = Facts([*graph.conditions, *derivation.needs, *derivation.presumes, density.requires])
    value = formula(density, facts, facts) if free(density) else compute(density)

    def steps() -> Iterator[Step]:
        yield from derivation.steps
        yield Step(None if derivation.steps else density, "=", value, Phrase("write the density out"))

    return replace(derivation, formula=value, explain=steps)


def _with_density_note(derivation: Derivation, request: Request, values: dict[Expr, Expr]) -> Derivation:
    variables = request.graph.variables
    points = [t for t in request.targets if t in values and t in variables and not variables[t].discrete]
    if request.query.name != "P" or not points:
        return derivation
    note = Phrase(
        "{} is continuous: this is its density there, and any one value has probability 0", points[0]
    )
    return replace(derivation, notes=(*derivation.notes, note))


def _as_event(part: Expr) -> Expr:
    """`max(x, 0) = 0` has a probability, and no density."""
    is_numeric = isinstance(part, Equal) and all(
        isinstance(side, Expr) and not isinstance(side, Label) for side in part.args
    )
    return between(part.args[1], *part.args) if is_numeric else part


class Queries:
    """The queries of one statement."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.reading = graph, Reading(graph)
        self._names: Abbreviations = {}
        self.answers: dict[Expr, Derivation] = {}

    @property
    def derivations(self) -> list[Derivation]:
        return list(self.answers.values())

    @property
    def needs(self) -> tuple[Expr, ...]:
        return conjuncts(*(need for derivation in self.answers.values() for need in derivation.needs))

    @property
    def presumes(self) -> tuple[Expr, ...]:
        return conjuncts(*(part for derivation in self.answers.values() for part in derivation.presumes))

    def read(self, written: Tree) -> Expr:
        """The formula with its queries still unanswered."""
        self.reading.admit_indices(written)
        return self.reading.value(written)

    def request(self, written: Tree) -> Request:
        """What `p(...)` asks, without running it."""
        return asking(self.graph, self.read(written)).request

    def value(self, written: Tree) -> Expr:
        """The formula with its queries answered, and the observed values in it."""
        with located(written.span), deadline():
            query = self.read(written)
            return self.with_values(Derivation(self.resolve(query)), query).formula

    def with_values(self, derivation: Derivation, query: Expr) -> Derivation:
        if isinstance(query, Query):
            return derivation
        return observe(derivation, self.graph, observations(self.graph, free(query)))

    def resolve(self, expr: Expr) -> Expr:
        if isinstance(expr, Query):
            if expr not in self.answers:
                inner = rebuild(expr, [self._inside(part) for part in expr.args])
                self.answers[expr] = self._derived(inner)
            return self.answers[expr].formula
        if not contains(expr, (Applied, Integral, Sum)):
            return expr
        if (
            isinstance(expr, (Sum, Product))
            and contains(expr, Query)
            and (written := members(expr.body, expr.plate)) is not None
        ):
            return (Add if isinstance(expr, Sum) else Mul)(*map(self.resolve, written))
        asks = contains(expr, Query)
        expr = rebuild(expr, [self.resolve(part) for part in expr.args])
        is_series = isinstance(expr, Sum) and (
            asks or (expr.plate.size.is_Number and expr.plate.size > MAX_ADDED)
        )
        if (
            is_series
            or isinstance(expr, Integral)
            or (isinstance(expr, Applied) and expr.name in ("diff", "limit"))
        ):
            self.answers[expr] = carried_out(expr, self.graph, self.needs + self.presumes)
            return self.answers[expr].formula
        return expr

    def _derived(self, query: Applied) -> Derivation:
        try:
            return derive(self.graph, query, self._names)
        except NoDensity:
            with suppress(BayesSymError):
                if (events := rewrite(query, _as_event)) != query and (
                    found := derive(self.graph, events, {})
                ).formula != 0:
                    return found
            raise

    def _inside(self, part: Expr) -> Expr:
        """Queries nest, as in `Var[E[y | x]]`; the inner answer is a formula in `x`."""
        return self.resolve(part) if any(isinstance(inner, Query) for inner in walk(part)) else part

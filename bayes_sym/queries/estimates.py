"""The mode of a posterior, and the maximum likelihood estimate."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod

from sympy import Expr, S, Symbol, Tuple, log

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjunction, conjuncts, for_all
from bayes_sym.algebra.nodes import (
    TRUE,
    Applied,
    AtMost,
    Cases,
    Element,
    Indicator,
    Less,
    Points,
    Root,
    Whole,
    owner,
)
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.tidy import formula
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.inference import infer
from bayes_sym.inference.observing import observations, observe
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.inference.symbolic import finite
from bayes_sym.inference.symbolic.factors import stand_in
from bayes_sym.inference.tables import most_probable
from bayes_sym.model import domains
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.binding import worked_out
from bayes_sym.queries.declared import declared, known_of
from bayes_sym.queries.densities import is_nonnegative
from bayes_sym.queries.maximum import Search, greatest
from bayes_sym.queries.reading import Query
from bayes_sym.syntax.source import BayesSymError

MAX_COMPARED = 2_000


def answer(request: Request) -> Derivation:
    query, graph = request.query, request.graph
    for subject in query.subjects:
        is_name = owner(subject) in graph.variables or (query.name == "mle" and subject in graph.parameters)
        if not is_name or subject in request.given:
            raise BayesSymError(
                f"{query.name} cannot estimate `{subject}`", hint="name an unobserved variable"
            )
    if query.name == "mle":
        return _most_likely(request)
    if (derivation := most_probable(replace(request, targets=query.subjects))) is not None:
        return derivation
    function = Query.of("p", query.subjects, query.given)
    density = infer(replace(request, query=function, targets=query.subjects))
    if isinstance(density.formula, Distribution) and (derivation := declared(request, density, "mode")):
        return derivation
    return _maximised(request, function, density, density.formula, known_of(request, density))


def _most_likely(request: Request) -> Derivation:
    query, graph = request.query, request.graph
    if not request.evidence:
        raise BayesSymError("mle needs data", hint=f"write mle({query.subjects[0]} | x)")
    subjects = frozenset(map(owner, query.subjects))
    others = graph.variables.keys() - subjects - request.evidence
    ranges = [c for c in _ranges(graph, subjects, request.evidence) if others.isdisjoint(free(c))]
    fixed, label = _as_parameters(graph, subjects, ranges), Query.of("p", query.given, query.subjects)
    weight = S.One if request.event == TRUE else Indicator(request.event)
    likelihood = infer(Request(fixed, label, tuple(request.given), weight, names=request.names))
    seen = [graph.variables[symbol] for symbol in request.given if symbol in graph.variables]
    sizes = (AtMost(S.One, variable.plates[0].size) for variable in seen if variable.plates)
    supports = (for_all(conjunction(*domains.support(variable)), *variable.plates) for variable in seen)

    def of_data(*conditions: Expr) -> tuple[Expr, ...]:
        return tuple(c for c in conjuncts(*conditions) if free(c).isdisjoint(subjects | others))

    likelihood = replace(likelihood, presumes=of_data(*likelihood.presumes, *supports))
    facts = Facts(of_data(*graph.conditions, *likelihood.needs, *sizes, *map(domains.almost_surely, seen)))
    bounded = replace(likelihood, formula=Cases(conjunction(*ranges), likelihood.formula))
    values = observations(graph, request.given) | {s: v for s, v in request.given.items() if v is not s}
    try:
        found = _maximised(request, label, likelihood, bounded.formula, facts)
    except BayesSymError:
        if not values:
            raise
        found = _maximised(request, label, likelihood, observe(bounded, fixed, values).formula, facts)
    if isinstance(found.formula, (Cases, Points, Root)) or any(
        isinstance(s, Element) for s in query.subjects
    ):
        return found
    # A variance of 0 is no estimate: the likelihood only grows towards it.
    best = dict(zip(query.subjects, found.formula if query.subjects[1:] else [found.formula], strict=True))
    inside = (substitute(c, best) for c in ranges if isinstance(c, Less))
    return replace(found, needs=facts.prune([*found.needs, *inside]))


def _ranges(graph: Graph, subjects: frozenset[Symbol], data: frozenset[Symbol]) -> Iterator[Expr]:
    """Where the likelihood is defined. The prior has a say only if a written density may be negative outside it."""
    yield from (condition for condition in graph.conditions if free(condition) & subjects)
    for variable in (v for v in graph.ancestors(data) if v.density is not None and v.symbol not in subjects):
        for guard, part in domains.branches(variable.density, variable.member):
            own = list(domains.requirements(part))
            if not isinstance(part, (Distribution, Tabulated)):
                priors = [
                    graph.variables[symbol] for symbol in free(part) & subjects & graph.variables.keys()
                ]
                own = [condition for prior in priors for condition in domains.support(prior)]
                within = Facts([*graph.conditions, *own])
                signs = [Less(S.Zero, v.member) for v in priors if within.nonnegative(v.member)]
                own = signs if is_nonnegative(part, Facts([*graph.conditions, *signs])) else own
            yield from (
                for_all(c, *variable.plates)
                for c in conjuncts(*own)
                if free(c) & subjects and not free(guard) & subjects
            )


def _as_parameters(graph: Graph, subjects: frozenset[Symbol], ranges: list[Expr]) -> Graph:
    variables = {
        symbol: replace(variable, parents=tuple(p for p in variable.parents if p not in subjects))
        for symbol, variable in graph.variables.items()
        if symbol not in subjects
    }
    own = (c for c in ranges if variables.keys().isdisjoint(free(c)))
    return replace(graph, variables=variables, conditions=conjuncts(*graph.conditions, *own), observed={})


def _maximised(request: Request, label: Expr, source: Derivation, function: Expr, facts: Facts) -> Derivation:
    query, variables = request.query, request.graph.variables
    own = {subject: variables.get(owner(subject)) for subject in query.subjects}
    if any(variable and variable.plates and subject.is_Symbol for subject, variable in own.items()):
        raise BayesSymError(
            f"{query.name} takes one member of a plate at a time", hint="write it with an index"
        )
    symbols = {s: stand_in(s.base) if isinstance(s, Element) else s for s in own}
    function, search = substitute(function, symbols), Search(facts)
    lists = [
        variable.values if variable and finite.is_listed(variable) else None for variable in own.values()
    ]
    if all(lists) and prod(map(len, filter(None, lists))) <= MAX_COMPARED:
        heights = {}
        for row in product(*filter(None, lists)):
            height = function
            for symbol, value in zip(symbols.values(), row, strict=True):
                height = finite.at(height, symbol, value, facts)
            heights[Tuple(*row) if row[1:] else row[0]] = formula(height, facts, facts)
        value = greatest(heights, facts)
    else:
        order = sorted(
            own,
            key=lambda s: (
                bool((variable := own[s]) and domains.support(variable))
                or any(s in free(c) for c in request.graph.conditions)
            ),
        )
        discrete = {
            symbols[s]: v.discrete if (v := own[s]) else Whole(s) in request.graph.conditions for s in order
        }
        try:
            found = dict(zip(order, search.jointly(function, discrete), strict=True))
        except Unsolved:
            hint = "give numbers for the parameters and the data" if free(function) - set(discrete) else None
            raise BayesSymError(f"no closed form was found for the {query.name}", hint=hint) from None
        value = Tuple(*map(found.get, own)) if len(own) > 1 else found[order[0]]
    value = value if free(value) else worked_out(value)

    def steps() -> Iterator[Step]:
        yield from source.steps
        for subject, slope in search.slopes.items() if len(own) == 1 else ():
            yield Step(
                Applied.of("diff", [log(label, evaluate=False), subject]), "=", slope, Phrase("differentiate")
            )
        yield Step(query, "=", value, Phrase("where {} is greatest", label))

    return replace(source, formula=value, explain=steps, needs=conjuncts(*source.needs, *search.needs))

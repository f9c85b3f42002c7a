"""From a query to a `Problem`. Inference gives the priors and the class densities, given the data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sympy import Dummy, Expr, Mul, S

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import (
    TRUE,
    Applied,
    Element,
    Equal,
    Indicator,
    Named,
    Product,
    Slice,
    Whole,
    owner,
)
from bayes_sym.algebra.terms import terms
from bayes_sym.algebra.traversal import contains, free, substitute, unfold, walk
from bayes_sym.families.family import Tabulated
from bayes_sym.inference import infer
from bayes_sym.inference.observing import observations, observe
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation
from bayes_sym.model import domains
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.numeric.binding import bind
from bayes_sym.numeric.cases import signed
from bayes_sym.queries.decisions.problem import REJECT, Feature, Problem, data_of
from bayes_sym.queries.reading import Query
from bayes_sym.syntax.source import BayesSymError

MAX_CLASSES = 100


def pose(request: Request) -> Problem:
    graph, subject = request.graph, _subject(request)
    features = _features(request, subject)
    data = replace(
        request, given={part: value for part, value in request.given.items() if part not in features}
    )
    generative = not {own.symbol for own in graph.ancestors([owner(subject)])} & (
        set(map(owner, features)) - {owner(subject)}
    )
    prior = conditional(data, [subject], {} if generative else {part: part for part in features})
    shares = {value: _at(unfold(prior.formula), {subject: value}) for value in _values(subject, graph, prior)}
    losses = _losses(graph, subject, list(shares))
    if generative and features:
        sources = [
            conditional(data, features, {subject: k}) if own != 0 else Derivation(S.Zero)
            for k, own in shares.items()
        ]
        priors, densities = list(shares.values()), [source.formula for source in sources]
    elif features:
        sources = [conditional(data, features, {})]
        priors, densities = [S.One] * len(shares), [share * sources[0].formula for share in shares.values()]
    else:
        sources, priors, densities = [], list(shares.values()), [S.One] * len(shares)

    stand_ins = {part: Dummy(part.base.name) for part in features if _is_member(part)}
    sources = [prior, *sources]
    known = Facts(conjuncts(*graph.conditions, *(c for own in sources for c in (*own.needs, *own.presumes))))
    known = Facts(c for c in known.conditions if not free(c) & set(map(owner, features)))
    densities = [substitute(unfold(own, Named), stand_ins) for own in densities]
    found = tuple(_feature(part, stand_ins.get(part, owner(part)), graph) for part in features)
    is_listed = all(own.values for own in found) and request.query.name not in ("boundary", "logistic")
    needs = () if is_listed else _inside_ranges([*priors, *densities], {own.symbol for own in found}, known)
    return Problem(
        data,
        subject,
        tuple(shares),
        losses,
        found,
        priors,
        densities,
        known.with_(*needs),
        generative,
        [*sources, Derivation(TRUE, needs=needs)],
        {symbol: part for part, symbol in stand_ins.items()},
    )


def _inside_ranges(factors: Sequence[Expr], symbols: set[Expr], known: Facts) -> tuple[Expr, ...]:
    """That no probability or rate is 0. Each such edge would double the cases, and has no log odds."""
    parts = (part for own in factors for part in Mul.make_args(own) if free(part) - symbols)
    found = (terms(part, known) for part in parts if not isinstance(part, Tabulated))
    bases = (base for own in found if len(own) == 1 for base in own[0].powers)
    edges = (base for base in bases if free(base) and not free(base) & symbols and known.nonnegative(base))
    return known.prune(signed(base, {1}) for base in dict.fromkeys(edges) if not known.positive(base))


def chosen(request: Request) -> Expr | None:
    """The one class that the query is about, as in `error(C = C1 | x)`."""
    return request.weight.args[0].args[1] if isinstance(request.weight, Indicator) else None


def _subject(request: Request) -> Expr:
    name, subjects = request.query.name, request.query.subjects
    subject = subjects[0]
    if name in ("error", "logistic") and isinstance(subject, Equal) and not free(subject.args[1]):
        subject = subject.args[0]
    variable = request.graph.variables.get(owner(subject))
    if len(subjects) > 1 or variable is None:
        raise BayesSymError(f"{name} takes one class variable before its bar", hint=f"write {name}(C | x)")
    if variable.plates and not _is_member(subject):
        raise BayesSymError(f"{variable.symbol.name} is a plate", hint="ask about one of its members")
    if subject in request.given or subject in request.graph.observed:
        raise BayesSymError(f"{subject} is observed, so there is nothing to decide", hint="remove its value")
    return subject


def _is_member(part: Expr) -> bool:
    return isinstance(part, Element) and part.is_commutative and not contains(part, Slice)


def _features(request: Request, subject: Expr) -> list[Expr]:
    """What the query conditions on and gives no value, except a sample that only trains the classes."""
    graph = request.graph

    def is_effect(part: Expr) -> bool:
        return graph.variables[owner(subject)] in graph.ancestors([owner(part)])

    def is_open(part: Expr) -> bool:
        return request.given[part] is part and not {part, owner(part)} & graph.observed.keys()

    def is_single(part: Expr) -> bool:
        return not graph.variables[owner(part)].plates or _is_member(part)

    # With parameters, a rule is clearest if it is derived first and the features' values go in last.
    is_rule = request.query.name == "logistic" or (request.query.name == "decide" and graph.parameters)
    unseen = list(filter(is_open, request.given))
    found = [part for part in unseen if is_single(part) or is_effect(part)] or unseen
    return found or [part for part in request.given if is_rule and part.is_Symbol and is_single(part)]


def _feature(part: Expr, symbol: Expr, graph: Graph) -> Feature:
    variable = graph.variables[owner(part)]
    if not part.is_commutative or (variable.plates and not _is_member(part)):
        return Feature(symbol, "other")
    if not variable.discrete:
        return Feature(symbol, "real")
    return Feature(symbol, "count" if _is_whole(variable, graph) else "other", variable.values)


def _is_whole(variable: Variable, graph: Graph) -> bool:
    if variable.values:
        return all(value.is_Integer for value in variable.values)
    if variable.definition is None:
        return True
    parents = (graph.variables[parent] for parent in variable.parents)
    whole = Facts(
        domains.almost_surely(own) if own.density else Whole(own.member)
        for own in parents
        if own.discrete and _is_whole(own, graph)
    )
    return whole.whole(variable.definition)


def _values(subject: Expr, graph: Graph, prior: Derivation) -> Sequence[Expr]:
    variable = graph.variables[owner(subject)]
    values = variable.values
    if variable.definition is not None:
        values = _attained(variable.definition, graph, prior)
    if not values and variable.discrete:
        hint = "give the parameters that settle them, as in `with pi = [1/2, 1/2]`; or ask for the mode"
        raise BayesSymError(f"a decision is between listed values, and {subject} has no list", hint=hint)
    if not values or len(values) > MAX_CLASSES:
        hint = f"to estimate it, ask for E[{subject} | ...], its median or its mode"
        raise BayesSymError(
            f"a decision is between at most {MAX_CLASSES} listed values, and {subject} has more", hint=hint
        )
    return values


def _attained(definition: Expr, graph: Graph, prior: Derivation) -> tuple[Expr, ...]:
    if isinstance(prior.formula, Tabulated):
        return tuple(prior.formula.masses)
    if isinstance(definition, Indicator):
        return S.Zero, S.One
    known = {symbol: own.values for symbol, own in graph.variables.items() if own.values}
    return tuple(domains.attained(definition, known) or ())


def _losses(graph: Graph, subject: Expr, classes: list[Expr]) -> dict[Expr, list[Expr]]:
    stated: dict[tuple[Expr, Expr | None], Expr] = {}
    for cost in graph.costs:
        if cost.variable in (None, subject, owner(subject)):
            amount = observe(Derivation(cost.amount), graph, observations(graph, ())).formula
            if (
                stated.setdefault((REJECT if cost.decision is None else cost.decision, cost.truth), amount)
                != amount
            ):
                raise BayesSymError("this loss is stated twice", cost.span, "keep one of the two")
    listed = graph.variables[owner(subject)].values or classes
    actions = dict.fromkeys(made for made, truth in stated if truth is not None and made not in listed)
    losses = {
        d: [stated.get((d, truth), S(int(d != truth))) for truth in classes] for d in actions or classes
    }
    if (REJECT, None) in stated:
        if REJECT in losses:
            raise BayesSymError("reject is both a class and the option to reject", hint="rename the class")
        losses[REJECT] = [stated[REJECT, None]] * len(classes)
    return losses


def _at(formula: Expr, setting: Mapping[Expr, Expr]) -> Expr:
    """An unspecified density shows the value beside its variable's name."""
    shown = {part: Equal(part, value) for part, value in setting.items() if part != value}
    unspecified = {
        part: Applied.of(
            part.name, *([shown.get(own, own) for own in side] for side in (part.subjects, part.given))
        )
        for part in walk(formula)
        if isinstance(part, Applied)
    }
    return bind(substitute(formula, {**setting, **unspecified}), {})


def conditional(
    data: Request, targets: Sequence[Expr], given: Mapping[Expr, Expr], event: Expr = TRUE
) -> Derivation:
    """`p(targets, event | given, data)`, with the observed values in it."""
    graph = data.graph
    if targets and (formula := _stated(data, targets, given)) is not None:
        derivation = Derivation(_at(formula, given))
    else:
        conditions = [part if part == value else Equal(part, value) for part, value in given.items()]
        query = Query.of("p" if targets else "P", targets or [event], [*conditions, *data_of(data)])
        derivation = infer(
            replace(
                data,
                query=query,
                targets=tuple(targets),
                weight=S.One if targets else Indicator(event),
                given={**data.given, **given},
            )
        )
    values = {part: value for part, value in data.given.items() if value is not part}
    return observe(derivation, graph, observations(graph, [*data.given, *free(data.event)]) | values)


def _stated(data: Request, targets: Sequence[Expr], given: Mapping[Expr, Expr]) -> Expr | None:
    """The product of the model's own factors, if there is nothing to integrate and nothing to normalise."""
    graph = data.graph
    if data.evidence or not graph.variables.keys() >= {*targets, *given}:
        return None
    variables = [graph.variables[target] for target in targets]
    if any(
        own.density is None or not own.proper or {*own.parents, *own.jointly} - {*targets, *given}
        for own in variables
    ):
        return None
    if any(own.symbol in targets for own in graph.ancestors(given)):
        return None
    factors = {}
    for variable in variables:
        factor = variable.density
        for plate in reversed(variable.plates):
            factor = Product(factor, *plate)
        factors[variable.jointly or variable.symbol] = factor
    return Mul(*factors.values())

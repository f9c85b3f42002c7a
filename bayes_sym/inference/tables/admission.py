"""Which requests are for tables, and their way there: plates are unrolled and observed values looked up."""

from collections.abc import Callable, Mapping
from math import inf

from sympy import Expr, Mul, Symbol

from bayes_sym.algebra.logic import cases, conjunction, disjunction
from bayes_sym.algebra.nodes import Explicit, Whole
from bayes_sym.algebra.solving import is_bound
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.families.family import Tabulated
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.inference.tables.convolution import convolved
from bayes_sym.inference.tables.vectors import with_vectors
from bayes_sym.inference.unrolling import by_index, restated, unrolled
from bayes_sym.model.domains import branches, own_support
from bayes_sym.model.graph import Variable
from bayes_sym.model.unroll import chained

MAX_FINITE_DATA = 1000
MAX_OTHER_DATA = 12
"""Longer plates that are observed throughout are better served by sums of statistics."""
MAX_INDICES = 500

Derive = Callable[[Request, Mapping[Symbol, Expr]], Derivation]


class NotFinite(Exception):
    """The request is one for the general engine."""


def is_finite(variable: Variable) -> bool:
    """Whether it has finitely many values if its parents have."""
    if variable.values is not None or variable.density is None:
        return variable.values is not None or variable.symbol.is_commutative is True
    point = variable.member
    for _, part in branches(variable.density, point):
        conditions = own_support(part)
        sides = {bound.args[0] == point for bound in conditions if is_bound(bound, point)}
        if not (isinstance(part, Tabulated) or (Whole(point) in conditions and len(sides) == 2)):
            return False
    return True


def by_tables(request: Request, derive: Derive) -> Derivation | None:
    """`derive` gets a request with no plates, and the values at which to take some of its targets."""
    graph = request.graph
    try:
        if not graph.axes and not graph.observed:
            return _shortened(request, {}, derive)
        request, entries = with_vectors(request)
        if not _is_promising(request):
            return None
        if (flat := unrolled(request)) is None:
            return _put_back(_for_each_index(request, derive), entries)
        return _put_back(flat.restore(_shortened(flat.request, flat.seen, derive)), entries)
    except NotFinite:
        return None


def _shortened(request: Request, seen: Mapping[Symbol, Expr], derive: Derive) -> Derivation:
    shorter, sums = convolved(request)
    return _put_back(derive(shorter, seen), sums)


def _put_back(derivation: Derivation, parts: Mapping[Expr, Expr]) -> Derivation:
    """With what some stand-in variables stood for."""
    return restated(derivation, lambda expr: substitute(expr, parts)) if parts else derivation


def _for_each_index(request: Request, derive: Derive) -> Derivation:
    """Where members are alike and the data are open, the general engine has one formula for all."""
    graph = request.graph
    is_open = any(value is s and s not in graph.observed for s, value in request.given.items())
    if is_open and not any(v.density is None or v.symbol in chained(graph) for v in request.relevant):
        raise NotFinite
    found = {}
    for condition, own in by_index(request, MAX_INDICES):
        if (derivation := by_tables(own, derive)) is None:
            raise NotFinite
        found[condition] = derivation
    if not found:
        raise NotFinite
    formula = cases((condition, part.formula) for condition, part in found.items())
    possible = disjunction(*(conjunction(condition, *part.presumes) for condition, part in found.items()))
    step = Step(request.query, "=", formula, Phrase("for each member, sum the other variables out"))
    return Derivation(formula, lambda: [step], presumes=(possible,))


def _is_promising(request: Request) -> bool:
    """Told from the plates, before any is unrolled."""
    graph = request.graph
    given = frozenset().union(*map(free, request.given))
    variables = graph.ancestors(request.asked | request.evidence | given)
    others = {variable.symbol for variable in variables if not is_finite(variable)}
    if len(others) == len(variables):
        return False
    if any(variable.symbol in chained(graph) for variable in variables):
        return others <= given.union(*map(free, request.targets))
    plated = [variable for variable in variables if variable.plates]
    if all(variable.density is not None and variable.symbol in request.given for variable in plated):
        for variable in plated:
            if _count(variable, request) > (MAX_OTHER_DATA if variable.symbol in others else MAX_FINITE_DATA):
                return False
    return others <= given


def _count(variable: Variable, request: Request) -> float:
    size = Mul(*(plate.size for plate in variable.plates))
    value = request.given[variable.symbol]
    if isinstance(value, Expr) and value == variable.symbol:
        value = request.graph.observed.get(value)
    if isinstance(value, Explicit):
        return len(value.args) * len(value.args[0])
    return int(size) if size.is_Integer else len(value) if hasattr(value, "__len__") else inf

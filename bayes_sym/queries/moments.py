"""Expectations, variances and covariances."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from sympy import Add, Expr, S

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import Named, owner, shape
from bayes_sym.algebra.rational import expand, shortest
from bayes_sym.algebra.terms import is_piecewise
from bayes_sym.algebra.tidy import formula, tidy
from bayes_sym.algebra.traversal import free, unfold
from bayes_sym.algebra.words import transpose
from bayes_sym.families.family import Distribution
from bayes_sym.inference import infer
from bayes_sym.inference.request import NoDensity, Request
from bayes_sym.inference.steps import Derivation, Phrase, Step, merged
from bayes_sym.model.functions import describe, multiply
from bayes_sym.numeric.binding import bind
from bayes_sym.queries.declared import declared
from bayes_sym.queries.reading import Query
from bayes_sym.syntax.source import BayesSymError


def answer(request: Request) -> Derivation:
    name, subjects = request.query.name, request.query.subjects
    if name == "E":
        return _mean(request, subjects[0])
    for subject in subjects:
        if shape(subject) and (name in ("SD", "Corr") or shape(subject)[1] != 1):  # type: ignore[index]
            raise BayesSymError(f"{name} does not take {describe(subject)}", hint="ask about its entries")
    if name in ("Var", "Cov"):
        return _covariance(request, subjects[0], subjects[-1])
    variances = [_covariance(_about(request, "Var", subject), subject, subject) for subject in subjects]
    if name == "SD":
        return _joined(request, variances, lambda var: var**S.Half, "the root of the variance")
    parts = [_covariance(_about(request, "Cov", *subjects), *subjects), *variances]
    return _joined(request, parts, lambda cov, a, b: cov / (a * b) ** S.Half, "the definition of correlation")


def _about(request: Request, name: str, *subjects: Expr) -> Request:
    return replace(request, query=Query.of(name, subjects, request.query.given))


def _of_family(request: Request, subject: Expr, moment: str) -> Derivation | None:
    """The declared moment, if the subject is a drawn variable whose distribution has a name."""
    variable = request.graph.variables.get(owner(subject))
    if variable is None or variable.values or variable.density is None or subject in request.given:
        return None
    if free(subject) & request.graph.variables.keys() != {variable.symbol} or variable.jointly:
        return None
    try:
        density = infer(replace(_about(request, "p", subject), targets=(subject,)))
    except NoDensity:
        return None
    return declared(request, density, moment) if isinstance(density.formula, Distribution) else None


def _mean(request: Request, subject: Expr) -> Derivation:
    try:
        return _of_family(request, subject, "mean") or infer(replace(request, weight=subject))
    except BayesSymError:
        if not subject.is_Add:
            raise
    # The terms of a sum may be within reach one by one, as the ends of a range are.
    parts = [_mean(_about(request, "E", part), part) for part in subject.args]
    return _joined(request, parts, Add, "the mean of a sum is the sum of the means")


def _covariance(request: Request, first: Expr, second: Expr) -> Derivation:
    if first == second and (derivation := _of_family(request, first, "variance")):
        return derivation
    formulas = multiply([first, transpose(second)]), first, second
    parts = [_mean(_about(request, "E", part), part) for part in dict.fromkeys(formulas)]
    parts = [parts[list(dict.fromkeys(formulas)).index(part)] for part in formulas]
    reason = "the mean of the product, less the product of the means"
    return _joined(request, parts, lambda both, a, b: both - a * transpose(b), reason)


def _joined(
    request: Request, parts: list[Derivation], combine: Callable[..., Expr], reason: str
) -> Derivation:
    needs = conjuncts(*(need for part in parts for need in part.needs))
    presumes = conjuncts(*(condition for part in parts for condition in part.presumes))
    known = Facts(request.graph.conditions)
    value = combine(*(part.formula for part in parts))
    if value.has(S.ComplexInfinity, S.NaN):
        raise ZeroDivisionError
    facts = known.with_(*needs, *presumes)
    if value.is_commutative and is_piecewise(value):
        value = formula(value, facts, facts)
    # Abbreviations can hide that most of a difference cancels.
    if free(value):
        value = shortest(tidy(own, facts) for own in (value, unfold(value, Named)))
    elif (value := bind(value, {})).is_commutative:
        value = shortest([value, expand(value)])

    def steps() -> Iterator[Step]:
        yield from merged(part.steps for part in parts)
        yield Step(request.query, "=", value, Phrase(reason))

    return Derivation(value, steps, known.prune(needs), presumes)

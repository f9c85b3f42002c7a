"""Probabilities, distributions and expectations in a finite model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sympy import Expr, S, Symbol, Tuple

from bayes_sym.algebra.logic import cases, conjunction
from bayes_sym.algebra.nodes import TRUE, And, Equal, Explicit, Indicator
from bayes_sym.families.family import Tabulated
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.inference.tables import compiled
from bayes_sym.inference.tables.admission import NotFinite, by_tables, is_finite
from bayes_sym.inference.tables.convolution import convolved
from bayes_sym.inference.tables.elimination import Marginal, marginal, possibility, separate
from bayes_sym.inference.tables.entries import quotient
from bayes_sym.inference.tables.explanation import explain
from bayes_sym.inference.tables.factors import Factor
from bayes_sym.inference.tables.moments import termwise, weigh
from bayes_sym.inference.tables.network import Network
from bayes_sym.inference.tables.order import Plan
from bayes_sym.inference.tables.problem import Problem, event, in_order
from bayes_sym.inference.tables.table import Row
from bayes_sym.inference.tables.values import UNDEFINED, Value, add, times, to_expr, to_value, undefined
from bayes_sym.model.members import entries, multiplied_out

FEW_VALUES = 16


class Ratios(NamedTuple):
    """Numerators by the open conditions' and the targets' values, and denominators by the former alone."""

    tops: dict[Row, Value]
    totals: dict[Row, Value]
    rest: Value
    """A factor of both that was left out."""
    network: Network
    plan: Plan


def infer_finite(request: Request) -> Derivation | None:
    """The answer, or None if the request is not one for tables."""
    derive = partial(_derive, has_plates=bool(request.graph.axes))
    if (formula := _in_network(request)) is not None:
        return Derivation(formula, lambda: derive(request, {}).steps)
    return by_tables(request, derive)


def _in_network(request: Request) -> Expr | None:
    """The probability of one state, or a variable's distribution, where a compiled network can give it."""
    match request.targets, request.weight:
        case (), Indicator(args=(Equal(args=(asked, state)),)):
            pass
        case (asked,), S.One:
            state = None
        case _:
            return None
    if request.event != TRUE:
        return None
    found = compiled.weights(request.graph, asked, request.given)
    if not found or not (total := sum(found.values())):
        return None
    if state is None:
        return Tabulated(asked, *(part for own, top in found.items() for part in (own, quotient(top, total))))
    return quotient(found[state], total) if state in found else None


def joint_table(request: Request) -> dict[Row, Expr] | None:
    """The masses that are not zero, by the targets' values. It takes no plates and no open conditions."""
    try:
        problem = Problem.of(convolved(request)[0])
        ratios = _of_weight(problem)
        problem.presumes(ratios.totals, ratios.rest)
        return {tuple(map(to_expr, row)): mass for row, mass in _answers(problem, ratios).items()}
    except NotFinite:
        return None


def _derive(request: Request, seen: Mapping[Symbol, Expr], has_plates: bool) -> Derivation:
    if not request.weight.is_commutative:
        return _of_matrix(request, seen)
    if settled := [target for target in seen if is_finite(request.graph.variables[target])]:
        outcome = Indicator(conjunction(*(Equal(target, seen[target]) for target in settled)))
        targets = tuple(target for target in request.targets if target not in settled)
        request = replace(request, targets=targets, weight=request.weight * outcome)
    written_out = termwise(request)
    problem = Problem.of(written_out or request, seen if has_plates else None)
    if written_out:
        ratios = _of_long_weight(problem)
    elif problem.points or _narrows(request):
        ratios = _of_joint_event(problem)
    else:
        ratios = _of_weight(problem)
    presumes = problem.presumes(ratios.totals, ratios.rest)
    answers = _answers(problem, ratios)
    formula = _as_formula(problem, answers)
    steps = partial(explain, problem, answers, formula, ratios.network, ratios.plan)
    return Derivation(formula, steps, presumes=presumes)


def _answers(problem: Problem, ratios: Ratios) -> dict[Row, Expr]:
    rows = in_order(problem, [*problem.open, *problem.targets], ratios.tops)
    return {row: quotient(ratios.tops[row], ratios.totals[row[: len(problem.open)]]) for row in rows}


def _narrows(request: Request) -> bool:
    """Whether an event is all that is asked, or fixes several variables, or one with many values."""
    if request.targets or not isinstance(request.weight, Indicator):
        return False
    if not request.evidence:
        return True
    (condition,) = request.weight.args
    variable = request.graph.variables.get(condition.args[0]) if isinstance(condition, Equal) else None
    is_wide = variable and variable.density is not None and not 0 < len(variable.values or ()) <= FEW_VALUES
    return isinstance(condition, And) or bool(is_wide)


def _of_matrix(request: Request, seen: Mapping[Symbol, Expr]) -> Derivation:
    """An expectation, entry by entry."""
    weight = multiplied_out(request.weight)
    if request.targets or not isinstance(weight, Explicit):
        raise NotFinite
    found = {entry: _derive(replace(request, weight=entry), seen, False) for entry in entries(weight)}
    formula = Explicit(*(Tuple(*(found[entry].formula for entry in row)) for row in weight.args))
    step = Step(request.query, "=", formula, Phrase("entry by entry, each value times its probability"))
    presumes = dict.fromkeys(condition for part in found.values() for condition in part.presumes)
    return Derivation(formula, lambda: [step], presumes=tuple(presumes))


def _of_weight(problem: Problem) -> Ratios:
    """One elimination gives both sides of the ratio, because it keeps a variable for the weight."""
    network, weight = problem.network, problem.request.weight
    inputs = network.inputs(weight)
    if len(inputs) > 1 or (
        isinstance(weight, Indicator) and inputs and len(network.domain(*inputs)) > FEW_VALUES
    ):
        weight = network.variable_for(weight)
    symbols = [*problem.open, *problem.targets]
    axes = [
        symbol for symbol in dict.fromkeys([*symbols, *network.inputs(weight)]) if symbol in network.numbers
    ]
    linked, apart = separate(network.factors, network.scope(axes))
    rest = possibility(network, apart)
    found = marginal(network, linked, network.scope(axes))
    weight_at, key_at = network.function(weight, axes), network.spread(axes, symbols)
    tops: dict[Row, Value] = {}
    totals: dict[Row, Value] = {}
    for row, mass in found.rows.items():
        key = key_at(row)
        setting = key[: len(problem.open)]
        tops[key] = add(tops.get(key, 0), times(weight_at(row), mass))
        totals[setting] = add(totals.get(setting, 0), mass)
        if tops[key] is UNDEFINED and rest != 0:
            raise undefined(problem.request.weight)
    if problem.is_normalised:  # with parameters, the sum might not show that it is 1
        return Ratios(tops, {(): found.denominator}, 1, network, found.plan)
    return Ratios(tops, totals, rest, network, found.plan)


def _of_joint_event(problem: Problem) -> Ratios:
    """The event as evidence, which leaves fewer rows and cuts the network apart."""
    weight = problem.request.weight
    if weight != 1 and not isinstance(weight, Indicator):
        raise NotFinite
    both = problem.about(conjunction(*weight.args, problem.evidence))
    return _divide(problem, _by_setting(both), _by_setting(problem.evidence_alone()), both.network)


def _of_long_weight(problem: Problem) -> Ratios:
    above = _by_setting(problem, list(weigh(problem.network, problem.request.weight)))
    return _divide(problem, above, _by_setting(problem), problem.network)


def _divide(problem: Problem, above: Marginal, below: Marginal, network: Network) -> Ratios:
    totals = {row: times(mass, above.denominator) for row, mass in below.rows.items()}
    rows = above.rows if problem.targets else totals
    tops = {row: times(above.rows.get(row, 0), below.denominator) for row in rows}
    return Ratios(tops, totals, 1, network, above.plan)


def _by_setting(problem: Problem, more: Sequence[Factor] = ()) -> Marginal:
    """The total of the network's factors and some more, for each row of the open conditions and targets."""
    network, symbols = problem.network, [*problem.open, *problem.targets]
    axes = [symbol for symbol in dict.fromkeys(symbols) if symbol in network.numbers]
    found = marginal(network, [*network.factors, *more], network.scope(axes))
    key_at = network.spread(axes, symbols)
    return found._replace(rows={key_at(row): mass for row, mass in found.rows.items()})


def _as_formula(problem: Problem, answers: dict[Row, Expr]) -> Expr:
    request = problem.request
    if problem.open or problem.points or len(problem.targets) != 1:
        symbols = [*problem.open, *problem.targets]
        return cases((event(symbols, row), answer) for row, answer in answers.items())
    (target,) = problem.targets
    values = request.graph.variables[target].values or [to_expr(value) for (value,) in answers]
    return Tabulated(
        target, *(part for value in values for part in (value, answers.get((to_value(value),), S.Zero)))
    )

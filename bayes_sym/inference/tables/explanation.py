"""The steps: all the arithmetic for a small problem, the order of elimination for a large one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod

from sympy import Add, Dummy, Expr, S

from bayes_sym.algebra.logic import conjunction, conjuncts
from bayes_sym.algebra.nodes import TRUE, Applied, Equal, Indicator, Over, Plus, Times
from bayes_sym.algebra.traversal import free, rewrite, size, unfold, walk
from bayes_sym.inference.steps import Phrase, Step
from bayes_sym.inference.tables.elimination import marginal
from bayes_sym.inference.tables.entries import quotient
from bayes_sym.inference.tables.network import Network
from bayes_sym.inference.tables.order import Plan, Turn
from bayes_sym.inference.tables.problem import Problem, event
from bayes_sym.inference.tables.table import Row, picker
from bayes_sym.inference.tables.values import is_symbolic, to_expr
from bayes_sym.syntax.source import BayesSymError

# What is still small enough to work by hand.
MAX_VARIABLES = 8
MAX_OUTCOMES = 1000
MAX_ROWS = 20_000
MAX_ANSWERS = 8
MAX_FACTORS = 40
MAX_NAMED_FACTORS = 12
MAX_LISTED = 30
"""The variables named in an order of elimination."""


class _TooLong(Exception):
    """The arithmetic would not fit on a page."""


def explain(
    problem: Problem, answers: dict[Row, Expr], formula: Expr, network: Network, plan: Plan
) -> list[Step]:
    if network.effort.products <= MAX_ROWS:
        with suppress(_TooLong):
            return _spelled(_by_hand(problem, answers, formula), problem.request.query)
    return _spelled(_by_elimination(problem, formula, network, plan), problem.request.query)


def _probability(subject: Expr, given: Expr = TRUE) -> Expr:
    return Applied.of("p", conjuncts(subject), conjuncts(given))


def _spelled(steps: Iterable[Step], query: Expr) -> list[Step]:
    """With `P` for `p`, if the query has it."""

    def rule(part: Expr) -> Expr:
        return Applied(query.args[0], *part.args[1:]) if type(part) is Applied and part.name == "p" else part

    if not (isinstance(query, Applied) and query.name == "P"):
        return list(steps)
    return [replace(s, left=s.left and rewrite(s.left, rule), right=rewrite(s.right, rule)) for s in steps]


def _observed(problem: Problem) -> list[Expr]:
    return [
        symbol if value == symbol else Equal(symbol, value)
        for symbol, value in problem.formulas.items()
        if symbol not in problem.points
    ]


def _by_elimination(problem: Problem, formula: Expr, network: Network, plan: Plan) -> Iterator[Step]:
    request = problem.request
    given = conjunction(*problem.open, *_observed(problem), problem.evidence)
    weight = request.weight
    asked = (
        conjunction(*request.targets)
        if weight == 1
        else weight.args[0]
        if isinstance(weight, Indicator)
        else None
    )
    reason = Phrase("multiply the factors")
    if plan.turns:
        turns = in_turn(network, plan.turns)
        words = f"sum out {turns.template}"
        if plan.rows >= MAX_OUTCOMES:
            words += f"; the largest table has about {float(f'{plan.rows:.2g}'):,.0f} rows"
        reason = Phrase(words, *turns.formulas)
    if any(isinstance(variable.symbol, Dummy) for variable in problem.variables):
        reason = Phrase(f"add the independent terms by convolution, then {reason.template}", *reason.formulas)
    if asked is not None and given != TRUE and len(conjuncts(asked, given)) <= MAX_VARIABLES:
        ratio = Over(_probability(conjunction(asked, given)), _probability(given))
        yield Step(request.query, "=", ratio, Phrase(f"product rule; {reason.template}", *reason.formulas))
        yield Step(None, "=", formula)
    else:
        yield Step(request.query, "=", formula, reason)


def in_turn(network: Network, order: Sequence[Turn]) -> Phrase:
    """The model's own variables in an order of elimination."""
    named = [s for s in (network.symbols[turn.variable] for turn in order) if not isinstance(s, Dummy)]
    words = ", ".join(["{}"] * len(named[:MAX_LISTED])) or "what is left"
    if len(named) > MAX_LISTED:
        words += f" and {len(named) - MAX_LISTED:,} more"
    if len(named) > 1:
        words += " in turn"
    if len(named) < len(order):
        words += ", through partial results"
    return Phrase(words, *named[:MAX_LISTED])


@dataclass(frozen=True)
class _Total:
    """A probability as a sum over outcomes, each a product of the model's factors."""

    names: list[list[Expr]]
    numbers: list[list[Expr]]
    over: list[Expr]
    value: Expr

    @property
    def arithmetic(self) -> Expr:
        terms = list(map(tuple, self.numbers))
        if sum(map(len, terms)) > MAX_NAMED_FACTORS:
            terms = [term if count == 1 else (S(count), *term) for term, count in Counter(terms).items()]
        if sum(max(size(factor) // 3, 1) for term in terms for factor in term) > MAX_FACTORS:
            raise _TooLong
        return _written(terms)

    def steps(self, left: Expr) -> Iterator[Step]:
        rule = Phrase("product rule")
        if self.over:
            rule = Phrase(f"sum over {', '.join(['{}'] * len(self.over))}, and the product rule", *self.over)
        lines: list[tuple[Expr, Phrase | None]] = [(self.arithmetic, rule), (self.value, None)]
        if 0 < sum(map(len, self.names)) <= MAX_NAMED_FACTORS and _written(self.names) != left:
            lines[:1] = (_written(self.names), rule), (self.arithmetic, Phrase("the model's probabilities"))
        elif not self.over and len(self.names) == 1 == len(self.names[0]):
            lines[0] = self.arithmetic, Phrase("from the model")
        return _chain(left, lines)


def _written(terms: Sequence[Sequence[Expr]]) -> Expr:
    def joined(kind: Callable[..., Expr], parts: Sequence[Expr], empty: Expr) -> Expr:
        return kind(*parts) if len(parts) > 1 else parts[0] if parts else empty

    return joined(Plus, [joined(Times, term, S.One) for term in terms], S.Zero)


def _chain(left: Expr, lines: Sequence[tuple[Expr, Phrase | None]]) -> Iterator[Step]:
    """Less any line that only repeats or reorders the one before it."""
    kept = [lines[0]]
    for right, reason in lines[1:]:
        previous, why = kept[-1]
        if right == previous or (
            free(right) and unfold(previous) == right and _numbers(previous) <= _numbers(right)
        ):
            kept[-1] = right, why
        else:
            kept.append((right, reason))
    return (Step(None if place else left, "=", *line) for place, line in enumerate(kept))


def _numbers(expr: Expr) -> set[Expr]:
    return {part for part in walk(expr) if part.is_Rational}


def _total(problem: Problem, condition: Expr) -> _Total:
    network = replace(problem, targets=[]).about(condition).network
    drawn = list(network.densities)
    if any(variable.parents for variable in drawn):  # the likelihood stands before the prior
        drawn.reverse()
    outcomes = prod(len(network.domain(variable.symbol)) for variable in drawn)
    if outcomes > MAX_OUTCOMES or not all(variable.proper and not variable.jointly for variable in drawn):
        raise _TooLong
    others = [factor for factor in network.factors if factor not in network.densities.values()]
    if any(factor.formulas for factor in others):
        raise _TooLong
    symbols, axes = network.symbols, range(len(network.symbols))
    try:
        joint = marginal(network, network.factors, axes).rows
    except BayesSymError:  # such as an undefined row that the query itself rules out
        raise _TooLong from None
    tables = [(factor, factor.rows()) for factor in map(network.densities.__getitem__, drawn)]
    names, numbers = [], []
    ranks = [{value: rank for rank, value in enumerate(network.domains[axis])} for axis in axes]
    for row in sorted(joint, key=lambda row: list(map(dict.__getitem__, ranks, row, strict=False))):
        values = network.fixed | dict(zip(symbols, row, strict=True))
        states = {s: s if (value := to_expr(v)) == s else Equal(s, value) for s, v in values.items()}
        names.append([Applied.of("p", [states[v.symbol]], [states[p] for p in v.parents]) for v in drawn])
        numbers.append([quotient(rows[picker(axes, f.scope)(row)], f.denominator) for f, rows in tables])
    over = [variable.symbol for variable in network.densities if variable.symbol in network.numbers]
    return _Total(names, numbers, over, quotient(Add(*map(prod, numbers)), 1))


def _by_hand(problem: Problem, answers: dict[Row, Expr], formula: Expr) -> Iterator[Step]:
    request, width = problem.request, len(problem.open)
    if len(problem.variables) > MAX_VARIABLES or len(answers) > MAX_ANSWERS or problem.points:
        raise _TooLong
    if any(isinstance(variable.symbol, Dummy) for variable in problem.variables):
        raise _TooLong
    weight, whole = request.weight, not problem.open and not request.targets
    if request.targets and weight != 1:
        raise _TooLong
    for setting in dict.fromkeys(row[:width] for row in answers):
        condition = conjunction(event(problem.open, setting), problem.evidence)
        given = conjunction(*_observed(problem), condition)
        if request.targets:
            asked = {
                event(request.targets, row[width:]): a for row, a in answers.items() if row[:width] == setting
            }
            yield from _probabilities(problem, asked, condition, given)
        elif isinstance(weight, Indicator):
            left = request.query if whole else None
            yield from _probabilities(problem, {weight.args[0]: answers[setting]}, condition, given, left)
        else:
            left = request.query if whole else Applied.of("E", [weight], conjuncts(given))
            yield from _expectation(problem, left, answers[setting], condition)
    if not whole:
        yield Step(request.query, "=", formula)


def _probabilities(
    problem: Problem, asked: dict[Expr, Expr], condition: Expr, given: Expr, query: Expr | None = None
) -> Iterator[Step]:
    """The probabilities of some events, which are known already, given one condition."""
    lefts = {subject: _probability(subject, given) if query is None else query for subject in asked}
    tops = {subject: _total(problem, conjunction(subject, condition)) for subject in asked}
    if given == TRUE:
        for subject, left in lefts.items():
            yield from tops[subject].steps(left)
        return
    first, evidence = next(iter(asked)), _total(problem, condition)
    causes = {variable.symbol for variable in problem.request.graph.ancestors(free(given))}
    if free(first) & problem.request.asked <= causes - free(given) and tops[first].value != 0:
        ratio = Over(Times(_probability(given, first), _probability(first)), _probability(given))
        yield Step(lefts[first], "=", ratio, Phrase("Bayes' theorem"))
    else:
        ratio = Over(_probability(conjunction(first, given)), _probability(given))
        yield Step(lefts[first], "=", ratio, Phrase("product rule"))
    yield from evidence.steps(_probability(given))
    for subject, top in tops.items():
        above = top.arithmetic
        if len(top.numbers) > 2:
            yield from top.steps(_probability(conjunction(subject, given)))
            above = top.value
        yield from _chain(lefts[subject], [(Over(above, evidence.value), None), (asked[subject], None)])


def _expectation(problem: Problem, left: Expr, answer: Expr, condition: Expr) -> Iterator[Step]:
    weight = problem.request.weight
    network = replace(problem, evidence=condition).network
    axes = network.inputs(weight)
    masses = marginal(network, network.factors, network.scope(axes)).rows
    if len(masses) > MAX_FACTORS // 2 or any(map(is_symbolic, masses.values())):
        raise _TooLong
    value_at, total = network.function(weight, axes), sum(masses.values())
    terms = [(to_expr(value_at(row)), quotient(mass, total)) for row, mass in masses.items()]
    yield from _chain(left, [(_written(terms), Phrase("each value times its probability")), (answer, None)])

"""Which decision is best: `decide`, `regions` and `boundary`; and the posterior as a `logistic` function."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from sympy import Add, Expr, S, Tuple, log

from bayes_sym.algebra.logic import cases, conjunction, conjuncts, disjunction
from bayes_sym.algebra.nodes import FALSE, Over, Plus, Points
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.terms import exponential
from bayes_sym.algebra.traversal import substitute
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.numeric.line import EVERYWHERE
from bayes_sym.numeric.nodes import Switches, WholeSwitches
from bayes_sym.queries.decisions import explanation
from bayes_sym.queries.decisions.comparisons import Comparisons, log_odds, supports
from bayes_sym.queries.decisions.intervals import Intervals
from bayes_sym.queries.decisions.posing import chosen
from bayes_sym.queries.decisions.problem import Problem
from bayes_sym.syntax.source import BayesSymError

MAX_LISTED = 64
"""With up to this many settings of the finite features, each has its own line in a rule."""


def decide(problem: Problem) -> Derivation:
    """With parameters, one inequality says more than the cases of its solution."""
    return _rule(problem, solving=not problem.has_parameters)


def regions(problem: Problem) -> Derivation:
    return _rule(problem, solving=True)


def _rule(problem: Problem, solving: bool) -> Derivation:
    notes: list[Phrase] = []

    def of(part: Problem) -> Mapping[Expr, Expr]:
        if solving and part.is_line:
            with suppress(Unsolved):
                found = (intervals := Intervals(part)).regions()
                notes.extend(intervals.notes())
                return found
        if solving and 1 < part.cell_count <= MAX_LISTED:
            cells = [(setting, of(cell)) for setting, cell in part.cells()]
            return {d: disjunction(*(conjunction(at, own[d]) for at, own in cells)) for d in part.losses}
        comparisons = Comparisons(entries := part.by_entries())
        notes.extend(comparisons.notes() if part is problem else ())
        return {d: substitute(own, entries.written) for d, own in comparisons.regions().items()}

    pieces = [(region, decision) for decision, region in of(problem).items() if region != FALSE]
    formula = pieces[0][1] if len(pieces) == 1 else cases(pieces)

    def steps() -> Iterator[Step]:
        yield from explanation.comparing(problem, solving)
        yield Step(problem.request.query, "=", formula, Phrase("the decision with the least expected loss"))

    return Derivation(formula, steps, presumes=_possible(problem), notes=tuple(notes))


def _possible(problem: Problem) -> tuple[Expr, ...]:
    """The features lie in the support of some class."""
    return conjuncts(disjunction(*supports(problem)))


def boundary(problem: Problem) -> Derivation:
    if not problem.features:
        hint = "name a feature after the bar, and give it no value"
        raise BayesSymError("a boundary lies between values of a feature, and there is none", hint=hint)
    if (
        any(feature.kind == "other" and feature.values for feature in problem.features)
        and not problem.features[1:]
    ):
        raise BayesSymError(
            f"the values of {problem.symbols[0]} have no order, so there is no boundary",
            hint="ask for the regions",
        )
    notes: list[Phrase] = []
    formula = (_points if len(problem.features) == 1 and problem.features[0].kind != "other" else _equations)(
        problem, notes
    )

    def steps() -> Iterator[Step]:
        yield from explanation.comparing(problem, solving=True)
        yield Step(problem.request.query, "=", formula, Phrase("where the best decision changes"))

    return Derivation(formula, steps, notes=tuple(notes))


def _points(problem: Problem, notes: list[Phrase]) -> Expr:
    ((symbol, kind, _),) = problem.features
    if kind == "count":
        notes.append(Phrase("{} is a whole number: each point is the first with the new decision", symbol))
    try:
        found = (intervals := Intervals(problem)).boundary()
    except Unsolved:
        if problem.is_unspecified:
            return _equations(problem, notes)
        notes.append(Phrase("no formula gives these points; they are found once the parameters have values"))
        rivals = Tuple(Add(*problem.weights), *problem.expected)
        return (WholeSwitches if kind == "count" else Switches)(rivals, symbol, *EVERYWHERE)
    notes += intervals.notes()
    return found


def _equations(problem: Problem, notes: list[Phrase]) -> Expr:
    if len(set(supports(problem))) > 1:
        notes.append(
            Phrase("the classes have different supports, and the decision may change at their edges too")
        )
    entries = problem.by_entries()
    found = substitute(Comparisons(entries).boundary(), entries.written)
    return Points() if found == FALSE else found


def logistic(problem: Problem) -> Derivation:
    """`1 / (1 + Σ exp(-a))`, with the log odds `a` against each other class."""
    if not problem.features:
        raise BayesSymError(
            "the log odds are a function of features, and there is none", hint="name one after the bar"
        )
    truth = problem.classes[0] if (asked := chosen(problem.request)) is None else asked
    entries, odds = problem.by_entries(), []
    ours = entries.weights[problem.classes.index(truth)]
    for other, theirs in zip(problem.classes, entries.weights, strict=True):
        if other != truth and theirs != 0:
            if (value := log_odds(entries, ours, theirs)) is None:
                if len(set(supports(problem))) > 1 or ours == 0:
                    message = f"the log odds of {truth} against {other} are infinite for some values"
                    raise BayesSymError(message, hint=f"ask for P({problem.subject} = {truth} | ...)")
                value = log(Over(ours, theirs), evaluate=False)
            odds.append(
                (other, problem.name("a", substitute(value, entries.written), len(problem.classes) > 2))
            )
    formula = Over(S.One, Plus(S.One, *(exponential(-own) for _, own in odds))) if odds else S.One

    def steps() -> Iterator[Step]:
        yield from explanation.weights(problem)
        yield from explanation.odds(problem, truth, odds, formula)

    return Derivation(formula, steps, presumes=_possible(problem))

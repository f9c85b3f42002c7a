"""The steps of a decision. None is laid out until someone asks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from sympy import Add, Expr, Mul, S, Tuple, log

from bayes_sym.algebra.nodes import FALSE, TRUE, Applied, AtMost, Equal, Named, Over, Plus, Times
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.traversal import size, substitute, walk
from bayes_sym.inference.steps import Phrase, Step
from bayes_sym.queries.decisions.comparisons import discriminant, relation
from bayes_sym.queries.decisions.intervals import Intervals
from bayes_sym.queries.decisions.problem import Problem
from bayes_sym.queries.decisions.rates import Rates

MAX_COMPARED = 4
"""With more decisions, the comparisons of all their pairs are not shown."""
MAX_LISTED = 8
"""So many settings of finite features are shown one by one."""
MAX_SHOWN = 60
"""The size of a region that is still written inside `P(...)`."""


def _joint(problem: Problem, truth: Expr) -> Expr:
    subjects = [Equal(problem.subject, truth), *problem.symbols]
    return Applied.of("p" if problem.features else "P", subjects, problem.data)


def _shown(*factors: Expr) -> Expr:
    kept = [factor for factor in factors if factor != 1]
    return Times(*kept) if len(kept) > 1 else Mul(*kept)


def _added(parts: Sequence[Expr]) -> Expr:
    return Plus(*parts) if len(parts) > 1 else Add(*parts)


def weights(problem: Problem) -> Iterator[Step]:
    reason = "the prior times the class's density" if problem.generative else "the product rule"
    for truth, prior, density in zip(problem.classes, problem.priors, problem.densities, strict=True):
        yield Step(
            _joint(problem, truth), "=", _shown(prior, density), Phrase(reason) if problem.features else None
        )


def comparing(problem: Problem, solving: bool) -> Iterator[Step]:
    """For each pair of decisions, where the first costs no more than the second."""
    if problem.features or not problem.sources[0].steps:
        yield from weights(problem)
    if not problem.features:
        for made, losses in problem.losses.items():
            parts = [_shown(*pair) for pair in zip(losses, problem.priors, strict=True) if 0 not in pair]
            yield Step(
                expected_loss(problem, made), "=", _added(parts), Phrase("each loss times its probability")
            )
            if (value := problem.weighed(losses)) != _added(parts):
                yield Step(None, "=", value)
        return
    entries = problem.by_entries()
    for pair in combinations(problem.losses, 2) if len(problem.losses) <= MAX_COMPARED else ():
        sides: tuple[list[Expr], list[Expr]] = [], []
        for truth, saving in zip(problem.classes, problem.savings(*pair), strict=True):
            is_cost = saving.could_extract_minus_sign()
            sides[not is_cost].extend(
                [_shown(-saving if is_cost else saving, _joint(problem, truth))] * (saving != 0)
            )
        costs_less = AtMost(*(expected_loss(problem, made) for made in pair))
        yield Step(
            costs_less,
            "iff",
            AtMost(*map(_added, sides)),
            Phrase("write out the losses; the evidence cancels"),
        )
        gain = discriminant(entries, *pair)
        if gain != entries.weighed(problem.savings(*pair)):
            compared = substitute(relation(entries, gain, AtMost), entries.written)
            yield Step(None, "iff", compared, Phrase("take logs, and collect the terms"))
        if solving and problem.is_line:
            with suppress(Unsolved):
                solved = Intervals(
                    replace(problem, losses={made: problem.losses[made] for made in pair})
                ).regions()
                yield Step(
                    None,
                    "iff",
                    solved[pair[0]],
                    Phrase("solve for {}", problem.written.get(problem.symbols[0], problem.symbols[0])),
                )
        yield from _abbreviations(gain)
    if (
        all(own.values for own in problem.features)
        and problem.cell_count <= MAX_LISTED
        and not problem.is_line
    ):
        for setting, cell in problem.cells():
            joints = (
                Applied.of("P", [Equal(problem.subject, own), setting], problem.data)
                for own in problem.classes
            )
            yield Step(Tuple(*joints), "=", Tuple(*cell.weights))


def expected_loss(problem: Problem, decision: Expr) -> Expr:
    return Applied.of("R", [decision], problem.request.query.given)


def _abbreviations(formula: Expr) -> Iterator[Step]:
    return (Step(part, "=", part.definition) for part in walk(formula) if isinstance(part, Named))


def adding(
    problem: Problem,
    rates: Rates,
    losses: Mapping[Expr, Sequence[Expr]] | None,
    formula: Expr,
    reason: Phrase,
) -> Iterator[Step]:
    query = problem.request.query
    if losses is None or not problem.features or not problem.generative or len(problem.losses) > MAX_COMPARED:
        yield Step(
            query,
            "=",
            formula,
            reason if problem.features or losses is not problem.losses else Phrase("the least expected loss"),
        )
        return
    regions, parts = _regions(problem), []
    for place, truth in enumerate(problem.classes):
        for made, own in losses.items():
            if own[place] != 0 and problem.priors[place] != 0 and regions[made] != FALSE:
                rate = Applied.of("P", [regions[made]], [Equal(problem.subject, truth), *problem.data])
                parts.append(
                    _shown(own[place], problem.priors[place], S.One if regions[made] == TRUE else rate)
                )
                if regions[made] != TRUE:
                    yield Step(
                        rate,
                        "=",
                        rates.total({(place, made): S.One}),
                        Phrase("where the decision is {}", made),
                    )
    yield Step(query, "=", _added(parts), reason)
    yield Step(None, "=", formula)


def _regions(problem: Problem) -> dict[Expr, Expr]:
    """Written out if they are short, and else by name."""
    if problem.is_line:
        with suppress(Unsolved):
            if max(map(size, (found := Intervals(problem).regions()).values())) <= MAX_SHOWN:
                return found
    rule = Applied.of("decide", [problem.subject], problem.request.query.given)
    return {made: Equal(rule, made) for made in problem.losses}


def odds(
    problem: Problem, truth: Expr, against: Sequence[tuple[Expr, Named]], formula: Expr
) -> Iterator[Step]:
    for other, named in against:
        ratio = Over(_joint(problem, truth), _joint(problem, other))
        yield Step(named, "=", log(ratio, evaluate=False), Phrase("the log odds"))
        yield Step(None, "=", named.definition, Phrase("collect the terms"))
        yield from _abbreviations(named.definition)
    posterior = Applied.of("P", [Equal(problem.subject, truth)], problem.request.query.given)
    everything = Plus(*(_joint(problem, own) for own in problem.classes))
    yield Step(posterior, "=", Over(_joint(problem, truth), everything), Phrase("Bayes' theorem"))
    yield Step(None, "=", formula, Phrase("divide by the numerator"))

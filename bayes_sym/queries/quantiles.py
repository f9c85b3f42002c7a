"""Quantiles, the median, and the equal-tailed credible interval."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from sympy import Dummy, Expr, S, Symbol, Tuple, ceiling

from bayes_sym.algebra.logic import cases, conjunction
from bayes_sym.algebra.nodes import AtMost, Indicator, Label, Less, Max, Root, owner
from bayes_sym.algebra.rational import simplify
from bayes_sym.algebra.regions import regions, settle
from bayes_sym.algebra.solving import Unsolved, roots
from bayes_sym.algebra.terms import extreme
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.families.family import Distribution
from bayes_sym.inference import infer
from bayes_sym.inference.recognition import ends
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.inference.tables import joint_table
from bayes_sym.numeric.binding import worked_out
from bayes_sym.numeric.evaluate import holds
from bayes_sym.queries.declared import known_of
from bayes_sym.queries.reading import QUANTILES, Query
from bayes_sym.syntax.source import BayesSymError

MAX_DOUBLINGS = 64


def answer(request: Request) -> Derivation:
    query = request.query
    split = len(query.given) - QUANTILES[query.name]
    conditions, level = query.given[:split], query.given[-1] if query.given[split:] else S.Half
    levels = [(1 - level) / 2, (1 + level) / 2] if query.name == "interval" else [level]
    function = _Cumulative(request, query.subjects[0], conditions)
    values = list(map(function.inverse, levels))
    value = Tuple(*values) if values[1:] else values[0]

    def steps() -> Iterator[Step]:
        yield from function.source.steps
        reason = "where the distribution function reaches " + " and ".join(["{}"] * len(levels))
        yield Step(query, "=", value, Phrase(reason, *levels))

    return replace(function.source, formula=value, explain=steps)


class _Cumulative:
    """The distribution function of a variable or a formula, at `point`."""

    def __init__(self, request: Request, subject: Expr, conditions: tuple[Expr, ...]) -> None:
        variables = request.graph.variables
        self.point: Symbol = Dummy("q")
        self.variable = variables.get(owner(subject))
        sources = [variables[symbol] for symbol in free(subject) & variables.keys()]
        if any(isinstance(value, Label) for source in sources for value in source.values or ()):
            raise BayesSymError(f"the values of {subject} have no order", hint="ask for its mode")
        if subject in request.given or not sources:
            raise BayesSymError(f"{subject} is not random here", hint="name a variable that is not given")
        self.discrete = all(source.discrete for source in sources)
        density = replace(request, query=Query.of("p", [subject], conditions), targets=(subject,))
        self.table = joint_table(density) if self.discrete and self.variable else None
        self.source = infer(density) if self.variable else Derivation(S.Zero)
        found = self.source.formula
        self.named = found if isinstance(found, Distribution) and found.family.cdf is not None else None
        if self.named is None:
            event = AtMost(subject, self.point)
            self.source = infer(
                replace(request, query=Query.of("P", [event], conditions), weight=Indicator(event))
            )
        self.facts = known_of(request, self.source)

    @cached_property
    def span(self) -> tuple[Expr, Expr]:
        if self.named is None:
            return S.NegativeInfinity, S.Infinity
        lows, highs = ([self.named.fill(end) for end in side] for side in ends(self.named.family))
        return extreme(Max, lows, self.facts), -extreme(Max, [-high for high in highs], self.facts)

    def at(self, point: Expr) -> Expr:
        if self.named is None:
            return substitute(self.source.formula, {self.point: point})
        return self.named.fill(self.named.family.cdf, point)

    def inverse(self, level: Expr) -> Expr:
        named = self.named
        if self.discrete:
            return self._first_reaching(level)
        if named is not None and named.family.quantile is not None:
            value = settle(named.fill(named.family.quantile, level), self.facts, None, [])
            return tidy(value, self.facts) if free(value) else worked_out(value)
        if named is not None and level == S.Half and named.family.is_symmetric:
            return named.fill(named.family.mode)
        solved = self._solved(level)
        return Root(self.at(self.point) - level, self.point, *self.span) if solved is None else solved

    def _solved(self, level: Expr) -> Expr | None:
        with suppress(Unsolved):
            for conditions, part in regions(self.at(self.point), self.facts, frozenset({self.point})):
                inside = self.facts.with_(*conditions)
                for root, condition in (
                    roots(part - level, self.point, inside) if self.point in free(part) else ()
                ):
                    if self.facts.decide(substitute(conjunction(condition, *conditions), {self.point: root})):
                        return simplify(root)
        return None

    def _first_reaching(self, level: Expr) -> Expr:
        """The least value at which the distribution function is at or above the level."""
        low, high = self.span
        if free(self.at(self.point) - level) - {self.point}:
            if self.variable is not None and self.variable.values:
                values = sorted(self.variable.values)
                below = [conjunction(), *(Less(self.at(value), level) for value in values[:-1])]
                above = [*(AtMost(level, self.at(value)) for value in values[:-1]), conjunction()]
                return cases(zip(map(conjunction, below, above, strict=True), values, strict=True))
            if self.named is None:
                raise BayesSymError(
                    "no formula was found for this quantile", hint="give numbers for the parameters"
                )
            return ceiling(Root(self.at(self.point) - level, self.point, low - 1, high), evaluate=False)

        def reached(value: Expr) -> bool:
            if not low <= value < high:
                return bool(value >= high)
            if (verdict := holds(AtMost(level, self.at(value)), {})) is None:
                raise BayesSymError(f"it cannot be told whether the quantile lies below {value}")
            return verdict

        if self.table is not None:
            return next(value for value in sorted(row[0] for row in self.table) if reached(value))
        reach = next(
            (S(2) ** n for n in range(MAX_DOUBLINGS) if reached(S(2) ** n) and not reached(-(S(2) ** n))),
            None,
        )
        if reach is None:
            raise BayesSymError(f"this quantile lies beyond 2^{MAX_DOUBLINGS}")
        before, after = -reach, reach
        while after - before > 1:
            middle = (before + after) // 2
            before, after = (before, middle) if reached(middle) else (middle, after)
        if self.named is None and reached(after - S.One / 10**30):
            raise BayesSymError("no formula was found for this quantile", hint="scale it to whole numbers")
        return after

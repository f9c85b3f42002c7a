"""The best decision along one number: intervals with exact ends, in each case of the parameters."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise

from sympy import Add, Expr, Tuple

from bayes_sym.algebra.logic import between, cases, conjunction, disjunction
from bayes_sym.algebra.nodes import TRUE, AtMost, Cases, Equal, Less, Points
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.traversal import free, size, substitute
from bayes_sym.inference.steps import Phrase
from bayes_sym.numeric.arithmetic import Undefined
from bayes_sym.numeric.binding import bind
from bayes_sym.numeric.cases import Case, Tree, explore
from bayes_sym.numeric.line import EVERYWHERE, Line, Run, mapped
from bayes_sym.numeric.signs import Solver
from bayes_sym.queries.decisions.problem import Problem

MAX_WRITTEN = 12


class Intervals:
    """What is read from it raises `Unsolved` if the parameters leave too much open."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.decisions = problem, list(problem.losses)
        self.variable, kind, _ = problem.features[-1]
        self.solver = Solver(self.variable, kind == "count", self._discriminant)
        self._ties: list[Run] = []
        self.total = Add(*problem.weights)
        if problem.is_unspecified:
            raise Unsolved

    def _discriminant(self, value: Expr) -> Expr:
        return value if free(value) & {*self.problem.symbols} else self.problem.name("d", value)

    def abbreviated(self, end: Expr) -> Expr:
        """A name for a long threshold that has parameters."""
        is_long = free(end) and size(end) > MAX_WRITTEN and not free(end) & {*self.problem.symbols}
        return self.problem.name("t", end, numbered=True) if is_long else end

    def each_case(self, work: Callable[[Line, list[Run]], Expr]) -> Tree[Expr]:
        """The runs' values are the places of the best decisions."""

        def solved(case: Case) -> Expr:
            line = self.solver.line(case)
            runs = line.least(self.total, self.problem.expected)
            self._ties = [run for run in runs if len(run.value) > 1]
            return work(line, runs)

        tree = explore(solved, self.problem.known)
        self._ties *= not tree.branches
        return tree

    def formula(self, work: Callable[[Line, list[Run]], Expr]) -> Expr:
        return cases((condition, value) for value, condition in self.each_case(work).grouped().items())

    def boundary(self) -> Expr:
        tree = self.each_case(lambda line, runs: Tuple(*line.switches(runs)))
        points = dict.fromkeys(point for found in tree for point in found)
        conditions = {point: tree.where(lambda found, point=point: point in found) for point in points}  # type: ignore[misc]
        return Points(*(point if own == TRUE else Cases(own, point) for point, own in conditions.items()))

    def regions(self) -> dict[Expr, Expr]:
        found = self.each_case(self._regions).grouped()
        return {
            decision: disjunction(*(conjunction(condition, own[place]) for own, condition in found.items()))
            for place, decision in enumerate(self.decisions)
        }

    def _regions(self, line: Line, runs: list[Run]) -> Expr:
        runs = mapped(runs, lambda places: places[:1])
        parts: list[list[Expr]] = [[] for _ in self.decisions]
        owners = [(), *(self._owner(line, *pair) for pair in pairwise(runs)), ()]
        for (low, high, places), first, last in zip(runs, owners, owners[1:], strict=False):
            if line.discrete:
                ends = (
                    [Equal(self.variable, low)]
                    if high - low == 1
                    else [between(low, self.variable, high - 1)]
                )
            else:
                ends = [(AtMost if first == places else Less)(low, self.variable)] * (low not in EVERYWHERE)
                ends += [(AtMost if last == places else Less)(self.variable, high)] * (high not in EVERYWHERE)
            for place in places:
                parts[place].append(conjunction(*ends))
        return Tuple(*(disjunction(*own) for own in parts))

    def _owner(self, line: Line, before: Run, after: Run) -> tuple[int, ...]:
        """The decision at the point between two runs. Only at a support's edge is that no tie."""
        point, sides = before.high, sorted(filter(None, (before.value, after.value)))
        edges = (run.high for run in line.split(Tuple(self.total, *self.problem.expected), *EVERYWHERE))
        if len(sides) == 2 and not line.discrete and point in edges:
            with suppress(Undefined, Unsolved, ZeroDivisionError):
                first, second = (self.problem.expected[place] for (place,) in sides)
                ((_, _, gap),) = line.split(
                    bind(substitute(first - second, {self.variable: point}), {}), *EVERYWHERE
                )
                return sides[line.case.sign(gap) > 0]  # type: ignore[no-any-return]
        return sides[0] if sides else ()

    def notes(self) -> Iterator[Phrase]:
        """After an answer has been read."""
        if not self.solver.is_certain:
            yield Phrase(
                "the points where the decision changes come from a search, which may have missed some"
            )
        for low, high, places in self._ties:
            tied = Points(*(self.decisions[place] for place in places))
            where = between(low, self.variable, high, Less)
            if where == TRUE:
                yield Phrase("the decisions {} cost the same everywhere", tied)
            else:
                yield Phrase("the decisions {} cost the same where {}", tied, where)

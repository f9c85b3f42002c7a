"""The real line, or the whole numbers, cut into runs on which a formula keeps one form or one sign."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from sympy import Expr, S, Symbol, Tuple, ceiling, floor

from bayes_sym.algebra import nodes
from bayes_sym.algebra.facts import Facts, gap
from bayes_sym.algebra.logic import between
from bayes_sym.algebra.nodes import AtMost, Equal, Less, Unequal
from bayes_sym.algebra.regions import PIECEWISE, branches
from bayes_sym.algebra.solving import Unsolved, is_bound
from bayes_sym.algebra.traversal import CACHE_SIZE, free, rebuild
from bayes_sym.numeric.binding import compute
from bayes_sym.numeric.cases import Case

EVERYWHERE = S.NegativeInfinity, S.Infinity


class Run(NamedTuple):
    """Of the whole numbers, a run holds `low` and not `high`. Of the reals, its ends do not matter."""

    low: Expr
    high: Expr
    value: Any


def joined(runs: Iterable[Run]) -> list[Run]:
    """With neighbours of one value as one run."""
    result: list[Run] = []
    for run in runs:
        if result and result[-1].value == run.value:
            run = run._replace(low=result.pop().low)
        result.append(run)
    return result


def mapped(runs: Iterable[Run], function: Callable[[Any], Any]) -> list[Run]:
    return joined(run._replace(value=function(run.value)) for run in runs)


@lru_cache(CACHE_SIZE)
def _is_piecewise(expr: Expr, variable: Symbol) -> bool:
    if isinstance(expr, (nodes.Cases, nodes.Indicator)):
        return True
    if isinstance(expr, nodes.Defined) and variable in free(expr):
        return _is_piecewise(expr.definition, variable)
    if isinstance(expr, (nodes.Abs, nodes.Max, nodes.Min)) and variable in free(expr):
        return True
    if isinstance(expr, (nodes.Binder, nodes.Named)):
        return False
    if isinstance(expr, nodes.Defined):
        return _is_piecewise(expr.definition, variable)
    return any(_is_piecewise(part, variable) for part in expr.args)


class Line:
    """`signs` says where a smooth formula is positive (1), zero throughout (0), or neither (-1)."""

    def __init__(
        self, variable: Symbol, discrete: bool, case: Case, signs: Callable[..., Iterable[Run]]
    ) -> None:
        self.variable, self.discrete, self.case, self._signs = variable, discrete, case, signs
        self._done: dict[tuple[Expr, ...], list[Run]] = {}

    def within(self, low: Expr, high: Expr) -> Expr:
        if self.discrete:
            return nodes.And(nodes.Whole(self.variable), between(low, self.variable, high - 1))
        return between(low, self.variable, high, Less)

    def clipped(self, runs: Iterable[Run], low: Expr, high: Expr) -> list[Run]:
        compare, kept = self.case.compare, list[Run]()
        for run in runs:
            if kept or compare(run.high, low) > 0:
                is_last = compare(run.high, high) >= 0
                kept.append(Run(run.low if kept else low, high if is_last else run.high, run.value))
                if is_last:
                    break
        return kept

    def split(self, expr: Expr, low: Expr, high: Expr) -> list[Run]:
        """The smooth formula that a piecewise one is on each run."""
        if not _is_piecewise(expr, self.variable):
            return [Run(low, high, expr)]
        if (key := (expr, low, high)) not in self._done:
            self._done[key] = joined(self._split(expr, low, high))
        return self._done[key]

    def _split(self, expr: Expr, low: Expr, high: Expr) -> Iterable[Run]:
        if isinstance(expr, nodes.Defined):
            return self.split(expr.definition, low, high)
        if isinstance(expr, PIECEWISE):
            return self._first_of(branches(expr), low, high)
        runs = [Run(low, high, ())]
        for part in expr.args:
            runs = [
                own._replace(value=(*run.value, own.value))
                for run in runs
                for own in self.split(part, run.low, run.high)
            ]
        return mapped(runs, lambda args: rebuild(expr, args))

    def _first_of(self, choices: Sequence[tuple[Expr, Expr]], low: Expr, high: Expr) -> Iterable[Run]:
        (condition, value), *others = choices
        for run in self.test(condition, low, high):
            yield from self.split(value, *run[:2]) if run.value else self._first_of(others, *run[:2])

    def test(self, condition: Expr, low: Expr, high: Expr) -> list[Run]:
        """Whether a condition holds."""
        match condition:
            case nodes.And() | nodes.Or():
                decisive = isinstance(condition, nodes.Or)
                runs = [Run(low, high, not decisive)]
                for part in condition.args:
                    nested = ([run] if run.value == decisive else self.test(part, *run[:2]) for run in runs)
                    runs = joined(own for inner in nested for own in inner)
                return runs
            case nodes.Not():
                return mapped(self.test(condition.args[0], low, high), lambda truth: not truth)
            case AtMost():
                return self.test(nodes.Not(Less(*condition.args[::-1])), low, high)
            case Equal() | Unequal() if not any(isinstance(side, nodes.Label) for side in condition.args):
                differ = nodes.Or(Less(*condition.args), Less(*condition.args[::-1]))
                return self.test(differ if isinstance(condition, Unequal) else nodes.Not(differ), low, high)
            case Less() if is_bound(condition, self.variable):
                is_below = condition.args[0] == self.variable
                cut = self._cut(condition.args[is_below], is_below)
                return self.clipped(
                    [Run(EVERYWHERE[0], cut, is_below), Run(cut, EVERYWHERE[1], not is_below)], low, high
                )
            case Less():
                pieces = self.split(gap(condition), low, high)
                return mapped(
                    (own for run in pieces for own in self.signs(run.value, *run[:2])), lambda s: s > 0
                )
        if (verdict := self.facts(low, high).decide(condition)) is None:
            raise Unsolved
        return [Run(low, high, verdict)]

    def _cut(self, bound: Expr, is_below: bool) -> Expr:
        if not self.discrete or bound in EVERYWHERE:
            return bound
        if not self.case.known.whole(bound):
            bound = (ceiling if is_below else floor)(bound, evaluate=False)
        return (bound if free(bound) else compute(bound)) + int(not is_below)

    def facts(self, low: Expr, high: Expr) -> Facts:
        """Without the case's own answers, so that all cases share what is worked out under them."""
        return self.case.known.with_(self.within(low, high))

    def signs(self, expr: Expr, low: Expr, high: Expr) -> list[Run]:
        if self.variable not in free(expr):
            return [Run(low, high, self.case.sign(expr))]
        if (key := (low, high, expr)) not in self._done:
            opposite = None if self.discrete else self._done.get((low, high, -expr))
            self._done[key] = (
                mapped(opposite, int.__neg__) if opposite else joined(self._signs(self, expr, low, high))
            )
        return self._done[key]

    def least(self, total: Expr, rivals: Sequence[Expr]) -> list[Run]:
        """The places of the least of some formulas: several in a tie, and none where the total is 0."""
        found = []
        for low, high, (mass, *own) in self.split(Tuple(total, *rivals), *EVERYWHERE):
            runs = [Run(low, high, (0,) if mass != 0 else ())]
            for place in range(1, len(own) if mass != 0 else 0):
                runs = joined(
                    part._replace(value={1: (place,), 0: (*run.value, place), -1: run.value}[part.value])
                    for run in runs
                    for part in self.clipped(self.signs(own[run.value[0]] - own[place], low, high), *run[:2])
                )
            found += runs
        return mapped(found, lambda places: places[:1]) if self.discrete else joined(found)

    def switches(self, runs: list[Run]) -> tuple[Expr, ...]:
        """Where the least changes. If it does so across a gap, that is at both ends of the gap."""
        inside = [run for run in runs if run.value]
        pairs = [(a, b) for a, b in pairwise(inside) if a.value != b.value]
        return tuple(dict.fromkeys(end for a, b in pairs for end in (a.high, b.low)[self.discrete :]))

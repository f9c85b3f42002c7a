"""Where a formula is greatest, over some of its variables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sympy import Add, Expr, S, floor

from bayes_sym.algebra.calculus import derivative
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.identity import is_zero
from bayes_sym.algebra.logic import cases, conjunction, disjunction, disjuncts, guarded
from bayes_sym.algebra.nodes import (
    TRUE,
    AtMost,
    Cases,
    Definite,
    Less,
    Max,
    Min,
    Named,
    Not,
    Points,
    Root,
    Trace,
    Whole,
)
from bayes_sym.algebra.rational import shortest, simplify
from bayes_sym.algebra.regions import regions
from bayes_sym.algebra.solving import Unsolved, is_bound, solve
from bayes_sym.algebra.statistics import collect
from bayes_sym.algebra.sums import with_plain_sums
from bayes_sym.algebra.terms import canonical, extreme, single, terms, total
from bayes_sym.algebra.tidy import formula, tidy
from bayes_sym.algebra.traversal import contains, free, substitute, unfold
from bayes_sym.inference.integration import Over, Piece, pieces
from bayes_sym.inference.recognition import matches
from bayes_sym.numeric.binding import bind
from bayes_sym.numeric.cases import explore
from bayes_sym.numeric.evaluate import holds
from bayes_sym.numeric.line import Run
from bayes_sym.numeric.signs import Solver
from bayes_sym.syntax.source import BayesSymError


@dataclass
class Search:
    """Raises `Unsolved` where no rule finds the maximum."""

    facts: Facts
    needs: list[Expr] = field(default_factory=list)
    slopes: dict[Expr, Expr] = field(default_factory=dict)
    """For the steps: the derivative of the logarithm in each variable."""

    def jointly(self, function: Expr, variables: Mapping[Expr, bool]) -> list[Expr]:
        """The best value of the first variable, as a formula in the others, goes in before they are sought."""
        (variable, discrete), *others = variables.items()
        inside = self.facts.with_(
            *(c for t in terms(function, self.facts)[:1] for c in t.conditions if variable not in free(c))
        )
        if not others:
            return [self.best(function, variable, discrete)]
        try:
            best = replace(self, facts=inside).best(function, variable, discrete)
        except BayesSymError:  # it may be flat in this variable, and still have one peak in all
            raise Unsolved from None
        if isinstance(best, (Cases, Points, Root)):
            raise Unsolved
        rest = self.jointly(
            substitute(unfold(function, Named, frozenset({variable})), {variable: best}), dict(others)
        )
        values = dict(zip(dict(others), rest, strict=True))
        self.needs[:] = [substitute(need, values) for need in self.needs]
        found = (substitute(best, values), *rest)
        return [
            shortest(tidy(own, self.facts) for own in (value, with_plain_sums(value, self.facts)))
            for value in found
        ]

    def best(self, function: Expr, variable: Expr, discrete: bool) -> Expr:
        over = Over(variable, discrete, self.facts)
        if not variable.is_commutative:
            return self._of_array(function, over)
        smooth = list(_smooth(function, over))
        if not discrete and free(function) == {variable}:
            with suppress(Unsolved):
                return _of_numbers(smooth, variable)
        peaks = [(guard, self._peak(body, piece), body) for guard, body, piece in smooth]
        if len(peaks) == 1:
            return peaks[0][1]
        self.slopes.clear()
        if (cuts := _concave_cuts(smooth)) is not None:  # all pieces but one peak at a cut
            return Add(*(peak for _, peak, _ in peaks)) - Add(*cuts)
        if not peaks or any(isinstance(peak, (Cases, Points)) for _, peak, _ in peaks):
            raise Unsolved
        heights = ((peak, guarded(guard, substitute(body, {variable: peak}))) for guard, peak, body in peaks)
        return greatest(_highest(heights), self.facts)

    def _of_array(self, function: Expr, over: Over) -> Expr:
        """The mode of the family whose kernel it is."""
        found = [piece for _, piece in pieces(function, over)]
        span = S.NegativeInfinity, S.Infinity
        for match in (
            matches(found[0].kernel.on(()), over.variable, False, span, found[0].facts, ())
            if len(found) == 1
            else ()
        ):
            distribution, valid, *_ = match.plain
            if distribution.family.mode is not None:
                mode = distribution.fill(distribution.family.mode)
                guard, mode = mode.args if isinstance(mode, Cases) else (conjunction(), mode)
                self.needs += self.facts.prune([guard, *(c for c in valid if isinstance(c, Definite))])
                own = self.facts.with_(distribution.fill(distribution.family.support))
                inside = [substitute(c, {over.variable: mode}) for c in own.prune(found[0].kernel.conditions)]
                if not self.facts.allows(c if free(c) else bind(c, {}) for c in inside):
                    raise Unsolved
                self.needs += self.facts.prune(inside)
                return tidy(mode, self.facts)
        raise Unsolved

    def _peak(self, body: Expr, piece: Piece) -> Expr:
        """Of a formula that rises up to one point and falls after it."""
        variable, facts, discrete = piece.variable, piece.facts, piece.over.discrete
        kernel = single(body, facts).split(variable)[1].on(())
        if discrete:
            facts = facts.with_(Less(piece.low, variable))
            slope = (
                formula(kernel.formula / substitute(kernel.formula, {variable: variable - 1}), facts, facts)
                - 1
            )
        else:
            logarithm = kernel.log
            if contains(logarithm, Trace):  # the variable may be inside a matrix
                logarithm = Add(*(tidy(c, facts) * s for s, c in collect(logarithm, variable, facts).items()))
            slope = self.slopes[variable] = canonical(derivative(logarithm, variable), facts)
        if (side := facts.sign(simplify(slope))) == 0:
            raise BayesSymError(f"there is no single best value: it is flat in {variable}")
        if side is not None:
            return _finite(piece.high if side > 0 else piece.low, variable)
        try:
            turn = self._turn(slope, variable, facts, piece)
        except Unsolved:
            bend = None if discrete else canonical(derivative(slope, variable), facts)
            if bend is None or facts.side(bend) != -1 or not all(map(facts.side, kernel.powers)):
                raise
            return Root(slope, variable, piece.low, piece.high)
        known = self.facts.with_(*self.needs)
        top = extreme(
            Min, [extreme(Max, [floor(turn) if discrete else turn, piece.low], known), piece.high], known
        )
        if not discrete:
            return top
        tie = conjunction(
            Whole(turn), Less(piece.low, turn), *[AtMost(turn, piece.high)] * (not piece.high.is_infinite)
        )
        return Cases(tie, Points(turn - 1, turn), Not(tie), top)

    def _turn(self, slope: Expr, variable: Expr, facts: Facts, piece: Piece) -> Expr:
        """The point below which the slope is positive."""
        found = []
        for way in disjuncts(solve(Less(S.Zero, slope), variable, facts)):
            own = [c for c in way if variable in free(c) and not facts.decide(c)]
            if facts.allows(way) and own:
                found.append((own, [c for c in way if variable not in free(c)]))
        falling = [
            (own, rest)
            for own, rest in found
            if len(own) == 1 and is_bound(own[0], variable) and own[0].args[0] == variable
        ]
        if len(falling) != 1 or any(
            facts.allows([*falling[0][1], *rest]) for own, rest in found if own is not falling[0][0]
        ):
            raise Unsolved
        ([bound], conditions) = falling[0]
        self.needs += self.facts.prune(conditions)
        return tidy(bound.args[1], self.facts.with_(*conditions))


def _finite(end: Expr, variable: Expr) -> Expr:
    if end.is_infinite:
        raise BayesSymError(f"there is no greatest value: it keeps rising as {variable} goes to {end}")
    return end


def _smooth(function: Expr, over: Over) -> Iterator[tuple[Expr, Expr, Piece]]:
    """The ranges on which it is one smooth formula: the condition for each to exist, that formula, and its ends."""
    variable, facts = over.variable, over.facts
    plain = total(terms(unfold(function, Named, frozenset({variable})), facts, frozenset({variable})))
    for conditions, body in regions(plain, facts, frozenset({variable})):
        for constant, piece in pieces(Cases(conjunction(*conditions), S.One), over) if body != 0 else ():
            if piece.kernel.conditions:
                raise Unsolved
            yield conjunction(*constant.conditions), body, piece


def _concave_cuts(smooth: Sequence[tuple[Expr, Expr, Piece]]) -> list[Expr] | None:
    """Where its pieces meet, if they join up into a function whose logarithm is concave."""
    if not smooth or any(guard != TRUE or piece.over.discrete for guard, _, piece in smooth):
        return None
    variable, facts = smooth[0][2].variable, smooth[0][2].over.facts
    logs = {piece: single(body, piece.facts).log for _, body, piece in smooth}
    if any(
        piece.facts.side(derivative(derivative(own, variable), variable)) != -1 for piece, own in logs.items()
    ):
        return None
    cuts = [
        (left.high, logs[left] - logs[right]) for left in logs for right in logs if left.high == right.low
    ]
    for cut, drop in cuts:
        if not is_zero(substitute(drop, {variable: cut}), facts):
            return None
        if not facts.nonnegative(substitute(derivative(drop, variable), {variable: cut})):
            return None
    return [cut for cut, _ in cuts] if len(cuts) == len(smooth) - 1 else None


def _signs(slope: Expr, piece: Piece) -> tuple[Run, ...]:
    solver = Solver(piece.variable, False)
    (runs,) = explore(
        lambda case: tuple(solver.line(case).signs(slope, piece.low, piece.high)), Facts()
    ).results
    if not solver.is_certain:
        raise Unsolved
    return runs


def _of_numbers(smooth: Sequence[tuple[Expr, Expr, Piece]], variable: Expr) -> Expr:
    """With no parameters, all local maxima are found and compared."""
    found: list[tuple[Expr, Expr]] = []
    for _, body, piece in smooth:
        slope = derivative(single(body, piece.facts).log, variable)
        runs = _signs(slope, piece)
        if slope == 0:
            found.append((Less(piece.low, piece.high), body))
            continue
        peaks = [run.high for run in runs if run.value > 0] + [runs[0].low] * (runs[0].value < 0)
        found += [(_finite(peak, variable), substitute(body, {variable: peak})) for peak in peaks]
    if not found:
        raise Unsolved
    unbounded = {peak: S.One for peak, height in found if height.has(S.ComplexInfinity, S.Infinity)}
    best = greatest(unbounded or _highest(found), Facts())
    if any(isinstance(part, Less) for part in (best, *best.args)):
        raise BayesSymError(f"there is no single best value: it is flat in {variable}")
    return best


def _highest(heights: Iterable[tuple[Expr, Expr]]) -> dict[Expr, Expr]:
    """At a jump, two pieces give one point a height each."""
    found: dict[Expr, Expr] = {}
    for point, height in heights:
        found[point] = Max(found[point], height) if point in found else height
    return found


def greatest(heights: Mapping[Expr, Expr], facts: Facts) -> Expr:
    """The key with the greatest value, or the set of them in a tie."""

    def beats(key: Expr, relation: type[Expr]) -> Expr:
        tests = (relation(other, heights[key]) for rival, other in heights.items() if rival != key)
        return conjunction(*facts.prune(tests))

    if not any(map(free, heights.values())):
        best = [
            key
            for key in heights
            if all(holds(Less(heights[key], h), {}) is not True for h in heights.values())
        ]
        return Points(*best) if best[1:] else best[0]
    outright = [(beats(key, Less), key) for key in heights if facts.allows([beats(key, Less)])]
    tied = Points(*(Cases(beats(key, AtMost), key) for key in heights))
    if len(outright) == 1 and outright[0][0] == conjunction():
        return outright[0][1]
    return cases([*outright, (Not(disjunction(*(test for test, _ in outright))), tied)])

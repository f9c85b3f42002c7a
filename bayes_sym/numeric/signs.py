"""Where a smooth function of one variable is positive: by factors, logs, the quadratic formula or balls."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from math import lcm, prod

from sympy import Add, Expr, Mul, S, Symbol, log, sqrt

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import And, AtMost, Binder, Element, Integral, Less, Max, Min, Or, Sum
from bayes_sym.algebra.rational import common_factor, expand, factors, order, simplify
from bayes_sym.algebra.solving import Unsolved, solve
from bayes_sym.algebra.statistics import collect
from bayes_sym.algebra.terms import Term, canonical, exponential, single, terms
from bayes_sym.algebra.traversal import CACHE_SIZE, contains, free, size, substitute, walk
from bayes_sym.numeric.binding import bind
from bayes_sym.numeric.cases import Case, explore, rough
from bayes_sym.numeric.isolation import Pattern, isolate, scan
from bayes_sym.numeric.landmarks import is_affine
from bayes_sym.numeric.line import Line, Run, mapped
from bayes_sym.numeric.nodes import Switches, WholeSwitches
from bayes_sym.numeric.ratios import log_ratio, spelled
from bayes_sym.numeric.roots import sign_of
from bayes_sym.syntax.source import BayesSymError

MAX_DEGREE = 2
"""Of the powers that a sum of logarithms is turned into, in the hope of a quadratic."""
MAX_TRIED = 300
"""So many whole numbers are tried one by one, where no formula gives the threshold."""


@dataclass
class Solver:
    """Makes lines, and remembers whether any of their roots came from a scan and not a proof."""

    variable: Symbol
    discrete: bool
    name: Callable[[Expr], Expr] = S
    """Abbreviates a discriminant that holds parameters."""
    is_certain: bool = True

    def line(self, case: Case) -> Line:
        return Line(self.variable, self.discrete, case, self._signs)

    def _signs(self, line: Line, expr: Expr, low: Expr, high: Expr) -> Iterable[Run]:
        if self.discrete and high - low == 1:
            return [Run(low, high, line.case.sign(bind(expr, {self.variable: low})))]
        facts = line.facts(low, high)
        found = _alike_joined(expr, self.variable, facts)
        doubtful = dict.fromkeys(base for term in found for base in term.powers if facts.sign(base) != 1)
        if len(found) == 1 and (expr in doubtful or -expr in doubtful):
            return self._of_function(line, expr, low, high, facts)
        return self._by_bases(line, expr, found, list(doubtful), {}, Run(low, high, facts))

    def _by_bases(
        self, line: Line, expr: Expr, found: list[Term], bases: list[Expr], signs: dict[Expr, int], run: Run
    ) -> Iterator[Run]:
        """Cut the run until each base has one sign. The run's value is what is known on it."""
        if not bases:
            yield from self._of_terms(line, expr, _sized(tuple(found), frozenset(signs.items())), *run)
            return
        base, *others = bases
        for outer in line.signs(base, *run[:2]):
            # Among the whole numbers, what is not positive may still be zero at single points.
            is_open = self.discrete and outer.value < 0 and self.variable in free(base)
            inner = mapped(line.signs(-base, *outer[:2]), lambda s: -(s > 0)) if is_open else [outer]
            for low, high, sign in inner:
                facts = run.value.with_(Less(S.Zero, sign * base)) if sign else run.value
                yield from self._by_bases(
                    line, expr, found, others, signs | {base: sign}, Run(low, high, facts)
                )

    def _of_terms(
        self, line: Line, expr: Expr, sized: list[tuple[int, Term]], low: Expr, high: Expr, facts: Facts
    ) -> Iterable[Run]:
        if len(sides := {sign for sign, _ in sized}) < 2:
            return [Run(low, high, sum(sides))]
        if len(sized) == 2:
            (_, above), (_, below) = sorted(sized, key=lambda own: -own[0])
            return self._of_function(line, self._log_ratio(above, below, facts), low, high, facts)
        forms = [
            Add(*(sign * exponential(self._log_ratio(own, unit, facts)) for sign, own in sized))
            for _, unit in sized
        ]
        for form in forms:
            if (condition := self._positive(line.case, canonical(form, facts), facts)) is not None:
                return _as_signs(line.test(condition, low, high))
        return self._in_balls(line, forms, expr, low, high)

    def _log_ratio(self, above: Term, below: Term, facts: Facts) -> Expr:
        return spelled(log_ratio(above, below, (self.variable,), facts))

    def _of_function(self, line: Line, expr: Expr, low: Expr, high: Expr, facts: Facts) -> Iterable[Run]:
        statistics = collect(expr, self.variable, facts)
        highest_first = sorted(statistics.keys() - {S.One}, key=lambda own: (-size(own), order(own)))
        if not any(line.case.sign(statistics[statistic]) for statistic in highest_first):
            return [Run(low, high, line.case.sign(statistics.get(S.One, S.Zero)))]
        if (condition := self._positive(line.case, expr, facts)) is not None:
            return _as_signs(line.test(condition, low, high))
        if (algebraic := _without_logs(statistics, self.variable, line.case)) is not None:
            return line.signs(algebraic, low, high)
        is_fraction = (
            _is_rational(expr, self.variable) and not {expr, -expr} & single(expr, facts).powers.keys()
        )
        return line.signs(expr, low, high) if is_fraction else self._in_balls(line, [expr], expr, low, high)

    def _positive(self, case: Case, expr: Expr, facts: Facts) -> Expr | None:
        """In bounds on the variable, if it is linear or quadratic in one function that can be undone."""
        statistics = collect(expr, self.variable, facts)
        c = statistics.pop(S.One, S.Zero)
        function = next((own for own in statistics if statistics.keys() <= {own, own**2}), None)
        if function is None or (len(statistics) == 2 and function**2 not in statistics):
            return None
        b, a = statistics[function], statistics.get(function**2, S.Zero)
        if function == self.variable**2 and a == 0:
            function, a, b = self.variable, b, S.Zero
        if side := case.sign(a):
            spread, roots = _quadratic(a, b, c, case.known, self.name)
            if case.sign(spread) < 0:
                return And() if side > 0 else Or()
            first, last = roots[::side]
            outside, inside = (
                Or(Less(function, first), Less(last, function)),
                And(Less(first, function), Less(function, last)),
            )
            condition = outside if side > 0 else inside
        elif side := case.sign(b):
            condition = Less(*(_quotient(-c, b), function)[::side])
        else:
            return And() if case.sign(c) > 0 else Or()
        return condition if function == self.variable else _undone(condition, self.variable, facts)

    def _in_balls(self, line: Line, forms: list[Expr], shown: Expr, low: Expr, high: Expr) -> Iterable[Run]:
        variable, shown = self.variable, bind(shown, {})
        if free(shown) - {variable} or free(low) or free(high):
            raise Unsolved
        if not self.discrete:
            first, roots = self._pattern(forms, shown, low, high)
            ends = [low, *roots, high]
            return [
                Run(ends[place], ends[place + 1], first * (-1) ** place) for place in range(len(roots) + 1)
            ]
        if high - low <= MAX_TRIED:
            marks = {low + step for step in range(high - low)}
        else:
            roots = self._pattern(forms, shown, low, high - 1).roots
            near = (S(int(rough(root).mid().fmpq().floor())) for root in roots)
            marks = {
                mark + step for mark in (*near, low, high - 1) if mark.is_finite for step in (-1, 0, 1, 2)
            }
            marks = {mark for mark in marks or {S.Zero} if low <= mark < high}
        # The sign can change only at a mark.
        starts = sorted(marks, key=lambda mark: mark - low if low.is_finite else mark)
        signs = [line.case.sign(substitute(forms[0], {variable: start})) for start in starts]
        return map(
            Run,
            [low, *starts[1:]],
            [*starts[1:], high],
            (1 if sign > 0 else -1 for sign in signs),
            strict=False,
        )

    def _pattern(self, forms: list[Expr], shown: Expr, low: Expr, high: Expr) -> Pattern:
        try:
            return isolate(forms, shown, self.variable, low, high)
        except Unsolved:
            self.is_certain = False
            return scan(shown, self.variable, low, high)


def switches(node: Switches) -> tuple[Expr, ...]:
    """The points, now that all the parameters have values."""
    solver, (total, *rivals) = Solver(node.index, isinstance(node, WholeSwitches)), node.body

    def work(case: Case) -> tuple[Expr, ...]:
        line = solver.line(case)
        return line.switches(line.least(total, rivals))

    with suppress(Unsolved):
        (points,) = explore(work, Facts())
        if solver.is_certain:
            return points
    raise BayesSymError(
        "the boundary cannot be certified at these values", hint="give them in the model, with let"
    )


def smoothed(node: Integral | Sum) -> Expr:
    """An integral or a series in smooth pieces, if its integrand bends at points that sampling could miss."""
    tests = (part for part in walk(node.body) if isinstance(part, (Less, AtMost, Min, Max)))
    is_plain = all(
        is_affine(side, node.index) and not contains(side, log) for test in tests for side in test.args
    )
    if (
        is_plain
        or free(node)
        or contains(node.body, (Binder, Element))
        or not (node.index.is_commutative and node.is_commutative)
    ):
        return node
    solver, step = Solver(node.index, isinstance(node, Sum)), int(isinstance(node, Sum))

    def work(case: Case) -> Expr:
        if case.compare(*node.plate[1:]) >= 0:
            raise Unsolved
        runs = solver.line(case).split(node.body, node.plate.low, node.plate.high + step)
        return Add(*(node.func(body, node.index, low, high - step) for low, high, body in runs if body != 0))

    with suppress(Unsolved, BayesSymError):
        (pieces,) = explore(work, Facts())
        return pieces
    return node


def _as_signs(runs: list[Run]) -> list[Run]:
    return mapped(runs, lambda truth: 1 if truth else -1)


def _is_rational(expr: Expr, variable: Symbol) -> bool:
    is_arithmetic = expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer)
    return (
        expr == variable
        or variable not in free(expr)
        or (is_arithmetic and all(_is_rational(p, variable) for p in expr.args))
    )


@lru_cache(CACHE_SIZE)
def _alike_joined(expr: Expr, variable: Symbol, facts: Facts) -> list[Term]:
    """The terms, with those that differ only by a constant factor as one. A rational function is one."""
    groups: dict[Expr, list[tuple[Term, Term]]] = {}
    for term in terms(expr, facts, frozenset() if _is_rational(expr, variable) else frozenset([variable])):
        if facts.prune(term.conditions):
            raise Unsolved
        constant, varying = term.on(()).split(variable)
        groups.setdefault(varying.formula, []).append((constant, varying))
    found = []
    for (constant, varying), *others in groups.values():
        if others:
            constant = single(Add(constant.formula, *(own.formula for own, _ in others)), facts)
        found += [constant * varying] * bool(constant.number)
    return found


@lru_cache(CACHE_SIZE)
def _sized(found: tuple[Term, ...], cut: frozenset[tuple[Expr, int]]) -> list[tuple[int, Term]]:
    """The sign and the absolute value of each term that is not zero, given the signs of some bases."""
    signs, sized = dict(cut), []
    for term in found:
        doubtful = {base: power for base, power in term.powers.items() if signs.get(base, 1) != 1}
        if any(signs[base] == 0 and power.is_positive for base, power in doubtful.items()):
            continue
        if not all(signs[base] and power.is_Integer for base, power in doubtful.items()):
            raise Unsolved
        sign = prod((-1) ** int(power % 2) for power in doubtful.values()) * (1 if term.number > 0 else -1)
        powers = {-base if base in doubtful else base: power for base, power in term.powers.items()}
        sized.append((sign, Term(abs(term.number), powers, term.exponent)))
    return sized


def _apart(expr: Expr) -> tuple[Expr, Expr]:
    """The terms without a log, and those with one."""
    logs = Add(*(part for part in Add.make_args(expr) if contains(part, log)))
    return expr - logs, logs


@lru_cache(CACHE_SIZE)
def _quotient(top: Expr, bottom: Expr) -> Expr:
    """With its logs apart, so that a threshold reads as a midpoint and a shift."""
    return Add(*(_short(part / bottom) for part in _apart(top)))


def _short(expr: Expr) -> Expr:
    return simplify(expr) if free(expr) else expand(expr)


@lru_cache(CACHE_SIZE)
def _quadratic(
    a: Expr, b: Expr, c: Expr, facts: Facts, name: Callable[[Expr], Expr]
) -> tuple[Expr, list[Expr]]:
    """A number with the discriminant's sign, and the roots, which rise if `a` is positive."""
    plain, logs = _apart(c)
    spread = _short(b**2 / 4 - a * c)
    if not free(spread) | free(a):
        centre, reach = _short(-b / (2 * a)), sqrt(expand(spread / a**2)) * sign_of(rough(a))
        return spread, [centre - reach, centre + reach]
    if (spread_plain := simplify(b**2 / 4 - a * plain)) != 0:
        scale = common_factor([spread_plain, a] if logs else [spread_plain]) * factors(spread_plain)[0]
        inner = simplify(spread_plain / scale) - simplify(a / scale) * logs
        spread = scale * (name(inner) if inner.is_Add else inner)
    centre, reach = _short(-b / (2 * a)), canonical(sqrt(spread, evaluate=False), facts) / a
    return spread, [centre + side * _short(reach) for side in (-1, 1)]


@lru_cache(CACHE_SIZE)
def _undone(condition: Expr, variable: Symbol, facts: Facts) -> Expr | None:
    try:
        return solve(condition, variable, facts)
    except Unsolved:
        return None


def _without_logs(statistics: Mapping[Expr, Expr], variable: Symbol, case: Case) -> Expr | None:
    """A rational function with the same sign, if there is one of a low degree."""
    varying = {statistic: weight for statistic, weight in statistics.items() if statistic != 1}
    if not all(isinstance(own, log) and _is_rational(own.args[0], variable) for own in varying):
        return None
    unit = next(iter(varying.values()))
    shares = {own.args[0]: simplify(weight / unit) for own, weight in varying.items()}
    if not all(share.is_Rational for share in shares.values()):
        return None
    scale = lcm(*(share.q for share in shares.values()))
    if max(abs(share * scale) for share in shares.values()) > MAX_DEGREE:
        return None
    level = canonical(exponential(-scale * statistics.get(S.One, S.Zero) / unit), case.known)
    return case.sign(unit) * (Mul(*(base ** (share * scale) for base, share in shares.items())) - level)

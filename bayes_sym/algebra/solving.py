"""Equations and inequalities in one real unknown, by factoring and by undoing monotone functions.

The cases are split here, so that no solution is lost or invented at any value of the parameters.
"""

from sympy import Expr, Mul, S, atan, ceiling, exp, floor, log, pi, sqrt, tan

from bayes_sym.algebra.facts import Facts, gap
from bayes_sym.algebra.logic import between, conjunction, conjuncts, disjunction, disjuncts, for_all, negation
from bayes_sym.algebra.nodes import (
    FALSE,
    TRUE,
    And,
    AtMost,
    Equal,
    ForAll,
    Greatest,
    Least,
    Less,
    Or,
    Unequal,
    Whole,
)
from bayes_sym.algebra.rational import factors, product, simplify
from bayes_sym.algebra.statistics import collect
from bayes_sym.algebra.terms import canonical, logarithm
from bayes_sym.algebra.traversal import free


class Unsolved(Exception):
    """No rule here solves it."""


def is_bound(condition: Expr, unknown: Expr) -> bool:
    """Whether it is `unknown < b`, `b <= unknown`, `unknown = b` or the like."""
    if not isinstance(condition, (Less, AtMost, Equal)) or unknown not in condition.args:
        return False
    return unknown not in free(condition.args[condition.args[0] == unknown])


def solve(condition: Expr, unknown: Expr, facts: Facts) -> Expr:
    """The same condition, made of bounds on the unknown and of conditions that are free of it."""
    if is_bound(condition, unknown):
        return (
            Equal(unknown, condition.args[0]) if condition == Equal(condition.args[0], unknown) else condition
        )
    if unknown not in free(condition):
        verdict = facts.decide(condition)
        return condition if verdict is None else TRUE if verdict else FALSE
    match condition:
        case And():
            return conjunction(*(solve(part, unknown, facts) for part in condition.args))
        case Or():
            return disjunction(*(solve(part, unknown, facts) for part in condition.args))
        case Unequal():
            return solve(Or(Less(*condition.args), Less(*condition.args[::-1])), unknown, facts)
        case ForAll():
            solved = solve(condition.body, unknown, facts.inside(condition.plate))
            return conjunction(*(_for_all(part, condition, unknown) for part in conjuncts(solved)))
        case Less() | AtMost() | Equal() if all(side.is_commutative for side in condition.args):
            return _solve_product(type(condition), canonical(gap(condition), facts), unknown, facts)
    raise Unsolved


def roots(expr: Expr, unknown: Expr, facts: Facts) -> list[tuple[Expr, Expr]]:
    """Each isolated real zero, with the condition under which it is one."""

    result = []
    for branch in disjuncts(solve(Equal(S.Zero, expr), unknown, facts)):
        if value := next((c for c in branch if isinstance(c, Equal) and c.args[0] == unknown), None):
            result.append((value.args[1], conjunction(*(c for c in branch if c != value))))
        elif any(unknown in free(c) for c in branch):
            raise Unsolved
    return result


def _for_all(condition: Expr, whole: ForAll, unknown: Expr) -> Expr:
    if unknown not in free(condition) or whole.index not in free(condition):
        return for_all(condition, whole.plate)
    if not isinstance(condition, (Less, AtMost)):
        raise Unsolved
    left, right = condition.args
    if right == unknown:
        return condition.func(Greatest(left, *whole.plate), right)
    return condition.func(left, Least(right, *whole.plate))


def _solve_product(relation: type[Expr], expr: Expr, unknown: Expr, facts: Facts) -> Expr:
    """`0 relation expr`, factor by factor."""
    number, powers = factors(expr)
    signs = {base: facts.sign(base) for base in powers}
    number *= Mul(*(S(sign) ** powers[base] for base, sign in signs.items() if sign))
    powers = {base: power for base, power in powers.items() if not signs[base]}

    def of(relation: type[Expr], part: Expr) -> Expr:
        if unknown not in free(part):
            return solve(relation(S.Zero, part), unknown, facts)
        return _solve_sum(relation, part, unknown, facts)

    if number == 0 or not powers:
        return of(relation, number)
    if relation is Equal:
        return disjunction(*(of(Equal, base) for base, power in powers.items() if power > 0))
    first, power = next(iter(powers.items()))
    rest = product(number, {base: own for base, own in powers.items() if base != first})
    if rest.is_Rational and power % 2:
        return of(relation if power > 0 else Less, first if rest > 0 else -first)
    above = conjunction(of(Less, first), _solve_product(relation, rest, unknown, facts))
    below = conjunction(
        of(Less, -first), _solve_product(relation, (-1) ** (power % 2) * rest, unknown, facts)
    )
    return disjunction(above, below, of(Equal, first) if relation is AtMost and power > 0 else FALSE)


def _solve_sum(relation: type[Expr], expr: Expr, unknown: Expr, facts: Facts) -> Expr:
    """`0 relation expr`, where it is linear or quadratic in one function of the unknown."""
    found = collect(expr, unknown, facts)
    constant = found.pop(S.One, S.Zero)

    def given(condition: Expr, then: Expr) -> Expr:
        test = solve(condition, unknown, facts)
        return FALSE if test == FALSE else conjunction(test, solve(then, unknown, facts.with_(test)))

    def compared(function: Expr, value: Expr, side: int) -> Expr:
        return _undo(relation, function, simplify(value), side, unknown, facts)

    if not found:
        return solve(relation(S.Zero, constant), unknown, facts)
    if len(found) == 1:
        [(function, slope)] = found.items()
        if relation is Equal:
            sloped = given(Unequal(slope, S.Zero), compared(function, -constant / slope, 1))
        else:
            sloped = disjunction(
                *(given(Less(S.Zero, s * slope), compared(function, -constant / slope, s)) for s in (1, -1))
            )
        return disjunction(sloped, given(Equal(slope, S.Zero), relation(S.Zero, constant)))
    if len(found) == 2:
        for (function, b), (other, a) in found.items(), reversed(found.items()):
            if other == function**2:
                centre, spread = simplify(-b / (2 * a)), simplify((b**2 - 4 * a * constant) / (4 * a**2))
                curved = [
                    given(Less(S.Zero, s * a), compared((function - centre) ** 2, spread, s)) for s in (1, -1)
                ]
                return disjunction(
                    *curved, given(Equal(a, S.Zero), relation(S.Zero, b * function + constant))
                )
            if (
                isinstance(function, log)
                and isinstance(other, log)
                and (times := simplify(a / b)).is_Integer
                and (side := facts.sign(b))
            ):
                joined = log(function.args[0] * other.args[0] ** times, evaluate=False)
                return solve(compared(joined, -constant / b, side), unknown, facts)
            if (
                constant == 0
                and facts.positive(function)
                and facts.positive(other)
                and facts.sign(a * b) == -1
            ):
                ratio = logarithm(-a * other / (b * function), facts)
                if ratio.is_Add and not any(
                    isinstance(part, log) and part.args[0].is_Add for part in ratio.args
                ):
                    return _solve_product(relation, facts.sign(a) * ratio, unknown, facts)
    raise Unsolved


def _undo(relation: type[Expr], function: Expr, value: Expr, side: int, unknown: Expr, facts: Facts) -> Expr:
    """`value relation function`, or with side -1 `function relation value`, with one function taken off."""

    def ordered(inner: Expr, bound: Expr, turn: int = 1) -> Expr:
        pair = (inner, bound) if relation is Equal or side * turn < 0 else (bound, inner)
        return relation(*pair)

    def above_floor(least: Expr, solved: Expr, attained: bool = False) -> Expr:
        """A function that never falls below `least` is above any value that does."""
        reachable = (AtMost if attained else Less)(least, value)
        if facts.decide(reachable) is False:
            solved = FALSE
        always = negation(reachable) if side > 0 and relation is not Equal else FALSE
        return disjunction(conjunction(reachable, solved), always)

    inside = facts.with_(Less(S.Zero, value))
    base, power = function.as_base_exp()
    if function == unknown:
        return ordered(unknown, value)
    if isinstance(function, log):
        return ordered(function.args[0], canonical(exp(value, evaluate=False), facts))
    if isinstance(function, (floor, ceiling)):
        down = 1 if isinstance(function, floor) else -1
        inner, level, side = down * function.args[0], down * value, side * down
        if relation is Equal:
            return conjunction(Whole(value), AtMost(level, inner), Less(inner, level + 1))
        whole = (
            level if facts.whole(level) else (floor if (relation is Less) == (side > 0) else ceiling)(level)
        )
        cut = whole + int((relation is Less) == (side > 0))
        return AtMost(cut, inner) if side > 0 else Less(inner, cut)
    if (
        function.is_Mul
        and facts.nonnegative(function)
        and all(part.as_base_exp()[1] == S.Half for part in function.args)
    ):
        return above_floor(
            S.Zero, ordered(Mul(*(part.base for part in function.args)), value**2), attained=True
        )
    if isinstance(function, atan):
        within = conjunction(between(-pi / 2, value, pi / 2, Less), ordered(function.args[0], tan(value)))
        return disjunction(within, FALSE if relation is Equal else AtMost(side * value, -pi / 2))
    if isinstance(function, tan) and facts.decide(between(-pi / 2, function.args[0], pi / 2)):
        return ordered(function.args[0], atan(value))
    if unknown not in free(base) and (turn := facts.sign(base - 1)):
        return above_floor(S.Zero, ordered(power, logarithm(value, inside) / logarithm(base, facts), turn))
    if power != 1 and unknown not in free(power) and (turn := facts.sign(power)):
        root = canonical(sqrt(value) if power == 2 else value ** (1 / power), inside)
        if not power.is_Integer or facts.nonnegative(base):
            return above_floor(S.Zero, ordered(base, root, turn), attained=turn > 0)
        if power > 0 and power % 2 == 0:
            ends = ordered(base, root), ordered(base, -root, -1)
            both = conjunction(*ends) if side < 0 and relation is not Equal else disjunction(*ends)
            return above_floor(S.Zero, both, attained=True)
        if power > 0:
            mirrored = -canonical((-value) ** (1 / power), facts.with_(Less(value, S.Zero)))
            signed = (AtMost(S.Zero, value), root), (Less(value, S.Zero), mirrored)
            return disjunction(
                *(conjunction(c, ordered(base, r)) for c, r in signed if facts.decide(c) is not False)
            )
    raise Unsolved

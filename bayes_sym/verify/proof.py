"""Showing a link by exact algebra."""

from contextlib import suppress

from sympy import Dummy, Expr, Function, S

from bayes_sym.algebra import nodes
from bayes_sym.algebra.calculus import derivative
from bayes_sym.algebra.deadline import deadline
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.identity import is_zero
from bayes_sym.algebra.nodes import Array, Cases
from bayes_sym.algebra.rational import TooLarge, vanishes
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.traversal import free, rewrite, substitute, unfold
from bayes_sym.families.family import Distribution
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.verify.link import Link
from bayes_sym.verify.nodes import Approach, Blocks, Ones, Rounded, Slope, Solution, Surd, Tally, Total


def evaluated(expr: Expr) -> Expr:
    """With its sums and products flattened and collected, as algebra takes them."""

    def rule(part: Expr) -> Expr:
        return part.func(*part.args) if part.is_Add or part.is_Mul or part.is_Pow else part

    return rewrite(expr, rule)


def proves(link: Link, facts: Facts, seconds: float) -> bool:
    if link.sign == "=" and (pairs := _parameters(link.left, link.right)):
        return all(proves(Link(*pair), facts, seconds) for pair in pairs)
    with suppress(BayesSymError), deadline(seconds):
        return _proves(link, facts)
    return False


def _parameters(left: Expr, right: Expr) -> list[tuple[Expr, Expr]]:
    """Two densities of one family are equal if their parameters are."""
    if not (isinstance(left, Distribution) and isinstance(right, Distribution)):
        return []
    is_alike = left.family is right.family and left.point == right.point
    return [(left.fill(own), right.fill(own)) for own in left.family.parameters if is_alike]


def _proves(link: Link, facts: Facts) -> bool:
    if link.sign not in ("=", "propto", "const") or link.has(
        (Approach, Blocks, Ones, Rounded, Solution, Surd, Tally, Total)
    ):
        return False
    try:
        left, right = (_settled(evaluated(side), facts) for side in (link.left, link.right))
        if link.sign == "=":
            return left == right or is_zero(left - right, facts)
        if link.sign == "propto" and not left.is_commutative:
            return False
        # What is free of the variables is the same when they are renamed.
        others = {own: _twin(own) for own in link.variables}
        facts = facts.with_(*(substitute(condition, others) for condition in facts.conditions))
        far_left, far_right = substitute(left, others), substitute(right, others)
        gap = (
            left * far_right - far_left * right
            if link.sign == "propto"
            else left + far_right - far_left - right
        )
        return (gap.is_commutative and vanishes(gap)) or is_zero(gap, facts)
    except Unsolved, TooLarge, ZeroDivisionError:
        return False


def _twin(symbol: Expr) -> Expr:
    if isinstance(symbol, Array):
        return Array(symbol.name + "'", *symbol.shape, symbol.depth, symbol.symmetric)
    return Dummy(symbol.name)


def _settled(expr: Expr, facts: Facts) -> Expr:
    """With derivatives taken, and densities written out where the facts put their point in the support."""

    def rule(part: Expr) -> Expr:
        if isinstance(part, Slope):
            if not part.index.is_commutative:
                raise Unsolved
            return substitute(derivative(part.body, part.index), {part.index: part.plate.low})
        if isinstance(part, Cases) and len(part.args) == 2 and facts.decide(part.args[0]):
            return part.args[1]
        if isinstance(part, Function) and not free(part):
            return part.func(*part.args)
        return S.Zero if isinstance(part, nodes.Sum) and part.body == 0 else part

    return rewrite(unfold(expr), rule)

"""A piecewise expression as plain ones, on regions that exclude each other."""

from collections.abc import Iterator

from sympy import Expr, S

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import negation
from bayes_sym.algebra.nodes import (
    Abs,
    And,
    AtMost,
    Binder,
    Cases,
    Equal,
    Indicator,
    Max,
    Min,
    Named,
    Not,
    Or,
)
from bayes_sym.algebra.traversal import free, rebuild, substitute

Holding = frozenset[Expr] | None
PIECEWISE = (Indicator, Cases, Abs, Max, Min)


def branches(expr: Expr) -> list[tuple[Expr, Expr]]:
    """Conditions in the order to try them, each with the value that it selects."""
    first, *others = expr.args
    match expr:
        case Indicator():
            return [(first, S.One), (And(), S.Zero)]
        case Cases():
            return [*expr.pieces, (And(), S.Zero)]
        case Abs():
            return [(AtMost(S.Zero, first), first), (And(), -first)]
    tests = (AtMost(other, first) if isinstance(expr, Max) else AtMost(first, other) for other in others)
    return [(And(*tests), first), (And(), expr.func(*others) if others[1:] else others[0])]


def _open_question(condition: Expr, facts: Facts) -> Expr:
    """The first simple condition, in a compound one, that the facts leave open."""
    while isinstance(condition, (And, Or, Not)):
        condition = next(part for part in condition.args if facts.decide(part) is None)
    return condition


def settle(expr: Expr, facts: Facts, holding: Holding, questions: list[Expr]) -> Expr:
    """Take the branches that the facts select, and list the conditions that they leave open, innermost first."""
    if (
        not expr.args
        or isinstance(expr, (Binder, Named))
        or (holding is not None and not holding & free(expr))
    ):
        return expr
    if not isinstance(expr, PIECEWISE):
        return rebuild(expr, [settle(part, facts, holding, questions) for part in expr.args])
    for condition, value in branches(expr):
        condition = settle(condition, facts, holding, questions)
        verdict = facts.decide(condition)
        if verdict is None:
            questions.append(_open_question(condition, facts))
            break
        if verdict:
            return settle(value, facts, holding, questions)
    return expr


def regions(expr: Expr, facts: Facts, holding: Holding = None) -> Iterator[tuple[tuple[Expr, ...], Expr]]:
    """The conditions of each region, and the expression there. With `holding`, only parts with those symbols."""
    stack: list[tuple[tuple[Expr, ...], Expr]] = [((), expr)]
    while stack:
        conditions, expr = stack.pop()
        questions: list[Expr] = []
        expr = settle(expr, facts.with_(*conditions), holding, questions)
        if not questions:
            yield conditions, expr
            continue
        question = questions[0]
        is_value = isinstance(question, Equal) and question.args[0].is_Symbol and not free(question.args[1])
        stack.append(((*conditions, negation(question)), expr))
        stack.append(((*conditions, question), substitute(expr, dict([question.args])) if is_value else expr))

"""Building conditions, and taking them apart."""

from collections.abc import Iterable

from sympy import Expr, S

from bayes_sym.algebra.nodes import (
    FALSE,
    TRUE,
    And,
    AtMost,
    Cases,
    Equal,
    ForAll,
    Less,
    Not,
    Or,
    Plate,
    Unequal,
    Whole,
)
from bayes_sym.algebra.traversal import free

_RELATIONS = {relation.sign: relation for relation in (Less, AtMost, Equal, Unequal)}


def compare(sign: str, left: Expr, right: Expr) -> Expr:
    if sign[0] == ">":
        return compare(sign.replace(">", "<"), right, left)
    return _RELATIONS[sign](S(left), S(right))


def _join(kind: type[And | Or], absorbing: Expr, conditions: Iterable[Expr]) -> Expr:
    parts = dict.fromkeys(part for c in conditions for part in (c.args if isinstance(c, kind) else (c,)))
    if absorbing in parts:
        return absorbing
    return next(iter(parts)) if len(parts) == 1 else kind(*parts)


def conjunction(*conditions: Expr) -> Expr:
    return _join(And, FALSE, conditions)


def disjunction(*conditions: Expr) -> Expr:
    return _join(Or, TRUE, conditions)


def conjuncts(*conditions: Expr) -> tuple[Expr, ...]:
    return tuple(
        dict.fromkeys(p for c in conditions for p in (conjuncts(*c.args) if isinstance(c, And) else (c,)))
    )


def disjuncts(condition: Expr) -> list[tuple[Expr, ...]]:
    """Its disjunctive normal form: the ways in which it can hold."""
    if isinstance(condition, Or):
        return [way for part in condition.args for way in disjuncts(part)]
    found: list[tuple[Expr, ...]] = [()] if isinstance(condition, And) else [(condition,)]
    for part in condition.args if isinstance(condition, And) else ():
        found = [way + more for way in found for more in disjuncts(part)]
    return found


def negation(condition: Expr) -> Expr:
    match condition:
        case And():
            return disjunction(*map(negation, condition.args))
        case Or():
            return conjunction(*map(negation, condition.args))
        case Not():
            return condition.args[0]
        case Less() | AtMost():
            return (AtMost if isinstance(condition, Less) else Less)(*reversed(condition.args))
        case Equal() | Unequal():
            return (Unequal if isinstance(condition, Equal) else Equal)(*condition.args)
    return Not(condition)


def between(low: Expr, point: Expr, high: Expr, relation: type[Less | AtMost] = AtMost) -> Expr:
    """An infinite end sets no condition."""
    low, high = S(low), S(high)
    return conjunction(
        TRUE if low is S.NegativeInfinity else relation(low, point),
        TRUE if high is S.Infinity else relation(point, high),
    )


def whole_between(low: Expr, point: Expr, high: Expr) -> Expr:
    return conjunction(Whole(point), between(low, point, high))


def for_all(condition: Expr, *plates: Plate) -> Expr:
    """A condition on every member of plates that are not empty."""
    for plate in reversed(plates):
        parts = conjuncts(condition)
        condition = conjunction(*(ForAll(c, *plate) if plate.variable in free(c) else c for c in parts))
    return condition


def guarded(condition: Expr, value: Expr) -> Expr:
    """The value where the condition holds, and 0 elsewhere."""
    if condition == FALSE or value == 0:
        return S.Zero
    return value if condition == TRUE else Cases(condition, value)


def cases(pieces: Iterable[tuple[Expr, Expr]]) -> Expr:
    kept = [(condition, value) for condition, value in pieces if condition != FALSE]
    if len(kept) > 1:
        return Cases(*(part for piece in kept for part in piece))
    return guarded(*kept[0]) if kept else S.Zero


def alternatives(condition: Or) -> list[Expr]:
    """The same event as conditions that exclude each other."""
    parts = condition.args
    return [conjunction(*map(negation, parts[:position]), part) for position, part in enumerate(parts)]

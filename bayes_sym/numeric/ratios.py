"""The logarithm of a ratio of two positive terms, as a textbook collects it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from sympy import Add, Expr, S, Symbol, log

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.statistics import collect, inner
from bayes_sym.algebra.terms import Term
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import CACHE_SIZE

MAX_GATHERED_POWER = 8


def log_ratio(above: Term, below: Term, variables: tuple[Symbol, ...], facts: Facts) -> dict[Expr, Expr]:
    """The coefficient of each function of the variables, and of 1."""
    constant, varying = (above / below).on(()), Term()
    for variable in variables:
        constant, part = constant.split(variable)
        varying *= part
    found = dict(_collected(varying.log, variables, facts))
    return found | {S.One: found.get(S.One, S.Zero) + _gathered(constant, facts)}


def spelled(statistics: Mapping[Expr, Expr]) -> Expr:
    return Add(*(inner(coefficient, statistic) for statistic, coefficient in statistics.items()))


@lru_cache(CACHE_SIZE)
def _collected(expr: Expr, variables: tuple[Symbol, ...], facts: Facts) -> Mapping[Expr, Expr]:
    if not variables or not expr.is_commutative:
        return {S.One: tidy(expr, facts)}
    found = {}
    for statistic, coefficient in collect(expr, variables[0], facts).items():
        if statistic != 1 and not statistic.is_commutative:
            found[statistic] = tidy(coefficient, facts)
        else:
            found |= {statistic * own: c for own, c in _collected(coefficient, variables[1:], facts).items()}
    return found


def _gathered(constant: Term, facts: Facts) -> Expr:
    """The log of a constant, with its whole powers in one log and its square roots in another."""
    parts = {S.One: Term(constant.number), S.Half: Term()}
    rest = {}
    for base, power in constant.powers.items():
        unit = S.One if power.is_Integer else S.Half
        if (power / unit).is_Integer and abs(power) <= MAX_GATHERED_POWER:
            parts[unit] *= Term(powers={base: power / unit})
        else:
            rest[base] = power
    logs = (unit * _log(own.formula) for unit, own in parts.items())
    return Add(*logs, Term(powers=rest).log, tidy(constant.exponent, facts))


def _log(positive: Expr) -> Expr:
    if positive.is_Rational and positive < 1:
        return -_log(1 / positive)
    return S.Zero if positive == 1 else log(positive, evaluate=False)

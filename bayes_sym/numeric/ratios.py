"""The logarithm of a ratio of two positive terms, as a textbook collects it."""

from collections.abc import Mapping
from functools import lru_cache

from sympy import Add, Expr, S, Symbol, log

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import Gamma
from bayes_sym.algebra.statistics import collect, inner
from bayes_sym.algebra.terms import Term, exponential, single
from bayes_sym.algebra.tidy import product, tidy
from bayes_sym.algebra.traversal import CACHE_SIZE, contains

MAX_GATHERED_POWER = 8
"""A greater multiple of a log is not taken inside it."""


@lru_cache(CACHE_SIZE)
def log_ratio(above: Term, below: Term, variables: tuple[Symbol, ...], facts: Facts) -> Mapping[Expr, Expr]:
    """The coefficient of each function of the variables, and of 1."""
    constant, varying = (above / below).on(()), Term()
    for variable in variables:
        constant, part = constant.split(variable)
        varying *= part
    found = dict(_collected(varying.log, variables, facts))
    constant *= exponentiated(found.pop(S.One, S.Zero), facts)
    found = {
        statistic: _gathered(exponentiated(own, facts), facts) if own.is_Add and own.is_commutative else own
        for statistic, own in found.items()
    }
    return found | {S.One: _gathered(constant, facts)}


def spelled(statistics: Mapping[Expr, Expr]) -> Expr:
    return Add(*(inner(coefficient, statistic) for statistic, coefficient in statistics.items()))


def exponentiated(expr: Expr, facts: Facts) -> Term:
    """`exp(expr)`, with the small multiples of logs in a sum as powers."""

    def is_small(part: Expr) -> bool:
        number, rest = part.as_coeff_Mul()
        return isinstance(rest, log) and bool(abs(number) <= MAX_GATHERED_POWER)

    logs = Add(*filter(is_small, Add.make_args(expr)))
    return single(exponential(logs), facts) * Term(exponent=expr - logs)


@lru_cache(CACHE_SIZE)
def _collected(expr: Expr, variables: tuple[Symbol, ...], facts: Facts) -> Mapping[Expr, Expr]:
    if not variables:
        return {S.One: tidy(expr, facts)}
    found = {}
    for statistic, coefficient in collect(expr, variables[0], facts).items():
        if not statistic.is_commutative:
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
    logs = (
        unit * _log(product(own, facts) if contains(own.formula, Gamma) else own.formula)
        for unit, own in parts.items()
    )
    return Add(*logs, Term(powers=rest).log, tidy(constant.exponent, facts))


def _log(positive: Expr) -> Expr:
    if positive.is_Rational and positive < 1:
        return -log(1 / positive, evaluate=False)
    return S.Zero if positive == 1 else log(positive, evaluate=False)

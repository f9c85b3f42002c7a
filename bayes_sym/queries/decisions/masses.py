"""The mass of a density on a run of the line."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Add, Dummy, Expr, Mul, S

from bayes_sym.algebra.logic import between, guarded
from bayes_sym.algebra.nodes import TRUE, Less, Whole
from bayes_sym.algebra.rational import separate
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.families.family import Distribution
from bayes_sym.inference.integration import Over, integrate
from bayes_sym.numeric.line import EVERYWHERE, Line


def mass(density: Expr, line: Line, low: Expr, high: Expr) -> Expr:
    constant, varying = separate(density, {line.variable})
    if varying.is_Add and varying.has(Distribution):
        return constant * Add(*(mass(part, line, low, high) for part in varying.args))
    is_declared = (
        isinstance(varying, Distribution)
        and varying.point == line.variable
        and varying.family.cdf is not None
    )
    is_declared = is_declared and not any(line.variable in free(own) for own in varying.arguments.values())
    return Mul(constant, Add(*(_by_cdf if is_declared else _by_integral)(varying, line, low, high)))


def _by_cdf(distribution: Distribution, line: Line, low: Expr, high: Expr) -> Iterator[Expr]:
    family = distribution.family
    for whole in line.test(distribution.fill(family.support), *EVERYWHERE):
        for first, last, _ in (
            line.clipped([whole], low, high) if whole.value and line.case.compare(whole.low, high) < 0 else ()
        ):
            start, end = first - int(line.discrete), last - int(line.discrete)
            if last != whole.high:
                yield distribution.fill(family.cdf, end) - (
                    0 if first == whole.low else distribution.fill(family.cdf, start)
                )
            else:
                yield S.One if first == whole.low else distribution.fill(family.tail or 1 - family.cdf, start)


def _by_integral(density: Expr, line: Line, low: Expr, high: Expr) -> Iterator[Expr]:
    """An end that is no fraction is a symbol while the rules work, which is all that they need to know of it."""
    for piece in line.split(density, *EVERYWHERE):
        if piece.value == 0 or line.case.compare(piece.low, high) >= 0:
            continue
        for run in line.clipped([piece], low, high):
            ends = [end if end in piece[:2] or end.is_Rational else Dummy("t") for end in run[:2]]
            values = {symbol: end for symbol, end in zip(ends, run[:2], strict=True) if symbol != end}
            facts = line.case.facts.with_(
                *(between(piece.low, end, piece.high, Less) for end in values),
                *(Whole(end) for end in values if line.discrete),
                TRUE if set(ends) & set(EVERYWHERE) else Less(*ends),
            )
            over = Over(line.variable, line.discrete, facts, proper=True)
            yield substitute(integrate(guarded(line.within(*ends), piece.value), over), values)

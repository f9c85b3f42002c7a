"""The mass of a density on a run of the line."""

from collections.abc import Callable, Iterator

from sympy import Add, Dummy, Expr, Mul, S, atan, erfc

from bayes_sym.algebra.logic import between, guarded
from bayes_sym.algebra.nodes import TRUE, Less, Whole
from bayes_sym.algebra.rational import separate
from bayes_sym.algebra.terms import canonical
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.families.family import Distribution
from bayes_sym.inference.integration import Over, integrate
from bayes_sym.numeric.line import EVERYWHERE, Line, Run

Naming = Callable[[Expr], Expr]
"""Gives an end as the answer should show it."""


def mass(density: Expr, line: Line, low: Expr, high: Expr, name: Naming) -> Expr:
    constant, varying = separate(density, {line.variable})
    if varying.is_Add and varying.has(Distribution):
        return constant * Add(*(mass(part, line, low, high, name) for part in varying.args))
    is_declared = (
        isinstance(varying, Distribution)
        and varying.point == line.variable
        and varying.family.cdf is not None
    )
    is_declared = is_declared and not any(line.variable in free(own) for own in varying.arguments.values())
    total = Add(*(_by_cdf if is_declared else _by_integral)(varying, line, low, high, name))
    tails = {part: canonical(part, line.case.facts) for part in total.atoms(erfc, atan) if free(part)}
    return Mul(constant, substitute(total, tails))


def _overlaps(pieces: list[Run], line: Line, low: Expr, high: Expr) -> list[Run]:
    """What lies between two ends of each piece that is not zero, with the whole piece as its value."""
    runs = line.clipped((piece._replace(value=piece) for piece in pieces), low, high)
    return [run for run in runs if run.value.value]


def _by_cdf(distribution: Distribution, line: Line, low: Expr, high: Expr, name: Naming) -> Iterator[Expr]:
    family, step = distribution.family, int(line.discrete)
    support = line.test(distribution.fill(family.support), *EVERYWHERE)
    for first, last, whole in _overlaps(support, line, low, high):
        if last != whole.high:
            below = 0 if first == whole.low else distribution.fill(family.cdf, name(first) - step)
            yield distribution.fill(family.cdf, name(last) - step) - below
        else:
            yield (
                S.One
                if first == whole.low
                else distribution.fill(family.tail or S.One - family.cdf, name(first) - step)
            )


def _by_integral(density: Expr, line: Line, low: Expr, high: Expr, name: Naming) -> Iterator[Expr]:
    """An end that is no fraction is a symbol while the rules work: they need only know where it lies."""
    for *exact, piece in _overlaps(line.split(density, *EVERYWHERE), line, low, high):
        ends = [end if end in piece[:2] or end.is_Rational else Dummy("t") for end in exact]
        values = {symbol: end for symbol, end in zip(ends, exact, strict=True) if symbol != end}
        facts = line.case.facts.with_(
            *(between(piece.low, end, piece.high, Less) for end in values),
            *(Whole(end) for end in values if line.discrete),
            Less(*ends) if values and set(ends).isdisjoint(EVERYWHERE) else TRUE,
        )
        over = Over(line.variable, line.discrete, facts, proper=True)
        yield substitute(
            integrate(guarded(line.within(*ends), piece.value), over),
            {s: name(end) for s, end in values.items()},
        )

"""Changes of variable that may turn a kernel into a known one. Each is a monotone function `u = g(x)`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

from sympy import Dummy, Expr, S, exp, log

from bayes_sym.algebra.calculus import derivative
from bayes_sym.algebra.logic import between
from bayes_sym.algebra.nodes import Cases, Less, Whole
from bayes_sym.algebra.rational import order, simplify
from bayes_sym.algebra.statistics import collect, polynomial
from bayes_sym.algebra.terms import canonical, exponential
from bayes_sym.algebra.traversal import free, substitute, walk
from bayes_sym.inference.integration.pieces import Over, Piece

oo = S.Infinity


class Change(NamedTuple):
    """`x = inverse(u)`, which rises or falls with `u`, and the values of `u` at the old ends."""

    inverse: Expr
    side: int
    ends: tuple[Expr, Expr]


def changed(piece: Piece) -> Iterator[tuple[Expr, Over]]:
    """The integrand in a new variable, with its range."""
    u = Dummy("u")
    for inverse, side, ends in _changes(piece, u):
        low, high = ends[::side]
        body = substitute(piece.kernel.formula, {piece.variable: inverse})
        if piece.over.discrete:
            yield Cases(Whole(u), Cases(between(low, u, high), body)), replace(piece.over, variable=u)
        else:
            yield (
                Cases(between(low, u, high, Less), side * derivative(inverse, u) * body),
                replace(piece.over, variable=u),
            )


def _changes(piece: Piece, u: Expr) -> Iterator[Change]:
    variable, facts, ends = piece.variable, piece.facts, (piece.low, piece.high)

    def affine(origin: Expr, unit: Expr) -> Iterator[Change]:
        """`x = origin + unit · u`."""
        if (side := facts.sign(unit)) and (origin != 0 or unit != 1):
            low, high = (side * end if end.is_infinite else simplify((end - origin) / unit) for end in ends)
            yield Change(origin + unit * u, side, (low, high))

    if piece.over.discrete:
        # From 0, or from a little above it: dividing by `k + 1` moves a family's mass function one place on.
        for start in range(3) if not piece.low.is_infinite else ():
            yield from affine(piece.low - start, S.One)
        return
    bases = {base: polynomial(base, variable, facts) or [] for base in piece.kernel.powers}
    roots = [
        simplify(-line[0] / line[1]) for base, line in bases.items() if len(line) == 2 and facts.sign(base)
    ]
    roots += [end for end in ends if len(roots) == 1 and not end.is_infinite and end not in roots]
    for root, other in permutations(roots, 2):  # one root to 0 and the other to 1 or -1, for a Beta kernel
        if (side := facts.sign(variable - root)) and (towards := facts.sign(other - root)):
            yield from affine(root, side * towards * (other - root))
    if not (piece.low.is_infinite or piece.high.is_infinite):
        yield from affine(piece.low, piece.high - piece.low)
    for root in roots:
        yield from affine(root, S(facts.sign(variable - root) or 0))
    for curve in (*bases.values(), polynomial(piece.kernel.exponent, variable, facts) or []):
        yield from affine(simplify(-curve[1] / (2 * curve[2])), S.One) if len(curve) == 3 else ()

    parts = sorted({part for part in walk(piece.kernel.formula) if variable in free(part)}, key=order)
    for part in parts:
        line = polynomial(part.args[0], variable, facts) if isinstance(part, exp) else None
        if line and len(line) == 2 and (side := facts.sign(line[1])):
            low, high = (
                S.Zero if side * end == -oo else oo if end.is_infinite else exponential(line[1] * end)
                for end in ends
            )
            yield Change(log(u) / line[1], side, (low, high))
    if not facts.positive(variable):
        return
    if log(variable) in parts:
        low, high = (
            -oo if end == 0 else end if end.is_infinite else canonical(log(end), facts) for end in ends
        )
        yield Change(exponential(u), 1, (low, high))
    inside = [piece.kernel.exponent, *(base for base in bases if base.is_Add)]
    powers = (statistic.as_base_exp() for part in inside for statistic in collect(part, variable, facts))
    for power in dict.fromkeys(power for base, power in powers if base == variable and power != 1):
        if variable not in free(power) and (side := facts.sign(power)):
            limits = {S.Zero: (S.Zero, oo)[side < 0], oo: (oo, S.Zero)[side < 0]}
            yield Change(
                u ** (1 / power),
                side,
                (limits.get(ends[0], ends[0] ** power), limits.get(ends[1], ends[1] ** power)),
            )

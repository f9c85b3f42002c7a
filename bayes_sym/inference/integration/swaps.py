"""A special function is itself an integral or a sum. Written out, the two may be done in the other order."""

from collections.abc import Iterator

from sympy import Dummy, Expr, S, erfc, pi, sqrt

from bayes_sym.algebra.logic import between
from bayes_sym.algebra.nodes import BetaFunction, BetaI, Cases, Gamma, GammaP, GammaQ, Less, Plate
from bayes_sym.algebra.statistics import polynomial
from bayes_sym.algebra.terms import Term, exponential
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.inference.integration.pieces import Piece

oo = S.Infinity


def _as_integral(function: Expr, t: Expr) -> tuple[Expr, Expr, Expr] | None:
    """Its integrand, which is positive, and the ends. One of them is its last argument."""
    match function, function.args:
        case erfc(), (end,):
            return 2 / sqrt(pi) * exponential(-(t**2)), end, oo
        case GammaP() | GammaQ(), (a, end):
            return t ** (a - 1) * exponential(-t) / Gamma(a), *(
                (S.Zero, end) if isinstance(function, GammaP) else (end, oo)
            )
        case BetaI(), (a, b, end):
            return t ** (a - 1) * (1 - t) ** (b - 1) / BetaFunction(a, b), S.Zero, end
    return None


def as_series(piece: Piece) -> Iterator[tuple[Expr, Plate]]:
    """The integrand as a finite sum: its general term, and the range of its index."""
    index = Dummy("i")
    for base, power in piece.kernel.powers.items():
        if isinstance(base, BetaI) and power == 1 and piece.over.facts.whole(base.args[1]):
            a, b, x = base.args
            term = x**a * (1 - x) ** index * Gamma(a + index) / (Gamma(a) * Gamma(index + 1))
            rest = (piece.kernel / Term(powers={base: power})).formula
            yield Cases(piece.range, rest * term), Plate(index, S.Zero, b - 1)


def doubled(piece: Piece) -> Iterator[tuple[Expr, Expr]]:
    """The integrand in two variables, and the new one. The second way measures that in units of the old."""
    variable, t = piece.variable, Dummy("t")
    for base, power in piece.kernel.powers.items():
        found = _as_integral(base, t) if power == 1 else None
        if found is None or any(variable in free(part) for part in base.args[:-1]):
            continue
        (body, low, high), rest = found, (piece.kernel / Term(powers={base: power})).formula
        yield Cases(piece.range, rest * Cases(between(low, t, high, Less), body)), t
        line = polynomial(base.args[-1], variable, piece.facts) or []
        if len(line) == 2 and (side := piece.facts.sign(unit := variable + line[0] / line[1])):
            low, high = (side * line[1] if end == base.args[-1] else end for end in (low, high))
            scaled = side * unit * substitute(body, {t: side * unit * t})
            yield Cases(piece.range, rest * Cases(between(low, t, high, Less), scaled)), t

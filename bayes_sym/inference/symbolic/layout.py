"""A piecewise density of one real variable, from left to right."""

from typing import NamedTuple

from sympy import Expr, S, Symbol

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import between, cases, conjunction, conjuncts
from bayes_sym.algebra.nodes import AtMost, Cases, ForAll, Less
from bayes_sym.algebra.rational import vanishes
from bayes_sym.algebra.solving import is_bound
from bayes_sym.algebra.tidy import formula, tidy
from bayes_sym.algebra.traversal import substitute
from bayes_sym.inference.integration import Over, pieces


class _Stretch(NamedTuple):
    conditions: tuple[Expr, ...]
    """Those on the parameters."""
    low: Expr
    high: Expr
    value: Expr


def _meet(first: _Stretch, second: _Stretch) -> bool:
    return not first.high.is_infinite and not second.low.is_infinite and vanishes(first.high - second.low)


def _is_at_most(first: Expr, second: Expr, known: Facts) -> bool:
    return first == second or known.decide(AtMost(first, second)) is True


def laid_out(density: Expr, variable: Symbol, known: Facts) -> Expr:
    """Single points go to the stretch on their right, so that none is counted twice or left out."""
    if not isinstance(density, Cases):
        return density
    if len(density.pieces) == 1 and all(
        is_bound(c, variable) or isinstance(c, ForAll) for c in conjuncts(density.args[0])
    ):
        return density
    stretches, wide = [], []
    for guard, value in density.pieces:
        for constant, piece in pieces(Cases(guard, S.One), Over(variable, False, known)):
            if piece.kernel.conditions:
                return density
            wide.append(guard)
            own = tuple(c for c in known.prune(constant.conditions) if c != Less(piece.low, piece.high))
            stretches.append(
                _Stretch(
                    own,
                    tidy(piece.low, known),
                    tidy(piece.high, known),
                    formula(value, piece.facts, piece.facts),
                )
            )
    stretches = sorted(
        stretches, key=lambda own: sum(known.decide(Less(other.low, own.low)) is True for other in stretches)
    )
    joined: list[_Stretch] = []
    for own in stretches:
        if (
            joined
            and _meet(joined[-1], own)
            and (joined[-1].value, joined[-1].conditions) == (own.value, own.conditions)
        ):
            own = own._replace(low=joined.pop().low)
        joined.append(own)

    def holds_at(end: Expr) -> bool:
        return any(known.decide(substitute(guard, {variable: end})) for guard in wide if not end.is_infinite)

    def guard_of(own: _Stretch) -> Expr:
        is_first = all(_is_at_most(own.low, other.low, known) for other in joined)
        is_last = all(_is_at_most(other.high, own.high, known) for other in joined)
        has_low, has_high = not is_first or holds_at(own.low), is_last and holds_at(own.high)
        low = between(own.low, variable, S.Infinity, AtMost if has_low else Less)
        ends = low, between(-S.Infinity, variable, own.high, AtMost if has_high else Less)
        return conjunction(*ends, *own.conditions)

    return cases((guard_of(own), own.value) for own in joined)

"""Whether a kernel is integrable, from how it behaves at the ends of its range and at its poles."""

from sympy import Add, Dummy, Expr, Function, S, log

from bayes_sym.algebra.calculus import leading_power
from bayes_sym.algebra.nodes import AtMost, Less
from bayes_sym.algebra.rational import simplify
from bayes_sym.algebra.statistics import polynomial
from bayes_sym.algebra.traversal import free, size, substitute, walk
from bayes_sym.inference.features import describe
from bayes_sym.inference.integration.pieces import Divergent, Piece

MAX_SIZE = 120
"""A longer factor is not looked into."""


def conditions(piece: Piece) -> list[Expr] | None:
    """What makes it integrable, if that can be told. Raises `Divergent` if it certainly is not."""
    if piece.over.discrete:
        found = [_of_series(piece)] if piece.high.is_infinite and not piece.low.is_infinite else [None]
        found = found if piece.high.is_infinite or piece.low.is_infinite else []
    else:
        found = [_at(piece, piece.low, 1), _at(piece, piece.high, -1), *_poles(piece)]
    if any(condition is not None and piece.over.facts.decide(condition) is False for condition in found):
        raise Divergent
    return None if None in found else found


def _at(piece: Piece, end: Expr, inwards: int) -> Expr | None:
    """With `t` the distance from a finite end, or one over the distance towards an infinite one."""
    variable, facts, t = piece.variable, piece.over.facts, Dummy("t")
    place = {variable: -inwards / t if end.is_infinite else end + inwards * t}

    def behaviour(expr: Expr) -> tuple[Expr, Expr] | None:
        if size(expr) > MAX_SIZE or any(
            isinstance(part, Function) and variable in free(part) for part in walk(expr)
        ):
            return None
        found = leading_power(substitute(expr, place), t, S.Zero, facts)
        return found if found and t not in free(found[0]) else None

    order, exponent = S(-2 if end.is_infinite else 0), [piece.kernel.exponent]
    for base, power in piece.kernel.powers.items():
        if variable not in free(base):
            exponent.append(power * log(base))
        elif (
            variable in free(power)
            or (found := behaviour(base)) is None
            or (facts.sign(found[0]) is None and not facts.positive(power))
        ):
            return None
        else:
            order += found[1] * power
    if (whole := Add(*exponent)) != 0:
        if (found := behaviour(whole)) is None:
            return None
        if found[1] < 0:
            is_certain = facts.sign(found[0]) is not None or facts.side(found[0]) is None
            return Less(found[0], S.Zero) if is_certain and facts.sign(found[0]) != 0 else None
    return Less(S.NegativeOne, simplify(order))


def _poles(piece: Piece) -> list[Expr | None]:
    """A factor that may change sign inside the range must not have a power of -1 or less."""
    found: list[Expr | None] = []
    for base, power in piece.kernel.powers.items():
        if piece.variable in free(base) and not piece.over.facts.nonnegative(power):
            if piece.facts.sign(base) is not None:
                continue
            line = polynomial(base, piece.variable, piece.facts) or []
            root = -line[0] / line[1] if len(line) == 2 else None
            inside = root is not None and all(
                end.is_infinite or piece.over.facts.positive(side * (end - root))
                for side, end in ((-1, piece.low), (1, piece.high))
            )
            found.append(Less(S.NegativeOne, power) if inside else None)
    return found


def _of_series(piece: Piece) -> Expr | None:
    """The ratio test, and Gauss's where the ratio tends to 1."""
    kernel = describe(piece.kernel, piece.variable, True, piece.facts)
    if kernel is None or any(feature.kind[1] < 0 for feature in kernel.features[1:]):  # type: ignore[index]
        return None
    facts, (ratio,) = piece.over.facts, kernel.features[0].values
    signed = [(feature.kind[2], feature.values[0]) for feature in kernel.features[1:]]  # type: ignore[index]
    if growth := sum(power for power, _ in signed):
        return AtMost(S(growth), S.Zero) if growth < 0 or facts.sign(ratio) else None
    if ratio == 1:
        return Less(Add(*(power * shift for power, shift in signed)), S.NegativeOne)
    return Less(ratio, S.One) if facts.nonnegative(ratio) else None

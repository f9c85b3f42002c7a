"""The integral of a family's kernel is known from the family: its normaliser, its moments and its CDF."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sympy import Add, Dummy, Expr, S, erf, erfc, log

from bayes_sym.algebra.calculus import derivative
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import Cases, Gamma, Inverse, Max, Min, columns
from bayes_sym.algebra.rational import vanishes
from bayes_sym.algebra.regions import settle
from bayes_sym.algebra.solving import Unsolved
from bayes_sym.algebra.statistics import collect, inner, outer, polynomial
from bayes_sym.algebra.terms import Term, exponential, extreme, single
from bayes_sym.algebra.traversal import contains, free, substitute
from bayes_sym.algebra.words import transpose
from bayes_sym.families.continuous import SHIFT, SLOPE
from bayes_sym.families.family import Distribution
from bayes_sym.inference.integration import convergence
from bayes_sym.inference.integration.pieces import Divergent, Over, Piece
from bayes_sym.inference.recognition import Match, ends, matches

MAX_TILTS = 12


def _span(distribution: Distribution, piece: Piece) -> tuple[Expr, Expr]:
    lows, highs = ([distribution.fill(end) for end in side] for side in ends(distribution.family))
    return extreme(Max, lows, piece.over.facts), extreme(Min, highs, piece.over.facts)


def _same(first: Expr, second: Expr, piece: Piece) -> bool:
    if first == second or first.is_infinite or second.is_infinite:
        return bool(first == second)
    if isinstance(first, (Max, Min)) and type(first) is type(second):
        return all(any(vanishes(a - b) for b in second.args) for a in first.args) and len(first.args) == len(
            second.args
        )
    return vanishes(first - second) or piece.over.facts.sign(first - second) == 0


def _candidates(piece: Piece) -> Iterator[Match]:
    over = piece.over
    found = matches(
        piece.kernel.on(()), over.variable, over.discrete, (piece.low, piece.high), piece.facts, over.like
    )
    return (match for match in found if not over.among or match.pattern.generic.family in over.among)


def _covers(match: Match, piece: Piece) -> bool:
    """Whether the piece is the family's whole support."""
    generic = match.pattern.generic
    is_fixed = piece.variable.is_commutative and free(generic.family.support) <= {generic.point}
    distribution = generic if is_fixed else match.plain.distribution
    if piece.variable.is_commutative:
        span = zip(_span(distribution, piece), (piece.low, piece.high), strict=True)
        return not piece.kernel.conditions and all(_same(*pair, piece) for pair in span)
    support = conjuncts(distribution.fill(distribution.family.support))
    inside = piece.over.facts.with_(*support)
    return all(map(piece.facts.decide, support)) and all(map(inside.decide, piece.kernel.conditions))


def recognised(piece: Piece) -> Match | None:
    """The family whose density the piece is, up to a constant."""
    over = piece.over
    doubtful = None
    for match in _candidates(piece) if piece.point is None else ():
        if _covers(match, piece):
            # An integrable kernel has valid parameters, but a count's may fit in several ways.
            if (over.proper and not over.discrete) or all(map(over.facts.decide, match.plain.valid)):
                return match
            doubtful = doubtful or (match if over.facts.allows(match.plain.valid) else None)
    return doubtful if doubtful and (over.proper or over.granted(doubtful.plain.valid)) else None


def by_normaliser(piece: Piece) -> Expr | None:
    if (match := recognised(piece)) is None:
        return None
    method = f"the {match.plain.distribution.family.name} density has total 1"
    piece.over.methods.append("integrate a constant" if piece.kernel.formula == 1 else method)
    return match.plain.total


def by_cdf(piece: Piece) -> Expr | None:
    facts = piece.over.facts
    for match in (match for match in _candidates(piece) if facts.allows(match.plain.valid)):
        distribution, valid, *_ = match.plain
        first, last = _span(distribution, piece)
        within = [first.is_infinite or facts.nonnegative(piece.low - first)]
        within += [last.is_infinite or facts.nonnegative(last - piece.high)]
        if (
            distribution.family.cdf is not None
            and all(within)
            and _is_needed(valid, piece)
            and piece.over.granted(valid)
        ):
            piece.over.methods.append(f"the {distribution.family.name} distribution function")
            low = None if _same(first, piece.low, piece) else piece.low - int(piece.over.discrete)
            high = None if _same(last, piece.high, piece) else piece.high
            return match.plain.total * settle(
                S(_mass(distribution, low, high)), facts.with_(*valid), None, []
            )
    return None


def _is_needed(valid: Sequence[Expr], piece: Piece) -> bool:
    """Part of a kernel may have an integral where the whole has none. An answer should not rule that out."""
    facts = piece.over.facts
    facts = facts.with_(*convergence.conditions(piece) or ())
    return all(all(side.is_Atom for side in c.args) and S.Zero in c.args for c in facts.prune(valid))


def _mass(distribution: Distribution, low: Expr | None, high: Expr | None) -> Expr:
    cdf, tail = distribution.family.cdf, distribution.family.tail
    if high is None and low is not None and tail is not None:
        return distribution.fill(tail, low)
    return (1 if high is None else distribution.fill(cdf, high)) - (
        0 if low is None else distribution.fill(cdf, low)
    )


def expectation(distribution: Distribution, weight: Expr, over: Over) -> Expr | None:
    """From the moments that the family declares."""
    parts, conditions = [], list[Expr]()
    for statistic, coefficient in collect(weight, over.variable, over.facts).items():
        if (moment := _moment(distribution, statistic, over, conditions)) is None:
            return None
        parts.append(inner(coefficient, moment))
    if not over.facts.allows(conditions):
        raise Divergent
    if not over.granted(conditions):
        return None
    over.methods.append(f"the moments of a {distribution.family.name} distribution")
    return Add(*parts)


def _moment(distribution: Distribution, statistic: Expr, over: Over, conditions: list[Expr]) -> Expr | None:
    family, variable = distribution.family, over.variable

    def declared(formula: Expr | None) -> Expr | None:
        value = None if formula is None else distribution.fill(formula)
        if isinstance(value, Cases):
            conditions.append(value.args[0])
            return value.args[1]
        return value

    if statistic in (1, variable):
        return S.One if statistic == 1 else declared(family.mean)
    if statistic == (
        variable**2 if variable.is_commutative else outer(variable) if columns(variable) == 1 else None
    ):
        mean, variance = declared(family.mean), declared(family.variance)
        if mean is None or variance is None:
            return None
        return variance + mean * (mean if variable.is_commutative else transpose(mean))
    if isinstance(statistic, erf):
        other = _moment(distribution, erfc(*statistic.args, evaluate=False), over, conditions)
        return None if other is None else 1 - other
    if isinstance(statistic, Inverse):
        return declared(family.expectations.get(Inverse(family.point)))
    line = polynomial(statistic.args[0], variable, over.facts) if isinstance(statistic, erfc) else None
    value = declared(family.expectations.get(erfc(SLOPE * family.point + SHIFT)))
    return substitute(value, {SHIFT: line[0], SLOPE: line[1]}) if value and line and len(line) == 2 else None


def _prefactor(piece: Piece) -> tuple[Term, Term]:
    """The factors with a small whole power, and the others."""
    powers = piece.kernel.powers
    front = Term(
        powers={
            base: power
            for base, power in powers.items()
            if power.is_Integer and 0 < power <= MAX_TILTS and not isinstance(base, Gamma)
        }
    )
    return front, piece.kernel / front


def by_moments(piece: Piece) -> Expr | None:
    front, rest = _prefactor(piece)
    if not front.powers or (match := recognised(replace(piece, kernel=rest))) is None:
        return None
    distribution, valid, *_ = match.plain
    mean = expectation(distribution, front.formula, piece.over.given(*valid))
    return None if mean is None else match.plain.total * mean


def by_tilting(piece: Piece) -> Expr | None:
    """`x^j f(x)` is the j-th derivative in `t` of `exp(t x) f(x)` at 0; and likewise for a sum of logs."""
    variable, tilt = piece.variable, Dummy("t")
    for base, power in _prefactor(piece)[0].powers.items():
        if base != variable and not contains(base, log):
            continue
        tilted = (
            Term(exponent=tilt * base) if base == variable else single(exponential(tilt * base), piece.facts)
        )
        over = replace(piece.over, proper=False, needs=[], methods=[])
        inner = replace(piece, over=over, kernel=piece.kernel / Term(powers={base: power}) * tilted)
        if (value := by_normaliser(inner) or (by_cdf(inner) if variable.is_commutative else None)) is None:
            continue
        try:
            for _ in range(power):
                value = derivative(value, tilt)
        except Unsolved:
            continue
        needs = [substitute(need, {tilt: S.Zero}) for need in over.needs]
        value = substitute(value, {tilt: S.Zero})
        if not value.has(S.NaN, S.ComplexInfinity) and tilt not in free(value) and piece.over.granted(needs):
            piece.over.methods.append("differentiate a known integral")
            return value
    return None

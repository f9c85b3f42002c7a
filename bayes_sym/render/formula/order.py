"""The order and grouping that a person would give terms and factors."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from sympy import Add, Expr, Mul, Rational, S, Symbol, erf, erfc, exp, log

from bayes_sym.algebra import nodes
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.inference.steps import CONST
from bayes_sym.syntax.names import GREEK

MAX_REGATHERED = 12


class Kind(IntEnum):
    """Factors stand in this order."""

    NUMBER, COEFFICIENT, ALGEBRA, FUNCTION, EXPONENTIAL, FORM, DENSITY, INDICATOR, OPERATOR = range(9)


class Power(NamedTuple):
    """Bases that share an exponent, as in `(λ/(2π))^(N/2)`."""

    above: tuple[Expr, ...]
    below: tuple[Expr, ...]
    exponent: Expr


class Quotient(NamedTuple):
    """A product laid out: `sign above/below after`."""

    negative: bool
    above: list[Power]
    below: list[Power]
    after: list[Power]


def is_negative(term: Expr) -> bool:
    first = term.args[0] if term.is_Mul else term
    return bool(first.p < 0) if first.is_Rational else first is S.NegativeInfinity


def shared_denominator(total: Expr) -> Expr:
    """The number that a book would put under a whole sum, as in `(N − 1)/2`; else 1."""
    numbers, rests = zip(*(term.as_coeff_Mul(rational=True) for term in total.args), strict=True)
    if len({number.q for number in numbers}) > 1 or not total.is_commutative:
        return S.One
    factors = (_base_and_exponent(factor) for rest in rests for factor in Mul.make_args(rest))
    is_flat = all(
        not is_negative(exponent) and _kind(Power((base,), (), exponent)) <= Kind.ALGEBRA
        for base, exponent in factors
    )
    return S(numbers[0].q) if is_flat else S.One


def _base_and_exponent(factor: Expr) -> tuple[Expr, Expr]:
    return (factor.base, factor.exp) if factor.is_Pow and factor.is_commutative else (factor, S.One)


def _regathered(powers: list[tuple[Expr, Expr]]) -> list[tuple[Expr, Expr]]:
    """The normal form has split `(99/100)^N` into `3^(2N) 10^(−2N) 11^N`."""
    alike: dict[Expr, list[tuple[Expr, Expr]]] = {}
    for base, power in powers:
        if base.is_Integer and base > 0 and not power.is_Rational:
            times, unit = power.as_content_primitive()
            sign = -1 if unit.could_extract_minus_sign() else 1
            if times.is_Integer and times <= MAX_REGATHERED:
                alike.setdefault(sign * unit, []).append((base, sign * times))
    for unit, parts in alike.items():
        if len(parts) > 1:
            whole, bases = Mul(*(base**times for base, times in parts)), dict(parts)
            powers = [power for power in powers if power[0] not in bases]
            powers += [(S(base), sign * unit) for base, sign in ((whole.p, 1), (whole.q, -1)) if base != 1]
    return powers


def _matched(number: Rational, powers: list[tuple[Expr, Expr]]) -> tuple[Rational, list[tuple[Expr, Expr]]]:
    """`2^(1 − N/2)` gives a 2 to the coefficient, so that it can join `π^(−N/2)`."""
    others = [sign * power for base, power in powers if not base.is_Rational for sign in (1, -1)]
    found = []
    for base, power in powers:
        shifts = (
            power - other for other in others if base.is_Rational and base > 0 and not power.is_Rational
        )
        shift = next((shift for shift in shifts if shift.is_Integer and abs(shift) < 3), S.Zero)
        number *= base**shift
        found.append((base, power - shift))
    return number, found


def _spelling(expr: Expr) -> list[tuple[str, tuple[int, ...]]]:
    """The names in an expression, for alphabetical order, with `x[2]` before `x[10]`."""
    if expr.is_Symbol:
        name, _, indices = expr.name.casefold().partition("[")
        return [(name, tuple(int(part) for part in indices[:-1].split(",") if part.strip().isdecimal()))]
    if isinstance(expr, nodes.Element):
        indices = tuple(int(index) for index in expr.indices if index.is_Integer)
        return [(name, indices) for name, _ in _spelling(expr.base)]
    if isinstance(expr, nodes.Named):
        return _spelling(expr.args[0])
    parts = (expr.body,) if isinstance(expr, nodes.Binder) else expr.args
    return sorted(name for part in parts for name in _spelling(part))


@dataclass(frozen=True)
class Order:
    variables: dict[Symbol, int]
    """Each random variable's place in the model, parents first."""
    focus: frozenset[Symbol]
    """The variables that a formula is read as a function of."""

    def terms(self, total: Expr) -> list[Expr]:
        """By falling powers, then by name, and with a positive term first unless it is a polynomial."""
        terms = sorted(total.args, key=self._term_key)
        if CONST in terms or (len(terms) > 2 and self._degree(terms[0]) > 1):
            return terms
        terms.sort(key=lambda term: (term.is_Rational, is_negative(term)))
        first = next((place for place, term in enumerate(terms) if not is_negative(term)), 0)
        return [terms.pop(first), *terms]

    def _term_key(self, term: Expr) -> tuple[Any, ...]:
        factors = [_base_and_exponent(factor) for factor in Mul.make_args(term)]
        letters = sum(not base.is_commutative for base, _ in factors)
        highest = max(exponent if exponent.is_Rational else 1 for _, exponent in factors)
        is_last = term == CONST, term.is_Rational
        is_fixed = letters > 0 and self.variables.keys().isdisjoint(free(term))  # as b is, in `Ax + b`
        letters *= -1 if nodes.columns(term) == 1 else 1  # `Aμ + b`, but `Q + FVFᵀ`
        return *is_last, -self._degree(term), is_negative(term), is_fixed, letters, _spelling(term), -highest

    def _degree(self, term: Expr) -> int:
        if term.is_Mul or isinstance(term, (nodes.Trace, nodes.Transpose)):
            return sum(map(self._degree, term.args))
        if term.is_Pow and term.exp.is_Integer:
            return int(term.exp) * self._degree(term.base)
        return (term.base if isinstance(term, nodes.Element) else term) in self.focus

    def deviation(self, difference: Expr) -> Expr:
        """Of a sum and its negative, the one to square: `x − μ`, with the later variable in front."""
        if not difference.is_Add or all(map(is_negative, difference.args)):
            return -difference if difference.is_Add else difference

        def lateness(term: Expr) -> int:
            symbols = () if isinstance(term, nodes.Named) or term.has(nodes.Named, nodes.Sum) else free(term)
            return max((self.variables.get(symbol, -1) for symbol in symbols), default=-1)

        latest = max(
            difference.args,
            key=lambda t: (not (-t if is_negative(t) else t).is_Mul, lateness(t), not is_negative(t)),
        )
        return -difference if is_negative(latest) and S.One not in difference.args else difference

    def quotient(self, product: Expr) -> Quotient:
        scalars = [factor for factor in Mul.make_args(product) if factor.is_commutative]
        word = [Power((letter,), (), S.One) for letter in Mul.make_args(product) if not letter.is_commutative]
        number = Mul(*(factor for factor in scalars if factor.is_Rational))
        above, below = self._powers(abs(number), [factor for factor in scalars if not factor.is_Rational])
        above.sort(key=self._factor_key)
        below.sort(key=self._factor_key)
        split = next((place for place in range(len(above)) if self._follows(above, place, below)), len(above))
        return Quotient(number.p < 0, above[:split], below, above[split:] + word)

    def _powers(self, number: Rational, factors: list[Expr]) -> tuple[list[Power], list[Power]]:
        """The powers above and below the line, with those that SymPy split, as in `1/√(2πv)`, joined."""
        sides: tuple[list[Power], list[Power]] = [], []
        shared: dict[Expr, tuple[list[Expr], list[Expr]]] = {}
        number, pairs = _matched(number, _regathered(list(map(_base_and_exponent, factors))))
        for base, exponent in pairs:
            is_fixed = base.is_Mul or self.focus.isdisjoint(free(base))
            is_below = all(map(is_negative, Add.make_args(exponent))) and (exponent.is_Rational or is_fixed)
            is_below |= base.is_Integer and -exponent in shared
            exponent = -exponent if is_below else exponent
            if exponent is S.Half and base.is_Integer and base > 0 and number.q % base.p == 0:
                number, is_below = number * base, True
            if exponent.is_Integer or (exponent is not S.Half and not is_fixed):
                sides[is_below].append(Power((base,), (), exponent))
            else:
                for part in Mul.make_args(base) if exponent is not S.Half else [base]:
                    is_inverse = part.is_Pow and part.exp == -1
                    side = shared.setdefault(exponent, ([], []))[is_below != is_inverse]
                    side.append(part.base if is_inverse else part)
        for exponent, (above, below) in shared.items():
            above, below = (sorted(side, key=self._base_key) for side in (above, below))
            sides[not above].append(Power(tuple(above or below), tuple(below if above else ()), exponent))
        for side, whole in zip(sides, (number.p, number.q), strict=True):
            if whole != 1:
                side.append(Power((S(whole),), (), S.One))
        return sides

    def _follows(self, above: list[Power], place: int, below: list[Power]) -> bool:
        """Whether a factor stands after the fraction, as the sum does in `λ/2 Σ`."""
        power = above[place]
        kind, base = _kind(power), power.above[0]
        if kind == Kind.COEFFICIENT:
            return False
        peers = (Power((part,), (), S.One) for other in below for own in other.above for part in walk(own))
        if kind > Kind.FUNCTION and any(_kind(peer) == kind for peer in peers):
            return False
        if kind > Kind.FUNCTION or power.below:
            return True
        if self._holds_focus(power) and not any(map(self._holds_focus, below)):
            return any(_kind(other) > Kind.NUMBER for other in above[:place]) or not base.is_Symbol
        is_numeric = all(_kind(other) == Kind.NUMBER and other.exponent == 1 for other in below)
        return is_numeric and (isinstance(base, (log, erf, erfc)) or (base.is_Add and place + 1 < len(above)))

    def _holds_focus(self, power: Power) -> bool:
        parts = (*power.above, *power.below, power.exponent)
        return any(not self.focus.isdisjoint(free(part)) for part in parts)

    def _factor_key(self, power: Power) -> tuple[Any, ...]:
        kind = _kind(power)
        stage = max(kind, Kind.FUNCTION), self._holds_focus(power)
        return *stage, bool(power.below), kind, self._base_key(power.above[0]), power.exponent != 1

    def _base_key(self, base: Expr) -> tuple[Any, ...]:
        if isinstance(base, (nodes.Applied, Distribution, Tabulated)):  # the likelihood before the prior
            point = base.args[1] if isinstance(base, nodes.Applied) else base.point
            return -max((self.variables.get(symbol, 0) for symbol in free(point)), default=0), False, 0, []
        name = base.name if base.is_Symbol else ""
        script = 0 if name[:1].isupper() else 1 if name.split("_")[0].rstrip("0123456789") in GREEK else 2
        return bool(free(base)) + (not base.is_Rational), base.is_Add, script, _spelling(base)


def _kind(power: Power) -> Kind:
    base = power.above[0]
    if isinstance(base, nodes.Binder) and power.exponent == 1:
        return Kind.OPERATOR
    if isinstance(base, (nodes.Indicator, nodes.Cases)):
        return Kind.INDICATOR
    if isinstance(base, (nodes.Applied, Distribution, Tabulated)):
        return Kind.DENSITY
    if isinstance(base, nodes.Trace) and power.exponent == 1:
        return Kind.FORM
    if isinstance(base, exp) or base is S.Exp1:
        return Kind.EXPONENTIAL
    if isinstance(base, nodes.Choose):
        return Kind.COEFFICIENT
    if base.is_Atom or base.is_Add or base.is_Mul or isinstance(base, (nodes.Element, nodes.Named)):
        return Kind.ALGEBRA if free(base) or free(power.exponent) else Kind.NUMBER
    return Kind.FUNCTION

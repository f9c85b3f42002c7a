"""What is known, and what follows from it about signs. Every answer is certain or `None`."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property, lru_cache, reduce
from typing import Any

from flint import fmpq
from sympy import Add, Dummy, Expr, Mul, Rational, S, atan, erf, erfc, exp, floor, log, polygamma

from bayes_sym.algebra import nodes
from bayes_sym.algebra.deadline import check_time
from bayes_sym.algebra.inequalities import Inequality, contradictory
from bayes_sym.algebra.logic import between, conjunction, conjuncts, negation, whole_between
from bayes_sym.algebra.nodes import AtMost, Element, Equal, ForAll, Label, Less, Plate, Sum, Unequal
from bayes_sym.algebra.rational import expand, factors, order, vanishes
from bayes_sym.algebra.traversal import CACHE_SIZE, free, size, substitute, walk

# The signs that an expression may have, as a set of bits.
NEGATIVE, ZERO, POSITIVE, ANY = 1, 2, 4, 7
CERTAIN = (NEGATIVE, ZERO, POSITIVE)
MAX_MAPPED = 60
"""The size of the longest polynomial whose symbols are mapped to the positive numbers."""
INFINITIES = (S.Infinity, S.NegativeInfinity)
_EXAMPLES = {NEGATIVE: (-2, -1), ZERO: (0,), POSITIVE: (1, 2)}


def _sign_of(number: Any) -> int:
    return POSITIVE if number > 0 else NEGATIVE if number < 0 else ZERO


@cache
def _combine(operation: Callable[[int, int], int], first: int, second: int) -> int:
    """The signs that a sum or product can have, given those of its operands."""
    left, right = (
        [n for sign in _EXAMPLES if sign & signs for n in _EXAMPLES[sign]] for signs in (first, second)
    )
    return sum({_sign_of(operation(a, b)) for a in left for b in right})


def _plus(first: int, second: int) -> int:
    return _combine(int.__add__, first, second)


def _times(first: int, second: int) -> int:
    return _combine(int.__mul__, first, second)


@lru_cache(CACHE_SIZE)
def _linear(expr: Expr) -> tuple[dict[Any, fmpq], fmpq]:
    """Its weights on monomials, and its constant."""
    weights = {}
    for part in Add.make_args(expand(expr)):
        number, monomial = part.as_coeff_Mul(rational=True)
        weights[monomial] = fmpq(number.p, number.q)
    constant = weights.pop(S.One, fmpq(0))
    return weights, constant


@lru_cache(CACHE_SIZE)
def gap(condition: Expr) -> Expr:
    """A relation's right side less its left."""
    left, right = condition.args
    return right if left is S.Zero else right - left


def _is_numeric(condition: Expr) -> bool:
    return isinstance(condition, (Less, AtMost, Equal)) and all(
        side.is_commutative and not isinstance(side, Label) and side not in INFINITIES
        for side in condition.args
    )


class Facts:
    """Conditions that hold. One on all members of a plate is applied to whichever member is asked about."""

    def __init__(self, conditions: Iterable[Expr] = (), fewer: Facts | None = None) -> None:
        """What has been settled under `fewer` of the conditions is not worked out again."""
        self.conditions = conjuncts(*conditions)
        self._known = frozenset(self.conditions)
        self._denied = {c.args[0] for c in self.conditions if type(c) is nodes.Not}
        self._signs: dict[Expr, int] = {}
        self._fewer = fewer
        self._instances: dict[Expr, tuple[Expr, ...]] = {}

    def __hash__(self) -> int:
        return hash(self._known)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Facts) and self._known == other._known

    def with_(self, *conditions: Expr) -> Facts:
        new = tuple(condition for condition in conjuncts(*conditions) if condition not in self._known)
        return _extend(self, new) if new else self

    def inside(self, plate: Plate) -> Facts:
        """What is known under a sum or product, whose index hides any outer symbol of its name."""
        outer = self
        if any(plate.variable in free(condition) for condition in self.conditions):
            outer = Facts(condition for condition in self.conditions if plate.variable not in free(condition))
        return outer.with_(whole_between(plate.low, plate.variable, plate.high))

    def positive(self, expr: Expr) -> bool:
        return self.signs(expr) == POSITIVE

    def nonnegative(self, expr: Expr) -> bool:
        return not self.signs(expr) & NEGATIVE

    def sign(self, expr: Expr) -> int | None:
        return {POSITIVE: 1, ZERO: 0, NEGATIVE: -1}.get(self.signs(expr))

    def side(self, expr: Expr) -> int | None:
        """1 if it is never negative, -1 if it is never positive."""
        signs = self.signs(expr)
        return 1 if not signs & NEGATIVE else -1 if not signs & POSITIVE else None

    def decide(self, condition: Expr) -> bool | None:
        if condition in self._known:
            return True
        if self._denied and condition in self._denied:
            return False
        match condition:
            case nodes.And() | nodes.Or():
                settles = isinstance(condition, nodes.Or)
                verdicts = [self.decide(part) for part in condition.args]
                return settles if settles in verdicts else None if None in verdicts else not settles
            case nodes.Not() | Unequal():
                opposite = self.decide(negation(condition))
                return None if opposite is None else not opposite
            case ForAll():
                verdict = self.inside(condition.plate).decide(condition.body)
                return verdict if verdict or self.positive(condition.plate.size) else None
            case nodes.Whole():
                value = condition.args[0]
                return True if self.whole(value) else False if value.is_Rational else None
            case nodes.Definite():
                return self.definite(condition.args[0]) or None
            case Equal():
                return self._equal(*condition.args)
            case Less() | AtMost():
                if negation(condition) in self._known:
                    return False
                allowed = POSITIVE if isinstance(condition, Less) else POSITIVE | ZERO
                signs = self.signs(gap(condition))
                return True if not signs & ~allowed else None if signs & allowed else False
        return None

    def allows(self, conditions: Iterable[Expr]) -> bool:
        """False only if these conditions cannot all hold."""
        facts = self
        for condition in conjuncts(*conditions):
            verdict = facts.decide(condition)
            if verdict is False:
                return False
            facts = facts if verdict else facts.with_(condition)
        return True

    def prune(self, conditions: Iterable[Expr]) -> tuple[Expr, ...]:
        """The conditions, less those that follow from the rest."""
        kept = list(dict.fromkeys(self._bare(c) for c in conjuncts(*conditions) if not self.decide(c)))
        for condition in reversed(kept[:]):
            others = [other for other in kept if other != condition]
            if any(free(other) & free(condition) for other in others) and self.with_(*others).decide(
                condition
            ):
                kept.remove(condition)
        return tuple(kept)

    def _bare(self, condition: Expr) -> Expr:
        """A positive factor and an inverse have no bearing on whether a matrix is definite."""
        if isinstance(condition, nodes.Definite):
            scalars, word = condition.args[0].args_cnc()
            if len(word) == 1 and self.positive(Mul(*scalars)):
                return nodes.Definite(word[0].args[0] if isinstance(word[0], nodes.Inverse) else word[0])
        return condition

    def whole(self, expr: Expr) -> bool:
        if expr.is_Rational:
            return bool(expr.is_Integer)
        if nodes.Whole(expr) in self._known or nodes.Whole(expr) in self._about(expr):
            return True
        match expr:
            case Add() | Mul() | nodes.Max() | nodes.Min() | nodes.Abs():
                return all(map(self.whole, expr.args))
            case nodes.Sum() | nodes.Product() | nodes.Greatest() | nodes.Least():
                return self.inside(expr.plate).whole(expr.body)
            case nodes.Named():
                return self.whole(expr.definition)
        if expr.is_Pow:
            return self.whole(expr.base) and self.whole(expr.exp) and self.nonnegative(expr.exp)
        return isinstance(expr, (nodes.Indicator, floor))

    def definite(self, matrix: Expr, strictly: bool = True) -> bool:
        """Whether it is symmetric and positive definite (or, not strictly, semidefinite)."""
        if nodes.Definite(matrix) in self._known or nodes.Definite(matrix) in self._about(matrix):
            return True
        match matrix:
            case nodes.Identity():
                return True
            case nodes.Inverse() | nodes.Named():
                return self.definite(matrix.args[-1], strictly)
            case nodes.Sum():
                return self.inside(matrix.plate).definite(matrix.body, strictly)
            case Add():
                parts = matrix.args
                return all(self.definite(p, False) for p in parts) and any(
                    self.definite(p, strictly) for p in parts
                )
            case Mul():
                scalars, word = matrix.args_cnc()
                if not (self.positive if strictly else self.nonnegative)(Mul(*scalars)):
                    return False
                if len(word) == 1:
                    return self.definite(word[0], strictly)
                mirrored = word[0] == nodes.Transpose(word[-1]) or word[-1] == nodes.Transpose(word[0])
                return (
                    not strictly and mirrored and (len(word) == 2 or self.definite(Mul(*word[1:-1]), False))
                )
        return False

    def signs(self, expr: Expr) -> int:
        if expr.is_Number:
            return ANY if expr is S.NaN else _sign_of(expr.p if expr.is_Rational else expr)
        if (signs := self._signs.get(expr)) is not None:
            return signs
        earlier = self._fewer
        while earlier is not None and (signs := earlier._signs.get(expr)) is None:
            earlier = earlier._fewer
        if signs is None or signs not in CERTAIN:
            check_time()
            # Stored early, for the searches that come back to it.
            self._signs[expr] = signs = self._by_form(expr)
            for search in self._by_inequalities, self._by_factors, self._by_ranges:
                if signs not in CERTAIN:
                    self._signs[expr] = signs = signs & search(expr, signs) or signs
        self._signs[expr] = signs
        return signs

    def _equal(self, left: Expr, right: Expr) -> bool | None:
        left, right = self._values.get(left, left), self._values.get(right, right)
        if left == right:
            return True
        if Unequal(left, right) in self._known or Unequal(right, left) in self._known:
            return False
        if isinstance(left, Label) or isinstance(right, Label):
            return None if free(left) or free(right) else False
        if not (left.is_commutative and right.is_commutative):
            return None
        signs = self.signs(right - left)
        return True if signs == ZERO else None if signs & ZERO else False

    @cached_property
    def _values(self) -> dict[Expr, Expr]:
        return {c.args[0]: c.args[1] for c in self.conditions if isinstance(c, Equal) and not free(c.args[1])}

    def _about(self, member: Expr) -> tuple[Expr, ...]:
        """What the conditions on whole plates say of one member."""
        if not isinstance(member, Element):
            return ()
        if member not in self._instances:
            found = (
                _instance(c, member)
                for c in self.conditions
                if isinstance(c, ForAll) and member.base in free(c)
            )
            self._instances[member] = ()  # for an index that is a member itself
            self._instances[member] = conjuncts(
                *(own for inside, own in filter(None, found) if self.decide(inside))
            )
        return self._instances[member]

    def _by_form(self, expr: Expr) -> int:
        match expr:
            case Add() | Mul() if expr.is_commutative:
                return reduce(_plus if expr.is_Add else _times, map(self.signs, expr.args))
            case exp() | erfc() | nodes.MultiGamma() | nodes.GammaQ():
                return POSITIVE
            case polygamma() if expr.args[0] == 1:
                return POSITIVE
            case log():
                return self.signs(expr.args[0] - 1)
            case erf() | atan():
                return self.signs(expr.args[0])
            case nodes.Gamma():
                return POSITIVE if self.nonnegative(expr.args[0]) else POSITIVE | NEGATIVE
            case nodes.Abs():
                return POSITIVE | (self.signs(expr.args[0]) & ZERO)
            case nodes.Indicator() | nodes.GammaP() | nodes.BetaI():
                return POSITIVE | ZERO
            case nodes.Max() | nodes.Min():
                extreme = max if isinstance(expr, nodes.Max) else min
                return reduce(lambda a, b: _combine(extreme, a, b), map(self.signs, expr.args))
            case nodes.Sum() | nodes.Product() | nodes.Greatest() | nodes.Least():
                signs = self.inside(expr.plate).signs(expr.body)
                if isinstance(expr, nodes.Product):
                    return ANY if signs & NEGATIVE else signs | POSITIVE
                return _plus(signs, signs) | (0 if self.positive(expr.plate.size) else ZERO)
            case nodes.Cases():
                return reduce(int.__or__, (self.with_(c).signs(value) for c, value in expr.pieces), ZERO)
            case Element(args=(matrix, row, column)) if row == column and self.definite(matrix):
                return POSITIVE
            case nodes.Det():
                return POSITIVE if self.definite(expr.args[0]) else ANY
            case nodes.Trace():
                return POSITIVE | ZERO if self.definite(expr.args[0], False) else ANY
            case nodes.Defined():
                return self.signs(expr.definition)
        if expr.is_Pow:
            signs = self.signs(expr.base)
            if expr.exp.is_Integer:
                signs = signs if expr.exp.p % 2 else POSITIVE | (signs & ZERO)
                return signs & ~ZERO or ANY if expr.exp.p < 0 else signs
            if signs & NEGATIVE and not expr.exp.is_Rational:
                return ANY
            return POSITIVE if signs == POSITIVE else POSITIVE | ZERO
        return POSITIVE if expr.is_NumberSymbol else ANY

    def _by_factors(self, expr: Expr, signs: int) -> int:
        if not expr.is_Add or not expr.is_commutative:
            return ANY
        if vanishes(expr):
            return ZERO
        if expr.is_number:
            value = expr.evalf(30, maxn=300)
            return _sign_of(value) if value.is_Float and value._prec > 20 else ANY
        number, powers = factors(expr)
        names = [atom for atom in _linear(expr)[0] if isinstance(atom, nodes.Named)]
        if names and len(powers) == 1 and all(atom.is_Atom or atom in names for atom in _linear(expr)[0]):
            return self.signs(substitute(expr, {name: name.definition for name in names}))
        return reduce(_times, (self.signs(base**power) for base, power in powers.items()), _sign_of(number))

    def _by_inequalities(self, expr: Expr, signs: int) -> int:
        """Rule out a sign that contradicts the facts, with each monomial taken as an unknown."""
        if not expr.is_commutative or expr.is_number:
            return ANY
        weights, constant = _linear(expr)
        if not all(own in self._rows or (own.args and own != expr) or self._about(own) for own in weights):
            return ANY  # a monomial that nothing bounds can give it any sign
        rows = self._rows_about(weights, expr)
        if not rows:
            return ANY
        integral = self.whole(expr)
        for sign, scale in (POSITIVE, 1), (NEGATIVE, -1):
            scaled = {monomial: scale * weight for monomial, weight in weights.items()}
            if not signs & sign or contradictory(
                [*rows, Inequality(scaled, scale * constant - integral, not integral)]
            ):
                signs &= ~sign
                if signs & ZERO and contradictory([*rows, Inequality(scaled, scale * constant, False)]):
                    signs &= ~ZERO
        return signs

    @cached_property
    def _rows(self) -> dict[Expr, list[Expr]]:
        """The relations that hold each monomial."""
        index: dict[Expr, list[Expr]] = {}
        for condition in filter(_is_numeric, self.conditions):
            for monomial in _linear(gap(condition))[0]:
                index.setdefault(monomial, []).append(condition)
        return index

    def _rows_about(self, weights: dict[Any, fmpq], expr: Expr) -> list[Inequality]:
        rows, queue = [], list(weights)
        seen: set[Expr] = set(weights)
        for monomial in queue:
            implied = [] if monomial == expr else list(self._implied(monomial))
            for condition in (
                *self._rows.get(monomial, ()),
                *filter(_is_numeric, self._about(monomial)),
                *implied,
            ):
                if condition not in seen:
                    seen.add(condition)
                    own, constant = _linear(gap(condition))
                    queue += [other for other in own if other not in seen]
                    seen.update(own)
                    strict = isinstance(condition, Less)
                    integral = strict and self.whole(gap(condition))
                    rows.append(Inequality(own, constant - integral, strict and not integral))
                    if isinstance(condition, Equal):
                        rows.append(Inequality({m: -weight for m, weight in own.items()}, -constant, False))
        return rows

    def _implied(self, monomial: Expr) -> Iterable[Expr]:
        """The bounds that a monomial has by its form."""
        if monomial.is_Symbol or isinstance(monomial, Element):
            return
        if monomial.is_number and (value := monomial.evalf(30)).is_Float:
            margin = Rational(abs(value)) / 10**25
            yield from (Less(Rational(value) - margin, monomial), Less(monomial, Rational(value) + margin))
        elif not (signs := self._by_form(monomial)) & NEGATIVE:
            yield (Less if signs == POSITIVE else AtMost)(S.Zero, monomial)
        if isinstance(monomial, exp) or (
            monomial.is_Pow and not monomial.exp.is_Number and self.positive(monomial.base)
        ):
            base, power = monomial.as_base_exp()
            signs = _times(self.signs(base - 1), self.signs(power))
            if not signs & NEGATIVE or not signs & POSITIVE:
                yield (AtMost if signs & ZERO else Less)(*(S.One, monomial)[:: -1 if signs & NEGATIVE else 1])
        if isinstance(monomial, Sum) and self.nonnegative(monomial.plate.size):
            for bound in filter(_is_numeric, self.inside(monomial.plate)._about(monomial.body)):
                if monomial.body in bound.args and not isinstance(bound, Equal):
                    sides = (
                        monomial if side == monomial.body else _summed(side, monomial) for side in bound.args
                    )
                    yield AtMost(*sides)
        if isinstance(monomial, nodes.Max):
            yield from (AtMost(part, monomial) for part in monomial.args)
        if isinstance(monomial, nodes.Min):
            yield from (AtMost(monomial, part) for part in monomial.args)
        if isinstance(monomial, (nodes.Indicator, nodes.GammaP, nodes.GammaQ, nodes.BetaI, erf)):
            yield AtMost(monomial, S.One)

    def _by_ranges(self, expr: Expr, signs: int) -> int:
        """Map each symbol's range to the positive numbers, where a polynomial's coefficients may show its sign."""
        if not expr.is_Add or signs != ANY or not expr.is_commutative or size(expr) > MAX_MAPPED:
            return ANY
        if not all(map(self.side, _linear(expr)[0])):
            return ANY
        if all(monomial.is_Symbol for monomial in _linear(expr)[0]):
            return ANY
        values, known = {}, []
        for symbol in sorted(free(expr) & {part for part in walk(expr) if part.is_Symbol}, key=order):
            ends = {}
            for condition in self._rows.get(symbol, ()):
                weights, constant = _linear(gap(condition))
                if len(weights) == 1:
                    ends[weights[symbol] > 0] = Rational(str(-constant / weights[symbol])), type(condition)
            if True in ends and (False in ends or ends[True][0] != 0):
                (low, relation), step = ends[True], Dummy("t")
                values[symbol] = (low + ends[False][0] * step) / (1 + step) if False in ends else low + step
                closed = any(kind is not Less for _, kind in ends.values())
                known.append((AtMost if closed or relation is not Less else Less)(S.Zero, step))
        if not values:
            return ANY
        others = (c for c in self.conditions if not free(c) & values.keys())
        found = Facts([*others, *known]).signs(substitute(expr, values))
        return found if all(isinstance(condition, Less) for condition in known) else found | ZERO


def _summed(body: Expr, like: Sum) -> Expr:
    return Sum(body, *like.plate) if like.index in free(body) else like.plate.size * body


@lru_cache(1024)
def _extend(facts: Facts, conditions: tuple[Expr, ...]) -> Facts:
    return Facts((*facts.conditions, *conditions), facts)


@lru_cache(CACHE_SIZE)
def _instance(condition: Expr, member: Element) -> tuple[Expr, Expr] | None:
    """The range that the member must lie in, and what then holds of it."""
    plates = []
    while isinstance(condition, ForAll):
        plates.append(condition.plate)
        condition = condition.body
    for part in walk(condition):
        if (
            isinstance(part, Element)
            and part.base == member.base
            and set(part.indices) == {p.variable for p in plates}
        ):
            inside = conjunction(*(between(plate.low, plate.variable, plate.high) for plate in plates))
            places = dict(zip(part.indices, member.indices, strict=False))
            return substitute(inside, places), substitute(condition, places)
    return None

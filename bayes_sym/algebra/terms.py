"""The normal form: a sum of terms, each a product of powers and one exponential, on a support."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce

from sympy import Add, Expr, Mul, Rational, S, atan, erf, erfc, exp, factorint, gamma, log, tan

from bayes_sym.algebra import nodes
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjunction, conjuncts, disjunction, for_all, guarded, negation
from bayes_sym.algebra.nodes import (
    Abs,
    Cases,
    Defined,
    Det,
    Gamma,
    Indicator,
    MultiGamma,
    Named,
    Plate,
    Product,
    Sum,
    Times,
)
from bayes_sym.algebra.rational import expand, factors, product, separate, simplify
from bayes_sym.algebra.sums import entry, looks_up_list, members, plate_sum
from bayes_sym.algebra.traversal import CACHE_SIZE, free, is_small, rebuild, to_power
from bayes_sym.algebra.words import determinant
from bayes_sym.syntax.source import BayesSymError

MAX_TERMS = 5_000
MAX_GAMMA = 2_000
"""Beyond this argument, the gamma function is not multiplied out."""

Holding = frozenset[Expr]


@dataclass(frozen=True, eq=False)
class Term:
    """`number · ∏ base^power · exp(exponent)` where the conditions hold, and 0 elsewhere.

    A base is a prime, an irreducible polynomial (turned positive, where its sign is known) or an atom.
    """

    number: Rational = S.One
    powers: Mapping[Expr, Expr] = field(default_factory=dict)
    exponent: Expr = S.Zero
    conditions: tuple[Expr, ...] = ()

    def __mul__(self, other: Term) -> Term:
        number, powers = (
            self.number if other.number is S.One else self.number * other.number,
            dict(self.powers),
        )
        for base, power in other.powers.items():
            total = powers.pop(base) + power if base in powers else power
            if base.is_Rational and total.is_Integer and is_small(base, total):
                number *= base**total
            elif total != 0:
                powers[base] = total
        conditions = self.conditions + tuple(c for c in other.conditions if c not in self.conditions)
        exponent = self.exponent + other.exponent if other.exponent else self.exponent
        return Term(number, powers, exponent, conditions)

    def __truediv__(self, other: Term) -> Term:
        return self * Term(
            1 / other.number, {b: -power for b, power in other.powers.items()}, -other.exponent
        )

    def on(self, conditions: Iterable[Expr]) -> Term:
        """The same formula on another support."""
        return Term(self.number, self.powers, self.exponent, conjuncts(*conditions))

    def split(self, symbol: Expr) -> tuple[Term, Term]:
        """The factors that are free of a symbol, and those that hold it."""
        powers: tuple[dict[Expr, Expr], ...] = {}, {}
        for base, power in self.powers.items():
            powers[symbol in free(base) or symbol in free(power)][base] = power
        addends = [
            [a for a in Add.make_args(self.exponent) if (symbol in free(a)) == side] for side in (0, 1)
        ]
        conditions = [tuple(c for c in self.conditions if (symbol in free(c)) == side) for side in (0, 1)]
        return (
            Term(self.number, powers[0], Add(*addends[0]), conditions[0]),
            Term(S.One, powers[1], Add(*addends[1]), conditions[1]),
        )

    @property
    def parts(self) -> tuple[Expr, ...]:
        """All that its formula is made of, which is slow to build."""
        return *self.powers, *self.powers.values(), self.exponent

    @cached_property
    def formula(self) -> Expr:
        """The term without its support."""
        powers = (to_power(base, own) for base, own in self.powers.items())
        return Mul(self.number, *powers, exponential(self.exponent))

    @property
    def expr(self) -> Expr:
        return guarded(conjunction(*self.conditions), self.formula)

    @property
    def log(self) -> Expr:
        parts = [power * _log(base) for base, power in _primes(self.number).items()]
        parts += [power * _log(base) for base, power in self.powers.items()]
        return Add(*parts, self.exponent)


def exponential(exponent: Expr) -> Expr:
    return exp(exponent, evaluate=exponent.is_Number)


def _log(base: Expr) -> Expr:
    if isinstance(base, Product):
        inner, power = base.body.as_base_exp()
        return Sum(power * _log(inner), *base.plate)
    return log(base, evaluate=not free(base) and base.is_Atom)


@lru_cache(1024)
def _primes(number: Rational) -> dict[Expr, Expr]:
    """A large factor that is not found at once stays whole."""

    def split(whole: int) -> dict[int, int]:
        quick = {"limit": 1000, "use_rho": False, "use_pm1": False, "use_ecm": False}
        return factorint(whole, **quick) if whole.bit_length() < 256 else {whole: 1}

    found = split(number.p) | {prime: -power for prime, power in split(number.q).items()}
    return {S(prime): S(power) for prime, power in found.items()}


def total(found: Iterable[Term]) -> Expr:
    return Add(*(term.expr for term in found))


def multiply(lists: Iterable[list[Term]], facts: Facts) -> list[Term]:
    result = [Term()]
    for found in lists:
        if len(result) * len(found) > MAX_TERMS:
            raise BayesSymError(
                f"the formula has more than {MAX_TERMS:,} terms", hint="give numbers for parameters"
            )
        branching = len(result) * len(found) > 1
        result = [
            left * right
            for left in result
            for right in found
            if not (branching and left.conditions and right.conditions)
            or facts.allows(left.conditions + right.conditions)
        ]
    return result


@lru_cache(CACHE_SIZE)
def is_piecewise(expr: Expr) -> bool:
    """Whether it has a support of its own, outside any function or sum."""
    if isinstance(expr, (Cases, Indicator, nodes.Delta)):
        return True
    if isinstance(expr, Defined) and not isinstance(expr, (Named, Times)):
        return is_piecewise(expr.factored)
    if expr.is_Add or expr.is_Mul or isinstance(expr, Times):
        return any(map(is_piecewise, expr.args))
    return (
        is_piecewise(expr.args[0]) if isinstance(expr, Product) or (expr.is_Pow and expr.exp == 2) else False
    )


def _is_mixture(total: Expr) -> bool:
    """`1 - sigmoid(x)` is none: over one denominator it is a single product."""
    has_fraction = any(
        f.is_Pow and f.base.is_Add and f.exp == -1 for part in total.args for f in Mul.make_args(part)
    )
    if has_fraction and not any(base.is_Add and power > 0 for base, power in factors(total)[1].items()):
        return False
    return _is_transcendental(total)


def _is_transcendental(expr: Expr) -> bool:
    if expr.is_Add or expr.is_Mul:
        return any(map(_is_transcendental, expr.args))
    if expr.is_Pow:
        return not expr.exp.is_Integer or _is_transcendental(expr.base)
    return isinstance(expr, (exp, Gamma, Product)) or (
        isinstance(expr, Defined) and not isinstance(expr, Named)
    )


@lru_cache(CACHE_SIZE)
def terms(expr: Expr, facts: Facts, holding: Holding = frozenset()) -> list[Term]:
    """A sum becomes several terms if it is piecewise, or a mixture in one of the symbols held; else it is a base."""
    if expr.is_Rational:
        return [Term(expr)] if expr else []
    if expr in (S.ComplexInfinity, S.NaN):
        raise ZeroDivisionError
    if expr.is_Add and (is_piecewise(expr) or (holding & free(expr) and _is_mixture(expr))):
        return [term for part in expr.args for term in terms(part, facts, holding)]
    if expr.is_Mul or (isinstance(expr, Times) and all(p.is_commutative for p in expr.args)):
        opened = [
            part.factored if isinstance(part, Defined) and is_piecewise(part) else part for part in expr.args
        ]
        supports = [part.args[0] for part in opened if isinstance(part, Cases) and len(part.args) == 2]
        if any(facts.decide(support) is False for support in supports):
            return []
        return multiply((terms(part, facts.with_(*supports), holding) for part in opened), facts)
    if expr.is_Pow:
        return _raise_sum(expr.base, canonical(expr.exp, facts), facts, holding)
    match expr:
        case Cases():
            return [
                term.on((*_undecided(condition), *term.conditions))
                for condition, value in expr.pieces
                if facts.decide(condition) is not False
                for term in terms(value, facts.with_(condition), holding)
            ]
        case Indicator():
            return terms(Cases(expr.args[0], S.One), facts)
        case exp():
            return [_exponential(canonical(expr.args[0], facts), facts)]
        case Product():
            return _over_plate(expr.body, expr.plate, facts, holding)
        case Gamma():
            return _gamma(expand(canonical(expr.args[0], facts)), facts)
        case Det() if (opened := determinant(expr.args[0], holding)) != expr:
            return terms(opened, facts, holding)
        case Defined() if not isinstance(expr, (Named, MultiGamma)):
            return terms(expr.factored, facts, holding)
    plain = expr if isinstance(expr, Det) else canonical(expr, facts)
    if plain.is_Add or plain == expr:
        return _polynomial(plain, facts)
    return terms(plain, facts, holding)


def _undecided(condition: Expr) -> Iterable[Expr]:
    """Only plain truths go. One that follows from the facts may be the very support that they came from."""
    return (part for part in conjuncts(condition) if free(part) or not _NOTHING.decide(part))


_NOTHING = Facts()


def _polynomial(expr: Expr, facts: Facts) -> list[Term]:
    number, found = factors(expr)
    term = Term(number)
    for base, power in found.items():
        if base.is_Add or base == expr:
            flipped = facts.side(base) == -1
            term *= Term(S.NegativeOne ** (power * flipped), {-base if flipped else base: S(power)})
        else:
            term *= raised(single(base, facts), S(power), facts)
    return [term] if number else []


def single(expr: Expr, facts: Facts) -> Term:
    """As one term; a sum of several is one base."""
    found = terms(expr, facts)
    return found[0] if len(found) == 1 else Term(powers={expr: S.One}) if found else Term(S.Zero)


def _raise_sum(base: Expr, power: Expr, facts: Facts, holding: Holding) -> list[Term]:
    if not (power.is_Integer and power > 0):
        found = terms(base, facts, holding if isinstance(base, (Det, Product)) else frozenset())
    elif len(found := terms(base, facts, holding)) > 1:
        return multiply([found] * int(power), facts)
    if len(found) == 1:
        return [raised(found[0], power, facts)]
    if not found and facts.sign(power) == -1:
        raise ZeroDivisionError
    if not found and not facts.positive(power):
        return terms(Indicator(nodes.Equal(power, S.Zero)), facts)
    return [Term(powers={base: power})] if found else []


def raised(term: Term, power: Expr, facts: Facts) -> Term:
    """Positive factors split off a power; the others stay together under it."""
    switches = [part.args[0] for part in Mul.make_args(power) if isinstance(part, Indicator)]
    conditions = tuple(disjunction(*map(negation, switches), condition) for condition in term.conditions)
    result = Term(exponent=term.exponent and term.exponent * power, conditions=conditions)
    if power.is_Integer and is_small(term.number, power):
        return result * Term(term.number**power, {base: own * power for base, own in term.powers.items()})
    inside = facts.with_(*term.conditions)
    known = {
        b: own
        for b, own in term.powers.items()
        if inside.nonnegative(b) or (term.number > 0 and facts.whole(power))
    }
    doubtful = {base: own for base, own in term.powers.items() if base not in known}
    if len(doubtful) == 1:
        [(base, own)] = doubtful.items()
        if term.number > 0:
            doubtful = {Abs(base) if own.is_Integer and own % 2 == 0 else base: own}
        elif own.is_Integer and own % 2:
            doubtful = {-base: own}
        else:
            doubtful = {-(base**own): S.One}
    elif doubtful or term.number < 0:
        doubtful = {_signed(1 if term.number > 0 else -1, doubtful): S.One}
    for part in _primes(abs(term.number)), known, doubtful:
        result *= Term(powers={base: _scaled(own, power) for base, own in part.items()})
    return result


def _signed(sign: int, powers: Mapping[Expr, Expr]) -> Expr:
    is_whole = all(power.is_Integer for power in powers.values())
    return product(S(sign), powers) if is_whole else Term(S(sign), powers).formula


def _scaled(own: Expr, power: Expr) -> Expr:
    return own * power if own.is_Rational or power.is_Rational else expand(own * power)


def _exponential(exponent: Expr, facts: Facts) -> Term:
    """Multiples of logarithms turn into powers."""
    term, rest, queue = Term(), [], list(Add.make_args(exponent))
    for part in queue:
        parts = Mul.make_args(part)
        logs = [
            f for f in parts if any(isinstance(g, log) for a in Add.make_args(f) for g in Mul.make_args(a))
        ]
        if len(logs) != 1:
            rest.append(part)
        elif logs[0].is_Add:
            queue += [part / logs[0] * addend for addend in logs[0].args]
        else:
            term *= raised(single(logs[0].args[0], facts), part / logs[0], facts)
    return term * Term(exponent=Add(*rest))


def _gamma(argument: Expr, facts: Facts) -> list[Term]:
    if argument.is_Rational and argument.q <= 2 and 0 < argument <= MAX_GAMMA:
        return terms(gamma(argument), facts)
    return [Term(powers={Gamma(argument): S.One})]


def _over_plate(body: Expr, plate: Plate, facts: Facts, holding: Holding) -> list[Term]:
    index = plate.variable
    if looks_up_list(body, index) and (written := members(body, plate)) is not None:
        return terms(Mul(*written), facts, holding)
    if isinstance(body, Defined) and is_piecewise(body):
        body = body.factored
    if isinstance(body, Cases) and len(body.args) > 2:
        guards = body.args[::2]
        if not any(index in free(guard) for guard in guards):
            return terms(
                Cases(*(p for c, value in body.pieces for p in (c, Product(value, *plate)))), facts, holding
            )
        covered = Term(conditions=conjuncts(for_all(disjunction(*guards), plate)))
        pieces = (_over_plate(value ** Indicator(c), plate, facts, holding) for c, value in body.pieces)
        return multiply([[covered], *pieces], facts)
    inside = facts.inside(plate)
    found = terms(body, inside, holding)
    if len(found) != 1:
        return [Term(powers={Product(body, *plate): S.One})] if found else []
    [term] = found
    result = raised(Term(term.number), plate.size, facts) * Term(
        exponent=plate_sum(term.exponent, plate, inside),
        conditions=conjuncts(for_all(conjunction(*term.conditions), plate)),
    )
    for base, power in term.powers.items():
        if index not in free(base):
            result *= Term(powers={base: plate_sum(expand(power), plate, inside)})
            continue
        for part in Add.make_args(expand(power)):
            constant, varying = separate(part, {index})
            result *= Term(powers={Product(base**varying, *plate): constant})
    return [result]


def logarithm(expr: Expr, facts: Facts) -> Expr:
    """The log of a product as a sum of logs, as far as the factors are known to be positive."""
    term = single(expr, facts)
    inside = facts.with_(*term.conditions)
    if term.number == 0:
        return S.NegativeInfinity
    if term.number < 0 or not all(inside.nonnegative(base) for base in term.powers):
        rooted = raised(term.on(()), S.Half, inside)
        term = Term(powers={b: 2 * p for b, p in rooted.powers.items()}, exponent=term.exponent).on(
            term.conditions
        )
        term = term * Term(rooted.number**2)
    return guarded(conjunction(*facts.prune(term.conditions)), term.log) if term.conditions else term.log


@lru_cache(CACHE_SIZE)
def canonical(expr: Expr, facts: Facts) -> Expr:
    """With logs, powers, sums and absolute values in normal form, at any depth. Nothing is multiplied out."""
    if (
        not expr.args
        or not expr.is_commutative
        or isinstance(expr, (Named, nodes.Trace, nodes.Condition, Cases))
    ):
        return expr
    if expr.is_Mul and len(exponentials := [part for part in expr.args if isinstance(part, exp)]) > 1:
        joined = exponential(simplify(Add(*(part.args[0] for part in exponentials))))
        return canonical(Mul(joined, *(part for part in expr.args if not isinstance(part, exp))), facts)
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        return rebuild(expr, [canonical(part, facts) for part in expr.args])
    if expr.is_Pow or isinstance(expr, (exp, Product, Gamma, Det)):
        return total(terms(expr, facts))
    match expr:
        case log():
            return logarithm(expr.args[0], facts)
        case Sum():
            return plate_sum(canonical(expr.body, facts.inside(expr.plate)), expr.plate, facts)
        case nodes.Element():
            return entry(expr.base, *expr.indices) if expr.base.args else expr
        case Abs() if side := facts.side(expr.args[0]):
            return side * canonical(expr.args[0], facts)
        case erf() | erfc() | atan() if facts.side(expr.args[0]) == -1:  # so that two tails add up
            return 2 * isinstance(expr, erfc) - rebuild(expr, [simplify(canonical(-expr.args[0], facts))])
        case tan(args=(atan(args=(inner,)),)):
            return canonical(inner, facts)
        case nodes.Max() | nodes.Min():
            return extreme(type(expr), [canonical(part, facts) for part in expr.args], facts)
        case Indicator() if not free(expr) and (verdict := facts.decide(expr.args[0])) is not None:
            return S(int(verdict))
        case nodes.BetaI(args=(a, b, x)) if 1 in (a, b):
            return canonical(x**a if b == 1 else 1 - (1 - x) ** b, facts)
        case nodes.GammaP(args=(S.One, x)) | nodes.GammaQ(args=(S.One, x)):
            tail = canonical(exponential(-x), facts)
            return tail if isinstance(expr, nodes.GammaQ) else 1 - tail
        case nodes.Plus() | nodes.Times() | nodes.Over():
            return canonical(expr.definition, facts)
        case nodes.Factorial() | nodes.Choose() | nodes.BetaFunction() if not free(expr):
            return total(terms(expr, facts))
        case nodes.Binder() | nodes.Applied() | Defined():
            return expr
    return rebuild(expr, [simplify(canonical(part, facts)) for part in expr.args])


def extreme(kind: type[nodes.Max | nodes.Min], candidates: Iterable[Expr], facts: Facts) -> Expr:
    """The greatest or least, without those that cannot be it."""
    side = 1 if kind is nodes.Max else -1

    def admit(kept: list[Expr], new: Expr) -> list[Expr]:
        if any(facts.nonnegative(side * (old - new)) for old in kept):
            return kept
        return [old for old in kept if not facts.nonnegative(side * (new - old))] + [new]

    flat = (part for value in candidates for part in (value.args if isinstance(value, kind) else (value,)))
    kept: list[Expr] = reduce(admit, (part for part in flat if part != -side * S.Infinity), [])
    return kind(*kept) if len(kept) > 1 else kept[0] if kept else -side * S.Infinity

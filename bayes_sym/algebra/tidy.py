"""Short forms for print. Nothing here searches: each step tries a few equal forms and keeps the shortest."""

from collections.abc import Callable
from functools import lru_cache
from itertools import combinations, islice

from sympy import Add, Expr, Mul, S

from bayes_sym.algebra import nodes
from bayes_sym.algebra.facts import Facts, gap
from bayes_sym.algebra.logic import cases, conjunction, disjunction, guarded
from bayes_sym.algebra.nodes import Det, Gamma, Indicator, Inverse, Named, Trace, shape
from bayes_sym.algebra.rational import expand, factors, order, shortest, simplify, vanishes
from bayes_sym.algebra.regions import regions
from bayes_sym.algebra.statistics import as_entry
from bayes_sym.algebra.terms import Term, canonical, single, terms
from bayes_sym.algebra.traversal import (
    CACHE_SIZE,
    contains,
    free,
    rebuild,
    rewrite,
    size,
    substitute,
    unfold,
    walk,
)
from bayes_sym.algebra.woodbury import choices, reduced, shrink, updates
from bayes_sym.algebra.words import combine, content, inverse, spell, trace, words

MAX_PIECES = 40
MAX_SHIFT = 4
"""Gamma functions whose arguments differ by up to this much are cancelled."""

AS_WRITTEN: frozenset[Expr] = frozenset()


@lru_cache(CACHE_SIZE)
def tidy(expr: Expr, facts: Facts) -> Expr:
    """A scalar or matrix, such as a parameter, in a short form."""
    if not expr.args or isinstance(expr, Named):
        return expr
    if not expr.is_commutative:
        return _matrix(expr, facts)
    plain = simplify(canonical(expr, facts))
    if contains(plain, Indicator):
        plain = simplify(canonical(_outside_names(plain, as_entry), facts))
    if not contains(plain, Trace):
        return plain
    opened = _outside_names(plain, lambda part: trace(part.args[0]) if isinstance(part, Trace) else part)
    candidates = [plain, simplify(canonical(_outside_names(opened, as_entry), facts))]
    for atom in sorted({part for part in _visible(opened) if isinstance(part, Inverse)}, key=order):
        for update in updates(atom.args[0], rank_one=True):
            shed = substitute(opened, update)
            candidates.append(
                simplify(rewrite(shed, lambda p: trace(p.args[0]) if isinstance(p, Trace) else p))
            )
    return shortest(candidates)


def _visible(expr: Expr) -> list[Expr]:
    return [expr] if isinstance(expr, Named) else [expr, *(p for part in expr.args for p in _visible(part))]


def _outside_names(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    if isinstance(expr, Named) or not expr.args:
        return expr
    return rule(rebuild(expr, [_outside_names(part, rule) for part in expr.args]))


def _matrix(expr: Expr, facts: Facts) -> Expr:
    dimensions = shape(expr)

    def inverted(part: Expr) -> Expr:
        if not isinstance(part, Inverse) or not part.args[0].args:
            return part
        inner = _matrix(part.args[0], facts)
        return (shrink(inner) if inner.is_Add else None) or inverse(inner)

    def forms(found: dict[tuple[Expr, ...], Expr]) -> list[Expr]:
        found = {word: tidy(number, facts) for word, number in found.items()}
        if len(found) < 2:
            return [spell(found, dimensions)]
        scale, rest = content(found)
        return [spell(found, dimensions), scale * spell(rest, dimensions)]

    expr = _outside_names(expr, inverted)
    written = combine(item for part in Add.make_args(expr) for item in words(part, AS_WRITTEN).items())
    if len(written) == 1 and len(word := next(iter(written))) > 1 and word[-1].is_Add:
        sign = -1 if written[word].could_extract_minus_sign() else 1
        written = words(Mul(sign * written[word], *word[:-1], _matrix(sign * word[-1], facts)), AS_WRITTEN)
    full = words(expr)
    candidates = [*forms(dict(written)), *forms(dict(full))]
    for leads in choices(*(letter for word in full for letter in word if isinstance(letter, Inverse))):
        candidates += forms(dict(reduced(full, leads))) if leads else []
    if contains(expr, Inverse) and expr.is_Add and (small := shrink(expr)) is not None:
        candidates.append(inverse(small))
    return shortest(candidates)


def formula(expr: Expr, facts: Facts, known: Facts, pieces_of: frozenset[Expr] = frozenset()) -> Expr:
    """A density or probability in a short form.

    The facts may include its own support; only conditions that follow from `known` are dropped. It is laid
    out piece by piece as a function of some symbols.
    """
    groups: dict[tuple[Expr, ...], list[Term]] = {}
    for term in terms(expr, facts):
        if known.allows(term.conditions):
            conditions = plainer(known.prune(term.conditions), known)
            if any(isinstance(base, nodes.Abs) or not facts.side(base) for base in term.powers if base.args):
                try:
                    term = single(term.formula, facts.with_(*conditions))
                except ZeroDivisionError:  # by the probability of the evidence, where that is impossible
                    continue
            same = next((other for other in groups if set(other) == set(conditions)), conditions)
            groups.setdefault(same, []).append(term)
    parts = [guarded(conjunction(*c), _sum(found, facts.with_(*c))) for c, found in groups.items()]
    result = Add(*parts)
    kinked = any(isinstance(p, (nodes.Max, nodes.Min)) and pieces_of & free(p) for p in walk(result))
    if kinked or (len(parts) > 1 and not contains(result, (nodes.ForAll, nodes.Integral))):
        split = list(islice(regions(result, known, pieces_of or None), MAX_PIECES))
        if len(split) < MAX_PIECES and (len(split) > 1 or split[0][1] != result):
            pieces = (
                (known.prune(c), _sum(terms(piece, facts.with_(*c)), facts.with_(*c))) for c, piece in split
            )
            return cases((conjunction(*conditions), piece) for conditions, piece in pieces if piece != 0)
    return result


def balanced(condition: Expr) -> Expr:
    """A relation with no negative term on either side, and no common number."""
    if not isinstance(condition, (nodes.Less, nodes.AtMost)) or not gap(condition).is_commutative:
        return condition
    parts = Add.make_args(expand(gap(condition)).primitive()[1])
    below = Add(*(-part for part in parts if part.could_extract_minus_sign()))
    result = condition.func(below, Add(*parts, below))
    return result if size(result) <= size(condition) + 1 else condition


def plainer(conditions: tuple[Expr, ...], known: Facts) -> tuple[Expr, ...]:
    """Each without the alternatives that the others rule out, and the factors whose sign they settle."""
    kept = sorted(conditions, key=lambda condition: not isinstance(condition, nodes.Or))
    changed = False
    for place, condition in enumerate(kept):
        facts = known.with_(*kept[:place], *kept[place + 1 :])
        if isinstance(condition, nodes.Or):
            kept[place] = disjunction(*(part for part in condition.args if facts.allows([part])))
        elif (
            isinstance(condition, (nodes.Less, nodes.AtMost)) and len(found := factors(gap(condition))[1]) > 1
        ):
            settled = {base: sign for base in found if (sign := facts.sign(base))}
            if (
                len(found) == len(settled) + 1
                and found[base := next(b for b in found if b not in settled)] == 1
            ):
                side = factors(gap(condition))[0] * Mul(*(S(sign) ** found[b] for b, sign in settled.items()))
                kept[place] = condition.func(*(S.Zero, base)[:: 1 if side > 0 else -1])
        changed = changed or kept[place] != condition
    return known.prune(kept) if changed else conditions


def _sum(found: list[Term], facts: Facts) -> Expr:
    if len(found) < 2:
        return Add(*(product(term.on(()), facts) for term in found))
    shared, rests = _common([term.on(()) for term in found])
    rest = _short(Add(*(product(term, facts) for term in rests)), facts)
    whole = rest * product(shared, facts)
    return whole if shared.exponent != 0 else _short(whole, facts)


def _short(expr: Expr, facts: Facts) -> Expr:
    return tidy(expr, facts) if any(isinstance(part, Trace) for part in _visible(expr)) else simplify(expr)


def product(term: Term, facts: Facts) -> Expr:
    """A term's formula, with its gamma functions and like powers put together as books do."""
    term = _join_products(_cancel_gammas(term, facts))
    powers = {base: shortest([power, simplify(power), expand(power)]) for base, power in term.powers.items()}
    powers = _name_gammas(
        {base: power for base, power in powers.items() if not vanishes(unfold(power, Named))}, facts
    )
    whole = Term(term.number, {base: power for base, power in powers.items() if power.is_Integer}).formula
    by_power: dict[Expr, list[Expr]] = {}
    for base, power in powers.items():
        if not power.is_Integer:
            alike = (
                facts.nonnegative(base)
                and not isinstance(base, (Det, nodes.Product))
                and not power.is_Rational
            )
            flipped = alike and -power in by_power
            by_power.setdefault((-power if flipped else power) if alike else (power, base), []).append(
                1 / base if flipped else base
            )
    grouped = {Mul(*bases): key[0] if isinstance(key, tuple) else key for key, bases in by_power.items()}
    rest = Term(powers=grouped, exponent=tidy(term.exponent, facts)).formula
    return _short(whole, facts) * rest


def _join_products(term: Term) -> Term:
    """`∏ xₖ^aₖ / ∏ xₖ` is `∏ xₖ^(aₖ - 1)`."""
    groups: dict[Expr, list[Expr]] = {}
    for base in (base for base in term.powers if isinstance(base, nodes.Product)):
        groups.setdefault(nodes.Product(base.body.as_base_exp()[0], *base.plate), []).append(base)
    powers = dict(term.powers)
    for plain, bases in groups.items():
        if bases[1:] and not any(plain.index in free(term.powers[base]) | free(base) for base in bases):
            own = (powers.pop(b) * substitute(b.body.as_base_exp()[1], {b.index: plain.index}) for b in bases)
            powers[nodes.Product(plain.body ** Add(*own), *plain.plate)] = S.One
    return Term(term.number, powers, term.exponent, term.conditions)


def _cancel_gammas(term: Term, facts: Facts) -> Term:
    """`Γ(a + 1) / Γ(a)` is `a`."""
    gammas = [base for base, power in term.powers.items() if isinstance(base, Gamma) and power.is_Integer]
    for low, high in (pair[::turn] for pair in combinations(gammas, 2) for turn in (1, -1)):
        shift = high.args[0] - low.args[0]
        if shift.is_Integer and 0 < shift <= MAX_SHIFT and term.powers[low] * term.powers[high] < 0:
            power = term.powers[high]
            rising = single(Mul(*(low.args[0] + i for i in range(shift))) ** power, facts)
            return _cancel_gammas(term * Term(powers={high: -power, low: power}) * rising, facts)
    return term


def _name_gammas(powers: dict[Expr, Expr], facts: Facts) -> dict[Expr, Expr]:
    """Three gamma functions as a binomial coefficient or a beta function; one of a count as a factorial."""
    gammas = {base.args[0]: power for base, power in powers.items() if isinstance(base, Gamma)}
    for a, b in combinations(sorted(gammas, key=size), 2):
        for named, top in (nodes.Choose(a + b - 2, a - 1), a + b - 1), (nodes.BetaFunction(a, b), a + b):
            is_count = isinstance(named, nodes.Choose)
            if gammas[a] == gammas[b] == -gammas.get(top, 0) and (not is_count or facts.whole(a)):
                rest = {base: power for base, power in powers.items() if base not in map(Gamma, (a, b, top))}
                return _name_gammas(rest | {named: gammas[top] if is_count else gammas[a]}, facts)
    counts = {Gamma(a): nodes.Factorial(a - 1) for a in gammas if a.as_coeff_Add()[0] > 0 and facts.whole(a)}
    return {counts.get(base, base): power for base, power in powers.items()}


def without_common(exprs: list[Expr], facts: Facts) -> tuple[Term, list[Expr]]:
    """What several formulas share as a factor, with their shared support, and each without it."""
    shared, rests = _common([single(expr, facts) for expr in exprs])
    return shared, [guarded(conjunction(*rest.conditions), product(rest, facts)) for rest in rests]


def _common(found: list[Term]) -> tuple[Term, list[Term]]:
    first, *others = [term for term in found if term.number] or [Term()]
    powers = {}
    for base, power in first.powers.items():
        gaps = [term.powers[base] - power if base in term.powers else S.NaN for term in others]
        if all(own == 0 or (own.is_Integer and not power.is_Rational) for own in gaps):
            powers[base] = power + min([0, *gaps])
    addends = (
        a for a in Add.make_args(first.exponent) if all(a in Add.make_args(t.exponent) for t in others)
    )
    conditions = tuple(c for c in first.conditions if all(c in term.conditions for term in others))
    exponents = [term.exponent for term in (first, *others)]

    def cost(common: Expr) -> int:
        return size(common) + sum(size(simplify(own - common)) * (own != common) for own in exponents)

    number = first.number if all(term.number == first.number for term in others) and others else S.One
    shared = Term(number, powers, min(shortest(exponents), Add(*addends), key=cost), conditions)
    return shared, [(term / shared).on(c for c in term.conditions if c not in conditions) for term in found]

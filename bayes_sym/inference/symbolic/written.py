"""The lines of algebra between a product of densities and its result, as a book writes them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from sympy import Add, Expr, Mul, S, exp

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjunction, conjuncts, guarded
from bayes_sym.algebra.nodes import (
    TRUE,
    Cases,
    Element,
    Equal,
    Explicit,
    Identity,
    Indicator,
    Integral,
    Inverse,
    Less,
    Max,
    Min,
    Named,
    Plus,
    Product,
    Times,
    Trace,
    Transpose,
    columns,
)
from bayes_sym.algebra.solving import Unsolved, is_bound, solve
from bayes_sym.algebra.statistics import collect, outer
from bayes_sym.algebra.sums import entry
from bayes_sym.algebra.terms import Term, extreme, single
from bayes_sym.algebra.tidy import product, tidy
from bayes_sym.algebra.traversal import free, rewrite, substitute, walk
from bayes_sym.algebra.words import inverse, words
from bayes_sym.families.family import Distribution

Line = tuple[Expr, str]
"""A formula, and the reason for it. `{}` stands for the variable."""


def times(parts: Iterable[Expr]) -> Expr:
    """In the order given."""
    kept = [part for part in parts if part != 1]
    return Times(*kept) if kept[1:] else Mul(*kept)


def plus(parts: Iterable[Expr]) -> Expr:
    kept = [part for part in parts if part != 0]
    return Plus(*kept) if kept[1:] else Add(*kept)


def neat(expr: Expr) -> Expr:
    """Without the `(Λ⁻¹)⁻¹`, `w − 0` and `wᵀIw` that filling in a family's formula leaves."""

    def rule(part: Expr) -> Expr:
        if isinstance(part, Inverse) and not part.args[0].is_Add:
            return inverse(part.args[0])
        if part.is_Add and not part.is_commutative:
            terms = (own for term in part.args for own in _opened(term))
            return Add(*(term for term in terms if words(term, frozenset()))) or part
        if isinstance(part, Trace):
            scalars, word = part.args[0].args_cnc()
            letters = [letter for letter in word if not isinstance(letter, Identity)]
            return Mul(*scalars, Trace(Mul(*(letters or word))))
        if isinstance(part, Element) and isinstance(part.base, Explicit):
            values = {value for row in part.base.args for value in row}
            return part if len(values) > 1 else values.pop()
        if isinstance(part, Element) and part.base.is_Add:
            return neat(entry(part.base, *part.indices))
        return S.One if isinstance(part, Product) and part.body == 1 else part

    return rewrite(expr, rule)


def _opened(term: Expr) -> Iterable[Expr]:
    number, rest = term.as_coeff_Mul()
    return (number * part for part in rest.args) if number == -1 and rest.is_Add else [term]


def integral(parts: Sequence[Expr], point: Expr, facts: Facts) -> Expr:
    """With the bounds of the supports and events among its factors as its limits."""
    tests, bodies = list[Expr](), []
    for part in parts:
        if isinstance(part, Indicator) or (isinstance(part, Cases) and len(part.args) == 2):
            tests += conjuncts(part.args[0])
            part = Mul(*part.args[1:])
        bodies.append(part)
    if point.is_commutative:
        with suppress(Unsolved):
            tests = list(conjuncts(*(solve(t, point, facts) if point in free(t) else t for t in tests)))
    own = [test for test in tests if point in free(test)]
    if not all(is_bound(test, point) and not isinstance(test, Equal) for test in own):
        return Integral(times(parts), point, S.NegativeInfinity, S.Infinity)
    others = [test for test in tests if test not in own]
    inside = facts.with_(*others)
    low = extreme(Max, (test.args[0] for test in own if test.args[1] == point), inside)
    high = extreme(Min, (test.args[1] for test in own if test.args[0] == point), inside)
    others += [Less(low, high)] * (not low.is_infinite and not high.is_infinite)
    return guarded(conjunction(*facts.prune(others)), Integral(times(bodies), point, low, high))


def constant_outside(density: Expr, point: Expr, facts: Facts, bound: Expr) -> Expr | None:
    """An integral with all that is free of its variable in front. None if nothing is."""
    term = single(density, facts)
    inside = facts.with_(*term.conditions)
    constant, varying = term.split(point)
    front, body = (neat(product(part.on(()), inside)) for part in (constant, varying))
    parts = [substitute(part, {point: bound}) for part in (body, Indicator(conjunction(*varying.conditions)))]
    whole = integral(parts, bound, facts)
    tests, whole = whole.args if isinstance(whole, Cases) else (TRUE, whole)
    if front == 1 or body == 1:
        return None
    return guarded(conjunction(*facts.prune([*constant.conditions, tests])), Times(front, whole))


def kernel(density: Expr, point: Expr, facts: Facts) -> Expr:
    """The factors of a density that hold a variable, without its support."""
    if isinstance(density, Distribution) and density.point == point:
        return neat(density.fill(_holding(density.family.density, density.family.point)))
    return neat(product(_varying(density, point, facts), facts))


def _varying(density: Expr, point: Expr, facts: Facts) -> Term:
    return single(density, facts).split(point)[1].on(())


def _holding(formula: Expr, point: Expr) -> Expr:
    parts = [part for part in Mul.make_args(formula) if point in free(part)]
    return Mul(*(Product(_holding(p.body, point), *p.plate) if isinstance(p, Product) else p for p in parts))


def collected(densities: Sequence[Expr], result: Distribution, facts: Facts) -> Iterator[Line]:
    """From each density's kernel to that of the result. Each line is proportional to the one before."""
    point, family = result.point, result.family
    known = {part for density in densities for part in walk(density)}
    spelt = substitute(result, {name: name.definition for name in _outermost(result) if name not in known})
    facts = facts.with_(result.fill(family.support))
    moves = point.is_commutative and not free(family.support).isdisjoint(family.parameters)
    support = spelt.fill(family.support) if moves else TRUE
    yield guarded(support, times(kernel(own, point, facts) for own in densities)), "keep what depends on {}"
    is_matrix = columns(point) != 1
    reason = "collect terms, by the trace trick" if is_matrix else "collect powers"
    yield guarded(support, kernel(spelt, point, facts)), reason


def _outermost(expr: Expr) -> list[Named]:
    return [expr] if isinstance(expr, Named) else [name for part in expr.args for name in _outermost(part)]


def square(densities: Sequence[Expr], result: Distribution, facts: Facts) -> Iterator[Line]:
    """The log of a Normal posterior, each line up to a constant."""
    point = result.point
    logs = [_varying(density, point, facts).log for density in densities]
    yield plus(map(neat, logs)), "keep what depends on {}"
    found = collect(Add(*logs), point, facts)
    precision = tidy(-2 * found[point**2 if point.is_commutative else outer(point)], facts)
    slope = tidy(found[point], facts) if point in found else None
    if point.is_commutative:
        half = -S.Half
        parts = [Times(half, precision, point**2) if precision.is_Add else half * precision * point**2]
        parts += [slope * point] if slope is not None else []
    else:
        parts = [-Trace(Transpose(point) * precision * point) / 2]
        parts += [Trace(Transpose(point) * slope)] if slope is not None else []
    yield plus(map(neat, parts)), "collect powers of {}"
    exponents = (part.args[0] for part in walk(result.fill(result.family.density)) if isinstance(part, exp))
    yield neat(next(exponent for exponent in exponents if point in free(exponent))), "complete the square"

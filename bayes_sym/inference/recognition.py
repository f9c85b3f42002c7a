"""Which family a kernel belongs to. Its features are set equal to the family's own, and solved."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations, product
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, exp

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.identity import is_zero
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import Equal, Inverse, Less, Whole, columns, rows
from bayes_sym.algebra.rational import factors, simplify, vanishes
from bayes_sym.algebra.rational import product as multiplied
from bayes_sym.algebra.solving import is_bound
from bayes_sym.algebra.statistics import polynomial
from bayes_sym.algebra.terms import Term, single
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import contains, free, substitute, walk
from bayes_sym.algebra.words import inverse
from bayes_sym.families.family import DIMENSION, FAMILIES, Distribution, Family
from bayes_sym.inference.features import Feature, Kernel, describe, gamma_feature, zeros

Naming = Callable[[str, Expr], Expr]
Equation = tuple[Expr, Expr]
"""A formula in a family's parameters, and its value."""


class Pattern(NamedTuple):
    """A family with one choice of names for its parameters."""

    generic: Distribution
    kernel: Kernel


@cache
def _pattern(family: Family, keywords: tuple[str, ...]) -> Pattern | None:
    generic = family(family.point, {name: family.keywords[name] for name in keywords})
    facts = Facts([generic.requires, generic.fill(family.support)])
    kernel = describe(single(generic, facts).on(()), family.point, is_discrete(family), facts)
    return kernel and Pattern(generic, kernel)


@cache
def is_discrete(family: Family) -> bool:
    return contains(family.support, Whole)


@cache
def ends(family: Family) -> tuple[list[Expr], list[Expr]]:
    """The lower and the upper bounds of its support."""
    bounds = [c for c in conjuncts(family.support) if is_bound(c, family.point) and not isinstance(c, Equal)]
    return (
        [c.args[0] for c in bounds if c.args[1] == family.point],
        [c.args[1] for c in bounds if c.args[0] == family.point],
    )


@dataclass(frozen=True)
class Match:
    pattern: Pattern
    variable: Expr
    kernel: Kernel
    plan: tuple[tuple[Expr, Equation], ...]
    """Each parameter, in the order of solving, with the equation that gives it."""
    facts: Facts

    def solved(self, name: Naming | None = None) -> Recognised:
        """A parameter that is given a name appears under it in those after it."""
        values, real = {DIMENSION: rows(self.variable)}, list[Expr]()
        for parameter, (formula, value) in self.plan:
            value = tidy(_invert(formula, parameter, value, values, real), self.facts.with_(*real))
            values[parameter] = name(parameter.name, value) if name else value
        generic = self.pattern.generic
        found = generic.family(self.variable, {key: values[own] for key, own in generic.arguments.items()})
        return Recognised(found, conjuncts(*real, found.requires), self, values)

    @cached_property
    def plain(self) -> Recognised:
        return self.solved()


class Recognised(NamedTuple):
    """The kernel is `total` times this distribution, if its parameters are `valid`."""

    distribution: Distribution
    valid: tuple[Expr, ...]
    match: Match
    values: dict[Expr, Expr]

    @property
    def total(self) -> Expr:
        return self.match.kernel.constant / substitute(self.match.pattern.kernel.constant, self.values)


def matches(
    term: Term,
    variable: Expr,
    discrete: bool,
    span: tuple[Expr, Expr],
    facts: Facts,
    like: Sequence[Distribution],
) -> Iterator[Match]:
    """The families whose formula it has. The families of `like`, and their names for parameters, come first."""
    if (kernel := describe(term, variable, discrete, facts)) is None:
        return
    keywords = {name for distribution in like for name in distribution.arguments}
    decays = any(feature.kind in ("power", "distance", "squared log") for feature in kernel.features)
    for family in dict.fromkeys([*(distribution.family for distribution in like), *FAMILIES.values()]):
        if not _could_be(family, variable, discrete, span, decays):
            continue
        own = next((tuple(d.arguments) for d in like if d.family is family), None)
        chosen = (next((c for c in family.choices(p) if c in keywords), p.name) for p in family.parameters)
        if (pattern := _pattern(family, own or tuple(chosen))) is None:
            continue
        for features in _paddings(kernel.features, span) if discrete else [kernel.features]:
            plans = (
                _plan(equations, pattern, variable, span, facts) for equations in _pairings(pattern, features)
            )
            yield from (Match(pattern, variable, kernel, plan, facts) for plan in plans if plan)


def _could_be(family: Family, variable: Expr, discrete: bool, span: tuple[Expr, Expr], decays: bool) -> bool:
    """The tests that need no pattern, which takes a millisecond to build."""
    point = family.point
    if is_discrete(family) != discrete or point.is_commutative != variable.is_commutative:
        return False
    if not point.is_commutative:
        return bool((columns(point) == 1) == (columns(variable) == 1))
    if any(bounds and end.is_infinite for bounds, end in zip(ends(family), span, strict=True)):
        return False
    return discrete or decays == any(isinstance(part, exp) for part in walk(family.density))


def _paddings(features: tuple[Feature, ...], span: tuple[Expr, Expr]) -> Iterator[tuple[Feature, ...]]:
    """A gamma function that marks an end of the range may have cancelled against another."""
    marks = [
        (slope, 1 - slope * end) for slope, end in zip((1, -1), span, strict=True) if not end.is_infinite
    ]
    pairs = [(gamma_feature(*mark, 1), gamma_feature(*mark, -1)) for mark in marks]
    for chosen in product(*([(), pair] for pair in pairs if pair[1] not in features)):
        yield features + sum(chosen, ())


def _pairings(pattern: Pattern, features: Sequence[Feature]) -> Iterator[list[Equation]]:
    """Each way to pair features of one kind. The family's spare ones get the coefficient 0."""
    by_kind: dict[object, tuple[list[Feature], list[Feature | None]]] = {}
    for feature in pattern.kernel.features:
        by_kind.setdefault(feature.kind, ([], []))[0].append(feature)
    for feature in features:
        by_kind.setdefault(feature.kind, ([], []))[1].append(feature)
    for kind, (own, found) in by_kind.items():
        if len(found) > len(own) or (len(found) < len(own) and isinstance(kind, tuple)):
            return
        found += [None] * (len(own) - len(found))
    for chosen in product(*(dict.fromkeys(permutations(found)) for _, found in by_kind.values())):
        equations: list[Equation] = []
        for (own, _), ordered in zip(by_kind.values(), chosen, strict=True):
            for mine, theirs in zip(own, ordered, strict=True):
                equations += (
                    zip(mine.values, theirs.values, strict=True) if theirs else [(mine.values[-1], S.Zero)]
                )
        yield equations


def _plan(
    equations: list[Equation], pattern: Pattern, variable: Expr, span: tuple[Expr, Expr], facts: Facts
) -> tuple[tuple[Expr, Equation], ...]:
    """Empty if the equations have no solution."""
    generic = pattern.generic
    unknowns, values = set(generic.arguments.values()), {DIMENSION: rows(variable)}
    at_ends = [
        (bounds[0], end) for bounds, end in zip(ends(generic.family), span, strict=True) if len(bounds) == 1
    ]
    pending, plan = list(equations), []
    while pending or unknowns:
        ready = sorted(
            (e for e in pending if len(free(e[0]) & unknowns) < 2), key=lambda e: len(free(e[0]) & unknowns)
        )
        ready = ready or [e for e in at_ends if len(free(e[0]) & unknowns) == 1]
        if not ready:
            return ()
        formula, value = equation = ready[0]
        pending = [other for other in pending if other is not equation]
        if value == 0 and not formula.is_commutative:
            value = zeros(
                substitute(formula, {DIMENSION: rows(variable)}) if columns(formula) != 1 else variable
            )
        if not (open_ := free(formula) & unknowns):
            difference = substitute(formula, values) - value
            if not (vanishes(difference) or (not difference.is_Rational and is_zero(difference, facts))):
                return ()
            continue
        (parameter,) = open_
        try:
            values[parameter] = _invert(formula, parameter, value, values, [])
        except ZeroDivisionError:
            return ()
        unknowns.remove(parameter)
        plan.append((parameter, (formula, value)))
    return tuple(plan)


def _divided(top: Expr, bottom: Expr) -> Expr:
    if vanishes(bottom):
        raise ZeroDivisionError
    return top / bottom


def _invert(formula: Expr, unknown: Expr, value: Expr, known: dict[Expr, Expr], real: list[Expr]) -> Expr:
    """Undo one operation at a time. `real` gains the conditions under which the roots taken are real."""
    formula = simplify(formula) if formula.is_commutative else formula
    while formula != unknown:
        holding = [part for part in formula.args if unknown in free(part)]
        if len(holding) > 1:  # a ratio of two lines, such as p / (1 - p)
            number, powers = factors(formula)
            top = multiplied(number, {base: power for base, power in powers.items() if power > 0})
            (a, b), (c, d) = (polynomial(side, unknown, Facts()) or [] for side in (top, top / formula))
            a, b, c, d = (substitute(part, known) for part in (a, b, c, d))
            return _divided(value * c - a, b - value * d)
        [inner], others = holding, [substitute(part, known) for part in formula.args if part not in holding]
        if formula.is_Add:
            value -= Add(*others)
        elif formula.is_Mul:
            scalars, word = Mul(*others).args_cnc()
            value = _divided(Mul(*map(inverse, reversed(word)), value), Mul(*scalars))
        elif isinstance(formula, Inverse):
            value = inverse(value)
        elif formula.is_Pow and inner == formula.base:
            if value == 0:
                raise ZeroDivisionError
            real += [Less(S.Zero, value)] if others[0] != -1 else []
            value **= 1 / others[0]
        else:
            raise ZeroDivisionError
        formula = inner
    return value

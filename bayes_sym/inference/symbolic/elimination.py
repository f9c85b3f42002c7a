"""Integrating one variable out of the factors that hold it, and what that leaves known of the variable."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from sympy import Add, Dummy, Expr, Mul, S, Symbol

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import cases, conjunction, for_all, guarded, whole_between
from bayes_sym.algebra.nodes import Abs, Cases, Delta, Indicator, Plate
from bayes_sym.algebra.sums import plate_sum
from bayes_sym.algebra.terms import Term
from bayes_sym.algebra.tidy import formula
from bayes_sym.algebra.traversal import contains, free, is_open, substitute, walk
from bayes_sym.families.family import Distribution, Family
from bayes_sym.inference.integration import Over, integrate, pieces
from bayes_sym.inference.integration.kernels import recognised
from bayes_sym.inference.recognition import Match
from bayes_sym.inference.symbolic import finite
from bayes_sym.inference.symbolic.factors import Factor, merged, stand_in
from bayes_sym.inference.symbolic.gaussian import Link, link
from bayes_sym.inference.symbolic.network import Network
from bayes_sym.inference.symbolic.plates import as_member, as_symbol, by_member
from bayes_sym.model import domains
from bayes_sym.model.graph import Variable


class Branch(NamedTuple):
    """The factors under one case of the other variables."""

    guard: Expr
    factors: list[Factor]
    over: Over

    @property
    def product(self) -> Expr:
        return Mul(*(factor.whole for factor in self.factors))


@dataclass(frozen=True, eq=False)
class Elimination:
    """`∏ factors = conditional · total`. The steps of a derivation are read off these records."""

    focus: Focus
    total: Factor
    conditional: Factor | None = None
    valid: tuple[Expr, ...] = ()
    """What is now known of the abbreviations in it."""
    is_named: bool = False
    """Whether the total is the density of a family."""
    is_confined: bool = False
    """Whether the conditional lies in a subspace, and so has moments but no density."""

    @cached_property
    def is_closed(self) -> bool:
        before = {part for factor in self.focus.factors for part in walk(factor.density)}
        return not any(
            is_open(part) and part not in before and hasattr(part, "plate")
            for part in walk(self.total.density)
        )


class Focus:
    """Some factors, as functions of one variable or of one member of it."""

    def __init__(self, network: Network, variable: Variable, factors: Sequence[Factor]) -> None:
        self.network, self.variable, self.used = network, variable, factors
        self.factors = [by_member(factor, variable) for factor in factors]
        self.point = (
            stand_in(variable.symbol, variable.member.args[1:]) if variable.plates else variable.symbol
        )
        self.known = _inside(network.known, variable.plates)
        own = sorted(self.factors, key=lambda factor: variable.symbol not in factor.heads)
        self.over = Over(
            self.point,
            variable.discrete,
            _inside(network.facts(variable.symbol), variable.plates),
            proper=all(factor.proper for factor in factors),
            random=frozenset(network.random),
            continuous=network.continuous,
            like=_distributions(*(factor.density for factor in own)),
        )

    @cached_property
    def plain(self) -> list[Factor]:
        """With `point` for the member."""

        def of(expr: Expr) -> Expr:
            return as_symbol(expr, self.variable, self.point)

        return [
            replace(f, density=of(f.density), definition=f.definition and of(f.definition))
            for f in self.factors
        ]

    @cached_property
    def branches(self) -> list[Branch]:
        return list(_branches(Branch(conjunction(), self.plain, self.over)))

    def commit(self) -> None:
        """The conditions that the work rests on will be stated with the answer."""
        self.network.learn(
            (for_all(need, *self.variable.plates) for need in self.over.needs), self.network.needs
        )

    def _total(self, totals: Sequence[Expr]) -> Factor:
        density = cases((branch.guard, total) for branch, total in zip(self.branches, totals, strict=True))
        return merged(self.factors, self.variable.symbol, density, self.variable.plates)

    def _conditional(self, densities: Sequence[Expr], total: Factor) -> Factor:
        density = cases((branch.guard, own) for branch, own in zip(self.branches, densities, strict=True))
        variable, given = self.variable, (*total.given, *total.subjects)
        return Factor(
            as_member(density, variable, self.point),
            variable.plates,
            (variable.member,),
            given,
            (variable.symbol,),
        )

    def update(self, seen: Iterable[Symbol] | None = None) -> Elimination | None:
        """By Bayes' theorem, if the variable's posterior has a name.

        Pass `seen`, the variables that abbreviations may hold, to get the total even if it would cancel.
        """
        if finite.is_listed(self.variable) and (len(self.variable.values or ()) == 2 or not self._counts()):
            return self._listed()
        if (size := finite.categories(self.variable)) is not None:
            return self._categorical(size)
        found = [_matched(branch.product, branch.over) for branch in self.branches]
        if not all(found):
            return self._listed() if finite.is_listed(self.variable) else None
        densities, totals, valid = [], [], list[Expr]()
        cancels = seen is None and all(
            f.scope & self.network.latents.keys() == {self.variable.symbol} for f in self.used
        )
        for branch, (constant, match) in zip(self.branches, filter(None, found), strict=True):
            own = (
                f.density
                for f in branch.factors
                if isinstance(f.density, Distribution) and f.density.point == self.point
            )
            naming = self.network.names.after(
                next(own, None), self.network.random.difference(seen or ()), self.variable.plates
            )
            solved = match.solved(naming)
            densities.append(solved.distribution)
            total = S.One if cancels else constant.formula * solved.total
            totals.append(guarded(conjunction(*constant.conditions), total))
            valid += solved.valid if len(found) == 1 else ()
        self.over.methods.append(f"the {densities[0].family.name} density has total 1")
        left = self._total(totals)
        return Elimination(self, left, self._conditional(densities, left), tuple(valid))

    def _counts(self) -> bool:
        return any(d.point == self.variable.member and d.family.mean is not None for d in self.over.like)

    def _weights(self, branch: Branch) -> dict[Expr, Expr]:
        values = self.variable.values or ()
        return {value: finite.at(branch.product, self.point, value, branch.over.facts) for value in values}

    def _listed(self) -> Elimination:
        densities, totals = [], []
        for branch in self.branches:
            masses, total = finite.shares(self._weights(branch), branch.over.facts)
            if self.variable.symbol not in self.network.needed and len(self.branches) == 1:
                named = (self._weight_name(place, mass) for place, mass in enumerate(masses.values(), 1))
                masses = dict(zip(masses, named, strict=True))
            densities.append(finite.tabulated(self.point, masses, self.variable))
            totals.append(total)
        left = self._total(totals)
        return Elimination(self, left, self._conditional(densities, left))

    def _weight_name(self, place: int, mass: Expr) -> Expr:
        is_fixed = self.network.random.isdisjoint(free(mass))
        return self.network.names.name(f"w{place}", mass, self.variable.plates) if is_fixed else mass

    def _by_category(self, branch: Branch, size: Expr) -> tuple[Expr, Expr]:
        """The product as a function of the category, and its sum."""
        parts = (
            f.whole.fill(f.whole.family.density) if _is_own(f.whole, self.point) else f.whole
            for f in branch.factors
        )
        weight, index = Mul(*parts), Dummy("k")
        return weight, plate_sum(
            substitute(weight, {self.point: index}), Plate(index, S.One, size), branch.over.facts
        )

    def _categorical(self, size: Expr) -> Elimination:
        found = [self._by_category(branch, size) for branch in self.branches]
        densities = [finite.categorical(self.point, weight / total, size) for weight, total in found]
        left = self._total([total for _, total in found])
        return Elimination(self, left, self._conditional(densities, left))

    def _link(self, branch: Branch) -> Link | None:
        found = link(branch.factors, self.point, branch.over.facts)
        if found is None or (found.is_exact and not branch.over.granted([found.marginal.requires])):
            return None
        self.over.methods.append("a linear function of a Normal variable is Normal")
        return found

    def confined(self) -> Elimination | None:
        """A Normal vector, given one linear function of it."""
        links = list(filter(None, map(self._link, self.branches)))
        if len(links) < len(self.branches):
            return None
        left = self._total([found.marginal for found in links])
        conditional = self._conditional([found.posterior(self.over.facts) for found in links], left)
        return Elimination(self, left, conditional, is_named=True, is_confined=True)

    def divided(self) -> Elimination:
        """By Bayes' theorem, whatever the posterior is."""
        totals = [self._integral(branch) for branch in self.branches]
        left = self._total(totals)
        densities = [
            b.product / total if total != 0 else total for b, total in zip(self.branches, totals, strict=True)
        ]
        return Elimination(self, left, self._conditional(densities, left))

    def _integral(self, branch: Branch) -> Expr:
        facts = branch.over.facts
        if finite.is_listed(self.variable):
            self.over.methods.append("add the terms")
            return Add(*self._weights(branch).values())
        if (size := finite.categories(self.variable)) is not None and not contains(branch.product, Indicator):
            self.over.methods.append("add the terms")
            return self._by_category(branch, size)[1]
        if (found := self._link(branch)) is not None:
            return found.marginal
        return formula(
            integrate(branch.product, branch.over), facts, self.known.with_(branch.guard, *self.over.needs)
        )

    def marginal(self) -> Elimination:
        """Raises `Divergent`."""
        total = self._total([S.Zero] * len(self.branches))
        child = self.network.latents[total.heads[0]] if len(total.heads) == 1 else None
        is_single = child is not None and len(child.plates) == len(total.plates)
        is_sample = (total.heads and not is_single) or any(factor.plates for factor in self.factors)
        if (
            is_sample
            and total.weight == 1
            and not self.variable.discrete
            and (update := self.update(total.heads))
        ):
            return update
        totals = [self._integral(branch) for branch in self.branches]
        total = self._total(totals)
        if child is None or not is_single:
            return Elimination(self, total, is_named=all(isinstance(own, Distribution) for own in totals))
        if child.plates:
            total = total.renamed(
                {own.variable: plate.variable for own, plate in zip(total.plates, child.plates, strict=True)}
            )
        like = _distributions(
            *(f.density for f in sorted(self.factors, key=lambda f: child.symbol not in f.heads))
        )
        gone = {self.variable.symbol, child.symbol}
        facts = Facts(c for c in self.network.facts().conditions if gone.isdisjoint(free(c)))
        named = as_family(total.density, child, _inside(facts.with_(*self.over.needs), total.plates), like)
        return Elimination(
            self, total if named is None else replace(total, density=named), is_named=named is not None
        )


def _is_own(density: Expr, point: Expr) -> bool:
    return isinstance(density, Distribution) and density.point == point


def _inside(facts: Facts, plates: Sequence[Plate]) -> Facts:
    for plate in plates:
        facts = facts.inside(plate)
    return facts


def _distributions(*densities: Expr) -> tuple[Distribution, ...]:
    return tuple(part for density in densities for part in walk(density) if isinstance(part, Distribution))


def _branches(branch: Branch) -> Iterator[Branch]:
    guard, factors, over = branch
    for place, factor in enumerate(factors):
        density, varying = factor.density, {over.variable, *(plate.variable for plate in factor.plates)}
        if (
            isinstance(density, Cases)
            and density.args[2:]
            and not any(free(c) & varying for c in density.args[::2])
        ):
            for own, part in density.pieces:
                if (verdict := over.facts.decide(own)) is not False:
                    chosen = [*factors[:place], replace(factor, density=part), *factors[place + 1 :]]
                    yield from _branches(
                        Branch(guard if verdict else conjunction(guard, own), chosen, over.given(own))
                    )
            return
    yield branch


def _matched(density: Expr, over: Over) -> tuple[Term, Match] | None:
    if contains(density, Delta):
        return None
    found = list(pieces(density, over, keeping=(Abs,)))
    match = recognised(found[0][1]) if len(found) == 1 else None
    return None if match is None else (found[0][0], match)


def as_family(
    density: Expr,
    variable: Variable,
    facts: Facts,
    like: tuple[Distribution, ...],
    among: Sequence[Family] = (),
) -> Expr | None:
    """A density that is known to total 1, as a family's in each of its cases."""
    point = stand_in(variable.symbol, variable.member.args[1:]) if variable.plates else variable.symbol
    density, named = as_symbol(density, variable, point), []
    parts = [(conjunction(), density)] if len(density.args) == 2 else domains.branches(density, point)
    for guard, part in parts:
        inside = facts.with_(guard)
        if _is_own(part, point) and not among:
            own = part
        elif (
            not among
            and finite.is_listed(variable)
            and (
                len(variable.values or ()) == 2
                or not any(d.point == variable.member and d.family.mean is not None for d in like)
            )
        ):
            masses = {
                v: formula(finite.at(part, point, v, inside), inside, inside) for v in variable.values or ()
            }
            own = finite.tabulated(point, masses, variable)
        elif (size := finite.categories(variable)) is not None:
            inside = inside.with_(whole_between(S.One, point, size))
            own = finite.categorical(point, formula(part, inside, inside), size)
        elif found := _matched(
            part, Over(point, variable.discrete, inside, proper=True, like=like, among=among)
        ):
            own = found[1].plain.distribution
        else:
            return None
        named.append((guard, own))
    return as_member(cases(named), variable, point)

"""The steps of a derivation, read off its eliminations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sympy import Dummy, Expr, Mul, S, log

from bayes_sym.algebra.logic import cases
from bayes_sym.algebra.nodes import (
    TRUE,
    Applied,
    Array,
    Cases,
    Delta,
    Element,
    Equal,
    Indicator,
    Over,
    Plus,
    Product,
    Sum,
    columns,
    owner,
    rows,
)
from bayes_sym.algebra.tidy import formula
from bayes_sym.algebra.traversal import contains, free, size, substitute
from bayes_sym.families.continuous import NORMAL
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.families.multivariate import MULTIVARIATE_NORMAL
from bayes_sym.families.titles import spelled
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import CONST, Phrase, Step
from bayes_sym.inference.symbolic import finite, written
from bayes_sym.inference.symbolic.elimination import Branch, Elimination, Focus
from bayes_sym.inference.symbolic.factors import Factor
from bayes_sym.inference.symbolic.labels import Labels
from bayes_sym.inference.symbolic.members import restored
from bayes_sym.inference.symbolic.network import Network
from bayes_sym.inference.symbolic.plates import as_member, as_symbol
from bayes_sym.inference.symbolic.written import times

LONG = 25
"""A formula beyond this size is printed once at most."""
_EXACT = Phrase("a Normal vector given a linear function of it is Normal")
_FILLED, _PRODUCT = Phrase("put in the densities"), Phrase("the product rule")


class Ratio(NamedTuple):
    """Factors that had to be divided by their total."""

    factors: list[Factor]
    eliminations: list[Elimination]
    total: Expr


class Work(NamedTuple):
    request: Request
    network: Network
    conditioning: list[Elimination]
    ratio: Ratio | None
    marginals: list[Elimination]
    answer: Expr


def explain(work: Work) -> Iterator[Step]:
    previous = None
    for step in _Teller(work).steps():
        if step.left is not None or step.right != previous:
            yield step
        previous = step.right


def _is_short(density: Expr) -> bool:
    """Whether it stands as the model gave it, or under a family's name."""
    if isinstance(density, Product):
        return _is_short(density.body)
    if isinstance(density, Cases):
        return all(map(_is_short, density.args[1::2]))
    return isinstance(density, (Distribution, Tabulated, Applied, Indicator, Delta))


class _Teller:
    def __init__(self, work: Work) -> None:
        self.work, self.labels = work, Labels(work.request, work.network)
        self.places = {symbol: place for place, symbol in enumerate(work.request.graph.variables)}
        everything = [*work.conditioning, *(work.ratio.eliminations if work.ratio else ()), *work.marginals]
        self.used = {factor for elimination in everything for factor in elimination.focus.used}
        self.used.update(work.network.factors, work.ratio.factors if work.ratio else ())
        self.confined = {elimination.conditional for elimination in everything if elimination.is_confined}
        self.results = {elimination.total.density for elimination in everything}

    def steps(self) -> Iterator[Step]:
        request, network, conditioning, ratio, marginals, answer = self.work
        for elimination in conditioning:
            if self._shows_update(elimination):
                yield from self._update(elimination)
            if elimination.conditional is None or elimination.total in self.used:
                yield from self._marginal(elimination)
        if not request.weight.is_commutative:
            yield from self._entries()
            return
        factors = self._children_first(network.factors)
        ends = ratio is None and factors == [e.total for e in marginals[-1:] if not e.total.plates] != []
        for elimination in marginals:
            yield from self._marginal(elimination, answer if ends and elimination is marginals[-1] else None)
        if ratio is not None:
            yield from self._quotient(factors, ratio)
        elif len(factors) > 1 and all(factor.subjects for factor in factors):
            yield Step(self.labels.query, "=", times(map(self.labels.of, factors)), _PRODUCT)
            yield Step(None, "=", times(map(self._shown, factors)), _FILLED)
            if answer != Mul(*map(self._shown, factors)):
                yield Step(None, "=", answer, Phrase("simplify"))
        elif not ends and [answer] != [e.conditional.density for e in conditioning[-1:] if e.conditional]:
            reason = Phrase("the members are independent") if isinstance(answer, Product) else None
            yield Step(self.labels.query, "=", answer, reason if self.results else Phrase("by the model"))

    def _shows_update(self, elimination: Elimination) -> bool:
        """Not if only its total is needed. The posterior of a plate may be used member by member."""
        is_used = elimination.conditional in self.used or bool(elimination.focus.variable.plates)
        return is_used and elimination.conditional is not None and elimination in self.work.conditioning

    def _entries(self) -> Iterator[Step]:
        """The mean of a vector or matrix is worked out through a scalar that the reader need not see."""
        marginals, answer = self.work.marginals, self.work.answer
        for elimination in marginals:
            yield from self._marginal(elimination) if elimination.total.weight == 1 else ()
        weighted = [elimination for elimination in marginals if elimination.total.weight != 1]
        variables = [elimination.focus.variable.member for elimination in weighted]
        reason = Phrase("integrate over " + ", ".join(["{}"] * len(variables)), *variables)
        yield Step(self.labels.query, "=", answer, reason if weighted else None)

    def _quotient(self, factors: Sequence[Factor], ratio: Ratio) -> Iterator[Step]:
        left = list(ratio.factors)
        for elimination in ratio.eliminations:
            left = [*(factor for factor in left if factor not in elimination.focus.used), elimination.total]
        evidence = times(self.labels.of(factor) for factor in left if not factor.heads)
        query, joint = self.labels.query, times(map(self.labels.of, factors))
        is_bayes = len(factors) > 1 or self.work.marginals
        yield Step(
            query, "=", Over(joint, evidence), Phrase("Bayes' theorem" if is_bayes else "the product rule")
        )
        for elimination in ratio.eliminations:
            yield from self._marginal(elimination)
        yield Step(query, "=", self.work.answer, Phrase("divide by {}", evidence))

    def _children_first(self, factors: Iterable[Factor]) -> list[Factor]:
        """Weights, then likelihoods, then priors."""

        def place(factor: Factor) -> tuple[bool, bool, int]:
            subjects = (free(restored(subject, self.work.network.aliases)) for subject in factor.subjects)
            latest = max((self.places.get(symbol, -1) for own in subjects for symbol in own), default=0)
            return bool(factor.subjects), bool(factor.heads), -latest

        return sorted(factors, key=place)

    def _ordered(self, factors: Iterable[Factor], focus: Focus) -> list[Factor]:
        own = focus.variable.symbol
        return sorted(self._children_first(factors), key=lambda f: own in map(owner, f.subjects))

    def _shown(self, factor: Factor) -> Expr:
        """With the cases that observed values settle taken."""
        settled = factor.whole
        if any(isinstance(item, Equal) for item in factor.given):
            settled = finite.at(settled, CONST, CONST, self.work.network.known)
        return settled

    def _cases(self, focus: Focus, density: Expr) -> Iterator[tuple[Branch, Expr]]:
        """A result under each case of the other variables."""
        values = dict(density.pieces) if isinstance(density, Cases) and focus.branches[1:] else {}
        if all(branch.guard in values for branch in focus.branches):
            yield from ((branch, values[branch.guard]) for branch in focus.branches)
        else:
            factors = [
                replace(factor, density=as_symbol(factor.density, focus.variable, focus.point))
                for factor in focus.factors
            ]
            yield focus.branches[0] if not focus.branches[1:] else Branch(TRUE, factors, focus.over), density

    def _bound(self, focus: Focus) -> Expr:
        """The symbol to integrate over. That for a member of a plate is named like it."""
        member = restored(focus.variable.member, self.work.network.aliases)
        if not isinstance(member, Element):
            return member if member.is_Symbol else focus.point
        name = f"{member.base.name}[{', '.join(getattr(i, 'name', str(i)) for i in member.indices)}]"
        if member.is_commutative:
            return Dummy(name)
        return Array(name, rows(member), columns(member), symmetric=member.base.symmetric)

    def _marginal(self, elimination: Elimination, answer: Expr | None = None) -> Iterator[Step]:
        """With the answer, if that is what it leaves."""
        focus, total = elimination.focus, elimination.total
        for branch, value in self._cases(focus, total.density if answer is None else answer):
            labels = (
                self.labels.of(f, branch.guard, focus.variable.plates)
                for f in self._ordered(focus.factors, focus)
            )
            summed = self._over(labels, focus, branch)
            left = self.labels.of(total, branch.guard, total.plates)
            if answer is not None and branch.guard == TRUE:
                left = self.labels.query
            elif total.weight != 1 and not isinstance(left, Applied) and branch.guard == TRUE:
                left = self.labels.integrals[total] = summed
            if answer is None and not _is_short(value):
                value = formula(value, branch.over.facts, focus.known.with_(branch.guard))
            lines = [
                line for line in self._integrated(elimination, branch, left, summed, value) if line[0] != left
            ]
            for place, (right, reason) in enumerate(lines):
                yield Step(None if place else left, "=", right, reason)

    def _over(self, parts: Iterable[Expr], focus: Focus, branch: Branch) -> Expr:
        bound = self._bound(focus)
        parts = [substitute(part, {focus.variable.member: bound, focus.point: bound}) for part in parts]
        if focus.variable.discrete:
            return Sum(times(parts), bound, S.NegativeInfinity, S.Infinity)
        return written.integral(parts, bound, focus.known.with_(branch.guard))

    def _integrated(
        self, elimination: Elimination, branch: Branch, left: Expr, summed: Expr, value: Expr
    ) -> Iterator[tuple[Expr, Phrase]]:
        focus = elimination.focus
        variable, factors = focus.variable, self._ordered(branch.factors, focus)
        member, densities = variable.member, [self._shown(factor) for factor in factors]
        if factors[1:] and all(isinstance(own, Applied) for own in (left, *densities)):
            joint = Applied.of("p", [member, *left.subjects], left.given)
            yield from ((self._over([joint], focus, branch), Phrase("the sum rule")), (summed, _PRODUCT))
            return
        if any(factor in self.confined for factor in focus.used):
            yield value, _EXACT
            return
        is_listed = finite.is_listed(variable)
        if is_listed and len(factors) == 2 and isinstance(factors[0].weight, Indicator) and factors[1].heads:
            yield value, Phrase("its share of the total over {}", member)
            return
        yield summed, Phrase("sum over {}" if variable.discrete else "integrate over {}", member)
        if contains(value, Applied) and all(contains(f.density, Applied) for f in factors if f.subjects):
            return
        is_entry = any(isinstance(factor.definition, Element) for factor in factors)
        if not is_listed and not is_entry and not any(map(self._is_long, factors)):
            yield self._over(densities, focus, branch), _FILLED
        method = self._method(elimination, factors, densities)
        is_kernel = method.template.endswith("density has total 1") and member.is_commutative
        if is_kernel and not variable.discrete and not self._shows_update(elimination):
            bound, facts = self._bound(focus), branch.over.facts
            if opened := written.constant_outside(Mul(*densities), focus.point, facts, bound):
                yield opened, Phrase("take out what is free of {}", member)
        if not contains(value, Delta):  # a point mass on the way is bookkeeping, and no book would print it
            yield value, method

    def _is_long(self, factor: Factor) -> bool:
        """Whether it is an earlier result that is not worth printing again."""
        density = factor.density
        is_long = size(density) > LONG and not _is_short(density)
        return density in self.results and (is_long or contains(density, Delta))

    def _method(
        self, elimination: Elimination, factors: Sequence[Factor], densities: Sequence[Expr]
    ) -> Phrase:
        focus = elimination.focus
        holding = [f for f, own in zip(factors, densities, strict=True) if focus.point in free(own)]
        if [factor.heads for factor in holding] == [(focus.variable.symbol,)]:
            return Phrase("the density of {} has total 1", focus.variable.member)
        if not elimination.is_closed or not focus.over.methods:
            return Phrase("no closed form was found")
        methods = list(dict.fromkeys(focus.over.methods))
        if focus.branches[1:] and methods[1:]:  # they do not say which case each was for
            return Phrase("add the terms" if focus.variable.discrete else "integrate")
        return Phrase(spelled("; ".join(methods[:2])))

    def _update(self, elimination: Elimination) -> Iterator[Step]:
        focus, conditional = elimination.focus, elimination.conditional
        assert conditional is not None
        plates = focus.variable.plates
        for branch, result in self._cases(focus, conditional.density):
            factors = self._ordered(branch.factors, focus)
            left = self.labels.of(conditional, branch.guard, plates)
            if elimination.is_confined:
                yield from [Step(left, "=", result, _EXACT)] if not self.work.marginals else []
                continue
            labels = (self.labels.of(factor, branch.guard, plates) for factor in factors)
            yield Step(left, "propto", times(labels), Phrase("Bayes' theorem"))
            for own, relation, right, words in self._updated(focus, branch, factors, left, result):
                reason = Phrase(spelled(words), *[focus.variable.member] * words.count("{}"))
                yield Step(own, relation, as_member(right, focus.variable, focus.point), reason)

    def _updated(
        self, focus: Focus, branch: Branch, factors: Sequence[Factor], left: Expr, result: Expr
    ) -> Iterator[tuple[Expr | None, str, Expr, str]]:
        variable, facts = focus.variable, branch.over.facts
        densities = [self._shown(factor) for factor in factors]
        values = variable.values or ()
        if finite.is_listed(variable) and (len(values) == 2 or not isinstance(result, Distribution)):
            weights = (times(self._at(own, branch, value) for own in densities) for value in values)
            tests = (Equal(focus.point, value) for value in values)
            yield None, "=", cases(zip(tests, weights, strict=True)), "for each value of {}"
            if size(result) <= 2 * LONG or not self.work.marginals:
                yield left, "=", result, "divide by their sum"
            return
        if not any(map(self._is_long, factors)):
            yield None, "=", times(densities), "the model's factors"
        if not isinstance(result, Distribution) or finite.categories(variable):
            yield left, "=", result, "divide by the total over {}"
            return
        if result.family in (NORMAL, MULTIVARIATE_NORMAL):
            for place, (right, words) in enumerate(written.square(densities, result.at(focus.point), facts)):
                yield None if place else log(left, evaluate=False), "=", Plus(right, CONST), words
        else:
            for right, words in written.collected(densities, result.at(focus.point), facts):
                yield None, "propto", right, words
        yield left, "=", result, f"the kernel of a {result.family.name} density"

    def _at(self, density: Expr, branch: Branch, value: Expr) -> Expr:
        facts = branch.over.facts
        own = finite.at(density, branch.over.variable, value, facts)
        return own if _is_short(own) and free(own) else formula(own, facts, facts)

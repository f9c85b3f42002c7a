"""The steps of a derivation, read off its eliminations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, exp, log

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import TRUE, Applied, Condition, Element, Indicator, Named, Over, Slice, Times
from bayes_sym.algebra.statistics import collect, inner
from bayes_sym.algebra.terms import Term, single
from bayes_sym.algebra.tidy import formula, product, tidy
from bayes_sym.algebra.traversal import free, substitute, walk
from bayes_sym.families.continuous import NORMAL
from bayes_sym.families.family import Distribution
from bayes_sym.families.multivariate import MULTIVARIATE_NORMAL
from bayes_sym.inference.request import Request, owner
from bayes_sym.inference.steps import CONST, Phrase, Step
from bayes_sym.inference.symbolic import finite
from bayes_sym.inference.symbolic.elimination import Branch, Elimination
from bayes_sym.inference.symbolic.factors import Factor
from bayes_sym.inference.symbolic.network import Network
from bayes_sym.inference.symbolic.plates import as_member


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
    defined: set[Expr] = set()
    chain: list[Step] = []
    for step in (*_Teller(work).steps(), None):
        if step is None or step.left is not None:
            yield from _with_definitions(chain, defined)
            chain = []
        if step is not None and not (chain and chain[-1].right == step.right):
            chain.append(step)


def _with_definitions(chain: list[Step], defined: set[Expr]) -> Iterator[Step]:
    """Each abbreviation is defined once, after the chain that ends in it."""
    yield from chain
    if chain and CONST in free(chain[-1].right):
        return

    def visit(part: Expr) -> Iterator[Step]:
        if isinstance(part, Named) and (name := owner(part.args[0])) not in defined:
            defined.add(name)
            yield from visit(part.definition)
            yield Step(part, "=", part.definition)
        elif not isinstance(part, Named):
            yield from (step for argument in part.args for step in visit(argument))

    yield from (definition for step in chain for definition in visit(step.right))


def _times(parts: Iterable[Expr]) -> Expr:
    kept = [part for part in parts if part != 1]
    return Times(*kept) if kept[1:] else Mul(*kept)


def _likelihoods_first(factors: Sequence[Factor], variable: Expr) -> list[Factor]:
    return sorted(factors, key=lambda factor: variable in map(owner, factor.subjects))


class _Teller:
    def __init__(self, work: Work) -> None:
        self.work, self.graph = work, work.request.graph

    def steps(self) -> Iterator[Step]:
        request, network, conditioning, ratio, marginals, answer = self.work
        for elimination in conditioning:
            yield from self._update(elimination) if elimination.conditional else self._marginal(elimination)
        if ratio is not None:
            yield from self._ratio(ratio)
        for elimination in marginals:
            yield from self._marginal(elimination)
        results = [e.conditional or e.total for e in conditioning] + [e.total for e in marginals]
        factors = network.factors
        if ratio is None and len(factors) == 1 and factors[0] in results[-1:] and factors[0].whole == answer:
            return
        labels, densities = _times(map(self.label, factors)), _times(factor.whole for factor in factors)
        if ratio is not None:
            evidence = self.label(self._evidence(ratio))
            yield Step(request.query, "=", Over(labels, evidence), Phrase("divide by the total"))
        elif len(factors) > 1 and all(factor.subjects for factor in factors):
            yield Step(request.query, "=", labels, Phrase("the product rule"))
            yield Step(None, "=", densities, Phrase("put in the densities"))
        else:
            yield Step(request.query, "=", answer, None if results else Phrase("by the model"))
        yield Step(None, "=", answer, Phrase("simplify"))

    def label(self, factor: Factor, guard: Expr = TRUE) -> Expr:
        """`p(subjects | given)`, with the factor's own plates closed."""

        def short(item: Expr) -> Expr:
            axes = self.graph.axes.get(owner(item), ())
            is_whole = item.args[1:] == tuple(Slice(*ends) for ends in axes[: len(item.args) - 1])
            return owner(item) if is_whole else item

        subjects = list(dict.fromkeys(map(short, factor.closed(factor.subjects))))
        given = [
            item for item in dict.fromkeys(map(short, factor.closed(factor.given))) if item not in free(guard)
        ]
        given += conjuncts(guard)
        if factor.weight != 1:
            if factor.weight == factor.density:
                return factor.density
            if not subjects and not isinstance(factor.weight, Indicator):
                return Applied.of("E", [factor.weight], given)
            subjects.append(factor.weight.args[0] if isinstance(factor.weight, Indicator) else factor.weight)
        elif isinstance(factor.density, Indicator) and factor.definition is None:
            return factor.whole
        is_event = all(
            isinstance(s, Condition) and (not isinstance(s, nodes.Equal) or self._is_discrete(s))
            for s in subjects
        )
        return Applied.of("P" if is_event else "p", subjects, given)

    def _is_discrete(self, expr: Expr) -> bool:
        return all(self.graph.variables[s].discrete for s in free(expr) & self.graph.variables.keys())

    def _evidence(self, ratio: Ratio) -> Factor:
        return ratio.eliminations[-1].total

    def _ratio(self, ratio: Ratio) -> Iterator[Step]:
        for elimination in ratio.eliminations:
            yield from self._marginal(elimination)

    def _marginal(self, elimination: Elimination) -> Iterator[Step]:
        focus, total = elimination.focus, elimination.total
        variable = focus.variable
        factors = _likelihoods_first(focus.factors, variable.symbol)
        binder = nodes.Sum if variable.discrete else nodes.Integral

        def over(parts: Iterable[Expr]) -> Expr:
            body = substitute(_times(parts), {variable.member: focus.point})
            return binder(body, focus.point, S.NegativeInfinity, S.Infinity)

        verb = "sum over {}" if variable.discrete else "integrate over {}"
        yield Step(
            self.label(replace(total, plates=())),
            "=",
            over(map(self.label, factors)),
            Phrase(verb, variable.member),
        )
        if not finite.is_listed(variable) and not any(isinstance(f.definition, Element) for f in factors):
            yield Step(None, "=", over(factor.whole for factor in factors), Phrase("put in the densities"))
        shown = total.density
        if elimination.conditional is not None:
            shown = formula(shown, focus.over.facts, focus.known)
        methods = list(dict.fromkeys(focus.over.methods))
        yield Step(
            None, "=", shown, Phrase("; ".join(methods[:2]) if methods else "no closed form was found")
        )

    def _update(self, elimination: Elimination) -> Iterator[Step]:
        focus, conditional = elimination.focus, elimination.conditional
        assert conditional is not None
        variable = focus.variable
        results = (
            dict(conditional.density.pieces)
            if focus.branches[1:]
            else {focus.branches[0].guard: conditional.density}
        )
        for branch in focus.branches:
            factors = _likelihoods_first(branch.factors, variable.symbol)
            left, result = self.label(replace(conditional, plates=()), branch.guard), results[branch.guard]

            def member(expr: Expr) -> Expr:
                return as_member(expr, variable, focus.point)

            labels = (
                self.label(factor, branch.guard if free(branch.guard) & set(factor.given) else TRUE)
                for factor in factors
            )
            yield Step(left, "propto", _times(labels), Phrase("Bayes' theorem"))
            yield Step(
                None, "=", member(_times(factor.whole for factor in factors)), Phrase("the model's factors")
            )
            if (
                not isinstance(result, Distribution)
                or finite.is_listed(variable)
                or finite.categories(variable)
            ):
                yield Step(left, "=", result, Phrase("divide by the sum over {}", variable.member))
                continue
            if result.family in (NORMAL, MULTIVARIATE_NORMAL):
                for place, (right, reason) in enumerate(_square(branch, result.at(focus.point))):
                    phrase = Phrase(reason, *[variable.member] * reason.count("{}"))
                    yield Step(
                        None if place else log(left, evaluate=False),
                        "=",
                        nodes.Plus(member(right), CONST),
                        phrase,
                    )
            else:
                kernel = product(_kernel(branch.product, branch), branch.over.facts)
                yield Step(None, "propto", member(kernel), Phrase("keep what depends on {}", variable.member))
            yield Step(left, "=", result, Phrase(f"the kernel of a {result.family.name} density"))


def _kernel(density: Expr, branch: Branch) -> Term:
    term = single(density, branch.over.facts)
    return term.split(branch.over.variable)[1].on(())


def _square(branch: Branch, result: Distribution) -> Iterator[tuple[Expr, str]]:
    point, facts = branch.over.variable, branch.over.facts
    logs = [_kernel(factor.whole, branch).log for factor in _likelihoods_first(branch.factors, point)]
    logs = [part for part in logs if part != 0]
    yield nodes.Plus(*logs) if logs[1:] else logs[0], "keep what depends on {}"
    found = collect(Add(*logs), point, facts)
    powers = [
        inner(tidy(c, facts), s)
        for s, c in sorted(found.items(), key=lambda item: item[0] == point)
        if s != 1
    ]
    yield nodes.Plus(*powers) if powers[1:] else powers[0], "collect powers of {}"
    exponent = next(
        part.args[0] for part in walk(result.definition) if isinstance(part, exp) and point in free(part)
    )
    yield exponent, "complete the square"

"""From the statements of a model file to its graph, with everything checked that can be without integrating."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from sympy import Expr, S, Symbol

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjuncts, for_all
from bayes_sym.algebra.nodes import TRUE, Applied, AtMost, Element, Equal, Whole, owner
from bayes_sym.algebra.rational import order
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.model import domains, draws
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.model.losses import costs
from bayes_sym.model.scope import Scope, mentioned
from bayes_sym.model.usage import split_target
from bayes_sym.numeric.evaluate import holds
from bayes_sym.syntax import tree
from bayes_sym.syntax.source import BayesSymError, Span, did_you_mean, located
from bayes_sym.syntax.tree import Tree


def build(statements: Sequence[Tree], settings: Sequence[tree.Let] = ()) -> Graph:
    """Settings take the place of the file's own `let`s for the same names."""
    replaced = [setting.target for setting in settings]
    kept = [s for s in statements if not (isinstance(s, tree.Let) and s.target in replaced)]
    scope = Scope([*kept, *settings])
    for name, lets in scope.usage.lets.items():
        _check_let(name, lets, scope, statements, lets[-1] in settings)
    return _Builder(scope, kept).graph()


def _check_let(
    name: str, lets: list[tree.Let], scope: Scope, statements: Sequence[Tree], is_setting: bool
) -> None:
    for place, let in enumerate(lets):
        is_repeated = not let.loops and any(let.target == other.target for other in lets[:place])
        if is_repeated or (place and name not in scope.random):
            raise BayesSymError(f"{name} is given two values", let.span, "keep one of them")
    is_set_too = is_setting and any(
        isinstance(s, tree.Let) and s.target == lets[-1].target for s in statements
    )
    if (
        scope.usage.mentions[name] == 1
        and not is_set_too
        and (is_setting or not mentioned(lets[0].value) - {"pi", "e"})
    ):
        others = [other for other in scope if other != name]
        if scope.shapes is None or Symbol(name) not in scope.shapes.equal.values():
            hint = did_you_mean(name, others) or "remove it, or correct the name"
            raise BayesSymError(
                f"{name} is given a value, but the model never uses it", lets[0].target.span, hint
            )


class _Builder:
    def __init__(self, scope: Scope, statements: Sequence[Tree]) -> None:
        self.scope, self.statements = scope, statements
        self.symbols = {scope[name]: name for name in scope if name in scope.random}
        self.variables: dict[Symbol, Variable] = {}
        self.drafts: dict[Symbol, Variable] = {}
        self.cases: dict[Symbol, list[draws.Case]] = {}
        self.values: dict[Symbol, Sequence[Expr]] = {}
        self.conditions: dict[Expr, None] = {}

    def graph(self) -> Graph:
        scope = self.scope
        drafts = self.drafts = {symbol: self._draft(symbol, name) for symbol, name in self.symbols.items()}
        self._sizes(drafts)
        self._assumptions()
        for symbol in _parents_first(drafts):
            self.variables[symbol] = self._finish(drafts[symbol])
        names = dict(scope)
        observed = dict(scope.lists)
        for name in scope.usage.lets.keys() & scope.usage.draws.keys():
            for let in scope.usage.lets[name]:
                subject = (
                    scope.lowering().value(let.target) if isinstance(let.target, tree.Index) else scope[name]
                )
                observed[subject] = scope.nested(let.value, subject)
        losses = [statement for statement in self.statements if isinstance(statement, tree.Loss)]
        return Graph(
            self.variables,
            names,
            scope.axes,
            tuple(self.conditions),
            observed,
            costs(losses, scope.lowering(), self.values, self.variables.keys()),
            {s.name.text: s.symbol.text for s in self.statements if isinstance(s, tree.Notation)},
        )

    def _parents(self, *exprs: Expr) -> tuple[Symbol, ...]:
        return tuple(sorted(self.symbols.keys() & frozenset().union(*map(free, exprs)), key=order))

    def _draft(self, symbol: Symbol, name: str) -> Variable:
        scope = self.scope
        if name not in scope.usage.draws:
            lets = scope.usage.lets[name]
            plates = draws.plates_of(name, lets, scope)
            definition = draws.defined(name, lets, plates, scope)
            return Variable(
                symbol, self._parents(definition), definition=definition, plates=plates, span=lets[0].span
            )
        statements = scope.usage.draws[name]
        plates = draws.plates_of(name, statements, scope)
        found = self.cases[symbol] = [
            draws.read_case(statement, name, plates, scope) for statement in statements
        ]
        density = draws.joined(found)
        jointly = tuple(scope[split_target(target)[0].text] for target in statements[0].targets)
        draft = Variable(
            symbol, (), density, plates=plates, jointly=jointly * (len(jointly) > 1), span=statements[0].span
        )
        parents = [
            p for p in self._parents(density, *(d for c in found for d in c.declared)) if p not in jointly
        ]
        guards = [case.guard for case in found if case.guard is not None]
        arguments = [
            a
            for c in found
            if isinstance(c.density, (Tabulated, Distribution))
            for a in c.density.args
            if a is not c.density.point
        ]
        others = (
            p for p in walk(density) if isinstance(p, Element) and p.base == symbol and p != draft.member
        )
        if any(symbol in free(part) for part in (*guards, *arguments)) or (
            plates and next(others, None) is not None
        ):
            parents.append(symbol)
        proper = not any(getattr(s.distribution, "function", "") == "Kernel" for s in statements)
        return replace(draft, parents=tuple(parents), proper=proper)

    def _sizes(self, drafts: Mapping[Symbol, Variable]) -> None:
        for variable in drafts.values():
            for place, plate in enumerate(variable.plates):
                if self._parents(plate.size):
                    raise BayesSymError(
                        "the size of a plate cannot be random", variable.span, "give it as a parameter"
                    )
                for condition in Whole(plate.low), Whole(plate.high), AtMost(S.Zero, plate.size):
                    self._require(for_all(condition, *variable.plates[:place]), variable.span, "a plate")
        for symbol in map(self.scope.get, list(self.scope)):
            for side in getattr(symbol, "shape", None) or ():
                for condition in (Whole(side), AtMost(S.One, side)) if side.is_Symbol else ():
                    self.conditions[condition] = None

    def _assumptions(self) -> None:
        lowering = self.scope.lowering()
        for statement in self.statements:
            for item in statement.items if isinstance(statement, tree.Assume) else ():
                if isinstance(item, tree.Pair):
                    continue
                with lowering.loops(statement.loops) as plates:  # type: ignore[attr-defined]
                    condition = for_all(lowering.condition(item), *plates)
                if random := self._parents(condition):
                    hint = "put the condition in its distribution, or after the bar of a query"
                    raise BayesSymError(
                        f"{random[0]} is random, so nothing can be assumed of it", item.span, hint
                    )
                for part in conjuncts(condition):
                    self._require(part, item.span, "this assumption")

    def _require(
        self, condition: Expr, span: Span | None, who: str, known: Sequence[Expr] = (), plates: Any = ()
    ) -> None:
        facts = Facts([*self.conditions, *known])
        for plate in plates:
            facts = facts.inside(plate)
        try:
            for demand in domains.demands(condition, self.variables, facts):
                if not free(demand) and holds(demand, {}) is False:
                    raise domains.Unmet
                if free(demand) and not self._parents(demand):  # a chain's own values are checked as it runs
                    self.conditions.update(dict.fromkeys(conjuncts(for_all(demand, *plates))))
        except domains.Unmet:
            random = self._parents(condition)
            problem = f"fails for some values of {random[0]}" if random else "does not hold"
            hint = (
                f"give {random[0]} a distribution on which it holds"
                if random
                else "correct the value, or the assumption"
            )
            raise BayesSymError(f"{who} needs `{condition}`, which {problem}", span, hint) from None

    def _finish(self, draft: Variable) -> Variable:
        symbol, density = draft.symbol, draft.density
        parents = [self.variables[parent] for parent in draft.parents if parent in self.variables]
        if density is None:
            cases = (case for found in self.cases.values() for case in found)
            is_used = any(symbol in free(case.guard or TRUE) | free(case.density) for case in cases)
            if is_used and (reached := domains.attained(draft.definition, self.values)) is not None:
                self.values[symbol] = reached
            return replace(draft, discrete=self._is_counted(draft))
        found = self.cases[symbol]
        values = domains.finite_values(density, draft.member, self.values)
        kinds = {_is_discrete(case.density, draft.member) for case in found}
        if len(kinds) > 1:
            hint = "write the discrete case as a separate variable, and combine the two with let"
            raise BayesSymError(
                f"{symbol} is discrete in one case and continuous in another", draft.span, hint
            )
        if values is not None:
            self.values[symbol] = values
        known = [domains.almost_surely(parent) for parent in self._sources(parents)]
        for group in draws.groups(found):
            guards = draws.guards(group)
            self._check_cover(group, guards, known)
            for case, guard in zip(group, guards, strict=True):
                with located(case.statement.distribution.span):
                    for condition in domains.requirements(case.density):
                        who = getattr(case.statement.distribution, "function", "")
                        self._require(condition, None, who, [*known, guard, case.members], draft.plates)
        return replace(draft, values=values, discrete=kinds.pop())

    def _is_counted(self, let: Variable) -> bool:
        """Whether all that it is computed from is discrete. In a chain, some of that is still a draft."""
        seen, stack = {let.symbol}, [let]
        while stack:
            if (variable := stack.pop()).density is None:
                stack += [self.drafts[parent] for parent in variable.parents if parent not in seen]
                seen.update(variable.parents)
            elif not _is_discrete(self.cases[variable.symbol][0].density, variable.member):
                return False
        return True

    def _sources(self, parents: list[Variable]) -> list[Variable]:
        """The parents, and the variables that their supports name."""
        named = {
            symbol
            for parent in parents
            for condition in domains.support(parent)
            for symbol in free(condition)
        }
        return [
            self.variables[symbol]
            for symbol in named | {p.symbol for p in parents}
            if symbol in self.variables
        ]

    def _check_cover(self, group: list[draws.Case], guards: list[Expr], known: list[Expr]) -> None:
        if guards == [TRUE]:
            return
        name = group[0].statement.targets[0].span.text
        if guards.count(TRUE) > 1:
            raise BayesSymError(
                f"{name} has two distributions", group[-1].statement.span, "remove or rename one"
            )
        for case, guard in zip(group, guards, strict=True):
            for test in conjuncts(guard) if case.guard is not None else ():
                subject = owner(test.args[0])
                if (
                    isinstance(test, Equal)
                    and not free(test.args[1])
                    and test.args[1] not in self.values.get(subject, [test.args[1]])
                ):
                    raise BayesSymError(
                        f"{test.args[0]} is never {test.args[1]}", case.statement.span, "remove this case"
                    )
        if fault := domains.first_miscount(guards, self.values, Facts([*self.conditions, *known])):
            where, covering = fault
            if covering:
                span = group[covering[-1]].statement.span
                raise BayesSymError(
                    f"{name} has two distributions when {where}", span, "make the cases exclude each other"
                )
            hint = f"add that case, or `{name} | otherwise ~ ...`"
            raise BayesSymError(f"nothing says what {name} is when {where}", group[-1].statement.span, hint)


def _is_discrete(density: Expr, point: Expr) -> bool:
    conditions = (part for condition in domains.own_support(density) for part in walk(condition))
    own = (
        c
        for c in conditions
        if isinstance(c, Whole) and point in (c.args[0], getattr(c.args[0], "base", None))
    )
    return isinstance(density, Tabulated) or (
        not isinstance(density, Applied) and next(own, None) is not None
    )


def _parents_first(drafts: Mapping[Symbol, Variable]) -> list[Symbol]:
    """In reading order where that is possible. Plates may feed each other, as chains do, until they are unrolled."""
    edges = {symbol: set(draft.parents) for symbol, draft in drafts.items()}
    place = {symbol: draft.span.start if draft.span else 0 for symbol, draft in drafts.items()}
    while True:
        try:
            TopologicalSorter(edges).prepare()
            break
        except CycleError as error:
            cycle = error.args[1]
            if not all(drafts[symbol].plates for symbol in cycle):
                path = " → ".join(map(str, cycle))
                hint = "a variable cannot depend on itself; draw one of them first"
                raise BayesSymError(
                    f"the variables form a cycle: {path}", drafts[cycle[0]].span, hint
                ) from None
            parent, child = min(pairwise(cycle), key=lambda edge: place[edge[1]])
            edges[child].discard(parent)
    done: dict[Symbol, None] = {}
    stack = sorted(drafts, key=place.__getitem__, reverse=True)
    while stack:
        if waiting := [parent for parent in edges[stack[-1]] if parent not in done]:
            stack += sorted(waiting, key=place.__getitem__, reverse=True)
        else:
            done[stack.pop()] = None
    return list(done)

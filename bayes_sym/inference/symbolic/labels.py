"""What the steps call a factor: `p(x | mu)`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sympy import Expr

from bayes_sym.algebra.logic import conjuncts, for_all
from bayes_sym.algebra.nodes import TRUE, Applied, Condition, Element, Equal, Indicator, Plate, Slice
from bayes_sym.algebra.traversal import free
from bayes_sym.inference.request import Request, owner
from bayes_sym.inference.symbolic.factors import Factor
from bayes_sym.inference.symbolic.members import restored
from bayes_sym.inference.symbolic.network import Network


class Labels:
    def __init__(self, request: Request, network: Network) -> None:
        self._request, self._aliases = request, network.aliases
        self._plates = {p.variable: p for v in request.graph.variables.values() for p in v.plates}
        self.integrals: dict[Factor, Expr] = {}
        """A factor with a weight in it is no density, so it goes by the integral that it came from."""

    def of(self, factor: Factor, guard: Expr = TRUE, within: Sequence[Plate] = ()) -> Expr:
        """Under a case of the other variables, and for one member of some plates."""
        if factor in self.integrals:
            return self.integrals[factor]
        is_event = isinstance(factor.weight, Indicator)
        is_bare = isinstance(factor.density, Indicator) and factor.definition is None
        if factor.weight == factor.density or (factor.weight == 1 and is_bare):
            return factor.whole
        if factor.weight != 1 and not is_event:
            return (
                factor.whole if factor.subjects else self._applied("E", [factor.weight], factor.given, within)
            )
        fixed = [test for test in conjuncts(guard) if not free(test).isdisjoint(map(owner, factor.given))]
        given = [item for item in factor.given if not any(item in test.args for test in fixed)]
        subjects = [*factor.subjects, *factor.weight.args[:is_event]]
        name = "P" if all(map(self._is_event, subjects)) else "p"
        return self._applied(name, subjects, [*given, *fixed], within)

    def _applied(
        self, name: str, subjects: Iterable[Expr], given: Iterable[Expr], within: Sequence[Plate]
    ) -> Expr:
        """In the query's order, and as the query itself if it is the same."""
        query = self._request.query
        order = [self._key(item) for item in (*query.subjects, *query.given)]

        def arranged(items: Iterable[Expr]) -> list[Expr]:
            closed = dict.fromkeys(self._closed(item, within) for item in items)
            return sorted(closed, key=lambda item: order.index(k) if (k := self._key(item)) in order else -1)

        subjects, given = arranged(subjects), arranged(given)
        is_query = (name == "E") == (query.name == "E") and all(
            list(map(self._key, own)) == list(map(self._key, theirs))
            for own, theirs in ((subjects, query.subjects), (given, query.given))
        )
        return query if is_query else Applied.of(name, subjects, given)

    def _key(self, item: Expr) -> Expr:
        """After `let k = 7`, the query says `k` where a factor says `k = 7`."""
        item = restored(item, self._aliases)
        is_given = isinstance(item, Equal) and self._request.given.get(item.args[0]) == item.args[1]
        return item.args[0] if is_given and item.args[0] in self._request.graph.observed else item

    def _closed(self, item: Expr, within: Sequence[Plate]) -> Expr:
        """`x` for `x[n]`, unless the step is about the member `n`."""
        plates = [p for i, p in self._plates.items() if i in free(item) and i not in (p[0] for p in within)]
        if isinstance(item, Condition):
            return for_all(item, *plates)
        if not isinstance(item, Element) or not plates:
            return item
        ranges = {plate.variable: Slice(*plate[1:]) for plate in plates}
        indices = [ranges.get(index, index) for index in item.indices]
        is_part = not all(free(index) & ranges.keys() for index in item.indices)
        is_plain = not any(free(index) & ranges.keys() for index in indices)
        return Element(item.base, *indices) if is_part and is_plain else item.base

    def _is_event(self, subject: Expr) -> bool:
        variables = self._request.graph.variables
        if isinstance(subject, Equal):
            return all(variables[symbol].discrete for symbol in free(subject) & variables.keys())
        return isinstance(subject, Condition)

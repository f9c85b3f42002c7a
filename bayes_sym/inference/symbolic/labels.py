"""What the steps call a factor: `p(x | mu)`."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr

from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import TRUE, Applied, Condition, Equal, Indicator, Plate, Slice, owner
from bayes_sym.algebra.traversal import free
from bayes_sym.inference.request import Request
from bayes_sym.inference.symbolic.factors import Factor
from bayes_sym.inference.symbolic.members import restored
from bayes_sym.inference.symbolic.network import Network


class Labels:
    def __init__(self, request: Request, network: Network) -> None:
        self._request, self._aliases = request, network.aliases
        query = request.query
        is_at_point = request.targets and any(isinstance(subject, Condition) for subject in query.subjects)
        self.query = Applied.of(query.name, request.targets, query.given) if is_at_point else query
        """What the elimination answers. For `p(x = 1)`, that is the density of `x`."""
        self.integrals: dict[Factor, Expr] = {}
        """A factor with a weight in it is no density, so it goes by the integral that it came from."""

    def of(self, factor: Factor, guard: Expr = TRUE, within: Sequence[Plate] = ()) -> Expr:
        """Under a case of the other variables, and for one member of some plates."""
        if factor in self.integrals:
            return self.integrals[factor]
        is_event = isinstance(factor.weight, Indicator)
        if factor.weight == 1:
            is_formula = isinstance(factor.density, Indicator) and factor.definition is None
        else:
            is_formula = factor.weight == factor.density or (bool(factor.subjects) and not is_event)
        if is_formula:
            return factor.whole
        outer = replace(factor, plates=tuple(plate for plate in factor.plates if plate not in within))
        subjects, given = (
            list(map(self._whole, outer.closed(own))) for own in (factor.subjects, factor.given)
        )
        fixed = [test for test in conjuncts(guard) if not free(test).isdisjoint(map(owner, given))]
        given = [item for item in given if not any(item in test.args for test in fixed)] + fixed
        if factor.weight != 1 and not is_event:
            return self._applied("E", [factor.weight], given)
        subjects += factor.weight.args[:is_event]
        return self._applied("P" if all(map(self._is_event, subjects)) else "p", subjects, given)

    def _applied(self, name: str, subjects: Sequence[Expr], given: Sequence[Expr]) -> Expr:
        """The query itself, if it is the same. Else the evidence comes last."""
        query = self.query
        is_query = (name == "E") == (query.name == "E") and all(
            set(map(self._key, own)) == set(map(self._key, theirs))
            for own, theirs in ((subjects, query.subjects), (given, query.given))
        )
        evidence = self._request.evidence
        given = sorted(dict.fromkeys(given), key=lambda item: not evidence.isdisjoint(free(self._key(item))))
        return query if is_query else Applied.of(name, dict.fromkeys(subjects), given)

    def _key(self, item: Expr) -> Expr:
        """After `let k = 7`, the query says `k` where a factor says `k = 7`."""
        item = restored(item, self._aliases)
        is_given = isinstance(item, Equal) and self._request.given.get(item.args[0]) == item.args[1]
        return item.args[0] if is_given and item.args[0] in self._request.graph.observed else item

    def _whole(self, item: Expr) -> Expr:
        """`x` for `x[1..N]`."""
        axes = self._request.graph.axes.get(owner(item), ())
        is_whole = item.args[1:] == tuple(Slice(*ends) for ends in axes[: len(item.args) - 1])
        return owner(item) if is_whole else item

    def _is_event(self, subject: Expr) -> bool:
        variables = self._request.graph.variables
        if isinstance(subject, Equal):
            return all(
                variables[symbol].discrete
                for symbol in free(restored(subject, self._aliases)) & variables.keys()
            )
        return isinstance(subject, Condition)

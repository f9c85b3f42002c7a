"""The order of elimination: first take in the evidence by Bayes' theorem, then integrate out what is not asked."""

from collections.abc import Callable, Iterator, Sequence, Set

from sympy import Symbol

from bayes_sym.algebra.deadline import check_time
from bayes_sym.algebra.logic import for_all
from bayes_sym.algebra.nodes import Delta
from bayes_sym.algebra.traversal import free
from bayes_sym.inference.symbolic import finite
from bayes_sym.inference.symbolic.elimination import Elimination, Focus
from bayes_sym.inference.symbolic.entries import as_scalars
from bayes_sym.inference.symbolic.factors import Entangled, Factor
from bayes_sym.inference.symbolic.members import separate_members
from bayes_sym.inference.symbolic.network import Network
from bayes_sym.inference.symbolic.summaries import summarise
from bayes_sym.model import domains
from bayes_sym.model.graph import Variable


class Strategy:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.done: list[Elimination] = []
        self._tried: dict[tuple[object, ...], Elimination | None] = {}

    def take_evidence(self) -> bool:
        """Turn the likelihoods into posteriors. False if some are left, which only a division can normalise."""
        network = self.network
        while True:
            self._tidy()
            network.drop_constant()
            if all(factor.heads for factor in network.factors):
                return True
            if (step := next(self._conditionings(), None)) is not None:
                self._apply(step)
            elif not any(
                rule(network, v)
                for rule in (summarise, as_scalars)
                for v in [*network.latents.values()][::-1]
            ):
                return False

    def integrate_out(self, kept: Set[Symbol]) -> None:
        """All other latent variables, even if an integral stays."""
        while True:
            self._tidy()
            others = [v for symbol, v in reversed(self.network.latents.items()) if symbol not in kept]
            if not others:
                return
            others.sort(
                key=lambda v: (bool(self.network.descendants(v.symbol) - kept), not v.plates, _is_bounded(v))
            )
            if not any(summarise(self.network, variable) for variable in others):
                step = next(self._collapses(others), None) or next(self._closed(others), None)
                step = step or next(self._confinements(others), None)
                if step or not any(as_scalars(self.network, variable) for variable in others):
                    self._apply(step or self._left_open(others))

    def _tidy(self) -> None:
        check_time()
        self.network.drop_barren()
        separate_members(self.network)

    def _apply(self, step: Elimination) -> None:
        network, variable = self.network, step.focus.variable
        network.exchange(step.focus.used, filter(None, [step.total, step.conditional]))
        if step.conditional is None:
            del network.latents[variable.symbol]
        step.focus.commit()
        network.learn(for_all(condition, *variable.plates) for condition in step.valid)
        self.done.append(step)

    def _try(
        self, method: Callable[[Focus], Elimination | None], variable: Variable, factors: Sequence[Factor]
    ) -> Elimination | None:
        key = (method, variable.symbol, *factors)
        if key not in self._tried:
            try:
                self._tried[key] = method(Focus(self.network, variable, factors))
            except Entangled:
                self._tried[key] = None
        return self._tried[key]

    def _marginal(self, variable: Variable) -> Elimination | None:
        """A function of a vector waits for the vector, or it would only be written back into the other factors."""
        factors, latents = self.network.holding(variable.symbol), self.network.latents
        defined = (f for f in factors if f.definition is not None and variable.symbol in f.heads)
        if any(not symbol.is_commutative for f in defined for symbol in free(f.definition) & latents.keys()):
            return None
        return self._try(Focus.marginal, variable, factors)

    def _closed(self, variables: Sequence[Variable]) -> Iterator[Elimination]:
        return (step for step in map(self._marginal, variables) if step and step.is_closed)

    def _collapses(self, variables: Sequence[Variable]) -> Iterator[Elimination]:
        """A variable with one child goes first, if that leaves the child a named density."""
        for variable in variables:
            factors = self.network.holding(variable.symbol)
            is_link = len(factors) == 2 and all(
                len(f.heads) == 1 and len(f.plates) == len(variable.plates) for f in factors
            )
            if (
                is_link
                and not finite.is_listed(variable)
                and (step := self._marginal(variable))
                and step.is_named
            ):
                yield step

    def _confinements(self, variables: Sequence[Variable], observed: bool = False) -> Iterator[Elimination]:
        """Of a Normal vector's several linear functions, one takes its turn before the vector."""
        for variable in (variable for variable in variables if not variable.symbol.is_commutative):
            holding = self.network.holding(variable.symbol)
            own = [factor for factor in holding if variable.symbol in factor.heads]
            for child in (f for f in holding if isinstance(f.density, Delta) and not (observed and f.heads)):
                if step := self._try(Focus.confined, variable, [*own, child]):
                    yield step

    def _left_open(self, variables: Sequence[Variable]) -> Elimination:
        for step in filter(None, map(self._marginal, variables)):
            return step
        raise Entangled

    def _conditionings(self) -> Iterator[Elimination]:
        """The steps that bring the evidence nearer, best first."""
        network, needed = self.network, self.network.needed
        spare = [variable for symbol, variable in network.latents.items() if symbol not in needed]
        yield from self._collapses(spare)
        likelihoods = [factor for factor in network.factors if not factor.heads]
        informed = frozenset().union(*(factor.scope for factor in likelihoods))
        ranked = sorted(
            (variable for symbol, variable in network.latents.items() if symbol in informed),
            key=lambda v: (v.discrete, v.symbol in needed, not v.plates, _is_bounded(v)),
        )
        ready, reals = [], network.continuous & network.latents.keys()
        for variable in ranked:
            holding, below = network.holding(variable.symbol), network.descendants(variable.symbol)
            factors = [factor for factor in holding if not factor.heads or variable.symbol in factor.heads]
            if any(factor.scope & below for factor in factors):
                continue
            if below & informed and (variable.discrete or not all(factor.proper for factor in factors)):
                continue
            if variable.symbol not in needed and not below:
                yield from self._closed([variable])
            elif variable.discrete and not variable.plates and any(f.scope & reals for f in factors):
                continue  # its posterior would put a sum under each of the remaining integrals
            elif update := self._try(Focus.update, variable, _inexact(factors, variable)):
                yield update
            elif variable.plates:
                ready.append((variable, factors))
        yield from self._closed(
            [
                variable
                for variable in spare
                if {variable.symbol, *network.descendants(variable.symbol)} <= informed
            ]
        )
        yield from self._confinements(ranked, observed=True)
        yield from self._confinements(spare)
        yield from filter(None, (self._try(Focus.divided, *pair) for pair in ready))


def _inexact(factors: list[Factor], variable: Variable) -> list[Factor]:
    """A vector takes in its noisy observations before those that confine it."""
    noisy = [factor for factor in factors if not isinstance(factor.density, Delta)]
    return factors if variable.symbol.is_commutative or all(factor.heads for factor in noisy) else noisy


def _is_bounded(variable: Variable) -> bool:
    """Locations are taken before scales: given the scale they stay Normal."""
    return bool(domains.support(variable))

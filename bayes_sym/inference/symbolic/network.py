"""The factors of a request, as elimination changes them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from sympy import Expr, Symbol

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.terms import terms
from bayes_sym.algebra.traversal import free
from bayes_sym.inference.symbolic.factors import Factor
from bayes_sym.inference.symbolic.naming import Names
from bayes_sym.model.domains import possible
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.syntax.source import BayesSymError


def impossible(reason: str = "") -> BayesSymError:
    message = "what is given has probability zero" + (f": {reason}" if reason else "")
    return BayesSymError(message, hint="correct the condition, or the observed values")


@dataclass
class Network:
    """The product of the factors is proportional to the posterior of the latent variables."""

    graph: Graph
    factors: list[Factor]
    latents: dict[Symbol, Variable]
    """Those not observed and not yet eliminated, parents first."""
    known: Facts
    """What holds of the parameters and the evidence."""
    supports: list[Expr]
    """What holds of latent variables wherever the product is not 0."""
    names: Names
    random: set[Symbol]
    """All that ever were latent."""
    observed: dict[Symbol, Variable] = field(default_factory=dict)
    wanted: list[Expr] = field(default_factory=list)
    """The targets and the weight."""
    needs: list[Expr] = field(default_factory=list)
    presumes: list[Expr] = field(default_factory=list)
    aliases: dict[Symbol, Expr] = field(default_factory=dict)
    """What each stand-in is called in the model."""
    _indexed: list[Factor] = field(default_factory=list)
    _index: dict[Symbol, list[Factor]] = field(default_factory=dict)

    def fork(self) -> Network:
        """A copy to eliminate from. The conditions that it meets count for both."""
        return replace(self, factors=[*self.factors], latents={**self.latents}, wanted=[])

    @property
    def needed(self) -> frozenset[Symbol]:
        return frozenset().union(*map(free, self.wanted))

    @property
    def continuous(self) -> frozenset[Symbol]:
        """Those that are still symbols, latent or observed."""
        variables = {**self.observed, **self.latents}
        return frozenset(symbol for symbol, variable in variables.items() if not variable.discrete)

    def facts(self, without: Symbol | None = None) -> Facts:
        gone = (self.random - self.latents.keys()) | {without}
        return self.known.with_(*(c for c in self.supports if gone.isdisjoint(free(c))))

    def learn(self, conditions: Iterable[Expr], stated: list[Expr] | None = None) -> None:
        """Conditions that hold from now on, and the list of those to state with the answer."""
        for condition in conjuncts(*conditions):
            if not self.random.isdisjoint(free(condition)):
                self.supports.append(condition)
                continue
            if stated is not None and not self.known.decide(condition):
                stated.append(condition)
            if free(condition):
                self.known = self.known.with_(condition)

    def holding(self, symbol: Symbol) -> list[Factor]:
        if self._indexed != self.factors:
            self._indexed, self._index = [*self.factors], {}
            for factor in self.factors:
                for own in factor.scope:
                    self._index.setdefault(own, []).append(factor)
        return self._index.get(symbol, [])

    def own(self, variable: Variable) -> Factor | None:
        """The density of this variable alone, member by member."""
        found = (
            f
            for f in self.holding(variable.symbol)
            if f.heads == (variable.symbol,) and f.plates == variable.plates
        )
        return next(found, None)

    def exchange(self, old: Iterable[Factor], new: Iterable[Factor]) -> None:
        old = set(old)
        self.factors = [*(factor for factor in self.factors if factor not in old), *new]

    def descendants(self, symbol: Symbol) -> set[Symbol]:
        found, queue = set(), [symbol]
        for parent in queue:
            for head in (
                head for factor in self.holding(parent) if parent not in factor.heads for head in factor.heads
            ):
                if head not in found:
                    found.add(head)
                    queue.append(head)
        return found

    def drop_barren(self) -> None:
        """A leaf that nobody asks about integrates to 1."""
        while True:
            used = self.needed.union(*(factor.scope.difference(factor.heads) for factor in self.factors))
            barren = [factor for factor in self.factors if factor.heads and used.isdisjoint(factor.heads)]
            if not barren:
                return
            self._drop(barren)

    def drop_constant(self) -> None:
        """What is not tied to the variables asked about cancels, unless it is 0."""
        loose = set(self.factors).difference(self._tied(self.needed))
        for factor in filter(loose.__contains__, self.factors):
            conditions = conjuncts(possible(factor.whole))
            if not self.facts().allows(conditions) or not (
                free(factor.whole) or terms(factor.whole, self.known)
            ):
                raise impossible()
            self.learn((c for c in conditions if self.random.isdisjoint(free(c))), self.presumes)
        self._drop(loose)

    def _tied(self, symbols: Iterable[Symbol]) -> Iterator[Factor]:
        queue = [symbol for symbol in symbols if symbol in self.latents]
        seen = set(queue)
        for symbol in queue:
            for factor in self.holding(symbol):
                yield factor
                queue += (new := (factor.scope & self.latents.keys()) - seen)
                seen |= new

    def _drop(self, factors: Iterable[Factor]) -> None:
        self.exchange(factors, ())
        held = self.needed.union(*(factor.scope for factor in self.factors))
        self.latents = {symbol: variable for symbol, variable in self.latents.items() if symbol in held}

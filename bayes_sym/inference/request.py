"""The one question that inference answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sympy import Expr, S, Symbol

from bayes_sym.algebra.nodes import TRUE
from bayes_sym.algebra.traversal import free
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.syntax.source import BayesSymError

Abbreviations = dict[tuple[str, Expr], Expr]
"""Each `Named`, under the stem of its name and its definition."""


class NoDensity(BayesSymError):
    """The targets have no density, though expectations and probabilities may exist."""


@dataclass(frozen=True)
class Request:
    """The density of the targets, times the expectation of the weight, given the evidence.

    `p(a | b)` has targets and no weight; `E[f | b]` has the weight `f`; `P(event | b)` has its `Indicator`.
    """

    graph: Graph
    query: Expr
    """How the steps name the answer: `P(x = a | y = r)`."""
    targets: tuple[Expr, ...] = ()
    """Variables, whole plates, or members such as `mu[k]`."""
    weight: Expr = S.One
    given: Mapping[Expr, Expr] = field(default_factory=dict)
    """The observed variables, members or slices with their values; a list is a `Tuple`. One whose value is
    left open, or is a list in `graph.observed`, maps to itself."""
    event: Expr = TRUE
    """The rest of the evidence, as a condition."""
    names: Abbreviations = field(default_factory=dict, compare=False)
    """Shared by the requests of one statement, so that no name gets two meanings in it."""

    @property
    def asked(self) -> frozenset[Symbol]:
        """The variables that the query names before its bar."""
        return frozenset(self.graph.variables.keys() & free(self.weight).union(*map(free, self.targets)))

    @property
    def evidence(self) -> frozenset[Symbol]:
        return frozenset(self.graph.variables.keys() & free(self.event).union(*map(free, self.given)))

    @property
    def relevant(self) -> list[Variable]:
        """All the variables that the answer can depend on: any other is a leaf, and integrates to 1."""
        return self.graph.ancestors(self.asked | self.evidence)

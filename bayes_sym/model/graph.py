"""A model as the engine sees it: random variables, their densities, and what is known of the rest."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sympy import Expr, Symbol

from bayes_sym.algebra.nodes import Element, Label, Plate
from bayes_sym.syntax.source import Span


@dataclass(frozen=True, eq=False)
class Variable:
    """A random variable, or a plate of them. It has a `density` or, after `let`, a `definition`."""

    symbol: Symbol
    parents: tuple[Symbol, ...]
    density: Expr | None = None
    """A `Distribution`, a `Tabulated`, a formula under `Cases(support, ...)`, an `Applied` for `Any`, or
    `Cases` of those by the parents' values. In a plate, the density of one member."""
    definition: Expr | None = None
    plates: tuple[Plate, ...] = ()
    values: tuple[Expr, ...] | None = None
    """All that it can be (labels or numbers), if they are few and known. `None` after `let`."""
    discrete: bool = False
    proper: bool = True
    """False for a `Kernel`, whose density is known only up to a constant."""
    jointly: tuple[Symbol, ...] = ()
    """All the variables that share this density, if there are several."""
    span: Span | None = None

    @cached_property
    def member(self) -> Expr:
        """`x`, or in a plate `x[n]`."""
        return (
            Element(self.symbol, *(plate.variable for plate in self.plates)) if self.plates else self.symbol
        )


@dataclass(frozen=True)
class Cost:
    """The loss of a decision when a variable has a value; with neither, the loss of rejecting."""

    decision: Expr | None
    variable: Symbol | None
    truth: Expr | None
    amount: Expr
    span: Span | None = None


@dataclass(frozen=True, eq=False)
class Graph:
    variables: Mapping[Symbol, Variable]
    """Parents come before their children."""
    names: Mapping[str, Expr]
    """What each name that a query may use stands for: its symbol, or the expression that `let` gave it."""
    axes: Mapping[Symbol, tuple[tuple[Expr, Expr], ...]] = field(default_factory=dict)
    """The first and last index along each axis of an indexed name, vector or matrix; plates come first."""
    conditions: tuple[Expr, ...] = ()
    """What holds of the parameters and sizes, by `assume` or by their use."""
    observed: Mapping[Symbol, Any] = field(default_factory=dict)
    """Values of random variables, and the lists given to parameters: expressions, nested lists or columns."""
    costs: tuple[Cost, ...] = ()
    notation: Mapping[str, str] = field(default_factory=dict)
    """The LaTeX symbols that the user chose for names."""
    notes: tuple[str, ...] = ()
    """What every answer should say about how the model was read."""

    @cached_property
    def parameters(self) -> list[Symbol]:
        return [
            symbol
            for name, symbol in self.names.items()
            if symbol.is_Symbol and symbol.name == name and symbol not in self.variables
        ]

    @cached_property
    def labels(self) -> dict[str, Label]:
        values = (value for variable in self.variables.values() for value in variable.values or ())
        actions = (cost.decision for cost in self.costs)
        return {value.name: value for value in (*values, *actions) if isinstance(value, Label)}

    def ancestors(self, symbols: Iterable[Symbol]) -> list[Variable]:
        """These variables and all that they depend on, parents first."""
        found: set[Symbol] = set()
        stack = [symbol for symbol in symbols if symbol in self.variables]
        while stack:
            if (symbol := stack.pop()) not in found:
                found.add(symbol)
                stack += self.variables[symbol].parents + self.variables[symbol].jointly
        return [variable for symbol, variable in self.variables.items() if symbol in found]

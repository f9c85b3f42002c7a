"""A request as finite variables and factors over them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, product, starmap
from math import prod

from sympy import Add, Dummy, Expr, Symbol

from bayes_sym.algebra.logic import conjunction, conjuncts
from bayes_sym.algebra.nodes import Applied, Binder, Equal, Indicator
from bayes_sym.algebra.traversal import contains, free, rebuild
from bayes_sym.inference.tables import factors
from bayes_sym.inference.tables.admission import NotFinite
from bayes_sym.inference.tables.factors import Domain, Factor
from bayes_sym.inference.tables.order import MAX_PRODUCTS, Plan, check_rows, check_sum
from bayes_sym.inference.tables.rows import function
from bayes_sym.inference.tables.table import Row, picker
from bayes_sym.inference.tables.values import (
    ASSOCIATIVE,
    Value,
    Values,
    is_number,
    is_symbolic,
    to_expr,
    to_value,
    undefined,
)
from bayes_sym.model.conditional import Conditional
from bayes_sym.model.domains import finite_values
from bayes_sym.model.graph import Variable
from bayes_sym.syntax.source import BayesSymError

ROWS_PER_OPERAND = 32
"""An expression with more rows than this for each operand is split into partial results."""


class Network:
    """The joint distribution of some variables, cut down to the outcomes in which some conditions hold.

    A variable with several values left is numbered, and is an axis of the tables. Any other is fixed: at its
    one value or, if it is among the `formulas`, at a formula that stays in the entries.
    """

    def __init__(
        self,
        variables: Iterable[Variable],
        formulas: Mapping[Symbol, Expr],
        condition: Expr,
        names: Iterator[Expr],
    ) -> None:
        self.names = names
        """For partial sums."""
        self.numbers: dict[Symbol, int] = {}
        self.symbols: list[Symbol] = []
        self.domains: list[Domain] = []
        self.fixed: dict[Expr, Value] = {}
        self.factors: list[Factor] = []
        self.densities: dict[Variable, Factor] = {}
        self.partials: dict[object, Symbol] = {}
        self.unsettled: list[Expr] = []
        self.effort = Plan()

        waiting: dict[frozenset[Symbol], list[Expr]] = {}
        for part in conjuncts(condition):
            waiting.setdefault(free(part), []).append(part)
        drawn = []
        for variable in variables:
            symbol = variable.symbol
            if symbol in formulas:
                self.fixed[symbol] = to_value(formulas[symbol])
            elif variable.definition is not None:
                self.define(symbol, self.split(variable.definition), waiting.pop(frozenset([symbol]), []))
            else:
                values = self.reach(variable)
                self.declare(symbol, self.allowed(symbol, values, waiting.pop(frozenset([symbol]), [])))
            if variable.density is not None and variable.jointly[:1] in ((), (symbol,)):
                drawn.append(variable)
        for variable in drawn:
            self.densities[variable] = self.density(variable)
            self.factors.append(self.densities[variable])
        for part in chain(self.unsettled, *waiting.values()):
            self.require(part)

    def inputs(self, expr: Expr) -> list[Symbol]:
        """The axes that an expression depends on."""
        return sorted(
            (symbol for symbol in free(expr) if symbol in self.numbers), key=self.numbers.__getitem__
        )

    def scope(self, symbols: Iterable[Symbol]) -> tuple[int, ...]:
        return tuple(self.numbers[symbol] for symbol in symbols if symbol in self.numbers)

    def domain(self, symbol: Symbol) -> Domain:
        number = self.numbers.get(symbol)
        return (self.fixed[symbol],) if number is None else self.domains[number]

    def function(self, expr: Expr, inputs: Sequence[Symbol]) -> Callable[[Row], Value]:
        """An expression's value, from a row of the inputs' values."""
        return function(expr, inputs, self.fixed)

    def spread(self, axes: Sequence[Symbol], symbols: Sequence[Symbol]) -> Callable[[Row], Row]:
        """From a row of some axes to a row of symbols, among which are fixed ones too."""
        fixed = [symbol for symbol in symbols if symbol not in self.numbers]
        pick, constants = picker([*axes, *fixed], symbols), tuple(self.fixed[symbol] for symbol in fixed)
        return lambda row: pick(row + constants)

    def grid(self, inputs: Sequence[Symbol]) -> list[Domain]:
        """The domains for a table that is about to be filled in, if the limits allow it."""
        domains = list(map(self.domain, inputs))
        check_rows(map(len, domains))
        self.effort.count(prod(map(len, domains)), 0)
        self.effort.check()
        return domains

    # Variables

    def reach(self, variable: Variable) -> Domain:
        """Its values. Where its parents set its bounds, they follow from the parents' own."""
        if isinstance(variable.density, Conditional):
            return factors.domain_of(variable.density.counts)
        values = variable.values
        if values is None:
            known = {parent: list(map(to_expr, self.domain(parent))) for parent in variable.parents}
            if not (values := finite_values(variable.density, variable.symbol, known)):
                raise NotFinite
        return list(map(to_value, values))

    def allowed(self, symbol: Symbol, values: Domain, conditions: list[Expr]) -> Domain:
        """The values that meet conditions on this variable alone."""
        if not conditions:
            return values
        condition = conjunction(*conditions)
        truths = list(map(function(condition, [symbol]), zip(values)))
        if any(map(is_symbolic, truths)):
            self.unsettled.append(condition)
            return values
        if not any(truth is True for truth in truths):  # any value will do beside a factor of zero
            self.factors.append(Factor((), dict, 0))
            return values[:1]
        return [value for value, truth in zip(values, truths, strict=True) if truth is True]

    def declare(self, symbol: Symbol, domain: Domain) -> None:
        if len(domain) == 1:
            self.fixed[symbol] = domain[0]
        else:
            self.numbers[symbol] = len(self.symbols)
            self.symbols.append(symbol)
            self.domains.append(domain)

    def define(self, symbol: Symbol, expr: Expr, conditions: list[Expr]) -> None:
        inputs = self.inputs(expr)
        outputs = map(self.function(expr, inputs), product(*self.grid(inputs)))
        self.tie(symbol, inputs, list(outputs), conditions)

    def tie(
        self, symbol: Symbol, inputs: Sequence[Symbol], outputs: list[Value], conditions: list[Expr]
    ) -> None:
        """Add a variable that is a function of others."""
        domain = self.allowed(symbol, list(dict.fromkeys(outputs)), conditions)
        self.declare(symbol, domain)
        domains = [self.domain(other) for other in inputs if other in self.numbers]
        self.factors.append(factors.of_function(self.scope([*inputs, symbol]), domains, outputs, domain))

    def variable_for(self, expr: Expr) -> Symbol:
        if expr in self.numbers:
            return expr
        if expr not in self.partials:
            parts = self.split(expr)
            self.partials[expr] = parts if parts in self.numbers else Dummy()
            if parts not in self.numbers:
                self.define(self.partials[expr], parts, [])
        return self.partials[expr]

    # Large expressions

    def split(self, expr: Expr) -> Expr:
        """The same expression over fewer rows, with new variables for long sums, products and the like."""
        inputs = self.inputs(expr)
        rows = prod(len(self.domain(symbol)) for symbol in inputs)
        if len(inputs) < 2 or rows <= ROWS_PER_OPERAND * len(expr.args) or isinstance(expr, Binder):
            return expr
        if type(expr) not in ASSOCIATIVE or not expr.is_commutative:
            return rebuild(expr, [self.split(argument) for argument in expr.args])
        scopes = {term: self.scope(self.inputs(term))[::-1] for term in expr.args}
        constants = [term for term in expr.args if not scopes[term]]
        terms = sorted((term for term in expr.args if scopes[term]), key=scopes.__getitem__)
        if len(terms) == 1:
            return expr.func(*constants, self.split(terms[0]))
        if isinstance(expr, Add):  # so that `x + y` and `1 - x/3 - y/3` share their partial sums
            scale = terms[0].as_coeff_Mul()[0]
            return Add(*constants, scale * self.accumulate(Add, [term / scale for term in terms]))
        total = self.accumulate(type(expr), terms)
        return expr.func(*constants, total) if constants else total

    def accumulate(self, kind: type[Expr], terms: list[Expr]) -> Symbol:
        """The last of the partial results. Chains that start alike share their start."""
        total, *others = parts = list(map(self.variable_for, terms))
        domains = list(map(self.domain, parts))
        is_large = kind is Add and prod(map(len, domains)) > MAX_PRODUCTS
        if is_large and all(map(is_number, chain(*domains))):
            check_sum(domains)
        for term in others:
            key = kind, total, term
            if key not in self.partials:
                self.partials[key] = Dummy()
                if term == total:
                    self.define(self.partials[key], kind(term, term), [])
                else:
                    outputs = starmap(ASSOCIATIVE[kind], product(*self.grid([total, term])))
                    self.tie(self.partials[key], [total, term], list(outputs), [])
            total = self.partials[key]
        return total

    # Factors

    def tabulate(
        self, expr: Expr, error_at: Callable[[Values], BayesSymError], signed: bool = False
    ) -> Factor:
        inputs = self.inputs(expr)
        return factors.of_values(
            self.scope(inputs),
            self.grid(inputs),
            self.function(expr, inputs),
            lambda row: error_at(self.fixed | dict(zip(inputs, row, strict=True))),
            signed,
        )

    def require(self, condition: Expr) -> None:
        """Where it is undefined, a condition is a fault, unless another one rules that outcome out."""
        self.factors.append(self.tabulate(Indicator(self.split(condition)), lambda _: undefined(condition)))

    def density(self, variable: Variable) -> Factor:
        density: Expr = variable.density
        if isinstance(density, Conditional):
            axes = density.args[1:]
            domains = list(map(self.domain, axes))
            if not any(is_symbolic(domain[0]) for domain in domains):
                return factors.of_counts(density.counts, self.scope(axes), domains)
            density = density.definition
        if contains(density, Applied):
            raise NotFinite

        def error_at(values: Values) -> BayesSymError:
            where = [
                Equal(symbol, to_expr(values[symbol])) for symbol in variable.parents if symbol in values
            ]
            when = f"when {conjunction(*where)}" if where else "for some values of its parents"
            return BayesSymError(
                f"{variable.symbol} has no valid distribution {when}",
                variable.span,
                "its arguments must be in range in every case that can happen",
            )

        return self.tabulate(self.split(density), error_at)

"""What a family's declaration holds, and a distribution: a family with its arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sympy import Dummy, Expr, Mul, Pow, S, Symbol, Tuple

from bayes_sym.algebra.logic import conjunction, conjuncts, guarded
from bayes_sym.algebra.nodes import Cases, Defined, Definite, Equal, Label, Less, Times, rows, shape
from bayes_sym.algebra.traversal import substitute

FAMILIES: dict[str, Family] = {}

DIMENSION = Dummy("D")
"""In a declaration, the length of the vectors and the order of the matrices."""


@dataclass(frozen=True, eq=False)
class Family:
    """A page of a textbook. Recognition, checks on arguments and tests all follow from it."""

    name: str
    notation: str
    """Its short name in print."""
    point: Symbol
    parameters: tuple[Symbol, ...]
    requires: Expr
    """The condition on the parameters."""
    support: Expr
    density: Expr
    mean: Expr | None = None
    """Like `variance` and `mode`, a `Cases` if it exists only under a condition."""
    variance: Expr | None = None
    mode: Expr | None = None
    cdf: Expr | None = None
    """`P(X <= point)`, for a point of the support."""
    tail: Expr | None = None
    """`P(X > point)`, where `1 - cdf` is not how a book would write it."""
    quantile: Expr | None = None
    """The inverse of the CDF, with `point` for the probability."""
    expectations: Mapping[Expr, Expr] = field(default_factory=dict)
    """Those of further functions of the point."""
    alternatives: Mapping[Symbol, tuple[Symbol, Expr]] = field(default_factory=dict)
    """Other ways to give a parameter: `{scale: (rate, 1 / scale)}`. Such a parameter must be named."""
    named: tuple[Symbol, ...] = ()
    """Further parameters on whose meaning or order books disagree."""
    printed: Mapping[Symbol, Expr] = field(default_factory=dict)
    """What books print in a parameter's place, if not the parameter: the variance, for a precision."""
    is_symmetric: bool = False
    """About its mode, which is then its median. It need not be said where `quantile` is given."""
    image: Callable[[Distribution, Expr, Expr], Distribution | None] | None = None
    """`image(distribution, A, y)`: the distribution of `y = A x`, for a row or matrix `A`, if it has a name."""
    additive: tuple[Symbol, ...] = ()
    """The parameters that add when independent variables do, if they agree in the others."""

    def __post_init__(self) -> None:
        FAMILIES[self.name] = self

    def __call__(self, point: Expr, arguments: Mapping[str, Expr]) -> Distribution:
        return Distribution(Label(self.name), Tuple(*map(Label, arguments)), point, *arguments.values())

    @cached_property
    def keywords(self) -> dict[str, Symbol]:
        return {symbol.name: symbol for symbol in (*self.parameters, *self.alternatives)}

    def choices(self, parameter: Symbol) -> list[str]:
        """The names under which a parameter can be given."""
        others = [name for name, (replaced, _) in self.alternatives.items() if replaced == parameter]
        return [symbol.name for symbol in (parameter, *others)]


class Distribution(Defined):
    """A family's density at a point, such as `N(x | m, v)`."""

    @property
    def family(self) -> Family:
        return FAMILIES[self.args[0].name]

    @property
    def point(self) -> Expr:
        return self.args[2]

    @property
    def arguments(self) -> dict[str, Expr]:
        """By keyword, in the family's order, as they were given."""
        return {name.name: value for name, value in zip(self.args[1], self.args[3:], strict=True)}

    @property
    def printed(self) -> list[Expr]:
        """The arguments as books print them after the bar."""
        return [self.fill(self.family.printed.get(symbol, symbol)) for symbol in self.family.parameters]

    @cached_property
    def _values(self) -> dict[Expr, Expr]:
        family = self.family
        values = {family.keywords[name]: value for name, value in self.arguments.items()}
        values[DIMENSION] = next(map(rows, filter(shape, (self.point, *values.values()))), DIMENSION)
        for name, (parameter, formula) in family.alternatives.items():
            if name in values:
                values[parameter] = substitute(formula, values)
        return values

    def fill(self, formula: Expr, point: Expr | None = None) -> Expr:
        """A formula of the declaration, with this distribution's arguments in it."""
        return substitute(
            formula, {**self._values, self.family.point: self.point if point is None else point}
        )

    @property
    def requires(self) -> Expr:
        """The condition on its arguments. One given under an alternative name is positive, or positive definite."""
        family = self.family
        given = {name: self._values[name] for name in family.alternatives if name in self._values}
        own = {
            Less(S.Zero, p) if p.is_commutative else Definite(p)
            for p, _ in (family.alternatives[name] for name in given)
        }
        return conjunction(
            *(Less(S.Zero, value) if value.is_commutative else Definite(value) for value in given.values()),
            *(self.fill(part) for part in conjuncts(family.requires) if part not in own),
        )

    def at(self, point: Expr) -> Distribution:
        return self.family(point, self.arguments)

    @cached_property
    def definition(self) -> Expr:
        density = self.fill(self.family.density)
        return guarded(self.fill(self.family.support), density)

    @cached_property
    def factored(self) -> Expr:
        parts = (
            Pow(*map(self.fill, part.args), evaluate=False) if part.is_Pow else self.fill(part)
            for part in Mul.make_args(self.family.density)
        )
        return guarded(self.fill(self.family.support), Times(*parts))


class Tabulated(Defined):
    """`Tabulated(point, value, probability, ...)`: a categorical distribution that lists its values."""

    @property
    def point(self) -> Expr:
        return self.args[0]

    @property
    def masses(self) -> dict[Expr, Expr]:
        return dict(zip(self.args[1::2], self.args[2::2], strict=True))

    @cached_property
    def definition(self) -> Expr:
        return Cases(
            *(part for value, mass in self.masses.items() for part in (Equal(self.point, value), mass))
        )

"""The expressions that the engine works on: SymPy's numbers, symbols, `+ * ^`, `exp`, `log`, `erf`, `erfc` and
trigonometry, and the nodes below.

The nodes are inert: building one computes nothing. SymPy's own `Sum`, `Max`, `gamma`, relations and matrices
evaluate as they are built, which is slow, can hang, and rearranges formulas. Symbols carry no assumptions;
`Facts` holds those. A vector or matrix is a non-commutative expression with a `shape`; a scalar's is `None`.
Use `free` and `substitute` from `traversal`, which know about bound indices, in place of SymPy's methods.
"""

from functools import cached_property
from typing import Any, NamedTuple, Self

from sympy import Add, Basic, Dummy, Expr, Mul, Rational, S, Symbol, Tuple, pi

lazy from bayes_sym.algebra.traversal import substitute

Shape = tuple[Expr, Expr] | None


def shape(expr: Expr) -> Shape:
    if expr.is_commutative:
        return None
    if expr.is_Mul:
        matrices = [own for factor in expr.args if (own := shape(factor))]
        return matrices[0][0], matrices[-1][1]
    if expr.is_Add or expr.is_Pow:
        return next(filter(None, map(shape, expr.args)))
    return getattr(expr, "shape", None)


def rows(matrix: Expr) -> Expr:
    return (shape(matrix) or (S.One, S.One))[0]


def columns(matrix: Expr) -> Expr:
    return (shape(matrix) or (S.One, S.One))[1]


class Label(Symbol):
    """A value of a categorical variable. It is text, and equals only itself."""


class Array(Symbol):
    """A named vector or matrix or, with `depth` plate indices, a collection of them."""

    shape: tuple[Expr, Expr]
    depth: int
    symmetric: bool
    serial: int
    """Tells stand-ins of one name apart, as for a `Dummy`."""

    def __new__(
        cls,
        name: str,
        rows: Expr,
        columns: Expr = 1,
        depth: int = 0,
        symmetric: bool = False,
        serial: int = 0,
    ) -> Self:
        self: Self = Symbol.__xnew__(cls, name, commutative=False)
        self.shape, self.depth, self.symmetric = (S.One * rows, S.One * columns), depth, symmetric
        self.serial = serial
        return self

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, *self.shape, self.depth, self.symmetric, self.serial

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return self._hashable_content(), {}


class Node(Expr):
    __slots__ = ("__dict__", "is_commutative")
    is_number = False
    # SymPy asks these whenever it builds a product or a power, and would search for each answer.
    is_zero = is_finite = is_infinite = is_real = is_extended_real = is_complex = is_imaginary = None
    is_positive = is_negative = is_nonnegative = is_nonpositive = is_nonzero = None
    is_extended_positive = is_extended_negative = is_extended_nonnegative = is_extended_nonpositive = None
    is_integer = is_rational = is_irrational = is_algebraic = is_even = is_odd = is_polar = None
    shape: Shape

    def __new__(cls, *args: Basic) -> Self:
        self: Self = Expr.__new__(cls, *args)
        self.shape = self._shape()
        self.is_commutative = self.shape is None
        return self

    def _shape(self) -> Shape:
        return None

    def _sympystr(self, printer: Any) -> str:
        """Plain text for error messages. SymPy would go by the class's name, and take a `Sum` for its own."""
        return self._text(*map(printer._print, self.args))

    def _text(self, *args: str) -> str:
        return f"{type(self).__name__}({', '.join(args)})"


class Element(Node):
    """`Element(base, *indices)`: a member of a plate, or an entry of a vector or matrix (from 1)."""

    @property
    def base(self) -> Expr:
        return self.args[0]

    @property
    def indices(self) -> tuple[Expr, ...]:
        return tuple(self.args[1:])

    def _shape(self) -> Shape:
        is_member = isinstance(self.base, Array) and self.base.depth == len(self.indices)
        return self.base.shape if is_member else None

    def _text(self, *args: str) -> str:
        return f"{args[0]}[{', '.join(args[1:])}]"


def owner(part: Expr) -> Expr:
    """The name that a member, a slice or an entry belongs to."""
    return part.base if isinstance(part, Element) else part


class Applied(Node):
    """`Applied(name, subjects, given)`: `p(x | y)`, `E[x]` or `f(x)`, with no formula behind it."""

    @classmethod
    def of(cls, name: str, subjects: Any, given: Any = ()) -> Self:
        return cls(Label(name), Tuple(*subjects), Tuple(*given))

    @property
    def name(self) -> str:
        return str(self.args[0].name)

    @property
    def subjects(self) -> tuple[Expr, ...]:
        return tuple(self.args[1])

    @property
    def given(self) -> tuple[Expr, ...]:
        return tuple(self.args[2])


class Slice(Node):
    """`Slice(low, high)`, as an index: the members `x[low..high]`."""


# Nodes that bind an index


class Plate(NamedTuple):
    variable: Symbol
    low: Expr
    high: Expr

    @property
    def size(self) -> Expr:
        return self.high - self.low + 1


_BOUND = [Dummy(f"bound{height}") for height in range(256)]


class Binder(Node):
    """`Binder(body, index, low, high)`. Two that differ only in the index's name are equal."""

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def index(self) -> Symbol:
        return self.args[1]

    @property
    def plate(self) -> Plate:
        return Plate(*self.args[1:])

    @cached_property
    def height(self) -> int:
        return 1 + max((inner.height for inner in self.body.atoms(Binder)), default=0)

    @cached_property
    def _anonymous(self) -> tuple[Expr, ...]:
        return substitute(self.body, {self.index: _BOUND[self.height]}), *self.args[2:]

    def _hashable_content(self) -> tuple[Expr, ...]:
        return self._anonymous

    def _text(self, *args: str) -> str:
        return "{}({} for {} in {}..{})".format(type(self).__name__.lower(), *args)


class Sum(Binder):
    """Over the whole numbers from `low` to `high`; empty when `high < low`."""

    def _shape(self) -> Shape:
        return shape(self.body)


class Product(Binder): ...


class Integral(Binder): ...


class Greatest(Binder): ...


class Least(Binder): ...


class Root(Binder):
    """The one value of the index between `low` and `high` at which the body changes sign."""


class Vector(Binder):
    """`[body for index in low..high]`."""

    def _shape(self) -> Shape:
        return self.plate.size, S.One


# Conditions


class Condition(Node):
    sign = ""

    def _text(self, *args: str) -> str:
        return f" {self.sign} ".join(args) if self.sign and args else super()._text(*args)


class Less(Condition):
    sign = "<"


class AtMost(Condition):
    sign = "<="


class Equal(Condition):
    sign = "="


class Unequal(Condition):
    sign = "!="


class Whole(Condition):
    """The argument is an integer."""

    def _text(self, *args: str) -> str:
        return f"{args[0]} is a whole number"


class Definite(Condition):
    """The argument is a symmetric positive definite matrix."""

    def _text(self, *args: str) -> str:
        return f"{args[0]} is positive definite"


class And(Condition):
    sign = "and"


class Or(Condition):
    sign = "or"


class Not(Condition): ...


class ForAll(Binder, Condition): ...


TRUE, FALSE = And(), Or()


class Indicator(Node):
    """1 where the condition holds, else 0."""


class Cases(Node):
    """`Cases(condition, value, condition, value, ...)`: the conditions exclude each other; 0 where none holds.

    A value need only make sense where its condition holds.
    """

    @property
    def pieces(self) -> list[tuple[Expr, Expr]]:
        return list(zip(self.args[::2], self.args[1::2], strict=True))

    def _shape(self) -> Shape:
        return next(filter(None, map(shape, self.args[1::2])), None)


class Delta(Node):
    """Dirac's delta: the density of a continuous `let` variable."""


class Points(Node):
    """A finite set. A member `Cases(condition, value)` belongs to it only where its condition holds."""


# Functions


class Abs(Node): ...


class Max(Node): ...


class Min(Node): ...


class Gamma(Node): ...


class Digamma(Node): ...


class GammaP(Node):
    """`GammaP(a, x)`: the regularised lower incomplete gamma function."""


class GammaQ(Node):
    """`GammaQ(a, x) = 1 - GammaP(a, x)`."""


class BetaI(Node):
    """`BetaI(a, b, x)`: the regularised incomplete beta function."""


# Matrices


class Identity(Node):
    def _shape(self) -> Shape:
        return self.args[0], self.args[0]


class Zeros(Node):
    def _shape(self) -> Shape:
        return self.args[0], self.args[1]


class Explicit(Node):
    """`Explicit(Tuple(row), ...)`: a matrix written out. A vector has one entry in each row."""

    def _shape(self) -> Shape:
        return S(len(self.args)), S(len(self.args[0]))

    def _text(self, *args: str) -> str:
        return str([row[0] if len(row) == 1 else list(row) for row in self.args])


class Transpose(Node):
    def _shape(self) -> Shape:
        return columns(self.args[0]), rows(self.args[0])

    def _text(self, *args: str) -> str:
        return f"({args[0]})^T"


class Inverse(Node):
    def _text(self, *args: str) -> str:
        return f"({args[0]})^-1"

    def _shape(self) -> Shape:
        return shape(self.args[0])


class Diag(Node):
    """The diagonal matrix of a vector."""

    def _shape(self) -> Shape:
        return rows(self.args[0]), rows(self.args[0])


class Trace(Node):
    """Also the scalar that a 1×1 product such as `xᵀ A x` is."""


class Det(Node): ...


# Notation: nodes that are printed as they are, and mean their definition


class Defined(Node):
    @property
    def definition(self) -> Expr:
        raise NotImplementedError

    @property
    def factored(self) -> Expr:
        """The definition for the normal form, which has no use for SymPy's slow work on products and powers."""
        return self.definition


class Named(Defined):
    """`Named(name, value)`: an abbreviation such as `m̂`. The name is a `Label`, or an `Element` of one."""

    @property
    def definition(self) -> Expr:
        return self.args[1]

    def _shape(self) -> Shape:
        return shape(self.args[1])

    def _text(self, *args: str) -> str:
        return f"({args[1]})"


class Factorial(Defined):
    @property
    def definition(self) -> Expr:
        return Gamma(self.args[0] + 1)


class Choose(Defined):
    @property
    def definition(self) -> Expr:
        n, k = self.args
        return Gamma(n + 1) / (Gamma(k + 1) * Gamma(n - k + 1))


class BetaFunction(Defined):
    @property
    def definition(self) -> Expr:
        a, b = self.args
        return Gamma(a) * Gamma(b) / Gamma(a + b)

    @property
    def factored(self) -> Expr:
        a, b = self.args
        return 1 / (a * b) if 1 in self.args else self.definition


class MultiGamma(Defined):
    """`MultiGamma(a, D)`: the multivariate gamma function."""

    @property
    def definition(self) -> Expr:
        a, size = self.args
        d = Dummy("d")
        return pi ** (size * (size - 1) / 4) * Product(Gamma(a + Rational(1, 2) - d / 2), d, S.One, size)


class Plus(Defined):
    """A sum that is shown as written, such as `1/3 + 1/8`."""

    @property
    def definition(self) -> Expr:
        return Add(*self.args)

    def _shape(self) -> Shape:
        return shape(self.definition)


class Times(Defined):
    """A product that is shown as written, such as `2/3 · 1/2`."""

    @property
    def definition(self) -> Expr:
        return Mul(*self.args)

    def _shape(self) -> Shape:
        return None if all(part.is_commutative for part in self.args) else shape(self.definition)


class Over(Defined):
    """A quotient that is shown as written."""

    @property
    def definition(self) -> Expr:
        return self.args[0] / self.args[1]

    def _shape(self) -> Shape:
        return shape(self.args[0])

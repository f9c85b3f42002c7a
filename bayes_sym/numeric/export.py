"""Between the engine's nodes and ordinary SymPy."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import sympy
from mpmath.libmp import from_man_exp
from sympy import Basic, Dummy, Expr, Float, ImmutableMatrix, MatrixExpr, Piecewise, S, Symbol
from sympy.core.expr import AtomicExpr
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import compare, conjunction, negation
from bayes_sym.algebra.nodes import Array, Element, Label
from bayes_sym.algebra.traversal import free
from bayes_sym.numeric import nodes as computed
from bayes_sym.numeric.arithmetic import Undefined
from bayes_sym.numeric.balls import approximate, precision, to_ball
from bayes_sym.syntax.source import BayesSymError

LEAST_BITS = 20
"""A number that is known less well than this is refused."""


def to_float(expr: Expr, bits: int) -> Expr:
    """A formula with no symbols as a SymPy `Float` with this many right bits."""
    value = approximate(expr, {}, bits)
    with precision(bits + 8):
        ball = to_ball(value)
        if ball.is_nan() or not ball.rad().is_finite():
            raise Undefined("the formula has no finite value here")
        if not ball.is_finite():
            return value
        if ball.contains(0) and ball.rad() < 2.0**-64:
            return S.Zero
        if (right := ball.rel_accuracy_bits()) < min(bits, LEAST_BITS):
            raise Undefined("the formula cannot be evaluated accurately here")
        bits, (mantissa, exponent) = min(bits, right), ball.mid().man_exp()
    return Float(from_man_exp(int(mantissa), int(exponent), bits, "n"), precision=bits)


class Quantity(AtomicExpr):
    """An exact number that SymPy would evaluate badly or not at all. `sympy.N` gives it to any precision."""

    __slots__ = ("formula",)
    is_number = is_real = is_commutative = True
    formula: Expr

    def __new__(cls, formula: Expr) -> Self:
        self: Self = AtomicExpr.__new__(cls)
        self.formula = formula
        return self

    def __getnewargs__(self) -> tuple[Expr]:
        return (self.formula,)

    def _hashable_content(self) -> tuple[Expr]:
        return (self.formula,)

    def _eval_evalf(self, prec: int) -> Expr:
        return to_float(self.formula, prec)

    def _sympystr(self, printer: Any) -> str:
        return str(printer._print(to_sympy(self.formula)))

    _latex = _sympystr


class _ByBalls:
    """SymPy's own `evalf` misses narrow peaks and loses far tails."""

    def _eval_evalf(self: Any, prec: int) -> Expr | None:
        formula = from_sympy(self)
        return None if formula is None or free(formula) else to_float(formula, prec)


class Integral(_ByBalls, sympy.Integral): ...


class Sum(_ByBalls, sympy.Sum): ...


class Product(_ByBalls, sympy.Product): ...


class betainc_regularized(_ByBalls, sympy.betainc_regularized): ...


class Root(_ByBalls, sympy.Function):
    """`Root(Lambda(t, f), low, high)`: where `f` changes sign."""


class Greatest(_ByBalls, sympy.Function):
    """`Greatest(Lambda(n, f), low, high)`, over the whole numbers."""


class Least(_ByBalls, sympy.Function): ...


class Switches(sympy.Function):
    """`Switches(Lambda(x, (total, f, g, ...)), low, high)`: where the least of `f, g, ...` changes."""


class PositiveDefinite(sympy.Function):
    """1 for a symmetric positive definite matrix, else 0."""

    @classmethod
    def eval(cls, matrix: Expr) -> Expr | None:
        if matrix.free_symbols:
            return None
        explicit = ImmutableMatrix(matrix.doit())
        return S(int(bool(explicit.is_symmetric() and explicit.is_positive_definite)))


_FUNCTIONS: dict[type, Any] = {
    nodes.Abs: sympy.Abs,
    nodes.Max: sympy.Max,
    nodes.Min: sympy.Min,
    nodes.Gamma: sympy.gamma,
    nodes.Factorial: sympy.factorial,
    nodes.Choose: sympy.binomial,
    nodes.Less: sympy.Lt,
    nodes.AtMost: sympy.Le,
    nodes.Equal: sympy.Eq,
    nodes.Unequal: sympy.Ne,
    nodes.And: sympy.And,
    nodes.Or: sympy.Or,
    nodes.Not: sympy.Not,
}
_BINDERS: dict[type, Any] = {nodes.Sum: Sum, nodes.Product: Product, nodes.Integral: Integral}
_LAMBDAS: dict[type, Any] = {
    nodes.Root: Root,
    nodes.Greatest: Greatest,
    nodes.Least: Least,
    computed.Switches: Switches,
    computed.WholeSwitches: Switches,
}
_SHARED = tuple(
    getattr(sympy, name)
    for name in [
        "exp",
        "log",
        "erf",
        "erfc",
        "erfinv",
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "tanh",
        "asinh",
        "acosh",
        "atanh",
        "floor",
        "ceiling",
    ]
)
MAX_EAGER = 1000
"""SymPy multiplies out a factorial as it is built; one with a larger argument is built unevaluated."""


def _scalar(value: Expr) -> Expr:
    return sympy.Trace(value) if value.is_Matrix else value


def _matrix(operation: Callable[[Expr], Expr], scalar: Callable[[Expr], Expr] = S) -> Callable[[Expr], Expr]:
    return lambda value: operation(value) if value.is_Matrix else scalar(value)


_BUILDERS: dict[type, Callable[..., Any]] = {
    **_FUNCTIONS,
    nodes.Digamma: sympy.digamma,
    nodes.GammaP: lambda a, x: sympy.lowergamma(a, x, evaluate=False) / _call(sympy.gamma, a),
    nodes.GammaQ: lambda a, x: sympy.uppergamma(a, x, evaluate=False) / _call(sympy.gamma, a),
    nodes.BetaI: lambda a, b, x: betainc_regularized(a, b, 0, x),
    nodes.Whole: lambda x: sympy.Eq(x, sympy.floor(x)),
    nodes.Definite: lambda x: sympy.Eq(PositiveDefinite(x), 1) if x.is_Matrix else x > 0,
    nodes.Indicator: lambda condition: Piecewise(
        (1, condition), (0, True), evaluate=condition in (True, False)
    ),
    nodes.Slice: sympy.Tuple,
    nodes.Identity: sympy.Identity,
    nodes.Zeros: sympy.ZeroMatrix,
    nodes.Explicit: lambda *rows: ImmutableMatrix(rows),
    nodes.Transpose: _matrix(sympy.Transpose),
    nodes.Inverse: _matrix(sympy.Inverse, lambda value: 1 / value),
    nodes.Diag: _matrix(sympy.DiagMatrix),
    nodes.Det: _matrix(sympy.Determinant),
    nodes.Trace: _scalar,
}


def _call(function: Any, *arguments: Expr) -> Expr:
    large = any(own.is_Rational and abs(own) > MAX_EAGER for own in arguments)
    return function(*arguments, evaluate=False) if large else function(*arguments)


def to_sympy(expr: Expr) -> Any:
    """Ordinary SymPy, with plain symbols under the user's names and every abbreviation written out."""
    done: dict[Expr, Any] = {}

    def visit(part: Expr) -> Any:
        if part not in done:
            done[part] = _export(part, visit)
        return done[part]

    return visit(expr)


def _export(expr: Expr, visit: Callable[[Expr], Any]) -> Any:
    match expr:
        case Array() if not expr.depth:
            return sympy.MatrixSymbol(expr.name, *map(visit, expr.shape))
        case Array() | Label():
            return Symbol(expr.name)
        case Element():
            return _element(expr, visit)
        case nodes.Binder():
            return _binder(expr, visit)
        case nodes.Applied():
            given = [Symbol("|"), *expr.given] if expr.given else []
            return sympy.Function(expr.name)(*map(visit, (*expr.subjects, *given)))
        case nodes.Cases():
            return _piecewise([(visit(value), visit(condition)) for condition, value in expr.pieces])
        case nodes.Points():
            guarded = [own for own in expr.args if isinstance(own, nodes.Cases)]
            sets = [_guarded_point(visit(c), visit(value)) for own in guarded for c, value in own.pieces]
            plain = sympy.FiniteSet(*(visit(own) for own in expr.args if own not in guarded))
            return sympy.Union(*sets, *[plain] * bool(plain.args), evaluate=False) if sets else plain
        case nodes.Defined() if type(expr) not in _BUILDERS:
            return visit(expr.definition)
    if not expr.args and type(expr) not in _BUILDERS:
        return expr
    arguments = [visit(argument) for argument in expr.args]
    build: Any = _BUILDERS.get(type(expr), expr.func)
    if expr.is_Pow and isinstance(expr.base, nodes.Times) and expr.exp.is_Rational:
        return sympy.UnevaluatedExpr(arguments[0]) ** arguments[1]
    if not expr.is_commutative and (expr.is_Add or expr.is_Mul or expr.is_Pow):
        return _matrix_operation(expr, arguments)
    if isinstance(expr, (nodes.Gamma, nodes.Factorial, nodes.Choose)):
        return _call(_BUILDERS[type(expr)], *arguments)
    if isinstance(
        expr, (nodes.Less, nodes.AtMost, nodes.Equal, nodes.Unequal, sympy.exp, sympy.log)
    ) and free(expr):
        return build(*arguments, evaluate=False)
    return build(*arguments)


def _guarded_point(condition: Any, value: Expr) -> Any:
    return sympy.ConditionSet(Dummy("x"), condition, sympy.FiniteSet(value))


def _piecewise(pieces: list[tuple[Any, Any]]) -> Expr:
    matrices = [value for value, _ in pieces if value.is_Matrix]
    if matrices:
        return sympy.MatAdd(
            *(sympy.MatMul(_BUILDERS[nodes.Indicator](c), v) for v, c in pieces if v.is_Matrix)
        )
    return Piecewise(*pieces, (0, True), evaluate=False)


def _matrix_operation(expr: Expr, arguments: list[Any]) -> Any:
    if not any(argument.is_Matrix for argument in arguments):
        return expr.func(*arguments)
    if expr.is_Add:
        size = next(argument.rows for argument in arguments if argument.is_Matrix)
        terms = [own if own.is_Matrix else own * sympy.Identity(size) for own in arguments]
        return sympy.MatAdd(*terms)
    return sympy.MatMul(*arguments) if expr.is_Mul else sympy.MatPow(*arguments)


def _function_matrix(size: tuple[Expr, Expr], entry: Callable[[Expr, Expr], Expr]) -> MatrixExpr:
    row, column = Dummy("i"), Dummy("j")
    return sympy.FunctionMatrix(*size, sympy.Lambda((row, column), entry(row, column)))


def _element(expr: Element, visit: Callable[[Expr], Any]) -> Any:
    """Plates keep their own indices, and matrices take SymPy's, from 0."""
    base, indices = expr.base, [visit(index) for index in expr.indices]
    if base.is_Symbol and (not isinstance(base, Array) or base.depth):
        members = sympy.IndexedBase(base if isinstance(base, computed.Stored) else base.name)
        if expr.shape is None:
            return members[tuple(indices)]
        width = 1 if expr.shape[1] == 1 else 2
        size = visit(expr.shape[0]), visit(expr.shape[1])
        return _function_matrix(size, lambda *at: members[(*indices, *(own + 1 for own in at[:width]))])
    if not (matrix := visit(base)).is_Matrix:
        return matrix
    row, column = (*indices, 1)[:2] if len(indices) > 1 or matrix.rows != 1 else (1, indices[0])
    return MatrixElement(matrix, row - 1, column - 1)


def _binder(expr: nodes.Binder, visit: Callable[[Expr], Any]) -> Any:
    body, index, low, high = map(visit, expr.args)
    if isinstance(expr, nodes.ForAll):
        return sympy.Eq(Sum(_BUILDERS[nodes.Indicator](~body), (index, low, high)), 0, evaluate=False)
    if isinstance(expr, nodes.Vector):
        return _function_matrix((high - low + 1, S.One), lambda row, _: body.xreplace({index: row + low}))
    if type(expr) in _LAMBDAS:
        return _LAMBDAS[type(expr)](sympy.Lambda(index, body), low, high)
    if body.is_Matrix:
        return _function_matrix(body.shape, lambda *at: Sum(MatrixElement(body, *at), (index, low, high)))
    return _BINDERS[type(expr)](body, (index, low, high))


class _Foreign(BayesSymError):
    """SymPy has a function that the engine lacks."""


def from_sympy(expr: Basic, symbols: Iterable[Symbol] = ()) -> Expr | None:
    """A scalar or a condition of SymPy's in the engine's nodes, or None if it has no counterpart there.

    A symbol becomes the one of `symbols` that has its name, which drops assumptions lent to SymPy.
    """
    try:
        return _import(expr, {symbol.name: symbol for symbol in symbols})
    except _Foreign:
        return None


def _import(expr: Basic, names: dict[str, Symbol]) -> Expr:
    def visit(part: Basic) -> Expr:
        return _import(part, names)

    if isinstance(expr, Quantity):
        return expr.formula
    if isinstance(expr, sympy.IndexedBase) and isinstance(expr.label, computed.Stored):
        return expr.label
    if isinstance(expr, (sympy.Symbol, sympy.IndexedBase)):
        return expr if isinstance(expr, Dummy) else names.get(expr.name, Symbol(expr.name))
    if expr in (S.true, S.false):
        return nodes.TRUE if expr is S.true else nodes.FALSE
    if expr.is_Rational or expr in (S.Pi, S.Exp1, S.EulerGamma, S.Infinity, S.NegativeInfinity):
        return expr
    if isinstance(expr, (sympy.Sum, sympy.Product, sympy.Integral)) and all(
        len(own) == 3 for own in expr.limits
    ):
        result = visit(expr.function)
        for limits in expr.limits:
            result = getattr(nodes, type(expr).__name__)(result, *map(visit, limits))
        return result
    if isinstance(expr, (Root, Greatest, Least)):
        function, *ends = expr.args
        return getattr(nodes, type(expr).__name__)(*map(visit, (function.expr, *function.variables, *ends)))
    if isinstance(expr, Piecewise):
        conditions = [visit(piece.cond) for piece in expr.args]
        exclusive = [conjunction(*map(negation, conditions[:at]), own) for at, own in enumerate(conditions)]
        pieces = [
            (own, piece.expr) for own, piece in zip(exclusive, expr.args, strict=True) if piece.expr != 0
        ]
        return nodes.Cases(*(part for own, value in pieces for part in (own, visit(value))))
    if isinstance(expr, Float):
        return sympy.Rational(str(expr))
    if not expr.args:
        raise _Foreign(str(expr))
    return _import_call(expr, [visit(argument) for argument in expr.args])


def _import_call(expr: Basic, arguments: list[Expr]) -> Expr:
    if expr.is_Add or expr.is_Mul or expr.is_Pow or isinstance(expr, _SHARED):
        return expr.func(*arguments)
    if expr.is_Relational:
        return compare(expr.rel_op.replace("==", "="), *arguments)
    for ours, theirs in _FUNCTIONS.items():
        if isinstance(expr, theirs):
            return ours(*arguments)
    match expr, arguments:
        case sympy.Indexed(), _:
            return Element(*arguments)
        case sympy.UnevaluatedExpr(), _:
            return nodes.Times(*arguments)
        case sympy.beta(), [a, b]:
            return nodes.BetaFunction(a, b)
        case sympy.loggamma(), [x]:
            return sympy.log(nodes.Gamma(x))
        case sympy.polygamma(), [S.Zero, x]:
            return nodes.Digamma(x)
        case sympy.polygamma(), [order, _] if order.is_Integer:
            return sympy.polygamma(*arguments, evaluate=False)
        case sympy.lowergamma(), [a, x]:
            return nodes.Gamma(a) * nodes.GammaP(a, x)
        case sympy.uppergamma(), [a, x] if not (a.is_Rational and a <= 0):
            return nodes.Gamma(a) * nodes.GammaQ(a, x)
        case sympy.betainc_regularized(), [a, b, S.Zero, x]:
            return nodes.BetaI(a, b, x)
        case AppliedUndef(), _:
            return nodes.Applied.of(expr.name, arguments)
    raise _Foreign(str(expr.func))


def through_sympy(
    method: Callable[..., Any], arguments: Sequence[Expr], positive: Iterable[Expr]
) -> Expr | None:
    """What one of SymPy's searches makes of some formulas in real symbols, if that is real and finite."""
    symbols, positive = frozenset().union(*map(free, arguments)), set(positive)
    typed = {
        to_sympy(symbol): sympy.Dummy(real=True, positive=symbol in positive or None) for symbol in symbols
    }
    found = method(*(sympy.S(to_sympy(argument)).xreplace(typed) for argument in arguments))
    if found.has(sympy.I, sympy.oo, sympy.nan):
        return None
    return from_sympy(found.xreplace({new: old for old, new in typed.items()}), symbols)

"""Exact arithmetic. Beyond the rationals a number is an expression with no symbols in it.

A number too long to be worth having stays as it is written: `Gamma(10^6)`, or a power whose base is held in a
`Times` of one factor, where SymPy cannot multiply it out.
"""

import operator
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import sympy
from flint import arb, fmpq
from sympy import Add, Expr, ImmutableMatrix, Mul, S, exp, log, pi

from bayes_sym.algebra.nodes import (
    Abs,
    BetaI,
    Binder,
    Choose,
    Digamma,
    Element,
    Factorial,
    Gamma,
    GammaP,
    GammaQ,
    Product,
    Root,
    Sum,
    Times,
)
from bayes_sym.algebra.traversal import contains, free, size, walk
from bayes_sym.numeric.arithmetic import (
    MAX_BITS,
    ONE,
    ZERO,
    Arithmetic,
    Limit,
    Undefined,
    fold,
    is_whole,
    is_zero,
)
from bayes_sym.numeric.balls import approximate
from bayes_sym.numeric.special import MAX_FACTORIAL, at_edge, choose, rising
from bayes_sym.numeric.values import Value, from_expr, to_expr
from bayes_sym.syntax.source import BayesSymError

MAX_SURD_BITS = 100
MAX_SURD_DEGREE = 12
"""SymPy factorises what stands under a root, so only small roots are left to it."""
MAX_RECURRENCE = 100
"""How far the incomplete gamma and digamma functions are reduced."""
MAX_ROOT_DENOMINATOR = 100_000
"""A `Root` that is a fraction up to this is found to be one."""

MAX_IRRATIONAL_TERMS = 300
MAX_OPEN_SUM = 200
MAX_EXPANDED = 120
"""For a determinant: the size of the irrational entries, times the number of all entries."""

_HALF = fmpq(1, 2)


class Unwieldy(BayesSymError):
    """The value is better left as the matrix formula that it is, which ball arithmetic can evaluate."""


class ClosedForms(Arithmetic):
    def __init__(self, leave: Callable[[Limit], Expr]) -> None:
        self._leave = leave

    def constant(self, expr: Expr) -> Value:
        if not expr.is_NumberSymbol:
            raise Undefined("the formula divides by zero, or has no real value, at these values")
        return expr

    def limit(self, limit: Limit) -> Value:
        left = self._leave(limit)
        if isinstance(left, Root) and not contains(left.body, Binder):
            ball = arb(approximate(left, {}, 64))
            near = Fraction(float(ball)).limit_denominator(MAX_ROOT_DENOMINATOR) if abs(ball) < 1e9 else 0
            guess = fmpq(near.numerator, near.denominator)
            if ball.overlaps(arb(guess)) and is_zero(limit.function(limit.node.body)(guess)):
                return guess
        return left if isinstance(left, tuple) else from_expr(left)

    def writes_out(self, node: Binder, count: int) -> bool:
        """Not a long sum of logs of the data, or the like, which only gets longer."""
        if count <= MAX_IRRATIONAL_TERMS or not contains(node.body, Element):
            return True
        varying = (part for part in walk(node.body) if node.index in free(part))
        return not isinstance(node, (Sum, Product)) or (
            isinstance(node, Sum) and not any(map(_grows, varying))
        )

    def either(self, values: list[Value]) -> Value:
        raise Undefined("a condition has no truth value at these values")

    def _sign(self, value: Value) -> int | None:
        """A number that thousands of bits cannot tell from 0 is taken to be 0."""
        ball = arb(approximate(value, {}, 8))
        return None if not ball.is_finite() else 1 if ball > 0 else -1 if ball < 0 else 0

    def _add(self, values: list[Value]) -> Value:
        rational = fold(operator.add, [ZERO, *(value for value in values if type(value) is fmpq)])
        total = Add(to_expr(rational), *(value for value in values if type(value) is not fmpq))
        # SymPy would evaluate a long sum again for each product or power that it stands in.
        return Times(total) if total.is_Add and size(total) > MAX_OPEN_SUM else from_expr(total)

    def _multiply(self, values: list[Value]) -> Value:
        numbers, others = [ONE], list[Value]()
        for value in values:
            for factor in (value,) if type(value) is fmpq else map(from_expr, Mul.make_args(value)):
                (numbers if type(factor) is fmpq else others).append(factor)
        rest, gammas = [], defaultdict(list)
        for factor in Mul.make_args(Mul(*others)):
            base, power = factor.as_base_exp()
            if factor.is_Rational:
                numbers.append(from_expr(factor))
            elif isinstance(base, Gamma) and base.args[0].is_Rational and power.is_Integer:
                gammas[base.args[0] % 1].append((from_expr(base.args[0]), int(power)))
            elif _is_held(base) and type(value := self.power(_released(base), from_expr(power))) is fmpq:
                numbers.append(value)
            else:
                rest.append(factor)
        for family in gammas.values():
            anchor = None
            for point, power in sorted(family):
                anchor = point if anchor is None or point - anchor > MAX_FACTORIAL else anchor
                numbers.append(rising(anchor, int((point - anchor).p)) ** power)
                rest.append(Gamma(to_expr(anchor)) ** power)
        return from_expr(Mul(to_expr(fold(operator.mul, numbers)), *rest))

    def _power(self, base: Value, exponent: Value) -> Value:
        if type(base) is fmpq:
            return self._rational_power(base, exponent)
        if is_whole(exponent) and exponent == 1:
            return base
        parts, rest = [], []
        for factor in Mul.make_args(base):
            root, power = factor.as_base_exp()
            root = _released(root) if _is_held(root) else from_expr(root)
            if root is S.Exp1:
                parts.append(self._exp(self.multiply([from_expr(power), exponent])))
            elif root is pi or (type(root) is fmpq and (root > 0 or is_whole(exponent))):
                total = self.multiply([from_expr(power), exponent])
                parts.append(from_expr(pi ** to_expr(total)) if root is pi else self.power(root, total))
            else:
                rest.append(factor)
        left = Mul(*rest)
        if not is_whole(exponent) and left != 1:
            if not contains(left, Binder) and self.sign(from_expr(left)) == -1:
                raise Undefined("the formula takes a root of a negative number at these values")
            left = Times(left) if left.could_extract_minus_sign() and left.is_Mul else left
        return self.multiply([*parts, from_expr(left ** to_expr(exponent))])

    def _rational_power(self, base: fmpq, exponent: Value) -> Value:
        if base < 0 and not is_whole(exponent):
            raise Undefined("the formula takes a root of a negative number at these values")
        number = to_expr(base)
        if type(exponent) is not fmpq:
            return from_expr(number**exponent)
        if 1 < exponent.q <= base.height_bits():
            degree = int(exponent.q)
            if (root := fmpq(base.p.root(degree), base.q.root(degree))) ** degree == base:
                return self.power(root, fmpq(exponent.p))
        bits, whole = base.height_bits(), exponent.floor()
        if bits > MAX_SURD_BITS or exponent.q > MAX_SURD_DEGREE or bits * abs(exponent) > MAX_BITS:
            return Times(number) ** to_expr(exponent)
        return self.multiply([base ** int(whole), from_expr(number ** to_expr(exponent - whole))])

    def _matrix(self, rows: list[list[Value]]) -> Value:
        return ImmutableMatrix([[to_expr(entry) for entry in row] for row in rows])

    def _own(self, value: Value) -> Value:
        return value if type(value) is fmpq else from_expr(value)

    def determinant(self, matrix: Value) -> Value:
        if isinstance(matrix, ImmutableMatrix) and matrix.is_square:
            weight = sum(size(entry) for entry in matrix if not entry.is_Rational)
            if max(weight, matrix.rows + 1) * len(matrix) > MAX_EXPANDED:
                hint = "write its entries as decimals"
                raise Unwieldy("this matrix has too many irrational entries to expand", hint=hint)
            return from_expr(matrix.det(method="laplace"))
        return super().determinant(matrix)

    def _inverse(self, matrix: Value) -> Value:
        if self.sign(determinant := self.determinant(matrix)) == 0:
            raise ZeroDivisionError
        return self.multiply([self.power(determinant, -ONE), matrix.adjugate(method="laplace")])

    def apply(self, function: type, arguments: list[Value]) -> Value:
        if function is Choose:
            return choose(self, *arguments)
        if (value := at_edge(self, function, arguments)) is not None:
            return value
        x = arguments[-1]
        if function is exp or function is log:
            return self._exp(x) if function is exp else self._log(x)
        if function is Abs:
            return self.multiply([fmpq(self.sign(x) or 0), x])
        if function in (sympy.floor, sympy.ceiling):
            nearest = fmpq((arb(approximate(x, {}, 64)).mid().fmpq() + _HALF).floor())
            side = self.compare(x, nearest)
            return nearest + side if side == (1 if function is sympy.ceiling else -1) else nearest
        reductions: dict[type, Any] = {
            Gamma: _gamma,
            Digamma: _digamma,
            GammaP: _gamma_p,
            GammaQ: _gamma_q,
            BetaI: _beta_i,
        }
        reduction = reductions.get(function) if all(type(own) is fmpq for own in arguments) else None
        if reduction and (value := reduction(self, *arguments)) is not None:
            return value
        return from_expr(function(*map(to_expr, arguments)))

    def _exp(self, value: Value) -> Value:
        powers, rest = [], []
        for term in Add.make_args(to_expr(value)):
            logs = [factor for factor in Mul.make_args(term) if isinstance(factor, log)]
            if len(logs) == 1:
                powers.append(self.power(from_expr(logs[0].args[0]), from_expr(term / logs[0])))
            else:
                rest.append(term)
        return self.multiply([*powers, from_expr(exp(Add(*rest)))])

    def _log(self, value: Value) -> Value:
        terms, rest = [], []
        for factor in Mul.make_args(to_expr(value)):
            base, power = factor.as_base_exp()
            base = base.args[0] if _is_held(base) else base
            if base is S.Exp1:
                terms.append(power)
            elif not factor.is_Rational and (base is pi or (base.is_Rational and base > 0)):
                terms.append(power * log(base))
            else:
                rest.append(factor)
        left = Mul(*rest)
        if not contains(left, Binder) and (sign := self.sign(from_expr(left))) != 1:
            return at_edge(self, log, [fmpq(-1 if sign is None else sign)])
        return from_expr(Add(*terms, log(left) if left.is_Rational else log(left, evaluate=False)))


def _grows(part: Expr) -> bool:
    if part.is_Pow:
        return not (part.exp.is_Integer and part.exp > 0)
    return isinstance(part, (sympy.Function, Gamma, Factorial, Choose))


def _is_held(base: Expr) -> bool:
    return isinstance(base, Times) and len(base.args) == 1 and base.args[0].is_Rational


def _released(base: Expr) -> Value:
    return from_expr(base.args[0])


def _reduced(x: fmpq) -> tuple[fmpq, int]:
    """The number as a part in (0, 1] and a whole number."""
    steps = x.ceil() - 1
    return x - steps, int(steps)


def _gamma(arithmetic: Arithmetic, x: fmpq) -> Value | None:
    part, steps = _reduced(x)
    if abs(steps) > MAX_FACTORIAL or abs(steps) * (x.height_bits() - 1) > 2 * MAX_BITS:
        return None
    start = ONE if part == 1 else sympy.sqrt(pi) if part == _HALF else Gamma(to_expr(part))
    return arithmetic.multiply([rising(part, steps), start])


def _digamma(arithmetic: Arithmetic, x: fmpq) -> Value | None:
    part, steps = _reduced(x)
    if not 0 <= steps <= MAX_RECURRENCE:
        return None
    return arithmetic.add([Digamma(to_expr(part)), *(1 / (part + step) for step in range(steps))])


def _gamma_q(arithmetic: Arithmetic, a: fmpq, x: fmpq) -> Value | None:
    if a == _HALF:
        return arithmetic.apply(sympy.erfc, [arithmetic.power(x, _HALF)])
    if not is_whole(a) or not 0 < a <= MAX_RECURRENCE:
        return None
    series = arithmetic.add([x**k / rising(ONE, k) for k in range(int(a.p))])
    return arithmetic.multiply([series, exp(-to_expr(x))])


def _gamma_p(arithmetic: Arithmetic, a: fmpq, x: fmpq) -> Value | None:
    upper = _gamma_q(arithmetic, a, x)
    return None if upper is None else arithmetic.subtract(ONE, upper)


def _beta_i(arithmetic: Arithmetic, a: fmpq, b: fmpq, x: fmpq) -> Value | None:
    if a == b and x == _HALF:
        return _HALF
    if a == b == _HALF:
        return from_expr(2 * sympy.atan(to_expr(arithmetic.power(x / (1 - x), _HALF))) / pi)
    if is_whole(a) and (not is_whole(b) or a < b):
        reflected = _beta_i(arithmetic, b, a, 1 - x)
        return None if reflected is None else arithmetic.subtract(ONE, reflected)
    if not is_whole(b) or not 0 < b <= MAX_FACTORIAL or (a + b) * x.height_bits() > MAX_BITS:
        return None
    series = ONE
    for j in range(int(b.p) - 1, 0, -1):
        series = 1 + series * ((a + j - 1) * (1 - x) / j)
    return arithmetic.multiply([series, arithmetic.power(x, a)])

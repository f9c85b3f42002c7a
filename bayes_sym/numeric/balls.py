"""Ball arithmetic, on Arb: every result carries a bound on its error."""

import math
import operator
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, reduce

import sympy
from flint import acb, arb, arb_mat, ctx, fmpq
from sympy import Expr, S

from bayes_sym.algebra import nodes
from bayes_sym.algebra.traversal import CACHE_SIZE, free, walk
from bayes_sym.numeric.arithmetic import (
    INFINITY,
    MATRICES,
    MINUS_INFINITY,
    ZERO,
    Arithmetic,
    Limit,
    Undefined,
    is_infinite,
    is_whole,
)
from bayes_sym.numeric.evaluator import Evaluator
from bayes_sym.numeric.limits import solve_limit
from bayes_sym.numeric.special import at_edge, choose, incomplete_beta, incomplete_gamma
from bayes_sym.numeric.values import Value, Values
from bayes_sym.syntax.source import BayesSymError

MAX_EXTRA_BITS = 8192
"""How much cancellation is outrun by raising the precision."""
MAX_EXTRA_BITS_BY_QUADRATURE = 200
GUARD_BITS = 24
MAX_NESTING = 3
DEEPEST_BITS = 24
"""The precision of a formula with `MAX_NESTING` integrals inside each other."""

_CONSTANTS: dict[Expr, Callable[[], arb]] = {S.Pi: arb.pi, S.Exp1: arb.const_e, S.EulerGamma: arb.const_euler}
_FUNCTIONS: dict[type, Callable[..., arb]] = {
    **{
        getattr(sympy, name): getattr(arb, name)
        for name in ["exp", "log", "erf", "erfc", "sin", "cos", "tan", "asin", "acos", "atan"]
    },
    **{
        getattr(sympy, name): getattr(arb, name)
        for name in ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erfinv"]
    },
    sympy.floor: arb.floor,
    sympy.ceiling: arb.ceil,
    nodes.Abs: lambda x: abs(x).nonnegative_part(),
    nodes.Gamma: arb.gamma,
    nodes.Digamma: arb.digamma,
    sympy.polygamma: lambda order, x: acb(x).polygamma(acb(order)).real,
    nodes.GammaP: lambda a, x: incomplete_gamma(a, x, upper=False),
    nodes.GammaQ: lambda a, x: incomplete_gamma(a, x, upper=True),
    nodes.BetaI: incomplete_beta,
}

_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    _renew = _lock._at_fork_reinit  # type: ignore[attr-defined]
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_renew)


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Arb's precision is shared by all threads, so they take turns."""
    with _lock, ctx.workprec(bits):
        yield


def to_ball(value: Value) -> arb:
    if is_infinite(value):
        return arb.pos_inf() if value is INFINITY else arb.neg_inf()
    if not isinstance(value, (arb, fmpq)):
        raise BayesSymError("a label, a list or a truth value stands where a number is needed")
    return arb(value)


class Balls(Arithmetic):
    max_bits = 1 << 11

    def constant(self, expr: Expr) -> Value:
        if expr not in _CONSTANTS:
            raise Undefined(f"{expr} is not a real number")
        return _CONSTANTS[expr]()

    def apply(self, function: type, arguments: list[Value]) -> Value:
        if function is nodes.Choose:
            return choose(self, *arguments)
        if (value := at_edge(self, function, arguments)) is not None:
            return value
        if function not in _FUNCTIONS:
            raise BayesSymError(f"{function.__name__} cannot be evaluated")
        ball = _FUNCTIONS[function](*map(to_ball, arguments))
        whole = ball.unique_fmpz() if function in (sympy.floor, sympy.ceiling) and ball.is_exact() else None
        return ball if whole is None else fmpq(whole)

    def limit(self, limit: Limit) -> Value:
        return solve_limit(limit, self)

    def either(self, values: list[Value]) -> Value:
        if not all(isinstance(value, (arb, fmpq)) for value in values):
            return arb.nan()
        return reduce(arb.union, map(arb, values))

    def _sign(self, value: Value) -> int | None:
        return 1 if value > 0 else -1 if value < 0 else 0 if value.is_zero() else None

    def add(self, values: list[Value]) -> Value:
        return reduce(operator.add, values) if _plain(values) else super().add(values)

    def multiply(self, values: list[Value]) -> Value:
        if _plain(values) and (product := reduce(operator.mul, values)).is_finite():
            return ZERO if product.is_zero() else product
        return super().multiply(values)

    def _add(self, values: list[Value]) -> Value:
        return reduce(operator.add, values)

    def _multiply(self, values: list[Value]) -> Value:
        return reduce(operator.mul, values)

    def _power(self, base: Value, exponent: Value) -> Value:
        base = arb(base)
        if base > 0:
            return base**exponent
        if base.is_zero():
            return self.power(ZERO, exponent)
        if base < 0:
            if not arb(exponent).contains_integer():
                raise Undefined("the formula takes a root of a negative number at these values")
            return base**exponent
        if not exponent > 0:
            return arb.nan()
        # Arb gives up on the power of a ball that holds 0.
        reach = base.abs_upper() ** exponent
        return reach.union(-reach if is_whole(exponent) and exponent.p % 2 else arb(0))

    def _matrix(self, rows: list[list[Value]]) -> Value:
        return arb_mat([[to_ball(entry) for entry in row] for row in rows])

    def _inverse(self, matrix: Value) -> Value:
        return matrix.inv(nonstop=True)


def _plain(values: list[Value]) -> bool:
    kinds = set(map(type, values))
    return arb in kinds and kinds <= {arb, fmpq}


BALLS = Balls()


def _settled(value: Value, bits: int) -> bool:
    if isinstance(value, (tuple, *MATRICES)):
        return all(_settled(part, bits) for part in (value if isinstance(value, tuple) else value.entries()))
    return value.rel_accuracy_bits() >= bits if isinstance(value, arb) else value is not None


@lru_cache(CACHE_SIZE)
def _depth(expr: Expr, around: frozenset[Expr] = frozenset()) -> int:
    """How deep the integrals lie that are computed anew for each point of the one around them."""
    if not isinstance(expr, nodes.Integral):
        return max((_depth(part, around) for part in expr.args), default=0)
    return (not around or bool(around & free(expr))) + _depth(expr.body, around | {expr.index})


def approximate(expr: Expr, values: Values, bits: int) -> Value:
    """The value with this many right bits, if a higher precision gives them. A ball round 0 never has any."""
    slow = any(
        isinstance(p, nodes.Integral) or INFINITY in p.args or MINUS_INFINITY in p.args for p in walk(expr)
    )
    extra, most = GUARD_BITS, MAX_EXTRA_BITS_BY_QUADRATURE if slow else MAX_EXTRA_BITS
    if slow and (depth := _depth(expr)) >= MAX_NESTING:
        if depth > MAX_NESTING:
            raise BayesSymError(
                f"more than {MAX_NESTING} integrals are nested, which takes too long to evaluate"
            )
        bits, most = min(bits, DEEPEST_BITS), extra
    while True:
        with precision(bits + extra):
            value = Evaluator(BALLS, values)(expr)
        extra *= 4 if not slow else 2
        if _settled(value, bits) or extra > most:
            return value


def bits_for(digits: int) -> int:
    return math.ceil(digits * math.log2(10)) + 4

"""The sign of a formula for all large values of a variable, with proof.

Beyond a start, each part of the formula is enclosed by a sum of balls times `e^(r y) · y^p · (log y)^q`.
"""

from functools import reduce

from flint import arb, fmpq
from sympy import Expr, S, Symbol, cos, exp, log, sin

from bayes_sym.algebra.nodes import Binder, Gamma
from bayes_sym.algebra.traversal import free
from bayes_sym.numeric.arithmetic import ONE, ZERO, Undefined, is_zero
from bayes_sym.numeric.balls import BALLS
from bayes_sym.numeric.evaluator import Evaluator
from bayes_sym.numeric.roots import sign_of
from bayes_sym.numeric.values import Value

Order = tuple[Value, ...]
"""`(r, p, q)`. The greater of two, as tuples, grows faster."""
Series = dict[Order, Value]

_CONSTANT, _LOG, _LINEAR = (ZERO, ZERO, ZERO), (ZERO, ZERO, ONE), (ZERO, ONE, ZERO)
_MAX_EXPANDED = 8
_DAMPING = fmpq(64)


class _Unbounded(Exception):
    """No enclosure was found from this start."""


def sign_beyond(expr: Expr, variable: Symbol, start: int) -> int:
    """The sign for every value from the start on, which is 16 or more. 0 if it cannot be shown."""
    try:
        tail = _Tail(variable, arb(start))
        return sign_of(tail.leading(tail.series(expr))[1])
    except _Unbounded, Undefined:
        return 0


def _sum(*parts: Series) -> Series:
    total: Series = {}
    for part in parts:
        for order, weight in part.items():
            total[order] = total.get(order, ZERO) + weight
    return {order: weight for order, weight in total.items() if not is_zero(weight)}


def _product(left: Series, right: Series) -> Series:
    pairs = ((a, b) for a in left for b in right)
    return _sum(*({tuple(i + j for i, j in zip(a, b, strict=True)): left[a] * right[b]} for a, b in pairs))


def _up_to(bound: arb) -> arb:
    return arb(0).union(bound)


class _Tail:
    def __init__(self, variable: Symbol, start: arb) -> None:
        self._variable, self._start, self._constant = variable, start, Evaluator(BALLS, {})

    def series(self, expr: Expr) -> Series:
        if self._variable not in free(expr):
            return _sum({_CONSTANT: self._constant(expr)})
        if expr == self._variable:
            return {_LINEAR: ONE}
        if expr.is_Add or expr.is_Mul:
            return reduce(_sum if expr.is_Add else _product, map(self.series, expr.args))
        if expr.is_Pow:
            return self._power(*expr.args)
        if isinstance(expr, log):
            return self._log(expr.args[0])
        if isinstance(expr, exp):
            return self._exp(self.series(expr.args[0]))
        if isinstance(expr, Binder) or not expr.is_commutative:
            raise _Unbounded
        try:
            return {_CONSTANT: BALLS.apply(type(expr), [self._range(self.series(own)) for own in expr.args])}
        except _Unbounded:
            if isinstance(expr, (sin, cos)):
                return {_CONSTANT: arb(0, 1)}
            raise

    def leading(self, series: Series) -> tuple[Order, Value]:
        """The order that dominates, with a weight that takes in the others."""
        top = max(series, default=_CONSTANT)
        return top, self._range(_product(series, {tuple(-own for own in top): ONE}))

    def _range(self, series: Series) -> Value:
        return sum(
            (w if order == _CONSTANT else w * _up_to(self._peak(order)) for order, w in series.items()), ZERO
        )

    def _peak(self, order: Order) -> Value:
        """The value at the start, of an order that only falls from there."""
        (r, p, q), y = order, self._start
        growth = max(q, ZERO) / y.log()
        if not (r + (max(p, ZERO) + growth) / y < 0 if r else p + growth < 0 if p else q < 0):
            raise _Unbounded
        return (r * y + p * y.log() + q * y.log().log()).exp()

    def _power(self, base: Expr, exponent: Expr) -> Series:
        if exponent.is_Integer and 0 < exponent <= _MAX_EXPANDED:
            return reduce(_product, [self.series(base)] * int(exponent))
        if not exponent.is_Rational:
            return self._exp(_product(self.series(exponent), self._log(base)))
        (order, weight), power = self.leading(self.series(base)), self._constant(exponent)
        return {tuple(power * own for own in order): BALLS.power(weight, power)}

    def _log(self, argument: Expr) -> Series:
        if isinstance(argument, Gamma) and max(self.series(z := argument.args[0])) > _CONSTANT:
            # Stirling's formula is short of the truth by less than 1 / (12 z).
            rest = (2 * arb.pi()).log() / 2 + _up_to(self._range(self.series(1 / z)) / 12)
            return _sum(self.series((z - S.Half) * log(z, evaluate=False) - z), {_CONSTANT: rest})
        series = self.series(argument)
        r, p, q = top = max(series, default=_CONSTANT)
        if not series.get(top, ZERO) > 0:
            raise _Unbounded
        # By the mean value theorem, log(1 + e) is e / (1 + some part of e).
        lesser = {order: weight for order, weight in series.items() if order != top}
        excess = _product(lesser, {(-r, -p, -q): 1 / series[top]})
        slower = q * _up_to(self._start.log().log() / self._start.log()) if q else ZERO
        main = {_LINEAR: r, _LOG: p + slower, _CONSTANT: BALLS.apply(log, [series[top]])}
        return _sum(main, _product(excess, {_CONSTANT: 1 / (1 + _up_to(self._range(excess)))}))

    def _exp(self, series: Series) -> Series:
        rates = {order: series.get(order, ZERO) for order in (_LINEAR, _LOG)}
        rest = {order: weight for order, weight in series.items() if order not in rates}
        if all(type(rate) is fmpq for rate in rates.values()) and max(rest, default=_CONSTANT) <= _CONSTANT:
            return {(*rates.values(), ZERO): arb(self._range(rest)).exp()}
        # What falls faster than any power is bounded by a high one, which outweighs the factors beside it.
        damping = _DAMPING if max(series) > _LOG else ZERO
        order, weight = self.leading(_sum(series, {_LOG: damping}))
        if not weight < 0:
            raise _Unbounded
        bound = (arb(weight).upper() / self._peak(tuple(-own for own in order))).exp()
        return {(ZERO, -damping, ZERO): _up_to(bound)}

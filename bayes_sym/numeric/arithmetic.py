"""What every kind of number shares: rationals, infinities and matrices.

A computation stays in flint's rationals for as long as it can. A kind of number says what lies beyond them.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from flint import arb_mat, fmpq, fmpq_mat
from sympy import Expr, MatrixBase, S, ceiling, floor

from bayes_sym.algebra.nodes import Binder, Label
from bayes_sym.numeric.values import Value, Values
from bayes_sym.syntax.source import BayesSymError

MAX_BITS = 1 << 18
"""The largest power that is multiplied out: about 80,000 digits."""
MAX_ENTRIES = 4_000_000
"""The largest matrix."""

ZERO, ONE = fmpq(0), fmpq(1)
INFINITY, MINUS_INFINITY = S.Infinity, S.NegativeInfinity
MATRICES = (fmpq_mat, arb_mat, MatrixBase)


class Undefined(BayesSymError):
    """The formula has no value at these values."""


class DivisionByZero(Undefined):
    def __init__(self, message: str = "the formula divides by zero at these values") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Limit:
    """An integral, a root or an endless sum, at the current values of the indices around it."""

    node: Binder
    low: Value
    high: Value
    function: Callable[[Expr], Callable[[Value], Value]]
    """Makes an expression a function of the node's index."""
    values: Values


def is_infinite(value: Value) -> bool:
    return value is INFINITY or value is MINUS_INFINITY


def is_zero(value: Value) -> bool:
    return type(value) is fmpq and not value


def is_whole(value: Value) -> bool:
    return type(value) is fmpq and value.q == 1


def fold(operation: Callable[[Any, Any], Any], values: Sequence[Any]) -> Any:
    """Reduce by halves, so that long numbers meet only near the end."""
    if len(values) <= 16:
        return reduce(operation, values)
    middle = len(values) // 2
    return operation(fold(operation, values[:middle]), fold(operation, values[middle:]))


def dimensions(matrix: Value) -> tuple[int, int]:
    return (matrix.rows, matrix.cols) if isinstance(matrix, MatrixBase) else (matrix.nrows(), matrix.ncols())


class Arithmetic(ABC):
    max_bits = MAX_BITS

    @abstractmethod
    def constant(self, expr: Expr) -> Value: ...

    @abstractmethod
    def apply(self, function: type, arguments: list[Value]) -> Value: ...

    @abstractmethod
    def limit(self, limit: Limit) -> Value: ...

    def writes_out(self, node: Binder, count: int) -> bool:
        """Whether so many members are computed one by one. If not, the node goes to `limit`."""
        return True

    @abstractmethod
    def either(self, values: list[Value]) -> Value:
        """One of these values, when a condition cannot be decided."""

    @abstractmethod
    def _sign(self, value: Value) -> int | None: ...

    @abstractmethod
    def _add(self, values: list[Value]) -> Value: ...

    @abstractmethod
    def _multiply(self, values: list[Value]) -> Value: ...

    @abstractmethod
    def _power(self, base: Value, exponent: Value) -> Value: ...

    @abstractmethod
    def _matrix(self, rows: list[list[Value]]) -> Value: ...

    @abstractmethod
    def _inverse(self, matrix: Value) -> Value: ...

    def _own(self, value: Value) -> Value:
        """What a matrix of this kind gave, as a value."""
        return value

    # Scalars

    def sign(self, value: Value) -> int | None:
        if type(value) is fmpq:
            return (value > 0) - (value < 0)
        if is_infinite(value):
            return 1 if value is INFINITY else -1
        return self._sign(_number(value))

    def compare(self, left: Value, right: Value) -> int | None:
        """The sign of `left - right`."""
        if type(left) is fmpq and type(right) is fmpq:
            return (left > right) - (left < right)
        return 0 if left is right and is_infinite(left) else self.sign(self.subtract(left, right))

    def subtract(self, left: Value, right: Value) -> Value:
        return self.add([left, self.multiply([-ONE, right])])

    def add(self, values: list[Value]) -> Value:
        kinds = set(map(type, values))
        if kinds <= {fmpq}:
            return fold(operator.add, values) if values else ZERO
        if any(issubclass(kind, MATRICES) for kind in kinds):
            return self._add_matrices(values)
        if infinite := {value for value in map(_number, values) if is_infinite(value)}:
            if len(infinite) > 1:
                raise Undefined("the formula takes infinity from infinity at these values")
            return infinite.pop()
        return self._add(values)

    def multiply(self, values: list[Value]) -> Value:
        """Zero times infinity is zero, as in `0 log 0`."""
        kinds = set(map(type, values))
        if kinds <= {fmpq}:
            return fold(operator.mul, values) if values else ONE
        if any(issubclass(kind, MATRICES) for kind in kinds):
            return self._multiply_matrices(values)
        if any(map(is_zero, values)):
            return ZERO
        if any(map(is_infinite, map(_number, values))):
            signs = [self.sign(value) for value in values]
            if None in signs:
                return self.either([MINUS_INFINITY, INFINITY])
            return ZERO if 0 in signs else MINUS_INFINITY if signs.count(-1) % 2 else INFINITY
        return self._multiply(values)

    def power(self, base: Value, exponent: Value) -> Value:
        if isinstance(base, MATRICES):
            return self._matrix_power(base, exponent)
        if is_zero(exponent) or (type(base) is fmpq and base == 1):
            return ONE
        if is_zero(base) or is_infinite(base):
            return self._extreme_power(base, exponent)
        if is_infinite(exponent):
            return self._endless_power(base, exponent)
        if type(base) is fmpq and is_whole(exponent):
            if base == -1:
                return base ** int(exponent.p % 2)
            if abs(exponent.p) <= 2 or base.height_bits() * abs(exponent.p) <= self.max_bits:
                return base ** int(exponent.p)
        return self._power(_number(base), _number(exponent))

    def _endless_power(self, base: Value, exponent: Value) -> Value:
        side = self.compare(base, ONE)
        if side is None or self.sign(base) != 1:
            return self.either([ZERO, INFINITY])
        return ONE if side == 0 else INFINITY if side == self.sign(exponent) else ZERO

    def _extreme_power(self, base: Value, exponent: Value) -> Value:
        sign = self.sign(exponent)
        if sign is None:
            return self.either([ZERO, INFINITY])
        if sign < 0 and is_zero(base):
            raise DivisionByZero
        if sign <= 0:
            return ZERO if sign else ONE
        return INFINITY if base is MINUS_INFINITY and is_whole(exponent) and exponent.p % 2 == 0 else base

    def rounded(self, value: Value, side: int) -> Value:
        """The next whole number up, for side 1, or down."""
        whole = self.apply(ceiling if side > 0 else floor, [value])
        if not is_whole(whole):
            raise Undefined("cannot tell where a range of whole numbers ends")
        return whole

    def extreme(self, values: Iterable[Value], side: int) -> Value:
        """The greatest value for side 1, the least for -1."""
        best = [MINUS_INFINITY if side > 0 else INFINITY]
        for value in values:
            signs = [self.compare(value, rival) for rival in best]
            if all(sign in (side, None) for sign in signs):
                best = [value, *(rival for rival, sign in zip(best, signs, strict=True) if sign is None)]
        return best[0] if len(best) == 1 else self.either(best)

    # Matrices. A scalar in a matrix's place is that multiple of the identity.

    def matrix(self, rows: list[list[Value]]) -> Value:
        if all(set(map(type, row)) <= {fmpq} for row in rows):
            return fmpq_mat(rows) if rows else fmpq_mat(0, 1)
        return self._matrix(rows)

    def zeros(self, height: int, width: int) -> Value:
        if height * width > MAX_ENTRIES:
            raise BayesSymError(f"a {height} × {width} matrix has more than {MAX_ENTRIES:,} entries")
        return fmpq_mat(height, width)

    def diagonal(self, entries: list[Value]) -> Value:
        rows = self.zeros(len(entries), len(entries)).tolist()
        for position, entry in enumerate(entries):
            rows[position][position] = entry
        return self.matrix(rows)

    def rows(self, matrix: Value) -> list[list[Value]]:
        if isinstance(matrix, MatrixBase):
            return [[self._own(entry) for entry in row] for row in matrix.tolist()]
        return matrix.tolist() if isinstance(matrix, MATRICES) else [[matrix]]

    def entry(self, matrix: Value, row: int, column: int) -> Value:
        return self._own(matrix[row, column])

    def transpose(self, matrix: Value) -> Value:
        return matrix.transpose() if isinstance(matrix, MATRICES) else matrix

    def trace(self, matrix: Value) -> Value:
        return self.add([row[position] for position, row in enumerate(self.rows(_square(matrix)))])

    def determinant(self, matrix: Value) -> Value:
        return self._own(_square(matrix).det()) if isinstance(matrix, MATRICES) else matrix

    def inverse(self, matrix: Value) -> Value:
        if not isinstance(matrix, MATRICES):
            return self.power(matrix, -ONE)
        try:
            return matrix.inv() if type(_square(matrix)) is fmpq_mat else self._inverse(matrix)
        except ZeroDivisionError:
            raise DivisionByZero("the formula inverts a singular matrix at these values") from None

    def _alike(self, matrices: list[Value]) -> list[Value]:
        if len(set(map(type, matrices))) == 1:
            return matrices
        return [self._matrix(own.tolist()) if type(own) is fmpq_mat else own for own in matrices]

    def _add_matrices(self, values: list[Value]) -> Value:
        sizes = {dimensions(value) for value in values if isinstance(value, MATRICES)}
        if len(sizes) > 1:
            raise BayesSymError(
                "cannot add matrices of sizes {} × {} and {} × {}".format(*min(sizes), *max(sizes))
            )
        height, _ = sizes.pop()
        kept = [
            v if isinstance(v, MATRICES) else self.diagonal([v] * height) for v in values if not is_zero(v)
        ]
        total = fold(operator.add, self._alike(kept))
        # Irrational entries may have cancelled.
        return self.matrix(self.rows(total)) if isinstance(total, MatrixBase) else total

    def _multiply_matrices(self, values: list[Value]) -> Value:
        scalars = [value for value in values if not isinstance(value, MATRICES)]
        matrices = self._alike([value for value in values if isinstance(value, MATRICES)])
        while len(matrices) > 1:
            # The cheapest product first: `Φᵀ (Φ w)` never builds `Φ Φᵀ`.
            sizes = [dimensions(matrix) for matrix in matrices]
            at = min(range(len(sizes) - 1), key=lambda i: sizes[i][0] * sizes[i + 1][1])
            if sizes[at][1] == sizes[at + 1][0]:
                matrices[at : at + 2] = [matrices[at] * matrices[at + 1]]
            elif (1, 1) in sizes:
                scalars.append(self.entry(matrices.pop(sizes.index((1, 1))), 0, 0))
            else:
                raise BayesSymError("cannot multiply {} × {} by {} × {}".format(*sizes[at], *sizes[at + 1]))
        scale, matrix = self.multiply(scalars), matrices[0]
        if type(scale) is fmpq and type(matrix) is fmpq_mat:
            return matrix * scale if scalars else matrix
        return self.matrix([[self.multiply([scale, entry]) for entry in row] for row in self.rows(matrix)])

    def _matrix_power(self, matrix: Value, exponent: Value) -> Value:
        if dimensions(matrix) == (1, 1):
            return self.matrix([[self.power(self.entry(matrix, 0, 0), exponent)]])
        if not is_whole(exponent) or abs(exponent.p) > self.max_bits:
            raise BayesSymError(f"a matrix cannot be raised to the power {exponent}")
        result, square = self.diagonal([ONE] * dimensions(matrix)[0]), matrix
        for bit in bin(abs(int(exponent.p)))[2:]:
            result = self.multiply([result, result, square] if bit == "1" else [result, result])
        return result if exponent > 0 else self.inverse(result)


def _number(value: Value) -> Value:
    if isinstance(value, Label):
        raise BayesSymError(f"the label {value.name} stands where a number is needed")
    if value is None or isinstance(value, (bool, tuple, *MATRICES)):
        raise BayesSymError("a list or a truth value stands where a number is needed")
    return value


def _square(matrix: Value) -> Value:
    if isinstance(matrix, MATRICES) and len(set(dimensions(matrix))) > 1:
        raise BayesSymError("a {} × {} matrix is not square".format(*dimensions(matrix)))
    return matrix

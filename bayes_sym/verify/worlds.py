"""Values for what a claim leaves unspecified: a joint distribution, a function, the measure of an integral.

A claim that holds for every `p` holds for a random one. The joint distribution here is a mixture of a few
products, so that any marginal is got by leaving factors out, and a single product makes all the variables
independent.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, lru_cache
from math import prod
from operator import mul
from typing import Any

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat
from sympy import Expr, S, Tuple

from bayes_sym.algebra import nodes
from bayes_sym.algebra.nodes import Applied, Binder, Label, shape
from bayes_sym.algebra.traversal import contains, walk
from bayes_sym.families.family import DIMENSION, Distribution, Family
from bayes_sym.numeric.arithmetic import (
    INFINITY,
    MATRICES,
    ONE,
    ZERO,
    Undefined,
    dimensions,
    is_infinite,
    is_zero,
)
from bayes_sym.numeric.balls import Balls, to_ball
from bayes_sym.numeric.evaluator import Cell, Evaluator, Scope, Thunk
from bayes_sym.numeric.values import Listing, Value, Values
from bayes_sym.verify.nodes import (
    Approach,
    Blocks,
    Joint,
    Ones,
    Outcome,
    Rounded,
    Slope,
    Solution,
    Surd,
    Tally,
    is_series,
)
from bayes_sym.verify.points import chance

_COMPONENTS = 3
_NODES = 3
_STEP = fmpq(1, 2**64)
_SLOPE_ERROR = fmpq(1, 2**110)
_PLATE_LENGTH = 9
_LAST_TERMS = {S.Infinity: S(8), S.NegativeInfinity: S(-4)}
_MAX_VALUES = 100


@dataclass(frozen=True)
class World:
    generic: bool = False
    """Take each integral or series as a weighted sum of a few points, to test it for any measure."""
    independent: bool = False
    """All variables are independent, and the values of a finite one are equally likely."""


@lru_cache(1 << 12)
def _weights(seed: int, key: Hashable, count: int) -> list[fmpq]:
    return [chance(seed, key, position) for position in range(count + 1)]


@lru_cache(1 << 8)
def _grid(seed: int, height: int, width: int) -> list[Value]:
    """Matrices to sum over. The square ones are positive definite."""
    cells = [sorted((i, j)) if height == width else [i, j] for i in range(height) for j in range(width)]
    return [
        fmpq_mat(height, width, [chance(seed, node, i, j) + height * (i == j < width > 1) for i, j in cells])
        for node in range(_NODES)
    ]


@cache
def _template(family: Family, keywords: tuple[str, ...]) -> tuple[list[Expr], Expr]:
    arguments = {name: family.keywords[name] for name in keywords}
    return [DIMENSION, family.point, *arguments.values()], family(family.point, arguments).definition


class WorldEvaluator(Evaluator):
    def __init__(
        self, arithmetic: Balls, values: Values, world: World, seed: int, notes: bool = False
    ) -> None:
        self._point = dict(values)
        super().__init__(arithmetic, self._point)
        self.world, self.seed, self.notes = world, seed, notes
        self.looked: dict[Expr, set[tuple[int, ...]]] = {}
        """With `notes`, the indices at which each family was looked up."""
        self._slopes = 0
        self._masses: dict[Hashable, tuple[Value, list[Value]]] = {}
        self._totals: dict[Hashable, list[Value]] = {}

    def admit(self, point: Values) -> bool:
        """Take a point's values in, unless one differs from a value that is here already."""
        for symbol, value in point.items():
            own = self._point.get(symbol, value)
            if own is not value and not (type(own) is fmpq is type(value) and own == value):
                return False
        self._point.update(point)
        return True

    def _compile(self, expr: Expr, scope: Scope) -> Thunk:
        match expr:
            case Joint():
                return self._joint(expr, scope)
            case Distribution() if self.world.generic or not scope:
                return self._density(expr, scope)
            case Ones():
                zeros = self._part(nodes.Zeros(*expr.args), scope)
                return lambda: fmpq_mat([[entry + 1 for entry in row] for row in zeros().tolist()])
            case Surd():
                square = self._part(expr.args[0], scope)
                return lambda: _surd(arb_mat(square()))
            case Blocks():
                cells = self._part(Tuple(*expr.args), scope)
                return lambda: self._joined(cells())
            case Applied():
                arguments = self._part(Tuple(*expr.subjects, *expr.given), scope)
                return lambda: self._smooth(expr.name, arguments())
            case Outcome():
                return self._part(Tuple(*expr.args), scope)
            case Rounded():
                value, error = (self._part(part, scope) for part in expr.args)
                return lambda: arb(value()) + arb(0, 1) * error()
            case Tally() | nodes.Integral() if self.world.generic or isinstance(expr, Tally):
                return self._weighted(expr, scope)
            case nodes.Sum() if self.world.generic and is_series(expr):
                ends = (_LAST_TERMS.get(end, end) for end in expr.plate[1:])
                return self._part(nodes.Sum(expr.body, expr.index, *ends), scope)
            case Slope():
                return self._slope(expr, scope)
            case Solution():
                return self._solution(expr, scope)
            case Approach():
                return self._approach(expr, scope)
        return super()._compile(expr, scope)

    def _body(self, expr: Binder, scope: Scope) -> Callable[[Value], Value]:
        cell = Cell()
        body = self._part(
            expr.body, {**{s: c for s, c in scope.items() if s != expr.index}, expr.index: cell}
        )

        def at(value: Value) -> Value:
            cell.value = value
            return body()

        return at

    def _density(self, expr: Distribution, scope: Scope) -> Thunk:
        """The family's own formula is compiled: building one with these arguments takes far longer."""
        symbols, formula = _template(expr.family, tuple(expr.arguments))
        density, arguments = self.function(formula, symbols), self._part(Tuple(*expr.args[2:]), scope)

        def at() -> Value:
            values = arguments()
            size = next((dimensions(own)[0] for own in values if isinstance(own, MATRICES)), 1)
            return density(fmpq(size), *values)

        return at

    def _smooth(self, key: Any, arguments: Value) -> Value:
        """A function with values between 0 and 1, and no property that a formula could lean on."""
        entries = [chance(own.name) if isinstance(own, Label) else own for own in self._flat(arguments)]
        offset, *weights = _weights(self.seed, key, len(entries))
        numbers = (own if type(own) is fmpq else to_ball(own) for own in entries)
        place = arb(sum(map(mul, weights, numbers, strict=False), offset))
        return ((3 * place).sin() + (place * place / 7).cos() / 2 + 2) / 4

    def _flat(self, value: Value) -> list[Value]:
        if isinstance(value, tuple):
            return [entry for part in value for entry in self._flat(part)]
        return value.entries() if isinstance(value, MATRICES) else [value]

    def _nodes(self, like: Value) -> list[Value]:
        """The values over which a variable is summed."""
        if isinstance(like, MATRICES):
            return _grid(self.seed, *dimensions(like))
        return [chance(self.seed, node) for node in range(_NODES)]

    def _weighted(self, expr: Binder, scope: Scope) -> Thunk:
        arithmetic: Any = self.arithmetic
        body = self._body(expr, scope)
        low, high = self._part(expr.plate.low, scope), self._part(expr.plate.high, scope)
        is_plate = any(
            isinstance(part, nodes.Element) and part.base == expr.index for part in walk(expr.body)
        )
        size = shape(expr.index)
        like = (
            self._part(nodes.Zeros(*size), scope)()
            if size
            else fmpq_mat(_PLATE_LENGTH, 1)
            if is_plate
            else ZERO
        )
        points, has_support = (
            self._nodes(like),
            contains(expr.body, (Distribution, nodes.Cases, nodes.Indicator)),
        )

        def total() -> Value:
            first, last = low(), high()
            if is_infinite(first) and is_infinite(last):
                places, weight = points, chance(self.seed, "line") * arithmetic.compare(last, first)
            elif is_infinite(first) or is_infinite(last):
                end, side = (
                    (first, arithmetic.sign(last)) if is_infinite(last) else (last, arithmetic.sign(first))
                )
                places = [arithmetic.add([end, point * side]) for point in points]
                weight = chance(self.seed, "ray") * arithmetic.compare(last, first)
            else:
                places, weight = [first + point * (last - first) for point in points], (last - first) / _NODES
            values = [body(place) for place in places]
            if has_support and all(map(is_zero, values)):
                raise Undefined("its integrand is zero wherever it was tried")
            return arithmetic.multiply([weight, arithmetic.add(values)])

        return total

    def _joined(self, cells: tuple[tuple[Value, ...], ...]) -> Value:
        sizes = [
            [dimensions(cell) if isinstance(cell, MATRICES) else (1, 1) for cell in row] for row in cells
        ]
        widths = [max(width for _, width in column) for column in zip(*sizes, strict=True)]
        lines: list[list[Value]] = []
        for row, own in zip(cells, sizes, strict=True):
            height = max(own)[0]
            if any(size not in ((1, 1), (height, width)) for size, width in zip(own, widths, strict=True)):
                raise Undefined("the blocks of a matrix do not fit")
            blocks = [
                cell.tolist() if isinstance(cell, MATRICES) else [[cell] * width] * height
                for cell, width in zip(row, widths, strict=True)
            ]
            lines += ([entry for block in blocks for entry in block[line]] for line in range(height))
        return self.arithmetic.matrix(lines)

    def _joint(self, expr: Joint, scope: Scope) -> Thunk:
        outcomes, measure = [self._part(outcome, scope) for outcome in expr.subjects], expr.name
        weights = [chance(self.seed, measure, k) for k in range(1 if self.world.independent else _COMPONENTS)]
        whole = sum(weights)

        def mass() -> Value:
            chances = [self._chances(measure, len(weights), *outcome()) for outcome in outcomes]
            return self.arithmetic.add([prod(own) for own in zip(weights, *chances, strict=True)]) / whole

        return mass

    def _chances(
        self, measure: str, components: int, variable: Value, value: Value, count: fmpq
    ) -> list[Value]:
        """Of one outcome, in each component of the mixture."""
        if self.world.independent and count > 1:
            return [1 / count]
        if type(count) is not fmpq or not 0 <= count <= _MAX_VALUES:
            raise Undefined("cannot tell how many values a variable has")
        # The same object comes again and again, as a loop's or a symbol's value, and hashing it is slow.
        name = (
            measure,
            _named(variable),
            int(count),
            dimensions(value) if isinstance(value, MATRICES) else None,
        )
        if (known := self._masses.get((name, id(value)))) is None:
            if name not in self._totals:
                others = [fmpq(k + 1) for k in range(int(count))] or self._nodes(value)
                weight = ONE if count else chance(self.seed, "line")
                self._totals[name] = [
                    ONE if count == 1 else weight * sum(self._smooth((*name[:2], k), own) for own in others)
                    for k in range(components)
                ]
            masses = [self._smooth((*name[:2], k), value) / own for k, own in enumerate(self._totals[name])]
            known = self._masses[name, id(value)] = value, masses
        return known[1]

    def _slope(self, expr: Slope, scope: Scope) -> Thunk:
        """By central differences, whose error lies far below the digits that are compared."""
        arithmetic, body, where = self.arithmetic, self._body(expr, scope), self._part(expr.plate.low, scope)

        def along(point: Value, step: Value) -> Value:
            self._slopes += 1
            try:
                rise = arithmetic.subtract(
                    body(arithmetic.add([point, step])), body(arithmetic.subtract(point, step))
                )
            finally:
                self._slopes -= 1
            slope = arithmetic.multiply([1 / (2 * _STEP), rise])
            return slope if self._slopes else _blurred(slope, arithmetic, _SLOPE_ERROR)

        def gradient() -> Value:
            if not isinstance(point := where(), MATRICES):
                return along(point, _STEP)
            height, width = dimensions(point)
            steps = [
                fmpq_mat(height, width, [_STEP * (k == at) for k in range(height * width)])
                for at in range(height * width)
            ]
            slopes = [self._flat(along(point, step)) for step in steps]
            if width > 1 and len(slopes[0]) > 1:
                raise Undefined("this derivative has more than two axes")
            return arithmetic.matrix(
                slopes
                if width == 1
                else [[entry for (entry,) in slopes[i * width : (i + 1) * width]] for i in range(height)]
            )

        return gradient

    def _solution(self, expr: Solution, scope: Scope) -> Thunk:
        arithmetic, body = self.arithmetic, self._body(expr, scope)
        zeros = self._part(nodes.Zeros(*expr.index.shape), scope)

        def solution() -> Value:
            height, start = dimensions(zeros())[0], body(zeros())
            units = (fmpq_mat([[int(row == k)] for row in range(height)]) for k in range(height))
            slopes = arithmetic.matrix([self._flat(arithmetic.subtract(start, body(unit))) for unit in units])
            column = arithmetic.matrix([[entry] for entry in self._flat(start)])
            found = arithmetic.multiply([arithmetic.inverse(arithmetic.transpose(slopes)), column])
            if not all(to_ball(entry).contains(0) for entry in self._flat(body(found))):
                raise Undefined("the equation is not linear")
            return found

        return solution

    def _element(self, expr: nodes.Element, scope: Scope) -> Thunk:
        member, looked = super()._element(expr, scope), self.looked.setdefault(expr.base, set())
        indices = [self._part(index, scope) for index in expr.indices]

        def noted() -> Value:
            value = member()
            looked.add(tuple(int(index()) for index in indices))
            return value

        return noted if self.notes else member

    def _approach(self, expr: Approach, scope: Scope) -> Thunk:
        """From the values at two points very near the end, which must be alike."""
        arithmetic, body, where = self.arithmetic, self._body(expr, scope), self._part(expr.plate.low, scope)

        def limit() -> Value:
            end = where()
            if is_infinite(end) and contains(expr.body, (nodes.Element, nodes.Sum, nodes.Product, Applied)):
                raise Undefined("cannot take a limit over data")
            if not is_infinite(end):
                try:
                    if to_ball(value := body(end)).is_finite():
                        return value
                except Undefined:
                    pass
            nearness = (fmpq(2) ** bits for bits in (130, 150))
            near, nearer = (
                body(far * (1 if end is INFINITY else -1) if is_infinite(end) else end + 1 / far)
                for far in nearness
            )
            if is_infinite(nearer) or abs(to_ball(nearer)) > 2 * abs(to_ball(near)) > 2**20:
                return nearer if is_infinite(nearer) else arithmetic.multiply([nearer, INFINITY])
            return to_ball(nearer) + arb(0, 2) * abs(to_ball(nearer) - to_ball(near))

        return limit

    def _datum(self, value: Value) -> Value:
        if isinstance(value, Listing) and len(value.starts) > 2:
            raise Undefined("a plate of matrices stands where one is needed")
        return super()._datum(value)


def _named(variable: Value) -> Any:
    if isinstance(variable, tuple):
        return tuple(map(_named, variable))
    return variable.name if isinstance(variable, Label) else str(variable)


def _surd(square: arb_mat) -> arb_mat:
    """By the iteration of Denman and Beavers, on midpoints."""
    if square.nrows() != square.ncols():
        raise Undefined("this matrix has no square root")
    root, inverse = square.mid(), square**0
    for _ in range(40):
        before = root
        root, inverse = ((a + b.inv(nonstop=True)).mid() / 2 for a, b in ((root, inverse), (inverse, root)))
        if all(abs(gap) < arb(2) ** (20 - ctx.prec) for gap in (root - before).entries()):
            return arb_mat(
                [[entry + arb(0, arb(2) ** (20 - ctx.prec)) for entry in row] for row in root.tolist()]
            )
    raise Undefined("this matrix has no square root")


def _blurred(value: Value, arithmetic: Any, error: fmpq) -> Value:
    if isinstance(value, MATRICES):
        return arithmetic.matrix(
            [[_blurred(entry, arithmetic, error) for entry in row] for row in value.tolist()]
        )
    return to_ball(value) + arb(0, 1) * error * (1 + abs(to_ball(value)))

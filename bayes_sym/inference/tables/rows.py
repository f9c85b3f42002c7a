"""An expression as a function of a table's row: built once, and called for each."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from operator import itemgetter
from typing import Any

from sympy import Dummy, Expr, Mul

from bayes_sym.algebra import nodes
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.inference.tables.table import Row
from bayes_sym.inference.tables.values import (
    ASSOCIATIVE,
    OPERATIONS,
    UNDEFINED,
    Value,
    Values,
    is_symbolic,
    settle,
    to_expr,
    to_value,
)

Function = Callable[[Row], Value]
Getters = Mapping[Expr, Function]


def function(expr: Expr, inputs: Sequence[Expr], fixed: Values | None = None) -> Function:
    """A row lists the inputs' values. A symbol that is neither an input nor fixed stays a symbol."""
    getters = {symbol: _constant(fixed[symbol]) for symbol in free(expr) if symbol in fixed} if fixed else {}
    getters.update({symbol: itemgetter(place) for place, symbol in enumerate(inputs)})
    return _built(expr, getters)


def _constant(value: Value) -> Function:
    return lambda _: value


def _built(expr: Expr, getters: Getters) -> Function:
    if (rule := _RULES.get(type(expr))) is not None:
        return rule(expr, getters)
    if expr.is_Atom:
        return getters.get(expr) or _constant(to_value(expr))
    return _general(expr, getters)


def _parts(exprs: Sequence[Expr], getters: Getters) -> list[Function]:
    return [_built(expr, getters) for expr in exprs]


def _general(expr: Expr, getters: Getters) -> Function:
    own = [symbol for symbol in free(expr) if symbol in getters]
    return lambda row: settle(substitute(expr, {symbol: to_expr(getters[symbol](row)) for symbol in own}))


def _apply(expr: Expr, getters: Getters) -> Function:
    operation: Callable[..., Value] = OPERATIONS.get(type(expr)) or ASSOCIATIVE[type(expr)]
    first, *others = parts = _parts(expr.args, getters)
    if len(parts) == 2:
        (second,) = others
        return lambda row: operation(first(row), second(row))
    if type(expr) in OPERATIONS:
        return lambda row: operation(first(row))
    return lambda row: reduce(operation, [part(row) for part in parts])


def _product(expr: Expr, getters: Getters) -> Function:
    """A zero indicator wins over a factor that is undefined beside it."""
    if not expr.is_commutative:
        return _general(expr, getters)
    product = _apply(expr, getters)
    switches = _parts([part for part in expr.args if isinstance(part, nodes.Indicator)], getters)
    if not switches:
        return product
    return lambda row: 0 if any(switch(row) == 0 for switch in switches) else product(row)


def _connect(expr: Expr, getters: Getters) -> Function:
    operation, settles, parts = (
        ASSOCIATIVE[type(expr)],
        isinstance(expr, nodes.Or),
        _parts(expr.args, getters),
    )
    neutral = not settles

    def truth_at(row: Row) -> Value:
        truth = neutral
        for part in parts:
            if (own := part(row)) is settles:
                return settles
            if own is not neutral:
                truth = operation(truth, own)
        return truth

    return truth_at


def _choice(expr: nodes.Cases, getters: Getters) -> Function:
    pieces = [_parts(piece, getters) for piece in expr.pieces]

    def value_at(row: Row) -> Value:
        undecided: list[Expr] = []
        for condition, value in pieces:
            if (truth := condition(row)) is False:
                continue
            if truth is True:
                return value(row)
            if truth is UNDEFINED:
                return truth
            undecided += truth, to_expr(value(row))
        return nodes.Cases(*undecided) if undecided else 0

    return value_at


def _entry(expr: nodes.Element, getters: Getters) -> Function:
    """Of a list, which is not built anew for each row."""
    base = expr.base.definition if isinstance(expr.base, nodes.Named) else expr.base
    general = _general(expr, getters)
    if not isinstance(base, nodes.Explicit) or (len(expr.indices) == 1 and len(base.args[0]) > 1):
        return general
    indices, listed = _parts(expr.indices, getters), _by_place(base)

    def value_at(row: Row) -> Value:
        place = tuple([index(row) for index in indices])
        if (entry := listed.get((*place, 1)[:2])) is None:
            return general(row) if any(map(is_symbolic, place)) else UNDEFINED
        return _built(entry, getters)(row)

    return value_at


@lru_cache(64)
def _by_place(matrix: nodes.Explicit) -> dict[Row, Expr]:
    return {(i, j): entry for i, row in enumerate(matrix.args, 1) for j, entry in enumerate(row, 1)}


def _look_up(expr: Tabulated, getters: Getters) -> Function:
    point_at = _built(expr.point, getters)
    masses = {to_value(value): _built(mass, getters) for value, mass in expr.masses.items()}

    def mass_at(row: Row) -> Value:
        if (mass := masses.get(point := point_at(row))) is not None:
            return mass(row)
        if not is_symbolic(point):
            return 0
        return Tabulated(
            point, *(to_expr(part) for value, own in masses.items() for part in (value, own(row)))
        )

    return mass_at


def _density(expr: Distribution, getters: Getters) -> Function:
    name, keywords, *arguments = expr.args
    point, *parameters = _parts(arguments, getters)
    if not all(argument.is_commutative for argument in arguments):
        return _of_vectors(expr, getters, point)
    is_valid, density = _declaration(name, keywords)

    def density_at(row: Row) -> Value:
        values = tuple([parameter(row) for parameter in parameters])
        if not is_valid(values) or (own := point(row)) is UNDEFINED:
            return UNDEFINED
        if is_symbolic(own) and free(own):
            return Distribution(name, keywords, own, *map(to_expr, values))
        return density((own, *values))

    return density_at


def _of_vectors(expr: Distribution, getters: Getters, point: Function) -> Function:
    """A mass at a number is written out: `pi[2]`, not `Cat(2 | pi)`."""
    named, written = _general(expr, getters), _general(expr.definition, getters)
    return lambda row: named(row) if is_symbolic(point(row)) else written(row)


@lru_cache
def _declaration(name: nodes.Label, keywords: Expr) -> tuple[Callable[[Row], bool], Function]:
    """Whether a family's arguments may be in range, and its density from the point and the arguments."""
    slots = [Dummy() for _ in range(len(keywords) + 1)]
    blank = Distribution(name, keywords, *slots)
    requires = function(blank.fill(blank.family.requires), slots[1:])

    def is_valid(values: Row) -> bool:
        return not any(value is UNDEFINED for value in values) and requires(values) is not False

    return lru_cache(256)(is_valid), lru_cache(256)(function(blank.definition, slots))


_RULES: dict[type[Expr], Callable[[Any, Getters], Function]] = {
    **dict.fromkeys([*OPERATIONS, *ASSOCIATIVE], _apply),
    Mul: _product,
    nodes.And: _connect,
    nodes.Or: _connect,
    nodes.Cases: _choice,
    nodes.Element: _entry,
    Tabulated: _look_up,
    Distribution: _density,
}

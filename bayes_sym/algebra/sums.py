"""Sums and vectors over a plate: linear, with constants outside and `Σ 1 = N`."""

from sympy import Add, Dummy, Expr, Mul, S, Tuple

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import whole_between
from bayes_sym.algebra.nodes import (
    Array,
    Diag,
    Element,
    Equal,
    Explicit,
    Identity,
    Indicator,
    Plate,
    Sum,
    Transpose,
    Vector,
    Zeros,
    columns,
    rows,
)
from bayes_sym.algebra.rational import expand, order, separate
from bayes_sym.algebra.traversal import element, free, rewrite, substitute, walk

MAX_WRITTEN_OUT = 200
"""The longest sum or product that is written out member by member."""


def members(body: Expr, plate: Plate, limit: int = MAX_WRITTEN_OUT) -> list[Expr] | None:
    """The body at each index, if there are few."""
    if not (plate.low.is_Integer and plate.high.is_Integer) or plate.size > limit:
        return None
    return [substitute(body, {plate.variable: S(i)}) for i in range(plate.low, plate.high + 1)]


def looks_up_list(body: Expr, index: Expr) -> bool:
    return any(
        isinstance(p, Element) and isinstance(p.base, Explicit) and index in p.indices for p in walk(body)
    )


def plate_sum(body: Expr, plate: Plate, facts: Facts) -> Expr:
    """Powers of sums stay as they are, so that `Σ (x - m)²` keeps its form."""
    index = plate.variable
    if index not in free(body):
        return plate.size * body
    if body.is_Add:
        return Add(*(plate_sum(part, plate, facts) for part in body.args))
    scalars, word = body.args_cnc()
    constant, varying = separate(Mul(*scalars), {index})
    holding = [position for position, letter in enumerate(word) if index in free(letter)] or [0, -1]
    before, inside, after = word[: holding[0]], word[holding[0] : holding[-1] + 1], word[holding[-1] + 1 :]
    core = Mul(varying, *inside)
    if core.is_Add or core != body:
        return Mul(constant, *before, plate_sum(core, plate, facts), *after)
    if len(inside) == 1 and isinstance(inside[0], Transpose):
        return Transpose(plate_sum(varying * inside[0].args[0], plate, facts))
    if len(inside) == 1 and isinstance(inside[0], Vector):
        own = Dummy(inside[0].index.name) if inside[0].index in free(body) | {index} else inside[0].index
        along = inside[0].plate._replace(variable=own)
        return vector(plate_sum(varying * element(inside[0], own), plate, facts.inside(along)), along)
    for part in Mul.make_args(varying):
        if isinstance(part, Indicator) and isinstance(test := part.args[0], Equal) and index in test.args:
            value = test.args[test.args[0] == index]
            if index not in free(value) and facts.decide(whole_between(plate.low, value, plate.high)):
                return substitute(substitute(body, {part: S.One}), {index: value})
    if isinstance(body, Sum) and isinstance(body.body, Indicator) and index not in free(body.plate.size):
        inner = plate_sum(body.body, plate, facts.inside(body.plate))
        if not isinstance(inner, Sum):
            return plate_sum(inner, body.plate, facts)
    if looks_up_list(body, index) and (written := members(body, plate)) is not None:
        return Add(*written)
    return Sum(body, *plate)


def with_plain_sums(expr: Expr, facts: Facts) -> Expr:
    """With only monomials left under its sums."""

    def rule(part: Expr) -> Expr:
        return (
            plate_sum(expand(part.body), part.plate, facts)
            if isinstance(part, Sum) and part.is_commutative
            else part
        )

    return rewrite(expr, rule)


def vector(body: Expr, plate: Plate) -> Expr:
    """`[body for index in plate]`, as a combination of the named vectors that it reads."""
    index, parts = plate.variable, []
    for part in Add.make_args(body):
        constant, varying = separate(part, {index})
        is_entry = isinstance(varying, Element) and varying.indices == (index,) and plate.low == 1
        whole = is_entry and not getattr(varying.base, "depth", 0) and not varying.base.is_commutative
        whole = whole and rows(varying.base) == plate.high and index not in free(varying.base)
        parts.append(constant * (varying.base if whole else Vector(varying, *plate)))
    return Add(*parts)


def unit(position: Expr, length: Expr) -> Expr:
    """The vector that picks one entry."""
    index = Dummy("k")
    return Vector(Indicator(Equal(position, index)), index, S.One, length)


def picked(vector: Expr) -> Expr | None:
    """The position of the one entry that a `unit` vector picks."""
    if (
        isinstance(vector, Vector)
        and isinstance(vector.body, Indicator)
        and isinstance(test := vector.body.args[0], Equal)
    ):
        return (
            test.args[0] if test.args[1] == vector.index and vector.index not in free(test.args[0]) else None
        )
    return None


def entry(matrix: Expr, *position: Expr) -> Expr:
    """An entry of a vector or matrix, taken inside sums and multiples."""
    if matrix == 0 or isinstance(matrix, Zeros):
        return S.Zero
    if matrix.is_Add:
        return Add(*(entry(part, *position) for part in matrix.args))
    scalars, word = matrix.args_cnc()
    if scalars:
        return Mul(*scalars) * entry(Mul(*word), *position)
    match matrix, position:
        case Sum(), _ if not any(matrix.index in free(place) for place in position):
            return Sum(entry(matrix.body, *position), *matrix.plate)
        case Transpose(), (row, column):
            return entry(matrix.args[0], *((column,) if rows(matrix) == 1 else (column, row)))
        case Mul(), (row, column) if thin := [i + 1 for i, x in enumerate(word[:-1]) if columns(x) == 1]:
            return entry(Mul(*word[: thin[0]]), row) * entry(Mul(*word[thin[0] :]), S.One, column)
        case Mul(args=(left, right)), (row,) if (column := picked(right)) is not None:
            return entry(left, row, column)
        case Mul(args=(Transpose() as left, right)), (_, column) if (row := picked(left.args[0])) is not None:
            return entry(right, row, column)
        case Array(symmetric=True), (row, column) if order(row) > order(column):
            return element(matrix, column, row)
        case Identity() | Diag(), (row, column):
            scale = entry(matrix.args[0], row) if isinstance(matrix, Diag) else S.One
            return scale if row == column else scale * Indicator(Equal(row, column))
    return element(matrix, *position)


def column(entries: list[Expr]) -> Explicit:
    return Explicit(*map(Tuple, entries))


def is_vector(expr: Expr) -> bool:
    return not expr.is_commutative and columns(expr) == 1

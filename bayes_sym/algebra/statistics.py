"""An expression as a function of one variable: `Σ coefficient · statistic`.

For a vector or matrix, a statistic is one too (`v`, `v vᵀ`, `V`, `V⁻¹`, `[log v_k]`), its coefficient has the
same shape, and their product is the inner one, `tr(coefficientᵀ statistic)`.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce

from sympy import Add, Dummy, Expr, Mul, S, log

from bayes_sym.algebra.deadline import check_time
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import Abs, Element, Inverse, Named, Sum, Trace, Transpose, Vector, columns, rows
from bayes_sym.algebra.rational import factors, product, separate, simplify, vanishes
from bayes_sym.algebra.sums import entry, picked, plate_sum, unit
from bayes_sym.algebra.traversal import CACHE_SIZE, free, rewrite
from bayes_sym.algebra.words import (
    Word,
    letters,
    mirror,
    rotations,
    spell,
    symmetric,
    trace,
    transpose,
    words,
)

MAX_POWER = 120
"""A higher power of a sum is a statistic of its own."""

Statistics = Mapping[Expr, Expr]
_COMPONENT = Dummy("k")


def inner(coefficient: Expr, statistic: Expr) -> Expr:
    if statistic.is_commutative:
        return coefficient * statistic
    return rewrite(trace(transpose(coefficient) * statistic, frozenset()), as_entry)


def as_entry(part: Expr) -> Expr:
    """`eᵢᵀ v` is `v[i]`, and `eᵢᵀ M eⱼ` is `M[i, j]`."""
    word = letters(part.args[0]) if isinstance(part, Trace) else ()
    for first, *rest in (word, mirror(word)) if len(word) in (2, 3) else ():
        if isinstance(first, Transpose) and (row := picked(first.args[0])) is not None:
            if len(rest) == 1:
                return entry(rest[0], row)
            if (column := picked(rest[1])) is not None:
                return entry(rest[0], row, column)
    return part


def outer(vector: Expr) -> Expr:
    return vector * Transpose(vector)


def logs(vector: Expr) -> Expr:
    return Vector(log(Element(vector, _COMPONENT)), _COMPONENT, S.One, rows(vector))


def collect(expr: Expr, variable: Expr, facts: Facts) -> dict[Expr, Expr]:
    """The coefficient of each statistic; that of 1 is all that is free of the variable."""
    found = _collect(expr, variable, facts)
    return {stat: c for stat, c in found.items() if not (vanishes(c) if c.is_commutative else not words(c))}


def polynomial(expr: Expr, variable: Expr, facts: Facts) -> list[Expr] | None:
    """The coefficients from the constant up, if it is a polynomial in a scalar."""
    by_degree = {}
    for statistic, coefficient in collect(expr, variable, facts).items():
        base, power = statistic.as_base_exp()
        if statistic != 1 and not (base == variable and power.is_Integer and power > 0):
            return None
        by_degree[0 if statistic == 1 else int(power)] = coefficient
    return [by_degree.get(degree, S.Zero) for degree in range(max(by_degree, default=0) + 1)]


def _merge(items: Iterable[tuple[Expr, Expr]]) -> Statistics:
    gathered: dict[Expr, list[Expr]] = {}
    for statistic, coefficient in items:
        gathered.setdefault(statistic, []).append(coefficient)
    return {statistic: Add(*parts) for statistic, parts in gathered.items()}


def _symmetrised(matrix: Expr) -> Expr:
    return matrix if symmetric(matrix) else matrix / 2 + transpose(matrix) / 2


@lru_cache(CACHE_SIZE)
def _collect(expr: Expr, variable: Expr, facts: Facts) -> Statistics:
    if variable not in free(expr):
        return {S.One: expr}

    def convolve(left: Statistics, right: Statistics) -> Statistics:
        return _merge(_times(variable, *a, *b) for a in left.items() for b in right.items())

    def of(part: Expr) -> Statistics:
        return _collect(part, variable, facts)

    if expr.is_Add:
        return _merge(item for part in expr.args for item in of(part).items())
    if expr.is_Mul:
        constant, varying = separate(expr, {variable})
        return reduce(convolve, map(of, Mul.make_args(varying)), {S.One: constant})
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= MAX_POWER:
        return reduce(convolve, [of(expr.base)] * int(expr.exp))
    if expr.is_Pow and expr.exp.is_Integer and expr.exp < 0:
        constant, varying = separate(product(*factors(expr)), {variable})
        if not varying.is_Add and all(part.as_base_exp()[1].is_negative for part in Mul.make_args(varying)):
            return {varying: constant}
        return {expr: S.One} if varying == expr else convolve({S.One: constant}, of(varying))
    match expr:
        case Named():
            return of(expr.definition)
        case Sum():
            inside = _collect(expr.body, variable, facts.inside(expr.plate))
            return _merge(item for pair in inside.items() for item in _summed(*pair, expr, facts))
        case Trace():
            opened = trace(expr.args[0], frozenset({variable}))
            return _of_word(letters(expr.args[0]), variable) if opened == expr else of(opened)
        case Element() if not expr.base.is_commutative and not getattr(expr.base, "depth", 0):
            if (opened := entry(expr.base, *expr.indices)) != expr:
                return of(opened)
            ends = [
                unit(i, length)
                for i, length in zip(expr.indices, (rows(expr.base), columns(expr.base)), strict=False)
            ]
            if not any(variable in free(index) for index in expr.indices):
                return of(Trace(Mul(Transpose(ends[0]), expr.base, *ends[1:])))
        case log() if (
            isinstance(member := expr.args[0], Element) and member.base == variable and columns(variable) == 1
        ):
            return {logs(variable): unit(member.indices[0], rows(variable))}
        case Abs() if (line := polynomial(expr.args[0], variable, facts)) and len(line) == 2:
            side = facts.side(line[1])
            return {Abs(variable + simplify(line[0] / line[1])): side * line[1] if side else Abs(line[1])}
    return {expr: S.One}


def _product(first: Expr, second: Expr) -> Expr:
    return second if first is S.One else first if second is S.One else first * second


def _times(variable: Expr, first: Expr, a: Expr, second: Expr, b: Expr) -> tuple[Expr, Expr]:
    check_time()
    if first == 1 or second == 1 or (first.is_commutative and second.is_commutative):
        return _product(first, second), _product(a, b)
    if first == second == variable and columns(variable) == 1:
        return outer(variable), _symmetrised(a * transpose(b))
    return inner(a, first) * inner(b, second), S.One


def _summed(statistic: Expr, coefficient: Expr, whole: Sum, facts: Facts) -> Iterable[tuple[Expr, Expr]]:
    if whole.index not in free(statistic):
        yield statistic, plate_sum(coefficient, whole.plate, facts)
    else:
        constant, varying = separate(coefficient, {whole.index})
        yield Sum(varying * statistic, *whole.plate), constant


def _of_word(word: Word, variable: Expr) -> Statistics:
    """The trace of a word, turned until the variable stands last."""
    count = sum(variable in free(letter) for letter in word)
    for *before, last in rotations(word):
        if count == 1 and last in (variable, Inverse(variable)):
            coefficient = spell({mirror(tuple(before)): S.One}, variable.shape)
            return {last: _symmetrised(coefficient) if variable.symmetric else coefficient}
        if count == 2 and last == variable and before[0] == Transpose(variable) and columns(variable) == 1:
            return {outer(variable): _symmetrised(spell({tuple(before[1:]): S.One}, (rows(variable),) * 2))}
    return {Trace(Mul(*word)): S.One}

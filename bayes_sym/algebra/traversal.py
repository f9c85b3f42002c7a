"""Walking and rewriting expressions, with bound indices respected."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from sympy import Dummy, Expr, Function, Mul, Pow, S, Symbol, exp, log

from bayes_sym.algebra.nodes import (
    Binder,
    Defined,
    Element,
    Explicit,
    Integral,
    Label,
    Named,
    Product,
    Sum,
    Times,
    Vector,
)

CACHE_SIZE = 1 << 15
MAX_BITS = 1_000_000
"""Beyond this size, a power of a number is not multiplied out."""
ROOT_COST = 500
"""SymPy factors a number to take its root, so that limit is reached this much sooner."""


@lru_cache(CACHE_SIZE)
def free(expr: Expr) -> frozenset[Symbol]:
    """The symbols that an expression depends on. `x[n]` depends on `x` and `n`; a label is a constant."""
    if expr.is_Symbol:
        return frozenset() if isinstance(expr, Label) else frozenset((expr,))
    if isinstance(expr, Binder):
        return (free(expr.body) - {expr.index}) | free(expr.args[2]) | free(expr.args[3])
    return frozenset().union(*map(free, expr.args))


def walk(expr: Expr) -> Iterator[Expr]:
    """Each distinct part of an expression once, the whole before its parts."""
    seen, stack = set(), [expr]
    while stack:
        part = stack.pop()
        if id(part) not in seen:
            seen.add(id(part))
            yield part
            stack.extend(reversed(part.args))


def contains(expr: Expr, kind: type | tuple[type, ...]) -> bool:
    return any(isinstance(part, kind) for part in walk(expr))


def is_open(expr: Expr) -> bool:
    """Whether an integral, or an infinite sum or product, is left in it."""
    return any(
        isinstance(p, Integral) or (isinstance(p, (Sum, Product)) and p.plate.size.is_infinite)
        for p in walk(expr)
    )


@lru_cache(CACHE_SIZE)
def size(expr: Expr) -> int:
    """About how long an expression is in print, to choose between equal ones."""
    if isinstance(expr, (Element, Named)):
        return 2
    if expr.is_Rational:
        return int(abs(expr.p) != 1) + int(expr.q != 1)
    if isinstance(expr, Binder):
        return 2 + size(expr.body)
    if expr.is_Add:  # a fraction with a sum below it reads badly inside another sum
        stacked = (
            f for part in expr.args for f in Mul.make_args(part) if f.is_Pow and f.base.is_Add and f.exp == -1
        )
        return 2 + sum(map(size, expr.args)) + 2 * any(True for _ in stacked)
    return 1 + sum(map(size, expr.args)) if expr.args else 2


def element(base: Expr, *indices: Expr) -> Expr:
    """`base[indices]`, looked up where the base is a list."""
    if isinstance(base, Vector):
        return substitute(base.body, {base.index: indices[0] + base.plate.low - 1})
    if base.is_Add:
        return base.func(*(element(part, *indices) for part in base.args))
    if base.is_Mul and (scalars := base.args_cnc()[0]):
        return Mul(*scalars) * element(Mul(*base.args_cnc()[1]), *indices)
    if isinstance(base, Explicit) and all(index.is_Integer for index in indices):
        row, column = (*indices, 1)[:2]
        if 1 <= row <= len(base.args) and 1 <= column <= len(base.args[0]):
            return base.args[row - 1][column - 1]
    return Element(base, *indices)


def rebuild(expr: Expr, args: list[Expr]) -> Expr:
    """The same operation on other arguments."""
    if all(new is old for new, old in zip(args, expr.args, strict=True)):
        return expr
    if isinstance(expr, Element):
        return element(*args)
    if (isinstance(expr, (exp, log)) and not args[0].is_Atom) or (
        isinstance(expr, Function) and free(args[-1])
    ):
        return expr.func(*args, evaluate=False)  # the normal form does this work, in a fraction of the time
    return to_power(*args) if expr.is_Pow else expr.func(*args)


def is_small(base: Expr, exponent: Expr) -> bool:
    """Whether a power of a number can be multiplied out."""
    return bool(abs(exponent) * max(abs(base.p), base.q).bit_length() <= MAX_BITS) or base in (-1, 0, 1)


def to_power(base: Expr, exponent: Expr) -> Expr:
    """A number whose power would be too long is kept from SymPy, which would work it out."""
    if base == 1:
        return base
    if exponent is S.One or (base.is_Symbol and exponent.is_Rational and exponent != 0):
        return base if exponent is S.One else Pow(base, exponent, evaluate=False)
    number, rest = base.as_coeff_Mul(rational=True)
    if not exponent.is_Rational or is_small(number, exponent * (1 if exponent.is_Integer else ROOT_COST)):
        with suppress(ValueError):  # SymPy 1.14 fails on the root of a multiple of a large composite square
            return base**exponent
    return Times(abs(number)) ** exponent * (rest if number > 0 else -rest) ** exponent


def substitute(expr: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """Replace symbols or larger parts, all at once, capturing no index."""
    needs = [free(key) for key in values]
    symbols, always = frozenset().union(*needs), not all(needs)
    done: dict[Expr, Expr] = dict(values)

    def visit(part: Expr) -> Expr:
        if part in done:
            return done[part]
        if not part.args or (not always and symbols.isdisjoint(free(part))):
            return part
        if isinstance(part, Binder):
            index = part.index
            inner = {key: value for key, value in values.items() if index not in free(key)}
            used = free(part.body)
            if any(index in free(value) for key, value in inner.items() if free(key) <= used):
                index = inner[part.index] = Dummy(part.index.name)
            result = rebuild(part, [substitute(part.body, inner), index, *map(visit, part.args[2:])])
        else:
            result = rebuild(part, [visit(argument) for argument in part.args])
        done[part] = result
        return result

    return visit(expr) if values else expr


def rewrite(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Apply a rule to every part, from the leaves up."""
    done: dict[int, tuple[Expr, Expr]] = {}

    def visit(part: Expr) -> Expr:
        if id(part) not in done:
            done[id(part)] = part, rule(rebuild(part, [visit(argument) for argument in part.args]))
        return done[id(part)][1]

    return visit(expr)


def unfold(expr: Expr, kind: type[Defined] = Defined, holding: frozenset[Symbol] | None = None) -> Expr:
    """Replace notation of a kind by its definition: everywhere, or where it holds one of some symbols."""

    def rule(part: Expr) -> Expr:
        if isinstance(part, kind) and (holding is None or holding & free(part)):
            return unfold(part.definition, kind, holding)
        return part

    return rewrite(expr, rule)

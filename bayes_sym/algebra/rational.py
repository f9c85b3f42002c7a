"""Rational functions of atoms (whatever is not a sum, product or whole power), computed on FLINT."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import comb
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx
from sympy import Add, Dummy, Expr, Mul, Rational, S

from bayes_sym.algebra.deadline import check_time
from bayes_sym.algebra.nodes import Binder, Named, Node
from bayes_sym.algebra.traversal import CACHE_SIZE, free, size

MAX_MONOMIALS = 20_000
MAX_DEGREE = 500

Factors = tuple[Rational, Mapping[Expr, int]]


class TooLarge(Exception):
    """Multiplying out would pass `MAX_MONOMIALS` or `MAX_DEGREE`."""


@lru_cache(CACHE_SIZE)
def order(expr: Expr) -> str:
    """A sort key that is the same in every run."""
    if expr.is_Symbol:
        return f"{expr.name}~{expr.dummy_index}" if isinstance(expr, Dummy) else str(expr.name)
    if expr.is_Rational:
        return f"{expr.p:x}/{expr.q:x}"
    if isinstance(expr, Named):
        return order(expr.args[0])
    parts = expr._anonymous if isinstance(expr, Binder) else expr.args
    return f"{type(expr).__name__}({','.join(map(order, parts))})"


def _root_and_power(expr: Expr) -> tuple[Expr, int] | None:
    """`x^(3/2)` is the third power of the atom `x^(1/2)`."""
    if expr.is_Pow and expr.exp.is_Rational and expr.exp.p != 1:
        return expr.base if expr.exp.q == 1 else expr.base ** Rational(1, expr.exp.q), expr.exp.p
    return None


class Field:
    """Fractions of polynomials in the atoms of some expressions."""

    def __init__(self, *exprs: Expr) -> None:
        check_time()
        found, stack = set(), list(exprs)
        while stack:
            part = stack.pop()
            if part.is_Add or part.is_Mul:
                stack += part.args
            elif power := _root_and_power(part):
                stack.append(power[0])
            elif not part.is_Rational:
                found.add(part)
        self.atoms = sorted(found, key=order)
        self.ring = fmpq_mpoly_ctx.get(("x", max(len(found), 1)), "deglex")
        self.one = self.ring.constant(1)
        self.generators = dict(zip(self.atoms, self.ring.gens(), strict=False))

    def read(self, expr: Expr) -> tuple[Any, Any]:
        if expr.is_Rational:
            return self.ring.constant(fmpq(expr.p, expr.q)), self.one
        if expr.is_Add or expr.is_Mul:
            top, bottom = self.read(expr.args[0])
            for above, below in map(self.read, expr.args[1:]):
                if max(len(top), len(bottom)) * max(len(above), len(below)) > 50 * MAX_MONOMIALS:
                    raise TooLarge
                if expr.is_Mul:
                    top, bottom = top * above, bottom * below
                elif below == bottom:
                    top += above
                else:
                    common = bottom.gcd(below)
                    top, bottom = (
                        top * (below / common) + above * (bottom / common),
                        bottom * (below / common),
                    )
            return top, bottom
        if expr in self.generators:
            return self.generators[expr], self.one
        root, power = _root_and_power(expr) or (expr, 1)
        top, bottom = self.read(root)[:: 1 if power > 0 else -1]
        power, length = abs(power), max(len(top), len(bottom))
        if bottom.is_zero():
            raise ZeroDivisionError
        if power > MAX_DEGREE or comb(length + power - 1, power) > MAX_MONOMIALS:
            raise TooLarge
        return top**power, bottom**power

    def write(self, polynomial: Any) -> Expr:
        if len(polynomial) > MAX_MONOMIALS:
            raise TooLarge
        return Add(
            *(
                Mul(
                    _rational(number),
                    *(a if n == 1 else a ** int(n) for a, n in zip(self.atoms, powers, strict=False) if n),
                )
                for powers, number in polynomial.terms()
            )
        )


def _rational(number: Any) -> Rational:
    return Rational(int(number.p), int(number.q))


@lru_cache(CACHE_SIZE)
def _is_flat(expr: Expr) -> bool:
    """Whether it is a sum of monomials already."""
    parts = (factor for part in Add.make_args(expr) for factor in Mul.make_args(part))
    return not any(
        part.is_Add
        or (part.is_Pow and part.exp.is_Rational and not (part.base.is_Atom or isinstance(part.base, Node)))
        for part in parts
    )


def vanishes(expr: Expr) -> bool:
    """Whether it is zero as a rational function of its atoms."""
    return bool(expr == 0 if _is_flat(expr) else factors(expr)[0] == 0)


@lru_cache(CACHE_SIZE)
def factors(expr: Expr) -> Factors:
    """A number, and irreducible polynomials with their whole powers."""
    if expr.is_Rational:
        return expr, {}
    if expr.is_Mul:
        return _multiply((factors(part), 1) for part in expr.args)
    if expr.is_Pow and expr.exp.is_Integer:
        return _multiply([(factors(expr.base), int(expr.exp))])
    if not expr.is_Add:
        return S.One, {expr: 1}
    try:
        field = Field(expr)
        top, bottom = field.read(expr)
        if top.is_zero():
            return S.Zero, {}
        parts: list[tuple[Factors, int]] = []
        has_roots = any(atom.is_Pow and atom.exp.is_Rational for atom in field.atoms)
        for polynomial, side in (top, 1), (bottom, -1):
            number, found = polynomial.factor()
            parts.append(((_rational(number), {}), side))
            for factor, power in found:
                is_whole = _is_flat(expr) and bottom.is_one() and factor * number == top
                base = expr / _rational(number) if is_whole else field.write(factor)
                # Powers of a root merge as they are written, and what is left may factor again.
                merged = has_roots and base != expr and max(factor.degrees()) > 1 and size(base) < size(expr)
                parts.append(
                    (factors(base) if merged or not base.is_Add else (S.One, {base: 1}), side * int(power))
                )
    except TooLarge:
        return S.One, {expr: 1}
    return _multiply(parts)


def _multiply(parts: Iterable[tuple[Factors, int]]) -> Factors:
    number, powers = S.One, dict[Expr, int]()
    for (own, bases), power in parts:
        if own == 0 and power < 0:
            raise ZeroDivisionError
        number *= own**power
        for base, exponent in bases.items():
            powers[base] = powers.get(base, 0) + exponent * power
    return number, {base: power for base, power in powers.items() if power and number != 0}


def _minuses(total: Expr) -> int:
    return sum(bool(part.as_coeff_Mul()[0] < 0) for part in total.args)


def product(number: Rational, powers: Mapping[Expr, int]) -> Expr:
    """The product of factors, with a minus sign taken into a difference if there is one."""
    parts = {}
    for base, power in powers.items():
        is_flipped = base.is_Add and 2 * _minuses(base) > len(base.args)
        number, parts[-base if is_flipped else base] = number * (-1) ** (power % 2 * is_flipped), power
    odd = [base for base, power in parts.items() if power % 2 and base.is_Add and _minuses(base)]
    if number < 0 and odd:
        base = min(odd, key=lambda own: len(own.args) - 2 * _minuses(own))
        number, parts[-base] = -number, parts.pop(base)
    return Mul(number, *(base**power for base, power in parts.items()))


@lru_cache(CACHE_SIZE)
def expand(expr: Expr) -> Expr:
    """Multiplied out, each monomial over the common denominator."""
    if _is_flat(expr):
        return expr
    try:
        field = Field(expr)
        top, bottom = field.read(expr)
        common = top.gcd(bottom)
        numerator, denominator = field.write(top / common), field.write(bottom / common)
    except TooLarge:
        return expr
    if denominator == 1:
        return numerator
    scale = 1 / product(*factors(denominator))
    return Add(*(part * scale for part in Add.make_args(numerator)))


def shortest(candidates: Iterable[Expr]) -> Expr:
    """Of equal expressions, the one that depends on least and then prints shortest."""
    return min(candidates, key=lambda expr: (len(free(expr)), size(expr)))


@lru_cache(CACHE_SIZE)
def simplify(expr: Expr) -> Expr:
    """The shortest of a scalar as it stands, factored, and multiplied out."""
    if not (expr.is_Add or expr.is_Mul or expr.is_Pow):
        return expr
    number, powers = factors(expr)
    candidates = [expr, product(number, powers)]
    if sum(power for base, power in powers.items() if base.is_Add and power > 0) == 1 < len(powers):
        candidates.append(expand(candidates[1]))
    if not _is_flat(expr) and not expr.is_Pow:
        candidates.append(expr.func(*map(simplify, expr.args)))
    return shortest(candidates)


def common_factor(exprs: Iterable[Expr]) -> Expr:
    """The product of the factors that all of them have, numbers aside."""
    first, *others = (factors(expr)[1] for expr in exprs)
    shared = {
        base: min(power, *(other[base] for other in others), key=abs) if others else power
        for base, power in first.items()
        if all(other.get(base, 0) * power > 0 for other in others)
    }
    return product(S.One, shared)


def separate(expr: Expr, symbols: frozenset[Expr] | set[Expr]) -> tuple[Expr, Expr]:
    """A product's factors that are free of the symbols, and the others."""
    constant, dependent = list[Expr](), list[Expr]()
    for part in Mul.make_args(expr):
        (dependent if free(part) & symbols else constant).append(part)
    return Mul(*constant), Mul(*dependent)

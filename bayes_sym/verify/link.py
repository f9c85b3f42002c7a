"""One relation between two formulas."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from sympy import Expr, Symbol

from bayes_sym.algebra.logic import compare
from bayes_sym.algebra.traversal import CACHE_SIZE, free, size


@dataclass(frozen=True)
class Link:
    """`left sign right`."""

    left: Expr
    right: Expr
    sign: str = "="
    """One of `= != < <=`; or `propto` or `const`, for equality up to a factor or a term that is free of the
    variables; or `affine`, up to both, with a positive factor."""
    variables: frozenset[Symbol] = frozenset()

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return free(self.left) | free(self.right)

    @property
    def size(self) -> int:
        return size(self.left) + size(self.right)

    @property
    def condition(self) -> Expr:
        return compare(self.sign, self.left, self.right)

    def parts(self, kind: type | tuple[type, ...]) -> frozenset[Expr]:
        return parts_of(self.left, kind) | parts_of(self.right, kind)

    def has(self, kind: type | tuple[type, ...]) -> bool:
        return any(issubclass(own, kind) for own in _kinds(self.left) | _kinds(self.right))


@lru_cache(CACHE_SIZE)
def parts_of(expr: Expr, kind: type | tuple[type, ...]) -> frozenset[Expr]:
    if not any(issubclass(own, kind) for own in _kinds(expr)):
        return frozenset()
    return frozenset([expr] if isinstance(expr, kind) else ()).union(
        *(parts_of(own, kind) for own in expr.args)
    )


@lru_cache(CACHE_SIZE)
def _kinds(expr: Expr) -> frozenset[type]:
    """Readings of a link share most of their parts, so each part is looked at once."""
    return frozenset([type(expr)]).union(*map(_kinds, expr.args))

"""What an integrand's formula says about where it bends or peaks, which sampling alone could miss."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations

from sympy import Expr, S, Symbol, exp, log

from bayes_sym.algebra import nodes
from bayes_sym.algebra.nodes import Binder, Plate
from bayes_sym.algebra.traversal import CACHE_SIZE, contains, free, substitute, unfold, walk

Landmark = tuple[str, Expr, tuple[Plate, ...]]
"""Its kind, its formula, and the plates that it is repeated over."""

KINK, CENTRE, COMPONENT = "kink", "centre", "component"
"""The integrand may bend where a kink is 0, and peak where a centre is 0 or a component peaks."""

_RELATIONS = (nodes.Less, nodes.AtMost, nodes.Equal, nodes.Unequal)


@lru_cache(CACHE_SIZE)
def landmarks(body: Expr, index: Symbol) -> tuple[Landmark, ...]:
    return tuple(dict.fromkeys(_search(unfold(body, holding=frozenset([index])), index, set())))


def _search(expr: Expr, index: Symbol, seen: set[Expr]) -> Iterator[Landmark]:
    if index not in free(expr) or expr in seen:
        return
    seen.add(expr)
    if isinstance(expr, Binder):
        yield from _under(expr, index, seen)
        return
    for kind, formula in _own(expr, index):
        usable = formula.is_commutative and not contains(formula, (nodes.Integral, nodes.Root))
        if usable and index in free(formula):
            yield kind, formula, ()
    for part in expr.args:
        yield from _search(part, index, seen)


def _under(expr: Binder, index: Symbol, seen: set[Expr]) -> Iterator[Landmark]:
    plate = expr.plate
    inside = list(_search(expr.body, index, set()))
    for end in plate[1:]:
        yield from _search(end, index, seen)
    if isinstance(expr, nodes.Sum) and expr.is_commutative and _is_bump(expr.body, index):
        inside.append((COMPONENT, expr.body, ()))
    finite = [end for end in plate[1:] if end not in (S.Infinity, S.NegativeInfinity)]
    for kind, formula, plates in inside:
        if plate.variable not in free(formula).union(*(free(own.size) for own in plates)):
            yield kind, formula, plates
        elif isinstance(expr, (nodes.Integral, nodes.Root)):
            # An inner integral bends where one of its own kinks crosses one of its ends.
            moved = [
                substitute(formula, {plate.variable: end}) for end in finite if kind == KINK and not plates
            ]
            yield from (
                (kind, own, ()) for own in moved if index in free(own) and not own.has(S.ComplexInfinity)
            )
        elif len(finite) == 2 and index not in free(plate.size):
            yield kind, formula, (plate, *plates)


def _own(expr: Expr, index: Symbol) -> Iterator[tuple[str, Expr]]:
    if isinstance(expr, (*_RELATIONS, nodes.Max, nodes.Min)):
        numbers = (side for side in expr.args if not isinstance(side, nodes.Label))
        yield from ((KINK, left - right) for left, right in combinations(numbers, 2))
    elif isinstance(expr, (nodes.Abs, log)):
        yield KINK, expr.args[0]
    elif expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        yield from [(CENTRE, expr.base)] * is_affine(expr.base, index)
    elif expr.is_Pow:
        yield KINK, expr.base
    elif expr.is_Add:
        yield from ((COMPONENT, term) for term in expr.args if _is_bump(term, index))


def _is_bump(term: Expr, index: Symbol) -> bool:
    curved = [part for part in walk(term) if (part.is_Pow or isinstance(part, exp)) and index in free(part)]
    mild = [p for p in curved if p.is_Pow and p.exp.is_Integer and 0 < p.exp < 8]
    return len(curved) > len(mild) and not (
        len(curved) == 1 and is_affine(curved[0].args[-1] if isinstance(curved[0], exp) else curved[0], index)
    )


@lru_cache(CACHE_SIZE)
def is_affine(expr: Expr, index: Symbol) -> bool:
    varying = [part for part in expr.args if index in free(part)]
    linear = expr.is_Add or (expr.is_Mul and len(varying) == 1)
    return expr == index or index not in free(expr) or (linear and all(is_affine(p, index) for p in varying))

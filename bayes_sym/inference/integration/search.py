"""SymPy's own `integrate` and `summation`: under a time budget, and believed only after a numeric check."""

from functools import lru_cache
from itertools import islice

import sympy
from sympy import Expr, Symbol

from bayes_sym.algebra import nodes
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.rational import order
from bayes_sym.algebra.traversal import contains, free, substitute, walk
from bayes_sym.inference.integration.pieces import Piece
from bayes_sym.numeric.budget import within
from bayes_sym.numeric.evaluate import ball
from bayes_sym.numeric.export import through_sympy
from bayes_sym.numeric.samples import samples

SECONDS = 1.5
TRIALS = 4


def by_search(piece: Piece) -> Expr | None:
    if not piece.over.searching or piece.is_opaque:
        return None
    left = piece.unevaluated
    # What is free of the variable and not plain arithmetic goes in as one symbol.
    blocks = [
        p
        for p in walk(left)
        if isinstance(p, nodes.Node) and p is not left and free(p) and left.index not in free(p)
    ]
    symbols = {block: Symbol(f"block {place}") for place, block in enumerate(sorted(set(blocks), key=order))}
    facts = piece.over.facts
    known = [substitute(condition, symbols) for condition in facts.conditions]
    known += [nodes.Less(sympy.S.Zero, symbol) for block, symbol in symbols.items() if facts.positive(block)]
    left = substitute(left, symbols)
    value = _searched(left, tuple(condition for condition in known if free(condition) <= free(left)))
    if value is None:
        return None
    piece.over.methods.append("by SymPy, checked numerically")
    return substitute(value, {symbol: block for block, symbol in symbols.items()})


@lru_cache(256)
def _searched(left: Expr, known: tuple[Expr, ...]) -> Expr | None:
    value = within(SECONDS, _search, left, known)
    return value if value is not None and within(3 * SECONDS, _agrees, left, value, known) else None


def _search(left: Expr, known: tuple[Expr, ...]) -> Expr | None:
    method = sympy.summation if isinstance(left, nodes.Sum) else sympy.integrate
    value = through_sympy(
        lambda body, *limits: method(body, limits), left.args, filter(Facts(known).positive, free(left))
    )
    return None if value is None or contains(value, nodes.Binder) else value


def _agrees(left: Expr, value: Expr, known: tuple[Expr, ...]) -> bool:
    points = list(islice(samples(free(left), known), TRIALS))
    pairs = ((ball(left, point, 40), ball(value, point, 40)) for point in points)
    return bool(points) and all(abs(a - b) < 1e-9 * abs(a) + 1e-25 for a, b in pairs)

"""The terms of a long sum that matter nowhere else become one variable, by multiplying polynomials."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import lcm, prod

from flint import fmpz_poly
from sympy import Add, Dummy, Expr, Symbol

from bayes_sym.algebra.nodes import Binder
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.inference.request import Request
from bayes_sym.inference.tables.rows import function
from bayes_sym.inference.tables.values import is_number, to_expr, to_value
from bayes_sym.model.conditional import Conditional, Counts
from bayes_sym.model.graph import Graph, Variable

MIN_TERMS = 6
MAX_SETTINGS = 256
"""Of the parents that the terms share."""
MAX_BITS = 2**31
"""In the table of the sum."""
MAX_SPARSENESS = 64
"""How many times the width of a sum's range may exceed the number of its terms' values."""

Shape = tuple[tuple[Fraction, Fraction], ...]
"""A term's values, each with a probability."""


def convolved(request: Request) -> tuple[Request, dict[Expr, Expr]]:
    """The request with new variables, and the sum that each stands for."""
    graph, sums = request.graph, dict[Expr, Expr]()
    if len(graph.variables) < MIN_TERMS or isinstance(
        next(iter(graph.variables.values())).density, Conditional
    ):
        return request, sums
    variables, shorter, lumps = request.relevant, {}, {}
    for total, terms in _private_terms(request, variables).items():
        groups: dict[tuple[Symbol, ...], dict[Variable, Expr]] = {}
        for variable, term in terms.items():
            groups.setdefault(variable.parents, {})[variable] = term
        kept = dict.fromkeys(total.args)
        for group in groups.values():
            if len(group) >= MIN_TERMS and (lump := _lump(graph, group)):
                parts = [part for term in group.values() for part in Add.make_args(term)]
                lumps[next(iter(group))], sums[lump.symbol] = lump, Add(*parts)
                kept = dict.fromkeys([*(kept.keys() - parts), lump.symbol])
                shorter[total] = Add(*kept)
    if not sums:
        return request, sums

    gone = frozenset().union(*map(free, sums.values()))
    found = {}
    for variable in (lumps.get(variable, variable) for variable in variables):
        if variable.symbol in gone:
            continue
        if not gone.isdisjoint(variable.parents):
            field = "definition" if variable.density is None else "density"
            formula = substitute(getattr(variable, field), shorter)
            parents = (
                *(p for p in variable.parents if p not in gone),
                *(s for s in sums if s in free(formula)),
            )
            variable = replace(variable, parents=parents, **{field: formula})
        found[variable.symbol] = variable
    weight, event = substitute(request.weight, shorter), substitute(request.event, shorter)
    return replace(request, graph=replace(graph, variables=found), weight=weight, event=event), sums


def _private_terms(request: Request, variables: Sequence[Variable]) -> dict[Expr, dict[Variable, Expr]]:
    """By each long sum, the variables that stand in no other place, with their terms."""
    by_symbol = request.graph.variables
    sums: dict[Expr, dict[Symbol, list[Expr]]] = {}
    elsewhere = {*request.targets, *request.given}

    def visit(expr: Expr, own: Symbol | None) -> None:
        if expr.is_Symbol or isinstance(expr, Binder):
            elsewhere.update(free(expr) - {own})
        elif not (expr.is_Add and len(expr.args) >= MIN_TERMS) or own in free(expr):
            for argument in expr.args:
                visit(argument, own)
        elif expr not in sums:
            sums[expr] = {}
            for term in expr.args:
                if len(free(term)) == 1:
                    (symbol,) = free(term)
                    sums[expr].setdefault(symbol, []).append(term)
                else:
                    elsewhere.update(free(term))

    for variable in variables:
        formula = variable.definition if variable.density is None else variable.density
        elsewhere.update(set(variable.parents) - free(formula))
        visit(formula, variable.symbol)
    for expr in request.weight, request.event:
        visit(expr, None)
    places = Counter(symbol for terms in sums.values() for symbol in terms)
    drawn = {v.symbol for v in variables if v.values and v.proper and not v.jointly} - elsewhere
    return {
        total: {by_symbol[s]: Add(*parts) for s, parts in terms.items() if s in drawn and places[s] == 1}
        for total, terms in sums.items()
    }


def _lump(graph: Graph, terms: dict[Variable, Expr]) -> Variable | None:
    """The sum of terms that are independent given their parents. None unless all are plain numbers."""
    parents = next(iter(terms)).parents
    axes = [graph.variables[parent].values or () for parent in parents]
    if not 0 < prod(map(len, axes)) <= MAX_SETTINGS:
        return None
    settings = list(product(*(map(to_value, axis) for axis in axes)))
    shapes: list[Counter[Shape]] = [Counter() for _ in settings]
    for variable, term in terms.items():
        values = list(map(to_value, variable.values or ()))
        value_at, mass_at = (
            function(term, [variable.symbol]),
            function(variable.density, [*parents, variable.symbol]),
        )
        outputs = [value_at((value,)) for value in values]
        for setting, counter in zip(settings, shapes, strict=True):
            masses = [mass_at((*setting, value)) for value in values]
            if not all(map(is_number, outputs + masses)) or min(masses) < 0:
                return None
            counter[tuple(zip(outputs, masses, strict=True))] += 1
    if (counts := _counts(axes, shapes)) is None:
        return None
    symbol = Dummy("sum")
    return Variable(
        symbol, parents, Conditional(counts, *parents, symbol), values=counts.axes[-1], discrete=True
    )


def _counts(axes: Sequence[tuple[Expr, ...]], shapes: Sequence[Counter[Shape]]) -> Counts | None:
    """A sum's generating function is the product of its terms'."""
    outputs = [([value for value, _ in shape], count) for shape, count in shapes[0].items()]
    grain = lcm(*(value.denominator for values, _ in outputs for value in values))
    lowest = sum(min(values) * count for values, count in outputs)
    width = 1 + int(sum((max(values) - min(values)) * count for values, count in outputs) * grain)
    bits = max(sum(_denominator(shape).bit_length() * n for shape, n in own.items()) for own in shapes)
    listed = sum(len(values) * count for values, count in outputs)
    if width > MAX_SPARSENESS * listed or width * bits * len(shapes) ** 2 > MAX_BITS * len(shapes):
        return None
    rows = [_product(_polynomial(shape, grain) ** n for shape, n in own.items()) for own in shapes]
    totals = [prod(_denominator(shape) ** n for shape, n in own.items()) for own in shapes]
    common, places = lcm(*totals), [k for k in range(width) if any(row[k] for row in rows)]
    numerators = [
        int(row[k]) * (common // total) for row, total in zip(rows, totals, strict=True) for k in places
    ]
    return Counts([*axes, tuple(to_expr(lowest + Fraction(k, grain)) for k in places)], numerators, common)


def _denominator(shape: Shape) -> int:
    return lcm(*(mass.denominator for _, mass in shape))


def _polynomial(shape: Shape, grain: int) -> fmpz_poly:
    lowest, scale, polynomial = min(shape)[0], _denominator(shape), fmpz_poly()
    for value, mass in shape:
        polynomial[int((value - lowest) * grain)] += int(mass * scale)
    return polynomial


def _product(polynomials: Iterable[fmpz_poly]) -> fmpz_poly:
    """In pairs, so that the long ones meet last."""
    queue = list(polynomials)
    for place in range(0, 2 * len(queue) - 2, 2):
        queue.append(queue[place] * queue[place + 1])
    return queue[-1]

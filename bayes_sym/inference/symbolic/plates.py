"""A plated variable is eliminated under the product, one member standing for all."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Dummy, Expr

from bayes_sym.algebra.nodes import Binder, Element, Equal, Indicator, Plate
from bayes_sym.algebra.traversal import free, rewrite, substitute
from bayes_sym.inference.symbolic.factors import Entangled, Factor
from bayes_sym.model.graph import Variable


def _indices(expr: Expr, variable: Variable) -> Iterator[tuple[Expr, ...]]:
    """Those of each mention of the variable."""
    if isinstance(expr, Element) and expr.base == variable.symbol:
        yield expr.indices[: len(variable.plates)]
    elif expr == variable.symbol:
        raise Entangled
    elif variable.symbol in free(expr):
        for indices in (found for part in expr.args for found in _indices(part, variable)):
            if isinstance(expr, Binder) and any(expr.index in free(index) for index in indices):
                raise Entangled
            yield indices


def by_member(factor: Factor, variable: Variable) -> Factor:
    """The share of a factor that holds one member, indexed like the variable itself."""
    if not variable.plates:
        return factor
    own = [plate.variable for plate in variable.plates]
    flat = (s.indices for s in factor.subjects if isinstance(s, Element) and s.base == variable.symbol)
    mentions = {*_indices(factor.density, variable), *flat}
    if len(mentions) != 1 or free(factor.whole).intersection(own):
        raise Entangled
    (indices,) = mentions
    clashes = {
        p.variable: Dummy(p.variable.name)
        for p in factor.plates
        if p.variable in own and (p.variable, p.variable) not in zip(own, indices, strict=True)
    }
    factor, indices = factor.renamed(clashes), tuple(substitute(index, clashes) for index in indices)
    for plate, index in zip(variable.plates, indices, strict=True):
        if Plate(index, *plate[1:]) in factor.plates:
            factor = factor.renamed({index: plate.variable} if index != plate.variable else {})
            factor = replace(factor, plates=tuple(other for other in factor.plates if other != plate))
        else:
            factor = _lifted(factor, variable, index, plate.variable)
    return factor


def _lifted(factor: Factor, variable: Variable, index: Expr, own: Expr) -> Factor:
    """`f(mu[z])` is the product over `k` of `f(mu[k])` to the power `[z = k]`."""

    def rule(part: Expr) -> Expr:
        is_alike = isinstance(part, Element) and (part.base == variable.symbol or not index.is_Atom)
        return Element(part.base, *(own if i == index else i for i in part.indices)) if is_alike else part

    return replace(
        factor,
        density=rewrite(factor.density, rule) ** Indicator(Equal(index, own)),
        heads=(),
        definition=None,
    )


def as_symbol(expr: Expr, variable: Variable, point: Expr) -> Expr:
    """With a plain symbol for the member, and its entries as that symbol's."""

    def rule(part: Expr) -> Expr:
        if not isinstance(part, Element) or part.base != variable.symbol:
            return part
        entry = part.indices[len(variable.plates) :]
        return Element(point, *entry) if entry else point

    return rewrite(expr, rule) if variable.plates else expr


def as_member(expr: Expr, variable: Variable, point: Expr) -> Expr:
    def rule(part: Expr) -> Expr:
        if isinstance(part, Element) and part.base == variable.member:
            return Element(*variable.member.args, *part.indices)
        return part

    if not variable.plates:
        return expr
    result = substitute(expr, {point: variable.member})
    return result if point.is_commutative else rewrite(result, rule)

"""A function of `aᵀx` alone is integrated over that scalar, if the vector's family says how it is distributed."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Dummy, Expr, S

from bayes_sym.algebra.facts import gap
from bayes_sym.algebra.nodes import AtMost, Binder, Element, Equal, Less, Named, Trace, columns
from bayes_sym.algebra.statistics import collect
from bayes_sym.algebra.traversal import free, substitute, unfold
from bayes_sym.algebra.words import transpose
from bayes_sym.families.family import Distribution
from bayes_sym.inference.integration.pieces import Over
from bayes_sym.inference.recognition import is_discrete


def projected(distribution: Distribution, weight: Expr, over: Over) -> tuple[Expr, Over] | None:
    variable, image = over.variable, distribution.family.image
    if image is None or columns(variable) != 1:
        return None
    weight, scalar = unfold(weight, Named, frozenset({variable})), Dummy("u")
    lines = dict(_lines(weight, over))
    slopes = {line[variable] for line in lines.values()}
    if len(slopes) != 1:
        return None
    (slope,) = slopes
    values = {part: scalar + line.get(S.One, S.Zero) for part, line in lines.items()}
    values = {
        part: part.func(S.Zero, value) if isinstance(part, (Less, AtMost, Equal)) else value
        for part, value in values.items()
    }
    weight = substitute(weight, values)
    negated = slope.could_extract_minus_sign()
    marginal = (
        None
        if variable in free(weight)
        else image(distribution, transpose(-slope if negated else slope), scalar)
    )
    if marginal is None:
        return None
    over.methods.append(f"a linear function of a {distribution.family.name} vector is {marginal.family.name}")
    inner = replace(over, variable=scalar, discrete=is_discrete(marginal.family), like=(marginal,))
    return marginal * substitute(weight, {scalar: -scalar if negated else scalar}), inner.given(
        marginal.requires
    )


def _lines(expr: Expr, over: Over) -> Iterator[tuple[Expr, dict[Expr, Expr]]]:
    """The largest parts that are linear in the vector."""
    variable = over.variable
    if variable not in free(expr) or not expr.is_commutative:
        return
    is_relation = isinstance(expr, (Less, AtMost, Equal)) and expr.args[0].is_commutative
    if is_relation or expr.is_Add or isinstance(expr, (Trace, Element, Binder)):
        found = collect(gap(expr) if is_relation else expr, variable, over.facts)
        if found.keys() - {S.One} == {variable}:
            yield expr, found
            return
    for part in expr.args if not isinstance(expr, Binder) else ():
        yield from _lines(part, over)

"""The quantity in an expectation as a product of factors, so that its many values are never listed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from sympy import Dummy, Expr, Mul, Pow, S

from bayes_sym.algebra.nodes import AtMost, Cases, Choose, Indicator
from bayes_sym.algebra.traversal import substitute
from bayes_sym.inference.request import Request
from bayes_sym.inference.tables.factors import Factor
from bayes_sym.inference.tables.network import Network
from bayes_sym.inference.tables.values import undefined
from bayes_sym.syntax.source import BayesSymError

MAX_POWER = 8
"""Of a long sum, for it to be taken term by term."""
MANY = 8
"""The number of variables in a sum or product above which that pays."""


def _is_long(expr: Expr) -> bool:
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= MAX_POWER:
        return _is_long(expr.base)
    if expr.is_Mul and any(map(_is_long, expr.args)):
        return True
    return bool(expr.is_Add or expr.is_Mul) and len(expr.args) > MANY


def termwise(request: Request) -> Request | None:
    """The request with `let` variables written out, if its weight then is a long sum or product."""
    if request.targets or isinstance(request.weight, Indicator):
        return None
    lets = (request.graph.variables[symbol] for symbol in request.asked - request.evidence)
    written = {let.symbol: let.definition for let in lets if let.definition is not None and not let.plates}
    weight = substitute(request.weight, written)
    return replace(request, weight=weight) if _is_long(weight) else None


def weigh(network: Network, weight: Expr) -> Iterator[Factor]:
    """Factors whose product is the weight, once the counters that they bring are summed out."""

    def error(_: object) -> BayesSymError:
        return undefined(weight)

    for part in Mul.make_args(weight):
        base, power = part.as_base_exp()
        if not (base.is_Add and _is_long(part)):
            yield network.tabulate(network.split(part), error, signed=True)
            continue
        # The binomial theorem, one term at a time: a counter holds how much of the power is spent.
        terms = sorted(base.args, key=lambda term: network.scope(network.inputs(term))[::-1])
        counters = [Dummy() for _ in terms[1:]]
        for counter in counters:
            network.declare(counter, range(power + 1))
        for term, (before, after) in zip(terms, pairwise([S.Zero, *counters, power]), strict=True):
            spent = Pow(network.split(term), after - before, evaluate=False)
            share = Mul(Choose(after, before), spent, evaluate=False)
            yield network.tabulate(Cases(AtMost(before, after), share), error, signed=True)

"""A vector that is seen only through a few of its entries, or linear functions of it, gives way to those."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Dummy, Expr, S, Symbol

from bayes_sym.algebra.nodes import Binder, Cases, Delta, Element, Less, Sum, Trace, rows
from bayes_sym.algebra.statistics import collect
from bayes_sym.algebra.sums import entry
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import free
from bayes_sym.families.continuous import BETA
from bayes_sym.families.family import Distribution
from bayes_sym.families.multivariate import DIRICHLET, MULTIVARIATE_NORMAL
from bayes_sym.inference.symbolic import start
from bayes_sym.inference.symbolic.factors import Entangled, Factor, stand_in
from bayes_sym.inference.symbolic.network import Network
from bayes_sym.model.graph import Variable


def _scalars(expr: Expr, vector: Symbol, network: Network) -> Iterator[Expr]:
    if vector not in free(expr):
        return
    if isinstance(expr, (Element, Trace)) and collect(expr, vector, network.known).keys() - {S.One} == {
        vector
    }:
        yield expr
    elif isinstance(expr, (Element, Trace, Binder)) or expr.is_Symbol:
        raise Entangled
    else:
        yield from (found for part in expr.args for found in _scalars(part, vector, network))


def as_scalars(network: Network, variable: Variable) -> bool:
    """Whether the network was changed."""
    vector, holding = variable.symbol, network.holding(variable.symbol)
    own = next(
        (f for f in holding if isinstance(f.density, Distribution) and f.density.point == vector), None
    )
    if own is None or vector in network.needed or own.density.family not in (DIRICHLET, MULTIVARIATE_NORMAL):
        return False
    is_normal = own.density.family is MULTIVARIATE_NORMAL
    others = [
        f
        for f in holding
        if f is not own and not (is_normal and isinstance(f.density, Delta) and f.definition)
    ]
    try:
        found = list(dict.fromkeys(s for f in others for s in _scalars(f.whole, vector, network)))
    except Entangled:
        return False
    is_entry = [isinstance(part, Element) and part.indices[0].is_Integer for part in found]
    if not found or not (is_normal or all(is_entry)):
        return False
    symbols = {part: stand_in(Symbol(vector.name), part.args[1:]) for part in found}
    network.random.update(symbols.values())
    network.aliases |= {symbol: part for part, symbol in symbols.items()}

    def renamed(factor: Factor) -> Factor:
        new = factor.renamed(symbols)
        return replace(
            new,
            given=(*(g for g in new.given if g != vector), *(s for s in symbols.values() if s in new.scope)),
        )

    network.exchange(others, map(renamed, others))
    if is_normal:
        for part, symbol in symbols.items():
            start.define(network, Variable(symbol, (vector,), definition=part), part)
    else:
        _break_stick(network, own, symbols)
    return True


def _break_stick(network: Network, own: Factor, symbols: dict[Expr, Symbol]) -> None:
    """Each entry of a Dirichlet vector takes a Beta share of what the earlier ones have left."""
    alpha, index = own.density.arguments["alpha"], Dummy("k")
    weight, left, given = Sum(entry(alpha, index), index, S.One, rows(alpha)), S.One, own.given
    network.exchange([own], ())
    del network.latents[own.density.point]
    for count, (part, symbol) in enumerate(symbols.items(), 1):
        if count == rows(alpha):
            start.define(network, Variable(symbol, (), definition=left), left)
            continue
        share = entry(alpha, *part.indices)
        weight = tidy(weight - share, network.known)
        density = Cases(Less(S.Zero, left), BETA(symbol / left, {"a": share, "b": weight}) / left)
        density = density if left != 1 else density.args[1]
        network.latents[symbol] = Variable(symbol, (), density)
        network.factors.append(Factor(density, (), (symbol,), given, (symbol,)))
        network.learn([Less(S.Zero, symbol), Less(symbol, left), Less(S.Zero, share), Less(S.Zero, weight)])
        left, given = left - symbol, (*given, symbol)

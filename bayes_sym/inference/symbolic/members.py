"""The members and slices that a query names, as variables of their own. The rest of their plate drops out."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from sympy import Expr, Symbol

from bayes_sym.algebra.logic import conjunction, conjuncts, disjunction, whole_between
from bayes_sym.algebra.nodes import AtMost, Binder, Element, Less, Plate, Slice, Unequal
from bayes_sym.algebra.traversal import free, rebuild, substitute
from bayes_sym.inference.symbolic.factors import Entangled, Factor, stand_in
from bayes_sym.inference.symbolic.network import Network
from bayes_sym.model.domains import possible
from bayes_sym.model.graph import Variable

Part = tuple[Expr, ...]
"""An index or a `Slice` for each plate."""


def separate_members(network: Network) -> None:
    for variable in reversed([variable for variable in network.latents.values() if variable.plates]):
        if own := network.own(variable):
            with suppress(Entangled):
                _separate(network, variable, own)


def _mapped(
    expr: Expr, variable: Variable, plates: Sequence[Plate], rename: Callable[[Part], Symbol]
) -> Expr:
    """With each mention of the variable under the name of the part that it ranges over."""
    if variable.symbol not in free(expr):
        return expr
    if expr == variable.symbol:
        raise Entangled
    if not isinstance(expr, Element) or expr.base != variable.symbol:
        inner = [*plates, expr.plate] if isinstance(expr, Binder) else plates
        return rebuild(expr, [_mapped(part, variable, inner, rename) for part in expr.args])
    ranges = {plate.variable: Slice(*plate[1:]) for plate in plates}
    indices, entry = expr.indices[: len(variable.plates)], expr.indices[len(variable.plates) :]
    part = tuple(ranges.get(index, index) for index in indices)
    if part == tuple(Slice(*plate[1:]) for plate in variable.plates) or any(
        free(i) & ranges.keys() for i in part
    ):
        raise Entangled
    symbol = rename(part)
    if any(isinstance(index, Slice) for index in indices):
        return symbol
    if any(isinstance(index, Slice) for index in part):
        return Element(
            symbol, *(i for i, own in zip(indices, part, strict=True) if isinstance(own, Slice)), *entry
        )
    return Element(symbol, *entry) if entry else symbol


def _ends(index: Expr) -> tuple[Expr, ...]:
    return index.args if isinstance(index, Slice) else (index, index)


def _apart(first: Expr, second: Expr) -> Expr:
    if not isinstance(first, Slice) and not isinstance(second, Slice):
        return Unequal(first, second)
    (a, b), (c, d) = _ends(first), _ends(second)
    return disjunction(Less(b, c), Less(d, a))


def _separate(network: Network, variable: Variable, own: Factor) -> None:
    """Raises `Entangled`, and changes nothing, if the whole plate is used somewhere."""
    symbols: dict[Part, Symbol] = {}

    def rename(part: Part) -> Symbol:
        depth = sum(isinstance(index, Slice) for index in part)
        return symbols.setdefault(part, stand_in(variable.symbol, part, depth))

    def mapped(factor: Factor) -> Factor:
        def of(expr: Expr) -> Expr:
            return _mapped(expr, variable, factor.plates, rename)

        given = tuple(item if item == variable.symbol else of(item) for item in factor.given)
        definition = None if factor.definition is None else of(factor.definition)
        return replace(factor, density=of(factor.density), given=given, definition=definition)

    wanted = [_mapped(part, variable, (), rename) for part in network.wanted]
    others = [factor for factor in network.holding(variable.symbol) if factor is not own]
    factors = list(map(mapped, others))
    apart = [disjunction(*map(_apart, *pair, strict=False)) for pair in combinations(symbols, 2)]
    if not network.known.allows(apart) or any(free(c) & network.random for c in network.known.prune(apart)):
        raise Entangled
    network.learn(apart, network.needs)
    network.wanted = wanted
    network.exchange([own, *others], factors)
    latents = list(network.latents.items())
    place = list(network.latents).index(variable.symbol)
    latents[place : place + 1] = [
        (s, _instance(network, variable, own, part, s)) for part, s in symbols.items()
    ]
    network.latents = dict(latents)


def _instance(network: Network, variable: Variable, own: Factor, part: Part, symbol: Symbol) -> Variable:
    fixed = {p.variable: i for p, i in zip(variable.plates, part, strict=True) if not isinstance(i, Slice)}
    plates = tuple(
        Plate(p.variable, *i.args) for p, i in zip(variable.plates, part, strict=True) if isinstance(i, Slice)
    )
    new = replace(variable, symbol=symbol, plates=plates)
    factor = replace(own.renamed({variable.member: new.member}), plates=plates, heads=(symbol,)).renamed(
        fixed
    )
    if variable.symbol in factor.scope:  # an entry of a member, as in `x[n, k]`
        raise Entangled
    network.factors.append(factor)
    network.random.add(symbol)
    network.aliases[symbol] = Element(variable.symbol, *part)
    network.learn([possible(factor.whole)])
    for plate, index in zip(variable.plates, part, strict=True):
        (low, high), (first, last) = (substitute(end, fixed) for end in plate[1:]), _ends(index)
        inside = (
            conjunction(AtMost(low, first), AtMost(last, high))
            if first != last
            else whole_between(low, first, high)
        )
        network.learn([c for c in conjuncts(inside) if network.random.isdisjoint(free(c))], network.presumes)
    return new


def restored(expr: Expr, aliases: dict[Symbol, Expr]) -> Expr:
    """With the model's own names for the stand-ins."""
    if aliases.keys().isdisjoint(free(expr)):
        return expr
    if expr in aliases:
        return restored(aliases[expr], aliases)
    if isinstance(expr, Element) and isinstance(alias := aliases.get(expr.base), Element):
        stream = iter(expr.indices)
        indices = [next(stream) if isinstance(index, Slice) else index for index in alias.indices]
        return restored(Element(alias.base, *indices, *stream), aliases)
    if isinstance(expr, Binder):
        inner = {key: value for key, value in aliases.items() if key != expr.index}
        return rebuild(
            expr, [restored(expr.body, inner), expr.index, *(restored(end, aliases) for end in expr.args[2:])]
        )
    return rebuild(expr, [restored(part, aliases) for part in expr.args])

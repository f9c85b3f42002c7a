"""A plate that is seen only through sums, or through its greatest and least members, gives way to those."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from math import factorial

from sympy import Add, Dummy, Expr, Mul, S, Symbol
from sympy.utilities.iterables import multiset_partitions

from bayes_sym.algebra.logic import between, guarded
from bayes_sym.algebra.nodes import AtMost, Binder, Element, Greatest, Indicator, Least, Less, Sum
from bayes_sym.algebra.rational import expand, separate
from bayes_sym.algebra.sums import plate_sum, with_plain_sums
from bayes_sym.algebra.tidy import formula, tidy
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.families.discrete import BINOMIAL
from bayes_sym.families.family import FAMILIES, Distribution
from bayes_sym.inference.integration import integrate
from bayes_sym.inference.symbolic import finite, start
from bayes_sym.inference.symbolic.elimination import Focus, as_family
from bayes_sym.inference.symbolic.factors import Entangled, Factor, merged, stand_in
from bayes_sym.inference.symbolic.network import Network
from bayes_sym.model.domains import possible
from bayes_sym.model.graph import Variable

MAX_DEGREE = 4
"""Of a polynomial in sums whose expectation is taken."""


def summarise(network: Network, variable: Variable) -> bool:
    """Whether the network was changed."""
    if len(variable.plates) != 1 or variable.symbol in network.needed or not (own := network.own(variable)):
        return False
    others = [factor for factor in network.holding(variable.symbol) if factor is not own]
    if any(factor.plates for factor in others):
        return False
    for rule in _by_cumulants, _by_statistic:
        try:
            rule(network, variable, own, others)
        except Entangled:
            continue
        return True
    return False


def _statistics(expr: Expr, variable: Variable) -> Iterator[Binder]:
    """The outermost parts that run over the whole plate."""
    if isinstance(expr, (Sum, Greatest, Least)) and variable.symbol in free(expr):
        if expr.plate[1:] != variable.plates[0][1:]:
            raise Entangled
        yield expr
    elif variable.symbol in free(expr):
        if isinstance(expr, (Element, Binder)) or expr.is_Symbol:
            raise Entangled
        yield from (found for part in expr.args for found in _statistics(part, variable))


def _term(statistic: Binder, variable: Variable) -> Expr:
    """Its body, as a function of the variable's own member."""
    body = substitute(statistic.body, {statistic.index: variable.plates[0].variable})
    if variable.symbol in free(substitute(body, {variable.member: stand_in(variable.symbol)})):
        raise Entangled
    return body


def _by_cumulants(network: Network, variable: Variable, own: Factor, weights: Sequence[Factor]) -> None:
    """The cumulants of sums of independent terms are the sums of the terms' cumulants."""
    if any(factor.subjects for factor in weights):
        raise Entangled
    (plate,), facts = variable.plates, network.facts(variable.symbol)

    @cache
    def moment(*bodies: Expr) -> Expr:
        weight = Factor(Mul(*bodies), (plate,), proper=False, weight=Mul(*bodies))
        focus = Focus(network, variable, [own, weight])
        mean = focus.marginal().total.density
        focus.commit()
        return mean

    def cumulant(block: Sequence[Expr]) -> Expr:
        splits = _partitions(block)
        parts = (
            (-1) ** (len(s) - 1) * factorial(len(s) - 1) * Mul(*(moment(*part) for part in s)) for s in splits
        )
        return plate_sum(tidy(Add(*parts), facts.inside(plate)), plate, facts)

    means = []
    for monomial in Add.make_args(
        expand(with_plain_sums(Mul(*(factor.density for factor in weights)), facts))
    ):
        constant, varying = separate(monomial, {variable.symbol})
        powers = [part.as_base_exp() for part in Mul.make_args(varying) if part != 1]
        if not all(isinstance(base, Sum) and power.is_Integer and power > 0 for base, power in powers):
            raise Entangled
        bodies = [
            _term(next(_statistics(base, variable)), variable) for base, power in powers for _ in range(power)
        ]
        if len(bodies) > MAX_DEGREE:
            raise Entangled
        means.append(constant * Add(*(Mul(*map(cumulant, blocks)) for blocks in _partitions(bodies))))
    network.exchange([own, *weights], [merged([own, *weights], variable.symbol, tidy(Add(*means), facts))])
    del network.latents[variable.symbol]


def _partitions(items: Sequence[Expr]) -> list[list[list[Expr]]]:
    return (
        [[[items[i] for i in block] for block in split] for split in multiset_partitions(len(items))]
        if items
        else [[]]
    )


def _by_statistic(network: Network, variable: Variable, own: Factor, others: Sequence[Factor]) -> None:
    found = {statistic for factor in others for statistic in _statistics(factor.density, variable)}
    statistics = sorted(found, key=lambda statistic: isinstance(statistic, Least))
    if any(_term(statistic, variable) != variable.member for statistic in statistics):
        _name_terms(network, variable, statistics, others)
        return
    stems = [Symbol("s"), Symbol("u")] if variable.symbol.is_commutative else [variable.symbol]
    if len(statistics) > len(stems):
        raise Entangled
    drawn = tuple(map(stand_in, stems[: len(statistics)]))
    values = dict(zip(statistics, drawn, strict=True))
    _draw(network, own, variable, drawn, _density(Focus(network, variable, [own]), values))
    network.aliases.update(zip(drawn, statistics, strict=True))

    def renamed(factor: Factor) -> Factor:
        factor = factor.renamed(values)
        used = [new for new in drawn if new in factor.scope]
        given = (new for old in factor.given for new in (used if old == variable.symbol else [old]))
        return replace(factor, given=tuple(given))

    network.exchange(others, list(map(renamed, others)))


def _name_terms(
    network: Network, variable: Variable, statistics: list[Binder], others: Sequence[Factor]
) -> None:
    """The terms of one statistic become a plate of their own, which the next turn summarises."""
    statistic, *more = statistics
    if more or not (body := _term(statistic, variable)).is_commutative:
        raise Entangled
    terms = Variable(Dummy("u"), (variable.symbol,), definition=body, plates=variable.plates)
    network.random.add(terms.symbol)
    start.define(network, terms, body)
    values = {statistic: statistic.func(terms.member, *variable.plates[0])}
    network.exchange(others, [factor.renamed(values) for factor in others])


def _density(focus: Focus, points: Mapping[Binder, Symbol]) -> Expr:
    """Of one statistic, or of the greatest and the least member."""
    match list(points.items()):
        case [(Sum(), point)]:
            return _total(focus, point)
        case [(statistic, point)]:
            return _extreme(focus, statistic, point)
        case [(Greatest(), high), (Least(), low)] if not focus.variable.discrete:
            return _ends(focus, low, high)
    raise Entangled


def _draw(network: Network, own: Factor, variable: Variable, new: tuple[Symbol, ...], density: Expr) -> None:
    """New variables take the plate's place."""
    given = start.mentions(density, network.observed | network.latents)
    network.exchange([own], [Factor(density, (), new, given, new)])
    jointly = new if len(new) > 1 else ()
    drawn = {
        symbol: Variable(symbol, (), density, discrete=variable.discrete, jointly=jointly) for symbol in new
    }
    latents: dict[Symbol, Variable] = {}
    for symbol, latent in network.latents.items():
        latents |= drawn if symbol == variable.symbol else {symbol: latent}
    network.latents = latents
    network.random.update(new)
    network.learn([possible(density)])


def _total(focus: Focus, point: Expr) -> Expr:
    """By a family in which some parameters add, if the members agree in the others."""
    variable, (branch, *more) = focus.variable, focus.branches
    member = Variable(focus.point, (), discrete=variable.discrete)
    found = branch.product
    if variable.values == (0, 1) and not more:
        found = BINOMIAL(
            focus.point, {"n": S.One, "p": finite.at(found, focus.point, S.One, branch.over.facts)}
        )
    if more or not isinstance(found, Distribution) or not found.family.additive:
        families = [family for family in FAMILIES.values() if family.additive]
        found = None if more else as_family(found, member, branch.over.facts, branch.over.like, families)
    if not isinstance(found, Distribution):
        raise Entangled
    (plate,), facts, arguments = variable.plates, focus.network.facts(variable.symbol), {}
    for parameter in found.family.parameters:
        value = found.fill(parameter)
        if parameter in found.family.additive:
            value = plate_sum(value, plate, facts)
        elif plate.variable in free(value):
            raise Entangled
        arguments[parameter.name] = tidy(value, facts)
    return found.family(point, arguments)


def _member(focus: Focus, point: Expr) -> Expr:
    """The density of any one member."""
    density = Mul(*(factor.whole for factor in focus.plain))
    if focus.variable.plates[0].variable in free(density):
        raise Entangled
    return substitute(density, {focus.point: point})


def _share(focus: Focus, event: Expr, *known: Expr) -> Expr:
    over = focus.over.given(*known)
    return formula(integrate(_member(focus, focus.point) * Indicator(event), over), over.facts, over.facts)


def _extreme(focus: Focus, statistic: Binder, point: Expr) -> Expr:
    """All members lie on one side of it."""
    (plate,), over, there = focus.variable.plates, focus.over, _member(focus, point)
    sides, support = (focus.point, point)[:: 1 if isinstance(statistic, Greatest) else -1], possible(there)
    share = _share(focus, AtMost(*sides), support)
    if focus.variable.discrete:
        return guarded(support, share**plate.size - _share(focus, Less(*sides), support) ** plate.size)
    whole = plate.size * share ** (plate.size - 1) * there
    return as_family(whole, Variable(point, ()), over.facts, over.like) or whole


def _ends(focus: Focus, low: Expr, high: Expr) -> Expr:
    """Two members are the ends, and the others lie between them."""
    count, ends = focus.variable.plates[0].size, [_member(focus, low), _member(focus, high)]
    if not focus.over.facts.allows([enough := AtMost(S(2), count)]):
        raise Entangled
    focus.network.learn([enough], focus.network.needs)
    inside = _share(focus, between(low, focus.point, high), *map(possible, ends), Less(low, high))
    return guarded(Less(low, high), count * (count - 1) * inside ** (count - 2) * Mul(*ends))

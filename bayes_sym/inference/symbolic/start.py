"""From a request to its network: the model's factors, with the evidence in them."""

from collections.abc import Mapping
from dataclasses import replace

from sympy import Dummy, Expr, S, Symbol

from bayes_sym.algebra.facts import Facts, gap
from bayes_sym.algebra.logic import conjuncts, for_all
from bayes_sym.algebra.nodes import AtMost, Delta, Element, Equal, ForAll, Indicator, Plate, Slice, owner
from bayes_sym.algebra.rational import order
from bayes_sym.algebra.traversal import free, rewrite, substitute, walk
from bayes_sym.inference.request import Request
from bayes_sym.inference.symbolic.factors import Entangled, Factor
from bayes_sym.inference.symbolic.members import separate_members
from bayes_sym.inference.symbolic.naming import Names
from bayes_sym.inference.symbolic.network import Network, impossible
from bayes_sym.model import domains
from bayes_sym.model.domains import possible
from bayes_sym.model.graph import Variable
from bayes_sym.model.scope import short
from bayes_sym.model.unroll import chained


def is_scalar(subject: Expr, value: object, request: Request) -> bool:
    """Whether a given value goes in at the start. Lists go in at the end, as sums."""
    variable = request.graph.variables[owner(subject)]
    is_many = any(isinstance(i, Slice) for i in subject.args) or (variable.plates and subject.is_Symbol)
    return isinstance(value, Expr) and value != subject and subject.is_commutative and not is_many


def network(request: Request) -> Network:
    graph, relevant = request.graph, request.relevant
    if not chained(graph).isdisjoint(variable.symbol for variable in relevant):
        raise Entangled
    named = set(map(owner, (*request.targets, *request.given)))
    lets: dict[Symbol, Variable] = {}
    for variable in (v for v in relevant if v.definition is not None and v.symbol not in named):
        definition = short(_inlined(variable.definition, lets), variable.symbol.name, variable.span)
        lets[variable.symbol] = replace(variable, definition=definition)
    latents = {v.symbol: v for v in relevant if v.symbol not in lets}
    sizes = (for_all(AtMost(S.One, p.size), *v.plates[:i]) for v in relevant for i, p in enumerate(v.plates))
    known = Facts([*graph.conditions, *filter(free, sizes)])
    supports = [_inlined(c, lets) for v in latents.values() for c in conjuncts(domains.almost_surely(v))]
    result = Network(graph, [], latents, known, supports, Names(request), set(latents))
    for variable in [*latents.values()]:
        if variable.definition is not None:
            define(result, variable, _inlined(variable.definition, lets))
        elif variable.symbol == (variable.jointly or (variable.symbol,))[0]:
            result.factors.append(_drawn(variable, _inlined(variable.density, lets), latents))
    for event in conjuncts(_inlined(request.event, lets)):
        result.factors.append(_event(event, result))
    subjects = [_entry_as_variable(result, subject) for subject in (*request.given, *request.targets)]
    result.wanted = [*subjects, _inlined(request.weight, lets)]
    separate_members(result)
    given, result.wanted = result.wanted[: len(request.given)], result.wanted[len(request.given) :]
    for own, (subject, value) in zip(given, request.given.items(), strict=True):
        if isinstance(own, Element):
            raise Entangled
        _observe(result, own, value if is_scalar(subject, value, request) else own)
    for factor in (factor for factor in result.factors if not factor.heads and factor.proper):
        result.learn(
            (c for c in conjuncts(possible(factor.whole)) if result.random.isdisjoint(free(c))),
            result.presumes,
        )
    supports, result.supports = result.supports, []
    result.learn(supports)
    return result


def _inlined(expr: Expr, lets: Mapping[Symbol, Variable]) -> Expr:
    """With the definitions in place of their names. They hold no such names themselves."""

    def rule(part: Expr) -> Expr:
        variable = lets.get(owner(part))
        if variable is None or isinstance(part, Element) != bool(variable.plates):
            return part
        places = zip((plate.variable for plate in variable.plates), part.args[1:], strict=False)
        return substitute(variable.definition, dict(places))

    return expr if lets.keys().isdisjoint(free(expr)) else rewrite(expr, rule)


def mentions(expr: Expr, latents: Mapping[Symbol, Variable]) -> tuple[Expr, ...]:
    """The variables in a formula: `theta[j]` for that member, and `mu` for `mu[z[n]]`."""
    members: dict[Expr, list[Expr]] = {
        symbol: [] for symbol in sorted(free(expr) & latents.keys(), key=order)
    }
    for part in walk(expr) if any(latents[symbol].plates for symbol in members) else ():
        if isinstance(part, Element) and part.base in members:
            members[part.base].append(Element(*part.args[: len(latents[part.base].plates) + 1]))
    fixed = free(expr) - latents.keys()

    def is_plain(member: Expr) -> bool:
        return len(member.args) > 1 and free(member) - {member.base} <= fixed

    found = (own if own and all(map(is_plain, own)) else [symbol] for symbol, own in members.items())
    return tuple(dict.fromkeys(part for own in found for part in own))


def _drawn(variable: Variable, density: Expr, latents: Mapping[Symbol, Variable]) -> Factor:
    heads = variable.jointly or (variable.symbol,)
    given = dict.fromkeys(part for part in mentions(density, latents) if owner(part) not in heads)
    subjects = tuple(substitute(variable.member, {variable.symbol: head}) for head in heads)
    return Factor(density, variable.plates, subjects, tuple(given), heads * variable.proper, variable.proper)


def _is_discrete(expr: Expr, network: Network) -> bool:
    parents = (network.latents[symbol] for symbol in free(expr) & network.latents.keys())
    return all(parent.discrete for parent in parents) or network.facts().whole(expr)


def define(network: Network, variable: Variable, definition: Expr) -> None:
    discrete = _is_discrete(definition, network)
    point = variable.member
    density = Indicator(Equal(point, definition)) if discrete else Delta(point - definition)
    network.latents[variable.symbol] = replace(
        variable, discrete=discrete, values=(S.Zero, S.One) if isinstance(definition, Indicator) else None
    )
    network.factors.append(replace(_drawn(variable, density, network.latents), definition=definition))


def _entry_as_variable(network: Network, subject: Expr) -> Expr:
    """An entry of a vector is a function of it, like a `let`."""
    if not isinstance(subject, Element) or len(subject.indices) <= len(network.latents[subject.base].plates):
        return subject
    symbol = Dummy(subject.base.name)
    network.aliases[symbol] = subject
    network.random.add(symbol)
    define(network, Variable(symbol, (subject.base,), definition=subject), subject)
    return symbol


def _event(event: Expr, network: Network) -> Factor:
    """To be told that two continuous quantities are equal is to observe their difference."""
    plates: list[Plate] = []
    while isinstance(event, ForAll):
        plates.append(event.plate)
        event = event.body
    is_exact = isinstance(event, Equal) and not all(_is_discrete(side, network) for side in event.args)
    given = mentions(event, network.latents)
    if is_exact:
        return Factor(Delta(gap(event)), tuple(plates), (event,), given, definition=-gap(event))
    return Factor(Indicator(event), tuple(plates), (event,), given)


def _observe(network: Network, symbol: Symbol, value: Expr) -> None:
    network.observed[symbol] = network.latents.pop(symbol)
    network.random.remove(symbol)
    values = {} if value == symbol else {symbol: value}

    def shown(items: tuple[Expr, ...]) -> tuple[Expr, ...]:
        return tuple(Equal(symbol, value) if item in values else item for item in items)

    def seen(factor: Factor) -> Factor:
        density = substitute(factor.density, values)
        if values and not network.known.allows([possible(density)]):
            raise impossible(f"{network.aliases.get(symbol, symbol)} cannot be {value}")
        own = replace(factor.renamed(values), subjects=shown(factor.subjects), given=shown(factor.given))
        return replace(own, heads=() if symbol in factor.heads else factor.heads)

    network.factors = [seen(factor) if symbol in factor.scope else factor for factor in network.factors]
    network.wanted = [substitute(part, values) for part in network.wanted]
    # An observed value may lie on the edge of its support, which the open bounds leave out.
    network.supports = [c for c in network.supports if not values.keys() & free(c)]

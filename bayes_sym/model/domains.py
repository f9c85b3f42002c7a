"""The values that variables can take, and what their use demands of the parameters."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod

from sympy import Dummy, Expr, Mul, S, Symbol

from bayes_sym.algebra.facts import Facts, gap
from bayes_sym.algebra.logic import conjunction, conjuncts, disjunction, for_all
from bayes_sym.algebra.nodes import (
    FALSE,
    TRUE,
    AtMost,
    Cases,
    Definite,
    Element,
    Equal,
    ForAll,
    Indicator,
    Label,
    Less,
    Plate,
    Product,
    Whole,
    owner,
)
from bayes_sym.algebra.rational import factors, vanishes
from bayes_sym.algebra.regions import regions, settle
from bayes_sym.algebra.solving import is_bound
from bayes_sym.algebra.statistics import polynomial
from bayes_sym.algebra.traversal import free, substitute, walk
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.model.graph import Variable
from bayes_sym.syntax.source import BayesSymError, either

MAX_VALUES = 100_000
"""A variable with more values, or cases with more combinations, is not gone through one by one."""

Values = Mapping[Symbol, Sequence[Expr]]


def branches(density: Expr, point: Expr) -> list[tuple[Expr, Expr]]:
    """Each case of a density: its condition on the parents, and the density there."""
    if isinstance(density, Cases) and not any(point in walk(guard) for guard in density.args[::2]):
        return [
            (conjunction(c, inner), part)
            for c, value in density.pieces
            for inner, part in branches(value, point)
        ]
    return [(TRUE, density)]


def own_support(density: Expr) -> tuple[Expr, ...]:
    match density:
        case Distribution():
            return conjuncts(density.fill(density.family.support))
        case Tabulated() if all(value.is_Rational for value in density.masses):
            point, values = density.point, density.masses
            whole = [Whole(point)] if all(value.is_Integer for value in values) else []
            return *whole, AtMost(min(values), point), AtMost(point, max(values))
        case Cases() if len(density.args) == 2:
            return conjuncts(density.args[0])
    return ()


def possible(density: Expr) -> Expr:
    """A condition without which it is 0."""
    match density:
        case Distribution():
            return density.fill(density.family.support)
        case Tabulated():
            return possible(density.definition)
        case Indicator():
            return density.args[0]
        case Product():
            return for_all(possible(density.body), density.plate)
        case Cases():
            return disjunction(*(conjunction(guard, possible(value)) for guard, value in density.pieces))
    if density.is_Add or density.is_Mul:
        return (disjunction if density.is_Add else conjunction)(*map(possible, density.args))
    return FALSE if density == 0 else TRUE


def support(variable: Variable) -> tuple[Expr, ...]:
    """The conditions that hold of a member whichever case applies."""
    if variable.density is None:
        return ()
    first, *others = (own_support(part) for _, part in branches(variable.density, variable.member))
    if not others:
        return first
    candidates = dict.fromkeys(condition for conditions in (first, *others) for condition in conditions)
    cases = [Facts(conditions) for conditions in (first, *others)]
    return tuple(condition for condition in candidates if all(facts.decide(condition) for facts in cases))


def almost_surely(variable: Variable) -> Expr:
    """Its support, for all members, without the edges that a continuous variable never lands on."""

    def opened(condition: Expr) -> Expr:
        if isinstance(condition, ForAll):
            return ForAll(opened(condition.body), *condition.plate)
        return Less(*condition.args) if isinstance(condition, AtMost) and not variable.discrete else condition

    return for_all(conjunction(*map(opened, support(variable))), *variable.plates)


def assignments(
    exprs: Sequence[Expr], values: Values, limit: int = MAX_VALUES
) -> Iterator[dict[Expr, Expr]] | None:
    """Every combination of values of the finite variables in some expressions, if there are few enough."""
    found: dict[Expr, Sequence[Expr]] = {}
    stack = list(exprs)
    while stack:
        part = stack.pop(0)
        if owner(part) in values:
            found[part] = values[owner(part)]
        elif not part.args or not hasattr(part, "plate"):
            stack += part.args
    if prod(map(len, found.values())) > limit:
        return None
    return (dict(zip(found, chosen, strict=True)) for chosen in product(*found.values()))


def attained(expr: Expr, values: Values, limit: int = 2_000) -> list[Expr] | None:
    """The numbers that a function of finite variables can come to, if they are quickly listed."""
    results = set()
    for chosen in assignments([expr], values, limit) or [{}]:
        value = settle(substitute(expr, chosen), Facts(), None, [])
        if not value.is_Rational:
            return None
        results.add(value)
    return sorted(results)


def finite_values(density: Expr, point: Expr, known: Values) -> tuple[Expr, ...] | None:
    found: dict[Expr, None] = {}
    for _, part in branches(density, point):
        if isinstance(part, Tabulated):
            found.update(dict.fromkeys(part.masses))
            continue
        conditions = own_support(part)
        ends: tuple[list[Expr], list[Expr]] = [], []
        for bound in (c for c in conditions if is_bound(c, point) and not isinstance(c, Equal)):
            upper = bound.args[0] == point
            if reached := attained(bound.args[upper], known):
                ends[upper].append(reached[-1] if upper else reached[0])
        if Whole(point) not in conditions or not all(ends) or min(ends[1]) - max(ends[0]) >= MAX_VALUES:
            return None
        found.update(dict.fromkeys(map(S, range(int(max(ends[0])), int(min(ends[1])) + 1))))
    return tuple(found) if any(isinstance(value, Label) for value in found) else tuple(sorted(found))


def first_miscount(guards: Sequence[Expr], values: Values, facts: Facts) -> tuple[str, list[int]] | None:
    """A situation that not exactly one of the guards covers, and those that do cover it."""
    demands = [
        {c.args[0]: c.args[1] for c in conjuncts(g) if isinstance(c, Equal) and not free(c.args[1])}
        for g in guards
    ]
    plain = [len(demand) == len(conjuncts(guard)) for demand, guard in zip(demands, guards, strict=True)]
    markers = [Dummy() for _ in guards]
    for chosen in assignments(guards, values) or [{}]:
        known = [f"{part} = {value}" for part, value in chosen.items()]
        possible = [
            i for i, demand in enumerate(demands) if all(chosen.get(p, v) == v for p, v in demand.items())
        ]
        if all(plain[i] and demands[i].keys() <= chosen.keys() for i in possible):
            if len(possible) != 1:
                return either(known, "and"), possible
            continue
        tally = sum(markers[i] * Indicator(substitute(guards[i], chosen)) for i in possible)
        for conditions, covering in regions(tally, facts):
            if covering not in markers:
                where = either([*known, *facts.prune(conditions)], "and")
                return where, [i for i in possible if markers[i] in free(covering)]
    return None


def requirements(density: Expr) -> tuple[Expr, ...]:
    if isinstance(density, Distribution):
        return conjuncts(density.requires)
    if not isinstance(density, Tabulated):
        return ()
    total = sum(density.masses.values())
    if not vanishes(total - 1) and factors(total)[1] == {}:
        raise BayesSymError(
            f"the probabilities add up to {total}, not 1", hint="correct one, or list the missing value"
        )
    adds_up = [] if vanishes(total - 1) else [Equal(total, S.One)]
    return *(AtMost(S.Zero, mass) for mass in density.masses.values()), *adds_up


def demands(condition: Expr, variables: Mapping[Symbol, Variable], facts: Facts) -> Iterator[Expr]:
    """What the parameters must satisfy for a condition to hold whatever the random variables come to."""
    verdict = facts.decide(condition)
    if verdict is False:
        raise Unmet
    if verdict:
        return
    random = free(condition) & variables.keys()
    if isinstance(condition, Definite):
        scalars, word = condition.args[0].args_cnc()
        if scalars and len(word) == 1:
            yield from demands(Definite(word[0]), variables, facts)
            yield from demands(Less(S.Zero, Mul(*scalars)), variables, facts)
            return
    elif isinstance(condition, (Less, AtMost)):
        number, powers = factors(gap(condition))
        signs = {base: facts.sign(base) for base in powers}
        doubtful = [base for base, sign in signs.items() if not sign]
        rest = Mul(
            S(1 if number > 0 else -1), *(S(sign) ** powers[base] for base, sign in signs.items() if sign)
        )
        if (
            len(doubtful) == 1
            and len(powers) + (abs(powers[doubtful[0]]) > 1 or powers[doubtful[0]] < 0) > 1
            and powers[doubtful[0]] % 2
        ):
            relation = condition.func if powers[doubtful[0]] > 0 else Less
            yield from demands(relation(S.Zero, rest * doubtful[0]), variables, facts)
            return
    if not random:
        yield condition
        return
    member = next(p for p in walk(condition) if owner(p) in random)
    variable = variables[owner(member)]
    bounds = [
        substitute(c, {variable.member: member}) for c in support(variable) if is_bound(c, variable.member)
    ]
    ends = [[c.args[upper] for c in bounds if c.args[not upper] == member] for upper in (False, True)]
    if any(isinstance(p, Element) and member in p.indices for p in walk(condition)) and all(ends):
        index = Plate(Dummy("k"), ends[0][0], ends[1][0])
        inner = demands(substitute(condition, {member: index.variable}), variables, facts.inside(index))
        yield from (for_all(part, index) for part in inner)
    elif isinstance(condition, (Less, AtMost)) and len(random) == 1 and variable.density is not None:
        stand_in = Dummy()
        line = polynomial(substitute(gap(condition), {member: stand_in}), stand_in, facts)
        if (
            line
            and len(line) == 2
            and (side := facts.sign(line[1]))
            and len(branches(variable.density, variable.member)) == 1
        ):
            worst = ends[side < 0]
            if not worst and len(bounds) == len([c for c in support(variable) if not isinstance(c, Whole)]):
                raise Unmet
            if len(worst) == 1 and not free(worst[0]) & variables.keys():
                relation = condition.func if variable.discrete else AtMost
                yield from demands(relation(S.Zero, line[0] + line[1] * worst[0]), variables, facts)
    elif (
        isinstance(condition, Whole)
        and condition.args[0] == member
        and variable.density is not None
        and not variable.discrete
    ):
        raise Unmet


class Unmet(Exception):
    """A condition on an argument fails, at least for some values of a random variable in it."""

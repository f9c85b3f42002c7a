"""Whether a joint distribution is the product of its two marginals, with a counterexample if it is not."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from random import Random

from sympy import Add, Expr, Rational, S, Symbol, Tuple

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.identity import is_zero
from bayes_sym.algebra.logic import conjunction, conjuncts, disjunction
from bayes_sym.algebra.nodes import (
    FALSE,
    TRUE,
    Applied,
    AtMost,
    Element,
    Equal,
    Explicit,
    Integral,
    Less,
    Times,
    Trace,
    Transpose,
    Unequal,
    Whole,
    shape,
)
from bayes_sym.algebra.rational import factors, simplify
from bayes_sym.algebra.traversal import contains, free, unfold, walk
from bayes_sym.families.family import Distribution
from bayes_sym.inference import infer
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.inference.tables import joint_table
from bayes_sym.model.domains import own_support, support
from bayes_sym.model.functions import multiply, transpose
from bayes_sym.model.members import entries
from bayes_sym.numeric.binding import bind
from bayes_sym.numeric.evaluate import holds
from bayes_sym.numeric.values import from_expr
from bayes_sym.syntax.source import BayesSymError

MAX_POINTS = 12
"""At which two densities are compared."""
MAX_DRAWS = 400

Row = tuple[Expr, ...]


@dataclass(frozen=True)
class Pair:
    """Two sets of variables in a graph with no plates, and what is given."""

    evidence: Request
    first: tuple[Symbol, ...]
    second: tuple[Symbol, ...]

    @cached_property
    def joint(self) -> Request:
        return replace(self.evidence, targets=tuple(dict.fromkeys((*self.first, *self.second))))

    @cached_property
    def open(self) -> tuple[Symbol, ...]:
        return tuple(symbol for symbol, value in self.evidence.given.items() if value == symbol)

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.evidence.graph.conditions)

    def named(self, name: str, subjects: Iterable[Expr], at: Mapping[Expr, Expr]) -> Expr:
        """Such as `p(x = 1 | z = 2)`."""
        given = [s if at.get(s, v) == s else Equal(s, at.get(s, v)) for s, v in self.evidence.given.items()]
        subjects = [Equal(s, at[s]) if name == "p" and s in at else s for s in subjects]
        return Applied.of(name, subjects, [*given, *conjuncts(self.evidence.event)])

    def compared(self, at: Mapping[Expr, Expr], joint: Expr, one: Expr, other: Expr) -> Iterator[Step]:
        yield Step(self.named("p", self.joint.targets, at), "=", joint, Phrase("the joint distribution"))
        marginals = Times(self.named("p", self.first, at), self.named("p", self.second, at))
        yield Step(marginals, "=", Times(one, other), Phrase("the product of the marginals"))
        if not free(Tuple(one, other)):
            yield Step(None, "=", one * other)

    def refuted(self, at: Mapping[Expr, Expr], joint: Expr, one: Expr, other: Expr) -> Derivation:
        steps = list(self.compared(at, joint, one, other))
        note = Phrase("{} is {}, but {} is {}", steps[0].left, joint, steps[1].left, one * other)
        return Derivation(FALSE, lambda: steps, notes=(note,))


def factorises(pair: Pair) -> Derivation | None:
    """None if that cannot be told."""
    variables = pair.joint.relevant
    if all(isinstance(variable.density, Applied) for variable in variables):
        return Derivation(FALSE, notes=(Phrase("a path between them is open, and the densities may be any"),))
    asked = tuple(dict.fromkeys((*pair.joint.targets, *pair.open)))
    given = {symbol: value for symbol, value in pair.evidence.given.items() if value != symbol}
    if (masses := joint_table(replace(pair.evidence, targets=asked, given=given))) is not None:
        return _by_table(pair, asked, masses)
    for method in [_by_covariance] if _is_gaussian(pair.joint) else [_by_densities, _by_moments]:
        with suppress(BayesSymError):  # such as a moment, or a joint density, that does not exist
            if (found := method(pair)) is not None:
                return found
    return None


# Finite variables


def _by_table(pair: Pair, asked: Sequence[Symbol], masses: Mapping[Row, Expr]) -> Derivation:
    def by(symbols: Sequence[Symbol]) -> dict[Row, dict[Row, Expr]]:
        """The masses of some variables' values, for each row of the open conditions."""
        outer, inner = ([asked.index(symbol) for symbol in own] for own in (pair.open, symbols))
        terms: dict[Row, dict[Row, list[Expr]]] = {}
        for row, mass in masses.items():
            table = terms.setdefault(tuple(row[n] for n in outer), {})
            table.setdefault(tuple(row[n] for n in inner), []).append(mass)
        return {key: {row: simplify(Add(*own)) for row, own in table.items()} for key, table in terms.items()}

    totals, firsts, seconds, joints = map(by, [(), pair.first, pair.second, pair.first + pair.second])
    conditions: dict[Expr, None] = {}
    for setting, table in joints.items():
        total = totals[setting][()]
        for (left, one), (right, other) in product(firsts[setting].items(), seconds[setting].items()):
            joint = table.get(left + right, S.Zero)
            if (balance := _vanishing(joint * total - one * other, pair.facts)) == FALSE:
                at = dict(zip((*pair.open, *pair.second, *pair.first), setting + right + left, strict=True))
                if all(at[symbol] == value for symbol, value in zip(pair.second, right, strict=True)):
                    return pair.refuted(at, *(simplify(mass / total) for mass in (joint, one, other)))
            conditions[balance] = None
    formula, joint = conjunction(*conditions), pair.named("p", pair.joint.targets, {})
    marginals = Times(pair.named("p", pair.first, {}), pair.named("p", pair.second, {}))
    words = {TRUE: "{} equals {} for all values", FALSE: "{} differs from {}"}
    note = Phrase(words.get(formula, "that is when {} equals {} for all values"), joint, marginals)
    return Derivation(formula, notes=(note,))


def _vanishing(difference: Expr, facts: Facts) -> Expr:
    """The condition that it is zero, less the factors that never are."""
    if difference.is_Rational:
        return TRUE if difference == 0 else FALSE
    if is_zero(difference, facts):
        return TRUE
    bases = [base for base, power in factors(difference)[1].items() if power > 0 and not facts.sign(base)]
    return disjunction(*(_balanced(base) for base in bases if holds(Unequal(base, S.Zero)) is not True))


def _balanced(difference: Expr) -> Expr:
    """`u = v`, for `u - v`."""
    taken = Add(*(term for term in Add.make_args(difference) if term.as_coeff_Mul()[0] < 0))
    return Equal(difference - taken, -taken)


# Moments


def _is_gaussian(request: Request) -> bool:
    """Whether the variables are jointly Normal, given the evidence too."""
    random = request.graph.variables.keys()

    def is_linear(expr: Expr) -> bool:
        varying = [part for part in expr.args if not random.isdisjoint(free(part))]
        if isinstance(expr, Element):
            return varying in ([], [expr.base]) and is_linear(expr.base)
        is_sum = expr.is_Add or isinstance(expr, (Explicit, Tuple, Trace, Transpose))
        return not varying or (
            (is_sum or (expr.is_Mul and len(varying) == 1)) and all(map(is_linear, varying))
        )

    def is_normal(density: Expr) -> bool:
        if not (
            isinstance(density, Distribution) and density.family.name in ("Normal", "MultivariateNormal")
        ):
            return False
        mean, spread = density.arguments.values()
        return is_linear(unfold(mean)) and random.isdisjoint(free(spread))

    return request.event == TRUE and all(
        is_linear(unfold(variable.definition)) if variable.density is None else is_normal(variable.density)
        for variable in request.relevant
    )


def _covariance(pair: Pair, one: Expr, other: Expr) -> Expr:
    def mean(weight: Expr) -> Expr:
        return unfold(
            infer(replace(pair.evidence, query=pair.named("E", [weight], {}), weight=weight)).formula
        )

    both = mean(multiply([one, transpose(other)])) - multiply([mean(one), transpose(mean(other))])
    return bind(simplify(both) if both.is_commutative else both, {})


def _by_covariance(pair: Pair) -> Derivation | None:
    """Normal variables are independent just when they are uncorrelated."""
    steps, conditions = [], []
    for one, other in product(pair.first, pair.second):
        value = _covariance(pair, one, other)
        steps.append(Step(pair.named("Cov", [one, other], {}), "=", value))
        if not is_zero(value, pair.facts):
            if not all(entry.is_commutative for entry in entries(value)):
                return _refuted_at_large(pair, steps[-1])
            conditions += [_vanishing(entry, pair.facts) for entry in entries(value)]
    formula = conjunction(*conditions)
    words = {TRUE: "they are jointly Normal, and uncorrelated", FALSE: "their covariance is not zero"}
    note = Phrase(words.get(formula, "they are jointly Normal, so that is when they are uncorrelated"))
    return Derivation(formula, lambda: steps, notes=(note,))


def _refuted_at_large(pair: Pair, covariance: Step) -> Derivation | None:
    """A product of positive definite matrices is not zero."""
    scalars, word = covariance.right.args_cnc()
    if all(map(pair.facts.sign, scalars)) and all(map(pair.facts.definite, word)):
        return Derivation(FALSE, lambda: [covariance], notes=(Phrase("their covariance is not zero"),))
    return None


def _by_moments(pair: Pair) -> Derivation | None:
    """For variables with no joint density, such as `x` and `x^2`."""
    if len(pair.first + pair.second) > 2 or any(map(shape, pair.first + pair.second)):
        return None
    for one, other in product(*([symbol, symbol**2] for symbol in pair.first + pair.second)):
        value = _covariance(pair, one, other)
        for at in () if contains(value, Integral) else _points(pair, [value], ()):
            if holds(Unequal(value, S.Zero), _numbers(at)):
                return _correlated(
                    pair, pair.named("Cov", [one, other], at), bind(value, _numbers(_own(pair, at)))
                )
    return None


def _correlated(pair: Pair, name: Expr, value: Expr) -> Derivation:
    note = Phrase("{} is {}, not 0", name, value)
    return _where(pair, Derivation(FALSE, lambda: [Step(name, "=", value)], notes=(note,)), value)


# Densities


def _by_densities(pair: Pair) -> Derivation | None:
    if not set(pair.first).isdisjoint(pair.second) or not pair.evidence.given.keys().isdisjoint(
        pair.joint.targets
    ):
        return None
    found = [
        infer(replace(pair.evidence, query=pair.named("p", targets, {}), targets=targets))
        for targets in (pair.joint.targets, pair.first, pair.second)
    ]
    joint, one, other = formulas = [part.formula for part in found]
    needs = tuple(dict.fromkeys(condition for part in found for condition in part.needs))
    known = [*needs, *(condition for part in found for condition in part.presumes)]
    # Both sides have a total of 1, so it is enough that they agree where the product has its mass.
    inside = [*_interior(pair, one, pair.first), *_interior(pair, other, pair.second)]
    if is_zero(joint - one * other, pair.facts.with_(*known, *inside)):
        note = Phrase("the joint density is the product of the marginals")
        return Derivation(TRUE, lambda: pair.compared({}, *formulas), needs, notes=(note,))
    for at in _points(pair, formulas, known):
        if holds(Unequal(joint, Times(one, other)), _numbers(at)):
            joint, one, other = (bind(unfold(formula), _numbers(_own(pair, at))) for formula in formulas)
            return _where(pair, pair.refuted(at, joint, one, other), joint - one * other)
    return None


def _interior(pair: Pair, density: Expr, symbols: Sequence[Symbol]) -> Iterator[Expr]:
    """The support of a density, less the edges that a continuous variable never lands on."""
    variables = pair.evidence.graph.variables
    continuous = {s for s in symbols if not variables[s].discrete and variables[s].density is not None}
    if isinstance(density, Distribution) and not contains(density.family.support, Whole):
        continuous = set(symbols)
    for condition in own_support(density):
        is_edge = isinstance(condition, AtMost) and continuous & free(condition)
        yield Less(*condition.args) if is_edge else condition


def _where(pair: Pair, refutation: Derivation, difference: Expr) -> Derivation:
    """A counterexample with parameters in it stands where its difference is not zero."""
    if not free(difference) or pair.facts.sign(difference):
        return refutation
    return replace(refutation, needs=(Unequal(difference, S.Zero),))


def _own(pair: Pair, at: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
    return {symbol: value for symbol, value in at.items() if symbol in pair.evidence.graph.variables}


def _numbers(at: Mapping[Expr, Expr]) -> dict[Expr, object]:
    return {symbol: from_expr(value) for symbol, value in at.items()}


def _points(pair: Pair, formulas: Sequence[Expr], known: Sequence[Expr]) -> Iterator[dict[Expr, Expr]]:
    """Seeded values at which what is given can happen. They miss the edges of the densities' pieces."""
    graph, chance = pair.evidence.graph, Random(0)
    asked = [*pair.joint.targets, *pair.open]
    limits = [
        c
        for s in asked
        for c in support(graph.variables[s])
        if free(c) & graph.variables.keys() <= set(asked)
    ]
    required = [*graph.conditions, *known]
    if pair.open:
        given = {symbol: value for symbol, value in pair.evidence.given.items() if value != symbol}
        request = replace(pair.evidence, query=Applied.of("p", pair.open), targets=pair.open, given=given)
        required.append(Less(S.Zero, infer(request).formula))
    symbols = free(Tuple(*formulas, *known, *limits, *asked))
    while (more := symbols.union(*(free(c) for c in required if symbols & free(c)))) != symbols:
        symbols = more
    if any(not symbol.is_commutative or symbol in graph.axes for symbol in symbols):
        return
    conditions = [c for c in conjuncts(*limits, *required) if free(c) <= symbols]
    edges = [part for condition in conditions for part in walk(condition) if part.is_Rational]
    centres = sorted({S.Zero, S.One, *edges})

    def draw(symbol: Symbol, grains: Sequence[int]) -> Expr:
        variable = graph.variables.get(symbol)
        if variable and variable.values:
            return chance.choice(variable.values)
        if variable.discrete if variable else chance.random() < 0.5:
            return chance.choice(centres) // 1 + chance.randint(-1, 4)
        grain = chance.choice(grains)
        return chance.choice(centres) + Rational(chance.randrange(1, grain), grain) * chance.choice(
            [1, -1, 3]
        )

    order = sorted(symbols, key=lambda symbol: (symbol in graph.variables, symbol.name))
    for attempt in range(MAX_POINTS):
        at: dict[Expr, Expr] = {}
        for symbol in order:
            ready = [c for c in conditions if symbol in free(c) and free(c) <= {*at, symbol}]
            grains = [7, 11, 13, 1009] if attempt > 3 else [[2], [3], [4], [5]][attempt]
            draws = (at | {symbol: draw(symbol, grains)} for _ in range(MAX_DRAWS))
            if not (at := next((own for own in draws if all(holds(c, _numbers(own)) for c in ready)), {})):
                break
        else:
            yield at

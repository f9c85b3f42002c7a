"""A formula as a sum of smooth kernels in one variable, each between two bounds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product

from sympy import Dummy, Expr, S, ceiling, floor

from bayes_sym.algebra import nodes
from bayes_sym.algebra.facts import Facts, gap
from bayes_sym.algebra.logic import between, conjunction, conjuncts, whole_between
from bayes_sym.algebra.nodes import (
    AtMost,
    Equal,
    Indicator,
    Less,
    Max,
    Min,
    Named,
    Unequal,
    Whole,
    rows,
    shape,
)
from bayes_sym.algebra.rational import factors, order, simplify
from bayes_sym.algebra.regions import PIECEWISE, regions
from bayes_sym.algebra.solving import Unsolved, is_bound, solve
from bayes_sym.algebra.statistics import polynomial
from bayes_sym.algebra.sums import column
from bayes_sym.algebra.terms import Term, extreme, terms
from bayes_sym.algebra.traversal import contains, free, substitute, unfold, walk
from bayes_sym.families.family import Distribution, Family
from bayes_sym.syntax.source import BayesSymError

MAX_REGIONS = 2_000
MAX_COORDINATES = 3
"""An integral over a vector up to this long is left as one that can be evaluated."""
MAX_ATTEMPTS = 30
"""At rewriting the pieces of one integral."""


class Divergent(Exception):
    """An integral or a series has no finite value."""


@dataclass(frozen=True)
class Over:
    """The variable to be integrated away, and what is known around it."""

    variable: Expr
    discrete: bool
    facts: Facts
    """Free of the variable."""
    proper: bool = False
    """Whether the integrand is made of true densities, so that it is known to be integrable."""
    random: frozenset[Expr] = frozenset()
    """The symbols that no condition on an answer may name."""
    continuous: frozenset[Expr] = frozenset()
    """The symbols that almost never lie on the edge of a range."""
    like: tuple[Distribution, ...] = ()
    """Those whose families and parameter names an answer should keep."""
    among: Sequence[Family] = ()
    """The only families to look for, if not all."""
    searching: bool = False
    """Whether SymPy may be asked, which is slow."""
    needs: list[Expr] = field(default_factory=list)
    """Gains the conditions that the result holds under."""
    methods: list[str] = field(default_factory=list)
    """Gains how each piece was done, in words."""
    left: list[Piece] = field(default_factory=list)
    """Gains the pieces that no rule could do."""
    attempts: Iterator[int] = field(default_factory=lambda: iter(range(MAX_ATTEMPTS)))

    def given(self, *conditions: Expr) -> Over:
        own = [condition for condition in conjuncts(*conditions) if self.variable not in free(condition)]
        inner = self.opened(own)
        return replace(
            self, facts=self.facts.with_(*(inner if inner == own or self.facts.allows(inner) else own))
        )

    def opened(self, conditions: Iterable[Expr]) -> list[Expr]:
        """Without the edges that have probability 0."""

        def inner(condition: Expr) -> Expr:
            if not isinstance(condition, (AtMost, Equal)) or not free(condition) & self.continuous:
                return condition
            if contains(condition, (*PIECEWISE, floor, ceiling)) or not gap(condition).is_commutative:
                return condition
            if not all(
                free(base) & self.continuous or self.facts.sign(base) for base in factors(gap(condition))[1]
            ):
                return condition
            return Less(*condition.args) if isinstance(condition, AtMost) else nodes.FALSE

        return list(map(inner, conditions))

    def _almost_surely(self, condition: Expr) -> Iterable[Expr]:
        """What is enough for a condition on random variables: a quadratic is positive if its least value is."""
        if not isinstance(condition, Less) or not (held := sorted(free(condition) & self.random, key=order)):
            return [condition]
        if self.facts.nonnegative(gap(condition)) and self.opened([AtMost(*condition.args)]) == [condition]:
            return []
        for symbol in held:
            match polynomial(gap(condition), symbol, self.facts) if symbol.is_commutative else None:
                case [c, b, a]:
                    parts = self.facts.prune(Less(S.Zero, simplify(own)) for own in (a, c - b**2 / (4 * a)))
                    return [condition for part in parts for condition in self._almost_surely(part)]
        return [condition]

    def granted(self, conditions: Iterable[Expr]) -> bool:
        """Whether the conditions hold, or can be stated with the answer. If so, they will be."""
        stated = self.facts.prune(
            part for c in self.facts.prune(conditions) for part in self._almost_surely(c)
        )
        if not self.facts.allows(stated) or any(free(condition) & self.random for condition in stated):
            return False
        self.needs.extend(stated)
        return True


@dataclass(frozen=True, eq=False)
class Piece:
    over: Over
    kernel: Term
    """Its conditions are those on the variable that are not bounds."""
    low: Expr
    high: Expr
    bounds: tuple[Expr, ...] = ()
    """The conditions that the two ends come from."""
    point: Expr | None = None
    """The variable's one value, if an equation fixes it."""
    depth: int = 0
    """How many changes of variable led to it."""

    @property
    def variable(self) -> Expr:
        return self.over.variable

    @property
    def range(self) -> Expr:
        if not self.variable.is_commutative:
            return conjunction(*self.kernel.conditions)
        if self.over.discrete:
            return whole_between(self.low, self.variable, self.high)
        return between(self.low, self.variable, self.high, Less)

    @cached_property
    def facts(self) -> Facts:
        """What holds between the ends. A line has the sign there that it has at both."""
        facts, outside = self.over.facts.with_(self.range), self.over.facts
        for base in self.kernel.powers if not (self.low.is_infinite or self.high.is_infinite) else ():
            if (
                base.is_Add
                and not facts.side(base)
                and len(polynomial(base, self.variable, facts) or []) == 2
            ):
                sides = {
                    outside.side(substitute(base, {self.variable: end})) for end in (self.low, self.high)
                }
                facts = facts.with_(*(AtMost(S.Zero, side * base) for side in (1, -1) if sides == {side}))
        return facts

    @property
    def unevaluated(self) -> Expr:
        kind = nodes.Sum if self.over.discrete else nodes.Integral
        vector, body, variables = self.variable, self.kernel.expr, [self.variable]
        if (
            shape(vector) in [(size, 1) for size in range(2, MAX_COORDINATES + 1)]
            and not self.kernel.conditions
        ):
            variables = [Dummy(f"{vector.name}_{place + 1}") for place in range(rows(vector))]
            body = substitute(body, {vector: column(variables)})
        for variable in variables:
            body = kind(body, variable, self.low, self.high)
        return body

    @cached_property
    def is_opaque(self) -> bool:
        """Whether the variable is inside something that no change of variable can open."""
        opaque = (nodes.Binder, nodes.Applied, nodes.Element, nodes.Array, Indicator, nodes.Cases)
        return any(
            isinstance(part, opaque) and self.variable in free(part)
            for own in self.kernel.parts
            for part in walk(own)
        )

    def give_up(self) -> Expr:
        if self.over.discrete and not self.variable.is_commutative:
            raise BayesSymError(
                f"no closed form was found for the sum over {self.variable}", hint="ask about one entry"
            )
        self.over.left.append(self)
        return self.unevaluated


def pieces(expr: Expr, over: Over, keeping: tuple[type, ...] = ()) -> Iterator[tuple[Term, Piece]]:
    """Each with the factor in front of it. Kinks of the kinds in `keeping` do not cut."""
    variable = over.variable
    holding = frozenset({variable})
    for term in terms(
        unfold(expr, Named, holding), over.facts, holding if variable.is_commutative else frozenset()
    ):
        constant, kernel = term.split(variable)
        if not over.facts.allows(constant.conditions):
            continue
        inside = over.given(*constant.conditions)
        if not variable.is_commutative:
            yield constant, Piece(inside, kernel, S.NegativeInfinity, S.Infinity)
            continue
        for part, piece in _smooth(kernel, inside, keeping):
            yield constant * part, piece


def _is_kinked(expr: Expr, variable: Expr, keeping: tuple[type, ...]) -> bool:
    if variable not in free(expr) or isinstance(expr, nodes.Binder):
        return False
    if isinstance(expr, (nodes.Or, *PIECEWISE)) and not isinstance(expr, keeping):
        return True
    return any(_is_kinked(part, variable, keeping) for part in expr.args)


def _smooth(kernel: Term, over: Over, keeping: tuple[type, ...]) -> Iterator[tuple[Term, Piece]]:
    variable = over.variable
    knotty = [condition for condition in kernel.conditions if _is_kinked(condition, variable, ())]
    plain = [condition for condition in kernel.conditions if condition not in knotty]
    if knotty or any(_is_kinked(part, variable, keeping) for part in kernel.parts):
        whole = Indicator(conjunction(*knotty)) * kernel.formula
        split = list(islice(regions(whole, over.facts.with_(*plain), frozenset({variable})), MAX_REGIONS))
        if len(split) == MAX_REGIONS:
            raise BayesSymError(f"the formula has more than {MAX_REGIONS:,} pieces in {variable}")
        for conditions, part in split:
            if part != 0:
                yield from pieces(nodes.Cases(conjunction(*plain, *conditions), part), over, keeping)
        return
    known = over.facts.with_(*(c for c in plain if is_bound(c, variable) or c == Whole(variable)))
    solved = conjuncts(*(_solved(condition, over, known) for condition in plain))
    if set(solved) == set(plain):
        yield from _between_bounds(kernel, over)
    else:  # the bounds may also settle the signs of factors
        yield from pieces(nodes.Cases(conjunction(*solved), kernel.formula), over, keeping)


def _solved(condition: Expr, over: Over, facts: Facts) -> Expr:
    variable = over.variable
    if isinstance(condition, Unequal) and not over.discrete and is_bound(Equal(*condition.args), variable):
        return nodes.TRUE
    if isinstance(condition, Whole) and over.discrete and condition.args[0] != variable:
        rests = (condition.args[0] - side * variable for side in (1, -1))
        return next((Whole(rest) for rest in rests if variable not in free(rest)), condition)
    if not is_bound(condition, variable) and facts.decide(condition) and condition != Whole(variable):
        return nodes.TRUE
    try:
        return solve(condition, variable, facts)
    except Unsolved:
        return condition


def _between_bounds(kernel: Term, over: Over) -> Iterator[tuple[Term, Piece]]:
    variable, facts = over.variable, over.facts
    bounds = tuple(condition for condition in kernel.conditions if is_bound(condition, variable))
    if not facts.with_(*[Whole(variable)] * over.discrete).allows(bounds):
        return
    if fixed := next((condition for condition in bounds if isinstance(condition, Equal)), None):
        point = fixed.args[1]
        if over.discrete:
            yield Term(), Piece(over, kernel, point, point, bounds, point)
        return
    lows = [_end(bound, 0, over) for bound in bounds if bound.args[1] == variable]
    highs = [_end(bound, 1, over) for bound in bounds if bound.args[0] == variable]
    # These are kept even if the facts imply them, since they may be the only trace of those facts.
    gaps = [(AtMost if over.discrete else Less)(low, high) for low, high in product(lows, highs)]
    if not facts.allows(gaps):
        return
    inside = over.given(*gaps)
    others = (
        c for c in kernel.conditions if c not in bounds and not (over.discrete and c == Whole(variable))
    )
    low, high = extreme(Max, lows, inside.facts), extreme(Min, highs, inside.facts)
    yield Term(conditions=tuple(filter(free, gaps))), Piece(inside, kernel.on(others), low, high, bounds)


def _end(bound: Expr, upper: int, over: Over) -> Expr:
    """For a count, the first or last whole number that meets the bound."""
    end, inwards = bound.args[upper], 1 - 2 * upper
    if not over.discrete:
        return end
    strict = isinstance(bound, Less)
    whole = (
        end
        if over.facts.whole(end)
        else (floor if bool(upper) != strict else ceiling)(end, evaluate=not free(end))
    )
    return whole + inwards * strict

"""The verdict on what follows `check`: its queries are derived, and the two sides are then compared."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product, starmap
from math import prod

from sympy import Expr, S, Symbol, Tuple

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import FALSE, Applied, Condition, Equal, Indicator, Named, Points
from bayes_sym.algebra.regions import regions
from bayes_sym.algebra.tidy import tidy
from bayes_sym.algebra.traversal import contains, free, size, substitute, unfold, walk
from bayes_sym.families.family import FAMILIES, Distribution
from bayes_sym.model.domains import possible
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.binding import bind
from bayes_sym.queries.expressions import Queries
from bayes_sym.queries.reading import QUERIES, Query
from bayes_sym.syntax.latex.trees import is_call, mapped, operation
from bayes_sym.syntax.source import BayesSymError, located
from bayes_sym.syntax.tree import Call, Index, ListOf, Name, Relation, Tree
from bayes_sym.verify.claim import Claim, Finding, written
from bayes_sym.verify.clock import OutOfTime
from bayes_sym.verify.decimals import last_digit, rounded
from bayes_sym.verify.domains import domain_of, written_out
from bayes_sym.verify.link import Link
from bayes_sym.verify.points import Domain
from bayes_sym.verify.proof import proves
from bayes_sym.verify.repairs import mend
from bayes_sym.verify.trial import DIGITS, FAILURES, Bench, Test, Trial, evidence
from bayes_sym.verify.worlds import World

SECONDS = 10.0
"""Of CPU time for testing one relation, after its queries are derived."""
SECONDS_FOR_REPAIR = 1.0
POINTS, POINTS_BY_QUADRATURE = 12, 2
MAX_REGIONS = 16
"""Of a piecewise claim, that are each given points of their own."""
MAX_OUTCOMES = 500
"""Of its finite variables, that are taken one by one."""
MAX_SHOWN = 60
"""The size of a right value that is worth printing."""
_SHORT = 12
"""The size up to which a value is shown exactly."""

Show = Callable[[Expr], str]


def check_claim(graph: Graph, tree: Tree, show: Show = str) -> list[Claim]:
    """One verdict for each sign of a chain, or one for a query that is true or false."""
    with located(tree.span):
        try:
            if not isinstance(tree, Relation) or any(sign.text == "in" for sign in tree.signs):
                return [_Judgement(graph, show).of_condition(tree).at(tree.span, written(tree.span))]
            sides = _with_points(tree.operands)
            return [
                _Judgement(graph, show)
                .of_relation(left, sign.text, right, sides[0])
                .at(sign.span, written(left.span.to(right.span)), (written(left.span), written(right.span)))
                for left, sign, right in zip(sides, tree.signs, sides[1:], strict=False)
            ]
        except ZeroDivisionError:
            raise BayesSymError("this divides by zero") from None


def _with_points(sides: Sequence[Tree]) -> list[Tree]:
    """In `p(x | y) = Normal(m, var=v)`, the family's density is taken at `x`."""
    densities = (side for side in sides if is_call(side, "p", "P") and len(side.arguments) == 1)
    point = next((own for side in densities for own in side.arguments if isinstance(own, Name | Index)), None)
    return [
        replace(side, arguments=(point,), given=side.arguments)
        if point and is_call(side, *FAMILIES) and not side.given
        else side
        for side in sides
    ]


def _is_query(tree: Tree) -> bool:
    name = (
        tree.base.span.text if isinstance(tree, Index) else tree.function if isinstance(tree, Call) else None
    )
    return name in QUERIES


def _asks(tree: Tree) -> bool:
    return any(map(_is_query, tree.walk()))


class _Judgement:
    failed: tuple[Trial, Test] | None

    def __init__(self, graph: Graph, show: Show) -> None:
        self.graph, self.show, self.queries = graph, show, Queries(graph)
        self.named = self.symbols = frozenset[Symbol]()
        """What the claim names as it is written, and what is left once its queries are answered."""

    def _domain(self, *conditions: Expr) -> Domain:
        """The subject of a density may lie outside its support, where the density is 0."""
        asked = [query for query in self.queries.answers if isinstance(query, Query) and query.name in "pP"]
        subjects = frozenset().union(*(free(own) for query in asked for own in query.subjects))
        stated = (*self.queries.needs, *self.queries.presumes, *conditions)
        stated = tuple(written_out(self.graph, own, self.named) for own in stated)
        return domain_of(self.graph, stated, self.symbols - subjects)

    def of_condition(self, tree: Tree) -> Finding:
        value = self.queries.value(tree)
        if not isinstance(value, Condition):
            raise BayesSymError("this is no claim", hint="compare it with something: write =, ≈ or ∝")
        notes = (note.format(str, self.show) for own in self.queries.derivations for note in own.notes)
        reason = next(notes, "by arithmetic")
        if (truth := Facts(self._domain().conditions).decide(value)) is not None:
            return Finding("proved" if truth else "refuted", reason)
        finding = self._finding(Link(Indicator(value), S.One), [self._domain()])
        if finding.verdict == "refuted":
            return Finding("refuted", f"it holds only if {self.show(value)}", finding.witness)
        return finding if not free(value) else Finding("unchecked", f"it holds if {self.show(value)}")

    def of_relation(self, left: Tree, sign: str, right: Tree, head: Tree) -> Finding:
        if sign in (">", ">="):
            finding = self.of_relation(right, sign.replace(">", "<"), left, head)
            return finding._replace(values=finding.values[::-1])
        trees = left, right
        names = (part.text for tree in trees for part in tree.walk() if isinstance(part, Name))
        self.named = frozenset().union(*(free(self.graph.names.get(name, S.One)) for name in names))
        link = self._link(trees, sign, head)
        self.symbols = link.symbols
        domains = self._domains(link)
        finding = self._finding(link, domains)
        if sign == "approx" and link.sign == "=" and not any(map(_is_decimal, trees)):
            return finding if finding.verdict != "refuted" else Finding("unchecked", "it is an approximation")
        if finding.verdict != "refuted" or link.sign not in FAILURES:
            return finding
        asked = int(_asks(right) and not _asks(left))
        value = (link.left, link.right)[asked]
        if _asks(trees[asked]) and size(value) <= MAX_SHOWN:
            finding = finding._replace(right_value=self.show(_tidied(value, Facts(domains[0].conditions))))
        return finding._replace(repair=self._repair(trees, sign, head, 1 - asked))

    # What is claimed

    def _link(self, trees: Sequence[Tree], sign: str, head: Tree) -> Link:
        first = self.queries.value(trees[0])
        values = [first, self._beside(first, trees[1])]
        values = [written_out(self.graph, value, self.named) for value in values]
        values = [Indicator(value) if isinstance(value, Condition) else value for value in values]
        if sign == "propto":
            kind = "const" if is_call(head, "log", "ln") else "propto"
            return Link(values[0], values[1], kind, self._variables(head))
        if sign == "approx":
            side = int(_is_decimal(trees[1]))
            values[side] = self._decimals(trees[side]) if _is_decimal(trees[side]) else values[side]
        return Link(values[0], values[1], "=" if sign == "approx" else sign)

    def _beside(self, other: Expr, tree: Tree) -> Expr:
        """A list is read as the kind of thing that it is compared with."""
        if isinstance(tree, ListOf) and isinstance(other, (Points, Tuple)):
            return other.func(*map(self.queries.value, tree.items))
        return self.queries.value(tree)

    def _decimals(self, tree: Tree) -> Expr:
        if isinstance(tree, ListOf):
            return Tuple(*map(self._decimals, tree.items))
        return rounded(self.queries.value(tree), last_digit(tree, 1))

    def _variables(self, head: Tree) -> frozenset[Symbol]:
        """Those of the first query's subjects: `a`, in `p(a | x)`."""
        read = self.queries.read(head)
        query = next((part for part in walk(read) if isinstance(part, Query)), None)
        symbols = frozenset().union(*map(free, query.subjects)) if query else free(read)
        return symbols & self.graph.variables.keys() or symbols

    def _domains(self, link: Link) -> list[Domain]:
        """A bare formula is meant on the density's support; one with a support is held to that too."""
        answers = self.queries.answers.items()
        densities = [own.formula for query, own in answers if isinstance(query, Query) and query.name in "pP"]
        inside = conjuncts(*map(possible, densities))
        inside = tuple(part for part in inside if free(part) & self.graph.variables.keys())
        stated = [
            conjuncts(possible(side)) for side in (link.left, link.right) if link.sign == "=" and side != 0
        ]
        return [self._domain(*own) for own in dict.fromkeys([inside, *filter(None, stated)])]

    # Whether it holds

    def _finding(self, link: Link, domains: Sequence[Domain]) -> Finding:
        """A test comes before a proof, since a false claim can keep algebra busy."""
        bench = Bench(SECONDS)
        world = World(generic=link.has(Applied))
        trials = [Trial(link, domain, bench, world) for domain in domains]
        try:
            if (link.left != link.right or link.sign != "=") and (failure := _failure(trials, 1)):
                return self._refutation(*failure)
            if all(_is_proved(*case) for domain in domains for case in _cases(link, domain)):
                return Finding("proved", "by exact algebra" if link.symbols else "by arithmetic")
            pieces = (Trial(link, own, bench, world) for domain in domains for own in _pieces(link, domain))
            if failure := _failure(trials, POINTS) or _failure(pieces, 2):
                return self._refutation(*failure)
            self.failed = None
            return _agreement(trials[0])
        except OutOfTime:
            return Finding("unchecked", f"it takes more than {SECONDS:g} s to judge")

    def _refutation(self, trial: Trial, test: Test) -> Finding:
        link = trial.link
        if (
            link.sign == "!="
            and link.symbols
            and not proves(replace(link, sign="="), Facts(trial.domain.conditions), SECONDS)
        ):
            return Finding("unchecked", "the two sides are equal at some values")
        calculated = (query for query in self.queries.answers if not isinstance(query, Query))
        if link.has(Applied) and any(calculated):
            return Finding("unchecked", "it sums or integrates a density that has no formula")
        self.failed = trial, test
        trial.clock.extend()
        witness, values = evidence(trial, test, {own: self.show(own) for own in link.symbols})
        if not link.symbols:
            sides = zip((link.left, link.right), values, strict=True)
            values = tuple(
                self.show(side) if side.is_Rational and size(side) < _SHORT else own for side, own in sides
            )
        return Finding("refuted", FAILURES.get(link.sign, "it is false"), witness, values)

    def _repair(self, trees: Sequence[Tree], sign: str, head: Tree, side: int) -> str | None:
        if self.failed is None:
            return None
        trial, test = self.failed
        trial.clock.extend(SECONDS_FOR_REPAIR)

        def holds(side: int, tree: Tree) -> bool:
            with suppress(BayesSymError, ZeroDivisionError):
                tree = _with_powers(tree)
                edited = self._link([tree if k == side else own for k, own in enumerate(trees)], sign, head)
                tests = (test, *trial.tests(1 if trial.is_slow else 3))
                return edited.symbols <= trial.link.symbols and all(
                    trial.mended(edited, own) for own in tests
                )
            return False

        def is_matrix(tree: Tree) -> bool:
            with suppress(BayesSymError):
                return not self.queries.read(tree).is_commutative
            return False

        with suppress(OutOfTime):
            if _is_decimal(trees[side]):
                is_rounded = sign == "=" and last_digit(trees[side]) and self._is_rounded(trees, head)
                return "write ≈, since the decimal is rounded" if is_rounded else None
            if not (trial.link.symbols or _asks(trees[side])):
                return None
            repair = mend(trees, [side], holds, is_matrix, _is_query)
            return repair.advice if repair else None
        return None

    def _is_rounded(self, trees: Sequence[Tree], head: Tree) -> bool:
        return self._finding(self._link(trees, "approx", head), [self._domain()]).verdict == "agrees"


def _tidied(value: Expr, facts: Facts) -> Expr:
    """Without the engine's abbreviations, which a verdict does not define."""
    if isinstance(value, Distribution):
        return value.family(value.point, {name: _tidied(own, facts) for name, own in value.arguments.items()})
    return tidy(unfold(value, Named), facts) if contains(value, Named) and isinstance(value, Expr) else value


def _with_powers(tree: Tree) -> Tree:
    """A model writes a transpose as a power."""
    tree = mapped(tree, _with_powers)
    return operation("^", *tree.arguments, Name(tree.span, "T")) if is_call(tree, "transpose") else tree


def _is_decimal(tree: Tree) -> bool:
    return all(map(_is_decimal, tree.items)) if isinstance(tree, ListOf) else bool(last_digit(tree, 1))


def _is_proved(link: Link, facts: Facts) -> bool:
    if link.sign in ("<", "<=", "!="):
        return bool(facts.decide(link.condition))
    if not any(isinstance(side, (Points, Tuple)) for side in (link.left, link.right)):
        return proves(link, facts, SECONDS)
    ours, theirs = (
        side.args if isinstance(side, (Points, Tuple)) else (side,) for side in (link.left, link.right)
    )
    if isinstance(link.left, Tuple):
        return len(ours) == len(theirs) and all(
            _is_proved(Link(*pair), facts) for pair in zip(ours, theirs, strict=True)
        )
    equal = [[_is_proved(Link(own, other), facts) for other in theirs] for own in ours]
    return all(map(any, equal)) and all(any(row[k] for row in equal) for k in range(len(theirs)))


def _failure(trials: Iterable[Trial], count: int) -> tuple[Trial, Test] | None:
    tests = (
        (own, test)
        for own in trials
        for test in own.tests(min(count, POINTS_BY_QUADRATURE) if own.is_slow else count)
    )
    return next(((trial, test) for trial, test in tests if not test.holds), None)


def _outcomes(link: Link, domain: Domain) -> list[dict[Expr, Expr]]:
    """Each way to give the finite variables their values, if there are few."""
    finite = sorted(
        (own for own in link.symbols - link.variables if own in domain.choices and own not in domain.axes),
        key=str,
    )
    is_few = prod(len(domain.choices[own]) for own in finite) <= MAX_OUTCOMES
    finite = finite if is_few else []
    return [
        dict(zip(finite, values, strict=True)) for values in product(*map(domain.choices.__getitem__, finite))
    ]


def _cases(link: Link, domain: Domain) -> Iterator[tuple[Link, Facts]]:
    for values in _outcomes(link, domain):
        conditions = [
            bind(substitute(own, values), {}) if free(own) & values.keys() else own
            for own in domain.conditions
        ]
        if FALSE not in conditions:
            left, right = (
                bind(substitute(side, values), {}) if values else side for side in (link.left, link.right)
            )
            yield replace(link, left=left, right=right), Facts(conditions)


def _pieces(link: Link, domain: Domain) -> Iterator[Domain]:
    """Random points may all miss the piece on which a piecewise claim fails."""
    parts = [tuple(starmap(Equal, values.items())) for values in _outcomes(link, domain)]
    if not any(parts):
        found = regions(unfold(Tuple(link.left, link.right)), Facts(domain.conditions))
        parts = [conditions for conditions, _ in islice(found, MAX_REGIONS)]
    for conditions in filter(None, parts):
        yield replace(domain, conditions=(*domain.conditions, *conditions), restarts=6)


def _agreement(trial: Trial) -> Finding:
    link, test = trial.link, next(trial.tests(1), None)
    if test is None:
        return Finding("unchecked", trial.obstacle)
    if trial.is_rounded:
        return Finding("agrees", "right to the last digit")
    if link.sign == "!=" or (not link.symbols and (link.sign != "=" or test.is_exact)):
        return Finding("proved", "by arithmetic")
    if link.sign in ("<", "<="):
        return Finding("unchecked", "it holds at the points that were tried, which proves no inequality")
    are_numbers = not link.symbols and all(
        isinstance(s, Expr) and s.is_commutative for s in (link.left, link.right)
    )
    if link.sign == "=" and are_numbers and Facts().sign(tidy(link.left - link.right, Facts())):
        return Finding("refuted", f"the two sides differ, though by too little to show in {DIGITS} digits")
    return Finding("agrees", f"equal to {DIGITS} digits" + " at random points" * bool(link.symbols))

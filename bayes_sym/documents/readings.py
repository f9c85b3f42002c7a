"""The search for a reading, of a link's notation and of the names in it, under which it holds."""

import heapq
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import count

from sympy import Expr, S

from bayes_sym.algebra import nodes
from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import Applied, Array, Equal, Less
from bayes_sym.algebra.traversal import CACHE_SIZE, contains, free, substitute
from bayes_sym.documents.analysis import RANGE, REAL
from bayes_sym.documents.conditions import conditions
from bayes_sym.documents.derivatives import vanishing
from bayes_sym.documents.lowering import ROUNDED, SCALARS, Choices, Doubt, Meant
from bayes_sym.documents.memory import Option, Topic, is_atom
from bayes_sym.documents.models import Modelled
from bayes_sym.documents.notation import SIZES
from bayes_sym.documents.questions import Question
from bayes_sym.syntax.latex.trees import is_call, mentions
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Index, Tree
from bayes_sym.verify.decimals import last_digit, rounded
from bayes_sym.verify.link import Link, parts_of
from bayes_sym.verify.nodes import Joint, Rounded, Slope, Tally, is_series
from bayes_sym.verify.points import Domain
from bayes_sym.verify.trial import Bench, Test, Trial
from bayes_sym.verify.worlds import World

MAX_OPTIONS = 4
"""Tried for one topic."""
MAX_ROUNDS = 6
"""Of replacing names by what they stand for."""
MAX_FOREIGN = 2
"""Symbols on one side only, in a link that may be a slip."""
RESTARTS = 6
_INTEGRALS = (nodes.Integral, Tally)
MERGED = Doubt("unnamed sizes are the same", 3)


class Reading:
    def __init__(self, search: Search, choices: Choices, trees: tuple[Tree, Tree] | None = None) -> None:
        self.search, self.choices = search, choices
        question, meaning = search.question, search.meaning
        left, right, variables, _ = (choices.get(doubt, 0) for doubt in search.doubts)
        self.trees = trees or (question.left[left], question.right[right])
        self.sides: tuple[Meant, ...] = tuple(meaning.read(tree, choices) for tree in self.trees)
        subjects = (meaning.read(own, {}).expr for own in question.variables[variables])
        named = frozenset().union(
            *(free(own.base if isinstance(own, nodes.Element) else own) for own in subjects)
        )
        exprs = meaning.written_out([substitute(side.expr, question.given) for side in self.sides])
        if ROUNDED in choices:
            exprs = _rounded_result(self.trees, exprs)
        self.link = Link(exprs[0], exprs[1], question.sign, named - meaning.hidden)

    @cached_property
    def met(self) -> dict[Hashable, object]:
        return self.sides[0].met | self.sides[1].met

    @cached_property
    def fault(self) -> BayesSymError | None:
        return next((key for key in self.met if isinstance(key, BayesSymError)), None)

    @cached_property
    def replaced(self) -> dict[Topic, Option]:
        return {t: own for t, own in self.met.items() if isinstance(t, Topic) and isinstance(own, Option)}

    @property
    def used(self) -> list[Option]:
        return list(self.replaced.values())

    @cached_property
    def foreign(self) -> set[Expr]:
        """The symbols and unknown functions that stand on one side only."""
        ours, theirs = map(_unknowns, (self.link.left, self.link.right))
        found = (ours ^ theirs) - self.search.meaning.hidden - self.search.meaning.declared - self.sizes
        found -= self.vanishing
        if self.link.sign in ("propto", "const"):
            defined = any(isinstance(topic, Topic) and not choice for topic, choice in self.met.items())
            found = (
                found
                if defined
                else {own for own in found if own in self.link.variables or not own.is_Symbol}
            )
        return found

    @cached_property
    def vanishing(self) -> frozenset[Expr]:
        """The symbols that a derivative does away with, if it is the whole left side."""
        return vanishing(self.link.left) if isinstance(self.link.left, Slope) else frozenset()

    @cached_property
    def sizes(self) -> set[Expr]:
        arrays = self.link.parts((Array, nodes.Identity, nodes.Zeros))
        return {symbol for own in arrays for side in own.shape for symbol in free(side)}

    @cached_property
    def rank(self) -> float:
        doubts = sum(not isinstance(choice, Option) for choice in self.choices.values())
        remote = sum(
            own is not self.search.options(topic)[0] or not own.rule.direct
            for topic, own in self.replaced.items()
        )
        return (
            len(self.foreign) + 3 * bool(self.fault) + 0.6 * doubts + 0.2 * remote + 0.05 * len(self.choices)
        )

    @cached_property
    def merges(self) -> list[frozenset[Expr]]:
        """Sizes that have no name may be the same as each other, or as a letter that the link holds."""
        symbols = self.link.symbols | self.sizes
        hidden = symbols & self.search.meaning.hidden
        letters = {
            own
            for own in symbols
            if own.is_commutative
            and own.name.partition("_")[0] in SIZES
            and own not in self.search.meaning.axes
            and own not in self.sizes
        }
        if not hidden and not (letters and self.sizes):
            return []
        return list(
            dict.fromkeys(own for own in (hidden | letters, hidden | letters | self.sizes) if len(own) > 1)
        )

    @cached_property
    def domain(self) -> Domain:
        meaning, link = self.search.meaning, self.link
        own = (*conditions(link.left), *conditions(link.right))
        stated = [c for c in self.search.stated if free(c) <= link.symbols]
        if self.choices.get(SCALARS):
            counts = frozenset().union(
                *(free(loop.plate.high) for loop in link.parts((nodes.Sum, nodes.Product)))
            )
            own += tuple(
                Equal(size, S.One) for size in link.symbols - counts if size.name in SIZES - {"m", "k"}
            )
        alike = self.merges[self.choices[MERGED] - 1 :][:1] if MERGED in self.choices else ()
        domain = Domain((*own, *stated), meaning.axes, {}, frozenset().union(*alike), False, RESTARTS)
        return meaning.domain(domain, link.symbols)

    @property
    def facts(self) -> Facts:
        """A name of which nothing is said is taken to be positive, as it is in the tests."""
        stated = Facts(self.domain.conditions)
        scalars = (
            s for s in self.link.symbols | self.sizes if s.is_commutative and s not in self.domain.axes
        )
        arrays = (s for s in self.link.symbols if isinstance(s, Array) and s.symmetric and not s.depth)
        return stated.with_(
            *(Less(S.Zero, s) for s in scalars if stated.side(s) != -1), *map(nodes.Definite, arrays)
        )

    @property
    def is_real(self) -> bool:
        return bool(self.choices.get(REAL))

    def trial(self, independent: bool = False) -> Trial:
        return Trial(self.link, self.domain, self.search.bench, World(not self.is_real, independent))

    @cached_property
    def tried(self) -> tuple[Trial, Test | None]:
        trial = self.trial()
        return trial, next(trial.tests(1), None)

    @property
    def test(self) -> Test | None:
        return None if self.fault else self.tried[1]

    @property
    def holds(self) -> bool:
        return self.test is not None and self.test.holds

    @property
    def fails(self) -> bool:
        return self.test is not None and not self.test.holds

    @cached_property
    def is_open(self) -> bool:
        """Whether it holds a function or a distribution that has no formula."""
        return self.link.has(Applied)

    @cached_property
    def integrates(self) -> bool:
        return max(_depth(self.link.left), _depth(self.link.right)) > 0

    def with_(self, changes: Choices) -> Reading:
        return self.search.reading({**self.choices, **changes})


class Search:
    def __init__(self, question: Question, meaning: Modelled, stated: Sequence[Expr], bench: Bench) -> None:
        self.question, self.meaning, self.stated, self.bench = question, meaning, stated, bench
        counts = map(len, (question.left, question.right, question.variables))
        self.doubts = (*map(Doubt, ("left", "right", "variables"), counts, strict=True), MERGED)
        self.tried: list[Reading] = []
        self._readings: dict[frozenset[tuple[Hashable, object]], Reading] = {}
        self._options: dict[Topic, list[Option]] = {}
        self._queue: list[tuple[float, int, Reading]] = []
        self._order, self._queued = count(), set[Reading]()
        self.plain = self.reading({})

    def reading(self, choices: Choices) -> Reading:
        key = frozenset(choices.items())
        if key not in self._readings:
            self.bench.clock.look()
            self._readings[key] = Reading(self, choices)
        return self._readings[key]

    def options(self, topic: Topic) -> list[Option]:
        """The latest first, and then those that follow: a definition may come after its use."""
        if topic not in self._options:
            question, here = self.question, self.question.statement
            ours, theirs = (mentions(side[0], topic.tree) for side in (question.left, question.right))
            subject = question.left[0]
            is_subject = question.opening and ours and not theirs and not is_call(subject, "diff")
            # The members of a family vary in a derivative by one of them, whatever they come to later.
            by = subject.arguments[1] if is_call(subject, "diff") else None
            if isinstance(by, Index) and isinstance(topic.tree, Index) and by.base == topic.tree.base:
                is_subject = True

            def distance(option: Option) -> float:
                place = option.rule.statement.place if option.rule.statement else None
                gap = (
                    3000
                    if place is None
                    else here.place - place
                    if place < here.place
                    else place - here.place + 1000
                )
                return gap + 10_000 * (not option.rule.direct)

            def is_usable(option: Option) -> bool:
                rule = option.rule
                if rule.statement is here or (
                    rule.sign == "\\propto" and question.sign not in ("propto", "const")
                ):
                    return False
                is_ahead = rule.statement is None or rule.statement.place > here.place
                return not (
                    is_ahead
                    and (
                        (is_subject and (rule.statement or topic.tree == subject)) or not is_atom(topic.tree)
                    )
                )

            usable: dict[Tree, Option] = {}
            for option in sorted(filter(is_usable, topic.options), key=distance):
                usable.setdefault(option.tree, option)
            self._options[topic] = list(usable.values())[:MAX_OPTIONS]
        return self._options[topic]

    def _open(self, reading: Reading) -> dict[Topic, list[Option]]:
        """The topics not yet replaced. A name's value counts only if the chain does without the name."""
        found = {}
        for topic, choice in reading.met.items():
            if isinstance(topic, Topic) and choice is None and (options := self.options(topic)):
                if any(own.rule.is_value for own in options) and self._stays(topic, reading):
                    options = [own for own in options if not own.rule.is_value]
                if options:
                    found[topic] = options
        return found

    def _stays(self, topic: Topic, reading: Reading) -> bool:
        if not all(topic in side.met for side in reading.sides):
            return False
        is_written = any(mentions(tree, topic.tree) for tree in reading.trees)
        return not is_written or any(mentions(tree, topic.tree) for tree in self.question.statement.result)

    def closure(self, reading: Reading, everywhere: bool) -> Iterator[Reading]:
        """Ever more names replaced: all of them, or those that stand on one side only."""
        for _ in range(MAX_ROUNDS):
            changes = {
                topic: options[0]
                for topic, options in self._open(reading).items()
                if options[0].rule.direct
                and (everywhere or (topic in reading.sides[0].met) != (topic in reading.sides[1].met))
            }
            if not changes:
                return
            yield (reading := reading.with_(changes))

    def fullest(self, reading: Reading) -> Reading:
        return [reading, *self.closure(reading, everywhere=True)][-1]

    def variations(self, reading: Reading) -> Iterator[Reading]:
        """Each doubt read otherwise."""
        for doubt in (*self.doubts, *reading.met):
            if isinstance(doubt, Doubt) and doubt not in reading.choices and doubt not in (REAL, SCALARS):
                most = len(reading.merges) + 1 if doubt == MERGED else doubt.readings
                yield from (reading.with_({doubt: choice}) for choice in range(1, most))

    def _successors(self, reading: Reading) -> Iterator[Reading]:
        if not reading.is_real:
            yield from self.closure(reading, everywhere=False)
            yield self.fullest(reading)
            for topic, options in self._open(reading).items():
                if not all(topic in side.met for side in reading.sides) or not reading.foreign:
                    yield from (reading.with_({topic: option}) for option in options)
        yield from self.variations(reading)

    def holding(self, tries: int) -> Reading | None:
        """The first reading that holds, among the likeliest that were not tried yet."""
        if not self.tried:
            self._push(self.plain)
        for _ in range(tries):
            if not self._queue:
                break
            reading = heapq.heappop(self._queue)[-1]
            if (
                self.tried
                and self.question.opening
                and len(reading.foreign) > MAX_FOREIGN + (not self.tried[1:])
            ):
                break
            self.tried.append(reading)
            if reading.holds:
                return reading
            for successor in self._successors(reading) if len(self._readings) < 5 * tries else ():
                self._push(successor)
        return None

    def _push(self, reading: Reading) -> None:
        if reading not in self._queued:
            self._queued.add(reading)
            heapq.heappush(self._queue, (reading.rank, next(self._order), reading))

    def worked_out(self, most: int) -> Iterator[Reading]:
        """The likeliest readings whose integrals can be had by quadrature, tested."""
        concrete = (
            own
            for own in self._readings.values()
            if own.integrates and not (own.is_open or own.fault or own.is_real)
        )
        seen: set[Link] = set()
        for reading in sorted(concrete, key=lambda own: own.rank):
            if len(seen) == most or len(reading.foreign) > 2 + len(self.plain.link.symbols) * (not seen):
                return
            if (real := self.real(reading)) is None or real.link in seen:
                continue
            seen.add(real.link)
            self.tried.append(real)
            yield real
            if real.test is None and RANGE in real.met:
                yield from self.variations(real)

    def real(self, reading: Reading) -> Reading | None:
        """The same with its integrals worked out, those over vectors in one dimension."""
        real = reading.with_({REAL: 1} | ({SCALARS: 1} if _has_array_integral(reading) else {}))
        return None if real.fault or max(map(_depth, (real.link.left, real.link.right))) > 1 else real

    def edited(self, reading: Reading, side: int, tree: Tree) -> Reading:
        trees = (tree, reading.trees[1]) if side == 0 else (reading.trees[0], tree)
        edited = Reading(self, reading.choices, trees)
        if reading.used and (
            topics := {t: own[0] for t, own in self._open(edited).items() if t not in reading.met}
        ):
            edited = Reading(self, {**reading.choices, **topics}, trees)
        return edited


def _rounded_result(trees: Sequence[Tree], exprs: list[Expr]) -> list[Expr]:
    """A side that is one number, as `0.73` or `1.2 \\times 10^{-3}` is, stands for all that round to it."""
    units = [last_digit(tree) for tree in trees]
    side = 1 if units[1] >= units[0] else 0
    if units[side] and not contains(exprs[side], Rounded):
        exprs[side] = rounded(exprs[side], units[side])
    return exprs


def _unknowns(expr: Expr) -> set[Expr]:
    functions = (own.args[0] if isinstance(own, Joint) else own for own in parts_of(expr, Applied))
    return {*free(expr), *functions}


def _has_array_integral(reading: Reading) -> bool:
    return any(not part.index.is_commutative for part in reading.link.parts(_INTEGRALS))


@lru_cache(CACHE_SIZE)
def _depth(expr: Expr) -> int:
    """Of integrals and endless sums inside each other."""
    is_slow = isinstance(expr, _INTEGRALS) or is_series(expr)
    return bool(is_slow) + max(map(_depth, expr.args), default=0)

"""The order of elimination, and what it will cost, worked out from the tables' outlines alone."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from math import exp, gcd, inf, lcm, log
from operator import or_
from typing import NamedTuple

from bayes_sym.syntax.source import BayesSymError

MAX_BYTES = 2 * 2**30
"""For the largest table."""
MAX_PRODUCTS = 200_000_000
"""In a whole query: a few minutes' work."""
MAX_FORMULA_PRODUCTS = 1_000_000
ROW_BYTES = 256
WORTH_A_SECOND_LOOK = 50_000
"""The number of products above which other orders are tried."""
HUB = 24
"""A variable in more tables than this waits its turn unscored, or scoring would be quadratic."""
MODULUS = 2**24 - 3
"""A prime, above the rows that a table may have."""


class Outline(NamedTuple):
    scope: frozenset[int]
    fill: float
    """The log of the share of its rows that are not zero."""
    length: float
    """The bytes in an entry."""


class Turn(NamedTuple):
    """A variable goes. The tables are numbered as they come: the factors, then the result of each turn."""

    variable: int
    tables: list[int]
    neighbours: frozenset[int]


@dataclass
class Plan:
    nested: bool = False
    turns: list[Turn] = field(default_factory=list)
    products: float = 0
    rows: float = 0
    """In the largest table."""
    memory: float = 0

    def count(self, rows: float, length: float) -> None:
        self.products += rows * (
            1 if self.nested else 1 + length / ROW_BYTES
        )  # long numbers count as several
        self.rows = max(self.rows, rows)
        self.memory = max(self.memory, rows * (ROW_BYTES + length))

    def check(self) -> None:
        most = MAX_FORMULA_PRODUCTS if self.nested else MAX_PRODUCTS
        if self.memory > MAX_BYTES:
            need = f"a table of {self.rows:.2g} rows, about {self.memory / 2**30:.2g} GiB"
            limit = f"{MAX_BYTES / 2**30:g} GiB"
        elif self.products > most:
            need, limit = f"about {self.products:.2g} multiplications", f"{most:,}"
        else:
            return
        raise BayesSymError(
            f"this query needs {need}; the limit is {limit}",
            hint="ask about fewer variables at once, or give values to the conditions that are left open",
        )


def check_rows(sizes: Iterable[int]) -> None:
    """Refuse a table over variables with so many values each."""
    alone = Plan()
    alone.count(_exp(sum(map(log, sizes))), 0)
    alone.check()


def check_sum(terms: Sequence[Sequence[Fraction]]) -> None:
    """Refuse a running sum of terms with these values, before its tables are built.

    A partial sum has at least as many values as residues, and these are cheap to count as the bits of an integer.
    """
    gaps = [[value - low for value in values] for values, low in zip(terms, map(min, terms), strict=True)]
    every = {gap for own in gaps for gap in own}
    grain = Fraction(gcd(*(gap.numerator for gap in every)) or 1, lcm(*(gap.denominator for gap in every)))
    shifts = {gap: gap // grain % MODULUS for gap in every}
    effort, reached = Plan(), 1
    for own in gaps:
        effort.count(reached.bit_count() * len(own), 0)
        effort.check()
        reached = reduce(or_, (reached << shifts[gap] for gap in own))
        if overflow := reached >> MODULUS:
            reached = reached ^ overflow << MODULUS | overflow


def plan(outlines: Sequence[Outline], sizes: Sequence[int], phases: Sequence[set[int]], nested: bool) -> Plan:
    """An order that takes each phase's variables before the next one's.

    `nested` says that entries are formulas, which a sum makes longer.
    """
    logs = list(map(log, sizes))
    best = _Rehearsal(outlines, logs, nested).run(phases, _Rehearsal.by_size)
    for score in _Rehearsal.by_links, _Rehearsal.by_position:
        if best.products > WORTH_A_SECOND_LOOK or best.memory > MAX_BYTES:
            other = _Rehearsal(outlines, logs, nested).run(phases, score)
            best = min(best, other, key=lambda plan: (plan.memory > MAX_BYTES, plan.products))
    best.check()
    return best


def _exp(power: float) -> float:
    return exp(min(power, 600))


class _Rehearsal:
    """Elimination on outlines. Zeros are taken to fall independently in different tables."""

    def __init__(self, outlines: Sequence[Outline], logs: list[float], nested: bool) -> None:
        self.logs, self.nested = logs, nested
        self.outlines = dict(enumerate(outlines))
        self.holding: dict[int, set[int]] = {}
        self.last: dict[int, int] = {}
        for number, outline in self.outlines.items():
            latest = max(outline.scope, default=0)
            for variable in outline.scope:
                self.holding.setdefault(variable, set()).add(number)
                self.last[variable] = max(latest, self.last.get(variable, 0))

    def join(self, numbers: Iterable[int]) -> tuple[set[int], float, float]:
        """The scope of a product, the log of its rows, and the length of its entries."""
        scope: set[int] = set()
        rows = length = 0.0
        for number in numbers:
            variables, fill, own = self.outlines[number]
            scope |= variables
            rows += fill
            length += own
        return scope, max(rows + sum(map(self.logs.__getitem__, scope)), 0), length

    def by_size(self, variable: int) -> float:
        """The smallest product first. Long entries count, which makes a long chain a balanced tree."""
        _, rows, length = self.join(self.holding[variable])
        return rows + log(ROW_BYTES + length)

    def by_links(self, variable: int) -> float:
        """Weighted min-fill: the fewest new links between variables."""
        scope, rows, _ = self.join(self.holding[variable])
        links = 0.0
        for other in scope:
            if len(self.holding[other]) <= HUB:
                strangers = scope.difference(*(self.outlines[n].scope for n in self.holding[other]))
                links += self.logs[other] * sum(map(self.logs.__getitem__, strangers))
        return links + rows / 100

    def by_position(self, variable: int) -> float:
        """A sweep from causes to effects: each variable as soon as its last child is reached."""
        return self.last[variable]

    def run(self, phases: Sequence[set[int]], score: Callable[[_Rehearsal, int], float]) -> Plan:
        found, fresh = Plan(self.nested), len(self.outlines)

        def rank(variable: int) -> tuple[float, int]:
            return score(self, variable) if len(self.holding[variable]) <= HUB else inf, variable

        for phase in phases:
            ranks = {variable: rank(variable) for variable in phase}
            queue = sorted(ranks.values())
            while ranks:
                best = heapq.heappop(queue)
                if ranks.get(variable := best[1]) is not best:
                    continue
                del ranks[variable]
                for neighbour in self.eliminate(variable, fresh, found):
                    if neighbour in ranks:
                        ranks[neighbour] = rank(neighbour)
                        heapq.heappush(queue, ranks[neighbour])
                fresh += 1
        _, rows, length = self.join(self.outlines)
        found.count(_exp(rows), length)
        return found

    def eliminate(self, variable: int, number: int, found: Plan) -> set[int]:
        used = self.holding.pop(variable)
        scope, rows, length = self.join(used)
        scope.remove(variable)
        found.turns.append(Turn(variable, sorted(used), frozenset(scope)))
        found.count(_exp(rows), length)
        for old in used:
            del self.outlines[old]
        for neighbour in scope:
            self.holding[neighbour] -= used
            self.holding[neighbour].add(number)
        fill = min(rows - sum(map(self.logs.__getitem__, scope)), 0)
        growth = exp(self.logs[variable]) if self.nested else 1
        self.outlines[number] = Outline(found.turns[-1].neighbours, fill, length * growth)
        return scope

"""Bayesian networks in the Bayesian Interchange Format, as bnlearn, pgmpy and JavaBayes write it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from itertools import product
from math import gcd, lcm, prod

from sympy import Expr, Rational, Symbol

from bayes_sym.algebra.nodes import Label
from bayes_sym.model.conditional import Conditional, Counts
from bayes_sym.model.graph import Graph, Variable
from bayes_sym.model.lowering import Lowering
from bayes_sym.syntax import tree
from bayes_sym.syntax.names import normalise
from bayes_sym.syntax.source import BayesSymError, Source, Span, did_you_mean, either

MAX_ENTRIES = 10_000_000
"""In all the tables together."""
FLOAT_ERROR = Fraction(1, 10**6)
"""What single-precision arithmetic may have left in a row's sum, however many digits were printed."""

_QUOTED = r'"[^"\n]*"'
_COMMENT = re.compile(rf"({_QUOTED})|(?<!:)//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_BLOCK = re.compile(rf'\s*(network|variable|probability)\b\s*+((?:{_QUOTED}|[^{{}}";])*+)\{{', re.I)
_END = re.compile(r"\s*\};?")
_PROPERTY = re.compile(rf"\s*property\b(?:{_QUOTED}|[^;])*+;", re.I)
_TYPE = re.compile(
    rf'\s*type\s+discrete\s*\[\s*([0-9]{{1,9}})\s*\]\s*\{{((?:{_QUOTED}|[^{{}}"])*+)\}}\s*;?', re.I
)
_ROW = re.compile(r"\s*+(?:(table|default)\b|\(([^;]*)\))([^;(){}]*+)(?:;|(?=\}))", re.I)
_FIELD = re.compile(rf'{_QUOTED}|[^,"\s][^,"]*')
_WORD = re.compile(rf'{_QUOTED}|[^,|"\s]+')
_PROBABILITY = re.compile(r"\+?(?=\.?[0-9])([0-9]{0,9})(?:\.([0-9]{0,400}))?(?:[eE]([-+]?[0-9]{1,3}))?")
_NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?")

Decimal = tuple[int, int]
"""A number's digits, and how many of them stand after the point."""


def read_network(source: Source) -> Graph:
    return _Reader(source).read()


def observe(graph: Graph, settings: Sequence[tree.Let]) -> Graph:
    """The network with observed values, as `let` gives them in a model file."""
    lowering = Lowering(graph.names, {}, lambda symbol: graph.variables[symbol].values or ())
    observed = {}
    for setting in settings:
        if (symbol := lowering.value(setting.target)) not in graph.variables:
            raise BayesSymError("expected a variable of the network", setting.target.span)
        observed[symbol] = lowering.beside(symbol, setting.value)
        if observed[symbol] not in (values := graph.variables[symbol].values or ()):
            hint = f"its values are {either(values[:12], 'and')}"
            raise BayesSymError(f"{symbol} has no value {setting.value.span.text}", setting.value.span, hint)
    return replace(graph, observed=observed)


@dataclass(frozen=True)
class _States:
    names: dict[str, int]
    values: tuple[Expr, ...]
    span: Span


@dataclass(frozen=True)
class _Block:
    parents: list[str]
    rows: list[re.Match[str]]
    span: Span


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        # Comments become blanks, so that positions stay those of the source.
        self.text = _COMMENT.sub(lambda match: match[1] or " " * len(match[0]), source.text)
        self.position = self.entries = 0
        self.states: dict[str, _States] = {}
        self.blocks: dict[str, _Block] = {}
        self.decimals: dict[str, Decimal] = {}
        self.misses: list[Fraction] = []

    def read(self) -> Graph:
        end = len(self.text.rstrip())
        while self.position < end:
            head = self.expect(_BLOCK, "a block such as `variable x { ... }` or `probability ( x ) { ... }`")
            if (kind := head[1].lower()) == "variable":
                self.declare(head)
            elif kind == "probability":
                self.gather(head)
            else:
                list(self.statements(_PROPERTY, "a property"))
        if not self.states:
            raise BayesSymError(f"{self.source.name} declares no variable")
        order = self.order()
        symbols = {name: Symbol(name) for name in self.states}
        variables = {}
        for name in order:
            symbol, states = symbols[name], self.states[name]
            parents = tuple(symbols[parent] for parent in self.blocks[name].parents)
            density = Conditional(self.counts(name), *parents, symbol)
            variables[symbol] = Variable(
                symbol, parents, density, values=states.values, discrete=True, span=states.span
            )
        return Graph(variables, symbols, notes=self.notes())

    def notes(self) -> tuple[str, ...]:
        if not self.misses:
            return ()
        rows = "1 row" if len(self.misses) == 1 else f"{len(self.misses)} rows"
        worst = f"{float(max(self.misses)):.1g}"
        return (f"{rows} of the network missed a sum of 1 by rounding (by up to {worst}): normalised",)

    def span(self, match: re.Match[str], group: int = 0) -> Span:
        start = match.end(group) - len(match[group].lstrip())
        return Span(self.source, start, start + len(match[group].strip()))

    def expect(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
            return match
        rest = self.text[self.position :].lstrip()
        start = len(self.text) - len(rest) if rest else self.position
        message = f"expected {what}" + ("" if rest else ", but the file ends")
        raise BayesSymError(message, Span(self.source, start, start + len(rest.partition("\n")[0])))

    def statements(self, pattern: re.Pattern[str], what: str) -> Iterator[re.Match[str]]:
        """Those of a block, less its properties."""
        while not (end := _END.match(self.text, self.position)):
            if skipped := _PROPERTY.match(self.text, self.position):
                self.position = skipped.end()
            else:
                yield self.expect(pattern, f"{what}, or `}}`")
        self.position = end.end()

    def declare(self, head: re.Match[str]) -> None:
        name, span = _name(head[2]), self.span(head, 2)
        types = list(self.statements(_TYPE, "`type discrete [ 2 ] { yes, no };`"))
        if name in self.states:
            raise BayesSymError(f"{name} is declared twice", span)
        if not name or len(types) != 1:
            raise BayesSymError("a variable needs a name and one `type discrete [ 2 ] { yes, no };`", span)
        size = int(types[0][1])
        names = _names(types[0][2], size)
        if not 0 < size == len(names) == len(set(names)):
            message = f"{name} has {size} states, but {len(set(names))} different ones are listed"
            raise BayesSymError(message, self.span(types[0], 2))
        values = [Rational(state) if _NUMERAL.fullmatch(state) else Label(state) for state in names]
        if len(set(values)) < size:  # such as 1.1 and 1.10
            values = list(map(Label, names))
        self.states[name] = _States({state: n for n, state in enumerate(names)}, tuple(values), span)

    def gather(self, head: re.Match[str]) -> None:
        span, inside = self.span(head, 2), head[2].strip()
        words = list(map(_name, _WORD.findall(inside[1:-1])))
        if inside[:1] + inside[-1:] != "()" or not words:
            raise BayesSymError("expected `probability ( child | parent, parent )`", span)
        if words[0] in self.blocks:
            raise BayesSymError(f"{words[0]} has two probability blocks", span)
        if len(set(words)) < len(words):
            raise BayesSymError("a variable is named twice here", span)
        rows = list(self.statements(_ROW, "a row such as `(yes, no) 0.1, 0.9;` or `table 0.1, 0.9;`"))
        self.blocks[words[0]] = _Block(words[1:], rows, span)

    def order(self) -> list[str]:
        for child, block in self.blocks.items():
            for name in child, *block.parents:
                if name not in self.states:
                    hint = did_you_mean(name, self.states)
                    raise BayesSymError(f"{name} is not declared as a variable", block.span, hint)
        for name, states in self.states.items():
            if name not in self.blocks:
                raise BayesSymError(f"{name} has no probability block", states.span)
        try:
            return list(TopologicalSorter({n: self.blocks[n].parents for n in self.states}).static_order())
        except CycleError as error:
            cycle = error.args[1]
            message = f"the network has a cycle: {' -> '.join(cycle)}"
            raise BayesSymError(message, self.blocks[cycle[0]].span) from None

    def counts(self, name: str) -> Counts:
        block = self.blocks[name]
        axes = [self.states[variable].values for variable in (*block.parents, name)]
        self.entries += (entries := prod(map(len, axes)))
        if self.entries > MAX_ENTRIES:
            raise BayesSymError(f"with {name}, the tables have more than {MAX_ENTRIES:,} entries", block.span)
        width = len(axes[-1])
        height = entries // width
        rows: dict[int | None, list[int]] = {}  # the default row stands under None
        for row in block.rows:
            for place, numbers in self.rows(row, block, height, width):
                if place in rows:
                    raise BayesSymError(f"this row of {name} is given twice", self.span(row))
                rows[place] = self.weights(numbers, row)
        if None not in rows and len(rows) < height:
            settings = enumerate(product(*(self.states[parent].names for parent in block.parents)))
            missing = ", ".join(next(setting for n, setting in settings if n not in rows))
            message = f"{name} has no row for ({missing})" if missing else f"{name} has no probabilities"
            raise BayesSymError(message, block.span)
        denominator = lcm(*map(sum, rows.values()))
        numerators: list[int] = []
        for place in range(height):
            weights = rows.get(place) or rows[None]
            scale = denominator // sum(weights)
            numerators += [weight * scale for weight in weights]
        return Counts(axes, numerators, denominator)

    def rows(
        self, row: re.Match[str], block: _Block, height: int, width: int
    ) -> list[tuple[int | None, list[Decimal]]]:
        """The rows that one statement gives, each with its place."""
        if row[1] is None:
            return [(self.place(row, block), self.numbers(row, width))]
        if row[1].lower() == "default":
            return [(None, self.numbers(row, width))]
        numbers = self.numbers(row, height * width)  # in a `table`, the variable's own state runs slowest
        return [(place, numbers[place::height]) for place in range(height)]

    def place(self, row: re.Match[str], block: _Block) -> int:
        """Which row of its table this is."""
        names = _names(row[2], len(block.parents))
        if len(names) != len(block.parents):
            message = f"expected a state for each of the {len(block.parents)} parents, but found {len(names)}"
            raise BayesSymError(message, self.span(row, 2), "is a `;` missing?" if ")" in row[2] else None)
        place = 0
        for parent, state in zip(block.parents, names, strict=True):
            known = self.states[parent].names
            if state not in known:
                hint = "is a `;` missing?" if ")" in state else f"write {either(known)}"
                raise BayesSymError(f"{state} is not a state of {parent}", self.span(row, 2), hint)
            place = place * len(known) + known[state]
        return place

    def numbers(self, row: re.Match[str], count: int) -> list[Decimal]:
        words = row[3].replace(",", " ").split()
        numbers = [self.decimals.get(word) or self.decimal(word, row) for word in words]
        if len(numbers) != count:
            raise BayesSymError(
                f"expected {count} probabilities, but found {len(numbers)}", self.span(row, 3)
            )
        return numbers

    def decimal(self, word: str, row: re.Match[str]) -> Decimal:
        if not (match := _PROBABILITY.fullmatch(word)):
            start = self.text.index(word, row.start(3))
            raise BayesSymError(
                f"{word[:40]} is not a probability", Span(self.source, start, start + len(word))
            )
        whole, fraction, power = match.groups("")
        places = len(fraction) - int(power or 0)
        self.decimals[word] = int(whole + fraction) * 10 ** max(-places, 0), max(places, 0)
        return self.decimals[word]

    def weights(self, numbers: list[Decimal], row: re.Match[str]) -> list[int]:
        """Whole numbers in the proportions of a row that sums to 1, or misses it by rounding."""
        finest = max([places for _, places in numbers])
        weights = [digits * 10 ** (finest - places) for digits, places in numbers]
        if (total := sum(weights)) != 10**finest:
            miss = abs(Fraction(total, 10**finest) - 1)
            if not total or miss >= max(FLOAT_ERROR, _rounding(numbers, finest)):
                shown = Rational(total, 10**finest).evalf()
                raise BayesSymError(
                    f"these probabilities sum to {float(shown):.12g}, not 1", self.span(row, 3)
                )
            self.misses.append(miss)
        common = gcd(*weights)
        return [weight // common for weight in weights]


def _rounding(numbers: list[Decimal], finest: int) -> Fraction:
    """How far rounding can move a row's sum: half a unit in the last place of each number.

    Writers drop trailing zeros, so each number counts as having at least two decimals, and as many as the
    longest in its row, up to four.
    """
    fewest = min(max(finest, 2), 4)
    return sum(
        (Fraction(1, 2 * 10 ** max(places, fewest)) for digits, places in numbers if digits), Fraction()
    )


def _name(text: str) -> str:
    name = text.strip().strip('"')
    return normalise(name) if name.isidentifier() else name


def _names(text: str, count: int) -> list[str]:
    """Names between commas, which may hold spaces; or, where that gives too few, between spaces."""
    names = _FIELD.findall(text)
    return list(map(_name, names if len(names) >= count else _WORD.findall(text)))

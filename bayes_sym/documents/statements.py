"""A document's formulas as chains of relations between trees."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from bayes_sym.documents.readers import Document, Formula
from bayes_sym.syntax.latex.atoms import INCREMENTS, Vocabulary
from bayes_sym.syntax.latex.chains import Chain, chains
from bayes_sym.syntax.latex.cursor import outermost
from bayes_sym.syntax.latex.macros import Token, spell
from bayes_sym.syntax.latex.parser import readings
from bayes_sym.syntax.latex.symbols import CONNECTIVE
from bayes_sym.syntax.source import BayesSymError, Span
from bayes_sym.syntax.tree import Tree
from bayes_sym.verify.claim import written

_NOTHING = "one side of this relation is not a formula"


@dataclass(frozen=True, eq=False)
class Side:
    text: str
    trees: tuple[Tree, ...] = ()
    """The usual reading first; none if it could not be read."""
    fault: str = ""

    @property
    def tree(self) -> Tree | None:
        return self.trees[0] if self.trees else None


@dataclass(eq=False)
class Statement:
    """One chain. It has one side more than it has signs."""

    place: int
    section: int
    formula: Formula
    after: str
    """The arrow, word or punctuation that led to it within its formula."""
    sides: list[Side] = field(default_factory=list)
    signs: list[Token] = field(default_factory=list)
    until: Tree | None = None
    """The `n` of `i = 1, \\dots, n`."""
    listed: bool = False
    """Whether further values follow its last side, as in `x = 1, 2`."""
    cut: bool = False
    """Whether words that may belong to it stand at one of its ends."""

    @cached_property
    def line(self) -> int:
        return (self.signs[0].span if self.signs else self.formula.span).line

    @cached_property
    def result(self) -> tuple[Tree, ...]:
        """The last side that an equality leads to, if it could be read."""
        ends = [side for sign, side in zip(self.signs, self.sides[1:], strict=True) if sign.text == "="]
        return (ends or self.sides)[-1].trees[:1]

    @property
    def trees(self) -> list[Tree]:
        return [side.trees[0] for side in self.sides if side.trees]


def statements(document: Document) -> list[list[Statement]]:
    """Section by section. A formula without a relation is a statement with one side."""
    laid_out = [[(f, chains(f.tokens)) for f in section.formulas] for section in document.sections]
    functions = frozenset(_functions(chain for own in laid_out for _, found in own for chain in found))
    everything = [token for section in document.sections for f in section.formulas for token in f.tokens]
    primes, result, place = _primes_transpose(everything), [], 0
    for section, own in enumerate(laid_out):
        letters = frozenset(name for formula, _ in own for name in _variables(formula.tokens, functions))
        vocabulary, done = Vocabulary(functions, letters, primes), list[Statement]()
        for formula, found in own:
            if formula.fault:
                done.append(Statement(place + len(done), section, formula, ""))
            for position, chain in enumerate(found):
                sides = [_side(tokens, vocabulary) for tokens in chain.sides]
                if position == 0 and not chain.sides[0] and (open_ := _open_chain(done, formula)):
                    open_.sides += sides[1:]
                    open_.signs += chain.signs
                    continue
                statement = Statement(place + len(done), section, formula, chain.after, sides, chain.signs)
                _note_neighbours(statement, chain, found[position + 1 :], vocabulary)
                done.append(statement)
        result.append(done)
        place += len(done)
    return result


def _open_chain(done: list[Statement], formula: Formula) -> Statement | None:
    """The chain that a formula such as `= a + b` goes on from."""
    is_next = not re.search(r"\w", formula.lead)
    earlier = [
        own for own in done[-20:] if own.sides and (is_next or (own.formula.display and formula.display))
    ]
    last = [own for own in earlier if own.formula is earlier[-1].formula]
    last = [own for own in last if own.signs] or last
    return last[0] if len(last) == 1 else None


def _note_neighbours(statement: Statement, chain: Chain, later: list[Chain], vocabulary: Vocabulary) -> None:
    items = []
    for other in later:
        if other.signs or other.row != chain.row or other.after != ",":
            break
        items.append(other.sides[0])
    statement.listed = bool(items)
    if len(items) > 1 and spell(items[-2]) == "\\dots":
        statement.until = _side(items[-1], vocabulary).tree
    beside = [
        chain.after,
        *(other.after for other in later[:1] if not other.signs and other.row == chain.row),
    ]
    words = [text.split()[-1] for text in beside[:1] if re.search(r"(?<!\\)\b\w", text)]
    words += [text.split()[0] for text in beside[1:] if re.search(r"(?<!\\)\b\w", text) and not chain.apart]
    statement.cut = statement.listed or not all(map(CONNECTIVE.fullmatch, words))


def _side(tokens: list[Token], vocabulary: Vocabulary) -> Side:
    if not tokens:
        return Side("", fault=_NOTHING)
    source = tokens[0].span.source
    spans = [token.span for token in tokens if token.span.source is source]
    start, end = min(span.start for span in spans), max(span.end for span in spans)
    start -= 5 * source.text.endswith("\\left", 0, start)
    text = written(Span(source, start, end))
    try:
        return Side(text, tuple(readings(tokens, vocabulary)))
    except BayesSymError as error:
        return Side(text, fault=error.message)


def _after_scripts(tokens: list[Token], place: int) -> int:
    """The place after a letter's primes and subscript."""
    place += 1
    while place < len(tokens) and tokens[place].text in ("'", "_"):
        if tokens[place].text == "_" and spell(tokens[place + 1 : place + 2]) == "{":
            place = (
                next((k for k in range(place, min(place + 20, len(tokens))) if tokens[k].text == "}"), place)
                - 1
            )
            place += 2
        else:
            place += 1 + (tokens[place].text == "_")
    return place


def _variables(tokens: list[Token], functions: frozenset[str]) -> Iterator[str]:
    """Letters that stand somewhere with no bracket after them, other than as the `f` of `df/dx`."""
    for place, token in enumerate(tokens if len(tokens) > 1 else ()):
        if token.kind == "letter":
            rest = spell(tokens[(end := _after_scripts(tokens, place)) : end + 6])
            is_raised = token.text == "T" and spell(tokens[max(0, place - 3) : place]).rstrip("{-").endswith(
                "^"
            )
            is_increment = token.text in INCREMENTS and (
                spell(tokens[max(0, place - 2) : place]) == "\\frac{"
                or any(own.kind for own in tokens[place + 1 : place + 2])
            )
            is_differentiated = token.text in functions and spell(tokens[max(0, place - 3) : place]) in (
                "\\frac{d",
                "\\frac{\\partial",
            )
            if not (is_raised or is_increment or is_differentiated or rest.startswith(("(", "[", "^{-1}("))):
                yield token.text


def _functions(found: Iterable[Chain]) -> Iterator[str]:
    """Letters that are defined as in `f(x) = ...`, or applied to several arguments."""
    yield from ("p", "q")
    for chain in found:
        first = chain.sides[0]
        if chain.signs and first and first[0].kind:
            rest = first[_after_scripts(first, 0) :]
            if (
                rest
                and rest[0].text == "("
                and not list(outermost(rest))
                and all(token.kind or token.text in "(),;_{}" for token in rest)
            ):
                yield first[0].text


def _primes_transpose(tokens: list[Token]) -> bool:
    """Whether the author writes `X'X`."""
    text = " ".join(token.text for token in tokens)
    return not re.search(r"\^ (\{ )?(T|\\top)", text) and bool(
        re.search(r"\b([A-Zxy](?::bf)?) ' \1 |\) ' [(A-Z]", text)
    )

"""Looking for a reading under which a link holds, and then for its proof."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import chain

from sympy import Expr

from bayes_sym.documents.lowering import ROUNDED, SCALARS
from bayes_sym.documents.meaning import GUESSED
from bayes_sym.documents.readings import Reading, Search
from bayes_sym.documents.shapes import SCALAR
from bayes_sym.documents.statements import Statement
from bayes_sym.syntax.source import either
from bayes_sym.syntax.tree import Tree
from bayes_sym.verify.claim import Finding
from bayes_sym.verify.proof import proves
from bayes_sym.verify.repairs import transpositions
from bayes_sym.verify.trial import DIGITS

QUICK, THOROUGH = 12, 60
"""Readings that are tried on a link, and further ones before it is refuted."""
POINTS, POINTS_BY_QUADRATURE = 5, 2
SECONDS_FOR_PROOF, SECONDS_FOR_DEFINITION = 1.0, 0.25
MAX_PROVED = 150
"""The size up to which a proof is looked for."""
_RESULT, _SURE, _DOUBTFUL = 99, 3, 2
"""How many digits a decimal needs to be taken for a rounded one."""


@dataclass
class Context:
    """What the links so far have shown."""

    constraints: list[tuple[int, frozenset[Expr]]] = field(default_factory=list)
    """The line and the symbols of each condition that the section imposes."""
    faulted: set[Statement] = field(default_factory=set)
    """The chains that hold a slip."""
    proving: frozenset[Statement] = frozenset()
    """The chains that stand in a proof."""


@dataclass
class Confirmation:
    search: Search
    context: Context = field(default_factory=Context)
    approximate: bool = False
    firm: bool = False
    """Whether it must hold whatever the prose says, as an equation does after an arrow."""

    def confirmed(self, tries: int) -> Finding | None:
        search = self.search
        while reading := search.holding(tries):
            if finding := self._confirm(reading):
                return finding
            tries //= 2
        return self._by_rounding() or self._by_quadrature(tries > QUICK)

    def _by_rounding(self) -> Finding | None:
        for reading in self._closest()[:3]:
            for digits in (_RESULT, _SURE, _DOUBTFUL) if ROUNDED in reading.met or self.approximate else ():
                rounded = reading.with_({ROUNDED: digits})
                if not (rounded.holds and self._holds_throughout(rounded)):
                    continue
                if digits == _DOUBTFUL:
                    return Finding("unchecked", "it holds only if the decimals in it are themselves rounded")
                return Finding("agrees", "right to the last digit" + self._sources(reading))
        return None

    def _by_quadrature(self, thorough: bool) -> Finding | None:
        """It is slow, so a first link, which is most often a definition, gets little of it."""
        search, closest = self.search, self._closest()[:1]
        is_hasty = search.question.opening and not (thorough or self._is_known(search.plain))
        if is_hasty and all(own.foreign for own in closest):
            return None
        with search.bench.clock.at_most(SECONDS_FOR_DEFINITION) if is_hasty else nullcontext():
            for reading in search.worked_out(8 if thorough else 1 if is_hasty else 2):
                # In one dimension a lost transpose makes no difference.
                if reading.holds and SCALARS in reading.choices and any(map(self._transposed, closest)):
                    return None
                if reading.holds and (finding := self._confirm(reading)):
                    return finding
        return None

    def _transposed(self, reading: Reading) -> bool:
        """Whether one transpose more or less makes it hold."""
        edits = (own for side in (1, 0) for own in transpositions(reading.trees[side], side, self._is_matrix))
        return any(self._is_mended(reading, own.side, own.tree) for own in edits)

    def _holds_throughout(self, reading: Reading) -> bool:
        trial = reading.tried[0]
        return all(
            test.holds for test in trial.tests(POINTS_BY_QUADRATURE if trial.is_slow else POINTS, first=1)
        )

    def _confirm(self, reading: Reading) -> Finding | None:
        link = reading.link
        is_general = SCALARS not in reading.choices
        if is_general and link.size <= MAX_PROVED and proves(link, reading.facts, SECONDS_FOR_PROOF):
            return Finding("proved", "by exact algebra" + self._sources(reading))
        if not self._holds_throughout(reading):
            return None
        how = (
            "for a random choice of what it leaves open"
            if reading.is_open
            else "at random points" * bool(link.symbols)
        )
        how += " in one dimension" * (SCALARS in reading.choices)
        return Finding("agrees", f"equal to {DIGITS} digits {how}".rstrip() + self._sources(reading))

    def _sources(self, reading: Reading) -> str:
        lines = sorted({own.rule.statement.line for own in reading.used if own.rule.statement})
        return f", using line{'s' * (len(lines) > 1)} {either(lines, 'and')}" if lines else ""

    def _closest(self) -> list[Reading]:
        """The readings under which it fails, those that leave least unexplained first."""
        return sorted((own for own in self.search.tried if own.fails), key=lambda own: own.rank)

    def _is_matrix(self, tree: Tree) -> bool:
        return self.search.meaning.shapes.of(tree) != SCALAR

    def _is_known(self, reading: Reading) -> bool:
        """Whether a model, or the equation before it, says what it must be."""
        return self.firm or self.search.meaning.answers(reading.met)

    def _is_mended(self, reading: Reading, side: int, tree: Tree) -> bool:
        edited, (trial, test) = self.search.edited(reading, side, tree), reading.tried
        if (
            test is None
            or edited.fault
            or GUESSED in edited.met
            or not edited.link.symbols <= reading.link.symbols
        ):
            return False
        tests = chain([test], trial.tests(1 if trial.is_slow else 2, first=1))
        return all(trial.mended(edited.link, own) for own in tests)

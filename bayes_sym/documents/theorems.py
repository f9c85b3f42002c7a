"""What a theorem states, paired with what its proof arrives at."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bayes_sym.documents.statements import Statement
from bayes_sym.syntax.tree import Tree

_THEOREM = "theorem|lemma|proposition|corollary|satz|théorème|teorema|теорема|定理|補題|引理|정리"
_PROOF = "proof|beweis|preuve|démonstration|demostración|dimostrazione|доказательство|証明|证明|증명"
_CUE = re.compile(
    rf"(?:\\begin\{{|(?:[\r\n]|\A)[ *_>]*)(?:(?P<theorem>{_THEOREM})|(?P<proof>{_PROOF}))"
    r"[ \d]*[*_:.：}(]|\\end\{proof\}",
    re.IGNORECASE,
)


class Proof(NamedTuple):
    theorem: list[Statement]
    steps: list[Statement]

    def conclusions(self) -> Iterator[tuple[Statement, list[Statement]]]:
        """Each equation of the theorem, with those of the proof that have the same left side."""
        stated, reached = (_by_subject(own) for own in self)
        for subject, (statement, *others) in stated.items():
            if subject in reached and statement.formula.display and not others:
                yield statement, reached[subject]


def proofs(statements: Sequence[Statement]) -> list[Proof]:
    found: list[Proof] = []
    part: list[Statement] = []
    formula = None
    for statement in statements:
        for cue in _CUE.finditer(statement.formula.lead) if statement.formula is not formula else ():
            if cue["theorem"] or (cue["proof"] and not found):
                found.append(Proof([], []))
            part = found[-1].theorem if cue["theorem"] else found[-1].steps if cue["proof"] else []
        formula = statement.formula
        part.append(statement)
    return found


def _by_subject(statements: Sequence[Statement]) -> dict[Tree, list[Statement]]:
    found = defaultdict(list)
    for statement in statements:
        subject, is_equation = statement.sides[:1], {sign.text for sign in statement.signs} == {"="}
        if is_equation and subject[0].tree and statement.sides[-1].tree and not statement.cut:
            found[subject[0].tree].append(statement)
    return found

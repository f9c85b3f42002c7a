"""An editor's pass over the steps of a page: nothing is said twice, and definitions read as in a book."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sympy import Expr, S, Tuple

from bayes_sym.algebra.nodes import Applied, Element, Inverse, Named, Over, Vector, columns
from bayes_sym.algebra.sums import entry
from bayes_sym.algebra.traversal import free, rewrite
from bayes_sym.families.family import Family
from bayes_sym.inference.steps import CONST, Phrase, Step
from bayes_sym.render.answers import abbreviations, stem


def _chains(steps: Iterable[Step]) -> list[list[Step]]:
    found: list[list[Step]] = []
    for step in steps:
        if step.left is not None or not found:
            found.append([])
        found[-1].append(step)
    return found


class Editor:
    """Remembers what the page has shown so far."""

    def __init__(self, defined: Iterable[Named] = ()) -> None:
        self._meanings = {stem(named): named for named in defined}
        self._shown: set[tuple[Expr, Expr]] = set()
        self.families: set[Family] = set()
        """Those whose notation the page has explained."""

    def edit(self, steps: Sequence[Step], others: Iterable[Expr] = ()) -> list[Step]:
        """With a definition for each abbreviation in the steps and the other formulas that still lacks one."""
        kept = list(self._without_repeats(_chains(steps)))
        own = {stem(step.left) for step in steps if isinstance(step.left, Named)}
        for named in abbreviations(*(step.right for step in kept), *others):
            if stem(named) not in own:
                kept += self._definition([Step(named, "=", named.definition)])
        return kept

    def _without_repeats(self, chains: Sequence[list[Step]]) -> Iterator[Step]:
        """Of the work that an earlier answer showed, only the conclusions are left."""
        lefts = [_labelled(chain[0].left) for chain in chains]
        rights = [_labelled(Tuple(*(step.right for step in chain))) for chain in chains]
        conclusions = [(left, own[-1]) for left, own in zip(lefts, rights, strict=True)]
        is_old = [conclusion in self._shown for conclusion in conclusions]
        self._shown.update(conclusions)
        for place, chain in enumerate(chains):
            first, last = chain[0], chain[-1]
            later = range(place + 1, len(chains)) if is_old[place] else ()
            users = [is_old[other] for other in later if rights[other].has(lefts[place])]
            if isinstance(first.left, Named):
                yield from self._definition(chain)
            elif not is_old[place]:
                yield from chain
            elif (users and all(users)) or CONST in free(last.right) or first.relation == "propto":
                continue
            elif isinstance(last.right, Over):  # a plan, which the next lines carry out
                yield from chain
            else:
                yield Step(first.left, first.relation, last.right, Phrase("as above"))

    def _definition(self, chain: list[Step]) -> list[Step]:
        named = chain[0].left
        if self._meanings.get(stem(named)) == named:
            return []
        self._meanings[stem(named)] = named
        return chain if chain[1:] else [_as_defined(chain[0])]


def _labelled(expr: Expr | None) -> Expr:
    """A query that one answer states is a plain label in the steps of the next."""

    def rule(part: Expr) -> Expr:
        return Applied(*part.args) if isinstance(part, Applied) and part.is_commutative else part

    return S.Zero if expr is None else rewrite(expr, rule)


def is_definition(step: Step) -> bool:
    """Whether its left side is an abbreviation, or the inverse or an entry of one."""
    left = step.left
    return left is not None and any(isinstance(part, Named) for part in (left, *left.args[:1]))


def _as_defined(step: Step) -> Step:
    """`Ŝ⁻¹ = S⁻¹ + ΦᵀΦ` for the inverse of a sum, and a vector of counts by its entries."""
    named, value = step.left, step.right
    assert named is not None
    if isinstance(value, Inverse) and value.args[0].is_Add:
        return replace(step, left=Inverse(named), right=value.args[0])
    if value.is_Pow and value.exp == -1 and value.base.is_Add:
        return replace(step, left=1 / named, right=value.base)
    lists = [part for part in (value, *value.args * value.is_Add) if isinstance(part, Vector)]
    if lists and columns(value) == 1 and step.reason is None:
        index = lists[0].index
        return Step(Element(named, index), "=", entry(value, index), Phrase("for each {}", index))
    return step

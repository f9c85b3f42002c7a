"""An editor's pass over the steps of a page: nothing is said twice, and definitions read as in a book."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from sympy import Expr, Rational, S, Tuple

from bayes_sym.algebra.nodes import (
    Applied,
    Element,
    Explicit,
    Inverse,
    Label,
    Named,
    Over,
    Root,
    Vector,
    columns,
)
from bayes_sym.algebra.sums import entry
from bayes_sym.algebra.traversal import free, rewrite
from bayes_sym.inference.steps import CONST, Phrase, Step
from bayes_sym.model.graph import Graph
from bayes_sym.render.answers import abbreviations
from bayes_sym.render.formula import text
from bayes_sym.render.preamble import own_abbreviations


def _chains(steps: Iterable[Step]) -> list[list[Step]]:
    found: list[list[Step]] = []
    for step in steps:
        if step.left is not None or not found:
            found.append([])
        found[-1].append(step)
    return found


def _restarted(steps: Iterable[Step]) -> Iterator[Step]:
    """A chain starts again where it leaves an abbreviation behind, so that the definition can come first."""
    for chain in _chains(steps):
        yield chain[0]
        is_plain = all(step.relation == "=" and CONST not in free(step.right) for step in chain)
        for above, step in pairwise(chain):
            drops = is_plain and not set(abbreviations(above.right)) <= set(abbreviations(step.right))
            yield replace(step, left=chain[0].left) if drops else step


class Editor:
    """Remembers what the page has shown so far."""

    def __init__(self, graph: Graph, has_preamble: bool = False) -> None:
        self._graph, self._model = graph, set(own_abbreviations(graph))
        self._meanings = dict(map(_meaning, self._model if has_preamble else ()))
        self._shown: set[tuple[Expr, Expr]] = set()
        self._roots: dict[Expr, Expr] = {}

    def named(self, formula: Expr) -> Expr:
        """A root gets a name. An abbreviation whose values were put in gives way to its number."""

        def rule(part: Expr) -> Expr:
            if isinstance(part, Root) and part is not formula and not free(part):
                names = (f"{stem}_{len(self._roots) + 1}" for stem in (part.index.name, "root"))
                name = next(
                    (name for name in names if {name, name.replace("_", "")}.isdisjoint(self._graph.names)),
                    None,
                )
                return self._roots.setdefault(part, Named(Label(name), part)) if name else part
            is_worked_out = isinstance(part, Named) and isinstance(part.definition, (Rational, Explicit))
            return part.definition if is_worked_out and not free(part) and part not in self._model else part

        return rewrite(formula, rule)

    def edit(self, steps: Sequence[Step], others: Iterable[Expr] = ()) -> list[Step]:
        """Each abbreviation, in the other formulas too, is defined after the first result that has it."""
        own = {step.left for step in steps if isinstance(step.left, Named)}
        steps = [step if step.left in own else replace(step, right=self.named(step.right)) for step in steps]
        kept: list[Step] = []

        def define(formulas: Iterable[Expr]) -> None:
            for named in abbreviations(*formulas):
                kept.extend(
                    self._definition([Step(named, "=", named.definition)]) if named not in own else ()
                )

        for chain in _chains(self._without_repeats(_chains(_restarted(steps)))):
            kept += self._definition(chain) if isinstance(chain[0].left, Named) else chain
            if CONST not in free(chain[-1].right) and chain[-1].relation != "propto":
                define(step.right for step in chain)
        define(others)
        return kept

    def _without_repeats(self, chains: Sequence[list[Step]]) -> Iterator[Step]:
        """Of the work that was shown before, only the conclusions are left."""
        lefts = [_labelled(chain[0].left) for chain in chains]
        rights = [_labelled(Tuple(*(step.right for step in chain))) for chain in chains]
        conclusions = [(left, own[-1]) for left, own in zip(lefts, rights, strict=True)]
        is_old = []
        for conclusion in conclusions:
            is_old.append(conclusion in self._shown)
            self._shown.add(conclusion)
        for place, chain in enumerate(chains):
            first, last = chain[0], chain[-1]
            later = range(place + 1, len(chains)) if is_old[place] else ()
            users = [is_old[other] for other in later if rights[other].has(lefts[place])]
            if not is_old[place] or isinstance(first.left, Named):
                yield from chain
            elif (users and all(users)) or CONST in free(last.right) or first.relation == "propto":
                continue
            elif isinstance(last.right, Over):  # a plan, which the next lines carry out
                yield from chain
            else:
                yield Step(first.left, first.relation, last.right, Phrase("as above"))

    def _definition(self, chain: list[Step]) -> list[Step]:
        name, meaning = _meaning(chain[0].left)
        if self._meanings.get(name) == meaning:
            return []
        self._meanings[name] = meaning
        return chain if chain[1:] else [_as_defined(chain[0])]


def _meaning(named: Any) -> tuple[str, str]:
    """As the reader sees them: two indices that are spelt alike may be different symbols."""
    return text(named), text(named.definition)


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

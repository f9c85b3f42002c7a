"""An equation that is rearranged into the next: a solution of the first is put into the second."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Dummy, Expr, S

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import FALSE, Applied, Binder, Element, Less, columns
from bayes_sym.algebra.rational import TooLarge, order
from bayes_sym.algebra.solving import Unsolved, roots
from bayes_sym.algebra.sums import with_plain_sums
from bayes_sym.algebra.traversal import free, size, substitute, walk
from bayes_sym.documents.readings import Reading
from bayes_sym.syntax.latex.trees import Big, is_operation
from bayes_sym.syntax.tree import Index
from bayes_sym.verify.nodes import Joint, Solution
from bayes_sym.verify.proof import evaluated

MAX_SOLVED = 200
"""The size of an equation that is solved."""


def solutions(before: Reading, after: Reading) -> Iterator[dict[Expr, Expr]]:
    """For the first unknown of both equations that the earlier can be solved for."""
    link = before.link
    if before.fault or after.fault or before.integrates or size(link.left) + size(link.right) > MAX_SOLVED:
        return
    gap = evaluated(link.left) - evaluated(link.right)
    for unknown, renamed in _unknowns(before, after)[:3]:
        try:
            found = _solved(gap, unknown, before)
        except Unsolved, TooLarge, ZeroDivisionError:
            continue
        if found:
            yield from ({unknown: root, renamed: root} for root in found[:4])
            return


def _unknowns(before: Reading, after: Reading) -> list[tuple[Expr, Expr]]:
    """Each with its name in the later equation, where it may have been given a hat."""
    ours, theirs = _quantities(before), _quantities(after)
    pairs = [(own, own) for own in ours & theirs]
    for symbol in after.link.symbols - ours:
        stem = symbol.name.replace(":hat", "").partition("_")[0]
        pairs += [
            (own, symbol)
            for own in before.link.symbols - theirs
            if stem in (own.name, own.name.partition("_")[0])
        ]
    ends = (free(end) for own in before.link.parts(Binder) for end in own.plate[1:])
    fixed = (before.domain.axes.keys() | before.sizes).union(*ends)

    def rank(pair: tuple[Expr, Expr]) -> tuple[object, ...]:
        name = getattr(pair[1], "name", "")
        return (
            pair[1] != after.link.left,
            ":hat" not in name,
            len(name) == 1 and name not in "xyz",
            order(pair[0]),
        )

    return sorted((pair for pair in pairs if pair[0] not in fixed), key=rank)


def _quantities(reading: Reading) -> set[Expr]:
    parts = [part for side in (reading.link.left, reading.link.right) for part in walk(side)]
    open_ = {part for part in parts if isinstance(part, Applied)}
    members = {part for part in parts if isinstance(part, Element) and _is_single(part, reading)}
    return (
        open_
        | members
        | (reading.link.symbols - frozenset().union(*(free(own) for own in open_ if isinstance(own, Joint))))
    )


def _is_single(member: Element, reading: Reading) -> bool:
    """Whether it is the one member of its family that an equation holds, and no sum runs over it."""
    kin = {own for own in reading.link.parts(Element) if own.base == member.base}
    return kin == {member} and all(own.index not in free(member) for own in reading.link.parts(Binder))


def _solved(gap: Expr, unknown: Expr, reading: Reading) -> list[Expr]:
    if not unknown.is_commutative:
        return (
            [Solution(gap, unknown, S.Zero, S.Zero)]
            if columns(unknown) == 1 and not gap.is_commutative
            else []
        )
    if not gap.is_commutative:
        return []
    symbol = Dummy("unknown")
    known = Facts(
        own
        for own in reading.facts.conditions
        if own != Less(S.Zero, unknown) or own in reading.domain.conditions
    )
    known = Facts(substitute(own, {unknown: symbol}) for own in known.conditions)
    gap = substitute(gap, {unknown: symbol})
    try:
        found = roots(gap, symbol, known)
    except Unsolved:  # a denominator can be cleared only once it stands outside the sums
        found = roots(with_plain_sums(gap, known), symbol, known)
    return [root for root, condition in found if condition != FALSE]


def weight_totals(equation: Reading) -> Iterator[Big]:
    """The `\\sum_i w_i` of each `\\sum_i w_i (...)`."""
    for part in (own for tree in equation.trees for own in tree.walk()):
        if isinstance(part, Big) and part.operator == "sum" and is_operation(part.body, "*"):
            yield from (replace(part, body=own) for own in part.body.operands if isinstance(own, Index))

"""The small edits that undo a slip: a sign, a factor of 2, an exponent, one symbol for another, a bracket."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from bayes_sym.syntax.latex.trees import Apply, Big, is_call, is_operation, mapped, number, operation, root
from bayes_sym.syntax.tree import Call, Index, ListOf, Name, Number, Operation, Relation, Tree
from bayes_sym.verify.claim import written

MAX_EDITS = 600
"""Tried on one side of one link."""


class Edit(NamedTuple):
    old: Tree
    new: Tree
    words: str
    """With `{}` for the old part."""
    telling: bool = True
    """False if the edit might only stand in for something that the prose says, such as that a factor is 1."""
    renames: bool = False
    shifts: bool = False
    """Whether it adds 1, or takes 1 away."""


class Repair(NamedTuple):
    side: int
    tree: Tree
    """That side, edited."""
    edit: Edit
    everywhere: bool

    @property
    def advice(self) -> str:
        old = self.edit.old
        where = "everywhere" if self.everywhere else f"at {old.span.line}:{old.span.column}"
        return f"{self.edit.words.replace('{}', _short(old), 1)} ({where})"


Asks = Callable[[Tree], bool]


def mend(
    trees: Sequence[Tree],
    sides: Sequence[int],
    holds: Callable[[int, Tree], bool],
    is_matrix: Asks,
    is_fixed: Asks,
    symbols_only: bool = False,
) -> Repair | None:
    """The likeliest edit of one of these sides that makes a link hold: a telling one, if there is any.

    Nothing is edited inside a part that `is_fixed`, or that both sides share.
    """
    stand_in = None
    for side in sides:
        for repair in _repairs(trees, side, is_matrix, is_fixed, symbols_only):
            if (repair.edit.telling or stand_in is None) and holds(side, repair.tree):
                if repair.edit.telling:
                    return repair
                stand_in = repair
    return stand_in


def transpositions(tree: Tree, side: int, is_matrix: Asks) -> Iterator[Repair]:
    """Each transpose dropped, and each vector or matrix transposed."""
    parts = list(_parts(tree, lambda _: False))
    parents = {id(part): parent for part, parent in parts}
    for part, parent in parts:
        for edit in _transposes(part, parent, is_matrix):
            yield Repair(side, _replaced(edit, parents), edit, False)


def _repairs(
    trees: Sequence[Tree], side: int, is_matrix: Asks, is_fixed: Asks, symbols_only: bool
) -> Iterator[Repair]:
    tree, other = trees[side], trees[1 - side]
    shared = {part for part in other.walk() if not _is_small(part)}
    parts = list(_parts(tree, lambda part: part in shared or is_fixed(part)))
    counts = Counter(part for part, _ in parts if _is_small(part))
    edits = (
        edit
        for kind in (_transposes, _signs, _factors, _exponents, _brackets, _matrices)
        for part, parent in parts
        for edit in kind(part, parent, is_matrix)
    )
    repeated, parents = set(), {id(part): parent for part, parent in parts}
    for edit in islice(chain(() if symbols_only else edits, _symbols(parts, tree, other)), MAX_EDITS):
        yield Repair(side, _replaced(edit, parents), edit, False)
        if _is_small(edit.old) and counts[edit.old] > 1 and not _is_symbol(edit.old) and edit not in repeated:
            repeated.add(edit)
            yield Repair(side, _everywhere(tree, edit), edit, True)


def _parts(tree: Tree, is_closed: Asks, parent: Tree | None = None) -> Iterator[tuple[Tree, Tree | None]]:
    """Each part with the one that holds it. Subscripts, signs and the names of functions are not parts."""
    yield tree, parent
    if not isinstance(tree, Index) and not is_closed(tree):
        fixed = (
            getattr(tree, "head", None),
            getattr(tree, "variable", None),
            *getattr(tree, "signs", ()),
            *getattr(tree, "loops", ()),
        )
        for child in tree.children():
            if not any(child is own for own in fixed):
                yield from _parts(child, is_closed, tree)


def _replaced(edit: Edit, parents: Mapping[int, Tree | None]) -> Tree:
    """Only the parts that hold the old one are built anew."""
    old, new = edit.old, edit.new
    while (parent := parents[id(old)]) is not None:
        old, new = parent, mapped(parent, partial(_swapped, old, new))
    return new


def _swapped(old: Tree, new: Tree, part: Tree) -> Tree:
    return new if part is old else part


def _everywhere(tree: Tree, edit: Edit) -> Tree:
    if tree == edit.old:
        return edit.new
    return tree if _is_symbol(tree) else mapped(tree, lambda part: _everywhere(part, edit))


def _short(tree: Tree) -> str:
    text = written(tree.span)
    return f"`{text if len(text) < 70 else text[:40] + ' ... ' + text[-25:]}`"


def _operands(tree: Tree | None) -> tuple[Tree, ...]:
    return tree.operands if isinstance(tree, Operation) else ()


def _is_symbol(tree: Tree) -> bool:
    return isinstance(tree, Name | Index)


def _is_small(tree: Tree) -> bool:
    return all(isinstance(part, Name | Index | Number) for part in tree.children())


def _is_exponent(part: Tree, parent: Tree | None) -> bool:
    return is_operation(parent, "^") and part is _operands(parent)[1]


def _is_plain_argument(part: Tree, parent: Tree | None) -> bool:
    return isinstance(parent, Apply) and (_is_symbol(part) or isinstance(part, Relation))


def _is_limit(part: Tree, parent: Tree | None) -> bool:
    return isinstance(parent, Big) and part is not parent.body


def _is_term(part: Tree, parent: Tree | None) -> bool:
    """A whole side, a term of a sum, an argument or an exponent."""
    if _is_plain_argument(part, parent) or _is_limit(part, parent):
        return False
    return not isinstance(parent, Operation) or parent.operator == "+" or _is_exponent(part, parent)


def _signs(part: Tree, parent: Tree | None, _: object) -> Iterator[Edit]:
    if _is_term(part, parent):
        yield Edit(part, operation("neg", part), "change the sign of {}")


def _factors(part: Tree, parent: Tree | None, _: object) -> Iterator[Edit]:
    if isinstance(part, Number) and part.value.denominator == 1:
        whole = int(part.value)
        for value in sorted(
            {whole + 1, whole - 1, 2 * whole, whole // 2} - {0, int(_is_exponent(part, parent))}
        ):
            yield Edit(part, number(value, part), f"write {value} for {{}}")
    if _is_term(part, parent) and not (isinstance(part, Number) and part.value.denominator == 1):
        yield Edit(part, operation("*", number(2, part), part), "multiply {} by 2")
        yield Edit(part, operation("*", number(0.5, part), part), "divide {} by 2")


def _exponents(part: Tree, parent: Tree | None, _: object) -> Iterator[Edit]:
    if isinstance(parent, Apply) and root(parent.head) in ("p", "P", "q", "Pr"):
        return
    is_argument = parent is not None and not isinstance(parent, Operation)
    if not isinstance(part, Number) and (
        _is_exponent(part, parent) or is_argument or is_operation(parent, "inv") or is_operation(part, "+")
    ):
        yield Edit(part, operation("+", part, number(1, part)), "add 1 to {}", shifts=True)
        yield Edit(part, operation("+", part, number(-1, part)), "take 1 from {}", shifts=True)
    if is_operation(part, "^"):
        yield Edit(part, _operands(part)[0], "drop the exponent of {}")
    elif (_is_symbol(part) or is_operation(part, "+")) and not is_operation(parent, "^"):
        yield Edit(part, operation("^", part, number(2, part)), "square {}")
    if isinstance(part, Call) and part.function == "sqrt":
        yield Edit(part, part.arguments[0], "drop the root of {}")
    if is_operation(part, "inv"):
        yield Edit(part, _operands(part)[0], "multiply by {} where it divides")
        if len(_operands(parent)) == 2 and parent is not None:
            yield Edit(parent, operation("inv", parent), "turn {} upside down")
            above, below = _operands(parent)[0], _operands(part)[0]
            for own in _operands(above) if is_operation(above, "*") else ():
                swapped = (below if other is own else other for other in _operands(above))
                words = f"in {{}}, swap {_short(own)} and {_short(below)}"
                yield Edit(parent, operation("*", *swapped, operation("inv", own)), words)
    elif is_operation(parent, "*") and not isinstance(part, Number):
        yield Edit(part, operation("inv", part), "divide by {} where it multiplies")


def _brackets(part: Tree, parent: Tree | None, _: object) -> Iterator[Edit]:
    operands = _operands(part)
    if is_operation(part, "+") and is_operation(operands[-1], "*"):
        *inner, last = _operands(operands[-1])
        grouped = operation("+", *operands[:-1], operation("*", *inner))
        yield Edit(part, operation("*", grouped, last), f"in {{}}, close the bracket before {_short(last)}")
    if is_operation(part, "+") and is_operation(operands[0], "*"):
        first, *inner = _operands(operands[0])
        grouped = operation("+", operation("*", *inner), *operands[1:])
        yield Edit(
            part, operation("*", first, grouped), f"in {{}}, put all after {_short(first)} in brackets"
        )
    if (
        (is_operation(part, "*") or is_operation(part, "neg"))
        and is_operation(operands[-1], "+")
        and isinstance(part, Operation)
    ):
        *inner, last = _operands(operands[-1])
        opened = operation("+", replace(part, operands=(*operands[:-1], operation("+", *inner))), last)
        yield Edit(part, opened, f"in {{}}, close the bracket before {_short(last)}")
    if is_operation(parent, "*"):
        yield Edit(
            part,
            number(1, part),
            "drop the factor {}",
            isinstance(_operands(part)[0] if is_operation(part, "inv") else part, Number),
        )
    if is_operation(parent, "+"):
        yield Edit(part, number(0, part), "drop the term {}", telling=False)


def _transposes(part: Tree, parent: Tree | None, is_matrix: Asks) -> Iterator[Edit]:
    if is_call(part, "transpose") and is_matrix(part):
        yield Edit(part, part.arguments[0], "drop the transpose in {}")
    elif (
        (_is_symbol(part) or is_operation(part, "+") or isinstance(part, ListOf))
        and not is_call(parent, "transpose")
        and is_matrix(part)
    ):
        yield Edit(part, Call(part.span, "transpose", (part,)), "transpose {}")


def _matrices(part: Tree, parent: Tree | None, is_matrix: Asks) -> Iterator[Edit]:
    if not is_matrix(part):
        return
    if _is_symbol(part):
        yield Edit(part, operation("^", part, number(-1, part)), "invert {}")
    factors = _operands(parent) if is_operation(parent, "*") else ()
    for place, factor in enumerate(factors[:-1]):
        if factor is part and parent is not None and is_matrix(after := factors[place + 1]):
            swapped = operation("*", *factors[:place], after, part, *factors[place + 2 :])
            yield Edit(parent, swapped, f"in {{}}, swap {_short(part)} and {_short(after)}")


def _symbols(parts: list[tuple[Tree, Tree | None]], tree: Tree, other: Tree) -> Iterator[Edit]:
    """A symbol that is replaced throughout may just have been renamed in the prose."""
    ours, theirs = (
        Counter(part for part, _ in _parts(own, lambda _: False) if _is_symbol(part)) for own in (tree, other)
    )
    known = list(theirs + ours)
    for part, parent in parts:
        if _is_symbol(part):
            stays = ours[part] > 1 or part in theirs
            siblings = parent.arguments + parent.given if isinstance(parent, Apply) else (part,)
            others = (new for new in known if new not in siblings)
            yield from (
                Edit(part, new, f"write {_short(new)} for {{}}", stays, renames=True) for new in others
            )
        if isinstance(part, Apply) and len(part.arguments) == 1 == len(part.given):
            yield Edit(
                part,
                replace(part, arguments=part.given, given=part.arguments),
                "swap the two sides of the bar in {}",
            )
    for part, parent in parts:
        if _is_term(part, parent):
            for new in known:
                yield Edit(part, operation("*", new, part), f"multiply {{}} by {_short(new)}", new in ours)

"""The small edits that undo a slip: a sign, a factor of 2, an exponent, one symbol for another, a bracket."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from fractions import Fraction
from itertools import chain, islice
from typing import NamedTuple

from bayes_sym.syntax.tree import Call, Index, Name, Number, Operation, Tree
from bayes_sym.verify.claim import written

MAX_EDITS = 1500
"""Tried on one side of one link."""


class Edit(NamedTuple):
    old: Tree
    new: Tree
    words: str
    """With `{}` for the old part."""
    telling: bool = True
    """False if the edit might only stand in for something that the prose says, such as that a factor is 1."""


class Repair(NamedTuple):
    tree: Tree
    edit: Edit
    everywhere: bool

    @property
    def advice(self) -> str:
        old = self.edit.old
        where = "everywhere" if self.everywhere else f"at {old.span.line}:{old.span.column}"
        return f"{self.edit.words.replace('{}', _short(old), 1)} ({where})"


def repairs(tree: Tree, other: Tree, is_matrix: Callable[[Tree], bool]) -> Iterator[Repair]:
    """Edited copies of one side of a link, the likeliest first."""
    parts = list(_parts(tree))
    counts = Counter(part for part, _ in parts if _is_small(part))
    edits = (
        edit
        for kind in (_signs, _factors, _exponents, _brackets, _matrices)
        for part, parent in parts
        for edit in kind(part, parent, is_matrix)
    )
    repeated = set()
    for edit in islice(chain(edits, _symbols(parts, other)), MAX_EDITS):
        yield Repair(_replaced(tree, edit, False), edit, False)
        if _is_small(edit.old) and counts[edit.old] > 1 and not _is_symbol(edit.old) and edit not in repeated:
            repeated.add(edit)
            yield Repair(_replaced(tree, edit, True), edit, True)


def _parts(tree: Tree, parent: Tree | None = None) -> Iterator[tuple[Tree, Tree | None]]:
    """Each part with the one that holds it. Subscripts and the names of functions are not parts."""
    yield tree, parent
    if not isinstance(tree, Index):
        fixed = (getattr(tree, "head", None), getattr(tree, "variable", None))
        for child in tree.children():
            if not any(child is own for own in fixed):
                yield from _parts(child, tree)


def _replaced(tree: Tree, edit: Edit, everywhere: bool) -> Tree:
    """Parts that stay are the same objects, so that their meaning need not be worked out again."""
    if tree is edit.old or (everywhere and tree == edit.old):
        return edit.new
    if isinstance(tree, Name | Number | Index):
        return tree
    changes: dict[str, object] = {}
    for item in fields(tree)[1:]:
        value = getattr(tree, item.name)
        parts = value if type(value) is tuple else (value,)
        new = tuple(_replaced(part, edit, everywhere) if isinstance(part, Tree) else part for part in parts)
        if any(a is not b for a, b in zip(new, parts, strict=True)):
            changes[item.name] = new if type(value) is tuple else new[0]
    return replace(tree, **changes) if changes else tree  # type: ignore[arg-type]


def _short(tree: Tree) -> str:
    text = written(tree.span)
    return f"`{text if len(text) < 70 else text[:40] + ' ... ' + text[-25:]}`"


def _is(tree: Tree | None, operator: str) -> bool:
    return isinstance(tree, Operation) and tree.operator == operator


def _operands(tree: Tree | None) -> tuple[Tree, ...]:
    return tree.operands if isinstance(tree, Operation) else ()


def _is_symbol(tree: Tree) -> bool:
    return isinstance(tree, Name | Index)


def _is_small(tree: Tree) -> bool:
    return all(isinstance(part, Name | Index | Number) for part in tree.children())


def _make(operator: str, *operands: Tree) -> Tree:
    return operands[0] if operator in "+*" and len(operands) == 1 else Operation(operands[0].span, operator, operands)


def _number(value: float, beside: Tree) -> Tree:
    return Number(beside.span, Fraction(value))


def _is_exponent(part: Tree, parent: Tree | None) -> bool:
    return _is(parent, "^") and part is _operands(parent)[1]


def _is_term(part: Tree, parent: Tree | None) -> bool:
    """A whole side, a term of a sum, an argument or an exponent."""
    return not isinstance(parent, Operation) or parent.operator == "+" or _is_exponent(part, parent)


def _signs(part: Tree, parent: Tree | None, _: object) -> Iterator[Edit]:
    if _is_term(part, parent):
        yield Edit(part, _make("neg", part), "change the sign of {}")


def _factors(part: Tree, parent: Tree | None, _: object) -> Iterator[Edit]:
    if isinstance(part, Number) and part.value.denominator == 1:
        for value in sorted({part.value + 1, part.value - 1, 2 * part.value} - {0}):
            yield Edit(part, Number(part.span, value), f"write {value} for {{}}")
    if _is_term(part, parent):
        yield Edit(part, _make("*", _number(2, part), part), "multiply {} by 2")
        yield Edit(part, _make("*", _number(0.5, part), part), "divide {} by 2")


def _exponents(part: Tree, parent: Tree | None, _: object) -> Iterator[Edit]:
    is_argument = parent is not None and not isinstance(parent, Operation)
    if not isinstance(part, Number) and (_is_exponent(part, parent) or is_argument or _is(parent, "inv") or _is(part, "+")):
        yield Edit(part, _make("+", part, _number(1, part)), "add 1 to {}")
        yield Edit(part, _make("+", part, _number(-1, part)), "take 1 from {}")
    if _is(part, "^"):
        yield Edit(part, _operands(part)[0], "drop the exponent of {}")
    elif (_is_symbol(part) or _is(part, "+")) and not _is(parent, "^"):
        yield Edit(part, _make("^", part, _number(2, part)), "square {}")
    if isinstance(part, Call) and part.function == "sqrt":
        yield Edit(part, part.arguments[0], "drop the root of {}")
    if _is(part, "inv"):
        yield Edit(part, _operands(part)[0], "multiply by {} where it divides")
        if len(_operands(parent)) == 2 and parent is not None:
            yield Edit(parent, _make("inv", parent), "turn {} upside down")
    elif _is(parent, "*") and not isinstance(part, Number):
        yield Edit(part, _make("inv", part), "divide by {} where it multiplies")


def _brackets(part: Tree, parent: Tree | None, _: object) -> Iterator[Edit]:
    operands = _operands(part)
    if _is(part, "+") and _is(operands[-1], "*"):
        *inner, last = _operands(operands[-1])
        grouped = _make("+", *operands[:-1], _make("*", *inner))
        yield Edit(part, _make("*", grouped, last), f"in {{}}, close the bracket before {_short(last)}")
    if _is(part, "+") and _is(operands[0], "*"):
        first, *inner = _operands(operands[0])
        grouped = _make("+", _make("*", *inner), *operands[1:])
        yield Edit(part, _make("*", first, grouped), f"in {{}}, put all after {_short(first)} in brackets")
    if (_is(part, "*") or _is(part, "neg")) and _is(operands[-1], "+") and isinstance(part, Operation):
        *inner, last = _operands(operands[-1])
        opened = _make("+", replace(part, operands=(*operands[:-1], _make("+", *inner))), last)
        yield Edit(part, opened, f"in {{}}, close the bracket before {_short(last)}")
    if _is(parent, "*"):
        yield Edit(part, _number(1, part), "drop the factor {}", isinstance(_operands(part)[0] if _is(part, "inv") else part, Number))
    if _is(parent, "+"):
        yield Edit(part, _number(0, part), "drop the term {}", telling=False)


def _matrices(part: Tree, parent: Tree | None, is_matrix: Callable[[Tree], bool]) -> Iterator[Edit]:
    if not is_matrix(part):
        return
    if isinstance(part, Call) and part.function == "transpose":
        yield Edit(part, part.arguments[0], "drop the transpose in {}")
    elif _is_symbol(part):
        yield Edit(part, Call(part.span, "transpose", (part,)), "transpose {}")
        yield Edit(part, _make("^", part, _number(-1, part)), "invert {}")
    factors = _operands(parent) if _is(parent, "*") else ()
    for place, factor in enumerate(factors[:-1]):
        if factor is part and parent is not None and is_matrix(after := factors[place + 1]):
            swapped = _make("*", *factors[:place], after, part, *factors[place + 2 :])
            yield Edit(parent, swapped, f"in {{}}, swap {_short(part)} and {_short(after)}")


def _symbols(parts: list[tuple[Tree, Tree | None]], other: Tree) -> Iterator[Edit]:
    """A symbol that is replaced throughout may just have been renamed in the prose."""
    ours = Counter(part for part, _ in parts if _is_symbol(part))
    theirs = Counter(part for part, _ in _parts(other) if _is_symbol(part))
    known = list(theirs + ours)
    for part, _ in parts:
        if _is_symbol(part):
            stays = ours[part] > 1 or part in theirs
            yield from (Edit(part, new, f"write {_short(new)} for {{}}", stays) for new in known if new != part)
    for part, parent in parts:
        if _is_term(part, parent):
            yield from (Edit(part, _make("*", new, part), f"multiply {{}} by {_short(new)}", new in ours) for new in known)

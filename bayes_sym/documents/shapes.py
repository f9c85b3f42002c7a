"""Which of a section's names are vectors and matrices, and which of their sizes are the same.

A document declares little, so this goes by use and by custom: what is transposed is an array, a small letter
is a vector and a capital a matrix. A name in doubt stays a scalar, since a true step stays true for multiples
of `I`.
"""

import re
from collections.abc import Hashable, Sequence
from itertools import pairwise

from bayes_sym.documents.notation import SIZES, Notation, family_of, letter, moment, spelled
from bayes_sym.documents.statements import Statement
from bayes_sym.syntax.latex.trees import Apply, Big, is_call, is_operation, root
from bayes_sym.syntax.tree import Call, Index, ListOf, Name, Number, Operation, Tree

Kind = tuple[bool, bool]
"""Whether it has more than one row, and more than one column."""
SCALAR, COLUMN, ROW, MATRIX = (False, False), (True, False), (False, True), (True, True)
Size = tuple[Hashable, Hashable]
"""The group of each dimension, or None for 1."""

_PASSES = 5
_COVARIANCES = {"Sigma", "Lambda", "Omega", "Psi"}
_DESCRIBED = re.compile(r"(?i)\b(?:(vector)|matrix)(?:\]\([^()]*\))?[\s*]*$")
_VECTOR_FAMILIES = {"Dirichlet", "Multinomial"}


def is_identity(tree: Tree) -> bool:
    return letter(tree) == "I"


def is_filled(tree: Tree) -> bool:
    """A vector or matrix of zeros or ones."""
    return letter(tree) in ("0", "1")


def _marks_arrays(tree: Tree) -> bool:
    return any(
        is_call(part, "transpose", "tr", "det", "norm")
        or ":bf" in root(part)
        or letter(part) == "Sigma"
        or (is_operation(part, "+") and Name(part.span, "I") in part.operands)
        for part in tree.walk()
    )


class Kinds:
    def __init__(self, statements: Sequence[Statement], notation: Notation) -> None:
        self.notation = notation
        self.found: dict[str, Kind] = {}
        self.declared: list[tuple[Tree, tuple[Tree, ...]]] = []
        self._firm: set[str] = set()
        for before, statement in pairwise([None, *statements]):
            if statement:
                self._declaration(statement, before)
        groups = [trees for statement in statements for trees in _equal_sides(statement)]
        self._has_arrays = bool(self.found) or any(_marks_arrays(tree) for trees in groups for tree in trees)
        for _ in range(_PASSES * self._has_arrays):
            known = dict(self.found)
            for trees in groups:
                self._alike(trees)
            if known == self.found:
                break

    def _declaration(self, statement: Statement, before: Statement | None) -> None:
        """`X \\in R^{n \\times p}`, or "the $n \\times p$ matrix $X$"."""
        trees, signs, lead = statement.trees, [sign.text for sign in statement.signs], statement.formula.lead
        if not (trees and root(trees[0])):
            return
        sizes: Tree | None = None
        if signs == ["\\in"] and is_operation(trees[-1], "^") and letter(trees[-1].operands[0]) == "R":
            sizes = trees[-1].operands[1]
        elif before and before.formula is not statement.formula and not statement.formula.display:
            words = re.sub(r"\]\([^()]*\)", "", lead)
            is_size = any(
                token.span.text == "\\times" for token in before.formula.tokens
            ) or words.startswith("-dim")
            if (
                is_size
                and not before.signs
                and before.trees
                and len(words) < 50
                and not re.search(r"[.,;]| of | and ", words)
            ):
                sizes = before.trees[0]
            elif described := _DESCRIBED.search(lead[-200:]):
                self._set(trees[0], COLUMN if described[1] else MATRIX, firm=True)
        if sizes is not None:
            lengths = sizes.operands if is_operation(sizes, "*") else (sizes,)
            lengths = lengths[:1] if _is_one(lengths[-1]) else lengths
            if len(lengths) <= 2 and not _is_one(lengths[0]):
                self._set(trees[0], MATRIX if lengths[1:] else COLUMN, firm=True)
                self.declared.append((trees[0], lengths))

    def key(self, tree: Tree) -> str:
        return self.notation.split(tree)[0] if isinstance(tree, Name | Index) else ""

    def _set(self, tree: Tree, kind: Kind, firm: bool = False) -> None:
        if (key := self.key(tree)) not in self._firm and self.found.get(key) != COLUMN and kind[0]:
            self.found[key] = kind
            self._firm |= {key} if firm else set()

    def of(self, tree: Tree) -> Kind:
        match tree:
            case Name() | Index():
                if is_identity(tree) and self._has_arrays:
                    return MATRIX
                if is_filled(tree) and isinstance(tree, Index):
                    return MATRIX if tree.indices[1:] else COLUMN
                return self.found.get(self.key(tree), SCALAR)
            case Operation(operator="*"):
                kind = SCALAR
                for own in map(self.of, tree.operands):
                    kind = kind if own == SCALAR else own if kind == SCALAR else (kind[0], own[1])
                return kind
            case Operation(operator="+"):
                return max(map(self.of, tree.operands))
            case Operation(operands=(first, *_)):
                return self.of(first)
            case Call(function="transpose"):
                rows, columns = self.of(tree.arguments[0])
                return columns, rows
            case Call(function="diff"):
                return max(map(self.of, tree.arguments))
            case Big(operator="sum" | "int" | "lim"):
                return self.of(tree.body)
            case ListOf(items=(ListOf(items=(first, *others)), *below)):
                rows, columns = self.of(first)
                return rows or bool(below), columns or bool(others)
            case Apply(arguments=(first, *_)) if moment(tree):
                own = self.of(first)
                return own if moment(tree) == "E" or own == SCALAR else MATRIX
        return SCALAR

    def _alike(self, trees: Sequence[Tree]) -> None:
        """Terms of a sum, or sides of an equation."""
        for tree in trees:
            self._visit(tree)
        kinds = set(map(self.of, trees))
        is_scalar = any(isinstance(t, Call) and t.function not in ("transpose", "diff") for t in trees)
        wanted = SCALAR if is_scalar else next((k for k in (COLUMN, MATRIX, ROW) if k in kinds), None)
        if wanted is not None and not (wanted == MATRIX and any(map(self._is_closed, trees))):
            for tree in trees:
                self._want(tree, wanted)

    def _is_closed(self, tree: Tree) -> bool:
        """Whether it is a scalar made of vectors."""
        tree = tree.operands[0] if is_operation(tree, "neg") else tree
        return is_operation(tree, "*") and self.of(tree) == SCALAR and ROW in map(self.of, tree.operands)

    def _visit(self, tree: Tree) -> None:
        if is_operation(tree, "+"):
            return self._alike(tree.operands)
        if isinstance(tree, Name | Index):
            if (":bf" in root(tree) and not is_filled(tree)) or letter(tree) == "Sigma":
                self._want(tree, None)
            return None
        for child in tree.arguments + tree.given if isinstance(tree, Apply) else tree.children():
            self._visit(child)
        match tree:
            case Call(function="transpose" | "norm", arguments=(inner,)) if self.of(inner) == SCALAR:
                self._want(inner, None if tree.function == "transpose" else COLUMN)
            case Call(function="tr" | "det" | "abs", arguments=(inner,)) if self.of(inner) == SCALAR:
                for factor in inner.operands if is_operation(inner, "*") else (inner,):
                    if self._custom(factor) == MATRIX:
                        self._want(factor, MATRIX)
            case Call(function="exp" | "log" | "sqrt", arguments=(inner,)):
                self._want(inner, SCALAR)
            case Operation(operator="*"):
                # Scalars are written in front, so what follows a matrix or a row is an array too.
                for before, factor in pairwise(tree.operands):
                    if self.of(before)[1] and self.of(factor) == SCALAR and self._custom(factor):
                        self._want(factor, None)
            case Apply() if name := family_of(tree, bare=True):
                *vectors, last = tree.arguments + tree.given
                if name in _VECTOR_FAMILIES:
                    for part in (*tree.arguments[: bool(tree.given)], last):
                        self._want(part, COLUMN)
                elif name == "Normal" and any(self.of(part) != SCALAR for part in (*vectors, last)):
                    for part in vectors:
                        self._want(part, COLUMN)
                    self._want(last, MATRIX)
        return None

    def _custom(self, tree: Tree) -> Kind | None:
        """What it would be by custom, if it were an array. None if it cannot be one."""
        match tree:
            case Name() | Index():
                name = letter(tree)
                is_count = name in SIZES - set("PMKDJT") and ":bf" not in root(tree) and name not in "mr"
                return None if is_count or not name[:1].isalpha() else MATRIX if name[0].isupper() else COLUMN
            case Operation(operator="^", operands=(base, power)) if is_operation(power, "neg"):
                return MATRIX if self._custom(base) == MATRIX and not _holds_name(power) else None
            case Operation(operator="+"):
                kinds = list(map(self._custom, tree.operands))
                return None if None in kinds else COLUMN if COLUMN in kinds else MATRIX
            case Operation(operator="*" | "neg"):
                return next(filter(None, map(self._custom, reversed(tree.operands))), None)
            case Big(operator="sum"):
                return self._custom(tree.body)
            case Apply(arguments=(first,)) if moment(tree) == "E":
                return self._custom(first)
        return None

    def _want(self, tree: Tree, kind: Kind | None) -> None:
        """Make a tree of this kind if it can be; with None, of whichever kind is customary."""
        if (kind := kind or self._custom(tree)) is None or self.of(tree) == kind:
            return
        match tree:
            case Name() | Index() if not (is_identity(tree) or is_filled(tree)):
                if self._custom(tree) == MATRIX or (kind == COLUMN and self._custom(tree)):
                    self._set(tree, kind)
            case Operation(operator="+" | "neg"):
                for operand in tree.operands:
                    self._want(operand, kind)
            case Operation(operator="^") if kind == MATRIX and self._custom(tree):
                self._want(tree.operands[0], kind)
            case Operation(operator="*") if not self._is_closed(tree):
                self._want_product(tree.operands, kind)
            case Call(function="transpose") if kind != SCALAR:
                self._want(tree.arguments[0], (kind[1], kind[0]))
            case Big(operator="sum" | "int"):
                self._want(tree.body, kind)
            case Apply(arguments=(first,)) if moment(tree) == "E":
                self._want(first, kind)

    def _want_product(self, factors: Sequence[Tree], kind: Kind) -> None:
        arrays = [factor for factor in factors if self.of(factor) != SCALAR]
        if not arrays and kind != SCALAR:
            able = [factor for factor in factors if self._custom(factor)]
            for factor in ([own for own in able if self._custom(own) == kind] or able)[-1:]:
                self._want(factor, kind)
        elif arrays and not kind[1] and (kind[0] or (arrays[1:] and is_call(arrays[0], "transpose"))):
            self._want(arrays[-1], COLUMN)
            if not kind[0]:
                self._want(arrays[0], ROW)


class Shapes(Kinds):
    """Sizes that must be equal form a group, of dimensions and of the trees that name them."""

    def __init__(self, statements: Sequence[Statement], notation: Notation) -> None:
        super().__init__(statements, notation)
        self._parent: dict[Hashable, Hashable] = {}
        self._transposed: set[str] = set()
        self._covariances: set[str] = set()
        self._loops: dict[Tree, Hashable] = {}
        for tree, lengths in self.declared:
            self._unify(self._size(tree), lengths)
        for statement in statements if self._has_arrays else ():
            for trees in _equal_sides(statement):
                self._same(trees)

    def group(self, member: Hashable) -> Hashable:
        while member in self._parent:
            member = self._parent[member]
        return member

    def size(self, tree: Tree) -> Size:
        """Of a name."""
        rows, columns = self.of(tree)
        key: Hashable = self.key(tree)
        if is_identity(tree) or is_filled(tree):
            if isinstance(tree, Index) and rows:
                return tree.indices[0], tree.indices[-1] if columns else None
            key = tree.span.start
        return (key, 0) if rows else None, (key, not is_identity(tree)) if columns else None

    def is_symmetric(self, tree: Tree) -> bool:
        """A square matrix is, unless the author transposes it or it is a block off the diagonal."""
        (rows, columns), key = map(self.group, self.size(tree)), self.key(tree)
        if rows != columns or _is_cross(tree):
            return False
        is_said = (
            key in self._covariances or letter(tree) in _COVARIANCES or "symmetric" in self.notation.speaks_of
        )
        return is_said or key not in self._transposed

    def _unify(self, first: Sequence[Hashable], second: Sequence[Hashable]) -> None:
        for pair in zip(first, second, strict=False):
            loose, firm = sorted(map(self.group, pair), key=lambda member: isinstance(member, Tree))
            if loose is not None and firm is not None and loose != firm:
                self._parent[loose] = firm

    def _same(self, trees: Sequence[Tree]) -> Size:
        sizes = [own for own in map(self._size, trees) if any(own)]
        for own in sizes[1:]:
            self._unify(sizes[0], own)
        return sizes[0] if sizes else (None, None)

    def _square(self, tree: Tree) -> Size:
        size = self._size(tree)
        self._unify(size[:1], size[1:])
        return size

    def _size(self, tree: Tree) -> Size:
        match tree:
            case Name() | Index():
                return self._named(tree)
            case Operation(operator="+" | "neg"):
                return self._same(tree.operands)
            case Operation(operator="*"):
                size: Size = (None, None)
                for own in filter(any, map(self._size, tree.operands)):
                    self._unify(size[1:], own[:1])
                    size = (size[0], own[1]) if any(size) else own
                return size
            case Operation(operator="^" | "inv"):
                return self._square(tree.operands[0])
            case Call(function="transpose", arguments=(inner,)):
                self._transposed.add(self.key(inner))
                rows, columns = self._size(inner)
                return columns, rows
            case Call(function="tr" | "det" | "abs", arguments=(inner,)):
                self._square(inner)
            case Call(function="diff"):
                return max(map(self._size, tree.arguments), key=any)
            case Big(operator="sum" | "int" | "lim" | "prod"):
                if tree.variable and tree.operator != "int":
                    unnamed = ("terms", spelled(tree.variable))
                    self._loops[tree.variable] = (
                        tree.high or self.notation.ranges.get(tree.variable, [unnamed])[-1]
                    )
                return self._size(tree.body)
            case ListOf():
                # The blocks of a matrix are given one size.
                cells = (cell for row in tree.items for cell in row.children())
                for length in filter(None, (side for cell in cells for side in self._size(cell))):
                    self._unify([length], ["block"])
            case Apply(arguments=(_, *_)) if moment(tree):
                first, last = self._size(tree.arguments[0]), self._size(tree.arguments[-1])
                return first if moment(tree) == "E" else (first[0], last[0])
            case Apply() if family_of(tree, bare=True):
                *vectors, spread = tree.arguments + tree.given
                self._covariances.add(self.key(spread))
                self._unify(self._same(vectors)[:1], self._square(spread))
            case _:
                for child in tree.children():
                    self._size(child)
        return None, None

    def _named(self, tree: Name | Index) -> Size:
        if whole := self.array_of(tree):
            assert isinstance(tree, Index)
            self._unify(self.size(whole), [self._loops.get(index) for index in tree.indices])
        size = self.size(tree)
        if letter(tree) in _COVARIANCES and not _is_cross(tree):
            self._unify(size[:1], size[1:])
        return size

    def array_of(self, tree: Name | Index) -> Tree | None:
        """The vector or matrix that has this name as an entry: `y` or a bold `y`, for `y_i`."""
        if isinstance(tree, Name) or self.of(tree) != SCALAR or self.notation.split(tree)[1] != tree.indices:
            return None
        name, _, marks = root(tree).partition(":")
        for text in (root(tree), f"{name}:bf:{marks}".rstrip(":")):
            if sum(self.found.get(text, SCALAR)) == len(tree.indices):
                return Name(tree.base.span, text)
        return None


def _equal_sides(statement: Statement) -> list[list[Tree]]:
    """The sides, in runs that are equal. A variable is like the mean of its Normal."""
    runs: list[list[Tree]] = [[]]
    for sign, side in zip([None, *statement.signs], statement.sides, strict=False):
        if (
            sign
            and sign.text == "\\sim"
            and isinstance(law := side.tree, Apply)
            and family_of(law, True) == "Normal"
        ):
            runs.append([*runs[-1][-1:], law.arguments[0]])
        if sign and sign.text not in ("=", ":="):
            runs.append([])
        runs[-1] += side.trees[:1]
    return runs


def _is_cross(tree: Tree) -> bool:
    """As `\\Sigma_{12}` or `\\Sigma_{xy}`."""
    marks = [getattr(mark, "label", mark) for mark in getattr(tree, "indices", ())]
    text = "".join(str(mark.value) if isinstance(mark, Number) else root(mark) for mark in marks)
    return len(text) == 2 and text[0] != text[1] and (text.isdigit() or (len(marks) == 2 and text.isalpha()))


def _is_one(tree: Tree) -> bool:
    return isinstance(tree, Number) and tree.value == 1


def _holds_name(tree: Tree) -> bool:
    return any(isinstance(part, Name) for part in tree.walk())

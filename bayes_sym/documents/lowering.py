"""From a document's trees to expressions, under one choice for each thing that is in doubt."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import sympy
from sympy import Expr, Rational, S, Symbol, pi

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import compare, conjunction, negation
from bayes_sym.algebra.nodes import Array, Element, Trace, columns, rows
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.documents import arithmetic
from bayes_sym.documents.arithmetic import add, function, multiply, negative, power, reciprocal, scalar
from bayes_sym.documents.memory import Memory, is_constant
from bayes_sym.documents.notation import LONGEST_FAMILY, letter, spelled
from bayes_sym.documents.shapes import SCALAR, Shapes, is_filled, is_identity
from bayes_sym.syntax.latex.trees import Apply, Big, root
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Call, Index, ListOf, Name, Number, Operation, Relation, Tree
from bayes_sym.verify.claim import written
from bayes_sym.verify.nodes import Ones, Rounded

MAX_RULES_DEEP = 12
"""Of names that are defined by other names."""


class Doubt(NamedTuple):
    """Something that has several readings. The first is the usual one."""

    name: str
    readings: int


Choices = Mapping[Any, Any]
"""An option for each topic that is replaced, and a number for each doubt that is not read as usual."""

SCALARS = Doubt("all arrays have one entry", 2)
ROUNDED = "the digits from which a decimal is taken to be rounded"
BASE = Doubt("the base of the logarithm", 3)

_FUNCTIONS = {
    **{
        name: getattr(sympy, name)
        for name in ("exp", "sin", "cos", "tan", "tanh", "sinh", "cosh", "floor", "ceiling")
    },
    "arctan": sympy.atan,
    "factorial": nodes.Factorial,
    "binomial": nodes.Choose,
}


class Meant(NamedTuple):
    expr: Expr
    met: dict[Hashable, Any]
    """The topics and doubts that it depends on, with the choice made; and the errors in its way."""


class Lowering:
    """One for each section. A tree is lowered again only if a choice that it depends on has changed."""

    def __init__(self, shapes: Shapes, memory: Memory) -> None:
        self.shapes, self.memory, self.notation = shapes, memory, shapes.notation
        self.axes: dict[Symbol, tuple[tuple[Expr, Expr], ...]] = {}
        self.shown: dict[Expr, str] = {}
        """How the author wrote each symbol and each probability."""
        self.hidden: set[Symbol] = set()
        """The sizes for which the section has no name."""
        self.variables: dict[str, Symbol] = {}
        """The random variables that expectations have been taken over, by name."""
        self.bound: dict[Tree, Expr] = {}
        self._active: tuple[Hashable, ...] = ()
        self._choices: Choices = {}
        self._met: dict[Hashable, Any] = {}
        self._known: dict[tuple[int, tuple[Hashable, ...]], list[tuple[Tree, Meant]]] = {}

    def read(self, tree: Tree, choices: Choices) -> Meant:
        self._choices, self._met, self._active, self.bound = choices, {}, (), {}
        return Meant(self.value(tree), self._met)

    def choose(self, doubt: Hashable) -> Any:
        self._met[doubt] = choice = self._choices.get(doubt)
        return choice

    def value(self, tree: Tree) -> Expr:
        """An error is noted and the rest is still read, since another choice may remove it."""
        known = self._known.setdefault((id(tree), self._active), [])
        for _, (expr, met) in known:
            if all(self._choices.get(doubt) == choice for doubt, choice in met.items()):
                self._met.update(met)
                return expr
        outer, self._met = self._met, {}
        try:
            expr = self._replaced(tree)
        except BayesSymError as error:
            expr, self._met[error.with_traceback(None)] = S.One, None
        known.append((tree, Meant(expr, self._met)))
        outer.update(self._met)
        self._met = outer
        return expr

    def _replaced(self, tree: Tree) -> Expr:
        if isinstance(tree, Name | Index) and tree in self.bound:
            if self.shapes.of(tree) != SCALAR:
                self.choose(SCALARS)
            return self.bound[tree]
        topic = None if isinstance(tree, Number) else self.memory.topic(tree)
        if topic and topic not in self._active and (option := self.choose(topic)):
            if len(self._active) > MAX_RULES_DEEP:
                raise BayesSymError("its names are defined by too many others")
            with self._inside(topic):
                return self.value(option.tree)
        return self.meaning(tree)

    @contextmanager
    def _inside(self, context: Hashable) -> Iterator[None]:
        outer, self._active = self._active, (*self._active, context)
        try:
            yield
        finally:
            self._active = outer

    @contextmanager
    def binding(self, variable: Tree) -> Iterator[Symbol]:
        """Inside, the variable is no longer what the document has set it to."""
        if not isinstance(variable, Name | Index):
            raise BayesSymError(f"cannot take {written(variable.span)} for a variable")
        own = self.variables.get(spelled(variable))
        if own is None or (not own.is_commutative and self.choose(SCALARS)):
            own = self.name(variable)
        symbol = (
            own
            if own.is_Symbol
            else Symbol(spelled(variable))
            if own.is_commutative
            else Array(spelled(variable), *own.shape)
        )
        outer, self.bound = self.bound, {**self.bound, variable: symbol}
        try:
            with self._inside(spelled(variable)):
                yield symbol
        finally:
            self.bound = outer

    def meaning(self, tree: Tree) -> Expr:
        match tree:
            case Number():
                return self._number(tree)
            case Name() | Index():
                return self.name(tree)
            case Operation():
                return self._operation(tree)
            case Call():
                return self.call(tree)
            case ListOf():
                return arithmetic.matrix([list(map(self.value, row.children())) for row in tree.items])
            case Apply():
                return self.apply(tree)
            case Big():
                return self.big(tree)
        raise BayesSymError("a relation stands inside the formula")

    def apply(self, tree: Apply) -> Expr:
        raise NotImplementedError

    def big(self, tree: Big) -> Expr:
        raise NotImplementedError

    def _number(self, tree: Number) -> Expr:
        value = Rational(tree.value.numerator, tree.value.denominator)
        if (
            tree.last_digit
            and (digits := self.choose(ROUNDED))
            and tree.value >= 10 ** (digits - 1) * tree.last_digit
        ):
            return Rounded(value, S(tree.last_digit) / 2)
        return value

    def _operation(self, tree: Operation) -> Expr:
        if tree.operator in ("and", "or", "not"):
            raise BayesSymError("it is about sets")
        first, last = tree.operands[0], tree.operands[-1]
        is_e = first == Name(first.span, "e") and first not in self.bound
        if tree.operator == "^" and is_e and not isinstance(last, Number):
            return function(sympy.exp, self.value(last))
        operations: dict[str, Any] = {"+": add, "*": multiply, "neg": negative, "inv": reciprocal, "^": power}
        return operations[tree.operator](*map(self.value, tree.operands))

    def call(self, tree: Call) -> Expr:
        name = tree.function
        if name == "indicator":
            return nodes.Indicator(self.condition(tree.arguments[0]))
        if name == "cases":
            return self._cases(tree.arguments[::2], tree.arguments[1::2])
        if name in ("set", "tuple"):
            raise BayesSymError("it is about sets or lists")
        arguments = list(map(self.value, tree.arguments))
        first = arguments[0]
        match name:
            case "log" if not free(first) and (base := self.choose(BASE)):
                return multiply(
                    arithmetic.logarithm(first), reciprocal(arithmetic.logarithm(S((2, 10)[base - 1])))
                )
            case "log":
                return arithmetic.logarithm(first)
            case "sqrt":
                return power(first, S.Half)
            case "transpose":
                return arithmetic.transpose(first)
            case "abs" | "norm" if first.is_commutative:
                return nodes.Abs(first)
            case "abs" | "norm" if name == "norm" or columns(first) == 1:
                return power(Trace(sympy.Mul(nodes.Transpose(first), first, evaluate=False)), S.Half)
            case "tr" | "det" | "abs":
                if (rows(first) == 1) != (columns(first) == 1):
                    raise arithmetic.Misfit("a vector stands where a square matrix is needed")
                return first if first.is_commutative else (Trace if name == "tr" else nodes.Det)(first)
        return function(_FUNCTIONS[name], *arguments)

    def _cases(self, values: Sequence[Tree], tests: Sequence[Tree]) -> Expr:
        """The first case that applies."""
        holds = [conjunction(*map(self.condition, test.children())) for test in tests]
        alone = [conjunction(own, *map(negation, holds[:place])) for place, own in enumerate(holds)]
        return nodes.Cases(
            *(
                part
                for own, value in zip(alone, values, strict=True)
                for part in (own, scalar(self.value(value)))
            )
        )

    def condition(self, tree: Tree) -> Expr:
        signs = [sign.text for sign in tree.signs] if isinstance(tree, Relation) else []
        if not isinstance(tree, Relation) or not set(signs) <= {"=", "!=", "<", "<=", ">", ">="}:
            raise BayesSymError("cannot read this condition")
        sides = [scalar(self.value(side)) for side in tree.operands]
        return conjunction(*map(compare, signs, sides, sides[1:], strict=False))

    # Names

    def name(self, tree: Name | Index) -> Expr:
        text = root(tree)
        may_be_constant = isinstance(tree, Name) and text in {"pi", "e"} - self.notation.variable_constants
        if may_be_constant and tree not in self.notation.summed and self.shapes.of(tree) == SCALAR:
            return pi if text == "pi" else S.Exp1
        if text == "\\infty":
            return S.Infinity
        if is_constant(tree):
            return S.Zero
        if text.startswith("\\"):
            raise BayesSymError(
                "cannot tell what the dots stand for" if "dots" in text else "it is about sets"
            )
        if is_filled(tree) or (is_identity(tree) and self.shapes.of(tree) != SCALAR):
            return self._special(tree)
        key, indices = self.notation.split(tree)
        places = [scalar(self.value(index)) for index in indices]
        marks = (
            mark for mark in getattr(tree, "indices", ()) if mark not in indices and isinstance(mark, Index)
        )
        if picks := [mark for mark in marks if self.notation.split(mark)[1]]:  # as in `\\mu_{z_n}`
            picked = nodes.Applied.of(text, [*places, *map(self.value, picks)])
            self.shown.setdefault(picked, written(tree.span))
            return picked
        if (
            indices
            and (whole := self.shapes.array_of(tree))
            and not (array := self.value(whole)).is_commutative
        ):
            return Element(array if array.is_Symbol else nodes.Plus(array), *places)
        size = self._size(tree)
        symbol = Array(key, *size, len(indices), self.shapes.is_symmetric(tree)) if size else Symbol(key)
        if indices:
            self.axes[symbol] = ((S.Zero, S(LONGEST_FAMILY)),) * len(indices)
        self.shown.setdefault(
            symbol, written((tree.base if isinstance(tree, Index) and key.strip("_") == text else tree).span)
        )
        return Element(symbol, *places) if indices else symbol

    def _special(self, tree: Name | Index) -> Expr:
        if letter(tree) == "0":
            return S.Zero
        if not (size := self._size(tree)):
            return S.One
        return nodes.Identity(size[0]) if is_identity(tree) else Ones(*size)

    def _size(self, tree: Tree) -> tuple[Expr, Expr] | None:
        if self.shapes.of(tree) == SCALAR or self.choose(SCALARS):
            return None
        height, width = (
            S.One if side is None else self.length(self.shapes.group(side)) for side in self.shapes.size(tree)
        )
        return None if height == 1 == width else (height, width)

    def length(self, group: Hashable) -> Expr:
        if isinstance(group, Number) and group.value.denominator == 1 and 0 < group.value <= LONGEST_FAMILY:
            return S(int(group.value))
        if (
            isinstance(group, Name | Index)
            and self.shapes.of(group) == SCALAR
            and letter(group).isalpha()
            and not self.notation.split(group)[1]
            and (own := self.name(group)).is_Symbol
        ):
            return own
        symbol = Symbol(f"#{spelled(group) if isinstance(group, Tree) else group}")
        self.hidden.add(symbol)
        return symbol


def members(expr: Expr, symbol: Expr) -> Iterator[Element]:
    return (part for part in walk(expr) if isinstance(part, Element) and part.base == symbol)

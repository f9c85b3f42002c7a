"""From a syntax tree to an expression, given what the names stand for."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sympy import Dummy, Expr, Rational, S, Symbol, pi

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import compare, conjunction, disjunction, for_all, negation, whole_between
from bayes_sym.algebra.nodes import Applied, Element, Label, Named, Plate, Vector, columns, owner, rows, shape
from bayes_sym.algebra.sums import entry, is_vector
from bayes_sym.algebra.traversal import element
from bayes_sym.families.family import FAMILIES
from bayes_sym.model import functions
from bayes_sym.model.distributions import distribution, outcome
from bayes_sym.model.functions import FUNCTIONS, describe, scalar
from bayes_sym.syntax import tree
from bayes_sym.syntax.source import BayesSymError, did_you_mean, either, located
from bayes_sym.syntax.tree import Tree

MAX_DEPTH = 120

CONSTANTS = {"pi": pi, "PI": pi, "e": S.Exp1, "oo": S.Infinity, "I": functions.IDENTITY}
"""What these names mean unless the model has them."""
REDUCTIONS = {"sum": nodes.Sum, "prod": nodes.Product, "max": nodes.Greatest, "min": nodes.Least}
CALCULUS = {"diff": 2, "limit": 3, "integral": 4}

Axes = Mapping[Symbol, tuple[tuple[Expr, Expr], ...]]


class Lowering:
    """`outcomes` gives the values that a variable lists, so that a label is told from a name."""

    def __init__(
        self, names: Mapping[str, Expr], axes: Axes, outcomes: Callable[[Expr], Sequence[Expr]]
    ) -> None:
        self.names: ChainMap[str, Expr] = ChainMap({}, names)  # type: ignore[arg-type]
        self.axes, self.outcomes = axes, outcomes
        self._depth = 0

    def unknown(self, name: tree.Name) -> Expr:
        if name.text in CONSTANTS:
            return CONSTANTS[name.text]
        hint = did_you_mean(name.text, self.names) or f"a line such as `assume {name.text} > 0` adds it"
        raise BayesSymError(f"the model has no name {name.text}", name.span, hint)

    def value(self, written: Tree) -> Expr:
        """A scalar, vector or matrix; a condition, if it is written as one."""
        self._depth += 1
        try:
            if self._depth > MAX_DEPTH:
                raise BayesSymError(
                    f"this formula nests more than {MAX_DEPTH} deep", hint="name a part with let"
                )
            return self._value(written)
        except BayesSymError as error:
            error.span = error.span or written.span
            raise
        finally:
            self._depth -= 1

    def _value(self, written: Tree) -> Expr:
        match written:
            case tree.Number():
                return Rational(written.value.numerator, written.value.denominator)
            case tree.Name():
                return self._whole(self.name(written))
            case tree.Quoted():
                return self.names.get(written.text, Label(written.text))
            case tree.Index():
                return self.index(written)
            case tree.Call():
                return self.call(written)
            case tree.Relation():
                pairs = zip(written.operands, written.signs, written.operands[1:], strict=False)
                return conjunction(*(self.relation(left, sign.text, right) for left, sign, right in pairs))
            case tree.Operation():
                return self._operation(written.operator, written.operands)
            case tree.ListOf(items=(tree.Comprehension(body=body, loops=(loop,)),)):
                with self.loops([loop]) as plates:
                    if isinstance(body, tree.ListOf):
                        return functions.stacked(self.operand(body), plates[0])
                    return Vector(self.number(body), *plates[0])
            case tree.ListOf():
                return functions.listing([self.operand(item) for item in written.items])
        raise BayesSymError("expected a formula here")

    def name(self, name: tree.Name) -> Expr:
        return self.names[name.text] if name.text in self.names else self.unknown(name)

    def operand(self, written: Tree) -> Expr:
        """A scalar, vector or matrix that arithmetic can be done on."""
        value = self.value(written)
        if isinstance(value, (Label, nodes.Condition)) or self._labels(value):
            hint = "compare it, or write indicator(...) for 1 or 0"
            raise BayesSymError(f"`{written.span.text}` is not a number", written.span, hint)
        return value

    def number(self, written: Tree) -> Expr:
        with located(written.span):
            return scalar(self.operand(written))

    def condition(self, written: Tree) -> Expr:
        value = self.value(written)
        if not isinstance(value, nodes.Condition):
            raise BayesSymError("expected a condition", written.span, f"compare it: {written.span.text} = 1")
        return value

    def _labels(self, value: Expr) -> list[Expr]:
        variable = owner(value)
        return (
            [label for label in self.outcomes(variable) if isinstance(label, Label)]
            if variable.is_Symbol
            else []
        )

    def _depth_of(self, symbol: Expr) -> int:
        """How many indices pick a member."""
        return symbol.depth if isinstance(symbol, nodes.Array) else len(self.axes.get(symbol, ()))

    def _whole(self, value: Expr) -> Expr:
        """A plate of scalars, named without an index, is a vector."""
        depth = self._depth_of(value) if value.is_Symbol else 0
        if depth > 1 or (depth and not value.is_commutative):
            raise BayesSymError(f"{value} has many members", hint=f"give it an index: {value}[n]")
        index = Dummy("n") if depth else None
        return Vector(Element(value, index), index, *self.axes[value][0]) if depth else value

    def index(self, written: tree.Index) -> Expr:
        indices: list[Any] = []
        inner: Tree = written
        while isinstance(inner, tree.Index):
            indices, inner = [*map(self.number, inner.indices), *indices], inner.base
        base = self.name(inner) if isinstance(inner, tree.Name) else self.operand(inner)
        depth = self._depth_of(base) if base.is_Symbol else 0
        bounds = self.axes.get(base, [(S.One, side) for side in shape(base) or ()])
        if not depth <= len(indices) <= len(bounds):
            wanted = "takes no index" if not bounds else f"takes {depth or len(bounds)}, not {len(indices)}"
            raise BayesSymError(f"wrong number of indices: {inner.span.text} {wanted}")
        for index, (low, high) in zip(indices, bounds, strict=False):
            if (index.is_number and not index.is_Integer) or any(
                d.is_negative for d in (index - low, high - index) if d.is_number
            ):
                raise BayesSymError(f"the index {index} is outside {low}..{high}")
        member, position = element(base, *indices[:depth]) if depth else base, indices[depth:]
        member = member.definition if isinstance(member, Named) else member
        if len(position) == 1 and columns(member) != 1:
            across = Dummy("d")
            return Vector(entry(member, *position, across), across, S.One, columns(member))
        return entry(member, *position) if position else member

    def _operation(self, operator: str, operands: tuple[Tree, ...]) -> Expr:
        if operator in ("and", "or", "not"):
            join = {"and": conjunction, "or": disjunction, "not": negation}[operator]
            return join(*map(self.condition, operands))
        first = self.operand(operands[0])
        is_flip = operator == "^" and operands[1] == tree.Name(operands[1].span, "T")
        if is_flip and not (first.is_commutative and "T" in self.names):
            return functions.transpose(first)
        parts = [first, *map(self.operand, operands[1:])]
        match operator:
            case "neg":
                return -first
            case "inv":
                return functions.power(scalar(first), S.NegativeOne)
            case "^":
                return functions.power(*parts)
        return (functions.add if operator == "+" else functions.multiply)(parts)

    def beside(self, subject: Expr, written: Tree) -> Expr:
        """A value that is compared with a subject: one of the subject's labels comes before a name."""
        labels = self._labels(subject)
        if not labels:
            return self.value(written)
        listed = self.outcomes(owner(subject))
        if isinstance(written, (tree.Name, tree.Quoted, tree.Number)):
            for value in outcome(written), Label(written.span.text):
                if value in listed:
                    return value
        named = written.base if isinstance(written, tree.Index) else written
        if isinstance(named, tree.Name) and self._labels(self.names.get(named.text, S.One)):
            return self.value(written)
        hint = (
            did_you_mean(written.span.text, map(str, listed))
            or f"its values are {either(listed[:12], 'and')}"
        )
        raise BayesSymError(f"{subject} has no value {written.span.text}", written.span, hint)

    def relation(self, left: Tree, sign: str, right: Tree) -> Expr:
        if sign in ("approx", "propto"):
            raise BayesSymError(f"{sign} can only be the main sign of a claim", hint="write it after `check`")
        if sign == "in" and isinstance(right, tree.Range):
            return whole_between(self.number(right.low), self.number(left), self.number(right.high))
        if sign == "in":
            if not isinstance(right, tree.ListOf):
                raise BayesSymError(
                    "`in` takes a range or a list", right.span, "write k in 1..6, or k in {1, 3}"
                )
            return disjunction(*(self.relation(left, "=", item) for item in right.items))
        if sign not in ("=", "!="):
            return self._inequality(left, sign, right)
        if (
            isinstance(left, (tree.Name, tree.Quoted))
            and left.text not in self.names
            and left.text not in CONSTANTS
        ):
            left, right = (
                (right, left) if isinstance(right, tree.Name) and right.text in self.names else (left, right)
            )
        first = self.value(left)
        second = self.beside(first, right)
        if shape(first) != shape(second):
            raise BayesSymError(f"cannot compare {describe(first)} with {describe(second)}")
        if isinstance(second, Label) and not self._labels(first):
            raise BayesSymError(f"{first} is a number, and has no value {second}", right.span)
        return compare(sign, first, second)

    def _inequality(self, left: Tree, sign: str, right: Tree) -> Expr:
        """A plate's name stands for all its members, so `y > c` says that each is above `c`."""
        if isinstance(left, tree.Name) and isinstance(members := self.operand(left), Vector):
            return for_all(compare(sign, members.body, self.number(right)), members.plate)
        if isinstance(right, tree.Name) and isinstance(members := self.operand(right), Vector):
            return for_all(compare(sign, self.number(left), members.body), members.plate)
        return compare(sign, self.number(left), self.number(right))

    @contextmanager
    def bound(self, name: str, symbol: Expr) -> Iterator[None]:
        self.names = self.names.new_child({name: symbol})
        try:
            yield
        finally:
            self.names = self.names.parents

    @contextmanager
    def loops(self, loops: Sequence[tree.Loop]) -> Iterator[list[Plate]]:
        """The plates, with their indices in scope."""
        if not loops:
            yield []
            return
        loop = loops[0]
        plate = Plate(Symbol(loop.index.text), self.number(loop.over.low), self.number(loop.over.high))
        if any(end.is_Rational and not end.is_Integer for end in plate[1:]):
            raise BayesSymError("a range has whole numbers for its ends", loop.over.span)
        with self.bound(loop.index.text, plate.variable), self.loops(loops[1:]) as others:
            yield [plate, *others]

    def call(self, call: tree.Call) -> Expr:
        name, arguments = call.function, call.arguments
        if name in FAMILIES and call.given and len(arguments) == 1:
            return distribution(call, call.given, self.value(arguments[0]), self.operand)
        if call.given and (name in FUNCTIONS or name in REDUCTIONS):
            raise BayesSymError(f"{name} takes no condition after a bar", call.given[0].span)
        if name in REDUCTIONS and len(arguments) == 1:
            return self._reduction(REDUCTIONS[name], arguments[0])
        if name == "indicator" and arguments:
            return nodes.Indicator(conjunction(*map(self.condition, arguments)))
        if name in CALCULUS and len(arguments) == CALCULUS[name] and isinstance(arguments[1], tree.Name):
            variable = self.names.get(arguments[1].text, Symbol(arguments[1].text))
            variable = variable if variable.is_Symbol or name == "diff" else Symbol(arguments[1].text)
            with self.bound(arguments[1].text, variable):
                body = self.number(arguments[0])
            if not variable.is_Symbol or not variable.is_commutative:
                raise BayesSymError(f"{name} needs a scalar that has no value", arguments[1].span)
            ends = map(self.number, arguments[2:])
            return (
                nodes.Integral(body, variable, *ends)
                if name == "integral"
                else Applied.of(name, [body, variable, *ends])
            )
        if name in FUNCTIONS and arguments and FUNCTIONS[name][0] in (None, len(arguments)):
            return FUNCTIONS[name][1](*map(self.operand, arguments))
        if name in FAMILIES and name not in FUNCTIONS:
            raise BayesSymError(f"{name} is a family", hint=f"its density at x is {name}(x | ...)")
        known = {*FUNCTIONS, *REDUCTIONS, *CALCULUS, "indicator"}
        if name in known:
            count = CALCULUS.get(name) or FUNCTIONS.get(name, (1,))[0] or 1
            raise BayesSymError(f"{name} takes {count} argument{'s' * (count > 1)}")
        hint = f"for a product, write {name} * (...)" if name in self.names else did_you_mean(name, known)
        raise BayesSymError(f"there is no function called {name}", hint=hint)

    def _reduction(self, kind: type[nodes.Binder], argument: Tree) -> Expr:
        if not isinstance(argument, tree.Comprehension):
            listed, index = self.operand(argument), Dummy("n")
            if isinstance(listed, Vector):
                return kind(*listed.args)
            if not is_vector(listed):
                raise BayesSymError("expected a list, or `... for n in 1..N`", argument.span)
            return kind(entry(listed, index), index, S.One, rows(listed))
        with self.loops(argument.loops) as plates:
            result = self.operand(argument.body) if kind is nodes.Sum else self.number(argument.body)
        for plate in reversed(plates):
            result = kind(result, *plate)
        return result

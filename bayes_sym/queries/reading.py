"""From a query as it is written to a formula over `Query` nodes. Nothing is derived here."""

from collections.abc import Iterator, Sequence
from typing import Any

from sympy import Expr, Symbol, Tuple

from bayes_sym.algebra.logic import conjunction
from bayes_sym.algebra.nodes import Applied, Condition, Element, Equal, Shape, Slice, owner, rows, shape
from bayes_sym.algebra.traversal import free
from bayes_sym.model.graph import Graph
from bayes_sym.model.lowering import CONSTANTS, Lowering
from bayes_sym.model.usage import split_target
from bayes_sym.syntax import tree
from bayes_sym.syntax.source import BayesSymError, did_you_mean, located
from bayes_sym.syntax.tree import Tree

MOMENTS = {"E": 1, "Var": 1, "SD": 1, "Cov": 2, "Corr": 2}
"""The queries about formulas, with how many each takes."""
QUANTILES = {"interval": 1, "quantile": 1, "median": 0}
"""The queries about one variable, with how many probabilities each takes."""
ESTIMATES = ("mode", "mle")
DECISIONS = ("boundary", "regions", "decide", "risk", "error", "confusion", "logistic")
QUERIES = {"p", "P", "independent", "is_density", *MOMENTS, *QUANTILES, *ESTIMATES, *DECISIONS}


class Query(Applied):
    """A question to the model. It has the shape of its answer."""

    def _shape(self) -> Shape:
        if self.name in ("E", *ESTIMATES) and len(self.subjects) == 1:
            return shape(self.subjects[0]) if isinstance(self.subjects[0], Expr) else None
        if self.name in ("Var", "Cov") and any(map(shape, self.subjects)):
            return rows(self.subjects[0]), rows(self.subjects[-1])
        return None


class Truth(Query, Condition):
    """A question whose answer is true or false."""


class Reading(Lowering):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.names, graph.axes, self._outcomes)
        self.graph = graph

    def _outcomes(self, symbol: Expr) -> Sequence[Expr]:
        variable = self.graph.variables.get(symbol)
        return (variable.values or ()) if variable else ()

    def admit_indices(self, written: Tree) -> None:
        """A name between square brackets needs no declaration: `p(mu[k] | x)` holds for every `k`."""
        for part in written.walk():
            if isinstance(part, tree.Index) and not self._is_moment(part):
                names = (name for index in part.indices for name in index.walk())
                for text in (name.text for name in names if isinstance(name, tree.Name)):
                    if text not in self.names:
                        self.names[text] = Symbol(text)

    def unknown(self, name: tree.Name) -> Expr:
        if name.text not in CONSTANTS and name.text in self.graph.labels:
            return self.graph.labels[name.text]
        return super().unknown(name)

    def _is_moment(self, written: tree.Index) -> bool:
        name = written.base.text if isinstance(written.base, tree.Name) else None
        return name in MOMENTS and self.names.get(name) not in self.axes

    def index(self, written: tree.Index) -> Expr:
        if self._is_moment(written):
            return self.call(tree.Call(written.span, written.base.span.text, written.indices))
        return super().index(written)

    def call(self, call: tree.Call) -> Expr:
        name, arguments = call.function, call.arguments
        if name not in QUERIES:
            try:
                return super().call(call)
            except BayesSymError as error:
                if error.span is None and error.hint is None:
                    error.hint = did_you_mean(name, QUERIES)
                raise
        if not arguments:
            raise BayesSymError(f"{name} needs something to ask about", hint=f"write {name}(x | y)")
        if name == "is_density":
            return self._is_density(arguments)
        conditions = call.given
        if name in QUANTILES:
            written, wanted = (*arguments, *conditions), QUANTILES[name]
            split = len(written) - wanted
            if (
                split < 1
                or len(arguments) > (1 if conditions else 1 + wanted)
                or len(arguments) > split + wanted
            ):
                raise BayesSymError(f"expected {name}(theta | x{', 95%' * wanted})")
            subjects = [self._one(arguments[0])]
            levels = [self._level(level) for level in written[split:]]
            return Query.of(name, subjects, [*self._items(written[1:split]), *levels])
        if name in MOMENTS:
            if len(arguments) != MOMENTS[name]:
                raise BayesSymError(f"{name} takes {('one formula', 'two formulas')[MOMENTS[name] - 1]}")
            subjects = [self.operand(argument) for argument in arguments]
        elif name == "independent":
            if len(arguments) < 2:
                raise BayesSymError(
                    "independent takes two variables or lists", hint="write independent(x, y | z)"
                )
            subjects = [
                Tuple(*self._items(side.items)) if isinstance(side, tree.ListOf) else self._item(side)
                for side in arguments
            ]
        else:
            subjects = list(self._items(arguments))
        return (Truth if name == "independent" else Query).of(name, subjects, self._items(conditions))

    def _level(self, written: Tree) -> Expr:
        level = self.number(written)
        if free(level) & self.graph.variables.keys() or (level.is_number and not 0 < level < 1):
            raise BayesSymError("expected a probability between 0 and 1", written.span, "write 95%, or 0.95")
        return level

    def _one(self, written: Tree) -> Expr:
        item = self._item(written)
        if isinstance(item, Condition) or not item.is_commutative or self._depth_of(item):
            raise BayesSymError("expected one scalar variable", written.span)
        return item

    def _items(self, items: Sequence[Tree]) -> Iterator[Expr]:
        for item in items:
            if isinstance(item, tree.Operation) and item.operator == "and":
                yield from self._items(item.operands)
            else:
                yield self._item(item)

    def _item(self, written: Tree) -> Expr:
        """A variable, a part of a plate, or a condition."""
        with located(written.span):
            match written:
                case tree.Name() | tree.Quoted() if written.text in self.names:
                    return self.names[written.text]
                case tree.Index() if (part := self._part(written)) is not None:
                    return part
                case tree.Relation(operands=(left, tree.ListOf() as right), signs=(tree.Name(text="="),)):
                    subject = self._item(left)
                    is_plate = subject.is_Symbol and self._depth_of(subject)
                    if is_plate or any(isinstance(index, Slice) for index in subject.args):
                        return self._listed(subject, right)
            return self.value(written)

    def _part(self, written: tree.Index) -> Expr | None:
        """`x[1..N-1]`, or a row `x[j]` of nested plates."""
        if not isinstance(written.base, (tree.Name, tree.Index)) or self._is_moment(written):
            return None
        name, indices = split_target(written)
        symbol = self.name(name)
        depth = self._depth_of(symbol) if symbol.is_Symbol else 0
        if len(indices) >= depth and not any(isinstance(index, tree.Range) for index in indices):
            return None
        if len(indices) > depth:
            raise BayesSymError(f"{name.text} is no plate, so it has no slices", hint="list its entries")
        own = [
            Slice(self.number(index.low), self.number(index.high))
            if isinstance(index, tree.Range)
            else self.number(index)
            for index in indices
        ]
        for index, (low, high) in zip(own, self.axes[symbol], strict=False):
            first, last = index.args if isinstance(index, Slice) else (index, index)
            if any(gap.is_number and gap < 0 for gap in (first - low, high - last)):
                raise BayesSymError(f"this part of {name.text} reaches outside {low}..{high}")
        return Element(symbol, *own, *(Slice(*ends) for ends in self.axes[symbol][len(own) : depth]))

    def _listed(self, subject: Expr, written: tree.ListOf) -> Expr:
        symbol = owner(subject)

        def read(part: Tree) -> Any:
            return (
                Tuple(*map(read, part.items)) if isinstance(part, tree.ListOf) else self.beside(symbol, part)
            )

        values = read(written)
        if subject is symbol:
            return Equal(subject, values)
        if len(subject.indices) > 1 or subject.indices[0].args[1] - subject.indices[0].args[0] + 1 != len(
            values
        ):
            raise BayesSymError(
                f"{len(values)} values do not fit this slice", hint="give each member its value"
            )
        first = subject.indices[0].args[0]
        return conjunction(*(Equal(Element(symbol, first + i), value) for i, value in enumerate(values)))

    def _is_density(self, arguments: Sequence[Tree]) -> Expr:
        """Its variables are those of the model's, or else all the names that the model lacks."""
        own: dict[str, Symbol] = {}
        for part in (part for argument in arguments for part in argument.walk()):
            if isinstance(part, tree.Name) and part.text not in CONSTANTS and part.text not in self.names:
                own[part.text] = Symbol(part.text)
        self.names = self.names.new_child(own)
        try:
            return Truth.of("is_density", [self.number(arguments[0]), *map(self.condition, arguments[1:])])
        finally:
            self.names = self.names.parents

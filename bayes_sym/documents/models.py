"""With a model, a document's probabilities, moments and names are the model's."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from sympy import Expr, Symbol

from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import Element
from bayes_sym.algebra.traversal import free
from bayes_sym.documents.meaning import Meaning
from bayes_sym.documents.memory import Memory
from bayes_sym.documents.notation import letter, moment, spelled
from bayes_sym.documents.shapes import Shapes
from bayes_sym.model.domains import possible
from bayes_sym.model.graph import Graph
from bayes_sym.syntax.latex.trees import Apply, is_operation, mapped, number, root
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Call, Index, Name, Relation, Tree
from bayes_sym.verify.claim import written
from bayes_sym.verify.domains import domain_of, written_out
from bayes_sym.verify.points import Domain
lazy from bayes_sym.queries.expressions import Queries

_ASKED = "the model was asked"
_FONTS = {"bf", "var", "cal", "bb"}


class Modelled(Meaning):
    def __init__(self, shapes: Shapes, memory: Memory, graph: Graph | None) -> None:
        super().__init__(shapes, memory)
        self.graph = graph
        self.declared = {s for own in graph.names.values() for s in free(own)} if graph else set[Symbol]()
        self._answers: dict[Tree, Expr | None] = {}
        self._needs: list[Expr] = []

    def answers(self, met: Iterable[Hashable]) -> bool:
        """Whether a formula that met these things holds one of the model's answers."""
        return _ASKED in met

    def written_out(self, exprs: list[Expr]) -> list[Expr]:
        if self.graph is None:
            return exprs
        named = frozenset().union(*map(free, exprs))
        return [written_out(self.graph, own, named) for own in exprs]

    def domain(self, own: Domain, symbols: frozenset[Symbol]) -> Domain:
        if self.graph is None:
            return own
        model = domain_of(self.graph, self._needs, symbols)
        return replace(
            model,
            conditions=model.conditions + own.conditions,
            axes={**own.axes, **model.axes},
            alike=own.alike,
        )

    def _replaced(self, tree: Tree) -> Expr:
        """The model comes before what the document says."""
        if (
            self.graph
            and isinstance(tree, Apply)
            and not tree.primes
            and (moment(tree) or self.notation.probability(tree))
        ):
            if tree not in self._answers:
                self._answers[tree] = self._ask(tree, self.graph)
            if (answer := self._answers[tree]) is not None:
                self.choose(_ASKED)
                return answer
        return super()._replaced(tree)

    def _ask(self, tree: Apply, graph: Graph) -> Expr | None:
        probability, queries = self.notation.probability(tree), Queries(graph)
        if (probability and probability.measure != "p") or (not probability and isinstance(tree.head, Index)):
            return None
        items = [self._translated(own) if moment(tree) else self._event(own) for own in tree.arguments]
        try:
            answer = queries.value(
                Call(tree.span, moment(tree) or "p", tuple(items), tuple(map(self._event, tree.given)))
            )
        except BayesSymError, ZeroDivisionError:
            return None
        self._needs += queries.needs + queries.presumes
        if probability and answer != 0:
            self._needs += conjuncts(possible(answer))
        return answer

    def _spelling(self, tree: Tree) -> str | None:
        """The model's name or label for a symbol: `lambda_mu`, `m_hat` or `C1`."""
        assert self.graph is not None
        for spelling in _spellings(tree):
            if spelling in self.graph.names or spelling in self.graph.labels:
                return spelling
        chosen = (name for name, symbol in self.graph.notation.items() if symbol == written(tree.span))
        return next(chosen, None)

    def _event(self, tree: Tree) -> Tree:
        """A label alone, as in `P(C_1 | x)`, stands for its variable's taking it."""
        assert self.graph is not None
        own = self._translated(tree)
        if isinstance(own, Name) and own.text not in self.graph.names:
            label = self.graph.labels.get(own.text)
            holders = [
                variable for variable in self.graph.variables.values() if label in (variable.values or ())
            ]
            if len(holders) == 1:
                return Relation(
                    own.span, (Name(own.span, holders[0].symbol.name), own), (Name(own.span, "="),)
                )
        return own

    def _translated(self, tree: Tree) -> Tree:
        """In the model's language."""
        assert self.graph is not None
        if root(tree):
            if spelling := self._spelling(tree):
                return Name(tree.span, spelling)
            if isinstance(tree, Index):
                return mapped(tree, self._translated)
            # Data are often a capital, or a script D.
            folded = Name(tree.span, letter(tree).lower())
            return folded if folded.text in self.graph.names else tree
        square = (
            spelled(tree.operands[0]) + "2"
            if is_operation(tree, "^") and tree.operands[1] == number(2, tree)
            else ""
        )
        if square in self.graph.names:
            return Name(tree.span, square)
        return mapped(tree, self._translated)

    def name(self, tree: Name | Index) -> Expr:
        if self.graph is None:
            return super().name(tree)
        names, axes = self.graph.names, self.graph.axes
        if (
            (spelling := self._spelling(tree) or "") in names
            and (own := names[spelling])
            and not (own in axes and own.is_commutative)
        ):
            self.shown.setdefault(own, written(tree.span))
            return own
        if isinstance(tree, Index) and (base := names.get(self._spelling(tree.base) or "")) in axes:
            self.shown.setdefault(base, written(tree.base.span))
            return Element(base, *map(self.value, tree.indices))
        return super().name(tree)


def _spellings(tree: Tree) -> Iterator[str]:
    name, *marks = root(tree).split(":")
    accents = [mark for mark in marks if mark not in _FONTS]
    subscripts = [letter(own) or spelled(own).strip("^") for own in getattr(tree, "indices", ())]
    yield "_".join([name, *subscripts, *accents])
    yield "_".join([name, *accents, *subscripts])
    yield "".join([name, *subscripts, *accents])

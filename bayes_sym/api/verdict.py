"""A claim that a notebook can typeset."""

from dataclasses import dataclass, field

from bayes_sym.inference.steps import Phrase
from bayes_sym.model.graph import Graph
from bayes_sym.render.verdicts import describe
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Relation, Tree
from bayes_sym.verify.claim import Claim
lazy from bayes_sym.queries.answer import answer
lazy from bayes_sym.render.formats.html import verdict


@dataclass(frozen=True, repr=False, kw_only=True)
class ModelClaim(Claim):
    graph: Graph = field(compare=False)
    tree: Tree = field(compare=False)

    def __repr__(self) -> str:
        return describe(self)

    def _repr_html_(self) -> str:
        return verdict(self, self._statement(), self.graph)

    def _statement(self) -> Phrase | None:
        """This link of the claim, as formulas. None if a side is no query, as a family's name is not."""
        sides: tuple[Tree, ...] = (self.tree,)
        template = "{}"
        if isinstance(self.tree, Relation):
            place = [sign.span for sign in self.tree.signs].index(self.span)
            sides, template = self.tree.operands[place : place + 2], f"{{}} {self.span.text} {{}}"
        try:
            return Phrase(template, *(answer(self.graph, side).query for side in sides))
        except BayesSymError:
            return None

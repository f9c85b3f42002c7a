"""How a model file uses each name, read off its statements before any has a meaning."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from bayes_sym.model.distributions import keyword, outcome
from bayes_sym.model.lowering import CONSTANTS
from bayes_sym.syntax import tree
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Tree

Loops = Mapping[str, tree.Range]

_PROBABILITY_AT = {"Bernoulli": 0, "Geometric": 0, "Binomial": 1, "NegativeBinomial": 1, "Multinomial": 1}


def split_target(target: Tree) -> tuple[tree.Name, tuple[Tree, ...]]:
    """`x[n]` as its name and its indices."""
    if isinstance(target, tree.Index):
        name, indices = split_target(target.base)
        return name, indices + target.indices
    if not isinstance(target, tree.Name):
        raise BayesSymError("expected a name", target.span, "write x, or x[n] in a plate")
    return target, ()


class Usage:
    def __init__(self, statements: Sequence[Tree]) -> None:
        self.draws: dict[str, list[tree.Draw]] = defaultdict(list)
        self.lets: dict[str, list[tree.Let]] = defaultdict(list)
        self.outcomes: dict[str, dict[object, None]] = defaultdict(dict)
        self.bare: dict[str, Tree] = {}
        self.indexed: dict[str, list[tuple[tuple[Tree, ...], Loops]]] = defaultdict(list)
        self.names: dict[str, None] = {}
        """Every name of the model, in reading order."""
        self._declared: set[str] = set()
        for statement in statements:
            self._declare(statement)
        for statement in statements:
            self._statement(statement)
        self._statements = statements

    @cached_property
    def mentions(self) -> Counter[str]:
        parts = (part for statement in self._statements for part in statement.walk())
        return Counter(part.text for part in parts if isinstance(part, (tree.Name, tree.Quoted)))

    def _declare(self, statement: Tree) -> None:
        match statement:
            case tree.Draw():
                for target in statement.targets:
                    name = split_target(target)[0].text
                    self.draws[name].append(statement)
                    self._declared.add(name)
                    if isinstance(call := statement.distribution, tree.Call):
                        pairs = (part for part in call.arguments if isinstance(part, tree.Pair))
                        self.outcomes[name].update(dict.fromkeys(outcome(pair.key) for pair in pairs))
                        self._declared.update(_probabilities(call))
            case tree.Let():
                name = split_target(statement.target)[0].text
                self.lets[name].append(statement)
                self._declared.add(name)
            case tree.Assume():
                for item in statement.items:
                    sides = (
                        item.operands if isinstance(item, tree.Relation) else (getattr(item, "key", item),)
                    )
                    named = [side.text for side in sides if isinstance(side, tree.Name)]
                    self._declared.update(name for name in named if name not in CONSTANTS or len(named) == 1)

    def _statement(self, statement: Tree) -> None:
        loops = self._loops(getattr(statement, "loops", ()), {})
        match statement:
            case tree.Draw():
                for target in statement.targets:
                    self.names[split_target(target)[0].text] = None
                for part in statement.given:
                    if part != tree.Name(part.span, "otherwise"):
                        self._visit(part, loops)
                for argument in getattr(statement.distribution, "arguments", ()):
                    written = statement.distribution.function in ("Density", "Kernel")  # type: ignore[attr-defined]
                    self._visit(argument if written else keyword(argument)[1], loops)
            case tree.Let():
                name = split_target(statement.target)[0].text
                self.names[name] = None
                if not self.outcomes.get(name):
                    self._visit(statement.value, loops)
            case tree.Assume():
                for item in statement.items:
                    if isinstance(item, tree.Pair):
                        self.names[split_target(item.key)[0].text] = None
                    self._visit(item, loops)
            case tree.Loss():
                self._visit(statement.cost, loops)

    def _loops(self, loops: Sequence[tree.Loop], outer: Loops) -> Loops:
        for loop in loops:
            self._visit(loop.over, outer)
            outer = {**outer, loop.index.text: loop.over}
        return outer

    def _is_label(self, part: Tree, beside: Tree) -> bool:
        while isinstance(beside, tree.Index):
            beside = beside.base
        listed = self.outcomes.get(beside.text, ()) if isinstance(beside, tree.Name) else ()
        return isinstance(part, (tree.Name, tree.ListOf)) and any(
            getattr(v, "is_Symbol", False) for v in listed
        )

    def _visit(self, root: Tree, outer: Loops) -> None:
        stack = [(root, outer)]
        while stack:
            part, loops = stack.pop()
            children: Sequence[Tree] = ()
            match part:
                case tree.Number():
                    pass
                case tree.Name(text=name):
                    if name not in loops and (name not in CONSTANTS or name in self._declared):
                        self.names[name] = None
                        self.bare.setdefault(name, part)
                case tree.Index() if isinstance(_root(part), tree.Name):
                    base, children = split_target(part)
                    self.names[base.text] = None
                    self.indexed[base.text].append((children, loops))
                case tree.Operation(operator="^", operands=(base, tree.Name(text="T"))):
                    children = [base]
                case tree.Relation(operands=(left, right)):
                    children = (
                        [left]
                        if self._is_label(right, left)
                        else [right]
                        if self._is_label(left, right)
                        else [left, right]
                    )
                case tree.Relation():
                    children = part.operands
                case tree.Pair():
                    children = [part.value]
                case tree.Comprehension():
                    children, loops = [part.body], self._loops(part.loops, loops)
                case tree.Call(
                    function="integral" | "limit", arguments=(body, tree.Name() as own, *children)
                ):
                    stack.append((body, {**loops, own.text: tree.Range(own.span, own, own)}))
                case tree.Call(given=(_, *_)):
                    children = [*part.arguments, *(keyword(argument)[1] for argument in part.given)]
                case _:
                    children = list(part.children())
            stack += [(child, loops) for child in reversed(children)]


def _root(part: Tree) -> Tree:
    return _root(part.base) if isinstance(part, tree.Index) else part


def _probabilities(call: tree.Call) -> list[str]:
    """The names that stand for a probability by themselves, or as `1 - name`; `pi` there is no constant."""
    position = _PROBABILITY_AT.get(call.function)
    slots = (
        call.arguments
        if call.function == "Categorical"
        else call.arguments[position : position + 1]
        if position is not None
        else ()
    )
    found = []
    for slot in slots:
        value = slot.value if isinstance(slot, tree.Pair) else keyword(slot)[1]
        found += [item.text for item in getattr(value, "items", (value,)) if isinstance(item, tree.Name)]
        for part in value.walk():
            match part:
                case tree.Operation(
                    operator="+",
                    operands=(tree.Number(value=1), tree.Operation(operands=(tree.Name() as name,))),
                ):
                    found.append(name.text)
    return [name for name in found if name in ("pi", "e")]

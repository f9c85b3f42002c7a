"""What each name of a model file stands for: a variable, a parameter, or the value that `let` gave it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from sympy import Dummy, Expr, S, Symbol

from bayes_sym.algebra.nodes import Array, Element, Explicit, Label, Named
from bayes_sym.algebra.traversal import size
from bayes_sym.model.lowering import Lowering
from bayes_sym.model.shapes import SCALAR, Shapes
from bayes_sym.model.usage import Usage, split_target
from bayes_sym.syntax import tree
from bayes_sym.syntax.source import BayesSymError, Span
from bayes_sym.syntax.tree import Tree

MAX_SIZE = 1_000_000
"""Of a definition with those that it uses written out, which can double with each line."""


def short(definition: Expr, name: str, span: Span | None) -> Expr:
    if size(definition) > MAX_SIZE:
        raise BayesSymError(
            f"written out, the definition of {name} has more than {MAX_SIZE:,} parts",
            span,
            "use fewer names that are defined by other names, or give numbers for the parameters",
        )
    return definition


def mentioned(written: Tree) -> set[str]:
    return {part.text for part in written.walk() if isinstance(part, tree.Name)}


class Scope(Mapping[str, Expr]):
    """Names get their meanings on first use, so statements may come in any order."""

    def __init__(self, statements: Sequence[Tree]) -> None:
        self.usage = Usage(statements)
        self.axes: dict[Symbol, tuple[tuple[Expr, Expr], ...]] = {}
        self.lists: dict[Symbol, Any] = {}
        """The values of parameters that are read member by member."""
        self._meanings: dict[str, Expr] = {}
        self._pending: list[str] = []
        self.random = set(self.usage.draws)
        """The names of variables: drawn, or computed by `let` from drawn ones or in a plate."""
        uses = {
            name: set().union(*(mentioned(let.value) for let in lets))
            for name, lets in self.usage.lets.items()
            if name not in self.random
        }
        self.random |= {name for name in uses if any(let.loops for let in self.usage.lets[name])}
        while more := {name for name, used in uses.items() if name not in self.random and used & self.random}:
            self.random |= more
        self.shapes: Shapes | None = None
        self.shapes = Shapes(statements, self.usage, self.lowering().number)
        self._meanings.clear()

    def lowering(self) -> Lowering:
        return Lowering(self, self.axes, lambda symbol: list(self.usage.outcomes.get(symbol.name, ())))

    def __iter__(self) -> Iterator[str]:
        return iter(self.usage.names)

    def __len__(self) -> int:
        return len(self.usage.names)

    def __contains__(self, name: object) -> bool:
        return name in self.usage.names

    def __getitem__(self, name: str) -> Expr:
        if name not in self._meanings:
            if name not in self:
                raise KeyError(name)
            if name in self._pending:
                statements = self.usage.lets.get(name) or self.usage.draws.get(name)
                span = statements[0].span if statements else None
                raise BayesSymError(
                    f"{name} is defined in terms of itself", span, "give one of the two another name"
                )
            self._pending.append(name)
            self._meanings[name] = self._meaning(name)
            self._pending.pop()
        return self._meanings[name]

    def _meaning(self, name: str) -> Expr:
        shapes = self.shapes
        let = self.usage.lets[name][-1] if name in self.usage.lets and name not in self.random else None
        depth = shapes.depth.get(name, 0) if shapes else 0
        uses = self.usage.indexed.get(name, ())
        by_loops = all(
            isinstance(i, tree.Name) and i.text in loops for indices, loops in uses for i in indices
        )
        if let and isinstance(let.target, tree.Index):
            raise BayesSymError(f"give all of {name} at once", let.span, f"write let {name} = [...]")
        if let and not (
            depth and isinstance(let.value, tree.ListOf) and (by_loops or _nesting(let.value) > 2)
        ):
            value = self.lowering().value(let.value)
            return Named(Label(name), value) if isinstance(value, Explicit) else short(value, name, let.span)
        if shapes is None or (
            Symbol(name) not in shapes.equal and shapes.shape(name) == SCALAR and not uses and not depth
        ):
            return Symbol(name)
        if Symbol(name) in shapes.equal:
            return shapes.resolved(Symbol(name))
        height, width = shapes.shape(name)
        plates = self._plates(name, depth or (len(uses[0][0]) if uses and (height, width) == SCALAR else 0))
        symbol = (
            Symbol(name)
            if (height, width) == SCALAR
            else Array(name, height, width, depth, name in shapes.symmetric)
        )
        own = [
            (S.One, side) for side in ((height, width) if width != 1 else (height,) if height != 1 else ())
        ]
        self.axes[symbol] = (*plates, *own)
        if let:
            self.lists[symbol] = self.nested(let.value, symbol)
        return symbol

    def nested(self, written: Tree, subject: Expr) -> Any:
        """Data as nested lists of numbers or labels."""
        lowering = self.lowering()

        def read(part: Tree) -> Any:
            if isinstance(part, tree.ListOf) and not any(
                isinstance(item, tree.Comprehension) for item in part.items
            ):
                return [read(item) for item in part.items]
            return lowering.beside(subject, part)

        return read(written)

    def _plates(self, name: str, depth: int) -> list[tuple[Expr, Expr]]:
        """The range of each index: all that the name's own statements cover or, for a parameter, that are read."""
        own = self.usage.draws.get(name) or (self.usage.lets[name] if name in self.random else [])
        uses = [
            (split_target(target)[1], {loop.index.text: loop.over for loop in statement.loops})
            for statement in own
            for target in statement.targets
            if split_target(target)[0].text == name
        ] or self.usage.indexed.get(name, [])
        plates = []
        for axis in range(depth):
            ranges = [self._range(indices[axis], loops) for indices, loops in uses if axis < len(indices)]
            lows, highs = zip(*filter(None, ranges) or [], strict=True) if any(ranges) else ((), ())
            low = min((end for end in lows if end.is_Integer), default=lows[0] if lows else S.One)
            open_ends = [end for end in highs if not end.is_Integer]
            high = max(open_ends or highs or [Dummy("K")], key=lambda end: end.as_coeff_Add()[0])
            if not own and (
                len({end.as_coeff_Add()[1] for end in open_ends}) > 1
                or (not open_ends and len(ranges) > 1)
                or not all(ranges)
            ):
                high = Dummy("K")
            plates.append((low if own or not low.is_Integer else min(low, S.One), high))
        return plates

    def _range(self, index: Tree, loops: Mapping[str, tree.Range]) -> tuple[Expr, Expr] | None:
        """The first and last value of an index such as `n`, `t - 1` or `3`."""
        names = mentioned(index)
        if names & self.random - loops.keys() or len(names & loops.keys()) > 1:
            return None
        lowering = self.lowering()
        ends = []
        for end in "low", "high":
            name = next(iter(names & loops.keys()), None)
            if name and mentioned(loops[name]) & loops.keys():
                # Rows of different lengths, as in `i in 1..n[j]`, give their lengths to `n`.
                with ExitStack() as outer:
                    for other in mentioned(loops[name]) & loops.keys():
                        outer.enter_context(lowering.bound(other, Symbol(other)))
                    low, high = lowering.number(loops[name].low), lowering.number(loops[name].high)
                return low, high if isinstance(high, Element) and isinstance(index, tree.Name) else Dummy("N")
            with lowering.bound(name or "", lowering.number(getattr(loops[name], end)) if name else S.Zero):
                ends.append(lowering.number(index))
        return ends[0], ends[1]


def _nesting(written: Tree) -> int:
    return 1 + _nesting(written.items[0]) if isinstance(written, tree.ListOf) and written.items else 0

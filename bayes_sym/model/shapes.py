"""Which names are vectors and matrices, and of what size, from their use.

This only proposes shapes, by unification. Lowering checks them, and reports what does not fit.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count

from sympy import Dummy, Expr, S, Symbol

from bayes_sym.algebra.nodes import Array
from bayes_sym.families.family import DIMENSION, FAMILIES
from bayes_sym.model.distributions import by_keyword
from bayes_sym.model.usage import Usage, split_target
from bayes_sym.syntax import tree
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Tree

Size = tuple[Expr, Expr]
SCALAR: Size = (S.One, S.One)
PASSES = 3


class Shapes:
    """The shape of each name or, if it has `depth` indices, of each of its members."""

    def __init__(self, statements: Sequence[Tree], usage: Usage, size: Callable[[Tree], Expr]) -> None:
        self.usage, self._size = usage, size
        self.found: dict[str, Size] = {}
        self.symmetric: set[str] = set()
        self.depth = {name: len(uses[0][0]) for name, uses in usage.indexed.items() if name not in usage.bare}
        self.equal: dict[Expr, Expr] = {}
        """Sizes that turned out to be other sizes."""
        firsts = {name: lets[0].targets for name, lets in usage.lets.items()}
        for name, targets in (
            firsts | {name: draws[0].targets for name, draws in usage.draws.items()}
        ).items():
            indices = next(split_target(t)[1] for t in targets if split_target(t)[0].text == name)
            if indices or name in usage.draws:
                self.depth[name] = len(indices)
        for statement in statements:
            for item in statement.items if isinstance(statement, tree.Assume) else ():
                if isinstance(item, tree.Pair):
                    self._assume(item)
        for last in [False] * PASSES + [True]:
            self._settling = last
            for statement in statements:
                self._statement(statement)
        self._name_sizes()

    def resolved(self, size: Expr) -> Expr:
        while size in self.equal:
            size = self.equal[size]
        return size

    def shape(self, name: str) -> Size:
        height, width = self.found.get(name, SCALAR)
        return self.resolved(height), self.resolved(width)

    def _name_sizes(self) -> None:
        letters = chain("DMLJ", (f"D{number}" for number in count(1)))
        # A matrix that is declared for the queries alone is meant to act on the model's vectors.
        idle = [
            n
            for n in self.found
            if self.shape(n) != SCALAR and n not in self.usage.draws and self.usage.mentions[n] == 1
        ]
        used = {size for name in self.found.keys() - idle for size in self.shape(name)}
        spare = {size for name in idle for size in [s for s in self.shape(name) if s != 1][-1:]} - used
        if len(spare) == 1 and len(loose := [size for size in used if isinstance(size, Dummy)]) == 1:
            self.equal[loose[0]] = spare.pop()
        for name in self.found:
            for size in self.shape(name):
                if isinstance(size, Dummy) and size not in self.equal:
                    wanted = next(x for x in chain([size.name], letters) if x not in self.usage.names)
                    self.usage.names[wanted] = None
                    self.equal[size] = Symbol(wanted)

    def _unify(self, first: Iterable[Expr], second: Iterable[Expr]) -> None:
        for pair in zip(first, second, strict=True):
            loose, firm = sorted(
                map(self.resolved, pair), key=lambda size: (not isinstance(size, Dummy), size.is_Integer)
            )
            if loose != firm and (
                isinstance(loose, Dummy) or (loose.is_Symbol and firm.is_Integer and firm > 1)
            ):
                self.equal[loose] = firm

    def _assume(self, item: tree.Pair) -> None:
        (name, indices), kind = split_target(item.key), item.value
        if not isinstance(kind, tree.Call) or (kind.function, len(kind.arguments)) not in (
            ("vector", 1),
            ("matrix", 2),
        ):
            raise BayesSymError("expected a shape", kind.span, "write vector(D) or matrix(N, D)")
        sizes = [*map(self._size, kind.arguments), S.One]
        self.found[name.text] = sizes[0], sizes[1]
        if indices:
            self.depth[name.text] = len(indices)
        elif name.text in self.depth and name.text not in self.usage.draws:
            (first, *_), loops = self.usage.indexed[name.text][0]
            over = loops.get(first.text) if isinstance(first, tree.Name) else None
            if over is None or self._size(over.high) == sizes[0]:
                del self.depth[name.text]

    def _statement(self, statement: Tree) -> None:
        match statement:
            case tree.Draw(distribution=tree.Call() as call) if call.function in FAMILIES:
                self._family(call, call.arguments, statement.targets[0])
            case tree.Draw(distribution=tree.Call(arguments=(formula, *_))):
                self.expect(formula, SCALAR)
            case tree.Let(target=target):
                value: Tree | None = statement.value
                name = split_target(target)[0].text
                listed = self.depth.get(name, 0) - len(split_target(target)[1])
                for _ in range(listed):
                    value = value.items[0] if isinstance(value, tree.ListOf) and value.items else None
                if value is not None and not self.usage.outcomes.get(name):
                    if (own := self.of(value)) is not None and not (
                        own == SCALAR and name in self.usage.draws
                    ):
                        self._unify(self.found.setdefault(name, own), own)
                    if name in self.found and name not in self.usage.draws:
                        self.expect(value, self.found[name], name in self.symmetric)

    def _family(self, call: tree.Call, arguments: tuple[Tree, ...], point: Tree) -> None:
        family = FAMILIES[call.function]
        if any(isinstance(argument, tree.Pair) for argument in arguments):
            slots = [(getattr(argument, "value", argument), family.point) for argument in arguments]
        else:
            slots = [
                (value, family.keywords[name]) for name, value in by_keyword(family, arguments, call).items()
            ]
        size = Dummy("K" if family.support.has(DIMENSION) and family.name != "Wishart" else "D")
        for written, declared in (point, family.point), *slots:
            if isinstance(declared, Array):
                height, width = (side.xreplace({DIMENSION: size}) for side in declared.shape)
                self.expect(written, (height, width), declared.symmetric)
            else:
                self.expect(written, SCALAR)

    def _member(self, written: Tree) -> str | None:
        """The name whose shape this is: a plain name, or one with all its plate indices."""
        root = written
        while isinstance(root, tree.Index):
            root = root.base
        if isinstance(root, tree.Name) and root.text in self.usage.names:
            return root.text if len(split_target(written)[1]) == self.depth.get(root.text, 0) else None
        return None

    def _transposed(self, written: Tree) -> Tree | None:
        match written:
            case tree.Operation(operator="^", operands=(base, tree.Name(text="T"))):
                return (
                    base
                    if self.of(base) != SCALAR and (self.of(base) or "T" not in self.usage.names)
                    else None
                )
        return None

    def of(self, written: Tree) -> Size | None:
        """The shape, if it is known yet."""
        if name := self._member(written):
            return self.shape(name) if name in self.found else None
        if base := self._transposed(written):
            own = self.of(base)
            return own and own[::-1]
        match written:
            case tree.Name(text=name) if name in self.depth:
                loops = getattr(self.usage.draws.get(name, [None])[0], "loops", ())
                return (self._length(loops[0].over) if loops else Dummy("D")), S.One
            case tree.Name(text="I"):
                return (Dummy("D"),) * 2
            case tree.Index(base=base, indices=(_,)) if (own := self.of(base)) and self._member(base):
                return own[1], S.One
            case tree.Operation(operator="+" | "neg"):
                return next(filter(None, map(self.of, written.operands)), None)
            case tree.Operation(operator="^"):
                return self.of(written.operands[0])
            case tree.Operation(operator="*"):
                known = [self.of(operand) for operand in written.operands]
                return self._product(known) if all(known) or self._settling else None
            case tree.ListOf(items=(tree.Comprehension(body=body, loops=(loop,)),)):
                row = self.of(body) if isinstance(body, tree.ListOf) else None
                return self._length(loop.over), row[0] if row else S.One
            case tree.ListOf(items=(first, *_)):
                return S(len(written.items)), S(len(first.items) if isinstance(first, tree.ListOf) else 1)
            case tree.Call(function="zeros" | "ones" | "identity", arguments=(length,)):
                return self._size(length), self._size(length) if written.function == "identity" else S.One
            case tree.Call(function="diag", arguments=(inner,)):
                return ((self.of(inner) or (Dummy("D"),))[0],) * 2
            case tree.Call(function="sum", arguments=(tree.Comprehension(body=body),)):
                return self.of(body)
        return SCALAR

    def _length(self, over: tree.Range) -> Expr:
        return self._size(over.high) - self._size(over.low) + 1

    def _product(self, known: Sequence[Size | None]) -> Size:
        result = SCALAR
        for own in known:
            if own and own != SCALAR:
                if result != SCALAR:
                    self._unify([result[1]], [own[0]])
                result = own if result == SCALAR else (self.resolved(result[0]), self.resolved(own[1]))
        return result

    def expect(self, written: Tree, size: Size, symmetric: bool = False) -> None:
        if name := self._member(written):
            self._unify(self.found.setdefault(name, size), size)
            if symmetric:
                self.symmetric.add(name)
            return None
        if size != SCALAR and (base := self._transposed(written)):
            return self.expect(base, size[::-1])
        match written:
            case tree.Operation(operator="+" | "neg"):
                for operand in written.operands:
                    self.expect(operand, size, symmetric)
            case tree.Operation(operator="^" | "inv"):
                self.expect(written.operands[0], size, symmetric)
            case tree.Operation(operator="*"):
                self._expect_product(written.operands, size, symmetric)
            case tree.Call(function="sum", arguments=(tree.Comprehension(body=body),)):
                self.expect(body, size, symmetric)
            case tree.Call(function="diag", arguments=(inner,)):
                self.expect(inner, (size[0], S.One))
            case tree.Call(function="det" | "trace", arguments=(inner,)):
                self.expect(inner, self.of(inner) or (Dummy("D"),) * 2)
            case tree.Call(function=name, arguments=(point,), given=(_, *_)) if name in FAMILIES:
                self._family(written, written.given, point)
            case tree.Call() if size == SCALAR and written.function not in ("sum", "prod", "min", "max"):
                for argument in written.arguments:
                    self.expect(argument, SCALAR)
            case _:
                self._unify(self.of(written) or size, size)
        return None

    def _expect_product(self, operands: Sequence[Tree], size: Size, symmetric: bool) -> None:
        """A factor of unknown shape is a scalar, unless it is transposed or the product needs one more matrix."""
        known = [self.of(operand) for operand in operands]
        chain = [
            place
            for place, own in enumerate(known)
            if own not in (None, SCALAR) or self._transposed(operands[place])
        ]
        candidates = [place for place, own in enumerate(known) if own is None and place not in chain]
        if not chain and size == SCALAR:
            if self._settling:
                for operand in operands:
                    self.expect(operand, SCALAR)
            return
        first, last = (known[chain[end]] if chain else None for end in (0, -1))
        is_row = [bool(self._transposed(operand)) for operand in operands]
        short_after = not chain or (last[1] != 1 if last else is_row[chain[-1]]) != (size[1] != 1)
        short_before = first and (first[0] != 1) != (size[0] != 1)
        if first and size[0] != 1 and not short_after:
            height, wanted = self.resolved(first[0]), self.resolved(size[0])
            short_before = (
                height != wanted and not isinstance(height, Dummy) and not isinstance(wanted, Dummy)
            )
        if short_after:
            chain += [place for place in candidates if place > max(chain, default=-1)][-1:]
        elif short_before:
            chain = [place for place in candidates if place < chain[0]][-1:] + chain
        inner = [size[0], *(Dummy("D") for _ in chain[1:]), size[1]]
        for link, place in enumerate(chain):
            self.expect(operands[place], (inner[link], inner[link + 1]), symmetric and len(chain) == 1)

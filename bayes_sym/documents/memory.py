"""What a document has said: each equation as a rule that may replace one tree by another."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeGuard

from bayes_sym.documents.notation import (
    Notation,
    Probability,
    family_of,
    letter,
    moment,
    random_variable,
    spelled,
)
from bayes_sym.documents.statements import Statement
from bayes_sym.syntax.latex.trees import (
    Apply,
    Big,
    Raised,
    is_call,
    is_operation,
    mentions,
    number,
    operation,
    root,
    substituted,
)
from bayes_sym.syntax.tree import Call, Index, Name, Number, Tree

MAX_EARLIER = 300
"""Rules that a section takes over from those before it."""
_CONSTANTS = {"const", "constant", "Const", "cst", "cte", "konst", "定数"}
_INVERSES = {"log": "exp", "exp": "log", "transpose": "transpose"}

Bindings = dict[Tree, Tree]


@dataclass(frozen=True, eq=False)
class Rule:
    pattern: Tree
    body: Tree
    statement: Statement | None
    """None for a convention, such as that a bar means the mean."""
    sign: str = "="
    """`=`; `\\propto`, if it holds up to a constant; or `\\sim`."""
    direct: bool = True
    """False if it turns the author's equation round."""

    @cached_property
    def is_value(self) -> bool:
        return is_numeric(self.body)


@dataclass(frozen=True, eq=False)
class Option:
    """A rule, and what it makes of one tree."""

    rule: Rule
    tree: Tree
    is_bare: bool = False
    """Whether the tree is a function's name without its arguments."""


@dataclass(frozen=True, eq=False)
class Topic:
    """A tree about which the document says something."""

    tree: Tree
    options: tuple[Option, ...]


def is_atom(tree: Tree) -> bool:
    return isinstance(tree, Apply) or (isinstance(tree, Name | Index) and letter(tree)[:1].isalpha())


def is_numeric(tree: Tree) -> bool:
    return not any(isinstance(part, Name) and part.text not in ("pi", "e") for part in tree.walk())


def is_constant(tree: Tree) -> bool:
    """The `const` of `+ const`."""
    return root(tree) in _CONSTANTS


def has_constant(tree: Tree) -> bool:
    return any(map(is_constant, tree.walk()))


def rules_of(statement: Statement) -> Iterator[Rule]:
    """The last side of a chain is its result, so it comes first."""
    signs, trees = [sign.text for sign in statement.signs], [side.tree for side in statement.sides]
    if statement.listed:
        return
    for place, tree in enumerate(trees):
        if tree is None or (place and not is_atom(tree)) or is_numeric(tree):
            continue
        for far in [*range(len(trees) - 1, place, -1), *range(place)][:8]:
            other, between = trees[far], set(signs[min(place, far) : max(place, far)])
            if other is None or mentions(other, tree):
                continue
            if (
                far > place
                and signs[far - 1] == "\\sim"
                and between <= {"=", "\\sim"}
                and family_of(other, bare=True)
            ):
                yield Rule(random_variable(tree), other, statement, "\\sim")
            elif between <= {"=", ":=", "\\propto", *(["\\approx"] if is_numeric(other) else [])}:
                sign = "\\propto" if "\\propto" in between or has_constant(other) else "="
                yield Rule(
                    tree,
                    other,
                    statement,
                    sign,
                    direct=place == 0 or (isinstance(tree, Apply) and far > place),
                )
                if not is_atom(tree):
                    solved = [pair for pair in _isolated(tree, other) if not mentions(pair[1], pair[0])]
                    is_direct = len(solved) == 1 == sum(map(is_atom, _leaves(tree)))
                    yield from (Rule(atom, body, statement, sign, is_direct) for atom, body in solved)


def _leaves(tree: Tree) -> Iterator[Tree]:
    if is_atom(tree) or isinstance(tree, Number):
        yield tree
    else:
        for child in tree.children():
            yield from _leaves(child)


def _isolated(tree: Tree, value: Tree) -> Iterator[tuple[Tree, Tree]]:
    """`tree = value`, solved for each atom that a few inversions reach."""
    if is_atom(tree):
        yield tree, value
    elif is_operation(tree, "+", "*") and len(tree.operands) <= 3:
        undo = "neg" if tree.operator == "+" else "inv"
        for place, part in enumerate(tree.operands):
            before = [operation(undo, own) for own in reversed(tree.operands[:place])]
            after = [operation(undo, own) for own in reversed(tree.operands[place + 1 :])]
            yield from _isolated(part, operation(tree.operator, *before, value, *after))
    elif is_operation(tree, "neg", "inv"):
        yield from _isolated(tree.operands[0], operation(tree.operator, value))
    elif is_operation(tree, "^") and is_numeric(power := tree.operands[1]):
        yield from _isolated(tree.operands[0], operation("^", value, operation("inv", power)))
    elif is_call(tree, *_INVERSES):
        yield from _isolated(tree.arguments[0], Call(tree.span, _INVERSES[tree.function], (value,)))


class Memory:
    """The rules that one section can use: all of its own, and the latest from before it."""

    def __init__(self, rules: Sequence[Rule], notation: Notation) -> None:
        self.notation = notation
        self._rules: dict[Hashable, list[Rule]] = defaultdict(list)
        self._functions: dict[Tree, list[Rule]] = defaultdict(list)
        self._topics: dict[Tree, Topic | None] = {}
        for rule in rules:
            if self._is_function(rule.pattern) and rule.direct and rule.sign != "\\sim":
                self._functions[rule.pattern.head].append(rule)
            self._rules[
                ("law", letter(rule.pattern)) if rule.sign == "\\sim" else self._head(rule.pattern)
            ].append(rule)

    def _is_function(self, tree: Tree) -> TypeGuard[Apply]:
        """Whether it is a function at its own variables, as `f(x)` is and `f(0)` is not."""
        if not isinstance(tree, Apply) or tree.primes or moment(tree) or self.notation.probability(tree):
            return False
        names = (own.operands[0] if is_operation(own, "^") else own for own in tree.arguments + tree.given)
        return all(map(root, names))

    def _head(self, tree: Tree) -> Hashable:
        if probability := self.notation.probability(tree):
            return probability.measure, len(probability.subjects), len(probability.given)
        if isinstance(tree, Apply):
            return moment(tree) or root(tree.head), len(tree.arguments)
        return root(tree) or (
            type(tree).__name__,
            getattr(tree, "operator", None),
            len(getattr(tree, "operands", ())),
        )

    def topic(self, tree: Tree) -> Topic | None:
        if not is_atom(tree) and not any(
            tree == rule.pattern for rule in self._rules.get(self._head(tree), ())
        ):
            return None
        if tree not in self._topics:
            options = (
                *self._stated(tree),
                *self._unapplied(tree),
                *self._laws(tree),
                *self._conventions(tree),
            )
            self._topics[tree] = Topic(tree, options) if options else None
        return self._topics[tree]

    def _stated(self, tree: Tree) -> Iterator[Option]:
        """What is said of this very tree hides what is said of its kind."""
        matches = [(rule, self._match(rule, tree)) for rule in self._rules.get(self._head(tree), ())]
        is_named = any(bindings == {} and rule.direct for rule, bindings in matches)
        for rule, bindings in matches:
            if bindings is not None:
                kept = replace(rule, direct=False) if bindings and is_named else rule
                yield Option(kept, substituted(rule.body, bindings) if bindings else rule.body)

    def _unapplied(self, tree: Tree) -> Iterator[Option]:
        """After `f(x) = ...`, `f` is `f(x)` if it is differentiated. Else it may be another thing."""
        for rule in self._functions.get(tree, ()):
            if not mentions(rule.body, tree):
                direct = tree in self.notation.differentiated
                yield Option(replace(rule, direct=direct), rule.body, is_bare=True)

    def _match(self, rule: Rule, tree: Tree) -> Bindings | None:
        pattern, bindings = rule.pattern, Bindings()
        if pattern == tree:
            return bindings
        if isinstance(pattern, Apply) and isinstance(tree, Apply) and pattern.primes == tree.primes:
            ours, theirs = self.notation.probability(pattern), self.notation.probability(tree)
            if ours and theirs:
                fits = self._match_probability(ours, theirs, rule.body, bindings)
            elif moment(tree):
                fits = _all_match(
                    self._member, pattern.arguments + pattern.given, tree.arguments + tree.given, bindings
                )
            else:

                def argument(own: Tree, other: Tree, bindings: Bindings) -> bool:
                    return self._argument(own, other, rule.body, bindings)

                fits = self._member(pattern.head, tree.head, bindings) and _all_match(
                    argument, pattern.arguments + pattern.given, tree.arguments + tree.given, bindings
                )
        else:
            fits = self._member(pattern, tree, bindings)
        return {name: value for name, value in bindings.items() if name != value} if fits else None

    def _member(self, pattern: Tree, tree: Tree, bindings: Bindings) -> bool:
        """`c_i` stands for any `c_j`."""
        if not (isinstance(pattern, Index) and isinstance(tree, Index)):
            return pattern == tree
        (name, ours), (other, theirs) = self.notation.split(pattern), self.notation.split(tree)
        return name == other and all(
            bindings.setdefault(own, index) == index if isinstance(own, Name) else own == index
            for own, index in zip(ours, theirs, strict=True)
        )

    def _argument(self, pattern: Tree, tree: Tree, body: Tree, bindings: Bindings) -> bool:
        if (
            isinstance(pattern, Name | Index)
            and mentions(body, pattern)
            and not self._member(pattern, tree, bindings)
        ):
            is_general = isinstance(pattern, Name) or letter(pattern) != "m"
            return is_general and bindings.setdefault(pattern, tree) == tree
        return self._member(pattern, tree, bindings)

    def _match_probability(
        self, ours: Probability, theirs: Probability, body: Tree, bindings: Bindings
    ) -> bool:
        for own, other in zip(ours.subjects + ours.given, theirs.subjects + theirs.given, strict=True):
            # The density of one observation serves for each of many.
            is_member = (
                isinstance(other.variable, Index)
                and other.variable.base == own.variable
                and bool(self.notation.split(other.variable)[1])
            )
            if not (is_member or self._member(own.variable, other.variable, bindings)):
                return False
            if own.value is None or other.value is None:
                if own.value is not other.value:
                    return False
            elif not self._argument(own.value, other.value, body, bindings):
                return False
        return True

    def _laws(self, tree: Tree) -> Iterator[Option]:
        """After `X ~ N(m, v)`, `p(x)` may be `N(x | m, v)`."""
        probability = self.notation.probability(tree)
        if not (probability and len(probability.subjects) == 1 and isinstance(tree, Apply)) or tree.primes:
            return
        (variable, value), given = probability.subjects[0], probability.given
        for rule in self._rules.get(("law", letter(variable)), ()):
            bindings: Bindings = {}
            if (
                value
                and isinstance(law := rule.body, Apply)
                and self._member(rule.pattern, variable, bindings)
            ):
                parents = {spelled(p) for own in law.arguments for p in _leaves(own) if is_atom(p)}
                named = {spelled(outcome.variable) for outcome in given}
                if named <= parents and parents & self.notation.random <= named:
                    bindings |= {outcome.variable: outcome.value for outcome in given if outcome.value}
                    arguments = tuple(substituted(own, bindings) for own in law.given or law.arguments)
                    yield Option(
                        replace(rule, direct=False), replace(law, arguments=(value,), given=arguments)
                    )

    def _conventions(self, tree: Tree) -> Iterator[Option]:
        """What goes without saying: `\\bar x` is the mean of the `x_i`, `p(x | m)` the product of their
        densities, `s_{xy}` a covariance, and `\\Sigma_{21}` the transpose of `\\Sigma_{12}`."""
        body: Tree | None = None
        if isinstance(tree, Name) and tree.text.endswith(":bar"):
            for member, count in self._samples(Name(tree.span, tree.text.removesuffix(":bar"))):
                body = operation("*", operation("inv", count), replace(count, body=member))
        elif isinstance(tree, Apply) and self.notation.probability(tree) and len(tree.arguments) == 1:
            data = tree.arguments[0]
            names = (
                (data, Name(data.span, letter(data).lower())) if isinstance(data, Name) and tree.given else ()
            )
            for member, count in [sample for name in names for sample in self._samples(name)][:1]:
                body = replace(count, operator="prod", body=replace(tree, arguments=(member,)))
        elif isinstance(tree, Index) and root(tree) == "s" and len(tree.indices) <= 2:
            yield from (Option(Rule(tree, own, None), own) for own in self._spreads(tree.indices))
        elif isinstance(tree, Index) and letter(tree) in ("Sigma", "Lambda"):
            marks = tree.indices
            if marks == (number(21, tree),):
                marks = (number(12, tree),)
            elif marks == (Raised(tree.span, Name(tree.span, "21")),):
                marks = (Raised(tree.span, Name(tree.span, "12")),)
            elif len(marks) == 2 and all(isinstance(mark, Name) for mark in marks):
                marks = tuple(sorted(marks, key=spelled))
            if marks != tree.indices:
                body = Call(tree.span, "transpose", (replace(tree, indices=marks),))
        if body is not None:
            yield Option(Rule(tree, body, None), body)

    def _samples(self, name: Tree) -> list[tuple[Tree, Big]]:
        """The member `x_i` of a family that the section sums over, and the sum that counts its members."""
        loop = self.notation.loops.get(name.text) if isinstance(name, Name) else None
        if loop is None or loop.variable is None:
            return []
        ends = (loop.low, loop.high) if loop.high else self.notation.ranges.get(loop.variable, ())
        return [
            (
                Index(name.span, name, (loop.variable,)),
                Big(name.span, "sum", number(1, name), loop.variable, *ends),
            )
        ]

    def _spreads(self, names: Sequence[Tree]) -> Iterator[Tree]:
        """The sample covariance of two families or standard deviation of one, over `n - 1` and `n`."""
        samples = [sample for name in (names[0], names[-1]) for sample in self._samples(name)]
        if len(samples) == 2:
            count = samples[0][1]
            means = (Name(name.span, root(name) + ":bar") for name in (names[0], names[-1]))
            gaps = (
                operation("+", own[0], operation("neg", mean))
                for own, mean in zip(samples, means, strict=True)
            )
            total = replace(count, body=operation("*", *gaps))
            for divisor in (operation("+", count, number(-1, count)), count):
                spread = operation("*", operation("inv", divisor), total)
                yield spread if names[1:] else Call(spread.span, "sqrt", (spread,))


def _all_match(
    match: Callable[[Tree, Tree, Bindings], bool],
    ours: Sequence[Tree],
    theirs: Sequence[Tree],
    bindings: Bindings,
) -> bool:
    return len(ours) == len(theirs) and all(match(a, b, bindings) for a, b in zip(ours, theirs, strict=True))

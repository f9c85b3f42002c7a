"""What a section's letters stand for, as far as their use shows: indices, families, random variables."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bayes_sym.documents.prose import topics
from bayes_sym.documents.statements import Statement
from bayes_sym.families.family import FAMILIES
from bayes_sym.syntax.latex.trees import Apply, Big, Raised, is_operation, number, root
from bayes_sym.syntax.names import GREEK
from bayes_sym.syntax.tree import Call, Index, Name, Number, Operation, Relation, Tree

LONGEST_FAMILY = 9
"""An indexed name has members from 0 to this."""
SIZES = frozenset("npdkmqrNDMKPJT")
"""Letters that may stand for a dimension or a number of terms."""

_MEASURES = dict.fromkeys(("p", "P", "Pr", "Prob", "P:bb", "P:bf", "pr"), "p") | {"q": "q", "Q": "q"}
_MOMENTS = {
    **dict.fromkeys(("E", "E:bb", "E:bf"), "E"),
    **dict.fromkeys(("Var", "var", "V:bb"), "Var"),
    **dict.fromkeys(("Cov", "cov"), "Cov"),
}
_OTHER_NAMES = {
    "Normal": "norm gauss gaussian mvn",
    "Gamma": "ga g",
    "Beta": "bet be",
    "Binomial": "binom bi",
    "Poisson": "poiss pois po",
    "Bernoulli": "ber",
    "Uniform": "unif",
    "InverseGamma": "ig invgamma",
    "StudentT": "t student",
    "Multinomial": "mu multi",
    "Geometric": "geom",
    "NegativeBinomial": "negbin",
    "Laplace": "lap",
    "Wishart": "wi",
}
_FAMILIES = {
    spelling.casefold(): name
    for name, family in reversed(FAMILIES.items())
    for spelling in (name, family.notation, *_OTHER_NAMES.get(name, "").split())
}
_RANDOM = re.compile(r"[UWXYZ]|epsilon")


class Outcome(NamedTuple):
    """An argument of a probability. An event has no value."""

    variable: Tree
    value: Tree | None


class Probability(NamedTuple):
    measure: str
    subjects: tuple[Outcome, ...]
    given: tuple[Outcome, ...]


def letter(tree: Tree) -> str:
    return root(tree).partition(":")[0]


def is_greek(tree: Tree) -> bool:
    return letter(tree) in GREEK


def spelled(tree: Tree) -> str:
    """A text that is the same for equal trees."""
    match tree:
        case Name():
            return tree.text
        case Number():
            return str(tree.value)
        case Raised():
            return "^" + spelled(tree.label)
        case Index():
            return "_".join(map(spelled, (tree.base, *tree.indices)))
    kind = getattr(tree, "operator", None) or getattr(tree, "function", "")
    return f"{kind}({','.join(map(spelled, tree.children()))})"


def moment(tree: Tree) -> str | None:
    """`E`, `Var` or `Cov`, if the tree is one."""
    return _MOMENTS.get(root(tree.head)) if isinstance(tree, Apply) else None


def family_of(tree: Tree, bare: bool = False) -> str | None:
    """The family of a density such as `N(x | m, v)`. After `~` it is `bare`: it names no point."""
    if not isinstance(tree, Apply) or tree.primes:
        return None
    name = letter(tree.head)
    has_point = bool(tree.given) and len(tree.arguments) == 1
    if len(name) == 1 and ":cal" not in root(tree.head) and name not in ("NU" if has_point else "NUW" * bare):
        return None
    is_function = name in ("Gamma", "Beta", "mu", "exp") and not has_point
    return None if is_function and not bare else _FAMILIES.get(name.casefold().replace("-", ""))


def random_variable(tree: Tree) -> Tree:
    """`X` and `x` are one variable."""
    if isinstance(tree, Index):
        return Index(tree.span, random_variable(tree.base), tree.indices)
    if not isinstance(tree, Name):
        return tree
    name, *marks = tree.text.split(":")
    return Name(tree.span, ":".join([name.lower() if len(name) == 1 else name, *marks]))


class Notation:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self.ranges: dict[Tree, tuple[Tree, Tree]] = {}
        """The first range that is stated for each index."""
        self.summed: set[Tree] = set()
        """All that a sum, product or integral runs over."""
        self.loops: dict[str, Big] = {}
        """The first sum or product that runs over each family."""
        self.differentiated: set[Tree] = set()
        self.random: set[str] = set()
        self.variable_constants: set[str] = set()
        """`e` and `pi`, where they are not the constants."""
        self._slots: dict[tuple[str, tuple[bool, ...]], set[int]] = {}
        self._usual: dict[tuple[str, tuple[bool, ...]], Tree] = {}
        self._counters = {"i", "j"}
        self._valued: set[Tree] = set()
        """The `X` of each `P(X = x)`."""
        self.speaks_of = topics(statements)
        formulas = {statement.formula for statement in statements}
        self.uses = Counter(token.text for formula in formulas for token in formula.tokens)
        self.independent = "independent" in self.speaks_of
        for statement in statements:
            trees = statement.trees
            if statement.until and trees[1:] and isinstance(trees[0], Name):
                self.ranges.setdefault(trees[0], (trees[-1], statement.until))
            for sign, side in zip(statement.signs, statement.sides, strict=False):
                if sign.text == "\\sim" and side.tree and root(subject := subject_of(side.tree)):
                    self.random.add(spelled(random_variable(subject)))
        listed = {"i", "j", *map(root, self.ranges)}
        for statement in statements:
            for tree in statement.trees:
                self._survey(tree, listed)
        self._counters |= listed | {root(end) for ends in self.ranges.values() for end in ends}
        self.random |= {name.partition("_")[0] + "_" for name in self.random if self._is_member(name)}

    def _is_member(self, name: str) -> bool:
        return name.rpartition("_")[2] in self._counters - {""}

    def _survey(self, tree: Tree, indices: set[str]) -> None:
        match tree:
            case Big(variable=Tree() as variable):
                if tree.operator in ("sum", "prod", "int"):
                    self.summed.add(variable)
                if tree.operator in ("sum", "prod", "argmax", "argmin") and isinstance(variable, Name):
                    indices = indices | {variable.text}
                    self._counters.add(variable.text)
                    for own in tree.body.walk() if tree.operator in ("sum", "prod") else ():
                        if isinstance(own, Index) and own.indices == (variable,):
                            self.loops.setdefault(root(own), tree)
                    if tree.low and tree.high:
                        self.ranges.setdefault(variable, (tree.low, tree.high))
                        self._counters.add(root(tree.high))
            case Index():
                for position, index in enumerate(tree.indices):
                    for part in index.walk():
                        if isinstance(part, Name) and part.text in indices:
                            self._slots.setdefault(_signature(tree), set()).add(position)
                            if part in self.summed or _signature(tree) not in self._usual:
                                self._usual[_signature(tree)] = part
            case Operation(
                operator="+", operands=(Number(), Operation(operands=(Name(text="pi" | "e") as own,)))
            ):
                self.variable_constants.add(own.text)
            case Call(function="diff"):
                self.differentiated.add(tree.arguments[0])
            case Relation(operands=(Name() as own, _), signs=(Name(text="="),)):
                self._valued.add(own)
            case Apply() if moment(tree):
                marked = tree.head.indices if isinstance(tree.head, Index) else ()
                lone = (own for own in (*tree.arguments, *tree.given, *map(subject_of, marked)) if root(own))
                named = (own for own in lone if root(own) not in ("a", "b", "c", "p", "q"))
                self.random.update(spelled(random_variable(own)) for own in named)
        for child in tree.children():
            self._survey(child, indices)

    def split(self, tree: Name | Index) -> tuple[str, tuple[Tree, ...]]:
        """A name with the subscripts that are labels, and the subscripts that pick a member."""
        if isinstance(tree, Name):
            return tree.text, ()
        slots, marks, indices = self._slots.get(_signature(tree), ()), [root(tree)], []
        for position, mark in enumerate(tree.indices):
            index = mark.label if isinstance(mark, Raised) else mark
            if position in slots and all(map(self._counts, index.walk())):
                indices.append(index)
                marks.append("^" * isinstance(mark, Raised))
            else:
                marks.append(spelled(mark))
        return "_".join(marks), tuple(indices)

    def index_of(self, tree: Tree) -> Tree:
        """The index that a family's members are usually counted by."""
        assert isinstance(tree, Index)
        return self._usual[_signature(tree)]

    def _counts(self, part: Tree) -> bool:
        if isinstance(part, Number):
            return part.value.denominator == 1 and part.value <= LONGEST_FAMILY
        return isinstance(part, Operation) or (isinstance(part, Name) and self.is_counter(part))

    def is_counter(self, name: Name) -> bool:
        return name.text in self._counters or name.text.endswith(":other")

    def is_random(self, name: str) -> bool:
        """Of a name as `split` gives it."""
        first, rest = re.split(r"(?=[:_]|$)", name, maxsplit=1)
        folded = (first.lower() if len(first) == 1 else first) + rest
        return bool(_RANDOM.fullmatch(first)) or not self.random.isdisjoint((folded, folded + "_"))

    def probability(self, tree: Tree) -> Probability | None:
        """`p(x)`, `P(X = x)` and `f_X(x)` come to the same."""
        if not isinstance(tree, Apply):
            return None
        name, marks = root(tree.head), tree.head.indices if isinstance(tree.head, Index) else ()
        named = [mark for mark in marks if letter(mark).isupper() and len(letter(mark)) == 1]
        if name in ("f", "p") and len(named) == len(marks) == len(tree.arguments) and not tree.given:
            pairs = zip(map(random_variable, named), tree.arguments, strict=True)
            return Probability("p", _ordered(Outcome(*pair) for pair in pairs), ())
        is_density = name in ("f", "pi") and not marks and (tree.given or name == "pi")
        if name not in _MEASURES and not is_density:
            return None
        subjects, given = (_ordered(map(self.outcome, own)) for own in (tree.arguments, tree.given))
        return Probability("_".join([_MEASURES.get(name, "p"), *map(spelled, marks)]), subjects, given)

    def outcome(self, tree: Tree) -> Outcome:
        if isinstance(tree, Relation) and [sign.text for sign in tree.signs] == ["="]:
            return Outcome(random_variable(tree.operands[0]), tree.operands[1])
        if is_operation(tree, "^") and tree.operands[1] == number(2, tree):
            return Outcome(tree, tree.operands[0])
        is_event = not root(tree) or (
            letter(tree)[0].isupper() and not is_greek(tree) and tree not in self.summed | self._valued
        )
        return Outcome(tree, None) if is_event else Outcome(random_variable(tree), tree)


def subject_of(tree: Tree) -> Tree:
    """The `x` of `p(x | y)` or `x \\sim p`."""
    if isinstance(tree, Apply) and tree.arguments:
        return tree.arguments[0]
    return tree.operands[0] if isinstance(tree, Relation) else tree


def _ordered(outcomes: Iterable[Outcome]) -> tuple[Outcome, ...]:
    return tuple(sorted(outcomes, key=lambda outcome: spelled(outcome.variable)))


def _signature(tree: Index) -> tuple[str, tuple[bool, ...]]:
    return root(tree), tuple(isinstance(index, Raised) for index in tree.indices)

"""What one link asks: that its sides are equal, or equal up to a constant, or greatest at one place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sympy import Expr

from bayes_sym.documents.memory import has_constant, is_constant
from bayes_sym.documents.notation import is_greek, letter
from bayes_sym.documents.statements import Statement
from bayes_sym.syntax.latex.trees import Apply, Big, is_call, is_operation, operation, root
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Call, Index, Name, Relation, Tree

_OPTIMA = {"argmax", "argmin"}


@dataclass(frozen=True)
class Question:
    """A link between two sides, each with its readings."""

    left: Sequence[Tree]
    right: Sequence[Tree]
    statement: Statement
    sign: str = "="
    variables: Sequence[frozenset[Tree]] = (frozenset(),)
    """The readings of what `propto` and `const` are about."""
    opening: bool = False
    """Whether it is the first link of its chain, which only earlier statements can bear out."""
    given: Mapping[Expr, Expr] = field(default_factory=dict)
    """The solution of the equation before it."""


def question_at(statement: Statement, place: int) -> Question:
    left, right = (side.trees for side in statement.sides[place : place + 2])
    question = Question(left, right, statement, opening=place == 0)
    first, second, is_propto = left[0], right[0], statement.signs[place].text == "\\propto"
    if isinstance(first, Big) and isinstance(second, Big) and {first.operator, second.operator} <= _OPTIMA:
        return _same_optimum(question, first, second)
    if any(map(is_constant, (first, second))):
        raise BayesSymError("it does not say what the constant is free of")
    constants = [tree for tree in (first, second) if has_constant(tree)]
    if not (is_propto or constants):
        return question
    head = statement.sides[0].tree or first
    is_added = any(is_constant(term) for tree in constants for term in _terms(tree))
    sign = "const" if is_added or (is_propto and _is_log(head)) else "propto"
    return replace(question, sign=sign, variables=_variables(head, (first, second)))


def looser(question: Question, place: int) -> Question | None:
    """What the author may have meant: after a `\\propto` constants are dropped freely, and a log-likelihood
    is said to be proportional to what it differs from by a term."""
    statement, sides = question.statement, (question.left[0], question.right[0])
    if question.sign == "propto":
        return replace(question, sign="const")
    proportional = [own for own, sign in enumerate(statement.signs[:place]) if sign.text == "\\propto"]
    if question.sign != "=" or not proportional:
        return None
    head = statement.sides[0].tree or sides[0]
    return replace(question, sign="const" if _is_log(head) else "propto", variables=_variables(head, sides))


def _is_log(tree: Tree) -> bool:
    return any(is_call(term, "log") for term in _terms(tree))


def _variables(head: Tree, sides: Sequence[Tree]) -> list[frozenset[Tree]]:
    """What `\\propto` is about: a density's own variables or, in a likelihood, the parameters."""
    density = next((part for part in head.walk() if isinstance(part, Apply)), None)
    if density is None:
        ours, theirs = ({part for part in side.walk() if isinstance(part, Name | Index)} for side in sides)
        return [frozenset([name]) for name in sorted(ours & theirs, key=repr)[:8]] or [frozenset(theirs)]
    subjects, given = ([own for own in part if root(own)] for part in (density.arguments, density.given))
    subjects += [own.operands[0] for own in density.arguments if is_operation(own, "^")]
    subjects += [own.operands[1] for own in density.arguments if isinstance(own, Relation)]
    parameters = list(filter(_is_parameter, subjects))
    main = parameters or subjects
    others = [] if parameters else list(filter(_is_parameter, given))
    singles = [[own] for own in main[:4]] if len(main) > 1 and not given else []
    return [frozenset(own) for own in (main, *filter(None, [others]), *singles)]


def _is_parameter(tree: Tree) -> bool:
    return is_greek(tree) or letter(tree) == "p"


def _same_optimum(question: Question, first: Big, second: Big) -> Question:
    """Two functions peak at one place if one, or its logarithm, rises in step with the other."""
    if first.variable is None or first.variable != second.variable:
        return question
    left, right = ([own.body, Call(own.span, "log", (own.body,))] for own in (first, second))
    if first.operator != second.operator:
        right = [operation("neg", own) for own in right]
    return replace(question, left=left, right=right, sign="affine", variables=[frozenset([first.variable])])


def _terms(tree: Tree) -> list[Tree]:
    terms = tree.operands if is_operation(tree, "+") else (tree,)
    return [term.operands[0] if is_operation(term, "neg") else term for term in terms]

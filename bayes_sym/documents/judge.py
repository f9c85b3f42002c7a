"""The walk through a document: which links are steps, which are premises, and what each one is asked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sympy import Expr

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.traversal import free, size
from bayes_sym.documents.equations import solutions
from bayes_sym.documents.memory import Memory, Rule, has_constant, is_atom, is_constant, is_numeric
from bayes_sym.documents.models import Modelled
from bayes_sym.documents.notation import Notation, family_of, is_greek, letter
from bayes_sym.documents.readings import Question, Search
from bayes_sym.documents.shapes import Shapes
from bayes_sym.documents.statements import Statement
from bayes_sym.documents.steps import QUICK, Step
from bayes_sym.model.graph import Graph
from bayes_sym.syntax.latex.trees import Apply, Big, is_call, is_operation, mentions, operation, root
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Call, Index, Name, Tree
from bayes_sym.verify.claim import Claim, Finding
from bayes_sym.verify.trial import Bench
from bayes_sym.verify.worlds import OutOfTime

SECONDS = 1.0
"""Of CPU time for one link."""
MAX_STATED = 12
"""The latest inequalities, which the values in a test obey."""
_ORDERS = {"<", "<=", ">", ">=", "!="}
_ARROWS = {"\\implies", "\\iff"}


class Judge:
    """Of one section."""

    def __init__(self, statements: Sequence[Statement], rules: Sequence[Rule], graph: Graph | None) -> None:
        self.statements = statements
        context = [*_needed(rules, statements), *statements]
        self.notation = Notation(context)
        self.meaning = Modelled(Shapes(context, self.notation), Memory(rules, self.notation), graph)
        self.bench = Bench(SECONDS)
        self.stated: list[Expr] = []
        self.constraints: list[tuple[int, frozenset[Expr]]] = []
        self.equation: Search | None = None
        """The equation just before, if it waits to be solved."""

    def claims(self, silenced: set[tuple[str, int]]) -> Iterator[Claim]:
        for statement in self.statements:
            if fault := statement.formula.fault:
                yield Finding("unchecked", fault.message).at(fault.span or statement.formula.span, "")
            for place, sign in enumerate(statement.signs):
                left, right = statement.sides[place : place + 2]
                if (sign.span.source.name, sign.span.line) in silenced if silenced else False:
                    finding = Finding("assumed", "silenced by a comment")
                else:
                    finding = self._guarded(statement, place)
                yield finding.at(
                    sign.span, f"{left.text} {sign.span.text} {right.text}".strip(), (left.text, right.text)
                )

    def _guarded(self, statement: Statement, place: int) -> Finding:
        self.bench.clock.extend()
        try:
            return self._link(statement, place)
        except OutOfTime:
            return Finding("unchecked", f"it takes more than {SECONDS:g} s to judge")
        except RecursionError:
            return Finding("unchecked", "it is nested too deeply")
        except BayesSymError as error:
            return Finding("unchecked", error.message)

    def _link(self, statement: Statement, place: int) -> Finding:
        sign, (left, right) = statement.signs[place].text, statement.sides[place : place + 2]
        if (
            sign == "\\sim"
            and place
            and all(side.tree and family_of(side.tree, bare=True) for side in (left, right))
        ):
            sign = "="
        if sign not in ("=", "\\approx", "\\propto", *_ORDERS):
            return Finding("assumed", "a definition" if sign == ":=" else "a premise")
        before = self.equation
        if statement.formula.display or (before and not before.question.statement.formula.display):
            self.equation = None
        if fault := left.fault or right.fault:
            return Finding("unchecked", fault)
        if sign in _ORDERS:
            return self._inequality(statement, place, sign)
        if statement.listed and place == len(statement.signs) - 1 and is_atom(left.trees[0]):
            return Finding("assumed", "a range of values")
        search = self._search(self._question(statement, place, sign))
        step = Step(search, self.constraints, approximate=sign == "\\approx")
        finding = self._opening(step, before) if search.question.opening else step.finding()
        is_named = is_atom(left.trees[0]) and not is_numeric(right.trees[0]) if place == 0 else False
        if finding.verdict == "assumed" and search.question.sign == "=" and not is_atom(left.trees[0]):
            self.equation = search
            if not search.plain.fault and not search.plain.is_open and not self._defines(left.trees[0]):
                self.constraints.append((statement.line, search.plain.link.symbols))
        elif (
            before
            and not is_named
            and finding.verdict != "refuted"
            and not is_atom(left.trees[0])
            and place == 0
        ):
            self.equation = search
        return finding

    def _defines(self, tree: Tree) -> bool:
        """Whether a left side such as `s^2` or `\\log p(x)` holds one name."""
        while is_operation(tree, "^", "neg") or is_call(tree, "log", "diff"):
            tree = next(tree.children())
        return is_atom(tree)

    def _search(self, question: Question) -> Search:
        return Search(question, self.meaning, self.stated, self.bench)

    def _inequality(self, statement: Statement, place: int, sign: str) -> Finding:
        left, right = (
            side.trees for side in statement.sides[place : place + 2][:: -1 if sign[0] == ">" else 1]
        )
        search = self._search(Question(left, right, statement, sign.replace(">", "<")))
        plain = search.plain
        if not (plain.fault or plain.link.symbols or plain.is_open) and plain.test:
            if plain.test.holds:
                return Finding("proved", "by arithmetic")
            return Step(search, []).refuted() or Finding("unchecked", "words may belong to this formula")
        if place and statement.signs[place - 1].text not in _ORDERS:
            return Finding("unchecked", "inequalities between formulas are not judged")
        if not (plain.fault or plain.is_open) and size(plain.link.left) + size(plain.link.right) < 10:
            self._state(plain.link.condition)
        return Finding("assumed", "a condition")

    def _state(self, condition: Expr) -> None:
        """A later condition replaces those that it contradicts, as the cases of a proof do."""
        kept = [
            own for own in self.stated if not free(own) & free(condition) or Facts([own]).allows([condition])
        ]
        self.stated[:] = conjuncts(*kept, condition)[-MAX_STATED:]

    def _opening(self, step: Step, before: Search | None) -> Finding:
        search = step.search
        subject, value = search.plain.trees
        topic = self.meaning.memory.topic(subject)
        options = search.options(topic) if topic else []
        is_modelled = self.meaning.answers(search.plain.met)
        if before and not is_modelled and (finding := self._rearranged(search, before)):
            return finding
        premise = Finding(
            "assumed", "a definition" if self._defines(subject) else "a premise, or an equation to solve"
        )
        if not is_modelled:
            for option in options:
                if option.tree == value and option.rule.statement:
                    return Finding("assumed", f"as on line {option.rule.statement.line}")
            if isinstance(subject, Name | Index) and not (
                options or mentions(value, subject) or is_numeric(subject)
            ):
                return premise
        with suppress(*(() if is_modelled else (OutOfTime,))):
            if finding := step.confirmed(QUICK) or step.refuted():
                return finding
        return step.doubt() if is_modelled or (is_numeric(subject) and is_numeric(value)) else premise

    def _rearranged(self, search: Search, before: Search) -> Finding | None:
        here, there = search.question.statement, before.question.statement
        if search.question.sign != "=" or not (here.formula is there.formula or here.formula.display):
            return None
        steps = []
        for given in solutions(before.plain, search.plain):
            steps.append(Step(self._search(replace(search.question, given=given)), []))
            if finding := steps[-1].confirmed(QUICK // 2):
                return finding._replace(reason=f"it follows from the equation on line {there.line}")
        known = before.plain.link.symbols.union(*(own.search.question.given for own in steps))
        is_solved = isinstance(search.plain.trees[0], Name | Index)
        if (
            len(steps) != 1
            or not (here.after in _ARROWS or is_solved)
            or not search.plain.link.symbols <= known
        ):
            return None
        step = steps[0]
        is_alone = (
            len(before.plain.link.symbols) == 1 and not before.plain.is_open and here.formula is there.formula
        )
        step.firm = (here.after in _ARROWS or is_alone) and step.search.plain.link.symbols == known - {
            *step.search.question.given
        }
        if step.search.plain.is_open or not (
            step.firm or here.formula is there.formula or step.search.plain.link.symbols
        ):
            return None
        finding = step.refuted()
        if finding and finding.verdict == "refuted":
            return finding._replace(
                reason=f"the solution of the equation on line {there.line} does not solve it"
            )
        return finding

    def _question(self, statement: Statement, place: int, sign: str) -> Question:
        left, right = (side.trees for side in statement.sides[place : place + 2])
        question = Question(left, right, statement, opening=place == 0)
        first, second = left[0], right[0]
        if (
            isinstance(first, Big)
            and isinstance(second, Big)
            and first.variable
            and first.variable == second.variable
        ):
            if {first.operator, second.operator} <= {"argmax", "argmin"}:
                return _same_optimum(question, first, second)
        constants = [tree for tree in (first, second) if has_constant(tree)]
        if any(map(is_constant, (first, second))):
            raise BayesSymError("it does not say what the constant is free of")
        if sign != "\\propto" and not constants:
            return question
        head = statement.sides[0].tree or first
        is_log = any(is_call(term, "log") for term in _terms(head))
        is_added = any(is_constant(term) for tree in constants for term in _terms(tree))
        kind = "const" if is_added or (is_log and sign == "\\propto") else "propto"
        return replace(question, sign=kind, variables=self._variables(head, (first, second)))

    def _variables(self, head: Tree, sides: Sequence[Tree]) -> list[frozenset[Tree]]:
        """What `\\propto` is about: a density's own variables or, in a likelihood, the parameters."""
        density = next((part for part in head.walk() if isinstance(part, Apply)), None)
        if density is None:
            names = [{part for part in side.walk() if isinstance(part, Name | Index)} for side in sides]
            return [frozenset([name]) for name in sorted(names[0] & names[1], key=repr)[:8]] or [
                frozenset(names[1])
            ]
        subjects, given = ([own for own in part if root(own)] for part in (density.arguments, density.given))
        subjects += [own.operands[0] for own in density.arguments if is_operation(own, "^")]
        subjects += [list(own.children())[1] for own in density.arguments if type(own).__name__ == "Relation"]

        def is_parameter(tree: Tree) -> bool:
            return is_greek(tree) or letter(tree) == "p"

        if parameters := [own for own in subjects if is_parameter(own)]:
            return [
                frozenset(parameters),
                *(frozenset([own]) for own in parameters[: 4 * (not given and len(parameters) > 1)]),
            ]
        others = [frozenset(filter(is_parameter, given))] if any(map(is_parameter, given)) else []
        singles = [frozenset([own]) for own in subjects] if len(subjects) > 1 and not given else []
        return [frozenset(subjects), *others, *singles]


def _same_optimum(question: Question, first: Big, second: Big) -> Question:
    """Two functions have their optimum at one place if one, or its logarithm, rises in step with the other."""
    assert first.variable is not None
    bodies = [[own.body, Call(own.span, "log", (own.body,))] for own in (first, second)]
    if first.operator != second.operator:
        bodies[1] = [operation("neg", own) for own in bodies[1]]
    return replace(
        question, left=bodies[0], right=bodies[1], sign="affine", variables=[frozenset([first.variable])]
    )


def _terms(tree: Tree) -> list[Tree]:
    terms = tree.operands if is_operation(tree, "+") else (tree,)
    return [term.operands[0] if is_operation(term, "neg") else term for term in terms]


def _needed(rules: Sequence[Rule], statements: Sequence[Statement]) -> list[Statement]:
    """The earlier statements whose definitions a section may use, since their shapes count too."""
    if not statements:
        return []
    earlier = [rule for rule in rules if rule.statement and rule.statement.section != statements[0].section]
    found: dict[Statement, None] = {}
    trees = [tree for statement in statements for tree in statement.trees]
    while trees and earlier:
        atoms = {part for tree in trees for part in tree.walk() if is_atom(part)}
        used = [rule for rule in earlier if rule.direct and rule.pattern in atoms]
        earlier = [rule for rule in earlier if rule not in used]
        found |= dict.fromkeys(rule.statement for rule in used if rule.statement)
        trees = [rule.body for rule in used]
    return list(found)

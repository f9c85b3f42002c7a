"""The walk through a document: which links are steps, which are premises, and what each one is asked."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sympy import Expr

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import Sum, owner
from bayes_sym.algebra.traversal import free, size, substitute
from bayes_sym.documents.arithmetic import Misfit
from bayes_sym.documents.confirmation import QUICK, Context
from bayes_sym.documents.equations import solutions, weight_totals
from bayes_sym.documents.memory import Memory, Rule, is_atom, is_numeric
from bayes_sym.documents.models import Modelled
from bayes_sym.documents.notation import Notation, family_of
from bayes_sym.documents.questions import Question, looser, question_at
from bayes_sym.documents.readings import Search
from bayes_sym.documents.shapes import Shapes
from bayes_sym.documents.statements import Statement
from bayes_sym.documents.steps import Step
from bayes_sym.documents.theorems import proofs
from bayes_sym.model.graph import Graph
from bayes_sym.syntax.latex.trees import is_call, is_operation, mentions, number
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Index, Name, Tree
from bayes_sym.verify.claim import Claim, Finding, written
from bayes_sym.verify.clock import OutOfTime
from bayes_sym.verify.trial import Bench

SECONDS = 2.0
"""Of CPU time for one link."""
MAX_STATED = 12
"""The latest inequalities, which the values in a test obey."""
BROKEN = "the checker failed on it"
_ORDERS = {"<", "<=", ">", ">=", "!="}
_ARROWS = {"\\implies", "\\iff"}


class Judge:
    """Of one section."""

    def __init__(self, statements: Sequence[Statement], rules: Sequence[Rule], graph: Graph | None) -> None:
        self.statements, self.proofs = statements, proofs(statements)
        self.rules, self.graph = rules, graph
        context = [*_needed(rules, statements), *statements]
        self.notation = Notation(context)
        self.memory = Memory(rules, self.notation)
        self.meaning = Modelled(Shapes(context, self.notation), self.memory, graph)
        self.bench = Bench(SECONDS)
        self.stated: list[Expr] = []
        self.context = Context(proving=frozenset(own for proof in self.proofs for own in proof.steps))
        self.equation: Search | None = None
        """The equation just before, if it waits to be solved."""

    def claims(self, silenced: set[tuple[str, int]]) -> list[Claim]:
        found: dict[Statement, list[Claim]] = {}
        for statement in self.statements:
            found[statement] = list(self._chain(statement, silenced))
        for proof in self.proofs:
            is_faulted = not self.context.faulted.isdisjoint(proof.steps)
            for theorem, reached in () if is_faulted else proof.conclusions():
                last = found[reached[-1]][-1]
                finding = self._guarded(partial(self._against_theorem, theorem, reached))
                if finding and finding.verdict == "refuted" and (last.file, last.line) not in silenced:
                    sides = theorem.sides[-1].text, last.sides[1]
                    found[reached[-1]][-1] = finding.at(last.span, last.text, sides)
        return [claim for own in found.values() for claim in own]

    def _chain(self, statement: Statement, silenced: set[tuple[str, int]]) -> Iterator[Claim]:
        if fault := statement.formula.fault:
            yield Finding("unchecked", fault.message).at(fault.span or statement.formula.span, "")
        for place, sign in enumerate(statement.signs):
            left, right = (side.text for side in statement.sides[place : place + 2])
            if silenced and (sign.span.source.name, sign.span.line) in silenced:
                finding = Finding("assumed", "silenced by a comment")
            else:
                finding = self._guarded(partial(self._link, statement, place))
            if finding.verdict == "refuted":
                self.context.faulted.add(statement)
            yield finding.at(sign.span, f"{left} {sign.span.text} {right}".strip(), (left, right))

    def _guarded[Judged: (Finding, Finding | None)](self, judge: Callable[[], Judged]) -> Judged | Finding:
        """Whatever goes wrong with one link, the others are still judged."""
        self.bench.clock.extend()
        try:
            return judge()
        except OutOfTime:
            return Finding("unchecked", f"it takes more than {SECONDS:g} s to judge")
        except RecursionError:
            return Finding("unchecked", "it is nested too deeply")
        except BayesSymError as error:
            return Finding("unchecked", error.message)
        except Exception as error:
            return Finding("unchecked", f"{BROKEN} ({error!r})")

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
        search = self._search(question_at(statement, place))
        step = Step(search, self.context, sign == "\\approx")
        if isinstance(search.plain.fault, Misfit) and (finding := self._reshaped(step)):
            return finding
        finding = self._opening(step, before) if search.question.opening else step.finding()
        other = looser(search.question, place) if finding.verdict == "refuted" else None
        if (
            other
            and not self.meaning.answers(search.plain.met)
            and Step(self._search(other)).confirmed(QUICK)
        ):
            return Finding("unchecked", "it holds only up to a constant")
        is_named = is_atom(left.trees[0]) and not is_numeric(right.trees[0]) if place == 0 else False
        if finding.verdict == "assumed" and search.question.sign == "=" and not is_atom(left.trees[0]):
            self.equation = search
            if not search.plain.fault and not search.plain.is_open and not self._defines(left.trees[0]):
                self.context.constraints.append((statement.line, search.plain.link.symbols))
        elif place:
            if is_numeric(right.trees[0]) and _looks_ahead(search):
                self.equation = search
        elif before and not is_named and finding.verdict != "refuted" and not is_atom(left.trees[0]):
            self.equation = search
        return finding

    def _reshaped(self, step: Step) -> Finding | None:
        """A letter may be a matrix here and a vector elsewhere, so shapes are told anew from this chain."""
        question = step.search.question
        shapes = Shapes([*_needed(self.rules, [question.statement]), question.statement], self.notation)
        local = Search(question, Modelled(shapes, self.memory, self.graph), self.stated, self.bench)
        return Step(local).confirmed(QUICK // 2) or step.misfitted()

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
            return Step(search).refuted() or Finding("unchecked", "words may belong to this formula")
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
            if finding := step.confirmed(QUICK if is_modelled else 2 * QUICK // 3) or step.refuted():
                return finding
        return step.doubt() if is_modelled or (is_numeric(subject) and is_numeric(value)) else premise

    def _rearranged(self, search: Search, before: Search) -> Finding | None:
        here, there = search.question.statement, before.question.statement
        if search.question.sign != "=" or not (here.formula is there.formula or here.formula.display):
            return None
        steps = []
        for given in solutions(before.plain, search.plain):
            steps.append(Step(self._search(replace(search.question, given=given))))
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
        unknowns = step.search.question.given.keys()
        left_over = known.difference(unknowns, map(owner, unknowns))
        step.firm = (here.after in _ARROWS or is_alone) and step.search.plain.link.symbols == left_over
        if step.search.plain.is_open or not (
            step.firm or here.formula is there.formula or step.search.plain.link.symbols
        ):
            return None
        finding = None if there in self.context.faulted else step.refuted()
        if finding and finding.verdict == "refuted":
            return self._normalised(step.search.question, before) or finding._replace(
                reason=f"the solution of the equation on line {there.line} does not solve it"
            )
        return finding

    def _normalised(self, solved: Question, before: Search) -> Finding | None:
        """The prose may scale weights to add up to 1 or to `n`, unless a formula shows their scale."""
        for total in weight_totals(before.plain):
            for value in filter(None, (number(1, total), total.high)):
                scale = self._search(Question([total], [value], solved.statement))
                scaled = {scale.plain.link.left: scale.plain.link.right}
                given = {unknown: substitute(root, scaled) for unknown, root in solved.given.items()}
                if not Step(self._search(replace(solved, given=given))).confirmed(QUICK // 2):
                    continue
                if finding := Step(scale).confirmed(QUICK // 2):
                    line = before.question.statement.line
                    return finding._replace(reason=f"it follows from the equation on line {line}")
                spelled_out = scale.fullest(scale.plain)
                if spelled_out.is_open or len(spelled_out.link.parts(Sum)) < 2:
                    weights, amount = written(total.body.span), scale.plain.link.right
                    return Finding("unchecked", f"it holds only if the {weights} add up to {amount}")
        return None

    def _against_theorem(self, theorem: Statement, reached: Sequence[Statement]) -> Finding | None:
        """A proof should arrive somewhere at what its theorem states."""
        if any(own.result == theorem.result for own in reached):
            return None
        questions = (Question(theorem.sides[-1].trees, own.sides[-1].trees, own) for own in reached[:-4:-1])
        steps = [Step(self._search(question), self.context) for question in questions]
        if any(step.confirmed(QUICK) for step in steps):
            return None
        finding = steps[0].refuted()
        if finding and finding.verdict == "refuted":
            return finding._replace(reason=f"it differs from the theorem on line {theorem.line}")
        return None


def _looks_ahead(search: Search) -> bool:
    """Whether a link was found to hold by a later line, as an equation does by its solution."""
    told = (own.rule.statement for last in search.tried[-1:] if last.holds for own in last.used)
    return any(own and own.place > search.question.statement.place for own in told)


def _needed(rules: Sequence[Rule], statements: Sequence[Statement]) -> list[Statement]:
    """The other statements whose definitions these may use, since their shapes count too."""
    own = set(statements)
    earlier = [rule for rule in rules if rule.statement not in own]
    found: dict[Statement, None] = {}
    trees = [tree for statement in statements for tree in statement.trees]
    while trees and earlier:
        atoms = {part for tree in trees for part in tree.walk() if is_atom(part)}
        used = [rule for rule in earlier if rule.direct and rule.pattern in atoms]
        earlier = [rule for rule in earlier if rule not in used]
        found |= dict.fromkeys(rule.statement for rule in used if rule.statement)
        trees = [rule.body for rule in used]
    return list(found)

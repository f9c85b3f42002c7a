"""The verdict on one link.

It holds if it does under some reading. It is refuted only if it fails under all that were tried, and nothing
that the prose might say could save it: the sides are plain numbers, or hold the same symbols, or one small
edit makes them equal.
"""

from functools import partial
from typing import NamedTuple

from bayes_sym.algebra import nodes
from bayes_sym.algebra.traversal import contains, size
from bayes_sym.documents.arithmetic import Misfit
from bayes_sym.documents.confirmation import MAX_PROVED, QUICK, THOROUGH, Confirmation
from bayes_sym.documents.derivatives import differentiated
from bayes_sym.documents.meaning import GUESSED
from bayes_sym.documents.memory import is_atom, is_numeric
from bayes_sym.documents.notation import letter
from bayes_sym.documents.readings import Reading
from bayes_sym.syntax.latex.trees import Apply, Big, is_call, is_operation, mentions, number, operation, root
from bayes_sym.syntax.source import either
from bayes_sym.syntax.tree import Call, Index, Name, Tree
from bayes_sym.verify.claim import Finding, written
from bayes_sym.verify.clock import OutOfTime
from bayes_sym.verify.decimals import cut_off, last_digit, to_digit
from bayes_sym.verify.nodes import Joint, Slope
from bayes_sym.verify.proof import evaluated
from bayes_sym.verify.repairs import Edit, Repair, mend, transpositions
from bayes_sym.verify.trial import FAILURES, evidence, spell

LONG = 25
"""Within a proof, formulas of this size are not nearly the same by chance."""
CROSSINGS = 12
"""Points at which two graphs are compared, to see whether they cross."""
_TRANSCENDENTAL = ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "arctan")


class Suspicion(NamedTuple):
    reading: Reading
    repair: Repair | None


class Step(Confirmation):
    def finding(self) -> Finding:
        return self.confirmed(QUICK) or self.refuted() or self.doubt()

    # That it fails

    def refuted(self) -> Finding | None:
        if self.search.question.statement.cut or self.search.question.sign == "affine":
            return None
        suspicion = self._suspicion()
        if suspicion is None:
            return None
        reading, repair = suspicion
        if any(own.is_bare for own in reading.used) and not self._differentiates(reading):
            return None  # elsewhere, the `y` of `y(x)` may be a variable of its own
        if finding := self.confirmed(THOROUGH):
            return finding
        for other in (self.search.fullest(reading), *self.search.variations(reading)):
            if other.holds:
                return self._confirm(other)
        if self._is_rescaled(reading):
            return Finding("unchecked", "it holds only up to a factor")
        if self._is_other_layout(reading):
            return Finding("unchecked", "it holds only if the derivative is laid out transposed")
        if not (witnessed := self._witnessed(reading)):
            return None
        trial, test = witnessed.tried
        assert test is not None
        witness, values = evidence(trial, test, self.search.meaning.shown)
        is_constant = not (witnessed.link.symbols or witnessed.is_open)
        right_value = spell(test.values[0]) if is_constant and witnessed.link.sign == "=" else None
        advice = repair.advice if repair else None
        if right_value and is_numeric(reading.trees[1]) and size(reading.link.right) < 8:
            unit = last_digit(reading.trees[1])
            if unit and cut_off(test.values[0], test.values[1], unit):
                return Finding("unchecked", "the decimal is cut off, not rounded")
            advice = f"write {to_digit(test.values[0], unit) if unit else right_value} for the right side"
        reason = FAILURES.get(witnessed.link.sign, "the inequality is false") + self._sources(reading)
        return Finding("refuted", reason, witness, values, right_value, advice)

    def misfitted(self) -> Finding | None:
        """A side whose shapes do not fit is a slip, if one transpose makes it equal to the other."""
        search, plain = self.search, self.search.plain
        sides = [
            place
            for place, side in enumerate(plain.sides)
            if any(isinstance(key, Misfit) for key in side.met)
        ]
        if len(sides) != 1 or plain.link.has(Slope) or search.question.statement.cut:
            return None
        for repair in transpositions(plain.trees[sides[0]], sides[0], self._is_matrix):
            edited = search.edited(plain, repair.side, repair.tree)
            if edited.holds and self._holds_throughout(edited):
                assert plain.fault is not None
                return Finding("refuted", plain.fault.message, repair=repair.advice)
        return None

    def _witnessed(self, reading: Reading) -> Reading | None:
        """A weighted sum is no witness against an integral that has a value of its own."""
        if reading.is_real or reading.is_open or not reading.integrates:
            return reading
        real = self.search.real(reading)
        return real if real and real.fails else None

    def _suspicion(self) -> Suspicion | None:
        closest = self._closest()
        if not closest or len(closest[0].foreign) > 2:
            return None
        best = closest[0]
        if self._is_imposed(best) or GUESSED in best.met or self._carries_slip(best):
            return None
        if not (best.link.symbols or best.is_open) and self._witnessed(best):
            return Suspicion(best, None) if self._trusts_values(best) else None
        if self.approximate:
            return None
        fullest = self.search.fullest(best)
        real = next((own for own in closest if own.is_real), best)
        candidates = [own for own in dict.fromkeys((best, fullest, real)) if own.fails]
        candidates = list(filter(self._is_comparable, candidates))
        # What mends a link still does with its names written out, so for a large one, one search will do.
        # The rules of probability do not, once `p(x)` has a formula and `p(x, y)` has none.
        is_twice = best.link.size > MAX_PROVED and fullest in candidates[1:] and not fullest.link.has(Joint)
        searched = [own for own in candidates if own is not best or not is_twice]
        stand_in, is_accounted = False, not (fullest.foreign or self.search.question.opening)
        for reading in searched:
            if repair := self._repair(reading):
                stand_in = True
                simplest = (
                    best
                    if best in candidates and self._is_mended(best, repair.side, repair.tree)
                    else reading
                )
                # A name cannot have been changed in the prose if the formulas account for all of them.
                is_typo = is_accounted or self._is_stray(repair)
                is_telling = repair.edit.telling or (repair.edit.renames and is_typo)
                if is_telling and self._is_telling(simplest, repair):
                    return Suspicion(simplest, repair)
        closed = [own for own in (best, fullest) if own.test and not own.foreign and self._is_plain(own)]
        return Suspicion(closed[0], None) if closed and (self._is_known(closed[0]) or not stand_in) else None

    def _is_stray(self, repair: Repair) -> bool:
        """Whether it replaces a letter inside a formula, that the section uses nowhere else."""
        old = repair.edit.old
        return repair.tree is not repair.edit.new and self.search.meaning.notation.uses[root(old)] == 1

    def _carries_slip(self, reading: Reading) -> bool:
        return any(own.rule.statement in self.context.faulted for own in reading.used) and not self._is_known(
            reading
        )

    def _is_imposed(self, reading: Reading) -> bool:
        """Whether it may be a condition, or rest on one."""
        link, question = reading.link, self.search.question
        if self._is_known(reading):
            return False
        if any(
            symbols <= link.symbols
            for line, symbols in self.context.constraints
            if line != question.statement.line
        ):
            return True
        if link.symbols and contains(link.left, nodes.Abs) != contains(link.right, nodes.Abs):
            return True
        return bool(link.symbols or reading.is_open) and any(map(is_numeric, reading.trees))

    def _trusts_values(self, reading: Reading) -> bool:
        """A name that is given several values, or that was given one far away, may have another here."""
        question = self.search.question
        here = question.statement
        if self._is_known(reading):
            return True
        are_values = all(own.rule.is_value for own in reading.used)
        if question.opening and (is_atom(reading.trees[0]) or not are_values):
            return False
        for topic, option in reading.replaced.items():
            told = option.rule.statement
            rivals = {own.rule.statement for own in topic.options if own.rule.direct} - {here}
            if told and (told.section != here.section or len(rivals) > 1 or not option.rule.direct):
                return False
        return True

    def _is_comparable(self, reading: Reading) -> bool:
        question = self.search.question
        if len(reading.foreign) > 2 or any(
            not own.is_Symbol or isinstance(own, nodes.Label) for own in reading.foreign
        ):
            return False
        if not question.opening or self._is_known(reading):
            return True
        # A first link may be a definition, or an equation to solve.
        here, subject = question.statement, reading.trees[0]
        told = [option.rule.statement for topic, option in reading.replaced.items() if topic.tree == subject]
        if any(own is None or own.section != here.section for own in told):
            return False
        if self._differentiates(reading):
            return self._is_derived(reading)
        if self._is_identity(reading):
            return True
        if is_atom(subject) and not told and not (reading.is_open or reading.used):
            return not reading.foreign and not reading.link.left.is_Symbol
        return len(reading.link.symbols) > 1 or len(here.signs) > 1 or reading.is_open or reading.integrates

    def _is_identity(self, reading: Reading) -> bool:
        """Whether it writes a known function, which cannot be defined, in terms of one that the text has."""
        subject, value = reading.trees
        if not (is_call(subject, *_TRANSCENDENTAL) and root(subject.arguments[0])):
            return False
        if reading.foreign or reading.is_open or not any(isinstance(own, Apply) for own in value.walk()):
            return False
        if "solving" in self.search.meaning.notation.speaks_of:
            return False
        # Where the two graphs cross, it may be an equation to solve.
        compare = self.search.bench.clock.compare
        return len({compare(*test.values) for test in reading.tried[0].tests(CROSSINGS)}) == 1

    def _differentiates(self, reading: Reading) -> bool:
        """Whether it opens a chain with the derivative of something that has a name."""
        subject = reading.trees[0]
        return self.search.question.opening and is_call(subject, "diff") and is_atom(differentiated(subject))

    def _is_derived(self, reading: Reading) -> bool:
        """Whether that derivative can only be meant to follow from a definition."""
        here, (subject, value) = self.search.question.statement, reading.trees
        function = differentiated(subject)
        rules = [own.rule for topic, own in reading.replaced.items() if topic.tree in (function, subject)]
        told = [rule.statement for rule in rules]
        if not told or any(not own or own.section != here.section or own.place > here.place for own in told):
            return False
        # With the function on both sides it may be a differential equation, of another function.
        if mentions(value, getattr(function, "head", function)):
            return False
        # So may two slopes be set equal.
        if any(is_call(own, "diff") and is_atom(differentiated(own)) for own in value.walk()):
            return False
        # In a total derivative, the prose may have tied the other variables to this one.
        if any(mark in written(subject.span) for mark in ("partial", "nabla", "∂", "∇")):
            return True
        if not isinstance(pattern := rules[0].pattern, Apply):
            return not reading.vanishing
        return reading.vanishing.isdisjoint(
            self.search.meaning.read(own, {}).expr for own in pattern.arguments
        )

    def _is_rescaled(self, reading: Reading) -> bool:
        """Whether a derivative lacks only a factor that is often left out, since it moves no zero."""
        if not self._differentiates(reading) or self._is_known(reading):
            return False
        subject, right = reading.trees
        assert isinstance(subject, Call)
        chain, speaks_of = self.search.question.statement, self.search.meaning.notation.speaks_of
        names = (own for tree in (right, *(own.tree for own in reading.used)) for own in tree.walk())
        scalars = [own for own in dict.fromkeys(names) if root(own) and not self._is_matrix(own)]
        is_zero = chain.result == (number(0, right),)
        factors = [number(2, right), *(own for own in scalars if is_zero or not mentions(subject, own))]
        if is_zero or "rescaled" in speaks_of:
            factors += [number(-1, right), *(operation("^", own, number(2, own)) for own in factors)]
        return any(
            self._is_mended(reading, 1, operation("*", own, right))
            for factor in factors
            for own in (factor, operation("inv", factor))
        )

    def _is_other_layout(self, reading: Reading) -> bool:
        """Books differ on whether a derivative has the shape of its variable, or of the transpose."""
        if not self._differentiates(reading) or reading.link.right.is_commutative:
            return False
        return self._is_mended(reading, 1, Call(reading.trees[1].span, "transpose", reading.trees[1:]))

    def _repair(self, reading: Reading) -> Repair | None:
        search, trial = self.search, reading.tried[0]

        def is_fixed(tree: Tree) -> bool:
            return trial.is_slow and isinstance(tree, Big)

        question, (left, right) = search.question, reading.trees
        sides = [0, 1] if question.statement in self.context.faulted else [1, 0]
        if question.opening and is_atom(left):
            told = (own.tree for topic, own in reading.replaced.items() if topic.tree == left)
            sides, left = [1], next(told, left)
        # A first link with a symbol on one side only is a definition, unless that symbol is the slip.
        symbols_only = question.opening and bool(reading.foreign) and not self._is_known(reading)
        try:
            holds = partial(self._is_mended, reading)
            return mend((left, right), sides, holds, self._is_matrix, is_fixed, symbols_only)
        except OutOfTime:
            if not self._is_known(reading):
                raise
            search.bench.clock.extend()
            return None

    def _is_telling(self, reading: Reading, repair: Repair) -> bool:
        """Sides that are the same but for one edit may well be two different things, set equal."""
        if self._is_known(reading):
            return True
        if self._is_excused(repair.edit) or self._is_customary(repair.edit):
            return False
        question, link = self.search.question, self.search.edited(reading, repair.side, repair.tree).link
        edit, notation = repair.edit, self.search.meaning.notation
        if edit.renames and self._is_matrix(edit.old) != self._is_matrix(edit.new):
            return False
        # Authors drop a condition without a word, but hardly write `m_1` for `m_2` on purpose.
        is_kin = edit.renames and root(edit.old) == root(edit.new) and not notation.independent
        if not (is_kin and (reading.used or not question.opening)) and self._needs_independence(reading):
            return False
        if not (question.opening or (reading.is_open and repair.edit.renames)):
            return True
        is_long = len(list(reading.trees[1].walk())) >= LONG
        is_long = is_long and question.statement in self.context.proving
        return is_long or evaluated(link.left) != evaluated(link.right) or _is_law(reading, repair)

    def _is_customary(self, edit: Edit) -> bool:
        """Whether authors mean such a difference: `n - 1` for `n` in another estimate, one member of a sample
        for all, or a likelihood for the posterior under a flat prior."""
        question, (old, new) = self.search.question, (edit.old, edit.new)
        if edit.shifts:
            is_name = isinstance(question.left[0], Name | Index) or is_operation(question.left[0], "^")
            return question.opening and is_name and question.statement not in self.context.proving
        if edit.renames and isinstance(old, Index) and root(old) == root(new):
            indices = self.search.meaning.notation.split(old)[1]
            return any(isinstance(own, Name) for own in indices) and not isinstance(
                getattr(new, "indices", [None])[-1], Name
            )
        return question.sign != "=" and isinstance(old, Apply) and isinstance(new, Apply)

    def _is_excused(self, edit: Edit) -> bool:
        """A power or a transpose makes no difference to some matrices, nor a power to 0 and 1."""
        speaks_of = self.search.meaning.notation.speaks_of
        old, new = (own.operands[0] if is_operation(own, "^") else own for own in (edit.old, edit.new))
        is_reordered = is_operation(old, "*") and set(old.children()) == set(new.children())
        is_changed = old == new or is_call(old, "transpose") or is_call(new, "transpose")
        if "special matrices" in speaks_of and (is_reordered or (is_changed and self._is_matrix(old))):
            return True
        return old == new and "binary" in speaks_of and letter(old) in "xyzXYZtI"

    def _is_plain(self, reading: Reading) -> bool:
        """Whether it is a step of plain algebra, in symbols that hide no condition."""
        if self._is_known(reading):
            return True
        question = self.search.question
        # A short link in one symbol may be an equation to solve.
        is_equation = len(reading.link.symbols) == 1 and reading.link.size < 12
        if is_equation or (question.opening and len(question.statement.signs) == 1):
            return False
        if reading.is_open or reading.link.has((nodes.Array, nodes.Element, Slope)) or reading.integrates:
            return False
        elsewhere = any(
            own.rule.statement is None
            or own.rule.statement.section != question.statement.section
            or own.rule.is_value
            for own in reading.used
        )
        is_restated = question.opening and (reading.used or is_atom(reading.trees[0]))
        return not (elsewhere or is_restated or any(":" in own.name for own in reading.link.symbols))

    # That it cannot be told

    def _needs_independence(self, reading: Reading) -> bool:
        tests = list(reading.trial(independent=True).tests(2)) if reading.link.has(Joint) else []
        return bool(tests) and all(test.holds for test in tests)

    def doubt(self) -> Finding:
        closest, shown = self._closest(), self.search.meaning.shown
        if not closest:
            plain = min(self.search.tried, key=lambda own: own.rank)
            return Finding("unchecked", plain.fault.message if plain.fault else plain.tried[0].obstacle)
        best = closest[0]
        if not self.search.question.opening and self._needs_independence(best):
            if self.search.meaning.notation.independent:
                return Finding("agrees", "it holds for independent variables, which the text speaks of")
            return Finding("unchecked", "it holds only if some variables are independent")
        if self.approximate:
            return Finding("unchecked", "it is an approximation")
        if any(map(is_numeric, best.trees)) and not all(map(is_numeric, best.trees)) and not best.is_open:
            return Finding("assumed", "a condition that is imposed")
        if names := sorted({shown.get(own, "a probability") for own in best.foreign}):
            verb = "stands" if len(names) == 1 else "stand"
            return Finding(
                "unchecked", f"{either(names[:4], 'and')} {verb} on one side only, and no formula says why"
            )
        return Finding(
            "unchecked", "it does not hold in general, but may rest on something that the prose says"
        )


def _is_law(reading: Reading, repair: Repair) -> bool:
    """Whether it relates enough probabilities or moments to be meant as a rule of probability."""
    trees = repair.tree, reading.trees[1 - repair.side]
    ours, theirs = ({own for own in tree.walk() if isinstance(own, Apply)} for tree in trees)
    return not reading.used and len(ours | theirs) > 1 + repair.edit.renames and ours != theirs

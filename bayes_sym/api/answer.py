"""The answer to one query. Nothing is converted or printed until it is asked for."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from sympy import Expr, Symbol

from bayes_sym.algebra.nodes import Label
from bayes_sym.algebra.traversal import free, is_open
from bayes_sym.api.limits import within_limits
from bayes_sym.inference.steps import Phrase
from bayes_sym.numeric.evaluate import exact, holds
from bayes_sym.numeric.export import to_sympy
from bayes_sym.numeric.values import read_values
from bayes_sym.queries.result import Result
from bayes_sym.render import answers, formats
from bayes_sym.render.decimals import decimal
from bayes_sym.render.editing import Editor
from bayes_sym.render.formula import latex, text
from bayes_sym.render.report import Options, Report
from bayes_sym.syntax.names import normalise
from bayes_sym.syntax.source import BayesSymError, did_you_mean


class Line(NamedTuple):
    """One step of a derivation. With no left side, it continues the line above."""

    left: str
    relation: str
    right: str
    reason: str
    latex: str

    def __str__(self) -> str:
        return f"{self.left} {self.relation} {self.right}    {self.reason}".strip()


_RELATIONS = {"=": ("=", "="), "propto": ("∝", r"\propto"), "iff": ("⇔", r"\iff")}


class Answer:
    def __init__(self, result: Result) -> None:
        self.result = result

    @property
    def query(self) -> str:
        return self.result.text

    @property
    def _formula(self) -> Expr:
        return self.result.derivation.formula

    @cached_property
    def expr(self) -> Any:
        """The formula, as a SymPy object."""
        return self._formula if getattr(self._formula, "is_Rational", False) else _exported(self._formula)

    @property
    def family(self) -> str | None:
        return answers.family(self._formula)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The family's parameters by name, as SymPy objects."""
        return {name: _exported(value) for name, value in answers.parameters(self._formula).items()}

    @property
    def closed_form(self) -> bool:
        """False when an integral or an infinite sum is left in the formula."""
        return not is_open(self._formula)

    @property
    def conditions(self) -> list[str]:
        """What the formula needs beyond what the model says."""
        return list(map(self._text, self.result.derivation.needs))

    @property
    def notes(self) -> list[str]:
        return [*self.result.graph.notes, *map(self._words, self.result.notes)]

    @cached_property
    @within_limits()
    def steps(self) -> list[Line]:
        lines = []
        for step in Editor(self.result.graph).edit(self.result.derivation.steps):
            sign, command = _RELATIONS[step.relation]
            sides = [step.left, step.right]
            left, right = ("" if side is None else self._text(side) for side in sides)
            typeset = f" {command} ".join(
                "" if side is None else latex(side, self.result.graph) for side in sides
            )
            lines.append(Line(left, sign, right, self._words(step.reason), typeset.strip()))
        return lines

    @property
    def fraction(self) -> Fraction:
        return self._fraction(self._formula)

    @property
    def table(self) -> dict[Any, Fraction]:
        """The probability of each value. A key is a label's text or a number, or a tuple of them."""
        if (found := answers.outcomes(self._formula)) is None:
            raise BayesSymError(
                f"{self.query} is not a table", hint="ask for finite variables, as in p(x | y = 1)"
            )

        def key(values: tuple[Expr, ...]) -> Any:
            parts = tuple(v.name if isinstance(v, Label) else int(v) if v.is_Integer else v for v in values)
            return parts if len(parts) > 1 else parts[0]

        return {key(values): self._fraction(mass) for values, mass in found.values.items()}

    def _fraction(self, formula: Expr) -> Fraction:
        value = None if free(formula) else formula if formula.is_Rational else exact(formula)
        if value is None or not getattr(value, "is_Rational", False):
            raise BayesSymError(f"{self.query} is not a fraction", hint="use .expr, or give values with .at")
        return Fraction(int(value.p), int(value.q))

    def decimal(self, digits: int = 6) -> str | None:
        """To so many significant digits. None unless the answer is one number."""
        return decimal(self._formula, Options(digits=digits).digits or digits)

    @within_limits()
    def at(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> Any:
        """The formula's exact value. Sizes follow from the lengths of lists."""
        graph, derivation = self.result.graph, self.result.derivation
        known = read_values(self._by_symbol({**(values or {}), **more}), graph.axes, graph.labels)
        reasons = {
            "the model needs {}": graph.conditions,
            "the answer holds only if {}": derivation.needs,
            "what is given must have a positive probability, which needs {}": derivation.presumes,
        }
        for reason, conditions in reasons.items():
            for condition in conditions:
                if holds(condition, known) is False:
                    raise BayesSymError(f"these values do not fit: {reason.format(self._text(condition))}")
        return exact(self._formula, known)

    def _by_symbol(self, values: Mapping[Any, Any]) -> dict[Symbol, Any]:
        graph = self.result.graph
        own = {symbol.name: symbol for part in (self.result.query, self._formula) for symbol in free(part)}
        names = {**graph.names, **own}
        found = {}
        for written, value in values.items():
            name = str(written) if str(written) in names else normalise(str(written))
            if name not in names:
                raise BayesSymError(f"the model has no name {written}", hint=did_you_mean(name, names))
            if names[name].is_Symbol and names[name].name == name:  # else `let` has settled it
                if names[name] in found:
                    raise BayesSymError(f"{name} is given twice, in two spellings")
                found[names[name]] = value
        return found

    @within_limits()
    def render(self, format: str = "text", **options: Any) -> str:
        """In any format of the command line. The options are those of `render.report.Options`."""
        return formats.write(
            format, Report(self.result.graph, [self.result], Options(**options), title=self.query)
        )

    def latex(self, *, standalone: bool = False, **options: Any) -> str:
        """The derivation: a fragment that needs amsmath and amssymb, or a whole document."""
        return self.render("latex", standalone=standalone, **options)

    def __str__(self) -> str:
        return self.render(abridged=True).rstrip()

    def __repr__(self) -> str:
        return self.render(steps=False, abridged=True).rstrip()

    def _repr_html_(self) -> str:
        return self.render("html", standalone=False, abridged=True)

    def _repr_latex_(self) -> str:
        """For a notebook that is exported to PDF."""
        return self.latex(abridged=True)

    def _text(self, formula: Expr) -> str:
        return text(formula, self.result.graph)

    def _words(self, phrase: Phrase | None) -> str:
        return phrase.format(str, self._text) if phrase else ""


@within_limits()
def _exported(formula: Expr) -> Any:
    return to_sympy(formula)

"""A report as blocks: the model, then each query with its steps and its answer."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr

from bayes_sym.algebra.nodes import FALSE, TRUE, Applied, Condition, Named
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.inference.steps import Phrase, Step
from bayes_sym.queries.result import Result
from bayes_sym.render import answers
from bayes_sym.render.blocks import Block, Digits, Equation, Equations, Heading, Paragraph, Table, listed
from bayes_sym.render.decimals import approximate, is_huge
from bayes_sym.render.formula import plain
from bayes_sym.render.formula.notation import Notation
from bayes_sym.render.formula.printer import Printer
from bayes_sym.render.preamble import preamble
from bayes_sym.render.report import Options, Report

DIGITS = 4


def page(report: Report, notation: Notation) -> Iterator[tuple[Block, Printer]]:
    """Each block with the printer for its formulas."""
    printer = Printer(notation, report.graph)
    if report.options.steps and (blocks := preamble(report.graph)):
        yield from ((block, printer) for block in (Heading(Phrase("Model")), *blocks))
    yield from (
        (Paragraph(Phrase("Note: " + note.replace("{}", "{ }"))), printer) for note in report.graph.notes
    )
    for result in report.results:
        printer = Printer(notation, result.graph, _focus(result))
        yield from ((block, printer) for block in _section(result, report.options))
    yield from ((picture, printer) for picture in report.pictures)


def _focus(result: Result) -> set[Expr]:
    """The variables that are not observed."""
    conditions = [part.args[2] for part in walk(result.query) if isinstance(part, Applied)]
    variables = result.graph.variables
    observed = frozenset().union(*map(free, conditions))
    if not observed:  # in a marginal, a whole plate is data
        observed = frozenset(s for s in free(result.query) if s in variables and variables[s].plates)
    return variables.keys() - observed


def _section(result: Result, options: Options) -> Iterator[Block]:
    derivation, digits = result.derivation, options.digits or DIGITS
    formula, table = derivation.formula, answers.outcomes(derivation.formula)
    steps = list(derivation.steps) if options.steps else []
    if options.steps:
        yield Heading(Phrase("{}", result.query))
    reason = _take_conclusion(steps, result)
    defined = {answers.stem(step.left) for step in steps if isinstance(step.left, Named)}
    shown = [formula, *derivation.needs, *(step.right for step in steps)]
    definitions = [
        Step(n, "=", n.definition) for n in answers.abbreviations(*shown) if answers.stem(n) not in defined
    ]
    if table:
        rows = [[*values, mass, approximate(mass, digits)] for values, mass in table.values.items()]
        yield from [Equations(steps + definitions)] * bool(steps or definitions)
        yield Table([*table.variables, result.query, None], rows)
    elif formula in (TRUE, FALSE):
        yield from [Equations(steps + definitions)] * bool(steps or definitions)
        yield Paragraph(Phrase("{} is {}.", result.query, formula))
    else:
        relation = "iff" if isinstance(formula, Condition) else "="
        name = answers.family(formula)
        reason = Phrase(f"a {name} distribution") if name else reason
        answer = Equation(result.query, relation, formula, reason, approximate(formula, digits))
        yield Equations([*steps, answer, *definitions])
    if not options.abridged:
        numbers = table.values.values() if table else [formula]
        yield from (Digits(plain(number)) for number in numbers if _is_abridged(number))
    yield from listed("This holds if", derivation.needs, " and ")
    yield from (Paragraph(Phrase(f"Note: {note.template}", *note.formulas)) for note in derivation.notes)


def _take_conclusion(steps: list[Step], result: Result) -> Phrase | None:
    """Take off a last step that states the answer, which has a line of its own. Its reason is returned."""
    if (
        not steps
        or steps[-1].right != result.derivation.formula
        or steps[-1].left not in (None, result.query)
    ):
        return None
    return steps.pop().reason


def _is_abridged(formula: Expr) -> bool:
    return any(part.is_Rational and is_huge(part) for part in walk(formula))

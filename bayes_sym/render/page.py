"""A report as blocks: the model, then each query with its steps and its answer."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr

from bayes_sym.algebra.nodes import FALSE, TRUE, Applied, Named
from bayes_sym.algebra.traversal import free, walk
from bayes_sym.inference.steps import Phrase, Step
from bayes_sym.queries.result import Result
from bayes_sym.render import answers
from bayes_sym.render.alignment import align
from bayes_sym.render.blocks import Block, Digits, Equation, Equations, Heading, Paragraph, Table, listed
from bayes_sym.render.decimals import approximate, is_huge
from bayes_sym.render.formula import plain
from bayes_sym.render.formula.notation import Notation
from bayes_sym.render.formula.printer import Printer
from bayes_sym.render.preamble import abbreviations, differences, preamble, spelled
from bayes_sym.render.report import Report

DIGITS = 4


def page(report: Report, notation: Notation) -> Iterator[tuple[Block, Printer]]:
    """Each block with the printer for its formulas."""
    capital = any(_writes_capital(result) for result in report.results)
    parts = [(_opening(report), Printer(notation, report.graph, capital=capital))]
    for result in report.results:
        printer = Printer(notation, result.graph, _focus(result), capital)
        parts.append((_section(result, report), printer))
    for blocks, printer in (*parts, (report.pictures, parts[0][1])):
        for block in blocks:
            placed = align(block.rows, printer) if isinstance(block, Equations) else [block]
            yield from ((own, printer) for own in placed)


def _writes_capital(result: Result) -> bool:
    return any(isinstance(part, Applied) and part.name == "P" for part in walk(result.query))


def _opening(report: Report) -> Iterator[Block]:
    if report.options.steps and (blocks := preamble(report.graph)):
        yield from (Heading(Phrase("Model")), *blocks)
    yield from (_remark(Phrase(note.replace("{}", "{ }"))) for note in report.graph.notes)


def _remark(note: Phrase) -> Paragraph:
    return Paragraph(Phrase(f"Note: {note.template.rstrip('.')}.", *note.formulas))


def _focus(result: Result) -> set[Expr]:
    """The variables that are not observed."""
    conditions = [part.args[2] for part in walk(result.query) if isinstance(part, Applied)]
    variables = result.graph.variables
    observed = frozenset().union(*map(free, conditions))
    if not observed:  # in a marginal, a whole plate is data
        observed = frozenset(s for s in free(result.query) if s in variables and variables[s].plates)
    return variables.keys() - observed


def _section(result: Result, report: Report) -> Iterator[Block]:
    derivation, options = result.derivation, report.options
    formula, table = derivation.formula, answers.outcomes(derivation.formula)
    digits, notes = options.digits or DIGITS, list(derivation.notes)
    steps = list(derivation.steps) if options.steps else []
    if options.steps:
        yield Heading(Phrase("{}", result.query))
    yield from listed("With", differences(result.graph, report.graph))
    reason = _take_conclusion(steps, result)
    defined = {answers.stem(step.left) for step in steps if isinstance(step.left, Named)}
    defined |= {answers.stem(named) for named in abbreviations(result.graph) if options.steps}
    shown = [formula, *derivation.needs, *(step.right for step in steps)]
    definitions = [
        Step(n, "=", n.definition) for n in answers.abbreviations(*shown) if answers.stem(n) not in defined
    ]
    if table:
        rows = [[*values, mass, approximate(mass, digits)] for values, mass in table.values.items()]
        yield from (Equations(steps + definitions), Table([*table.variables, result.query, None], rows))
    elif formula in (TRUE, FALSE):
        why = notes.pop(0) if notes else Phrase("")
        verdict = Phrase(
            "{} is {}" + ": " * bool(why.template) + why.template + ".", result.query, formula, *why.formulas
        )
        yield from (Equations(steps + definitions), Paragraph(verdict))
    else:
        name = answers.family(formula)
        reason = Phrase(f"{spelled(name)} distribution") if name else reason
        answer = Equation(result.query, "=", formula, reason, approximate(formula, digits))
        yield Equations([*steps, answer, *definitions])
    if not options.abridged:
        numbers = table.values.values() if table else [formula]
        yield from (Digits(plain(number)) for number in numbers if _is_abridged(number))
    yield from listed("This holds if", derivation.needs, " and ")
    yield from map(_remark, notes)


def _take_conclusion(steps: list[Step], result: Result) -> Phrase | None:
    """Take off a last step that states the answer, which has a line of its own. Its reason is returned."""
    subject = next((step.left for step in reversed(steps) if step.left is not None), None)
    is_answer = subject == result.query and steps[-1].right == result.derivation.formula
    return steps.pop().reason if is_answer else None


def _is_abridged(formula: Expr) -> bool:
    return any(part.is_Rational and is_huge(part) for part in walk(formula))

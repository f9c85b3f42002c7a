"""A report as blocks: the model, then each query with its steps and its answer."""

from collections.abc import Iterator

from sympy import Expr

from bayes_sym.algebra.logic import conjunction
from bayes_sym.algebra.nodes import FALSE, TRUE, Applied, Equal, Named, Root
from bayes_sym.algebra.traversal import free, size, walk
from bayes_sym.families.family import Distribution, Family
from bayes_sym.inference.steps import Phrase, Step
from bayes_sym.queries.reading import DECISIONS
from bayes_sym.queries.result import Result
from bayes_sym.render import answers
from bayes_sym.render.alignment import align
from bayes_sym.render.blocks import Block, Digits, Equation, Equations, Heading, Paragraph, Table, listed
from bayes_sym.render.decimals import approximate, is_huge
from bayes_sym.render.editing import Editor, is_definition
from bayes_sym.render.formula import plain
from bayes_sym.render.formula.notation import Notation
from bayes_sym.render.formula.printer import Printer
from bayes_sym.render.preamble import differences, family_name, preamble
from bayes_sym.render.report import Report

DIGITS = 4
MAX_CELL = 30
"""Formulas beyond this size are laid out as cases, which can break across lines, and not in a table."""


def page(report: Report, notation: Notation) -> Iterator[tuple[Block, Printer]]:
    """Each block with the printer for its formulas."""
    capital = any(_writes_capital(result) for result in report.results)
    editor = Editor(report.graph, report.options.steps)
    densities = (variable.density for variable in report.graph.variables.values() if variable.density)
    families = {part.family for own in densities for part in walk(own) if isinstance(part, Distribution)}
    parts = [(_opening(report), Printer(notation, report.graph, capital=capital))]
    for result in report.results:
        printer = Printer(notation, result.graph, _focus(result), capital)
        parts.append((_section(result, report, editor, families), printer))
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
    """The variables that are not observed or, in a decision, the features."""
    if isinstance(result.query, Applied) and result.query.name in DECISIONS:
        return set(free(result.query.args[2]))
    conditions = [part.args[2] for part in walk(result.query) if isinstance(part, Applied)]
    variables = result.graph.variables
    observed = frozenset().union(*map(free, conditions))
    if not observed:  # in a marginal, a whole plate is data
        observed = frozenset(s for s in free(result.query) if s in variables and variables[s].plates)
    return variables.keys() - observed


def _section(result: Result, report: Report, editor: Editor, families: set[Family]) -> Iterator[Block]:
    derivation, options = result.derivation, report.options
    formula, digits, notes = (
        editor.named(derivation.formula),
        options.digits or DIGITS,
        list(result.notes),
    )
    if options.steps:
        yield Heading(Phrase("{}", result.query))
    yield from listed("With", differences(result.graph, report.graph))
    steps = editor.edit(derivation.steps if options.steps else [], [formula, *derivation.needs])
    table = answers.outcomes(formula)
    if table and all(size(mass) <= MAX_CELL for mass in table.values.values()):
        yield from _tabulated(steps, result.query, table, digits)
    elif formula in (TRUE, FALSE):
        stated = steps.pop().reason if steps and steps[-1].right == formula else None
        why = stated or (notes.pop(0) if notes else Phrase(""))
        template = "{} is {}" + ": " * bool(why.template) + why.template + "."
        yield from (Equations(steps), Paragraph(Phrase(template, result.query, formula, *why.formulas)))
    else:
        yield Equations(_concluded(steps, result.query, formula, digits))
    yield from () if options.abridged else _in_full(formula, table)
    yield from listed("This holds if", [conjunction(*derivation.needs)] * bool(derivation.needs))
    yield from _new_family(formula, families) if options.steps else ()
    yield from map(_remark, notes)


def _tabulated(steps: list[Step], query: Expr, table: answers.Outcomes, digits: int) -> Iterator[Block]:
    """Without the steps that only say what the table does."""
    if (
        steps
        and answers.outcomes(steps[-1].right) == table
        and (steps[-1].left is not None or not steps[-1].reason)
    ):
        steps = steps[:-1]
    if not all(step.left is not None and step.right in table.values.values() for step in steps):
        yield Equations(steps)
    rows = [
        [*values, mass, None if _is_abridged(mass) else approximate(mass, digits)]
        for values, mass in table.values.items()
    ]
    yield Table([*table.variables, query, None], rows)


def _in_full(formula: Expr, table: answers.Outcomes | None) -> Iterator[Block]:
    """The numbers that are too long to typeset."""
    if table is None:
        yield from [Digits(plain(formula))] if _is_abridged(formula) else []
        return
    for values, mass in table.values.items():
        if _is_abridged(mass):
            yield Digits(
                f"{plain(mass)} for {plain(conjunction(*map(Equal, table.variables, values, strict=True)))}"
            )


def _concluded(steps: list[Step], query: Expr, formula: Expr, digits: int) -> list[Step]:
    """With the query and its answer as the last step. Only definitions follow it."""
    reason = Phrase(family_name(formula.family)) if isinstance(formula, Distribution) else None
    kept, after = list(steps), list[Step]()
    while kept and (is_definition(kept[-1]) or _states(kept[-1], formula)):
        if is_definition(step := kept.pop()):
            after.insert(0, step)
        elif reason := step.reason:
            break
    answer = Equation(query, "=", formula, reason, approximate(formula, digits))
    return [_with_decimal(step, digits) for step in (*kept, answer, *after)]


def _with_decimal(step: Step, digits: int) -> Step:
    is_root = isinstance(step.right, Root) and isinstance(step.left, Named)
    return Equation(**vars(step), decimal=approximate(step.right, digits)) if is_root else step


def _states(step: Step, formula: Expr) -> bool:
    """A step about every member of a plate states the answer about one, if their indices are spelt alike."""
    is_alike = isinstance(formula, Distribution) and plain(step.right) == plain(formula)
    return step.relation == "=" and (step.right == formula or is_alike)


def _new_family(formula: Expr, explained: set[Family]) -> Iterator[Block]:
    """What the arguments are, for a family that books write in several ways."""
    family = formula.family if isinstance(formula, Distribution) else None
    if family and family not in explained and (family.alternatives or family.named):
        explained.add(family)
        yield Paragraph(Phrase(f"{family.notation} stands for {family_name(family)}."))


def _is_abridged(formula: Expr) -> bool:
    return any(part.is_Rational and is_huge(part) for part in walk(formula))

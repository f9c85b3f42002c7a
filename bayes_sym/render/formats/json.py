"""JSON. Numbers are strings, so that no reader rounds them."""

import json
from typing import Any

from sympy import Expr

from bayes_sym.algebra.nodes import Named
from bayes_sym.algebra.traversal import is_open, unfold
from bayes_sym.inference.steps import Step
from bayes_sym.queries.result import Result
from bayes_sym.render import answers
from bayes_sym.render.decimals import FLOAT_DIGITS, decimal
from bayes_sym.render.editing import Editor
from bayes_sym.render.formula import latex, plain, text, unquoted
from bayes_sym.render.report import Options, Report


def write(report: Report) -> str:
    found = [_answer(result, report.options) for result in report.results]
    return json.dumps({"answers": found}, ensure_ascii=False, indent=2) + "\n"


def _answer(result: Result, options: Options) -> dict[str, Any]:
    graph, derivation, digits = result.graph, result.derivation, options.digits or FLOAT_DIGITS
    formula = derivation.formula
    answer = {
        "query": result.text,
        "exact": plain(formula, graph),
        "latex": latex(unfold(formula, Named), graph),
        "decimal": _decimals(formula, digits),
        "family": answers.family(formula),
        "parameters": {name: plain(value, graph) for name, value in answers.parameters(formula).items()},
        "closed_form": not is_open(formula),
        "conditions": [plain(condition, graph) for condition in derivation.needs],
        "notes": [
            *graph.notes,
            *(note.format(str, lambda part: text(part, graph)) for note in result.notes),
        ],
    }
    if table := answers.outcomes(formula):
        names = list(map(plain, table.variables))
        answer["table"] = [
            {
                "values": dict(zip(names, map(unquoted, values), strict=True)),
                "exact": plain(mass, graph),
                "decimal": decimal(mass, digits),
            }
            for values, mass in table.values.items()
        ]
    if options.steps:
        answer["steps"] = [_step(step, result) for step in Editor(graph).edit(derivation.steps)]
    return answer


def _decimals(value: Expr | list[Any], digits: int) -> object:
    items = value if isinstance(value, list) else answers.entries(value)
    return decimal(value, digits) if items is None else [_decimals(item, digits) for item in items]


def _step(step: Step, result: Result) -> dict[str, str | None]:
    graph = result.graph
    return {
        "left": None if step.left is None else latex(step.left, graph),
        "relation": step.relation,
        "right": latex(step.right, graph),
        "reason": step.reason.format(str, lambda part: text(part, graph)) if step.reason else None,
    }

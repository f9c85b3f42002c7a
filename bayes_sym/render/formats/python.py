"""A standalone NumPy and SciPy function for each answer."""

import re
from collections.abc import Iterator

from sympy import Expr, Symbol

from bayes_sym.algebra.nodes import Applied, Array, Named
from bayes_sym.algebra.traversal import contains, free, is_open, rewrite
from bayes_sym.model.graph import Graph
from bayes_sym.queries.result import Result
from bayes_sym.render import answers
from bayes_sym.render.code import HELPERS, Code, Identifiers, tidied
from bayes_sym.render.formula import plain
from bayes_sym.render.report import Report
from bayes_sym.syntax.source import BayesSymError

_HEADER = '''"""Derived by bayes_sym. Whatever could overflow is worked in logs."""

import functools

import numpy as np
from scipy import special'''


def write(report: Report) -> str:
    names = Identifiers()
    functions = [function for result in report.results for function in _functions(result, names)]
    helpers = [source for name, source in HELPERS.items() if any(f"{name}(" in text for text in functions)]
    return "\n\n\n".join([_HEADER, *helpers, *functions]) + "\n"


def _functions(result: Result, names: Identifiers) -> Iterator[str]:
    """A density or probability has a function for its logarithm too."""
    formula, graph = result.derivation.formula, result.graph
    if contains(formula, Applied) or is_open(formula):
        message = f"{result.text} has no closed form, so it cannot be a standalone function"
        raise BayesSymError(message, hint="evaluate it with Answer.at, or give values with --set")
    name = names.fresh(re.sub(r"\W+", "_", result.text.replace("|", " given ")).strip("_"))
    code = Code(Identifiers(names.taken))
    used = free(formula).union(*map(free, result.derivation.needs))
    sizes = _sizes(graph, used)
    code.integers.update(sizes)
    symbols = sorted(used - sizes.keys(), key=lambda symbol: (symbol not in graph.variables, symbol.name))
    arguments = ", ".join(map(code.value, symbols))
    lines = [
        f"{code.value(symbol)} = {array}" for symbol in symbols if (array := _array(graph, symbol, code))
    ]
    for size, (symbol, axis, offset) in sizes.items():
        lines.append(
            f"{code.value(size)} = {code.value(symbol)}.shape[{axis}]" + f" + {offset}" * bool(offset)
        )
    for condition in result.derivation.needs:
        lines += [
            f"if not ({code.value(condition)}):",
            f"    raise ValueError({'needs ' + plain(condition)!r})",
        ]
    formula = _with_locals(formula, code, lines)

    whole = [repr(code.value(symbol)) for symbol in symbols if symbol in graph.axes]
    decorator = f"@elementwise({', '.join(whole)})\n" * (
        answers.is_number(formula) and len(whole) < len(symbols)
    )

    def function(name: str, meaning: str, *body: str) -> str:
        return tidied("\n    ".join([f"def {name}({arguments}):", repr(meaning), *body]))

    if isinstance(result.query, Applied) and result.query.name in ("p", "P"):
        logarithm = names.fresh(f"log_{name}")
        yield decorator + function(logarithm, f"log {result.text}", *lines, f"return {code.log(formula)}")
        yield function(name, result.text, f"return np.exp({logarithm}({arguments}))")
    else:
        yield decorator + function(name, result.text, *lines, f"return {code.result(formula)}")


def _sizes(graph: Graph, used: frozenset[Symbol]) -> dict[Symbol, tuple[Symbol, int, int]]:
    """The sizes that follow from the shape of an argument: its axis, and what to add to the length."""
    found: dict[Symbol, tuple[Symbol, int, int]] = {}
    for symbol, axes in graph.axes.items():
        for axis, (low, high) in enumerate(axes):
            if symbol in used and high.is_Symbol and low.is_Integer:
                found.setdefault(high, (symbol, axis, int(low) - 1))
    return found


def _array(graph: Graph, symbol: Symbol, code: Code) -> str | None:
    """The code that makes an argument an array. A vector becomes a column."""
    if symbol not in graph.axes:
        return None
    variable = graph.variables.get(symbol)
    is_text = variable is not None and any(value.is_Symbol for value in variable.values or ())
    is_vector = isinstance(symbol, Array) and symbol.shape[1] == 1
    code.starts[symbol] = [low for low, _ in graph.axes[symbol]]
    return f"np.asarray({code.value(symbol)}, {'object' if is_text else 'float'})" + "[..., None]" * is_vector


def _with_locals(formula: Expr, code: Code, lines: list[str]) -> Expr:
    """Each abbreviation of the whole formula becomes a local variable. The others are written out."""
    outside = free(formula)

    def rule(part: Expr) -> Expr:
        if not isinstance(part, Named):
            return part
        if (
            not part.args[0].is_Symbol
            or not free(part) <= outside | local.keys()
            or code.is_scaled(part.definition)
        ):
            return part.definition
        for symbol, named in local.items():
            if named == part:
                return symbol
        name = code.names.fresh(part.args[0].name)
        symbol = Array(name, *part.shape) if part.shape else Symbol(name)
        local[symbol], code.names.known[symbol] = part, name
        lines.append(f"{name} = {code.value(part.definition)}")
        return symbol

    local: dict[Symbol, Expr] = {}
    return rewrite(formula, rule)

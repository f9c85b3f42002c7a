"""What can be read off an answer's formula."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sympy import Expr, Tuple

from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import (
    Cases,
    Condition,
    Element,
    Equal,
    Explicit,
    Inverse,
    Label,
    Named,
    Points,
    owner,
    shape,
)
from bayes_sym.algebra.traversal import contains, free
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.numeric.evaluate import by_entry


class Outcomes(NamedTuple):
    """An answer for each value of some finite variables."""

    variables: tuple[Expr, ...]
    values: dict[tuple[Expr, ...], Expr]


def outcomes(formula: Expr) -> Outcomes | None:
    if isinstance(formula, Tabulated):
        return Outcomes(
            _parts(formula.point), {_parts(value): mass for value, mass in formula.masses.items()}
        )
    if not isinstance(formula, Cases) or len(formula.pieces) < 2:
        return None
    variables: tuple[Expr, ...] = ()
    values = {}
    for condition, value in formula.pieces:
        tests = conjuncts(condition)
        if not tests or not all(map(_gives_value, tests)):
            return None
        setting = dict(test.args for test in tests)
        variables = variables or tuple(setting)
        if setting.keys() != set(variables):
            return None
        values[tuple(map(setting.__getitem__, variables))] = value
    return Outcomes(variables, values)


def _parts(expr: Expr) -> tuple[Expr, ...]:
    return tuple(expr) if isinstance(expr, Tuple) else (expr,)


def _gives_value(test: Expr) -> bool:
    if not isinstance(test, Equal):
        return False
    variable, value = test.args
    is_variable = isinstance(variable, Element) or (variable.is_Symbol and not isinstance(variable, Label))
    return is_variable and not free(value)


def listed(formula: Expr) -> Expr:
    """A matrix of numbers that was left as a formula, entry by entry. Anything else stays as it is."""
    is_held = isinstance(formula, Expr) and not isinstance(formula, Explicit) and contains(formula, Inverse)
    sides = shape(formula) if is_held and not free(formula) else None
    return by_entry(formula, *map(int, sides)) if sides else formula


def entries(formula: Expr) -> list[Any] | None:
    """The members of a list, set or matrix. A matrix's are its rows, as lists."""
    if isinstance(formula := listed(formula), Explicit):
        return [row[0] if len(row) == 1 else list(row) for row in formula.args]
    return list(formula.args) if isinstance(formula, (Tuple, Points)) else None


def is_number(formula: Expr) -> bool:
    """Whether its value is one number, and not a matrix, set, label or truth."""
    if isinstance(formula, Cases):
        return all(is_number(value) for _, value in formula.pieces)
    return (
        isinstance(formula, Expr)
        and formula.is_commutative
        and not isinstance(formula, (Label, Condition, Points))
    )


def parameters(formula: Expr) -> dict[str, Expr]:
    return formula.arguments if isinstance(formula, Distribution) else {}


def family(formula: Expr) -> str | None:
    if isinstance(formula, Tabulated):
        return "Categorical"
    return formula.family.name if isinstance(formula, Distribution) else None


def abbreviations(*formulas: Expr) -> list[Named]:
    """One for each name, after those that its own definition uses."""
    seen: set[Expr] = set()

    def visit(part: Expr) -> Iterator[Named]:
        if part.args and part not in seen:
            seen.add(part)
            for argument in part.args:
                yield from visit(argument)
            if isinstance(part, Named):
                yield part

    found: dict[Expr, Named] = {}
    for formula in formulas:
        for named in visit(formula):
            found.setdefault(stem(named), named)
    return list(found.values())


def stem(named: Named) -> Expr:
    """An abbreviation's name, without its indices."""
    name = named.args[0]
    return owner(name)

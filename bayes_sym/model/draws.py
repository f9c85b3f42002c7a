"""From the statements that draw a variable to its density."""

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Expr, S, Symbol

from bayes_sym.algebra.logic import between, cases, conjunction, disjunction, negation
from bayes_sym.algebra.nodes import (
    TRUE,
    Applied,
    Cases,
    Condition,
    Definite,
    Element,
    Equal,
    Label,
    Plate,
    owner,
)
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.model.distributions import distribution
from bayes_sym.model.lowering import Lowering
from bayes_sym.model.scope import Scope
from bayes_sym.model.usage import split_target
from bayes_sym.syntax import tree
from bayes_sym.syntax.source import BayesSymError


@dataclass(frozen=True)
class Case:
    """One statement, in terms of the variable's own plates."""

    statement: tree.Draw
    members: Expr
    """The condition on the indices that says which members it is about."""
    guard: Expr | None
    """The condition on the parents; `None` for `otherwise`."""
    density: Expr
    declared: tuple[Expr, ...]
    """Parents that are named after the bar, with no condition."""


def plates_of(name: str, statements: Sequence[tree.Draw | tree.Let], scope: Scope) -> tuple[Plate, ...]:
    symbol = scope[name]
    written = [(_indices(statement, name), statement) for statement in statements]
    depth = len(written[0][0])
    for indices, statement in written:
        if len(indices) != depth or len(statement.loops) > depth:
            hint = f"write {name}[n] in every statement about it, and end each with `for n in 1..N`"
            raise BayesSymError(f"the indices of {name} do not match its loops", statement.span, hint)
    plates: list[Plate] = []
    for axis in range(depth):
        loops = (loop for indices, s in written for loop in s.loops if loop.index in indices[axis].walk())
        loop = next(loops, None)
        low, high = scope.axes[symbol][axis]
        if loop and len(written) == 1 and loop.index == written[0][0][axis]:
            with scope.lowering().loops(written[0][1].loops) as own:
                low, high = next(plate[1:] for plate in own if plate.variable.name == loop.index.text)
        plates.append(Plate(Symbol(loop.index.text if loop else "ijkl"[axis % 4]), low, high))
    return tuple(plates)


def _indices(statement: tree.Draw | tree.Let, name: str) -> tuple[tree.Tree, ...]:
    targets = statement.targets
    return next(indices for own, indices in map(split_target, targets) if own.text == name)


def _align(
    statement: tree.Draw | tree.Let,
    name: str,
    plates: Sequence[Plate],
    own: Sequence[Plate],
    lowering: Lowering,
) -> tuple[dict[Expr, Expr], Expr]:
    """How a statement's loop indices read in the variable's plates, and which members it is about."""
    renaming, conditions = {}, []
    for plate, written in zip(plates, _indices(statement, name), strict=True):
        index = lowering.number(written)
        loop = next((loop for loop in own if loop.variable in free(index)), None)
        if loop is None:
            conditions.append(Equal(plate.variable, index))
            continue
        shift = index - loop.variable
        if not shift.is_Integer or loop.variable in renaming:
            raise BayesSymError("this index must be a loop's own, plus or minus a number", written.span)
        renaming[loop.variable] = plate.variable - shift
        low, high = loop.low + shift, loop.high + shift
        conditions.append(
            between(
                low if low != plate.low else -S.Infinity,
                plate.variable,
                high if high != plate.high else S.Infinity,
            )
        )
    return renaming, conjunction(*conditions)


def read_case(statement: tree.Draw, name: str, plates: Sequence[Plate], scope: Scope) -> Case:
    lowering = scope.lowering()
    with lowering.loops(statement.loops) as own:
        renaming, members = _align(statement, name, plates, own, lowering)
        points = [lowering.value(target) for target in statement.targets]
        declared, guards = [], list[Expr | None]()
        for part in statement.given:
            if part == tree.Name(part.span, "otherwise"):
                guards.append(None)
            elif isinstance(part, (tree.Name, tree.Index)):
                declared.append(lowering.name(part) if isinstance(part, tree.Name) else lowering.value(part))
            else:
                guards.append(lowering.condition(part))
        density = _density(statement.distribution, points, declared, lowering)
    guard = None if None in guards else substitute(conjunction(*guards), renaming)
    indices = [plate.variable for plate in plates]
    renaming |= {point: Element(point.base, *indices) for point in points if plates}
    return Case(statement, members, guard, substitute(density, renaming), tuple(declared))


def defined(name: str, lets: Sequence[tree.Let], plates: Sequence[Plate], scope: Scope) -> Expr:
    """What `let` makes of a variable. Several may each give some members, as a recursion does."""
    lowering, pieces = scope.lowering(), []
    for let in lets:
        with lowering.loops(let.loops) as own:
            renaming, members = _align(let, name, plates, own, lowering)
            value = lowering.value(let.value)
        if isinstance(value, (Label, Condition)):
            raise BayesSymError(f"{name} must be a number", let.value.span, "indicator(...) is 1 or 0")
        pieces.append((members, substitute(value, renaming)))
    return cases(pieces)


def _density(written: tree.Tree, points: list[Expr], declared: list[Expr], lowering: Lowering) -> Expr:
    match written:
        case tree.Name(text="Any"):
            return Applied.of("p", points, declared)
        case tree.Call(function="Density" | "Kernel", arguments=(formula, *support), given=()):
            matrices = (p for p in points if getattr(owner(p), "symmetric", False))
            condition = conjunction(*map(lowering.condition, support), *map(Definite, matrices))
            value = lowering.number(formula)
            return value if condition == TRUE else Cases(condition, value)
        case tree.Call(given=()) if len(points) == 1:
            return distribution(written, written.arguments, points[0], lowering.operand)
        case tree.Call(given=()):
            raise BayesSymError(
                "only Density, Kernel and Any draw several variables", written.span, "give each a line"
            )
    raise BayesSymError(
        "expected a distribution", written.span, "write one such as Normal(m, var=v), or Density(...)"
    )


def guards(group: Sequence[Case]) -> list[Expr]:
    """The condition of each case among those for the same members, with `otherwise` spelled out."""
    rest = negation(disjunction(*(case.guard for case in group if case.guard is not None)))
    return [rest if case.guard is None else case.guard for case in group]


def groups(found: Sequence[Case]) -> list[list[Case]]:
    by_members: dict[Expr, list[Case]] = {}
    for case in found:
        by_members.setdefault(case.members, []).append(case)
    return list(by_members.values())


def joined(found: Sequence[Case]) -> Expr:
    return cases(
        (group[0].members, cases(zip(guards(group), (case.density for case in group), strict=True)))
        for group in groups(found)
    )

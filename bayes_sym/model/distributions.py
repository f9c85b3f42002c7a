"""From a family's name and arguments, as written, to its distribution."""

from collections.abc import Callable

from sympy import Expr, S, Symbol

from bayes_sym.algebra.nodes import Explicit, Label, Named, Vector, Zeros, rows, shape
from bayes_sym.algebra.sums import members
from bayes_sym.algebra.traversal import substitute
from bayes_sym.families.family import DIMENSION, FAMILIES, Family, Tabulated
from bayes_sym.model.functions import describe, scalar, sized
from bayes_sym.syntax import tree
from bayes_sym.syntax.source import BayesSymError, did_you_mean, either, located
from bayes_sym.syntax.tree import Tree

_ORDINALS = ("first", "second", "third")
_IN_ONE_DIMENSION = {
    "MultivariateNormal": ("Normal", {"cov": ("var", S.One)}),
    "MultivariateT": ("StudentT", {"scale": ("scale", S.Half)}),
}


def family_of(call: tree.Call) -> Family:
    if call.function not in FAMILIES:
        notations = {family.notation: family.name for family in reversed(FAMILIES.values())} | {
            "Gaussian": "Normal"
        }
        hint = did_you_mean(
            notations.get(call.function, call.function), [*FAMILIES, "Density", "Kernel", "Any"]
        )
        span = call.span._replace(end=call.span.start + len(call.function))
        raise BayesSymError(
            f"there is no family called {call.function}", span, hint or "write its Density(...)"
        )
    return FAMILIES[call.function]


def keyword(argument: Tree) -> tuple[str | None, Tree]:
    """An argument's name, if it has one, and its value."""
    match argument:
        case tree.Relation(operands=(tree.Name(text=name), value), signs=(tree.Name(text="="),)):
            return name, value
    return None, argument


def by_keyword(family: Family, arguments: tuple[Tree, ...], call: Tree) -> dict[str, Tree]:
    """Each argument under its parameter's name, in the family's order."""
    signature = ", ".join(
        " | ".join(f"{name}=" for name in family.choices(p)) if _must_be_named(family, p) else p.name
        for p in family.parameters
    )
    usage = f"write {family.name}({signature})"
    found: dict[Symbol, tuple[str, Tree]] = {}
    for position, argument in enumerate(arguments):
        name, value = keyword(argument)
        if name is None:
            if position >= len(family.parameters) or isinstance(value, tree.Pair):
                raise BayesSymError(f"{family.name} does not take this argument", argument.span, usage)
            if _must_be_named(family, parameter := family.parameters[position]):
                hint = "write " + either(
                    f"{choice}={argument.span.text}" for choice in family.choices(parameter)
                )
                message = f"the {_ORDINALS[position]} parameter of {family.name} needs a name"
                raise BayesSymError(message, argument.span, hint)
            name = parameter.name
        owner = next((p for p in family.parameters if name in family.choices(p)), None)
        if owner is None or owner in found:
            problem = "has no parameter called" if owner is None else "is given one parameter twice, here as"
            raise BayesSymError(f"{family.name} {problem} {name}", argument.span, usage)
        found[owner] = name, value
    if missing := [parameter for parameter in family.parameters if parameter not in found]:
        raise BayesSymError(f"{family.name} needs {either(family.choices(missing[0]))}", call.span, usage)
    return dict(found[parameter] for parameter in family.parameters)


def _must_be_named(family: Family, parameter: Symbol) -> bool:
    return parameter in family.named or len(family.choices(parameter)) > 1


def outcome(key: Tree) -> Expr:
    """What stands before a colon in `Categorical`: a label or a number."""
    match key:
        case tree.Name() | tree.Quoted():
            return Label(key.text)
        case tree.Number():
            return S(key.value)
        case tree.Operation(operator="neg", operands=(tree.Number(value=value),)):
            return -S(value)
        case tree.Operation(
            operator="*", operands=(top, tree.Operation(operator="inv", operands=(tree.Number(value=q),)))
        ):
            if q and (value := outcome(top)).is_Rational:
                return value / S(q)
    raise BayesSymError("expected a label or a number", key.span, f'quote it: "{key.span.text}"')


def distribution(
    call: tree.Call, arguments: tuple[Tree, ...], point: Expr, lower: Callable[[Tree], Expr]
) -> Expr:
    family = family_of(call)
    if family.name == "Categorical" and any(isinstance(argument, tree.Pair) for argument in arguments):
        return _tabulated(arguments, point, lower)
    written = by_keyword(family, arguments, call)
    values = {name: lower(argument) for name, argument in written.items()}
    if family.name in _IN_ONE_DIMENSION and point.is_commutative:
        name, changes = _IN_ONE_DIMENSION[family.name]
        renamed = (
            (*changes.get(key, (key, S.One)), scalar(sized(value, S.One))) for key, value in values.items()
        )
        return FAMILIES[name](point, {key: value**power for key, power, value in renamed})
    size = next((rows(value) for value in (point, *values.values()) if not value.is_commutative), S.One)
    for name, value in values.items():
        with located(written[name].span):
            values[name] = _fitted(
                sized(value, size), family.keywords[name], size, f"{name} of {family.name}"
            )
    with located(call.span):
        if not isinstance(point, Label):
            _fitted(point, family.point, size, f"a value of {family.name}")
    if family.name == "Categorical" and (masses := _entries(values["pi"])):
        return Tabulated(point, *(part for value, mass in enumerate(masses, 1) for part in (S(value), mass)))
    return family(point, values)


def _fitted(value: Expr, declared: Symbol, size: Expr, role: str) -> Expr:
    if value in (S.Infinity, S.NegativeInfinity):
        raise BayesSymError(f"{role} must be finite", hint="for a flat prior, write Kernel(1)")
    if declared.is_commutative and not value.is_commutative:
        raise BayesSymError(f"{role} must be a number, but this is {describe(value)}")
    if declared.is_commutative:
        return scalar(value)
    wanted = Zeros(*(substitute(side, {DIMENSION: size}) for side in declared.shape))
    if shape(value) != shape(wanted) and value != 0:
        expected = describe(wanted) if size != 1 else "a matrix" if declared.shape[1] != 1 else "a vector"
        raise BayesSymError(f"{role} must be {expected}, but this is {describe(value)}")
    return value if value != 0 else wanted


def _entries(vector: Expr) -> list[Expr] | None:
    if isinstance(vector, Named):
        return _entries(vector.definition)
    if isinstance(vector, Vector):
        return members(vector.body, vector.plate)
    return [row[0] for row in vector.args] if isinstance(vector, Explicit) else None


def _tabulated(arguments: tuple[Tree, ...], point: Expr, lower: Callable[[Tree], Expr]) -> Tabulated:
    masses: dict[Expr, Expr] = {}
    for argument in arguments:
        with located(argument.span):
            if not isinstance(argument, tree.Pair):
                raise BayesSymError("expected `value: probability`", hint="write Categorical(a: 1/2, b: 1/2)")
            if (value := outcome(argument.key)) in masses:
                raise BayesSymError(f"{value} is listed twice", hint="add its probabilities up")
            masses[value] = scalar(lower(argument.value))
    return Tabulated(point, *(part for item in masses.items() for part in item))

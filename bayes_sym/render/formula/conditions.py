"""Conditions in print: `0 < x < y < 1`, `k ∈ {0, …, n}`."""

from collections.abc import Iterable

from sympy import Expr, S

from bayes_sym.algebra import nodes
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.render.formula.lines import BREAK, group
from bayes_sym.render.formula.notation import Binding, Box
from bayes_sym.render.formula.order import is_negative
lazy from bayes_sym.render.formula.printer import Printer

_INEQUALITY = nodes.Less, nodes.AtMost


def condition(printer: Printer, test: Expr) -> Box:
    notation, show = printer.notation, printer.show
    match test:
        case nodes.And() | nodes.Or() if not test.args:
            return Box(notation.sign("true" if test == nodes.TRUE else "false"))
        case nodes.Or():
            parts = (notation.enclose(printer.box(part), Binding.RELATION) for part in test.args)
            return Box((BREAK + notation.sign("or")).join(parts), Binding.OR)
        case nodes.And():
            boxes = clauses(printer, test)
            parts = (notation.enclose(box, Binding.RELATION) for box in boxes)
            return (
                boxes[0] if len(boxes) == 1 else Box((BREAK + notation.sign("and")).join(parts), Binding.AND)
            )
        case nodes.Not():
            text = notation.sign("not", notation.enclose(printer.box(test.args[0]), Binding.SUM))
        case nodes.ForAll():
            text = notation.sign("for all", *map(show, printer.renamed(test).args))
        case nodes.Whole() | nodes.Definite():
            text = notation.sign(type(test).__name__.lower(), show(test.args[0]))
        case _:
            text = _chain(printer, [_balanced(test)])
    return Box(text, Binding.RELATION)


def clauses(printer: Printer, test: Expr) -> list[Box]:
    """The parts of a conjunction, with ranges and chains of inequalities put together."""
    left, boxes = _by_plate(map(_balanced, conjuncts(test))), []
    for whole in [part for part in left if isinstance(part, nodes.Whole)]:
        if text := _range(printer, whole, left):
            boxes.append(Box(text, Binding.RELATION))
    while left:
        first = left.pop(0)
        is_link = isinstance(first, _INEQUALITY)
        boxes.append(
            Box(_chain(printer, _links(first, left)), Binding.RELATION) if is_link else printer.box(first)
        )
    return boxes


def _balanced(test: Expr) -> Expr:
    """With its numbers on one side: `q < 1` for `1 − q > 0`, and `y < c` for `c − y > 0`."""
    if not isinstance(test, _INEQUALITY) or not any(side.is_Rational for side in test.args):
        return test
    number, rest = (test.args[1] - test.args[0]).as_coeff_Add()
    if rest.is_Symbol or (-rest).is_Symbol:
        return test.func(-number, rest) if rest.is_Symbol else test.func(-rest, number)
    if number == 0 and rest.is_Add and len(rest.args) == 2:
        less, more = sorted(rest.args, key=is_negative, reverse=True)
        return test.func(-less, more) if (-less).is_Symbol and more.is_Symbol else test
    return test


def _by_plate(tests: Iterable[Expr]) -> list[Expr]:
    """With one statement for all that holds of each member of a plate."""
    found: dict[object, list[Expr]] = {}
    for test in tests:
        key = (test.index.name, *test.args[2:]) if isinstance(test, nodes.ForAll) else test
        found.setdefault(key, []).append(test)

    def joined(first: Expr, *others: Expr) -> Expr:
        if not isinstance(first, nodes.ForAll) or not others:
            return first
        bodies = (substitute(other.body, {other.index: first.index}) for other in others)
        return nodes.ForAll(nodes.And(first.body, *bodies), *first.plate)

    return [joined(*alike) for alike in found.values()]


def _range(printer: Printer, whole: Expr, left: list[Expr]) -> str | None:
    """A whole number with its bounds, which are taken out of `left`."""
    point = whole.args[0]
    bounds = [part for part in left if isinstance(part, nodes.AtMost) or _is_step(part)]
    lower, upper = (next((part for part in bounds if part.args[side] == point), None) for side in (1, 0))
    if lower is None:
        return None
    left[:] = [part for part in left if part not in (whole, lower, upper)]
    low = lower.args[0] + int(_is_step(lower))
    high = S.Infinity if upper is None else upper.args[1] - int(_is_step(upper))
    if high - low == 1 and printer.notation.abbreviates:
        return printer.notation.sign("one of two", *map(printer.show, (point, low, high)))
    if upper is None and printer.notation.abbreviates:
        return printer.notation.sign("whole from", *map(printer.show, (point, low, low + 1)))
    return printer.notation.sign("whole between", *map(printer.show, (point, low, high)))


def _is_step(bound: Expr) -> bool:
    """Whether it is a strict bound by a whole number: `N > 1` makes 2 the least `N`."""
    return isinstance(bound, nodes.Less) and any(side.is_Integer for side in bound.args)


def _links(first: Expr, left: list[Expr]) -> list[Expr]:
    """The chain through one inequality. Its other links are taken out of `left`."""
    chain = [first]
    for end, side in ((-1, 1), (0, 0)):
        while free(joint := chain[end].args[side]) and (
            found := [part for part in left if isinstance(part, _INEQUALITY) and part.args[1 - side] == joint]
        ):
            link = max(found, key=lambda part: len(free(part)))
            left.remove(link)
            chain.insert(len(chain) if side else 0, link)
    return chain


def _chain(printer: Printer, links: list[Expr]) -> str:
    """A single relation has its subject on the left: `x > 0`, not `0 < x`."""
    sides, signs = [links[0].args[0], *(link.args[1] for link in links)], [link.sign for link in links]

    def prominence(side: Expr) -> tuple[bool, ...]:
        is_variable = (side.base if isinstance(side, nodes.Element) else side) in printer.order.variables
        return (
            is_variable,
            not free(side).isdisjoint(printer.order.variables),
            bool(free(side)),
            side.is_Symbol or isinstance(side, nodes.Named),
        )

    if len(links) == 1 and isinstance(links[0], _INEQUALITY) and prominence(sides[1]) > prominence(sides[0]):
        sides, signs = sides[::-1], [signs[0].replace("<", ">")]
    first, *others = (printer.notation.enclose(printer.box(side), Binding.SUM) for side in sides)
    pairs = zip(signs, others, strict=True)
    return group(first + "".join(BREAK + printer.notation.sign(sign) + side for sign, side in pairs))

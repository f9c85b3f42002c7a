"""Sums and products that are written with dots, as in `x_1 + \\dots + x_n`."""

from itertools import count

from bayes_sym.syntax.latex.trees import Big, is_operation, mapped, number, root, substituted
from bayes_sym.syntax.tree import Name, Number, Tree


def close_dots(operator: str, parts: list[Tree]) -> list[Tree]:
    """The dots and their neighbours become one sum or product, if those show what lies between."""
    for place in range(1, len(parts) - 1):
        if root(parts[place]) != "\\dots":
            continue
        first, last, index = parts[place - 1], parts[place + 1], Name(parts[place].span, "i:dots")
        ends: set[tuple[Tree, Tree]] = set()
        body = _general(first, last, index, ends)
        if len(ends) != 1:
            continue
        ((low, high),) = ends
        terms = high.operands if is_operation(high, "+") else (high,)
        if not (isinstance(low, Number) and isinstance(terms[0], Name | Number)):
            continue
        # In `1 + 3 + \dots + n` the steps are not of 1.
        earlier = (substituted(body, {index: number(int(low.value) - step, low)}) for step in range(2, 10))
        if place > 1 and parts[place - 2] in earlier:
            continue
        whole = Big(first.span.to(last.span), operator, body, index, low, high)
        return [*parts[: place - 1], whole, *close_dots(operator, parts[place + 2 :])]
    return parts


def _general(first: Tree, last: Tree, index: Name, ends: set[tuple[Tree, Tree]]) -> Tree:
    """What two terms share, with the index where they differ."""
    if first == last:
        return first
    others, places = list(last.children()), count()
    is_alike = type(first) is type(last) and getattr(first, "operator", None) == getattr(
        last, "operator", None
    )
    if is_alike and others and len(others) == len(list(first.children())):
        return mapped(first, lambda part: _general(part, others[next(places)], index, ends))
    ends.add((first, last))
    return index

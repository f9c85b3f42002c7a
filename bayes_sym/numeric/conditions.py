"""Truth in three values: a condition on balls may be undecided, which is `None`."""

from collections.abc import Callable, Iterable

from flint import fmpq_mat
from sympy import floor

from bayes_sym.algebra.nodes import And, AtMost, Definite, Equal, Label, Less, Not, Or, Unequal, Whole
from bayes_sym.numeric.arithmetic import MATRICES, ZERO, Arithmetic, Undefined, is_infinite, is_whole
from bayes_sym.numeric.values import Value

Truth = bool | None
Thunk = Callable[[], Value]


def every(truths: Iterable[Truth]) -> Truth:
    result: Truth = True
    for truth in truths:
        if truth is False:
            return False
        result = result and truth
    return result


def opposite(truth: Truth) -> Truth:
    return None if truth is None else not truth


def certain(truth: Truth) -> bool:
    if truth is None:
        raise Undefined("a condition is too close to call at these values")
    return truth


def test(kind: type, parts: list[Thunk], arithmetic: Arithmetic) -> Callable[[], Truth]:
    if kind in (And, Or):
        return lambda: _junction(parts, kind is Or)
    if kind is Not:
        return lambda: opposite(parts[0]())
    if kind in (Less, AtMost):
        left, right, least = *parts, 0 if kind is Less else 1
        return lambda: None if (sign := arithmetic.compare(left(), right())) is None else sign < least
    tests: dict[type, Callable[..., Truth]] = {
        Equal: equal,
        Unequal: lambda *arguments: opposite(equal(*arguments)),
        Whole: _whole,
        Definite: _definite,
    }
    return lambda: tests[kind](arithmetic, *[part() for part in parts])


def _junction(parts: list[Thunk], decisive: bool) -> Truth:
    """A part that settles the matter wins over one that is undefined."""
    result: Truth = not decisive
    failure = None
    for part in parts:
        try:
            truth: Truth = part()
        except Undefined as error:
            failure = error
            continue
        if truth is decisive:
            return decisive
        if truth is None:
            result = None
    if failure and result is not None:
        raise failure
    return result


def equal(arithmetic: Arithmetic, left: Value, right: Value) -> Truth:
    if isinstance(left, (Label, bool)) or isinstance(right, (Label, bool)):
        return type(left) is type(right) and bool(left == right)
    if isinstance(left, (tuple, *MATRICES)) or isinstance(right, (tuple, *MATRICES)):
        ours, theirs = _entries(arithmetic, left), _entries(arithmetic, right)
        pairs = zip(ours, theirs, strict=False)
        return len(ours) == len(theirs) and every(equal(arithmetic, *pair) for pair in pairs)
    return None if (sign := arithmetic.compare(left, right)) is None else sign == 0


def _entries(arithmetic: Arithmetic, value: Value) -> list[Value]:
    return list(value) if isinstance(value, tuple) else [e for row in arithmetic.rows(value) for e in row]


def _whole(arithmetic: Arithmetic, value: Value) -> Truth:
    if isinstance(value, MATRICES):
        return every(_whole(arithmetic, entry) for entry in _entries(arithmetic, value))
    if isinstance(value, Label) or is_infinite(value):
        return False
    return is_whole(value) or equal(arithmetic, value, arithmetic.apply(floor, [value]))


def _definite(arithmetic: Arithmetic, matrix: Value) -> Truth:
    """Balls are taken to be symmetric unless they certainly are not."""
    rows = arithmetic.rows(matrix)
    if len(rows) != len(rows[0]) or equal(arithmetic, matrix, arithmetic.transpose(matrix)) is False:
        return False
    if type(matrix) is fmpq_mat:
        # The roots are real, so they are all positive when the coefficients alternate.
        return all(own * (-1) ** power > 0 for power, own in enumerate(reversed(matrix.charpoly().coeffs())))
    corners = (arithmetic.matrix([row[:size] for row in rows[:size]]) for size in range(1, len(rows) + 1))
    signs = (arithmetic.sign(arithmetic.determinant(corner)) for corner in corners)
    return every(None if sign is None else sign > 0 for sign in signs)


def select(pieces: list[tuple[Thunk, Thunk]], arithmetic: Arithmetic) -> Thunk:
    """The value whose condition holds, and 0 if none does."""

    def selected() -> Value:
        possible = []
        for condition, value in pieces:
            if truth := condition():
                return value()
            if truth is None:
                possible.append(value)
        return arithmetic.either([ZERO, *(value() for value in possible)]) if possible else ZERO

    return selected

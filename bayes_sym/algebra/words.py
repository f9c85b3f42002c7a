"""Matrices as combinations of words, and their traces, inverses and determinants, for any dimension.

A letter is a named matrix, the transpose of one, an inverse, or a sum over a plate. With `holding`, only the
sums that hold one of those symbols are multiplied out, and the others are letters too.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import gcd

from sympy import Add, Expr, Mul, Rational, S, Tuple

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import (
    Abs,
    Array,
    Det,
    Diag,
    Element,
    Explicit,
    Identity,
    Inverse,
    Named,
    Over,
    Plus,
    Shape,
    Sum,
    Times,
    Trace,
    Transpose,
    Zeros,
    columns,
    rows,
    shape,
)
from bayes_sym.algebra.rational import common_factor, order, simplify
from bayes_sym.algebra.sums import plate_sum
from bayes_sym.algebra.traversal import CACHE_SIZE, free, rewrite

Word = tuple[Expr, ...]
Words = Mapping[Word, Expr]
Holding = frozenset[Expr] | None


@lru_cache(CACHE_SIZE)
def words(matrix: Expr, holding: Holding = None) -> Words:
    """Each word with its scalar coefficient. The empty word is the identity."""
    if matrix.is_commutative:
        return {(): matrix} if matrix != 0 else {}
    kept = holding is not None and not holding & free(matrix)
    match matrix:
        case Identity():
            return {(): S.One}
        case Zeros():
            return {}
        case Explicit() if not any(value != 0 for row in matrix.args for value in row):
            return {}
        case Add() if not kept:
            return combine(item for part in matrix.args for item in words(part, holding).items())
        case Mul(args=(number, Add() as whole)) if number.is_Rational:
            return combine(item for part in whole.args for item in words(number * part, holding).items())
        case Mul():
            return multiply(*(words(part, holding) for part in matrix.args))
        case Transpose():
            found = words(matrix.args[0], holding).items()
            return combine((mirror(word), number) for word, number in found)
        case Inverse() if not kept:
            return _invert(words(matrix.args[0], holding), matrix.shape)
        case Sum() if not kept:
            found = words(matrix.body, holding).items()
            parts = [plate_sum(spell({word: n}, matrix.shape), matrix.plate, Facts()) for word, n in found]
            total = Add(*parts)
            return {(matrix,): S.One} if total == matrix else words(total, holding)
        case Explicit() if holding and not kept:
            return combine(
                item for piece in _by_entries(matrix, holding) for item in words(piece, holding).items()
            )
        case Plus() | Times() | Over():
            return words(matrix.definition, holding)
    if matrix.is_Pow and matrix.exp.is_Integer:
        base = matrix.base if matrix.exp > 0 else Inverse(matrix.base)
        return multiply(*[words(base, holding)] * abs(int(matrix.exp)))
    return {(matrix,): S.One}


def _by_entries(matrix: Explicit, holding: frozenset[Expr]) -> Iterable[Expr]:
    """A written-out matrix as constant ones, each times an entry that holds a symbol."""
    varying = dict.fromkeys(value for row in matrix.args for value in row if holding & free(value))
    for value in varying:
        yield value * Explicit(*(Tuple(*(S(int(other == value)) for other in row)) for row in matrix.args))
    yield Explicit(*(Tuple(*(S.Zero if value in varying else value for value in row)) for row in matrix.args))


def combine(items: Iterable[tuple[Word, Expr]]) -> Words:
    gathered: dict[Word, list[Expr]] = {}
    for word, number in items:
        gathered.setdefault(word, []).append(number)
    totals = (
        (word, simplify(Add(*numbers)) if numbers[1:] else numbers[0]) for word, numbers in gathered.items()
    )
    return {word: total for word, total in totals if total != 0}


def multiply(*parts: Words) -> Words:
    result: Words = {(): S.One}
    for part in parts:
        result = combine(_join(left, right, a * b) for left, a in result.items() for right, b in part.items())
    return result


def _join(left: Word, right: Word, number: Expr) -> tuple[Word, Expr]:
    while left and right and _cancel(left[-1], right[0]):
        left, right = left[:-1], right[1:]
    word = left + right
    for place, letter in enumerate(word):
        inner = letter.args[0].args if isinstance(letter, Inverse) and letter.args[0].is_Mul else ()
        for start, stretch in (place, (letter, *inner)), (place - len(inner), (*inner, letter)):
            if inner and start >= 0 and word[start : start + len(stretch)] == stretch:
                return _join(word[:start], word[start + len(stretch) :], number)
    # A stretch from a row vector to a column vector is a scalar.
    for start, letter in enumerate(word):
        if rows(letter) == 1:
            for end in range(start, len(word)):
                if columns(word[end]) == 1:
                    return _join(word[:start], word[end + 1 :], number * _closed(word[start : end + 1]))
    return word, number


def _cancel(first: Expr, second: Expr) -> bool:
    return any(isinstance(a, Inverse) and a.args[0] == b for a, b in ((first, second), (second, first)))


def spell(found: Words, size: Shape) -> Expr:
    """The expression for a combination of words."""
    if size is None:
        return found.get((), S.Zero)
    parts = [Mul(number, *(word or [Identity(size[0])])) for word, number in found.items()]
    return Add(*parts) if parts else Zeros(*size)


def letters(word: Expr) -> Word:
    """The letters of a canonical word, such as the one inside a trace."""
    powers = (part.as_base_exp() for part in Mul.make_args(word))
    return tuple(letter for letter, count in powers for _ in range(count))


def mirror(word: Word) -> Word:
    return tuple(map(_transposed, reversed(word)))


@lru_cache(CACHE_SIZE)
def _transposed(letter: Expr) -> Expr:
    match letter:
        case Transpose():
            return letter.args[0]
        case Inverse():
            return letter if symmetric(letter.args[0]) else Inverse(transpose(letter.args[0]))
        case Sum() if rows(letter) != 1 != columns(letter):
            return Sum(transpose(letter.body), *letter.plate)
        case Explicit() if rows(letter) != 1 != columns(letter):
            flipped = Explicit(*(Tuple(*row) for row in zip(*letter.args, strict=True)))
            is_same = flipped == letter or (
                flipped.shape == letter.shape and rewrite(flipped, _even) == rewrite(letter, _even)
            )
            return letter if is_same else flipped
        case Array() | Element() if getattr(getattr(letter, "base", letter), "symmetric", False):
            return letter
        case Named() | Add() if symmetric(letter.definition if isinstance(letter, Named) else letter):
            return letter
    return letter if isinstance(letter, Diag) else Transpose(letter)


def _even(part: Expr) -> Expr:
    """`(a - b)²` and `|a - b|` with one order of their terms, as a kernel's entries need."""
    is_even = isinstance(part, Abs) or (part.is_Pow and part.exp.is_even)
    if is_even and part.args[0].is_Add and part.args[0].could_extract_minus_sign():
        return part.func(-part.args[0], *part.args[1:])
    return part


@lru_cache(CACHE_SIZE)
def symmetric(matrix: Expr) -> bool:
    return rows(matrix) == columns(matrix) and not words(Transpose(matrix) - matrix)


def transpose(matrix: Expr) -> Expr:
    if matrix.is_commutative:
        return matrix
    return spell(words(Transpose(matrix), frozenset()), (columns(matrix), rows(matrix)))


def _spelling(word: Word) -> list[str]:
    return [("" if isinstance(letter, Transpose) else "~") + order(letter) for letter in word]


def _closed(word: Word) -> Expr:
    return Trace(Mul(*min(word, mirror(word), key=_spelling)))


def rotations(word: Word) -> list[Word]:
    """The words that have the same trace."""
    return [turn[i:] + turn[:i] for turn in (word, mirror(word)) for i in range(len(word))]


def trace(matrix: Expr, holding: Holding = None) -> Expr:
    """A sum of traces of words, each canonical under rotation and transposition."""
    parts = []
    for word, number in words(matrix, holding).items():
        while len(word) > 1 and _cancel(word[-1], word[0]):
            word = word[1:-1]
        turns = rotations(word)
        if closed := [turn for turn in turns if rows(turn[0]) == 1]:
            parts.append(number * multiply(*({(letter,): S.One} for letter in closed[0]))[()])
        else:
            parts.append(number * (Trace(Mul(*min(turns, key=_spelling))) if word else rows(matrix)))
    return Add(*parts)


def content(found: Words) -> tuple[Expr, Words]:
    """The scalar that all coefficients share, and the rest."""
    scale = next(iter(found.values())) if len(found) == 1 else common_factor(found.values())
    if len(found) > 1:
        numbers = [number.as_coeff_Mul(rational=True)[0] for number in found.values()]
        sign = -1 if all(number < 0 for number in numbers) else 1
        scale *= Rational(sign * gcd(*(n.p for n in numbers)), gcd(*(n.q for n in numbers)))
    return scale, {word: simplify(number / scale) for word, number in found.items()}


def _square(word: Word) -> bool:
    return all(rows(letter) == columns(letter) for letter in word)


def _invert(found: Words, size: Shape) -> Words:
    if not found:
        raise ZeroDivisionError
    scale, found = content(found)
    word = next(iter(found))
    if len(found) > 1 or not _square(word):
        return {(Inverse(spell(found, size)),): 1 / scale}
    inverses = (
        words(x.args[0]) if isinstance(x, Inverse) else {(Inverse(x),): S.One} for x in reversed(word)
    )
    return multiply({(): 1 / scale}, *inverses)


def inverse(matrix: Expr) -> Expr:
    if matrix.is_commutative:
        return 1 / matrix
    if isinstance(matrix, Inverse):
        return matrix.args[0]
    found = combine(item for part in Add.make_args(matrix) for item in words(part, frozenset()).items())
    return spell(_invert(found, shape(matrix)), shape(matrix))


def determinant(matrix: Expr, holding: Holding = None) -> Expr:
    """A product of determinants of letters and of sums."""
    if matrix.is_commutative:
        return matrix
    found = combine(item for part in Add.make_args(matrix) for item in words(part, holding).items())
    if not found:
        return S.Zero
    scale, found = content(found)
    word = next(iter(found))
    if len(found) > 1 or not _square(word):
        rest = spell(found, shape(matrix))
        return scale ** rows(matrix) * Det(rest if symmetric(rest) else min(rest, transpose(rest), key=order))
    parts = [
        1 / determinant(letter.args[0], holding)
        if isinstance(letter, Inverse)
        else Det(letter.args[0] if isinstance(letter, Transpose) else letter)
        for letter in word
    ]
    return Mul(scale ** rows(matrix), *parts)

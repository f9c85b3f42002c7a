"""Inverses of sums: cancelling them against their sums, Woodbury's identity and the determinant lemma."""

from collections.abc import Iterator, Mapping
from itertools import islice, product

from sympy import Expr, Mul, S

from bayes_sym.algebra.nodes import Det, Inverse, Sum, Trace, columns, rows, shape
from bayes_sym.algebra.rational import order
from bayes_sym.algebra.traversal import substitute, walk
from bayes_sym.algebra.words import (
    Word,
    Words,
    combine,
    determinant,
    inverse,
    letters,
    multiply,
    spell,
    trace,
    words,
)

MAX_CHOICES = 16
MAX_REWRITES = 400

Leads = Mapping[Expr, Word]
"""For each inverse of a sum, the word of that sum that it is rewritten against."""


def choices(*exprs: Expr) -> Iterator[Leads]:
    """The longest words of each sum, in every combination."""
    atoms = {part for expr in exprs for part in walk(expr) if isinstance(part, Inverse)}
    options = {}
    for atom in sorted(atoms, key=order):
        found = words(atom.args[0])
        if longest := [
            word for word in found if len(word) == max(map(len, found)) and word != (atom.args[0],)
        ]:
            options[atom] = longest
    return (
        dict(zip(options, picked, strict=True)) for picked in islice(product(*options.values()), MAX_CHOICES)
    )


def reduced(found: Words, leads: Leads) -> Words:
    """Use `X M = M X = I`, for `X = M⁻¹`, wherever the leading word of `M` stands beside `X`."""
    done, queue = [], list(found.items())
    for count, (word, number) in enumerate(queue):
        rewritten = _rewrite(word, leads) if count < MAX_REWRITES else None
        if rewritten is None:
            done.append((word, number))
        else:
            queue += [(new, number * scale) for new, scale in rewritten.items()]
    return combine(done)


def reduced_trace(matrix: Expr, leads: Leads) -> Expr:
    opened = trace(matrix)
    atoms = (part for part in walk(opened) if isinstance(part, Trace))
    found = {atom: reduced({letters(atom.args[0]): S.One}, leads) for atom in atoms}
    return substitute(opened, {atom: trace(spell(new, shape(atom.args[0]))) for atom, new in found.items()})


def _rewrite(word: Word, leads: Leads) -> Words | None:
    for place, letter in enumerate(word):
        lead = leads.get(letter, ())
        for start, turn in (place, 1), (place - len(lead), -1):
            if (
                lead
                and start >= 0
                and word[start : start + len(lead) + 1] == ((letter, *lead) if turn > 0 else (*lead, letter))
            ):
                others = dict(words(letter.args[0]))
                scale = 1 / others.pop(lead)
                rest = multiply(*[{(letter,): -scale}, others][::turn])
                middle = combine([((), scale), *rest.items()])
                return multiply({word[:start]: S.One}, middle, {word[start + len(lead) + 1 :]: S.One})
    return None


def _regular(found: Words) -> bool:
    """Whether a matrix is invertible for almost all values: whether it has a word of square letters."""
    return any(all(rows(x) == columns(x) and not isinstance(x, Sum) for x in word) for word in found)


def updates(matrix: Expr, rank_one: bool = False) -> Iterator[dict[Expr, Expr]]:
    """For each way to read a sum as `A + U C V`, its inverse and determinant through `C⁻¹ + V A⁻¹ U`."""
    found, size = words(matrix), shape(matrix)
    for word, number in found.items():
        rest = {other: scale for other, scale in found.items() if other != word}
        half = len(word) // 2
        if thin := [place + 1 for place, letter in enumerate(word) if columns(letter) == 1]:
            left, core, right = word[: thin[0]], (), word[thin[0] :]
        else:
            left, core, right = word[:half], word[half : len(word) - half], word[len(word) - half :]
        if not (_regular(rest) and _regular({core: number})) or (rank_one and not thin):
            continue
        base = spell(rest, size)
        inverted, u, v = inverse(base), Mul(*left), Mul(*right)
        if thin:
            inner = 1 + number * trace(v * inverted * u)
            middle, factor = number / inner, inner
        else:
            inner_size = (columns(left[-1]),) * 2 if left else size
            scaled = spell({core: number}, inner_size)
            inner = spell(words(inverse(scaled) + v * inverted * u), inner_size)
            middle, factor = inverse(inner), determinant(scaled) * determinant(inner)
        yield {
            Inverse(matrix): inverted - inverted * u * middle * v * inverted,
            Det(matrix): determinant(base) * factor,
        }


def shrink(matrix: Expr) -> Expr | None:
    """The inverse of `P + U X V`, if Woodbury's identity removes the inverse of a sum, `X`, from it."""
    found, size = words(matrix), shape(matrix)
    for word, number in found.items():
        rest = {other: scale for other, scale in found.items() if other != word}
        for place, letter in enumerate(word):
            if isinstance(letter, Inverse) and letter.args[0].is_Add and _regular(rest):
                inverted, u, v = inverse(spell(rest, size)), Mul(*word[:place]), Mul(*word[place + 1 :])
                inner = words(letter.args[0] / number + v * inverted * u)
                if 0 < len(inner) < len(words(letter.args[0])):
                    middle = inverse(spell(inner, letter.shape))
                    return spell(words(inverted - inverted * u * middle * v * inverted), size)
    return None

"""The functions and arithmetic of the model language, with their shapes and sizes checked."""

from collections.abc import Callable, Sequence

import sympy
from sympy import Add, Dummy, Expr, Mul, S, Tuple

from bayes_sym.algebra import nodes
from bayes_sym.algebra.nodes import Explicit, Identity, Inverse, Label, Trace, Transpose, columns, rows, shape
from bayes_sym.algebra.sums import entry, members
from bayes_sym.algebra.terms import exponential
from bayes_sym.algebra.traversal import MAX_BITS, free
from bayes_sym.numeric.binding import bind
from bayes_sym.syntax.source import BayesSymError

MAX_ROOT_BITS = 4_000
MAX_MATRIX_POWER = 100
MAX_LISTED = 10_000
"""Entries of a matrix that is given by a formula."""

IDENTITY = Identity(Dummy("size"))
"""`I`, until a neighbour gives it a size."""


def describe(value: Expr) -> str:
    if shape(value) is None:
        return "a scalar"
    return (
        f"a vector of length {rows(value)}"
        if columns(value) == 1
        else f"a {rows(value)}×{columns(value)} matrix"
    )


def sized(value: Expr, size: Expr) -> Expr:
    if IDENTITY.args[0] not in free(value):
        return value
    return value.xreplace({IDENTITY: Identity(size) if size != 1 else S.One})


def _is_sized(value: Expr) -> bool:
    return not value.is_commutative and rows(value) != IDENTITY.args[0]


def scalar(value: Expr) -> Expr:
    if not value.is_commutative:
        raise BayesSymError(f"expected a scalar, but this is {describe(value)}")
    if isinstance(value, (Label, nodes.Condition)):
        raise BayesSymError(f"expected a number, but `{value}` is not one", hint="indicator(...) is 1 or 0")
    return value


def square(value: Expr) -> Expr:
    if rows(value) != columns(value):
        raise BayesSymError(f"expected a square matrix, but this is {describe(value)}")
    return value


def add(parts: Sequence[Expr]) -> Expr:
    if any(not part.is_commutative for part in parts):
        model = next(
            (p for p in parts if _is_sized(p)), next((p for p in parts if p.is_commutative), parts[0])
        )
        parts = [sized(part, rows(model)) for part in parts if part != 0]
        for part in parts:
            if shape(part) != shape(model):
                raise BayesSymError(f"cannot add {describe(model)} and {describe(part)}", hint=_SHAPE_HINT)
        total = Add(*parts)
        return total if total != 0 or model.is_commutative else nodes.Zeros(rows(model), columns(model))
    return Add(*parts)


_SHAPE_HINT = "a name is a scalar unless its use, or `assume A: matrix(M, D)`, says otherwise"


def multiply(parts: Sequence[Expr]) -> Expr:
    """A stretch that comes to 1×1 is a scalar."""
    if all(part.is_commutative for part in parts):
        return Mul(*parts)
    number, word = S.One, list[Expr]()
    for part in parts:
        if part.is_commutative:
            number *= part
            continue
        if word:
            word, part = (
                [sized(x, rows(part)) for x in word] if _is_sized(part) else word,
                sized(part, columns(word[-1])),
            )
            if columns(word[-1]) != rows(part):
                hint = "a transpose (^T) may be missing"
                raise BayesSymError(f"cannot multiply {describe(Mul(*word))} by {describe(part)}", hint=hint)
        word.append(part)
        start = next((place for place, letter in enumerate(word) if rows(letter) == 1), None)
        if start is not None and columns(part) == 1:
            number, word = number * Trace(Mul(*word[start:])), word[:start]
    return Mul(number, *word) if number != 0 or not word else nodes.Zeros(rows(word[0]), columns(word[-1]))


def power(base: Expr, exponent: Expr) -> Expr:
    scalar(exponent)
    if not base.is_commutative:
        if not exponent.is_Integer or abs(exponent) > MAX_MATRIX_POWER:
            raise BayesSymError(f"a matrix's power must be T or a whole number up to {MAX_MATRIX_POWER}")
        return Mul(
            *[square(base) if exponent > 0 else Inverse(square(base))] * abs(exponent)
            or [Identity(rows(base))]
        )
    if base == 0 and exponent.is_negative:
        raise BayesSymError("division by zero")
    if exponent.is_Rational and (number := base.as_coeff_Mul()[0] if free(base) else base) not in (0, 1, -1):
        bits = max((max(abs(n.p), n.q).bit_length() for n in number.atoms(sympy.Rational)), default=2)
        if bits * abs(exponent) > MAX_BITS or (not exponent.is_Integer and bits > MAX_ROOT_BITS):
            raise BayesSymError("this power is too large to write out", hint="work with its logarithm")
    if base.is_number and base.is_negative and exponent.is_Rational and not exponent.is_Integer:
        raise BayesSymError("a root of a negative number is not real")
    return exponential(exponent) if base is S.Exp1 else base**exponent


def transpose(value: Expr) -> Expr:
    return (
        value if value.is_commutative else value.args[0] if isinstance(value, Transpose) else Transpose(value)
    )


def listing(items: Sequence[Expr]) -> Expr:
    """A column vector, or a matrix by its rows."""
    if not items:
        raise BayesSymError("this list is empty")
    if all(item.is_commutative for item in items):
        return Explicit(*map(Tuple, items)) if len(items) > 1 else items[0]
    if not all(isinstance(item, Explicit) and shape(item) == (rows(items[0]), 1) for item in items):
        raise BayesSymError("the rows of a matrix must be lists of numbers, all of one length")
    return Explicit(*(Tuple(*(row[0] for row in item.args)) for item in items))


def stacked(row: Expr, plate: nodes.Plate) -> Expr:
    """A matrix with a row for each index."""
    if not (plate.low.is_Integer and plate.high.is_Integer and rows(row).is_Integer) or columns(row) != 1:
        hint = "give numbers for the ends of its ranges, or write `assume K: matrix(N, N)`"
        raise BayesSymError("a matrix that is listed needs a known size, and a list for each row", hint=hint)
    if plate.size * rows(row) > MAX_LISTED:
        raise BayesSymError(f"this matrix has more than {MAX_LISTED:,} entries")
    cells = [entry(row, S(k)) for k in range(1, rows(row) + 1)] if not row.is_commutative else [row]
    written = members(Tuple(*cells), plate, MAX_LISTED) or []
    return listing([listing([bind(cell, {}) for cell in own]) for own in written])


def _log(value: Expr) -> Expr:
    if value.is_number and not value.is_positive:
        raise BayesSymError(f"the logarithm of {value} is not a real number")
    return sympy.log(value, evaluate=value.is_Atom)


def _dimension(value: Expr) -> Expr:
    if scalar(value).is_number and not (value.is_Integer and value > 0):
        raise BayesSymError(f"a dimension is a positive whole number, not {value}")
    return value


def _ones(size: Expr) -> Expr:
    return nodes.Vector(S.One, Dummy("k"), S.One, _dimension(size)) if size != 1 else S.One


def _diagonal(value: Expr) -> Expr:
    if columns(value) != 1:
        raise BayesSymError(f"diag takes a vector, but this is {describe(value)}")
    return value if value.is_commutative else nodes.Diag(value)


def _extreme(kind: type[Expr], pick: Callable[..., Expr]) -> Callable[..., Expr]:
    return lambda *values: pick(values) if all(value.is_Rational for value in values) else kind(*values)


def _of_scalars(function: Callable[..., Expr]) -> Callable[..., Expr]:
    return lambda *arguments: function(*map(scalar, arguments))


_SCALAR: dict[str, tuple[int | None, Callable[..., Expr]]] = {
    "exp": (1, exponential),
    "log": (1, _log),
    "ln": (1, _log),
    "sqrt": (1, lambda x: power(x, S.Half)),
    "abs": (1, lambda x: abs(x) if x.is_Rational else nodes.Abs(x)),
    "min": (None, _extreme(nodes.Min, min)),
    "max": (None, _extreme(nodes.Max, max)),
    "sigmoid": (1, lambda x: 1 / (1 + exponential(-x))),
    "Gamma": (1, nodes.Gamma),
    "Beta": (2, nodes.BetaFunction),
    "binomial": (2, nodes.Choose),
    "factorial": (1, nodes.Factorial),
    "digamma": (1, nodes.Digamma),
    "GammaP": (2, nodes.GammaP),
    "GammaQ": (2, nodes.GammaQ),
    "BetaI": (3, nodes.BetaI),
    **{
        name: (1, getattr(sympy, name))
        for name in ("erf", "erfc", "erfinv", "floor", "ceiling", "sin", "cos", "tan", "atan")
    },
}

FUNCTIONS: dict[str, tuple[int | None, Callable[..., Expr]]] = {
    **{name: (count, _of_scalars(function)) for name, (count, function) in _SCALAR.items()},
    "det": (1, lambda m: m if m.is_commutative else nodes.Det(square(m))),
    "trace": (1, lambda m: m if m.is_commutative else Trace(square(m))),
    "diag": (1, _diagonal),
    "zeros": (1, lambda size: nodes.Zeros(_dimension(size), S.One) if size != 1 else S.Zero),
    "ones": (1, _ones),
    "identity": (1, lambda size: Identity(_dimension(size)) if size != 1 else S.One),
}
"""Each function's number of arguments (`None` for any), and how it is built."""

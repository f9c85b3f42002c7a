"""Antiderivatives and finite sums that need no special function."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from math import factorial

from sympy import Add, Dummy, Expr, Mul, S, bernoulli, log, pi

from bayes_sym.algebra.calculus import derivative
from bayes_sym.algebra.logic import cases, conjunction, negation
from bayes_sym.algebra.nodes import TRUE, Abs, Equal, Unequal
from bayes_sym.algebra.rational import factors, product, simplify, vanishes
from bayes_sym.algebra.statistics import collect, polynomial
from bayes_sym.algebra.terms import Term, canonical, exponential, single
from bayes_sym.algebra.traversal import free, substitute
from bayes_sym.inference.integration.convergence import conditions
from bayes_sym.inference.integration.pieces import Piece

MAX_DEGREE = 60

Primitive = Callable[[Expr], Expr]
"""An antiderivative at a finite point."""


def by_antiderivative(piece: Piece) -> Expr | None:
    """A polynomial: alone, times an exponential, times a power of a line, or over a product of lines."""
    variable, facts = piece.variable, piece.facts
    front, lines, exponent = [], {}, [piece.kernel.exponent]
    for base, power in piece.kernel.powers.items():
        if variable not in free(base):
            exponent.append(power * log(base))
        elif power.is_Integer and 0 < power <= MAX_DEGREE:
            front.append(base**power)
        elif len(polynomial(base, variable, facts) or []) == 2 and variable not in free(power):
            lines[base] = power
        else:
            return None
    coefficients = polynomial(Mul(*front), variable, facts)
    growth = collect(Add(*exponent), variable, facts)
    scale, rate = exponential(growth.pop(S.One, S.Zero)), growth.pop(variable, S.Zero)
    if coefficients is None or growth or (lines and (rate != 0 or piece.over.discrete)):
        return None
    if not all(facts.sign(line) for line in lines):
        return None
    if (needs := conditions(piece)) is None and (lines or piece.low.is_infinite or piece.high.is_infinite):
        return None
    if len(lines) > 1 and not all(power.is_Integer for power in lines.values()):
        return None
    if (found := _primitives(piece, coefficients, lines, rate)) is None or not piece.over.granted(
        needs or ()
    ):
        return None
    piece.over.methods.append(
        "a sum of powers" if piece.over.discrete else "an antiderivative between the bounds"
    )
    ends = (piece.high + int(piece.over.discrete), 1), (piece.low, -1)
    return scale * cases(
        (condition, Add(*(side * primitive(end) for end, side in ends if not end.is_infinite)))
        for condition, primitive in found
    )


def by_residues(piece: Piece) -> Expr | None:
    """A polynomial over different quadratics with no real root, along the whole line."""
    variable, facts, kernel = piece.variable, piece.over.facts, piece.kernel
    below = {
        base: polynomial(base, variable, facts) or [] for base, power in kernel.powers.items() if power == -1
    }
    front = kernel / Term(powers=dict.fromkeys(below, S.NegativeOne))
    above = polynomial(front.formula, variable, facts) if below and kernel.exponent == 0 else None
    if piece.over.discrete or not (piece.low.is_infinite and piece.high.is_infinite) or above is None:
        return None
    if len(above) >= 2 * len(below) or any(len(own) != 3 for own in below.values()):
        return None
    residues = []
    for base, (c, b, a) in below.items():
        if not facts.positive(square := simplify(c / a - b**2 / (4 * a**2))):
            return None
        # Complex numbers are pairs, and `pole` is the root in the upper half-plane.
        pole = simplify(-b / (2 * a)), canonical(square**S.Half, facts)
        top, bottom = _complex_value(above, pole), (a * pole[1], S.Zero)
        for other in below.keys() - {base}:
            bottom = _complex_product(bottom, _complex_value(below[other], pole))
        residues.append((top[0] * bottom[0] + top[1] * bottom[1]) / (bottom[0] ** 2 + bottom[1] ** 2))
    piece.over.methods.append("the residues at the poles above the real line")
    return pi * product(*factors(Add(*residues)))


def _complex_product(first: tuple[Expr, Expr], second: tuple[Expr, Expr]) -> tuple[Expr, Expr]:
    (a, b), (c, d) = first, second
    return a * c - b * d, a * d + b * c


def _complex_value(coefficients: Sequence[Expr], point: tuple[Expr, Expr]) -> tuple[Expr, Expr]:
    real, imaginary = S.Zero, S.Zero
    for coefficient in reversed(coefficients):
        real, imaginary = _complex_product((real, imaginary), point)
        real += coefficient
    return real, imaginary


def _split(piece: Piece, value: Expr, general: Primitive, special: Primitive) -> list[tuple[Expr, Primitive]]:
    """One antiderivative for where a value is not 0, and another for where it is."""
    verdict = piece.over.facts.decide(Equal(value, S.Zero))
    if verdict is None and (piece.low.is_infinite or piece.high.is_infinite):
        verdict = False  # or else it would not converge
    if verdict is None:
        return [(Unequal(value, S.Zero), general), (Equal(value, S.Zero), special)]
    return [(TRUE, special if verdict else general)]


def _primitives(
    piece: Piece, coefficients: list[Expr], lines: dict[Expr, Expr], rate: Expr
) -> list[tuple[Expr, Primitive]] | None:
    variable = piece.variable
    front = Add(*(c * variable**degree for degree, c in enumerate(coefficients)))
    if len(lines) > 1:
        return _fractions(piece, front, lines)
    if lines:
        return _power(piece, front, *next(iter(lines.items())))

    def flat(point: Expr) -> Expr:
        power = bernoulli if piece.over.discrete else lambda degree, at: at**degree
        return Add(*(c * _at(power, n, point) / n for n, c in enumerate(coefficients, 1)))

    if rate == 0:
        return [(TRUE, flat)]
    if not piece.over.discrete:
        series = Add(
            *((-1) ** n * part / rate ** (n + 1) for n, part in enumerate(_derivatives(front, variable)))
        )
        whole = series * exponential(rate * variable)
        return _split(piece, rate, lambda point: substitute(whole, {variable: point}), flat)
    ratio, differences = single(exponential(rate), piece.facts).formula, [front]
    for _ in coefficients[1:]:
        differences.append(substitute(differences[-1], {variable: variable + 1}) - differences[-1])
    series = simplify(
        Add(*((ratio / (1 - ratio)) ** n * part for n, part in enumerate(differences))) / (ratio - 1)
    )
    return _split(piece, ratio - 1, lambda point: substitute(series, {variable: point}) * ratio**point, flat)


def _at(function: Callable[[int, Expr], Expr], degree: int, point: Expr) -> Expr:
    stand_in = Dummy()
    return substitute(function(degree, stand_in), {stand_in: point})


def _derivatives(expr: Expr, variable: Expr, count: int = MAX_DEGREE * 10) -> Iterator[Expr]:
    while expr != 0 and (count := count - 1) >= 0:
        yield expr
        expr = derivative(expr, variable)


def _taylor(expr: Expr, line: Expr, piece: Piece, count: int = MAX_DEGREE * 10) -> list[Expr]:
    """The coefficients of a formula in the powers of a line."""
    shift, slope = polynomial(line, piece.variable, piece.facts) or []
    root = {piece.variable: -shift / slope}
    parts = enumerate(_derivatives(expr, piece.variable, count))
    return [simplify(substitute(part, root) / (factorial(n) * slope**n)) for n, part in parts]


def _of_power(piece: Piece, line: Expr, power: Expr, point: Expr) -> Expr:
    """The antiderivative of `line^power`. That of `1/line` is the logarithm of the monic line."""
    slope, value = derivative(line, piece.variable), substitute(line, {piece.variable: point})
    if power == -1:
        return log(piece.facts.sign(line) * value / Abs(slope), evaluate=False) / slope
    return S.Zero if vanishes(value) else simplify(value) ** (power + 1) / ((power + 1) * slope)


def _power(piece: Piece, front: Expr, line: Expr, power: Expr) -> list[tuple[Expr, Primitive]] | None:
    coefficients = _taylor(front, line, piece)

    def primitive(own: Expr) -> Primitive:
        return lambda point: Add(
            *(c * _of_power(piece, line, own + n, point) for n, c in enumerate(coefficients) if c != 0)
        )

    touches = any(
        end.is_infinite or vanishes(substitute(line, {piece.variable: end}))
        for end in (piece.low, piece.high)
    )
    tests = (
        [Equal(power, S(-n)) for n in range(1, len(coefficients) + 1)] if free(power) and not touches else []
    )
    special = [
        (test, primitive(test.args[1])) for test in tests if piece.over.facts.decide(test) is not False
    ]
    return [(conjunction(*(negation(test) for test, _ in special)), primitive(power)), *special]


def _fractions(piece: Piece, front: Expr, lines: dict[Expr, Expr]) -> list[tuple[Expr, Primitive]] | None:
    """Partial fractions: at each pole, the first terms of the rest's Taylor series."""
    variable, whole = piece.variable, front * Term(powers=lines).formula
    roots = [
        -shift / slope for shift, slope in (polynomial(line, variable, piece.facts) or [] for line in lines)
    ]
    if any(power > 0 or power < -MAX_DEGREE for power in lines.values()):
        return None
    if not all(piece.over.facts.decide(Unequal(a, b)) for a, b in combinations(roots, 2)):
        return None
    parts = [
        (c, line, power + n)
        for line, power in lines.items()
        for n, c in enumerate(_taylor(whole / line**power, line, piece, int(-power)))
    ]
    rest = simplify(whole - Add(*(c * line**power for c, line, power in parts)))
    if (quotient := polynomial(rest, variable, piece.facts)) is None:
        return None

    def primitive(point: Expr) -> Expr:
        poles = Add(*(c * _of_power(piece, line, power, point) for c, line, power in parts))
        return poles + Add(*(c * point**n / n for n, c in enumerate(quotient, 1)))

    return [(TRUE, primitive)]

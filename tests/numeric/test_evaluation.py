"""Exact values, balls and decimals of formulas, against mpmath and SymPy's matrices."""

import math
import time
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, S, erfc, exp, log, sqrt, symbols

from bayes_sym.algebra import nodes
from bayes_sym.algebra.nodes import Array, Cases, Element, Less, Sum
from bayes_sym.algebra.traversal import free
from bayes_sym.numeric.binding import bind
from bayes_sym.numeric.budget import within
from bayes_sym.numeric.evaluate import decimal, exact, floats, holds
from bayes_sym.numeric.export import from_sympy, to_sympy
from bayes_sym.numeric.values import read_rational, read_values
from bayes_sym.syntax.source import BayesSymError

x, y, n, N = symbols("x y n N")

# Each takes two positive numbers to a third, as a formula and in mpmath.
OPERATIONS = [
    (lambda a, b: a + b, mpmath.fadd),
    (lambda a, b: a / b, mpmath.fdiv),
    (lambda a, b: a ** (b / (1 + b)), lambda a, b: a ** (b / (1 + b))),
    (lambda a, b: a * exp(-b), lambda a, b: a * mpmath.exp(-b)),
    (lambda a, b: log(1 + a * b), lambda a, b: mpmath.log1p(a * b)),
    (lambda a, b: erfc(a - b), lambda a, b: mpmath.erfc(a - b)),
    (nodes.Max, max),
    (nodes.BetaFunction, mpmath.beta),
    (nodes.GammaQ, lambda a, b: mpmath.gammainc(a, b, regularized=True)),
    (lambda a, b: nodes.BetaI(a, b, S(1) / 3), lambda a, b: mpmath.betainc(a, b, 0, mpmath.mpf(1) / 3, True)),
    (lambda a, b: nodes.Choose(a + b, b), lambda a, b: mpmath.binomial(a + b, b)),
]
POSITIVE = st.fractions(Fraction(1, 4), 6, max_denominator=4)


@settings(max_examples=60)
@given(st.tuples(*[st.sampled_from(OPERATIONS)] * 2), POSITIVE, POSITIVE)
def test_all_ways_to_a_value_agree_with_mpmath(operations, first, second):
    (inner, inner_number), (outer, outer_number) = operations
    formula, values = outer(inner(x, y), y), read_values({x: first, y: second})
    with mpmath.workdps(50):
        a, b = (mpmath.mpf(own.numerator) / own.denominator for own in (first, second))
        wanted = sympy.Float(outer_number(inner_number(a, b), b), 50)
    halfway = bind(formula, {x: values[x]})
    for found in (
        exact(formula, values),
        exact(halfway, values),
        to_sympy(formula).subs({x: first, y: second}),
    ):
        assert abs(sympy.N(found, 40) / wanted - 1) < 1e-30
    assert floats(formula, [x, y])(float(first), float(second)) == pytest.approx(float(wanted))


@given(st.lists(st.integers(-5, 5), min_size=12, max_size=12))
def test_matrices(entries):
    size = S(3)
    matrix, vector = Array("A", size, size), Array("v", size)
    numbers, column = sympy.Matrix(3, 3, entries[:9]) + 20 * sympy.eye(3), sympy.Matrix(entries[9:])
    values = read_values({matrix: numbers.tolist(), vector: entries[9:]})
    assert exact(nodes.Inverse(matrix) * vector, values) == numbers.solve(column)
    formula = nodes.Trace(nodes.Transpose(vector) * matrix * vector) + nodes.Det(matrix)
    assert exact(formula, values) == column.dot(numbers * column) + numbers.det()


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        (log(x**2) / log(x), 2),
        ((1 + sqrt(x)) * (1 - sqrt(x)), -1),
        (nodes.Gamma(x + S.Half) / nodes.Gamma(S.Half), Rational(3, 4)),
        (nodes.BetaI(x, x + 1, S.Half), Rational(11, 16)),
        (nodes.Choose(x, x + 1), 0),
        (Sum(n, n, x + 3, x), 0),
        (Cases(Less(x, S.Zero), log(-x)), 0),
        (nodes.Indicator(Less(x, x)) / (x - 2), 0),
    ],
)
def test_a_fraction_is_found_to_be_one(formula, value):
    assert exact(formula, read_values({x: 2})) == value


@pytest.mark.parametrize("formula", [1 / (x - 2), log(1 - x), sqrt(1 - x), nodes.Gamma(2 - x), x + y])
def test_no_value_is_an_error(formula):
    with pytest.raises(BayesSymError):
        exact(formula, read_values({x: 2}))


def test_a_huge_number_is_not_multiplied_out():
    found = exact(nodes.Gamma(x) / y**x, read_values({x: 10**9, y: 3}))
    assert float(sympy.log(sympy.N(found, 30))) == pytest.approx(math.lgamma(1e9) - 1e9 * math.log(3))


def test_a_condition_that_is_close():
    assert holds(Less(exp(x), 1 + x), read_values({x: "1e-300"})) is False
    assert holds(nodes.Equal(log(x**2), 2 * log(x)), read_values({x: 3})) is True
    assert holds(Less(x, y), read_values({x: 1})) is None


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (Rational(8, 11), "0.727273"),
        (S.Half, "0.5"),
        (Rational(-9999999, 10**7), "-1"),
        (exp(-300), "5.1482e-131"),
    ],
)
def test_decimals(number, text):
    assert decimal(number) == text


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("0.1", "1/10"),
        ("5%", "1/20"),
        ("-1e-3", "-1/1000"),
        ("１／４", "1/4"),
        ("1/0", "None"),
        ("2²", "None"),
        (".", "None"),
    ],
)
def test_text_is_read_exactly(text, number):
    assert str(read_rational(text)) == number


@pytest.mark.parametrize("count", [0, 4, 400])
def test_a_size_follows_from_a_list(count):
    values = read_values({x: np.arange(count) / 10}, {x: ((S.Zero, N - 1),)})
    assert values[N] == count
    squares = Sum((Element(x, n) - y) ** 2, n, S.Zero, N - 1)
    assert free(left := bind(squares, values)) <= {y}
    assert exact(left, read_values({y: 1})) == sum((Rational(k, 10) - 1) ** 2 for k in range(count))


def test_sympy_formulas_come_back():
    formula = Cases(Less(S.Zero, x), nodes.Gamma(x) * nodes.Abs(y) + Sum(n * y, n, S.One, N))
    assert from_sympy(to_sympy(formula), [x, y, N]) == formula
    assert from_sympy(sympy.besselj(0, x)) is None


def test_a_budget_stops_any_work():
    assert within(30, pow, 2, 5) == 32
    assert within(30, math.sqrt, -1) is None
    assert within(0.05, time.sleep, 60) is None

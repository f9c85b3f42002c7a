"""Where a formula is positive, against its values."""

from itertools import pairwise

import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Mul, Rational, S, exp, log, oo, sqrt, symbols

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.nodes import Cases, Gamma, Less, Or, Sum
from bayes_sym.numeric.balls import precision
from bayes_sym.numeric.cases import explore
from bayes_sym.numeric.evaluate import exact, holds
from bayes_sym.numeric.export import to_float, to_sympy
from bayes_sym.numeric.signs import Solver
from bayes_sym.numeric.tails import sign_beyond
from bayes_sym.numeric.values import read_values

x, a, b = symbols("x a b")


def runs_of(formula, low=-oo, high=oo):
    solver = Solver(x, discrete=False)
    (runs,) = explore(lambda case: solver.line(case).signs(formula, S(low), S(high)), Facts())
    assert solver.is_certain
    return runs


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=7).filter(any))
def test_a_polynomial_changes_sign_at_its_roots_of_odd_order(coefficients):
    polynomial = sympy.Poly(coefficients, x)
    roots = [float(root) for root, order in polynomial.real_roots(multiple=False) if order % 2]
    runs = runs_of(polynomial.as_expr())
    assert [float(exact(run.high)) for run in runs[:-1]] == pytest.approx(roots)
    assert runs[-1].value == sympy.sign(polynomial.LC())


@pytest.mark.parametrize(
    ("formula", "low", "count"),
    [
        (exp(x) - 3 * x, -oo, 2),
        (exp(x) - x - 1 - Rational(1, 10**20), -oo, 2),
        (exp(x / 1000) - x**9, 0, 2),
        (log(x) - x ** Rational(1, 20), 0, 2),
        (x * exp(-(x**3)) + exp(-sqrt(x)) - 1 / (2 + x**2), 0, 1),
        (exp(-((x - 700) ** 2)) + exp(-(x**2)) - S.Half, -oo, 4),
    ],
)
def test_roots_that_sampling_would_miss(formula, low, count):
    runs = runs_of(formula, low)
    assert len(runs) == count + 1
    for before, after in pairwise(runs):
        root = Rational(sympy.N(exact(before.high), 60))
        sides = [formula.evalf(80, subs={x: root + side * abs(root) / 10**40}) for side in (-1, 1)]
        assert list(map(sympy.sign, sides)) == [before.value, after.value]


GROWTHS = [
    S.One,
    x,
    1 / x,
    log(x),
    sqrt(x + 3),
    exp(-x / 9),
    exp(-sqrt(x)),
    log(x + 5) - log(x),
    log(Gamma(x + S.Half)),
]


@given(st.lists(st.tuples(st.integers(-99, 99), *[st.sampled_from(GROWTHS)] * 2), min_size=2, max_size=3))
def test_a_sign_that_is_claimed_for_a_tail_holds_in_it(parts):
    formula = sum(Mul(*part) for part in parts)
    function = mpmath.workdps(50)(sympy.lambdify(x, to_sympy(formula), "mpmath"))
    for start in 16, 1 << 16:
        with precision(128):
            sign = sign_beyond(formula, x, start)
        values = (function(mpmath.mpf(start * step)) for step in (1, 3, 50))
        assert not sign or all(sympy.sign(value) == sign for value in values)


@given(st.integers(-2, 2), st.integers(-2, 2))
def test_the_cases_of_parameters_cover_each_value_once(first, second):
    tree = explore(
        lambda case: case.sign((a - b) * (a * b - 1)) + 3 * case.sign(exp(a) - exp(2 * b)), Facts()
    )
    values = read_values({a: first, b: second})
    wanted = sympy.sign((first - second) * (first * second - 1)) + 3 * sympy.sign(first - 2 * second)
    assert [result for result, condition in tree.grouped().items() if holds(condition, values)] == [wanted]


def test_a_series_whose_terms_vanish_for_a_while():
    series = Sum(Cases(Or(Less(x, S(2)), Less(S(20), x)), Rational(4, 5) ** x), x, S.Zero, oo)
    assert float(to_float(series, 60)) == pytest.approx(1.8 + 5 * 0.8**21)

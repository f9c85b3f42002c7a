"""The algebra's claims about random formulas, against SymPy's floating-point values."""

import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sympy import Rational, S

from bayes_sym.algebra.facts import NEGATIVE, POSITIVE, ZERO, Facts
from bayes_sym.algebra.identity import is_zero
from bayes_sym.algebra.nodes import AtMost, Less
from bayes_sym.algebra.solving import Unsolved, solve
from bayes_sym.algebra.terms import exponential
from bayes_sym.algebra.tidy import formula, tidy
from bayes_sym.numeric.export import to_sympy

p, r, x = sympy.symbols("p r x")
FACTS = Facts([Less(S.Zero, p), Less(p, S.One), Less(S.Zero, r)])
POSITIVES = st.sampled_from([p, 1 - p, r, r + p, x**2 + 1, S(2), Rational(3, 2)])

formulas = st.recursive(
    st.sampled_from([p, r, x, S.One, S(-2)])
    | st.builds(pow, POSITIVES, st.sampled_from([r, x, -S.Half, r - 1]))
    | POSITIVES.map(sympy.log),
    lambda inner: st.one_of(
        st.builds(sympy.Add, inner, inner),
        st.builds(sympy.Mul, inner, inner),
        st.builds(lambda a, b: a - b, inner, inner),
        st.builds(lambda a, b: a / b, inner, POSITIVES),
        inner.map(lambda a: a**2),
        st.sampled_from([x, -r, x * p]).map(exponential),
    ),
    max_leaves=6,
)
points = st.fixed_dictionaries(
    {
        p: st.integers(1, 6).map(lambda n: Rational(n, 7)),
        r: st.integers(1, 20).map(lambda n: Rational(n, 6)),
        x: st.integers(-15, 15).map(lambda n: Rational(n, 5)),
    }
)


def value(expr, point):
    plain = sympy.S(to_sympy(expr))
    return plain.subs({symbol: point[sympy.Symbol(symbol.name)] for symbol in plain.free_symbols})


def number(expr, point):
    return float(value(expr, point).evalf(30, chop=1e-25))


@settings(max_examples=100)
@given(formulas, points)
def test_short_forms_keep_the_value(expr, point):
    expected = number(expr, point)
    for form in tidy(expr, FACTS), formula(expr, FACTS, FACTS):
        assert abs(number(form, point) - expected) <= 1e-9 * (1 + abs(expected))


@settings(max_examples=100)
@given(formulas, points)
def test_a_sign_that_is_ruled_out_does_not_occur(expr, point):
    found = number(expr, point)
    assert FACTS.signs(expr) & (POSITIVE if found > 0 else NEGATIVE if found < 0 else ZERO)


@settings(max_examples=60)
@given(formulas, formulas, points)
def test_only_what_is_zero_is_proved_to_be(first, second, point):
    assert is_zero((first + second) ** 2 - first**2 - second * (2 * first + second), FACTS)
    assert not is_zero(first - second, FACTS) or number(first - second, point) == 0


@settings(max_examples=100)
@given(formulas, st.sampled_from([Less, AtMost]), points)
def test_a_solved_inequality_holds_where_the_original_does(expr, relation, point):
    try:
        solved = solve(relation(S.One, expr), x, FACTS)
    except Unsolved:
        assume(False)
    found = number(expr - 1, point)
    assume(found != 0)
    assert bool(value(solved, point)) == (found > 0)

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Integer, Rational

from bayes_sym.algebra.nodes import Label
from bayes_sym.model.bif import read_network
from bayes_sym.numeric.binding import compute
from bayes_sym.numeric.values import read_values
from bayes_sym.syntax.source import BayesSymError, Source

CLEAN = """network garden {
}
variable rain {
  type discrete [ 2 ] { yes, no };
}
variable hose {
  type discrete [ 2 ] { on, off };
}
variable lawn {
  type discrete [ 3 ] { wet, damp, dry };
}
probability ( rain ) {
  table 0.2, 0.8;
}
probability ( hose ) {
  table 0.4, 0.6;
}
probability ( lawn | rain, hose ) {
  (yes, on) 0.9, 0.1, 0.0;
  (no, on) 0.5, 0.25, 0.25;
  (yes, off) 0.5, 0.25, 0.25;
  (no, off) 0.0, 0.05, 0.95;
}
"""
ROWS = CLEAN[CLEAN.index("  (yes, on)") : CLEAN.rindex("}")]


def read(text):
    return read_network(Source("garden.bif", text))


def tables(text):
    return {symbol.name: variable.density.counts for symbol, variable in read(text).variables.items()}


def one_variable(states, row):
    size = states.count(",") + 1
    return f"variable x {{ type discrete [{size}] {{ {states} }}; }} probability (x) {{ table {row}; }}"


def test_a_row_belongs_to_the_states_that_it_names():
    graph = read(CLEAN)
    names = graph.names
    at = {names["rain"]: "no", names["hose"]: "off", names["lawn"]: "damp"}
    values = read_values(at, graph.axes, graph.labels)
    assert compute(graph.variables[names["lawn"]].density, values) == Rational(1, 20)
    assert not graph.notes


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " "),
        CLEAN.replace("\n", "\n\n").replace("  ", "\t"),
        CLEAN.replace(",", ""),
        CLEAN.replace(" [ ", "[").replace(" ] ", "]").replace("( ", "(").replace(" )", ")"),
        CLEAN.replace("variable", "Variable").replace("table", "TABLE"),
        "// by hand\n" + CLEAN.replace("0.8;", "0.8; /* a dry {month};\n */ // or two"),
        CLEAN.replace("{\n", '{\n  property "a; {b}" ;\n  property url = http://example.org/a ;\n'),
        CLEAN.replace("rain", '"rain"').replace("yes", '"yes"'),
        CLEAN.replace("lawn | rain, hose", '"lawn" "rain" "hose"'),
        CLEAN[CLEAN.index("probability") :] + CLEAN[: CLEAN.index("probability")],
        CLEAN.replace(ROWS, "table 0.9 0.5 0.5 0  0.1 0.25 0.25 0.05  0 0.25 0.25 0.95;"),
        CLEAN.replace(ROWS, "default .5, .25, .25; (yes, on) 9e-1, 1E-01, 0; (no, off) 0, 0.05, 0.95"),
    ],
)
def test_other_spellings_give_the_same_network(text):
    assert tables(text) == tables(CLEAN)


def test_states_are_numbers_where_they_can_be():
    graph = read(one_variable("0, -2, 1.5, <5, Asy/Patch, 12+, 007, very low", "1 0 0 0 0 0 0 0"))
    labels = map(Label, ["<5", "Asy/Patch", "12+", "007", "very low"])
    assert graph.variables[graph.names["x"]].values == (Integer(0), Integer(-2), Rational(3, 2), *labels)


def test_states_may_be_intervals():
    text = CLEAN.replace("yes", "(0_5]").replace("off", "[1_2)")
    assert tables(text)["lawn"].numerators == tables(CLEAN)["lawn"].numerators


@pytest.mark.parametrize(
    "row",
    ["0.33 0.33 0.33", "0.3333333 0.3333333 0.3333333", "0.7 0.2999 7.510891e-05", "0.1 0.2 0.70000001"],
)
def test_a_rounded_row_is_normalised_and_noted(row):
    graph = read(one_variable("a, b, c", row))
    counts = graph.variables[graph.names["x"]].density.counts
    written = list(map(Fraction, row.split()))
    assert [Fraction(n, counts.denominator) for n in counts.numerators] == [p / sum(written) for p in written]
    assert "rounding" in graph.notes[0]


@pytest.mark.parametrize(
    "row", ["0.3 0.3 0.3", "0.5 0.49 0", "0.9 0.099 0", "0.33 0.33 0.32", "0 0 0", "1 1 1"]
)
def test_any_other_miss_is_an_error(row):
    with pytest.raises(BayesSymError, match="not 1"):
        read(one_variable("a, b, c", row))


@pytest.mark.parametrize(
    ("old", "new", "message", "line"),
    [
        ("0.2, 0.8", "0.2, 0.7", "sum to 0.9", 13),
        ("0.2, 0.8", "-0.2, 1.2", "-0.2 is not a probability", 13),
        ("0.2, 0.8", "0.2, NaN", "NaN is not a probability", 13),
        ("0.2, 0.8", "0,2, 0,8", "expected 2 probabilities, but found 4", 13),
        ("(no, on)", "(never, on)", "never is not a state of rain", 20),
        ("(no, on)", "(yes, on)", "given twice", 20),
        ("(no, on)", "(no)", "each of the 2 parents", 20),
        ("0.1, 0.0;", "0.1, 0.0", "`;` missing", 19),
        ("  (no, on) 0.5, 0.25, 0.25;\n", "", r"no row for \(no, on\)", 18),
        ("| rain,", "| rian,", "did you mean rain", 18),
        ("( hose )", "( rain )", "two probability blocks", 15),
        ("( rain )", "( rain | lawn )", "cycle", 12),
        ("[ 3 ]", "[ 4 ]", "has 4 states", 10),
        ("variable hose", "variable rain", "declared twice", 6),
        ("0.95;\n}", "0.95;", "the file ends", 22),
        ("discrete [ 2 ] { on, off }", "continuous", "expected `type discrete", 7),
    ],
)
def test_errors_say_where(old, new, message, line):
    with pytest.raises(BayesSymError, match=message) as caught:
        read(CLEAN.replace(old, new))
    assert caught.value.span.line == line


PIECES = st.sampled_from([*'{}()[];,|"/*.-e019 \n', "", "table", "default", "property", "rain", "９", "\0"])


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 12), PIECES), min_size=1, max_size=3))
def test_a_damaged_file_is_a_network_or_an_error(edits):
    text = CLEAN
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    try:
        found = tables(text)
    except BayesSymError as error:
        assert "error: " in str(error)
        return
    for counts in found.values():
        width = len(counts.axes[-1])
        sums = {sum(counts.numerators[n : n + width]) for n in range(0, len(counts.numerators), width)}
        assert sums == {counts.denominator}

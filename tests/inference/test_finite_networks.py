"""Random small networks against the list of all their outcomes."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from bayes_sym import BayesSymError, Model
from bayes_sym.syntax.source import Source


@st.composite
def networks(draw, as_bif=False):
    """A model's text, the probability of each of its outcomes, and the number of its variables."""
    sizes = draw(st.lists(st.integers(2, 3), min_size=3, max_size=6))
    lines, blocks, tables = [], [], []
    for child, size in enumerate(sizes):
        parents = sorted(draw(st.sets(st.integers(0, child - 1), max_size=2))) if child else []
        table = {}
        for setting in product(*(range(sizes[parent]) for parent in parents)):
            weights = draw(st.lists(st.integers(0, 3), min_size=size, max_size=size).filter(any))
            weights[weights.index(max(weights))] += 10 - sum(weights)
            table[setting] = [Fraction(weight, 10) for weight in weights]
            case = ", ".join(f"x{parent} = {value}" for parent, value in zip(parents, setting, strict=True))
            masses = ", ".join(f"{value}: {mass}" for value, mass in enumerate(table[setting]))
            lines.append(f"x{child} {'|' * bool(case)} {case} ~ Categorical({masses})")
        tables.append((parents, table))
        blocks.append(bif_blocks(child, size, parents, table))
    joint = {
        x: prod(table[tuple(x[p] for p in parents)][x[n]] for n, (parents, table) in enumerate(tables))
        for x in product(*map(range, sizes))
    }
    return "\n".join(blocks if as_bif else lines), {x: mass for x, mass in joint.items() if mass}, len(sizes)


def bif_blocks(child, size, parents, table):
    def listed(items):
        return ", ".join(map(str, items))

    rows = (
        f"{f'({listed(key)})' if key else 'table'} {listed(map(float, row))};" for key, row in table.items()
    )
    return f"""
    variable x{child} {{ type discrete [ {size} ] {{ {listed(range(size))} }}; }}
    probability ( x{child} {"|" * bool(parents)} {listed(f"x{n}" for n in parents)} ) {{ {" ".join(rows)} }}
    """


def events(count):
    """Each as text and as a function of an outcome."""
    index, value = st.integers(0, count - 1), st.integers(0, 2)
    total = " + ".join(f"x{n}" for n in range(count))
    simple = st.one_of(
        st.builds(lambda n, v: (f"x{n} = {v}", lambda x: x[n] == v), index, value),
        st.builds(lambda n, m: (f"x{n} <= x{m}", lambda x: x[n] <= x[m]), index, index),
        st.builds(lambda v: (f"{total} > {v + 1}", lambda x: sum(x) > v + 1), value),
    )
    return st.recursive(
        simple,
        lambda inner: st.one_of(
            st.builds(lambda a: (f"not ({a[0]})", lambda x: not a[1](x)), inner),
            st.builds(lambda a, b: (f"({a[0]}) and ({b[0]})", lambda x: a[1](x) and b[1](x)), inner, inner),
            st.builds(lambda a, b: (f"({a[0]}) or ({b[0]})", lambda x: a[1](x) or b[1](x)), inner, inner),
        ),
        max_leaves=5,
    )


def masses(joint, key):
    found = Counter()
    for x, mass in joint.items():
        found[key(x)] += mass
    return found


@given(networks(), st.data())
def test_events_and_moments(network, data):
    text, joint, count = network
    (asked, happens), (evidence, holds) = data.draw(events(count)), data.draw(events(count))
    model, kept = Model.parse(text), {x: mass for x, mass in joint.items() if holds(x)}
    if not kept:
        with pytest.raises(BayesSymError):
            model.derive(f"P({asked} | {evidence})")
        return
    for query, value in [
        (f"P({asked} | {evidence})", happens),
        (f"E[x0 * x1 - max(x1, x{count - 1}) | {evidence}]", lambda x: x[0] * x[1] - max(x[1], x[-1])),
    ]:
        wanted = sum(value(x) * mass for x, mass in kept.items()) / sum(kept.values())
        assert model.derive(query).at({}) == sympy.Rational(wanted)


@given(networks(as_bif=True), st.data())
def test_every_route_through_a_network(network, data):
    text, joint, count = network
    model = Model(Source("random.bif", text))
    asked, *others = data.draw(st.permutations(range(count)))
    seen = {n: data.draw(st.integers(0, 1)) for n in others[: data.draw(st.integers(1, 3))]}
    evidence = ", ".join(f"x{n} = {state}" for n, state in seen.items())
    kept = {x: mass for x, mass in joint.items() if all(x[n] == state for n, state in seen.items())}
    # By the pattern and the compiled tables; by the parser and those tables; by the general route.
    for event in f"x{asked} = 0", f"(x{asked} = 0)", f"x{asked} < 1":
        if kept:
            wanted = masses(kept, lambda x: x[asked])[0] / sum(kept.values())
            answer = model.derive(f"P({event} | {evidence})")
            assert answer.fraction == wanted
            assert answer.steps
            assert model.derive(f"p(x{asked} | {evidence})").table[0] == wanted
        else:
            with pytest.raises(BayesSymError, match="probability zero"):
                model.derive(f"P({event} | {evidence})")


@given(networks(), st.data())
def test_tables_and_modes(network, data):
    text, joint, count = network
    a, b, c, *_ = data.draw(st.permutations(range(count)))
    model = Model.parse(text)
    table, modes = (model.derive(f"{name}(x{a}, x{b} | x{c})") for name in ("p", "mode"))
    for setting, total in masses(joint, lambda x: x[c]).items():
        rows = masses({x: mass for x, mass in joint.items() if x[c] == setting}, lambda x: (x[a], x[b]))
        for row in product(range(2), repeat=2):
            found = table.at({f"x{a}": row[0], f"x{b}": row[1], f"x{c}": setting})
            assert found == sympy.Rational(rows[row] / total)
        found = modes.at({f"x{c}": setting})
        best = {row for row, mass in rows.items() if mass == max(rows.values())}
        assert set(map(tuple, found if len(best) > 1 else [found])) == best


@given(networks(), st.data())
def test_independence(network, data):
    text, joint, count = network
    a, b, *others = data.draw(st.permutations(range(count)))
    others = others[: data.draw(st.integers(0, 2))]

    def p(*indices):
        found = masses(joint, lambda x: tuple(x[n] for n in indices))
        return lambda x: found[tuple(x[n] for n in indices)]

    both, first, second, neither = p(a, b, *others), p(a, *others), p(b, *others), p(*others)
    wanted = all(both(x) * neither(x) == first(x) * second(x) for x in joint)
    bar = " | " + ", ".join(f"x{n}" for n in others) if others else ""
    assert bool(Model.parse(text).derive(f"independent(x{a}, x{b}{bar})").at({})) == wanted

"""The most probable values: the other variables are summed out, then the targets go by max-product."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from sympy import Expr, Tuple

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import cases
from bayes_sym.algebra.nodes import Applied, Points
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.inference.tables.admission import NotFinite, by_tables
from bayes_sym.inference.tables.elimination import eliminate, plan_for, possibility, separate
from bayes_sym.inference.tables.entries import Formulas, Numbers
from bayes_sym.inference.tables.explanation import in_turn
from bayes_sym.inference.tables.factors import Fault
from bayes_sym.inference.tables.problem import Problem, event, in_order
from bayes_sym.inference.tables.table import Entry, Row, Table, contract, picker
from bayes_sym.inference.tables.values import Value, is_formula, to_expr
from bayes_sym.syntax.source import BayesSymError

MAX_TIES = 10_000


def most_probable(request: Request) -> Derivation | None:
    """A value, a `Tuple` of them for several targets, or `Points` in a tie; `Cases` of those by the open
    conditions. None if the request is not one for tables, or the order depends on a parameter."""
    return by_tables(request, lambda flat, _: _derive(Problem.of(flat)))


def _derive(problem: Problem) -> Derivation:
    network, targets = problem.network, problem.request.targets
    conditions = set(network.scope(problem.open))
    sought = set(network.scope(targets)) - conditions
    linked, apart = separate(network.factors, sought | conditions)
    rest = possibility(network, apart)
    entries = Formulas(network.names) if any(factor.formulas for factor in linked) else Numbers()
    hidden = {variable for factor in linked for variable in factor.scope} - sought - conditions
    order = plan_for(network, linked, entries, [hidden, sought]).order

    search = _Search(Facts(problem.request.graph.conditions))
    summed = eliminate(map(entries.table, linked), order[: len(hidden)], contract)
    peaks = contract(eliminate(summed, order[len(hidden) :], search.maximise))

    axes = [*peaks.scope, *sought]
    symbols = [network.symbols[axis] for axis in axes]
    setting_at, targets_at = network.spread(symbols, problem.open), network.spread(symbols, targets)
    totals, modes = {}, {}
    for row, peak in peaks.rows.items():
        found = search.retrace(dict(zip(peaks.scope, row, strict=True)))
        best = [tuple(map(values.__getitem__, axes)) for values in islice(found, MAX_TIES + 1)]
        if len(best) > MAX_TIES:
            raise BayesSymError(f"more than {MAX_TIES:,} outcomes tie for the most probable")
        setting = setting_at(best[0])
        totals[setting] = entries.value(peak)
        modes[setting] = _as_set(in_order(problem, targets, map(targets_at, best)))
    presumes = problem.presumes(totals, rest)
    pieces = [(event(problem.open, row), modes[row]) for row in in_order(problem, problem.open, modes)]
    formula = cases(pieces) if len(pieces) > 1 else pieces[0][1]

    def steps() -> list[Step]:
        query = problem.request.query
        density = Applied.of("p", targets, query.given if isinstance(query, Applied) else ())
        turns = in_turn(network, order[len(hidden) :])
        reason = Phrase(f"where {{}} is greatest, maximising over {turns.template}", density, *turns.formulas)
        return [Step(query, "=", formula, reason)]

    return Derivation(formula, steps, presumes=presumes)


def _as_set(rows: list[Row]) -> Expr:
    points = [Tuple(*map(to_expr, row)) if len(row) > 1 else to_expr(row[0]) for row in rows]
    return points[0] if len(points) == 1 else Points(*points)


class _Search:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.choices: list[tuple[int, Table]] = []
        """Each variable's best values, by the values of those that go after it."""

    def maximise(self, tables: list[Table], variable: int) -> Table:
        joined = contract(tables)
        scope = tuple(other for other in joined.scope if other != variable)
        key_at, place = picker(joined.scope, scope), joined.scope.index(variable)
        peaks: dict[Row, Entry] = {}
        best: dict[Row, list[Value]] = {}
        for row, entry in joined.rows.items():
            key = key_at(row)
            rise = self.compare(entry, peaks[key]) if key in peaks else 1
            if rise > 0:
                peaks[key], best[key] = entry, [row[place]]
            elif rise == 0:
                best[key].append(row[place])
        self.choices.append((variable, Table(scope, best)))
        return Table(scope, peaks)

    def compare(self, entry: Entry, peak: Entry) -> int:
        if isinstance(entry, Fault) or isinstance(peak, Fault):
            return 1 if isinstance(entry, Fault) else -1
        if not (is_formula(entry) or is_formula(peak)):
            return int(entry > peak) - int(entry < peak)
        if (sign := self.facts.sign(entry / peak - 1)) is None:
            raise NotFinite
        return sign

    def retrace(self, values: dict[int, Value]) -> Iterator[dict[int, Value]]:
        """Every way to go back through the choices. The one dict is filled anew for each."""
        pending: list[tuple[int, Value]] = []
        turn = len(self.choices)
        while True:
            if turn:
                table = self.choices[turn - 1][1]
                pending += [
                    (turn - 1, value) for value in table.rows[tuple(map(values.__getitem__, table.scope))]
                ]
            else:
                yield values
            if not pending:
                return
            turn, value = pending.pop()
            values[self.choices[turn][0]] = value

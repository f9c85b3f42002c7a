"""The most probable values: the other variables are summed out, then the targets go by max-product."""

from collections.abc import Iterator
from itertools import islice

from sympy import Expr, Tuple

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import cases
from bayes_sym.algebra.nodes import Applied, Points
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.inference.tables.admission import NotFinite, by_tables
from bayes_sym.inference.tables.elimination import eliminate, layout, plan_for, possibility, separate
from bayes_sym.inference.tables.entries import Formulas, Numbers
from bayes_sym.inference.tables.explanation import in_turn
from bayes_sym.inference.tables.factors import Fault
from bayes_sym.inference.tables.order import Turn
from bayes_sym.inference.tables.problem import Problem, event, in_order
from bayes_sym.inference.tables.table import Entry, Row, Table, contract
from bayes_sym.inference.tables.values import is_symbolic, to_expr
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
    chosen = plan_for(network, linked, entries, [hidden, sought])
    slots = layout(network, chosen, conditions)
    search = _Search(Facts(problem.request.graph.conditions), sought)
    peaks = eliminate(linked, entries, slots, chosen, search.remove)

    axes = [*conditions, *sought]
    symbols = [network.symbols[axis] for axis in axes]
    setting_at, targets_at = network.spread(symbols, problem.open), network.spread(symbols, targets)
    values = {axis: {code: value for value, code in slots[axis].codes.items()} for axis in axes}
    totals, modes = {}, {}
    for row, peak in peaks.rows.items():
        found = search.retrace({axis: row & slots[axis].field for axis in conditions})
        best = [tuple([values[axis][codes[axis]] for axis in axes]) for codes in islice(found, MAX_TIES + 1)]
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
        turns = in_turn(network, chosen.turns[len(hidden) :])
        reason = Phrase(f"where {{}} is greatest, maximising over {turns.template}", density, *turns.formulas)
        return [Step(query, "=", formula, reason)]

    return Derivation(formula, steps, presumes=presumes)


def _as_set(rows: list[Row]) -> Expr:
    points = [Tuple(*map(to_expr, row)) if len(row) > 1 else to_expr(row[0]) for row in rows]
    return points[0] if len(points) == 1 else Points(*points)


class _Search:
    def __init__(self, facts: Facts, sought: set[int]) -> None:
        self.facts, self.sought = facts, sought
        self.choices: list[tuple[Turn, dict[int, list[int]]]] = []
        """Each variable's best values, by the values of those that go after it."""

    def remove(self, turn: Turn, tables: list[Table], field: int) -> Table:
        if turn.variable not in self.sought:
            return contract(tables, field)
        joined = contract(tables)
        peaks: dict[int, Entry] = {}
        best: dict[int, list[int]] = {}
        for row, entry in joined.rows.items():
            key = row & ~field
            rise = self.compare(entry, peaks[key]) if key in peaks else 1
            if rise > 0:
                peaks[key], best[key] = entry, [row & field]
            elif rise == 0:
                best[key].append(row & field)
        self.choices.append((turn, best))
        return Table(joined.scope & ~field, peaks)

    def compare(self, entry: Entry, peak: Entry) -> int:
        if isinstance(entry, Fault) or isinstance(peak, Fault):
            return 1 if isinstance(entry, Fault) else -1
        if not (is_symbolic(entry) or is_symbolic(peak)):
            return int(entry > peak) - int(entry < peak)
        if (sign := self.facts.sign(entry / peak - 1)) is None:
            raise NotFinite
        return sign

    def retrace(self, codes: dict[int, int]) -> Iterator[dict[int, int]]:
        """Every way to go back through the choices. The one dict is filled anew for each."""
        pending: list[tuple[int, int]] = []
        left = len(self.choices)
        while True:
            if left:
                turn, best = self.choices[left - 1]
                pending += [(left - 1, code) for code in best[sum(map(codes.__getitem__, turn.neighbours))]]
            else:
                yield codes
            if not pending:
                return
            left, code = pending.pop()
            codes[self.choices[left][0].variable] = code

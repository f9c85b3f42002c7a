"""A last try at the integrals that are left: with the data in them now, and with SymPy's help."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Expr

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import between, cases, conjuncts, whole_between
from bayes_sym.algebra.nodes import Abs, Binder, Cases, Integral, Named, Sum
from bayes_sym.algebra.tidy import formula
from bayes_sym.algebra.traversal import free, is_open, rebuild, unfold
from bayes_sym.inference.integration import Divergent, Over, integrate
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.binding import worked_out
from bayes_sym.numeric.evaluate import ball
from bayes_sym.numeric.quadrature import Diverges
from bayes_sym.syntax.source import BayesSymError


def _require_finite(integral: Binder, facts: Facts) -> None:
    """With no parameters in it, quadrature can tell. An expectation must converge absolutely."""
    inside = facts.with_(between(integral.plate.low, integral.index, integral.plate.high))
    size = integral.body if inside.side(integral.body) else Abs(integral.body)
    try:
        value = ball(integral.func(size, *integral.plate), bits=10)
    except Diverges:
        raise Divergent from None
    if not value.rad() < 1 + abs(value.mid()):
        raise Divergent


def finished(derivation: Derivation, graph: Graph) -> Derivation:
    known = Facts([*graph.conditions, *derivation.needs, *derivation.presumes])
    needs, methods = list[Expr](), list[str]()

    def visit(expr: Expr, facts: Facts) -> Expr:
        if not is_open(expr) or (isinstance(expr, Binder) and not isinstance(expr, (Integral, Sum))):
            return expr
        if isinstance(expr, Cases):
            return cases((guard, visit(value, facts.with_(guard))) for guard, value in expr.pieces)
        if not isinstance(expr, (Integral, Sum)):
            return rebuild(expr, [visit(part, facts) for part in expr.args])
        if is_open(expr.body) or not expr.index.is_commutative:
            return expr
        discrete, outside = (
            isinstance(expr, Sum),
            Facts(c for c in facts.conditions if expr.index not in free(c)),
        )
        if not free(expr):
            _require_finite(expr, outside)
        over = Over(expr.index, discrete, outside, random=frozenset(graph.variables), searching=True)
        value = integrate(
            Cases((whole_between if discrete else between)(expr.plate.low, *expr.args[1::2]), expr.body), over
        )
        if over.left:
            return expr
        needs.extend(over.needs)
        methods.extend(over.methods)
        return formula(value, outside, outside)

    try:
        value = visit(derivation.formula, known)
    except Divergent:
        hint = "the posterior may be improper, or the moment may not exist"
        raise BayesSymError(
            "an integral or a series here diverges, or converges too slowly to tell", hint=hint
        ) from None
    if not methods:
        return derivation
    value = formula(unfold(value, Named), known, known) if free(value) else worked_out(value)

    def steps() -> Iterator[Step]:
        yield from derivation.steps
        yield Step(None, "=", value, Phrase(methods[0]))

    return replace(derivation, formula=value, explain=steps, needs=conjuncts(*derivation.needs, *needs))

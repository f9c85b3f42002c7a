"""A last try at the integrals that are left: with the data in them now, and with SymPy's help."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from sympy import Expr

from bayes_sym.algebra.facts import Facts
from bayes_sym.algebra.logic import between, cases, conjuncts, whole_between
from bayes_sym.algebra.nodes import Binder, Cases, Integral, Named, Sum
from bayes_sym.algebra.tidy import formula
from bayes_sym.algebra.traversal import free, is_open, rebuild, unfold
from bayes_sym.inference.integration import Divergent, Over, integrate
from bayes_sym.inference.steps import Derivation, Phrase, Step
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.binding import bind
from bayes_sym.syntax.source import BayesSymError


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
        raise BayesSymError("there is no answer at these values: an integral diverges", hint=hint) from None
    if not methods:
        return derivation
    value = formula(unfold(value, Named), known, known) if free(value) else bind(unfold(value), {})

    def steps() -> Iterator[Step]:
        yield from derivation.steps
        yield Step(None, "=", value, Phrase(methods[0]))

    return replace(derivation, formula=value, explain=steps, needs=conjuncts(*derivation.needs, *needs))

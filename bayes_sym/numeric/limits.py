"""Integrals, infinite sums and roots, in ball arithmetic."""

from bayes_sym.numeric.arithmetic import Arithmetic, Limit
from bayes_sym.numeric.values import Value
from bayes_sym.syntax.source import BayesSymError


def solve_limit(limit: Limit, arithmetic: Arithmetic) -> Value:
    raise BayesSymError(f"{limit.node} cannot be evaluated")

"""Every query is elimination: over tables where all is finite, and over formulas otherwise."""

from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation
lazy from bayes_sym.inference.symbolic import infer_symbolic
lazy from bayes_sym.inference.tables import infer_finite


def infer(request: Request) -> Derivation:
    """The answer, with the values of what is given in it."""
    if (derivation := infer_finite(request)) is not None:
        return derivation
    return infer_symbolic(request)

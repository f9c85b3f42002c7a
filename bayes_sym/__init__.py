"""Exact, step-by-step derivations for Bayesian probability."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayes_sym.syntax.source import BayesSymError

if TYPE_CHECKING:
    from bayes_sym.api import Answer, Model, assert_checks, check_document, load_ipython_extension

__version__ = "0.1.0"
__all__ = ["Answer", "BayesSymError", "Model", "assert_checks", "check_document", "load_ipython_extension"]


def __getattr__(name: str) -> Any:
    # The engine loads on first use, so that the command's help and Ctrl-C need not wait for SymPy.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("bayes_sym.api"), name)

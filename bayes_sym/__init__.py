"""Exact, step-by-step derivations for Bayesian probability."""

from bayes_sym.syntax.source import BayesSymError

# The engine loads on first use, so that the command's help and Ctrl-C need not wait for SymPy.
lazy from bayes_sym.api import Answer, Model, assert_checks, check_document, load_ipython_extension

__version__ = "0.1.0"
__all__ = ["Answer", "BayesSymError", "Model", "assert_checks", "check_document", "load_ipython_extension"]

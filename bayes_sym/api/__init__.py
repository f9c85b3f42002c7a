"""The public classes and functions. This is the only layer that joins the others."""

from bayes_sym.api.answer import Answer
from bayes_sym.api.checks import assert_checks, check_document
from bayes_sym.api.model import Model
from bayes_sym.api.notebook import load_ipython_extension

__all__ = ["Answer", "Model", "assert_checks", "check_document", "load_ipython_extension"]

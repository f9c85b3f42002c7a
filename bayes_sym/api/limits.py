"""Input that exhausts the stack or the memory is an error like any other."""

from collections.abc import Iterator
from contextlib import contextmanager

from bayes_sym.syntax.source import BayesSymError


@contextmanager
def within_limits() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        hint = "write it with fewer levels of brackets, or of names that are defined by other names"
        raise BayesSymError("this is nested too deeply to work with", hint=hint) from None
    except MemoryError:
        raise BayesSymError(
            "there is not enough memory for this", hint="try smaller sizes or numbers"
        ) from None

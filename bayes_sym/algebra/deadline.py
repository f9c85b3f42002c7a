"""A limit on the time that one question may take. The algebra's inner loops look at it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from time import thread_time

from bayes_sym.syntax.source import BayesSymError

SECONDS = 20

_END = ContextVar("end", default=inf)


class TimedOut(BayesSymError):
    """The time allowed is used up."""


@contextmanager
def deadline(seconds: float = SECONDS) -> Iterator[None]:
    token = _END.set(min(_END.get(), thread_time() + seconds))
    try:
        yield
    finally:
        _END.reset(token)


def check_time() -> None:
    if thread_time() > _END.get():
        hint = "give numbers for the parameters, or ask about fewer variables at once"
        raise TimedOut(f"no answer was found in the time allowed ({SECONDS} seconds for a query)", hint=hint)

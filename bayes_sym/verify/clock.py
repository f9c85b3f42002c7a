"""The time budget of one step."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bayes_sym.numeric.balls import Balls
from bayes_sym.numeric.values import Value


class OutOfTime(Exception):
    """A step has used up its budget."""


class Clock(Balls):
    """Ball arithmetic that stops at a deadline, in the thread's CPU time."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds, self.count = seconds, 0
        self.extend()

    def extend(self, seconds: float | None = None) -> None:
        """Start the budget anew."""
        self.deadline = time.thread_time() + (seconds or self.seconds)

    @contextmanager
    def at_most(self, seconds: float) -> Iterator[None]:
        """What takes longer is left unfinished."""
        outer, self.deadline = self.deadline, min(self.deadline, time.thread_time() + seconds)
        with suppress(OutOfTime):
            try:
                yield
            finally:
                self.deadline = outer

    def look(self) -> None:
        if time.thread_time() > self.deadline:
            raise OutOfTime

    def _tick(self) -> None:
        self.count += 1
        if self.count % 16 == 0:
            self.look()

    def add(self, values: list[Value]) -> Value:
        self._tick()
        return super().add(values)

    def multiply(self, values: list[Value]) -> Value:
        self._tick()
        return super().multiply(values)

    def power(self, base: Value, exponent: Value) -> Value:
        self._tick()
        return super().power(base, exponent)

    def apply(self, function: type, arguments: list[Value]) -> Value:
        self._tick()
        return super().apply(function, arguments)

"""Exit statuses, and signs of life during long work."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

PATIENCE = 1.0
"""Seconds before progress is shown."""


class Status(IntEnum):
    OK = 0
    REFUTED = 1
    ERROR = 2
    INTERRUPTED = 130
    PIPE_CLOSED = 141


@contextmanager
def progress(task: str) -> Iterator[None]:
    """On a terminal, a line with the task and its time so far, which is erased when the task ends."""
    if not sys.stderr.isatty():
        yield
        return
    done, start = threading.Event(), time.monotonic()
    task = "".join(filter(str.isprintable, task))[:60]

    def tick() -> None:
        while not done.wait(PATIENCE):
            print(f"\r\x1b[K{task} … {time.monotonic() - start:.0f} s", end="", file=sys.stderr, flush=True)
        if time.monotonic() - start > PATIENCE:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()

"""Timers, and the row that every benchmark reports."""

import gc
import multiprocessing
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    job: str
    ours: float
    peer: str
    theirs: float | None
    """None if the peer did not finish."""
    note: str = ""
    unit: str = "s"


def cold(
    job: Callable[[], object], limit: float = 30, repeats: int = 3, first: Callable[[], object] = int
) -> float | None:
    """The least CPU time of a job, each run in a fork so that none profits from another's caches.

    None if it raises, returns False or passes the limit. `first` runs untimed in the fork, which then has its
    own copy of the code that it touches.
    """
    context = multiprocessing.get_context("fork")

    def timed(sender) -> None:
        gc.freeze()
        first()
        start = time.process_time()
        try:
            solved = job() is not False
        except Exception:
            solved = False
        sender.send(time.process_time() - start if solved else None)

    times = []
    for _ in range(repeats):
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=timed, args=(sender,))
        child.start()
        seconds = receiver.recv() if receiver.poll(limit) else None
        child.kill()
        child.join()
        if seconds is None:
            return None
        times.append(seconds)
    return min(times)


def command(*arguments: str, repeats: int = 5) -> float:
    """The least CPU time of a command."""

    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for _ in range(repeats):
        start = spent()
        subprocess.run(arguments, capture_output=True, check=False)
        times.append(spent() - start)
    return min(times)

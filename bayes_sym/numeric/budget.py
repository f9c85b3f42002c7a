"""A time budget that can stop anything: the work runs in a child process, which is killed when time is up."""

import multiprocessing
import os
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

SPAWN_SECONDS = 5
"""Where there is no fork, the extra time that a new interpreter gets to import SymPy."""


def within[Result](seconds: float, function: Callable[..., Result], *arguments: Any) -> Result | None:
    """The function's result, or None if it raises or takes too long.

    The result must pickle. So must the function and its arguments, on a system that cannot fork.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)
    with receiver, sender:
        forks = hasattr(os, "fork")
        stop = (_fork if forks else _spawn)(sender, seconds, function, arguments)
        try:
            sender.close()
            return receiver.recv() if receiver.poll(seconds + (0 if forks else SPAWN_SECONDS)) else None
        except EOFError:
            return None
        finally:
            stop()


def _work(sender: Any, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        sender.send(function(*arguments))


def _fork(
    sender: Any, seconds: float, function: Callable[..., Any], arguments: tuple[Any, ...]
) -> Callable[[], None]:
    """A bare fork, because `multiprocessing` allows a pool's worker no children."""
    if not (child := os.fork()):
        try:
            # The child ends itself too, in case its parent is killed first.
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, seconds + 1)
            _work(sender, function, arguments)
        finally:
            os._exit(0)

    def stop() -> None:
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)

    return stop


def _spawn(
    sender: Any, seconds: float, function: Callable[..., Any], arguments: tuple[Any, ...]
) -> Callable[[], None]:
    child = multiprocessing.get_context("spawn").Process(
        target=_work, args=(sender, function, arguments), daemon=True
    )
    child.start()

    def stop() -> None:
        child.kill()
        child.join()

    return stop

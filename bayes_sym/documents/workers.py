"""One job for each file, on all cores. No worker outlives the call."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from bayes_sym.syntax.source import BayesSymError


def in_parallel[Item, Result](job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order. Workers are forks, so a process that cannot safely fork does without."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(cores, len(items))
    can_fork = (
        hasattr(os, "fork") and threading.active_count() <= 2 and not multiprocessing.current_process().daemon
    )
    if count < 2 or not can_fork:
        return list(map(job, items))
    context, waiting = multiprocessing.get_context("fork"), list(reversed(range(len(items))))
    results: dict[int, Result] = {}
    workers: dict[Any, Any] = {}
    try:
        for _ in range(count):
            ours, theirs = context.Pipe()
            workers[ours] = context.Process(
                target=_work, args=(job, items, theirs, [*workers, ours]), daemon=True
            )
            workers[ours].start()
            theirs.close()
            ours.send(waiting.pop())
        while len(results) < len(items):
            for connection in wait(list(workers)):
                assert isinstance(connection, Connection)
                place, result = connection.recv()
                if isinstance(result, BaseException):
                    raise result
                results[place] = result
                if waiting:
                    connection.send(waiting.pop())
    except EOFError, ConnectionError:
        raise BayesSymError(
            "a worker was stopped, perhaps for lack of memory", hint="check fewer files at once"
        ) from None
    finally:
        for connection, worker in workers.items():
            connection.close()
            if worker.pid is not None:
                worker.kill()
                worker.join()
    return [results[place] for place in range(len(items))]


def _work(
    job: Callable[[Any], Any], items: Sequence[Any], parent: Connection, inherited: list[Connection]
) -> None:
    """With the parent's ends of the pipes closed here, a worker sees the parent die, and ends too."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for connection in inherited:
        connection.close()
    with suppress(EOFError, ConnectionError):
        while True:
            place = parent.recv()
            try:
                result = job(items[place])
            except Exception as error:
                result = error
            parent.send((place, result))

"""The `bayes-sym` command."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from bayes_sym.cli.arguments import parse
from bayes_sym.cli.terminal import Status
from bayes_sym.syntax.source import BayesSymError

YOUNG_OBJECTS = 1_000_000
"""Nearly all that a command builds, it keeps: with Python's own threshold, a fifth of a short run is collection."""


def run() -> NoReturn:
    """The command as a process of its own, whose settings are ours to change."""
    gc.set_threshold(YOUNG_OBJECTS)
    status = main()
    gc.freeze()  # or Python would search all of SymPy for cycles as it exits
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        arguments = parse(argv)
        from bayes_sym.cli import commands  # only now, since it loads SymPy

        status = commands.run(arguments)
        sys.stdout.flush()
    except BayesSymError as error:
        print(error, file=sys.stderr)
        return Status.ERROR
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except OSError as error:
        # Python flushes the standard output again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return Status.PIPE_CLOSED
        print(f"error: {error.strerror or error}", file=sys.stderr)
        return Status.ERROR
    return status

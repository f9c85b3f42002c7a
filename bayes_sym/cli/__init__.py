"""The `bayes-sym` command."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from bayes_sym.cli.arguments import parse
from bayes_sym.cli.terminal import Status
from bayes_sym.syntax.source import BayesSymError
lazy from bayes_sym.cli import commands

YOUNG_OBJECTS = 1_000_000
"""A command keeps nearly all that it builds, so looking for garbage often only slows it."""


def run() -> NoReturn:
    """The command as a process of its own, whose settings are ours to change."""
    gc.set_threshold(YOUNG_OBJECTS)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # the caller closed it
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = main()
    # All is written. Python would flush a broken stream again, and search all of SymPy for cycles.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        try:
            arguments = parse(argv)
            return commands.run(arguments)
        finally:
            sys.stdout.flush()
    except SystemExit as end:  # after the help, or wrong usage
        return Status.ERROR if end.code else Status.OK
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except BrokenPipeError:
        return Status.PIPE_CLOSED
    except BayesSymError as error:
        message = str(error)
    except OSError as error:
        message = f"error: {error.strerror or error}"
    with suppress(OSError):
        print(message, file=sys.stderr, flush=True)
    return Status.ERROR

"""Breaking a formula into lines.

While a formula is being printed, control characters in its text mark its groups and the places where it may
break. A notation takes them out of whatever it cannot break, such as a LaTeX fraction.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

OPEN, CLOSE = "\x02", "\x03"
BREAK = "\x04"
TIMES = "\x05"
"""A break between two factors, which needs a multiplication sign if it is taken."""

_MARK = re.compile(f"([{OPEN}-{TIMES}])")


def solid(text: str) -> str:
    return _MARK.sub("", text)


def group(text: str) -> str:
    """A group breaks only if it is too long for a line of its own."""
    return OPEN + text + CLOSE


def wrap(text: str, room: float, width: Callable[[str], float], times: str) -> list[str]:
    """Fill each line in turn, breaking between the outermost groups that fit."""
    lines, used = [""], 0.0
    for mark, piece, needed in _pieces(text, room, width):
        if lines[-1] and used + needed > room:
            lines.append(times + piece.lstrip() if mark == TIMES else piece.lstrip())
            used = width(lines[-1])
        else:
            lines[-1] += piece
            used += needed
    return [line.rstrip() for line in lines]


def _pieces(text: str, room: float, width: Callable[[str], float]) -> Iterator[tuple[str, str, float]]:
    """The runs of text that stay together, each with the mark before it and its width."""
    pending = [("", text)]
    while pending:
        mark, piece = pending.pop()
        needed = width(solid(piece))
        if needed <= room or not (cuts := _outermost_breaks(piece)):
            yield mark, solid(piece), needed
            continue
        starts, ends = [0, *(cut + 1 for cut in cuts)], [*cuts, len(piece)]
        marks = [mark, *(piece[cut] for cut in cuts)]
        pending += reversed(
            [(m, piece[start:end]) for m, start, end in zip(marks, starts, ends, strict=True)]
        )


def _outermost_breaks(text: str) -> list[int]:
    depth = 0
    found: dict[int, list[int]] = {}
    for mark in _MARK.finditer(text):
        depth += (mark[0] == OPEN) - (mark[0] == CLOSE)
        if mark[0] in (BREAK, TIMES):
            found.setdefault(depth, []).append(mark.start())
    return found[min(found)] if found else []

"""Breaking a formula into lines.

While a formula is being printed, control characters in its text mark its groups and the places where it may
break. A notation takes them out of whatever it cannot break, such as a LaTeX fraction.
"""

import re
from collections.abc import Callable
from itertools import pairwise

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
    """Fill each line in turn, breaking between the outermost groups that fit.

    What follows a group that was itself broken starts a new line, so that the two levels are not confused.
    """
    lines, used = [""], 0.0

    def place(mark: str, piece: str, afresh: bool) -> None:
        nonlocal used
        needed = width(solid(piece))
        least = width(times) * (mark == TIMES) if mark else used
        cuts = _outermost_breaks(piece) if least + needed > room else []
        if mark and (afresh or used + (room / 2 if cuts else needed) > room):
            lines.append(times if mark == TIMES else "")
            used, mark = width(lines[-1]), ""
        if not cuts:
            lines[-1] += solid(piece) if lines[-1] not in ("", times) else solid(piece).lstrip()
            used += needed
            return
        was_broken = False
        for start, end in pairwise([-1, *cuts, len(piece)]):
            part = piece[start + 1 : end]
            place(piece[start] if start >= 0 else mark, part, was_broken)
            was_broken = width(solid(part)) > room

    place("", text, False)
    return [line.rstrip() for line in lines]


def _outermost_breaks(text: str) -> list[int]:
    depth = 0
    found: dict[int, list[int]] = {}
    for mark in _MARK.finditer(text):
        depth += (mark[0] == OPEN) - (mark[0] == CLOSE)
        if mark[0] in (BREAK, TIMES):
            found.setdefault(depth, []).append(mark.start())
    return found[min(found)] if found else []

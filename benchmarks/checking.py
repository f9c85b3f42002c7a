"""Checking the steps of documents, against Math-Verify.

`python -m benchmarks.checking [FOLDER]` takes the Markdown pages of a folder, or of `derivations/`.
A step is a second or later `=` of a chain. Both checkers are given a seeded sample of steps, each on its own.
"""

import logging
import random
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from bayes_sym.documents.checking import check_source, documents_in
from bayes_sym.documents.readers import read
from bayes_sym.documents.statements import statements
from bayes_sym.syntax.source import Source
from bayes_sym.verify.claim import Claim
from benchmarks.measure import Row

SAMPLE = 60
PEER = "Math-Verify"


def steps_in(source: Source) -> list[tuple[str, str]]:
    return [
        (chain.sides[place].text, chain.sides[place + 1].text)
        for section in statements(read(source))
        for chain in section
        for place, sign in enumerate(chain.signs)
        if place and sign.text == "="
    ]


def check(source: Source) -> list[Claim]:
    return check_source(source, None, load=None)


def ours(left: str, right: str) -> bool:
    claims = check(Source("step.md", f"$$\\Xi = {left} = {right}$$"))
    return claims[-1].verdict in ("proved", "agrees")


def theirs(left: str, right: str) -> bool:
    from math_verify import parse, verify

    return verify(parse(f"${left}$"), parse(f"${right}$"))


def timed(judge: Callable[[str, str], bool], steps: list[tuple[str, str]]) -> tuple[float, int]:
    """The CPU time for a step, once imports are done, and how many were confirmed."""
    judge("(a + b)^2", "a^2 + 2 a b + b^2")
    start = time.process_time()
    confirmed = sum(judge(*step) for step in steps)
    return (time.process_time() - start) / len(steps), confirmed


def run(folder: Path = Path(__file__).parents[1] / "derivations") -> Iterable[Row]:
    logging.getLogger("math_verify").setLevel(logging.CRITICAL)
    sources = list(map(Source.read, documents_in(folder, [".md"])))
    steps = [step for source in sources for step in steps_in(source)]
    sample = random.Random(0).sample(steps, min(SAMPLE, len(steps)))
    (our_time, our_count), (their_time, their_count) = (timed(own, sample) for own in (ours, theirs))
    note = f"of {len(sample)} steps, {our_count} confirmed against {their_count}"
    yield Row("one step on its own", our_time, PEER, their_time, note)

    start = time.process_time()
    claims = [claim for source in sources for claim in check(source)]
    judged = sum(claim.verdict in ("proved", "agrees", "refuted") for claim in claims)
    each = (time.process_time() - start) / judged
    note = f"{len(sources)} pages; the time on all {len(claims)} relations, over the {judged} judged"
    yield Row("whole pages, for each judged step", each, PEER, their_time, note)


if __name__ == "__main__":
    for row in run(*map(Path, sys.argv[1:2])):
        print(f"{row.job}: {1000 * row.ours:.0f} ms, {row.peer} {1000 * row.theirs:.0f} ms ({row.note})")

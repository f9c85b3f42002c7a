"""Reports of verdicts: for a terminal, as JSON, and as GitHub's annotations."""

import json
import textwrap
from collections import Counter
from collections.abc import Sequence

from bayes_sym.syntax.source import diagnostic
from bayes_sym.verify.claim import VERDICTS, Claim

_LONGEST = 400
"""Characters of one formula that a diagnostic shows."""


def report(claims: Sequence[Claim], format: str = "text", reasons: bool = False, every: bool = False) -> str:
    """Refutations and a summary; with `reasons` the unchecked steps too, and with `every` all the claims."""
    if format == "json":
        counts = Counter(claim.verdict for claim in claims)
        whole = {"claims": list(map(_record, claims)), "summary": {name: counts[name] for name in VERDICTS}}
        return json.dumps(whole, ensure_ascii=False, indent=2) + "\n"
    shown = [claim for claim in claims if every or claim.verdict in VERDICTS[: 1 + reasons]]
    lines = list(map(_annotation if format == "github" else describe, shown))
    spaced = [line + "\n" * (format == "text" and "\n" in line) for line in lines]
    return "\n".join([*spaced, summary(claims, hint=not (reasons or every))]) + "\n"


def summary(claims: Sequence[Claim], hint: bool = False) -> str:
    if not claims:
        return "no claims found"
    counts = Counter(claim.verdict for claim in claims)
    judged = counts["proved"] + counts["agrees"] + counts["refuted"]
    line = f"{judged} of {len(claims)} judged: {counts['proved']} proved, {counts['agrees']} agree"
    line += f"{'s' * (counts['agrees'] == 1)}, {counts['refuted']} refuted"
    if judged < len(claims):
        line += f"; not judged: {counts['assumed']} assumed, {counts['unchecked']} unchecked"
    return line + " (--reasons lists them)" * (hint and counts["unchecked"] > 0)


def describe(claim: Claim) -> str:
    """A refutation as a compiler's diagnostic; any other verdict on one line."""
    if claim.verdict == "refuted":
        return diagnostic("refuted", claim.reason, claim.span, _evidence(claim)).replace("\r", " ")
    where = f"{claim.file}:{claim.line}:{claim.span.column}"
    return (
        f"{where}: {claim.verdict}: {textwrap.shorten(claim.text, 100, placeholder=' ...')} ({claim.reason})"
    )


def _evidence(claim: Claim) -> list[str]:
    notes = [f"{name:6} {_cut(side)}" for name, side in zip(("left:", "right:"), claim.sides, strict=False)]
    if claim.witness:
        notes.append("with " + ", ".join(f"{name} = {value}" for name, value in claim.witness))
    if claim.values:
        notes.append("the left side is {} and the right side {}".format(*map(_cut, claim.values)))
    if claim.right_value is not None:
        notes.append(f"the right value is {_cut(claim.right_value)}")
    if claim.repair is not None:
        notes.append(f"repair: {claim.repair}")
    return notes


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]} ... {text[-_LONGEST // 2 :]}"


def _record(claim: Claim) -> dict[str, object]:
    return {
        "file": claim.file,
        "line": claim.line,
        "column": claim.span.column,
        "claim": claim.text,
        "verdict": claim.verdict,
        "reason": claim.reason,
        "sides": claim.sides,
        "witness": dict(claim.witness),
        "values": claim.values,
        "right_value": claim.right_value,
        "repair": claim.repair,
    }


def _annotation(claim: Claim) -> str:
    def escaped(text: str, special: str = "") -> str:
        return text.translate({ord(char): f"%{ord(char):02X}" for char in "%\r\n" + special})

    level = {"refuted": "error", "unchecked": "warning"}.get(claim.verdict, "notice")
    message = "\n".join(
        [claim.reason, *(_evidence(claim) if claim.verdict == "refuted" else [_cut(claim.text)])]
    )
    place = f"file={escaped(claim.file, ':,')},line={claim.line},col={claim.span.column}"
    return f"::{level} {place},title={claim.verdict}::{escaped(message)}"

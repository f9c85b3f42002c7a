"""A verdict with its evidence."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bayes_sym.syntax.source import Span

Verdict = Literal["refuted", "unchecked", "assumed", "agrees", "proved"]
VERDICTS: tuple[Verdict, ...] = ("refuted", "unchecked", "assumed", "agrees", "proved")
"""From the worst to the best."""


@dataclass(frozen=True)
class Claim:
    span: Span = field(repr=False)
    """The relation sign."""
    text: str
    verdict: Verdict
    reason: str
    sides: tuple[str, ...] = ()
    """The two sides as they were written."""
    witness: tuple[tuple[str, str], ...] = ()
    """Names, and values for them at which the claim fails."""
    values: tuple[str, ...] = ()
    """What the two sides come to there."""
    right_value: str | None = None
    repair: str | None = None

    @property
    def file(self) -> str:
        return self.span.source.name

    @property
    def line(self) -> int:
        return self.span.line


class Finding(NamedTuple):
    """A claim's verdict and evidence, without its place."""

    verdict: Verdict
    reason: str
    witness: tuple[tuple[str, str], ...] = ()
    values: tuple[str, ...] = ()
    right_value: str | None = None
    repair: str | None = None

    def at(self, span: Span, text: str, sides: tuple[str, ...] = ()) -> Claim:
        return Claim(span, text, sides=sides, **self._asdict())


def worst(claims: Iterable[Claim]) -> Claim:
    return min(claims, key=lambda claim: VERDICTS.index(claim.verdict))


def failures(claims: Iterable[Claim], strict: bool = False) -> list[Claim]:
    return [claim for claim in claims if claim.verdict in VERDICTS[: 1 + strict]]


def written(span: Span) -> str:
    """A formula's text on one line."""
    return " ".join(span.text.split())

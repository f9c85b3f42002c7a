"""What every output format is given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from bayes_sym.model.graph import Graph
from bayes_sym.queries.result import Result
from bayes_sym.render.blocks import Picture
from bayes_sym.syntax.source import BayesSymError

MAX_DIGITS = 10_000


@dataclass(frozen=True)
class Options:
    steps: bool = True
    """False for the answers alone."""
    digits: int | None = None
    """Significant digits in decimals. Each format has its own default."""
    standalone: bool = True
    """A whole LaTeX or HTML document, not a fragment of one."""
    width: int = 100
    """Columns of text."""
    abridged: bool = False
    """Whether a huge fraction is shown only as a decimal, as suits a terminal."""

    def __post_init__(self) -> None:
        if self.digits is not None and not 1 <= self.digits <= MAX_DIGITS:
            raise BayesSymError(f"the number of digits must be from 1 to {MAX_DIGITS:,}")


@dataclass(frozen=True)
class Report:
    graph: Graph
    results: Sequence[Result]
    options: Options = Options()
    pictures: Sequence[Picture] = ()
    title: str = "Derivation"

"""What every output format is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bayes_sym.model.graph import Graph
from bayes_sym.queries.result import Result
from bayes_sym.render.answers import abbreviations, stem
from bayes_sym.render.blocks import Picture
from bayes_sym.syntax.names import normalise
from bayes_sym.syntax.source import BayesSymError, did_you_mean, either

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
    symbols: Mapping[str, str] = field(default_factory=dict)
    """The LaTeX for names of the model or of its answers, such as `{"m_hat": "m_N"}`."""

    def __post_init__(self) -> None:
        if self.digits is not None and not 1 <= self.digits <= MAX_DIGITS:
            raise BayesSymError(f"the number of digits must be from 1 to {MAX_DIGITS:,}")


@dataclass(frozen=True)
class Report:
    graph: Graph
    results: Sequence[Result]
    options: Options
    pictures: Sequence[Picture] = ()
    title: str = "Derivation"

    def with_symbols(self) -> Report:
        """With the symbols of the options in the notation of every graph."""
        symbols = {normalise(name): symbol for name, symbol in self.options.symbols.items()}
        if not symbols:
            return self
        if unknown := symbols.keys() - self.graph.names.keys():
            steps = (step.right for result in self.results for step in result.derivation.steps)
            formulas = (result.derivation.formula for result in self.results)
            own = [stem(named).name for named in abbreviations(*formulas, *steps)]
            for name in sorted(unknown.difference(own)):
                hint = (
                    f"the answers name {either(own, 'and')}" if own else did_you_mean(name, self.graph.names)
                )
                raise BayesSymError(f"there is no name {name} to choose a symbol for", hint=hint)

        def renamed(graph: Graph) -> Graph:
            return replace(graph, notation={**graph.notation, **symbols})

        results = [replace(result, graph=renamed(result.graph)) for result in self.results]
        return replace(self, graph=renamed(self.graph), results=results)

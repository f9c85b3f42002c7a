"""A model, and what can be asked of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy from matplotlib.figure import Figure

from bayes_sym.algebra.nodes import owner
from bayes_sym.api.answer import Answer
from bayes_sym.api.files import save
from bayes_sym.api.limits import within_limits
from bayes_sym.model import bif
from bayes_sym.model.build import build
from bayes_sym.model.graph import Graph
from bayes_sym.model.usage import split_target
from bayes_sym.queries.answer import answer, prepare
from bayes_sym.queries.plain import plain_answer
from bayes_sym.render import formats
from bayes_sym.render.blocks import Picture
from bayes_sym.render.formula import plain
from bayes_sym.render.report import Options, Report
from bayes_sym.syntax.parser import parse_model, parse_query
from bayes_sym.syntax.source import BayesSymError, Source
from bayes_sym.syntax.tree import Command, Let, Tree
lazy from bayes_sym.api.verdict import ModelClaim
lazy from bayes_sym.inference.tables import compile_network
lazy from bayes_sym.model.data import Data, read_data
lazy from bayes_sym.render import plots as drawing
lazy from bayes_sym.verify.claim import Claim, worst
lazy from bayes_sym.verify.claims import check_claim

Given = Mapping[str, Any] | str | Path
"""Values by name (a dict or a pandas DataFrame), or the path of a CSV file."""


class Model:
    @within_limits()
    def __init__(self, source: Source, data: Given | None = None, settings: Sequence[Let] = ()) -> None:
        self.source, self._settings, self._data = (
            source,
            tuple(settings),
            None if data is None else _read(data),
        )
        self._network: Graph | None = None
        self._statements: Sequence[Tree] = []
        if source.name.lower().endswith(".bif"):
            self._network = bif.read_network(source)
            compile_network(self._network)
        else:
            self._statements = parse_model(source)
        self.graph = self._build(())

    @classmethod
    def parse(cls, text: str, data: Given | None = None) -> Model:
        return cls(Source("<model>", text), data)

    @classmethod
    def load(cls, path: str | Path, data: Given | None = None) -> Model:
        """A `.bayes` file or a `.bif` network."""
        return cls(Source.read(path), data)

    def _build(self, settings: Sequence[Let]) -> Graph:
        """A later setting of a name replaces an earlier one."""
        chosen = tuple({setting.target: setting for setting in (*self._settings, *settings)}.values())
        if self._network is not None:
            graph = bif.observe(self._network, chosen) if chosen else self._network
        else:
            graph = prepare(build(self._statements, chosen))
        return graph if self._data is None else _with_data(graph, self._data, chosen)

    def graph_with(self, settings: Sequence[Let]) -> Graph:
        """The graph for a query that has values of its own."""
        return self._build(settings) if settings else self.graph

    def commands(self, verb: str, texts: Iterable[str] = ()) -> list[Command]:
        """These queries, claims or plots or, if there are none, the model's own."""
        given = [parse_query(Source(f"<{'query' if verb == 'derive' else verb}>", text)) for text in texts]
        return given or [part for part in self._statements if isinstance(part, Command) and part.verb == verb]

    def _subjects(self, command: Command) -> Iterator[tuple[Graph, Tree]]:
        graph = self.graph_with(command.settings)
        return ((graph, subject) for subject in command.subjects)

    @within_limits()
    def derive(self, query: str) -> Answer:
        if self._network is not None and (result := plain_answer(self.graph, query)):
            return Answer(result)
        (command,) = self.commands("derive", [query])
        if len(command.subjects) > 1:
            raise BayesSymError("expected one query", command.subjects[1].span, "ask for each in turn")
        return self.run(command)[0]

    @within_limits()
    def run(self, command: Command) -> list[Answer]:
        return [Answer(answer(graph, subject)) for graph, subject in self._subjects(command)]

    def answers(self) -> list[Answer]:
        """To the model's own `derive` statements."""
        return [found for command in self.commands("derive") for found in self.run(command)]

    def check(self, claim: str) -> Claim:
        """The verdict on a claim. For a chain of relations, the worst of them."""
        return worst(self.claims(claim))

    @within_limits()
    def claims(self, *claims: str) -> list[Claim]:
        """A verdict for each relation in these claims or, by default, in the model's own."""
        subjects = (pair for command in self.commands("check", claims) for pair in self._subjects(command))
        return [
            ModelClaim(**vars(claim), graph=graph, tree=subject)
            for graph, subject in subjects
            for claim in check_claim(graph, subject, show=plain)
        ]

    @within_limits()
    def plot(self, *plots: str, output: str | Path | None = None) -> Figure:
        """One figure with these plots or, by default, the model's own. `output` is a PNG, SVG or PDF file."""
        suffix = None if output is None else drawing.format_of(Path(output))
        if not (commands := self.commands("plot", plots)):
            raise BayesSymError("there is nothing to plot", hint="name a plot, such as p(mu | x) or graph")
        figure = drawing.draw(commands, self.graph_with)
        if output is not None and suffix is not None:
            save(output, drawing.export(figure, suffix))
        return figure

    def pictures(self) -> list[Picture]:
        """The model's own plots, each drawn only if a page shows it."""

        def picture(command: Command) -> Picture:
            def svg() -> str:
                return drawing.export(drawing.draw([command], self.graph_with), "svg").decode()

            return Picture(command.span.text, svg)

        return list(map(picture, self.commands("plot")))

    @within_limits()
    def render(
        self,
        format: str = "text",
        answers: Sequence[Answer] | None = None,
        plots: bool = False,
        **options: Any,
    ) -> str:
        """A page with the model and some answers: by default, those to its own queries, and its plots."""
        results = [found.result for found in (self.answers() if answers is None else answers)]
        pictures = self.pictures() if answers is None or plots else []
        report = Report(self.graph, results, Options(**options), pictures, Path(self.source.name).stem)
        return formats.write(format, report)

    def __repr__(self) -> str:
        return self.render("text", []).rstrip()

    def _repr_html_(self) -> str:
        return self.render("html", [], standalone=False)

    def _repr_latex_(self) -> str:
        return self.render("latex", [], standalone=False)


def _read(data: Given) -> Data:
    return read_data(data)


def _with_data(graph: Graph, data: Data, settings: Sequence[Let]) -> Graph:
    """Data replace the values in the model's text, but not those of `--set` or `with`."""
    names = {split_target(setting.target)[0].text for setting in settings}
    kept = {key: value for key, value in graph.observed.items() if owner(key).name in names}
    graph = data.given_to(graph)
    return replace(graph, observed={**graph.observed, **kept})

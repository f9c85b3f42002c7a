"""Write the page and figure of each model here, and the index: `python derivations/regenerate.py`."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from sympy import Expr, Mul

from bayes_sym import Answer, Model
from bayes_sym.algebra.nodes import Applied, Array, Equal
from bayes_sym.algebra.traversal import free
from bayes_sym.families.family import Distribution
from bayes_sym.model.graph import Graph
from bayes_sym.render.editing import Editor
from bayes_sym.render.formats.markdown import cell
from bayes_sym.render.formula import Latex, Printer

FOLDER = Path(__file__).parent
FIGURES = FOLDER.parent / "docs" / "figures"
TOPICS = RULES, SCALARS, MATRICES, DECISIONS = (
    "Rules of probability and finite models",
    "Scalar models",
    "Vector and matrix models",
    "Decisions",
)
INTRODUCTION = """# Derivations

Each model here is beside the derivation that `bayes-sym derive` prints for it. The formulas on this page come
from the engine too. A model's own page says what the arguments of each family are.

To add a model, write a `.bayes` file whose first comment is its title and whose second says what it shows,
and run `python derivations/regenerate.py`. A test fails when a page is out of date.
"""


class Entry:
    def __init__(self, path: Path) -> None:
        self.name, self.model = path.stem, Model.load(path)
        lines = self.model.source.text.splitlines()
        comments = list(takewhile(lambda line: line.startswith("#"), lines))
        self.title, self.summary = (line.removeprefix("# ") for line in comments)
        self.source = "\n".join(lines[len(comments) :])
        self.answers = self.model.answers()

    @property
    def link(self) -> str:
        return f"[{self.title}]({self.name}.md)"

    @property
    def topic(self) -> str:
        variables = self.model.graph.variables.values()
        if any(re.match("boundary|regions", answer.query) for answer in self.answers):
            return DECISIONS
        if any(isinstance(v.symbol, Array) and "Multivariate" in self.source for v in variables):
            return MATRICES
        is_finite = all(v.values or not v.density or isinstance(v.density, Applied) for v in variables)
        return RULES if is_finite else SCALARS

    def page(self) -> str:
        parts = [f"# {self.title}", self.summary, f"```bayes\n{self.source}\n```"]
        parts.append(self.model.render("markdown", self.answers).rstrip())
        if claims := self.model.claims():
            verdicts = (
                f"- `{claim.text}` is **{claim.verdict}**{_instead(claim.right_value)}." for claim in claims
            )
            parts += ["## Claims", "\n".join(verdicts)]
        if self.model.commands("plot"):
            parts.append(f"![{self.title}](../docs/figures/{self.name}.png)")
        return "\n\n".join(parts) + "\n"

    def conjugate_row(self) -> list[str] | None:
        """Prior, likelihood, posterior and predictive, if a posterior is a product of named densities."""
        graph = self.model.graph
        conditionals = [answer for answer in self.answers if re.match(r"p\([^)]*\|[^/]*$", answer.query)]
        predictive = [answer for answer in conditionals if "_new" in answer.query]
        posterior = next((answer for answer in conditionals if answer not in predictive), None)
        if posterior is None or not all(
            isinstance(p, Distribution) for p in Mul.make_args(_formula(posterior))
        ):
            return None
        seen = graph.variables.keys() & free(posterior.result.query.args[2])
        relevant = graph.ancestors(seen)
        if not all(variable.proper for variable in relevant):
            return None
        prior, likelihood = (
            [v.density for v in relevant if (v.symbol in seen) == own] for own in (False, True)
        )
        cells = prior, likelihood, _defined(posterior), list(map(_formula, predictive))
        return [self.link, *(_cell(formulas, graph) for formulas in cells)]


def _instead(right_value: str | None) -> str:
    return f"; the right value is `{right_value}`" if right_value else ""


def _formula(answer: Answer) -> Expr:
    return Editor(answer.result.graph).named(answer.result.derivation.formula)


def _defined(answer: Answer) -> list[Expr]:
    definitions = Editor(answer.result.graph).edit([], [_formula(answer)])
    return [_formula(answer), *(Equal(step.left, step.right) for step in definitions)]


def _cell(formulas: list[Expr], graph: Graph) -> str:
    return "<br>".join(cell(Printer(Latex(), graph)(formula)) for formula in formulas)


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def index(entries: list[Entry]) -> str:
    parts = [INTRODUCTION]
    for topic in TOPICS:
        rows = {entry: entry.conjugate_row() for entry in entries if entry.topic == topic}
        parts.append(f"## {topic}\n")
        if conjugate := list(filter(None, rows.values())):
            parts.append(_table(["Model", "Prior", "Likelihood", "Posterior", "Predictive"], conjugate))
        if others := [[entry.link, entry.summary] for entry, row in rows.items() if row is None]:
            parts.append(_table(["Model", "What it shows"], others))
    return "\n".join(parts)


def pages(entries: list[Entry]) -> Iterator[tuple[Path, str]]:
    yield from ((FOLDER / f"{entry.name}.md", entry.page()) for entry in entries)
    yield FOLDER / "README.md", index(entries)


def read_entries() -> list[Entry]:
    return [Entry(path) for path in sorted(FOLDER.glob("*.bayes"))]


if __name__ == "__main__":
    catalogue = read_entries()
    for file, text in pages(catalogue):
        file.write_text(text, encoding="utf-8")
    for entry in catalogue:
        if entry.model.commands("plot"):
            entry.model.plot(output=FIGURES / f"{entry.name}.png")

"""Checking files: one at a time, or many on all cores."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from bayes_sym.documents.judge import Judge
from bayes_sym.documents.memory import MAX_EARLIER, Rule, rules_of
from bayes_sym.documents.readers import SUFFIXES, read
from bayes_sym.documents.statements import statements
from bayes_sym.model.graph import Graph
from bayes_sym.syntax.source import BayesSymError, Source, Span, located
from bayes_sym.verify.claim import Claim
lazy from bayes_sym.documents.workers import in_parallel

Loader = Callable[[Path], Graph]
"""Reads a model file."""
_SKIPPED = {"node_modules", "__pycache__", "_site", "_build", "site-packages"}


def documents_in(folder: Path, suffixes: Sequence[str] = SUFFIXES) -> list[Path]:
    """Hidden and generated folders are left out, and so is a link that leads out of the folder."""
    found, top = [], folder.resolve()
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED]
        paths = (Path(parent, name) for name in names if name.lower().endswith(tuple(suffixes)))
        found += [path for path in paths if path.is_file() and path.resolve().is_relative_to(top)]
    return sorted(found)


def check_documents(paths: Sequence[Path], graph: Graph | None, load: Loader) -> list[Claim]:
    """A file that another one inputs is judged there, where its macros and definitions are known."""
    results = in_parallel(lambda path: check_source(Source.read(path), graph, load), paths)
    files = [{claim.file for claim in claims} for claims in results]
    inputs = {
        Path(name).resolve() for path, own in zip(paths, files, strict=True) for name in own - {str(path)}
    }
    kept = (
        claims
        for path, own, claims in zip(paths, files, results, strict=True)
        if len(own) > 1 or path.resolve() not in inputs
    )
    return list(chain.from_iterable(kept))


def check_source(source: Source, graph: Graph | None, load: Loader) -> list[Claim]:
    with _collector_paused():
        return list(_claims(source, graph, load))


def _claims(source: Source, graph: Graph | None, load: Loader) -> Iterator[Claim]:
    document = read(source)
    rules: list[Rule] = []
    for section, own in zip(document.sections, statements(document), strict=True):
        rules = [*rules[-MAX_EARLIER:], *(rule for statement in own for rule in rules_of(statement))]
        model = _named_model(section.model, Path(source.name), load) if section.model else graph
        if any(statement.signs or statement.formula.fault for statement in own):
            yield from Judge(own, rules, model).claims(document.silenced)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Judging makes many long-lived objects, which Python would scan again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(max(thresholds[0], 200_000) if thresholds[0] else 0)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _named_model(name: Span, document: Path, load: Loader) -> Graph | None:
    if name.text in ("", "none"):
        return None
    with located(name):
        path = document.parent / name.text
        is_inside = (
            "\0" not in name.text
            and len(name.text) < 200
            and path.resolve().is_relative_to(document.resolve().parent)
        )
        if not (is_inside and path.suffix.lower() in (".bayes", ".bif") and path.is_file()):
            hint = "name a .bayes or .bif file in the document's folder or below it, or use --model"
            raise BayesSymError(f"there is no model {name.text} beside the document", name, hint)
        return load(path)

"""Checking documents and model files."""

from collections.abc import Iterable
from pathlib import Path

from bayes_sym.api.limits import within_limits
from bayes_sym.api.model import Model
from bayes_sym.model.graph import Graph
from bayes_sym.syntax.source import Source
lazy from bayes_sym.documents.checking import check_documents, documents_in
lazy from bayes_sym.render.verdicts import describe
lazy from bayes_sym.verify.claim import Claim, failures


def check_document(path: str | Path, model: Model | str | Path | None = None) -> list[Claim]:
    """A verdict for each relation in a document, in a folder of them, or in a model file's claims."""
    return check_files([Path(path)], model)


def assert_checks(path: str | Path, model: Model | str | Path | None = None, strict: bool = False) -> None:
    """For a test suite: fail if a claim is refuted or, when strict, unchecked."""
    if failed := failures(check_document(path, model), strict):
        raise AssertionError("\n\n".join(map(describe, failed)))


def is_model(path: Path) -> bool:
    return path.suffix.lower() in (".bayes", ".bif")


@within_limits()
def check_files(paths: Iterable[Path], model: Model | str | Path | None = None) -> list[Claim]:
    model = Model.load(model) if isinstance(model, (str, Path)) else model
    files = [
        file for path in paths for file in (_files_in(path, documents_in(path)) if path.is_dir() else [path])
    ]
    claims = [claim for file in filter(is_model, files) for claim in Model(Source.read(file)).claims()]
    return claims + check_documents(
        [file for file in files if not is_model(file)], model.graph if model else None, _graph_in
    )


def _graph_in(path: Path) -> Graph:
    return Model.load(path).graph


def _files_in(folder: Path, documents: list[Path]) -> list[Path]:
    return sorted({*documents, *folder.rglob("*.bayes")})

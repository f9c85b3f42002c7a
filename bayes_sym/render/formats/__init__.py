"""The output formats. Each is a module here with a function `write(report) -> str`."""

from importlib import import_module

from bayes_sym.syntax.source import BayesSymError, did_you_mean, either
lazy from bayes_sym.render.report import Report

SUFFIXES = {
    "text": (".txt",),
    "latex": (".tex",),
    "markdown": (".md",),
    "html": (".html", ".htm"),
    "json": (".json",),
    "csv": (".csv",),
    "python": (".py",),
}


def write(format: str, report: Report) -> str:
    if format not in SUFFIXES:
        hint = did_you_mean(format, SUFFIXES) or f"choose {either(SUFFIXES)}"
        raise BayesSymError(f"there is no format called {format}", hint=hint)
    text: str = import_module(f"{__name__}.{format}").write(report.with_symbols())
    return text

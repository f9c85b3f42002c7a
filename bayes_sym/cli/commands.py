"""What each command does."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path

from bayes_sym.api import Answer, Model
from bayes_sym.api.checks import check_files, is_model
from bayes_sym.api.files import save
from bayes_sym.cli.terminal import Status, progress
from bayes_sym.render.formats import SUFFIXES
from bayes_sym.render.report import Options
from bayes_sym.syntax.parser import parse_expression
from bayes_sym.syntax.settings import read_setting
from bayes_sym.syntax.source import BayesSymError, Source, either
from bayes_sym.syntax.tree import Let
lazy from bayes_sym.render.verdicts import report
lazy from bayes_sym.verify.claim import failures


def run(arguments: Namespace) -> Status:
    _protect_inputs(arguments)
    return {"derive": _derive, "check": _check, "plot": _plot}[arguments.command](arguments)


def _derive(arguments: Namespace) -> Status:
    """A query with no answer does not hide the others, but no file is written without it."""
    format, options = _format(arguments), _options(arguments)
    model = _load(arguments.model, arguments)
    if not (commands := model.commands("derive", arguments.queries)):
        hint = "add a line such as `derive p(x | y)`, or ask with -q 'p(x | y)'"
        raise BayesSymError(f"{model.source.name} has nothing to derive", hint=hint)
    answers: list[Answer] = []
    errors = []
    for command in commands:
        try:
            with progress(command.span.text):
                answers += model.run(command)
        except BayesSymError as error:
            errors.append(error)
    if answers and not (errors and arguments.output):
        with progress("laying out the answers"):
            text = model.render(format, answers, plots=not arguments.queries, **vars(options))
        _write(text, arguments.output)
    for failure in errors:
        print(failure, file=sys.stderr)
    return Status.ERROR if errors else Status.OK


def _check(arguments: Namespace) -> Status:
    model = _load(arguments.model, arguments) if arguments.model else None
    models = [name for name in arguments.files if name == "-" or is_model(Path(name))]
    documents = [Path(name) for name in arguments.files if name not in models]
    if (arguments.settings or arguments.data) and not (model or models):
        raise BayesSymError("--set and --data need a model", hint="name one with --model")
    with progress("checking"):
        claims = [claim for name in models for claim in _load(name, arguments).claims()]
        claims += check_files(documents, model) if documents else []
    every = arguments.verbose or not documents
    _write(report(claims, arguments.format, arguments.reasons, every), arguments.output)
    return Status.REFUTED if failures(claims, arguments.strict) else Status.OK


def _plot(arguments: Namespace) -> Status:
    model = _load(arguments.model, arguments)
    with progress("drawing"):
        model.plot(*arguments.queries, output=arguments.output)
    return Status.OK


def _load(name: str, arguments: Namespace) -> Model:
    settings = list(map(_setting, arguments.settings))
    source = _standard_input() if name == "-" else Source.read(name)
    with progress(f"reading {arguments.data or source.name}"):
        return Model(source, arguments.data, settings)


def _standard_input() -> Source:
    try:
        return Source("<stdin>", sys.stdin.buffer.read().decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BayesSymError("the standard input is not UTF-8 text") from None


def _setting(text: str) -> Let:
    try:
        return read_setting(parse_expression(Source("--set", text)))
    except BayesSymError as error:
        error.hint = "write NAME=VALUE, such as --set m=0 or --set 'x=[1, 2]'"
        raise


def _format(arguments: Namespace) -> str:
    suffix = Path(arguments.output or "").suffix.lower()
    if arguments.format or not suffix:
        return str(arguments.format or "text")
    for format, suffixes in SUFFIXES.items():
        if suffix in suffixes:
            return format
    hint = f"add --format, or end the name with {either(suffixes[0] for suffixes in SUFFIXES.values())}"
    is_picture = suffix in (".png", ".svg", ".pdf")
    raise BayesSymError(
        f"no format goes with {suffix}", hint=hint + "; `bayes-sym plot` draws pictures" * is_picture
    )


def _options(arguments: Namespace) -> Options:
    on_terminal = sys.stdout.isatty() and not arguments.output
    width = max(40, min(shutil.get_terminal_size().columns, 120)) if on_terminal else Options.width
    symbols = {
        name.strip(): symbol for name, _, symbol in (text.partition("=") for text in arguments.symbols)
    }
    return Options(arguments.steps, arguments.digits, not arguments.fragment, width, on_terminal, symbols)


def _protect_inputs(arguments: Namespace) -> None:
    output = Path(arguments.output or "")
    for name in filter(None, (arguments.model, arguments.data, *getattr(arguments, "files", ()))):
        if output.is_file() and Path(name).is_file() and output.samefile(name):
            raise BayesSymError(f"-o would overwrite the input {name}", hint="choose another name")


def _write(text: str, output: str | None) -> None:
    text = text if text.endswith("\n") or not text else text + "\n"
    if output in (None, "-"):
        sys.stdout.write(text)
    else:
        save(str(output), text.encode())

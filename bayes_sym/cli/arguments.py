"""The command line's grammar."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from bayes_sym import __version__
from bayes_sym.render.formats import SUFFIXES

_STATUSES = (
    "Exit status: 0 when all is well, 1 when a claim is refuted, 2 when the input is wrong or has no answer."
)


def parse(argv: Sequence[str] | None) -> Namespace:
    about = "Exact, step-by-step derivations for Bayesian probability, and a checker for formulas in notes."
    parser = ArgumentParser(prog="bayes-sym", description=about, epilog=_STATUSES)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, epilog=_STATUSES)

    derive = command("derive", "answer a model's queries, step by step")
    _add_model(derive, "a query such as 'p(mu | x)', in place of the file's own")
    derive.add_argument(
        "--format", type=str.lower, choices=SUFFIXES, help="by default, from the suffix of -o"
    )
    derive.add_argument("-o", "--output", metavar="FILE", help="write to this file")
    derive.add_argument("--digits", type=int, metavar="N", help="significant digits in decimals")
    derive.add_argument("--no-steps", dest="steps", action="store_false", help="print the answers alone")
    derive.add_argument(
        "--fragment", action="store_true", help="LaTeX or HTML to put in a document of your own"
    )
    symbol = "the LaTeX for a name, such as m_hat=m_N"
    derive.add_argument(
        "--symbol", dest="symbols", action="append", default=[], metavar="NAME=LATEX", help=symbol
    )

    check = command("check", "judge the claims in model files and the formulas in documents")
    check.add_argument("files", nargs="+", metavar="FILE", help="a .bayes file, a document, a folder, or -")
    check.add_argument("--model", metavar="MODEL", help="the model that gives documents' probabilities")
    check.add_argument("--strict", action="store_true", help="fail if a claim is unchecked")
    check.add_argument("--format", type=str.lower, choices=("text", "json", "github"), default="text")
    check.add_argument("--reasons", action="store_true", help="list what was not judged, and why")
    check.add_argument("-v", "--verbose", action="store_true", help="list every verdict")
    check.add_argument("-o", "--output", metavar="FILE", help="write to this file")
    _add_values(check)

    plot = command("plot", "draw a model's plots")
    _add_model(plot, "what to draw, such as 'p(mu | x)' or 'graph', in place of the file's own plots")
    plot.add_argument("-o", "--output", metavar="FILE", required=True, help="a .png, .svg or .pdf file")
    return parser.parse_args(argv)


def _add_model(command: ArgumentParser, query: str) -> None:
    command.add_argument(
        "model", metavar="MODEL", help="a .bayes file, a .bif network, or - for standard input"
    )
    command.add_argument(
        "-q", "--query", dest="queries", action="append", default=[], metavar="QUERY", help=query
    )
    _add_values(command)


def _add_values(command: ArgumentParser) -> None:
    value = "a parameter's value, or an observation"
    command.add_argument(
        "--set", dest="settings", action="append", default=[], metavar="NAME=VALUE", help=value
    )
    command.add_argument("--data", metavar="FILE.csv", help="observations; columns are matched to names")

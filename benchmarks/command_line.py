"""Whole commands, against the time that Python takes to import SymPy."""

import compileall
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import bayes_sym
from benchmarks.measure import Row, command

CATALOGUE = Path(__file__).parents[1] / "derivations"
JOBS = {
    "derive the Normal mean's posterior": ("derive", "normal_mean", "-q", "p(mu | x)"),
    "derive it as LaTeX": ("derive", "normal_mean", "-q", "p(mu | x)", "--format", "latex"),
    "derive the Normal mean's five queries": ("derive", "normal_mean", "--format", "latex"),
    "derive the urn's four queries": ("derive", "urn"),
    "derive the Normal-Wishart's three queries": ("derive", "normal_wishart"),
    "derive a decision rule and its risk": ("derive", "two_classes"),
    "check the urn's claims": ("check", "urn"),
}


def timed(*arguments: str, repeats: int = 7) -> float:
    """A command that fails would look fast."""
    whole = sys.executable, "-m", "bayes_sym", *arguments
    if errors := subprocess.run(whole, capture_output=True, text=True).stderr:
        raise RuntimeError(errors)
    return command(*whole, repeats=repeats)


def run() -> Iterable[Row]:
    compileall.compile_dir(Path(bayes_sym.__file__).parent, quiet=1)  # as installing it would
    sympy = command(sys.executable, "-c", "import sympy", repeats=7)
    yield Row("--help", timed("--help"), "import sympy", sympy)
    for job, (verb, model, *options) in JOBS.items():
        yield Row(job, timed(verb, str(CATALOGUE / f"{model}.bayes"), *options), "import sympy", sympy)
    pyplot = command(sys.executable, "-c", "import sympy, matplotlib.pyplot")
    with tempfile.TemporaryDirectory() as folder:
        for model in ("two_classes", "learning_curve"):
            seconds = timed("plot", str(CATALOGUE / f"{model}.bayes"), "-o", f"{folder}/a.png", repeats=2)
            yield Row(f"plot {model}", seconds, "import sympy and pyplot", pyplot)


if __name__ == "__main__":
    for row in run():
        print(f"{row.job:45} {row.ours:6.2f} s  {row.ours / row.theirs:5.2f} times {row.peer}")

"""Exact queries on Bayesian networks, against pgmpy and pyAgrum (floats) and Lea (fractions).

`python -m benchmarks.networks [FOLDER]` takes the `.bif` files of a folder, or else some that pgmpy ships. A
folder's `queries.json` lists objects with `network`, `target` and `evidence`; without it, queries are drawn.
"""

import gzip
import importlib.util
import json
import logging
import random
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from itertools import product
from pathlib import Path

from bayes_sym import Model
from benchmarks.measure import Row, cold, command

SHIPPED = ["asia", "sachs", "child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes"]
QUERIES_EACH = 4
LEA_SECONDS = 5


def best(job: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def rows_of(variable) -> dict[tuple[str, ...], dict[str, Fraction]]:
    counts = variable.density.counts
    *settings, states = ([str(value) for value in axis] for axis in counts.axes)
    masses = (Fraction(numerator, counts.denominator) for numerator in counts.numerators)
    return {setting: dict(zip(states, masses, strict=False)) for setting in product(*settings)}


def drawn_queries(path: Path) -> Iterable[dict]:
    """Evidence from a sample of the network, so that it is possible."""
    variables, chance = Model.load(path).graph.variables.values(), random.Random(path.stem)
    for _ in range(QUERIES_EACH):
        sample: dict[str, str] = {}
        for variable in variables:
            row = rows_of(variable)[tuple(sample[parent.name] for parent in variable.parents)]
            (sample[variable.symbol.name],) = chance.choices(list(row), list(row.values()))
        target, *evidence = chance.sample(sorted(sample.items()), chance.randint(3, min(7, len(sample))))
        yield {"network": path.stem, "target": dict([target]), "evidence": dict(evidence)}


def as_text(query: dict) -> str:
    def listed(states: dict[str, str]) -> str:
        spelled = {name: s if s.isidentifier() or s.isdigit() else f'"{s}"' for name, s in states.items()}
        return ", ".join(f"{name} = {state}" for name, state in spelled.items())

    return f"P({listed(query['target'])} | {listed(query['evidence'])})"


def with_bayes_sym(path: Path):
    model = Model.load(path)
    return lambda query: model.derive(query["text"]).expr


def with_pgmpy(path: Path):
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    engine = VariableElimination(BIFReader(str(path)).get_model())
    return lambda query: engine.query(
        list(query["target"]), query["evidence"], show_progress=False
    ).get_value(**query["target"])


def with_pyagrum(path: Path):
    import pyagrum

    network = pyagrum.loadBN(str(path))

    def answer(query: dict) -> float:
        (name,) = query["target"]
        engine = pyagrum.VariableElimination(network)
        engine.setEvidence(query["evidence"])
        engine.addTarget(name)
        return engine.posterior(name)[query["target"]]

    return answer


def with_lea(path: Path):
    import lea

    nodes = {}
    for symbol, variable in Model.load(path).graph.variables.items():
        rows = {setting: lea.pmf(row, prob_type="r") for setting, row in rows_of(variable).items()}
        parents = [nodes[parent.name] for parent in variable.parents]
        nodes[symbol.name] = lea.joint(*parents).switch(rows) if parents else rows[()]

    def answer(query: dict) -> Fraction:
        ((name, state),) = query["target"].items()
        return nodes[name].given(*(nodes[n] == s for n, s in query["evidence"].items())).p(state)

    return answer


def timed(
    load: Callable, paths: dict[str, Path], queries: list[dict], ours: dict
) -> list[tuple[float, float]]:
    """Our time and the peer's for each query that it gets right, back to back, as the machine's speed drifts."""
    times = []
    for name, path in paths.items():
        try:
            answer = load(path)
        except Exception:  # a peer that cannot read a network solves none of its queries
            continue
        for query in (query for query in queries if query["network"] == name):
            exact = float(ours[name](query))

            def is_right(query=query, wanted=exact, answer=answer) -> bool:
                return bool(abs(float(answer(query)) - wanted) < 1e-6)

            if load is with_lea:  # which may never finish
                seconds = cold(is_right, LEA_SECONDS, repeats=1)
            else:
                seconds = best(partial(answer, query)) if is_right() else None
            if seconds is not None:
                times.append((best(partial(ours[name], query)), seconds))
    return times


def compare(folder: Path) -> Iterable[Row]:
    paths = {path.stem: path for path in sorted(folder.glob("*.bif"))}
    listed = folder / "queries.json"
    drawn = (query for path in paths.values() for query in drawn_queries(path))
    queries = json.loads(listed.read_text(encoding="utf-8")) if listed.exists() else list(drawn)
    queries = [query | {"text": as_text(query)} for query in queries]
    answers = {name: with_bayes_sym(path) for name, path in paths.items()}
    for peer, load, average, how in [
        ("pgmpy (floats)", with_pgmpy, statistics.geometric_mean, "geometric mean"),
        ("pyAgrum (floats)", with_pyagrum, statistics.geometric_mean, "geometric mean"),
        ("Lea (fractions)", with_lea, sum, "total"),
    ]:
        times = timed(load, paths, queries, answers)
        mine, theirs = map(average, zip(*times, strict=True)) if times else (0, None)
        note = f"of {len(queries)} queries, the peer solves {len(times)}"
        yield Row(f"network query, {how}", mine, peer, theirs, note)
    loads = [
        sum(best(partial(load, path), 2) for path in paths.values()) for load in (Model.load, with_pgmpy)
    ]
    yield Row(f"load {len(paths)} networks", loads[0], "pgmpy", loads[1])


def chain(length: int) -> Callable[[], object]:
    text = f"""
    z[1] ~ Bernoulli(1/2)
    z[t] ~ Bernoulli(1/10 + 7/10 * z[t-1]) for t in 2..{length}
    y[t] ~ Bernoulli(1/5 + z[t] / 2) for t in 1..{length}
    let y = {[t * t % 7 % 2 for t in range(length)]}
    """
    return lambda: Model.parse(text).derive(f"P(z[{length // 2}] = 1 | y)")


def dice() -> Row:
    import lea

    text = "d[n] ~ DiscreteUniform(1, 6) for n in 1..100\nlet s = sum(d)"
    Model.parse(text.replace("100", "2")).derive("p(s)")  # imports, and the parser
    ours = cold(lambda: Model.parse(text).derive("p(s)"))
    theirs = cold(lambda: lea.vals(*range(1, 7), prob_type="r").times(100))
    return Row("the sum of 100 dice", ours, "Lea (fractions)", theirs)


def whole_command(path: Path) -> Row:
    query = next(iter(drawn_queries(path)))
    script = (
        "from pgmpy.inference import VariableElimination; from pgmpy.readwrite import BIFReader; "
        f"engine = VariableElimination(BIFReader({str(path)!r}).get_model()); "
        f"print(engine.query({list(query['target'])}, {query['evidence']}))"
    )
    ours = command(sys.executable, "-m", "bayes_sym", "derive", str(path), "-q", as_text(query))
    theirs = command(sys.executable, "-c", script, repeats=2)
    return Row(f"a query on {path.name}, from the command line", ours, "a pgmpy script", theirs)


def run(folder: Path | None = None) -> Iterable[Row]:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        if folder is None:
            shipped = Path(importlib.util.find_spec("pgmpy").origin).parent / "utils" / "example_models"
            for name in SHIPPED:
                text = gzip.decompress((shipped / f"{name}.bif.gz").read_bytes())
                Path(scratch, f"{name}.bif").write_bytes(text)
        yield from compare(folder or Path(scratch))
        yield whole_command(min((folder or Path(scratch)).glob("*.bif")))
    yield dice()
    short, long = cold(chain(300)), cold(chain(3000))
    yield Row("hidden Markov chain of 3,000 steps", long, "ten chains of 300 steps", 10 * short)


if __name__ == "__main__":
    for row in run(*map(Path, sys.argv[1:])):
        print(row)

"""`python -m benchmarks [FEATURE]...` prints a table of times, each beside its peer's from the same run."""

import os
import platform
import subprocess
import sys
from importlib import import_module

FEATURES = ("derivations", "command_line", "decisions", "networks", "data", "checking")


def shown(value: float | None, unit: str) -> str:
    if value is None:
        return "fails"
    return f"{1000 * value:.3g} ms" if unit == "s" and value < 1 else f"{value:.3g} {unit}"


def report(feature: str) -> None:
    print(f"\n### {feature.replace('_', ' ').capitalize()}\n")
    print(
        "| Job | bayes_sym | Compared with | Its figure | Its figure over ours | Note |\n"
        + "| --- " * 6
        + "|"
    )
    for row in import_module(f"benchmarks.{feature}").run():
        ratio = (
            f"{row.theirs / row.ours:,.{0 if row.theirs > 20 * row.ours else 2}f}"
            if row.ours and row.theirs
            else ""
        )
        cells = row.job, shown(row.ours, row.unit), row.peer, shown(row.theirs, row.unit), ratio, row.note
        print("|", " | ".join(cells), "|", flush=True)


if len(chosen := sys.argv[1:] or FEATURES) == 1:
    report(*chosen)
else:
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores", flush=True)
    # Each feature has a process of its own, so that none finds another's caches warm.
    sys.exit(max(subprocess.run([sys.executable, "-m", "benchmarks", name]).returncode for name in chosen))

"""The manual's examples run, and say what they claim to."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from bayes_sym import Model

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def fences(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)


def each(language):
    found = [(page, place, text) for page in PAGES for place, text in enumerate(fences(page, language))]
    return pytest.mark.parametrize(
        "text", [text for *_, text in found], ids=[f"{p.stem}-{i}" for p, i, _ in found]
    )


@each("bayes")
def test_models(text):
    """A claim holds unless its line says `# refuted`."""
    model = Model.parse(text)
    assert model.render()
    for claim in model.claims():
        is_slip = "# refuted" in text.splitlines()[claim.line - 1]
        assert claim.verdict in (["refuted"] if is_slip else ["proved", "agrees"])


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem in ("README", "tutorial")], ids=lambda p: p.stem
)
def test_sessions(page):
    """Each command prints the lines under it, apart from those left out as `...`."""
    for session in fences(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
            arguments = [sys.executable, "-m", "bayes_sym", *shlex.split(command)[1:]]
            printed = subprocess.run(arguments, cwd=ROOT, capture_output=True, encoding="utf-8").stdout
            assert all(part.strip() in printed for part in shown.split("...\n"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if fences(page, "python")], ids=lambda page: page.stem
)
def test_python(page, tmp_path):
    (tmp_path / "derivations").symlink_to(ROOT / "derivations")
    program = "\n".join(fences(page, "python"))
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!http)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []

import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "derivations"
catalogue = runpy.run_path(str(FOLDER / "regenerate.py"))
STALE = "run python derivations/regenerate.py"


@pytest.fixture(scope="module")
def entries():
    return {entry.name: entry for entry in catalogue["read_entries"]()}


def test_the_pages_are_current(entries):
    pages = dict(catalogue["pages"](list(entries.values())))
    assert set(FOLDER.glob("*.md")) == pages.keys(), STALE
    assert [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text] == [], STALE


def test_a_claim_is_proved_unless_its_comment_says_refuted(entries):
    for entry in entries.values():
        lines = entry.model.source.text.splitlines()
        for claim in entry.model.claims():
            assert claim.verdict == ("refuted" if "# refuted" in lines[claim.line - 1] else "proved"), claim

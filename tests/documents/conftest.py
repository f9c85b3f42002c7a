import pytest

from bayes_sym import check_document
from bayes_sym.documents.judge import BROKEN


@pytest.fixture
def check(tmp_path):
    """The claims of a document with this text."""

    def claims(text, name="notes.md", model=None):
        path = tmp_path / name
        path.write_bytes(text.encode())
        found = check_document(path, model)
        assert not [claim for claim in found if BROKEN in claim.reason]
        return found

    return claims

import os
from contextlib import contextmanager

import pytest

from archive_kit import Archive, Chat


@contextmanager
def closed(folder, monkeypatch):
    """Permissions do not stop root, so the system's refusal is stood in for."""
    listing = os.scandir

    def refusing(path):
        if str(path) == str(folder):
            raise PermissionError(13, "Permission denied")
        return listing(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        yield


@pytest.mark.parametrize("keep_deleted", [True, False])
def test_a_folder_that_cannot_be_listed_is_reported_and_loses_nothing(home, monkeypatch, keep_deleted):
    archive, folder = Archive(keep_deleted=keep_deleted), home / ".claude" / "projects"
    Chat(home, "a", "apple")
    archive.sync()
    with closed(folder, monkeypatch):
        assert archive.sync().problems == {str(folder): "Permission denied"}
        (source,) = (each for each in archive.status().sources if each.name == "claude-code")
    assert source.problems == {str(folder): "Permission denied"}
    assert archive.texts() == {"a": ["apple"]}

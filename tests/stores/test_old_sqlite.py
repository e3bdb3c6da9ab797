"""A Python whose SQLite is too old for our SQL."""

import sqlite3

import pytest

from cli_kit import cli, data_folder


def report_version(monkeypatch, *version):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    monkeypatch.setattr(sqlite3, "sqlite_version", ".".join(map(str, version)))


@pytest.mark.parametrize("words", [["sync"], ["search", "queue"], ["status"], ["demo"]])
def test_an_old_sqlite_is_named_before_an_archive_is_made(monkeypatch, words):
    report_version(monkeypatch, 3, 34, 1)
    ran = cli(*words)
    assert ran.code == 1
    assert "needs SQLite 3.35 or later, and this Python has 3.34.1" in " ".join(ran.err.split())
    assert not (data_folder() / "archive.db").exists()


def test_the_oldest_supported_sqlite_is_accepted(monkeypatch):
    report_version(monkeypatch, 3, 35, 0)
    assert cli("sync").code == 0

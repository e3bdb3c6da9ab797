from datetime import datetime

import pytest

from cli_kit import chat, cli, data_folder, write_history
from session_recall.services.demo_history import demo_config, sessions


def test_the_tour_finds_reads_and_misses():
    ran = cli("demo")
    _, fast, guided, miss, _ = ran.out.split("\n# ")
    assert ran.code == 0
    assert "1. Fix duplicate charges" in fast
    assert "ON CONFLICT DO NOTHING" in guided
    assert "No match." in miss


def test_the_demo_reads_nothing_of_the_users(tmp_path, monkeypatch):
    monkeypatch.setenv("SESSION_RECALL_PATHS", str(write_history(tmp_path / "a.jsonl", chat("a", "walrus"))))
    assert cli("demo", "walrus", "--json").json["count"] == 0
    assert cli("demo", "sourdough", "--json").json["count"] == 1
    assert not data_folder().exists()


def test_the_archive_goes_when_it_is_no_longer_used():
    with demo_config() as config:
        assert config.home.is_dir()
    assert not config.home.parent.exists()


@pytest.mark.parametrize("now", ["2026-03-01 00:00:30", "2026-03-01 06:01", "2026-03-01 23:59"])
def test_at_any_hour_the_history_reaches_today_but_not_the_future(now):
    now = datetime.fromisoformat(now)
    times = [[message.at for message in session.messages] for session in sessions(now)]
    assert all(each == sorted(each) for each in times)
    latest = datetime.fromtimestamp(max(map(max, times)))
    assert latest.date() == now.date() and latest <= now

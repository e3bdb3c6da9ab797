import pytest

from archive_kit import Archive
from archive_trials import History, crowd, finish, kills, start, writer
from platforms import windows_lacks
from session_recall.ingest import sync, upkeep


def test_kills_at_any_moment_lose_and_double_nothing(home, tmp_path):
    assert kills(home, tmp_path, seed=1, wanted=7).total() == 7


def test_eight_processes_create_and_fill_one_archive(home, tmp_path):
    assert crowd(home, tmp_path, seed=1, processes=8, syncs=3) > 150


def test_a_file_left_half_stored_is_finished_by_the_next_sync(home, tmp_path, monkeypatch):
    def stop(done, total):
        if archive.rows("SELECT 1 FROM origins WHERE stamp LIKE 'underway%'"):
            raise KeyboardInterrupt

    History(home, seed=2)
    archive, clean = Archive(), Archive(tmp_path / "clean")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sync, "BATCH_CHARS", 6_000)
        upkeep.sync(archive.config, stop)
    assert archive.status().indexing
    archive.sync()
    clean.sync()
    assert archive.check() == clean.contents()
    assert archive.status().indexing is None


@windows_lacks("a limit on the size of files")
@pytest.mark.parametrize(
    ("action", "room"), [("sync", 100_000), ("sync", 1_500_000), ("reindex", 100_000), ("forget", 500_000)]
)
def test_a_full_disk_is_named_and_the_next_sync_mends_it(home, tmp_path, action, room):
    history, archive, clean = History(home, seed=3), Archive(), Archive(tmp_path / "clean")
    if action != "sync":
        archive.sync()
    start(process := writer(archive, action, "h1", room=room))
    with pytest.raises(AssertionError, match="Free some space") as failure:
        finish(process)
    assert ("traces are still" in str(failure.value)) == (action == "forget")
    archive.sync()
    clean.sync()
    if action == "forget":
        clean.forget("h1")
        assert not archive.traces(history.secrets["h1"])
    assert archive.check() == clean.contents()

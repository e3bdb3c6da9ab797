"""A large first sync puts index work off, and ends with the archive that small batches give."""

import os

import psutil
import pytest

from archive_kit import Archive, Chat
from session_recall.ingest import sync, upkeep
from session_recall.stores.sqlite.write import bulk
from session_recall.stores.sqlite.write.writer import Writer

SEGMENTS = "SELECT count(DISTINCT segid) FROM prose_index_idx"


@pytest.fixture(autouse=True)
def large_history(home, monkeypatch):
    monkeypatch.setattr(sync, "BATCH_CHARS", 20_000)
    monkeypatch.setattr(sync, "_FILES_PER_ROUND", 25)
    monkeypatch.setattr(bulk, "_WORDS_PER_STEP", 7)
    for number in range(40):
        Chat(home, f"s{number}", f"Deploying service {number}.", "It deployed after a long wait. " * 200)


def test_it_ends_with_one_segment_and_the_vocabulary_of_a_rebuild():
    archive = Archive()
    archive.sync()
    archive.check()
    assert archive.rows(SEGMENTS) == [(1,)]


def test_inflections_are_found_meanwhile_and_the_next_sync_finishes_an_interrupted_one():
    def interrupt(done, total):
        if done > total / 2:
            raise InterruptedError

    archive = Archive()
    with pytest.raises(InterruptedError):
        upkeep.sync(archive.config, interrupt)
    assert archive.rows(SEGMENTS)[0][0] > 1
    assert archive.search("deploys").retrieval.strength == "strong"
    assert archive.sync().is_first
    archive.check()
    assert archive.rows(SEGMENTS) == [(1,)]


@pytest.mark.parametrize(
    "arguments",
    [{"mode": "browse"}, {"view": "brief"}, {"mode": "timeline"}, {"query": "deploy", "project": "api"}],
)
def test_before_the_first_batch_no_mode_says_that_there_is_no_history(arguments):
    archive = Archive()
    with Writer.open(archive.home) as writer:
        writer.report_progress(0, 100)
    said = archive.search(**arguments).to_json()
    assert "still being indexed" in said and "No history" not in said


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_the_second_process_is_out_of_the_terminal_s_reach():
    groups, earlier = set(), set(psutil.Process().children())

    def note_groups(done, total):
        groups.update(os.getpgid(child.pid) for child in set(psutil.Process().children()) - earlier)

    upkeep.sync(Archive().config, note_groups)
    assert groups and os.getpgrp() not in groups

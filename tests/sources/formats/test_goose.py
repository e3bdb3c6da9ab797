import time

import pytest

from session_recall.sources import SOURCES, Reading
from source_fixtures import OUTPUT, START, read, said, text
from writers.goose import HIDDEN, database, head, row


@pytest.mark.parametrize("original, copy", [(None, None), (None, HIDDEN), (HIDDEN, None)])
def test_compaction_gives_a_summary_and_the_prompt_once(home, original, copy):
    rows = [
        row("user", text("deploy"), metadata=original),
        row("user", text("So far: an index."), metadata=HIDDEN),
        row("assistant", text("Carry on from the summary."), metadata=HIDDEN),
        row("user", text("deploy"), metadata=copy),
        row("assistant", text("Deployed.")),
        row("user", text("deploy")),
    ]
    (session,) = read(database(home, rows))
    assert said(session) == ["deploy", "Deployed.", "deploy"]
    assert [m.text for m in session.messages if m.kind == "summary"] == ["So far: an index."]


@pytest.mark.parametrize(
    "result",
    [
        {"status": "success", "value": [text(OUTPUT)]},
        {"status": "success", "value": [{"type": "resource", "resource": {"uri": "a", "text": OUTPUT}}]},
        {"status": "error", "error": OUTPUT},
    ],
)
def test_earlier_results_and_errors_are_read(home, result):
    (session,) = read(database(home, [row("user", {"type": "toolResponse", "toolResult": result})]))
    assert [(m.kind, m.text) for m in session.messages] == [("result", OUTPUT)]


def test_an_unknown_block_is_counted(home):
    read(database(home, [row("assistant", {"type": "hologram"})]), reading := Reading())
    assert reading.unknown == {"block hologram": 1}


def test_the_first_sessions_of_a_day_on_two_machines_stay_apart(home):
    (one,) = read(database(home / "one", [], [head()]))
    (other,) = read(database(home / "other", [], [head(created="2026-03-02 11:30:00")]))
    assert one.id != other.id
    assert one.resume == other.resume == "cd /w/shop && goose session --resume --session-id 20260302_1"


def test_a_subagent_is_linked_to_its_parent(home):
    heads = [head(updated=START + 1), head("20260302_2", "sub_agent", "20260302_1", "2026-03-02 10:05:00")]
    parent, child = read(database(home, [], heads))
    assert (child.source, child.relation, child.parent_id) == ("subagent", "subagent", parent.id)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_the_start_is_in_utc(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        (session,) = read(database(home, []))
    time.tzset()
    assert session.started_at == START


def test_its_variable_moves_it(home, monkeypatch):
    monkeypatch.setenv("GOOSE_PATH_ROOT", str(home / "elsewhere"))
    assert SOURCES["goose"].roots() == (home / "elsewhere/data/sessions",)

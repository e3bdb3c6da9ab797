"""What is particular to Antigravity."""

from session_recall.sources import SOURCES, Reading
from source_fixtures import EXCHANGES, ID, append, read, write_lines
from writers.antigravity import antigravity, step


def test_the_full_transcript_replaces_the_short_one_and_keeps_its_quotes(home):
    short = antigravity(home, EXCHANGES)
    call = {"name": "grep_search", "args": {"Query": '"cart"'}}
    lines = [step(0, "PLANNER_RESPONSE", tool_calls=[call])]
    full, source = write_lines(short.with_name("transcript_full.jsonl"), lines), SOURCES["antigravity"]
    assert [file for root in source.roots() for file in source.find(root)] == [full]
    (session,) = read(full)
    assert (session.id, [m.text for m in session.messages]) == (ID, ['Query: "cart"'])


def test_checkpoints_give_the_title_and_summaries_and_a_new_step_is_counted(home):
    path, reading = antigravity(home, []), Reading()
    append(
        path,
        step(0, "CHECKPOINT", "{{ CHECKPOINT 0 }}\n# USER Objective:\nSlow checkout\n\n# User Requests"),
        step(1, "CHECKPOINT", "{{ CHECKPOINT 1 }}\nThe index was added."),
        step(2, "NOVEL", "whose?"),
    )
    (session,) = read(path, reading)
    assert (session.title, [m.kind for m in session.messages]) == ("Slow checkout", ["summary"])
    assert reading.unknown == {"NOVEL": 1}

"""What is particular to Kimi Code."""

from session_recall.sources import Reading
from source_fixtures import EXCHANGES, PROJECT, append, following, read, said, text, write_lines
from writers.kimi import kimi, user_message


def test_an_undo_counts_prompts_but_not_what_was_said_during_a_turn(home):
    path, first = kimi(home, EXCHANGES), Reading()
    read(path, first)
    undo = {"type": "context.undo", "count": 1}
    append(path, user_message("faster", inTurn=True), undo, undo, user_message("try again"))
    (session,) = read(path, following(first))
    assert said(session) == [*EXCHANGES[0], "try again"]
    assert (session.id, session.title, session.project) == ("session_1", "Slow checkout", PROJECT)


def test_the_text_of_a_skill_is_not_the_users(home):
    path, bundled = kimi(home, []), user_message("the skill's text", skillActivations=[{}])
    bundled["message"]["content"].append(text("check the cart"))
    slash = {"kind": "skill_activation", "trigger": "user-slash", "skillName": "review", "skillArgs": "tax"}
    append(path, bundled, user_message("the skill's text", **slash))
    (session,) = read(path)
    assert said(session) == ["check the cart", "/review tax"]


def test_a_subagent_is_a_session_of_its_own(home):
    agents = kimi(home, EXCHANGES).parents[1]
    task = user_message("look around", kind="system_trigger", name="subagent")
    (session,) = read(write_lines(agents / "agent-0/wire.jsonl", [task]))
    assert (session.id, session.parent_id, said(session)) == (
        "session_1-agent-0",
        "session_1",
        ["look around"],
    )


def test_a_compaction_is_a_summary_and_what_is_unknown_is_counted(home):
    path, reading = kimi(home, []), Reading()
    append(
        path,
        {"type": "context.apply_compaction", "summary": "So far"},
        {"type": "metadata", "protocol_version": "2.0"},
        {"type": "context.novel"},
        user_message("whose?", kind="novel"),
    )
    (session,) = read(path, reading)
    assert [(m.kind, m.text) for m in session.messages] == [("summary", "So far")]
    assert reading.unknown == {"protocol version 2.0": 1, "context.novel": 1, "origin novel": 1}

import pytest

from session_recall.sources import SOURCES, Reading
from source_fixtures import (
    EXCHANGES,
    ID,
    START,
    WRITERS,
    append,
    claude_line,
    following,
    read,
    said,
    write_json,
    write_lines,
)


@pytest.fixture
def path(home):
    return WRITERS["claude-code"](home, EXCHANGES)


def after_appending(path, *lines):
    first = Reading()
    read(path, first)
    append(path, *lines)
    second = following(first)
    (session,) = read(path, second)
    assert second.resumed == session.appended
    return session


def test_a_session_knows_its_project_model_family_and_resume_command(path):
    (session,) = read(path)
    assert (session.id, session.project, session.model, session.family) == (ID, "/w/shop", "m", "u0")
    assert session.resume == f"cd /w/shop && claude --resume {ID}"


def test_a_resume_command_is_quoted(path):
    write_lines(path, [claude_line("u", None, "user", "hi", cwd="/w/a b; rm x")])
    assert read(path)[0].resume == f"cd '/w/a b; rm x' && claude --resume {ID}"


@pytest.mark.parametrize(("parent", "kept"), [("a0", 1), ("a1", 2)])
def test_a_rewind_undoes_the_earlier_prompt_and_all_that_followed(path, parent, kept):
    session = after_appending(path, claude_line("u9", parent, "user", "instead", START + 900))
    assert not session.appended
    assert said(session) == [*(text for exchange in EXCHANGES[:kept] for text in exchange), "instead"]
    assert sum(message.undone for message in session.messages) == 4 * (3 - kept)


def test_prompts_without_a_parent_do_not_undo_each_other(path):
    write_lines(path, [claude_line(key, None, "user", key) for key in "ab"])
    assert said(read(path)[0]) == ["a", "b"]


@pytest.mark.parametrize(("uuid", "parent", "at"), [("a0", "r0", START + 3), ("a2", "r2", START + 123)])
def test_a_repeated_record_counts_once_even_across_an_append(path, uuid, parent, at):
    assert "again" not in said(after_appending(path, claude_line(uuid, parent, "assistant", "again", at)))


def test_a_lesser_title_does_not_replace_a_better_one(path):
    assert after_appending(path, {"type": "summary", "summary": "Other", "leafUuid": "far"}).title is None
    assert after_appending(path, {"type": "summary", "summary": "Gist", "leafUuid": "a0"}).title == "Gist"
    assert after_appending(path, {"type": "ai-title", "aiTitle": "Made"}).title == "Made"
    assert after_appending(path, {"type": "custom-title", "customTitle": "Mine"}).title == "Mine"
    assert after_appending(path, {"type": "ai-title", "aiTitle": "Made again"}).title is None
    assert read(path)[0].title == "Mine"


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        (
            "<command-message>x</command-message><command-args>cart</command-args><command-name>/review</command-name>",
            ["/review cart"],
        ),
        ("<bash-input>ls</bash-input>", ["! ls"]),
        ("<ide_selection>x</ide_selection>fix this", ["fix this"]),
        ("what is a <system-reminder> tag?", ["what is a <system-reminder> tag?"]),
        ("<local-command-stdout>ok</local-command-stdout>", []),
        ("[Request interrupted by user]", []),
        ("This session is being continued from a previous one", []),
    ],
)
def test_only_typed_words_are_the_users(path, content, typed):
    assert said(after_appending(path, claude_line("u9", "a2", "user", content, START + 900))) == typed


def test_a_prompt_queued_while_the_agent_was_busy_is_kept(path):
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "also lint"}}
    assert said(after_appending(path, queued)) == ["also lint"]


def test_a_subagent_is_a_session_of_its_own(path):
    line = claude_line("s", None, "user", "find it", isSidechain=True, agentId="a7")
    child = write_lines(path.with_suffix("") / "subagents/workflows/w/agent-a7.jsonl", [line])
    write_json(child.with_suffix(".meta.json"), {"description": "Search"})
    (session,) = read(child)
    assert (session.source, session.relation, session.parent_id) == ("subagent", "subagent", ID)
    assert (session.id, session.title, said(session)) == ("agent-a7-0a1b2c3d", "Search", ["find it"])
    assert set(SOURCES["claude-code"].find(path.parents[1])) == {path, child}


def test_a_sidechain_inside_the_main_file_is_split_off(path):
    append(
        path,
        claude_line("s1", None, "user", "find it", isSidechain=True),
        claude_line("s2", "s1", "assistant", "Found.", isSidechain=True),
    )
    main, child = read(path)
    assert "find it" not in said(main)
    assert (said(child), child.parent_id) == (["find it", "Found."], ID)


def test_a_file_that_starts_with_another_sessions_lines_continues_it(path):
    write_lines(
        path, [claude_line("u", None, "user", "a", sessionId="old"), claude_line("v", "u", "user", "b")]
    )
    (session,) = read(path)
    assert (session.id, session.parent_id, session.relation) == (ID, "old", "continuation")


def test_unknown_record_types_are_counted(path):
    append(path, {"type": "hologram"}, {"type": "progress"})
    read(path, reading := Reading())
    assert reading.unknown == {"hologram": 1}


def test_desktop_takes_title_and_project_from_its_details(home):
    (session,) = read(WRITERS["claude-desktop"](home, EXCHANGES))
    assert (session.title, session.project, session.resume) == ("Slow checkout", "/w/chosen", None)

"""What is particular to Kimi CLI."""

from session_recall.sources import SOURCES, Reading
from source_fixtures import EXCHANGES, FILE, ID, PROJECT, append, following, read, write_lines
from writers.kimi_cli import event, kimi_cli


def test_arguments_that_arrive_later_are_joined_to_their_call(home):
    path, first = kimi_cli(home, EXCHANGES), Reading()
    append(path, event("ToolCall", {"id": "x", "function": {"name": "WriteFile", "arguments": '{"path": '}}))
    read(path, first)
    append(path, event("StatusUpdate", {}), event("ToolCallPart", {"arguments_part": f'"{FILE}"}}'}))
    (session,) = read(path, following(first))
    assert (session.messages[-1].tool, session.messages[-1].files) == ("WriteFile", (FILE,))


def test_a_subagent_has_its_parent_and_the_project_that_the_folder_is_named_for(home):
    folder = kimi_cli(home, EXCHANGES).parent
    lines = [event("TurnBegin", {"user_input": "look around"})]
    (session,) = read(write_lines(folder / "subagents/a1/wire.jsonl", lines))
    assert (session.id, session.parent_id, session.project) == (f"{ID}-a1", ID, PROJECT)


def test_the_context_is_read_only_where_there_is_no_log_of_events(home):
    log, source = kimi_cli(home, EXCHANGES), SOURCES["kimi-cli"]
    call = {"id": "c", "function": {"name": "Shell", "arguments": '{"command": "ls"}'}}
    lines = [
        {"role": "_checkpoint", "id": 0},
        {"role": "user", "content": "<system>CHECKPOINT 0</system>"},
        {"role": "user", "content": "<system>Previous context has been compacted.</system>So far"},
        {"role": "user", "content": "rename it"},
        {"role": "assistant", "content": [{"type": "think", "think": "hm"}], "tool_calls": [call]},
        {"role": "tool", "content": "<system>Done.</system>a.py", "tool_call_id": "c"},
    ]
    context = write_lines(log.with_name("context.jsonl"), lines)
    assert list(source.find(*source.roots())) == [log]
    log.unlink()
    assert list(source.find(*source.roots())) == [context]
    (session,) = read(context, reading := Reading())
    assert [(m.kind, m.text) for m in session.messages if m.text] == [
        *(("summary", "So far"), ("turn", "rename it"), ("call", "command: ls"), ("result", "a.py"))
    ]
    assert (session.id, session.project, reading.unknown, reading.skipped) == (ID, PROJECT, {}, {})

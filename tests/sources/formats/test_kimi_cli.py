"""What is particular to Kimi CLI."""

from session_recall.sources import Reading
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

"""Every format tells what was done and how it ended, as far as its files allow."""

import json

import pytest

from session_recall import Recall
from session_recall.sources import Reading
from source_fixtures import FILE, WRITERS, append, codex_line, read, write, write_json, write_lines
from work_fixtures import BRANCH, COMMIT, HASH, MISSED, PROMPT, REMOTE, STEPS, TESTS, WORK, cursor_store

WITH_REPOSITORY = {"codex", "copilot-cli", "cline", "grok", "zed"}
WITH_BRANCH = WITH_REPOSITORY | {
    "claude-code",
    "claude-desktop",
    "cursor",
    "hermes",
    "hermes-files",
    "qwen",
    "vibe",
}


def test_every_format_that_notes_how_calls_ended_has_a_fixture():
    others = {"aider", "cursor-transcripts", "chatgpt", "open-webui", "zip", "session-recall"}
    assert WORK.keys() == WRITERS.keys() - others


@pytest.mark.parametrize("name", WORK)
def test_failures_are_paired_with_their_calls_and_the_checkout_is_named(name, home):
    (session,) = read(WORK[name](home, name), reading := Reading())
    calls = [message for message in session.messages if message.kind == "call"][-4:]
    failed = [message.call_id for message in session.messages if message.failed]
    assert [call.files for call in calls] == [(FILE,), (MISSED,), (), ()]
    assert failed == [calls[1].call_id, calls[2].call_id]
    assert all(failed) or name == "cline-tasks"
    assert session.branch == (BRANCH if name in WITH_BRANCH else None)
    assert session.repository == (REMOTE if name in WITH_REPOSITORY else None)
    assert not reading.skipped
    assert not reading.unknown


async def timeline(path, **arguments):
    """Return each event's kind, with its path, or else its command, or else its text."""
    async with Recall() as recall:
        await recall.add(path)
        reply = await recall.search(mode="timeline", **arguments)
    return [(event.kind, event.path or event.command or event.text) for event in reply.events]


@pytest.mark.anyio
@pytest.mark.parametrize("name", WORK)
async def test_the_timeline_has_the_edit_that_succeeded_the_error_and_the_commit(name, home):
    path = WORK[name](home, name)
    ((kind, edited),) = await timeline(path, file="cart.py")
    assert (kind, edited.endswith("cart.py")) == ("edit", True)
    assert await timeline(path, file="tax.py") == []
    assert await timeline(path, query="pytest") == [("error", TESTS)]
    events = await timeline(path, query="mend")
    assert ("command", COMMIT) in events
    assert [HASH in text for kind, text in events if kind == "commit"] == [True]


@pytest.mark.anyio
async def test_aiders_own_edits_and_commits_are_events(home):
    lines = [f"#### {PROMPT}", "> Added tax.py to the chat.", "> Applied edit to cart.py"]
    path = WRITERS["aider"](home, [])
    write(path, path.read_text() + "".join(f"{line}  \n" for line in lines))
    assert await timeline(path, file="cart.py") == [("edit", "cart.py")]
    assert await timeline(path, file="tax.py") == []
    write(path, path.read_text() + f"> Commit {HASH} Mend the cart  \n> You can use /undo.  \n")
    assert await timeline(path) == [("prompt", PROMPT), ("commit", f"{HASH} Mend the cart")]


@pytest.mark.anyio
async def test_a_cursor_transcript_has_no_results_so_every_call_counts(home):
    calls = [step.call("StrReplace", "path", "Shell") for step in (STEPS[0], STEPS[3])]
    content = [{"type": "tool_use", "name": tool, "input": arguments} for tool, arguments in calls]
    path = write_lines(
        WRITERS["cursor-transcripts"](home, []), [{"role": "assistant", "message": {"content": content}}]
    )
    assert await timeline(path, file="cart.py") == [("edit", "cart.py")]
    assert await timeline(path) == [("commit", "Mend the cart")]


@pytest.mark.anyio
async def test_a_block_of_code_is_an_edit_once_cursors_user_accepts_it(home):
    blocks = {
        f"file://{FILE}": {"k": {"bubbleId": "b0", "status": "accepted"}},
        f"file://{MISSED}": [{"bubbleId": "b0", "status": "rejected"}],
    }
    path = cursor_store(home, [{"type": 2, "text": "Like this."}], codeBlockData=blocks)
    assert await timeline(path, file="cart.py") == [("edit", "cart.py")]
    assert await timeline(path, file="tax.py") == []


@pytest.mark.anyio
async def test_an_edit_that_vscode_only_shows_counts_once(home):
    shown = {
        "toolId": "copilot_createFile",
        "pastTenseMessage": {"value": "Created", "uris": {"a": {"path": FILE}}},
    }
    parts = [{"kind": "toolInvocationSerialized", **shown}, {"kind": "textEditGroup", "uri": {"path": FILE}}]
    request = {"message": {"text": PROMPT}, "response": parts}
    path = write_json(WRITERS["vscode"](home, []), {"sessionId": "s", "requests": [request]})
    assert await timeline(path, file="cart.py") == [("edit", "cart.py")]


def codex_call(call_id, name, arguments, output, *events):
    call = {"type": "function_call", "name": name, "arguments": arguments, "call_id": call_id}
    result = {"type": "function_call_output", "call_id": call_id, "output": output}
    between = [codex_line("event_msg", {**event, "call_id": call_id}) for event in events]
    return [codex_line("response_item", call), *between, codex_line("response_item", result)]


@pytest.mark.anyio
async def test_codex_may_note_a_failure_in_an_event_or_in_a_later_poll(home):
    path, patch = WRITERS["codex"](home, []), f"*** Begin Patch\n*** Add File: {MISSED}\n+x\n*** End Patch"
    lines = [
        *codex_call("a", "apply_patch", patch, "", {"type": "patch_apply_end", "success": False}),
        *codex_call("b", "exec_command", {"cmd": TESTS}, "Process running with session ID 7\nOutput:\n."),
        *codex_call("c", "write_stdin", {"session_id": 7}, "Process exited with code 1\nOutput:\n3, not 4"),
    ]
    for line in lines:
        append(path, line)
        edits = await timeline(path, file="tax.py")
    assert edits == []
    assert await timeline(path, query="pytest") == [("error", TESTS)]


@pytest.mark.anyio
async def test_what_a_codex_command_prints_after_its_call_has_returned_is_on_record(home):
    running, ended = "Process running with session ID 7\nOutput:\n", "Process exited with code 0\nOutput:\n"
    append(
        path := WRITERS["codex"](home, []),
        *codex_call("a", "exec_command", {"cmd": "git commit -am Round && gh pr create -t 'Round'"}, running),
        *codex_call("b", "write_stdin", {"session_id": 7}, f"{running}[main 4f2a9c1] Round"),
        *codex_call("c", "write_stdin", {"session_id": 7}, f"{ended}https://example.com/a/b/pull/3"),
    )
    assert (await timeline(path))[-2:] == [
        ("commit", "4f2a9c1 Round"),
        ("pull_request", "https://example.com/a/b/pull/3 Round"),
    ]
    append(
        path,
        *codex_call("d", "exec_command", {"cmd": "pytest"}, f"{running}FAILED test_tax.py"),
        *codex_call("e", "write_stdin", {"session_id": 7}, f"{ended}..."),
        *codex_call("f", "exec_command", {"cmd": "serve"}, f"{running}listening"),
        *codex_call("g", "write_stdin", {"session_id": 7}, f"{running}error: no such page"),
    )
    assert await timeline(path, query="test_tax") == [("error", "pytest")]
    assert await timeline(path, query="serve") == [("command", "serve")]


@pytest.mark.anyio
async def test_codex_may_call_its_tools_from_a_script(home):
    patch = json.dumps(f"*** Begin Patch\n*** Update File: {FILE}\n+x\n*** End Patch")
    script = f"await tools.apply_patch({patch});\nawait tools.exec_command({{cmd:{json.dumps(TESTS)}}});"
    append(
        path := WRITERS["codex"](home, []), *codex_call("a", "exec", script, "Script completed\nOutput:\n")
    )
    assert await timeline(path, file="cart.py") == [("edit", "cart.py")]
    assert ("command", TESTS) in await timeline(path, query="pytest")

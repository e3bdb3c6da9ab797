"""VS Code's Copilot Chat: one session object, or a log of patches that builds it."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io import limits
from session_recall.sources.io.counting import NO_CONTENT, check_version, required_records, required_text
from session_recall.sources.io.fields import Record, dig, items, label, local_path, record, records, string
from session_recall.sources.io.jsonfiles import file_records, sidecar
from session_recall.sources.io.places import VSCODE_BUILDS, editor_folders
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools, applied_edit
from session_recall.text.patterns import regex

_STATE, _SET, _PUSH, _DELETE = range(4)
_DENIED, _SKIPPED = 0, 5
_FAILURES = (
    *("ERROR while calling tool", "ERROR: Your input to the tool was invalid", "String replacement failed"),
    *("Applying patch failed", "The user chose to skip the tool call", "The user cancelled the tool call"),
)
_EXITED = regex(r"Command exited with code [1-9]\d*\s*\Z")
_IGNORED_PARTS = (
    *("thinking", "progressMessage", "progressTask", "progressTaskSerialized", "mcpServersStarting", "hook"),
    *("prepareToolInvocation", "codeblockUri", "undoStop", "warning"),
    *("workspaceEdit", "multiDiffData", "confirmation", "command", "treeData", "extensions", "pullRequest"),
)
# An edit is shown inside a code block, of which only the fences are text.
_EMPTY_BLOCK = regex(r"^(`{3,})[\w+#-]*\n\s{0,8}\1$|\A`{3,}\Z", re.MULTILINE)


class VSCode(Source):
    name = "vscode"
    version = 4
    patterns = tuple(
        f"{folder}/*.{suffix}"
        for folder in ("workspaceStorage/*/chatSessions", "globalStorage/emptyWindowChatSessions")
        for suffix in ("json", "jsonl")
    )
    has_twins = True

    def roots(self) -> Sequence[Path]:
        return editor_folders(VSCODE_BUILDS)

    def recognises(self, probe: Probe) -> bool:
        state = record(probe.first.get("v")) if probe.first.get("kind") == _STATE else probe.first
        marks = {"sessionId", "responderUsername", "creationDate", "initialLocation"} & state.keys()
        return isinstance(state.get("requests"), list) and bool(marks)

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        state = _replay(path, reading)
        check_version(state.get("version"), 3, reading)
        requests = required_records(state.get("requests"), reading)
        workspace = sidecar(path.parent.parent / "workspace.json")
        folder = state.get("workingDirectory") or workspace.get("folder") or workspace.get("workspace")
        yield Session(
            id=label(state.get("sessionId")) or reading.file_id(path),
            agent="vscode",
            messages=[message for request in requests for message in _messages(request, reading)],
            title=label(state.get("customTitle"), state.get("computedTitle")),
            source="editor",
            project=local_path(folder),
            model=label(*(request.get("modelId") for request in reversed(requests))),
            started_at=moment(state.get("creationDate")),
            snapshot="sessionId" not in state,
        )


def _replay(path: Path, reading: Reading) -> Record:
    state: Record | None = None
    for line in file_records(path, reading.skip):
        kind = line.get("kind")
        if kind == _STATE or "requests" in line or "sessionId" in line:
            state = record(line.get("v", line))
        elif kind not in (_SET, _PUSH, _DELETE):
            reading.meet_unknown(f"patch {label(kind)}")
        else:
            try:
                _patch(state, line)
            except (LookupError, TypeError, ValueError, AttributeError):
                reading.skip("a patch that does not fit the session")
    if state is None:
        raise SourceError("it lacks the session that its patches change")
    return state


def _patch(target: Any, patch: Record) -> None:
    *path, key = patch["k"]
    if patch.keys() - {"kind", "k", "v", "i"}:
        raise ValueError
    for step in path:
        target = target[step]
    if patch["kind"] == _PUSH:
        held = items(target.get(key) if isinstance(target, dict) else target[key])
        if patch.get("i") is not None:
            del held[patch["i"] :]
        held.extend(patch.get("v") or ())
        target[key] = held
    elif key == len(target) and isinstance(target, list):
        target.append(patch.get("v"))
    else:
        target[key] = patch.get("v")


def _messages(request: Record, reading: Reading) -> Iterator[Message]:
    at, asked = moment(request.get("timestamp")), request.get("message")
    prompt = required_text(asked.get("text") if isinstance(asked, dict) else asked, reading)
    if prompt and not (request.get("confirmation") or request.get("isSystemInitiated")):
        yield Message("user", prompt, at)
    # The rounds hold each call's real arguments and output; the response shows only where it came.
    calls = deque(_recorded_calls(record(dig(request, "result", "metadata")), at))
    recorded = bool(calls)
    parts = required_records(request.get("response") or [], reading)
    shown = [part for part in parts if part.get("kind") == "toolInvocationSerialized"]
    if len(shown) == len(calls):
        for part, call in zip(shown, calls, strict=True):
            _mark_outcome(part, call)
    edited = {path for asked, *_ in calls if asked.tool != "read_file" for path in asked.files}
    words: list[str] = []
    for part in parts:
        if part.get("kind") == "toolInvocationSerialized":
            yield from _reply(words, at)
            words = []
            if calls or not recorded:
                yield from with_replies(calls.popleft() if calls else _shown_call(part, at))
        elif part.get("kind") in ("textEditGroup", "notebookEditGroup"):
            if (path := local_path(part.get("uri"))) and path not in edited:
                yield from applied_edit(path, at)
        else:
            words.append(_words(part, reading))
    for call in calls:
        yield from with_replies(call)
    yield from _reply(words, at)


def _reply(words: list[str], at: float | None) -> Iterator[Message]:
    if text := _EMPTY_BLOCK.sub("", "".join(words).strip()).strip():
        yield Message("assistant", text, at)


def _words(part: Record, reading: Reading) -> str:
    kind = part.get("kind")
    if kind == "inlineReference":
        target = record(part.get("inlineReference"))
        path = local_path(target.get("uri", target)) or ""
        return label(part.get("name"), target.get("name")) or re.split(r"[/\\]", path)[-1]
    if kind in (None, "markdownContent", "markdownVuln"):
        text = dig(part, "content", "value") if kind else part.get("value")
        if isinstance(text, str):
            return text
        reading.skip(NO_CONTENT)
    elif kind not in _IGNORED_PARTS:
        reading.meet_unknown(f"part {label(kind)}")
    return ""


def _shown_call(part: Record, at: float | None) -> list[Message]:
    said = part.get("pastTenseMessage") or part.get("invocationMessage")
    text = label(dig(part, "toolSpecificData", "commandLine", "original"), said, dig(said, "value"))
    tools, call_id = Tools(), part.get("toolCallId")
    call = tools.call(part.get("toolId"), text, at, call_id)
    call.files = tuple(path for uri in record(dig(said, "uris")).values() if (path := local_path(uri)))
    messages = [
        call,
        tools.result(dig(part, "toolSpecificData", "terminalCommandOutput", "text"), at, call_id),
    ]
    _mark_outcome(part, messages)
    return messages


def _mark_outcome(part: Record, messages: list[Message]) -> None:
    """Mark a call's result as failed if the response shows that it was refused, or went wrong."""
    asked, result = messages
    refused = part.get("isConfirmed") is False or dig(part, "isConfirmed", "type") in (_DENIED, _SKIPPED)
    failed = result.failed or refused or dig(part, "resultDetails", "isError") is True
    code = dig(part, "toolSpecificData", "terminalCommandState", "exitCode")
    messages[1] = Tools().result(
        result.text, asked.at, asked.call_id, asked.tool, failed=failed, exit_code=code
    )


def _recorded_calls(metadata: Record, at: float | None) -> Iterator[list[Message]]:
    tools, outputs = Tools(), record(metadata.get("toolCallResults"))
    for step in records(metadata.get("toolCallRounds")):
        for call in records(step.get("toolCalls")):
            name, output = call.get("name"), "".join(_rendered(outputs.get(string(call.get("id")))))
            asked = tools.call(name, call.get("arguments"), at, call.get("id"))
            failed = output.lstrip().startswith(_FAILURES) or (
                name == "run_in_terminal" and bool(_EXITED.search(output))
            )
            yield [
                asked,
                tools.result(output if output.strip() else "", at, call.get("id"), name, failed=failed),
            ]


def _rendered(node: object, depth: int = 0) -> Iterator[str]:
    """The text in a tree of prompt elements."""
    if isinstance(node, str):
        yield node
    elif depth > limits.MAX_NESTING:
        return
    elif isinstance(node, list):
        for child in node:
            yield from _rendered(child, depth + 1)
    elif isinstance(node, dict):
        if node.get("lineBreakBefore"):
            yield "\n"
        for key in ("content", "value", "node", "children", "text"):
            yield from _rendered(node.get(key), depth + 1)

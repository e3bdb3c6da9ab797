"""Tool calls and their results, as text that a person can read and search."""

import re
import shlex
from collections.abc import Iterator

from session_recall.model.transcript import Message
from session_recall.sources.io import limits
from session_recall.sources.io.fields import Record, label, local_path, string
from session_recall.sources.io.jsonfiles import embedded
from session_recall.text.patterns import regex

_PATH_KEYS = frozenset(
    {"file_path", "filePath", "filepath", "path", "file", "filename", "notebook_path", "absolute_path"}
    | {"target_file", "targetFile", "relativeWorkspacePath", "paths", "files", "file_paths", "filePaths"}
    | {"target_notebook", "replacements"}
)
_OPAQUE_KEYS = frozenset(
    {"signature", "thinkingSignature", "thoughtSignature", "encrypted_content", "reasoningOpaque"}
    | {"inlineData", "image_url"}
)
_COMMAND_KEYS = ("command", "cmd", "argv", "args", "arguments")
_MEDIA = ("image", "input_image", "image_url", "audio", "input_audio", "base64")
# These take a folder to look in, not a file to read.
_BROWSING_TOOL = regex(r"grep|glob|search(?!_(?:and_)?replace)|^list|^ls$|^find", re.IGNORECASE)
_PATCHED_FILE = regex(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_BASE64 = regex(r"(?:data:[\w/+.-]+;base64,)?(?=.{0,200}[A-Z])(?=.{0,200}[a-z])[A-Za-z0-9+/]{400}")
_MAX_PENDING = 64


class Tools:
    """Makes the messages of calls and results, and gives each result the name of its call."""

    def __init__(self, pending: Record | None = None) -> None:
        self.pending: dict[str, str] = dict(pending) if pending else {}
        """The calls that await a result, by id. A source that resumes keeps this in its cursor."""

    def call(self, name: object, arguments: object, at: float | None, call_id: object = None) -> Message:
        tool = label(name) or "tool"
        self.pending[string(call_id)] = tool
        if len(self.pending) > _MAX_PENDING:
            del self.pending[next(iter(self.pending))]
        arguments = embedded(arguments)
        text, files = render(arguments) or tool, _files(tool, arguments)
        return Message("tool", text, at, "call", tool, files, call_id=string(call_id) or None)

    def result(
        self,
        output: object,
        at: float | None,
        call_id: object = None,
        name: object = None,
        *,
        failed: bool = False,
        exit_code: object = None,
    ) -> Message:
        """Return the output as a message. Text stays as it was printed, even if it is JSON.

        A failure that printed nothing is given words, since a message without any is dropped.
        """
        # Without ids, a result answers the last call.
        called = self.pending.pop(string(call_id), None)
        tool, text = label(name, called), render(output)
        has_code = type(exit_code) is int and exit_code != 0
        if (failed or has_code) and not text.strip():
            text = f"Exit code {exit_code}" if has_code else "Failed"
        return Message(
            "tool", text, at, "result", tool, call_id=string(call_id) or None, failed=failed or has_code
        )


def applied_edit(path: str, at: float | None, text: str | None = None) -> list[Message]:
    """Return the call and the result that stand for an edit that a program made without a tool."""
    return [
        Message("tool", text or f"path: {path}", at, "call", "edit", (path,)),
        Message("tool", "Applied", at, "result", "edit"),
    ]


def run_by_user(command: str, output: str, at: float | None, exit_code: int | None = None) -> list[Message]:
    """Return the call and the result that stand for a command that the user typed after `!`."""
    tools = Tools()
    return [tools.call("bash", {"command": command}, at), tools.result(output, at, exit_code=exit_code)]


def render(value: object, depth: int = 0) -> str:
    """JSON as `key: value` lines, without quotes, escapes, empty fields or encoded media."""
    if isinstance(value, str):
        return "" if len(value) >= 400 and " " not in value and _BASE64.match(value) else value
    if value is None or depth > limits.MAX_NESTING:
        return ""
    if isinstance(value, list):
        parts = [text for item in value if (text := render(item, depth + 1))]
        return (" " if all(isinstance(item, int | float) for item in value) else "\n").join(parts)
    if not isinstance(value, dict):
        return str(value).lower()
    kind = value.get("type")
    if kind in _MEDIA:
        return ""
    if kind in ("text", "input_text", "output_text") and "text" in value:
        return render(value["text"], depth + 1)
    return "\n".join(
        [
            f"{key}: {text}"
            for key, item in value.items()
            if key not in _OPAQUE_KEYS and (text := _command_line(key, item) or render(item, depth + 1))
        ]
    )


def _command_line(key: str, words: object) -> str | None:
    """Return a command that was given as a list of words, quoted as a shell needs it."""
    if key in _COMMAND_KEYS and isinstance(words, list) and all(isinstance(word, str) for word in words):
        return shlex.join(words)
    return None


def _files(tool: str, arguments: object) -> tuple[str, ...]:
    found: list[str] = []
    for key, value in arguments.items() if isinstance(arguments, dict) else [("", arguments)]:
        if key in _PATH_KEYS:
            if not _BROWSING_TOOL.search(tool):
                found += _paths(value)
            continue
        for text in value if isinstance(value, list) else (value,):
            if isinstance(text, str) and "*** Begin Patch" in text:
                found += patched_files(text)
    return tuple(dict.fromkeys(found)) if found else ()


def patched_files(patch: str) -> list[str]:
    """Return the paths that a patch in OpenAI's format changes."""
    return [path.strip() for path in _PATCHED_FILE.findall(patch)]


def _paths(value: object) -> Iterator[str]:
    for item in value if isinstance(value, list) else (value,):
        named = item.get("filePath", item) if isinstance(item, dict) else item
        if (path := local_path(named)) and "\n" not in path:
            yield path

"""Counts what a reader cannot use, so that no record is dropped without a word."""

from collections.abc import Iterable, Iterator

from session_recall.model.transcript import Session
from session_recall.sources.base import Reading
from session_recall.sources.io.content import CALL_BLOCKS, RESULT_BLOCKS, TEXT_BLOCKS
from session_recall.sources.io.fields import Record, label, records
from session_recall.sources.io.jsonfiles import NOT_A_RECORD

NO_CONTENT = "a message without content"
NO_LIST = "a record that lacks its list of messages or parts"

_OTHER_BLOCKS = (
    *CALL_BLOCKS,
    *RESULT_BLOCKS,
    *("thinking", "redacted_thinking", "reasoning", "token_budget", "tool_reference"),
    *("image", "image_url", "input_image", "audio", "input_audio", "document", "file", "input_file"),
)
# Gemini's and ChatGPT's parts have no type. These keys mark their calls, reasoning and media.
_OTHER_PARTS = frozenset(
    {"functionCall", "functionResponse", "thought", "thoughtSignature", "inlineData", "fileData"}
    | {"asset_pointer", "audio_asset_pointer"}
)


def check_content(content: object, reading: Reading) -> None:
    """Count each part of a message that is neither text nor of a kind that is known."""
    for part in content if isinstance(content, list) else (content,):
        if isinstance(part, str):
            continue
        if not isinstance(part, dict):
            reading.skip(NO_CONTENT)
        elif (kind := part.get("type")) in TEXT_BLOCKS:
            has_text = isinstance(part.get("text"), str) or isinstance(part.get("value"), str)
            if not has_text and _OTHER_PARTS.isdisjoint(part):
                reading.skip(NO_CONTENT)
        elif kind not in _OTHER_BLOCKS:
            reading.meet_unknown(f"block {label(kind)}")


def check_version(version: object, newest: int, reading: Reading) -> None:
    """Count a format's version unless it is absent, or no later than the newest that the reader knows."""
    if version is not None and not (type(version) is int and version <= newest):
        reading.meet_unknown(f"version {label(version)}")


def required_text(value: object, reading: Reading) -> str:
    """Return a message's text, or count the message if it has none."""
    if isinstance(value, str):
        return value.strip()
    reading.skip(NO_CONTENT)
    return ""


def required_records(value: object, reading: Reading) -> list[Record]:
    """Return the objects in a list. Count its other items, or the value itself if it is no list."""
    if not isinstance(value, list):
        reading.skip(NO_LIST)
        return []
    found = records(value)
    for _ in range(len(value) - len(found)):
        reading.skip(NOT_A_RECORD)
    return found


def recounted(sessions: Iterable[Session], reading: Reading) -> Iterator[Session]:
    """Take the stamp off each session that had a record left out, so that the next pass counts it too."""
    counted = 0
    for session in sessions:
        before, counted = counted, reading.skipped.total() + reading.unknown.total()
        if counted > before:
            session.stamp = None
        yield session

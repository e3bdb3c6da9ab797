"""Prompts typed while Claude Code was busy. Some releases record them only in their queue."""

import zlib

from session_recall.model.transcript import Message
from session_recall.sources.formats.claude_lines import Line, enqueued_prompt
from session_recall.sources.io.log import Log, StartOver
from session_recall.sources.io.times import moment


class Queue:
    """`remove` hands what waits to the running turn, and `popAll` takes it back into the editor.

    Between passes only checksums are kept, since a cursor is neither masked nor erased.
    """

    def __init__(self, log: Log, messages: list[Message]) -> None:
        self._state, self._messages = log.state, messages
        self._waiting: dict[int, str | None] = dict.fromkeys(log.state.get("waiting", ()))
        self._handed: dict[int, Message | None] = dict.fromkeys(log.state.get("handed", ()))

    def apply(self, line: Line) -> list[Message]:
        """Return the prompts that this queue operation hands to the assistant."""
        handed = []
        if line.operation == "enqueue" and (prompt := enqueued_prompt(line)):
            self._waiting[_checksum(prompt)] = prompt
        elif line.operation == "remove":
            # The line does not say which, and notices leave the queue unrecorded, so all are taken.
            for key, text in self._waiting.items():
                if text is None:
                    raise StartOver
                handed.append(Message("user", text, moment(line.timestamp)))
                self._handed[key] = handed[-1]
        if line.operation in ("remove", "popAll"):
            self._waiting.clear()
        return handed

    def meet(self, prompt: Message) -> None:
        """Note a prompt that has a line of its own, which stands in for the queue's copy."""
        if not (self._waiting or self._handed):
            return
        key = _checksum(prompt.text)
        if key in self._waiting:
            del self._waiting[key]
        elif key in self._handed:
            if (copy := self._handed.pop(key)) is None:
                raise StartOver
            self._messages[:] = [message for message in self._messages if message is not copy]
        else:
            self._waiting.clear()
            self._handed.clear()

    def finish(self) -> None:
        self._state.update(waiting=list(self._waiting), handed=list(self._handed))


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))

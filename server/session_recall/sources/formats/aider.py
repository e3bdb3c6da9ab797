"""Aider: one Markdown file a project, holding all its sessions. `####` is the user, and `>` the program."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Literal

from session_recall.model.transcript import Message, Session, Slot
from session_recall.sources.io.fields import command, digest
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.obstacles import Obstacles
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import applied_edit
from session_recall.text.patterns import regex

Speaker = Literal["user", "assistant", "program"]

_FILE_NAME = ".aider.chat.history.md"
_HEADER = regex(rb"^(?:\xef\xbb\xbf)?# aider chat started at ([^\r\n]*)", re.MULTILINE)
_MODEL = regex(r"^> (?:Models?|Main model): ([^\s,]+)", re.MULTILINE)
_REASONING = regex(r"<(thinking-content-[0-9a-f]+)>.*?(?:</\1>|\Z)", re.DOTALL)
_TOUCHED = regex(r"Applied edit to (?P<edit>.+)|Added (?!\d+ lines? of output)(?P<add>.+) to the chat\.?")
_COMMITTED = regex(r"Commit [0-9a-f]{7,64} ")
_RUNS_A_COMMAND = regex(r"#### (?:/run |/test|/lint|!)")
_ASKS_IN_A_MODE = regex(r"/(?:ask|code|architect|context|help)\s+(.+)", re.DOTALL)
# Aider ends each line of its own with a Markdown line break, which sets it apart from a reply's headings.
_BREAK = "  "


class Aider(LogSource):
    name = "aider"
    version = 3

    def roots(self) -> Sequence[Path]:
        chosen = _chosen_file()
        return (chosen.parent,) if chosen.is_absolute() else ()

    def find(self, root: Path, obstacles: Obstacles | None = None) -> Iterator[Path]:
        return filter(Path.is_file, [root / _chosen_file().name])

    def owns(self, root: Path, path: Path) -> bool:
        return path == root / _chosen_file().name

    def in_project(self, folder: Path) -> Sequence[Path]:
        # Aider writes at the root of the repository, wherever in it it was started.
        repository = next((up for up in (folder, *folder.parents) if os.path.exists(up / ".git")), folder)  # noqa: PTH110
        places = (up / name for up in (folder, repository) for name in (_FILE_NAME, _chosen_file()))
        return list(filter(os.path.isfile, dict.fromkeys(places)))

    def recognises(self, probe: Probe) -> bool:
        is_named = probe.path.name.endswith(".chat.history.md") and b"#### " in probe.head
        return is_named or (not probe.is_zip and not probe.is_database and bool(_HEADER.search(probe.head)))

    def sessions(self, log: Log) -> Iterator[Session]:
        """A resumed pass starts at the last header, and yields that session whole."""
        data = log.rest()
        # If another header, or none, stands there now, the file was edited and not merely appended to.
        if log.resumed and _began(_HEADER.match(data)) != log.state.get("began"):
            raise StartOver
        starts = sorted({0, *(header.start() for header in _HEADER.finditer(data))})
        folder = (log.reading.real_path or log.path.resolve()).parent
        previous, repeats = log.state.get("before", (None, 0))
        for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
            log.state["before"] = [previous, repeats]
            header = _HEADER.match(data, start)
            began = log.state["began"] = _began(header)
            previous, repeats = began, repeats + 1 if began == previous else 0
            body = data[header.end() if header else start : end].removeprefix(codecs.BOM_UTF8)
            text = body.decode(errors="replace").replace("\r\n", "\n")
            if messages := list(_messages(text.split("\n"))):
                digits = re.sub(r"\D", "", began) or "undated"
                yield Session(
                    id=Slot(f"aider-{digits}-{digest(str(folder), log.path.name, repeats)[:6]}"),
                    agent="aider",
                    messages=messages,
                    source="cli",
                    project=str(folder),
                    model=next(reversed(_MODEL.findall(text)), None),
                    started_at=moment(began),
                    resume=command("aider", "--restore-chat-history", folder=str(folder)),
                )
        log.come_back_to(starts[-1])


def _began(header: re.Match[bytes] | None) -> str:
    return header[1].decode(errors="replace").strip() if header else ""


def _chosen_file() -> Path:
    return Path(os.environ.get("AIDER_CHAT_HISTORY_FILE") or _FILE_NAME).expanduser()


def _messages(lines: list[str]) -> Iterator[Message]:
    # What precedes the first prompt is start-up output, and echoes a command line that may hold a key.
    prompted, echo = False, None
    for speaker, run in groupby(_speakers(lines), key=lambda line: line[0]):
        texts = [text for _, text in run]
        prompted = prompted or speaker == "user"
        if speaker == "program":
            yield from _program_output(texts) if prompted else ()
        elif prompted and (text := _REASONING.sub("", "\n".join(texts)).strip()) and text != "<blank>":
            # Aider logs the question of `/ask QUESTION` a second time.
            if (speaker, text) != echo:
                yield Message(speaker, text)
            echo = (asked := _ASKS_IN_A_MODE.fullmatch(text)) and ("user", asked[1])


def _speakers(lines: list[str]) -> Iterator[tuple[Speaker, str]]:
    # An editor may have trimmed the line breaks; then only code fences tell a reply's lines apart.
    has_breaks = any(line.endswith(_BREAK) and line.startswith(("#### ", "> ")) for line in lines)
    fenced, output_until = False, -1
    for index, line in enumerate(lines):
        own = line.endswith(_BREAK) if has_breaks else not fenced
        if index <= output_until:
            yield "program", line.rstrip()
        elif own and (line.startswith("#### ") or line.rstrip() == "####"):
            yield "user", line[5:].rstrip()
        elif line.rstrip() == ">" or line.startswith("> "):
            output_until = index if own else _end_of_output(lines, index) if has_breaks else -1
            yield ("program", line[2:].rstrip()) if output_until >= index else ("assistant", line)
        else:
            fenced ^= line.startswith("```")
            yield "assistant", line


def _end_of_output(lines: list[str], start: int) -> int:
    """Output of several lines has its prefix on the first and its line break on the last.

    What a command printed may have lines that start so too, as pytest's do. Anywhere else they are a quotation.
    """
    is_printed = start > 0 and _RUNS_A_COMMAND.match(lines[start - 1])
    for index in range(start + 1, len(lines)):
        line = lines[index]
        is_broken = line.endswith(_BREAK) and not (is_printed and line.isspace() and line != _BREAK)
        if line.startswith(("> ", "#### ")) and (is_broken or not is_printed):
            break
        if is_broken:
            return index
    return -1


def _program_output(lines: list[str]) -> Iterator[Message]:
    output = []
    for line in lines:
        if touched := _TOUCHED.fullmatch(line):
            if touched["edit"]:
                yield from applied_edit(touched["edit"], None, line)
            else:
                yield Message("tool", line, None, "call", "add", (touched["add"],))
        elif not line.startswith("Tokens: "):
            output.append(line)
    if text := "\n".join(output).strip():
        if any(map(_COMMITTED.match, output)):
            yield Message("tool", "git commit", None, "call", "commit")
            yield Message("tool", text, None, "result", "commit")
        else:
            yield Message("tool", text, None, "result", "aider")

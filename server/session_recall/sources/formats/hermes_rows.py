"""What Hermes's sessions and message rows mean, whether they come from its database or its files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from session_recall.model.transcript import Message, Relation, Role, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.content import openai_calls, text_of, without_reasoning
from session_recall.sources.io.counting import check_content
from session_recall.sources.io.fields import Record, command, dig, label, record
from session_recall.sources.io.jsonfiles import embedded
from session_recall.sources.io.places import configured, local_app_data
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.text.patterns import regex

_STRUCTURED = "\0json:"
_SUMMARY = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_PRIOR = "[PRIOR CONTEXT"
_END_OF_PRIOR = regex(r"\[END OF PRIOR CONTEXT[^\]\n]*\]?")
_END_OF_SUMMARY = regex(r"--- END OF CONTEXT SUMMARY(?:[^\n]*?---|[^\n]*)")
_CRON = "[IMPORTANT: You are running as a scheduled cron job"
_SKILL = "[IMPORTANT: The user has invoked the"
_SKILL_NAME = regex(r' "([^"\n]+)"')
_SKILL_INSTRUCTION = "alongside the skill invocation:"
_INJECTED = (
    *("Review the conversation above and", "[Your active task list was preserved"),
    *("[IMPORTANT: Background process ", "[System: Your previous response was "),
)
# Compaction re-inserts 3 rows from the start and 20 from the end by default; both can be raised.
_MAX_HEAD, _MAX_TAIL = 50, 1000


def homes() -> list[Path]:
    usual = [Path.home() / ".hermes", *(folder / "hermes" for folder in local_app_data())]
    chosen = configured("HERMES_HOME", usual[0])
    if chosen == usual[0]:
        return usual
    return [chosen.parent.parent if chosen.parent.name == "profiles" else chosen]


def profile_of(path: Path) -> str:
    home = path.parent.parent if path.parent.name == "sessions" else path.parent
    return home.name if home.parent.name == "profiles" else "default"


def describe(head: Record, parent: Record, profile: str) -> Session:
    """A session without its messages, from its own row and its parent's."""
    session_id, parent_id = label(head.get("id")) or "", label(head.get("parent_session_id"))
    relation = _relation(head, parent) if parent_id else None
    options = () if profile == "default" else ("--profile", profile)
    return Session(
        id=session_id,
        agent="hermes",
        title=label(head.get("title")),
        source="subagent" if relation == "subagent" else label(head.get("source")),
        profile=profile,
        project=label(head.get("cwd"), head.get("git_repo_root")),
        model=label(head.get("model")),
        branch=label(head.get("git_branch")),
        started_at=moment(head.get("started_at")),
        parent_id=parent_id if relation else None,
        relation=relation,
        resume=command("hermes", *options, "--resume", session_id),
    )


def _relation(head: Record, parent: Record) -> Relation | None:
    # Continuations inherit these markers, so one counts only if it names the direct parent.
    markers, parent_id = record(embedded(head.get("model_config"))), head.get("parent_session_id")
    if markers.get("_reset_from") == parent_id:
        return None
    if markers.get("_branched_from") == parent_id:
        return "branch"
    if markers.get("_delegate_from") == parent_id or head.get("source") == "subagent":
        return "subagent"
    started, ended = moment(head.get("started_at")), moment(parent.get("ended_at"))
    reason = parent.get("end_reason")
    # Early releases mark no delegate, but it has no title, and starts while its parent is running.
    overlaps = started < ended - 1 if started and ended else bool(parent) and not reason
    if overlaps and not head.get("title"):
        return "subagent"
    if reason == "compression":
        return "continuation"
    return "branch" if reason == "branched" or overlaps else None


class _Entry(Struct):
    message: Message
    key: tuple[object, ...]
    """Equal for a message and its copy, even if compaction has pruned the copy of a tool's text."""
    compacted: bool


def messages_of(rows: Iterable[Record], reading: Reading, tools: Tools | None = None) -> list[Message]:
    tools, entries = tools or Tools(), []
    for row in rows:
        compacted = bool(row.get("compacted"))
        for message in _row_messages(row, tools, reading):
            message.undone = row.get("active") == 0 and not compacted
            call_id = label(row.get("tool_call_id")) if message.kind == "result" else None
            text = message.text[:100] if message.kind == "call" else message.text
            entries.append(_Entry(message, (message.role, message.kind, call_id or text), compacted))
    return _fold(entries)


def _row_messages(row: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    role, at, content = row.get("role"), moment(row.get("timestamp")), row.get("content")
    if isinstance(content, bytes):
        content = content.decode(errors="replace")
    if isinstance(content, str) and content.startswith(_STRUCTURED):
        content = embedded(content.removeprefix(_STRUCTURED))
        if isinstance(content, str):
            reading.skip("structured content that is not valid JSON")
            return
    if role == "tool":
        # Hermes wraps every output in JSON of its own.
        name = row.get("tool_name") or row.get("name")
        output = embedded(content)
        failed, code = bool(dig(output, "error")) or dig(output, "success") is False, dig(output, "exit_code")
        yield from with_replies(
            [tools.result(output, at, row.get("tool_call_id"), name, failed=failed, exit_code=code)]
        )
    elif role == "user" or role == "assistant":
        speaker: Role = "user" if role == "user" else "assistant"
        if content is not None or not ("content" in row or row.get("tool_calls")):
            check_content(content, reading)
        summary, text = _split_summary(text_of(content), bool(row.get("_compressed_summary")))
        if summary:
            yield Message(speaker, summary, at, "summary")
        text = _typed(text) if role == "user" else without_reasoning(text)
        if text and row.get("display_kind") != "hidden":
            yield Message(speaker, text, at)
        yield from openai_calls(embedded(row.get("tool_calls")), at, tools)
    elif role not in ("system", "developer", "session_meta"):
        reading.meet_unknown(f"role {label(role)}")


def _split_summary(text: str, flagged: bool) -> tuple[str, str]:
    """A compaction summary, and the real message that may share its row."""
    before = ""
    if text.startswith(_PRIOR):
        if len(parts := _END_OF_PRIOR.split(text, maxsplit=1)) == 2:
            before, text = parts[0].partition("]")[2], parts[1]
    elif not (flagged or text.startswith(_SUMMARY)):
        return "", text
    summary, *after = _END_OF_SUMMARY.split(text, maxsplit=1)
    return summary.strip(), "\n".join([before, *after]).strip()


def _typed(text: str) -> str:
    if text.startswith(_CRON):
        text = _after_brackets(text)
    if text.startswith(_SKILL):
        name = _SKILL_NAME.match(text, len(_SKILL))
        instruction = text.partition(_SKILL_INSTRUCTION)[2].strip()
        instruction = _after_brackets(instruction) if instruction.startswith(_CRON) else instruction
        return f"/{name[1]} {instruction}".strip() if name else instruction
    return "" if text.startswith(_INJECTED) else text


def _after_brackets(text: str) -> str:
    depth = 0
    for bracket in re.finditer(r"[\[\]]", text):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0:
            return text[bracket.end() :].strip()
    return text.partition("\n\n")[2].strip()


def _fold(entries: list[_Entry]) -> list[Message]:
    """Drop the copies that compaction puts back on both sides of its summary."""
    kept: list[_Entry] = []
    compacted: dict[tuple[object, ...], _Entry] = {}
    originals: dict[int, _Entry] = {}
    for index, entry in enumerate(entries):
        timed_key = (entry.key, entry.message.at)
        original = originals.get(index) or compacted.get(timed_key)
        if original:
            original.message.undone |= entry.message.undone
            continue
        if entry.message.kind == "summary":
            history = [old for old in kept if old.message.kind != "summary" and not old.message.undone]
            if head := _repeated_head(history):
                copies = {id(copy) for copy in history[-head:]}
                kept, history = [old for old in kept if id(old) not in copies], history[:-head]
            tail = _repeated_tail(history, entries[index + 1 : index + 1 + _MAX_TAIL])
            originals.update(enumerate(tail, index + 1))
        if entry.compacted:
            compacted[timed_key] = entry
        kept.append(entry)
    return [entry.message for entry in kept]


def _repeated_head(history: list[_Entry]) -> int:
    """How many entries at the end repeat those at the start."""
    keys = [entry.key for entry in history]
    lengths = range(min(_MAX_HEAD, len(keys) // 2), 0, -1)
    return next((length for length in lengths if keys[:length] == keys[-length:]), 0)


def _repeated_tail(history: list[_Entry], following: list[_Entry]) -> list[_Entry]:
    """The entries at the end of the history that those after the summary repeat."""
    old, new = [entry.key for entry in history[-_MAX_TAIL:]], [entry.key for entry in following]
    for length in range(min(len(old), len(new)), 0, -1):
        if old[-length] == new[0] and old[-length:] == new[:length]:
            return history[-length:]
    return []

"""Every source, and telling which of them a file belongs to."""

import codecs
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.sources.base import Source
from session_recall.sources.formats.aider import Aider
from session_recall.sources.formats.antigravity import Antigravity
from session_recall.sources.formats.chatgpt import ChatGpt
from session_recall.sources.formats.claude_ai import ClaudeAi
from session_recall.sources.formats.claude_code import ClaudeCode
from session_recall.sources.formats.claude_desktop import ClaudeDesktop
from session_recall.sources.formats.cline import Cline
from session_recall.sources.formats.cline_tasks import ClineTasks
from session_recall.sources.formats.codex import Codex
from session_recall.sources.formats.continue_dev import Continue
from session_recall.sources.formats.copilot_cli import CopilotCli
from session_recall.sources.formats.crush import Crush
from session_recall.sources.formats.cursor import Cursor
from session_recall.sources.formats.cursor_cli import CursorCli
from session_recall.sources.formats.cursor_transcripts import CursorTranscripts
from session_recall.sources.formats.gemini import Gemini
from session_recall.sources.formats.generic import Generic
from session_recall.sources.formats.goose import Goose
from session_recall.sources.formats.grok import Grok
from session_recall.sources.formats.hermes import Hermes
from session_recall.sources.formats.hermes_files import HermesFiles
from session_recall.sources.formats.kilo import Kilo
from session_recall.sources.formats.kimi import Kimi
from session_recall.sources.formats.kimi_cli import KimiCli
from session_recall.sources.formats.kiro import Kiro
from session_recall.sources.formats.open_webui import OpenWebUi
from session_recall.sources.formats.openclaw import OpenClaw, OpenClawFiles
from session_recall.sources.formats.opencode import OpenCode, OpenCodeFiles
from session_recall.sources.formats.openhands import OpenHands
from session_recall.sources.formats.own_export import OwnExport
from session_recall.sources.formats.pi import Pi
from session_recall.sources.formats.qwen import Qwen
from session_recall.sources.formats.vibe import Vibe
from session_recall.sources.formats.vscode import VSCode
from session_recall.sources.formats.zed import Zed
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.zips import Zip

_EXPECTED = (
    "expected an assistant's own transcript or database, a ChatGPT or Claude.ai export, "
    'or JSON messages such as {"messages": [{"role": "user", "content": "..."}]}'
)


def recognise(path: Path) -> Source:
    """The source that reads this file, judged by its content. Raises SourceError if there is none."""
    if path.exists() and not path.is_file():
        raise SourceError(f"it is not a regular file; {_EXPECTED}")
    probe = Probe(path)
    for source in SOURCES.values():
        if source.recognises(probe):
            return source
    raise SourceError(_why_not(probe))


def version_of(source: Source | None) -> int:
    """Return the reader's version. Any reader's mend counts for a zip, and for a file that none knew."""
    if source is None or isinstance(source, Zip):
        return 1 + sum(reader.version - 1 for reader in SOURCES.values())
    return source.version


def edition(source: Source | None) -> str:
    """Return what the reader's version adds to a stamp: nothing, for the first."""
    return f"@{version}" if (version := version_of(source)) > 1 else ""


def _why_not(probe: Probe) -> str:
    text = probe.head.removeprefix(codecs.BOM_UTF8).strip()
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "it is UTF-16 text; save it as UTF-8"
    if probe.records and (probe.has("data_files") or (probe.path.match("manifest*") and b"http" in text)):
        return (
            "it is the manifest of a Claude.ai export, which holds links but no chats; "
            "download the conversations zip that it links to, and add that"
        )
    if not text:
        found = "it is empty"
    elif probe.is_database:
        found = "it is a SQLite database without the tables of any known assistant"
    elif b"\0" in text:
        found = "it is a binary file"
    elif not text.startswith((b"{", b"[")):
        found = "it is text, but not JSON"
    else:
        found = probe.problem or (
            "it holds no conversation" if probe.records else "it has no complete record"
        )
    return f"{found}; {_EXPECTED}"


_WEB_EXPORTS = (ChatGpt(), ClaudeAi())

# The first to recognise a file reads it, so the particular come before the general.
SOURCES: dict[str, Source] = {
    source.name: source
    for source in (
        Zip(recognise, _WEB_EXPORTS),
        OwnExport(),
        Goose(),
        Crush(),
        Zed(),
        Hermes(),
        HermesFiles(),
        Qwen(),
        ClaudeDesktop(),
        ClaudeCode(),
        Codex(),
        Gemini(),
        Cursor(),
        CursorTranscripts(),
        CursorCli(),
        VSCode(),
        CopilotCli(),
        Kilo(),
        OpenCode(),
        OpenCodeFiles(),
        Cline(),
        ClineTasks(),
        OpenClaw(),
        OpenClawFiles(),
        Pi(),
        Antigravity(),
        Kimi(),
        KimiCli(),
        Vibe(),
        OpenHands(),
        Kiro(),
        Grok(),
        *_WEB_EXPORTS,
        OpenWebUi(),
        Continue(),
        Aider(),
        Generic(),
    )
}

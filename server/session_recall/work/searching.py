"""Tells the tool rows that search history, the calls that only look on the way, and the turns that only retell."""

from collections.abc import Iterable, Sequence

from session_recall.text.language.english import STOP_TOKENS
from session_recall.text.patterns import regex
from session_recall.text.tokens import tokenise
from session_recall.work import reading, tools
from session_recall.work.events import Entry

_TOOL, _PROGRAM = "session_search", "session-recall"
_SEARCHES = ("search", "show", "browse", "timeline", "brief")
_looks = regex(
    r"(?i)(?:read|view|list|search)(?:_?(?:files?|dir\w*))?|grep\w*|glob|ls|(?:tool|file)_?search"
    r"|skill(?:_view|s_list)?|todo_?(?:read|write)?"
).fullmatch
_sentences = regex(r"[^.!?\n]+[.!?]?")
_is_about_searching = regex(
    r"(?i)\?|\b(?:search|record|history|past|previous|prior|earlier|conversation|session|chat|find|found|let me)"
).search
_says_nothing_found = regex(r'"strength": ?"none"|"results": ?\[\]|^No match').search
# What was found is retold in a few words of the assistant's own. After a search in vain, any are new.
_FEWEST_NEW_WORDS, _FEWEST_AFTER_NOTHING = 8, 3


def is_search(row: Entry) -> bool:
    """Return whether it is of our own tool, or runs nothing but our command line's search."""
    if _TOOL in (row.tool or ""):
        return True
    if row.kind != "call" or tools.action_of(row.tool) != "command" or _PROGRAM not in row.text:
        return False
    run = [first for first, *_ in reading.pipelines(tools.command_line(row.text)) if first[0] != "cd"]
    return bool(run) and all(words[0].endswith(_PROGRAM) and {*words[1:2]} & {*_SEARCHES} for words in run)


def only_looks(call: Entry) -> bool:
    """Return whether the call changes nothing, and learns nothing but what files or history say."""
    if is_search(call):
        return True
    if tools.action_of(call.tool) == "command":
        return reading.only_reads(tools.command_line(call.text))
    return _looks(call.tool or "") is not None


def only_retells(turn: str, asked: Iterable[str], found: Sequence[str]) -> bool:
    """Return whether an assistant's turn has little but the words that were asked and found, and talk of searching."""
    said = _words(each for each in _sentences.findall(turn) if not _is_about_searching(each)) - _words(asked)
    fewest = _FEWEST_AFTER_NOTHING if all(map(_says_nothing_found, found)) else _FEWEST_NEW_WORDS
    return len(said - _words(found)) < max(fewest, len(said) / 2)


def _words(texts: Iterable[str]) -> set[bytes]:
    # A reply of our own tool is JSON, in which a line's end would join its next word.
    return set(tokenise(" ".join(texts).replace("\\n", " ")).split()) - STOP_TOKENS

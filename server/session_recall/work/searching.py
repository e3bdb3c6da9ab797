"""Tells the tool rows that search history, the calls that only look on the way, and the turns that only retell."""

from collections.abc import Iterable, Sequence

from session_recall.text.language.english import content_words
from session_recall.text.patterns import regex
from session_recall.work import reading, tools, turns
from session_recall.work.events import Entry

_TOOL, _PROGRAM = "session_search", "session-recall"
_SEARCHES = ("search", "show", "browse", "timeline", "brief")
_git_only_reads = regex(r"git (?:log|show|grep|diff|status|blame|stash list|branch(?: -[arv]+)?$)").match
_looks = regex(
    r"(?i)(?:read|view|list|search)(?:_?(?:files?|dir\w*))?|grep\w*|glob|ls|(?:tool|file)_?search"
    r"|skill(?:_view|s_list)?|todo_?(?:read|write)?"
).fullmatch
_clause_end = regex(r"(?<=[.!?\n])|[;:] |, (?:but|so) ")
_denies = regex(
    r"(?i)\bno (?:record|mention|discussion|match|result|past|previous|prior|earlier)|\bfound no"
    r"|\bnothing (?:came|in|on|about)"
    r"|(?:\b(?:I|search|history)\b[^.!?\n]{0,80}|^\W*\w+ ?)(?:n['’]t|not) (?:find|see any|have any)"
).search
_says_nothing_found = regex(r'"strength": ?"none"|"results": ?\[\]|^No match').search
# A retelling or a denial comes with a few polite words. In any other turn after a search in vain, a few are news.
_FEWEST_NEW_WORDS, _FEWEST_AFTER_NOTHING = 9, 3


def is_search(row: Entry) -> bool:
    """Return whether it is of our own tool, or runs nothing but our command line's search."""
    if _TOOL in (row.tool or ""):
        return True
    if row.kind != "call" or tools.action_of(row.tool) != "command" or _PROGRAM not in row.text:
        return False
    run = [each for each in reading.pipelines(tools.command_line(row.text)) if each[0][0] != "cd"]
    return bool(run) and all(
        _is_our_search(first) and all(map(reading.only_reads, rest)) for first, *rest in run
    )


def _is_our_search(words: list[str]) -> bool:
    return len(words) > 1 and words[0].endswith(_PROGRAM) and words[1] in _SEARCHES


def only_looks(call: Entry) -> bool:
    """Return whether the call changes nothing, and learns nothing but what files or history say."""
    if is_search(call):
        return True
    if tools.action_of(call.tool) == "command":
        return reading.runs_only(tools.command_line(call.text), _reads_files_or_git)
    return _looks(call.tool or "") is not None


def _reads_files_or_git(words: list[str]) -> bool:
    return reading.only_reads(words) or _git_only_reads(" ".join(words)) is not None


def only_retells(turn: str, asked: Iterable[str], found: Sequence[str]) -> bool:
    """Return whether an assistant's turn has little but the words that were asked and found, or says that none were."""
    statements = (each for each in _clause_end.split(turn) if not (each.endswith("?") or _denies(each)))
    said = _words(statements) - _words(asked)
    is_plain = all(map(_says_nothing_found, found)) and not _denies(turn)
    fewest = _FEWEST_AFTER_NOTHING if is_plain else _FEWEST_NEW_WORDS
    return turns.only_leads_in(turn) or len(said - _words(found)) < max(fewest, len(said) / 2)


def _words(texts: Iterable[str]) -> set[bytes]:
    # A reply of our own tool is JSON, in which a line's end would join its next word.
    return content_words(" ".join(texts).replace("\\n", " "))

"""Commands that only read or search files. Codex has no other tools for that."""

import re
import shlex
from collections.abc import Callable

from session_recall.text import paths
from session_recall.text.patterns import regex
from session_recall.work import commands, programs, tools

_PRINTERS = frozenset(["cat", "nl", "head", "sed"])
# These may stand between the files that one command prints.
_COMPANIONS = frozenset(["echo", "printf", "pwd", "ls", "wc", "rg", "grep", "tail", "true"])
_LONGEST_LINE = 2_000

_prints = regex(rf"\b(?:{'|'.join(_PRINTERS)}) ")
_hidden_errors = regex(r"2>(?:&1|\s*/dev/null)")
_no_file = regex(r"[\d,]+p?$|.$|.*[$*?`]|.*\.(?:log|output)$")
_in_place = regex(r"-(?:\w*i|-in-place)")
_searches = regex(r"\b(?:e?grep|rg) ")
# A search without a match ends with 1, and says nothing of it.
_complaint = regex(
    r"^(?:\S*/)?(?:e?grep|rg|sed|cat|nl|ls|cd|find|head|tail|fatal|error|\w*sh|\(eval\)):|\AExit code (?!1\b)",
    re.MULTILINE,
)


def files_printed(tool: str | None, call: str) -> list[str]:
    """Return the files that a call's command prints, unless it does more than look. A log is no such file."""
    if tools.action_of(tool) != "command" or not _prints.search(call):
        return []
    files, folder, line = list[str](), tools.folder_of(call), tools.command_line(call)
    for pipeline in pipelines(line):
        (program, *words), run = pipeline[0], {each[0] for each in pipeline}
        if program == "cd" and words:
            folder = paths.within(folder, words[0])
        elif not run <= _PRINTERS | _COMPANIONS or any(map(_changes_a_file, pipeline)):
            return []
        elif program in _PRINTERS and run <= _PRINTERS | {"tail"}:
            operands = [word for word in words if not word.startswith("-")]
            named = operands[1:] if program == "sed" else operands  # Its script comes first.
            # A Windows path has lost its backslashes by now.
            files += [
                paths.within(folder, word) for word in named if word in line and not _no_file.match(word)
            ]
    return list(dict.fromkeys(files))


def shows_a_file(tool: str | None, call: str, output: str) -> bool:
    """Return whether the output is the text of files, in which no word says how the command ended."""
    return not (output.startswith("Exit code ") or _complaint.match(output)) and bool(
        files_printed(tool, call)
    )


def only_reads(words: list[str]) -> bool:
    """Return whether a program with these arguments does nothing but list, search or print."""
    return words[0] in _PRINTERS | _COMPANIONS | {"cd", "jq"} and not _changes_a_file(words)


def found_nothing(line: str, output: str) -> bool:
    """Return whether a command that ended in failure was only a search without a match."""
    if not _searches.search(line) or _complaint.search(output) or commands.was_not_run(output):
        return False
    return runs_only(line, _complains_plainly)


def runs_only(line: str, is_allowed: Callable[[list[str]], bool]) -> bool:
    """Return whether the line can be parsed, and each program in it passes the check with its arguments."""
    run = [words for pipeline in pipelines(line) for words in pipeline]
    return bool(run) and all(map(is_allowed, run))


def _complains_plainly(words: list[str]) -> bool:
    """Return whether the program only looks, and `_complaint` knows how it would fail."""
    if words[0] == "git":
        return not programs.steps(shlex.join(words))
    return words[0] in _PRINTERS | _COMPANIONS | {"cd", "find"}


def _changes_a_file(words: list[str]) -> bool:
    return words[0] == "sed" and any(map(_in_place.match, words))


def pipelines(line: str) -> list[list[list[str]]]:
    """Return the words of each program of each pipeline, or nothing if the line redirects, has a comment or is cut."""
    if len(line) > _LONGEST_LINE:
        return []
    lexer = shlex.shlex(_hidden_errors.sub("", line).replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    pipelines: list[list[list[str]]] = [[[]]]
    for word in words:
        if word in ("&&", "||", ";"):
            pipelines.append([[]])
        elif word == "|":
            pipelines[-1].append([])
        elif word.startswith("#") or (word and not word.strip("<>&|;()")):
            return []
        else:
            pipelines[-1][-1].append(word)
    return [each for each in pipelines if all(each)]

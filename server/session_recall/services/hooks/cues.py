"""Tells from its words alone whether a prompt is worth a search: it asks something, or holds an error."""

import re
from typing import NamedTuple

from session_recall.text.complaints import complaints
from session_recall.text.patterns import lowered, regex

# A longer prompt is a task, whatever it asks along the way.
_LONGEST_QUESTION = 400
_SCANNED_CHARS, _LONGEST_ERROR, _SHORTEST_ERROR = 20_000, 300, 15

_sentence_end = regex(r"(?<=[.!?])\s+|(?<=[。？！])|\n")
_invokes_memory = regex(
    r"\b(?:remind me|(?:you|we) (?:remember|recall)|last (?:time|week|month)|yesterday|the other day"
    r"|(?:earlier|previous|last|other) (?:session|conversation|chat)|(?:did|have|had)(?:n't)? (?:we|i)"
    r"|we (?:decided|discussed|agreed|chose|settled))\b"
)
# Elsewhere, such words may be the topic: "why is the last session missing?"
_only_appeals = regex(
    r"\b(?:remind me(?! to\b)|do you (?:remember|recall)|last time|the other day|we (?:discussed|talked about)"
    r"|(?:in|from|during) (?:an?|our) (?:earlier|previous|last|other) (?:session|conversation|chat))\b",
    re.IGNORECASE,
)
_opens_question = regex(r"(?:tell me )?(?:wh(?:at|y|ich|ere|en|o)|how)|did|remind me|do you re")
_is_open_or_past = regex(r"(?:^|[,:] )(?:wh(?:at|y|ich|ere|en|o)|how)\b|\b(?:did|was|were|had)(?:n't)?\b")
_is_english = regex(r"\b(?:the|it|is|are|we|you|that|and|should|does)\b")
# A request for work or for an opinion is about what comes next, even when it is put as a question.
_looks_ahead = regex(
    r"\b(?:(?:can|could|would|will|should|shall)(?:n't|'t)? (?:you|we|i)|let's|please|what about|how about"
    r"|what if|do you think)\b"
)
# These point at something on the screen, which the conversation itself explains.
_points_at_present = regex(r"\b(?:this|these|here|above)\b")
_reports_error = regex(
    r"(?:error|exception|fatal|panic|failed|err!)(?:\[\w+\]| [a-z]+\d+)?: |^\W*(?:error|fatal|npm err)\b"
    r"|\b(?:command not found|permission denied|no such file or directory|connection refused)\b",
    re.IGNORECASE,
)
# With a line but no column, and no word of failure, it may be whatever a test logs.
_remark = regex(r"[\w.-]+:\d+: (?!.*(?i:error|fail))")
# Every failure of a script ends with the same status, and a format such as `%w` is the code that would report one.
_tells_no_error = regex(
    r"\bexit(?:ed with)?(?: non-zero)? (?:exit )?(?:code|status):? \d+\W*$|\btask failed$|\] Error \d+$|%[wvsq]\b",
    re.IGNORECASE,
)


class Cue(NamedTuple):
    question: str | None
    error: str | None
    """The line that reports it."""


def cue_in(prompt: str) -> Cue | None:
    cue = Cue(_question(prompt.strip()), _error(prompt[-_SCANNED_CHARS:]))
    return cue if any(cue) else None


def appeals_to_memory(question: str) -> bool:
    return _invokes_memory.search(lowered(question)) is not None


def without_appeal(question: str) -> str:
    """Return the question less the words that only say that it is about the past. Its answer lacks them."""
    return _only_appeals.sub(" ", question)


def _question(prompt: str) -> str | None:
    if len(prompt) > _LONGEST_QUESTION or prompt.startswith(("/", "!")):
        return None
    said = lowered(prompt)
    sentences = _sentence_end.split(said)
    questions = [each for each in sentences if each.endswith(("?", "？")) or _opens_question.match(each)]
    if not questions:
        return None
    if appeals_to_memory(prompt):
        return prompt
    # A yes-or-no question in the present tense is about the code as it stands.
    if _is_english.search(said) and not any(map(_is_open_or_past.search, questions)):
        return None
    return None if _looks_ahead.search(said) or _points_at_present.search(said) else prompt


def _error(prompt: str) -> str | None:
    """Return a log's first complaint, or else the last line that reports an error, without the user's words."""
    for each in complaints(prompt):
        if len(each[0]) >= _SHORTEST_ERROR and not _remark.match(each[0]):
            return each[0][:_LONGEST_ERROR].strip()
    for line in reversed(prompt.splitlines()):
        if (found := _reports_error.search(line)) and not _tells_no_error.search(line):
            start = line.rfind(" ", 0, found.start() + 1) + 1 if found[0].endswith(": ") else 0
            error = line[start : start + _LONGEST_ERROR].strip()
            if len(error) >= _SHORTEST_ERROR:
                return error
    return None

"""Tells the turns of an exchange in which an assistant with no memory is asked about an earlier conversation."""

from itertools import filterfalse, takewhile

from session_recall.text.language.english import content_words
from session_recall.text.patterns import lowered, regex

# A longer turn has something of its own to say, as has one with code.
_LONGEST_TURN, _CODE = 900, "```"
# Besides stop words. Fewer are only courtesy, or lead up to the question.
_FEWEST_NEW_WORDS, _FEWEST_WORDS_TOLD = 3, 2

_CHAT = r"(?:conversation|chat|session|discussion|interaction|thread|transcript)"
_EARLIER = r"(?:previous|prior|past|earlier|last|other|another|different|separate|between|across|that|\w+day)"

_sentences = regex(r"[^.!?\n]+\??").findall
_quotation = regex(r'"[^"\n]*"|“[^”\n]*”')
_names_a_chat = regex(_CHAT).search
_names_another_chat = regex(
    rf"\b{_EARLIER}(?:'s)? (?:[\w']+ )?{_CHAT}|\b{_CHAT} history"
    rf"|\b(?:in|of|from|to) (?:this|the current|our) (?:new |current )?{_CHAT}"
).search
_is_unable = regex(
    r"\bi(?:'m| am)? (?:\w+ )?(?:(?:do|ca)n'?t|do not|cannot|unable|not able|have no|only (?:have|see))\b"
    r"|(?:n't| not) (?:(?:available|accessible|visible) (?:to me|here|from)|in my context|carr\w+ (?:over|into) this)"
).search
_starts_afresh = regex(
    rf"\b{_CHAT} starts fresh|\b(?:beginning|start) of (?:our|a new) {_CHAT}"
    r"|\bi (?:don't have|have no) (?:any |persistent )?memory\b"
).search
_hands_back = regex(
    r"\?|\b(?:paste|share|provide|upload|attach|reopen|describe|let me know|if you(?:'d| remember| can| want))\b"
    r"|\b(?:remind|tell|send|give|point) me\b"
).search
# It denies, apologises, offers help, says where it looked, or speaks of conversations.
_is_no_answer = regex(
    r"n't\b|\b(?:no|not|nothing|neither|cannot|unable|sorry|apolog\w+|happy|glad|ai|memory)\b"
    rf"|\bi(?: can|'d|'ll| checked| searched| looked)\b|{_CHAT}"
).search
# A figure or a name from code, but not the number of a list's item.
_specifics = regex(r"`[^`]+`|\d+\b(?!\.$)").findall
_clause_end = regex(r"(?<=[.!?])\s|\n|[;:] |,? (?:but|because) |, so ")
_only_asks = regex(
    r"\?|\b(?:whats?|which|why|how|you|remind me|talked|discussed|continue|pick up)\b"
    rf"|^\W*(?:whe(?:re|n)|who|did)|{_CHAT}"
).search


def cannot_recall(turn: str) -> bool:
    """Return whether a short turn says, in English, that its speaker has no access to other conversations."""
    if not (_is_short(turn) and _names_a_chat(said := lowered(turn))):
        return False
    sentences = _sentences(_quotation.sub("", said))
    return any(_starts_afresh(each) or (_is_unable(each) and _names_another_chat(each)) for each in sentences)


def gives_up(turn: str, prompt: str) -> bool:
    """Return whether a short turn has no answer of its own before it ends, or turns to the user."""
    if not _is_short(turn):
        return False
    clauses, asked = _clause_end.split(lowered(turn.strip())), lowered(prompt)
    specifics = (each for clause in filterfalse(_is_no_answer, clauses) for each in _specifics(clause))
    stated = filterfalse(_is_no_answer, takewhile(lambda clause: not _hands_back(clause), clauses))
    new_words = content_words(" ".join(stated)) - content_words(asked)
    return len(new_words) < _FEWEST_NEW_WORDS and all(each.strip("`") in asked for each in specifics)


def tells_something(prompt: str) -> bool:
    """Return whether the user also states something, which is worth finding whatever the reply."""
    sentences = _sentences(lowered(prompt))
    return any(len(content_words(each)) >= _FEWEST_WORDS_TOLD for each in filterfalse(_only_asks, sentences))


def _is_short(turn: str) -> bool:
    return len(turn) <= _LONGEST_TURN and _CODE not in turn

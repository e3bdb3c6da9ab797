"""Tells the turns of an exchange in which an assistant with no memory is asked about an earlier conversation."""

from session_recall.text.patterns import regex

# A longer turn has something of its own to say, as has one with code.
_LONGEST_TURN, _CODE = 900, "```"
# A shorter remark on oneself only leads up to the question.
_FEWEST_WORDS_OF_NEWS = 7

_CHAT = r"(?:conversation|chat|session|discussion|interaction|thread|transcript)"
_EARLIER = r"(?:previous|prior|past|earlier|last|other|another|different|separate|between|across|that|\w+day)"
_ASKING = r"(?:wh(?:at|y|ich|ere|en|o)|how|did(?:n'?t)?)"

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
    rf"\b{_CHAT} starts fresh|\bbeginning of our {_CHAT}|\bi (?:don't have|have no) (?:any |persistent )?memory\b"
).search
_hands_back = regex(
    r"\?|\b(?:paste|share|provide|upload|attach|reopen|describe|let me know|if you)\b"
    r"|\b(?:remind|tell|send|give|point) me\b|[/-]resume"
).search
_is_of_oneself = regex(r"\b(?:i|my)\b").search
_is_put_to_the_assistant = regex(rf"\?|\b(?:you|remind me)\b|^\W*{_ASKING}\b|\b{_ASKING} we\b").search


def cannot_recall(turn: str) -> bool:
    """Return whether a short turn says, in English, that its speaker has no access to other conversations."""
    if not (_is_short(turn) and _names_a_chat(said := _plain(turn))):
        return False
    sentences = _sentences(_quotation.sub("", said))
    return any(_starts_afresh(each) or (_is_unable(each) and _names_another_chat(each)) for each in sentences)


def gives_up(turn: str) -> bool:
    """Return whether a short turn asks the user for what it lacks, or speaks of nothing but conversations."""
    said = _plain(turn)
    says_no_more = " but " not in said and all(map(_names_a_chat, _sentences(said)))
    return _is_short(turn) and (says_no_more or _hands_back(said) is not None)


def tells_news(prompt: str) -> bool:
    """Return whether the user also states something about themselves, which is worth finding whatever the reply."""
    statements = (each for each in _sentences(_plain(prompt)) if not _is_put_to_the_assistant(each))
    return any(len(each.split()) >= _FEWEST_WORDS_OF_NEWS and _is_of_oneself(each) for each in statements)


def _is_short(turn: str) -> bool:
    return len(turn) <= _LONGEST_TURN and _CODE not in turn


def _plain(turn: str) -> str:
    return turn.strip().lower().replace("’", "'")

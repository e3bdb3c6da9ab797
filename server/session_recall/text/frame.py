"""The frame around what a hook recalls, by which that text is known again in a transcript."""

import re

# Transcripts hold these for ever, so they must not change. Gemini CLI would escape angle brackets.
_OPENING, _CLOSING = "[session-recall: begin]", "[session-recall: end]"
MOST_CHARS = 1_500

# A frame that a tool printed as JSON is longer. Gemini CLI puts a hook's text in tags of its own.
_FRAMED = rf"{re.escape(_OPENING)}(?:\n|\\n).{{0,{6 * MOST_CHARS}}}?(?:\n|\\n){re.escape(_CLOSING)}"
_EMPTIED_TAGS = r"<hook_context>\s*</hook_context>"


def framed(lines: list[str]) -> str:
    """Return the lines inside the frame, which none of them can then open or close."""
    body = "\n".join(lines).replace("[session-recall:", "(session-recall:")
    return f"{_OPENING}\n{body}\n{_CLOSING}"


def without_recalled(text: str) -> str:
    if _OPENING not in text:
        return text
    return re.sub(_EMPTIED_TAGS, "", re.sub(_FRAMED, "", text, flags=re.DOTALL))

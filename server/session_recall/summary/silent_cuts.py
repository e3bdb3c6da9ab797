"""Telling from a reply's count of input tokens that the server dropped part of the prompt.

Ollama answers an overflowing prompt as if nothing were wrong, and counts only the tokens that it kept.
That count depends on the window alone: older versions keep all of it, and newer ones just over half.
"""

import re

from msgspec.structs import replace

from session_recall.summary.prompting import Prompt
from session_recall.summary.providers import Reply
from session_recall.summary.transcript import size

_SMALLEST_CREDIBLE = 2_000  # From an unknown server, a lower count may be a proxy's placeholder.
_SMALLEST_SUSPECT = 1_000
_MOST_BYTES_PER_TOKEN = 5  # Above English prose, and below what halving leaves of code.
# Stretches of text that no tokeniser covers with less than a token each.
_AT_LEAST_A_TOKEN = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,3}|[\w\x80-\U0010ffff]{1,16}")
_PADDING = "\n0 1 2 3 4 5 6 7"


def is_certain(reply: Reply, prompt: Prompt) -> bool:
    """Return whether the count is too low for the whole prompt under any tokeniser."""
    credible = reply.input_tokens >= _SMALLEST_CREDIBLE or reply.from_ollama or _round_window(reply)
    fewest_tokens = len(_AT_LEAST_A_TOKEN.findall(prompt.system + prompt.user)) * 0.9
    return bool(credible) and 0 < reply.input_tokens < fewest_tokens


def is_possible(reply: Reply, prompt: Prompt) -> bool:
    """Return whether the count looks enough like that of a cut prompt to be worth a second request."""
    if not reply.from_ollama:
        return reply.input_tokens >= _SMALLEST_SUSPECT and _round_window(reply) is not None
    low = 0 < reply.input_tokens * _MOST_BYTES_PER_TOKEN < size(prompt.system + prompt.user)
    return low or _round_window(reply) is not None


def lengthened(prompt: Prompt) -> Prompt:
    """Return a slightly longer prompt, which gets the same count only if the window is full."""
    return replace(prompt, user=prompt.user + _PADDING)


def window(reply: Reply) -> int:
    """Return the window that cut the prompt, or the count if it is unclear: the window is at least that."""
    return _round_window(reply) or reply.input_tokens


def _round_window(reply: Reply) -> int | None:
    """Return the window of a usual size that leaves this many tokens of an overflowing prompt, if any."""
    count = reply.input_tokens
    # Halving spares the first 4 tokens, or 5 with a start token, and so leaves 2 or 3 more than half.
    windows = (count, count + 1, 2 * (count - 2), 2 * (count - 3))
    steps = (1_024, 1_000) if reply.from_ollama else (1_024,)
    return next((each for each in windows for step in steps if count > 3 and each % step == 0), None)

"""Why a call gave no text, and whether another try could help."""

import re
import time
from collections.abc import Callable, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from session_recall.errors import RecallError

_LONGEST_DETAIL = 200
_QUOTA = re.compile(r"insufficient_quota|credit.balance|spend_limit|usage_limit_exceeded|billing_error", re.I)
_OVERFLOW = re.compile(
    r"context.(length|size|window|limit)|(prompt|input) is too long|request.too.large|input token count"
    r"|maximum prompt length|length of the messages|`inputs` tokens",
    re.I,
)
_WINDOW = re.compile(
    r"(?:n_ctx|(?:context|prompt) (?:length|size|window)(?: is| of)?|must be <=)\W+(\d+)|\w > (\d+)", re.I
)
_FIXES = {
    401: "check api_key",
    402: "add credit or raise the spending limit",
    403: "check that api_key may use this model",
    404: "check base_url and model",
    429: "ask again later, or lower max_concurrency",
}


class CallError(RecallError):
    """An LLM call failed; the message says how to fix it."""


class TransientError(CallError):
    """The same request may succeed later."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class TooLongError(CallError):
    """The model refused the prompt for its length, or read only some of it."""

    def __init__(self, window: int | None = None) -> None:
        stated = f" of {window} tokens" if window else ""
        super().__init__(
            f"the prompt does not fit the model's context window{stated}; "
            "enlarge the window, or lower max_input_tokens"
        )
        self.window = window


class LimitFieldError(CallError):
    """The server knows the limit on output by its other name."""


def refusal(status: int, error: Any, headers: Mapping[str, str], mask: Callable[[str], str]) -> CallError:
    """Classify an error, which came with a bad status or inside a 200."""
    fields = error if isinstance(error, dict) else {"message": error}
    if status == 200 and re.fullmatch(r"[45]\d\d", str(fields.get("code"))):
        status = int(fields["code"])
    everything = str(error)
    detail = " ".join(mask(str(fields.get("message") or error or "")).split())[:_LONGEST_DETAIL]
    said = f"the endpoint answered {'with an error' if status == 200 else status}"
    if detail:
        said += f" ({detail})"
    if _QUOTA.search(everything):
        return CallError(f"{said}; {_FIXES[402]}")
    if status == 413 or _OVERFLOW.search(everything):
        window = _WINDOW.search(everything)
        return TooLongError(int(window[1] or window[2]) if window else None)
    if status in (400, 422) and re.search(r"max_(completion_)?tokens", everything):
        return LimitFieldError(f"{said}; check max_output_tokens")
    wait = _retry_after(headers)
    passing = status in (200, 408, 409, 429) or status >= 500 or (status == 402 and wait is not None)
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing):
        return TransientError(f"{said}; {_FIXES.get(status, 'ask again later')}", wait)
    return CallError(f"{said}; {_FIXES.get(status, 'check base_url, model and extra_body')}")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    moment = parsedate_tz(headers.get("retry-after", ""))
    return max(mktime_tz(moment) - time.time(), 0) if moment else None

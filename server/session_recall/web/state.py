"""What the page shows, as its URL says it."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Self
from urllib.parse import urlencode

from session_recall.errors import RequestError

_LONGEST_TEXT = 2_000
# The search box has one line, and shows the ends of pasted ones so.
_LINE_END = "↵"
_FILTERS = ("profile", "source", "project", "branch", "file", "after", "before")
# Released addresses may hold a citation such as `[#12]`, a negative offset, or `null` for nothing.
_is_number = re.compile(r"[\[# ]*(?:-?[0-9]{1,18}|null|none|undefined)?[\] ]*", re.IGNORECASE).fullmatch


@dataclass(slots=True, frozen=True)
class State:
    q: str = ""
    profile: str = ""
    source: str = ""
    project: str = ""
    branch: str = ""
    file: str = ""
    sort: str = ""
    tools: str = ""
    after: str = ""
    before: str = ""
    offset: str = ""
    session: str = ""
    m: str = ""
    find: str = ""
    """What to highlight in the conversation. A URL that leaves it out means `q`."""
    text: str = ""
    """What to find in it literally, in place of `find`."""
    n: str = ""
    """Which occurrence in the message `m`: of `text`, or else of any word of `find`."""
    view: str = ""
    """`turns` for a conversation's prompts and closing answers; `timeline` in place of a conversation."""
    skip: str = ""
    """How many events of the timeline to pass over."""

    @classmethod
    def read(cls, parameters: Mapping[str, str]) -> Self:
        given = {"find": parameters.get("q", ""), **parameters}
        state = cls(**{each.name: given.get(each.name, "") for each in fields(cls)})
        for name in ("m", "n", "offset", "skip"):
            if not _is_number(getattr(state, name)):
                raise RequestError(f"In this address, “{name}” has to be a whole number.")
        if len(state.text) > _LONGEST_TEXT:
            raise RequestError(f"The text to find can have {_LONGEST_TEXT:,} characters at most.")
        return state

    @property
    def is_reading(self) -> bool:
        return bool(self.session or self.m)

    @property
    def is_filtered(self) -> bool:
        return any(getattr(self, name) for name in _FILTERS)

    @property
    def is_timeline(self) -> bool:
        return self.view == "timeline" and not self.is_reading

    @property
    def is_turns(self) -> bool:
        return self.view == "turns" and self.is_reading

    @property
    def occurrence(self) -> int | None:
        return int(self.n) if self.n.isdecimal() else None

    def changed(self, **changes: object) -> Self:
        # An occurrence belongs to its message.
        changes = {"n": "", **changes} if "m" in changes else changes
        return replace(self, **{name: str(value or "") for name, value in changes.items()})

    def parameters(self, **changes: object) -> dict[str, str]:
        state = self.changed(**changes)
        state = state if state.is_reading else replace(state, text="")
        state = (
            state if state.is_timeline else replace(state, skip="", view="turns" if state.is_turns else "")
        )
        shown = {name: value for name, value in asdict(state).items() if value and name != "find"}
        if state.is_reading and state.find != state.q:
            shown["find"] = state.find
        return shown

    def url(self, path: str = "/", **changes: object) -> str:
        return f"{path}?{urlencode(self.parameters(**changes))}".removesuffix("?")

    def unfiltered(self) -> Self:
        return self.changed(offset="", **dict.fromkeys(_FILTERS))

    @classmethod
    def timeline_of(cls, **filters: str | None) -> str:
        return cls(view="timeline").changed(**filters).url()

    def list_arguments(self) -> dict[str, str]:
        return self._arguments(**self._selection(), offset=self.offset)

    def timeline_arguments(self) -> dict[str, str]:
        return {**self._selection(), "offset": self.skip}

    def reading_arguments(self) -> dict[str, str]:
        view = "turns" if self.is_turns else ""
        return self._arguments(
            query=_lines(self.find), session_id=self.session, around_message_id=self.m, view=view
        )

    def _selection(self) -> dict[str, str]:
        return {
            "query": _lines(self.q),
            "sort": self.sort,
            **{name: getattr(self, name) for name in _FILTERS},
        }

    def _arguments(self, **arguments: str) -> dict[str, str]:
        return {**arguments, "role_filter": "all" if self.tools else "user,assistant"}


def _lines(typed: str) -> str:
    return typed.replace(_LINE_END, "\n")

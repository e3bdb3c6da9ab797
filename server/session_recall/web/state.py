"""What the page shows, as its URL says it."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Self
from urllib.parse import urlencode

from session_recall.errors import RequestError

_LONGEST_TEXT = 2_000
# Released addresses may hold a citation such as `[#12]`, a negative offset, or `null` for nothing.
_is_number = re.compile(r"[\[# ]*(?:-?[0-9]{1,18}|null|none|undefined)?[\] ]*", re.IGNORECASE).fullmatch


@dataclass(slots=True, frozen=True)
class State:
    q: str = ""
    profile: str = ""
    source: str = ""
    project: str = ""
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
    """Which occurrence of `text` in the message `m`."""

    @classmethod
    def read(cls, parameters: Mapping[str, str]) -> Self:
        given = {"find": parameters.get("q", ""), **parameters}
        state = cls(**{each.name: given.get(each.name, "") for each in fields(cls)})
        for name in ("m", "n", "offset"):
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
        return bool(self.profile or self.source or self.project or self.after or self.before)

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
        shown = {name: value for name, value in asdict(state).items() if value and name != "find"}
        if state.is_reading and state.find != state.q:
            shown["find"] = state.find
        return shown

    def url(self, path: str = "/", **changes: object) -> str:
        return f"{path}?{urlencode(self.parameters(**changes))}".removesuffix("?")

    def list_arguments(self) -> dict[str, str]:
        names = ("profile", "source", "project", "sort", "after", "before", "offset")
        return self._arguments(query=self.q, **{name: getattr(self, name) for name in names})

    def reading_arguments(self) -> dict[str, str]:
        return self._arguments(query=self.find, session_id=self.session, around_message_id=self.m)

    def _arguments(self, **arguments: str) -> dict[str, str]:
        return {**arguments, "role_filter": "all" if self.tools else "user,assistant"}

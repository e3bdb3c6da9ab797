"""What the page shows, as its URL says it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Self
from urllib.parse import urlencode

from session_recall.modes.request import Request, parse_request


@dataclass(slots=True, frozen=True)
class State:
    q: str = ""
    profile: str = ""
    source: str = ""
    project: str = ""
    sort: str = ""
    tools: str = ""
    offset: str = ""
    session: str = ""
    m: str = ""
    find: str = ""
    """What to highlight in the conversation. A URL that leaves it out means `q`."""

    @classmethod
    def read(cls, parameters: Mapping[str, str]) -> Self:
        given = {"find": parameters.get("q", ""), **parameters}
        return cls(**{each.name: given.get(each.name, "") for each in fields(cls)})

    @property
    def is_reading(self) -> bool:
        return bool(self.session or self.m)

    @property
    def is_filtered(self) -> bool:
        return bool(self.profile or self.source or self.project)

    def changed(self, **changes: object) -> Self:
        return replace(self, **{name: str(value or "") for name, value in changes.items()})

    def parameters(self, **changes: object) -> dict[str, str]:
        state = self.changed(**changes)
        shown = {name: value for name, value in asdict(state).items() if value and name != "find"}
        if state.is_reading and state.find != state.q:
            shown["find"] = state.find
        return shown

    def url(self, path: str = "/", **changes: object) -> str:
        return f"{path}?{urlencode(self.parameters(**changes))}".removesuffix("?")

    def list_request(self) -> Request:
        names = ("profile", "source", "project", "sort", "offset")
        return self._request(query=self.q, **{name: getattr(self, name) for name in names})

    def reading_request(self) -> Request:
        return self._request(query=self.find, session_id=self.session, around_message_id=self.m)

    def _request(self, **arguments: str) -> Request:
        return parse_request({**arguments, "role_filter": "all" if self.tools else None})

"""What the page shows, as its URL says it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Self
from urllib.parse import urlencode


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

    def list_arguments(self) -> dict[str, str]:
        names = ("profile", "source", "project", "sort", "offset")
        return self._arguments(query=self.q, **{name: getattr(self, name) for name in names})

    def reading_arguments(self) -> dict[str, str]:
        return self._arguments(query=self.find, session_id=self.session, around_message_id=self.m)

    def _arguments(self, **arguments: str) -> dict[str, str]:
        return {**arguments, "role_filter": "all" if self.tools else "user,assistant"}

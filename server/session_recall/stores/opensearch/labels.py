"""What filters ask of a session, as one value that its passages repeat."""

from typing import NamedTuple

import msgspec

from session_recall.config import Selection
from session_recall.model.filters import Filters, selects
from session_recall.model.transcript import Session


class Labels(NamedTuple):
    agent: str
    profile: str | None
    source: str | None
    project: str | None

    @classmethod
    def of(cls, header: Session) -> "Labels":
        return cls(*(getattr(header, name) for name in cls._fields))

    @classmethod
    def decoded(cls, text: str) -> "Labels":
        return cls(*msgspec.json.decode(text))

    def encoded(self) -> str:
        return msgspec.json.encode(self).decode()

    def passes(self, filters: Filters) -> bool:
        """Return whether the settings, and the filters on profile and source, admit these labels."""
        session = Session("", **self._asdict())
        wanted = [
            Selection(projects=filters.only.projects),
            Selection(profiles=filters.only.profiles),
            Selection(sources=filters.only.sources),
            Selection(profiles=(filters.profile,) if filters.profile else ()),
            Selection(sources=(filters.source,) if filters.source else ()),
        ]
        is_wanted = all(selects(each, session) for each in wanted if each != Selection())
        return is_wanted and not selects(filters.exclude, session)

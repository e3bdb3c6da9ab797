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
    repository: str | None

    @classmethod
    def of(cls, header: Session) -> "Labels":
        return cls(*(getattr(header, name) for name in cls._fields))

    @classmethod
    def decoded(cls, text: str) -> "Labels":
        return cls(*msgspec.json.decode(text))

    def encoded(self) -> str:
        return msgspec.json.encode(self).decode()

    def passes(self, filters: Filters) -> bool:
        """Return whether the filters on project, profile and source admit a session with these labels."""
        session = Session("", **self._asdict())
        wanted = [
            *(
                Selection(projects=names)
                for names in (filters.only.projects, _named(filters.project))
                if names
            ),
            *(
                Selection(profiles=names)
                for names in (filters.only.profiles, _named(filters.profile))
                if names
            ),
            *(Selection(sources=names) for names in (filters.only.sources, _named(filters.source)) if names),
        ]
        return all(selects(each, session) for each in wanted) and not selects(filters.exclude, session)


def _named(name: str | None) -> tuple[str, ...]:
    return (name,) if name else ()

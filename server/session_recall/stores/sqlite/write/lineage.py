"""Joins sessions to their parents, in whatever order they arrive."""

import sqlite3
from collections.abc import Mapping, Sequence
from itertools import takewhile

from session_recall.stores.sqlite.index.layout import Layout, read_rows
from session_recall.stores.sqlite.rows import Row
from session_recall.stores.sqlite.write import standing

_KIN = "kin.agent = me.agent AND kin.profile IS me.profile AND kin.key != me.key"


def fork_parent(session: int, histories: Mapping[int, tuple[list[tuple[float, int]], str]]) -> int | None:
    """Of forks with no pointer, the one that carried on first is the original.

    A history is each message's time and fingerprint, and then the session's id.
    """
    mine = histories[session]

    def shared(key: int) -> int:
        return len(
            list(takewhile(lambda two: two[0] == two[1], zip(mine[0], histories[key][0], strict=False)))
        )

    earlier = sorted((key for key in histories if histories[key] < mine), key=histories.__getitem__)
    parent: int | None = max(earlier, key=shared, default=None)
    return parent


class Lineage:
    def __init__(self, db: sqlite3.Connection, layout: Layout) -> None:
        self._db = db
        self._layout = layout

    def dependants(self, session: int) -> list[int]:
        """The sessions that name this one as their parent, or were forked from the same start."""
        found = self._db.execute(
            f"SELECT kin.key FROM sessions me JOIN sessions kin ON kin.parent_id = me.native_id AND {_KIN} "
            "WHERE me.key = :me UNION ALL "
            f"SELECT kin.key FROM sessions me JOIN sessions kin ON kin.family = me.family AND {_KIN} "
            "WHERE me.key = :me",
            {"me": session},
        )
        return [key for (key,) in found]

    def may_change(self, session: int, count: int, appended: Sequence[Row]) -> bool:
        """Whether rows that follow a session's `count` may be copies, or be what a relative has copied."""
        fresh = {row.fingerprint for row in appended}
        for key in (session, *self.dependants(session)):
            # The row that ended what it inherited, if one has.
            found = self._db.execute(
                "SELECT inherited, (SELECT fingerprint FROM messages WHERE session = key "
                "AND position > inherited AND kind != 'summary' ORDER BY position LIMIT 1) "
                "FROM sessions WHERE key = ? AND parent NOTNULL AND relation IS NOT 'subagent'",
                (key,),
            ).fetchone()
            if found and (found[1] is None if key == session else found[0] >= count or found[1] in fresh):
                return True
        return False

    def settle(self, *sessions: int) -> None:
        """Work out the parent, conversation and standings of these sessions and of their dependants."""
        waiting, seen = list(sessions), set(sessions)
        for session in waiting:
            self._settle(session, is_changed=session in sessions)
            fresh = [key for key in dict.fromkeys(self.dependants(session)) if key not in seen]
            seen.update(fresh)
            waiting.extend(fresh)
        # Only now are all the parents known.
        for session in waiting:
            self._place_in_conversation(session)

    def _place_in_conversation(self, session: int) -> None:
        query = "SELECT parent FROM sessions WHERE key = ? AND relation = 'continuation' AND parent NOTNULL"
        chain = [session]
        while (found := self._db.execute(query, (chain[-1],)).fetchone()) and found[0] not in chain:
            chain.append(found[0])
        self._db.execute(
            "UPDATE sessions SET conversation = ?, depth = ? WHERE key = ?",
            (chain[-1], len(chain) - 1, session),
        )

    def _settle(self, session: int, *, is_changed: bool) -> None:
        parent_id, relation, family, inherited = self._db.execute(
            "SELECT parent_id, relation, family, inherited FROM sessions WHERE key = ?", (session,)
        ).fetchone()
        parent = self._named_parent(session) if parent_id else self._fork_parent(session) if family else None
        if parent_id and session in self._ancestors(parent):
            parent = None  # Files can name each other as parents.
        if is_changed or inherited or relation != "subagent":
            inherited = self._mark_standings(session, None if relation == "subagent" else parent)
        self._db.execute(
            "UPDATE sessions SET parent = ?, inherited = ? WHERE key = ?", (parent, inherited, session)
        )

    def _named_parent(self, session: int) -> int | None:
        """Where two sessions have the parent's id, the one from the same project and time is meant."""
        found = self._db.execute(
            f"SELECT kin.key FROM sessions me JOIN sessions kin ON kin.native_id = me.parent_id AND {_KIN} "
            "WHERE me.key = ? "
            "ORDER BY kin.project IS NOT me.project, abs(kin.started_at - me.started_at) LIMIT 1",
            (session,),
        ).fetchone()
        return found[0] if found else None

    def _fork_parent(self, session: int) -> int | None:
        members = self._db.execute(
            "SELECT kin.key, kin.id FROM sessions me JOIN sessions kin ON kin.family = me.family "
            "AND kin.agent = me.agent AND kin.profile IS me.profile AND kin.opening = me.opening "
            "AND kin.parent_id IS NULL WHERE me.key = ?",
            (session,),
        ).fetchall()
        if len(members) < 2:
            return None
        query = "SELECT at, fingerprint FROM messages WHERE session = ? ORDER BY position"
        histories = {key: (self._db.execute(query, (key,)).fetchall(), name) for key, name in members}
        return fork_parent(session, histories)

    def _ancestors(self, parent: int | None) -> list[int]:
        chain: list[int] = []
        while parent and parent not in chain:
            chain.append(parent)
            found = self._db.execute("SELECT parent FROM sessions WHERE key = ?", (parent,)).fetchone()
            parent = found and found[0]
        return chain

    def _mark_standings(self, session: int, parent: int | None) -> int:
        # A parent holds its own copies of what it inherited, so no further ancestor matters.
        query = "SELECT fingerprint FROM messages WHERE session = ?"
        ancestral = {mark for (mark,) in self._db.execute(query, (parent,))}
        rows = read_rows(self._db, session)
        changed = [
            (position, wanted, row.id)
            for position, (row, wanted) in enumerate(
                zip(rows, standing.standings(rows, ancestral), strict=True), 1
            )
            if row.standing != wanted
        ]
        if changed:
            self._db.executemany("UPDATE messages SET standing = ? WHERE id = ?", (c[1:] for c in changed))
            self._layout.redo(session, changed[0][0])
        return standing.inherited_count(rows, ancestral)

"""Finds the stored session that a conversation without an id is, by what it says."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from typing import NamedTuple

from session_recall.model.transcript import Session
from session_recall.stores.sqlite.index.layout import read_rows
from session_recall.stores.sqlite.rows import Arrival, Row, fingerprint
from session_recall.stores.sqlite.write import likeness, merge
from session_recall.stores.sqlite.write.sightings import Sightings
from session_recall.text.patterns import regex

# Less text than this, such as a greeting and its answer, recurs in unrelated conversations.
TELLING_CHARS = 40
_PROBES = 8
MOST_COMPARED = 50
_MOST_IDENTICAL = 1_000
_ZONE_STEP, _WIDEST_ZONES = 900, 26 * 3600
# The second form is format 1's: a file's name, a mark of its path, and a place in it.
_given_name = regex(r"[\w-]+-[0-9a-f]{16}|.*-[0-9a-f]{6}(-\d+)?").fullmatch


class Match(NamedTuple):
    """Of two matches, the greater is the better."""

    closeness: float
    is_in_place: bool
    is_part: bool
    """The arrival has nothing that the session lacks, but lacks some of it."""
    may_withdraw: bool
    session: int


def was_unnamed(header: Session) -> bool:
    """Whether this is an exported session whose id an archive made up."""
    return header.snapshot and not header.parent_id and bool(_given_name(header.id))


def name_for(arrival: Arrival, attempt: int) -> str:
    """Return an id made of the conversation's messages, as they are when it is first stored."""
    began = arrival.dated and int(arrival.rows[0].at)
    mark = fingerprint(*(row.fingerprint for row in arrival.rows), began, attempt)
    return f"{arrival.header.agent}-{mark % 2**64:016x}"


def probes(rows: Sequence[Row]) -> Sequence[Row]:
    """Return the few rows by which a conversation is looked up."""
    return [*rows[:_PROBES], rows[-1]] if len(rows) > _PROBES else rows


class Unnamed:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def find(self, origin: int, arrival: Arrival, sightings: Sightings) -> Match | None:
        """Return the best match."""
        matches = []
        for session in self._candidates(origin, arrival, sightings.seen):
            if match := _match(session, read_rows(self._db, session), arrival, sightings):
                if match.closeness == 1:
                    return match
                matches.append(match)
        return max(matches, default=None)

    def is_stored(self, row: Row) -> bool:
        return bool(self._holders(row))

    def _holders(self, row: Row) -> set[int]:
        query = f"SELECT session FROM messages WHERE unnamed AND fingerprint = ? LIMIT {MOST_COMPARED}"
        return {session for mark in row.fingerprints for (session,) in self._db.execute(query, (mark,))}

    def _with_both_ends(self, rows: Sequence[Row]) -> set[int]:
        holds = "SELECT session FROM messages INDEXED BY unnamed_messages WHERE unnamed AND fingerprint = ?"
        query = f"SELECT * FROM ({holds}) last WHERE EXISTS ({holds} AND session = last.session) LIMIT ?"
        found = self._db.execute(query, (rows[-1].fingerprint, rows[0].fingerprint, _MOST_IDENTICAL))
        return {session for (session,) in found}

    def _candidates(self, origin: int, arrival: Arrival, in_place: Collection[int]) -> list[int]:
        """Sessions that share a message with the arrival, less those that lie elsewhere in its file."""
        holders = [self._holders(row) for row in probes(arrival.rows)]
        # A message that a great many sessions have is followed up only if there is no other.
        rare = [each for each in holders if len(each) < MOST_COMPARED] or [self._with_both_ends(arrival.rows)]
        if not (sessions := set(in_place).union(*rare)):
            return []
        header = arrival.header
        found = self._db.execute(
            "SELECT s.key FROM json_each(?) CROSS JOIN sessions s ON s.key = value "
            "WHERE agent = ? AND profile IS ? AND NOT EXISTS (SELECT 1 FROM sightings "
            "INDEXED BY sightings_by_session WHERE session = s.key AND origin = ? "
            "AND sightings.native_id != ? AND NOT missing AND (? OR stamp IS ?))",
            (
                *(json.dumps(sorted(sessions)), header.agent, header.profile),
                *(origin, arrival.slot, arrival.resumed, header.stamp),
            ),
        )
        return sorted((key for (key,) in found), key=lambda key: key not in in_place)


def _match(session: int, stored: list[Row], arrival: Arrival, sightings: Sightings) -> Match | None:
    pairs, is_in_place = _pairs(session, stored, arrival, sightings), session in sightings.seen
    shared, (shorter, longer) = len(pairs), sorted((len(stored), len(arrival.rows)))
    shifts = {abs(int(arrival.rows[place].at) - int(stored[index].at)) for index, place in pairs.items()}
    is_simultaneous = arrival.dated and 0 in shifts
    # A time without a zone shifts when the machine's does, and an export's times may be stand-ins.
    is_shifted = any(shift % _ZONE_STEP == 0 and shift <= _WIDEST_ZONES for shift in shifts)
    is_restamped = is_in_place and shared == len(stored)
    if not shared or (arrival.unnamed and arrival.dated and not (is_shifted or is_restamped)):
        return None
    if shared == longer or sightings.is_reread(session):
        is_same = True
    elif shared == shorter:
        is_telling = sum(len(arrival.rows[place].text) for place in pairs.values()) >= TELLING_CHARS
        is_same = is_in_place or is_simultaneous or is_telling or (2 * shared >= longer and shared > 1)
    else:
        # Each has messages of its own. Different conversations may well begin alike, but seldom end alike,
        # and those that do, as from a template, have a different question and answer in between.
        ends_alike = len(stored) - 1 in pairs and len(stored) - 2 in pairs
        is_edited = ends_alike and not _replaces_an_exchange(stored, pairs, arrival)
        is_same = 2 * shared > longer and (is_edited or (is_simultaneous and arrival.timed))
    if not is_same:
        return None
    is_part = shared == len(arrival.rows) < len(stored)
    # What merely begins as the session does may be the start of another conversation.
    is_opening = is_part and max(pairs) == shared - 1 and not (is_simultaneous and arrival.timed)
    return Match(shared / longer, is_in_place, is_part, 2 * shared > len(stored) and not is_opening, session)


def _replaces_an_exchange(stored: list[Row], pairs: dict[int, int], arrival: Arrival) -> bool:
    """Whether the arrival lacks a stored prompt and its reply, and has a prompt of its own before the shared end."""
    lacks_one = any(
        row.role == "user" and index not in pairs and index + 1 not in pairs
        for index, row in enumerate(stored)
    )
    paired = set(pairs.values())
    return lacks_one and any(
        arrival.rows[place].role == "user" for place in range(max(paired)) if place not in paired
    )


def _pairs(session: int, stored: list[Row], arrival: Arrival, sightings: Sightings) -> dict[int, int]:
    """Map the index of each stored row that the arrival has too to its index in the arrival."""
    fresh = likeness.as_stored(stored, arrival.rows)
    partners = merge.pair(stored, fresh)
    pairs = {partner: place for place, partner in enumerate(partners) if partner is not None}
    is_reread, is_mended = sightings.is_reread(session), sightings.is_mended(session)
    reworded = likeness.revisions(stored, fresh, partners, timed=arrival.timed, loosely=False)
    for place, index in reworded.items():
        is_sure = arrival.dated or min(len(stored[index].text), len(fresh[place].text)) >= TELLING_CHARS
        # The last message may have been read while it was still being written.
        has_grown = index == len(stored) - 1 and (bool(pairs) or session in sightings.seen)
        if is_reread or (is_sure and (is_mended or has_grown)):
            pairs[index] = place
    return pairs

"""Reads posting lists from FTS5."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from session_recall.errors import IndexDamagedError
from session_recall.model.passage import VOICES
from session_recall.stores.arrays import Integers
from session_recall.stores.base import Counts, Lookup, Phrase, Scope
from session_recall.stores.passages import keys
from session_recall.stores.passages.outlines import Outlines
from session_recall.stores.passages.postings import NOTHING, Asked, PostingReader, Postings, among
from session_recall.stores.sqlite.index import outlines
from session_recall.stores.sqlite.index.extent import Extent, numbers
from session_recall.stores.sqlite.index.tables import FTS_TABLES, PROSE_TABLE
from session_recall.stores.sqlite.read.reader import Snapshot, as_json
from session_recall.text.boilerplate import without_boilerplate
from session_recall.text.language.english import STOP_WORDS
from session_recall.text.tokens import tokenise

# Up to this many episodes, seeking to each is cheaper than scanning past the others.
FEW_EPISODES = 24
_LONG_PHRASE_WORDS, _TELLING_WORDS = 4, 5
# Reading one message takes about as long as trying a phrase at so many postings of its rarest word.
_POSTINGS_WORTH_A_TEXT = 50


def _expression(term: Lookup) -> str:
    # Tokens hold only letters and digits, so no text can leave its quotes.
    whole = [f'"{" ".join(form)}"' for form in term.forms]
    return " OR ".join([*whole, *(f'"{" ".join(form)}"*' for form in term.prefixes)])


def _telling_words(term: Lookup) -> str | None:
    """Return an expression for the longest words of a long phrase, but for its stop words, as near as it has them."""
    if term.prefixes or len(term.forms) != 1 or len(phrase := term.forms[0]) < _LONG_PHRASE_WORDS:
        return None
    telling = sorted((word for word in phrase if word not in STOP_WORDS), key=len)[-_TELLING_WORDS:]
    if not (places := list(map(phrase.index, telling))):
        return None
    quoted = " ".join(f'"{word}"' for word in telling)
    return f"NEAR({quoted}, {max(0, max(places) - min(places) - 1)})"


def _if_it_has(phrase: Phrase, text: str) -> list[tuple[int, int]]:
    """Return the whole text as one span if it has these tokens in a row."""
    return [(0, len(text))] if " ".join(phrase).encode() in b" ".join(tokenise(text).split()) else []


class FtsReader(PostingReader):
    def __init__(
        self, snapshot: Snapshot, scope: Scope, extent: Extent, size: Counts, *, newest: bool = True
    ) -> None:
        super().__init__(
            scope,
            size,
            extent.share,
            is_narrow=extent.episodes is not None and len(extent.episodes) <= FEW_EPISODES,
            is_current=not snapshot.meta.get("bulk_batches"),
        )
        self._snapshot, self._extent, self._newest = snapshot, extent, newest

    async def rarest_first(self, terms: Sequence[Lookup]) -> list[Postings]:
        gathered = await super().rarest_first(terms)
        self._check(gathered)
        return gathered

    def _check(self, gathered: list[Postings]) -> None:
        if self._extent.episodes is None and self._scope.roles is None:
            for each in gathered:
                if each.is_whole and each.term.is_counted and any(each.counts) and not len(each.found):
                    raise IndexDamagedError("The search index lacks a word that its vocabulary lists.")

    async def _fetch(self, asked: list[Asked], limit: int | None = None) -> list[list[Integers]]:
        extent = self._extent
        if self._is_narrow and extent.episodes is not None:
            return await self._within(asked, extent.episodes.tolist())
        expressions = await self._expressions(asked)
        if tokens := " OR ".join(f'"{token}"' for token in extent.filter_tokens):
            expressions = [(f"({each}) AND ({tokens})", tables) for each, tables in expressions]
        return await self._read(expressions, [extent.span], limit)

    async def _within(self, asked: list[Asked], episodes: Sequence[int]) -> list[list[Integers]]:
        return await self._read(await self._expressions(asked), list(map(keys.span, episodes)))

    async def _outlines(self, episodes: Sequence[int]) -> Outlines:
        return await outlines.load(self._snapshot, episodes)

    async def _titles(self, episodes: Sequence[int]) -> dict[int, str | None]:
        query = "SELECT key, title FROM episodes WHERE key IN (SELECT value FROM json_each(?))"
        return dict(await self._snapshot.rows(query, (as_json(episodes),)))

    async def _texts(self, messages: Sequence[int]) -> Iterable[tuple[int, str]]:
        query = "SELECT id, text FROM messages WHERE id IN (SELECT value FROM json_each(?))"
        found = await self._snapshot.rows(query, (as_json(messages),))
        return [(message, without_boilerplate(text)) for message, text in found]

    async def _expressions(self, asked: list[Asked]) -> list[tuple[str, list[int]]]:
        """Return each FTS5 expression, with the tables in which it may match.

        For a phrase, FTS5 steps through the huge lists of its stop words. Finding that no passage has even its
        telling words near each other takes a tenth of that time, and so does reading the few that do.
        """
        expressions = []
        for terms, tables in asked:
            if telling := " AND ".join(filter(None, map(_telling_words, terms))):
                tables = [number for number in tables if await self._may_match(terms, telling, number)]
            expressions.append((" AND ".join(f"({_expression(term)})" for term in terms), tables))
        return expressions

    async def _may_match(self, terms: tuple[Lookup, ...], telling: str, number: int) -> bool:
        """Return False if no passage of this table has the telling words, or the few that do lack the phrase."""
        phrase, table = terms[0], FTS_TABLES[number]
        is_readable = len(terms) == 1 and table == PROSE_TABLE
        most = phrase.counts.prose // _POSTINGS_WORTH_A_TEXT if is_readable and phrase.counts else 0
        query = f"SELECT rowid FROM {table} WHERE {table} MATCH ? LIMIT {most + 1}"
        found = np.array(await self._snapshot.column(query, (telling,)), dtype=np.int64)
        if len(found) > most:
            return True
        return len(await self._verified(found, partial(_if_it_has, phrase.forms[0]))) > 0

    async def _read(
        self, asked: list[tuple[str, list[int]]], spans: list[tuple[int, int]], limit: int | None = None
    ) -> list[list[Integers]]:
        """Return, for each FTS5 expression and each table, the keys that match within the spans."""
        found = [[NOTHING] * len(FTS_TABLES) for _ in asked]
        for number, table in enumerate(FTS_TABLES):
            if not (wanted := [n for n, (_, tables) in enumerate(asked) if number in tables and spans]):
                continue
            parameters = {"terms": as_json(asked[n][0] for n in wanted), "spans": as_json(spans)}
            listings = await self._snapshot.column(
                self._query(table, spans != [(0, keys.LAST_KEY)], limit), parameters
            )
            for n, listing in zip(wanted, listings, strict=True):
                found[n][number] = self._admitted(numbers(listing))
        return found

    def _query(self, table: str, has_spans: bool, limit: int | None) -> str:
        """Return SQL that lists the matching keys for each of `:terms`."""
        matches = f"{table} WHERE {table} MATCH term.value"
        if has_spans:
            matches += " AND rowid BETWEEN low AND high"
        if limit:
            order = "DESC" if self._newest else "ASC"
            matches = f"(SELECT rowid FROM {matches} ORDER BY rowid {order} LIMIT {limit})"
        listing = f"(SELECT group_concat(rowid) FROM {matches})"
        if not has_spans:
            return f"SELECT {listing} FROM json_each(:terms) term"
        # SQLite checks the bounds again on every row, so they must not be parsed from JSON each time.
        return (
            "WITH span (low, high) AS MATERIALIZED "
            "(SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(:spans)) "
            f"SELECT (SELECT group_concat({listing}) FROM span) FROM json_each(:terms) term"
        )

    def _admitted(self, found: Integers) -> Integers:
        if self._extent.episodes is not None:
            found = found[among(found >> keys.EPISODE_SHIFT, self._extent.episodes)]
        roles = self._scope.roles
        if roles is not None and ("user" in roles) != ("assistant" in roles):
            found = found[np.isin(found & keys.VOICE_MASK, [VOICES[role] for role in roles])]
        return found

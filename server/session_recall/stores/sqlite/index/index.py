"""`Index` on SQLite's FTS5."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from session_recall.errors import IndexDamagedError
from session_recall.model.filters import Filters
from session_recall.stores.base import Counts, Lookup, Matches, Preference, Scope, Word
from session_recall.stores.passages import keys
from session_recall.stores.passages.matches import matches
from session_recall.stores.passages.outlines import Outlines
from session_recall.stores.passages.postings import NOTHING, union
from session_recall.stores.passages.shortlist import candidates, promising
from session_recall.stores.sqlite.index import outlines, vectors
from session_recall.stores.sqlite.index.extent import Extent, extent_of
from session_recall.stores.sqlite.index.nearest import Signs, cosines
from session_recall.stores.sqlite.index.postings import FtsReader
from session_recall.stores.sqlite.index.tables import FTS_TABLES
from session_recall.stores.sqlite.read.archive import IS_SHORT
from session_recall.stores.sqlite.read.reader import Snapshot, as_json
from session_recall.text.language.english import stems
from session_recall.text.language.languages import stems_to_seek
from session_recall.text.tokens import fold


class SqliteIndex:
    def __init__(self, snapshot: Snapshot, signs: Signs | None, languages: Sequence[str]) -> None:
        self._snapshot, self._signs = snapshot, signs
        self.languages = languages
        self.size = Counts(*(snapshot.meta.get(f"{table}_rows", 0) for table in FTS_TABLES))
        self.lists_every_word = not snapshot.meta.get("bulk_batches")

    @classmethod
    async def of(cls, snapshot: Snapshot, signs: Signs | None) -> "SqliteIndex":
        if "languages" not in snapshot.memos:
            # Hops from one language to the next, instead of visiting every word.
            snapshot.memos["languages"] = await snapshot.column(
                "WITH RECURSIVE l(code) AS (SELECT min(language) FROM inflections UNION ALL "
                "SELECT (SELECT min(language) FROM inflections WHERE language > code) FROM l WHERE code NOTNULL) "
                "SELECT code FROM l WHERE code NOTNULL"
            )
        return cls(snapshot, signs, snapshot.memos["languages"])

    async def inflections(self, words: Iterable[str], languages: Sequence[str] = ()) -> dict[str, list[Word]]:
        typed = sorted(set(words))
        foreign = await self._foreign_forms(typed, languages)
        folded = sorted({*map(fold, typed), *(form for forms in foreign.values() for form in forms)})
        stem_of = dict(zip(folded, stems(folded), strict=True))
        by_stem: dict[str, list[Word]] = defaultdict(list)
        query = "SELECT v.* FROM json_each(?) j CROSS JOIN vocabulary v ON v.stem = j.value"
        for stem, text, *counts in await self._snapshot.rows(query, (as_json(set(stem_of.values())),)):
            by_stem[stem].append(Word(text, Counts(*counts)))
        families = {word: list(by_stem[stem_of[fold(word)]]) for word in typed}
        for word, forms in foreign.items():
            others = {each for form in forms for each in by_stem[stem_of[form]] if each.text == form}
            families[word] = sorted({*families[word], *others})
        return families

    async def listed(self, words: Iterable[str]) -> list[Word]:
        wanted = set(words)
        query = "SELECT v.* FROM json_each(?) j CROSS JOIN vocabulary v ON v.stem = j.value"
        found = await self._snapshot.rows(query, (as_json(set(stems(list(wanted)))),))
        return [Word(text, Counts(*counts)) for _, text, *counts in found if text in wanted]

    async def completions(self, prefix: str, count: int) -> list[Word]:
        # Stemming changes only the end of a word, so its stem narrows the scan.
        found = await self._snapshot.rows(
            "SELECT word, in_prose, in_tools, in_files FROM vocabulary "
            "WHERE stem >= :start AND stem < :start || char(1114111) AND substr(word, 1, length(:prefix)) = :prefix "
            "ORDER BY in_prose DESC, in_tools DESC LIMIT :count",
            {"start": prefix[: max(2, min(4, len(prefix) - 2))], "prefix": prefix, "count": count},
        )
        return [Word(text, Counts(*counts)) for text, *counts in found]

    async def session_count(self, filters: Filters) -> int:
        return (await extent_of(self._snapshot, Scope(filters))).sessions

    async def conversations(self, term: Lookup, scope: Scope) -> set[int]:
        reader = FtsReader(self._snapshot, scope, await extent_of(self._snapshot, scope), self.size)
        (postings,) = await reader.whole([term])
        found = await self._snapshot.column(
            "SELECT s.conversation FROM json_each(?) j CROSS JOIN episodes e ON e.key = j.value "
            "CROSS JOIN sessions s ON s.key = e.session",
            (as_json(union(postings.found >> keys.EPISODE_SHIFT).tolist()),),
        )
        return set(found)

    async def messages(self, term: Lookup, scope: Scope) -> set[int]:
        reader = FtsReader(self._snapshot, scope, await extent_of(self._snapshot, scope), self.size)
        (postings,) = await reader.whole([term])
        if not len(postings.found):
            return set()
        outline = await outlines.load(self._snapshot, union(postings.found >> keys.EPISODE_SHIFT).tolist())
        return set(outline.records["message"][outline.places(postings.found)[0]].tolist())

    async def find(self, terms: Sequence[Lookup], scope: Scope, count: int, prefer: Preference) -> Matches:
        snapshot = self._snapshot
        extent = await extent_of(snapshot, scope)
        reader = FtsReader(snapshot, scope, extent, self.size, newest=prefer.sort != "oldest")
        gathered = await reader.rarest_first(terms)
        ordered = promising(gathered, self.size, prefer)
        here = (await extent_of(snapshot, Scope(prefer.here))).episodes if prefer.here else None
        here = NOTHING if here is None else here
        chosen = candidates(ordered, count, here)
        if self._signs and prefer.vector is not None:
            chosen += await self._signs.nearest_episodes(snapshot, prefer.vector, extent)
        if not chosen:
            await self._check_not_emptied()
        outline = await self._outlines(chosen, extent)
        await reader.complete(gathered, outline.episode_keys.tolist())
        vector = prefer.vector if self._signs and self._signs.is_usable(snapshot) else None
        found = matches(
            outline, gathered, scope, here, has_more=len(ordered) > count, by_meaning=vector is not None
        )
        if vector is None:
            return found
        return replace(found, cosines=await cosines(snapshot, found.passages, vector))

    async def embedded_share(self) -> float | None:
        snapshot = self._snapshot
        if (key := ("embedded", snapshot.meta.get("vector_generation"))) not in snapshot.memos:
            snapshot.memos[key] = await vectors.coverage(snapshot)
        share: float = snapshot.memos[key] if self._signs and self._signs.is_usable(snapshot) else 0.0
        return (
            None if not share and self._signs and vectors.why_no_model(snapshot, self._signs.model) else share
        )

    async def _foreign_forms(self, typed: Sequence[str], languages: Sequence[str]) -> dict[str, set[str]]:
        forms: dict[str, set[str]] = defaultdict(set)
        asked = [(word, each, stem) for word in typed for each, stem in stems_to_seek(languages, word)]
        if asked:
            for place, form in await self._snapshot.rows(
                "SELECT j.key, word FROM json_each(?) j CROSS JOIN inflections "
                "ON language = substr(j.value, 1, 2) AND stem = substr(j.value, 3)",
                (as_json(language + stem for _, language, stem in asked),),
            ):
                forms[asked[place][0]].add(form)
        return forms

    async def _outlines(self, episodes: list[int], extent: Extent) -> Outlines:
        """Return these episodes' outlines, and those of the rest of each conversation that is short."""
        found = await self._snapshot.column(
            "SELECT other.key FROM json_each(?) j CROSS JOIN episodes e ON e.key = j.value "
            "CROSS JOIN sessions s ON s.key = e.session CROSS JOIN sessions kin ON kin.conversation = s.conversation "
            f"CROSS JOIN episodes other ON other.session = kin.key WHERE other.key != e.key AND {IS_SHORT}",
            (as_json(episodes),),
        )
        others = [key for key in found if extent.episodes is None or key in extent.episodes]
        return await outlines.load(self._snapshot, list({*episodes, *others}))

    async def _check_not_emptied(self) -> None:
        """Before saying that nothing matches, make sure that the index still finds a word that it should."""
        if self.size.prose:
            (word,) = await self._snapshot.column(
                "SELECT (SELECT word FROM vocabulary WHERE in_prose LIMIT 1)"
            )
            query = "SELECT rowid FROM prose_index WHERE prose_index MATCH ? LIMIT 1"
            if not await self._snapshot.rows(query, (f'"{word}"' if word else "§*",)):
                raise IndexDamagedError("The search index has lost its contents.")

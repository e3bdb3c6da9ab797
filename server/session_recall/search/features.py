"""Describes each passage of some episodes by what speaks for its holding the answer."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from msgspec.structs import astuple, replace

from session_recall.model.passage import LEAD_IN_CHARS, VOICES, Genre
from session_recall.model.transcript import Role
from session_recall.search import circumstances, weights
from session_recall.search.echoes import with_whole_echoes
from session_recall.search.planning.plan import Plan
from session_recall.stores.arrays import Flags, Floats, Integers
from session_recall.stores.base import Counts, Matches, Passages
from session_recall.text.dates import DAY
from session_recall.text.passages import PASSAGE_CHARS

_PASSAGES_LOOKED_BACK = 4
# Terms are together within this many consecutive turns. A long session holds most words somewhere.
_TOGETHER_TURNS = 3
# That of the tenth passage of thirty. The middle of a pasted log is no less likely than that.
_DEEPEST = 4
# Such as a version, which has few of the words that ask for it.
_SOUGHT_OUTPUT_CHARS = 100
_WEEK = 7 * DAY
_NOWHERE = 1 << 40
# By genre, how many steps it is from something that was said. What went wrong is asked about as often.
_STEPS_FROM_SPEECH = {Genre.TURN: 0, Genre.DOCUMENT: 0, Genre.FAILURE: 0, Genre.COMMAND: 2, Genre.FILE: 2}
_MECHANICAL = np.array([_STEPS_FROM_SPEECH.get(genre, 1) for genre in Genre])


class Evidence:
    """Which passages hold which terms, and what each term is worth."""

    def __init__(self, plan: Plan, matches: Matches, size: Counts, hidden: Mapping[int, int]) -> None:
        """`hidden` gives, for some sessions, the position from which on they are left out."""
        self.plan, self.episodes, self.size = plan, matches.episodes, size
        cutoffs = np.array(
            [hidden.get(episode.session, _NOWHERE) for episode in self.episodes], dtype=np.int64
        )
        passages, terms = matches.passages, len(plan.terms)
        kept = np.flatnonzero(passages.position < cutoffs[passages.episode])
        if len(kept) < len(passages.position):
            passages = Passages(*(column[kept] for column in astuple(passages)))
        self.passages = passages = with_whole_echoes(
            _with_plans_placed(passages, plan.scope.roles), plan.scope.roles
        )
        self.cosines = None if matches.cosines is None else matches.cosines[kept]
        phrases = matches.holds[terms:, kept].sum(axis=0)
        # In the text of a file, common terms are not looked up one by one.
        self.holds: Flags = matches.holds[:terms, kept] | np.outer(plan.is_in_paste, phrases > 0)
        self.has_whole_text: Flags = phrases >= phrases.max(initial=1)
        """It has the query as a phrase or, if none has, with other line numbers."""
        self.in_title: Flags = matches.in_title[:terms] & (cutoffs == _NOWHERE)
        self.counts = matches.counts[:terms]
        self.is_rare_identifier: Flags = plan.is_identifier & [each.are_few for each in self.counts]

        self.is_prose: Flags = passages.voice != VOICES["tool"]
        self.is_prompt: Flags = (passages.voice == VOICES["user"]) & (passages.genre == Genre.TURN)
        self._is_first = np.diff(passages.episode, prepend=-1) != 0
        self._starts = np.flatnonzero(self._is_first)
        self._is_work: Flags = self.episode_max(passages.leads_to_tool)[passages.episode] > 0
        is_subagent = np.array([each.works_for is not None for each in self.episodes], dtype=bool)
        self._is_delegated: Flags = is_subagent[passages.episode]
        is_closing = (passages.voice == VOICES["assistant"]) & ~passages.leads_to_tool
        # The parent of a subagent that ran in the background has no copy of its report.
        # One that used no tool only kept house: it compacted, warmed up or approved a command.
        self.is_report: Flags = (
            self._is_delegated & self._is_work & is_closing & (passages.genre == Genre.TURN)
        )
        self.is_document: Flags = self.is_report | (passages.genre == Genre.DOCUMENT)
        self.is_echo: Flags = passages.genre == Genre.ECHO
        turns = np.cumsum(self.is_prose & (passages.piece == 0))
        self.turn: Integers = turns - (turns - self.is_prose)[self._starts][self._is_first.cumsum() - 1]
        """Which turn of its episode a passage is in or follows, from 1."""

        by_project = circumstances.given_by_project(plan, self.episodes, self.episode_says)
        self.is_given: Flags = by_project | circumstances.given_by_branch(plan, self.episodes)
        """For each term and episode. Every passage there then counts as holding the term."""
        self.names_other_project = bool(by_project.any() and not by_project[:, matches.is_here].any())
        self.is_here: Flags = matches.is_here & (not self.names_other_project)
        """By episode: it is of the caller's project, which the query may be taken to mean."""

        self.worth: Floats = plan.emphasis * _rarity(self.counts, size)
        """A row for each wording and a column for each term."""
        known = self.worth * (np.any(self.counts, axis=1) | self.is_given.any(axis=1))
        # Beside meaning, the one word of a question that the history has must not count as all of it.
        is_lone = self.cosines is not None and (known[0] * plan.is_required > 0).sum() <= 1
        whole = self.worth if is_lone else known
        self._by_wording = known / np.maximum(1e-9, np.linalg.norm(whole, axis=1, keepdims=True))
        self.shares: Floats = self._by_wording.mean(axis=0)

        # A title reads as the first words of its session.
        self._titled = self.holds.copy()
        self._titled[:, self._starts] |= self.in_title[:, passages.episode[self._starts]]
        self._titled |= self.is_given[:, passages.episode]
        self.context = self._in_context()
        """For each term and passage: 1 if it holds the term, and less if one shortly before does."""

    def episode_max(self, values: Floats | Flags) -> Floats:
        """Return each episode's largest value along the last axis, or 0 if it has no passage."""
        best = np.zeros((*values.shape[:-1], len(self.episodes)))
        if len(self._starts):
            best[..., self.passages.episode[self._starts]] = np.maximum.reduceat(
                values, self._starts, axis=-1
            )
        return best

    @cached_property
    def counts_beyond_echoes(self) -> list[Counts]:
        """As `counts`, less the echoes among the passages: asking for a word does not make the history know it."""
        echoed = (self.holds & self.is_echo & self.is_prose).sum(axis=1).tolist()
        return [
            each._replace(prose=max(0, each.prose - n)) for each, n in zip(self.counts, echoed, strict=True)
        ]

    def episode_holds(self) -> Flags:
        return self.episode_max(self._titled) > 0

    def episode_says(self) -> Flags:
        """As `episode_holds`, but for titles and the turns that are no echo."""
        return (self.episode_max(self.holds & self.is_prose & ~self.is_echo) > 0) | self.in_title

    def turns_beside(self, columns: Integers, among: Integers) -> Integers:
        """Return, for each passage of a tool, where the next turn starts or, at its episode's end, the one before."""
        episode = self.passages.episode
        turns = np.sort(among[self.is_prose[among] & (self.passages.piece[among] == 0)])
        following = turns.searchsorted(columns)
        after, before = turns.take(following, mode="clip"), turns.take(following - 1, mode="clip")
        is_at_end = (episode[after] != episode[columns]) & (episode[before] == episode[columns])
        return np.where(is_at_end, before, after)

    def together(self) -> Flags:
        """Return, for each passage, whether it and the turns beside it hold all the required terms.

        Other tool rows do not count: between two turns, they may hold any word.
        """
        places = self.turn + (self.passages.episode + 1) * (1 << 20)
        holds = self._titled[self.plan.is_required] & ~self.is_echo
        said = holds & self.is_prose
        last_said = np.maximum.accumulate(said * places, axis=1)
        next_said = np.minimum.accumulate(np.where(said, places, _NOWHERE)[:, ::-1], axis=1)[:, ::-1]
        is_said_next = ~self.is_prose & (next_said - places == 1)
        return np.asarray((holds | is_said_next | (places - last_said < _TOGETHER_TURNS)).all(axis=0))

    def features(self) -> dict[str, Floats]:
        """Return, by name, the features that need no text."""
        passages, shares, owner = self.passages, self.shares, self.passages.episode
        holds = self._titled.astype(np.float32)
        opens_exchange = self._is_first | (self.is_prompt & (passages.piece == 0))
        prompts, exchange = np.flatnonzero(opens_exchange), opens_exchange.cumsum() - 1
        # BM25's allowance for length.
        density = 2.2 / (1.6 + 0.75 * (passages.end - passages.start) / PASSAGE_CHARS)
        is_work = self._is_work
        turns, is_background = np.array([(each.turns, each.is_background) for each in self.episodes])[owner].T
        # By wording: near 1 for a passage that by itself has nearly all of it, and near 0 for the others.
        complete = np.square(np.square(self._by_wording**2 @ self.holds))
        is_remark = passages.leads_to_tool & (passages.voice == VOICES["assistant"])
        implied = self._implied(prompts, is_work[prompts])[:, exchange]
        is_document = self.is_document
        from_speech = _MECHANICAL[passages.genre] + is_background * ~self.is_report
        features = {
            "context": shares @ self.context,
            "topic": shares @ np.maximum(self.context, implied),
            "exchange": (shares @ np.maximum.reduceat(holds, prompts, axis=1))[exchange],
            "episode_best": self.episode_max(self._by_wording @ holds * density).mean(axis=0)[owner],
            "episode_size": np.log1p(np.bincount(owner, self.is_prose))[owner],
            "machine_text": from_speech - self._sought_commands(complete),
            "document": is_document,
            "depth": self._depth(complete) * ~is_document,
            "opening": self.is_prose & (self.turn <= 1) & ~self._is_delegated,
            "late_in_work": (is_work & ~is_document) * self.turn / np.maximum(1, turns),
            "lead_in": is_remark * np.log(np.maximum(1, 2 * LEAD_IN_CHARS / passages.message_chars)),
            "user_in_chat": self.is_prompt & ~is_work & ~self._is_delegated,
        }
        if period := self.plan.query.period:
            away = [np.maximum(start - passages.at, passages.at - end) for start, end in period.spans]
            features["named_date"] = np.exp(-np.maximum(0, np.min(away, axis=0) + period.margin) / _WEEK)
        if self.cosines is not None and (has_vector := ~np.isnan(self.cosines)).any():
            features |= self._meaning(self.cosines, has_vector)
        return features

    def _sought_commands(self, complete: Floats) -> Floats:
        """Return how far each passage is a command with a whole wording, or what little such a command printed."""
        passages = self.passages
        sought = (passages.genre == Genre.COMMAND) * complete.max(axis=0)
        is_brief = (passages.genre == Genre.OUTPUT) & (passages.message_chars <= _SOUGHT_OUTPUT_CHARS)
        follows = (np.diff(passages.position, prepend=0) == 1) & ~self._is_first
        return np.asarray(sought + (is_brief & follows) * np.roll(sought, 1))

    def _depth(self, complete: Floats) -> Floats:
        """Return how deep each passage lies in a long message.

        That is not held against a summary's passage with a whole wording, nor a tool's with one that no turn has.
        """
        passages = self.passages
        pieces = np.maximum(1, passages.message_chars / PASSAGE_CHARS)
        in_turns = (complete * (passages.genre == Genre.TURN)).max(axis=1, keepdims=True)
        excused = (complete - in_turns * (passages.genre != Genre.SECONDHAND)).max(axis=0, initial=0)
        return np.asarray(
            np.minimum(_DEEPEST, np.log((1 + passages.piece) * np.sqrt(pieces))) * (1 - excused)
        )

    def _implied(self, prompts: Integers, is_work: Flags) -> Floats:
        """Return, for each term and exchange, how far the term goes without saying there.

        It does in an episode that dwells on it. In work it also does if the prompt or the episode's opening has it.
        """
        episode = self._starts.searchsorted(prompts, side="right") - 1
        mentions = np.add.reduceat(self._titled & self.is_prose, self._starts, axis=1, dtype=float)
        sizes = np.add.reduceat(self.is_prose, self._starts, dtype=float)
        prominence = mentions / (mentions + np.sqrt(sizes + 1))
        in_task = is_work & (self._titled[:, prompts] | self._titled[:, self._starts[episode]])
        return np.asarray(np.maximum(in_task, prominence[:, episode]))

    def _meaning(self, cosines: Floats, has_vector: Flags) -> dict[str, Floats]:
        """Text without a vector must not lose by it: a tool row takes the cosine before it, the rest a usual one."""
        owner = self.passages.episode
        latest = np.maximum.accumulate(np.arange(len(owner)) * has_vector)
        is_known = has_vector[latest] & (owner[latest] == owner)
        known = np.where(is_known, cosines[latest], cosines[has_vector].mean())
        best, is_embedded = self.episode_max(known), self.episode_max(has_vector) > 0
        # Like the words, the meaning of a question carries over to the passages that answer it.
        own, whose, nearby = cosines[has_vector], owner[has_vector], cosines[has_vector]
        for step in range(1, _PASSAGES_LOOKED_BACK + 1):
            np.maximum(nearby[step:], own[:-step], out=nearby[step:], where=whose[step:] == whose[:-step])
        with_earlier = np.where(is_known, nearby[has_vector.cumsum() - 1], known)
        of_episode = np.where(is_embedded, best, best[is_embedded].mean())[owner]
        if not self.is_prose.any():
            # Only documents have vectors then, and they say nothing of the commands in their episode.
            of_episode[~has_vector] = best.max()
        return {"meaning": (known + with_earlier) / 2, "episode_meaning": of_episode}

    def _in_context(self) -> Floats:
        """Prose looks back over prose, passing over the tool rows between; a tool row looks back over tool rows."""
        passages = self.passages
        context = self._titled.astype(np.float32)
        fades = np.append(weights.FADE ** np.arange(_PASSAGES_LOOKED_BACK + 1), 0).astype(np.float32)
        prose, tools = np.flatnonzero(self.is_prose), np.flatnonzero(~self.is_prose)
        for columns, numbers in ((prose, np.arange(len(prose))), (tools, passages.number[tools])):
            own, places = context[:, columns], numbers + (passages.episode[columns] << 30)
            spread = own.copy()
            for step in range(1, _PASSAGES_LOOKED_BACK + 1):
                closeness = fades.take(places[step:] - places[:-step], mode="clip")
                np.maximum(spread[:, step:], own[:, :-step] * closeness, out=spread[:, step:])
            context[:, columns] = spread
        return context.astype(np.float64)


def _with_plans_placed(passages: Passages, roles: frozenset[Role] | None) -> Passages:
    """A plan states its session's task as a prompt does, but whoever asks for the user alone wants what they typed."""
    genre = Genre.SECONDHAND if roles == frozenset(["user"]) else Genre.TURN
    return replace(passages, genre=np.where(passages.genre == Genre.HANDED_PLAN, genre, passages.genre))


def _rarity(counts: list[Counts], size: Counts) -> Floats:
    """Judged among the turns, since tool output repeats a few words endlessly. The root tempers the rarest."""
    prose, tools, files = np.array(counts, dtype=float).T
    share = np.where(prose > 0, (prose + 0.5) / (size.prose + 1), (tools + files + 0.5) / (sum(size) + 1))
    return np.asarray(np.sqrt(np.log(1 + 1 / np.maximum(share, 0.5 / (size.prose + 1)))))

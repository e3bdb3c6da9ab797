"""How well `sort` finds the first and the last mention of a topic, and what a true date in the query does.

python benchmarks/times.py DATA --coding-2 HOME --sets coding-2 [--work FOLDER]
"""

import asyncio
import random
import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from retrieval import indexed_haystacks
from session_recall import Config, Recall
from session_recall.text.language.english import EVERYDAY_STEMS, RECALL_WORDS, STOP_WORDS, stem, stems
from session_recall.text.tokens import tokenise

TRIES = 300
FEWEST_SESSIONS = 4
KEYWORDS, OPENING_CHARS, MOST_TURNS_OF_A_KEYWORD = (2, 3, 4, 5), 450, 400
ASKED_AS = {
    "keywords": {"oldest": "{topic}", "newest": "{topic}"},
    "a question": {"oldest": "when did {topic} first come up?", "newest": "where did we leave {topic}?"},
    "with a date": {"oldest": "{topic} since {day}", "newest": "{topic} before {day}"},
}
DATES = {"no date": ("", 0), "on": ("on {}", 0), "around": ("around {}", 1), "since": ("since {}", -3)}


class Turn(NamedTuple):
    id: int
    session: int
    at: float
    text: str


def is_telling(word: str) -> bool:
    return word not in STOP_WORDS and word not in RECALL_WORDS and stem(word) not in EVERYDAY_STEMS


def day_of(at: float, days_on: int = 0) -> datetime:
    return datetime.fromtimestamp(at).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days_on)


def topics(turns: list[Turn]) -> dict[str, list[Turn]]:
    """Return the pairs of words that stand side by side in several sessions, each with its turns."""
    found = defaultdict(list)
    for turn in turns:
        pairs = {pair for pair in pairwise(turn.text.split(" ")) if re.fullmatch("[a-z]+", "".join(pair))}
        for pair in pairs:
            if min(map(len, pair)) > 2 and all(map(is_telling, pair)):
                found[" ".join(pair)].append(turn)
    return {
        topic: its for topic, its in found.items() if len({each.session for each in its}) >= FEWEST_SESSIONS
    }


async def measure_order(recall: Recall, turns: list[Turn]) -> None:
    """The anchor is right if it is a turn with both words, and no turn that has them side by side beats it."""
    by_id, found = {each.id: each for each in turns}, topics(turns)
    chosen = random.Random(1).sample(sorted(found), min(TRIES, len(found)))
    for name, wordings in ASKED_AS.items():
        outcomes = []
        for topic, sort in ((topic, sort) for topic in chosen for sort in wordings):
            times, later = [each.at for each in found[topic]], 1 if sort == "oldest" else -1
            day = day_of(times[len(times) // 2], sort == "newest")
            start = later * day.timestamp() if "{day}" in wordings[sort] else -float("inf")
            edge = min(later * at for at in times if later * at >= start)
            query = wordings[sort].format(topic=topic, day=f"{day:%d %B %Y}")
            anchor = by_id.get((await recall.search(query, sort=sort)).results[0].match_message_id)
            held = stems(tokenise(anchor.text).decode().split()) if anchor else []
            is_said = set(stems(topic.split())) <= set(held)
            outcomes.append(is_said and start <= later * anchor.at <= edge)
        print(f"first or last mention, {name}: {mean(outcomes):.3f} of {len(outcomes)}")


async def measure_dates(recall: Recall, turns: list[Turn]) -> None:
    def words(text: str) -> list[str]:
        return list(dict.fromkeys(re.findall(r"(?<![\w./-])[a-z]{5,}(?![\w/-])", text)))

    chance, counts = random.Random(1), Counter(word for turn in turns for word in words(turn.text))
    rare = {
        turn: [word for word in words(turn.text[:OPENING_CHARS]) if counts[word] < MOST_TURNS_OF_A_KEYWORD]
        for turn in turns
    }
    usable = [turn for turn in turns if len(rare[turn]) >= max(KEYWORDS)]
    asked = {
        turn: " ".join(chance.sample(rare[turn], chance.choice(KEYWORDS)))
        for turn in chance.sample(usable, min(TRIES, len(usable)))
    }
    for name, (wording, days_off) in DATES.items():
        outcomes = Counter[tuple[bool, bool]]()
        for turn, keywords in asked.items():
            date = wording.format(f"{day_of(turn.at, days_off):%d %B %Y}")
            reply = await recall.search(f"{keywords} {date}")
            is_quoted = any(each.id == turn.id for result in reply.results for each in result.passages or ())
            outcomes[is_quoted, reply.retrieval.strength == "strong"] += 1
        print(
            f"{len(asked)} turns, {name}: {outcomes[True, True]} quoted and strong, {outcomes[True, False]} "
            f"quoted and marked less, {outcomes[False, True]} not quoted yet strong"
        )


async def measure(config: Config) -> None:
    with closing(sqlite3.connect(config.home / "archive.db")) as archive:
        rows = archive.execute("SELECT id, session, at, text FROM messages WHERE kind = 'turn' ORDER BY at")
        turns = [Turn(*row) for row in rows]
    async with Recall(config) as recall:
        await measure_order(recall, turns)
        await measure_dates(recall, turns)


if __name__ == "__main__":
    for _, config in indexed_haystacks(__doc__):
        asyncio.run(measure(config))

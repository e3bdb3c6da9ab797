"""How often a sentence from a long session, typed without quotes, anchors on a message that lacks it.

python benchmarks/remembered.py DATA --coding-2 HOME --sets coding-2 [--work FOLDER]
"""

import asyncio
import random
import re
import sqlite3
from contextlib import closing

from labelled import plain
from retrieval import indexed_haystacks
from session_recall import Config, Recall

TRIES = 300
LONG_SESSION = 300
SENTENCE_WORDS = range(8, 26)


def sentences(archive: sqlite3.Connection) -> list[str]:
    turns = archive.execute(
        "SELECT text FROM messages JOIN sessions ON key = session WHERE message_count >= ? AND kind = 'turn'",
        (LONG_SESSION,),
    )
    pieces = {piece.strip() for (text,) in turns for piece in re.split(r"(?<=[.!?])\s+|\n", text)}
    return sorted(
        each for each in pieces if len(each.split()) in SENTENCE_WORDS and re.fullmatch(r"[A-Z].*[.!?]", each)
    )


def without_words(sentence: str, count: int, chance: random.Random) -> str:
    words = sentence.split()
    for _ in range(count):
        words.pop(chance.randrange(1, len(words) - 1))
    return " ".join(words)


async def count_misses(config: Config) -> None:
    chance = random.Random(1)
    with closing(sqlite3.connect(config.home / "archive.db")) as archive:
        if len(candidates := sentences(archive)) < TRIES:
            return
        chosen = chance.sample(candidates, TRIES)
        async with Recall(config) as recall:
            for dropped in range(3):
                misses = 0
                for sentence in chosen:
                    reply = (await recall.search(without_words(sentence, dropped, chance))).to_dict()
                    anchor = next((each["match_message_id"] for each in reply.get("results", ())), None)
                    texts = archive.execute("SELECT text FROM messages WHERE id = ?", (anchor,))
                    if not any(plain(sentence) in plain(text) for (text,) in texts):
                        misses += 1
                print(f"{config.home.name}, {dropped} words dropped: {misses} of {TRIES} anchor elsewhere")


if __name__ == "__main__":
    for _, config in indexed_haystacks(__doc__):
        asyncio.run(count_misses(config))

"""How often a failed command's output, pasted as people copy it, finds a conversation that had it, and its event.

python benchmarks/pasted.py DATA --coding-2 HOME --sets coding-2 [--work FOLDER]
"""

import asyncio
import random
import re
import sqlite3
from collections import Counter
from collections.abc import Callable
from contextlib import closing

from retrieval import indexed_haystacks
from session_recall import Config, Recall

TRIES = 100
LINES, MOST_CHARS = range(5, 61), 6_000


def with_margin(margin: Callable[[int], str]) -> Callable[[str], str]:
    return lambda text: "\n".join(margin(number) + line for number, line in enumerate(text.split("\n")))


def moved(text: str) -> str:
    return re.sub(r"(\.[a-z]{1,3}[:(])(\d+)", lambda found: f"{found[1]}{int(found[2]) + 17}", text)


COPIES: dict[str, Callable[[str], str]] = {
    "as printed": str,
    "with other line numbers": moved,
    "in colour": lambda text: re.sub(r"(?i)\b(error|fail)\b", "\x1b[1;31m\\1\x1b[0m", text) + "\x1b[0m",
    "from a CI log": with_margin(lambda number: f"test\tRun checks\t2026-04-11T09:14:{number:02}.5180913Z "),
    "from a container's log": with_margin(lambda _: "api-1  | "),
    "under a shell's prompt": lambda text: f"dev@laptop:~/src/app$ make check\n{text}",
    "with a remark": lambda text: f"{text}\n\nThis is back since the upgrade. How did we fix it?",
}


def outputs(archive: sqlite3.Connection) -> list[str]:
    failed = archive.execute(
        "SELECT m.text FROM events e JOIN messages m ON m.id = e.message WHERE e.kind = 'error'"
    )
    texts = {re.sub(r"^Exit code \d+\n", "", text).strip() for (text,) in failed}
    return sorted(each for each in texts if each.count("\n") + 1 in LINES and len(each) <= MOST_CHARS)


def sessions_with(archive: sqlite3.Connection, text: str) -> set[str]:
    """Return every session of the conversations that have all of the text."""
    found = archive.execute(
        "SELECT id FROM sessions WHERE conversation IN "
        "(SELECT conversation FROM messages JOIN sessions ON key = session WHERE instr(text, ?))",
        (text,),
    )
    return {session for (session,) in found}


async def count_finds(config: Config) -> None:
    with closing(sqlite3.connect(config.home / "archive.db")) as archive:
        if len(candidates := outputs(archive)) < TRIES:
            return
        right = {text: sessions_with(archive, text) for text in random.Random(1).sample(candidates, TRIES)}
    async with Recall(config) as recall:
        for name, copied in COPIES.items():
            counts = Counter(first=0, strong=0, event=0)
            for text, sessions in right.items():
                reply = (await recall.search(copied(text))).to_dict()
                if (top := next(iter(reply.get("results", ())), {})).get("session_id") in sessions:
                    counts.update(
                        first=1, strong=reply["retrieval"]["strength"] == "strong", event="event" in top
                    )
            print(f"{config.home.name}, {name}, of {TRIES}: {dict(counts)}")


if __name__ == "__main__":
    for _, config in indexed_haystacks(__doc__):
        asyncio.run(count_finds(config))

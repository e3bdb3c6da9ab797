"""Search and strength in eleven languages, on histories as small as a new user's.

python benchmarks/languages.py

Each line of languages.jsonl is a question and the chat that answers it, which an absent topic lacks.
The chats and questions are model-written.
"""

import asyncio
import json
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from session_recall import Config, Recall
from session_recall.config import SemanticSettings

FORMS = ("keywords", "question")
OUTCOMES = ("right", "wrong", "absent")
STRENGTHS = ("strong", "weak", "none")

Tally = Counter[tuple[str, str, str]]
"""Replies by form, outcome and strength."""


def write_chats(cases: list[dict[str, Any]], path: Path) -> None:
    with path.open("w") as file:
        for number, case in enumerate(cases):
            turns = zip(("user", "assistant"), case["turns"], strict=False)
            if messages := [{"role": role, "content": text} for role, text in turns]:
                print(json.dumps({"id": f"chat-{number}", "messages": messages}), file=file)


async def measure(cases: list[dict[str, Any]], folder: Path) -> Tally:
    tally: Tally = Counter()
    write_chats(cases, folder / "chats.jsonl")
    config = Config(home=folder / "data", discover=False, semantic=SemanticSettings(enabled=False))
    async with Recall(config) as recall:
        await recall.add(folder / "chats.jsonl")
        for number, case in enumerate(cases):
            for form in FORMS:
                reply = (await recall.search(case[form])).to_dict()
                is_right = [each["session_id"] for each in reply["results"][:1]] == [f"chat-{number}"]
                outcome = "right" if is_right else "wrong" if case["turns"] else "absent"
                tally[form, outcome, reply["retrieval"]["strength"]] += 1
    return tally


def report(name: str, tally: Tally) -> None:
    for form in FORMS:
        cells = ("/".join(str(tally[form, outcome, each]) for each in STRENGTHS) for outcome in OUTCOMES)
        print(f"{name:14}{form:10}" + "".join(f"{cell:>12}" for cell in cells))


def main() -> None:
    histories, total = defaultdict(list), Tally()
    for line in Path(__file__).with_suffix(".jsonl").read_bytes().splitlines():
        histories[(case := json.loads(line))["history"]].append(case)
    print(f"{'/'.join(STRENGTHS):24}" + "".join(f"{outcome:>12}" for outcome in OUTCOMES))
    for name, cases in histories.items():
        with tempfile.TemporaryDirectory() as scratch:
            report(name, tally := asyncio.run(measure(cases, Path(scratch))))
        total += tally
    report("all", total)


if __name__ == "__main__":
    main()

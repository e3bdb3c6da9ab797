"""Search and strength in eleven languages, on histories as small as a new user's.

python benchmarks/languages.py [--model NAME]

Each line of languages.jsonl is a question and the chat that answers it, which an absent topic lacks.
The chats and questions are model-written. Each history has a twin in English, so they are also asked across languages.
"""

import argparse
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

Cases = list[dict[str, Any]]
Tally = Counter[tuple[str, str, str]]
"""Replies by form, outcome and strength."""


def write_chats(cases: Cases, path: Path) -> None:
    with path.open("w") as file:
        for number, case in enumerate(cases):
            turns = zip(("user", "assistant"), case["turns"], strict=False)
            if messages := [{"role": role, "content": text} for role, text in turns]:
                print(json.dumps({"id": f"chat-{number}", "messages": messages}), file=file)


async def measure(chats: Cases, questions: Cases, model: str | None) -> Tally:
    """The two lists are the same cases, perhaps in two languages."""
    tally: Tally = Counter()
    semantic = SemanticSettings(model=model) if model else SemanticSettings(enabled=False)
    with tempfile.TemporaryDirectory() as scratch:
        write_chats(chats, file := Path(scratch, "chats.jsonl"))
        async with Recall(Config(home=Path(scratch, "data"), discover=False, semantic=semantic)) as recall:
            await recall.add(file)
            if model and not await recall.embed():
                raise SystemExit((await recall.status()).semantic)
            for number, case in enumerate(questions):
                for form in FORMS:
                    reply = (await recall.search(case[form])).to_dict()
                    is_right = [each["session_id"] for each in reply["results"][:1]] == [f"chat-{number}"]
                    outcome = "right" if is_right else "wrong" if case["turns"] else "absent"
                    tally[form, outcome, reply["retrieval"]["strength"]] += 1
    return tally


def report(name: str, tally: Tally) -> None:
    for form in FORMS:
        cells = ("/".join(str(tally[form, outcome, each]) for each in STRENGTHS) for outcome in OUTCOMES)
        print(f"{name:20}{form:10}" + "".join(f"{cell:>12}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="search by meaning too, with this model")
    model, histories = parser.parse_args().model, defaultdict[str, Cases](list)
    for line in Path(__file__).with_suffix(".jsonl").read_bytes().splitlines():
        histories[(case := json.loads(line))["history"]].append(case)
    print(f"{'/'.join(STRENGTHS):30}" + "".join(f"{outcome:>12}" for outcome in OUTCOMES))
    totals = defaultdict[str, Tally](Counter)
    for name, cases in histories.items():
        report(name, tally := asyncio.run(measure(cases, cases, model)))
        totals["all"] += tally
        if (english := histories[f"{name.partition('-')[0]}-en"]) is not cases:
            totals["asked in English"] += asyncio.run(measure(cases, english, model))
            totals["said in English"] += asyncio.run(measure(english, cases, model))
    for name, tally in totals.items():
        report(name, tally)


if __name__ == "__main__":
    main()

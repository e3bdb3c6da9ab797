"""*Answered*, for the query with `also`, when the call has more arguments than those.

python benchmarks/arguments.py DATA --coding-2 HOME --sets coding-2 [--work FOLDER]
"""

import argparse
import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import labelled
from labelled import Question, plain
from retrieval import build
from session_recall import Recall

ADDED: dict[str, Callable[[Question], dict[str, Any]]] = {
    "nothing": lambda _: {},
    "limit: 10": lambda _: {"limit": 10},
    "sort: newest": lambda _: {"sort": "newest"},
    "mode: guided": lambda _: {"mode": "guided"},
    "a right session, fast": lambda each: {"session_id": next(iter(each.evidence)), "mode": "fast"},
    "a right session, guided": lambda each: {"session_id": next(iter(each.evidence))},
    "the first word quoted": lambda each: {"query": '"{}"{}{}'.format(*each.text.partition(" "))},
}


async def is_answered(recall: Recall, question: Question, added: dict[str, Any]) -> bool:
    reply = (await recall.call({"query": question.text, "also": question.also, **added})).to_dict()
    text = plain(" | ".join(labelled.strings(reply.get("results") or reply.get("windows") or [])))
    return any(key in text for key in question.keys)


async def measure(options: argparse.Namespace, work: Path) -> None:
    for haystack in labelled.chosen(options):
        async with Recall(await build(haystack, work, semantic=options.semantic)) as recall:
            for name, questions in haystack.questions.items():
                asked = [each for each in questions if each.keys and each.also]
                for label, added in ADDED.items() if asked else ():
                    answered = [await is_answered(recall, each, added(each)) for each in asked]
                    print(f"{name:28}{label:26}{sum(answered) / len(asked):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    labelled.add_arguments(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(options, options.work or Path(scratch)))


if __name__ == "__main__":
    main()

"""What it does to a search that the caller works in a project: the one that has the answer, or another.

python benchmarks/projects.py DATA --coding-2 HOME --sets coding-2 [--work FOLDER]
"""

import argparse
import asyncio
import json
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import labelled
from arguments import is_answered, reply_to
from labelled import Question
from retrieval import build
from session_recall import Caller, Recall
from session_recall.text.paths import project_name

# Model-written, and such as could be asked of any project.
EVERYDAY = Path(__file__).with_name("everyday_questions.jsonl")


def is_of(folder: str, reply: dict[str, Any]) -> bool:
    return project_name(reply["results"][0].get("project", "")) == project_name(folder)


def is_silently_strong(reply: dict[str, Any]) -> bool:
    retrieval = reply["retrieval"]
    return retrieval["strength"] == "strong" and "another project" not in retrieval.get("hint", "")


async def measure_everyday(recall: Recall, folder: str) -> None:
    """Only those count of which the project has a full match."""
    rows = [json.loads(line) for line in EVERYDAY.read_text().splitlines()]
    for name, calls in {
        "question": [{"query": row["question"]} for row in rows],
        "query": [{"query": row["query"]} for row in rows],
        "query + also": [{"query": row["query"], "also": [row["question"]]} for row in rows],
    }.items():
        counts = Counter[str]()
        for call in calls:
            own = (await recall.call({**call, "project": folder})).to_dict()["results"]
            if own and own[0]["match"] != "partial":
                counts["asked"] += 1
                for label, caller in (("nowhere", None), ("there", Caller(folder=folder))):
                    reply = (await recall.call(call, caller=caller)).to_dict()
                    counts[f"{label}: its own first"] += is_of(folder, reply)
                    counts[f"{label}: another's, strong, unsaid"] += not is_of(
                        folder, reply
                    ) and is_silently_strong(reply)
        print(f"{project_name(folder):22}{name:14}{dict(counts)}")


async def measure_labelled(
    recall: Recall, questions: list[Question], folders: dict[str, str], usual: list[str]
) -> str:
    """Return *answered* when asked from no project, from that of the answer, and from another."""
    counts = Counter[str]()
    for each in questions:
        own = folders[next(iter(each.evidence))]
        other = next(folder for folder in usual if project_name(folder) != project_name(own))
        for label, folder in (("nowhere", None), ("its project", own), ("another", other)):
            counts[label] += is_answered(each, await reply_to(recall, each, {}, Caller(folder=folder)))
    return ", ".join(f"{label} {count / len(questions):.3f}" for label, count in counts.items())


async def measure(options: argparse.Namespace, work: Path) -> None:
    for haystack in labelled.chosen(options):
        config = await build(haystack, work, options.semantic)
        with closing(sqlite3.connect(config.home / "archive.db")) as archive:
            folders = dict(archive.execute("SELECT id, project FROM sessions WHERE project NOTNULL"))
        # Of each project, the checkout with the most sessions.
        by_use = [folder for folder, _ in Counter(folders.values()).most_common()]
        usual = list({project_name(folder): folder for folder in reversed(by_use)}.values())
        usual = sorted(usual, key=by_use.index)[:2]
        async with Recall(config) as recall:
            for folder in usual:
                await measure_everyday(recall, folder)
            for name, questions in haystack.questions.items():
                if keyed := [each for each in questions if each.keys]:
                    print(f"{name:38}{await measure_labelled(recall, keyed, folders, usual)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    labelled.add_arguments(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(options, options.work or Path(scratch)))


if __name__ == "__main__":
    main()

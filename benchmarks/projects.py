"""What it does to a search that the caller works in a project: the one that has the answer, or another.

python benchmarks/projects.py DATA --coding-2 HOME --sets coding-2 [--work FOLDER]
"""

import asyncio
import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from arguments import is_answered, reply_to
from labelled import Haystack, Question
from retrieval import indexed_haystacks
from session_recall import Caller, Config, Recall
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
                    is_own = is_of(folder, reply)
                    counts[f"{label}: its own first"] += is_own
                    counts[f"{label}: another's, strong, unsaid"] += not is_own and is_silently_strong(reply)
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


async def measure(haystack: Haystack, config: Config) -> None:
    with closing(sqlite3.connect(config.home / "archive.db")) as archive:
        folders = dict(archive.execute("SELECT id, project FROM sessions WHERE project NOTNULL"))
    # Of each project, the checkout with the most sessions.
    busiest: dict[str, str] = {}
    for folder, _ in Counter(folders.values()).most_common():
        busiest.setdefault(project_name(folder), folder)
    usual = list(busiest.values())[:2]
    async with Recall(config) as recall:
        for folder in usual:
            await measure_everyday(recall, folder)
        for name, questions in haystack.questions.items():
            if keyed := [each for each in questions if each.keys]:
                print(f"{name:38}{await measure_labelled(recall, keyed, folders, usual)}")


if __name__ == "__main__":
    for haystack, config in indexed_haystacks(__doc__):
        asyncio.run(measure(haystack, config))

"""Retrieval quality through the real ingest and search, beside a plain FTS5 baseline and another release.

python benchmarks/retrieval.py DATA --coding-2 HOME [--against COMMAND] [--sets coding locomo] [--semantic]
"""

import argparse
import asyncio
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

from rich.console import Console
from rich.table import Table

import labelled
from baseline import Baseline
from labelled import Haystack, Question, plain
from session_recall import Config, Recall
from session_recall.config import SemanticSettings

DEPTH = 10
BASELINE_CHARS = 6_000

Tool = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]


@dataclass
class Answer:
    question: Question
    sessions: list[str]
    text: str = ""
    """All that the first reply's results say."""
    chars: int = 0
    anchor_at: float | None = None
    window_times: Sequence[float] | None = None
    is_strong: bool | None = None
    quoted: Sequence[tuple[str, float]] = ()
    """The session and time of each message of which the first reply quotes a part."""

    @property
    def evidence_quoted(self) -> list[bool]:
        """For each labelled message."""
        return [
            any(its == session and _is_same_time(at, labelled) for its, at in self.quoted)
            for session, times in self.question.evidence.items()
            for labelled in times
        ]

    @property
    def rank(self) -> float:
        return next(
            (n for n, session in enumerate(self.sessions, 1) if session in self.question.evidence),
            float("inf"),
        )

    @property
    def evidence_times(self) -> list[float]:
        """The labelled messages of the first session, if it is a right one."""
        return self.question.evidence[self.sessions[0]] if self.rank == 1 else []

    def shows_evidence(self, times: Sequence[float | None]) -> bool:
        return any(at and _is_same_time(at, labelled) for at in times for labelled in self.evidence_times)


def _is_same_time(one: float, other: float) -> bool:
    return abs(one - other) < 0.002


def _answerable(answer: Answer) -> bool:
    return bool(answer.question.evidence)


# By name: which answers count, and what each scores.
MEASURES: dict[str, tuple[Callable[[Answer], object], Callable[[Answer], float]]] = {
    "answered": (lambda a: a.question.keys, lambda a: any(key in plain(a.text) for key in a.question.keys)),
    "quoted": (lambda a: a.evidence_quoted, lambda a: any(a.evidence_quoted)),
    "all quoted": (lambda a: a.evidence_quoted, lambda a: all(a.evidence_quoted)),
    "hit@1": (_answerable, lambda a: a.rank <= 1),
    "hit@3": (_answerable, lambda a: a.rank <= 3),
    "hit@5": (_answerable, lambda a: a.rank <= 5),
    "all@5": (_answerable, lambda a: a.question.evidence.keys() <= set(a.sessions[:5])),
    "anchor": (lambda a: a.evidence_times, lambda a: a.shows_evidence([a.anchor_at])),
    "in window": (
        lambda a: a.evidence_times and a.window_times,
        lambda a: a.shows_evidence(a.window_times or ()),
    ),
    "strong right": (
        lambda a: a.is_strong and (_answerable(a) or a.question.is_foreign),
        lambda a: a.rank == 1,
    ),
    "right flagged": (lambda a: a.rank == 1 and a.is_strong is not None, lambda a: not a.is_strong),
    "absent flagged": (
        lambda a: a.question.is_foreign and a.is_strong is not None,
        lambda a: not a.is_strong,
    ),
}


async def ask(tool: Tool, archive: sqlite3.Connection, question: Question, max_chars: int | None) -> Answer:
    """The default reply decides all but the ranks past the first, which come from a longer one."""
    arguments = {"query": question.text, "mode": "fast"} | ({"also": question.also} if question.also else {})
    reply = await tool({**arguments, "max_chars": max_chars})
    if not (results := reply.get("results")):
        return Answer(question, [], is_strong=False)
    deeper = (await tool({**arguments, "limit": DEPTH, "max_chars": 20_000}))["results"]
    # An episode that is a result of its own uses up a rank, as it does for the caller.
    first, sessions = results[0]["session_id"], [result["session_id"] for result in deeper]
    if first in sessions:
        sessions.remove(first)
    answer = Answer(question, [first, *sessions], " | ".join(labelled.strings(results)))
    answer.chars = len(json.dumps(reply, ensure_ascii=False, separators=(",", ":")))
    answer.is_strong = reply["retrieval"]["strength"] == "strong"
    answer.quoted = [
        _locate(archive, each["id"]) for result in results for each in result.get("passages", ())
    ]
    if answer.evidence_times:
        anchor = results[0]["match_message_id"]
        (window,) = (await tool({"around_message_id": anchor}))["windows"]
        answer.anchor_at = _locate(archive, anchor)[1]
        answer.window_times = [_locate(archive, turn["id"])[1] for turn in window["messages"]]
    return answer


def ask_baseline(baseline: Baseline, archive: sqlite3.Connection, question: Question) -> Answer:
    query = " ".join([question.text, *question.also])
    found = [_locate(archive, message) for message in baseline.search(query)]
    sessions = list(dict.fromkeys(session for session, _ in found))[:DEPTH]
    snippets = baseline.reply(query, BASELINE_CHARS)
    text = "\n".join(snippets)
    return Answer(
        question, sessions, text, len(text), found[0][1] if found else None, quoted=found[: len(snippets)]
    )


def _locate(archive: sqlite3.Connection, message: int) -> tuple[str, float]:
    query = "SELECT s.id, at FROM messages m JOIN sessions s ON key = session WHERE m.id = ?"
    session, at = archive.execute(query, (message,)).fetchone()
    return session, at


async def build(haystack: Haystack, work: Path, semantic: bool) -> Config:
    """Index the haystack, unless an earlier run left it in `work`."""
    home, files = work / haystack.name, work / haystack.name / "transcripts"
    config = Config(home=home, discover=False, semantic=SemanticSettings(enabled=semantic))
    async with Recall(config) as recall:
        if not (home / "baseline.db").exists():
            shutil.rmtree(files, ignore_errors=True)
            files.mkdir()
            haystack.write(files)
            await recall.add(files)
            with closing(sqlite3.connect(home / "archive.db")) as archive:
                prose = archive.execute("SELECT id, text FROM messages WHERE role != 'tool'")
                Baseline(home / "baseline.db").insert(prose)
        if semantic and not await recall.embed():
            raise SystemExit((await recall.status()).semantic)
    return config


def indexed_haystacks(description: str) -> Iterator[tuple[Haystack, Config]]:
    """Index the haystacks that the command line chooses, and yield each with the settings that open it."""
    parser = argparse.ArgumentParser(description=description)
    labelled.add_arguments(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for haystack in labelled.chosen(options):
            yield haystack, asyncio.run(build(haystack, options.work or Path(scratch), options.semantic))


async def ask_release(command: str, haystack: Haystack, home: Path) -> dict[str, list[Answer]]:
    """Another release gets its own archive and is asked over stdio, by words and without `also`."""
    from processes import Server

    data = home / "other-release"
    settings = {"HOME": str(data), "DISCOVER": "false", "SEMANTIC": "false"}
    environment = {f"SESSION_RECALL_{name}": value for name, value in settings.items()}
    environment |= {"HOME": str(data), "PATH": os.environ["PATH"]}
    subprocess.run([command, "add", home / "transcripts"], env=environment, check=True, capture_output=True)
    with (
        Server([command, "serve"], environment) as server,
        closing(sqlite3.connect(data / "archive.db")) as archive,
    ):
        server.wait_until_indexed()

        async def tool(arguments: dict[str, Any]) -> dict[str, Any]:
            return server.search(**arguments)

        return {
            name: [await ask(tool, archive, each, None) for each in questions]
            for name, questions in haystack.questions.items()
            if not questions[0].also
        }


async def run(options: argparse.Namespace, work: Path) -> dict[tuple[str, str], list[Answer]]:
    answers: dict[tuple[str, str], list[Answer]] = defaultdict(list)
    for haystack in labelled.chosen(options):
        config = await build(haystack, work, options.semantic)
        baseline = Baseline(config.home / "baseline.db")
        released = await ask_release(options.against, haystack, config.home) if options.against else {}
        with closing(sqlite3.connect(config.home / "archive.db")) as archive, closing(baseline.db):
            async with Recall(config) as recall:

                async def tool(arguments: dict[str, Any], recall: Recall = recall) -> dict[str, Any]:
                    return (await recall.call(arguments)).to_dict()

                for name, questions in haystack.questions.items():
                    answers[name, "baseline"] += [ask_baseline(baseline, archive, each) for each in questions]
                    if name in released:
                        answers[name, "other release"] += released[name]
                    answers[name, "product"] += [
                        await ask(tool, archive, each, options.max_chars) for each in questions
                    ]
    return answers


def figures(answers: list[Answer]) -> list[str]:
    sizes = [answer.chars for answer in answers if answer.chars and _answerable(answer)]
    columns = [str(sum(map(_answerable, answers))), f"{median(sizes):,.0f}" if sizes else ""]
    for counts, score in MEASURES.values():
        scores = [score(answer) for answer in answers if counts(answer)]
        columns.append(f"{mean(scores):.3f}" if scores else "")
    return columns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    labelled.add_arguments(parser)
    parser.add_argument("--against", metavar="COMMAND", help="the session-recall command of another release")
    parser.add_argument("--max-chars", type=int, help="the product's reply budget, instead of its default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = asyncio.run(run(options, (options.work or Path(scratch)).absolute()))
    table = Table("set", "search", "n", "chars", *MEASURES, box=None)
    for (title, system), answers in results.items():
        table.add_row(title, system, *figures(answers))
    for (title, system), answers in results.items():
        for category in sorted({each.question.category for each in answers if system == "product"}):
            chosen = [each for each in answers if each.question.category == category]
            table.add_row(f"  {title}: {category}", system, *figures(chosen))
    Console(width=220).print(table)


if __name__ == "__main__":
    main()

"""Retrieval quality through the real ingest and search, beside a plain FTS5 baseline.

python benchmarks/retrieval.py DATA [--sets coding locomo] [--semantic] [--first N] [--work FOLDER]
"""

import argparse
import asyncio
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from rich.console import Console
from rich.table import Table

from baseline import Baseline
from labelled import SETS, Haystack, Question
from session_recall import Config, GuidedReply, Recall, SearchReply
from session_recall.config import SemanticSettings

DEPTH = 10


@dataclass
class Answer:
    question: Question
    sessions: list[str]
    anchor_at: float | None = None
    window_times: Sequence[float] | None = None
    is_strong: bool | None = None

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
        return any(at and abs(at - labelled) < 0.002 for at in times for labelled in self.evidence_times)


def _answerable(answer: Answer) -> bool:
    return bool(answer.question.evidence)


# By name: which answers count, and what each scores.
MEASURES: dict[str, tuple[Callable[[Answer], object], Callable[[Answer], float]]] = {
    "hit@1": (_answerable, lambda a: a.rank <= 1),
    "hit@3": (_answerable, lambda a: a.rank <= 3),
    "hit@5": (_answerable, lambda a: a.rank <= 5),
    "all@5": (_answerable, lambda a: a.question.evidence.keys() <= set(a.sessions[:5])),
    "MRR": (_answerable, lambda a: 1 / a.rank),
    "anchor": (lambda a: a.evidence_times, lambda a: a.shows_evidence([a.anchor_at])),
    "in window": (
        lambda a: a.evidence_times and a.window_times,
        lambda a: a.shows_evidence(a.window_times or ()),
    ),
    "absent flagged": (
        lambda a: a.question.is_foreign and a.is_strong is not None,
        lambda a: not a.is_strong,
    ),
    "right flagged": (lambda a: a.rank == 1 and a.is_strong is not None, lambda a: not a.is_strong),
}


async def ask(recall: Recall, archive: sqlite3.Connection, question: Question) -> Answer:
    reply = await recall.search(question.text, mode="fast", limit=DEPTH, max_chars=130_000)
    if not isinstance(reply, SearchReply) or not reply.results:
        return Answer(question, [], is_strong=False)
    # An episode that takes a second slot uses up a rank, as it does for the caller.
    answer = Answer(question, [result.session_id for result in reply.results])
    answer.is_strong = reply.retrieval.strength == "strong"
    if answer.evidence_times:
        anchor = reply.results[0].match_message_id
        guided = await recall.search(around_message_id=anchor)
        assert isinstance(guided, GuidedReply)
        answer.anchor_at = _locate(archive, anchor)[1]
        answer.window_times = [_locate(archive, turn.id)[1] for turn in guided.windows[0].messages or ()]
    return answer


def ask_baseline(baseline: Baseline, archive: sqlite3.Connection, question: Question) -> Answer:
    found = [_locate(archive, message) for message in baseline.search(question.text)]
    sessions = list(dict.fromkeys(session for session, _ in found))[:DEPTH]
    return Answer(question, sessions, found[0][1] if found else None)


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


async def run(haystacks: list[Haystack], work: Path, semantic: bool) -> dict[tuple[str, str], list[Answer]]:
    answers: dict[tuple[str, str], list[Answer]] = defaultdict(list)
    for haystack in haystacks:
        config = await build(haystack, work, semantic)
        baseline = Baseline(config.home / "baseline.db")
        with closing(sqlite3.connect(config.home / "archive.db")) as archive, closing(baseline.db):
            async with Recall(config) as recall:
                for name, questions in haystack.questions.items():
                    answers[name, "baseline"] += [ask_baseline(baseline, archive, each) for each in questions]
                    answers[name, "product"] += [await ask(recall, archive, each) for each in questions]
    return answers


def figures(answers: list[Answer]) -> list[str]:
    columns = [str(sum(map(_answerable, answers)))]
    for counts, score in MEASURES.values():
        scores = [score(answer) for answer in answers if counts(answer)]
        columns.append(f"{mean(scores):.3f}" if scores else "")
    return columns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with coding/, longmemeval/ and locomo/")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--semantic", action="store_true", help="search by meaning too; embedding takes long")
    parser.add_argument("--first", type=int, help="use only this many haystacks of each set")
    parser.add_argument("--work", type=Path, help="keep the archives here, and reuse them")
    options = parser.parse_args()
    table = Table("set", "search", "n", *MEASURES, box=None)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.sets:
            results = asyncio.run(
                run(
                    SETS[name](options.data)[: options.first], options.work or Path(scratch), options.semantic
                )
            )
            for (title, system), answers in results.items():
                table.add_row(title, system, *figures(answers))
            for (title, system), answers in results.items():
                for category in sorted({each.question.category for each in answers if system == "product"}):
                    chosen = [each for each in answers if each.question.category == category]
                    table.add_row(f"  {title}: {category}", system, *figures(chosen))
    Console(width=170).print(table)


if __name__ == "__main__":
    main()

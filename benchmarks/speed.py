"""Speed, memory and size, each beside a baseline measured in the same run.

python benchmarks/speed.py DATA [--corpora pooled tenfold coding] [--semantic] [--work FOLDER]
"""

import argparse
import asyncio
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import corpus
import labelled
from baseline import Baseline
from processes import Server, cpu_seconds, megabytes
from session_recall import Config, Recall

COMMAND = [sys.executable, "-m", "session_recall"]
BARE_SERVER = "from mcp.server.mcpserver import MCPServer; MCPServer('bare', log_level='WARNING').run()"
COMMON_WORDS = ["time", "help", "use", "make", "new", "like", "good", "work", "way", "need", "get", "also"]
IDLE_SECONDS = 90


def report(name: str, value: float, unit: str, against: float | None = None, of: str = "") -> None:
    ratio = f"{value / against:8.3f} x {of}" if against else ""
    print(f"  {name:44}{value:10.2f} {unit:6}{ratio}", flush=True)


def timed(jobs: Iterable[Callable[[], object]]) -> tuple[float, float]:
    """The median and the 95th percentile, in milliseconds."""
    times = []
    for job in jobs:
        started = time.perf_counter()
        job()
        times.append(1000 * (time.perf_counter() - started))
    return float(np.median(times)), float(np.percentile(times, 95))


@dataclass
class Trial:
    home: Path
    questions: list[str]
    also: list[list[str]]

    @property
    def projects(self) -> Path:
        return self.home / ".claude" / "projects"

    @property
    def data(self) -> Path:
        return self.home / "data"

    def environment(self, **settings: str) -> dict[str, str]:
        """A scratch HOME, and none of the variables that could name real history."""
        kept = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_", "PATH"))}
        own = {"HOME": str(self.data), "SEMANTIC": "false", "DISCOVER": "true", **settings}
        return {
            **kept,
            "HOME": str(self.home),
            **{f"SESSION_RECALL_{name}": value for name, value in own.items()},
        }

    def serve(self, **settings: str) -> Server:
        return Server([*COMMAND, "serve"], self.environment(**settings))

    def ask_all(self, server: Server, **filters: str) -> tuple[float, float]:
        return timed(partial(server.search, query=question, **filters) for question in self.questions)

    def query(self, sql: str) -> Any:
        with closing(sqlite3.connect(self.data / "archive.db")) as archive:
            return archive.execute(sql).fetchone()


def fill_baseline(trial: Trial) -> tuple[Baseline, float]:
    """Only the inserts are timed: the text is already parsed. Tool text has a table of its own."""
    seconds, tables = 0.0, []
    with closing(sqlite3.connect(trial.data / "archive.db")) as archive:
        for is_tool in (False, True):
            tables.append(Baseline(trial.data / f"baseline-{is_tool}.db"))
            rows = archive.execute("SELECT id, text FROM messages WHERE (role = 'tool') = ?", (is_tool,))
            while chunk := rows.fetchmany(200_000):
                seconds += timed([partial(tables[-1].insert, chunk)])[0] / 1000
    return tables[0], seconds


def measure_syncs(trial: Trial) -> Baseline:
    started, peak = time.perf_counter(), 0.0
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*COMMAND, "sync"], env=trial.environment(), stdout=quiet, stderr=quiet) as sync:
        while sync.poll() is None:
            peak = max(peak, sum(megabytes(sync.pid)))
            time.sleep(0.1)
    first = time.perf_counter() - started
    baseline, insert = fill_baseline(trial)
    messages, text = trial.query("SELECT count(*), sum(length(CAST(text AS BLOB))) FROM messages")
    print(f"  {messages:,} messages, {text / 1e6:,.0f} MB of text")
    report("first sync, whole command", first, "s", insert, f"the baseline's insert ({insert:.1f} s)")
    report("  peak memory, all processes", peak, "MB")
    report("archive", (trial.data / "archive.db").stat().st_size / 1e6, "MB", text / 1e6, "its text")

    async def sync_again() -> None:
        async with Recall(Config(home=trial.data)) as recall:
            await recall.sync()

    os.environ.clear()
    os.environ.update(trial.environment())
    unchanged = timed([lambda: asyncio.run(sync_again())] * 3)[0] / 1000
    report("sync with nothing changed, in process", unchanged, "s", first, "the first")
    return baseline


def measure_start(trial: Trial) -> None:
    ours, bare = [], []
    for _ in range(5):
        with trial.serve() as server:
            ours.append(server.start_seconds)
        with Server([sys.executable, "-c", BARE_SERVER], trial.environment()) as server:
            bare.append(server.start_seconds)
    report("spawn to tools/list", median(ours), "s", median(bare), "a bare server")


def measure_calls(
    trial: Trial, server: Server, baseline: Baseline, normal_p95: float | None
) -> tuple[float, float]:
    plain = timed(partial(baseline.search, question) for question in trial.questions)
    p50, p95 = trial.ask_all(server)
    report("fast p50", p50, "ms", plain[0], f"the baseline ({plain[0]:.1f} ms)")
    report("fast p95", p95, "ms", plain[1], f"the baseline ({plain[1]:.1f} ms)")
    if trial.also:
        asked = zip(trial.questions, trial.also, strict=True)
        with_also = timed(partial(server.search, query=question, also=also) for question, also in asked)
        report("fast p50 with two `also`", with_also[0], "ms", plain[0], "the baseline")
        report("fast p95 with two `also`", with_also[1], "ms", plain[1], "the baseline")
    if normal_p95:
        report("fast p95", p95, "ms", normal_p95, "our p95 at normal size")
    middle = "FROM sessions ORDER BY started_at LIMIT 1 OFFSET (SELECT count(*) / 2 FROM sessions)"
    project, at = trial.query(f"SELECT project, started_at {middle}")
    day = datetime.fromtimestamp(at).date()
    for name, (_, slowest) in {
        "one very common word": timed(partial(server.search, query=word) for word in COMMON_WORDS),
        "one day": trial.ask_all(server, after=str(day), before=str(day + timedelta(days=1))),
        "one project": trial.ask_all(server, project=project),
    }.items():
        report(f"fast p95, {name}", slowest, "ms", normal_p95 or p95, "our p95 at normal size")
    (last,) = trial.query("SELECT max(id) FROM messages")
    guided = timed(partial(server.search, around_message_id=n) for n in range(1, last, last // 200))
    report("guided p50", guided[0], "ms", p50, "fast")
    report("browse p50", timed(partial(server.search, offset=n) for n in range(50))[0], "ms", p50, "fast")
    own, *workers = megabytes(server.process.pid)
    report("server memory", own, "MB")
    report("  its watcher", sum(workers), "MB")
    return p50, p95


def measure_appends(trial: Trial, server: Server) -> None:
    session, now = str(uuid.uuid4()), datetime.now(UTC)
    file = next(trial.projects.iterdir()) / f"{session}.jsonl"

    def append(filler: int) -> None:
        word = uuid.uuid4().hex
        texts = [f"Step {n} of the long job is done." for n in range(filler)] + [word]
        with file.open("a") as transcript:
            transcript.writelines(corpus.line(session, "live", "assistant", text, now) for text in texts)
        while not server.search(query=word)["results"]:
            time.sleep(0.02)

    for length in (10, 20_000):
        append(length)
        report(f"append searchable, session of {length:,}", timed([partial(append, 0)] * 7)[0], "ms")
    (last,) = trial.query("SELECT max(id) FROM messages")
    guided = timed(partial(server.search, around_message_id=last - n) for n in range(0, 20_000, 200))
    report("guided p50 in that session", guided[0], "ms")
    time.sleep(5)
    before = cpu_seconds(server.process.pid)
    time.sleep(IDLE_SECONDS)
    report("idle", 100 * (cpu_seconds(server.process.pid) - before) / IDLE_SECONDS, "% core")
    file.unlink()


def measure_search_during_sync(trial: Trial, quiet_p95: float) -> None:
    def while_indexing(server: Server) -> Iterable[Callable[[], object]]:
        while "indexing" in server.search(mode="browse"):
            yield partial(server.search, query=next(questions))
            time.sleep(0.05)

    questions = iter(trial.questions * 100)
    with trial.serve(HOME=str(trial.data / "again")) as server:
        report(
            "fast p95 during a first sync", timed(while_indexing(server))[1], "ms", quiet_p95, "when quiet"
        )


def measure_semantic(trial: Trial, lexical_p50: float) -> None:
    environment = trial.environment(SEMANTIC="true")
    backfill = partial(subprocess.run, [*COMMAND, "sync"], env=environment, capture_output=True, check=True)
    seconds = timed([backfill])[0] / 1000
    turns, passages = trial.query("SELECT count(*), sum(length(numbers)) / 384 FROM vectors")
    report(f"backfill of {turns:,} turns, passages a second", passages / seconds, "")
    with trial.serve(SEMANTIC="true") as server:
        server.wait_until_indexed()
        server.search(query="load the model")
        time.sleep(3)
        report("semantic fast p50", trial.ask_all(server)[0], "ms", lexical_p50, "lexical")
        own, *workers = megabytes(server.process.pid)
        report("semantic server memory", own, "MB")
        report("  its watcher and embedder", sum(workers), "MB")


def prepare(name: str, data: Path, work: Path) -> Trial:
    (haystack,) = labelled.coding(data) if name == "coding" else labelled.pooled(data)
    trial = Trial(work / name, [each.text for listed in haystack.questions.values() for each in listed], [])
    if name != "coding":
        trial.also = corpus.other_wordings(data)
    shutil.rmtree(trial.data, ignore_errors=True)
    if not trial.projects.exists():
        if name == "coding":
            labelled.unpack_coding(data, trial.projects.parent)
        else:
            corpus.write_pooled(data, trial.projects, 10 if name == "tenfold" else 1)
    labelled.chat_sessions.cache_clear()
    return trial


def main() -> None:
    corpora = ["pooled", "tenfold", "coding"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with coding/ and longmemeval/")
    parser.add_argument("--corpora", nargs="+", choices=corpora, default=corpora)
    parser.add_argument("--semantic", action="store_true", help="also measure search by meaning, on `coding`")
    parser.add_argument("--work", type=Path, help="keep the transcripts here, and reuse them")
    options = parser.parse_args()
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    normal_p95 = None
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.corpora:
            print(name)
            trial = prepare(name, options.data, (options.work or Path(scratch)).absolute())
            baseline = measure_syncs(trial)
            measure_start(trial)
            with trial.serve() as server:
                server.wait_until_indexed()
                p50, p95 = measure_calls(trial, server, baseline, normal_p95 if name == "tenfold" else None)
            if name == "pooled":
                normal_p95 = p95
                measure_search_during_sync(trial, p95)
            if name == "coding" and options.semantic:
                measure_semantic(trial, p50)
            # Last, because it adds to the archive.
            with trial.serve() as server:
                server.wait_until_indexed()
                measure_appends(trial, server)


if __name__ == "__main__":
    main()

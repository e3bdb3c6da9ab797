"""How well the work record answers, against labels made by rule from Claude Code's raw files; and what it costs.

python benchmarks/record.py HOME [HOME...] [--speed DATA] [--work FOLDER]

Each HOME holds `.claude/projects`. The labels use none of the product's code.
"""

import argparse
import asyncio
import json
import random
import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import corpus
from session_recall import Config, Recall
from session_recall.stores.sqlite.index import record
from session_recall.tool.record import cards

EDITORS = ("Edit", "MultiEdit", "Write")
MOST_ASKED = 300
COMMIT = re.compile(r"^\[[^\]\n]+ ([0-9a-f]{7,})\] ", re.MULTILINE)
COMPILER_LINE = re.compile(r"^\S+\.\w+:\d+:\d+: .{25,200}$", re.MULTILINE)
FUNCTION = re.compile(r"^(?:func|(?:export )?function) (\w+[a-z][A-Z]\w+)\(", re.MULTILINE)
ANSWER = re.compile(r'"="([^"]+)"')

Holders = dict[str, set[str]]
"""For each label, the sessions that it is true of."""


@dataclass
class Labels:
    commits: Holders = field(default_factory=lambda: defaultdict(set))
    pull_requests: Holders = field(default_factory=lambda: defaultdict(set))
    editors: Holders = field(default_factory=lambda: defaultdict(set))
    functions: Holders = field(default_factory=lambda: defaultdict(set))
    branches: Holders = field(default_factory=lambda: defaultdict(set))
    remarks: Holders = field(default_factory=lambda: defaultdict(set))
    errors: Holders = field(default_factory=lambda: defaultdict(set))
    relatives: dict[str, str] = field(default_factory=dict)
    """Files that share a record are forks or resumptions of one session, and count as the first of them."""

    def session(self, name: str) -> str:
        """A subagent counts as its parent, whose id starts as the subagent's ends."""
        name = name[-8:] if name.startswith("agent-") else name[:8]
        while self.relatives.get(name, name) != name:
            name = self.relatives[name]
        return name

    def sessions(self, names: Any) -> set[str]:
        return set(map(self.session, names))


def lines_of(file: Path) -> Iterator[Any]:
    for line in file.read_bytes().splitlines():
        with suppress(ValueError):  # A few real lines are broken.
            yield json.loads(line)


def labels_of(projects: Path) -> Labels:
    labels, first_seen = Labels(), dict[str, str]()
    for file in sorted(projects.rglob("*.jsonl")):
        is_subagent = file.parent.name == "subagents"
        name, calls = file.parents[1].name if is_subagent else file.stem, dict[str, Any]()
        for line in lines_of(file):
            if line.get("type") not in ("user", "assistant"):
                continue
            labels.relatives[labels.session(name)] = labels.session(first_seen.setdefault(line["uuid"], name))
            if line.get("gitBranch") not in (None, "", "HEAD") and not is_subagent:
                labels.branches[line["gitBranch"]].add(name)
            content = line["message"]["content"]
            for block in content if isinstance(content, list) else ():
                if block["type"] == "tool_use":
                    calls[block["id"]] = block
                elif block["type"] == "tool_result" and (call := calls.get(block["tool_use_id"])):
                    for holders, label in labels_of_call(labels, call, block):
                        holders[label].add(name)
    return labels


def labels_of_call(labels: Labels, call: Any, result: Any) -> Iterator[tuple[Holders, str]]:
    output, failed = str(result.get("content")), result.get("is_error")
    command = call["input"].get("command", "") if call["name"] == "Bash" else ""
    if "git commit" in command:
        yield from ((labels.commits, name) for name in COMMIT.findall(output))
    if "gh pr create" in command and not failed:
        yield from (
            (labels.pull_requests, address) for address in re.findall(r"https://\S+/pull/\d+", output)
        )
    if command and failed:
        yield from ((labels.errors, line) for line in COMPILER_LINE.findall(output)[:1])
    if call["name"] in EDITORS and not failed:
        yield labels.editors, call["input"]["file_path"]
        old, new = (
            set(FUNCTION.findall(call["input"].get(side, ""))) for side in ("old_string", "new_string")
        )
        yield from ((labels.functions, name) for name in new - old)
    if failed and (remark := output.partition("the user said:\n")[2].strip()):
        yield labels.remarks, remark
    if call["name"] == "AskUserQuestion" and not failed:
        yield from ((labels.remarks, answer) for answer in ANSWER.findall(output))


def spaced(text: str) -> str:
    return " ".join(text.split())


def sample(holders: Holders) -> list[tuple[str, set[str]]]:
    return random.Random(0).sample(sorted(holders.items()), min(MOST_ASKED, len(holders)))


async def every(recall: Recall, listed: str, **arguments: Any) -> list[Any]:
    found, offset = [], 0
    while offset is not None:
        reply = await recall.search(**arguments, offset=offset, limit=200, max_chars=130_000)
        found += getattr(reply, listed)
        offset = reply.next_offset
    return found


async def accuracy(recall: Recall, labels: Labels) -> None:
    async def first(name: str, holders: Holders, wording: Callable[[str], str], needs: str) -> None:
        right = []
        for label, sessions in sample(holders):
            top = (await recall.search(wording(label))).results[:1]  # type: ignore[union-attr]
            is_right = top and labels.session(top[0].session_id) in labels.sessions(sessions)
            right.append(bool(is_right and top[0].event and getattr(top[0].event, needs)))
        print(f"  {name:52}{sum(right):4} of {len(right):<4} {sum(right) / max(1, len(right)):.3f}")

    async def listed(name: str, holders: Holders, ask: Callable[[str], Awaitable[list[Any]]]) -> None:
        wanted, given = set(), set()
        for label, sessions in sample(holders):
            wanted |= {(label, session) for session in labels.sessions(sessions)}
            given |= {(label, labels.session(each.session_id)) for each in await ask(label)}
        both = len(wanted & given)
        print(
            f"  {name:52}{both:4} of {len(wanted):<4} {both / len(wanted):.3f}, precision {both / len(given):.3f}"
        )

    await first("commit by 7 characters, with its request", labels.commits, lambda name: name[:7], "request")
    await first("commit by 40 characters", labels.commits, lambda name: name.ljust(40, "e"), "request")
    await first(
        "pull request by number", labels.pull_requests, lambda url: f"PR #{url.split('/')[-1]}", "request"
    )
    await first(
        "error, with other line numbers",
        labels.errors,
        lambda line: re.sub(r":\d+:\d+:", ":987:6:", line),
        "text",
    )
    await first(
        "function, by asking why it was added", labels.functions, "why did we add {}?".format, "request"
    )
    await listed(
        "file to its editors",
        labels.editors,
        lambda path: every(recall, "events", mode="timeline", file=path),
    )
    await listed(
        "branch to its sessions", labels.branches, lambda name: every(recall, "results", branch=name)
    )
    prompts = defaultdict(list)
    for line in [json.loads(piece) async for piece in recall.export()]:
        prompts[labels.session(line["id"])] += [
            each["text"] for each in line["messages"] if each["role"] == "user"
        ]
    kept = [
        any(
            spaced(remark) in spaced(prompt)
            for session in labels.sessions(sessions)
            for prompt in prompts[session]
        )
        for remark, sessions in labels.remarks.items()
    ]
    print(
        f"  {'remarks and answers filed as the user':52}{sum(kept):4} of {len(kept):<4} {sum(kept) / len(kept):.3f}"
    )


def opened(folder: Path) -> Recall:
    return Recall(Config(home=folder, discover=False, semantic={"enabled": False}))  # type: ignore[arg-type]


async def first_sync(projects: Path, folder: Path) -> None:
    """Index the sessions, and print what the events add to the time of the process that writes."""
    spent, extend = 0.0, record.extend

    def timed(*arguments: Any, **named: Any) -> None:
        nonlocal spent
        started = time.thread_time()
        extend(*arguments, **named)
        spent += time.thread_time() - started

    shutil.rmtree(folder, ignore_errors=True)
    started = time.process_time()
    with mock.patch.object(record, "extend", timed):
        async with opened(folder) as recall:
            await recall.add(projects)
    whole = time.process_time() - started
    print(
        f"  events in the first sync: {spent:.2f} s of CPU, {spent / (whole - spent):.1%} on top of the writer's rest"
    )


async def speed(recall: Recall) -> None:
    async def milliseconds(**arguments: Any) -> float:
        started = time.process_time()
        await recall.search(**arguments)
        return 1000 * (time.process_time() - started)

    async def no_records(call: object, sessions: object) -> list[cards.Record]:
        return []

    calls: dict[str, dict[str, Any]] = {
        "browse with cards": {},
        "timeline": {"mode": "timeline"},
        "timeline, newest first": {"mode": "timeline", "sort": "newest"},
        "timeline of a project": {"mode": "timeline", "project": "p7"},
    }
    times = defaultdict(list)
    for _ in range(100):
        with mock.patch.multiple(cards, records=no_records, fill=lambda *_: None):
            times["browse without cards"].append(await milliseconds())
        for name, arguments in calls.items():
            times[name].append(await milliseconds(**arguments))
    bare, carded = median(times["browse without cards"]), median(times["browse with cards"])
    for name, each in times.items():
        ratios = f"{median(each) / bare:.1f} x browse without cards, {median(each) / carded:.1f} x with"
        print(f"  {name:26}{median(each):6.2f} ms  {ratios}; the first call {each[0]:.1f} ms")


async def main(homes: list[Path], data: Path | None, work: Path) -> None:
    for number, home in enumerate(homes):
        print(home.name)
        await first_sync(projects := home / ".claude/projects", folder := work / f"archive-{number}")
        async with opened(folder) as recall:
            await accuracy(recall, labels_of(projects))
    if data:
        print("pooled")
        if not (work / "pooled").exists():
            corpus.write_pooled(data, work / "transcripts", 1)
            await first_sync(work / "transcripts", work / "pooled")
        async with opened(work / "pooled") as recall:
            await speed(recall)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", nargs="*", type=Path)
    parser.add_argument("--speed", type=Path, metavar="DATA", help="the folder that holds longmemeval/")
    parser.add_argument("--work", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(options.homes, options.speed, options.work or Path(scratch)))

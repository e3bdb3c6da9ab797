"""What it does to a search that subagents run in the background, so that only their own sessions have their reports.

python benchmarks/subagents.py DATA --coding-2 HOME --sets coding-2 [--work FOLDER]

Coding-2 has no subagent's file. They are made from what the parents kept: the task, any progress, and the report.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any

from arguments import is_answered, reply_to
from labelled import Haystack, Question
from retrieval import build, indexed_haystacks
from session_recall import Config, Recall

Line = dict[str, Any]
# Stands for the calls of which the parent kept no record.
UNKNOWN_WORK = [{"type": "tool_use", "id": "unknown", "name": "Glob", "input": {"pattern": "*"}}]


def delegate(transcript: Path) -> None:
    """Move each report into a file of its subagent, leaving only word that this has started."""
    lines = [json.JSONDecoder().raw_decode(each.decode())[0] for each in transcript.read_bytes().splitlines()]
    work: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        if line.get("data", {}).get("type") == "agent_progress":
            work[line["parentToolUseID"]].append(line["data"]["message"])
        if isinstance(done := line.get("toolUseResult"), dict) and "agentId" in done and "content" in done:
            result = line["message"]["content"][0]
            steps = work[result["tool_use_id"]] or [
                _turn("user", done["prompt"], line),
                _turn("assistant", UNKNOWN_WORK, line),
            ]
            path = transcript.with_suffix("") / "subagents" / f"agent-{done['agentId']}.jsonl"
            labels = {name: line.get(name) for name in ("sessionId", "cwd", "gitBranch")}
            _append(path, (each | labels for each in (*steps, _turn("assistant", done["content"], line))))
            result["content"] = "Async agent launched successfully."
    transcript.unlink()
    _append(transcript, lines)


def _turn(role: str, content: object, like: Line) -> Line:
    return {"type": role, "message": {"content": content}, "timestamp": like["timestamp"]}


def _append(path: Path, lines: Iterable[Line]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)


def in_background(haystack: Haystack) -> Haystack:
    def write(folder: Path) -> None:
        haystack.write(folder)
        for transcript in list(folder.rglob("*.jsonl")):
            delegate(transcript)

    return replace(haystack, name=f"{haystack.name}-delegated", write=write)


async def answered(config: Config, questions: list[Question]) -> float:
    async with Recall(config) as recall:
        return mean([is_answered(each, await reply_to(recall, each, {})) for each in questions])


async def measure(haystack: Haystack, config: Config) -> None:
    delegated = await build(in_background(haystack), config.home.parent, config.semantic.enabled)
    for name, questions in haystack.questions.items():
        if keyed := [each for each in questions if each.keys]:
            before, after = await answered(config, keyed), await answered(delegated, keyed)
            print(f"{name:38}as it is {before:.3f}, in the background {after:.3f}")


if __name__ == "__main__":
    for haystack, config in indexed_haystacks(__doc__):
        asyncio.run(measure(haystack, config))

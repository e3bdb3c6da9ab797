"""The labelled sets, as transcript files and the questions to ask of them."""

import json
import lzma
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    evidence: dict[str, list[float]]
    """By session, the times of the messages that hold the answer. Empty if the history has none."""
    is_foreign: bool = False


@dataclass
class Haystack:
    name: str
    write: Callable[[Path], None]
    questions: dict[str, list[Question]] = field(default_factory=dict)
    """By the name that they are reported under."""


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as lines:
        yield from map(json.loads, lines)


def _seconds(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()


@cache
def chat_sessions(folder: Path) -> dict[str, dict[str, Any]]:
    return {each["id"]: each for path in sorted(folder.glob("sessions-*")) for each in _lines(path)}


def chat_questions(folder: Path) -> list[dict[str, Any]]:
    return list(_lines(folder / "questions.jsonl.xz"))


def _write_chats(source: Path, starts: dict[str, str], folder: Path) -> None:
    """A second passes with each message, so that a message's time gives its position."""
    with (folder / "sessions.jsonl").open("w") as file:
        for session, start in starts.items():
            messages = [
                {**message, "timestamp": _seconds(start) + position}
                for position, message in enumerate(chat_sessions(source)[session]["messages"], 1)
            ]
            print(json.dumps({"id": session, "messages": messages}), file=file)


def _chat_question(raw: dict[str, Any], starts: dict[str, str]) -> Question:
    evidence = {
        session: [_seconds(starts[session]) + position for position in positions]
        for session, positions in raw["evidence"].items()
        if raw["answerable"]
    }
    return Question(raw["question"], raw["category"], evidence)


def own_haystacks(data: Path, name: str) -> list[Haystack]:
    """Each haystack with its questions and, as foreign ones, those of the next."""
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for raw in chat_questions(data / name):
        groups[json.dumps(raw["haystack"])].append(raw)
    grouped, haystacks = list(groups.values()), []
    for number, raws in enumerate(grouped):
        starts = raws[0]["haystack"]
        foreign = [
            Question(raw["question"], raw["category"], {}, is_foreign=True)
            for raw in grouped[(number + 1) % len(grouped)]
            if raw["answerable"] and not starts.keys() & raw["evidence"].keys()
        ]
        questions = [_chat_question(raw, starts) for raw in raws] + foreign
        haystacks.append(
            Haystack(f"{name}-{number}", partial(_write_chats, data / name, starts), {name: questions})
        )
    return haystacks


def pooled(data: Path) -> list[Haystack]:
    source = data / "longmemeval"
    starts = {session: each["started_at"] for session, each in chat_sessions(source).items()}
    questions = [_chat_question(raw, starts) for raw in chat_questions(source) if raw["answerable"]]
    return [Haystack("pooled", partial(_write_chats, source, starts), {"pooled": questions})]


def unpack_coding(data: Path, folder: Path) -> None:
    with tarfile.open(data / "coding" / "claude-code.tar.xz") as archive:
        archive.extractall(folder, filter="data")


def coding(data: Path) -> list[Haystack]:
    """With the set's own questions, and further model-labelled ones about the same sessions."""
    questions: dict[str, list[Question]] = defaultdict(list)
    for file in (data / "coding" / "questions.jsonl", Path(__file__).with_name("further_questions.jsonl")):
        for raw in _lines(file):
            evidence = {
                session: [_seconds(mark["at"]) for mark in marks]
                for session, marks in raw["evidence"].items()
            }
            question = Question(raw["question"], raw["category"], evidence, is_foreign=not raw["answerable"])
            part = raw.get("part", "coding")
            questions[f"{part} questions"].append(question)
            questions[f"{part} keywords"].append(replace(question, text=raw["keywords"]))
    return [Haystack("coding", partial(unpack_coding, data), questions)]


SETS: dict[str, Callable[[Path], list[Haystack]]] = {
    "coding": coding,
    "longmemeval": partial(own_haystacks, name="longmemeval"),
    "pooled": pooled,
    "locomo": partial(own_haystacks, name="locomo"),
}

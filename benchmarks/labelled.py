"""The labelled sets, as transcript files and the questions to ask of them."""

import argparse
import json
import lzma
import re
import shutil
import tarfile
import zlib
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
    also: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """Words of the transcript that answer it, as `plain` gives them."""


@dataclass
class Haystack:
    name: str
    write: Callable[[Path], object]
    questions: dict[str, list[Question]] = field(default_factory=dict)
    """By the name that they are reported under."""


def plain(text: str) -> str:
    """Return the text without case and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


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


def coding_2(data: Path, home: Path) -> list[Haystack]:
    """With the set's own questions and further model-labelled ones, each as asked, as a query, and with `also`."""
    questions: dict[str, list[Question]] = defaultdict(list)
    projects = home / ".claude" / "projects"
    for file in (
        data / "coding-2" / "questions.jsonl",
        Path(__file__).with_name("further_questions_2.jsonl"),
    ):
        for raw in _lines(file):
            evidence = {
                session: [_seconds(mark["at"]) for mark in marks]
                for session, marks in raw["evidence"].items()
            }
            keys = tuple(map(plain, raw["answer_key"])) if "answer_key" in raw else _keys(raw, projects)
            asked = Question(raw["question"], raw["category"], evidence, not evidence, keys=keys)
            part = f"coding-2 {raw['part']}" if "part" in raw else "coding-2"
            questions[f"{part} question"].append(asked)
            questions[f"{part} query"].append(replace(asked, text=raw["query"]))
            questions[f"{part} also"].append(replace(asked, text=raw["query"], also=tuple(raw["also"])))
    return [Haystack("coding-2", lambda folder: shutil.copytree(projects, folder / "projects"), questions)]


def _keys(raw: dict[str, Any], projects: Path) -> tuple[str, ...]:
    """Our file quotes no transcript: it has each key's number of words and checksum, which the evidence completes."""
    keys = set()
    for session, marks in raw["evidence"].items():
        times = [mark["at"] for mark in marks]
        for line in next(projects.glob(f"*/{session}.jsonl")).read_bytes().splitlines():
            if any(at.encode() in line for at in times):
                record, _ = json.JSONDecoder().raw_decode(line.decode())  # A few lines run on into another.
                words = plain(" ".join(strings(record.get("message")))).split()
                for count, checksum in raw["answer_checksums"]:
                    runs = (" ".join(words[n : n + count]) for n in range(len(words)))
                    keys |= {run for run in runs if zlib.crc32(run.encode()) == checksum}
    return tuple(sorted(keys))


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, help="the folder with coding/, coding-2/, longmemeval/ and locomo/"
    )
    parser.add_argument(
        "--coding-2", type=Path, metavar="HOME", help="where coding-2's lay_out.py put its transcripts"
    )
    parser.add_argument("--sets", nargs="+", choices=["coding-2", *SETS], help="default: all")
    parser.add_argument("--semantic", action="store_true", help="search by meaning too; embedding takes long")
    parser.add_argument("--first", type=int, help="use only this many haystacks of each set")
    parser.add_argument("--work", type=Path, help="keep the archives here, and reuse them")


def chosen(options: argparse.Namespace) -> Iterator[Haystack]:
    for name in options.sets or ["coding-2", *SETS]:
        if name != "coding-2":
            yield from SETS[name](options.data)[: options.first]
        elif options.coding_2:
            yield from coding_2(options.data, options.coding_2)
        else:
            raise SystemExit("coding-2 needs --coding-2 HOME; or leave it out with --sets")


SETS: dict[str, Callable[[Path], list[Haystack]]] = {
    "coding": coding,
    "longmemeval": partial(own_haystacks, name="longmemeval"),
    "pooled": pooled,
    "locomo": partial(own_haystacks, name="locomo"),
}

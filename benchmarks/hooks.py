"""How often the prompt hook speaks, and how often it is right, on coding-2.

python benchmarks/hooks.py DATA --coding-2 HOME [--work FOLDER] [--parts fitted]
"""

import argparse
import asyncio
import sqlite3
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from statistics import mean
from uuid import uuid4

import labelled
from labelled import Question, plain
from retrieval import build
from session_recall import Caller
from session_recall.services.hooks.cues import cue_in
from session_recall.services.hooks.service import Hooks

_TYPED_PROMPTS = (
    "SELECT s.native_id, s.project, m.text FROM messages m JOIN sessions s ON key = session "
    "WHERE role = 'user' AND kind = 'turn' AND relation IS NOT 'subagent' ORDER BY m.id"
)


def said(hooks: Hooks, prompt: str, session: str, folder: str) -> str | None:
    cue = cue_in(prompt)
    return cue and hooks.recollection(cue, Caller("claude-code", session, folder))


def share(flags: Sequence[object]) -> str:
    return f"{mean(map(bool, flags)):.3f} of {len(flags)}" if flags else "none"


def measure_questions(hooks: Hooks, name: str, questions: list[Question], projects: dict[str, str]) -> None:
    """Each is asked in a new session, in the folder of its evidence; an absent topic, in the busiest folder."""
    busiest = max(set(projects.values()), key=list(projects.values()).count)
    answerable, absent = [], []
    for question in questions:
        folder = projects[next(iter(question.evidence))] if question.evidence else busiest
        text = said(hooks, question.text, str(uuid4()), folder)
        (answerable if question.evidence else absent).append((question, text))
    spoken = [(question, text) for question, text in answerable if text]
    print(name)
    print("  speaks", share([text for _, text in answerable]))
    print("  right conversation", share([any(id in text for id in each.evidence) for each, text in spoken]))
    print(
        "  holds the answer", share([any(key in plain(text) for key in each.keys) for each, text in spoken])
    )
    print("  speaks of an absent topic", share([text for _, text in absent]))


def measure_prompts(hooks: Hooks, part: str, prompts: list[tuple[str, str, str]]) -> None:
    """Every prompt of half of the sessions, in its own session. Later sessions are in the archive too."""
    own = [each for each in prompts if (zlib.crc32(each[0].encode()) % 2 == 0) == (part == "fitted")]
    print(f"{part} ordinary prompts")
    print("  searches", share([cue_in(text) for _, _, text in own]))
    print("  speaks", share([said(hooks, text, session, folder) for session, folder, text in own]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with coding-2/")
    parser.add_argument("--coding-2", type=Path, required=True, metavar="HOME", help="its transcripts")
    parser.add_argument("--work", type=Path, help="keep the archive here, and reuse it")
    parser.add_argument("--parts", nargs="+", choices=["fitted", "held-out"], default=["fitted", "held-out"])
    options = parser.parse_args()
    [haystack] = labelled.coding_2(options.data, options.coding_2)
    with tempfile.TemporaryDirectory() as scratch:
        config = asyncio.run(build(haystack, options.work or Path(scratch), semantic=False))
        for told in config.home.glob("hooks/*.told"):
            told.unlink()
        with closing(sqlite3.connect(config.home / "archive.db")) as archive:
            projects = dict(archive.execute("SELECT id, project FROM sessions"))
            prompts = archive.execute(_TYPED_PROMPTS).fetchall()
        hooks = Hooks(config)
        for part in options.parts:
            for name, questions in haystack.questions.items():
                if name.endswith("question") and ("fitted" in name) == (part == "fitted"):
                    measure_questions(hooks, name, questions, projects)
            measure_prompts(hooks, part, prompts)


if __name__ == "__main__":
    main()

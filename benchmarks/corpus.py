"""The pooled LongMemEval sessions written as Claude Code transcripts, at any multiple of their size."""

import json
import random
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from labelled import chat_questions, chat_sessions, plain
from session_recall.text.language.english import STOP_WORDS

SESSIONS_PER_PROJECT = 200
_ALTERED_EVERY = 25


def line(session: str, project: str, role: str, text: str, at: datetime) -> str:
    content = text if role == "user" else [{"type": "text", "text": text}]
    record = {
        "type": role,
        "uuid": str(uuid.uuid4()),
        "sessionId": session,
        "timestamp": at.isoformat(),
        "cwd": f"/code/{project}",
        "message": {"role": role, "content": content},
    }
    return json.dumps(record) + "\n"


def _varied(text: str, copy: int, dice: random.Random) -> str:
    """Start elsewhere and alter some words, so that copies differ and the vocabulary grows."""
    words = text.split(" ")
    for at in range(dice.randrange(_ALTERED_EVERY), len(words), _ALTERED_EVERY):
        words[at] = chr(ord("a") + copy % 26) + words[at]
    cut = dice.randrange(len(words))
    return " ".join(words[cut:] + words[:cut])


def other_wordings(data: Path) -> list[list[str]]:
    """Return two stand-ins for each question's `also`: five other words each, from a session that answers it."""
    wordings, dice = [], random.Random(0)
    for raw in chat_questions(data / "longmemeval"):
        if raw["answerable"]:
            messages = chat_sessions(data / "longmemeval")[min(raw["evidence"])]["messages"]
            said = set(
                plain(" ".join(each["content"] for each in messages if each["role"] == "user")).split()
            )
            words = dice.choices(sorted(said - STOP_WORDS - set(plain(raw["question"]).split())), k=10)
            wordings.append([" ".join(words[:5]), " ".join(words[5:])])
    return wordings


def write_pooled(data: Path, projects: Path, copies: float) -> None:
    dice = random.Random(0)
    sessions = list(chat_sessions(data / "longmemeval").values())
    for number in range(round(copies * len(sessions))):
        copy, source = number // len(sessions), sessions[number % len(sessions)]
        session, project = str(uuid.UUID(int=dice.getrandbits(128))), f"p{number // SESSIONS_PER_PROJECT}"
        start = datetime.fromisoformat(source["started_at"]).replace(tzinfo=UTC) - timedelta(days=90 * copy)
        lines = [
            line(
                session,
                project,
                message["role"],
                _varied(message["content"], copy, dice) if copy else message["content"],
                start + timedelta(seconds=position),
            )
            for position, message in enumerate(source["messages"])
        ]
        folder = projects / f"-work-{project}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{session}.jsonl").write_text("".join(lines))

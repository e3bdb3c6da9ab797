"""The built-in history, in an archive of its own that lasts as long as it is used."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from session_recall.config import Config, SemanticSettings
from session_recall.ingest import upkeep
from session_recall.model.transcript import Message, Session
from session_recall.sources.formats.own_export import lines

_SECONDS_A_MESSAGE = 50
# Today's sessions end before this, or they would look like the conversation that is going on now.
_QUIET = timedelta(minutes=20)


@contextmanager
def demo_config() -> Iterator[Config]:
    """Settings whose archive holds the demo history. None of the user's files or settings is read."""
    with TemporaryDirectory(prefix="session-recall-demo-", ignore_cleanup_errors=True) as folder:
        history = Path(folder, "history", "demo.jsonl")
        history.parent.mkdir()
        history.write_bytes(b"".join(line for session in sessions(datetime.now()) for line in lines(session)))
        config = Config(
            home=Path(folder, "data"),
            discover=False,
            paths=(str(history),),
            semantic=SemanticSettings(enabled=False),
        )
        upkeep.sync(config, None)
        yield config


def sessions(now: datetime) -> Iterator[Session]:
    text = files(__package__).joinpath("demo_history.yaml").read_bytes()
    for entry in yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        messages = [message for sitting in entry.pop("sittings") for message in _sitting(sitting, now)]
        yield Session(**entry, messages=messages, started_at=messages[0].at)


def _sitting(sitting: dict[str, Any], now: datetime) -> Iterator[Message]:
    turns = sitting["turns"]
    midnight = datetime.combine(now - timedelta(days=sitting["days_ago"]), time())
    latest = now - _QUIET - timedelta(seconds=_SECONDS_A_MESSAGE * len(turns))
    start = max(midnight, min(datetime.combine(midnight, time.fromisoformat(sitting["at"])), latest))
    step = min(_SECONDS_A_MESSAGE, (now - start).total_seconds() / len(turns))
    tool = None
    for index, turn in enumerate(turns):
        at, tool = start.timestamp() + step * index, turn.get("tool", tool)
        match turn:
            case {"user": text}:
                yield Message("user", text.strip(), at)
            case {"assistant": text}:
                yield Message("assistant", text.strip(), at)
            case {"summary": text}:
                yield Message("user", text.strip(), at, "summary")
            case {"call": text}:
                yield Message("tool", text.strip(), at, "call", tool, tuple(turn.get("files", ())))
            case _:
                yield Message("tool", turn["result"].strip(), at, "result", tool)

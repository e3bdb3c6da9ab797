"""Runs one hook. Whatever happens, it ends in time with status 0, and prints a whole reply or nothing."""

import argparse
import os
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from session_recall.errors import RecallError, RequestError
from session_recall.home import default_home
from session_recall.hooks import clients
from session_recall.services.hooks import journal
from session_recall.services.hooks.cues import cue_in

DEADLINE_SECONDS, _LONGEST_DEADLINE_SECONDS = 2.0, 600
_MOST_INPUT_BYTES = 10_000_000
# Reading new transcripts may take this share of the deadline. The reply is then made from what there is.
_CATCH_UP_SHARE = 0.6


class _Parser(argparse.ArgumentParser):
    """Typer is slow to import, and like argparse ends a usage error with status 2, which blocks the prompt."""

    def error(self, message: str) -> NoReturn:
        raise RequestError(f"Its command is wrong: {message[:200]}.")


def run(words: Sequence[str]) -> NoReturn:
    """Run the hook that the words after `session-recall hook` name, and end the process."""
    hook = words[0] if words and words[0] in (clients.SESSION_START, clients.PROMPT) else "unknown"
    client = failure = None
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        options = _options(words)
        client = options.client
        if text := _in_time(options):
            print(clients.reply(client, hook, text), flush=True)
    except Exception as error:
        # Only our own messages are sure to hold nothing of the prompt.
        failure = str(error) if isinstance(error, RecallError) else f"It failed with {type(error).__name__}."
    with suppress(Exception):
        journal.note_run(default_home(), hook, client, failure)
    # A thread may still be waiting for input or a lock. Any writing of the archive is in transactions.
    os._exit(0)


def _options(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("hook")
    parser.add_argument("--client", choices=clients.EVENTS, default="claude-code")
    parser.add_argument("--deadline", type=float, default=DEADLINE_SECONDS)
    parser.add_argument("--env", action="append", default=[])
    for flag in ("--project", "--profile", "--source"):
        parser.add_argument(flag, action="append", default=[])
    options = parser.parse_args(words)
    for assignment in options.env:
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            parser.error("--env takes NAME=VALUE")
        os.environ[name] = value
    if not all(name.strip() for name in (*options.project, *options.profile, *options.source)):
        parser.error("--project, --profile and --source each need a name")
    if options.hook not in clients.EVENTS[options.client]:
        parser.error(f"the hooks of {options.client} are {' and '.join(clients.EVENTS[options.client])}")
    if not 0 < options.deadline <= _LONGEST_DEADLINE_SECONDS:
        parser.error(f"--deadline takes a number of seconds, up to {_LONGEST_DEADLINE_SECONDS}")
    return options


def _in_time(options: argparse.Namespace) -> str | None:
    """Return what the hook has to say, or raise its error, or ours once the deadline has passed."""
    outcomes: list[str | Exception | None] = []

    def work() -> None:
        try:
            outcomes.append(_text(options))
        except Exception as error:
            outcomes.append(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(options.deadline)
    if not outcomes:
        raise RecallError(f"It passed its deadline of {options.deadline:g} s.")
    if isinstance(outcomes[0], Exception):
        raise outcomes[0]
    return outcomes[0]


def _text(options: argparse.Namespace) -> str | None:
    catch_up_until = time.monotonic() + _CATCH_UP_SHARE * options.deadline
    data = sys.stdin.buffer.read(_MOST_INPUT_BYTES + 1)
    if len(data) > _MOST_INPUT_BYTES:
        raise RequestError(f"Its input has more than {_MOST_INPUT_BYTES:,} bytes.")
    event, cue = clients.read_event(data), None
    if options.hook == clients.PROMPT and not (cue := cue_in(event.prompt)):
        return None
    if options.hook == clients.SESSION_START and event.source == "resume":
        return None  # The conversation still holds its briefing, and all that followed.

    # Most prompts have ended above, without these imports.
    from session_recall.config import Config
    from session_recall.model.caller import Caller
    from session_recall.services.hooks.service import Hooks

    only = {"projects": options.project, "profiles": options.profile, "sources": options.source}
    hooks = Hooks(Config.load(only={kind: names for kind, names in only.items() if names}))
    caller = Caller(options.client, event.session_id, event.folder)
    if cue:
        return hooks.recollection(cue, caller)
    hooks.catch_up(catch_up_until)
    return hooks.briefing(caller, is_compacted=event.source == "compact")

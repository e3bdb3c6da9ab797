"""Builds small histories, and asks about them as a client would.

async with opened(tmp_path, talk("s1", "Why is it slow?", "The index is missing.")) as ask:
    reply = await ask("index", limit=1)  # the reply's JSON, parsed
"""

import json
import uuid
from contextlib import asynccontextmanager
from datetime import datetime

from session_recall import Config, Recall
from session_recall.model.transcript import Message, Session
from session_recall.sources.formats.own_export import lines

MINUTE, HOUR, DAY = 60, 3_600, 86_400
START = datetime(2025, 3, 3, 9).timestamp()


def day(number):
    return START + number * DAY


def call(text, tool="shell", files=()):
    return Message("tool", text, kind="call", tool=tool, files=tuple(files))


def output(text, tool="shell"):
    return Message("tool", text, kind="result", tool=tool)


def compaction(text):
    return Message("user", text, kind="summary")


def said(role, text, at=None, **fields):
    return Message(role, text, at, **fields)


def talk(session_id, *turns, at=START, step=MINUTE, agent="hermes", **labels):
    """A session. Plain strings take turns, starting with the user; a message keeps a time that it has."""
    messages, role = [], "user"
    for turn in turns:
        message = Message(role, turn) if isinstance(turn, str) else turn
        message.at = at = message.at or at
        at += step
        if message.kind == "turn":
            role = "assistant" if message.role == "user" else "user"
        messages.append(message)
    return Session(session_id, agent, messages, **labels)


def continuing(parent, session_id, *turns, relation="continuation", **labels):
    return talk(session_id, *turns, parent_id=parent, relation=relation, **labels)


def delegated(parent, session_id, *turns, **labels):
    return continuing(parent, session_id, *turns, relation="subagent", source="subagent", **labels)


def filler(count, tag="step"):
    return [f"Routine {tag} number {number} went as planned." for number in range(count)]


class Asker:
    def __init__(self, recall):
        self.recall = recall

    async def text(self, query=None, caller=None, **arguments):
        arguments = arguments if query is None else {"query": query, **arguments}
        return (await self.recall.call(arguments, caller=caller)).to_json()

    async def __call__(self, query=None, **arguments):
        return json.loads(await self.text(query, **arguments))

    async def ids(self, query=None, **arguments):
        return [result["session_id"] for result in (await self(query, **arguments))["results"]]

    async def top(self, query, **arguments):
        return (await self(query, **arguments))["results"][0]

    async def window(self, query=None, **arguments):
        (window,) = (await self(query, **{"mode": "guided", **arguments}))["windows"]
        return window

    async def pages(self, query=None, **arguments):
        """The results of every page, following `next_offset`."""
        results, offset = [], 0
        while offset is not None:
            reply = await self(query, offset=offset, **arguments)
            assert reply["has_more"] == ("next_offset" in reply)
            results += reply["results"]
            offset = reply.get("next_offset")
        return results

    async def add(self, *sessions):
        path = self.recall.config.home.parent / f"{uuid.uuid4()}.jsonl"
        path.write_bytes(b"".join(line for session in sessions for line in lines(session)))
        assert not (await self.recall.add(path)).problems


def config(folder, llm=None, summaries=None, **settings):
    endpoint = {"provider": "openai", "base_url": llm.base_url, "model": "scripted"} if llm else {}
    return Config(
        home=folder / "archive",
        discover=False,
        semantic={"enabled": False},
        auxiliary={"session_search": {**endpoint, **(summaries or {})}},
        **settings,
    )


@asynccontextmanager
async def opened(folder, *sessions, **settings):
    async with Recall(config(folder, **settings)) as recall:
        ask = Asker(recall)
        if sessions:
            await ask.add(*sessions)
        yield ask


def contents(turns):
    return [turn["content"] for turn in turns]


def anchor_of(result):
    return {"session_id": result["session_id"], "around_message_id": result["match_message_id"]}


def everyday():
    """A few weeks of work, with the traps that real histories set."""
    move = "Plan moving the orders store from MariaDB to PostgreSQL, with little downtime."
    queue = "Which queue should feed the thumbnail workers?", "RabbitMQ is enough for that queue."
    return [
        talk(
            "upload-1111",
            "Every deploy makes the GraphQL uploads retry at once. Look at lib/io/chunk_sender.go please.",
            call("read lib/io/chunk_sender.go", "read_file", ["lib/io/chunk_sender.go"]),
            output("write tcp: EPIPE, errno 32117", "read_file"),
            "planRetry() always waits two seconds: a retry stampede.",
            "Mend it, but don't surpass a minute. The cap is in .npmrc; see #917.",
            call("patch cappedBackoff(attempt)", "edit_file", ["lib/io/chunk_sender.go"]),
            "Fixed with 25% backoff spread. I pushed with --no-verify and told sre@example.org.",
            title="GraphQL upload retries",
            project="/code/uploader",
            source="cli",
            resume="hermes --resume upload-1111",
        ),
        talk(
            "orders-1",
            move,
            "Use pgcopydb for the bulk of the migration. The snapshot is called apricot-3.",
            title="Orders database migration",
            project="/code/orders",
            at=day(2),
        ),
        continuing(
            "orders-1",
            "orders-2",
            move,
            compaction("Summary so far: orders move to PostgreSQL, and pgcopydb does the bulk."),
            said("user", "Check the counters too."),
            "The counters are reset. Decision: switchover on Sunday at dawn.",
            title="Orders database migration #2",
            project="/code/orders",
            at=day(2) + HOUR,
        ),
        delegated(
            "orders-2",
            "helper-1",
            "Audit the counters.",
            "A stale trigger, lemur_feed, lags.",
            at=day(2) + HOUR,
        ),
        *(
            talk(
                f"nightly-{n}",
                "Report orders migration status.",
                "PostgreSQL migration healthy.",
                source="cron",
                at=day(3 + n),
            )
            for n in range(3)
        ),
        talk("queue-1", *queue, title="Queue choice", at=day(7)),
        continuing(
            "queue-1",
            "queue-2",
            *queue,
            said("user", "What about Kafka?", day(8)),
            "Kafka would be a heavy queue for that.",
            relation="branch",
            title="A second opinion",
            at=day(7),
        ),
        talk(
            "native-1",
            "The C++ build cannot find the atomics.",
            r"Pass -latomic++x when building in D:\Code\dev\tiles.",
            said("user", "Try the heron way 取消", undone=True),
            said("assistant", "The heron way it is.", undone=True),
            said("user", "And the bindings?"),
            "The C# bindings need no change.",
            title="Toolchain trouble",
            at=day(9),
        ),
        talk(
            "scripts-1",
            "网关的缓冲区溢出了，请检查haproxy配置。",
            "内存碎片是原因。大阪のサーバーも同じです。내일 점검을 합니다.",
            "Почему сервер падает ночью? Ёлка тут ни при чём.",
            "ระบบล่มเพราะหน่วยความจำเต็ม",
            at=day(10),
        ),
        talk(
            "blank-1",
            "Firefox only: 黑屏故障 data:image/png;base64," + "iVBORw0KGgoAAAANSUhEUg" * 40,
            "The crème brûlée banner throws.",
            source="telegram",
            at=day(11),
        ),
        talk(
            "recall-1",
            "How did we stop that overload?",
            call('{"query": "retry stampede"}', "session_search"),
            output("a retry stampede, retry stampede", "session_search"),
            "It was a retry stampede; the retry stampede ended with a spread.",
            "Thanks.",
            at=day(12),
        ),
        talk(
            "flaky-1",
            "One test is flaky.",
            "It fails only on the runner named numbat.",
            compaction("Summary so far: a flaky test on numbat, numbat, numbat is being traced."),
            "Go on with the deployment check.",
            "Done.",
            at=day(13),
        ),
        talk("ship-1", "We are deploying on Friday.", at=day(14)),
    ]


def marathon():
    """One session of 18 days and 2,016 messages; the same topic comes up on three of those days."""
    turns = []
    for number in range(18):
        texts = [
            f"Good morning, opening shift {number}.",
            *filler(110),
            f"Good night, closing shift {number}.",
        ]
        if number in (2, 9, 15):
            texts[55] = f"The kiln thermostat drifts again, reading {number}."
        turns += [said("user", texts[0], day(number)), *texts[1:]]
    return talk("marathon", *turns)


def outsized():
    return [
        talk(
            "huge",
            "".join(f'line {n}: "quoted"\tand so on\n' for n in range(9_000))
            + "The wombat flag is here.\n"
            + "".join(f'more {n}: "quoted"\tand so on\n' for n in range(9_000)),
            "That is a long log.",
            compaction("The wombat summary repeats itself. " * 1_800),
            "Go on.",
            title="An unusually long title, " * 20,
            project="/deep" * 100,
            model="model-" * 50,
            resume="resume " * 100,
            at=day(20),
        ),
        talk("wordy", *(f"Essay {n} on the wombat. " + "Words and more words. " * 150 for n in range(30))),
    ]

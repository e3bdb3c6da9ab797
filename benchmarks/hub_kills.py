"""Kills a node and a hub process while four machines push, then checks that what was acknowledged is there, once.

python benchmarks/hub_kills.py --opensearch PREFIX
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from pydantic import SecretStr

from hub_rig import Program, Service, add_cluster_arguments, cluster
from session_recall.config import HubSettings
from session_recall.errors import HubError, OutOfStepError
from session_recall.model.filters import Filters
from session_recall.model.pushed import Batch, Copy, Machine, Piece, digest_of, key_of
from session_recall.model.transcript import Message, Session
from session_recall.services.hub.line import Line
from session_recall.stores.base import Archive, Index
from session_recall.stores.opensearch.store import OpenSearchHub

OWNERS = ("first", "first", "second", "third")
SESSIONS_EACH, MESSAGES_A_PIECE, SHARDS = 6, 10, 3
# In every message, so that the index's count of it is the number of messages that a search can find.
MARK = "everywhere"


@dataclass
class Pusher:
    """A machine that appends to its sessions. After a failure it sends the same batch to the other hub."""

    owner: str
    token: str
    machine: Machine
    acknowledged: dict[str, list[Message]] = field(default_factory=dict)
    batches: int = 0
    failures: int = 0
    longest_wait: float = 0

    async def keep_pushing(self, hubs: list[Service], stop: asyncio.Event) -> None:
        dice = random.Random(self.machine.id)
        while not stop.is_set():
            names = [f"{self.machine.name}-{n}" for n in dice.sample(range(SESSIONS_EACH), 2)]
            pieces, started = [self._next_piece(name) for name in names], time.monotonic()
            while not await self._sent(Batch(self.machine, pieces=pieces), hubs[self.failures % len(hubs)]):
                self.failures += 1
                await asyncio.sleep(0.5)
            self.batches += 1
            self.longest_wait = max(self.longest_wait, time.monotonic() - started)
            for name, piece in zip(names, pieces, strict=True):
                self.acknowledged.setdefault(name, []).extend(piece.messages)

    def _next_piece(self, name: str) -> Piece:
        before = self.acknowledged.get(name, [])
        new = [
            Message("assistant" if n % 2 else "user", f"Step {n} of {name}, as {MARK}.", 1.75e9 + 900 * n)
            for n in range(len(before), len(before) + MESSAGES_A_PIECE)
        ]
        header, messages = Session(name, "claude-code"), [*before, *new]
        copy = Copy(key_of(header, messages[0]), header, len(messages), digest_of(messages))
        return Piece(copy, new, digest_of(before))

    async def _sent(self, batch: Batch, hub: Service) -> bool:
        try:
            async with Line.open(HubSettings(url=hub.url, token=SecretStr(self.token))) as line:
                await line.send(batch)
        except OutOfStepError:
            raise SystemExit("The hub has lost something that it acknowledged.") from None
        except HubError:
            return False
        return True


async def faults(url: str, pushers: list[Pusher]) -> Counter[str]:
    """Compare what was acknowledged with what each owner reads, and with what the index counts."""

    async def held(archive: Archive, index: Index) -> tuple[Counter[tuple[str, str]], int]:
        sessions = await archive.passing(Filters())
        messages = [(each.id, m.text) for each in sessions for m in await archive.transcript(each.key)]
        return Counter(messages), sum(word.counts.prose for word in await index.listed([MARK]))

    store, found = OpenSearchHub(url), Counter(lost=0, surplus=0, misindexed=0)
    for owner in set(OWNERS):
        theirs = [each.acknowledged for each in pushers if each.owner == owner]
        wanted = Counter(
            (name, m.text) for each in theirs for name, messages in each.items() for m in messages
        )
        there, indexed = await store.read(owner, held)
        found.update(
            acknowledged=wanted.total(),
            lost=(wanted - there).total(),
            surplus=(there - wanted).total(),
            misindexed=abs(indexed - wanted.total()),
        )
    await store.aclose()
    return found


async def run(nodes: list[Service], hubs: list[Service], tokens: dict[str, str], batches: int) -> bool:
    pushers = [Pusher(owner, tokens[owner], Machine(f"{n:032x}", f"m{n}")) for n, owner in enumerate(OWNERS)]
    stop = asyncio.Event()
    tasks = [asyncio.create_task(each.keep_pushing(hubs, stop)) for each in pushers]

    async def all_have_gone_on() -> None:
        goals = [each.batches + batches for each in pushers]
        while any(each.batches < goal for each, goal in zip(pushers, goals, strict=True)):
            await asyncio.sleep(0.1)

    await all_have_gone_on()
    hubs[0].kill()
    print("Killed the hub process that all were pushing to.", flush=True)
    await all_have_gone_on()
    manager = httpx.get(f"{nodes[0].url}/_cat/cluster_manager?h=node", trust_env=False).text.strip()
    victim = next(node for node in nodes if node.url.endswith(manager.removeprefix("node-")))
    victim.kill()
    print("Killed the node that managed the cluster.", flush=True)
    await all_have_gone_on()
    stop.set()
    await asyncio.gather(*tasks)
    found = await faults(",".join(node.url for node in nodes if node is not victim), pushers)
    print(
        f"{sum(each.batches for each in pushers)} batches, {sum(each.failures for each in pushers)} failed "
        f"attempts, longest wait {max(each.longest_wait for each in pushers):.0f} s. Messages: {dict(found)}"
    )
    return not (found["lost"] or found["surplus"] or found["misindexed"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_cluster_arguments(parser, "384m")
    parser.add_argument(
        "--batches", type=int, default=8, help="from each machine, before and after each kill"
    )
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        cluster(options, work := Path(scratch), 3) as nodes,
        ExitStack() as stack,
    ):
        template = {
            "index_patterns": ["session-recall-*"],
            "template": {"settings": {"number_of_shards": SHARDS}},
        }
        httpx.put(
            f"{nodes[0].url}/_index_template/hub", json=template, timeout=60, trust_env=False
        ).raise_for_status()
        programs = [
            Program(work / f"hub-{n}", opensearch=",".join(each.url for each in nodes)) for n in range(2)
        ]
        tokens = {owner: programs[0].run("hub", "add-user", owner) for owner in set(OWNERS)}
        nodes[0].wait_for("/_cluster/health?wait_for_status=green&timeout=2s")
        hubs = [stack.enter_context(program.serving_hub()) for program in programs]
        raise SystemExit(0 if asyncio.run(run(nodes, hubs, tokens, options.batches)) else 1)


if __name__ == "__main__":
    main()

"""Random histories of pushes, against a plain model of who may read what."""

import random

import pytest

from hub_kit import DESKTOP, LAPTOP, chat, key, send, texts
from session_recall.model.pushed import Batch

USERS = ("ann", "bob")
WORDS = ("continue", "done", "pelican", "walrus")


@pytest.mark.parametrize("seed", range(2))
async def test_each_viewer_reads_just_the_copies_that_are_open_to_them(store, seed):
    chance, held = random.Random(seed), {}
    for _ in range(30):
        owner, machine, name = place = tuple(map(chance.choice, (USERS, (LAPTOP, DESKTOP), ("s1", "s2"))))
        before, _ = held.pop(place, ([], False))
        kept = before[: chance.randint(1, len(before) + 2)] or [f"Opening of {name}"]
        said = kept + chance.choices(WORDS, k=chance.randint(0, 3))
        if chance.random() < 0.2:
            await store.take(owner, Batch(machine, withdraw=[key(chat(name, *said))]))
        else:
            held[place] = said, (shared := chance.random() < 0.6)
            start = len(before) if kept == before else 0
            await send(store, owner, chat(name, *said), machine=machine, start=start, shared=shared)
        for viewer in USERS:
            readable = {}
            for (its_owner, _, its_name), (its_texts, is_shared) in held.items():
                if is_shared or its_owner == viewer:
                    readable.setdefault((its_owner, its_name), []).append(its_texts)
            seen = list((await texts(store, viewer)).values())
            assert sorted(sorted(set(each)) for each in seen) == sorted(
                sorted(set().union(*copies)) for copies in readable.values()
            )
            assert all(copies[0] in seen for copies in readable.values() if len(copies) == 1)

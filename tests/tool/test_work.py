"""Guided and browse cost what they return. Work is counted in steps of SQLite's virtual machine."""

import pytest

from histories import anchor_of, call, day, filler, opened, talk
from session_recall.stores.sqlite.read.reader import Snapshot


@pytest.fixture
def steps(monkeypatch):
    counted, rows = [], Snapshot.rows

    async def counting(self, *arguments):
        self._db.set_progress_handler(lambda: counted.append(1), 10)
        return await rows(self, *arguments)

    monkeypatch.setattr(Snapshot, "rows", counting)
    return counted


async def test_guided_and_browse_do_not_grow_with_the_session_or_the_archive(tmp_path, steps):
    async def work(size):
        half = [row for text in filler(size) for row in (text, call("ls"))]
        rest = [row for text in filler(size, "check") for row in (text, call("ls"))]
        others = [talk(f"s{n}", f"Hello {n}.", at=day(n), project="/p") for n in range(size)]
        (folder := tmp_path / str(size)).mkdir()
        async with opened(folder, talk("long", *half, "The needle.", *rest, step=1), *others) as ask:
            calls = {
                "window": anchor_of(await ask.top("needle")),
                "first page": {"session_id": "lo", "max_chars": 3_000},
                "browse": {},
                "browse an agent": {"source": "hermes"},
                "browse a project": {"project": "p"},
                "browse since": {"after": "2025-03-10"},
            }
            counts = {}
            for name, arguments in calls.items():
                steps.clear()
                assert (await ask(**arguments))["success"]
                counts[name] = len(steps)
            return counts

    small, large = await work(60), await work(900)
    assert all(small.values())
    assert not {name: (small[name], large[name]) for name in small if large[name] > 1.3 * small[name]}

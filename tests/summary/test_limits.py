import asyncio
import re

import pytest
from msgspec.structs import replace

from scripted_llm import cite_ends, completion, error
from session_recall.summary.permits import Permits
from summary_kit import DOCKER, MemoryCache, chatter, job, jobs, recap_one, serving, summariser


class WatchedCache(MemoryCache):
    """A look-up is a call's last step before it queues, so tests can wait for calls to be queued."""

    def __init__(self):
        super().__init__()
        self.gets, self.puts = asyncio.Queue(), asyncio.Queue()

    async def get(self, key):
        self.gets.put_nowait(key)
        return await super().get(key)

    async def put(self, key, owner, value):
        await super().put(key, owner, value)
        self.puts.put_nowait(key)


async def events(queue, count):
    async with asyncio.timeout(20):
        for _ in range(count):
            await queue.get()


@pytest.fixture(autouse=True)
def without_threads(monkeypatch):
    """Jobs then reach the queue in the order of their tasks."""

    async def inline(function, *arguments):
        return function(*arguments)

    monkeypatch.setattr(asyncio, "to_thread", inline)


def start(engine, some, client="a", **options):
    return asyncio.create_task(engine.recap(some, client=client, **options))


def titles(llm):
    return [re.search("Conversation: (.*)", request.prompt)[1] for request in llm.requests]


async def test_concurrency_is_bounded_across_clients_and_parts():
    async with serving(latency=0.01) as (llm, engine):
        llm.hold()
        asking = [start(engine, [*jobs(4, name), job(*chatter(300_000), title=name)], name) for name in "ab"]
        await llm.received(3)
        await llm.release()
        results = await asyncio.gather(*asking)
    assert (llm.peak, len(llm.requests)) == (3, 16)
    assert {recap.kind for recaps, _ in results for recap in recaps} == {"llm"}


async def test_one_client_is_held_to_its_own_bound():
    async with serving(max_concurrency_per_session=1) as (llm, engine):
        llm.hold()
        asking = [start(engine, jobs(3, name), name) for name in "ab"]
        await llm.received(2)
        await llm.release()
        await asyncio.gather(*asking)
    assert (llm.peak, sorted(titles(llm)[:2])) == (2, ["a 0", "b 0"])


async def test_waiting_clients_are_served_in_turn():
    cache = WatchedCache()
    async with serving(max_concurrency=1, cache=cache) as (llm, engine):
        llm.hold()
        asking = [start(engine, jobs(count, name), name) for name, count in (("a", 4), ("b", 2), ("c", 1))]
        await events(cache.gets, 7)
        await llm.release()
        await asyncio.gather(*asking)
    assert titles(llm) == ["a 0", "b 0", "c 0", "a 1", "b 1", "a 2", "a 3"]


async def test_a_slot_granted_to_a_cancelled_waiter_is_passed_on():
    permits, served = Permits(1, 1), []

    async def use(name):
        async with permits.hold(name, 0):
            served.append(name)

    async with permits.hold("a", 0):
        waiters = [asyncio.create_task(use(name)) for name in "bcd"]
        await asyncio.sleep(0)
        waiters[1].cancel()
    waiters[0].cancel()
    await asyncio.wait_for(waiters[2], 20)
    assert served == ["d"]


async def test_identical_requests_share_one_call():
    async with serving() as (llm, engine):
        results = await asyncio.gather(*(start(engine, [job()], name) for name in "abc"))
    assert len(llm.requests) == 1
    assert [(recaps[0].kind, usage.calls) for recaps, usage in results] == [
        ("llm", 1),
        ("llm", 0),
        ("llm", 0),
    ]


async def test_cancelling_stops_sent_and_queued_calls():
    async with serving() as (llm, engine):
        llm.hold()
        asking = start(engine, [job(*chatter(200_000)), *jobs(4)])
        await llm.received(3)
        asking.cancel()
        await llm.until(lambda: llm.active == 0)
        assert asking.cancelled()
        assert [request.abandoned for request in llm.requests] == [True] * 3
        await llm.release()
        assert (await recap_one(engine)).kind == "llm"
    assert len(llm.requests) == 4


async def test_cancelling_leaves_a_shared_call_to_the_other_caller():
    async with serving() as (llm, engine):
        llm.hold()
        first, second = (start(engine, [job()], name) for name in "ab")
        await llm.received(1)
        first.cancel()
        await asyncio.wait([first])
        await llm.release()
        [recap], _ = await second
    assert (recap.kind, len(llm.requests)) == ("llm", 1)


async def test_the_deadline_returns_what_is_done_and_keeps_what_is_paid_for():
    cache = WatchedCache()
    async with serving(deadline=1.5, max_concurrency=1, cache=cache) as (llm, engine):
        await recap_one(engine, job(title="loads the client"))
        llm.hold()
        await llm.release(1)
        recaps, usage = await engine.recap(jobs(3), client="a")
        assert ([recap.kind for recap in recaps], usage.calls) == (["llm", "extract", "extract"], 2)
        assert "ask again" in recaps[1].reason
        await llm.release()
        await events(cache.puts, 3)
        recaps, usage = await engine.recap(jobs(3), client="a")
    assert ([recap.cached for recap in recaps], usage.calls, len(llm.requests)) == ([True, True, False], 1, 4)


async def test_the_deadline_names_what_held_the_call_up():
    async with serving(error(429, "slow down", {"retry-after": "1"}), deadline=1.5) as (_, engine):
        recap = await recap_one(engine)
    assert "the endpoint answered 429 (slow down)" in recap.reason
    assert "is kept" not in recap.reason


async def test_asking_again_joins_the_parts_still_in_flight():
    long = job(*chatter(300_000))
    async with serving(deadline=1.5) as (llm, engine):
        llm.hold()
        assert (await recap_one(engine, long)).kind == "extract"
        again = start(engine, [long])
        await llm.release()
        [recap], usage = await again
    assert (recap.kind, recap.coverage, usage.calls, len(llm.requests)) == ("llm", 1, 1, 4)


async def test_closing_stops_the_calls():
    async with serving() as (llm, engine):
        llm.hold()
        asking = start(engine, jobs(5))
        await llm.received(3)
        await engine.aclose()
        recaps, _ = await asking
        await llm.until(lambda: llm.active == 0)
    assert ({recap.kind for recap in recaps}, len(llm.requests)) == ({"extract"}, 3)


async def test_one_failure_does_not_sink_the_others():
    async with serving(lambda r: error(400) if "A build 1" in r.prompt else cite_ends(r)) as (_, engine):
        recaps, _ = await engine.recap(jobs(3), client="a")
    assert [recap.kind for recap in recaps] == ["llm", "extract", "llm"]


async def test_only_the_failed_part_is_asked_for_again():
    async with serving(error(400), cite_ends) as (_, engine):
        long = job(*chatter(300_000))
        assert (await recap_one(engine, long)).kind == "extract"
        [recap], usage = await engine.recap([long], client="a")
    assert (recap.kind, recap.cached, usage.calls) == ("llm", False, 2)


async def test_progress_goes_out_for_each_conversation_even_if_it_fails():
    reported = []

    async def progress(done, total):
        reported.append((done, total))
        raise ConnectionError

    async with serving() as (_, engine):
        recaps, _ = await engine.recap(jobs(3), client="a", progress=progress)
    assert (reported, {recap.kind for recap in recaps}) == ([(1, 3), (2, 3), (3, 3)], {"llm"})


async def test_a_repeat_makes_no_call_even_after_a_restart():
    cache, long = MemoryCache(), job(*chatter(300_000))
    async with serving(cache=cache) as (llm, engine):
        first = await recap_one(engine, long)
        async with summariser(cache, base_url=llm.base_url, model="small") as restarted:
            [second], usage = await restarted.recap([replace(long, max_chars=50)], client="b")
    assert (second, first.cached, usage.calls) == (replace(first, cached=True), False, 0)
    assert {owner for owner, _ in cache.entries.values()} == {7}


async def test_the_cache_tells_content_query_and_model_apart():
    cache = MemoryCache()
    changed = [job(), job(*DOCKER, "One more thing."), job(query="oom"), job(weak=True), job(owner=8)]
    async with serving(cache=cache) as (llm, engine):
        assert not any([(await recap_one(engine, each)).cached for each in changed])
        async with summariser(cache, base_url=llm.base_url, model="large") as other:
            assert not (await recap_one(other)).cached


async def test_a_session_that_grew_pays_only_for_its_last_part():
    async with serving() as (_, engine):
        await recap_one(engine, job(*chatter(300_000)))
        [recap], usage = await engine.recap([job(*chatter(304_000))], client="a")
    assert (recap.citations, usage.calls) == ([1, 760], 2)


@pytest.mark.parametrize(("prices", "cost"), [({}, None), ({"input_price": 2, "output_price": 10}, 0.0042)])
async def test_usage_counts_tokens_and_cost(prices, cost):
    async with serving(lambda r: completion(r, "x" * 40, input_tokens=1000), **prices) as (_, engine):
        _, usage = await engine.recap(jobs(2), client="a")
    assert (usage.model, usage.calls, usage.input_tokens, usage.output_tokens) == ("small", 2, 2000, 20)
    assert usage.cost == cost

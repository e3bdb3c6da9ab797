from datetime import date, datetime, time, timedelta

from histories import continuing, day, opened, said, talk


async def test_conversations_are_listed_once_and_background_ones_only_by_name(ask):
    reply = await ask(limit=50)
    listed = {each["session_id"]: each for each in reply["results"]}
    assert list(listed) == [
        *("ship-1", "flaky-1", "recall-1", "blank-1", "scripts-1", "native-1"),
        *("queue-2", "queue-1", "orders-2", "upload-1111"),
    ]
    assert listed["orders-2"]["message_count"] == 5
    assert listed["orders-2"]["preview"].startswith("Plan moving")
    assert await ask.ids(source="cron") == ["nightly-2", "nightly-1", "nightly-0"]
    assert await ask.ids(source="subagent") == ["helper-1"]
    assert await ask.ids(sort="oldest", limit=1) == ["upload-1111"]
    assert "cron" in (await ask(after="2025-03-06", before="2025-03-08"))["hint"]
    assert "ignores" in (await ask("Kafka", mode="browse"))["hint"]


async def test_the_most_recently_active_is_first_and_grouped_by_day(tmp_path):
    def ago(days):
        return datetime.combine(date.today() - timedelta(days), time(0, 0, 1)).timestamp()

    sessions = [talk(f"ago-{n}", f"Hello {n}.", at=ago(n)) for n in (1, 3, 30)]
    revived = talk("revived", "Long ago.", said("user", "Back again.", ago(0)))
    async with opened(tmp_path, revived, *sessions) as ask:
        assert [(each["session_id"], each["group"]) for each in (await ask())["results"]] == [
            *(("revived", "Today"), ("ago-1", "Yesterday"), ("ago-3", "This Week"), ("ago-30", "Earlier"))
        ]


async def test_pages_have_no_gap_or_repeat_even_when_times_tie(tmp_path):
    sessions = [talk(f"s{n}", f"Hello {n}.", at=day(n // 9), project="/p") for n in range(75)]
    async with opened(tmp_path, *sessions) as ask:
        assert (await ask())["count"] == 10
        assert (await ask(limit=99, max_chars=50_000))["count"] == 50
        for arguments in ({}, {"limit": 50}, {"project": "p", "max_chars": 1_000}):
            assert sorted(each["session_id"] for each in await ask.pages(**arguments)) == sorted(
                s.id for s in sessions
            )


async def test_a_conversation_that_moved_is_listed_under_both_platforms(tmp_path):
    parts = talk("a", "Start.", source="cli"), continuing("a", "b", "Go on.", source="telegram", at=day(1))
    async with opened(tmp_path, *parts) as ask:
        assert [await ask.ids(source=source) for source in (None, "cli", "telegram")] == [["b"], ["a"], ["b"]]


async def test_a_longer_list_still_says_how_each_conversation_ended(tmp_path):
    request = (
        "Move the invoices of shop number {} to the new ledger, and check every total against the bank. " * 3
    )
    sessions = [talk(f"s{n}", request.format(n, n, n), f"Shop {n} is moved.", at=day(n)) for n in range(50)]
    async with opened(tmp_path, *sessions) as ask:
        for arguments in ({"limit": 20}, {"limit": 50}, {"mode": "summary", "after": "2025-01-01"}):
            results = (await ask(**arguments))["results"]
            assert len(results) >= 20 and all("outcome" in each for each in results)

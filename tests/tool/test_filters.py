import time

import pytest

from histories import DAY, HOUR, call, continuing, day, delegated, opened, said, talk
from session_recall.stores.passages import postings

RARE = {"project": "/srv/Tiny App", "profile": "Работа", "agent": "claude-code", "source": "telegram"}


def wanted():
    touch = call("edit", files=["src/pay.py"])
    return talk(
        "wanted", "Something long that mentions a gear in passing, and much later.", touch, "The box.", **RARE
    )


@pytest.mark.parametrize("turns_each", [2, postings._BUDGET // 50], ids=["small", "past the budget"])
async def test_filters_apply_before_limits(tmp_path, turns_each):
    crowd = [
        talk(f"crowd-{n}", *(f"gear box {n} {t}" for t in range(turns_each)), project=f"/srv/big/{n % 20}",
             at=day(n + 1 if n % 2 else -n - 1), step=1)
        for n in range(70)
    ]  # fmt: skip
    async with opened(tmp_path, wanted(), *crowd) as ask:
        assert "wanted" not in await ask.ids("gear box", limit=10)
        for filters in [
            *({"project": name} for name in ("/srv/Tiny App", "tiny app", "/srv/Tiny App/")),
            *({"source": name} for name in ("claude-code", "Claude Code", "TELEGRAM")),
            *(
                {"file": name}
                for name in ("pay.py", "src/pay.py", r"src\pay.py", "/srv/Tiny App/src/pay.py", "src/")
            ),
            {"profile": "Работа"},
            {"after": "2025-03-03", "before": "2025-03-04"},
        ]:
            for query in ("gear box", "gear", "gear AND box", None):
                reply = await ask(query, limit=1, **filters)
                assert [each["session_id"] for each in reply["results"]] == ["wanted"], (query, filters)
                assert (reply.get("sessions_searched", 1), reply["has_more"]) == (1, False)
        assert await ask.ids("gear box", project="/srv/big", sort="oldest") == [
            f"crowd-{n}" for n in (68, 66, 64)
        ]
        assert await ask.ids("gear box", sort="newest", before="2025-03-03") == [
            f"crowd-{n}" for n in (0, 2, 4)
        ]
        assert len(await ask.pages("gear", project="big", limit=10)) == 70


async def test_a_filter_that_nothing_passes_lists_the_values_that_exist(ask):
    reply = await ask("Kafka", project="ordrs")
    assert (reply["sessions_searched"], reply["results"]) == (0, [])
    assert "project: orders" in reply["retrieval"]["hint"]
    assert "telegram" in (await ask(source="slack"))["hint"]
    assert await ask.ids("migration", project="order") == []


async def test_dates_follow_the_matched_message(tmp_path):
    turns = [said("user", f"The lathe, hour {n}.", day(0) + n * HOUR) for n in range(3)]
    async with opened(
        tmp_path, talk("shop", *turns, said("user", "The drill.", time.time() - 2 * DAY))
    ) as ask:
        top = await ask.top("lathe", after="2025-03-03T10:00", before="2025-03-03T11:00")
        assert (top["position"], top["match_count"]) == (2, 1)
        assert await ask.ids("lathe", after="7d") == []
        assert await ask.ids("drill", after="7d") == ["shop"]
        assert await ask.ids("drill", after="yesterday") == []
        assert await ask.ids(after="2025-04-01", before="2025-05-01") == []
        assert (await ask("lathe", mode="fast", session_id="shop", after="2025-03-03T10:00"))["count"] == 2


async def test_file_finds_conversations_across_agents(tmp_path):
    def edit(path):
        return call("edit", files=[path])

    sessions = [
        talk("a", "Tax fix.", edit("/repo/src/tax.py"), agent="codex"),
        talk("b", "Tax test.", edit("src/tax.py"), agent="cursor", project="/repo"),
        talk("c", "Tax on Windows.", edit(r"C:\repo\src\Tax.py"), agent="vscode"),
        talk("d", "Tax, mentioning tax.py only.", edit("/repo/src/syntax.py")),
        talk("e", "Start.", edit("/repo/src/tax.py")),
        continuing("e", "e2", "Tax rounding is decided.", edit("/repo/src/tax.py"), at=day(1)),
        talk("f", "Delegate it."),
        delegated("f", "f-helper", "Tax chores.", edit("/repo/src/tax.py")),
    ]
    async with opened(tmp_path, *sessions) as ask:
        assert sorted(await ask.ids("tax", file="src/tax.py", limit=10)) == ["a", "b", "c", "e2", "f-helper"]
        assert sorted(await ask.ids(file="tax.py")) == ["a", "b", "c", "e2", "f"]
        assert sorted(await ask.ids(file="/repo/src/tax.py")) == ["a", "b", "e2", "f"]


@pytest.mark.parametrize("setting", [{"exclude": {"projects": ["orders"]}}, {"only": {"sources": ["cli"]}}])
async def test_what_the_settings_hide_is_out_of_reach_in_every_mode(ask, everyday_folder, setting):
    number = (await ask.top("apricot"))["match_message_id"]
    async with opened(everyday_folder, **setting) as limited:
        assert await limited.ids("stampede")
        for mode in ("fast", "summary", "guided", "browse"):
            for arguments in (
                {},
                {"session_id": "orders-1"},
                {"around_message_id": number},
                {"project": "orders"},
            ):
                text = await limited.text("snapshot", mode=mode, **arguments)
                assert "apricot" not in text
                assert "/code/orders" not in text

"""The hard queries, on databases and an export that Hermes itself wrote."""

import json
import shutil

import pytest

from histories import anchor_of, opened

ALL_ROLES = "user,assistant,tool"
BILLING = ("d4e5f6", "0a1b2c")
FIRST = {
    ("a1b2c3",): [
        *("#482", "50%", ".env", "--force", "ops@example.com", "src/net/socket_client.ts", "socket_client"),
        *("don't exceed", "What was the fix for the WebSocket reconnect issue?", "schedule reconnect"),
        *("reconnecting", "websocket jitter", "websockt", "thundering herd"),
    ],
    BILLING: ["when is the billing cutover", "pgloader cutover", "postgres", "migrations", "migrati*"],
    ("4e4e4e",): ["linker error", "C++", "C#", "-lstdc++fs", r"C:\Users\dev\imgproc"],
    ("c7c7c7",): ["连接池", "泄漏", "泄漏*", "東京", "배포", "pgbouncer"],
    ("1ca6e0",): ["Safari", "白屏问题", "cafe"],
    ("de1e6a",): ["marmoset_sync"],
    ("b1b1b1",): ["Memcached"],
}


@pytest.fixture(params=["state-0.13.0.db", "state-0.16.0.db", "state-0.19.0.db", "export-0.19.0.jsonl"])
async def ask(request, samples, tmp_path):
    async with opened(tmp_path) as asker:
        await asker.recall.add(shutil.copyfile(samples / "hermes" / request.param, tmp_path / request.param))
        asker.file = request.param
        yield asker


async def endings(ask, query, **arguments):
    return [session[-6:] for session in await ask.ids(query, **arguments)]


async def test_the_right_session_is_first(ask):
    found = {query: (await endings(ask, query))[:1] for queries in FIRST.values() for query in queries}
    wrong = {q: found[q] for right, queries in FIRST.items() for q in queries if not {*found[q]} & {*right}}
    assert not wrong


async def test_anchors_and_labels(ask):
    assert (await ask("websockt"))["retrieval"]["corrected"] == {"websockt": "websocket"}
    results = (await ask("when is the billing cutover", limit=10))["results"]
    assert sum(each["session_id"].endswith(BILLING) for each in results) == 1
    assert "2026-03-14" in results[0]["snippet"]
    assert (await ask.top("linker error"))["match"] == "title"
    assert [(await ask.top(query))["position"] for query in ("C++", "C#")] == [1, 4]
    delegate = await ask.top("marmoset_sync")
    assert (delegate["source"], delegate["parent_session_id"][-6:]) == ("subagent", "0a1b2c")
    branch = await ask.top("Memcached")
    assert "memcached" in branch["title"]
    assert branch["at"] > (await ask.top("Redis"))["at"]
    if ask.file == "state-0.19.0.db":
        assert "7741" in await ask.text(**anchor_of(await ask.top("quokka")))


async def test_tool_text_and_strict_syntax(ask):
    for query in ("22008", "ECONNRESET", "fullJitter"):
        assert any(
            query in each["text"] and each["role"] == "tool" for each in (await ask.top(query))["passages"]
        )
        assert "role_filter" in (await ask(query, role_filter="user,assistant"))["retrieval"]["hint"], query
        assert (await ask.top(query, role_filter="tool"))["matched_role"] == "tool"
    assert await endings(ask, "cache NOT Memcached") == ["b0b0b0"]
    (billing,) = await endings(ask, "(Redis OR pgloader) AND downtime")
    assert billing in BILLING
    assert "Redis" not in await ask.text("NOT Redis")


async def test_what_must_not_be_shown_is_nowhere(ask):
    hidden = ("pelican", "撤回", "sysonlyword")
    for word in hidden:
        assert await ask.ids(word, role_filter=ALL_ROLES) == []
    listed = await ask(limit=50)
    texts = [json.dumps(listed, ensure_ascii=False), await ask.text("Safari")]
    for each in listed["results"]:
        for mode in ("guided", "summary"):
            texts.append(await ask.text(session_id=each["session_id"], mode=mode, role_filter=ALL_ROLES))
    assert not [word for word in (*hidden, "base64", "iVBOR") if word in "".join(texts)]

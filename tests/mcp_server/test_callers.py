import asyncio

import pytest

from mcp_kit import CUTOVER, ERAS, PLAN, ids, over_stdio, search, write_history, write_session

CLEARED = "55555555-0000-4000-8000-00000000cafe"
CONTINUED = "66666666-0000-4000-8000-00000000cafe"


async def billing(client, meta=None):
    return set(ids(await search(client, meta, query="billing migration")))


@pytest.mark.parametrize("era", ERAS)
async def test_the_session_named_in_a_call_is_left_out(era):
    write_history()
    async with over_stdio(era) as client:
        assert await billing(client) == {PLAN, CUTOVER}
        assert await billing(client, {"threadId": PLAN}) == {CUTOVER}
        assert await billing(client, {"vscode.conversationId": CUTOVER}) == {PLAN}
        codex = {"session_id": CUTOVER, "thread_id": PLAN}
        assert await billing(client, {"x-codex-turn-metadata": codex}) == {CUTOVER}
        assert await billing(client, {"threadId": 7, "x-codex-turn-metadata": []}) == {PLAN, CUTOVER}


async def test_claude_code_finds_the_session_that_it_cleared(monkeypatch):
    write_history()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", CUTOVER)
    async with over_stdio("legacy") as client, asyncio.timeout(60):
        assert await billing(client) == {PLAN}
        assert await billing(client, {"claudecode/toolUseId": "toolu_unwritten"}) == {PLAN}

        write_session(CLEARED, "shop", 1, "Again", "And the billing migration?", "Let me see.", "toolu_9")
        while CLEARED not in await billing(client):
            await asyncio.sleep(0.05)
        assert await billing(client, {"claudecode/toolUseId": "toolu_9"}) == {PLAN, CUTOVER}
        assert await billing(client, {"claudecode/toolUseId": "toolu_0"}) == {PLAN, CLEARED}
        assert await billing(client, {"claudecode/toolUseId": "toolu_unwritten"}) == {PLAN, CUTOVER, CLEARED}


async def test_claude_code_is_known_after_continuing_under_an_id_that_has_no_transcript(monkeypatch):
    write_session(CONTINUED, "shop", 1, "Again", "And the billing migration?", "Let me see.", "toolu_9")
    write_history()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "77777777-0000-4000-8000-00000000cafe")
    async with over_stdio("legacy") as client:
        assert await billing(client, {"claudecode/toolUseId": "toolu_9"}) == {PLAN, CUTOVER}
        assert await billing(client, {"claudecode/toolUseId": "toolu_unwritten"}) == {
            PLAN,
            CUTOVER,
            CONTINUED,
        }

"""The real Claude Code and Codex, pointed at a hub. `.ci/agents` provides and isolates them."""

import os
from asyncio import to_thread

import pytest

from agents.programs import ClaudeCode, Codex
from hub_kit import chat
from hub_processes import hub, idle_hub  # noqa: F401

PROGRAMS = os.environ.get("AGENT_PROGRAMS")
pytestmark = pytest.mark.skipif(not PROGRAMS, reason="the real agents are not provided: run .ci/agents")


@pytest.fixture
def hub_variables():
    return {}


class ClaudeCodeOnHub(ClaudeCode):
    _TOOL = "mcp__session-recall-hub__session_search"


class CodexOnHub(Codex):
    _NAMESPACE = "mcp__session_recall_hub"

    def launch(self, base_url):
        # Otherwise it waits only a second for the hub, which a busy machine can outlast.
        arguments, variables = super().launch(base_url)
        return [*arguments, "-c", "mcp_servers.session-recall-hub.required=true"], variables


@pytest.mark.parametrize("kind", [ClaudeCodeOnHub, CodexOnHub], ids=lambda kind: kind.client)
async def test_an_agent_recalls_what_another_user_shares(hub, kind, tmp_path):  # noqa: F811
    shared = chat("s1", "Which port should the walrus gateway listen on?", "The walrus gateway takes 7431.")
    await to_thread(hub.machine("ann", hub={"share": ["shop"]}).write(shared).push)
    assert (await to_thread(hub.machine("bob").run, "install", kind.client, "--hub", "--yes")).code == 0

    agent = kind(PROGRAMS, tmp_path)
    requests = await agent.converse("Which port?", agent.searches(query="walrus port"), agent.says("7431"))
    [result] = agent.tool_replies(requests[-1])[-1]["results"]
    assert (result["session_id"], result["owner"]) == ("s1", "ann")

"""The real Claude Code and Codex, with a stand-in for the model. `.ci/agents` provides and isolates them."""

import os
import sysconfig
from pathlib import Path

import pytest

from agents.programs import ClaudeCode, Codex

PROGRAMS = os.environ.get("AGENT_PROGRAMS")
pytestmark = pytest.mark.skipif(not PROGRAMS, reason="the real agents are not provided: run .ci/agents")

QUESTION = "Which port should the walrus gateway listen on?"
ANSWER = "The walrus gateway listens on 7431, since the metrics exporter has 7430."


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda kind: kind.client)
def agent(request, tmp_path):
    project = tmp_path / "gateway"
    project.mkdir()
    agent = request.param(PROGRAMS, project)
    product = Path(sysconfig.get_path("scripts")) / "session-recall"
    agent.run(product, "install", agent.client, "--yes", SESSION_RECALL_SEMANTIC="false")
    return agent


def searches_until_indexed(agent, query):
    """A model that repeats its search for as long as the reply says that indexing is behind."""

    def step(request):
        replies = agent.tool_replies(request.body)
        if replies and "indexing" not in replies[-1]["retrieval"]:
            return agent.says("Found it.")
        return agent.searches(query=query)

    return step


async def test_a_second_conversation_recalls_the_first_and_leaves_out_its_own(agent):
    [first_request] = await agent.converse(QUESTION, agent.says(ANSWER))
    assert agent.offers_search(first_request)

    # A finished turn that matches: only knowing the caller's session keeps it out of the results.
    await agent.converse("The walrus gateway port is closed.", agent.says("Restart the walrus gateway."))
    search = searches_until_indexed(agent, "walrus gateway port")
    requests = await agent.converse("What did we choose last time?", search, resume=True)

    reply = agent.tool_replies(requests[-1])[-1]
    assert reply["sessions_searched"] == 2
    [result] = reply["results"]
    assert (result["agent"], result["project"]) == (agent.client, str(agent.project))
    said = [(passage["role"], passage["text"]) for passage in result["passages"]]
    assert sorted(said) == [("assistant", ANSWER), ("user", QUESTION)]

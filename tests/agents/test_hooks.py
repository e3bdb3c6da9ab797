"""The real Claude Code and Codex pass what the hooks say to a stand-in model. `.ci/agents` provides them."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from agents.programs import ClaudeCode, Codex
from session_recall.install.clients import client_named

PROGRAMS = os.environ.get("AGENT_PROGRAMS")
pytestmark = pytest.mark.skipif(not PROGRAMS, reason="the real agents are not provided: run .ci/agents")

ROOT = Path(__file__).parents[2]
PRODUCT = Path(sysconfig.get_path("scripts")) / "session-recall"
ANSWER = "We moved the walrus gateway to port 7431, since the metrics exporter has 7430."
OUTCOME = "The logo is now a blue square."
QUESTION = "Why did we move the walrus gateway to another port?"


@pytest.fixture
def project(tmp_path, monkeypatch):
    # The agents run without our variables, so the archive is in its usual place in the scratch HOME.
    monkeypatch.delenv("SESSION_RECALL_HOME")
    (tmp_path / "gateway").mkdir()
    return tmp_path / "gateway"


def product(*words):
    return subprocess.run([PRODUCT, *words], capture_output=True, check=True, encoding="utf-8").stdout


def allow_for_a_busy_machine(file):
    text = re.sub(r"--client [\w-]+", r"\g<0> --deadline 50", file.read_text())
    file.write_text(text.replace('"timeout": 10', '"timeout": 60'))


async def third_conversation(agent):
    """Hold two conversations, then ask about the first. Return the request that the model received."""
    await agent.converse("Sort out the clash.", agent.says(ANSWER))
    await agent.converse("Draw a logo.", agent.says(OUTCOME))
    [request] = await agent.converse(QUESTION, agent.says("See above."))
    return request


def assert_briefed_and_reminded(request):
    frames = [
        part.partition("[session-recall: end]")[0] for part in json.dumps(request).split(": begin]")[1:]
    ]
    assert len(frames) == 2, json.loads(product("status", "--json")).get("hooks")
    assert OUTCOME in frames[0]
    assert ANSWER in frames[1] and OUTCOME not in frames[1]


@pytest.mark.parametrize("kind", [ClaudeCode, Codex], ids=lambda kind: kind.client)
async def test_the_model_gets_the_briefing_and_a_passage_which_are_not_indexed_again(kind, project):
    agent = kind(PROGRAMS, project, runs_hooks=True)
    product("install", agent.client, "--hooks", "--yes")
    allow_for_a_busy_machine(client_named(agent.client).hooks.path)
    assert_briefed_and_reminded(await third_conversation(agent))
    product("sync")
    found = json.loads(product("search", "metrics exporter", "--json"))
    assert (found["sessions_searched"], found["count"]) == (3, 1)


async def test_the_plugin_brings_the_tool_the_skill_and_the_hooks(project, tmp_path, monkeypatch):
    # Claude Code copies the whole folder, and a checkout also holds its virtual environment.
    for folder in (".claude-plugin", "skills"):
        shutil.copytree(ROOT / folder, tmp_path / "repository" / folder)
    allow_for_a_busy_machine(tmp_path / "repository" / ".claude-plugin" / "plugin.json")
    monkeypatch.setenv("PATH", f"{PRODUCT.parent}{os.pathsep}{os.environ['PATH']}")
    agent = ClaudeCode(PROGRAMS, project)
    agent.run(agent.program, "plugin", "validate", tmp_path / "repository")
    agent.run(agent.program, "plugin", "marketplace", "add", tmp_path / "repository")
    agent.run(agent.program, "plugin", "install", "session-recall@session-recall")
    product("sync")
    request = await third_conversation(agent)
    assert_briefed_and_reminded(request)
    assert any(tool["name"].endswith("session-recall__session_search") for tool in request["tools"])
    assert "session-recall:session-recall" in json.dumps(request)

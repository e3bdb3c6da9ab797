"""The command that the page copies reopens that conversation in the real Claude Code and Codex."""

import asyncio
import html
import json
import os
import re
import shlex
import signal
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from agents.programs import ClaudeCode, Codex
from scripted_llm import scripted_llm
from web_kit import visiting

PROGRAMS = os.environ.get("AGENT_PROGRAMS")
pytestmark = pytest.mark.skipif(not PROGRAMS, reason="the real agents are not provided: run .ci/agents")

ANSWER, OTHER_ANSWER = "The walrus gateway listens on 7431.", "The heron queue holds 12 jobs."
FOLLOW_UP = "And which port is left for metrics?"


async def copied_command(agent, folder, transcripts):
    """Hold two conversations, and return the resume command of the earlier one."""
    agent.project.mkdir()
    await agent.converse("Which port has the walrus gateway?", agent.says(ANSWER))
    await agent.converse("How long is the heron queue?", agent.says(OTHER_ANSWER))
    async with visiting(folder, None) as http:
        await http.recall.add(Path.home() / transcripts)
        (result,) = (await http.recall.search("walrus")).results
        page = await http.get("/", params={"session": result.session_id})
    return html.unescape(re.search('data-copy="(.*?)"', page.text)[1])


def path():
    return f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"


def assert_resumed(request):
    sent = json.dumps(request.body)
    assert ANSWER in sent and FOLLOW_UP in sent and OTHER_ANSWER not in sent


@asynccontextmanager
async def in_terminal(command, folder):
    """Run a command on a terminal that answers only where its cursor is, and yield what it has written."""
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (40, 120))
    loop, screen = asyncio.get_running_loop(), bytearray()

    def answer():
        screen.extend(written := os.read(ours, 65_536))
        os.write(ours, b"\x1b[1;1R" * written.count(b"\x1b[6n"))

    variables = {"PATH": path(), "HOME": os.environ["HOME"], "TERM": "xterm"}
    program = await asyncio.create_subprocess_shell(
        command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder, env=variables, start_new_session=True
    )
    loop.add_reader(ours, answer)
    try:
        yield screen
    finally:
        loop.remove_reader(ours)
        if program.returncode is None:
            os.killpg(program.pid, signal.SIGKILL)
        await program.wait()
        os.close(ours)
        os.close(theirs)


async def test_claude_code_resumes_from_another_folder(tmp_path):
    agent = ClaudeCode(PROGRAMS, tmp_path / "the team's gateway")
    command = await copied_command(agent, tmp_path, ".claude/projects")
    async with scripted_llm(agent.says("7430.")) as model:
        arguments, variables = agent.launch(model.base_url)
        line = f"cd / && {command} {shlex.join([*arguments, FOLLOW_UP])}"
        await asyncio.to_thread(agent.run, "sh", "-c", line, PATH=path(), **variables)
    assert_resumed(model.requests[-1])


async def test_codex_resumes_in_a_terminal(tmp_path):
    agent = Codex(PROGRAMS, tmp_path / "gateway")
    command = await copied_command(agent, tmp_path, ".codex/sessions")
    (Path.home() / ".codex" / "config.toml").write_text(
        f'[projects."{agent.project}"]\ntrust_level = "trusted"\n'
    )
    asked = asyncio.get_running_loop().create_future()

    def step(request):
        if FOLLOW_UP in json.dumps(request.body) and not asked.done():
            asked.get_loop().call_soon_threadsafe(asked.set_result, request)
        return agent.says("7430.")

    async with scripted_llm(step) as model:
        arguments, _ = agent.launch(model.base_url)
        settings = arguments[arguments.index("-c") :]
        async with in_terminal(f"{command} {shlex.join([*settings, FOLLOW_UP])}", agent.project) as screen:
            await asyncio.wait([asked], timeout=60)
    assert asked.done(), screen.decode(errors="replace")[-3_000:]
    assert_resumed(asked.result())

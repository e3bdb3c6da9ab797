"""The real Claude Code and Codex: how to run each against a stand-in model, and how that model speaks."""

import asyncio
import json
import os
import subprocess
from pathlib import Path
from uuid import uuid4

from scripted_llm import Response, scripted_llm

_PATIENCE_SECONDS = 120


class Agent:
    """One program, whose model either says a text or calls `session_search`."""

    client: str
    command: str
    resume_arguments: tuple[str, ...]

    def __init__(self, folder, project, *, runs_hooks=False):
        self.program = Path(folder) / self.command
        self.project = project
        self.runs_hooks = runs_hooks

    async def converse(self, prompt, *steps, resume=False):
        """Start a conversation, or resume the last one, and return the requests that the model received."""
        async with scripted_llm(*steps) as model:
            arguments, variables = self.launch(model.base_url)
            arguments += self.resume_arguments if resume else ()
            await asyncio.to_thread(self.run, self.program, *arguments, prompt, **variables)
        return [request.body for request in model.requests]

    def run(self, *command, **variables):
        """Run a command with none of our environment but PATH and the scratch HOME."""
        done = subprocess.run(
            command,
            env={"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **variables},
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=_PATIENCE_SECONDS,
        )
        assert done.returncode == 0, done.stdout + done.stderr


class ClaudeCode(Agent):
    client = "claude-code"
    command = "claude"
    resume_arguments = ("--continue",)
    _TOOL = "mcp__session-recall__session_search"

    def launch(self, base_url):
        return ["--allowedTools", self._TOOL, "--print"], {
            "ANTHROPIC_BASE_URL": base_url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": "stand-in",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "MCP_CONNECT_TIMEOUT_MS": "60000",  # A busy machine can outlast its usual wait for a server.
        }

    def says(self, text):
        return self._reply({"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn")

    def searches(self, **arguments):
        call = {"type": "tool_use", "id": _new_id("toolu"), "name": self._TOOL, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        return self._reply(call, delta, "tool_use")

    def offers_search(self, request):
        return any(tool["name"] == self._TOOL for tool in request["tools"])

    def tool_replies(self, request):
        contents = (message["content"] for message in request["messages"])
        blocks = (block for content in contents if isinstance(content, list) for block in content)
        return [json.loads(block["content"][0]["text"]) for block in blocks if block["type"] == "tool_result"]

    def _reply(self, block, delta, stop_reason):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "stand-in"}
        return _stream(
            {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
            {"type": "message_stop"},
        )


class Codex(Agent):
    client = "codex"
    command = "codex"
    resume_arguments = ("resume", "--last")
    _NAMESPACE = "mcp__session_recall"

    def launch(self, base_url):
        provider = f'{{name = "stand-in", base_url = "{base_url}", wire_api = "responses"}}'
        settings = ["-c", "model_provider=stand-in", "-c", f"model_providers.stand-in={provider}"]
        # A person trusts a hook in the terminal interface. The only hooks in the scratch HOME are ours.
        trust = ["--dangerously-bypass-hook-trust"] if self.runs_hooks else []
        return ["exec", "--skip-git-repo-check", *trust, *settings], {}

    def says(self, text):
        content = [{"type": "output_text", "text": text}]
        return self._reply({"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content})

    def searches(self, **arguments):
        tool = {"namespace": self._NAMESPACE, "name": "session_search"}
        call = {"type": "function_call", "call_id": _new_id("call"), "arguments": json.dumps(arguments)}
        return self._reply(call | tool)

    def offers_search(self, request):
        groups = (group for item in request["input"] for group in item.get("tools", []))
        ours = (tool for group in groups if group["name"] == self._NAMESPACE for tool in group["tools"])
        return any(tool["name"] == "session_search" for tool in ours)

    def tool_replies(self, request):
        outputs = (item["output"] for item in request["input"] if item["type"] == "function_call_output")
        return [json.loads(output[-1]["text"]) for output in outputs]

    def _reply(self, item):
        response = {"id": _new_id("resp")}
        return _stream(
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        )


def _new_id(kind):
    return f"{kind}_{uuid4().hex}"


def _stream(*events):
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(body.encode(), headers={"content-type": "text/event-stream"})

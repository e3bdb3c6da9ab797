"""A hub as a real process on loopback, and machines that push to it."""

import json
import os
import re
import subprocess
from contextlib import ExitStack, asynccontextmanager
from unittest.mock import patch

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from cli_kit import COMMAND, cli, write_history
from mcp_kit import search


class RunningHub:
    def __init__(self, folder, variables):
        self.folder = folder
        self.variables = {"SESSION_RECALL_HOME": str(folder / "hub-data"), **variables}
        self.tokens = {name: self.run("add-user", name).out.strip() for name in ("ann", "bob")}
        self.port, self.process = 0, None

    def run(self, *words):
        with patch.dict(os.environ, self.variables):
            return cli("hub", *words)

    def start(self, **variables):
        self.process = subprocess.Popen(
            [*COMMAND, "hub", "serve", "--port", str(self.port)],
            env=os.environ | self.variables | variables,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        line = self.process.stderr.readline()
        assert line.startswith("Listening"), line + self.process.stderr.read()
        self.url, self.port = re.search(r"(http://\S+:(\d+))/", line).groups()
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            log, self.process = self.process.communicate()[1], None
            assert "Traceback" not in log, log

    def machine(self, user, name="laptop", **settings):
        return PushingMachine(self, user, name, settings)

    def http(self, user=None):
        headers = {"authorization": f"Bearer {self.tokens[user]}"} if user else {}
        return httpx2.AsyncClient(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    @asynccontextmanager
    async def client(self, user, era="auto"):
        async with (
            self.http(user) as http,
            Client(streamable_http_client(f"{self.url}/mcp", http_client=http), mode=era) as client,
        ):
            yield client

    async def search(self, user, **arguments):
        async with self.client(user) as client:
            return await search(client, **arguments)

    async def sizes(self, user):
        """Return the number of messages of each session that the user can see."""
        reply = await self.search(user, mode="browse", limit=50)
        return {each["session_id"]: each["message_count"] for each in reply["results"]}


class PushingMachine:
    def __init__(self, hub, user, name, settings):
        self.home = hub.folder / f"{user}-{name}"
        self.transcripts = hub.folder / f"{user}-{name}-transcripts"
        self.home.mkdir()
        self.transcripts.mkdir()
        self._hub = {"url": hub.url, "token": hub.tokens[user], "machine": name}
        self.configure(**settings)

    def configure(self, hub=None, **settings):
        settings = {"paths": [str(self.transcripts)], "hub": self._hub | (hub or {}), **settings}
        (self.home / "config.yaml").write_text(json.dumps(settings), "utf-8")

    def write(self, *sessions):
        for session in sessions:
            write_history(self.transcripts / f"{session.id}.jsonl", session)
        return self

    def run(self, *words):
        with patch.dict(os.environ, SESSION_RECALL_HOME=str(self.home)):
            return cli(*words)

    def push(self):
        ran = self.run("push", "--json")
        assert ran.code == 0, ran
        return ran.json


@pytest.fixture
def idle_hub(tmp_path, hub_variables):
    """A hub with the users ann and bob, for the test to start."""
    with ExitStack() as stack:
        made = RunningHub(tmp_path, hub_variables)
        stack.callback(made.kill)
        yield made


@pytest.fixture
def hub(idle_hub):
    return idle_hub.start()

"""Drive an installed session-recall with other people's MCP clients, which .ci/clients installs."""

import argparse
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

DRIVERS = Path(__file__).parent / "clients"
# The others expect tools of the suite's own.
SCENARIOS = (
    *("server-initialize", "server-session-lifecycle", "ping", "completion-complete", "caching"),
    *("tools-list", "prompts-list", "resources-list", "server-sse-multiple-streams"),
    *("http-header-validation", "dns-rebinding-protection", "sep-2164-resource-not-found"),
    *("sep-2640-skills-enumeration", "sep-2640-skills-manifest", "sep-2640-skills-directory"),
)
Entry = dict[str, Any]


class Check:
    """Everything runs in a scratch home, without the variables that could lead to anyone's history."""

    def __init__(self, options: argparse.Namespace, home: Path) -> None:
        self.tools: Path = options.tools.absolute()
        self.query: str = options.query
        self.home = home
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "SESSION_RECALL_SEMANTIC": "false"}
        self.serve = [str(options.command.absolute()), "demo", "--serve"]
        if options.history:
            self.run(self.serve[0], "add", options.history.absolute())
            self.serve[1:] = ["serve"]
        self.stdio = {"command": self.serve[0], "args": self.serve[1:], "env": self.env}

    def run(self, *command: object) -> str:
        done = subprocess.run(
            list(map(str, command)), env=self.env, cwd=self.home, capture_output=True, text=True, timeout=300
        )
        if done.returncode:
            raise SystemExit(f"FAILED {' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
        return done.stdout

    def node(self, script: str, *arguments: object) -> str:
        # Node looks for packages beside the script.
        return self.run("node", shutil.copy(DRIVERS / script, self.tools), *arguments)

    @contextmanager
    def http(self) -> Iterator[Entry]:
        command = [*self.serve, "--http", "--port", "0"]
        with subprocess.Popen(command, env=self.env, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                url = next(filter(None, (re.search(r"http://\S+/", line) for line in server.stderr)), None)
                assert url, "the server did not start"
                yield {"type": "http", "url": f"{url[0]}mcp"}
            finally:
                server.terminate()

    def inspector(self, entry: Entry, era: str) -> None:
        (settings := self.home / "mcp.json").write_text(json.dumps({"mcpServers": {"recall": entry}}))

        def ask(method: str, *flags: str) -> str:
            target = ("--config", settings, "--server", "recall", "--protocol-era", era)
            inspector = self.tools / "node_modules/.bin/mcp-inspector"
            return self.run(inspector, "--cli", *target, "--method", method, *flags)

        def search(mode: str, **arguments: Any) -> Any:
            flags = (
                "--tool-name",
                "session_search",
                "--tool-args-json",
                json.dumps({"mode": mode, **arguments}),
            )
            (block,) = json.loads(ask("tools/call", *flags))["content"]
            sizes.append(f"{mode} {len(block['text']):,}")
            return json.loads(block["text"])

        sizes: list[str] = []
        ask("tools/list", "--strict")
        ask("skills/list", "--verify")
        assert "## Pick a mode" in ask("prompts/get", "--prompt-name", "session-recall")
        hit = search("fast", query=self.query)["results"][0]
        assert_opened(
            hit, search("guided", session_id=hit["session_id"], around_message_id=hit["match_message_id"])
        )
        recap = search("summary", query=self.query)["results"][0]
        assert recap["session_id"] == hit["session_id"] and recap["summary"]
        assert search("browse")["results"]
        print(f"    characters: {', '.join(sizes)}")

    def sdk(self, name: str, entry: Entry) -> None:
        arguments = (json.dumps(entry), self.query)
        if name == "typescript":
            output = self.node("typescript.mjs", *arguments)
        else:
            output = self.run(self.tools / name / "bin/python", DRIVERS / f"{name}.py", *arguments)
        assert output
        for line in output.splitlines():
            assert_opened(*json.loads(line))

    def conformance(self, url: str, scenario: str) -> None:
        suite = self.tools / "node_modules/.bin/conformance"
        report = self.run(suite, "server", "--url", url, "--scenario", scenario)
        assert re.search(r"Passed: [1-9]\d*/\d+, 0 failed", report), report

    def bundle(self, file: Path) -> None:
        """Unpack it, fill in its settings as the app does, and search the folder that the user chose."""
        self.run(self.tools / "node_modules/.bin/mcpb", "unpack", file.absolute(), self.home / "bundle")
        (exports := self.home / "exports").mkdir()
        turns = [{"role": role, "content": self.query} for role in ("user", "assistant")]
        (exports / "chat.json").write_text(json.dumps({"messages": turns}))
        entry = json.loads(
            self.node("bundle_entry.mjs", self.home / "bundle", json.dumps({"exports": str(exports)}))
        )
        entry["command"] = str(self.tools / "python_1x/bin" / entry["command"])
        network = {
            name: value for name, value in os.environ.items() if re.match("(?i)uv_|ssl_|.*_proxy", name)
        }
        entry["env"] |= {**self.env, **network, "SESSION_RECALL_HOME": str(self.home / "bundle-data")}
        self.sdk("python_1x", entry)


def assert_opened(hit: Any, read: Any) -> None:
    (window,) = read["windows"]
    assert [turn["id"] for turn in window["messages"] if turn.get("anchor")] == [hit["match_message_id"]]


@contextmanager
def step(name: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    print(f"ok  {name} ({time.monotonic() - started:.1f} s)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the installed session-recall")
    parser.add_argument("tools", type=Path, help="the folder in which the clients are installed")
    parser.add_argument("--history", type=Path, help="transcripts to use in place of the demo history")
    parser.add_argument("--query", default="duplicate charges", help="words that the history holds")
    parser.add_argument("--bundle", type=Path, help="a .mcpb file to run as well")
    options = parser.parse_args()
    with TemporaryDirectory() as home, (check := Check(options, Path(home))).http() as http:
        sdks = ["typescript", "python_1x", *["hermes_client"] * (check.tools / "hermes_client").exists()]
        for transport, entry, era in (("stdio", check.stdio, "legacy"), ("HTTP", http, "modern")):
            with step(f"Inspector, {transport}, {era}"):
                check.inspector(entry, era)
            for name in sdks:
                with step(f"{name}, {transport}"):
                    check.sdk(name, entry)
        for scenario in SCENARIOS:
            with step(f"conformance: {scenario}"):
                check.conformance(http["url"], scenario)
        if options.bundle:
            with step("bundle"):
                check.bundle(options.bundle)


if __name__ == "__main__":
    main()

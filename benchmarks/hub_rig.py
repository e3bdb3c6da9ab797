"""OpenSearch nodes, hubs and machines as real processes on loopback."""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

_NODE_SCRIPT = Path(__file__).parents[1] / "scripts" / "opensearch_node.sh"
_START_SECONDS = 600


def add_cluster_arguments(parser: argparse.ArgumentParser, heap: str) -> None:
    parser.add_argument(
        "--opensearch",
        type=Path,
        required=True,
        metavar="PREFIX",
        help="a conda environment that has OpenSearch",
    )
    parser.add_argument("--heap", default=heap, help=f"of each node; default: {heap}")


def free_port(*, and_above: int = 0) -> int:
    while True:
        with socket.socket() as first, socket.socket() as second, suppress(OSError, OverflowError):
            first.bind(("127.0.0.1", 0))
            port: int = first.getsockname()[1]
            if and_above:
                second.bind(("127.0.0.1", port + and_above))
            return port


class Service:
    """A process that answers on a port, and can be killed and started again."""

    def __init__(self, command: Sequence[object], variables: dict[str, str], port: int, log: Path) -> None:
        self._command, self._variables, self._log = list(map(str, command)), variables, log
        self.url = f"http://127.0.0.1:{port}"
        self.start()

    def start(self) -> None:
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, env=self._variables, stdout=log, stderr=log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def wait_for(
        self, path: str, is_ready: Callable[[httpx.Response], bool] = lambda r: r.is_success
    ) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if is_ready(httpx.get(self.url + path, trust_env=False)):
                    return
            time.sleep(0.3)
        raise SystemExit(f"{self._command[0]} did not become ready:\n{self._log.read_text()[-2_000:]}")


@contextmanager
def cluster(options: argparse.Namespace, work: Path, size: int = 1) -> Iterator[list[Service]]:
    work.chmod(0o755)  # Under root, nodes run as another user.
    ports = [free_port(and_above=100) for _ in range(size)]
    variables = {"PATH": os.environ["PATH"], "HEAP": options.heap}
    if size > 1:
        # Several optimising compilers would take the whole of a small machine.
        variables["JVM_OPTION"] = "-XX:TieredStopAtLevel=1"
    with ExitStack() as stack:
        nodes = []
        for number, port in enumerate(ports):
            command = [_NODE_SCRIPT, options.opensearch.absolute(), work / f"node-{number}", port]
            nodes.append(
                Service(command + (ports if size > 1 else []), variables, port, work / f"{port}.log")
            )
            stack.callback(nodes[-1].kill)
        for node in nodes:
            node.wait_for(f"/_cluster/health?wait_for_nodes={size}&wait_for_status=yellow&timeout=2s")
        yield nodes


class Program:
    """session-recall, with a home folder of its own."""

    def __init__(self, home: Path, **settings: str) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home = home
        self.variables = {"HOME": str(home), "PATH": os.environ["PATH"]}
        self.set(**{"home": str(home), "discover": "false", "semantic": "false", **settings})

    def set(self, **settings: str) -> None:
        self.variables |= {f"SESSION_RECALL_{name.upper()}": value for name, value in settings.items()}

    def command(self, *arguments: object) -> list[str]:
        return [sys.executable, "-m", "session_recall", *map(str, arguments)]

    def run(self, *arguments: object) -> str:
        done = subprocess.run(self.command(*arguments), env=self.variables, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr or done.stdout)
        return done.stdout.strip()

    def push_to(self, hub: Service, token: str) -> float:
        """Push, and return the seconds that it took."""
        self.set(hub_url=hub.url, hub_token=token)
        started = time.perf_counter()
        self.run("push", "--no-sync")
        return time.perf_counter() - started

    @contextmanager
    def serving_hub(self) -> Iterator[Service]:
        port = free_port()
        hub = Service(self.command("hub", "serve", "--port", port), self.variables, port, self.home / "log")
        try:
            hub.wait_for("/healthz")
            yield hub
        finally:
            hub.kill()


@contextmanager
def tool_at(hub: Service, token: str) -> Iterator[Callable[..., dict[str, Any]]]:
    """Yield a function that calls `session_search`, in bare JSON-RPC so that no client's time is counted."""
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-11-25",
    }
    with httpx.Client(base_url=hub.url, headers=headers, timeout=300, trust_env=False) as client:

        def ask(method: str, **parameters: object) -> Any:
            reply = client.post(
                "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
            )
            if session := reply.raise_for_status().headers.get("mcp-session-id"):
                client.headers["Mcp-Session-Id"] = session
            return json.loads(reply.text[reply.text.index("{") :])["result"]

        def search(**arguments: object) -> dict[str, Any]:
            result = ask("tools/call", name="session_search", arguments=arguments)
            if result.get("isError"):
                raise SystemExit(f"{arguments}: {result['content'][0]['text']}")
            reply: dict[str, Any] = json.loads(result["content"][0]["text"])
            return reply

        me = {"name": "benchmark", "version": "1"}
        ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=me)
        yield search


def hubs_of_both_kinds(work: Path, node: Service) -> dict[str, Program]:
    return {
        "SQLite": Program(work / "sqlite"),
        "OpenSearch": Program(work / "opensearch", opensearch=node.url),
    }

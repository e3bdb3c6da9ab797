"""Start-up and per-call time of `session-recall serve`, as ratios to a bare `mcp` server in the same run."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

STARTS, CALLS = 15, 500
BARE = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("bare", log_level="WARNING")
@server.tool(structured_output=False)
async def session_search(mode: str) -> str:
    return mode
server.run()
"""
SERVERS = {
    "bare": [sys.executable, "-c", BARE],
    "ours": [str(Path(sys.executable).with_name("session-recall")), "serve"],
}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "timer", "version": "1"}}
# Refused before the archive is read, so that only the way there and back is timed.
CALL = {"name": "session_search", "arguments": {"mode": "unknown"}}


@contextmanager
def started(command: list[str], home: str) -> Iterator[tuple[Callable[[str, Any], float], float]]:
    """A way to time a request, and the seconds from the spawn to the list of tools."""
    began, pipe = time.perf_counter(), subprocess.PIPE
    environment = {"HOME": home, "PATH": os.environ["PATH"], "SESSION_RECALL_SEMANTIC": "false"}
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment, text=True, bufsize=1
    ) as server:

        def ask(method: str, params: Any) -> float:
            assert server.stdout
            sent = time.perf_counter()
            print(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin
            )
            assert "result" in json.loads(server.stdout.readline())
            return time.perf_counter() - sent

        ask("initialize", HELLO)
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
        ask("tools/list", {})
        yield ask, time.perf_counter() - began


def report(what: str, bare: list[float], ours: list[float]) -> None:
    ratio = median(mine / theirs for mine, theirs in zip(ours, bare, strict=True))
    print(f"{what}: {median(ours) * 1000:.2f} ms against {median(bare) * 1000:.2f} ms; ratio {ratio:.2f}")


def main() -> None:
    starts: dict[str, list[float]] = {name: [] for name in SERVERS}
    with TemporaryDirectory() as home:
        for _ in range(STARTS):
            for name, command in SERVERS.items():
                with started(command, home) as (_, seconds):
                    starts[name].append(seconds)
        report("spawn to tools/list", **starts)
        with started(SERVERS["bare"], home) as (bare, _), started(SERVERS["ours"], home) as (ours, _):
            pairs = [(bare("tools/call", CALL), ours("tools/call", CALL)) for _ in range(CALLS)]
        report("round trip", *map(list, zip(*pairs, strict=True)))


if __name__ == "__main__":
    main()

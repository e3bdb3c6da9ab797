"""A bare MCP client, and the memory and processor time of a process with its children."""

import json
import subprocess
import time
from contextlib import suppress
from typing import Any, Self

import psutil


def family(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def megabytes(pid: int) -> list[float]:
    """Of each process, the parent first. Pages mapped from files are not counted."""
    sizes = []
    with suppress(psutil.Error):
        for process in family(pid):
            memory = process.memory_info()
            sizes.append((memory.rss - getattr(memory, "shared", 0)) / 1e6)
    return sizes


def cpu_seconds(pid: int) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in family(pid))


class Server:
    """JSON-RPC over stdio by hand, so that no client library's time is counted."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        started = time.perf_counter()
        self.process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        client = {"name": "benchmark", "version": "1"}
        self._ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})
        self._ask("tools/list", {})
        self.start_seconds = time.perf_counter() - started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def search(self, **arguments: object) -> dict[str, Any]:
        result = self._ask("tools/call", {"name": "session_search", "arguments": arguments})
        reply: dict[str, Any] = json.loads(result["content"][0]["text"])
        if not reply["success"]:
            raise SystemExit(f"{arguments}: {reply['error']}")
        return reply

    def wait_until_indexed(self) -> None:
        while "indexing" in self.search(mode="browse"):
            time.sleep(0.2)

    def _send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def _ask(self, method: str, parameters: dict[str, Any]) -> Any:
        assert self.process.stdout
        self._send({"id": time.perf_counter_ns(), "method": method, "params": parameters})
        return json.loads(self.process.stdout.readline())["result"]

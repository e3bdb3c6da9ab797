"""Servers as real processes that share a data folder."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from archive_kit import descendants, eventually
from platforms import IS_WINDOWS
from session_recall.ingest import servers
from session_recall.stores.sqlite.schema import MIGRATIONS

_SERVER = """
import asyncio, sys
from session_recall import Recall

async def serve():
    async with Recall(watch=True) as recall:
        while query := await asyncio.to_thread(sys.stdin.readline):
            reply = await (recall.status() if query == "status\\n" else recall.search(query.strip()))
            print(reply.model_dump_json(), flush=True)

if sys.platform != "win32":
    import resource
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
asyncio.run(serve())
"""


class Server(subprocess.Popen):
    def ask(self, query):
        print(query, file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())

    def finds(self, word):
        return eventually(lambda: self.ask(word)["count"])

    def indexing(self):
        return self.ask("anything")["retrieval"]["indexing"] or ""

    def worker(self):
        (pid,) = descendants(self.pid)
        return psutil.Process(pid)

    def suspend(self):
        """With its worker, as a terminal does for Ctrl-Z."""
        for pid in (self.pid, *descendants(self.pid)):
            psutil.Process(pid).suspend()

    def resume(self):
        for pid in (*descendants(self.pid), self.pid):
            psutil.Process(pid).resume()

    def kill_all(self):
        if IS_WINDOWS:
            self.kill()
            return
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)

    def caught_up(self):
        eventually(lambda: not self.indexing())
        return self


@pytest.fixture
def serve(tmp_path):
    def start(**environment):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "process_group": 0}
        server = Server([sys.executable, "-c", _SERVER], env=os.environ | environment, text=True, **streams)
        stack.enter_context(server)
        stack.callback(server.kill_all)
        return server

    with ExitStack() as stack, (tmp_path / "log").open("a") as log:
        yield start
    assert "Traceback" not in (tmp_path / "log").read_text()


@contextmanager
def as_if_a_server_ran(archive):
    """A leader is on the roll and has a heartbeat, but does no work."""
    duties, places = (servers.watching(discover=True),), servers.places_of(archive.config)
    server = servers.Server(
        places=places, scanned=places, offers=duties, leads=duties, archive_format=len(MIGRATIONS)
    )
    seat, has_left = servers.Seat(archive.home, "stand-in"), threading.Event()

    def beat():
        while not has_left.wait(servers.BEAT_SECONDS):
            seat.beat(server)

    seat.beat(server)
    (heart := threading.Thread(target=beat)).start()
    try:
        yield
    finally:
        has_left.set()
        heart.join()
        seat.leave()

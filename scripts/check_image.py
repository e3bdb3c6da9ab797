"""Build the Dockerfile with buildah, and call the tool through the image. Run as root, with `mcp` installed.

python scripts/check_image.py                  # on the Dockerfile's own base
python scripts/check_image.py --rootfs DIR     # with no registry: on Debian, which debootstrap puts in DIR
"""

import argparse
import asyncio
import json
import os
import secrets
import signal
import socket
import sqlite3
import subprocess
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

CHECKOUT = Path(__file__).parents[1]
AGENT_UID = 4242
IMAGE = "localhost/session-recall"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


class Image:
    def __init__(self, work: Path, rootfs: Path | None) -> None:
        self.work = work
        self.buildah = ["buildah", f"--root={work}/store", f"--runroot={work}/run", "--storage-driver=vfs"]
        base = ["--pull-never", f"--build-arg=BASE={self._debian(rootfs)}"] if rootfs else []
        self.do("bud", "--isolation=chroot", "--format=docker", *base, f"--tag={IMAGE}", str(CHECKOUT))
        self.settings = json.loads(self.do("inspect", "--type=image", IMAGE))["Docker"]["config"]
        self.container = self.do("from", "--pull-never", IMAGE)
        # Unlike Docker, buildah may mount the image's own volume over the one that it is given.
        self.do("config", "--volume=/data-", self.container)
        self.root = Path(self.do("mount", self.container))

    def do(self, *arguments: str) -> str:
        return subprocess.check_output([*self.buildah, *arguments], text=True).strip()

    def _debian(self, rootfs: Path) -> str:
        if not rootfs.exists():
            packages = "--include=python3,python3-venv,ca-certificates"
            subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", rootfs], check=True)
        base = self.do("from", "scratch")
        self.do("add", "--quiet", base, str(rootfs), "/")
        # Where there is no registry, pip is usually behind a proxy, so it trusts what this machine trusts.
        self.do("copy", "--quiet", base, CERTIFICATES, CERTIFICATES)
        self.do("config", "--env=PATH=/usr/sbin:/usr/bin:/sbin:/bin", f"--env=PIP_CERT={CERTIFICATES}", base)
        self.do("commit", "--quiet", "--rm", base, "localhost/debian")
        return "localhost/debian"

    def run(self, *options: str) -> list[str]:
        return [*self.buildah, "run", "--isolation=chroot", *options, self.container, "--"]

    def volume(self, name: str) -> str:
        """A new one, with the mode of the image's folder, as Docker makes it."""
        (self.work / name).mkdir()
        (self.work / name).chmod((self.root / "data").stat().st_mode)
        return f"--volume={self.work / name}:/data"


def say(hermes: sqlite3.Connection, word: str) -> None:
    with hermes:
        hermes.execute("INSERT INTO sessions VALUES (?, 'cli', ?)", (word, time.time() - 7200))
        for role in ("user", "assistant"):
            row = (word, role, f"the {role} mentions a {word}", time.time() - 7200)
            hermes.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?)", row)


def idle_hermes(home: Path) -> Path:
    home.mkdir(mode=0o700)
    with closing(sqlite3.connect(home / "state.db")) as hermes:
        hermes.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE sessions(id TEXT PRIMARY KEY, source, started_at);"
            "CREATE TABLE messages(id INTEGER PRIMARY KEY, session_id, role, content, timestamp)"
        )
        say(hermes, "walrus")
    for path in (home, home / "state.db"):
        os.chown(path, AGENT_UID, AGENT_UID)
    return home / "state.db"


async def search(client: Client, **arguments: Any) -> Any:
    result: Any = await client.call_tool("session_search", arguments)
    assert not result.is_error, result.content[0].text
    return json.loads(result.content[0].text)


async def recalls(client: Client, word: str) -> None:
    async with asyncio.timeout(90):
        while not (found := (await search(client, query=word))["results"]):
            await asyncio.sleep(0.2)
    read = await search(client, session_id=word, around_message_id=found[0]["match_message_id"])
    assert read["windows"][0]["messages"][1]["content"] == f"the assistant mentions a {word}"


def stdio(image: Image, *options: str) -> Client:
    command = [*image.run(*options), *image.settings["Entrypoint"], *image.settings["Cmd"]]
    return Client(StdioServerParameters(command=command[0], args=command[1:]))


@asynccontextmanager
async def http(image: Image, *options: str) -> AsyncIterator[Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    serve = " ".join([*image.settings["Entrypoint"], "serve", "--http", f"--port={port}"])
    command = [
        *image.run(*options, f"--env=SESSION_RECALL_TOKEN={token}"),
        "sh",
        "-c",
        f"echo $$; exec {serve}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        assert server.stdout and server.stderr
        pid = int(server.stdout.readline())
        check = [*image.run(), *image.settings["Healthcheck"]["Test"][1:], str(pid)]
        try:
            assert any(line.startswith("Listening") for line in server.stderr), "the server did not start"
            subprocess.run(check, check=True)
            os.kill(pid, signal.SIGSTOP)
            assert subprocess.run(check, capture_output=True).returncode, "a frozen server passed as healthy"
            os.kill(pid, signal.SIGCONT)
            async with httpx2.AsyncClient(timeout=60) as web:
                url = f"http://127.0.0.1:{port}/mcp"
                assert (await web.post(url, json={})).status_code == 401
                web.headers["authorization"] = f"Bearer {token}"
                async with Client(streamable_http_client(url, http_client=web)) as client:
                    yield client
        finally:
            os.kill(pid, signal.SIGCONT)
            os.kill(pid, signal.SIGTERM)
    assert server.returncode == 0


async def check(image: Image) -> None:
    database = idle_hermes(image.work / "hermes")
    mount = f"--volume={database.parent}:/history/.hermes:ro"
    agent = [f"--user={AGENT_UID}:{AGENT_UID}", mount]
    write = subprocess.run([*image.run(*agent), "touch", "/history/.hermes/x"], capture_output=True)
    assert b"Read-only" in write.stderr

    assert subprocess.check_output([*image.run(), "id", "-u"]).strip() != b"0"
    async with stdio(image, mount, image.volume("stranger")) as client:
        assert (await search(client))["count"] == 0
    print("ok  the default user is not root, and cannot read the agent's home")

    archive = image.volume("archive")
    async with stdio(image, *agent, archive) as client:
        await recalls(client, "walrus")
        print("ok  stdio, the agent's uid, an idle database")
        with closing(sqlite3.connect(database)) as hermes:
            say(hermes, "quokka")
            await recalls(client, "quokka")
            print("ok  the agent starts and writes while the server runs")
    with closing(sqlite3.connect(database)) as hermes:
        say(hermes, "ocelot")
        assert b"ocelot" not in _outside(database), "it should be only in the write-ahead log"
        async with http(image, *agent, image.volume("second")) as client:
            await recalls(client, "ocelot")
            say(hermes, "marmot")
            await recalls(client, "marmot")
    print("ok  HTTP, token, health check and SIGTERM, with a live database")
    assert (image.work / "archive/archive.db").stat().st_uid == AGENT_UID
    async with stdio(image, agent[0], archive) as client:
        await recalls(client, "quokka")
    print("ok  the archive outlasts the container and the mount")
    size = subprocess.check_output(["du", "-sm", image.root / "opt"], text=True).split()[0]
    print(f"{size} MB on top of the base")


def _outside(database: Path) -> bytes:
    """Read by another process: closing the file in this one would drop SQLite's locks."""
    return subprocess.check_output(["cat", database])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rootfs", type=Path, metavar="DIR")
    rootfs = parser.parse_args().rootfs
    with TemporaryDirectory(prefix="session-recall-image-") as work:
        Path(work).chmod(0o755)
        asyncio.run(check(Image(Path(work), rootfs)))


if __name__ == "__main__":
    main()

"""What only a cluster can get wrong: partial writes, several processes, TLS and passwords."""

import asyncio
import ssl
import threading
from base64 import b64encode
from contextlib import aclosing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
import trustme

from hub_kit import DESKTOP, LAPTOP, ask, chat, key, piece, send, texts
from opensearch_kit import empty_cluster
from session_recall.errors import ArchiveError, ConfigError
from session_recall.model.pushed import Batch

pytest.importorskip("opensearchpy", reason="the [opensearch] extra is not installed")

from session_recall.stores.opensearch.cluster import Cluster
from session_recall.stores.opensearch.mappings import FORMAT
from session_recall.stores.opensearch.store import OpenSearchHub
from session_recall.stores.opensearch.write import lease

SAID = ["Why does checkout stall?", "The pelican lock is held.", "Release it.", "Released the walrus."]
SHORT, LONG = chat("s1", *SAID[:2]), chat("s1", *SAID)
PASSWORD, ENCODED_PASSWORD = "p@ss,word/1", "p%40ss%2Cword%2F1"


@pytest.fixture
def address():
    return empty_cluster()


@pytest.fixture
async def hub(address):
    async with aclosing(OpenSearchHub(address)) as store:
        yield store


@contextmanager
def refusing_writes(address, index):
    def block(is_blocked):
        url = f"{address}/session-recall-{FORMAT}-{index}/_settings"
        httpx.put(url, json={"blocks.write": is_blocked}, timeout=60).raise_for_status()

    block(True)
    try:
        yield
    finally:
        block(False)


def everything_in(address):
    return httpx.get(f"{address}/session-recall-{FORMAT}-*/_search?size=1000", timeout=60).text


@pytest.mark.parametrize("index", ["ledgers", "passages", "sessions"])
async def test_a_batch_that_is_taken_in_part_is_not_acknowledged_and_can_be_sent_again(hub, address, index):
    await send(hub, "ann", SHORT)
    with refusing_writes(address, index), pytest.raises(ArchiveError, match=r"refused \d+ documents"):
        await send(hub, "ann", LONG, start=2)
    assert (await ask(hub, "ann", query="pelican")).results
    await send(hub, "ann", LONG, start=2)
    assert await texts(hub, "ann") == {"s1": SAID}
    assert (await ask(hub, "ann", query="walrus")).results


async def test_a_copy_is_listed_only_once_it_can_be_found(hub, address):
    with refusing_writes(address, "passages"):
        with pytest.raises(ArchiveError):
            await send(hub, "ann", LONG)
        with pytest.raises(ArchiveError):
            await hub.holdings("ann", LAPTOP.id)
    assert (await hub.holdings("ann", LAPTOP.id)).copies == [piece(LONG).copy]
    assert (await ask(hub, "ann", query="walrus")).results


async def test_what_a_failed_push_left_goes_when_the_session_takes_another_way(hub, address):
    await send(hub, "ann", SHORT)
    with refusing_writes(address, "sessions"), pytest.raises(ArchiveError):
        await send(hub, "ann", LONG, start=2)
    await send(hub, "ann", SHORT)
    assert "walrus" not in everything_in(address)


async def test_a_forgotten_session_is_in_no_index(hub, address):
    await send(hub, "ann", chat("s1", *SAID[:2], title="Pelican"), shared=True)
    await send(hub, "ann", LONG, machine=DESKTOP)
    assert "pelican" in everything_in(address)
    await hub.take("ann", Batch(LAPTOP, forget=[key(LONG)]))
    assert "pelican" not in everything_in(address).lower()


async def test_two_hubs_take_one_session_from_two_machines_at_once(hub, address):
    async def grow(store, machine, word):
        said = [SAID[0]]
        for number in range(3):
            said.append(f"{word} {number}")
            await send(store, "ann", chat("s1", *said), machine=machine, start=len(said) - 1 if number else 0)
        return said[1:]

    async with aclosing(OpenSearchHub(address)) as other:
        left, right = await asyncio.gather(grow(hub, LAPTOP, "left"), grow(other, DESKTOP, "right"))
    assert sorted((await texts(hub, "ann"))["s1"]) == sorted([SAID[0], *left, *right])


async def test_a_dead_process_loses_its_lease_and_cannot_write_afterwards(hub, address, monkeypatch):
    from opensearchpy import ConflictError

    monkeypatch.setattr(lease, "_ABANDONED_SECONDS", 0.2)
    cluster = Cluster(address, None)
    with cluster.client:
        dead = lease.Lease(cluster, "ann")
        await send(hub, "ann", SHORT)
        assert await texts(hub, "ann") == {"s1": SAID[:2]}
        with pytest.raises(ConflictError):
            dead.save()


async def test_a_node_that_is_down_is_passed_over(address):
    with guarded(address, trustme.CA()) as port:
        pass
    async with aclosing(OpenSearchHub(f"http://127.0.0.1:{port}, {address}")) as store:
        await send(store, "ann", SHORT)
        assert await texts(store, "ann") == {"s1": SAID[:2]}
    async with aclosing(OpenSearchHub(f"http://hub:hunter2@127.0.0.1:{port}")) as store:
        with pytest.raises(ArchiveError, match=f"^OpenSearch at 127.0.0.1:{port} cannot be reached"):
            await store.users()


@contextmanager
def guarded(address, authority):
    """Put TLS and a password before the cluster, whose build for tests has neither. Yields the port."""

    class Guard(BaseHTTPRequestHandler):
        def relay(self):
            body, status, reply = self.rfile.read(int(self.headers["Content-Length"] or 0)), 401, b"{}"
            if self.headers["Authorization"] == "Basic " + b64encode(f"hub:{PASSWORD}".encode()).decode():
                headers = {"Content-Type": self.headers["Content-Type"] or "application/json"}
                answer = client.request(self.command, self.path, content=body, headers=headers)
                status, reply = answer.status_code, answer.content
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else reply)

        do_GET = do_HEAD = do_POST = do_PUT = relay

        def log_message(self, *_):
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Guard) as server,
        httpx.Client(base_url=address, timeout=60) as client,
    ):
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


async def test_tls_and_a_password(address, tmp_path):
    authority, ca_file = trustme.CA(), str(tmp_path / "ca.pem")
    authority.cert_pem.write_to_path(ca_file)
    with guarded(address, authority) as port:
        url = f"https://hub:{ENCODED_PASSWORD}@127.0.0.1:{port}"
        async with aclosing(OpenSearchHub(url, ca_file)) as store:
            await send(store, "ann", SHORT)
            assert await texts(store, "ann") == {"s1": SAID[:2]}
        for wrong, ca, cause in ((url, None, "TLS"), (url.replace("word", "x"), ca_file, "user or password")):
            async with aclosing(OpenSearchHub(wrong, ca)) as store:
                with pytest.raises(ArchiveError, match=cause):
                    await store.users()


@pytest.mark.parametrize(
    "url", ["127.0.0.1:9200", "https://hub:hunter2/x@127.0.0.1:9200", "http://127.0.0.1,"]
)
def test_a_bad_address_is_refused_without_its_password(url):
    with pytest.raises(ConfigError, match="must be like") as raised:
        OpenSearchHub(url)
    assert "hunter2" not in str(raised.value)

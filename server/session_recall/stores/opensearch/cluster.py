"""The connection. A reply that is only partly there, or a write that is only partly taken, is an error."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec
from opensearchpy import JSONSerializer, OpenSearch, exceptions

from session_recall.errors import ArchiveError, ConfigError
from session_recall.stores.opensearch.mappings import FORMAT, INDEXES, Json, definition

CONNECTIONS = 16
_TIMEOUT_SECONDS = 60
_BULK_BYTES = 4_000_000
_PAGE = 1_000

# The client logs each failed attempt with a traceback, even one that the next node answers.
logging.getLogger("opensearch").setLevel(logging.ERROR)


class Change(NamedTuple):
    into: str
    id: str
    document: object
    routing: str | None = None


class _FastJson(JSONSerializer):
    def loads(self, s: str) -> Any:
        return msgspec.json.decode(s)

    def dumps(self, data: Any) -> Any:
        return data if isinstance(data, str | bytes) else msgspec.json.encode(data)


def name_for(*parts: object) -> str:
    """Return a short name for these values, which is safe as an id or a routing value."""
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32]


class Cluster:
    def __init__(self, addresses: str, ca_file: str | None) -> None:
        nodes = [_node(address.strip()) for address in addresses.split(",")]
        login = next((node["http_auth"] for node in nodes if node["http_auth"]), None)
        self._where = ", ".join(f"{node['host']}:{node['port']}" for node in nodes)
        self._is_prepared = False
        self.client = OpenSearch(
            [{**node, "http_auth": node["http_auth"] or login} for node in nodes],
            ca_certs=ca_file,
            serializer=_FastJson(),
            timeout=_TIMEOUT_SECONDS,
            pool_maxsize=CONNECTIONS,
        )

    def index(self, *names: str) -> str:
        return ",".join(f"session-recall-{FORMAT}-{name}" for name in names)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Create the indexes if need be, and turn the client's errors into ours."""
        try:
            self._prepare()
            yield
        except (exceptions.AuthenticationException, exceptions.AuthorizationException) as error:
            raise ArchiveError(
                f"OpenSearch at {self._where} refused the user or password ({error.status_code})."
            ) from error
        except exceptions.SSLError as error:
            raise ArchiveError(
                f"TLS with OpenSearch at {self._where} failed; hub.opensearch_ca can name the certificate "
                f"of its authority. {error.error}"
            ) from error
        except exceptions.ConnectionError as error:
            raise ArchiveError(f"OpenSearch at {self._where} cannot be reached.") from error
        except exceptions.OpenSearchException as error:
            # Its own words may quote a document, so they are for the log and not for the caller.
            logging.getLogger(__name__).warning("OpenSearch failed: %s", error)
            raise ArchiveError(f"OpenSearch at {self._where} failed; the hub's log says how.") from error

    def search(self, index: str, bodies: Sequence[Json], routing: str | None = None) -> list[Json]:
        """Run the searches in one round trip."""
        if not bodies:
            return []
        header = {"index": self.index(index)} | ({"routing": routing} if routing else {})
        lines = [line for body in bodies for line in (header, {"track_total_hits": False, **body})]
        responses: list[Json] = self.client.msearch(body=msgspec.json.Encoder().encode_lines(lines))[
            "responses"
        ]
        for each in responses:
            if (
                "error" in each
                or each["timed_out"]
                or each["_shards"]["successful"] < each["_shards"]["total"]
            ):
                raise exceptions.OpenSearchException(each.get("error") or each["_shards"])
        return responses

    def scan(self, index: str, query: Json, order: str) -> Iterator[Json]:
        """Yield every document that matches. No two may have the same value in `order`."""
        return paged(lambda body: self.search(index, [body])[0], {"query": query, "sort": [order]})

    def get(self, index: str, ids: Iterable[str], routing: str | None = None) -> dict[str, Json]:
        """Return those of the documents that exist, as they were last written."""
        if not (wanted := list(ids)):
            return {}
        found = self.client.mget(index=self.index(index), body={"ids": wanted}, routing=routing)["docs"]
        if failed := next((each for each in found if "error" in each), None):
            raise exceptions.OpenSearchException(failed["error"])
        return {each["_id"]: each["_source"] for each in found if each["found"]}

    def write(self, changes: Iterable[Change], revision: int | None = None) -> None:
        """Store the documents durably. With a `revision`, none replaces that of a later one."""
        version = {"version": revision, "version_type": "external_gte"} if revision else {}
        encoder, body = msgspec.json.Encoder(), bytearray()
        for index, name, document, routing in changes:
            action = {"_index": self.index(index), "_id": name, **version}
            if routing:
                action["routing"] = routing
            body += encoder.encode_lines([{"index": action}, document])
            if len(body) > _BULK_BYTES:
                self._bulk(bytes(body))
                body.clear()
        if body:
            self._bulk(bytes(body))

    def erase(self, indexes: Sequence[str], query: Json) -> None:
        """Delete what matches, as of the last refresh."""
        reply = self.client.delete_by_query(index=self.index(*indexes), body={"query": query}, refresh=True)
        if reply["failures"] or reply["timed_out"]:
            raise exceptions.OpenSearchException(reply["failures"][:1])

    def refresh(self, *indexes: str) -> None:
        """Let searches on every node see what was written."""
        shards = self.client.indices.refresh(index=self.index(*indexes))["_shards"]
        if shards["failed"]:
            raise exceptions.OpenSearchException(shards)

    def _bulk(self, body: bytes) -> None:
        reply = self.client.bulk(body=body, filter_path="errors,items.*.error.type")
        if reply["errors"]:
            causes = [item["index"]["error"]["type"] for item in reply["items"]]
            raise ArchiveError(
                f"OpenSearch at {self._where} refused {len(causes)} documents of a batch ({causes[0]}), "
                "so the batch has to be sent again."
            )

    def _prepare(self) -> None:
        if self._is_prepared:
            return
        for name in INDEXES:
            try:
                if not self.client.indices.exists(index=self.index(name)):
                    self.client.indices.create(index=self.index(name), body=definition(name))
            except exceptions.RequestError as error:
                if error.error != "resource_already_exists_exception":
                    raise
        self._is_prepared = True


def paged(search: Callable[[Json], Json], body: Json, page: int = _PAGE) -> Iterator[Json]:
    """Yield all the documents of a sorted search."""
    body = {**body, "size": max(1, min(page, _PAGE))}
    while True:
        hits = search(body)["hits"]["hits"]
        yield from (hit["_source"] for hit in hits)
        if len(hits) < body["size"]:
            return
        body["search_after"] = hits[-1]["sort"]


def _node(address: str) -> Json:
    try:
        url = urlsplit(address)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError
        return {
            "host": url.hostname,
            "port": url.port or (443 if url.scheme == "https" else 80),
            "use_ssl": url.scheme == "https",
            "url_prefix": url.path,
            "http_auth": (unquote(url.username), unquote(url.password or "")) if url.username else None,
        }
    except ValueError:
        # The address may hold a password, so it is not repeated.
        raise ConfigError(
            "hub.opensearch must be like https://USER:PASSWORD@HOST:9200, with commas between nodes. "
            "Percent-encode any , / ? # or @ in the password."
        ) from None


@lru_cache(maxsize=10_000)
def routing_of(owner: str) -> str:
    """An owner's derived documents lie in one shard, so a search visits only the shards of those whom it sees."""
    return name_for(owner)[:8]

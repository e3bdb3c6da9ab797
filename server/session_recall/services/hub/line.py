"""A machine's requests to its hub."""

import asyncio
import ipaddress
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any

import httpx
import msgspec

from session_recall.config import HubSettings
from session_recall.errors import ConfigError, HubError, OutOfStepError
from session_recall.model.pushed import Batch, Holdings
from session_recall.services.hub import wire
from session_recall.services.masking import printable

# Taking a batch may include rewriting a large archive, to leave no trace of what was erased.
_TIMEOUT = httpx.Timeout(300, connect=5)
_PAUSES_SECONDS = (0.5, 2.0)
_PASSING_FAULTS = (502, 503, 504)


def address_and_token(settings: HubSettings) -> tuple[str, str]:
    """Return where the hub is and what opens it. Warn if others on the way could read the token."""
    if not (settings.url and settings.token):
        raise ConfigError(
            "No hub is set up: set hub.url and hub.token in config.yaml, "
            "or SESSION_RECALL_HUB_URL and SESSION_RECALL_HUB_TOKEN."
        )
    token = settings.token.get_secret_value().strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ConfigError("hub.token is not a token that `session-recall hub add-user` printed.")
    if settings.url.startswith("http:") and not _is_here(settings.url):
        _warn_once(settings.url)
    return settings.url, token


def _is_here(url: str) -> bool:
    try:
        host = httpx.URL(url).host
    except httpx.InvalidURL as error:
        raise ConfigError(f"hub.url: {error}") from None
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


@cache
def _warn_once(url: str) -> None:
    logging.getLogger(__name__).warning(
        "%s is plain HTTP to another host, so the token and your history travel unencrypted. Use https.", url
    )


class Line:
    def __init__(self, url: str, client: httpx.AsyncClient) -> None:
        self._url, self._client = url, client

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: HubSettings) -> AsyncIterator["Line"]:
        url, token = address_and_token(settings)
        headers = {"Authorization": f"Bearer {token}", wire.VERSION_HEADER: str(wire.VERSION)}
        # A proxy has no business with a hub on this machine.
        async with httpx.AsyncClient(
            headers=headers, timeout=_TIMEOUT, trust_env=not _is_here(url)
        ) as client:
            yield cls(url, client)

    async def holdings(self, machine_id: str) -> Holdings:
        body = await self._ask("GET", params={"machine": machine_id})
        try:
            return msgspec.json.decode(body, type=Holdings)
        except msgspec.DecodeError as error:
            raise HubError(f"The answer of the hub at {self._url} is malformed: {error}.") from None

    async def send(self, batch: Batch) -> None:
        await self._ask(
            "POST", content=msgspec.json.encode(batch), headers={"Content-Type": "application/json"}
        )

    async def _ask(self, method: str, **parts: Any) -> bytes:
        """Any request can be repeated, so one that met a passing fault is."""
        for pause in _PAUSES_SECONDS:
            with suppress(httpx.NetworkError, httpx.RemoteProtocolError):
                response = await self._request(method, parts)
                if response.status_code not in _PASSING_FAULTS:
                    return self._accepted(response)
            await asyncio.sleep(pause)
        try:
            return self._accepted(await self._request(method, parts))
        except (httpx.NetworkError, httpx.RemoteProtocolError) as error:
            raise self._unreachable(error) from None

    async def _request(self, method: str, parts: dict[str, Any]) -> httpx.Response:
        try:
            return await self._client.request(method, self._url + wire.PATH, **parts)
        except (httpx.TimeoutException, httpx.ProxyError, httpx.DecodingError) as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: httpx.HTTPError) -> HubError:
        cause = str(error).rstrip(".") or type(error).__name__
        return HubError(f"Cannot reach the hub at {self._url}: {cause}.")

    def _accepted(self, response: httpx.Response) -> bytes:
        version, code = response.headers.get(wire.VERSION_HEADER), response.status_code
        if code == 401:
            raise HubError(
                f"The hub at {self._url} refuses the token: it is wrong or revoked. "
                "Check SESSION_RECALL_HUB_TOKEN if that is set, or else hub.token."
            )
        if version is None and (code < 400 or code in (404, 405)):
            raise HubError(f"{self._url} does not answer as a hub (HTTP {code}); check hub.url.")
        if version not in (None, str(wire.VERSION)):
            raise HubError(printable(wire.mismatch(machine=str(wire.VERSION), hub=version)))
        if not response.is_success:
            failure = OutOfStepError if code == 409 else HubError
            raise failure(f"The hub at {self._url} answers {code}: {printable(response.text[:400])}")
        return response.content

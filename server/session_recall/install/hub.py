"""The entry that points a client at a hub. It lies beside the local server's, which does the pushing."""

import asyncio
from dataclasses import replace
from typing import Any

from session_recall.config import Config, HubSettings
from session_recall.install.clients import Client, Remote
from session_recall.install.errors import InstallError
from session_recall.install.settings import installed_entry

ENTRY = "session-recall-hub"

# Any other client takes `url` and `headers`.
_ADDRESS_KEYS = {"Gemini CLI": "httpUrl"}
_HEADER_KEYS = {"Codex": "http_headers"}
_WAITING_KEYS = ("required", "startup_timeout_sec")


def pointed_at_hub(client: Client, *, to_remove: bool) -> Client:
    """Return the client with the hub's entry in place of the local server's. The skill is left to that one."""
    if client.title == "Claude Desktop":
        raise InstallError("Claude Desktop's settings file takes no address; use the hub's page instead.")
    entry = {} if to_remove else _entry(client, Config.load().hub)
    # A hub that is out of reach must not keep a client from starting.
    defaults = {key: value for key, value in client.defaults.items() if key not in _WAITING_KEYS}
    return replace(client, remote=Remote(ENTRY, entry), skills=None, defaults=defaults)


def has_hub_entry(client: Client) -> bool:
    return installed_entry(replace(client, remote=Remote(ENTRY, {}))) is not None


def _entry(client: Client, settings: HubSettings) -> dict[str, Any]:
    from session_recall.services.hub.line import address_and_token

    url, token = address_and_token(settings)
    return {
        **({"type": "http"} if "type" in client.fields else {}),
        _ADDRESS_KEYS.get(client.title, "url"): f"{url}/mcp",
        _HEADER_KEYS.get(client.title, "headers"): {"Authorization": f"Bearer {token}"},
    }


def check_hub() -> None:
    """Raise HubError unless the hub answers, and takes the token."""
    from session_recall.services.hub.line import Line

    async def ask() -> None:
        async with Line.open(Config.load().hub) as line:
            await line.holdings("0" * 32)

    asyncio.run(ask())

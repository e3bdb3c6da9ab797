"""One request to the LLM, over the one HTTP client."""

import asyncio
import json
import re
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from msgspec.structs import replace

from session_recall.config import SummarySettings
from session_recall.summary import silent_cuts
from session_recall.summary.failures import CallError, LimitFieldError, TooLongError, TransientError, refusal
from session_recall.summary.jobs import Usage
from session_recall.summary.prompting import Prompt
from session_recall.summary.providers import Reply, provider_for

if TYPE_CHECKING:
    import httpx

CUT_SHORT = ("length", "max_tokens", "model_length")
_REFUSED = ("content_filter", "refusal")
_SHORTEST_REAL_KEY = 16  # Local servers take placeholders such as `ollama`, which a recap may well name.


class Endpoint:
    def __init__(self, settings: SummarySettings) -> None:
        self._timeout = settings.timeout
        self._provider = provider_for(settings)
        self._limit_field = self._provider.limit_fields[0]
        self.may_cut_silently = self._provider.may_cut_silently
        url = self._provider.url
        self._host = url.netloc.rpartition("@")[2]
        # httpx logs the URL, so a password travels apart from it.
        self.url = url._replace(netloc=self._host).geturl()
        self._login = (
            (unquote(url.username or ""), unquote(url.password or "")) if "@" in url.netloc else None
        )

    async def ask(self, prompt: Prompt, output_tokens: int, usage: Usage) -> Reply:
        """Return text that is not empty, or raise a `CallError`. What was spent is added to `usage`."""
        tried = self._limit_field
        try:
            return await self._ask(prompt, tried, output_tokens, usage)
        except LimitFieldError as first:
            other = next((name for name in self._provider.limit_fields if name != tried), None)
            if other is None:
                raise
            try:
                reply = await self._ask(prompt, other, output_tokens, usage)
            except LimitFieldError:
                raise first from None
            self._limit_field = other
            return reply

    async def aclose(self) -> None:
        if client := vars(self).pop("_client", None):
            await client.aclose()

    async def _ask(self, prompt: Prompt, limit_field: str, output_tokens: int, usage: Usage) -> Reply:
        reply = await self._exchange(self._provider.body(prompt, limit_field, output_tokens), usage)
        if self.may_cut_silently and await self._was_cut(reply, prompt, limit_field, output_tokens, usage):
            raise TooLongError(silent_cuts.window(reply))
        _require_answer(reply)
        return reply

    async def _was_cut(
        self, reply: Reply, prompt: Prompt, limit_field: str, output_tokens: int, usage: Usage
    ) -> bool:
        """Return whether the server dropped part of the prompt, asking it once more if its count leaves doubt."""
        if silent_cuts.is_certain(reply, prompt):
            return True
        if not silent_cuts.is_possible(reply, prompt):
            return False
        # Only the count is wanted, but other servers may refuse a limit that leaves no room to think.
        limit = 1 if reply.from_ollama else output_tokens
        longer = self._provider.body(silent_cuts.lengthened(prompt), limit_field, limit)
        return (await self._exchange(longer, usage)).input_tokens == reply.input_tokens

    async def _exchange(self, body: dict[str, Any], usage: Usage) -> Reply:
        usage.calls += 1
        reply = self._read(await self._post(body))
        usage.input_tokens += reply.input_tokens
        usage.output_tokens += reply.output_tokens
        return reply

    async def _post(self, body: dict[str, Any]) -> "httpx.Response":
        import httpx

        client = self._client
        try:
            # httpx's own time-out is per read, which a server's keep-alive bytes would renew for ever.
            async with asyncio.timeout(self._timeout):
                return await client.post(self.url, content=json.dumps(body, default=str))
        except TimeoutError:
            fix = "raise timeout, or lower max_concurrency if it answers one request at a time"
            raise TransientError(f"{self._host} timed out after {self._timeout:g} s; {fix}") from None
        except httpx.RequestError as error:
            cause = self._masked(str(error)) or type(error).__name__
            raise TransientError(
                f"no answer from {self._host} ({cause}); check base_url and the server"
            ) from None

    def _read(self, response: "httpx.Response") -> Reply:
        try:
            body = response.json()
        except ValueError:
            body = None
        if not response.is_success:
            error = (body.get("error") or body) if isinstance(body, dict) else body or response.reason_phrase
            raise refusal(response.status_code, error, response.headers, self._masked)
        try:
            if error := self._provider.error(body):
                raise refusal(200, error, response.headers, self._masked)
            reply = self._provider.reply(body)
            return replace(reply, text=self._masked(reply.text, _SHORTEST_REAL_KEY))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise CallError(
                f"{self._host} did not answer as an LLM does; check base_url and provider"
            ) from None

    def _masked(self, text: str, shortest: int = 4) -> str:
        """Without the key, which servers quote when they reject it."""
        for secret in (self._provider.key, self._login[1] if self._login else ""):
            if len(secret) >= shortest:
                text = text.replace(secret, "[key]")
        # JSON can carry half of a surrogate pair, which neither SQLite nor stdio can.
        return text.encode(errors="replace").decode()

    @cached_property
    def _client(self) -> "httpx.AsyncClient":
        import httpx

        # A proxy named in the environment must not get a transcript that was meant to stay here.
        local = re.fullmatch(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0", self._provider.url.hostname or "")
        limits = httpx.Limits(max_connections=None)
        return httpx.AsyncClient(
            headers={"content-type": "application/json", **self._provider.headers()},
            auth=self._login,
            timeout=None,
            limits=limits,
            transport=httpx.AsyncHTTPTransport(limits=limits) if local else None,
        )


def _require_answer(reply: Reply) -> None:
    if reply.stop == "model_context_window_exceeded":
        raise TooLongError(reply.input_tokens + reply.output_tokens or None)
    if reply.stop in _REFUSED:
        raise CallError(f"the model declined to answer ({reply.stop}); read the conversation in guided mode")
    if not reply.text and reply.stop in CUT_SHORT:
        raise CallError(
            "the model spent its output on thinking; "
            "raise max_output_tokens, or turn thinking off in extra_body"
        )
    if not reply.text:
        raise CallError("the model's reply was empty; ask again, or choose another model")

"""The two wire formats. Neither sends a sampling parameter: current models refuse them."""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct

from session_recall.config import SummarySettings
from session_recall.summary import azure
from session_recall.summary.prompting import Prompt

LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_BROKEN_OFF = ("error", "abort", "aborted", "insufficient_system_resource")
# A chat template may supply the opening tag, and then the reply has only the closing one.
_THINKING = re.compile(
    r"\A(?:\s*<(think|thinking|thought)>.*?(?:</\1>|\Z)|\s*\[THINK].*?(?:\[/THINK]|\Z)|(?:(?!<think>).)*?</think>\n)",
    re.DOTALL,
)


class Reply(Struct, frozen=True):
    text: str
    stop: str
    """The provider's word for why the text ends."""
    input_tokens: int
    output_tokens: int
    from_ollama: bool = False


class Provider(ABC):
    default_url: ClassVar[str]
    limit_fields: tuple[str, ...]
    """Names for the limit on output, the likeliest first."""

    def __init__(self, settings: SummarySettings) -> None:
        self.settings = settings
        self.key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        base = urlsplit((settings.base_url or self.default_url).strip())
        self.url = base._replace(path=self._path(base._replace(path=base.path.rstrip("/"))))

    @property
    def may_cut_silently(self) -> bool:
        """Whether the server may drop part of a long prompt. The providers' own servers refuse it instead."""
        own = f".{self.url.hostname}".endswith((".openai.com", ".anthropic.com"))
        return not (own or azure.is_host(self.url))

    def body(self, prompt: Prompt, limit_field: str, output_tokens: int) -> dict[str, Any]:
        extra = {name: value for name, value in self.settings.extra_body.items() if name != "stream"}
        limit = {} if extra.keys() & LIMIT_FIELDS else {limit_field: output_tokens}
        return {**limit, **extra, "model": self.settings.model, **self._messages(prompt)}

    @abstractmethod
    def headers(self) -> dict[str, str]: ...

    @abstractmethod
    def error(self, body: dict[str, Any]) -> Any:
        """The error inside a 200, if there is one."""

    @abstractmethod
    def reply(self, body: dict[str, Any]) -> Reply: ...

    @abstractmethod
    def _path(self, base: SplitResult) -> str: ...

    @abstractmethod
    def _messages(self, prompt: Prompt) -> dict[str, Any]: ...


class OpenAI(Provider):
    default_url = "https://api.openai.com/v1"

    def __init__(self, settings: SummarySettings) -> None:
        super().__init__(settings)
        official = f".{self.url.hostname}".endswith(".openai.com") or azure.is_host(self.url)
        self.limit_fields = LIMIT_FIELDS[::-1] if official else LIMIT_FIELDS

    def body(self, prompt: Prompt, limit_field: str, output_tokens: int) -> dict[str, Any]:
        # OpenAI keeps completions by default in new accounts. Other servers may refuse a field that they do not know.
        unstored = {"store": False} if f".{self.url.hostname}".endswith(".openai.com") else {}
        return unstored | super().body(prompt, limit_field, output_tokens)

    def headers(self) -> dict[str, str]:
        if not self.key:
            return {}
        bearer = {"authorization": f"Bearer {self.key}"}
        # A Microsoft Entra token, which is a JWT, is a bearer token at every address.
        if not azure.is_deployment(self.url) or self.key.startswith("eyJ"):
            return bearer
        # A gateway may read either header.
        return {"api-key": self.key} | ({} if azure.is_host(self.url) else bearer)

    def error(self, body: dict[str, Any]) -> Any:
        choice = (body.get("choices") or [{}])[0]
        broke_off = choice.get("finish_reason") in _BROKEN_OFF and "generation failed"
        return body.get("error") or choice.get("error") or broke_off

    def reply(self, body: dict[str, Any]) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        stop = "refusal" if choice["message"].get("refusal") else choice.get("finish_reason")
        read, written = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
        from_ollama = body.get("system_fingerprint") == "fp_ollama"
        return Reply(_text(choice["message"].get("content")), str(stop), read, written, from_ollama)

    def _path(self, base: SplitResult) -> str:
        # Local servers announce themselves by host and port alone.
        root = (base.path or "/v1").removesuffix("/chat/completions")
        if azure.is_host(base) and root in ("/v1", "/openai"):
            root = azure.root(base, self.settings.model or "")
        return f"{root}/chat/completions"

    def _messages(self, prompt: Prompt) -> dict[str, Any]:
        return {
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ]
        }


class Anthropic(Provider):
    default_url = "https://api.anthropic.com"
    limit_fields = ("max_tokens",)

    def headers(self) -> dict[str, str]:
        return {"anthropic-version": self.settings.anthropic_version} | (
            {"x-api-key": self.key} if self.key else {}
        )

    def error(self, body: dict[str, Any]) -> Any:
        return body.get("error")

    def reply(self, body: dict[str, Any]) -> Reply:
        usage = body.get("usage") or {}
        inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        read = sum(int(usage.get(name) or 0) for name in inputs)
        return Reply(
            _text(body["content"]), str(body.get("stop_reason")), read, int(usage.get("output_tokens") or 0)
        )

    def _path(self, base: SplitResult) -> str:
        return base.path.removesuffix("/messages").removesuffix("/v1") + "/v1/messages"

    def _messages(self, prompt: Prompt) -> dict[str, Any]:
        return {"system": prompt.system, "messages": [{"role": "user", "content": prompt.user}]}


def provider_for(settings: SummarySettings) -> Provider:
    return Anthropic(settings) if settings.provider == "anthropic" else OpenAI(settings)


def unusable(settings: SummarySettings) -> str | None:
    """Why no call can be made with these settings, if none can. It never quotes a value."""
    block = "auxiliary.session_search"
    if not (settings.model or settings.base_url or settings.provider):
        return f"no LLM is configured; set model and base_url (or provider) under {block}"
    if not settings.model:
        return f"{block}.model is not set"
    if not (settings.base_url or settings.provider):
        return f"{block}.base_url (or provider) is not set"
    if settings.base_url and not _is_web_address(settings.base_url):
        return f"{block}.base_url is not a URL like http://localhost:11434/v1"
    provider = provider_for(settings)
    url, key = provider.url, provider.key
    if azure.is_host(url) and azure.is_deployment(url) and not azure.api_version(url):
        return (
            f"{block}.base_url names an Azure deployment, so it needs an ending like ?api-version=2024-10-21"
        )
    if not (key or settings.base_url):
        return f"{block}.api_key is not set"
    if not (key.isascii() and key.isprintable()):
        return f"{block}.api_key holds a character that no key has; paste it again"
    return None


def _is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text.strip())
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def _text(content: Any) -> str:
    """The answer without the model's thinking, which comes as blocks of its own or in tags."""
    if isinstance(content, list):
        content = "".join(block["text"] for block in content if block.get("type") == "text")
    return _THINKING.sub("", content or "").strip()

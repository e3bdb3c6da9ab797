"""Azure OpenAI's two kinds of address: a resource's `/openai/v1`, and a deployment's own."""

import re
from urllib.parse import SplitResult, parse_qs, quote

_HOST = re.compile(r".+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)")
_DEPLOYMENTS = "/openai/deployments/"


def is_host(url: SplitResult) -> bool:
    return bool(_HOST.fullmatch(url.hostname or ""))


def is_deployment(url: SplitResult) -> bool:
    """Return whether the path names a deployment, at Azure or at a gateway in front of it."""
    return _DEPLOYMENTS in url.path


def api_version(url: SplitResult) -> str:
    return parse_qs(url.query).get("api-version", [""])[0]


def root(url: SplitResult, model: str) -> str:
    """Return the path of the API for a resource's bare address. Only deployments take a dated version."""
    if api_version(url)[:1].isdigit():
        return _DEPLOYMENTS + quote(model, safe="")
    return "/openai/v1"

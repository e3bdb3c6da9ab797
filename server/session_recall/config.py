"""Settings. Flags win over the environment, then our config.yaml, then Hermes's, then defaults."""

import logging
import os
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
)

from session_recall.errors import ConfigError
from session_recall.home import default_home

MAX_REPLY_CHARS = 130_000
MIN_REPLY_CHARS = 1_000

# These erase or reveal, so they are read from the file again whenever they are acted on.
GUARDED = ("keep_deleted", "redact", "exclude")
_AUX_BLOCK = ("auxiliary", "session_search")
_SHARED_WITH_HERMES = ("default_mode", "timeout", "max_concurrency")
_HERMES_ENDPOINT = ("base_url", "model", "api_key", "extra_body")
_API_KEY = (*_AUX_BLOCK, "api_key")
_ENVIRONMENT = {
    "SESSION_RECALL_MAX_CHARS": ("max_chars",),
    "SESSION_RECALL_REDACT": ("redact",),
    "SESSION_RECALL_KEEP_DELETED": ("keep_deleted",),
    "SESSION_RECALL_DISCOVER": ("discover",),
    "SESSION_RECALL_PATHS": ("paths",),
    "SESSION_RECALL_ALLOWED_HOSTS": ("allowed_hosts",),
    "SESSION_RECALL_SEMANTIC": ("semantic", "enabled"),
    "SESSION_RECALL_SEMANTIC_MODEL": ("semantic", "model"),
    **{f"SESSION_RECALL_HUB_{name.upper()}": ("hub", name) for name in ("url", "token", "share", "machine")},
    "SESSION_RECALL_OPENSEARCH": ("hub", "opensearch"),
    "SESSION_RECALL_OPENSEARCH_CA": ("hub", "opensearch_ca"),
    **{
        f"SESSION_RECALL_{name.upper()}": (*_AUX_BLOCK, name)
        for name in (
            *_SHARED_WITH_HERMES,
            *("provider", "base_url", "model", "api_key", "deadline", "max_concurrency_per_session"),
        )
    },
}

_variable = re.compile(r"\$\{(\w+)\}|^\$(\w+)$")
_log = logging.getLogger(__name__)


def _listed(value: object) -> object:
    if isinstance(value, str):
        if re.match(r"-\S+ -\S", value):
            raise ValueError("each dash of a list needs a space after it")
        return [part.strip() for part in value.split(",") if part.strip()]
    if isinstance(value, list | tuple):
        return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in value]
    return value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _provider(value: object) -> object:
    # A block copied from Hermes names these two; both leave the choice to `base_url`.
    return None if _lowered(value) in ("auto", "custom") else _lowered(value)


def _hub_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", url := url.strip()):
        raise ValueError("should be an address such as https://hub.example.org, with no user or query")
    return url.rstrip("/").removesuffix("/mcp")


def _as_folders(names: tuple[str, ...]) -> tuple[str, ...]:
    """Read a shell's `$HOME/work/*` as `~/work`, which includes the folders under it."""
    at_home = (re.sub(r"^(\$HOME|\$\{HOME\})(?=/|$)", "~", name) for name in names)
    return tuple(re.sub(r"(?<=.)[/\\]\*\*?$", "", name) for name in at_home)


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class Selection(_Settings):
    """Some of the user's sessions, named as the tool's filters name them."""

    projects: Annotated[Names, AfterValidator(_as_folders)] = ()
    profiles: Names = ()
    sources: Names = ()


class SemanticSettings(_Settings):
    enabled: bool = True
    model: str = "ibm-granite/granite-embedding-small-english-r2"


class SummarySettings(_Settings):
    """The `auxiliary.session_search` block."""

    default_mode: Annotated[Literal["fast", "summary"], BeforeValidator(_lowered)] = "fast"
    provider: Annotated[Literal["openai", "anthropic"] | None, BeforeValidator(_provider)] = None
    base_url: str | None = None
    model: str | None = None
    api_key: SecretStr | None = None
    extra_body: dict[str, Any] = Field(default_factory=dict)
    timeout: float = Field(default=30, gt=0)
    deadline: float = Field(default=45, gt=0)
    max_concurrency: int = Field(default=3, ge=1)
    max_concurrency_per_session: int | None = Field(default=None, ge=1)
    max_input_tokens: int = Field(default=48_000, ge=1_000)
    max_output_tokens: int = Field(default=2_000, ge=1)
    max_calls: int = Field(default=4, ge=1)
    """For one conversation: its parts, and the call that combines them."""
    retries: int = Field(default=2, ge=0, le=10)
    input_price: float | None = Field(default=None, ge=0)
    """Per million tokens, as is `output_price`."""
    output_price: float | None = Field(default=None, ge=0)
    # YAML reads an unquoted version as a date.
    anthropic_version: Annotated[str, BeforeValidator(lambda version: str(version))] = "2023-06-01"


class Auxiliary(_Settings):
    session_search: SummarySettings = SummarySettings()


class HubSettings(_Settings):
    """The hub that this machine pushes to and, for a hub, its store."""

    url: Annotated[str, AfterValidator(_hub_address)] | None = None
    token: SecretStr | None = None
    share: Names = ()
    machine: str | None = None
    opensearch: SecretStr | None = None
    """A secret, since the address may hold a password."""
    opensearch_ca: str | None = None


@dataclass(frozen=True)
class _LeftToFile:
    """The guarded settings that no flag or variable gave, as they were loaded. It is no part of a Config's value."""

    values: dict[str, Any] = field(default_factory=dict, compare=False)
    hub: dict[str, Any] = field(default_factory=dict, compare=False)
    """Likewise, those under `hub`."""


class Config(_Settings):
    """Everything that can be set. `Config.load()` reads it as the command does."""

    home: Annotated[Path, AfterValidator(Path.expanduser)] = Field(default_factory=default_home)
    discover: bool = True
    paths: Names = ()
    keep_deleted: bool = True
    redact: bool = True
    exclude: Selection = Selection()
    only: Selection = Selection()
    max_chars: int | None = Field(default=None, ge=MIN_REPLY_CHARS, le=MAX_REPLY_CHARS)
    allowed_hosts: Names = ()
    semantic: SemanticSettings = SemanticSettings()
    auxiliary: Auxiliary = Auxiliary()
    hub: HubSettings = HubSettings()
    _left_to_file: _LeftToFile = PrivateAttr(_LeftToFile())

    @classmethod
    def load(cls, home: Path | str | None = None, **flags: Any) -> Self:
        """Read the environment and the settings files; `flags` are fields that win over both."""
        folder = (Path(home).expanduser() if home else default_home()).absolute()
        file = folder / "config.yaml"
        given = [*_environment_layers(), ("a flag", flags)]
        layers = _with_key_expanded(_with_hermes([(str(file), _own_settings(file)), *given]))
        try:
            config = cls.model_validate({**_merged(layers), "home": folder})
        except ValidationError as error:
            raise ConfigError(_explain(error, layers)) from None
        config._left_to_file = _LeftToFile(
            {name: getattr(config, name) for name in GUARDED if name not in _merged(given)},
            {name: value for name, value in config.hub if _is_left(given, "hub", name)},
        )
        return config


def left_to_file(config: Config) -> list[str]:
    """Return the guarded settings that `Config.load` left to config.yaml, and that nobody has changed."""
    return [name for name, loaded in config._left_to_file.values.items() if getattr(config, name) == loaded]


def current_hub(config: Config) -> HubSettings:
    """Return the hub's settings, with those that were left to config.yaml as it has them now."""
    names = [name for name, loaded in config._left_to_file.hub.items() if getattr(config.hub, name) == loaded]
    if not names:
        return config.hub
    written = on_file(config.home / "config.yaml").hub
    return config.hub.model_copy(update={name: getattr(written, name) for name in names})


def on_file(file: Path) -> Config:
    """Return what the file alone says, but for the block on summaries, which needs the other layers."""
    layers = [(str(file), {**_own_settings(file), "auxiliary": None})]
    try:
        return Config.model_validate(_merged(layers))
    except ValidationError as error:
        raise ConfigError(_explain(error, layers)) from None


_Layers = list[tuple[str, dict[str, Any]]]


def _read(file: Path, *, carefully: bool) -> dict[str, Any]:
    try:
        written = file.read_bytes()
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from None
    from session_recall.yaml_file import settings_in  # Slow to import, and many users have no such file.

    return settings_in(written, file, carefully=carefully)


def _own_settings(file: Path) -> dict[str, Any]:
    settings = _read(file, carefully=True)
    if not settings and (misnamed := file.with_suffix(".yml")).exists():
        _log.warning("%s is not read: rename it to %s.", misnamed, file.name)
    if "home" in settings:
        raise ConfigError(f"{file}: home: the data folder is chosen by SESSION_RECALL_HOME, not in this file")
    if isinstance(settings.get("semantic"), bool):
        settings["semantic"] = {"enabled": settings["semantic"]}
    if isinstance(paths := _listed(settings.get("paths")), list):
        # Each client starts its server in another folder, so a relative path is taken from this file's.
        settings["paths"] = [
            str(file.parent / path) if isinstance(path, str) and path and path[0] != "~" else path
            for path in paths
        ]
    return settings


def _nested(path: tuple[str, ...], value: Any) -> dict[str, Any]:
    return {path[0]: _nested(path[1:], value) if path[1:] else value}


def _at(settings: Any, path: tuple[str | int, ...]) -> Any:
    for name in path:
        settings = settings.get(name) if isinstance(settings, dict) else None
    return settings


def _is_left(given: _Layers, block: str, name: str) -> bool:
    values = _merged(given).get(block, {})
    return isinstance(values, dict) and name not in values


def _environment_layers() -> _Layers:
    for name in os.environ.keys() - _ENVIRONMENT.keys():
        if name.startswith(("SESSION_RECALL_EXCLUDE", "SESSION_RECALL_ONLY")):
            _log.warning("%s is not read: that setting goes in config.yaml.", name)
    return [
        (name, _nested(path, os.environ[name])) for name, path in _ENVIRONMENT.items() if os.environ.get(name)
    ]


def _merged(layers: _Layers) -> dict[str, Any]:
    def merge(below: Any, above: dict[str, Any]) -> Any:
        if not isinstance(below, dict | None):
            return below  # A malformed block is reported, not covered up.
        merged = dict(below or {})
        for name, value in above.items():
            if value not in (None, ""):
                merged[name] = merge(merged.get(name), value) if isinstance(value, dict) else value
        return merged

    settings: dict[str, Any] = {}
    for _, layer in layers:
        settings = merge(settings, layer)
    return settings


def _hermes_settings_file() -> Path:
    if named := os.environ.get("HERMES_HOME"):
        return Path(named).expanduser() / "config.yaml"
    windows = Path(os.environ.get("LOCALAPPDATA", ""), "hermes", "config.yaml")
    return windows if windows.is_absolute() and windows.exists() else Path.home() / ".hermes" / "config.yaml"


def _with_hermes(layers: _Layers) -> _Layers:
    """Put Hermes's block under ours. Its endpoint and key are taken only for `provider: hermes`."""
    file = _hermes_settings_file()
    borrows_endpoint = _lowered(_at(_merged(layers), (*_AUX_BLOCK, "provider"))) == "hermes"
    try:
        hermes = _read(file, carefully=False)
        shared = _nested(_AUX_BLOCK, {name: _at(hermes, (*_AUX_BLOCK, name)) for name in _SHARED_WITH_HERMES})
        Config.model_validate(_merged([("", shared)]))
    except (ConfigError, ValidationError) as error:
        cause = _explain(error, [(str(file), shared)]) if isinstance(error, ValidationError) else str(error)
        if borrows_endpoint:
            raise ConfigError(cause) from None
        # Another program's settings must not keep this one from starting.
        _log.warning("Hermes's settings are ignored: %s", cause)
        return layers
    if not borrows_endpoint:
        return [(str(file), shared), *layers]
    endpoint = {name: _at(hermes, (*_AUX_BLOCK, name)) for name in _HERMES_ENDPOINT}
    anthropic = _at(hermes, (*_AUX_BLOCK, "provider")) == "anthropic"
    if not (endpoint["base_url"] or anthropic):
        raise ConfigError(f"provider is `hermes`, but {file} has no auxiliary.session_search.base_url")
    if _at(_merged(layers), (*_AUX_BLOCK, "base_url")) not in (None, endpoint["base_url"]):
        del endpoint["api_key"]  # Hermes's key is for Hermes's endpoint.
    provider = {"provider": "anthropic" if anthropic else "openai"}
    return [
        (str(file), shared),
        (str(file), _nested(_AUX_BLOCK, endpoint)),
        *layers,
        (str(file), _nested(_AUX_BLOCK, provider)),
    ]


def _with_key_expanded(layers: _Layers) -> _Layers:
    key = _at(_merged(layers), _API_KEY)
    if not isinstance(key, str) or not (names := list(map("".join, _variable.findall(key)))):
        return layers
    where = _where_set(layers, _API_KEY)
    if unset := [name for name in names if not os.environ.get(name)]:
        # Clients start servers without the shell's variables, and search needs no key.
        _log.warning("%s: api_key names ${%s}, which is not set here, so there is no key.", where, unset[0])
    expanded = "" if unset else _variable.sub(lambda name: os.environ[name[1] or name[2]], key)
    return [*layers, (where, _nested(_API_KEY, SecretStr(expanded)))]


def _where_set(layers: _Layers, path: tuple[str, ...]) -> str:
    return next((name for name, layer in reversed(layers) if _at(layer, path) is not None), "settings")


def _names(model: type[BaseModel], above: str = "") -> list[str]:
    """Every setting and block, by its dotted name."""
    names = []
    for name, declared in model.model_fields.items():
        names.append(above + name)
        if isinstance(declared.default, BaseModel):
            names += _names(type(declared.default), f"{above}{name}.")
    return names


def _cause(problem: Any, path: tuple[str, ...]) -> str:
    if problem["type"] == "extra_forbidden":
        known = _names(Config)
        misplaced = [name for name in known if name.endswith(f".{path[-1]}")]
        likely = misplaced or get_close_matches(".".join(path), known, 1, 0.8)
        return "no such setting" + (f"; did you mean {' or '.join(likely)}?" if likely else "")
    if problem["type"] == "model_type":
        inner = [name.rpartition(".")[2] for name in _names(Config) if name.split(".")[:-1] == list(path)]
        return f"expected indented settings under it: {', '.join(inner)}"
    if path[-1:] == ("provider",):
        return "should be openai (any compatible server, with base_url), anthropic or hermes"
    return (
        str(problem["msg"])
        .removeprefix("Value error, ")
        .replace("valid tuple", "list")
        .replace("a valid string", "text; quote it")
    )


def _explain(error: ValidationError, layers: _Layers) -> str:
    """Name each bad setting and where it was set, but never its value, which may be a key."""
    problems = []
    for problem in error.errors():
        path = tuple(name for name in problem["loc"] if isinstance(name, str))
        # A block that is malformed in a lower layer is that layer's fault.
        blamed = [
            each
            for each in layers
            if problem["type"] != "model_type" or _at(each[1], path) == problem["input"]
        ]
        problems.append(f"{_where_set(blamed, path)}: {'.'.join(path)}: {_cause(problem, path)}")
    return "\n".join(problems)

"""Add, update or remove our hooks in a client's settings, and leave the user's own alone."""

import re
import shlex
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from session_recall.hooks.clients import EVENTS
from session_recall.install.change import Change, content_of
from session_recall.install.clients import Client, HookFile
from session_recall.install.entry import COPIED_VARIABLES, NAME, variables, without_spaces
from session_recall.install.errors import SettingsError
from session_recall.install.settings import checked_change, read_table
from session_recall.install.syntax import Keys, value_at

# The client's own limit. It only matters if the interpreter cannot even start in time.
_TIMEOUT_SECONDS = 10
_LIMITING_FLAGS = ("--project", "--profile", "--source")
_our_command = re.compile(r"session-recall(?:\.exe)?\\?['\"]? hook (?:session-start|prompt)\b", re.IGNORECASE)
_quoted_text = re.compile(r"'[^']*'|\"[^\"]*\"")
_shell_operator = re.compile(r"[;&|<>\n]")
_setting = re.compile(rf"(?:{'|'.join(_LIMITING_FLAGS)})[ =]\S+|(?<=--env )['\"]?\w+=")
_deadline = re.compile(r" --deadline[ =][\d.]+")


def snippet(client: Client, entry: dict[str, Any]) -> str:
    """The hooks as someone would paste them into an empty file."""
    return _added(_file_of(client), _commands(_file_of(client), entry), "")


def with_hooks(client: Client, entry: dict[str, Any]) -> Change | None:
    """The hooks run the entry's command, and see the same history as its server."""
    file = _file_of(client)
    before, text, data = read_table(file.path, file.syntax)
    _check(data)
    # Where the user's own line calls a hook, a second one would run it twice.
    taken = {keys[1] for keys, hook in _hooks(data) if _calls_us(hook) and not _is_ours(hook)}
    commands = {event: line for event, line in _commands(file, entry).items() if event not in taken}
    if file.is_only_updated:
        present = {keys[1]: {*_setting.findall(line)} for keys, line in _ours(data)}
        commands = {
            event: line
            for event, line in commands.items()
            if event in present and present[event] <= {*_setting.findall(line)}
        }
    if not commands or _added(file, commands, text) == text:
        return None
    return checked_change(
        file.path, before, text, partial(_added, file, commands), partial(_keeps_the_rest, file, data)
    )


def without_hooks(client: Client) -> Change | None:
    file = _file_of(client)
    # A file that does not parse must not keep the server from being removed, unless our hooks are in it.
    if not are_called(client):
        return None
    before, text, data = read_table(file.path, file.syntax)
    if not any(_ours(data)):
        return None
    return checked_change(
        file.path, before, text, partial(_removed, file), partial(_keeps_the_rest, file, data)
    )


def are_called(client: Client) -> bool:
    """Return whether the client's file names a hook of ours, even if it does not parse."""
    return bool(_our_command.search((content_of(_file_of(client).path) or b"").decode(errors="replace")))


def left_alone(client: Client) -> Iterator[str]:
    """Yield a note on each line of the user's own that calls a hook."""
    file = _file_of(client)
    for keys, hook in _hooks(read_table(file.path, file.syntax)[2]) if are_called(client) else ():
        if _calls_us(hook) and not _is_ours(hook):
            yield f"Your own {keys[1]} command in {file.path} calls {NAME}, and was left as it is."


def cautions(client: Client) -> Iterator[str]:
    """Yield what the user must know for the hooks to run, and to run once."""
    file = _file_of(client)
    settings = read_table(file.path, file.syntax)[2]
    yield from left_alone(client)
    if file.advice:
        yield file.advice
    if settings.get("disableAllHooks"):
        yield f"No hook will run while {file.path} sets disableAllHooks."
    plugins = settings.get("enabledPlugins")
    if isinstance(plugins, dict) and any(on for name, on in plugins.items() if name.startswith(f"{NAME}@")):
        yield f"The {NAME} plugin has the same hooks, so each will run twice: disable the plugin, or use --remove."


def _file_of(client: Client) -> HookFile:
    assert client.hooks
    return client.hooks


def _check(data: dict[str, Any]) -> None:
    if not isinstance(events := data.get("hooks"), dict | None):
        raise SettingsError("hooks in it is not a table")
    for event in {name for names in EVENTS.values() for name in names.values()}:
        if not isinstance((events or {}).get(event), list | None):
            raise SettingsError(f"hooks.{event} in it is not a list")


def _commands(file: HookFile, entry: dict[str, Any]) -> dict[str, str]:
    """Return the command line for each of the client's events."""
    options = ["--client", file.client, *_limits(entry["args"])]
    for name, value in variables(entry).items():
        if name in COPIED_VARIABLES and value:
            options += ["--env", f"{name}={value}"]
    return {
        event: _command_line([entry["command"], "hook", hook, *options])
        for hook, event in EVENTS[file.client].items()
    }


def _limits(arguments: list[Any]) -> Iterator[str]:
    for previous, word in zip(["", *arguments], map(str, arguments), strict=False):
        if previous in _LIMITING_FLAGS or word.startswith(_LIMITING_FLAGS):
            yield word


def _command_line(words: list[str]) -> str:
    if sys.platform != "win32":
        return shlex.join(words)
    # A client may use cmd, PowerShell or Git Bash. All of them take forward slashes and double quotes.
    program, *arguments = (word.replace("\\", "/") for word in (without_spaces(words[0]), *words[1:]))
    # PowerShell takes a line that starts with a quote for a string, so only the folders' names are quoted.
    return " ".join(["/".join(map(_quoted, program.split("/"))), *map(_quoted, arguments)])


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"(?!~)[\w./:=~-]*", word) else '"' + word.replace('"', '\\"') + '"'


def _added(file: HookFile, commands: dict[str, str], text: str) -> str:
    syntax = file.syntax
    for key, value in {**file.header, "hooks": {}}.items():
        if syntax.load(text).get(key) is None:
            text = syntax.put(text, (key,), value)
    for event, command in commands.items():
        data = syntax.load(text)
        if found := next(((keys, old) for keys, old in _ours(data) if keys[1] == event), None):
            keys, old = found
            command += "".join(_deadline.findall(old))
            text = text if command == old else syntax.put(text, (*keys, "command"), command)
            continue
        hook = {"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS * file.ticks_a_second}
        item = {"hooks": [hook]} if file.has_groups else hook
        if (listed := data["hooks"].get(event)) is None:
            text = syntax.put(text, ("hooks", event), [item])
        else:
            text = syntax.put(text, ("hooks", event, str(len(listed))), item)
    return text


def _removed(file: HookFile, text: str) -> str:
    """A group, an event or the table of hooks that held only ours goes too, unless it has a comment."""
    while found := next(_ours(data := file.syntax.load(text)), None):
        keys = found[0]
        while len(keys) > 1 and (len(_at(data, keys[:-1])) == 1 or (len(keys) == 4 and keys[-1] == "hooks")):
            if file.syntax.has_comment(text, keys[:-1]):
                break
            keys = keys[:-1]
        text = file.syntax.delete(text, keys)
    return text


def _at(data: Any, keys: Keys) -> Any:
    for key in keys:
        data = data[int(key) if isinstance(data, list) else key]
    return data


def _ours(data: dict[str, Any]) -> Iterator[tuple[Keys, str]]:
    return ((keys, hook["command"]) for keys, hook in _hooks(data) if _is_ours(hook))


def _is_ours(hook: Any) -> bool:
    """A line that also does something else is the user's."""
    line = _quoted_text.sub("_", str(value_at(hook, ("command",))))
    return _calls_us(hook) and line.split()[1:2] == ["hook"] and not _shell_operator.search(line)


def _calls_us(hook: Any) -> bool:
    return bool(_our_command.search(str(value_at(hook, ("command",)))))


def _hooks(data: dict[str, Any]) -> Iterator[tuple[Keys, Any]]:
    """Yield every hook, with where it lies."""
    events = data.get("hooks")
    for event, listed in events.items() if isinstance(events, dict) else ():
        for number, item in enumerate(listed if isinstance(listed, list) else ()):
            keys = ("hooks", event, str(number))
            if isinstance(group := value_at(item, ("hooks",)), list):
                yield from (((*keys, "hooks", str(place)), hook) for place, hook in enumerate(group))
            else:
                yield keys, item


def _keeps_the_rest(file: HookFile, old: dict[str, Any], edited: str) -> bool:
    def rest(data: dict[str, Any]) -> str:
        settings = {key: value for key, value in data.items() if key not in ("hooks", *file.header)}
        return repr((settings, [(keys[1], hook) for keys, hook in _hooks(data) if not _is_ours(hook)]))

    return rest(file.syntax.load(edited)) == rest(old)

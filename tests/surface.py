"""The public surface as a set of lines, one promise each. Run it on a release to write that release's fixture.

python tests/surface.py > tests/fixtures/surface-COMMIT.txt
"""

import inspect
import typing

import typer
from pydantic import BaseModel

import session_recall
from session_recall.cli.app import application
from session_recall.mcp_server import texts
from session_recall.mcp_server.http import _application


def promises():
    config = session_recall.Config(discover=False)
    routes = _application(session_recall.Recall(config)).routes
    return sorted({*_names(), *_commands(), *_routes(routes), *_tool_arguments(config)})


def _names():
    for name in session_recall.__all__:
        yield f"name {name}"
        public = getattr(session_recall, name)
        if issubclass(public, BaseModel):
            yield from _fields(name, public)
        elif not issubclass(public, Exception):
            yield from _signature(name, public)
    methods = [f"Recall.{name}" for name in vars(session_recall.Recall) if not name.startswith("_")]
    for name in [*methods, "Config.load", "SearchReply.to_json", "SearchReply.to_dict"]:
        owner, method = name.split(".")
        yield from _signature(name, getattr(getattr(session_recall, owner), method))


def _signature(name, function):
    is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    yield f"call {name}" + (" async" if is_async else "")
    for number, each in enumerate(inspect.signature(function).parameters.values()):
        how = f"at {number}" if each.kind == each.POSITIONAL_OR_KEYWORD else each.kind.description
        default = "" if each.default is each.empty else f" = {each.default!r}"
        yield f"parameter {name} {each.name} {how}{default}"


def _fields(path, model):
    for name, field in model.model_fields.items():
        yield f"field {path}.{name}" + (" always" if field.is_required() else "")
        yield from _values(f"{path}.{name}", field.annotation)


def _values(path, annotation):
    if typing.get_origin(annotation) is typing.Literal:
        yield from (f"value {path} {value}" for value in typing.get_args(annotation))
    elif arguments := typing.get_args(annotation):
        for argument in arguments:
            yield from _values(path, argument)
    elif inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield from _fields(path, annotation)
    elif annotation in (str, int, float, bool):
        yield f"type {path} {annotation.__name__}"


def _commands():
    root = typer.main.get_command(application())
    for name, command in {"session-recall": root, **root.commands}.items():
        yield f"command {name}"
        for parameter in command.params:
            yield from (f"flag {name} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))


def _routes(routes):
    for route in routes:
        yield from (f"route {method} {route.path}" for method in getattr(route, "methods", None) or ["*"])
        yield from _routes(getattr(route, "routes", ()))


def _tool_arguments(config):
    tool = texts.tool(config)
    for name, schema in tool.input_schema["properties"].items():
        yield f"argument {tool.name} {name} {schema['type']}"
        yield from (f"choice {tool.name} {name} {choice}" for choice in schema.get("enum", ()))


if __name__ == "__main__":
    print("\n".join(promises()))

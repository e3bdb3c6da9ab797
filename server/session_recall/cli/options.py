"""Options that several commands share."""

from typing import Annotated

from typer import Option

from session_recall.errors import RequestError

Json = Annotated[bool, Option("--json", help="Print the reply as JSON, and nothing else.")]
NoSync = Annotated[bool, Option("--no-sync", help="Do not look for new messages first.")]
NoVectors = Annotated[bool, Option("--no-vectors", help="Skip the vectors for search by meaning.")]

Mode = Annotated[
    str | None, Option("--mode", metavar="MODE", help="fast, guided, summary, browse or timeline.")
]
View = Annotated[
    str | None,
    Option("--view", metavar="VIEW", help="turns: only prompts and closing answers. brief: a hand-off."),
]
Limit = Annotated[int | None, Option(metavar="N", help="How many conversations.")]
Offset = Annotated[int | None, Option(metavar="N", help="Start here: the next page.")]
Sort = Annotated[str | None, Option(metavar="ORDER", help="relevance, newest or oldest.")]
Roles = Annotated[
    str | None,
    Option(
        "--role-filter",
        "--roles",
        metavar="ROLES",
        help="Any of user,assistant,tool. By default all are searched, and tool rows are not read.",
    ),
]
Around = Annotated[
    str | None, Option("--around", "--around-message-id", metavar="ID", help="The message to read around.")
]
Window = Annotated[int | None, Option(metavar="N", help="Messages on each side, 0 to 20. Default: 5.")]
MaxChars = Annotated[int | None, Option(metavar="N", help="The size of the reply, at most 130000.")]

After = Annotated[str | None, Option(metavar="DATE", help="From this date: 2026-05-01, 7d, yesterday.")]
Before = Annotated[str | None, Option(metavar="DATE", help="Before this date.")]
Project = Annotated[
    str | None, Option(metavar="NAME", help="Only this working folder, by name or path; . is this one.")
]
Branch = Annotated[str | None, Option(metavar="NAME", help="Only this git branch.")]
Profile = Annotated[str | None, Option(metavar="NAME", help="Only this profile.")]
Source = Annotated[str | None, Option(metavar="NAME", help="Only this agent or platform: codex, telegram.")]
File = Annotated[str | None, Option(metavar="PATH", help="Only sessions whose tools touched this path.")]

# Of `forget` and `export`. They are lists only so that `each_once` can see a repeat.
Projects = Annotated[list[str] | None, Option(metavar="NAME", help="The sessions of this project.")]
Profiles = Annotated[list[str] | None, Option(metavar="NAME", help="The sessions of this profile.")]
Sources = Annotated[list[str] | None, Option(metavar="NAME", help="Those of this agent or platform.")]
EndedBefore = Annotated[list[str] | None, Option(metavar="DATE", help="The sessions that ended before this.")]

MCP_PORT, PAGE_PORT = 8765, 8766
LOOPBACK = "127.0.0.1"
Http = Annotated[bool, Option("--http", help="Serve Streamable HTTP instead of stdio.")]
Host = Annotated[
    str | None, Option(metavar="ADDRESS", help=f"The address to listen on. Default: {LOOPBACK}.")
]
NoOpen = Annotated[bool, Option("--no-open", help="Do not open a browser.")]


def each_once(**given: list[str] | None) -> dict[str, str | None]:
    """Return the value of each filter. Of one that is repeated, Typer would keep only the last."""
    for name, values in given.items():
        if len(values or ()) > 1:
            raise RequestError(f"--{name} can be given only once; run the command once for each.")
    filters = {name: values[0] if values else None for name, values in given.items()}
    refuse_blank(**filters)
    return filters


def refuse_blank(**given: str | None) -> None:
    """The tool reads these as "not given". From an unset shell variable, that would widen the command."""
    for name, value in given.items():
        if value is not None and value.strip().lower() in ("", "null", "none", "undefined"):
            raise RequestError(f"{name if name.isupper() else '--' + name} needs a value, not {value!r}.")

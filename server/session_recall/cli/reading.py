"""The commands that answer from the archive. Each is a call of `session_search`."""

from difflib import get_close_matches
from typing import Annotated

from typer import Argument, Context, Option

from session_recall.cli import options, terminal
from session_recall.errors import RequestError


def search(
    context: Context,
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="QUERY",
            help='Words, a question, or AND, OR, NOT, "a phrase" and prefix*. '
            "To search for one of the options below, put -- before it.",
        ),
    ] = None,
    also: Annotated[
        list[str] | None, Option(metavar="WORDS", help="Another wording of the query. Up to 4 times.")
    ] = None,
    mode: options.Mode = None,
    limit: options.Limit = None,
    sort: options.Sort = None,
    role_filter: options.Roles = None,
    after: options.After = None,
    before: options.Before = None,
    project: options.Project = None,
    profile: options.Profile = None,
    source: options.Source = None,
    file: options.File = None,
    branch: options.Branch = None,
    session_id: Annotated[
        str | None, Option("--session", "--session-id", metavar="ID", help="Look inside this session.")
    ] = None,
    around_message_id: options.Around = None,
    anchors: Annotated[
        list[str] | None,
        Option("--anchor", "--anchors", metavar="SESSION:ID", help="A message to read around. Repeatable."),
    ] = None,
    window: options.Window = None,
    view: options.View = None,
    offset: options.Offset = None,
    max_chars: options.MaxChars = None,
    no_sync: options.NoSync = False,
    as_json: options.Json = False,
) -> None:
    """Search past conversations."""
    _answer(context, query=_query(context), anchors=_anchors(anchors))


def show(
    context: Context,
    session_id: Annotated[str, Argument(metavar="SESSION", help="A session id, or a unique start of one.")],
    around_message_id: options.Around = None,
    window: options.Window = None,
    view: options.View = None,
    sort: Annotated[
        str | None, Option(metavar="ORDER", help="With --view turns, newest reads from the end.")
    ] = None,
    role_filter: options.Roles = None,
    offset: options.Offset = None,
    max_chars: options.MaxChars = None,
    no_sync: options.NoSync = False,
    as_json: options.Json = False,
) -> None:
    """Read a whole session, or the messages around one."""
    options.refuse_blank(SESSION=session_id)
    _answer(context, mode="guided")


def browse(
    context: Context,
    limit: options.Limit = None,
    sort: Annotated[str | None, Option(metavar="ORDER", help="newest or oldest.")] = None,
    after: options.After = None,
    before: options.Before = None,
    project: options.Project = None,
    profile: options.Profile = None,
    source: options.Source = None,
    file: options.File = None,
    branch: options.Branch = None,
    offset: options.Offset = None,
    max_chars: options.MaxChars = None,
    no_sync: options.NoSync = False,
    as_json: options.Json = False,
) -> None:
    """List recent conversations."""
    _answer(context, mode="browse")


def timeline(
    context: Context,
    words: Annotated[
        list[str] | None, Argument(metavar="QUERY", help="Only the events that have these words.")
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", help="How many events.")] = None,
    sort: Annotated[str | None, Option(metavar="ORDER", help="oldest or newest.")] = None,
    after: options.After = None,
    before: options.Before = None,
    project: options.Project = None,
    profile: options.Profile = None,
    source: options.Source = None,
    file: Annotated[str | None, Option(metavar="PATH", help="The edits of this file.")] = None,
    branch: options.Branch = None,
    session_id: Annotated[
        str | None, Option("--session", "--session-id", metavar="ID", help="Only this conversation.")
    ] = None,
    offset: options.Offset = None,
    max_chars: options.MaxChars = None,
    no_sync: options.NoSync = False,
    as_json: options.Json = False,
) -> None:
    """List what was done: prompts, commits, edits and errors."""
    _answer(context, mode="timeline", query=_query(context))


def brief(
    context: Context,
    session_id: Annotated[
        str | None, Argument(metavar="SESSION", help="Default: the latest conversation of the project.")
    ] = None,
    project: Annotated[
        str | None, Option(metavar="NAME", help="By name or path. Default: this folder.")
    ] = None,
    branch: options.Branch = None,
    max_chars: options.MaxChars = None,
    no_sync: options.NoSync = False,
    as_json: options.Json = False,
) -> None:
    """Print a hand-off, for another agent to carry on from."""
    options.refuse_blank(SESSION=session_id, project=project)
    _answer(context, view="brief", project=project or (None if session_id else "."))


def _answer(context: Context, **more: object) -> None:
    """Call the tool with the command's options, which are named as its arguments are, and with these."""
    from session_recall.cli import answers

    arguments = {**context.params, **more}
    arguments.pop("words", None)
    no_sync, as_json = arguments.pop("no_sync"), arguments.pop("as_json")
    answers.ask(arguments, no_sync=no_sync, as_json=as_json)


def _anchors(given: list[str] | None) -> object:
    if not given:
        return None
    if len(given) == 1 and given[0].lstrip().startswith(("[", "{")):
        return given[0]
    pairs = [anchor.rpartition(":") for anchor in given]
    if not all(message.strip("[#]").isdecimal() for _, _, message in pairs):
        raise RequestError("--anchor takes SESSION:ID, where ID is the number of a message")
    return [{"session_id": session or None, "around_message_id": message} for session, _, message in pairs]


def _query(context: Context) -> str:
    """Return the words as one query, and point out any that looks like a mistyped option."""
    words = context.params["words"] or ()
    known = [name for parameter in context.command.params for name in parameter.opts]
    for word in words:
        if word.startswith("--") and word not in known and (near := get_close_matches(word, known, 1, 0.82)):
            terminal.note(f"Searching for {word} as a word. If you meant the option, it is {near[0]}.")
    return " ".join(words)

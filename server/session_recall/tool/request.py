"""The tool's arguments, lenient about what clients really send."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)

from session_recall.config import MAX_REPLY_CHARS, MIN_REPLY_CHARS
from session_recall.errors import RequestError
from session_recall.model.transcript import PROSE, Role
from session_recall.text.dates import parse_moment
from session_recall.text.patterns import regex
from session_recall.text.wording import hint, refusal

Mode = Literal["fast", "summary", "guided", "browse", "timeline"]
View = Literal["turns", "brief"]
Arguments = Mapping[str, Any]
"""As `session_search` takes them."""

MOST_ALSO = 4
MOST_ANCHORS = 10
WIDEST_WINDOW = 20
_ABSENT = ("", "null", "none", "undefined")
# Clients that must fill in every argument send 0 for these, which none of them can mean.
_NEVER_ZERO = ("limit", "max_chars", "around_message_id")
# Any less, and `max_results` would pass for `max_chars`.
_ALIKE = 0.7
_ROLE_NAMES = {
    "human": "user",
    "ai": "assistant",
    "tools": "tool",
    "users": "user",
    "all": "user,assistant,tool",
}
_citation = regex(r"\[?#\d+\]?")
_unstorable = regex("[\ud800-\udfff\0]")


def _text(value: object) -> object:
    if isinstance(value, int | float):
        return str(value).removesuffix(".0")
    if isinstance(value, list | tuple) and len(value) == 1 and isinstance(value[0], str):
        value = value[0]
    return _unstorable.sub(" ", value).strip() if isinstance(value, str) else value


def _query(value: object) -> object:
    return _text(" ".join(map(str, value)) if isinstance(value, list | tuple) else value)


def _choice(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _decoded(value: object) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            raise ValueError(hint("bad_json")) from None
    return value


def _wordings(value: object) -> object:
    """One wording may come bare, and it may well start with a bracket."""
    with suppress(ValueError):
        value = decoded if isinstance(decoded := _decoded(value), list) else value
    listed = value if isinstance(value, list | tuple) else [value]
    return [wording for each in listed if (wording := _query(each)) not in (None, "")]


def _roles(value: object) -> object:
    value = _decoded(value)
    listing = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    names = (_ROLE_NAMES.get(name, name) for name in re.findall(r"\w+", listing.lower()))
    return [role for name in names for role in name.split(",")] or None


def _anchors(value: object) -> object:
    value = _decoded(value)
    anchors = map(_anchor, value if isinstance(value, list | tuple) else [value])
    return [anchor for anchor in anchors if anchor != {}]


def _anchor(value: object) -> object:
    """A bare number or citation is a message, and any other bare text a session."""
    if isinstance(value, int) or (isinstance(value, str) and _citation.fullmatch(value)):
        return {"around_message_id": value}
    value = _decoded(value)
    if isinstance(value, str):
        value = {"session_id": value}
    if not isinstance(value, dict):
        return value
    return {name: each for name, each in value.items() if not _is_absent(name, each)}


def _message_id(value: object) -> object:
    """A citation such as `[#12]` is an id too."""
    return value.strip("[#] ") if isinstance(value, str) else value


def _moment(value: object) -> float:
    try:
        return parse_moment(str(_text(value)))
    except RequestError as error:
        raise ValueError(str(error)) from None


def _clamped(low: int, high: int) -> AfterValidator:
    return AfterValidator(lambda number: max(low, min(number, high)))


Name = Annotated[str, Field(max_length=2_000), BeforeValidator(_text)]
MessageId = Annotated[Annotated[int, Field(ge=0, lt=2**63)] | None, BeforeValidator(_message_id)]


class Anchor(BaseModel):
    session_id: Name | None = None
    around_message_id: MessageId = Field(
        None, validation_alias=AliasChoices("around_message_id", "match_message_id", "message_id", "id")
    )


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    query: Annotated[str, BeforeValidator(_query)] = ""
    also: Annotated[tuple[str, ...], BeforeValidator(_wordings), Field(max_length=MOST_ALSO)] = ()
    mode: Annotated[Mode | None, BeforeValidator(_choice)] = None
    limit: Annotated[int, _clamped(1, 1_000)] | None = None
    sort: Annotated[Literal["relevance", "newest", "oldest"], BeforeValidator(_choice)] = "relevance"
    role_filter: Annotated[tuple[Role, ...] | None, BeforeValidator(_roles)] = None
    anchors: Annotated[tuple[Anchor, ...], BeforeValidator(_anchors), Field(max_length=MOST_ANCHORS)] = ()
    session_id: Name | None = None
    around_message_id: MessageId = None
    window: Annotated[int, _clamped(0, WIDEST_WINDOW)] = 5
    after: Annotated[float, BeforeValidator(_moment)] | None = None
    before: Annotated[float, BeforeValidator(_moment)] | None = None
    project: Name | None = None
    profile: Name | None = None
    source: Name | None = None
    file: Name | None = None
    branch: Name | None = None
    view: Annotated[View | None, BeforeValidator(_choice)] = None
    offset: Annotated[int, _clamped(0, 2**40)] = 0
    max_chars: Annotated[int, _clamped(MIN_REPLY_CHARS, MAX_REPLY_CHARS)] | None = None

    @property
    def roles_read(self) -> tuple[Role, ...]:
        """The roles that guided mode shows."""
        return self.role_filter or PROSE

    @property
    def all_anchors(self) -> tuple[Anchor, ...]:
        if self.anchors:
            return tuple(
                a.model_copy(update={"session_id": a.session_id or self.session_id}) for a in self.anchors
            )
        if self.session_id or self.around_message_id is not None:
            return (Anchor(session_id=self.session_id, around_message_id=self.around_message_id),)
        return ()

    def resolved_mode(self, default: Mode) -> Mode:
        if self.mode == "timeline":
            return self.mode
        if self.view and not self.mode:
            return "guided"
        if not (self.query or self.all_anchors) and self.mode != "guided":
            return "browse"
        return self.mode or ("guided" if self.all_anchors else default)


def parse_request(arguments: Arguments) -> Request:
    if not isinstance(arguments, Mapping):
        raise refusal("arguments_not_a_mapping")
    given = {_text(name): value for name, value in arguments.items() if not _is_absent(name, value)}
    # "null" is a fair thing to search for, unless the call is plainly about something else.
    is_about_more = given.get("session_id") or given.get("anchors") or given.get("mode") == "browse"
    if given.get("query") == "null" and is_about_more:
        del given["query"]
    try:
        request = Request.model_validate(given)
    except ValidationError as error:
        raise RequestError("; ".join(dict.fromkeys(map(_explain, error.errors()[:2])))) from None
    if request.also and not request.query:
        raise refusal("also_needs_query")
    if request.view and request.mode not in (None, "guided"):
        raise refusal("view_needs_guided")
    if request.after is not None and request.before is not None and request.after >= request.before:
        raise refusal("dates_reversed")
    return request


def _is_absent(name: str, value: object) -> bool:
    if name in _NEVER_ZERO and value in (0, "0"):
        return True
    return value is None or (name != "query" and isinstance(value, str) and value.strip().lower() in _ABSENT)


def _explain(problem: Any) -> str:
    name = str(_text(problem["loc"][0]))[:40] if problem["loc"] else "arguments"
    if problem["type"] == "extra_forbidden":
        if likely := get_close_matches(name, Request.model_fields, 1, _ALIKE):
            return hint("misspelt_argument", name=name, likely=likely[0])
        return hint("unknown_argument", name=name, known=", ".join(Request.model_fields))
    if name == "also":
        return hint("bad_also", most=MOST_ALSO)
    if name == "anchors":
        return hint("bad_anchors", most=MOST_ANCHORS)
    return f"`{name}`: {problem['msg'].removeprefix('Value error, ')}"

"""The tool's arguments, lenient about what clients really send."""

import json
import re
from collections.abc import Mapping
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
from session_recall.model import Role
from session_recall.text.dates import parse_moment

Mode = Literal["fast", "summary", "guided", "browse"]

MOST_ANCHORS = 10
WIDEST_WINDOW = 20
_ABSENT = ("", "null", "undefined")
_ROLE_NAMES = {
    "human": "user",
    "ai": "assistant",
    "tools": "tool",
    "users": "user",
    "all": "user,assistant,tool",
}
_unstorable = re.compile("[\ud800-\udfff\0]")


def _text(value: object) -> object:
    if isinstance(value, int | float):
        return str(value)
    return _unstorable.sub(" ", value).strip() if isinstance(value, str) else value


def _choice(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _decoded(value: object) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            raise ValueError("looks like JSON but is not valid") from None
    return value


def _roles(value: object) -> object:
    value = _decoded(value)
    listing = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    names = (_ROLE_NAMES.get(name, name) for name in re.findall(r"\w+", listing.lower()))
    return [role for name in names for role in name.split(",")] or ["user", "assistant"]


def _anchors(value: object) -> object:
    value = _decoded(value)
    return [_decoded(each) for each in value] if isinstance(value, list | tuple) else [value]


def _message_id(value: object) -> object:
    """A citation such as `[#12]` is an id too."""
    return (value.strip("[#] ") if value not in _ABSENT else None) if isinstance(value, str) else value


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

    query: Annotated[str, BeforeValidator(_text)] = ""
    mode: Annotated[Mode | None, BeforeValidator(_choice)] = None
    limit: Annotated[int, _clamped(1, 1_000)] | None = None
    sort: Annotated[Literal["relevance", "newest", "oldest"], BeforeValidator(_choice)] = "relevance"
    role_filter: Annotated[tuple[Role, ...], BeforeValidator(_roles)] = ("user", "assistant")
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
    offset: Annotated[int, _clamped(0, 2**40)] = 0
    max_chars: Annotated[int, _clamped(MIN_REPLY_CHARS, MAX_REPLY_CHARS)] | None = None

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
        if not (self.query or self.all_anchors) and self.mode != "guided":
            return "browse"
        return self.mode or ("guided" if self.all_anchors else default)


def parse_request(arguments: Mapping[str, Any]) -> Request:
    given = {name: value for name, value in arguments.items() if not _is_absent(name, value, arguments)}
    try:
        request = Request.model_validate(given)
    except ValidationError as error:
        raise RequestError("; ".join(dict.fromkeys(map(_explain, error.errors()[:4])))) from None
    if request.after is not None and request.before is not None and request.after >= request.before:
        raise RequestError("`after` must be earlier than `before`; for one day, give that day and the next")
    return request


def _is_absent(name: str, value: object, arguments: Mapping[str, Any]) -> bool:
    if not isinstance(value, str):
        return value is None
    if name != "query":
        return value.strip().lower() in _ABSENT
    # "null" is a fair thing to search for, unless the call is plainly about something else.
    others = (arguments.get("session_id"), arguments.get("anchors"), arguments.get("mode") == "browse")
    return value == "null" and any(other and other not in _ABSENT for other in others)


def _explain(problem: Any) -> str:
    name = str(_text(problem["loc"][0]))[:40] if problem["loc"] else "arguments"
    if problem["type"] == "extra_forbidden":
        likely = get_close_matches(name, Request.model_fields, 1)
        mend = (
            f"did you mean `{likely[0]}`?"
            if likely
            else f"the arguments are {', '.join(Request.model_fields)}"
        )
        return f"unknown argument `{name}`: {mend}"
    if name == "anchors":
        return f'`anchors` is a list of at most {MOST_ANCHORS} of {{"session_id": "…", "around_message_id": 123}}'
    return f"`{name}`: {problem['msg'].removeprefix('Value error, ')}"

"""What a store hands back."""

from msgspec import Struct

from session_recall.model.transcript import Kind, Relation, Role, is_one_shot

# The pause that ends an episode: longer than a lunch break or a build, shorter than a night.
EPISODE_GAP = 4 * 3_600
# A conversation of fewer turns is read whole in one call, so it is one result, and its terms are together.
SHORT_CONVERSATION_TURNS = 16
_TITLE_CHARS = 80


class StoredMessage(Struct, frozen=True):
    id: int
    session_id: str
    position: int
    role: Role
    kind: Kind
    tool: str | None
    at: float
    text: str
    call_id: str | None = None
    failed: bool = False

    @property
    def is_secondhand(self) -> bool:
        return self.kind in ("summary", "attachment")


class StoredSession(Struct, frozen=True):
    key: int
    id: str
    native_id: str
    agent: str
    profile: str | None
    title: str | None
    source: str | None
    project: str | None
    model: str | None
    resume: str | None
    parent_id: str | None
    relation: Relation | None
    family: str | None
    gone: bool
    parent: int | None
    conversation: int
    preview: str | None
    started_at: float
    last_active: float
    message_count: int
    branch: str | None
    repository: str | None
    subject: str | None
    """What its first prompts say that it is about, where the preview does not."""
    parent_session_id: str | None
    """The parent's id in the archive; `parent_id` is the one that the source gave."""
    owner: str | None = None
    """On a hub, the user who pushed it."""
    machine: str | None = None

    @property
    def is_one_shot(self) -> bool:
        return is_one_shot(self.source, self.message_count)

    @property
    def label(self) -> str:
        text = self.title or self.subject or self.preview or "Untitled"
        limit = 2 * _TITLE_CHARS if self.title else _TITLE_CHARS
        return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


class Episode(Struct, frozen=True):
    """Consecutive messages of one session, with no long pause between them."""

    key: int
    session: int
    conversation: int
    first_position: int
    last_position: int
    started_at: float
    ended_at: float
    turns: int
    is_in_short_conversation: bool
    is_background: bool
    project: str | None
    repository: str | None
    branch: str | None
    works_for: int | None
    """If it is a subagent's, the conversation that set it its task, or its own where the archive lacks that one."""

    @property
    def principal(self) -> int:
        """The conversation whose work it is."""
        return self.conversation if self.works_for is None else self.works_for


class OpenPrompt(Struct, frozen=True):
    """A session's last prompt, which the assistant has not finished answering."""

    session: int
    position: int
    at: float
    text: str
    is_searching: bool
    """The session is waiting for `session_search`."""

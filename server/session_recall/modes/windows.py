"""Lays excerpts out as windows that fit the budget: long messages are cut before any is dropped."""

from dataclasses import dataclass, field

from session_recall.archive.catalog import StoredSession
from session_recall.model import StoredMessage
from session_recall.modes import budget, describe
from session_recall.modes.hints import hint
from session_recall.replies import GuidedReply, Turn, Window
from session_recall.search.snippets import Highlighter

# Below this a message says too little; a narrower window reads better.
_SHORTEST_CUT = 200
# The anchor is what was asked for; bookends only frame it.
_ANCHOR_SHARE = 4
_LONGEST_BOOKEND = 500


@dataclass(slots=True)
class Excerpt:
    session: StoredSession
    anchor: StoredMessage | None
    """None for a page of a whole session, whose messages are in `after`."""
    before: list[StoredMessage]
    after: list[StoredMessage]
    """Both nearest first, and one longer than is shown if the conversation goes on."""
    opening: list[StoredMessage]
    closing: list[StoredMessage]
    episode: str | None = None
    page_size: int = 0
    warnings: list[str] = field(default_factory=list)
    tools: dict[int, list[str]] = field(default_factory=dict)

    @property
    def messages(self) -> list[StoredMessage]:
        return [*self.before, *([self.anchor] if self.anchor else []), *self.after]


@dataclass(slots=True)
class _Layout:
    reply: GuidedReply
    excerpts: list[Excerpt | Window]
    highlighter: Highlighter | None
    offset: int
    width: int
    page_size: int
    has_bookends: bool = True
    marks: dict[int, list[tuple[int, int, int]]] = field(default_factory=dict)

    def build(self, chars: int) -> GuidedReply:
        """The reply with no message longer than `chars`."""
        excerpts = [each for each in self.excerpts if isinstance(each, Excerpt)]
        taken = {each.anchor.id for each in excerpts if each.anchor}
        in_windows = taken.union(m.id for each in excerpts for side in self._sides(each) for m in side)
        anchored: set[int] = set()
        windows = [
            self._window(each, chars, taken, in_windows, anchored) if isinstance(each, Excerpt) else each
            for each in self.excerpts
        ]
        turns = [turn for window in windows for turn in window.messages or ()]
        notes = [hint("texts_cut")] * any(turn.truncated for turn in turns)
        notes += [hint("window_narrowed", window=self.width)] * (self.width < self.reply.window)
        notes += [
            hint("more_messages", offset=window.next_offset) for window in windows[:1] if window.next_offset
        ]
        return self.reply.model_copy(update={"windows": windows, "truncated": " ".join(notes) or None})

    def _sides(self, excerpt: Excerpt) -> tuple[list[StoredMessage], list[StoredMessage]]:
        count = self.width if excerpt.anchor else min(self.page_size, excerpt.page_size)
        return excerpt.before[:count][::-1], excerpt.after[:count]

    def _window(
        self, excerpt: Excerpt, chars: int, taken: set[int], in_windows: set[int], anchored: set[int]
    ) -> Window:
        sides = self._sides(excerpt)
        before, after = ([self._turn(excerpt, m, chars) for m in side if m.id not in taken] for side in sides)
        taken.update(turn.id for turn in (*before, *after))
        middle = []
        if (anchor := excerpt.anchor) and anchor.id not in anchored:
            anchored.add(anchor.id)
            middle = [self._turn(excerpt, anchor, chars * _ANCHOR_SHARE, self.offset or None)]
        overlaps = len(before) + len(after) + len(middle) < len(sides[0]) + len(sides[1]) + bool(anchor)
        bookends = []
        for turns in (excerpt.opening, excerpt.closing):
            fresh = [m for m in turns if m.id not in in_windows] if self.has_bookends else []
            in_windows.update(m.id for m in fresh)
            bookends.append([self._turn(excerpt, m, min(chars, _LONGEST_BOOKEND)) for m in fresh] or None)
        more_after = len(excerpt.after) > len(sides[1])
        return Window(
            success=True,
            session_id=excerpt.session.id,
            around_message_id=anchor.id if anchor else None,
            warning=" ".join(excerpt.warnings + [hint("overlap")] * overlaps) or None,
            session_meta=describe.session_meta(excerpt.session).model_copy(
                update={"episode": excerpt.episode}
            ),
            bookend_start=bookends[0],
            messages=[*before, *middle, *after],
            bookend_end=bookends[1] if anchor or more_after else None,
            messages_before=len(before),
            messages_after=len(after),
            more_before=len(excerpt.before) > len(sides[0]) if anchor else self.offset > 0,
            more_after=more_after,
            next_offset=self.offset + len(sides[1]) if more_after and not anchor else None,
        )

    def _turn(self, excerpt: Excerpt, message: StoredMessage, chars: int, start: int | None = None) -> Turn:
        text = message.text
        if start is None:
            start = self._best_start(message, chars) if len(text) > chars else 0
        end = start + chars
        is_cut = start > 0 or end < len(text)
        return Turn(
            id=message.id,
            session_id=message.session_id if message.session_id != excerpt.session.id else None,
            position=message.position,
            role=message.role,
            kind=message.kind if message.kind != "turn" else None,
            content=text[start:end],
            at=describe.iso(message.at),
            tool_name=message.tool,
            tool_calls=excerpt.tools.get(message.id),
            anchor=message is excerpt.anchor or None,
            truncated=is_cut or None,
            content_chars=len(text) if is_cut else None,
            offset=start or None,
            next_offset=end if end < len(text) else None,
        )

    def _best_start(self, message: StoredMessage, chars: int) -> int:
        if self.highlighter is None:
            return 0
        if message.id not in self.marks:
            self.marks[message.id] = self.highlighter.marks(message.text)
        return self.highlighter.best_start(message.text, chars, self.marks[message.id])


def fitted(
    reply: GuidedReply,
    excerpts: list[Excerpt | Window],
    highlighter: Highlighter | None,
    offset: int,
    chars: int,
) -> GuidedReply:
    pages = [each for each in excerpts if isinstance(each, Excerpt) and each.anchor is None]
    layout = _Layout(reply, excerpts, highlighter, offset, reply.window, _page_size(pages, chars))
    while not (fitting := budget.largest_fitting(layout.build, _SHORTEST_CUT, chars, chars)):
        if pages and layout.page_size > 1:
            layout.page_size //= 2
        elif layout.width > 1 or (layout.width and not layout.has_bookends):
            layout.width -= 1 + layout.width // 4
        elif layout.has_bookends:
            layout.has_bookends = False
        elif fitting := budget.largest_fitting(layout.build, 5, _SHORTEST_CUT, chars):
            break
        else:
            raise budget.too_small(chars)
    return fitting


def _page_size(pages: list[Excerpt], chars: int) -> int:
    """As many messages as fit whole, since the next page has the rest. Only an outsized one is cut."""
    if not pages:
        return 0
    room = chars * 0.85 / len(pages) - 3 * _LONGEST_BOOKEND
    for count, message in enumerate(max((page.after for page in pages), key=len)):
        room -= min(len(message.text), chars // 3) * 1.05 + 110
        if room < 0:
            return max(1, count)
    return max(page.page_size for page in pages)

"""Lays excerpts out as windows that fit the budget: long messages are cut before any is dropped."""

import json

from msgspec import Struct

from session_recall.model.replies import GuidedReply, Turn, Window
from session_recall.model.stored import StoredMessage, StoredSession
from session_recall.search.rank import Hit
from session_recall.text.matching.highlighter import Highlighter
from session_recall.text.shortening import shorten
from session_recall.text.wording import hint
from session_recall.tool import budget, describe
from session_recall.work.documents import label_of

# Below this a message says too little; a narrower window reads better.
_SHORTEST_CUT = 200
# The anchor is what was asked for; bookends only frame it.
_ANCHOR_SHARE = 4
_LONGEST_BOOKEND = 400
# Roughly what the fields around a message's text take, and those around a page's messages.
_TURN_OVERHEAD, _PAGE_OVERHEAD = 95, 900


class Excerpt(Struct):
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
    start: int | None = None
    """Where the caller wants the anchor's text to begin."""
    warnings: list[str] = []
    tools: dict[int, list[str]] = {}
    hit: Hit | None = None
    """The query's hit in this conversation, whose passages the window may lack."""

    def shown(self, width: int) -> list[StoredMessage]:
        return [*self.before[:width], *filter(None, [self.anchor]), *self.after[:width]]

    def warn(self, warning: str | None) -> None:
        self.warnings += filter(None, [warning])


class _Seen(Struct):
    """The texts and the ids of the messages in a reply, so that none is there twice."""

    texts: set[str]
    as_neighbour: set[int]
    as_anchor: set[int] = set()


class _Draft(Struct):
    reply: GuidedReply
    excerpts: list[Excerpt | Window]
    highlighter: Highlighter | None
    offset: int
    width: int
    page_size: int
    has_bookends: bool = True
    anchors_left_out: int = 0
    marks: dict[int, list[tuple[int, int, int]]] = {}

    def build(self, chars: int) -> GuidedReply:
        """The reply with no message but an anchor longer than `chars`."""
        excerpts = [each for each in self.excerpts if isinstance(each, Excerpt)]
        anchors = {each.anchor.id for each in excerpts if each.anchor}
        texts = {m.text for e in excerpts for side in (*self._sides(e), [e.anchor]) for m in side if m}
        seen = _Seen(texts, anchors)
        windows = [self._window(e, chars, seen) if isinstance(e, Excerpt) else e for e in self.excerpts]
        notes = " ".join(self._notes(excerpts, windows)) or None
        return self.reply.model_copy(
            update={"windows": windows, "anchor_count": len(windows), "truncated": notes}
        )

    def bare(self, chars: int) -> GuidedReply:
        reply = self.build(chars)
        reply.truncated = self._anchors_note() if self.anchors_left_out else hint("details_cut")
        reply.retrieval = reply.retrieval and budget.pared_retrieval(reply.retrieval, chars)
        reply.indexing = reply.indexing and shorten(reply.indexing, 3 * chars)
        for window in reply.windows:
            window.warning = window.warning and shorten(window.warning, 3 * chars)
            if meta := window.session_meta:
                window.session_meta = describe.pared_meta(meta, chars)
        return reply

    def _notes(self, excerpts: list[Excerpt], windows: list[Window]) -> list[str]:
        notes = []
        if any(turn.truncated for window in windows for turn in window.messages or ()):
            notes.append(hint("texts_cut"))
        if self.width < self.reply.window and any(each.anchor for each in excerpts):
            notes.append(hint("window_narrowed", window=self.width) if self.width else hint("window_gone"))
        if not self.has_bookends:
            notes.append(hint("bookends_cut"))
        if offset := next((window.next_offset for window in windows if window.next_offset), None):
            notes.append(hint("more_messages", offset=offset))
        if self.anchors_left_out:
            notes.append(self._anchors_note())
        return notes

    def _anchors_note(self) -> str:
        return hint("anchors_cut", count=self.anchors_left_out)

    def _sides(self, excerpt: Excerpt) -> tuple[list[StoredMessage], list[StoredMessage]]:
        count = self.width if excerpt.anchor else min(self.page_size, excerpt.page_size)
        return excerpt.before[:count][::-1], excerpt.after[:count]

    def _window(self, excerpt: Excerpt, chars: int, seen: _Seen) -> Window:
        anchor, sides = excerpt.anchor, self._sides(excerpt)
        before, after = (
            [self._neighbour(excerpt, m, chars) for m in side if m.id not in seen.as_neighbour]
            for side in sides
        )
        seen.as_neighbour.update(turn.id for turn in (*before, *after))
        middle = []
        if anchor and anchor.id not in seen.as_anchor:
            seen.as_anchor.add(anchor.id)
            middle = [self._turn(excerpt, anchor, chars * _ANCHOR_SHARE, excerpt.start)]
        overlaps = len(before) + len(after) + len(middle) < len(sides[0]) + len(sides[1]) + bool(anchor)
        more_after = len(excerpt.after) > len(sides[1])
        meta = describe.session_meta(excerpt.session)
        meta.episode = excerpt.episode
        return Window(
            success=True,
            session_id=excerpt.session.id,
            around_message_id=anchor.id if anchor else None,
            warning=" ".join([*excerpt.warnings, hint("overlap")] if overlaps else excerpt.warnings) or None,
            session_meta=meta,
            bookend_start=self._bookend(excerpt, excerpt.opening, chars, seen),
            messages=[*before, *middle, *after],
            bookend_end=self._bookend(excerpt, excerpt.closing if anchor or more_after else [], chars, seen),
            messages_before=len(before),
            messages_after=len(after),
            more_before=len(excerpt.before) > len(sides[0]) if anchor else self.offset > 0,
            more_after=more_after,
            next_offset=self.offset + len(sides[1]) if more_after and not anchor else None,
        )

    def _neighbour(self, excerpt: Excerpt, message: StoredMessage, chars: int) -> Turn:
        """Beside an anchor, a compaction's summary only retells what came before."""
        is_retold = excerpt.anchor and message.kind == "summary"
        return self._turn(excerpt, message, min(chars, _LONGEST_BOOKEND) if is_retold else chars)

    def _bookend(
        self, excerpt: Excerpt, turns: list[StoredMessage], chars: int, seen: _Seen
    ) -> list[Turn] | None:
        # Whoever reads on in a long message has had the bookends with its first part.
        if not self.has_bookends or excerpt.start:
            return None
        fresh = [m for m in turns if m.text not in seen.texts]
        seen.texts.update(m.text for m in fresh)
        return [self._turn(excerpt, m, min(chars, _LONGEST_BOOKEND), 0) for m in fresh] or None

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
            kind=label_of("turn", None, text) if message.kind == "turn" else message.kind,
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
    """Give up the ends of long messages, then width, then bookends, then details, and anchors last."""
    pages = [each for each in excerpts if isinstance(each, Excerpt) and each.anchor is None]
    draft = _Draft(reply, list(excerpts), highlighter, offset, reply.window, _page_size(pages, chars))
    while not (fitting := budget.largest_fitting(draft.build, _SHORTEST_CUT, chars, chars)):
        if draft.page_size > 1:
            draft.page_size //= 2
        elif draft.width > 2 or (draft.width and not draft.has_bookends):
            draft.width -= 1 + draft.width // 4
        elif draft.has_bookends:
            draft.has_bookends = False
        elif len(draft.excerpts) <= 1:
            return budget.barest(draft.bare, chars)
        elif fitting := budget.largest_fitting(draft.bare, _SHORTEST_CUT // _ANCHOR_SHARE, chars, chars):
            break
        else:
            draft.excerpts.pop()
            draft.anchors_left_out += 1
    return fitting


def _page_size(pages: list[Excerpt], chars: int) -> int:
    """As many messages as fit whole, since the next page has the rest. Only an outsized one is cut."""
    return min((_fitting_whole(page, chars // len(pages)) for page in pages), default=0)


def _fitting_whole(page: Excerpt, chars: int) -> int:
    def size(message: StoredMessage, longest: int) -> int:
        labels = [page.tools.get(message.id), message.tool]
        if message.session_id != page.session.id:
            labels.append(message.session_id)
        return len(json.dumps([message.text[:longest], *labels], ensure_ascii=False)) + _TURN_OVERHEAD

    room = chars - _PAGE_OVERHEAD - sum(size(message, _LONGEST_BOOKEND) for message in page.closing)
    for count, message in enumerate(page.after):
        room -= size(message, chars // 2)
        if room < 0:
            return max(1, count)
    return page.page_size

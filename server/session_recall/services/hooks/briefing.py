"""What the session-start hook says: where the work in this repository stands, or that of this conversation."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from session_recall.text import frame, paths, repositories
from session_recall.text.shortening import shorten
from session_recall.text.wording import hint
from session_recall.tool import describe
from session_recall.tool.call import Call
from session_recall.tool.record import cards
from session_recall.tool.record.brief import Brief, exchanges
from session_recall.work import turns

_CANDIDATES, _MOST_LISTED = 30, 3
# The length of the first conversation's outcome, from the fullest briefing to the barest. The rest follows it.
_SIZES = range(600, 49, -50)
_CHARS_AN_ITEM = 100
_LINE_CHARS = 130


async def briefing(call: Call) -> str | None:
    """Return the latest conversation on this branch, or failing that in this repository, and a line on two more."""
    checkout = repositories.checkout_of(Path(call.here[0]))
    branch = checkout and repositories.branch_of(checkout)
    on_branch = await _recent(call, branch, is_repository=True) if branch else []
    latest = await _recent(call, None, is_repository=bool(checkout))
    records = list({each.session.conversation: each for each in [*on_branch[:2], *latest]}.values())
    if not records:
        return None
    first, *others = sorted(records, key=_is_no_work)[:_MOST_LISTED]
    opening = [hint("hook_recalled")]
    if branch and not on_branch and first.branch:
        opening.append(hint("hook_new_branch", branch=describe.label(branch)))
    opening.append(hint("hook_latest"))
    closing = [hint("hook_others"), *map(_in_a_line, others)] if others else []
    return _first_fitting(
        [*opening, *_in_full(first, size), *rest] for rest in (closing, []) for size in _SIZES
    )


async def after_compaction(call: Call) -> str | None:
    """Return the hand-off of the caller's own conversation."""
    assert call.caller and call.caller.session_id
    archive = call.archive
    own = (await archive.sessions(await archive.in_context(call.caller.session_id))).values()
    allowed = [each for live in own for each in await archive.conversation(live.conversation, call.limits)]
    if not allowed:
        return None
    [record] = await cards.records(call, allowed[-1:])
    brief = await Brief.of(call, record, await exchanges(call, record.session))
    opening = [hint("hook_recalled"), hint("hook_compacted")]
    return _first_fitting([*opening, brief.text(size)] for size in range(Brief.FULLEST, 0, -1))


async def _recent(call: Call, branch: str | None, *, is_repository: bool) -> list[cards.Record]:
    """Return the latest conversations in which something was asked, but for the caller's own. Work comes first."""
    assert call.caller
    filters = replace(
        call.filters, branch=branch, checkouts=call.filters.checkouts if is_repository else None
    )
    found = await call.archive.recent(filters, _CANDIDATES, 0, hide=call.caller.session_id)
    # The folders below a plain one, such as the home folder, are other projects.
    here = paths.comparable(call.here[0])
    sessions = [each for each, _ in found if is_repository or paths.comparable(each.project or "") == here]
    sessions.sort(key=lambda each: each.is_one_shot)
    asked = [each for each in await cards.records(call, sessions[: 2 * _MOST_LISTED]) if each.last_request]
    return sorted(asked, key=_is_no_work)


def _is_no_work(record: cards.Record) -> bool:
    """Return whether it is only a greeting, or a script's call of the model."""
    session = record.session
    return session.is_one_shot or (
        session.message_count <= 2 and not turns.may_be_a_goal(session.preview or "")
    )


def _first_fitting(drafts: Iterable[list[str]]) -> str | None:
    return next((text for text in map(frame.framed, drafts) if len(text) <= frame.MOST_CHARS), None)


def _heading(record: cards.Record) -> str:
    session = record.session
    facts = [
        hint("hook_session", session=session.id, day=describe.iso(session.last_active)[:10]),
        session.agent,
    ]
    if record.branch:
        facts.append(f"branch {describe.label(record.branch)}")
    return f"{', '.join(facts)}: {shorten(session.label, _LINE_CHARS // 2)}"


def _in_full(record: cards.Record, size: int) -> list[str]:
    lines, most = [_heading(record)], max(1, size // _CHARS_AN_ITEM)
    for name, event, chars in (
        ("Last request", record.last_request, size // 2),
        (record.outcome_heading, record.outcome, size),
    ):
        if event:
            lines.append(f"{name}: {shorten(event.text, chars)} [#{event.message}]")
    if edits := record.edits:
        lines.append(
            f"Files changed: {shorten(', '.join(map(record.path, edits)), size // 2)} [#{edits[0].message}]"
        )
    for name, kind in (
        ("Last commit", record.events["commit"]),
        ("Pull request", record.events["pull_request"]),
    ):
        for event in kind[-1:]:
            lines.append(f"{name}: {shorten(event.caption, _LINE_CHARS)} [#{event.message}]")
    return lines + [f"Unfinished: {text} [#{message}]" for text, message in record.unfinished()[:most]]


def _in_a_line(record: cards.Record) -> str:
    last = record.last_request if record.is_unanswered else record.outcome
    assert last
    state = "Unanswered: " if record.is_unanswered else ""
    return f"- {_heading(record)} | {state}{shorten(last.text, _LINE_CHARS)} [#{last.message}]"

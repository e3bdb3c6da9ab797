"""Search results, recent conversations and the timeline, for a person."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from msgspec import Struct

from session_recall.cli import terminal
from session_recall.cli.terminal import Span, counted, say
from session_recall.model.replies import (
    UNANSWERED,
    AuxUsage,
    BrowseReply,
    Card,
    Event,
    Quotation,
    Recent,
    Result,
    Retrieval,
    SearchReply,
    SessionMeta,
    TimelineReply,
)
from session_recall.text.shortening import shorten

ROLE_STYLES = {"user": "cyan", "assistant": "green", "tool": "magenta"}

_REPEATED_CHARS = 800
_marked = re.compile(r">>>(?!>)((?:(?!>>>).)+?)<<<", re.DOTALL)
# Hints are written for a model that calls the tool.
_FOR_A_PERSON = {
    r"(, or|; if that fails too,| before) say(ing)? that no record was found": "",
    r"^Nothing in the history matches\. ": "",
    r"use mode=browse with after=(\S+) and before=(\S+)\.": r"run `session-recall browse --after \1 --before \2`.",
    # A command's calls end with it, so asking again would only pay for them again.
    r"the work so far is kept, so ask again to complete it": "raise the setting `deadline`",
    r"mode=(timeline|browse)": r"`session-recall \1`",
    r"mode=fast": "`session-recall search`",
    r" For a list or count, [^.]*\.": "",
    r"other words once": "other words",
    r'role_filter="([\w,]+)"': r"--roles \1",
    r"Check (it )?in guided mode": "Read it",
    r"session_id and query but no around_message_id": "--session and no --around",
}


class Followups(Struct, frozen=True):
    """The commands to offer under an answer. The demo has none, as its archive is gone by then."""

    asked: Mapping[str, Any]
    are_offered: bool

    def offer(self, label: str, command: str) -> None:
        if self.are_offered:
            say((f"{label + ':':<11}", "dim"), command, wrap=False)

    def read(self, label: str, session_id: str, *flags: object) -> None:
        if self.asked.get("role_filter"):
            flags = (*flags, "--roles", self.asked["role_filter"])
        words = (*flags, "--", session_id) if session_id.startswith("-") else (session_id, *flags)
        self.offer(label, terminal.command("show", *words))

    def more(self, offset: int | None) -> None:
        if offset is not None:
            self.offer("More", f"repeat with --offset {offset}")


def plainly(hint: str) -> str:
    for pattern, replacement in _FOR_A_PERSON.items():
        hint = re.sub(pattern, replacement, hint)
    return hint


def show_retrieval(retrieval: Retrieval | None, indexing: str | None = None) -> None:
    if indexing := indexing or (retrieval.indexing if retrieval else None):
        say(("Not up to date: ", "yellow"), indexing)
    if retrieval is None:
        return
    for typed, used in (retrieval.corrected or {}).items():
        say(("Corrected: ", "yellow"), f'searched for "{used}" instead of "{typed}".')
    verdict = {"none": "No match. ", "weak": "Weak match. ", "strong": ""}[retrieval.strength]
    if verdict or retrieval.hint:
        say((verdict, "bold yellow"), plainly(retrieval.hint or ""))
    if retrieval.missing_terms:
        say(("Not found: ", "yellow"), ", ".join(retrieval.missing_terms))


def show_results(reply: SearchReply, followups: Followups) -> None:
    show_retrieval(reply.retrieval)
    say((f"{counted(reply.count, 'result')} from {counted(reply.sessions_searched, 'session')}", "dim"))
    for number, result in enumerate(reply.results, 1 + max(0, followups.asked.get("offset") or 0)):
        _result(number, result)
    if reply.aux_usage and reply.aux_usage.calls:
        say(("\n" + _usage(reply.aux_usage), "dim"))
    if reply.results and followups.are_offered:
        if not followups.asked.get("offset"):
            _repeat_first(reply)
        say()
        followups.read("Read on", reply.results[0].session_id, "--around", _place_to_read(reply.results[0]))
        followups.more(reply.next_offset)


def _repeat_first(reply: SearchReply) -> None:
    """Show the first result's best passage again, if the others have pushed it off the screen."""
    first, passages = reply.results[0], [each for result in reply.results for each in result.passages or ()]
    if (
        first.passages
        and reply.retrieval.strength != "none"
        and terminal.overflows(each.text for each in passages)
    ):
        verdict = " (a weak match)" if reply.retrieval.strength == "weak" else ""
        say((f"\nFirst result{verdict}: ", "dim"), (first.title or first.session_id, "bold"))
        if first.event:
            _event(first.event, indent=3)
        else:
            best = first.passages[0]
            if terminal.overflows([best.text], share=0.5):
                best = best.model_copy(update={"text": shorten(best.text, _REPEATED_CHARS)})
            show_passage(best, indent=3)


def _place_to_read(result: Result) -> int:
    """Return the id of the best message. The anchor is a turn even where a tool's text matched."""
    if result.event:
        return result.event.id
    best = next(iter(result.passages or ()), None)
    return best.id if best and best.role == "tool" else result.match_message_id


def show_recent(reply: BrowseReply, followups: Followups) -> None:
    show_retrieval(None, reply.indexing)
    if not reply.results:
        say(plainly(reply.hint or "No more conversations."))
        return
    if reply.hint:
        say((plainly(reply.hint), "dim"))
    for group, members in groupby(reply.results, lambda recent: recent.group):
        say((group, "bold underline"))
        for recent in members:
            show_session(recent)
            if recent.preview and not recent.preview.startswith(recent.title.rstrip("…")):
                say(recent.preview, indent=4)
            show_card(recent, indent=4)
        say()
    followups.read("Read one", reply.results[0].session_id)
    followups.more(reply.next_offset)


def show_timeline(reply: TimelineReply, followups: Followups) -> None:
    show_retrieval(None, reply.indexing)
    if not reply.events:
        say(plainly(reply.hint or ""))
        return
    kinds = ", ".join(counted(count, kind.replace("_", " ")) for kind, count in (reply.by_kind or {}).items())
    total = f"{counted(reply.total, 'event')} in {counted(reply.total_sessions, 'session')}"
    say((f"{total}: {kinds}" if kinds else total, "dim"))
    for (day, session), events in groupby(reply.events, lambda event: (event.at[:10], event.session_id)):
        say((f"\n{day}", "bold underline"), (f"  {session}", "dim"), wrap=False)
        for event in events:
            _event(event, indent=2)
    if followups.are_offered:
        say()
    followups.more(reply.next_offset)


def show_card(card: Card, indent: int = 0) -> None:
    outcome = "Earlier outcome" if UNANSWERED in (card.unfinished or ()) else "Outcome"
    facts = {"Branch": card.branch, "Last request": card.last_request, outcome: card.outcome}
    for name in ("files_changed", "commits", "pull_requests", "unfinished"):
        items = list(getattr(card, name) or ())
        if count := (card.left_out or {}).get(name):
            items.append(f"and {count} more" if items else str(count))
        facts[name.replace("_", " ").capitalize()] = "; ".join(items)
    _labelled(facts, indent)


def _event(event: Event, indent: int) -> None:
    kind = (f"{event.kind.replace('_', ' ')} ", "red" if event.kind == "error" else "cyan")
    say((f"{event.at[11:16]} #{event.id} ", "dim"), kind, dotted(event.path, event.text), indent=indent)
    facts = {"Command": event.command, "Request": event.request, "Outcome": event.outcome}
    _labelled({**facts, "Retry": event.retry, "Resolution": event.resolution}, indent + 2)


def _labelled(facts: Mapping[str, str | None], indent: int) -> None:
    for label, text in facts.items():
        if text:
            say((f"{label}: ", "dim"), text, indent=indent)


def show_session(recent: Recent) -> None:
    say((recent.title, "bold"), indent=2)
    say((dotted(minute(recent.last_active), *whereabouts(recent)), "dim"), indent=4)
    say((dotted(recent.session_id, counted(recent.message_count, "message")), "dim"), indent=4, wrap=False)


def dotted(*facts: str | None) -> str:
    return " | ".join(filter(None, facts))


def minute(iso: str) -> str:
    return iso[:16].replace("T", " ")


def whereabouts(session: Result | Recent | SessionMeta) -> tuple[str | None, ...]:
    return (
        session.agent,
        session.source,
        session.profile and f"profile {session.profile}",
        session.project,
        "deleted from its app" if session.source_deleted else None,
    )


def _result(number: int, result: Result) -> None:
    say((f"\n{number}. {result.title or result.session_id}", "bold"))
    say((dotted(minute(result.at), *whereabouts(result)), "dim"), indent=3)
    place = f"{result.session_id} --around {_place_to_read(result)}"
    matches = f"{result.match_count:,} matching messages" if (result.match_count or 0) > 1 else None
    say((dotted(place, matches), "dim"), indent=3, wrap=False)
    has_snippet = bool(_marked.search(result.snippet)) or not result.passages
    if has_snippet:
        role = (f"{result.matched_role}: ", ROLE_STYLES[result.matched_role])
        say(role, *_highlighted(" ".join(result.snippet.split())), indent=3)
    if result.event:
        _event(result.event, indent=3)
    for passage in result.passages or ():
        # The snippet has already said a short message.
        if not has_snippet or " ".join(passage.text.split()) != _marked.sub(r"\1", result.snippet):
            show_passage(passage, indent=3)
    for remark in filter(None, (_shortfall(result), result.note)):
        say((plainly(remark), "yellow"), indent=3)
    if result.summary is not None:
        _summary(result)


def show_passage(passage: Quotation, indent: int) -> None:
    remarks = (passage.kind, passage.path, passage.failed and "failed", passage.content_chars and "in part")
    remark = "".join(f" ({each})" for each in remarks if each)
    dated = f", {minute(passage.at)}" if passage.at else ""
    say((f"#{passage.id} {passage.role}{dated}{remark}:", ROLE_STYLES[passage.role]), indent=indent)
    say(passage.text, indent=indent + 2)


def _shortfall(result: Result) -> str | None:
    if result.match == "meaning":
        return "Matched by meaning, not by these words."
    return f"Lacks: {', '.join(result.missing_terms)}" if result.missing_terms else None


def _summary(result: Result) -> None:
    kind = "Summary" if result.summary_kind == "llm" else "Verbatim extract"
    say(
        (f"\n{kind}", "bold"),
        (f" ({plainly(result.summary_note)})" if result.summary_note else "", "dim"),
        indent=3,
    )
    say(result.summary or "", indent=3)
    if result.unverified:
        say(("Not in the transcript: ", "yellow"), ", ".join(result.unverified), indent=3)


def _usage(usage: AuxUsage) -> str:
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    cost = None if usage.cost is None else f"cost {usage.cost:.4f}"
    return dotted(usage.model, counted(usage.calls, "call"), tokens, cost)


def _highlighted(snippet: str) -> Iterator[Span]:
    """Where there is no colour, the marks stay."""
    if not terminal.has_colour():
        yield snippet
        return
    for index, piece in enumerate(_marked.split(snippet)):
        yield (piece, "bold reverse") if index % 2 else piece

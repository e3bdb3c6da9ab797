"""A window of messages, for a person."""

from session_recall.cli.terminal import counted, say
from session_recall.cli.views.results import (
    ROLE_STYLES,
    Followups,
    dotted,
    minute,
    plainly,
    show_card,
    show_passage,
    whereabouts,
)
from session_recall.model.replies import Turn, Window


def show_opening(window: Window) -> None:
    if (meta := window.session_meta) is None:
        say(("Cannot show this anchor: ", "yellow"), window.error or "")
        return
    say((meta.title, "bold"))
    say((dotted(meta.when, *whereabouts(meta), meta.model), "dim"))
    episode = meta.episode and f"episode {meta.episode}"
    say((dotted(window.session_id, counted(meta.message_count, "message"), episode), "dim"), wrap=False)
    show_card(meta)
    if window.warning:
        say((plainly(window.warning), "yellow"))
    _bookend("It began", window.bookend_start)
    if window.more_before:
        say(("\n[earlier messages left out]", "dim"))


def show_turn(turn: Turn) -> None:
    speaker = " ".join(filter(None, (turn.tool_name or turn.role, turn.kind)))
    facts = dotted(f"#{turn.id}", turn.at and minute(turn.at))
    marker = ("  <- this one" if turn.anchor else "", "bold yellow")
    say("\n", (speaker, f"bold {ROLE_STYLES[turn.role]}"), (f"  {facts}", "dim"), marker)
    say(turn.content, indent=2)
    if turn.truncated:
        say((f"[cut: {len(turn.content):,} of {turn.content_chars:,} characters]", "dim"), indent=2)
    if turn.tool_calls:
        say((f"[used {', '.join(turn.tool_calls)}]", "dim"), indent=2)


def show_closing(window: Window, followups: Followups) -> None:
    if window.session_meta is None or window.session_id is None:
        return
    if window.more_after:
        say(("\n[later messages left out]", "dim"))
    _bookend("It ended", window.bookend_end)
    if window.passages:
        say(("\nElsewhere in it:", "dim"))
    for passage in window.passages or ():
        show_passage(passage, indent=2)
    if followups.are_offered:
        say()
    followups.more(window.next_offset)
    if window.around_message_id is not None and (window.more_before or window.more_after):
        followups.read("Read all", window.session_id)
    if window.session_meta.resume:
        followups.offer("Resume", window.session_meta.resume)


def _bookend(label: str, turns: list[Turn] | None) -> None:
    if turns:
        say((f"\n{label}:", "dim"))
    for turn in turns or ():
        words = " ".join(turn.content.split()) + ("..." if turn.truncated else "")
        say((f"{turn.role} #{turn.id}: ", ROLE_STYLES[turn.role]), (words, "dim"), indent=2)

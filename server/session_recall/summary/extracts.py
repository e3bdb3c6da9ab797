"""The recap that needs no model: the opening request, the best passages and the closing outcome."""

from collections.abc import Iterator, Sequence

from session_recall.model.stored import StoredMessage
from session_recall.summary.jobs import Job, Recap
from session_recall.summary.transcript import speaker, spoken
from session_recall.summary.trimming import trimmed
from session_recall.work.turns import is_request

_MOST_QUOTED = 10
_SHORTEST_QUOTE = 120  # Below this, fewer and longer quotes tell more.
_LONGEST_QUOTE = 1_200
# The best matches, often a question and its answer, get as much as fast mode may show of one.
_BEST_MATCHES, _LONGEST_BEST_MATCH = 2, 4_500
_WAYPOINTS = 4

_Pick = tuple[str, StoredMessage]


def extract(job: Job, reason: str) -> Recap:
    """Quote the conversation within `job.max_chars`, each part under its message id."""
    picks = _distinct(_candidates(job))
    while len(picks) > 1 and _least_room(picks) > job.max_chars:
        picks.pop()
    headings = {message.id: _heading(label, message) for label, message in picks}
    room = job.max_chars - sum(len(heading) + 1 for heading in headings.values()) + 1
    if room <= 0:
        return Recap("", "extract", reason=reason)
    lines, best = {}, list(dict.fromkeys(each.message.id for each in job.passages))[:_BEST_MATCHES]
    # Shortest first, so that the room they leave goes to the longer ones.
    for done, (_, message) in enumerate(sorted(picks, key=lambda pick: len(pick[1].text))):
        longest = _LONGEST_BEST_MATCH if message.id in best else _LONGEST_QUOTE
        share = min(room // (len(picks) - done), longest)
        quoted = trimmed(message.text, share, job.passages_of(message, share))
        lines[message.id] = headings[message.id] + quoted
        room -= len(quoted)
    ids = [message.id for message in job.messages if message.id in lines]
    return Recap("\n".join(lines[cited] for cited in ids), "extract", ids, reason=reason)


def _candidates(job: Job) -> Iterator[_Pick]:
    """The messages worth quoting, the most telling first."""
    if not (turns := spoken(job.messages)):
        return
    turns = [turn for turn in turns if is_request(turn.text)] or turns
    prompts = [turn for turn in turns if turn.role == "user"] or turns[:1]
    places = {message.id: place for place, message in enumerate(job.messages)}
    matched = list({each.message.id: each.message for each in job.passages}.values())
    yield from (("Match", message) for message in matched[:1])
    yield "Closing", next((turn for turn in reversed(turns) if turn.role == "assistant"), turns[-1])
    yield "Opening", prompts[0]
    yield "Closing", turns[-1]
    for message in matched:
        yield "Match", message
        if message.role == "user":
            yield from (("Reply", turn) for turn in _reply(job.messages[places[message.id] + 1 :]))
    if not matched:
        for step in range(1, _WAYPOINTS + 1):
            yield "Later", prompts[step * (len(prompts) - 1) // _WAYPOINTS]


def _reply(following: Sequence[StoredMessage]) -> list[StoredMessage]:
    """The assistant's last words before the user spoke again; its first ones only announce the work."""
    last: list[StoredMessage] = []
    for message in following:
        if message.kind == "turn" and message.role == "user":
            break
        if message.kind == "turn" and message.text.strip():
            last = [message]
    return last


def _distinct(candidates: Iterator[_Pick]) -> list[_Pick]:
    picks: dict[str, _Pick] = {}
    for label, message in candidates:
        picks.setdefault(message.text, (label, message))
        if len(picks) == _MOST_QUOTED:
            break
    return list(picks.values())


def _heading(label: str, message: StoredMessage) -> str:
    return f"{label} [#{message.id}] {speaker(message)}: "


def _least_room(picks: list[_Pick]) -> int:
    return sum(len(_heading(*pick)) + min(len(pick[1].text), _SHORTEST_QUOTE) + 1 for pick in picks)

"""Checking a model's text against the transcript that it was given."""

import re
from collections.abc import Iterator, Set

from msgspec import Struct

from session_recall.summary.jobs import Job
from session_recall.summary.transcript import day

_MOST_UNVERIFIED = 12
_LONGEST_UNVERIFIED = 120

_NOT_COVERED = re.compile(r"[\s*_`#>]*(?:Outcome\W+)?NOT(?:\\?_| )COVERED\b[\s*_`:.,—–-]*")
_CODE = r"```[^\n`]*\n(?P<block>(?s:.*?))```|`(?P<span>[^`\n]+)`"
# Models also write [#1, #2], [#1-#3], [ #1 ] and [#1, user], in other brackets or with backticks.
_IDS = r"\d{1,18}(?:(?:[\s,;，、‑–-]|and|to)+#?\d{1,18})*"
_BRACKETED = rf"(?:\\?\[|【)\s*#{_IDS}(?:,? (?:user|assistant|tool))?\s*(?:\\?\]|】)"
_CITATION = re.compile(rf"(?P<space> ?)(?P<tick>`?)(?P<ids>(?:{_BRACKETED})+)(?P=tick)|{_CODE}")
# (#12) may be a pull request and [12] an index, so they count only in a text with no other citation.
_LOOSE_CITATION = re.compile(rf"(?<!\w)(?:\((?=#)|\[)#?(?P<ids>{_IDS})[)\]]|{_CODE}")
_QUOTE = re.compile(
    rf"""{_CODE}
    | \[\#\d+\] | ^[ \t]*\d+[.)][ ]
    | (?<!\w)["“](?P<words>[^"“”`\n]{{4,}})["”]
    | (?<![\w/.~-])(?P<literal>
        https?://[^\s<>()\[\]"`]+ | [A-Za-z]:\\[\w.\\-]+ | (?:~|\.\.?)?(?:/[\w.@-]+)+
        | (?:[\w.-]+/)*(?=[\w-]*[A-Za-z])[\w-]{{2,}}+(?:\.[a-z][a-z0-9]+)+\b
    )
    | (?<![\w.])v?(?P<number>\d+(?:[.,:-]\d+)+|\d\d+)
    """,
    re.VERBOSE | re.MULTILINE | re.ASCII,
)


class Checked(Struct, frozen=True):
    text: str
    citations: list[int]
    invented: int
    unverified: list[str]
    off_topic: bool


def check(text: str, job: Job, sent: Set[int]) -> Checked:
    """Drop citations of messages that were not sent, and list the quotations that the transcript lacks."""
    verdict = _NOT_COVERED.match(text)
    if verdict:
        text = text[verdict.end() :]
    text, cited = _with_usual_citations(text, sent), list[int]()

    def tidy(found: re.Match[str]) -> str:
        if not found["ids"]:
            return found[0]
        ids = _ids(found)
        cited.extend(ids)
        valid = "".join(f"[#{number}]" for number in dict.fromkeys(ids) if number in sent)
        return valid and found["space"] + valid

    text = _CITATION.sub(tidy, text).strip()
    citations = [number for number in dict.fromkeys(cited) if number in sent]
    # To say that the topic is absent, the model has to name it.
    unverified = _unverified(text, job, also_known=job.query if verdict else "")
    if verdict:
        text = f"Does not cover the topic. {text}".strip()
    return Checked(text, citations, len(set(cited) - sent), unverified, bool(verdict))


def cites(text: str, sent: Set[int]) -> bool:
    """Return whether the text cites any of these messages."""
    return any(
        not sent.isdisjoint(_ids(found)) for found in _CITATION.finditer(_with_usual_citations(text, sent))
    )


def _ids(found: re.Match[str]) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", found["ids"] or "")]


def _with_usual_citations(text: str, sent: Set[int]) -> str:
    if any(map(_ids, _CITATION.finditer(text))):
        return text
    return _LOOSE_CITATION.sub(
        lambda found: f"[#{found['ids']}]" if found["ids"] and set(_ids(found)) <= sent else found[0], text
    )


def _unverified(text: str, job: Job, also_known: str) -> list[str]:
    quotes = dict(_quotes(text))
    if not quotes:
        return []
    days = {day(message) for message in job.messages}
    tools = {message.tool for message in job.messages if message.tool}
    known = _plain(" ".join([job.title, also_known, *days, *tools, *(m.text for m in job.messages)]))
    lowered = known.lower() if "words" in quotes.values() else ""
    missing = [
        quote[:_LONGEST_UNVERIFIED]
        for quote, kind in quotes.items()
        if not (_holds(lowered, quote.lower()) if kind == "words" else _holds(known, quote))
    ]
    return missing[:_MOST_UNVERIFIED]


def _quotes(text: str) -> Iterator[tuple[str, str]]:
    for found in _QUOTE.finditer(text):
        if kind := found.lastgroup:
            for line in found[kind].splitlines():
                quote = line.strip().removeprefix("$ ")
                yield quote if kind in ("block", "span") else quote.rstrip(".,;:!?*"), kind


def _plain(text: str) -> str:
    """Without what differs between faithful copies: spacing, JSON's escapes, thousands separators."""
    text = re.sub(r"\\+[nt]", " ", text).replace("\\", "")
    return " ".join(re.sub(r",(?<=\d,)(?=\d{3}(?!\d))", "", text).split())


def _holds(known: str, quote: str) -> bool:
    """Whether each stretch between ellipses occurs whole: port 80 is not found in port 8080."""
    for stretch in filter(None, map(str.strip, re.split(r"…|\.\.\.", _plain(quote)))):
        literal = re.escape(stretch)
        # The look-behind comes second, so that the search can skip ahead to the literal.
        if not re.search(rf"{literal}(?<!{_run(stretch[0])}{literal})(?!{_run(stretch[-1])})", known):
            return False
    return True


def _run(edge: str) -> str:
    """What would carry on a quotation that begins or ends in this character."""
    if edge.isdigit():
        return "[0-9]"
    return "[A-Za-z]" if edge.isascii() and edge.isalpha() else r"[^\s\S]"

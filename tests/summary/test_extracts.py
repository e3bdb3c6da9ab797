import re

from hypothesis import given
from hypothesis import strategies as st

from session_recall.model.passage import Passage
from session_recall.summary import extract
from session_recall.summary.trimming import trimmed
from summary_kit import chatter, job


def test_an_extract_has_the_opening_the_match_its_answer_and_the_outcome():
    rows = [
        ("summary", "Earlier, things happened."),
        *("Ship the release.", "On it.", "Why does docker fail?", "Let me look."),
        *(("result", "no space left"), "And?", "The disk was full.", "Go on.", "Released."),
        ("result", "exit 0"),
    ]
    recap = extract(job(*rows, matches=[7, 6]), "no LLM")
    assert recap.text.splitlines() == [
        "Opening [#2] user: Ship the release.",
        "Match [#6] Bash result: no space left",
        "Match [#7] user: And?",
        "Reply [#8] assistant: The disk was full.",
        "Closing [#10] assistant: Released.",
    ]
    assert (recap.kind, recap.citations, recap.reason) == ("extract", [2, 6, 7, 8, 10], "no LLM")


def test_a_bare_command_neither_opens_nor_closes_an_extract():
    recap = extract(
        job("/clear", "Cleared.", "Ship the release.", "Released.", "/exit", matches=[]), "no LLM"
    )
    assert recap.text.splitlines() == [
        "Opening [#3] user: Ship the release.",
        "Closing [#4] assistant: Released.",
    ]


def test_an_unanswered_last_request_is_shown():
    assert extract(job("Build.", "Built.", "Now undo it.", matches=[]), "").citations == [1, 2, 3]


def test_without_a_query_the_extract_spans_the_conversation():
    assert extract(job(*chatter(40_000), query="", matches=[]), "").citations == [1, 25, 49, 73, 99, 100]


def test_the_passage_is_where_the_terms_meet():
    filler = " ".join(chatter(20_000))
    text = f"Docker. {filler} Docker lacked inodes, so we pruned. {filler}"
    recap = extract(job("Hi.", text, "Bye.", matches=[2], terms=["docker", "inodes"], max_chars=300), "")
    assert "Docker lacked inodes, so we pruned." in recap.text


texts = st.builds(str.__mul__, st.text("ab 数İ(", min_size=1, max_size=12), st.integers(1, 200))


@given(st.lists(texts, min_size=1, max_size=12), st.lists(st.integers(1, 14)), st.integers(0, 3_000))
def test_an_extract_fits_and_is_verbatim(turns, matches, max_chars):
    recap = extract(job(*turns, matches=matches, terms=["ab", "(", ""], max_chars=max_chars), "")
    assert len(recap.text) <= max_chars
    quoted = re.findall(r"\[#(\d+)\] \w+: (.*)", recap.text)
    assert [int(number) for number, _ in quoted] == recap.citations
    assert all(
        piece.strip() in turns[int(number) - 1] for number, text in quoted for piece in text.split("…")
    )


@given(texts, texts, st.integers(20, 300))
def test_trimmed_text_holds_its_passage(before, after, room):
    (message,) = job(f"{before} Needle {after}").messages
    found = trimmed(message.text, room, [Passage(message, len(before) + 1, len(before) + 8)])
    assert "Needle" in found
    assert len(found) <= room

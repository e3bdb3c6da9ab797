"""The work record on the page: cards, timelines, and what a search knows of commits and errors."""

import html
import re
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from session_recall.config import Selection
from session_recall.model.transcript import Message
from session_recall.services.page.activity import chart
from web_kit import coding_history, long_session, session, visiting, words


@pytest.fixture
async def http(tmp_path):
    async with visiting(tmp_path, coding_history()) as http:
        yield http


async def reader(http, address):
    response = await http.get(address.replace("/", "/parts/reader", 1))
    assert response.status_code == 200
    return response.text


def address(page, text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{re.escape(text)}', page)[1])


def events(page):
    return [words(each) for each in re.findall(r'<a class="what".*?</a>', page, re.DOTALL)]


def turns(page):
    return [words(each) for each in re.findall(r'<div class="text".*?</div>', page, re.DOTALL)]


async def test_a_conversation_opens_under_its_card(http):
    card = words((await reader(http, "/?session=cents")).partition('id="card"')[2].partition("</dl>")[0])
    for fact in (
        "2 files · 1 commit · 1 pull request",
        "Outcome The pull request is open.",
        "Unfinished Edited after the last commit: NOTES.md",
        "Branch fix/cents",
        "billing/total.py",
        "4f2a9c1 Round half up",
        "Round totals #7",
    ):
        assert fact in card


async def test_a_cards_file_and_branch_lead_to_their_timelines(http):
    page = await reader(http, "/?session=cents")
    of_file = await reader(http, address(page, "billing/total.py"))
    assert "2 edits, in 2 sessions" in words(of_file)
    assert re.findall("Asked</b> (\\w+)", of_file) == ["Invoices", "Add"]
    assert events(await reader(http, address(page, "fix/cents"))) == [
        "Pull request https://git.example/a/b/pull/7 Round totals",
        "Commit 4f2a9c1 Round half up",
        "Prompt Commit that and open a pull request.",
        "Prompt Invoices are a cent short. Find out why.",
    ]


async def test_a_timeline_keeps_to_the_settings(tmp_path):
    async with visiting(tmp_path, coding_history()):
        pass
    async with visiting(tmp_path, None, exclude=Selection(projects=("shop",))) as http:
        page = await reader(http, "/?view=timeline")
        assert "1 prompt, in 1 session" in words(page) and "fix/cents" not in page
        assert (await http.get("/brief?session=cents")).status_code == 400


async def test_transcript_text_stays_text_in_the_record(http):
    for each in ("/?view=timeline", "/?view=timeline&q=draft", "/?session=blog"):
        page = await reader(http, each)
        assert "window.pwned" in page and "<script" not in page and "<img" not in page


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("file=nowhere.py", "No edit of this file is on record"),
        ("skip=9999", "The timeline ends before this page"),
        ("q=???", "Type a word to search for"),
        ("after=2199-01-01", "Nothing is on record within these filters"),
    ],
)
async def test_an_empty_timeline_says_why(http, query, note):
    assert note in words((await http.get(f"/?view=timeline&{query}")).text)


async def test_the_switch_leaves_only_prompts_and_closing_answers(http):
    assert turns(await reader(http, "/?session=cents&view=turns")) == [
        "Invoices are a cent short. Find out why.",
        "Totals are rounded now.",
        "Commit that and open a pull request.",
        "The pull request is open.",
    ]


async def test_prompts_and_answers_page_both_ways_through_a_continuation(tmp_path):
    sequel = session("sequel", *map(str, range(30)), parent_id="long", relation="continuation")
    async with visiting(tmp_path, [long_session(50), sequel]) as http:
        page = await reader(http, "/?session=long&view=turns")
        onward = turns(page)
        while "Later messages" in page:
            page = (await http.get(html.unescape(re.findall('data-part="(.*?)"', page)[-1]))).text
            onward += turns(page)
        page = await reader(http, "/?view=turns&m=" + re.findall(r'id="m(\d+)"', page)[-1])
        back = turns(page)
        while "Earlier messages" in page:
            page = (await http.get(html.unescape(re.search('data-part="(.*?)"', page)[1]))).text
            back = turns(page) + back
    assert onward == back and len(onward) == 80 and onward[50:] == list(map(str, range(30)))


async def test_the_brief_is_the_tools(http):
    reply = await http.recall.search(session_id="cents", view="brief")
    assert (await http.get("/brief?session=cents")).text == reply.windows[0].brief
    assert (await http.get("/brief")).status_code == 400


async def test_a_result_shows_who_made_a_commit_and_how_an_error_was_resolved(http):
    made = words((await http.get("/parts/list?q=4f2a9c1")).text)
    assert "Commit 4f2a9c1 Round half up Asked Commit that" in made
    met = words((await http.get("/parts/list?q=AssertionError+subtotal&tools=1")).text)
    assert "Resolved The total is floored where it should be rounded. Edited total.py. Then it passed." in met


@pytest.mark.parametrize(
    ("typed", "is_found"),
    [("FAILED test_total: AssertionError in subtotal", True), ("AssertionError subtotal", False)],
)
async def test_an_error_but_not_plain_words_is_sought_in_tool_calls_unasked(http, typed, is_found):
    listed = words((await http.get("/parts/list", params={"q": typed})).text)
    assert ("Resolved The total is floored" in listed) is is_found
    assert ("Search them too" in listed) is not is_found


async def test_results_are_paired_by_their_calls_ids_and_marked_as_their_program_did(tmp_path):
    rows = [
        Message("tool", "slow", kind="call", tool="Bash", call_id="1"),
        Message("tool", "quick", kind="call", tool="Bash", call_id="2"),
        Message("tool", "quick: no", kind="result", tool="Bash", call_id="2", failed=True),
        Message("tool", "slow: yes", kind="result", tool="Bash", call_id="1"),
    ]
    async with visiting(tmp_path, [session("a", "Go.", *rows)]) as http:
        page = await reader(http, "/?session=a")
    assert turns(page) == ["Go.", "slow", "slow: yes", "quick", "quick: no"]
    assert re.findall('class="name">(Bash.*?)<', page) == ["Bash", "Bash result", "Bash", "Bash failed"]


@given(st.dictionaries(st.dates(date(2020, 1, 1), date(2026, 1, 1)), st.integers(1, 9), min_size=1))
def test_picking_bars_reaches_a_single_day_and_no_chart_loses_an_event(by_day):
    drawn, total = chart(by_day, None, None), sum(by_day.values())
    assert sum(bar.count for bar in drawn.bars) == total
    for _ in ("year", "month", "week", "day"):
        assert len(drawn.bars) <= 32
        picked = next(bar for bar in drawn.bars if bar.count and (bar.is_chosen or not chosen(drawn)))
        drawn = chart(by_day, picked.start, picked.end - timedelta(days=1))
        assert sum(bar.count for bar in chosen(drawn) or drawn.bars) == picked.count
    assert [bar.start for bar in chosen(drawn)] == [min(by_day)]


def chosen(drawn):
    return [bar for bar in drawn.bars if bar.is_chosen]

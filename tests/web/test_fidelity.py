"""The page shows every character, and finds what is on it."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from session_recall.model.transcript import Message
from session_recall.web import display, markup, tool_runs
from web_kit import history, session, visiting, words

CODE = [
    "rm -rf build/*/cache/*",
    r"C:\Users\me\.ssh",
    r"^\d+\.\*(a|b)*\[x\]$",
    "call f(**kwargs) and then g(x)**2",
    "2*3*4 &amp; more",
    "def f():\n    return 1",
    "| a | b |\n|---|---|\n| `x | y` | z |",
]


def call(tool, text):
    return Message("tool", text, kind="call", tool=tool)


def result(tool, text):
    return Message("tool", text, kind="result", tool=tool)


def link(page, label):
    return html.unescape(re.search(f'href="([^"]*)"[^>]*{label}', page)[1])


@given(st.text() | st.lists(st.sampled_from([*CODE, *"*_`|\\<>&#\n\t "])).map("".join))
def test_typed_text_loses_no_character(text):
    assert markup.visible(markup.typed(text)) == text


@pytest.mark.parametrize("text", CODE)
def test_an_assistants_code_outside_a_fence_keeps_its_characters(text):
    assert markup.visible(markup.markdown(text)).strip() == text


def test_emphasis_and_tables_that_are_meant_still_work():
    rendered = markup.markdown("A **big** (*small*) 这是**重要**的 ***both***.\n\n| a |\n|---|\n| `b` |")
    assert "*" not in rendered
    assert [rendered.count(tag) for tag in ("<strong>", "<em>", "<table>")] == [3, 2, 1]


async def test_a_prompt_and_its_snippet_are_as_typed(tmp_path):
    async with visiting(
        tmp_path, [session("a", "Why does `f(**kwargs)` drop **all** of them?", "No.")]
    ) as http:
        for address in ("/parts/list?q=kwargs", "/parts/reader?session=a"):
            assert "`f(**kwargs)` drop **all** of them?" in words((await http.get(address)).text)


@pytest.mark.parametrize(
    ("text", "total"),
    [("null", 3), ("=>", 2), ("ULLAB", 1), ("is null here", 1), ("](", 1), ("forked", 1), ("needle", 2)],
)
async def test_find_visits_each_occurrence_once_and_marks_it(tmp_path, text, total):
    opening = ["Forked from: x => y => z", "It is **null** here, see [this](a.md)."]
    long = result("Bash", "needle " + "filler " * 30_000 + "needle")
    sessions = [
        session("parent", *opening),
        session(
            "fork", *opening, call("Bash", "grep nullable null"), long, parent_id="parent", relation="branch"
        ),
    ]
    async with visiting(tmp_path, sessions) as http:
        page = (await http.get("/parts/reader", params={"session": "fork", "text": text})).text
        for number in [*range(1, total + 1), 1]:
            assert f"↓ {number} of {total} " in words(page)
            focused = re.search(r'class="message [^"]*focus.*?class="text"(.*?)</div>', page, re.DOTALL)[1]
            marked = "".join(re.findall('<mark class="best">(.*?)</mark>', focused))
            assert words(marked).lower() == text.lower()
            page = (
                await http.get(link(page, 'aria-label="Next match"').replace("/?", "/parts/reader?"))
            ).text


@pytest.mark.parametrize("form", ["(#{0})", "#{0},", "`#{0}`", "[#{0}, #{1}]", "[#{0}][#{1}]", "#{0}↵#{1}"])
async def test_citations_as_people_paste_them_name_their_messages(tmp_path, form):
    async with visiting(tmp_path, [session("a", "First.", "Second.")]) as http:
        ids = re.findall(r'id="m(\d+)"', (await http.get("/?session=a")).text)
        listed = (await http.get("/parts/list", params={"q": form.format(*ids)})).text
    assert re.findall(r"Message #(\d+)", listed) == ids[: form.count("#")]


@pytest.mark.parametrize(("query", "found"), [('"0a1b2c-x"', "x"), ("0A1B2C-Y", "y"), ("0a1b2c", "xy")])
async def test_a_session_id_in_quotes_in_capitals_or_shared(tmp_path, query, found):
    async with visiting(tmp_path, [session(f"0a1b2c-{end}", f"Ask {end}.", "Yes.") for end in "xy"]) as http:
        listed = (await http.get("/parts/list", params={"q": query})).text
    assert "".join(re.findall(r"Session 0a1b2c-(\w)", listed)) == found


async def test_a_corrected_word_can_be_searched_as_typed(tmp_path):
    async with visiting(tmp_path, [session("a", "Split the string.", "The string is split.")]) as http:
        page = (await http.get("/?q=spring")).text
        assert 'class="item"' not in page and "No conversation has “spring”" in words(page)
        assert "Nothing matches" in (await http.get(link(page, ">Search as typed"))).text
        assert "The string is split" in words((await http.get(link(page, ">string<"))).text)
        page = (await http.get("/?q=split+spring")).text
        assert 'class="item"' in page and "which is a guess" in page


@pytest.mark.parametrize("typed", ["shop.retryBudget", "retryBudget=3", "src/store/migr"])
async def test_corrected_code_can_be_searched_as_typed(tmp_path, typed):
    chat = session("a", "Call retryBudget in src/store/migrations.", "Done.")
    async with visiting(tmp_path, [chat]) as http:
        page = (await http.get("/", params={"q": typed})).text
        assert f"No conversation has “{typed}”" in words(page)
        assert "Nothing matches" in (await http.get(link(page, ">Search as typed"))).text


async def test_a_row_with_an_idle_title_says_what_it_is_about(tmp_path):
    async with visiting(
        tmp_path, [session("a", "ls", "a.py", "Now move the invoices to the new ledger.")]
    ) as http:
        assert "Now move the invoices" in (await http.get("/parts/list")).text


def test_a_project_called_by_a_number_gets_its_parents_name():
    assert list(display.folder_names(["/a/pulls/456", "/a/shop"]).values()) == ["pulls/456", "shop"]


async def test_results_stand_under_their_calls_with_failures_and_subagents_marked(tmp_path):
    rows = [call("Bash", "make"), call("Task", "prompt: Audit the timers."), result("Task", "Two leak.")]
    sessions = [
        session("a", "Go.", *rows, result("Bash", "Exit code 2")),
        session("helper", "Audit the timers.", "Two leak.", parent_id="a", relation="subagent"),
    ]
    async with visiting(tmp_path, sessions) as http:
        page = (await http.get("/parts/reader?session=a")).text
    assert re.findall('class="name">(.*?)<', page)[-4:] == ["Bash", "Bash failed", "Task", "Task result"]
    assert link(page, ">Open the subagent") == "/?session=helper"


def test_an_edit_is_shown_as_a_diff():
    edit = "file_path: a.py\nold_string: if x:\n    one()\nnew_string: if x:\n    two()\nreplace_all: false"
    assert tool_runs.as_diff(edit) == "file_path: a.py\n if x:\n-    one()\n+    two()\nreplace_all: false"
    assert tool_runs.as_diff("old_string: one()") == "-one()"
    assert tool_runs.as_diff(f"{edit}\n{edit}") is tool_runs.as_diff("command: ls") is None


async def test_the_resume_command_is_that_of_the_latest_part(tmp_path):
    sessions = [
        session("a", "One.", "Yes.", resume="resume a"),
        session("b", "Two.", "Yes.", days_ago=9, parent_id="a", relation="continuation", resume="resume b"),
    ]
    async with visiting(tmp_path, sessions) as http:
        assert 'data-copy="resume b"' in (await http.get("/?session=a")).text


@pytest.mark.parametrize("reply", ["Here:\n```py\nx = 1", "~~~~\n```\nx", "```\nx\n```", "- a\n  ```\n  x"])
async def test_an_export_keeps_later_turns_out_of_an_open_fence(tmp_path, reply):
    async with visiting(tmp_path, [session("a", "Write.", reply, "Go on.")]) as http:
        exported = MarkdownIt().render((await http.get("/export?session=a")).text)
    assert "<p>Go on.</p>" in exported


async def test_a_wrong_address_is_explained_with_a_way_home(tmp_path):
    async with visiting(tmp_path, history()[:1]) as http:
        for address, saying in {
            "/nope": "There is no page at this address.",
            "/?m=abc": "“m” has to be a whole number",
            "/?offset=9999": "The list ends before this page.",
        }.items():
            page = (await http.get(address)).text
            assert saying in page and 'href="/"' in page
        assert (await http.get("/sign-in?next=//elsewhere")).headers["location"] == "/"

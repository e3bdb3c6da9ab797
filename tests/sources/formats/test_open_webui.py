import html
import json

from source_fixtures import FILE, NOISE, OUTPUT, read, said
from writers.open_webui import export, turn


def test_an_edited_first_prompt_and_a_regenerated_reply_are_withdrawn(home):
    turns = {
        "typo": turn(None, "user", "wy?"),
        "u": turn(None, "user", "why?"),
        "kept": turn("u", "assistant", "The index."),
        "again": turn("u", "assistant", "No idea."),
    }
    (session,) = read(export(home, turns, "kept"))
    assert said(session) == ["why?", "The index."]
    assert [m.text for m in session.messages if m.undone] == ["wy?", "No idea."]


def test_replies_of_several_models_side_by_side_all_stay(home):
    turns = {
        "u": turn(None, "user", "why?"),
        "left": turn("u", "assistant", "The index.", modelIdx=0),
        "right": turn("u", "assistant", "The cache.", modelIdx=1),
    }
    assert said(read(export(home, turns, "left"))[0]) == ["why?", "The index.", "The cache."]


def test_a_timer_does_not_speak_for_the_user(home):
    turns = {"u": turn(None, "user", NOISE, meta={"internal": True}), "a": turn("u", "assistant", "Time.")}
    assert said(read(export(home, turns, "a"))[0]) == ["Time."]


def test_reasoning_and_calls_are_taken_out_of_the_html_of_earlier_releases(home):
    arguments, result = (html.escape(json.dumps(value)) for value in (json.dumps({"path": FILE}), OUTPUT))
    content = (
        f'<details type="reasoning" done="true">\n<summary>Thought</summary>\n> {NOISE}\n</details>\nLooking.'
        f'<details type="tool_calls" name="view" arguments="{arguments}" result="{result}">\n</details>\n'
        "Use <details>this</details>."
    )
    (session,) = read(export(home, {"a": turn(None, "assistant", content)}, "a"))
    texts = ["Looking.", f"path: {FILE}", OUTPUT, "Use <details>this</details>."]
    assert [m.text for m in session.messages] == texts
    assert (session.messages[1].files, session.messages[2].tool) == ((FILE,), "view")

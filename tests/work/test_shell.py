"""What an agent does through its shell counts as it would through a tool for the purpose."""

import json

import pytest

from session_recall.model.passage import Genre
from session_recall.stores.passages.records import RECORD
from session_recall.work import reading, tools
from session_recall.work.documents import label_of
from source_fixtures import ID, START, append, codex_line, codex_message, write_lines
from work_kit import Work, search, synced

PATCH = """*** Begin Patch
*** Update File: {path}
@@
-echo 'nothing yet'
+func retryBudget() int {{
+\tlogLine("it's the walrus")
+git commit -m "Initial commit"
*** End Patch"""


class Codex:
    def __init__(self, home):
        self.calls = 0
        opening = codex_line("session_meta", {"id": ID, "cwd": "/w", "source": "cli"})
        self.path = write_lines(
            home / f".codex/sessions/2026/03/02/rollout-2026-03-02T10-00-00-{ID}.jsonl", [opening]
        )
        self.add(codex_message("user", "Cap the attempts."))

    def add(self, item):
        append(self.path, codex_line("response_item", item, START + self.calls))
        return self

    def call(self, name, arguments):
        self.calls += 1
        if isinstance(arguments, str):
            return self.add(
                {"type": "custom_tool_call", "name": name, "input": arguments, "call_id": f"c{self.calls}"}
            )
        return self.add(
            {
                "type": "function_call",
                "name": name,
                "arguments": json.dumps(arguments),
                "call_id": f"c{self.calls}",
            }
        )

    def result(self, output):
        return self.add({"type": "function_call_output", "output": output, "call_id": f"c{self.calls}"})

    def run(self, command, output="", code=0, **arguments):
        return self.call("exec_command", {"cmd": command, **arguments}).result(headed(output, code))

    def answer(self):
        return self.add(codex_message("assistant", "That is done."))


def headed(output, code=0):
    status = f"Wall time: 0.2 seconds\nProcess exited with code {code}"
    return f"Chunk ID: 4e1f\n{status}\nOriginal token count: 9\nOutput:\n{output}"


def wrapped(output, code=0):
    return json.dumps({"output": output, "metadata": {"exit_code": code}})


def genres_of_tools(archive):
    ((outline,),) = archive.rows("SELECT passages FROM outlines")
    return [Genre(each[-1]) for each in RECORD.iter_unpack(outline) if each[-1] != Genre.TURN]


def kinds(archive):
    return [
        kind
        for (kind,) in archive.rows(
            "SELECT kind FROM events WHERE kind NOT IN ('prompt', 'answer') ORDER BY position"
        )
    ]


PATCHING = {
    "words": lambda patch: ("shell", {"command": ["apply_patch", patch], "workdir": "/w"}),
    "here document": lambda patch: (
        "shell",
        {"command": ["bash", "-lc", f"apply_patch <<'EOF'\n{patch}\nEOF\n"]},
    ),
    "after cd": lambda patch: ("exec_command", {"cmd": f"cd /w && apply_patch <<'PATCH'\n{patch}\nPATCH"}),
    "script": lambda patch: (
        "exec",
        f"const patch = {json.dumps(patch)};\ntext(await tools.apply_patch(patch));",
    ),
}


@pytest.mark.parametrize("form", PATCHING.values(), ids=PATCHING)
def test_a_patch_is_an_edit_and_what_it_adds_was_not_run(home, form):
    Codex(home).call(*form(PATCH.format(path="net.go"))).result(wrapped("Success.")).answer()
    archive = synced()
    assert (kinds(archive), genres_of_tools(archive)) == (["edit"], [Genre.FILE] * 2)
    assert archive.search("why did we add retryBudget?").results[0].event.path == "net.go"
    assert "it's the walrus" in archive.search(mode="timeline", file="net.go").events[0].text
    assert archive.search("logLine", role_filter="tool").retrieval.strength == "strong"
    archive.forget(ID)
    assert not archive.traces("logline")


@pytest.mark.parametrize("form", PATCHING.values(), ids=PATCHING)
def test_a_patch_of_prose_is_a_document_and_one_that_failed_is_no_event(home, form):
    codex = Codex(home).call(*form(PATCH.format(path="notes.md"))).result(wrapped("Success."))
    codex.call(*form(PATCH.format(path="net.go"))).result(wrapped("No such context.", 1)).answer()
    archive = synced()
    assert (kinds(archive), genres_of_tools(archive)[0]) == (["edit"], Genre.DOCUMENT)


def test_a_command_after_a_patch_still_counts(home):
    line = f"apply_patch <<'EOF'\n{PATCH.format(path='net.go')}\nEOF\ngit commit -am 'Cap the attempts'"
    Codex(home).run(line, "[main 1a2b3c4] Cap the attempts").answer()
    archive = synced()
    assert sorted(kinds(archive)) == ["command", "commit", "edit"]
    assert archive.rows("SELECT text FROM events WHERE kind = 'commit'") == [("Cap the attempts",)]


@pytest.mark.parametrize(
    ("call", "files"),
    [
        ("cmd: sed -n '1,260p' core/hub.go\nworkdir: /w/app", ["/w/app/core/hub.go"]),
        ("cmd: nl -ba 'my notes.txt' | sed -n '40,$p'", ["my notes.txt"]),
        (
            "command: zsh -lc 'cat a.py && echo --- && rg -n \"x|y\" b && head -n 20 ../c.py'",
            ["a.py", "../c.py"],
        ),
        ("command: cd /w/lib && cat a.py b.py 2>/dev/null || true", ["/w/lib/a.py", "/w/lib/b.py"]),
        ('await tools.exec_command({cmd:"cat a.py","workdir":"/w"})', ["/w/a.py"]),
        ("command: sed -i s/a/b/ a.py", []),
        ("command: sed -Ei.bak s/a/b/ a.py && cat a.py", []),
        ("command: cat a.py > b.py", []),
        ("command: cat <<EOF\nb.py\nEOF", []),
        ("command: cat a.json | jq .name", []),
        ("command: cat a.py | grep retry", []),
        ("command: make && cat a.py", []),
        ("command: cat $(ls) *.py", []),
        ("command: cat build.log", []),
        ("command: cat a.py\n# now test it\ngo test", []),
        ("command: cat src\\a.py", []),
        ("command: nl -b a a.py | sed -n -e 1,5p -e 9,12p", ["a.py"]),
        ("command: sed -n -e 1,5p -e 9,12p a.py", ["a.py"]),
        ("command: cat 'a.py", []),
    ],
)
def test_the_files_that_a_command_only_prints(call, files):
    assert reading.files_printed("shell", call) == files


def test_a_printed_file_is_a_file_that_was_read_even_if_its_text_comes_later(home):
    codex = Codex(home).call("exec_command", {"cmd": "sed -n '1,9p' hub.go", "workdir": "/w/core"})
    archive = synced()
    codex.result(headed('error "the walrus ended with exit status 2"')).answer()
    archive.sync()
    assert (genres_of_tools(archive), kinds(archive)) == ([Genre.FILE] * 2, ["command"])
    assert [each.session_id for each in archive.search(file="/w/core/hub.go").results] == [ID]
    assert not archive.search(mode="timeline", file="hub.go").events
    archive.check()


@pytest.mark.parametrize(
    ("line", "output", "code", "is_error"),
    [
        ("rg -n walrus src", "", 1, False),
        ("sed -n 1,2p a.go && git log | grep walrus", "package a", 1, False),
        ("rg -n walrus lost", "rg: lost: No such file or directory", 2, True),
        ("grep walrus lost 2>/dev/null", "", 2, True),
        ("go test ./... | grep walrus", "", 1, True),
        ("cat a | python parse.py | grep walrus", "KeyError: 'a'", 1, True),
        ("go vet ./...", "walrus is unused", 1, True),
        ("gh pr view 9 | grep walrus", "HTTP 401: Bad credentials", 1, True),
        ("cat a.json | jq .b | grep walrus", "jq: parse error", 1, True),
        ("grep -q walrus a && diff a b", "< one", 1, True),
        ("grep walrus a.go\n# now build it\ngo build", "undefined: walrus", 1, True),
        ("cat -A walrus.go | sed -n 7p", "error: unexpected argument '-A' found", 0, True),
        ("cat walrus.go", "cat: read error", 1, True),
    ],
)
def test_a_search_without_a_match_is_no_failure_but_any_other_trouble_is(home, line, output, code, is_error):
    Codex(home).run(line, output, code).answer()
    archive = synced()
    assert kinds(archive) == ["error" if is_error else "command"]
    assert (genres_of_tools(archive)[1] == Genre.FAILURE) == is_error
    passages = archive.search(line, role_filter="tool").results[0].passages
    assert next(bool(each.failed) for each in passages if line in each.text) == is_error


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (("shell", {"command": ["go", "vet"]}), wrapped("walrus is unused", 1)),
        (
            ("exec", 'await tools.exec_command({cmd:"go test"})'),
            "Script completed\nWall time 1 seconds\nOutput:\n\n--- FAIL: TestWalrus",
        ),
    ],
)
def test_a_failure_need_not_print_its_exit_code(home, call, result):
    Codex(home).call(*call).result(result).answer()
    assert genres_of_tools(synced()) == [Genre.COMMAND, Genre.FAILURE]


@pytest.mark.parametrize("query", ["walrus census", "countHerd"])
def test_an_output_is_quoted_without_its_heading_and_is_still_whole(home, query):
    printed = "walrus census: 412 " + "and more " * 15 + "so far"
    Codex(home).run("./countHerd", printed).answer()
    (output,) = [each for each in search(query).results[0].passages if "412" in each.text]
    assert (output.text, output.content_chars) == (printed, None)


@pytest.mark.parametrize(
    ("result", "printed"),
    [
        (headed("To example.org:a/b"), "To example.org:a/b"),
        (f"Command: sh -c 'a\nb'\n{headed('lost', 3)}", "Exit code 3\nlost"),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:", ""),
        ("Output: To example.org:a/b\nProcess Group PGID: 7", "To example.org:a/b\nProcess Group PGID: 7"),
        ("query: make\nresult: built", "built"),
        ("Exit code: 1\nthe rest", "Exit code: 1\nthe rest"),
    ],
)
def test_what_was_printed_keeps_only_a_bad_exit_code_of_its_wrapping(result, printed):
    assert tools.as_printed(result) == printed


@pytest.mark.parametrize("tool", ["invoke_agent", "spawn_agent", "task_v2"])
def test_each_agents_subagent_gives_a_report_unless_it_has_only_started(tool):
    assert label_of("result", tool, "The kiln is cold.") == "report"
    assert label_of("result", tool, '{"agent_id":"a1"}') is None


def test_a_to_do_list_that_names_a_function_does_not_hide_who_wrote_it(home):
    work = (
        Work(home, "s").ask("Cap the attempts.").use("TaskCreate", "Task #1: write retryBudget", subject="x")
    )
    work.use("Write", "Created.", file_path="/w/net.go", content="func retryBudget() int {}").answer("Done.")
    assert search("why did we add retryBudget?").results[0].event.kind == "edit"

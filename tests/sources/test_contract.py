"""What holds for every source."""

import json

import pytest
from msgspec.structs import replace

from session_recall.sources import SOURCES, Reading, candidates, is_candidate, recognise
from session_recall.sources.io.jsonfiles import Lines
from source_fixtures import EXCHANGES, FILE, IMAGE, NOISE, OUTPUT, START, WRITERS, following, read, said

every_source = pytest.mark.parametrize("name", WRITERS)
ADDED_BY_HAND = {"open-webui", "generic", "aider", "claude-ai", "chatgpt", "zip", "session-recall"}
RESUMED = ["claude-code", "claude-desktop", "codex", "copilot-cli", "pi", "openclaw-files", "generic"]
RESUMED += ["qwen", "antigravity", "kimi", "kimi-cli", "vibe", "kiro", "grok"]
DATABASES = {"goose", "zed", "crush", "kilo", "hermes", "cursor", "opencode", "openclaw"}
AGENTS = {"zip": "chatgpt", "session-recall": "codex", "cursor-transcripts": "cursor", "cline-tasks": "cline"}
AGENTS |= {"cursor-cli": "cursor", "kimi-cli": "kimi"}
WITHOUT_TIMES = {"aider", "continue", "cursor-cli", "cursor-transcripts", "vibe", "zed"}


def words(exchanges):
    return [text for exchange in exchanges for text in exchange]


def merged(held, new):
    """What the archive would hold after a pass that yielded `new`."""
    if not (held and new.appended):
        return new
    changed = {name: value for name in new.__struct_fields__ if (value := getattr(new, name)) is not None}
    return replace(held, **{**changed, "messages": held.messages + new.messages, "appended": False})


def test_every_source_has_a_fixture():
    assert WRITERS.keys() == SOURCES.keys()


@every_source
def test_it_is_recognised_by_content_and_found_by_name(name, home):
    path = WRITERS[name](home, EXCHANGES)
    assert recognise(path) is SOURCES[name]
    assert list(candidates(home)) == [path]
    assert is_candidate(path)
    roots = [(source, root) for source in SOURCES.values() for root in source.roots()]
    found = [(source.name, file) for source, root in roots for file in source.find(root)]
    owned = [
        (source.name, file) for source, root in roots for file in home.rglob("*") if source.owns(root, file)
    ]
    assert found == owned == ([] if name in ADDED_BY_HAND else [(name, path)])


@every_source
def test_no_file_with_companions_is_passed_over_by_its_name(name, home):
    source, path = SOURCES[name], WRITERS[name](home, EXCHANGES)
    for file in (path, path.with_stem("agent-a7")):
        assert source.accompanied in file.name or not source.companions(file)


@every_source
def test_it_yields_what_was_said_once_in_order_and_nothing_else(name, home):
    reading = Reading()
    (session,) = read(WRITERS[name](home, EXCHANGES), reading)
    exchange = [("user", "turn"), ("tool", "call"), ("tool", "result"), ("assistant", "turn")]
    if name == "cursor-transcripts":
        exchange.remove(("tool", "result"))
    assert [(m.role, m.kind) for m in session.messages] == exchange * len(EXCHANGES)
    assert said(session) == words(EXCHANGES)
    assert session.agent == AGENTS.get(name, name.removesuffix("-files"))
    assert NOISE not in repr(session)
    assert IMAGE[:20] not in repr(session)
    assert all(m.files == (FILE,) and m.tool for m in session.messages if m.kind == "call")
    assert all(m.text == OUTPUT and m.tool for m in session.messages if m.kind == "result")
    times = [m.at for m in session.messages if m.at]
    assert times == sorted(times)
    assert times[:1] == ([] if name in WITHOUT_TIMES else [START])
    assert not reading.skipped
    assert not reading.unknown


@every_source
def test_reading_again_gives_the_same_and_leaves_the_files_as_they_were(name, home):
    path = WRITERS[name](home, EXCHANGES)
    before = {file: file.read_bytes() for file in home.rglob("*") if file.is_file()}
    assert read(path) == read(path)
    assert {file: file.read_bytes() for file in home.rglob("*") if file.is_file()} == before


@every_source
@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("later", [EXCHANGES, [("start again", "Gladly."), *EXCHANGES], EXCHANGES[2:]])
def test_growth_and_rewrites_are_followed(name, quick, later, home):
    first = Reading()
    (held,) = read(WRITERS[name](home, EXCHANGES[:2]), first)
    path, second = WRITERS[name](home, later), following(first, [held], quick=quick)
    sessions = read(path, second)
    if quick and SOURCES[name].rewrites_in_place and not sessions:
        sessions = read(path, following(second, [held]))
    (new,) = sessions
    assert new.id == held.id
    assert said(merged(held, new)) == words(later)
    assert len(json.dumps(second.cursor)) < 600


@pytest.mark.parametrize("name", sorted(DATABASES))
def test_a_store_spares_the_sessions_that_did_not_change(name, home):
    path, first = WRITERS[name](home, EXCHANGES), Reading()
    sessions = read(path, first)
    second = following(first, sessions)
    assert read(path, second) == []
    assert second.present == {session.id for session in sessions}


@pytest.mark.parametrize("name", [*RESUMED, "gemini", "aider"])
@pytest.mark.parametrize("step", [7, 150, 1000])
def test_any_number_of_appends_give_what_one_read_gives(name, step, home):
    path = WRITERS[name](home, EXCHANGES)
    data, (whole,) = path.read_bytes(), read(path)
    path.write_bytes(b"")
    reading, held = Reading(), None
    for start in range(0, len(data), step):
        with path.open("ab") as file:
            file.write(data[start : start + step])
        reading = following(reading)
        for session in SOURCES[name].read(path, reading):
            held = merged(held, session)
        assert not reading.skipped or (name == "generic" and not held)
    assert held == whole


@pytest.mark.parametrize("name", RESUMED)
def test_an_append_parses_only_the_new_bytes(name, home, monkeypatch):
    many = [(f"question {n}", f"answer {n}") for n in range(200)]
    path, first = WRITERS[name](home, many), Reading()
    read(path, first)
    size = path.stat().st_size
    WRITERS[name](home, [*many, EXCHANGES[0]])
    passes, begin = [], Lines.__iter__
    monkeypatch.setattr(Lines, "__iter__", lambda lines: passes.append(lines) or begin(lines))
    second = following(first)
    (session,) = SOURCES[name].read(path, second)
    assert (session.appended, second.resumed, said(session)) == (True, True, list(EXCHANGES[0]))
    assert sum(lines.offset for lines in passes) == path.stat().st_size - size


SAVED_AS = {
    "with a byte order mark": lambda data: b"\xef\xbb\xbf" + data,
    "with CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "with blank lines around": lambda data: b"\n\n" + data + b"\n \n",
    "without the last newline": lambda data: data.rstrip(b"\n"),
}


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - DATABASES - {"zip", "cursor-cli"}))
@pytest.mark.parametrize("variant", [*SAVED_AS, "pretty-printed"])
def test_a_file_as_people_save_it_reads_the_same(name, variant, home):
    path = WRITERS[name](home, EXCHANGES)
    clean, data = read(path), path.read_bytes()
    if variant in SAVED_AS:
        path.write_bytes(SAVED_AS[variant](data))
    elif name == "aider":
        path.write_bytes(data.replace(b"  \n", b"\n"))
    else:
        path.write_text("\n".join(json.dumps(json.loads(line), indent=2) for line in data.splitlines()))
    reading = Reading()
    assert read(path, reading) == clean
    assert not reading.skipped


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"aider"}))
def test_a_lone_surrogate_does_not_cost_its_message(name, home):
    (session,) = read(WRITERS[name](home, [("cut \ud83d off", "Fine.")]))
    assert said(session) == ["cut \ud83d off", "Fine."]


@pytest.mark.parametrize("name", [*RESUMED, "gemini", "vscode", "cursor-transcripts"])
@pytest.mark.parametrize(
    "bad", [b'{"type": "us', b"[" * 100_000, b'{"a": "\xff"', b"\0\0\0", b"17"], ids=range(5)
)
def test_a_bad_line_is_counted_and_the_rest_is_read(name, bad, home):
    path, reading = WRITERS[name](home, EXCHANGES), Reading()
    clean, lines = read(path), path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join([*lines[:3], bad, *lines[3:]]))
    assert read(path, reading) == clean
    assert reading.skipped.total() == 1

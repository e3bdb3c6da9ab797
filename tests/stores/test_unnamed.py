"""A conversation without an id is known by its messages, also if format 1 stored or forgot it."""

import shutil
import time

import pytest

from archive_kit import Archive, write_aider, write_unnamed
from platforms import windows_lacks
from release_kit import Release
from source_fixtures import START, append, write, write_lines

BREAD = ["hello", "How can I help?", "How do I keep a starter?", "Feed the sourdough twice a day."]
POOL = ["hello", "How can I help?", "Why does the pool leak?", "Nothing calls closeIdle, ever."]
TAXES = ["When are my quarterly taxes due?", "On the fifteenth of April."]
PRIVATE = ["My diagnosis is pneumonoconiosis, what now?", "See a pulmonologist."]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"))


@pytest.fixture
def chats(home):
    return home / "chats"


@pytest.fixture
def archive(chats):
    return Archive().configure(discover=False, paths=[str(chats)])


@pytest.fixture(params=["format 1", "format 2"])
def first_sync(request, archive):
    def sync(forget=()):
        archive.sync()
        for text in forget:
            archive.forget(archive.holder(text))

    if request.param == "format 2":
        return sync
    release = request.getfixturevalue("release")
    return lambda forget=(): release.sync(archive, forget=forget)


def stored(archive):
    archive.sync()
    archive.check()
    return sorted(archive.texts().values())


def loose(texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def test_a_file_that_is_overwritten_keeps_the_earlier_conversations(archive, chats, first_sync):
    write_unnamed(chats / "log.jsonl", BREAD, PRIVATE)
    first_sync()
    before = archive.identities()
    write_unnamed(chats / "log.jsonl", POOL, TAXES)
    assert stored(archive) == sorted([BREAD, PRIVATE, POOL, TAXES])
    assert archive.identities() > before
    assert archive.gone() == {name for _, name in before}


@pytest.mark.parametrize("name", ["log.jsonl", "other.jsonl"])
@pytest.mark.parametrize("opening", [0, 2])
def test_chats_from_one_template_are_neither_merged_nor_replaced(archive, chats, name, opening):
    frame = ["You are my translator. Ready?", "Yes, ready.", "thanks", "You are welcome!", "bye", "Goodbye."]
    first, second = ([*frame[:opening], *middle, *frame[opening:]] for middle in (TAXES, PRIVATE))
    write_unnamed(chats / "log.jsonl", first)
    archive.sync()
    write_unnamed(chats / name, second)
    assert stored(archive) == sorted([first, second])


def test_moving_reordering_and_growing_change_no_id(archive, chats, first_sync):
    path = write_unnamed(chats / "log.jsonl", BREAD, POOL, TAXES, TAXES)
    first_sync()
    before = archive.identities()
    path.unlink()
    write_unnamed(chats / "old/other.jsonl", TAXES, PRIVATE, [*POOL, "thanks"], BREAD, TAXES)
    assert stored(archive) == sorted([BREAD, [*POOL, "thanks"], TAXES, TAXES, PRIVATE])
    assert archive.identities() > before
    assert archive.gone() == set()


@pytest.mark.parametrize("name", ["log.jsonl", "moved/renamed.jsonl"])
def test_a_forgotten_one_stays_out_when_its_file_moves_or_gains_a_line(archive, chats, first_sync, name):
    path = write_unnamed(chats / "log.jsonl", PRIVATE, BREAD)
    first_sync(forget=PRIVATE[:1])
    path.unlink()
    write_unnamed(chats / name, TAXES, [*PRIVATE, "and then?", "Rest."], BREAD, PRIVATE)
    assert stored(archive) == sorted([BREAD, TAXES])
    assert archive.traces("pneumonoconiosis") == []


@pytest.mark.parametrize("forgotten", [True, False])
def test_a_file_of_single_messages_may_move_and_gain_a_first_one(archive, chats, first_sync, forgotten):
    write_unnamed(chats / "other.jsonl", TAXES)
    path = write_lines(chats / "chat.jsonl", loose(PRIVATE))
    first_sync(forget=PRIVATE[:forgotten])
    before = archive.identities()
    path.unlink()
    write_lines(chats / "moved.jsonl", loose(["hi"]) + loose(PRIVATE))
    assert stored(archive) == sorted([TAXES] if forgotten else [TAXES, ["hi", *PRIVATE]])
    assert archive.identities() >= before


def test_forgetting_one_keeps_out_no_other_that_begins_alike(archive, chats, first_sync):
    write_unnamed(chats / "log.jsonl", BREAD)
    first_sync(forget=BREAD[2:3])
    write_unnamed(chats / "log.jsonl", TAXES, POOL)
    assert stored(archive) == sorted([TAXES, POOL])


def test_renaming_a_project_doubles_no_aider_chat_and_brings_none_back(archive, chats, first_sync):
    write_aider(chats / "shop", {START: BREAD, START + 70: PRIVATE, START + 140: TAXES})
    first_sync(forget=PRIVATE[:1])
    before = archive.identities()
    (chats / "shop").rename(chats / "store")
    assert stored(archive) == sorted([BREAD, TAXES])
    assert (archive.identities(), archive.gone()) == (before, set())
    assert archive.rows("SELECT DISTINCT project FROM sessions") == [(str(chats / "store"),)]


@windows_lacks("a way to change one process's time zone")
def test_an_aider_chat_is_the_same_in_another_time_zone(archive, chats, monkeypatch):
    write_aider(chats / "shop", {START: BREAD})
    archive.sync()
    (chats / "shop").rename(chats / "store")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XYZ-5:30")
        time.tzset()
        archive.sync()
    time.tzset()
    assert stored(archive) == [BREAD]


def test_the_same_words_at_another_time_are_another_chat(archive, chats):
    write_aider(chats / "shop", {START: TAXES})
    write_aider(chats / "blog", {START + 70: TAXES})
    assert stored(archive) == [TAXES, TAXES]


@pytest.mark.parametrize("forgotten", [True, False])
def test_an_answer_that_was_read_half_written_keeps_its_id(archive, chats, forgotten):
    path = write_aider(chats / "shop", {START: ["Why?", "Because"]})
    archive.sync()
    if forgotten:
        archive.forget(archive.holder("Why?"))
    before = archive.identities()
    with path.open("a") as file:
        file.write("of the cache.\n")
    assert stored(archive) == ([] if forgotten else [["Why?", "Because\nof the cache."]])
    assert archive.identities() == before


def test_live_logs_that_begin_alike_part_when_they_differ(archive, chats):
    paths = [write(chats / name, "") for name in ("a.jsonl", "b.jsonl")]
    for messages in zip(loose(BREAD), loose(POOL), strict=True):
        for path, message in zip(paths, messages, strict=True):
            append(path, message)
            archive.sync()
    assert stored(archive) == sorted([BREAD, POOL])


def test_examples_that_share_a_preamble_and_a_label_stay_apart(archive, chats):
    preamble = [f"Example {n}: a review that shows how to label those that follow" for n in range(6)]
    examples = [[*preamble, f"Review {n}", "positive"] for n in range(3)]
    write_unnamed(chats / "log.jsonl", *examples[:2])
    archive.sync()
    archive.forget(archive.holder("Review 0"))
    write_unnamed(chats / "log.jsonl", examples[2], examples[0])
    assert stored(archive) == examples[1:]


def test_an_id_is_the_same_wherever_the_file_lies(archive, chats, tmp_path):
    write_unnamed(chats / "log.jsonl", BREAD, TAXES)
    other = Archive(tmp_path / "other", discover=False)
    other.add(write_unnamed(tmp_path / "elsewhere.jsonl", TAXES, BREAD))
    archive.sync()
    assert other.texts() == archive.texts()


@pytest.mark.parametrize("order", [1, -1])
def test_an_export_and_its_source_are_one_conversation(archive, chats, first_sync, tmp_path, order):
    write_unnamed(chats / "log.jsonl", BREAD, POOL)
    first_sync()
    other = Archive(tmp_path / "other", discover=False)
    for path in [write(tmp_path / "export.jsonl", archive.export()), chats][::order]:
        other.add(path)
    assert stored(other) == sorted([BREAD, POOL])


def test_a_recovered_archive_still_knows_what_it_forgot(archive, chats, first_sync, tmp_path):
    path = write_unnamed(chats / "log.jsonl", PRIVATE, BREAD)
    first_sync(forget=PRIVATE[:1])
    other = Archive(tmp_path / "other", discover=False)
    other.add(archive.path)
    other.add(shutil.move(path, tmp_path))
    assert stored(other) == [BREAD]


def test_many_conversations_made_of_the_same_few_messages_may_move(archive, chats):
    conversations = [["hello", ("yes", "no")[number % 2]] for number in range(130)]
    path = write_unnamed(chats / "log.jsonl", *conversations)
    archive.sync()
    path.rename(chats / "moved.jsonl")
    assert stored(archive) == sorted(conversations)


def test_a_new_log_that_opens_as_a_forgotten_one_did_is_stored_once_it_differs(archive, chats):
    write_unnamed(chats / "log.jsonl", BREAD)
    archive.sync()
    archive.forget(archive.holder(BREAD[2]))
    path = write(chats / "live.jsonl", "")
    for number, message in enumerate(loose(POOL)):
        append(path, {**message, "timestamp": START + number})
        archive.sync()
    assert stored(archive) == [POOL]


def test_a_secret_and_a_stock_answer_do_not_make_two_conversations_one(archive, chats):
    write_unnamed(chats / "one.jsonl", ["Log in with password=hunter2-x9", "Done."])
    archive.sync()
    archive.forget(archive.holder("Log in"))
    write_unnamed(chats / "two.jsonl", ["Deploy with password=other7-y3", "Done."])
    assert stored(archive) == [["Deploy with password=[REDACTED]", "Done."]]


def test_a_long_aider_history_that_is_edited_before_its_last_chat_is_read_whole(archive, chats):
    long = ["Paste the log", " ".join(["line"] * 8_000)]
    write_aider(chats / "shop", {START: long, START + 70: TAXES})
    archive.sync()
    write_aider(chats / "shop", {START: [*long, "and then?"], START + 70: TAXES})
    assert stored(archive) == [[*long, "and then?"], TAXES]

"""What is particular to Grok Build."""

from session_recall.sources import Reading
from source_fixtures import EXCHANGES, ID, PROJECT, append, following, read, said, text
from writers.grok import grok, prompt_chunk, update


def test_chunks_make_one_message_even_across_passes(home):
    path, first = grok(home, []), Reading()
    append(path, prompt_chunk("why?", 0), update("agent_message_chunk", content=text("The index ")))
    read(path, first)
    append(path, update("agent_message_chunk", content=text("is missing.")))
    (session,) = read(path, following(first))
    assert (said(session), session.appended) == (["why?", "The index is missing."], False)
    assert (session.id, session.title, session.project) == (ID, "Slow checkout", PROJECT)


def test_a_rewind_withdraws_from_the_prompt_that_it_names(home):
    path, first = grok(home, EXCHANGES), Reading()
    read(path, first)
    append(
        path, update("rewind_marker", target_prompt_index=2), prompt_chunk("kept", 2), prompt_chunk("not", 3)
    )
    append(path, update("rewind_marker", target_prompt_index=3))
    (session,) = read(path, following(first))
    assert said(session) == [*EXCHANGES[0], "kept"]


def test_a_skill_is_read_as_it_was_typed_and_a_new_update_is_counted(home):
    path, reading = grok(home, []), Reading()
    skill = {**text("a long expansion"), "_meta": {"displayText": "/review"}}
    append(path, update("user_message_chunk", content=skill), update("novel"))
    (session,) = read(path, reading)
    assert (said(session), reading.unknown) == (["/review"], {"novel": 1})

"""What every hub store does."""

import pytest

from hub_kit import DESKTOP, LAPTOP, ask, chat, key, listed, piece, send, texts
from session_recall.errors import OutOfStepError
from session_recall.model.filters import Filters
from session_recall.model.pushed import Batch, Holdings
from session_recall.model.transcript import Message
from session_recall.tool.browse import browse
from session_recall.tool.guided import guided

SAID = ["Why does checkout stall?", "The pelican lock is held.", "Release it.", "Released in cart.py."]
SHORT, LONG = chat("s1", *SAID[:2]), chat("s1", *SAID)
SECRET = chat("s2", "Plan the zeppelin merger", "The zeppelin merger closes in May.", project="/code/deals")


async def test_a_token_names_its_user_until_it_is_revoked(store):
    await send(store, "ann", SHORT)
    assert await store.user_with("hash-of-ann") == "ann"
    await store.set_token("ann", None)
    assert await store.user_with("hash-of-ann") is None
    assert await store.users() == {"ann": None, "bob": "hash-of-bob"}
    await store.set_token("ann", "new")
    assert await store.user_with("new") == "ann"
    assert await texts(store, "ann") == {"s1": SAID[:2]}


async def test_an_erased_user_leaves_nothing(store):
    await send(store, "ann", SHORT, shared=True)
    await store.erase_user("ann")
    assert list(await store.users()) == ["bob"]
    assert await texts(store, "bob") == {}
    await store.set_token("ann", "new")
    assert await texts(store, "ann") == {}
    assert await store.holdings("ann", LAPTOP.id) == Holdings([], [])


async def test_what_was_pushed_is_listed_as_it_came(store):
    session = chat("s1", *SAID, title="Checkout", model="m", profile="work")
    session.messages.append(
        Message("tool", "cat cart.py", session.messages[-1].at, "call", "Bash", ("cart.py",))
    )
    await send(store, "ann", session, shared=True)
    assert await store.machines("ann") == [LAPTOP]
    assert await store.holdings("ann", LAPTOP.id) == Holdings([piece(session, shared=True).copy], [])
    assert await store.messages("ann", LAPTOP.id, key(session)) == session.messages
    assert (
        await store.holdings("ann", DESKTOP.id) == await store.holdings("bob", LAPTOP.id) == Holdings([], [])
    )


async def test_a_session_is_found_and_read_with_its_owner_and_machine(store):
    await send(store, "ann", LONG, SECRET)
    (result,) = (await ask(store, "ann", query="pelican locks")).results
    reply = await ask(store, "ann", guided, session_id="s1", around_message_id=result.match_message_id)
    assert [turn.content for turn in reply.windows[0].messages] == SAID
    session = (await listed(store, "ann"))["s1"]
    assert (session.owner, session.machine) == ("ann", "laptop")


async def test_an_append_keeps_ids_and_a_repeat_changes_nothing(store):
    await send(store, "ann", SHORT)
    await send(store, "ann", SHORT)
    (before,) = (await ask(store, "ann", query="pelican")).results
    await send(store, "ann", LONG, start=2)
    await send(store, "ann", LONG, start=2)
    (after,) = (await ask(store, "ann", query="pelican")).results
    assert after.match_message_id == before.match_message_id
    assert await texts(store, "ann") == {"s1": SAID}
    assert await store.messages("ann", LAPTOP.id, key(LONG)) == LONG.messages


async def test_a_piece_that_leaves_a_gap_is_refused(store):
    await send(store, "ann", SHORT)
    with pytest.raises(OutOfStepError):
        await send(store, "ann", LONG, start=3)
    assert await texts(store, "ann") == {"s1": SAID[:2]}


async def test_turns_that_were_undone_go(store):
    await send(store, "ann", LONG, shared=True)
    await send(store, "ann", SHORT, shared=True)
    for viewer in ("ann", "bob"):
        assert await texts(store, viewer) == {"s1": SAID[:2]}
        assert not (await ask(store, viewer, query="released")).results


async def test_a_piece_without_messages_changes_the_header(store):
    await send(store, "ann", chat("s1", *SAID, title="Old"))
    await send(store, "ann", chat("s1", *SAID, title="Walrus"), start=4)
    assert [result.title for result in (await ask(store, "ann", query="walrus")).results] == ["Walrus"]


async def test_a_session_from_two_machines_is_one(store):
    await send(store, "ann", LONG, machine=DESKTOP)
    await send(store, "ann", SHORT)
    assert await texts(store, "ann") == {"s1": SAID}
    assert (await listed(store, "ann"))["s1"].machine == "desktop"
    await store.take("ann", Batch(DESKTOP, withdraw=[key(LONG)]))
    assert await texts(store, "ann") == {"s1": SAID[:2]}


async def test_a_session_that_went_two_ways_keeps_both(store):
    await send(store, "ann", LONG, machine=DESKTOP)
    await send(store, "ann", chat("s1", *SAID[:2], "Keep it."))
    assert sorted((await texts(store, "ann"))["s1"]) == sorted([*SAID, "Keep it."])


async def test_namesakes_stay_apart(store):
    await send(store, "ann", SHORT)
    await send(store, "ann", chat("s1", "Another matter", "Quite."), machine=DESKTOP)
    assert sorted((await texts(store, "ann")).values()) == [["Another matter", "Quite."], SAID[:2]]


async def test_a_withdrawn_session_may_return_and_a_forgotten_one_may_not(store):
    await send(store, "ann", SHORT, SECRET, shared=True)
    await send(store, "ann", SECRET, machine=DESKTOP, shared=True)
    await store.take("ann", Batch(LAPTOP, forget=[key(SECRET)], withdraw=[key(SHORT)]))
    assert await texts(store, "ann") == await texts(store, "bob") == {}
    assert await store.holdings("ann", DESKTOP.id) == Holdings([], [key(SECRET)])
    await send(store, "ann", SHORT, SECRET, machine=DESKTOP)
    assert list(await texts(store, "ann")) == ["s1"]


async def test_only_what_is_shared_is_seen_and_it_can_be_taken_back(store):
    await send(store, "ann", LONG, SECRET)
    assert await texts(store, "bob") == {}
    await send(store, "ann", LONG, start=4, shared=True)
    await store.set_token("cat", "hash-of-cat")
    assert await texts(store, "bob") == await texts(store, "cat") == {"s1": SAID}
    assert (await listed(store, "bob"))["s1"].owner == "ann"
    await send(store, "ann", LONG, start=4)
    assert await texts(store, "bob") == {}
    assert not (await ask(store, "bob", query="pelican")).results


async def test_a_private_copy_adds_nothing_to_a_shared_one(store):
    await send(store, "ann", SHORT, shared=True)
    await send(store, "ann", LONG, machine=DESKTOP)
    assert await texts(store, "bob") == {"s1": SAID[:2]}


async def test_private_text_changes_no_answer_to_another_user(store):
    async def vocabulary(archive, index):
        return (
            await index.completions("zep", 5),
            await index.listed(["zeppelin"]),
            await index.session_count(Filters()),
            await archive.facets(Filters()),
            await archive.with_prefix("s", Filters(), 5),
        )

    async def answers():
        queries = ("zeppelin", "zepelin", "zep*", "pelican merger")
        found = [await ask(store, "bob", query=query) for query in queries]
        return found, await ask(store, "bob", browse), await store.read("bob", vocabulary)

    await send(store, "bob", LONG)
    before = await answers()
    await send(store, "ann", SECRET)
    assert await answers() == before


async def test_keys_and_message_ids_of_another_user_lead_nowhere(store):
    await send(store, "ann", SECRET)
    session = (await listed(store, "ann"))["s2"].key
    message = (await ask(store, "ann", query="zeppelin")).results[0].match_message_id

    async def reach(archive, index):
        return [
            await archive.sessions([session]),
            await archive.messages([message]),
            await archive.transcript(session),
            await archive.episodes([session]),
            await archive.neighbours([message]),
            await archive.conversation(session, Filters()),
            await archive.in_context("s2"),
        ]

    assert all(await store.read("ann", reach))
    assert not any(await store.read("bob", reach))


async def test_the_same_id_neither_joins_nor_erases_the_session_of_another(store):
    await send(store, "ann", LONG, shared=True)
    await send(store, "bob", chat("s1", SAID[0], "Forged."), shared=True)
    assert await texts(store, "ann") == {"s1": SAID, "s1@bob": [SAID[0], "Forged."]}
    assert await texts(store, "bob") == {"s1@ann": SAID, "s1": [SAID[0], "Forged."]}
    await store.take("bob", Batch(LAPTOP, forget=[key(LONG)], withdraw=[key(LONG)]))
    assert await texts(store, "ann") == {"s1": SAID}
    assert list((await texts(store, "bob")).values()) == [SAID]


async def test_a_continuation_joins_its_owners_conversation_alone(store):
    await send(store, "ann", LONG, chat("s3", "Go on.", "Done.", parent_id="s1", relation="continuation"))
    await send(store, "bob", chat("s4", "Forged.", parent_id="s1", relation="continuation"), shared=True)
    seen = await listed(store, "ann")
    assert seen["s3"].conversation == seen["s1"].conversation != seen["s4"].conversation


async def test_a_recap_is_its_viewers_and_goes_with_its_conversation(store):
    await send(store, "ann", SECRET)
    cache = store.recaps("ann")
    assert await cache.get("k") is None
    conversation = (await listed(store, "ann"))["s2"].conversation
    await cache.put("k", conversation, "recap")
    assert await cache.get("k") == "recap"
    assert await store.recaps("bob").get("k") is None
    await store.take("ann", Batch(LAPTOP, forget=[key(SECRET)]))
    assert await cache.get("k") is None
    await cache.put("late", conversation, "recap")
    assert await cache.get("late") is None


@pytest.mark.parametrize(
    "labels",
    [{"project": "/code/big-deals"}, {"repository": "example.com/acme/big-deals"}, {"branch": "big-deals"}],
)
async def test_a_query_may_name_the_project_or_branch(store, labels):
    await send(store, "ann", chat("s1", *SAID, **labels))
    retrieval = (await ask(store, "ann", query="big-deals pelican lock")).retrieval
    assert (retrieval.strength, retrieval.missing_terms) == ("strong", None)


async def test_code_leads_to_its_edit_for_those_who_may_read_it(store):
    session = chat("s1", *SAID)
    edit, at = "file_path: cart.py\ncontent: def release_lock():\n    pass", session.messages[-1].at
    session.messages.append(Message("tool", edit, at, "call", "Write", ("cart.py",)))
    session.messages.append(Message("tool", "ok", at, "result", "Write"))
    await send(store, "ann", session)
    assert (await ask(store, "ann", query="why did we add release_lock?")).results[0].event.kind == "edit"
    assert not (await ask(store, "bob", query="why did we add release_lock?")).results


async def test_a_prefix_after_a_word_is_found_among_hundreds_that_start_alike(store):
    await send(store, "ann", chat("codes", " ".join(f"zq{n:04}" for n in range(600)), "Noted."))
    await send(store, "bob", chat("ticket", "Close ORD-zq9000.", "Closed."))
    assert [each.session_id for each in (await ask(store, "bob", query="ORD-zq*")).results] == ["ticket"]


async def test_a_call_that_is_made_again_after_a_rewind_has_its_own_result(store):
    for call_id, at, printed in (("a", 100, "Pushed."), ("b", 200, "The user rejected this.")):
        session = chat("s1", "Ship it.")
        at += session.messages[0].at
        session.messages += [
            Message("tool", "git push walrus", at, "call", "Bash", call_id=call_id),
            Message("tool", printed, at + 1, "result", "Bash", call_id=call_id),
        ]
        await send(store, "ann", session)
        passages = (await ask(store, "ann", query="walrus")).results[0].passages
        assert [each.text for each in passages[:2]] == ["git push walrus", printed]
    assert passages[0].failed

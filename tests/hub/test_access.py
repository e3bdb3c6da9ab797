"""Every mode, resource and route of a real hub, as the wrong user and as nobody."""

import asyncio
import json
from asyncio import to_thread

import pytest
from mcp import MCPError
from mcp.types import PromptReference, ResourceTemplateReference

from hub_kit import chat
from mcp_kit import ERAS, ids, search
from scripted_llm import scripted_llm
from session_recall.model.transcript import Message
from session_recall.web.app import build_app

PRIVATE = chat(
    *("deal-1", "Plan the zeppelin merger for Quintember", "It closes in Quintember."),
    title="Zeppelin in Quintember",
    project="/code/deals",
    profile="boardroom",
    branch="quiet",
)
PRIVATE.messages.append(
    Message("tool", "cat terms.md", PRIVATE.messages[-1].at, "call", "Bash", ("terms.md",))
)
SHARED = chat(
    "shop-1", "Why does checkout stall?", "The pelican lock is held.", resume="claude --resume shop-1"
)
OWN = chat("bob-1", "Plan the garden", "The tomatoes go by the wall.", project="/home/bob/garden")
ROUTES = [
    (method, route.path)
    for route in build_app(None).routes
    for method in sorted(getattr(route, "methods", None) or ())
    if method != "HEAD"
]


async def attempt(call):
    try:
        return (await call).model_dump_json()
    except MCPError as error:
        return str(error)


async def everything(running, user, message, era="auto"):
    """Return the answer to each way of asking about the private session, whose message has this id."""
    questions = [
        *({"session_id": "deal-1", "view": view} for view in ("turns", "brief")),
        *({"branch": "quiet"}, {"branch": "other"}, {"project": "."}),
        *({"query": query} for query in ("zeppelin", "zepelin", "zep*", "plan merger")),
        *({"session_id": name} for name in ("deal-1", "deal", "deal-1@ann")),
        *(
            {"around_message_id": message},
            {"project": "deals"},
            {"profile": "board"},
            {"file": "terms.md"},
            {},
        ),
    ]
    addresses = [{}, {"q": "zeppelin"}, {"q": "ze"}, {"q": f"#{message}"}, {"q": "deal-1"}]
    addresses += [{"session": "deal-1"}, {"m": message}, {"session": "deal-1", "m": message}]
    addresses += [{"view": "timeline"}, {"session": "deal-1", "view": "turns"}]
    answers = {}
    async with running.client(user, era) as client, running.http(user) as http:
        (tool,) = (await client.list_tools()).tools
        for mode in tool.input_schema["properties"]["mode"]["enum"]:
            for question in questions:
                reply = await search(client, mode=mode, **question)
                answers[mode, json.dumps(question)] = json.dumps(reply)
        uris = [str(each.uri) for each in (await client.list_resources()).resources]
        templates = [
            each.uri_template for each in (await client.list_resource_templates()).resource_templates
        ]
        for uri in (*uris, *(template.replace("{id}", "deal-1") for template in templates)):
            answers["resource", uri] = await attempt(client.read_resource(uri))
        references = {
            "topic": PromptReference(name="session-recall"),
            "id": ResourceTemplateReference(uri="session://{id}"),
        }
        for name, reference in references.items():
            for typed in ("", "zeppelin", "deal"):
                answers[name, typed] = await attempt(
                    client.complete(reference, {"name": name, "value": typed})
                )
        for method, path in ROUTES:
            for address in addresses:
                response = await http.request(method, path, params=address)
                answers[path, json.dumps(address)] = f"{response.status_code} {response.text}"
    return answers


@pytest.mark.parametrize("era", ERAS)
async def test_a_private_session_changes_no_answer_to_another_user(idle_hub, era):
    async with scripted_llm("A recap.") as llm:
        running = idle_hub.start(SESSION_RECALL_BASE_URL=llm.base_url, SESSION_RECALL_MODEL="m")
        ann = running.machine("ann", hub={"share": ["shop"]}).write(SHARED)
        await to_thread(ann.push)
        await to_thread(running.machine("bob").write(OWN).push)
        await to_thread(ann.write(PRIVATE).push)
        message = (await running.search("ann", query="closes"))["results"][0]["match_message_id"]
        hers = await everything(running, "ann", message, era)
        await everything(running, "bob", message, era)  # Fills his own cache of recaps.
        beside_it = await everything(running, "bob", message, era)
        assert (await to_thread(ann.run, "forget", "deal-1", "--yes")).code == 0
        await to_thread(ann.push)
        without_it = await everything(running, "bob", message, era)

    assert beside_it == without_it
    assert not [asked for asked, answer in beside_it.items() if "uintember" in answer]
    telling = {asked[0] for asked, answer in hers.items() if "uintember" in answer}
    assert telling >= {
        "fast",
        "guided",
        "summary",
        "browse",
        "timeline",
        "resource",
        "topic",
        "/",
        "/export",
        "/text",
    }


async def test_users_who_ask_at_once_each_get_their_own(hub):
    await to_thread(hub.machine("ann").write(PRIVATE).push)
    await to_thread(hub.machine("bob").write(OWN).push)

    async def ask(user, era):
        async with hub.client(user, era) as client:
            replies = await asyncio.gather(*(search(client, query="plan") for _ in range(10)))
        return {session for reply in replies for session in ids(reply)}

    found = await asyncio.gather(*(ask(user, era) for era in ERAS for user in ("ann", "bob")))
    assert found == [{"deal-1"}, {"bob-1"}] * 2


async def test_a_shared_project_is_read_until_it_is_taken_back(hub):
    ann = hub.machine("ann", hub={"share": ["shop"]}).write(SHARED, PRIVATE)
    assert (await to_thread(ann.push))["shared"] == 1
    (result,) = (await hub.search("bob", query="pelican"))["results"]
    assert (result["session_id"], result["owner"], result["machine"]) == ("shop-1", "ann", "laptop")
    (event,) = (await hub.search("bob", mode="timeline"))["events"]
    assert (event["owner"], event["machine"]) == ("ann", "laptop")
    async with hub.client("ann") as client:
        here = await search(client, {"threadId": "deal-1"}, mode="timeline", project=".")
        assert "shop-1" not in json.dumps(here) and here["success"]
    hers, his = [(await hub.search(user, session_id="shop-1"))["windows"][0] for user in ("ann", "bob")]
    assert hers["session_meta"]["resume"] and "resume" not in his["session_meta"]
    async with hub.http("bob") as http:
        assert "ann on laptop" in (await http.get("/")).text

    ann.configure()
    assert (await to_thread(ann.push))["messages_sent"] == 0
    assert await hub.sizes("bob") == {}
    assert await hub.sizes("ann") == {"shop-1": 2, "deal-1": 3}


async def test_without_a_live_token_only_the_health_check_answers(hub):
    paths = [*ROUTES, ("GET", "/static/page.css"), ("GET", "/push"), ("POST", "/push")]
    paths += [("POST", "/mcp"), ("POST", "/mcp/"), ("GET", "/mcp")]
    async with hub.http() as nobody, hub.http("bob") as bob, hub.http() as guesser:
        guesser.headers["authorization"] = "Bearer srh_wrong"
        assert (await bob.get("/")).status_code == 200
        assert (await to_thread(hub.run, "remove-user", "bob")).code == 0
        for http in (nobody, bob, guesser):
            assert {(await http.request(*each)).status_code for each in paths} == {401}
        assert (await nobody.get("/healthz")).json() == {"status": "ok"}
        assert (await nobody.get("/healthz", headers={"host": "other.example"})).status_code == 421


async def test_a_browser_signs_in_to_its_users_page_and_to_nothing_else(hub):
    await to_thread(hub.machine("ann").write(PRIVATE).push)
    async with hub.http() as browser:
        assert "hub.token" in (await browser.get("/", headers={"accept": "text/html"})).text
        assert (await browser.post("/sign-in", data={"token": "wrong"})).status_code == 401
        answer = await browser.post("/sign-in", data={"token": hub.tokens["ann"]})
        assert hub.tokens["ann"] not in answer.headers["set-cookie"]
        assert "Quintember" in (await browser.get("/")).text
        assert [(await browser.post(path)).status_code for path in ("/mcp", "/push")] == [401, 401]
        await to_thread(hub.run, "remove-user", "ann")
        assert (await browser.get("/")).status_code == 401


async def test_a_token_can_be_replaced_and_a_user_erased(hub):
    await to_thread(hub.machine("ann", hub={"share": ["shop"]}).write(SHARED).push)
    for words in (("add-user", "ann"), ("add-user", "../x"), ("remove-user", "cat")):
        ran = await to_thread(hub.run, *words)
        assert (ran.code, ran.out) == (1, "")
    await to_thread(hub.run, "remove-user", "ann")
    hub.tokens["ann"] = (await to_thread(hub.run, "add-user", "ann")).out.strip()
    assert await hub.sizes("ann") == await hub.sizes("bob") == {"shop-1": 2}
    assert (await to_thread(hub.run, "remove-user", "ann", "--erase")).code == 0
    assert await hub.sizes("bob") == {}

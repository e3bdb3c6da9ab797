import json
import re

import pytest
from mcp import MCPError
from mcp.types import PromptReference, ResourceTemplateReference

from mcp_kit import CUTOVER, ERAS, GARDEN, PLAN, QUEUE, TOOL_OUTPUT, ids, over_stdio, search, write_history
from session_recall import Recall
from session_recall.mcp_server import texts
from work_kit import Work

SKILL = (texts.skill_folder() / "SKILL.md").read_text("utf-8")


def filled(line, reply):
    def value(placeholder):
        found = reply
        for step in re.findall(r"\w+", placeholder[1]):
            found = found[int(step) if step.isdigit() else step]
        return json.dumps(found)

    return json.loads(re.sub(r'"<(.+?)>"', value, line))


def opened(reply):
    return [window["session_id"] for window in reply["windows"]]


async def test_the_worked_examples_do_what_they_say(home):
    work = (
        Work(home, "ledger", project="/w/ledger").on("invoice-currency").ask("Give each invoice a currency")
    )
    work.run("pytest", "invoices.py:41: KeyError: 'currency'", failed=True).edit("invoices.py").run(
        "pytest", "ok"
    )
    work.commit("4f2a9c1e", "Add a currency").answer("Each has one now.").ask("And the credit notes?")
    write_history()
    examples = []
    async with over_stdio() as client:
        for block in re.findall(r"```json\n(.+?)\n```", SKILL, re.DOTALL):
            examples.append(replies := [])
            for line in block.splitlines():
                replies.append(await search(client, **filled(line, replies and replies[-1])))
    why, latest, origin, error, recap, week, unknown, commit, file, often, branch, handed = examples
    assert "Postgres" in why[1]["windows"][0]["messages"][-1]["content"]
    assert opened(latest[1]) == [CUTOVER]
    assert opened(origin[1]) == [PLAN, CUTOVER]
    assert error[0]["results"][0]["passages"][0]["text"].endswith(TOOL_OUTPUT)
    assert set(ids(recap[0])) == {PLAN, CUTOVER}
    assert opened(recap[1]) == ids(recap[0])[:1]
    assert ids(week[0]) == opened(week[1]) == [CUTOVER]
    assert [reply["retrieval"]["strength"] for reply in unknown] == ["none", "none"]
    assert commit[0]["results"][0]["event"]["request"] == "Give each invoice a currency"
    assert [event["path"] for event in file[0]["events"]] == ["invoices.py"]
    assert (often[0]["total"], often[0]["events"][0]["resolution"][:18]) == (1, "Edited invoices.py")
    assert [event["kind"] for event in branch[0]["events"]] == ["prompt", "commit", "prompt"]
    assert handed[0]["results"][0]["last_request"] == "And the credit notes?"
    assert "4f2a9c1e Add a currency" in handed[1]["windows"][0]["brief"]


async def test_the_examples_of_query_syntax_find_what_they_say():
    write_history()
    page = (texts.skill_folder() / "references/queries.md").read_text("utf-8")
    async with Recall() as recall:
        found = {
            query: set(ids((await recall.search(query)).to_dict()))
            for query in re.findall(r"^\| `(.+?)` \|", page, re.MULTILINE)
        }
    billing = {PLAN, CUTOVER}
    assert found == {
        "billing migration": billing,
        "why did we drop redis?": {QUEUE},
        "retry_with_backoff": {QUEUE},
        "migartion": billing,
        '"job queue"': {QUEUE},
        "redis OR memcached": {QUEUE},
        "billing AND rehearsal": {CUTOVER},
        "billing NOT rehearsal": {PLAN},
        "(redis OR memcached) AND queue": {QUEUE},
        "migr*": billing,
    }


@pytest.mark.parametrize("era", ERAS)
async def test_the_playbook_is_a_prompt_and_a_resource(era):
    async with over_stdio(era) as client:

        async def prompt(**arguments):
            return (await client.get_prompt("session-recall", arguments)).messages[0].content.text

        (listed,) = (await client.list_prompts()).prompts
        assert [(each.name, each.required) for each in listed.arguments] == [("topic", False)]
        plain = await prompt()
        assert plain.startswith("# Recalling")
        assert plain[:5_000] in SKILL
        assert (await prompt(topic="{x} 50%")).removeprefix(plain).endswith("Topic: {x} 50%")
        assert (await client.read_resource("skill://session-recall/SKILL.md")).contents[0].text == SKILL
        (link,) = re.findall(r"\]\((.+?)\)", plain)
        assert (await client.read_resource(link)).contents[0].text.startswith("# Query syntax")


@pytest.mark.parametrize("era", ERAS)
async def test_resources_and_completion_show_only_what_is_served(era):
    write_history()
    async with over_stdio(era, "--project", "shop") as client:

        async def read(uri):
            return json.loads((await client.read_resource(uri)).contents[0].text)

        async def complete(reference, name, typed):
            return (await client.complete(reference, {"name": name, "value": typed})).completion.values

        assert (await read("recall://status"))["sessions"] == 3
        assert opened(await read(f"session://{QUEUE[:8]}")) == [QUEUE]
        for absent in (GARDEN, "c:1", "null"):
            with pytest.raises(MCPError, match="session") as refusal:
                await read(f"session://{absent}")
            assert refusal.value.code == -32602

        (template,) = (await client.list_resource_templates()).resource_templates
        session = ResourceTemplateReference(type="ref/resource", uri=template.uri_template)
        assert await complete(session, "id", "") == [CUTOVER, PLAN, QUEUE]
        assert await complete(session, "id", "22") == [PLAN]
        assert await complete(session, "id", "44") == []
        playbook = PromptReference(type="ref/prompt", name="session-recall")
        assert await complete(playbook, "topic", "BILL") == [
            "Billing migration cutover",
            "Plan the billing migration",
        ]
        assert await complete(playbook, "topic", "tomato") == []
        assert await complete(playbook, "other", "") == []

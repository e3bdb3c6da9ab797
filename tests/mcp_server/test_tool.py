import asyncio
import json
import re
from pathlib import Path

import pytest

from mcp_kit import (
    CUTOVER,
    ERAS,
    GARDEN,
    PLAN,
    QUEUE,
    ask,
    ids,
    over_stdio,
    process,
    search,
    shake_hands,
    write_history,
)
from scripted_llm import scripted_llm
from session_recall import Config
from session_recall.mcp_server import texts
from session_recall.model import replies, reports
from session_recall.tool.request import Request


def described(**settings):
    return texts.tool(Config.load(auxiliary={"session_search": settings}))


@pytest.mark.parametrize("default_mode", ["fast", "summary"])
def test_the_schema_is_flat_small_and_complete(default_mode):
    tool = described(default_mode=default_mode)
    wire = tool.model_dump_json(by_alias=True, exclude_none=True)
    assert len(wire) < 5_500
    assert len(tool.description) < 2_000
    assert not re.search(r'"(\$ref|\$defs|anyOf|oneOf|allOf|default|outputSchema)"|null', wire)
    arguments = tool.input_schema["properties"]
    assert set(arguments) == set(Request.model_fields)
    assert all(isinstance(each["type"], str) and each["description"] for each in arguments.values())


def test_the_description_follows_the_settings():
    fast, summary = described(), described(default_mode="summary", base_url="http://localhost:1", model="m")
    assert "no `mode` runs fast" in fast.description
    assert "No LLM is set up" in fast.description
    assert "no `mode` runs summary" in summary.description
    assert not re.search("Start there|runs fast|No LLM is set up", summary.description)
    assert summary.input_schema["properties"]["mode"]["description"].endswith("else summary.")


def test_the_reference_names_every_argument_and_reply_field():
    page = "".join(
        (Path(__file__).parents[2] / f"docs/{name}.md").read_text("utf-8") for name in ("tool", "record")
    )
    parts = [Request, replies.SearchReply, replies.Result, replies.Retrieval, replies.AuxUsage]
    parts += [replies.GuidedReply, replies.Window, replies.Turn, replies.SessionMeta]
    parts += [replies.BrowseReply, replies.Recent, replies.ErrorReply, reports.Status]
    parts += [replies.TimelineReply, replies.Event]
    assert [name for part in parts for name in part.model_fields if f"`{name}`" not in page] == []


@pytest.mark.parametrize("era", ERAS)
async def test_a_first_start_answers_in_all_four_modes(era):
    write_history(indexed=False)
    async with over_stdio(era) as client, asyncio.timeout(60):
        assert "session_search" in client.instructions[:512]
        (tool,) = (await client.list_tools()).tools
        assert tool.annotations.read_only_hint
        while "indexing" in (recent := await search(client)):
            await asyncio.sleep(0.05)
        assert ids(recent) == [CUTOVER, GARDEN, PLAN, QUEUE]

        (hit,) = (await search(client, query="why did we drop redis?"))["results"]
        anchors = json.dumps([{"session_id": QUEUE, "around_message_id": str(hit["match_message_id"])}])
        (window,) = (await search(client, anchors=anchors, mode="null", limit=None))["windows"]
        assert "Postgres" in window["messages"][-1]["content"]

        (recap,) = (await search(client, query="redis", mode="summary"))["results"]
        assert recap["summary_kind"] == "extract"
        assert "Postgres" in recap["summary"]

        mistake = await search(client, qeury="redis")
        assert mistake["success"] is False
        assert "did you mean `query`" in mistake["error"]
        assert (await client.call_tool("search", {})).is_error


@pytest.mark.parametrize("era", ERAS)
async def test_lone_surrogates_in_a_transcript_or_an_argument_are_answered(era):
    write_history()
    async with process() as server:
        envelope = await shake_hands(server, era)

        async def call(**arguments):
            reply = await ask(
                server, "tools/call", {"name": "session_search", "arguments": arguments, **envelope}
            )
            return json.loads(reply["result"]["content"][0]["text"])

        assert ids(await call(query="\udc00tomatoes \ud83d")) == [GARDEN]
        assert "Half an emoji" in (await call(session_id=GARDEN))["windows"][0]["messages"][0]["content"]
        assert (await call(query="🍅 \\ud83d \\\ud83d"))["query"] == "🍅 \\ud83d \\"
        assert (await call(**{"\ud83d": 1}))["success"] is False


@pytest.mark.parametrize("era", ERAS)
async def test_summaries_report_progress_and_stop_when_cancelled(era):
    write_history()
    steps = []

    async def note(done, total, message):
        steps.append((done, total))

    async with (
        scripted_llm() as llm,
        over_stdio(era, default_mode="summary", base_url=llm.base_url, model="m") as client,
    ):
        result = await client.call_tool("session_search", {"query": "billing"}, progress_callback=note)
        assert [each["summary_kind"] for each in json.loads(result.content[0].text)["results"]] == ["llm"] * 2
        assert steps[-1] == (2, 2)
        assert steps == sorted(set(steps))

        llm.hold()
        call = asyncio.create_task(search(client, query="redis"))
        await llm.received(3)
        call.cancel()
        await llm.until(lambda: llm.requests[2].abandoned)
        assert ids(await search(client, query="redis", mode="fast")) == [QUEUE]


@pytest.mark.parametrize("name", ["data", "caf\udce9"])
async def test_an_unusable_archive_is_an_error_with_its_cause(tmp_path, name):
    try:
        (tmp_path / name).mkdir()
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    (tmp_path / name / "archive.db").write_text("not a database " * 100)
    async with over_stdio(home=tmp_path / name) as client:
        result = await client.call_tool("session_search", {"query": "redis"})
        assert result.is_error
        assert "archive.db" in result.content[0].text
        assert (await client.list_tools()).tools

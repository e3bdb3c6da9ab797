"""Both wire formats against a real server. They check the wire, not the prose.

llama-server -m MODEL.gguf -c 2048 -np 1 --api-key toy
SESSION_RECALL_TEST_LLAMA_URL=http://127.0.0.1:8080 pytest tests/summary/test_llama_cpp.py
"""

import os

import pytest

from summary_kit import chatter, job, recap_one, summariser

URL = os.environ.get("SESSION_RECALL_TEST_LLAMA_URL")

pytestmark = [
    pytest.mark.skipif(not URL, reason="SESSION_RECALL_TEST_LLAMA_URL names no llama.cpp server"),
    pytest.mark.parametrize("provider", ["openai", "anthropic"]),
]


def llama(provider, **settings):
    slow = {"timeout": 300, "deadline": 600, "max_concurrency": 1, "extra_body": {"temperature": 0}}
    return summariser(provider=provider, base_url=URL, model="any", **{"api_key": "toy"} | slow | settings)


async def test_a_finished_recap_is_counted_and_cached(provider):
    # A tiny model may never stop by itself; a stop sequence makes it.
    async with llama(
        provider, extra_body={"stop": ["."], "stop_sequences": ["."], "temperature": 0}
    ) as engine:
        [recap], usage = await engine.recap([job()], client="a")
        [again], repeat = await engine.recap([job()], client="a")
    assert (recap.kind, recap.coverage, usage.calls) == ("llm", 1, 1)
    assert usage.input_tokens > 300
    assert usage.output_tokens > 0
    assert (again.text, again.cached, repeat.calls) == (recap.text, True, 0)


async def test_a_low_limit_is_reported(provider):
    async with llama(provider, max_output_tokens=3) as engine:
        assert "cut short" in (await recap_one(engine)).reason


async def test_a_wrong_key_is_reported(provider):
    async with llama(provider, api_key="wrong") as engine:
        [recap], usage = await engine.recap([job()], client="a")
    assert (recap.kind, usage.calls) == ("extract", 1)
    assert "check api_key" in recap.reason


async def test_an_overflow_is_answered_in_parts(provider):
    async with llama(provider, max_output_tokens=12, max_calls=3) as engine:
        [recap], usage = await engine.recap([job(*chatter(20_000))], client="a")
    assert (recap.kind, usage.calls) == ("llm", 4)
    assert 0 < recap.coverage < 1

import hashlib
import json
import re

import pytest

from scripted_llm import cite_ends, completion, error
from session_recall.config import SummarySettings
from session_recall.summary import prompting
from session_recall.summary.providers import provider_for
from session_recall.summary.transcript import plan
from summary_kit import MemoryCache, chatter, job, recap_one, serving

GUESS = "Guesswork [#1]."


def halved(window, spared=4):
    return window - (window - spared) // 2


def ollama(window, kept, *, bytes_per_token=4, named=True):
    """A server that reads and counts only `kept` tokens of a prompt that overflows its window."""

    def answer(request):
        tokens = len(request.prompt.encode()) // bytes_per_token
        if tokens > window:
            response = completion(request, GUESS, input_tokens=kept)
        else:
            response = completion(request, cite_ends(request), input_tokens=tokens)
        if named:
            response.body["system_fingerprint"] = "fp_ollama"
        return response

    return answer


async def assert_true_coverage(server, window_bytes, chars, **settings):
    cache, turns = MemoryCache(), chatter(chars)
    async with serving(server, cache=cache, **settings) as (llm, engine):
        recap = await recap_one(engine, job(*turns))
    read = "".join(each.prompt for each in llm.requests if len(each.prompt.encode()) <= window_bytes)
    assert recap.kind == "llm"
    assert "Guesswork" not in recap.text + str(cache.entries)
    assert recap.coverage <= len(set(re.findall(r"step\d+", read))) / len(turns) + 0.01


@pytest.mark.parametrize("overflow", [1.01, 1.2, 4.5])
@pytest.mark.parametrize("bytes_per_token", [2, 4])
@pytest.mark.parametrize(
    ("window", "kept"),
    [(2048, halved(2048)), (4096, halved(4096, 5)), (2048, 2048), (4096, 4095), (6000, 6000)],
)
async def test_coverage_counts_only_what_ollama_read(window, kept, bytes_per_token, overflow):
    server = ollama(window, kept, bytes_per_token=bytes_per_token)
    await assert_true_coverage(server, window * bytes_per_token, int(window * bytes_per_token * overflow))


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize(("kept", "chars"), [(halved(2048), 36_000), (2048, 7_200)])
async def test_a_cut_is_noticed_when_the_server_does_not_name_itself(provider, kept, chars):
    await assert_true_coverage(ollama(2048, kept, named=False), 2048 * 4, chars, provider=provider)


async def test_halving_is_noticed_in_a_window_of_an_unusual_size():
    await assert_true_coverage(ollama(5432, halved(5432), bytes_per_token=3), 5432 * 3, 14_000)


@pytest.mark.parametrize("spared", [4, 5])
async def test_the_whole_window_is_used_after_a_cut_to_half(spared):
    async with serving(ollama(8192, halved(8192, spared))) as (llm, engine):
        assert (await recap_one(engine, job(*chatter(40_000)))).coverage == 1
    assert [request.body["max_tokens"] for request in llm.requests] == [2000] * 5


async def test_a_whole_prompt_whose_count_looks_like_a_cut_is_kept():
    async with serving(
        lambda request: completion(request, "Read [#1].", input_tokens=2048),
        lambda request: completion(request, "Unwanted", cut=True, input_tokens=2064),
    ) as (llm, engine):
        [recap], usage = await engine.recap([job(*chatter(6_000))], client="a")
    assert (recap.text, recap.coverage, usage.calls, usage.input_tokens) == ("Read [#1].", 1, 2, 4112)
    assert llm.requests[1].prompt.startswith(llm.requests[0].prompt)


async def test_the_check_asks_ollama_for_one_token():
    async with serving(ollama(2048, 2048)) as (llm, engine):
        await recap_one(engine, job(*chatter(7_200)))
    assert [request.body["max_tokens"] for request in llm.requests[:2]] == [2000, 1]


async def test_a_reply_in_doubt_is_not_kept_when_the_check_fails():
    cache = MemoryCache()
    async with serving(ollama(2048, 2048), error(503), cache=cache, retries=0) as (_, engine):
        recap = await recap_one(engine, job(*chatter(7_200)))
    assert (recap.kind, cache.entries) == ("extract", {})


async def test_a_prompt_that_fits_ollama_costs_one_request():
    async with serving(ollama(4096, halved(4096))) as (llm, engine):
        assert (await recap_one(engine, job(*chatter(8_000)))).coverage == 1
    assert len(llm.requests) == 1


async def test_refusals_that_state_no_window_are_halved_until_they_fit():
    def unshifting(request):
        if len(request.prompt) > 2048 * 4:
            return error(400, "the prompt is longer than the context length")
        return cite_ends(request)

    await assert_true_coverage(unshifting, 2048 * 4, 200_000)


async def test_a_reply_cached_without_the_check_is_not_served():
    cache, one = MemoryCache(), job()
    prompt = prompting.for_whole(one, plan(one, 100_000, 1).parts[0])
    async with serving(cache=cache) as (llm, engine):
        asked = [[f"{llm.base_url}/chat/completions", "small", {}], [one.owner, prompt.system, prompt.user]]
        await cache.put(hashlib.sha256(json.dumps(asked).encode()).hexdigest(), one.owner, GUESS)
        first, second = await recap_one(engine, one), await recap_one(engine, one)
    assert (first.cached, first.citations, second.cached) == (False, [1, 4], True)


@pytest.mark.parametrize(
    ("settings", "may_cut"),
    [
        ({"provider": "openai"}, False),
        ({"provider": "anthropic"}, False),
        ({"base_url": "https://acme.openai.azure.com"}, False),
        ({"provider": "anthropic", "base_url": "http://localhost:11434"}, True),
    ],
)
def test_the_providers_own_servers_are_not_suspected(settings, may_cut):
    assert provider_for(SummarySettings(**settings)).may_cut_silently is may_cut

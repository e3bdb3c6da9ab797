import asyncio
import logging
import subprocess
import sys
import time
from email.utils import formatdate

import pytest

from scripted_llm import Response, cite_ends, completion, error, scripted_llm
from session_recall.config import Config, SummarySettings
from session_recall.summary.prompting import Prompt
from session_recall.summary.providers import provider_for, unusable
from summary_kit import MemoryCache, chatter, job, jobs, recap_one, serving, summariser

KEY = "sk-" + "made-up-" * 4
NOW = {"retry-after": "0"}
both_providers = pytest.mark.parametrize("provider", ["openai", "anthropic"])


async def test_openai_request():
    async with serving(api_key=f" {KEY}\n", extra_body={"reasoning_effort": "none", "stream": True}) as (
        llm,
        engine,
    ):
        assert (await recap_one(engine)).citations == [1, 4]
    [request] = llm.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert [message["role"] for message in request.body.pop("messages")] == ["system", "user"]
    assert request.body == {"model": "small", "max_tokens": 2000, "reasoning_effort": "none"}


async def test_anthropic_request_and_reply():
    blocks = [
        {"type": "thinking", "thinking": "Hm."},
        *({"type": "text", "text": t} for t in ("Fixed ", "[#2].")),
    ]
    tokens = {"input_tokens": 5, "cache_read_input_tokens": 300, "output_tokens": 9}
    reply = Response({"content": blocks, "stop_reason": "a_future_reason", "usage": tokens})
    async with serving(reply, provider="anthropic", api_key=KEY) as (llm, engine):
        [recap], usage = await engine.recap([job()], client="a")
    [request] = llm.requests
    assert (recap.text, usage.input_tokens, usage.output_tokens) == ("Fixed [#2].", 305, 9)
    assert request.path == "/v1/messages"
    assert (request.headers["x-api-key"], request.headers["anthropic-version"]) == (KEY, "2023-06-01")
    assert request.body.keys() == {"model", "max_tokens", "system", "messages"}
    assert [message["role"] for message in request.body["messages"]] == ["user"]


def test_an_unquoted_anthropic_version_is_read(tmp_path):
    (tmp_path / "config.yaml").write_text("auxiliary: {session_search: {anthropic_version: 2026-10-21}}")
    assert Config.load(tmp_path).auxiliary.session_search.anthropic_version == "2026-10-21"


@pytest.mark.parametrize(
    ("provider", "base_url", "url", "limit_field"),
    [
        ("openai", None, "https://api.openai.com/v1/chat/completions", "max_completion_tokens"),
        (None, "http://localhost:11434", "http://localhost:11434/v1/chat/completions", "max_tokens"),
        (None, " http://llm.test/api/v1/ ", "http://llm.test/api/v1/chat/completions", "max_tokens"),
        (None, "http://llm.test/chat/completions?v=1", "http://llm.test/chat/completions?v=1", "max_tokens"),
        ("anthropic", None, "https://api.anthropic.com/v1/messages", "max_tokens"),
        ("anthropic", "http://llm.test/proxy/", "http://llm.test/proxy/v1/messages", "max_tokens"),
        ("anthropic", "http://llm.test/v1/messages", "http://llm.test/v1/messages", "max_tokens"),
    ],
)
def test_addresses_are_worked_out_without_sending(provider, base_url, url, limit_field):
    wire = provider_for(SummarySettings(provider=provider, base_url=base_url))
    assert (wire.url.geturl(), wire.limit_fields[0]) == (url, limit_field)


@pytest.mark.parametrize(
    ("settings", "store"),
    [
        ({"provider": "openai"}, False),
        ({"base_url": "https://eu.api.openai.com/v1"}, False),
        ({"provider": "openai", "extra_body": {"store": True}}, True),
        ({"base_url": "http://llm.test"}, None),
        ({"provider": "anthropic"}, None),
    ],
)
def test_openai_alone_is_asked_not_to_store_the_transcript(settings, store):
    body = provider_for(SummarySettings(**settings)).body(Prompt("system", "user"), "max_tokens", 10)
    assert body.get("store") is store


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({}, "no LLM is configured"),
        ({"provider": "openai", "api_key": KEY}, "model is not set"),
        ({"model": "small", "api_key": KEY}, "base_url (or provider) is not set"),
        ({"model": "small", "provider": "openai"}, "api_key is not set"),
        ({"model": "small", "provider": "anthropic"}, "api_key is not set"),
        ({"model": "small", "base_url": "localhost:11434"}, "base_url is not a URL"),
        ({"model": "small", "base_url": "http://localhost:port"}, "base_url is not a URL"),
        ({"model": "small", "provider": "openai", "api_key": f"“{KEY}”"}, "api_key holds a character"),
    ],
)
def test_incomplete_settings_are_named(settings, named, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, KEY)
    assert named in unusable(SummarySettings(**settings))


async def test_an_endpoint_in_the_environment_gets_nothing(monkeypatch):
    async with scripted_llm() as llm:
        monkeypatch.setenv("OPENAI_BASE_URL", llm.base_url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        async with summariser(model="small") as engine:
            [recap], usage = await engine.recap([job()], client="a")
    assert (recap.kind, usage.calls, usage.model, llm.requests) == ("extract", 0, None, [])
    assert "base_url" in recap.reason


async def test_a_local_endpoint_is_not_reached_through_a_proxy(monkeypatch):
    async with scripted_llm() as proxy:
        monkeypatch.setenv("http_proxy", proxy.base_url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        async with serving() as (llm, engine):
            await recap_one(engine)
    assert (len(llm.requests), proxy.requests) == (1, [])


async def test_a_redirect_is_not_followed():
    async with (
        scripted_llm() as other,
        serving(Response(b"", 307, {"location": other.base_url})) as (_, engine),
    ):
        assert "307" in (await recap_one(engine)).reason
    assert other.requests == []


def test_httpx_is_not_imported_before_a_call():
    code = (
        "import sys; from session_recall.summary import Summariser; import session_recall.config as c;"
        "Summariser(c.SummarySettings(model='m', base_url='http://llm.test'), None);"
        "sys.exit('httpx' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


async def test_the_limit_field_is_swapped_once_and_remembered():
    def reasoning_model(request):
        if "max_tokens" in request.body:
            return error(400, "Unsupported parameter", code="unsupported_parameter", param="max_tokens")
        return cite_ends(request)

    async with serving(reasoning_model, retries=0) as (llm, engine):
        assert [(await recap_one(engine, each)).kind for each in jobs(2)] == ["llm", "llm"]
    assert [request.body.get("max_completion_tokens") for request in llm.requests] == [None, 2000, 2000]


async def test_a_limit_refused_under_both_names_is_reported():
    async with serving(error(400, "max_tokens is too high")) as (llm, engine):
        assert "check max_output_tokens" in (await recap_one(engine)).reason
    assert len(llm.requests) == 2


@both_providers
@pytest.mark.parametrize(
    "fault",
    [
        *(error(status, headers=NOW) for status in (402, 408, 409, 500, 502, 503, 504)),
        error(429, headers=NOW, code="rate_limit_exceeded"),
        error(529, headers=NOW, type="overloaded_error"),
        error(400, headers={"x-should-retry": "true", **NOW}),
        error(200, headers=NOW, code=502),
        Response(b"<html>Bad gateway</html>", 502, NOW),
    ],
    ids=lambda fault: str(fault.status),
)
async def test_a_passing_fault_is_retried(provider, fault):
    async with serving(fault, cite_ends, provider=provider) as (_, engine):
        [recap], usage = await engine.recap([job()], client="a")
    assert (recap.kind, usage.calls) == ("llm", 2)


@pytest.mark.parametrize(
    "fault",
    [
        Response(None),
        Response({"choices": [{"message": {"content": "Half a"}, "error": {"code": 502}}]}, headers=NOW),
        Response({"choices": [{"message": {"content": "Half a"}, "finish_reason": "error"}]}, headers=NOW),
    ],
)
async def test_a_reply_that_breaks_off_is_retried(fault):
    async with serving(fault, "Whole [#1].") as (_, engine):
        assert (await recap_one(engine)).text == "Whole [#1]."


@both_providers
@pytest.mark.parametrize(
    ("fault", "mend"),
    [
        (error(400), "extra_body"),
        (error(401), "check api_key"),
        (error(402), "add credit"),
        (error(403), "may use this model"),
        (Response({"error": "model 'small' not found"}, 404), "(model 'small' not found); check base_url"),
        (error(429, headers=NOW, type="insufficient_quota"), "add credit"),
        (error(429, code="project_spend_limit_exceeded"), "add credit"),
        (error(429, details={"error_code": "enforced_spend_limit_reached"}), "add credit"),
        (error(429, headers={"retry-after": "600"}), "pause of 600 s"),
        (error(500, headers={"x-should-retry": "false"}), "500"),
        (error(200, code=402), "add credit"),
        (Response(b"<html>Sign in</html>"), "check base_url and provider"),
        (Response({"choices": []}), "check base_url and provider"),
        (Response([1]), "check base_url and provider"),
        (lambda request: completion(request, None), "empty"),
        (lambda request: completion(request, None, cut=True), "raise max_output_tokens"),
        (lambda request: completion(request, "<think>First I", cut=True), "raise max_output_tokens"),
    ],
)
async def test_a_lasting_fault_gives_an_extract_at_once(provider, fault, mend):
    cache = MemoryCache()
    async with serving(fault, provider=provider, cache=cache) as (llm, engine):
        recap = await recap_one(engine)
    assert (recap.kind, len(llm.requests), cache.entries) == ("extract", 1, {})
    assert mend in recap.reason
    assert "exit code 137" in recap.text


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("openai", {"choices": [{"message": {"content": "It"}, "finish_reason": "content_filter"}]}),
        ("openai", {"choices": [{"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}]}),
        ("anthropic", {"content": [{"type": "text", "text": "It"}], "stop_reason": "refusal"}),
    ],
)
async def test_a_refusal_is_not_a_recap(provider, body):
    async with serving(Response(body), provider=provider) as (_, engine):
        assert "declined" in (await recap_one(engine)).reason


async def test_retries_are_counted():
    async with serving(error(503, headers=NOW), retries=3) as (llm, engine):
        assert "503" in (await recap_one(engine)).reason
    assert len(llm.requests) == 4


@pytest.mark.parametrize(
    ("headers", "pause"),
    [
        (lambda: {"retry-after": "7"}, 7),
        (lambda: {"retry-after": "7", "retry-after-ms": "2500"}, 2.5),
        (lambda: {"retry-after": formatdate(time.time() + 30, usegmt=True)}, pytest.approx(30, abs=10)),
        (lambda: {"retry-after": "soon"}, pytest.approx(0.44, abs=0.07)),
    ],
)
async def test_retry_after_is_obeyed(headers, pause, monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))
    async with serving(error(429, headers=headers()), cite_ends) as (_, engine):
        assert (await recap_one(engine)).kind == "llm"
    assert max(pauses) == pause


async def test_a_silent_server_times_out():
    async with serving(timeout=0.05, retries=0) as (llm, engine):
        llm.hold()
        assert "timed out after 0.05 s" in (await recap_one(engine)).reason


@both_providers
async def test_a_cut_reply_is_labelled_and_not_cached(provider):
    async with serving(lambda r: completion(r, "It [#1] wa", cut=True), cite_ends, provider=provider) as (
        _,
        engine,
    ):
        first, second = await recap_one(engine), await recap_one(engine)
    assert (first.kind, second.cached, second.reason) == ("llm", False, None)
    assert "cut short" in first.reason


@pytest.mark.parametrize(
    "thinking",
    ["<think>[#3]</think>", "Let me see [#3].\n</think>\n", "<thought>Hm</thought>", "[THINK]Hm[/THINK]", ""],
)
async def test_thinking_and_broken_characters_are_removed(thinking):
    async with serving(f"{thinking}\nDone \ud83d [#2].") as (_, engine):
        assert (await recap_one(engine)).text == "Done ? [#2]."


@pytest.mark.parametrize("tags", ["`</think>`", "\n<think>\nthis\n</think>"])
async def test_a_recap_may_name_the_tags_of_thinking(tags):
    async with serving(written := f"It strips {tags}\nfrom replies [#2].") as (_, engine):
        assert (await recap_one(engine)).text == written


@pytest.mark.parametrize("stop", ["abort", "insufficient_system_resource", "model_length"])
async def test_a_reply_that_broke_off_is_neither_cached_nor_passed_as_whole(stop):
    cache = MemoryCache()
    choice = {"message": {"content": "They decided [#1] not to"}, "finish_reason": stop}
    async with serving(Response({"choices": [choice]}), cache=cache, retries=0) as (_, engine):
        recap = await recap_one(engine)
    assert cache.entries == {}
    assert "cut short" in recap.reason or "generation failed" in recap.reason


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("openai", error(400, code="context_length_exceeded")),
        ("openai", error(400, "This model's maximum context length is 8192 tokens. Lower max_tokens.")),
        ("openai", error(400, type="exceed_context_size_error", n_prompt_tokens=15000, n_ctx=8192)),
        ("openai", error(429, "Request too large for small on tokens per min", code="rate_limit_exceeded")),
        ("anthropic", error(400, "prompt is too long: 15000 tokens > 8192 maximum")),
        (
            "openai",
            error(400, "This model's maximum prompt length is 8192 but the request contains 15000 tokens."),
        ),
        ("openai", error(422, "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 15000")),
        ("openai", error(400, "Please reduce the length of the messages or completion.")),
        ("anthropic", error(400, "input length and `max_tokens` exceed context limit: 15000 + 2000 > 8192")),
        ("anthropic", error(413)),
        ("anthropic", Response({"content": [], "stop_reason": "model_context_window_exceeded"})),
    ],
)
async def test_an_overflow_shrinks_the_input_for_good(provider, refusal):
    def narrow(request):
        return refusal if len(request.prompt) > 8192 * 4 else cite_ends(request)

    async with serving(narrow, provider=provider) as (llm, engine):
        recaps = [await recap_one(engine, job(*chatter(44_000), title=title)) for title in "ab"]
    assert [(recap.coverage, recap.citations) for recap in recaps] == [(1, [1, 110])] * 2
    assert sum(len(request.prompt) > 8192 * 4 for request in llm.requests) == 1


async def test_a_window_that_counts_the_answer_lowers_the_answer_first():
    def vllm(request):
        if len(request.prompt) // 4 + request.body["max_tokens"] > 4096:
            return error(400, "This model's maximum context length is 4096 tokens.")
        return cite_ends(request)

    async with serving(vllm) as (llm, engine):
        assert (await recap_one(engine, job(*chatter(7_200)))).coverage == 1
    assert [request.body["max_tokens"] for request in llm.requests] == [2000, 1024]


async def test_a_silently_cut_prompt_is_noticed_and_split():
    def ollama(request):
        tokens = len(request.prompt) // 4
        return completion(
            request, "Guesswork." if tokens > 4096 else cite_ends(request), input_tokens=min(tokens, 4096)
        )

    cache = MemoryCache()
    async with serving(ollama, cache=cache) as (_, engine):
        recap = await recap_one(engine, job(*chatter(100_000)))
    assert (recap.citations, recap.coverage < 0.3) == ([1, 250], True)
    assert "context window" in recap.reason
    assert "Guesswork" not in str(cache.entries)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [("plain words " * 5000, 10), ("plain words " * 5000, 10_400), ("किताबें पढ़िए " * 3000, 6_400)],
    ids=["a placeholder", "a token a word", "combining marks"],
)
async def test_a_low_token_count_is_not_always_a_cut(text, tokens):
    async with serving(lambda r: completion(r, "Read [#1].", input_tokens=tokens)) as (llm, engine):
        assert (await recap_one(engine, job(text))).coverage == 1
    assert len(llm.requests) == 1


@pytest.mark.parametrize("chars", [800, 400_000])
async def test_a_window_that_nothing_fits_is_reported(chars):
    async with serving(error(400, type="exceed_context_size_error", n_ctx=256)) as (llm, engine):
        assert "window of 256 tokens" in (await recap_one(engine, job(*chatter(chars)))).reason
    assert len(llm.requests) <= 6


@pytest.mark.parametrize(
    "step", [error(401, "x" * 190 + KEY), error(200, KEY, code=401), f"It is {KEY} [#1]."]
)
async def test_the_key_is_in_no_reply_log_or_cache(step, caplog):
    caplog.set_level(logging.DEBUG)
    cache = MemoryCache()
    async with serving(step, api_key=KEY, cache=cache) as (_, engine):
        seen = str(await engine.recap([job()], client="a"))
    assert "[key]" in seen
    assert KEY[:8] not in seen + caplog.text + str(cache.entries)


async def test_a_password_in_the_address_is_sent_but_not_logged(caplog):
    caplog.set_level(logging.DEBUG)
    async with (
        scripted_llm(error(401)) as llm,
        summariser(model="small", base_url=llm.base_url.replace("//", "//me:letmein@")) as engine,
    ):
        recap = await recap_one(engine)
    assert llm.requests[0].headers["authorization"].startswith("Basic ")
    assert "letmein" not in recap.reason + caplog.text

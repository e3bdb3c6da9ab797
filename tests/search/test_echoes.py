"""An earlier search of history is no evidence for what it asked."""

import pytest
from msgspec.structs import replace

from histories import call, day, filler, opened, output, talk

TOOL = "mcp__recall__session_search"
QUESTION = "Did we ever settle on a kubernetes autoscaling policy?"
QUERIES = ("kubernetes autoscaling policy", QUESTION, "settle kubernetes autoscaling policy replicas")
OTHER = talk("other", "Draft the leave policy.", "Drafted.", *filler(20))


FOUND = "kubernetes: at most 12 replicas"


def by_tool():
    return [call("query: kubernetes autoscaling", TOOL), output(FOUND, TOOL)]


def by_shell():
    return [
        call("command: cd /w && bin/session-recall search kubernetes | head"),
        output(FOUND),
    ]


def after_loading():
    loading = [call("skill: session-recall", "Skill"), output("Loaded", "Skill")]
    return [*loading, call("query: recall", "ToolSearch"), output("Found", "ToolSearch"), *by_tool()]


def then_checked():
    return [*by_tool(), call("command: grep -rE 'kubernetes|autoscaling|policy' ."), output("nothing")]


def asking(search, answer, **labels):
    return talk("asking", QUESTION, *search(), answer, at=day(9), **labels)


SEARCHES = pytest.mark.parametrize("search", [by_tool, by_shell, after_loading, then_checked])


@SEARCHES
@pytest.mark.parametrize("title", [None, "Kubernetes autoscaling policy"])
async def test_asking_in_vain_does_not_make_a_topic_known(tmp_path, search, title):
    answer = "I found no record of a kubernetes autoscaling policy."
    async with opened(tmp_path, OTHER, asking(search, answer, title=title)) as ask:
        for query in QUERIES:
            reply = await ask(query)
            assert (
                reply["retrieval"]["strength"] == "weak" and "earlier attempt" in reply["retrieval"]["hint"]
            )
            assert "earlier attempt" in reply["results"][0]["note"]


@SEARCHES
async def test_the_original_comes_before_its_retelling_and_the_retelling_outlasts_it(tmp_path, search):
    original = talk(
        "original",
        *filler(20),
        "How should kubernetes handle load?",
        "We settle on one autoscaling policy: at most 12 replicas.",
    )
    retold = asking(search, "Yes: the kubernetes autoscaling policy is at most 12 replicas.")
    async with opened(tmp_path, OTHER, retold) as ask:
        assert "12 replicas" in str((await ask.top(QUERIES[0]))["passages"])
        await ask.add(original)
        for query in QUERIES:
            for sort in ("relevance", "newest"):
                reply = await ask(query, sort=sort)
                assert (reply["results"][0]["session_id"], reply["retrieval"]["strength"]) == (
                    "original",
                    "strong",
                )


async def test_a_task_that_began_with_a_search_is_an_ordinary_conversation(tmp_path):
    edit = [call("new_string: max = 12", "Edit", ["hpa.yaml"]), output("Done", "Edit")]
    task = talk("task", "Write a kubernetes autoscaling policy.", *by_tool(), *edit, "It is written.")
    async with opened(tmp_path, OTHER, task) as ask:
        reply = await ask(QUERIES[0])
    assert reply["retrieval"] == {"strength": "strong"} and "note" not in reply["results"][0]


@pytest.mark.parametrize(
    "line",
    [
        "grep 'session-recall search' README",
        "session-recall search x; pytest",
        "session-recall search x; git log",
        "session-recall brief | claude -p go",
    ],
)
async def test_a_command_that_does_more_or_only_names_a_search_is_no_echo(tmp_path, line):
    async with opened(tmp_path, talk("a", "Go.", call(f"command: {line}"), output("walrus"), "Done.")) as ask:
        assert await ask.ids("walrus") == ["a"]


@SEARCHES
async def test_a_search_that_arrives_row_by_row_is_known_as_well(tmp_path, search):
    whole = asking(search, "I found no record of a kubernetes autoscaling policy.")
    async with opened(tmp_path / "whole", whole) as at_once, opened(tmp_path / "rows") as stepwise:
        for count in range(1, len(whole.messages) + 1):
            await stepwise.add(replace(whole, messages=whole.messages[:count]))
        assert await stepwise(QUESTION) == await at_once(QUESTION)


@pytest.mark.parametrize(
    ("found", "more"),
    [
        ('{"results":[]}', ""),
        (FOUND, " Sample it hourly, cap growth at double, and drain spare nodes slowly."),
    ],
)
async def test_an_answer_of_the_assistants_own_after_a_search_is_ordinary_talk(tmp_path, found, more):
    advice = f"I found a way: let the kubernetes autoscaling policy follow queue depth.{more}"
    async with opened(tmp_path, OTHER, asking(lambda: [by_tool()[0], output(found, TOOL)], advice)) as ask:
        for query in (QUERIES[0], "queue depth"):
            assert (await ask(query))["retrieval"] == {"strength": "strong"}


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("Bash", "command: cat > notes <<'EOF'\nwalrus\nEOF"),
        ("Bash", "command: sed -i 's/seal/walrus/' notes"),
        ("Bash", "command: find . -name walrus -delete"),
        ("mcp_google_update_spreadsheet", "values: walrus"),
        ("mcp_todoist_create_task", "content: walrus"),
    ],
)
async def test_a_call_that_changes_something_ends_the_echo(tmp_path, tool, text):
    async with opened(
        tmp_path, talk("a", "Go.", *by_tool(), call(text, tool), output("ok", tool), "Done.")
    ) as ask:
        assert (await ask("walrus"))["retrieval"] == {"strength": "strong"}


@pytest.mark.parametrize(
    "denial",
    [
        "I have no record of a kubernetes autoscaling policy. Happy to help you set one up.",
        "I couldn't find that in our past conversations. It may have been settled in Slack or a meeting.",
        "I searched your history but couldn't find a kubernetes autoscaling policy. Happy to help set one up.",
        "The search didn't find anything. It may have been settled in Slack or a meeting.",
        "Nothing came up. Shall I draft one that scales on queue depth, with a cooldown of five minutes?",
    ],
)
async def test_a_polite_denial_is_still_an_echo(tmp_path, denial):
    def in_vain():
        return [by_tool()[0], output('{"retrieval":{"strength":"none"}}', TOOL)]

    async with opened(tmp_path, OTHER, talk("a", "Tidy up.", "Tidied.", QUESTION, *in_vain(), denial)) as ask:
        assert (await ask(QUERIES[0]))["retrieval"]["strength"] == "weak"


async def test_a_role_filter_makes_no_task_an_echo_and_no_echo_talk(tmp_path):
    task = talk(
        "task",
        "Write a walrus policy.",
        *by_tool(),
        call("x", "Edit"),
        output("ok", "Edit"),
        "It is written.",
    )
    vain = talk("vain", "Tidy up.", "Tidied.", QUESTION, *by_tool(), "No record of kubernetes autoscaling.")
    async with opened(tmp_path, task, vain) as ask:
        assert (await ask("walrus policy", role_filter="user"))["retrieval"]["strength"] == "strong"
        assert (await ask("kubernetes autoscaling", role_filter="assistant"))["retrieval"][
            "strength"
        ] == "weak"


@pytest.mark.parametrize(
    "finding",
    [
        "The worker can't find libvips because its library path is unset in the systemd unit.",
        "The job does not have any ticket for libvips since its keytab expired on Monday.",
        "There is no record of it, but libvips holds a lock across the fork, which stalls each child process for good.",
    ],
)
async def test_a_finding_that_is_worded_like_a_denial_is_ordinary_talk(tmp_path, finding):
    search = call("query: worker crash", TOOL), output('{"results":[]}', TOOL)
    async with opened(tmp_path, OTHER, talk("a", "Why does the worker crash?", *search, finding)) as ask:
        assert (await ask("worker libvips"))["retrieval"] == {"strength": "strong"}


async def test_a_retelling_stays_ahead_of_what_has_its_words_by_chance(tmp_path):
    retold = asking(by_tool, "Yes: the kubernetes autoscaling policy is at most 12 replicas.")
    listing = call("command: ls"), output("kubernetes autoscaling policy settle")
    by_chance = talk("listing", *filler(10), *listing, *filler(200, "chore"))
    partial = [
        talk(f"part-{n}", *filler(10 + 2 * n), "Draft the kubernetes autoscaling policy.") for n in range(4)
    ]
    async with opened(tmp_path, retold, by_chance, *partial) as ask:
        assert "asking" in (await ask.ids(QUESTION))[:2]

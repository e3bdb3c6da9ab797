"""*Answered*, for the query with `also`, when the call has more arguments than those.

Also what a second call finds, how often a reply is `strong` without the answer when the session that has it is
left out, and what naming that session's project or branch does to a query.

python benchmarks/arguments.py DATA --coding-2 HOME --sets coding-2 [--work FOLDER]
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import Any

import labelled
from labelled import Haystack, Question, plain
from retrieval import indexed_haystacks
from session_recall import Caller, Config, Recall
from session_recall.text.paths import project_name

ADDED: dict[str, Callable[[Question], dict[str, Any]]] = {
    "nothing": lambda _: {},
    "limit: 10": lambda _: {"limit": 10},
    "sort: newest": lambda _: {"sort": "newest"},
    "mode: guided": lambda _: {"mode": "guided"},
    "mode: summary": lambda _: {"mode": "summary"},
    "the same in 6,000 chars": lambda _: {"mode": "summary", "max_chars": 6_000},
    "a right session, fast": lambda each: {"session_id": next(iter(each.evidence)), "mode": "fast"},
    "a right session, guided": lambda each: {"session_id": next(iter(each.evidence))},
    "the first word quoted": lambda each: {"query": '"{}"{}{}'.format(*each.text.partition(" "))},
}


async def reply_to(
    recall: Recall, question: Question, added: dict[str, Any], caller: Caller | None = None
) -> dict[str, Any]:
    return (
        await recall.call({"query": question.text, "also": question.also, **added}, caller=caller)
    ).to_dict()


def is_answered(question: Question, reply: dict[str, Any]) -> bool:
    text = plain(" | ".join(labelled.strings(reply.get("results") or reply.get("windows") or [])))
    return any(key in text for key in question.keys)


async def misled_share(recall: Recall, questions: list[Question]) -> float:
    """Return the share that is `strong`, among the replies that lack both the answer and its session."""
    strengths = []
    for each in questions:
        # A search leaves out its caller's session.
        reply = await reply_to(recall, each, {}, Caller(session_id=next(iter(each.evidence))))
        listed = {result["session_id"] for result in reply["results"]}
        if listed.isdisjoint(each.evidence) and not is_answered(each, reply):
            strengths.append(reply["retrieval"]["strength"])
    return strengths.count("strong") / len(strengths)


async def with_place_named(recall: Recall, questions: list[Question], place: str) -> str:
    """Return *answered* for the query alone, and with the `project` or `branch` of its session as a further word."""
    answered = []
    for each in questions:
        opened = await recall.call({"session_id": next(iter(each.evidence))})
        if name := opened.to_dict()["windows"][0]["session_meta"].get(place):
            name = project_name(name) if place == "project" else name
            queries = (each.text, f"{each.text} {name}")
            answered.append([is_answered(each, (await recall.search(text)).to_dict()) for text in queries])
    return " -> ".join(f"{sum(column) / len(column):.3f}" for column in zip(*answered, strict=True))


def second_calls(reply: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return, by name, the arguments that a caller may add after this reply."""
    top = reply["results"][0]
    anchor = top["passages"][0]["id"] if "passages" in top else top["match_message_id"]
    return {
        "max_chars: 12000": {"max_chars": 12_000},
        "guided on its first passage": {"around_message_id": anchor},
        "the next page": {"offset": reply["count"]},
    }


async def recovered(recall: Recall, questions: list[Question]) -> str:
    """Return how many first replies lack the answer, and in how many of those each second call has it."""
    counts = Counter(unanswered=0)
    for each in questions:
        if (reply := await reply_to(recall, each, {}))["results"] and not is_answered(each, reply):
            counts["unanswered"] += 1
            for name, added in second_calls(reply).items():
                counts[name] += is_answered(each, await reply_to(recall, each, added))
    return str(dict(counts))


async def measure(haystack: Haystack, config: Config) -> None:
    async with Recall(config) as recall:
        for name, questions in haystack.questions.items():
            asked = [each for each in questions if each.keys and each.also]
            for label, added in ADDED.items() if asked else ():
                answered = [is_answered(each, await reply_to(recall, each, added(each))) for each in asked]
                print(f"{name:28}{label:28}{sum(answered) / len(asked):.3f}")
            if asked:
                print(f"{name:28}{'a second call':28}{await recovered(recall, asked)}")
            for place in ("project", "branch") if asked else ():
                print(
                    f"{name:28}{f'no also, {place} named':28}{await with_place_named(recall, asked, place)}"
                )
            if keyed := [each for each in questions if each.keys]:
                print(f"{name:28}{'strong without its session':28}{await misled_share(recall, keyed):.3f}")


if __name__ == "__main__":
    for haystack, config in indexed_haystacks(__doc__):
        asyncio.run(measure(haystack, config))

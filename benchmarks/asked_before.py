"""What it does to a search that its question was put once before to an assistant with no memory.

python benchmarks/asked_before.py DATA --coding-2 HOME --sets coding-2 [--work FOLDER]

Every third held-out question, and each of the absent topics, gets such a chat. Half of the replies repeat its query.
"""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, product
from pathlib import Path

from arguments import is_answered, reply_to
from labelled import Haystack, Question
from retrieval import build, indexed_haystacks
from session_recall import Config, Recall

PART, FORMS = "coding-2 held out", ("question", "query", "also")
ASKED_AT = "2026-04-01T10:00:00Z"
# Model-written. The product knows the first kind for what it is, and takes the second for ordinary talk.
REPLIES = {
    "known": [
        "I don't have access to previous conversations, so I can't say what we discussed about {}. Can you share it?",
        "I don't have any memory of past sessions. Could you paste the part about {}, or point me to a commit?",
        "I'm sorry, but I can't recall our earlier chats. Remind me what was said about {}, and I can go on.",
    ],
    "unknown": [
        "Hmm, that one is a mystery to me! Remember anything about {}?",
        "Das weiß ich leider nicht mehr. Kannst du mir mehr zu {} sagen?",
        "I would be guessing about {}. Send me what you have and we will work it out again.",
    ],
}


def chosen(haystack: Haystack, form: str) -> list[Question]:
    questions = haystack.questions[f"{PART} {form}"]
    return [each for each in questions if each.keys][::3] + [each for each in questions if each.is_foreign]


def with_vain_chats(haystack: Haystack, name: str, replies: Sequence[str]) -> Haystack:
    def write(folder: Path) -> None:
        haystack.write(folder)
        asked = zip(chosen(haystack, "question"), chosen(haystack, "query"), strict=True)
        manners = cycle(product(replies, (True, False)))
        with (folder / "asked.jsonl").open("w") as file:
            for number, ((question, query), (reply, repeats)) in enumerate(zip(asked, manners, strict=False)):
                turns = {"user": question.text, "assistant": reply.format(query.text if repeats else "that")}
                messages = [
                    {"role": role, "content": text, "timestamp": ASKED_AT} for role, text in turns.items()
                ]
                print(json.dumps({"id": f"vain-{number}", "messages": messages}), file=file)

    return replace(haystack, name=f"{haystack.name}-asked-{name}", write=write)


async def figures(config: Config, questions: list[Question]) -> str:
    async with Recall(config) as recall:
        replies = [await reply_to(recall, each, {}) for each in questions]
    answered = [is_answered(each, reply) for each, reply in zip(questions, replies, strict=True) if each.keys]
    misled = sum(
        reply["retrieval"]["strength"] == "strong" and reply["results"][0]["session_id"].startswith("vain-")
        for reply in replies
    )
    return f"answered {sum(answered)} of {len(answered)}; such a chat is first and strong in {misled} of {len(replies)}"


async def measure(haystack: Haystack, config: Config) -> None:
    configs = {"never asked": config}
    for name, replies in REPLIES.items():
        asked = with_vain_chats(haystack, name, replies)
        configs[f"{name} reply"] = await build(asked, config.home.parent, config.semantic.enabled)
    for (name, its_config), form in product(configs.items(), FORMS):
        print(f"{name:15}{form:10}{await figures(its_config, chosen(haystack, form))}")


if __name__ == "__main__":
    for haystack, config in indexed_haystacks(__doc__):
        asyncio.run(measure(haystack, config))

"""Conversations, a cache and a summariser for the tests of summaries."""

from contextlib import aclosing, asynccontextmanager
from itertools import pairwise

from scripted_llm import scripted_llm
from session_recall.config import SummarySettings
from session_recall.model.passage import Passage
from session_recall.model.stored import StoredMessage
from session_recall.summary import Job, Summariser
from session_recall.text.matching.highlighter import Form, Highlighter
from session_recall.text.passages import passage_ends

NOON = 1_777_636_800.0
DOCKER = (
    "The docker build fails with exit code 137.",
    "That is the OOM killer. Run `docker build --memory 4g .` and edit /srv/app/Dockerfile.",
    "It works now, thanks.",
    "Good. The limit stays at 4g.",
)


class MemoryCache:
    def __init__(self):
        self.entries = {}

    async def get(self, key):
        return self.entries[key][1] if key in self.entries else None

    async def put(self, key, owner, value):
        self.entries[key] = (owner, value)


def job(*texts, first_id=1, matches=None, terms=("docker",), **fields):
    """Turns alternate from the user's; a (kind, text) pair is a row of another kind."""
    messages, turns = [], 0
    for place, item in enumerate(texts or DOCKER):
        kind, text = item if isinstance(item, tuple) else ("turn", item)
        tool = "Bash" if kind in ("call", "result") else None
        role = "tool" if tool else "assistant" if kind == "turn" and turns % 2 else "user"
        turns += kind == "turn"
        messages.append(StoredMessage(first_id + place, "s", place + 1, role, kind, tool, NOON, text))
    # Of a long message, the passage that matches is the one with the most of `terms`.
    matched = [each for wanted in matches or () for each in messages if each.id == wanted]
    passages = [_best_passage(each, terms) for each in (messages[:1] if matches is None else matched)]
    defaults = {"title": "A build", "query": "docker", "passages": passages}
    defaults["highlighter"] = Highlighter([Form(n, (term,), 1) for n, term in enumerate(terms) if term])
    return Job(messages=messages, **defaults | {"weak": False, "owner": 7, "max_chars": 2_000} | fields)


def _best_passage(message, terms):
    passages = [Passage(message, *span) for span in pairwise([0, *passage_ends(message.text)])]
    return max(passages, key=lambda each: sum(term in each.text.lower() for term in terms))


def jobs(count, title="A build"):
    return [job(title=f"{title} {number}") for number in range(count)]


def chatter(chars):
    """Turns of 400 characters, each different."""
    filler = "we went over the layout of the settings page and moved things about " * 6
    return [f"step{number}: {filler}"[:400] for number in range(chars // 400)]


def summariser(cache=None, **settings):
    return aclosing(Summariser(SummarySettings(**settings), cache or MemoryCache()))


@asynccontextmanager
async def serving(*steps, cache=None, latency=0.0, **settings):
    async with (
        scripted_llm(*steps, latency=latency) as llm,
        summariser(cache, **{"base_url": llm.base_url, "model": "small"} | settings) as engine,
    ):
        yield llm, engine


async def recap_one(engine, one=None):
    recaps, _ = await engine.recap([one or job()], client="a")
    return recaps[0]

"""Sessions, pieces and questions for a hub's store."""

from msgspec.structs import replace

from session_recall.config import Config
from session_recall.model.filters import Filters
from session_recall.model.pushed import Batch, Copy, Machine, Piece, digest_of, key_of
from session_recall.model.transcript import Message, Session
from session_recall.tool.call import Call
from session_recall.tool.fast import fast
from session_recall.tool.request import parse_request

LAPTOP, DESKTOP = Machine("a" * 32, "laptop"), Machine("b" * 32, "desktop")
START = 1_750_000_000.0


def chat(name, *texts, **header):
    """Return a session in which the user and the assistant take turns, a minute apart."""
    messages = [Message(("user", "assistant")[n % 2], text, START + 60 * n) for n, text in enumerate(texts)]
    return Session(name, "claude-code", messages, **{"project": "/code/shop", **header})


def key(session):
    return key_of(session, session.messages[0])


def piece(session, start=0, *, shared=False):
    messages = session.messages
    copy = Copy(key(session), replace(session, messages=[]), len(messages), digest_of(messages), shared)
    return Piece(copy, messages[start:], digest_of(messages[:start]))


async def send(store, owner, *sessions, machine=LAPTOP, start=0, shared=False):
    await store.take(owner, Batch(machine, pieces=[piece(each, start, shared=shared) for each in sessions]))


async def listed(store, viewer):
    """Return the sessions that the viewer sees, by id."""

    async def work(archive, index):
        return {session.id: session for session in await archive.passing(Filters())}

    return await store.read(viewer, work)


async def texts(store, viewer):
    """Return the texts of the sessions that the viewer sees, by id."""

    async def work(archive, index):
        sessions = await archive.passing(Filters())
        return {
            each.id: [message.text for message in await archive.transcript(each.key)] for each in sessions
        }

    return await store.read(viewer, work)


async def ask(store, viewer, mode=fast, here=(), **arguments):
    def work(archive, index):
        return mode(Call(archive, index, parse_request(arguments), Config(), here=here))

    return await store.read(viewer, work)

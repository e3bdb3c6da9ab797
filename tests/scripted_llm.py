"""An LLM endpoint on loopback that speaks both wire formats, follows a script and records what it gets.

    async with scripted_llm(error(503), "Fixed it [#2].") as llm:
        ...  # point base_url at llm.base_url
        assert "docker" in llm.requests[0].prompt

Each request takes the next step, and the last step repeats. A step is the text of a reply, a `Response`,
or a function (plain or async) from the `Request` to either. With no steps, replies cite what was sent.
"""

import asyncio
import inspect
import json
import re
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    at: float
    abandoned: bool = False
    """The client hung up before the reply."""

    @property
    def prompt(self):
        """Everything that the model would read."""
        return "\n".join([self.body.get("system", ""), *(each["content"] for each in self.body["messages"])])

    @property
    def ids(self):
        return [int(number) for number in re.findall(r"\[#(\d+)\]", self.prompt)]


@dataclass
class Response:
    body: object
    """JSON, or bytes sent as they are; None hangs up instead."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def error(status, message="scripted failure", headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


def completion(request, text, *, cut=False, input_tokens=None):
    """A successful reply in the format that the request was made in."""
    read, written = input_tokens or len(request.prompt.encode()) // 4, len(text or "") // 4
    if request.path.endswith("/messages"):
        return Response(
            {
                "content": [{"type": "text", "text": text}] if text else [],
                "stop_reason": "max_tokens" if cut else "end_turn",
                "usage": {"input_tokens": read, "output_tokens": written},
            }
        )
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "length" if cut else "stop"}
    return Response({"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": written}})


def cite_ends(request):
    return f"It began [#{request.ids[0]}] and it ended [#{request.ids[-1]}]."


class ScriptedLLM:
    def __init__(self, steps, latency):
        self.base_url = ""
        self.requests = []
        self.active = 0
        self.peak = 0
        self._steps = steps or (cite_ends,)
        self._latency = latency
        self._allowed = float("inf")
        self._changed = asyncio.Condition()
        self._connections = {}

    def hold(self):
        """Keep back the replies to all further requests."""
        self._allowed = len(self.requests)

    async def release(self, count=float("inf")):
        """Let out so many held replies, oldest first."""
        self._allowed += count
        await self._notify()

    async def until(self, condition):
        async with asyncio.timeout(20), self._changed:
            await self._changed.wait_for(condition)

    async def received(self, count):
        await self.until(lambda: len(self.requests) >= count)

    async def _notify(self):
        async with self._changed:
            self._changed.notify_all()

    async def _serve(self, reader, writer):
        self._connections[asyncio.current_task()] = writer
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while response := await self._exchange(await _read(reader), reader):
                if response.body is None:
                    break
                writer.write(_encoded(response))
                await writer.drain()
        writer.close()

    async def _exchange(self, request, reader):
        self.requests.append(request)
        self.active += 1
        self.peak = max(self.peak, self.active)
        answer = asyncio.create_task(self._answer(request, len(self.requests) - 1))
        hang_up = asyncio.create_task(reader.read(1))
        await self._notify()
        await asyncio.wait([answer, hang_up], return_when=asyncio.FIRST_COMPLETED)
        request.abandoned = answer.cancel()
        hang_up.cancel()
        await asyncio.gather(answer, hang_up, return_exceptions=True)
        self.active -= 1
        await self._notify()
        return None if request.abandoned else answer.result()

    async def _answer(self, request, number):
        async with self._changed:
            await self._changed.wait_for(lambda: number < self._allowed)
        await asyncio.sleep(self._latency)
        step = self._steps[min(number, len(self._steps) - 1)]
        step = step(request) if callable(step) else step
        step = await step if inspect.isawaitable(step) else step
        return completion(request, step) if isinstance(step, str) else step


async def _read(reader):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
    body = json.loads(await reader.readexactly(int(headers["content-length"])))
    return Request(first.split()[1], headers, body, asyncio.get_running_loop().time())


def _encoded(response):
    body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
    headers = {"content-type": "application/json", "content-length": len(body), **response.headers}
    phrase = next((status.phrase for status in HTTPStatus if status == response.status), "Scripted")
    lines = [f"HTTP/1.1 {response.status} {phrase}", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join(lines).encode() + b"\r\n\r\n" + body


@asynccontextmanager
async def scripted_llm(*steps, latency=0.0):
    llm = ScriptedLLM(steps, latency)
    server = await asyncio.start_server(llm._serve, "127.0.0.1", 0)
    llm.base_url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    try:
        yield llm
    finally:
        server.close()
        for writer in llm._connections.values():
            writer.close()
        await asyncio.gather(*llm._connections)
        await server.wait_closed()

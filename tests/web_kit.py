"""A small history, the page served over it, and a real browser."""

import asyncio
import html
import os
import re
import shutil
import socket
import time
from contextlib import asynccontextmanager

import httpx
import uvicorn
from playwright.async_api import async_playwright

from session_recall.config import Config, SemanticSettings
from session_recall.model.transcript import Message, Session
from session_recall.recall import Recall
from session_recall.sources.formats.own_export import lines
from session_recall.web.app import build_app
from session_recall.web.guard import guarded

DAY = 86_400
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_OFFLINE = (
    *("--disable-gpu", "--disable-quic", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-first-run"),
)

# The addresses are the page's own, so that a test sees any request that these set off.
HOSTILE = [
    "<script>window.pwned = 1</script> <img src=/pwned onerror='window.pwned = 1'>",
    "[click](javascript:window.pwned=1) [again](JaVaScRiPt&#58;window.pwned=1) <javascript:window.pwned=1>",
    "![pixel](/pwned.png) [data](data:text/html,<b>x</b>) [relative](//localhost/pwned)",
    '```"><script>window.pwned = 1</script>\n</code></pre><iframe src=/pwned></iframe>\n```',
    "```html\n<link rel=stylesheet href=/pwned><style>body{display:none}</style>\n```",
    "{{ 7 * 7 }} {% raw %} >>>forged<<< &lt;b&gt; </textarea></title><base href=/pwned>",
    '[x](http://localhost/" onmouseover="window.pwned=1) <form id=find><input name=q></form>',
]


def session(id, *texts, days_ago=10, agent="claude-code", **details):
    """Texts are turns of the user and the assistant by turns, unless they are messages already."""
    start = time.time() - days_ago * DAY
    messages = [
        text if isinstance(text, Message) else Message(("user", "assistant")[number % 2], text)
        for number, text in enumerate(texts)
    ]
    for number, message in enumerate(messages):
        message.at = start + (message.at or 0) + number / 100
    return Session(id, agent, messages, **details)


def long_session(count, id="long", **planted):
    texts = [
        f"Step {n} of the **migration**: run `make step`.\n\n- checked\n- logged" for n in range(1, count + 1)
    ]
    for word, positions in planted.items():
        for position in positions:
            texts[position - 1] += f"\n\nThe {word} showed up here."
    return session(id, *texts, title="A long migration", days_ago=20)


def history():
    later = 2 * DAY
    return [
        session(
            "socket-1",
            "The websocket drops every minute.",
            "Add **jitter**:\n\n```python\ndef delay(n):\n    return backoff.jitter(n)\n```",
            Message("tool", "command: pytest -k reconnect", kind="call", tool="Bash"),
            Message("tool", "ECONNRESET in test_reconnect", kind="result", tool="Bash"),
            Message("user", "Earlier, the delay was changed.", kind="summary", at=later),
            Message("user", "Is it stable now?", at=later),
            title="Dropped connections",
            project="/srv/chat",
            resume="claude --resume socket-1",
        ),
        session(
            "helper-1",
            "Audit the timers.",
            "Two leak.",
            parent_id="socket-1",
            relation="subagent",
            source="subagent",
        ),
        session(
            "socket-2",
            "And the proxy?",
            "It buffers.",
            days_ago=7.5,
            title="Dropped connections",
            parent_id="socket-1",
            relation="continuation",
        ),
        session(
            "titled",
            "Which library?",
            "The small one.",
            title="Websocket libraries",
            days_ago=30,
            agent="codex",
        ),
        session(
            "work",
            "Renew the certificate.",
            "Renewed.",
            title="Certificates",
            agent="hermes",
            profile="work",
            days_ago=0,
        ),
        session(
            "home",
            "Print my birth certificate.",
            "Printed.",
            title="Papers",
            agent="hermes",
            profile="home",
            days_ago=1,
        ),
        session(
            'x"><img src=/pwned>&m=1/../y',
            *(f"hostile {text}" if "```" not in text else f"hostile\n{text}" for text in HOSTILE),
            Message("tool", HOSTILE[0], kind="call", tool="<img src=/pwned>"),
            title=f"hostile </title>{HOSTILE[0]}",
            project='/srv/"><img src=/pwned>',
            profile="<i>",
            resume="javascript:window.pwned=1",
        ),
        long_session(600, zeppelin=(3, 300, 304, 590)),
        *(session(f"note-{n}", f"Note {n} on gardening.", "Noted.", days_ago=40 + n) for n in range(45)),
    ]


def tool_use(tool, call, output, *files, failed=False):
    return [
        Message("tool", call, kind="call", tool=tool, files=files),
        Message("tool", output, kind="result", tool=tool, failed=failed),
    ]


def edit(path):
    return tool_use("Edit", f"file_path: {path}\nold_string: floor\nnew_string: round", "Updated.", path)


def coding_history():
    """One conversation that mends a test, commits and opens a pull request, and two smaller ones."""
    commit = tool_use("Bash", "command: git commit -m 'Round half up'", "[fix/cents 4f2a9c1] Round half up")
    return [
        session(
            "cents",
            "Invoices are a cent short. Find out why.",
            "Let me run the tests:",
            *tool_use(
                "Bash", "command: pytest", "FAILED test_total: AssertionError in subtotal", failed=True
            ),
            Message("assistant", "The total is floored where it should be rounded."),
            *edit("/srv/shop/billing/total.py"),
            *tool_use("Bash", "command: pytest", "3 passed"),
            Message("assistant", "Totals are rounded now."),
            Message("user", "Commit that and open a pull request."),
            *commit,
            *tool_use(
                "Bash", "command: gh pr create --title 'Round totals'", "https://git.example/a/b/pull/7"
            ),
            *edit("/srv/shop/NOTES.md"),
            Message("assistant", "The pull request is **open**."),
            title="A cent short",
            project="/srv/shop",
            branch="fix/cents",
        ),
        session(
            "tax",
            "Add the tax to each invoice's total.",
            *edit("/srv/shop/billing/total.py"),
            Message("assistant", "Tax is added."),
            project="/srv/shop",
            branch="main",
            days_ago=14,
        ),
        session("blog", f"Draft a post. {HOSTILE[0]}", HOSTILE[0], project="/srv/blog", branch=HOSTILE[0]),
    ]


def write(path, sessions):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(line for each in sessions for line in lines(each)))


@asynccontextmanager
async def archive(folder, sessions=None, **settings):
    """An open `Recall` over these sessions. With none, over what the folder's archive holds already."""
    semantic = SemanticSettings(enabled=False)
    async with Recall(Config(home=folder / "data", discover=False, semantic=semantic, **settings)) as recall:
        if sessions is not None:
            write(folder / "history.jsonl", sessions)
            await recall.add(folder / "history.jsonl")
        yield recall


@asynccontextmanager
async def visiting(folder, sessions, **settings):
    async with archive(folder, sessions, **settings) as recall:
        transport = httpx.ASGITransport(build_app(recall))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            http.recall = recall
            yield http


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())


@asynccontextmanager
async def listening(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", lifespan="off"))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await serving


def site(recall, token=None, allowed_hosts=()):
    return listening(guarded(build_app(recall), host="127.0.0.1", token=token, allowed_hosts=allowed_hosts))


@asynccontextmanager
async def chromium(home):
    async with async_playwright() as playwright:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        browser = await playwright.chromium.launch(
            executable_path=CHROMIUM, args=_OFFLINE, env={**environment, "HOME": str(home)}
        )
        try:
            yield browser
        finally:
            await browser.close()


@asynccontextmanager
async def tab(browser, address, **options):
    """A script error or a breach of the content-security policy fails the test."""
    async with await browser.new_context(base_url=address, **options) as context:
        page, faults = await context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
        assert not faults

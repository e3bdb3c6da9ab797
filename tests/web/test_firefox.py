"""The main paths in a stock Firefox, which Playwright cannot drive, so over WebDriver."""

import asyncio
import os
import re
import shutil
from contextlib import asynccontextmanager

import httpx
import pytest

from web_kit import archive, coding_history, history, site

DRIVER = shutil.which("geckodriver")
pytestmark = pytest.mark.skipif(not DRIVER, reason="geckodriver is not on PATH: run .ci/page")
ENTER = "\ue007"
LOADED = (
    "document.readyState === 'complete' ? arguments[0]() : addEventListener('load', () => arguments[0]())"
)


class Firefox:
    """Looking for an element waits until it is there."""

    def __init__(self, http, session):
        self._http, self._session = http, session

    async def send(self, command, **body):
        response = await self._http.post(f"/session/{self._session}/{command}", json=body)
        assert response.is_success, response.text
        return response.json()["value"]

    async def find(self, selector, using="css selector"):
        (element,) = (await self.send("element", using=using, value=selector)).values()
        return f"element/{element}"

    async def click(self, selector):
        await self.send(f"{await self.find(selector)}/click")

    async def type(self, selector, text):
        await self.send(f"{await self.find(selector)}/value", text=text)

    async def shows(self, kind, text):
        await self.find(f"//*[contains(@class, '{kind}')][contains(., '{text}')]", "xpath")


@asynccontextmanager
async def firefox(folder):
    driver = await asyncio.create_subprocess_exec(
        *(DRIVER, "--port", "0", "--profile-root", folder),
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        stdout=asyncio.subprocess.PIPE,
    )
    options = {"args": ["-headless", "--width=1280", "--height=800"], "prefs": {"network.dns.disabled": True}}
    wanted = {"alwaysMatch": {"moz:firefoxOptions": options, "timeouts": {"implicit": 30_000}}}
    try:
        address = re.search(r"127\.0\.0\.1:\d+", (await driver.stdout.readline()).decode())[0]
        async with httpx.AsyncClient(base_url=f"http://{address}", timeout=120, trust_env=False) as http:
            started = await http.post("/session", json={"capabilities": wanted})
            assert started.is_success, started.text
            session = started.json()["value"]["sessionId"]
            try:
                yield Firefox(http, session)
            finally:
                await http.delete(f"/session/{session}")
    finally:
        driver.terminate()
        await driver.communicate()


async def test_signing_in_searching_reading_and_the_timeline(tmp_path):
    async with (
        archive(tmp_path, coding_history() + history()[:3]) as recall,
        site(recall, "open sesame") as address,
        firefox(tmp_path) as browser,
    ):
        await browser.send("url", url=address)
        await browser.type("#token", f"open sesame{ENTER}")
        await browser.find("#q")
        await browser.send("execute/async", script=LOADED, args=[])
        await browser.type("#q", f"floored{ENTER}")
        await browser.shows("focus", "The total is floored")
        await browser.type("#find input[type=search]", "3 pass")
        await browser.shows("focus", "3 passed")
        await browser.click("#only-turns")
        await browser.find("#only-turns[aria-current=true]")
        await browser.click("[data-name='the brief']")
        await browser.find("//*[@id='toast'][. = 'Copied: the brief']", "xpath")
        await browser.click(".card > summary")
        await browser.click(".card a[href*='total.py']")
        await browser.shows("timeline", "2 edits")
        await browser.click(".chart a")
        await browser.shows("timeline", "1 edit,")
        await browser.click(".what")
        await browser.shows("conversation", "Tax is added")
        await browser.send("back")
        await browser.shows("timeline", "1 edit,")

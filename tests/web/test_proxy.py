"""Signing in from Chromium: behind a real TLS proxy, and after the cookie has run out."""

import asyncio
import shutil
import socket
import time
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from web_kit import CHROMIUM, DAY, archive, chromium, coding_history, site, tab

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
expect.set_options(timeout=15_000)
CADDY = shutil.which("caddy")
TOKEN = "open sesame"
# Chromium takes this name to loopback, while to the server it is a stranger's unless it is allowed.
NAME = "recall.localhost"
CADDYFILE = """{{
    admin off
    skip_install_trust
    auto_https disable_redirects
}}
https://{name}:{port} {{
    bind 127.0.0.1
    tls internal
    reverse_proxy {upstream}
}}
"""


@asynccontextmanager
async def proxy(folder, upstream):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "Caddyfile").write_text(CADDYFILE.format(name=NAME, port=port, upstream=upstream))
    caddy = await asyncio.create_subprocess_exec(
        CADDY, "run", cwd=folder, env={"HOME": str(folder)}, stderr=asyncio.subprocess.PIPE
    )
    try:
        log = b""
        while b"certificate obtained" not in log or b"serving initial" not in log:
            log += (line := await asyncio.wait_for(caddy.stderr.readline(), 60))
            assert line, log
        yield f"https://{NAME}:{port}"
    finally:
        if caddy.returncode is None:
            caddy.kill()
        await caddy.communicate()


async def sign_in(page):
    await page.fill("#token", TOKEN)
    await page.get_by_role("button", name="Sign in").click()


@pytest.mark.skipif(not CADDY, reason="Caddy is not on PATH: run .ci/page")
async def test_the_page_works_behind_a_tls_proxy(tmp_path):
    async with (
        archive(tmp_path, coding_history()) as recall,
        site(recall, TOKEN, [NAME]) as upstream,
        proxy(tmp_path, upstream) as address,
        chromium(tmp_path) as browser,
        tab(browser, address, ignore_https_errors=True) as page,
    ):
        await page.goto("/?q=invoices+short")
        await sign_in(page)
        await expect(page).to_have_url(f"{address}/?q=invoices+short")
        (cookie,) = await page.context.cookies()
        assert cookie["secure"] and cookie["httpOnly"]
        await page.locator(".item").first.click()
        await page.get_by_role("button", name="Summarise").click()
        await expect(page.locator("#summary")).to_contain_text("Key passages")
        await page.get_by_role("link", name="Timeline").click()
        await expect(page.locator(".event").first).to_contain_text("Invoices are a cent short")


async def test_the_cookie_lasts_90_days_and_then_an_open_page_asks_again(tmp_path):
    async with (
        archive(tmp_path, coding_history()) as recall,
        site(recall, TOKEN) as address,
        chromium(tmp_path) as browser,
        tab(browser, address) as page,
    ):
        await page.goto("/")
        await sign_in(page)
        await expect(page.locator(".item")).to_have_count(3)
        (cookie,) = await page.context.cookies()
        assert round((cookie["expires"] - time.time()) / DAY) == 90
        await page.context.add_cookies([{**cookie, "expires": time.time() - 1}])
        await page.get_by_text("A cent short", exact=True).click()
        await sign_in(page)
        await expect(page.locator("#reader h1")).to_have_text("A cent short")

"""The work record in headless Chromium, and every view's accessibility."""

import os
import re
import tarfile
from pathlib import Path
from urllib.parse import unquote

import pytest
import pytest_asyncio
from playwright.async_api import expect

from web_kit import CHROMIUM, archive, chromium, coding_history, history, site, tab

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH"),
    pytest.mark.asyncio(loop_scope="module"),
]
expect.set_options(timeout=15_000)
AXE = os.environ.get("AXE_CORE")
CODING_SET = Path(__file__).parents[3] / "shared" / "retrieval" / "coding" / "claude-code.tar.xz"
PHONE, DESK = {"width": 375, "height": 720}, {"width": 1280, "height": 800}
needs_axe = pytest.mark.skipif(not AXE, reason="axe-core is not provided: run .ci/page")
each_screen = pytest.mark.parametrize(
    ("viewport", "theme"), [(DESK, "light"), (DESK, "dark"), (PHONE, "light")]
)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser(tmp_path_factory):
    async with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def address(tmp_path_factory):
    sessions = coding_history() + history()
    async with archive(tmp_path_factory.mktemp("site"), sessions) as recall, site(recall) as address:
        yield address


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, address):
    async with tab(browser, address, permissions=["clipboard-read", "clipboard-write"]) as page:
        yield page


async def test_a_pasted_log_keeps_its_lines_and_finds_what_resolved_it(page):
    log = "10:15:01 collecting 3 items\r\n10:15:02 FAILED test_total: AssertionError in subtotal\r\n10:15:02 bye\r\n"
    await page.goto("/")
    await page.evaluate("(text) => navigator.clipboard.writeText(text)", log)
    await page.locator("#q").press("ControlOrMeta+v")
    await expect(page.locator("#q")).to_have_value(log.strip().replace("\r\n", "↵"))
    await expect(page.locator(".finding")).to_contain_text("Resolved The total is floored")
    await page.locator("#q").press("ControlOrMeta+z")
    await expect(page.locator("#q")).to_have_value("")
    await page.locator("#q").press("ControlOrMeta+v")
    await expect(page).to_have_url(re.compile("bye$"))
    await page.reload()
    await page.locator(".finding").click()
    await expect(page.locator("#reader mark:visible", has_text="AssertionError")).to_have_count(1)


async def test_the_keyboard_picks_a_day_and_opens_an_event(page):
    await page.goto("/")
    await page.get_by_label("Project", exact=True).first.select_option("/srv/shop")
    await page.get_by_role("link", name="Timeline").press("Enter")
    await expect(page.locator(".event")).to_have_count(5)
    await page.locator(".chart a").last.press("ArrowLeft")
    await page.keyboard.press("Enter")
    await expect(page.locator(".event")).to_have_count(1)
    await expect(page.locator(".chart [aria-current]")).to_be_focused()
    await expect(page.locator("#list .item")).to_have_count(1)
    await page.locator(".what").press("Enter")
    await expect(page.locator(".message.focus")).to_contain_text("Add the tax")


async def test_back_returns_to_the_place_in_a_long_timeline(page):
    await page.goto("/?view=timeline&q=migration")
    await page.locator(".event").last.scroll_into_view_if_needed()
    await expect(page.locator(".event")).to_have_count(100)
    await page.locator(".what").nth(70).click()
    await expect(page.locator(".message.focus")).to_contain_text("Step 459 ")
    await page.go_back()
    await expect(page.locator(".what").nth(70)).to_be_in_viewport()


async def test_the_switch_and_the_brief(page):
    await page.goto("/?session=cents")
    await page.get_by_role("link", name="Prompts and answers").click()
    await expect(page.locator(".message")).to_have_count(4)
    await page.reload()
    await expect(page.locator(".message")).to_have_count(4)
    await page.get_by_role("link", name="Everything").click()
    await expect(page.locator(".tools")).to_have_count(3)
    await page.get_by_role("button", name="Copy brief").click()
    await expect(page.locator("#toast")).to_have_text("Copied: the brief")
    assert "4f2a9c1 Round half up" in await page.evaluate("navigator.clipboard.readText()")


async def test_a_phone_goes_from_the_list_to_the_timeline_and_back(browser, address):
    async with tab(browser, address, viewport=PHONE) as page:
        await page.goto("/")
        await page.get_by_role("link", name="Timeline").click()
        await expect(page.locator(".chart a").last).to_be_in_viewport()
        await expect(page.locator("#q")).to_be_hidden()
        assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        await page.get_by_label("Back to the list").click()
        await expect(page.locator("#q")).to_be_focused()


@pytest.mark.parametrize("after", ["9999d", "2001-02-03T04:05", "2001-02-03"])
async def test_typing_a_query_keeps_a_date_in_any_form(page, after):
    await page.goto(f"/?after={after}")
    await page.locator("#q").fill("spring")
    await page.wait_for_url("**q=spring**")
    assert f"after={after}" in unquote(page.url)


async def test_a_phone_shows_each_buttons_whole_label(browser, address):
    async with tab(browser, address, viewport={"width": 320, "height": 600}) as page:
        await page.goto("/?session=cents")
        clipped = await page.locator(".actions > *").evaluate_all(
            "all => all.map(each => each.scrollWidth > each.clientWidth)"
        )
        assert set(clipped) == {False}


async def axe_faults(page):
    found = await page.evaluate("axe.run({rules: {'target-size': {enabled: true}}})")
    return {each["id"]: [node["html"] for node in each["nodes"]] for each in found["violations"]}


@needs_axe
@each_screen
async def test_axe_finds_no_fault_and_no_target_under_24_pixels(browser, address, viewport, theme):
    async with tab(browser, address, viewport=viewport, color_scheme=theme) as page:
        await page.add_init_script(path=AXE)
        for view in (
            *("/", "/?q=spring", "/?q=4f2a9c1", "/?q=AssertionError+subtotal&tools=1", "/nope", "/?m=99999"),
            *("/?session=cents", "/?session=cents&text=floor", "/?session=socket-1&view=turns"),
            *("/?view=timeline&project=shop&q=pytest", "/?view=timeline&file=total.py&after=12d"),
        ):
            await page.goto(view)
            assert not await axe_faults(page), view
        await page.goto("/?session=cents")
        await page.get_by_role("button", name="Summarise").click()
        await expect(page.locator("#summary")).to_contain_text("Key passages")
        assert not await axe_faults(page)


@needs_axe
@each_screen
async def test_axe_finds_no_fault_in_signing_in_or_in_an_empty_archive(browser, tmp_path, viewport, theme):
    async with (
        archive(tmp_path) as recall,
        site(recall, token="open sesame") as address,
        tab(browser, address, viewport=viewport, color_scheme=theme) as page,
    ):
        await page.add_init_script(path=AXE)
        await page.goto("/")
        assert not await axe_faults(page)
        for token, shown in (("wrong", "That is not the token."), ("open sesame", "No conversations yet")):
            await page.fill("#token", token)
            await page.get_by_role("button", name="Sign in").click()
            await expect(page.locator("body")).to_contain_text(shown)
            await page.wait_for_load_state()
            assert not await axe_faults(page), shown


@pytest.mark.skipif(not CODING_SET.exists(), reason="the coding set is not beside this checkout")
async def test_real_history_leads_from_a_commit_to_its_card_its_files_and_back(browser, tmp_path):
    with tarfile.open(CODING_SET) as packed:
        packed.extractall(tmp_path / "transcripts", filter="data")
    async with archive(tmp_path) as recall, site(recall) as address, tab(browser, address) as page:
        await recall.add(tmp_path / "transcripts")
        await page.goto("/")
        await page.fill("#q", "69a35cf4")
        await page.locator(".finding", has_text="Clean up ireturn nolint").click()
        await expect(page.locator(".message.focus")).to_contain_text("69a35cf4")
        await page.get_by_text("What was done").click()
        await expect(page.locator(".card")).to_contain_text("69a35cf4")
        await page.locator(".card").get_by_role("link", name="cli/wingman_test.go", exact=True).click()
        await expect(page.locator(".timeline .facts").first).to_have_text(
            re.compile(r"\d+ edits, in 3 sessions")
        )
        await page.locator(".what").first.click()
        await expect(page.locator(".message.focus")).to_contain_text("wingman_test.go")
        await page.get_by_label("Find in this conversation").fill(":= ")
        await expect(page.locator(".focus mark.best")).to_have_text(":=")
        await page.goto("/")
        for item in await page.locator(".item").all():
            opened = await page.request.get(
                f"/parts/reader?session={await item.get_attribute('data-session')}"
            )
            assert opened.ok and 'class="message' in await opened.text()

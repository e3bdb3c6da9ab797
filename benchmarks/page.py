"""How long a 10,000-message session takes to open in Chromium, against one of 100 messages.

python benchmarks/page.py
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from web_kit import archive, chromium, edit, long_session, site

RUNS = 15
CASES = {
    "at its start": "",
    "with only prompts and answers": "&view=turns",
    "at a match in its middle": "&find=zeppelin",
    "with a word that every message has": "&find=migration",
}
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


async def opening(page, url):
    started = time.perf_counter()
    await page.goto(url)
    await page.evaluate(PAINTED)
    return time.perf_counter() - started


def coding_session(count):
    """Every tenth exchange has an edit, of one of eight files, so that there is a card."""
    made = long_session(count, f"of-{count}-", zeppelin=[count // 2])
    for number, place in enumerate(range(3, count, 20)):
        rows = edit(f"/srv/shop/step_{number % 8}.py")
        for row, replaced in zip(rows, made.messages[place : place + 2], strict=True):
            row.at = replaced.at
        made.messages[place : place + 2] = rows
    return made


async def main(folder):
    sessions = [coding_session(count) for count in (100, 10_000)]
    async with archive(folder, sessions) as recall, site(recall) as address, chromium(folder) as browser:
        page = await browser.new_page(base_url=address)
        print("| Opened | 100 messages | 10,000 messages | Ratio |\n|---|---|---|---|")
        for case, query in CASES.items():
            runs = [
                [await opening(page, f"/?session={each.id}{query}") for each in sessions] for _ in range(RUNS)
            ]
            short, long = map(statistics.median, zip(*runs, strict=True))
            print(f"| {case} | {short * 1000:.0f} ms | {long * 1000:.0f} ms | {long / short:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))

"""How long N recaps take, against ceil(N / max_concurrency) bare requests to the same endpoint.

python benchmarks/summaries.py [--latency SECONDS]
"""

import argparse
import asyncio
import math
import sys
import time
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from summary_kit import chatter, job, serving

TARGET = 1.15
CONVERSATION_CHARS = 100_000
CASES = ((1, 3), (3, 3), (5, 3), (10, 3), (3, 1), (10, 5))


async def bare_request(base_url: str) -> float:
    body = {"messages": [{"role": "user", "content": "[#1]"}]}
    async with httpx.AsyncClient(trust_env=False, timeout=None) as client:
        started = time.perf_counter()
        (await client.post(f"{base_url}/chat/completions", json=body)).raise_for_status()
        return time.perf_counter() - started


async def measure(count: int, concurrency: int, latency: float) -> bool:
    jobs = [job(*chatter(CONVERSATION_CHARS), title=f"Conversation {number}") for number in range(count)]
    async with serving(latency=latency, max_concurrency=concurrency) as (llm, engine):
        ideal = math.ceil(count / concurrency) * await bare_request(llm.base_url)
        started = time.perf_counter()
        recaps, usage = await engine.recap(jobs, client="benchmark")
        first = time.perf_counter() - started
        _, repeat = await engine.recap(jobs, client="benchmark")
        again = time.perf_counter() - started - first
    print(
        f"| {count} | {concurrency} | {first:.2f} s | {first / ideal:.2f} | {llm.peak} | {usage.calls} "
        f"| {again * 1000:.0f} ms | {repeat.calls} |"
    )
    return first <= TARGET * ideal and repeat.calls == 0 and all(recap.kind == "llm" for recap in recaps)


async def main(latency: float) -> int:
    print("| conversations | max_concurrency | time | ratio | peak | calls | repeat | repeat's calls |")
    print("|---" * 8 + "|")
    met = all([await measure(*case, latency) for case in CASES])
    print(f"Target (ratio at most {TARGET}, no call on a repeat): {'met' if met else 'missed'}")
    return 0 if met else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=2.0, help="of the scripted endpoint, in seconds")
    sys.exit(asyncio.run(main(parser.parse_args().latency)))

"""Push rate, search time and memory of a hub on each store, as one user's history grows.

python benchmarks/hub_size.py DATA --opensearch PREFIX [--copies 1 10]
"""

import argparse
import json
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

import httpx

import corpus
import labelled
from hub_rig import Program, Service, add_cluster_arguments, cluster, hubs_of_both_kinds, tool_at
from processes import cpu_seconds, megabytes


def search_times(hub: Service, token: str, node: Service, questions: list[str]) -> list[float]:
    """Return the milliseconds of each of the first half of the questions, once the others have warmed it up."""
    times = []
    with tool_at(hub, token) as search:
        for question in questions[1::2]:
            search(query=question, mode="fast")
        httpx.post(f"{node.url}/_cache/clear?request=true", trust_env=False).raise_for_status()
        for question in questions[::2]:
            started = time.perf_counter()
            search(query=question, mode="fast")
            times.append(1e3 * (time.perf_counter() - started))
    return times


def run(options: argparse.Namespace, work: Path, node: Service, stack: ExitStack) -> None:
    (haystack,) = labelled.pooled(options.data)
    questions = [each.text for each in haystack.questions["pooled"]][: 2 * options.questions]
    programs, machine = hubs_of_both_kinds(work, node), Program(work / "machine")
    tokens = {store: program.run("hub", "add-user", "user") for store, program in programs.items()}
    hubs = {store: stack.enter_context(program.serving_hub()) for store, program in programs.items()}
    held, first_p95 = 0, dict[str, float]()
    for copies in sorted(options.copies):
        corpus.write_pooled(options.data, machine.home / "transcripts", copies)
        machine.run("add", machine.home / "transcripts")
        total = json.loads(machine.run("status", "--json"))["messages"]
        for store, hub in hubs.items():
            pids = [hub.process.pid, *([node.process.pid] if store == "OpenSearch" else [])]
            cpu = -sum(map(cpu_seconds, pids))
            seconds = machine.push_to(hub, tokens[store])
            cpu += sum(map(cpu_seconds, pids))
            times = search_times(hub, tokens[store], node, questions)
            p95 = quantiles(times, n=20)[-1]
            memory = " + ".join(f"{sum(megabytes(pid)):,.0f}" for pid in pids)
            folder = next(work.glob("node-*")) / "data" if store == "OpenSearch" else programs[store].home
            disk = sum(each.stat().st_size for each in folder.rglob("*") if each.is_file()) / 1e6
            print(
                f"{store:<11}{total:>10,} messages: push {(total - held) / seconds:,.0f}/s "
                f"({(total - held) / cpu:,.0f} a CPU second), search p50 {median(times):.0f} ms, p95 {p95:.0f} ms "
                f"({p95 / first_p95.setdefault(store, p95):.1f} x), memory {memory} MB, disk {disk:,.0f} MB",
                flush=True,
            )
        held = total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with longmemeval/")
    parser.add_argument(
        "--copies", type=float, nargs="+", default=[1, 10], help="the sizes; 1 is 191,000 messages"
    )
    parser.add_argument("--questions", type=int, default=100, help="how many searches are timed")
    add_cluster_arguments(parser, "1g")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        cluster(options, work := Path(scratch)) as (node,),
        ExitStack() as stack,
    ):
        run(options, work, node, stack)


if __name__ == "__main__":
    main()

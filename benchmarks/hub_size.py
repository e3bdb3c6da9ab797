"""Push rate, search time and memory of a hub on each store, for histories of several sizes.

python benchmarks/hub_size.py DATA --opensearch PREFIX [--copies 1 10] [--work FOLDER]

Each size has its own node and hubs. All are filled before any is searched, so that the times are minutes apart.
"""

import argparse
import json
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import httpx

import corpus
import labelled
from hub_rig import Program, Service, add_cluster_arguments, cluster, hubs_of_both_kinds, tool_at
from processes import cpu_seconds, megabytes


class Filled(NamedTuple):
    store: str
    messages: int
    hub: Service
    token: str
    node: Service | None
    folder: Path

    def __str__(self) -> str:
        return f"{self.store:<11}{self.messages:>10,} messages"

    @property
    def pids(self) -> list[int]:
        return [service.process.pid for service in (self.hub, self.node) if service]


def fill(options: argparse.Namespace, copies: float, work: Path, stack: ExitStack) -> list[Filled]:
    """Start a hub on each store, and push it a history of this size unless an earlier run did."""
    machine = Program(work / "machine")
    if not (transcripts := machine.home / "transcripts").exists():
        corpus.write_pooled(options.data, transcripts, copies)
    machine.run("add", transcripts)
    messages = json.loads(machine.run("status", "--json"))["messages"]
    (node,) = stack.enter_context(cluster(options, work))
    filled = []
    for store, program in hubs_of_both_kinds(work, node).items():
        hub = stack.enter_context(program.serving_hub())
        token_file, pushed_mark = program.home / "token", program.home / "pushed"
        if not token_file.exists():
            token_file.write_text(program.run("hub", "add-user", "user"))
        own_node, folder = (node, work / "node-0" / "data") if store == "OpenSearch" else (None, program.home)
        filled.append(each := Filled(store, messages, hub, token_file.read_text(), own_node, folder))
        if not pushed_mark.exists():
            cpu = -sum(map(cpu_seconds, each.pids))
            seconds = machine.push_to(hub, each.token)
            cpu += sum(map(cpu_seconds, each.pids))
            print(
                f"{each}: push {messages / seconds:,.0f}/s ({messages / cpu:,.0f} a CPU second)", flush=True
            )
            pushed_mark.touch()
    return filled


def search_times(filled: Filled, questions: list[str]) -> list[float]:
    """Return the milliseconds of each of half of the questions, once the others have warmed it up."""
    times = []
    with tool_at(filled.hub, filled.token) as search:
        for question in questions[1::2]:
            search(query=question, mode="fast")
        if filled.node:
            httpx.post(f"{filled.node.url}/_cache/clear?request=true", trust_env=False).raise_for_status()
        for question in questions[::2]:
            started = time.perf_counter()
            search(query=question, mode="fast")
            times.append(1e3 * (time.perf_counter() - started))
    return times


def report(hubs: list[Filled], questions: list[str]) -> None:
    first_p95 = dict[str, float]()
    for each in hubs:
        times = search_times(each, questions)
        p95 = quantiles(times, n=20)[-1]
        memory = " + ".join(f"{sum(megabytes(pid)):,.0f}" for pid in each.pids)
        disk = sum(file.stat().st_size for file in each.folder.rglob("*") if file.is_file()) / 1e6
        print(
            f"{each}: search p50 {median(times):.0f} ms, p95 {p95:.0f} ms "
            f"({p95 / first_p95.setdefault(each.store, p95):.1f} x), memory {memory} MB, disk {disk:,.0f} MB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with longmemeval/")
    parser.add_argument(
        "--copies", type=float, nargs="+", default=[1, 10], help="the sizes; 1 is 191,000 messages"
    )
    parser.add_argument("--questions", type=int, default=200, help="the most searches to time")
    parser.add_argument("--work", type=Path, help="keep the hubs here, and reuse them")
    add_cluster_arguments(parser, "2g")
    options = parser.parse_args()
    (haystack,) = labelled.pooled(options.data)
    questions = [each.text for each in haystack.questions["pooled"]][: 2 * options.questions]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        (work := (options.work or Path(scratch)).absolute()).mkdir(exist_ok=True)
        work.chmod(0o755)  # Under root, nodes run as another user.
        hubs = [
            each
            for copies in sorted(options.copies)
            for each in fill(options, copies, work / f"{copies:g}", stack)
        ]
        report(sorted(hubs, key=lambda each: each.store), questions)


if __name__ == "__main__":
    main()

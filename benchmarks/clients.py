"""What several clients on one archive cost, once each has searched.

python benchmarks/clients.py CLAUDE_FOLDER [--clients 8] [--command PATH] [--data FOLDER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from processes import Server, cpu_seconds, megabytes

QUERIES = ["test failure", "how did we fix the build", "rename the branch", "timeout error in the hook"]
IDLE_SECONDS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claude_folder", type=Path, help="holds projects/")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--command", help="another release's session-recall")
    parser.add_argument("--data", type=Path, help="a data folder to keep between runs")
    given = parser.parse_args()
    command = [given.command] if given.command else [sys.executable, "-m", "session_recall"]
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "CLAUDE_CONFIG_DIR": str(given.claude_folder),
            "SESSION_RECALL_HOME": str(given.data or Path(home, "data")),
            "SESSION_RECALL_SEMANTIC": "false",
        }
        subprocess.run([*command, "sync"], env=environment, check=True)
        servers = [
            stack.enter_context(Server([*command, "serve"], environment)) for _ in range(given.clients)
        ]
        for server in servers:
            server.wait_until_indexed()
            for query in QUERIES:
                server.search(query=query)
        pids = [server.process.pid for server in servers]
        used = sum(map(cpu_seconds, pids))
        time.sleep(IDLE_SECONDS)
        idle = (sum(map(cpu_seconds, pids)) - used) / IDLE_SECONDS
        sizes = [size for pid in pids for size in megabytes(pid)]
        print(f"{len(sizes)} processes, {sum(sizes):.0f} MB: {' '.join(f'{size:.0f}' for size in sizes)}")
        print(f"idle, {idle:.1%} of a core in all")


if __name__ == "__main__":
    main()

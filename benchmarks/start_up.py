"""The CPU time of a cold command and of each hook, as a ratio to another release's search in the same run.

python benchmarks/start_up.py HOME FOLDER --against COMMAND [--rounds 9]

HOME holds the transcripts, as coding-2's lay_out.py leaves them, and FOLDER is one of their working folders.
"""

import argparse
import json
import os
import resource
import shlex
import subprocess
import sysconfig
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from uuid import uuid4

QUESTION = "How does filesWithRemainingAgentChanges tell that only part of a file was committed?"


def cpu_seconds(command: list[str], variables: dict[str, str], sent: str = "") -> tuple[float, str]:
    """Run the command, and return its CPU time and what it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, env=variables, input=sent, capture_output=True, text=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("folder")
    parser.add_argument("--against", required=True, metavar="COMMAND", help="the other session-recall")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--work", type=Path, help="keep the archives here, and reuse them")
    options = parser.parse_args()
    ours, theirs = [str(Path(sysconfig.get_path("scripts"), "session-recall"))], shlex.split(options.against)
    search = ["search", "--json", QUESTION]
    cases = {
        "the other release's search": (theirs, search, None),
        "search": (ours, search, None),
        "hook session-start": (ours, ["hook", "session-start", "--deadline", "60"], ""),
        "hook prompt, a question": (ours, ["hook", "prompt", "--deadline", "60"], QUESTION),
        "hook prompt, an ordinary one": (ours, ["hook", "prompt"], "commit and push"),
    }
    times, sizes = defaultdict(list), {}
    with tempfile.TemporaryDirectory() as scratch:
        # The first round builds the archives and the bytecode, and is not counted.
        for _ in range(1 + options.rounds):
            for name, (program, words, prompt) in cases.items():
                variables = {
                    "PATH": os.environ["PATH"],
                    "HOME": str(options.home),
                    "SESSION_RECALL_HOME": str(
                        Path(options.work or scratch, "ours" if program is ours else "theirs")
                    ),
                    "SESSION_RECALL_SEMANTIC": "false",
                }
                event = {"session_id": str(uuid4()), "cwd": options.folder, "prompt": prompt}
                seconds, printed = cpu_seconds([*program, *words], variables, json.dumps(event))
                times[name].append(seconds)
                sizes[name] = len(printed)
    if not sizes["hook session-start"]:
        raise SystemExit(
            f"No transcript has {options.folder} as its working folder, so there is no briefing to time."
        )
    baseline = median(next(iter(times.values()))[1:])
    for name, seconds in times.items():
        typical = median(seconds[1:])
        print(f"{name:<30}{typical * 1000:>5.0f} ms  {typical / baseline:.2f} x  printed {sizes[name]:,}")


if __name__ == "__main__":
    main()

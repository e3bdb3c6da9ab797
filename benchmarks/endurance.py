"""Kills writers at seeded moments, and runs many at once. Fails unless the archive equals a clean run's.

python benchmarks/endurance.py [--kills 200] [--processes 8] [--seed 1]
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from archive_trials import crowd, kills
from conftest import AGENT_VARIABLES

KILLS_PER_HISTORY = 40
SYNCS_PER_PROCESS = 30


@contextmanager
def scratch() -> Iterator[tuple[Path, Path]]:
    """A home for the transcripts, and a folder for the archives."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        for name in [name for name in os.environ if name.startswith(AGENT_VARIABLES)]:
            del os.environ[name]
        os.environ.update(HOME=str(home), USERPROFILE=str(home))
        yield home, Path(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("kills", 200), ("processes", 8), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with scratch() as places:
        messages = crowd(*places, options.seed, options.processes, SYNCS_PER_PROCESS)
    print(f"{options.processes} processes, {SYNCS_PER_PROCESS} syncs each: {messages} messages intact")
    landed = Counter[str]()
    while (left := options.kills - landed.total()) > 0:
        with scratch() as places:
            landed += kills(*places, options.seed + landed.total(), min(left, KILLS_PER_HISTORY))
        print(f"{landed.total()} kills {dict(landed)}: as in a clean run", flush=True)


if __name__ == "__main__":
    main()

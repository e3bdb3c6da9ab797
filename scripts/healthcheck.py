"""The image's health check. An HTTP server must answer; one on stdio is healthy as long as it runs.

Takes the server's process id, which in a container is 1.
"""

import argparse
import sys
from http.client import HTTPConnection
from itertools import pairwise
from pathlib import Path

pid = sys.argv[1] if sys.argv[1:] else "1"
flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
flags.add_argument("--http", action="store_true")
flags.add_argument("--host", default="127.0.0.1")
# An init process puts "--" before the command, which would end the flags.
words = [word for word in Path(f"/proc/{pid}/cmdline").read_text().split("\0") if word != "--"]
is_hub = ("hub", "serve") in pairwise(words)
flags.add_argument("--port", type=int, default=8767 if is_hub else 8765)
server, _ = flags.parse_known_args(words)
if server.http or is_hub:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(server.host, server.host)
    connection = HTTPConnection(host, server.port, timeout=5)
    connection.request("GET", "/healthz")
    sys.exit(connection.getresponse().status != 200)

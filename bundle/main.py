"""What Claude Desktop runs, in the environment that uv makes from the wheel beside this file."""

import sys

from session_recall.cli import main

sys.argv[1:] = ["serve"]
main()

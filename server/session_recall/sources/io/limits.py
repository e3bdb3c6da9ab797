"""How much a source will read. Each limit is far above what real transcripts need."""

MEGABYTE = 1024 * 1024

# One line of a JSON Lines file. A longer one is skipped and counted, and never held in memory.
MAX_LINE_BYTES = 64 * MEGABYTE

# One JSON document, one item of a streamed array, or one text transcript. A larger one is refused.
MAX_DOCUMENT_BYTES = 256 * MEGABYTE

# A tool's output that Claude Code saved in a file of its own. The rest of a longer one is left out.
MAX_SAVED_OUTPUT_BYTES = MEGABYTE

# Levels of a tool's arguments or output that become text. A record too deep for Python's parser
# (about 1,000 levels) is skipped and counted.
MAX_NESTING = 64

# What a zip or a .zst file may expand to: in all, and, beyond an allowance, per compressed byte.
MAX_EXPANDED_BYTES = 32 * 1024 * MEGABYTE
MAX_EXPANSION_RATIO = 200
EXPANSION_ALLOWANCE_BYTES = 64 * MEGABYTE

MAX_ZIP_MEMBERS = 500_000
# The zip itself, and zips inside it.
MAX_ZIP_DEPTH = 2


def expansion_limit(compressed_bytes: int) -> int:
    return min(MAX_EXPANDED_BYTES, max(EXPANSION_ALLOWANCE_BYTES, compressed_bytes * MAX_EXPANSION_RATIO))


def in_megabytes(size: int) -> str:
    return f"{size // MEGABYTE:,} MB"

"""How a passage is written in its episode's outline."""

import struct

from session_recall.stores.passages import keys
from session_recall.text.passages import MOST_PASSAGES

# An episode's outline is one such record for each passage, in order. Each field has its `struct` code.
OUTLINE_FIELDS = {
    "message": "q",
    "position": "I",
    "at": "d",
    "start": "I",
    "end": "I",
    "voice": "B",
    "genre": "B",
}
RECORD = struct.Struct("<" + "".join(OUTLINE_FIELDS.values()))
# Leaves a number for every passage of one more message, however long.
FULL_EPISODE = keys.NUMBER_MASK - 2 * MOST_PASSAGES

import base64
import hashlib
import json
import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from session_recall.ingest.clean import clean

BYTES = random.Random(1).randbytes(1000)
BLOB = base64.b64encode(BYTES).decode()
WRAPPED = base64.encodebytes(BYTES).decode()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  padded \n", "padded"),
        ("half \ud83d pair \udc00", "half \ufffd pair \ufffd"),
        ("split \ud83d\ude00 pair", "split 😀 pair"),
        ("a\x00b\x07c\x7fd\x85e", "abcde"),
        ("one\r\ntwo\r\r\nthree", "one\ntwo\nthree"),
        ("10%\r100%", "10%\n100%"),
        ("\x1b[1;31merror\x1b[0m\x1b(B: no\x1b[?25h", "error: no"),
        ("\x9b31mred", "red"),
        ("\x1b]0;title\x07prompt", "prompt"),
        ("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("\x1b]0;never closed\nnext line", "0;never closed\nnext line"),
        (json.dumps("\x1b[31mECONNRESET\x1b[0m"), '"ECONNRESET"'),
        (json.dumps(json.dumps("\x1b[31mECONNRESET")), r'"\"ECONNRESET\""'),
        (json.dumps("\x1b]8;;https://example.com\x1b\\link"), '"link"'),
        ("![shot](data:image/png;base64,iVBORw0KGgo=) Safari", "![shot]([binary data]) Safari"),
        (f"data:text/plain;charset=utf-8;base64,{BLOB} end", "[binary data] end"),
        (f"before {BLOB} after", "before [binary data] after"),
        (f"before\n{WRAPPED}after", "before\n[binary data]\nafter"),
        (WRAPPED.replace("\n", "\r\n"), "[binary data]"),
        (json.dumps(WRAPPED.strip()), '"[binary data]"'),
        (base64.urlsafe_b64encode(BYTES).decode(), "[binary data]"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_noise_is_removed(text, expected):
    assert clean(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "tabs\tand\nlines, café, 连接池, © 👩‍💻",
        r'print("\x1b[31m", "\033[0m")',
        'f"data:image/png;base64,{encoded}"',
        "\n".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(20)),
        "\n".join(f"/Users/dev/Projects/shop2/packages/storefront/src/components/Item{n}" for n in range(20)),
        "-" * 600,
        "ACGT" * 300,
        BLOB[:88],
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_readable_text_is_kept(text):
    assert clean(text) == text


PIECES = [*"\x1b\x00\r\n\\[]m;3 \x07\x9b\ud83d\ude00=", "\\u001b", "\\u00", "1b", "[31m", "data:", ";base64,"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*PIECES, BLOB[:300]]) | st.text(max_size=3), max_size=20).map("".join))
def test_the_result_is_printable_and_final(text):
    cleaned = clean(text)
    assert {char for char in cleaned if unicodedata.category(char) in ("Cc", "Cs")} <= {"\n", "\t"}
    assert clean(cleaned) == cleaned


@pytest.mark.parametrize(
    "unit", ["\x1b]", "\x1b[1", "\x9d", "\\", "\\u001b]", "data:", "a" * 59 + "\n", "\r"]
)
def test_a_long_repetition_does_not_hang(unit):
    assert clean("\\u001b ;base64, " + unit * (500_000 // len(unit)) + "\n end").endswith("end")

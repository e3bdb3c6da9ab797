"""Make a transcript's text safe to store and to print, and drop what nobody reads."""

import re
import string

from session_recall.text.patterns import regex

BINARY_MARKER = "[binary data]"

_LONG_RUN = 512
_BASE64_ALPHABET = string.ascii_letters + string.digits + "+/_-"
_C0 = [*range(0x09), *range(0x0B, 0x20), 0x7F]

# One table lookup per byte tells which patterns can match at all, and most messages need none.
_CLASSES = bytes(
    0 if byte in _C0 else ord("a") if chr(byte) in _BASE64_ALPHABET + "\n\\" else ord(" ")
    for byte in range(256)
)
_RUN_OF_CLASSES = b"a" * _LONG_RUN

_C1 = regex(rb"\xc2[\x80-\x9f]")
_CONTROL = regex(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]+")
_LINE_END = regex(r"\r\r*+\n?")
# ECMA-48: a control sequence, a string (a title, a link's target, an image), or a short escape.
_ESCAPE = regex(
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"
    r"|(?:\x1b[\]PX^_]|\x9d)[^\x07\x1b\x9c\x9d\n]*+(?:\x07|\x1b\\|\x9c)"
    r"|\x1b[!-/]*+[0-~]"
)
# Only JSON's spelling: `\x1b[31m` and `\033[31m` are how people write source code.
_SPELLED_ESCAPE = regex(
    r"\\(?<!\\\\)\\*+u001[bB](?:\[(?!binary data)[0-9;:?]*+[A-Za-z]"
    r"|\([0B]|\][^\\\n]*+\\++(?:u0007|u001[bB]\\\\))"
)
# The groups are atomic because Python before 3.11.5 matches possessive ones wrongly.
_DATA_URI = regex(r"data:[\w.+/;=-]{0,100}?;base64,(?>(?:[A-Za-z0-9+/]++|\\/){1,999999})={0,2}")
_BASE64 = regex(
    r"(?<![A-Za-z0-9+/_-])(?>(?:[A-Za-z0-9+/_-]{60,}+(?:\n|(?:\\r)?\\n)(?=[A-Za-z0-9+/_-]{60})){0,999999})"
    r"[A-Za-z0-9+/_-]{60,}+(?:(?:\n|(?:\\r)?\\n)[A-Za-z0-9+/]*+(?==))?={0,2}"
)
_MIXED = [regex(letters) for letters in ("[G-Z]", "[g-z]", "[0-9]")]
_PATH_SIGNS = regex("[/_-]")


def clean(text: str) -> str:
    """Return the text without lone surrogates, terminal controls, base64 blobs or outer white space."""
    try:
        encoded = text.encode()
    except UnicodeEncodeError:
        return clean(text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace"))
    classes = encoded.translate(_CLASSES)
    has_controls = 0 in classes or (0xC2 in encoded and _C1.search(encoded))
    if has_controls:
        text = _CONTROL.sub("", _ESCAPE.sub("", _LINE_END.sub("\n", text)))
    has_spelled_escapes = "\\" in text and "\\u001" in text
    if has_spelled_escapes:
        text = _without_spelled_escapes(text)
    if ";" in text and ";base64," in text:
        text = _DATA_URI.sub(BINARY_MARKER, text)
    if has_controls or has_spelled_escapes:
        classes = text.encode().translate(_CLASSES)
    if classes.find(_RUN_OF_CLASSES) >= 0:
        text = _BASE64.sub(_shortened, text)
    return text.strip()


def _without_spelled_escapes(text: str) -> str:
    text = _SPELLED_ESCAPE.sub("", text)
    # A removal can splice a new sequence together. A space ends that, however deeply they nest.
    return _SPELLED_ESCAPE.sub(" ", text) if "\\u001" in text else text


def _shortened(run: re.Match[str]) -> str:
    """Spare what only shares base64's alphabet: hashes, rulers, DNA, lists of paths."""
    sample = run[0][:4096]
    is_blob = (
        len(sample) >= _LONG_RUN
        and all(letters.search(sample) for letters in _MIXED)
        and len(_PATH_SIGNS.findall(sample)) < len(sample) / 14
    )
    return BINARY_MARKER if is_blob else run[0]

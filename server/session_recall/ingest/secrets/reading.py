"""Where a value starts and ends."""

import re

from session_recall.ingest.secrets import Span

UNSPACED_SCRIPTS = r"\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"
# An unquoted value is judged by its start, so that a long line full of labels is not read again for each.
_JUDGED_CHARS = 120

_QUOTED = re.compile(
    r"""[brN@]?(?:\\++"((?>(?:[^"\\\n]|\\{1,9}+[^"\n]){0,9999}))\\++"|"((?>(?:[^"\\\n]|\\.){0,9999}))"|'([^'\n]*+)'"""
    r"""|`([^`\s]*+)`|[“„«「‘]([^”“»」’\n]{1,200}+)[”“»」’]|\\*+["']([^\s"'\\]++)$)"""
)
_BARE = re.compile(
    rf"""(?>(?:[^\s"'`\\&;,(\[<{UNSPACED_SCRIPTS}]++|<(?!/)"""
    r"|[&;,(\[](?![\w.-]{0,40}+(?: \w{1,20}+)?=|\s)){0,9999})"
)
_CALL = re.compile(
    r"""[A-Za-z_$][\w.]{0,200}+(?:!?\((?=[\s"'()`{]|[\w.*&]{0,200}+[,)(\[= "'])"""
    r"""|\[(?=["'\\]|[\w.:-]{0,200}+[\]\[,])|<\w++[>,<\[ ]|::|\?\.|->)"""
)
_LAST_WORD = re.compile(r"""[^\s"'`\\]\S{3,400}+(?=[ \t]*+(?:$|\n)| +#)""")
_CODE_SIGNS = re.compile(r"""[;,({\[]$|\(\)|[(\[]["']|\\n|^[\w.]+[(\[].*[)\]]$|[&;]\w[\w ]+=""")


def quoted(text: str, start: int) -> Span | None:
    """Return what lies between the quotes."""
    found = _QUOTED.match(text, start)
    return found and found.span(found.lastindex or 0)


def bare(text: str, start: int) -> Span:
    """Return the unquoted word, which is empty if it is code. `whole` completes a long one."""
    if _CALL.match(text, start):
        return start, start
    head = text[start : start + _JUDGED_CHARS]
    value = head[: end_of(_BARE, head, 0)]
    if len(value) < _JUDGED_CHARS:
        return start, start + len(value.rstrip(".,;:)]}"))
    is_chain_of_names = value.count("=") + value.count(":") > 8
    return start, start if is_chain_of_names else start + len(value)


def last_of_line(text: str, start: int) -> Span:
    """Like `bare`, but a word that ends its line may hold any sign."""
    word = _LAST_WORD.match(text, start)
    return word.span() if word and not _CODE_SIGNS.search(word[0]) else bare(text, start)


def whole(text: str, span: Span) -> Span:
    start, end = span
    return (start, max(end, end_of(_BARE, text, start))) if end - start == _JUDGED_CHARS else span


def end_of(run: re.Pattern[str], text: str, start: int) -> int:
    match = run.match(text, start)
    return match.end() if match else start

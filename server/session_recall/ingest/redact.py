"""Mask the secrets that people paste into chats and that tools print.

Every message passes through here, so each pattern starts with a literal, which `re` skips to quickly, or
sits behind a cheap check. No pattern scans the same stretch an unbounded number of times.
Groups are atomic, `(?>(?:x)*)`, and not possessive, `(?:x)*+`, which Python before 3.11.5 matches wrongly.
"""

import re
import string
from collections.abc import Iterator
from functools import lru_cache

MARKER = "[REDACTED]"

_MOST_PASSES = 8
_Span = tuple[int, int]


def redact(text: str) -> str:
    """Return the text with each key, token and password replaced by a marker."""
    # In garbled text a marker can change how its neighbours read, so go on until nothing is left.
    for _ in range(_MOST_PASSES):
        masked = _masked(text)
        if masked is text:
            break
        text = masked
    return text


def _masked(text: str) -> str:
    # One byte for each character, so that a position means the same in both.
    folded = text.encode("ascii", "replace").lower()
    spans = list(_secrets(text, folded))
    if not spans:
        return text
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept.append(text[position:start])
        position = max(position, end)
    return MARKER.join([*kept, text[position:]])


def _secrets(text: str, folded: bytes) -> Iterator[_Span]:
    classes = folded.translate(_WORD_CLASSES)
    if classes.find(_LONG_WORD) >= 0:
        yield from _vendor_keys(text, classes)
        yield from _in_context(text, folded, _BEFORE_LONG_WORDS)
    if _EQUALS in folded or _TELLING_COLON.search(folded):
        yield from _assignments(text, folded)
        yield from _in_context(text, folded, _IN_URLS_AND_HEADERS)
    if _DASHES.search(folded):
        yield from _private_keys(text)
        yield from _in_context(text, folded, _IN_COMMANDS)
    if _PASSWORD_WORD.search(folded):
        yield from _in_context(text, folded, _AFTER_PASSWORD_WORD)


# Secrets known by their own shape.

_WORD_CLASSES = bytes(
    ord("a") if chr(byte) in string.ascii_letters + string.digits + "_-" else ord(" ") for byte in range(256)
)
_LONG_WORD = b"a" * 20
_VENDOR_SHAPES = {
    "OpenAI, Anthropic, OpenRouter and the like": r"sk-(?=[\w-]{0,40}?[A-Za-z0-9]{16})[\w-]{20,}+",
    "Stripe, Clerk, ElevenLabs": r"(?:[sr]k_(?:live_|test_|prod_)?|whsec_)[A-Za-z0-9]{20,}+",
    "GitHub": r"gh[pousr]_[A-Za-z0-9]{20,}+|github_pat_\w{30,}+",
    "GitLab": r"gl(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}+(?:\.\w\w\.\w{9})?",
    "AWS": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "Google": r"AIza[\w-]{35,}+|GOCSPX-[\w-]{20,}+|ya29\.[\w-]{20}[\w.-]*[\w-]|1//0[\w-]{30,}+",
    "Slack": r"(?:xox[abeoprs]|xapp)-\d[A-Za-z0-9-]{15,}+",
    "Hugging Face, Groq, Replicate, npm, Notion": r"(?:hf|gsk|r8|npm|ntn|secret)_[A-Za-z0-9]{30,}+",
    "xAI, Perplexity, NVIDIA, Tavily": r"(?:xai|pplx|nvapi|tvly)-(?=[\w-]{0,40}?[A-Za-z0-9]{16})[\w-]{30,}+",
    "PyPI": r"pypi-Ag[\w-]{40,}+",
    "SendGrid": r"SG\.[\w-]{20,24}\.[\w-]{30,}+",
    "Shopify, DigitalOcean, Databricks": r"(?:shp(?:at|ca|pa|ss)_|do[opr]_v1_|dapi)[a-f0-9]{32,}+",
    "Docker, Linear, Supabase, Vault": r"(?:dckr_pat_|lin_api_|sb_secret_|sbp_|hv[sb]\.)[\w-]{24,}+",
    "Atlassian, Sentry, Grafana": r"(?:ATATT3|sntry[su]_|glsa_|glc_)[\w=+/-]{32,}+",
    "LangSmith, Pinecone, Tailscale": r"(?:lsv2_(?:pt|sk)_|pcsk_|tskey-)[\w-]{30,}+",
    "age": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}+",
    "Telegram": r"(?:bot)?\d{8,10}:AA[\w-]{32,}+",
    "JSON Web Token": r"eyJ[\w-]{10,2000}+\.[\w-]{2,}+\.[\w-]*+",
}
# A key may follow an escaped newline or a percent-encoded sign with no gap.
_VENDOR_KEY = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-D]))(?:" + "|".join(_VENDOR_SHAPES.values()) + ")",
    re.ASCII,
)
_STRETCH = re.compile(r"[\w.:=+/-]*+", re.ASCII)
_LONGEST_PREFIX = 32


def _vendor_keys(text: str, classes: bytes) -> Iterator[_Span]:
    """Try the shapes only around long words."""
    end = 0
    while (word := classes.find(_LONG_WORD, end)) >= 0:
        start = max(end, word - _LONGEST_PREFIX)
        end = _end_of(_STRETCH, text, word)
        for key in _VENDOR_KEY.finditer(text, start, end):
            # `sk-xxxxxxxx` is documentation.
            if len(set(key[0][-16:])) > 2 or len(set(key[0])) > 16:
                yield key.span()


_KEY_HEADER = re.compile(r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}")
# Between the lines of a key: white space, escapes, the quotes of source code, a diff's signs, line numbers.
_KEY_GAP = r"""(?>(?:\\++[nrt"]?|\d{1,6}[\t→|:]|[\s"'`,>#|.-]|\+(?=[\s"'])){0,200})"""
_KEY_FIELDS = rf"(?>(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+){{0,4}})"
_KEY_LINE = r"(?:[A-Za-z0-9+/=]|\\/)"
_KEY_BODY = re.compile(
    rf"{_KEY_FIELDS}{_KEY_GAP}(?P<body>(?:(?>{_KEY_LINE}{{16,9999}})|\[binary data\])"
    rf"(?>(?:{_KEY_GAP}(?>{_KEY_LINE}{{16,9999}})){{0,9999}})"
    rf"(?:(?:{_KEY_GAP}(?>{_KEY_LINE}{{1,15}})){{1,2}}?(?={_KEY_GAP}(?<=-)\s?END ))?)"
)
_KEY_FOOTER = re.compile(r"END [A-Z0-9 ]{0,30}PRIVATE KEY")
_REVERSED_TAIL = re.compile(
    r"-{5}(?>(?:\s|[nr]\\++){0,200})(?P<body>[A-Za-z0-9+/=]++"
    r"(?>(?:[\s\\]++(?:r\\++)?[A-Za-z0-9+/=]{60,}+){1,999})(?:[\s\\]++(?:r\\++)?[A-Za-z0-9+/]{16,}+)?)"
)


def _private_keys(text: str) -> Iterator[_Span]:
    """Either end of a key may have been cut off. The armour stays, to say what stood there."""
    for header in _KEY_HEADER.finditer(text):
        if key := _KEY_BODY.match(text, header.end()):
            yield key.span("body")
    previous = 0
    for footer in _KEY_FOOTER.finditer(text):
        end = footer.start()
        if tail := _REVERSED_TAIL.match(text[previous:end][::-1]):
            yield end - tail.end("body"), end - tail.start("body")
        previous = end


# Secrets known by what stands before them. These patterns read the folded text.

_EQUALS = ord("=")
_NAME_TAILS = rb"(?:key|ord|swd|pwd|ass|ase|ret|ken|ial|als|uth|kie|ata)"
_TELLING_COLON = re.compile(
    rb""":(?://|(?<=["' ]:)|(?<=zation:)|(?<=%b:)|(?<=%b\*\*:))""" % (_NAME_TAILS, _NAME_TAILS)
)
_DASHES = re.compile(rb"-(?:-[a-z]|- begin|(?<= -)[pua])")
_PASSWORD_WORD = re.compile(rb"pass(?:word|phrase|code)")
_ARGUMENT = rb"""(?:"([^"\n]{1,200}+)"|'([^'\n]{1,200}+)'|(?!-)([^\s"'`\\]++))"""
_SAME_COMMAND = rb"\b(?:[^\n|;]|\\\n){0,200}? "
_HAS_DIGIT = rb"(?=[^\s\d]{0,64}+\d)"
_NOT_A_WORD = rb"(?=[a-z]{0,64}+[\d@#$%^&*+!][^\s]|[a-z]{1,64}+\d)"

_IN_URLS_AND_HEADERS = [
    re.compile(pattern)
    for pattern in (
        rb"""://[^\s:/?#"'<>\[]{0,200}+:(?!\d{1,5}[/?#,])"""
        rb"""((?:[^\s/@"'<>\\]{1,2000}+@){0,3}[^\s/@"'<>\\]{1,2000}+)@""",
        rb"://([0-9a-f]{32,64}+):?@",
        rb"://hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,}+)",
        rb"://discord(?:app)?\.com/api/webhooks/\d++/([\w-]{30,}+)",
        rb"""authorization[\\"'\]]{0,4} ?[:=,] ?[\\"']{0,4}basic ([a-z0-9+/]{8,}+=*+)""",
        rb"""authorization[\\"'\]]{0,4} ?[:=,] ?[\\"']{0,4}(?:bearer |token |bot |apikey )?"""
        rb"((?=[\w.~+/-]{0,64}\d)[\w.~+/-]{8,}+=*+)(?![(\[ ]credential|[(\[])",
        rb"""cookie[\\"']{0,4}: ?[\\"']{0,4}([\w.-]{1,64}+=(?=[^\n"'\\]{0,200}?[\w%-]{16})[^\n"'\\]++)""",
        rb"sig(?:nature)?(?:(?<=[?&]sig)|(?<=-signature))=([\w%+/-]{30,}+)",
    )
]
_IN_COMMANDS = [
    re.compile(pattern)
    for pattern in (
        rb"--(?:[a-z]{1,20}-){0,2}(?:password|passwd|passphrase|requirepass)(?<!no-password) ++"
        rb"(?!(?:flag|option|argument|is|to|and|or|for|the|with|on|in|from)\b)" + _ARGUMENT,
        rb"--(?:[a-z]{1,20}-){0,2}(?:token|secret|pass|(?:api|access|secret|auth)-?key) ++"
        rb"(?=\S{8})" + _HAS_DIGIT + _ARGUMENT,
        rb"curl" + _SAME_COMMAND + rb"""(?:-u ?|--user[ =])["']?[^\s:"']{1,100}+:([^\s"'`\\]++)""",
        rb"mysql(?:dump|admin)?" + _SAME_COMMAND + rb"-p(?!\d{1,5}\b|assword\b)" + _ARGUMENT,
        rb"sshpass -p ?" + _ARGUMENT,
        rb"docker login" + _SAME_COMMAND + rb"-p " + _ARGUMENT,
        rb"redis-cli" + _SAME_COMMAND + rb"-a " + _ARGUMENT,
    )
]
_BEFORE_LONG_WORDS = [
    re.compile(word + rb"""["'`]?((?=[\w.~+/-]{0,64}\d)[\w.~+/-]{19,}[\w+/-]=*+)""")
    for word in (
        rb"bearer ",
        rb"key(?:(?<=api key)|(?<=secret key)|(?<=access key))(?: is:?|\**:\**) ",
        rb"token is:? ",
        rb"secret is:? ",
    )
]
_AFTER_PASSWORD_WORD = [
    re.compile(pattern)
    for pattern in (
        rb"password>([^\s<]{4,200}+)</",
        rb"password(?:(?<=with password)|(?<=encrypted password)|(?<=login password)) '([^'\n]{1,200}+)'",
        rb"password(?<= password) ([a-z]{0,64}+\d[^\s]{0,200}+)(?<=\S{6})(?=\n|$)",
        rb"pass(?:word|phrase|code)(?: (?:for|to|of|on)(?: [\w.@-]{1,40}+){1,3}?)? (?:is|was)(?: now)?:? "
        rb"""(?:["'`]([^\s"'`]{4,100}+)["'`]|(?!\d++(?:-[a-z]|\+))"""
        + _NOT_A_WORD
        + rb"""([^\s"'`\\]{5,100}[^\s"'`\\.,;)]))""",
    )
]


def _in_context(text: str, folded: bytes, patterns: list[re.Pattern[bytes]]) -> Iterator[_Span]:
    for pattern in patterns:
        match = pattern.search(folded)
        while match:
            start, end = match.span(match.lastindex or 0)
            if not _is_stand_in(text[start:end]):
                yield start, end
            match = pattern.search(folded, match.end())


# Assignments: the name says that a secret belongs here, the value whether this is one.

_SEPARATOR = (
    rb"""(?:\\*+["']\]?|\*\*)?[ \t]{0,20}+"""
    rb"(?:: ?(?:str|string) ?=|:=|=>|=(?![=~])|:(?!:)(?:\*\*)?)[ \t]{0,20}+"
)
_NAME_ENDINGS = [
    re.compile(ending + b"()" + _SEPARATOR)
    for ending in (
        *(rb"pass(?:word|wd|phrase)?", rb"pwd", rb"secret", rb"token", rb"key(?:_base|-data)?"),
        *(rb"credentials?", rb"auth"),
    )
]
_REVERSED_NAME = re.compile(r"[\w-]*", re.ASCII)
_PASSWORD_NAME = re.compile(
    r"(?i:(?<!\b1)passw(?:or)?d|passphrase)$|(?i:[_-]pass|[_-]pwd|secret)$|(?<=[a-z])P(?:ass|wd)$|^[Pp]wd$"
)
_KEY_NAME = re.compile(
    r"(?:(?:api|access|secret|private|auth|account|signing|encryption|master|license|subscription|role|client)"
    r"[_-]?key(?:_base|-data)?|(?<!page)(?<!page_)(?<!next)(?<!next_)token|credentials?"
    r"|(?<![a-z])auth|^(?-i:pass))$",
    re.IGNORECASE,
)
_ANY_KEY_VARIABLE = re.compile(r"[A-Z0-9_]+_KEY(?<!PUBLIC_KEY)(?<!CACHE_KEY)(?<!GPG_KEY)")
_QUOTED = re.compile(
    r"""[br]?(?:\\++"((?>(?:[^"\\\n]|\\++[^"\n]){0,9999}))\\++"|"((?>(?:[^"\\\n]|\\.){0,9999}))"|'([^'\n]*+)'|`([^`\s]*+)`"""
    r"""|\\*+["']([^\s"'\\]++)$)"""
)
_BARE = re.compile(r"""(?>(?:[^\s"'`\\&;,(\[]++|[&;,(\[](?![\w.-]{0,40}+(?: \w{1,20}+)?=|\s)){0,9999})""")
_CALL = re.compile(
    r"""[A-Za-z_][\w.]*+(?:!?\((?=[\s"'()]|[\w.*]*+[,)(\[=])"""
    r"""|\[(?=["'\\]|[\w.:-]*+[\]\[,])|<\w|::|\?\.|->)"""
)
_ATTRIBUTE = re.compile(
    r"[&*!@-]?[A-Za-z_]\w{0,30}(?:\.[A-Za-z_]\w{0,30}){1,9}!?"
    r"|[&*!@]?_*+[A-Za-z]++\d?(?:_++[A-Za-z]++\d?){1,9}"
)
_MENTION = re.compile(r"passw|pwd|secret|token|key|credential", re.IGNORECASE)
_PATH = re.compile(
    r"(?:~|\.{0,2})(?:/[a-z_.-][\w.-]{0,24}|/Users){1,30}/?"
    r"|[a-z]+://.*|[A-Z]:\\.*|[\w./-]+\.(?:pem|key|json|txt|p12)"
)
# Variables, templates, masks, and the words that stand for a secret or give its type.
_STAND_IN = re.compile(
    r"\$(?:[({]|[A-Z_][A-Z0-9_]*$|[a-z_]+$|env:|\d$).*|#\{.*|%(?:\(.*|\w+%?)"
    r"|[<{\[(](?:[\w .:{$-]*|.*[>}\])])|[*x.•…_#?-]+|.*(?:\.\.\.|…|\*\*\*)"
    r"|(?i:(?:your|env)[_ :-].*|none|null|nil|undefined|true|false|yes|no|str|string|bytes|bool|boolean"
    r"|int|number|text|any|unknown|object|required|optional|redacted|hidden|empty|example|placeholder"
    r"|inherit|await|lambda|function|pass|password|passwd|pwd|secret|token|value)"
)
_LINE_ENDS = re.compile(r"[ \t]*+(?:$|\n|\\n|#)")
_RANDOM = re.compile(r"\d[A-Za-z]|[A-Za-z]\d\d|\d{12}|(?:[a-z][A-Z]{2}.{0,20}){2}")


def _assignments(text: str, folded: bytes) -> Iterator[_Span]:
    for ending in _NAME_ENDINGS:
        position = 0
        while head := ending.search(folded, position):
            position = head.end()
            name = _name_before(text, head.start(1))
            if not _names_a_secret(name):
                continue
            if quoted := _QUOTED.match(text, position):
                start, end = quoted.span(quoted.lastindex or 0)
                if _is_secret(name, text[start:end], is_literal=True):
                    position = end
                    yield start, end
            elif not _CALL.match(text, position):
                start, position = position, _end_of(_BARE, text, position)
                value = text[start:position].rstrip(".,;:)]}")
                end = start + len(value)
                is_literal = _is_setting(name, text[head.start(1) : start], text, end)
                if not _is_code(name, value) and _is_secret(name, value, is_literal=is_literal):
                    yield start, end


def _name_before(text: str, end: int) -> str:
    before = text[max(0, end - 48) : end]
    return before[len(before) - _end_of(_REVERSED_NAME, before[::-1], 0) :]


@lru_cache(maxsize=1024)
def _names_a_secret(name: str) -> bool:
    return bool(_PASSWORD_NAME.search(name) or _KEY_NAME.search(name) or _ANY_KEY_VARIABLE.fullmatch(name))


def _is_setting(name: str, separator: str, text: str, end: int) -> bool:
    """Whether an unquoted word is the value itself, as in a shell or YAML, and not a variable or prose."""
    if separator == "=":
        return name.isupper() or name.startswith("--") or text[end : end + 1] not in (",", ")")
    return separator.startswith(":") and _LINE_ENDS.match(text, end) is not None


def _is_code(name: str, value: str) -> bool:
    if _ATTRIBUTE.fullmatch(value):
        return "." in value or not name.isupper() or value.isupper()
    is_named_alike = value.rstrip("12").isalpha() and _MENTION.search(value) is not None
    return is_named_alike and not (value.islower() and (name.isupper() or len(value) > 10))


def _is_secret(name: str, value: str, *, is_literal: bool) -> bool:
    if len(value) < 4 or _is_stand_in(value) or _PATH.fullmatch(value):
        return False
    if _PASSWORD_NAME.search(name):
        if " " in value:
            return value[0].isalnum() and value[-1].isalnum() and not _MENTION.search(value)
        if is_literal:
            return value.replace("_", "").lower() not in name.replace("_", "").lower()
        return len(value) >= 6 and re.search(r"[\d@#$%^&!]", value) is not None
    if " " in value or not value.isascii():
        return False
    return len(value) >= (8 if _KEY_NAME.search(name) else 16) and _RANDOM.search(value) is not None


def _is_stand_in(value: str) -> bool:
    return MARKER[:-1] in value or _STAND_IN.fullmatch(value) is not None


def _end_of(run: re.Pattern[str], text: str, start: int) -> int:
    match = run.match(text, start)
    return match.end() if match else start

"""Finds where a log says what went wrong."""

import re
from collections.abc import Iterator

from session_recall.text.patterns import regex

_LOCATED = r"[\w.-]+\.[a-z]\w{0,5}(?::\d+:\d+(?::| -)?|:\d+:|\(\d+, ?\d+\):) "
_TEST_FAILED = r"--- FAIL: |FAILED |\(fail\) "
_LABELLED = r"(?:[\w.]*(?:Error|Exception)|ERROR|error(?:\[\w+\]| \w+\d)?|fatal|panic): "
_OF_A_COMMAND = r"[a-z][\w-]+: (?=.{0,300}(?:not found|No such file|ermission denied))"
# From where a program starts to say what went wrong, whatever stands before that in its line.
_complaint = regex(rf"(?<![\w.-])(?:{_LOCATED}|{_TEST_FAILED}|{_LABELLED}|{_OF_A_COMMAND}).*")
_cause = regex(r"Caused by: |The above exception was the direct cause|During handling of the above exception")
# What very different failures print alike: a wrapper's last word, a remark, and a fault without particulars.
_stock = regex(
    r"^(?i:error): .*exit(?:ed with)? (?:code|status) \d+\.?$|ld returned|subprocess-exited"
    r"|failed to (?:push some|solve)|: (?:warning|note): | (?:INFO|DEBUG) |\d: (?:\w*Error$|: #)"
    r"|^AssertionError: assert|expect\(received\)|^panic: runtime error|^error\[E\d+\]: [a-z ]+$"
)
_source_code = regex(r"%[wvsqd]\b|\$\{|[;,{]$")


def complaints(log: str) -> Iterator[re.Match[str]]:
    """Yield those that tell this failure from others. In a chain of exceptions, only the last link counts."""
    last_link = max((each.end() for each in _cause.finditer(log)), default=0)
    return (found for found in _complaint.finditer(log, last_link) if _is_telling(found[0]))


def _is_telling(line: str) -> bool:
    is_code = _source_code.search(line) or line.count(")") > line.count("(")
    return not is_code and not _stock.search(line)

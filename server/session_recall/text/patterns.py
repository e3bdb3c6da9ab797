"""Regular expressions that are compiled at their first use. A command uses few of the package's hundreds."""

import re
from typing import AnyStr, cast


class _Uncompiled:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        # Once it is set, an attribute is found without coming here.
        setattr(self, name, value := getattr(re.compile(self.pattern, self._flags), name))
        return value


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return a stand-in for `re.compile(pattern, flags)`, with all its methods."""
    return cast(re.Pattern[AnyStr], _Uncompiled(pattern, flags))


def lowered(text: str) -> str:
    """Return the text in lower case and with straight apostrophes, as patterns of English spell it."""
    return text.lower().replace("’", "'")

"""Logging to stderr that holds nothing that anyone said."""

import logging


def log_to_stderr() -> None:
    logging.basicConfig(format="session-recall: %(message)s")
    sdk, handler = logging.getLogger("mcp"), logging.StreamHandler()
    handler.setFormatter(_WithoutValues())
    sdk.handlers, sdk.propagate = [handler], False


class _WithoutValues(logging.Formatter):
    """The SDK quotes the requests that it rejects, so only where it happened is kept."""

    def format(self, record: logging.LogRecord) -> str:
        kind = f" ({record.exc_info[0].__name__})" if record.exc_info and record.exc_info[0] else ""
        what = record.msg if record.args else record.levelname.lower()
        return f"session-recall: {record.name}, line {record.lineno}: {what}{kind}"

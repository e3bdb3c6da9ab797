"""The errors whose messages are written for the person or agent that has to act on them."""

import errno
import sys


class RecallError(Exception):
    """Base of every error that session-recall raises on purpose."""


class ConfigError(RecallError):
    """A setting is unreadable or out of range."""


class RequestError(RecallError):
    """The caller asked for something that cannot be answered; the message says how to fix it."""


class SourceError(RecallError):
    """A transcript file cannot be read as the format it claims to be."""


class ArchiveError(RecallError):
    """The archive cannot be opened, read or written."""


class UnwritableError(ArchiveError):
    """The archive can be read but not updated: it is read-only, its disk is full, or another process holds it."""


class IndexDamagedError(ArchiveError):
    """A derived index disagrees with the messages, and has to be rebuilt from them."""


class IndexOutdatedError(IndexDamagedError):
    """The index was built by an older release."""


class HubError(RecallError):
    """A hub cannot be reached, or refuses what was asked of it."""


class OutOfStepError(HubError):
    """A push goes on from messages that the hub does not hold."""


def is_broken_pipe(error: BaseException | None) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        # So Windows reports a write to a closed pipe, and also a bad name for a file.
        return error.filename is None
    return isinstance(error, BrokenPipeError)

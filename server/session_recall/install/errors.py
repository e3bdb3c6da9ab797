"""What can go wrong while installing."""

from session_recall.errors import RecallError


class InstallError(RecallError):
    """The server cannot be registered with a client, or does not answer as registered."""


class SettingsError(InstallError):
    """A client's settings cannot be edited safely. The message gives the cause and never quotes the file."""

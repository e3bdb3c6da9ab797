"""Works out the caller's project: the one that `.` means, and that a search prefers."""

from pathlib import Path

from msgspec.structs import replace

from session_recall.model.caller import Caller
from session_recall.text import paths, repositories
from session_recall.text.wording import refusal
from session_recall.tool.call import Call


async def placed(call: Call) -> Call:
    """Return the call, knowing the caller's folder and repository if it has a use for them."""
    asked, caller = call.request, call.caller or Caller()
    is_filter = asked.project in (".", "./", ".\\")
    if not is_filter and (asked.project or not asked.query or not call.caller):
        return call
    folder = await _folder(call, caller)
    if is_filter and folder is None:
        raise refusal("folder_unknown")
    # An assistant that runs in the home folder is at work on no project in particular.
    if folder is None or (not is_filter and paths.is_home(folder)):
        return call
    if not caller.folder:
        return replace(call, here=(folder,))
    # Every search pays for this, and a mere preference may well rest on what the folder held earlier.
    checkout = (
        repositories.checkout_of(Path(folder)) if is_filter else repositories.remembered_checkout(folder)
    )
    return replace(call, here=checkout.names if checkout else (folder,))


async def _folder(call: Call, caller: Caller) -> str | None:
    live = await call.archive.with_prefix(caller.session_id, call.limits, 1) if caller.session_id else []
    # A client may start its servers anywhere, so its conversation's own folder comes first.
    if live and live[0].project:
        return live[0].project
    if caller.folder and (path := Path(caller.folder).absolute()) != path.parent:
        return str(path)
    return None

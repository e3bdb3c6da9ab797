"""Works out which project `.` is."""

from pathlib import Path

from msgspec.structs import replace

from session_recall.model.caller import Caller
from session_recall.text import repositories
from session_recall.text.wording import refusal
from session_recall.tool.call import Call


async def placed(call: Call) -> Call:
    """Return the call, knowing the caller's folder and repository if it asks for them."""
    if call.request.project not in (".", "./", ".\\"):
        return call
    caller = call.caller or Caller()
    live = await call.archive.with_prefix(caller.session_id, call.limits, 1) if caller.session_id else []
    # A client may start its servers anywhere, so its conversation's own folder comes first.
    if live and live[0].project:
        folder = live[0].project
    elif caller.folder and (path := Path(caller.folder).absolute()) != path.parent:
        folder = str(path)
    else:
        raise refusal("folder_unknown")
    checkout = repositories.checkout_of(Path(folder)) if caller.folder else None
    return replace(call, here=checkout.names if checkout else (folder,))

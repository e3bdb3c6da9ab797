"""The same pushes give the same replies on both stores, apart from the ids of messages."""

import json
import re
from contextlib import aclosing

from msgspec.structs import replace

from histories import (
    DAY,
    HOUR,
    call,
    compaction,
    continuing,
    day,
    delegated,
    filler,
    output,
    said,
    talk,
)
from hub_kit import ask, send
from opensearch_kit import empty_cluster
from session_recall.stores.sqlite.hub.store import SqliteHub
from session_recall.tool.browse import browse
from session_recall.tool.fast import fast
from session_recall.tool.guided import guided
from session_recall.tool.record.timeline import timeline

OPENING = ("Why is the cache evicting entries?", "The scheduleReconnect timer evicts them.")
PRIVATE = [
    talk("root", *OPENING, call("pytest -k cache", files=["src/cache.py"]), output("Error: E_STALE"), "Fixed.",
         title="Cache eviction", project="/code/shop"),
    talk("de", "Warum werden die Häuser nicht mit den Gärten gezeigt?", "这个缓存失效了", at=day(9), profile="work"),
]  # fmt: skip
SHARED = [
    talk("work", "Make the quota configurable, and commit it.", call("new_string: QUOTA = 5", "Edit", ["lib/quota.py"]),
         output("Done.", "Edit"), call("pytest", "Bash"), output("Exit code 1\nFAILED test_quota", "Bash"),
         call("git commit -m 'Add a quota'", "Bash"), output("[limits 9f8e7d6] Add a quota", "Bash"),
         call("git push", "Bash"), output("To example.org:team/shop.git\n * [new branch] limits -> limits", "Bash"),
         "The quota is configurable now.", at=day(8), project="/code/shop-2", branch="limits"),
    continuing("root", "next", compaction("Cache so far."), "Raise the quota.", "Raised.", at=day(1)),
    continuing("root", "branch", *OPENING, "Try a lease instead.", "Leased.", relation="branch"),
    delegated("root", "helper", "Audit quota", call("read", "Read", ["/code/shop/lib/quota.py"]), at=day(2)),
    *(delegated(parent, f"heron-{parent}", "Count birds", "One heron in the cache.") for parent in ("next", "lost")),
    talk("driven", "<system_instruction>You are working inside Conductor: quota.</system_instruction> Feed the heron.",
         "Fed.", '<teammate-message teammate_id="a">The heron ate the cache.</teammate-message>', at=day(6)),
    talk("planning", "Plan a pond.", call("plan: # A pond for the heron", "ExitPlanMode"), at=day(10), step=1),
    talk("planned", "Implement the following plan:\n\n# A pond for the heron\n\nIf you need specific details "
         "from before exiting plan mode, read the full transcript at: /quota", "Dug.", at=day(10) + 2),
    talk("script", "Name this: the quota of the cache.", "Quota", source="exec", at=day(7)),
    talk("fork-a", "Plan the garden", "Roses.", "More roses", family="f", at=day(3)),
    talk("fork-b", "Plan the garden", "Roses.", said("user", "Tulips", day(3) + HOUR), family="f", at=day(3)),
    talk("echo", "What of the quota?", call("quota", "session_search"), "The quota was raised.", at=day(4)),
    talk("long", *filler(20), said("user", "Commit a1b2c3d4e5 uses C++ and x->y.", day(5) + 2 * DAY),
         "Padding words. " * 80 + "The heron landed softly.", at=day(5), agent="codex", project="/code/blog"),
]  # fmt: skip
QUERIES = (
    *(
        "cache evict",
        "reconnect",
        "evictoin",
        "evic",
        "quo*",
        '"the quo*"',
        '"x->y"',
        "a1b2c3d",
        "E_STALE",
        "Haus",
    ),
    *(
        "缓存",
        "roses",
        "heron landing",
        "cache NOT lease",
        "quota OR tulips",
        "NEAR(heron softly, 3)",
        "nothing",
        "heron pond scheduleReconnect",
        "9f8e7d6",
    ),
)
FILTERS = (
    *(
        {},
        {"project": "shop"},
        {"source": "codex"},
        {"profile": "work"},
        {"sort": "oldest"},
        {"branch": "limits"},
    ),
    *({"file": "cache.py"}, {"file": "/code/shop/src/cache.py"}, {"file": "lib/"}),
    *({"after": "2025-03-05"}, {"before": "2025-03-05"}),
)
CALLS = [
    *((fast, {"query": query}) for query in QUERIES),
    *((fast, {"query": "cache quota heron", **each}) for each in (*FILTERS, {"role_filter": "user"})),
    *((fast, {"query": "quota heron", "here": (f"/code/{name}",)}) for name in ("shop", "shop-2", "blog")),
    (fast, {"query": "heron", "here": ("/code/shop",)}),
    *((browse, {"limit": 10, **each}) for each in FILTERS),
    *((timeline, each) for each in (*FILTERS, {"query": "quota"}, {"file": "quota.py"}, {"query": "9f8e7d"})),
    *((guided, {"session_id": "work", "view": view}) for view in ("turns", "brief")),
    (browse, {"limit": 2, "offset": 2}),
    *((guided, {"session_id": name}) for name in ("next", "branch", "fork-b", "long")),
]


async def replies(store):
    async with aclosing(store):
        for name in ("ann", "bob"):
            await store.set_token(name, name)
        # Children before their parent, and a session in two pieces.
        await send(
            store, "ann", *SHARED[:-1], replace(SHARED[-1], messages=SHARED[-1].messages[:9]), shared=True
        )
        await send(store, "ann", SHARED[-1], start=9, shared=True)
        await send(store, "ann", *PRIVATE)
        return {
            f"{viewer} {mode.__name__} {arguments}": _without_ids(await ask(store, viewer, mode, **arguments))
            for viewer in ("ann", "bob")
            for mode, arguments in CALLS
        }


def _without_ids(reply):
    return json.loads(re.sub(r'(id":|id=|\[#)\d+', r"\g<1>0", reply.to_json()))


async def test_both_stores_give_the_same_replies(tmp_path):
    address = empty_cluster()
    from session_recall.stores.opensearch.store import OpenSearchHub

    expected, found = await replies(SqliteHub(tmp_path / "hub")), await replies(OpenSearchHub(address))
    assert sum(bool(each.get("results")) for each in expected.values()) > len(CALLS)
    assert {name: each for name, each in found.items() if each != expected[name]} == {
        name: each for name, each in expected.items() if each != found[name]
    }

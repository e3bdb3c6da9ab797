import pytest

from hub_processes import hub, hub_variables, idle_hub  # noqa: F401


@pytest.fixture(params=["sqlite"])
async def store(request, tmp_path):
    """An empty hub store of each kind, with the users ann and bob."""
    from session_recall.stores.sqlite.hub.store import SqliteHub

    opened = SqliteHub(tmp_path / "hub")
    for name in ("ann", "bob"):
        await opened.set_token(name, f"hash-of-{name}")
    yield opened
    await opened.aclose()

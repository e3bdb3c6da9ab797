import pytest

from hub_processes import hub, idle_hub  # noqa: F401
from opensearch_kit import empty_cluster
from session_recall.stores.sqlite.hub.store import SqliteHub


@pytest.fixture(params=["sqlite", "opensearch"])
def hub_variables(request):
    """What chooses a hub's store, for each kind."""
    return {} if request.param == "sqlite" else {"SESSION_RECALL_OPENSEARCH": empty_cluster()}


@pytest.fixture
async def store(hub_variables, tmp_path):
    """An empty hub store of each kind, with the users ann and bob."""
    if hub_variables:
        from session_recall.stores.opensearch.store import OpenSearchHub

        opened = OpenSearchHub(hub_variables["SESSION_RECALL_OPENSEARCH"])
    else:
        opened = SqliteHub(tmp_path / "hub")
    for name in ("ann", "bob"):
        await opened.set_token(name, f"hash-of-{name}")
    yield opened
    await opened.aclose()

"""The cluster that tests use. They empty it."""

import os

import pytest

VARIABLE = "TEST_OPENSEARCH"


def empty_cluster():
    """Return the address of the test cluster, with no hub's documents in it; or skip."""
    if not (address := os.environ.get(VARIABLE)):
        pytest.skip(f"{VARIABLE} names no OpenSearch cluster; .ci/opensearch starts one")
    from session_recall.stores.opensearch.cluster import Cluster
    from session_recall.stores.opensearch.mappings import INDEXES
    from session_recall.stores.opensearch.queries import all_of

    cluster = Cluster(address, None)
    with cluster.opened():
        cluster.refresh(*INDEXES)
        cluster.erase(INDEXES, all_of())
    cluster.client.close()
    return address

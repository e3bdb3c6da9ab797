"""A hub's store on an OpenSearch cluster, which any number of hub processes can share."""

"""What the formats share: logs, JSON documents, zips, databases and places."""

"""Search by meaning: the local model and its vectors."""

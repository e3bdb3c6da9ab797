"""How text becomes words: the same for indexing and for queries."""

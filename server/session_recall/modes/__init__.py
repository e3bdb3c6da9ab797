"""The four modes of `session_search`, and the reply budget."""

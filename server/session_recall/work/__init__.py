"""From a session's messages to its events, with no LLM and no store."""

"""A hub on SQLite: a ledger of what was pushed, and an ordinary archive for each viewer."""

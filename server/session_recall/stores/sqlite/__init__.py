"""The default store: one SQLite file. All of our SQL and FTS5 syntax is here."""

"""The archive's tables. The user's data changes only by migration; the index is rebuilt instead."""

APPLICATION_ID = 0x5352434C

# Append only: a released migration never changes. Each runs in a transaction, and sets `user_version`.
MIGRATIONS: dict[str, str] = {
    "sessions and messages": """
        CREATE TABLE migrations (version INTEGER PRIMARY KEY, name TEXT NOT NULL, applied_at REAL NOT NULL);
        CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

        CREATE TABLE sessions (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,            -- native_id, with a suffix after a clash
            native_id TEXT NOT NULL,
            agent TEXT NOT NULL,
            profile TEXT,
            opening INTEGER NOT NULL,           -- fingerprint of the first message
            title TEXT, source TEXT, project TEXT, model TEXT, resume TEXT,
            parent_id TEXT, relation TEXT, family TEXT,
            gone INTEGER NOT NULL DEFAULT 0,    -- no source holds it any more
            -- The rest follows from the above and from the messages.
            parent INTEGER,
            conversation INTEGER,
            depth INTEGER NOT NULL DEFAULT 0,
            inherited INTEGER NOT NULL DEFAULT 0,
            preview TEXT,
            started_at REAL NOT NULL,
            last_active REAL NOT NULL,
            message_count INTEGER NOT NULL
        );
        CREATE INDEX sessions_by_native_id ON sessions (native_id);
        CREATE INDEX sessions_by_parent_id ON sessions (parent_id) WHERE parent_id IS NOT NULL;
        CREATE INDEX sessions_by_family ON sessions (family) WHERE family IS NOT NULL;
        CREATE INDEX sessions_by_conversation ON sessions (conversation);
        CREATE INDEX sessions_by_activity ON sessions (last_active);
        CREATE INDEX sessions_by_project ON sessions (project);

        CREATE TABLE messages (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session INTEGER NOT NULL,
            position INTEGER NOT NULL,
            origin INTEGER NOT NULL,            -- the file that brought it
            fingerprint INTEGER NOT NULL,
            standing INTEGER NOT NULL,
            role TEXT NOT NULL, kind TEXT NOT NULL, tool TEXT, at REAL NOT NULL, files TEXT,
            text TEXT NOT NULL
        );
        CREATE INDEX messages_in_order ON messages (session, position, role, standing);

        -- The further files that have a message. A rewrite removes only what its own file had.
        CREATE TABLE holders (message INTEGER, origin INTEGER, PRIMARY KEY (message, origin)) WITHOUT ROWID;
        CREATE TABLE undone (
            thread INTEGER NOT NULL,            -- fingerprint of the agent, profile and native_id
            origin INTEGER NOT NULL,
            fingerprint INTEGER NOT NULL, second INTEGER NOT NULL,
            message INTEGER NOT NULL            -- the id that it had, or 0
        );
        CREATE INDEX undone_by_thread ON undone (thread);
        CREATE TABLE forgotten (mark INTEGER PRIMARY KEY);

        CREATE TABLE places (path TEXT, source TEXT, PRIMARY KEY (path, source)) WITHOUT ROWID;
        CREATE TABLE origins (
            id INTEGER PRIMARY KEY,
            path TEXT NOT NULL UNIQUE,
            source TEXT,
            stamp TEXT,
            missing INTEGER NOT NULL DEFAULT 0,
            unreconciled INTEGER NOT NULL DEFAULT 0,
            synced_at REAL,
            error TEXT, skipped TEXT, unknown TEXT, cursor TEXT
        );
        CREATE TABLE sightings (
            origin INTEGER NOT NULL,
            native_id TEXT NOT NULL,
            session INTEGER NOT NULL,           -- or why there is none: 0 empty, -1 forgotten, -2 excluded
            stamp TEXT,
            missing INTEGER NOT NULL DEFAULT 0,
            header TEXT,                        -- what is known of a session that is empty or excluded
            PRIMARY KEY (origin, native_id, session)
        ) WITHOUT ROWID;
        CREATE INDEX sightings_by_session ON sightings (session);
    """,
}

USER_TABLES = (
    *("migrations", "meta", "sessions", "messages", "holders", "undone", "forgotten"),
    *("places", "origins", "sightings"),
)

# Derived, but costly to make again, so a rebuild keeps them unless they are damaged.
CACHE_TABLES = ("recaps", "vectors")
CACHE_SCHEMA = """
    CREATE TABLE IF NOT EXISTS recaps (
        key TEXT PRIMARY KEY, conversation INTEGER NOT NULL, value TEXT NOT NULL
    );
    CREATE TABLE IF NOT EXISTS vectors (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        message INTEGER NOT NULL UNIQUE,
        signs BLOB NOT NULL,
        passages BLOB NOT NULL
    );
"""

# Raise this when tokenising, slots or the tables below change: archives then rebuild their index.
INDEX_VERSION = 1

INDEX_TABLES = ("prose_index", "tool_index", "vocabulary", "entries", "episodes", "touched")
# Small FTS5 pages make the seek to one episode short.
INDEX_SCHEMA = """
    CREATE VIRTUAL TABLE prose_index USING fts5 (tokens, tokenize = ascii, content = '', columnsize = 0);
    CREATE VIRTUAL TABLE tool_index USING fts5 (tokens, tokenize = ascii, content = '', columnsize = 0);
    INSERT INTO prose_index (prose_index, rank) VALUES ('hashsize', 33554432), ('pgsz', 1000), ('crisismerge', 32);
    INSERT INTO tool_index (tool_index, rank) VALUES ('hashsize', 33554432), ('pgsz', 1000), ('crisismerge', 32);

    CREATE TABLE vocabulary (
        stem TEXT, word TEXT, in_prose INTEGER NOT NULL, in_tools INTEGER NOT NULL, PRIMARY KEY (stem, word)
    ) WITHOUT ROWID;
    CREATE TABLE entries (slot INTEGER PRIMARY KEY, message INTEGER NOT NULL, at REAL NOT NULL);
    CREATE TABLE episodes (
        key INTEGER PRIMARY KEY,
        session INTEGER NOT NULL,
        first_position INTEGER NOT NULL, last_position INTEGER NOT NULL,
        started_at REAL NOT NULL, ended_at REAL NOT NULL,
        turns INTEGER NOT NULL, tool_rows INTEGER NOT NULL, size INTEGER NOT NULL,
        shelf TEXT NOT NULL,
        title TEXT                              -- as indexed, on a session's first episode
    );
    CREATE INDEX episodes_by_session ON episodes (session, first_position);
    CREATE INDEX episodes_by_time ON episodes (ended_at, started_at);
    CREATE TABLE touched (
        session INTEGER, path TEXT, position INTEGER, name TEXT NOT NULL, PRIMARY KEY (session, path)
    ) WITHOUT ROWID;
    CREATE INDEX touched_by_name ON touched (name);
"""

# Which parts of the index have rows. Each write notes the answer, so that an emptied part is noticed.
INDEX_OUTLINE = " || ".join(
    f"EXISTS (SELECT 1 FROM {part})"
    for table in INDEX_TABLES
    for part in (
        (f"{table}_data WHERE id = 10", f"{table}_data WHERE id > 10", f"{table}_idx", f"{table}_config")
        if table.endswith("_index")
        else (table,)
    )
)

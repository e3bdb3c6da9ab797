"""The archive's tables. The user's data changes only by migration; the index is rebuilt instead."""

from session_recall.stores.sqlite.index.tables import FTS_TABLES

APPLICATION_ID = 0x5352434C

# Format 1 named a conversation without an id after its file, a mark of its path, and its place in it.
_PATH_MARK = "*-" + "[0-9a-f]" * 6
_MADE_UP = f"(native_id GLOB '{_PATH_MARK}' OR native_id GLOB '{_PATH_MARK}-[0-9]*')"
FORGOTTEN_UNNAMED_OF_FORMAT_1 = (
    f"SELECT DISTINCT 0, native_id, 0 FROM sightings WHERE session = -1 AND {_MADE_UP}"
)
_TOMORROW = "CAST(strftime('%s', 'now', '+1 day') AS REAL)"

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
        numbers BLOB NOT NULL
    );
"""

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
    "an index of passages, and identity by content": f"""
        DELETE FROM meta WHERE name IN ('vector_model', 'vectors_up_to', 'turns', 'tool_rows', 'size');
        -- A format 1 embedder that is still running checks no version. A column's new name stops it.
        DROP TABLE IF EXISTS vectors;
        {CACHE_SCHEMA}

        ALTER TABLE sightings ADD COLUMN version INTEGER NOT NULL DEFAULT 1;    -- of the reader
        ALTER TABLE sessions ADD COLUMN unnamed INTEGER NOT NULL DEFAULT 0;     -- its source gives no id
        ALTER TABLE messages ADD COLUMN unnamed INTEGER NOT NULL DEFAULT 0;     -- as its session
        UPDATE sessions SET unnamed = 1 WHERE parent_id IS NULL AND {_MADE_UP};
        UPDATE messages SET unnamed = 1 WHERE session IN (SELECT key FROM sessions WHERE unnamed);
        UPDATE sightings SET stamp = (SELECT stamp FROM origins WHERE id = origin AND error IS NULL)
        WHERE stamp IS NULL AND NOT missing AND {_MADE_UP};
        CREATE INDEX unnamed_messages ON messages (fingerprint, session) WHERE unnamed;

        -- Leads from a message to the name under which `forgotten` has the marks of its conversation.
        CREATE TABLE forgotten_unnamed (
            fingerprint INTEGER,                -- 0 if format 1 forgot it, which kept none
            name TEXT,
            size INTEGER NOT NULL,              -- how many different messages it had, or 0 likewise
            PRIMARY KEY (fingerprint, name)
        ) WITHOUT ROWID;
        INSERT INTO forgotten_unnamed {FORGOTTEN_UNNAMED_OF_FORMAT_1};

        -- A message dated in the future is no activity, if its session has any other.
        UPDATE sessions SET last_active = (SELECT max(at) FROM messages WHERE session = key AND at <= {_TOMORROW})
        WHERE last_active > {_TOMORROW} AND started_at <= {_TOMORROW};
    """,
    "branches, repositories, and how tool calls ended": """
        ALTER TABLE sessions ADD COLUMN branch TEXT;
        ALTER TABLE sessions ADD COLUMN repository TEXT;
        ALTER TABLE sessions ADD COLUMN subject TEXT;       -- follows from the messages
        ALTER TABLE messages ADD COLUMN call_id TEXT;
        ALTER TABLE messages ADD COLUMN failed INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE messages ADD COLUMN branch TEXT;
        CREATE INDEX sessions_by_repository ON sessions (repository, project) WHERE repository NOTNULL;
    """,
    "an index without the words of removed JSON": """
        -- No table changes. An older index may keep words of printed JSON that was forgotten or masked.
    """,
    "an index that knows plans, reports and written prose": """
        -- No table changes. They get vectors too, so the embedder has to look at every message again.
        DELETE FROM meta WHERE name = 'vectors_up_to';
    """,
    "an index that knows what a shell read, patched or failed at": """
        -- No table changes. More rows are documents, which need vectors.
        DELETE FROM meta WHERE name = 'vectors_up_to';
    """,
    "an index that knows earlier searches, and what programs wrote in the user's name": """
        -- No table changes. A message with boilerplate has other passages, which need vectors.
        DELETE FROM vectors WHERE (
            SELECT text GLOB '<system_instruction>*' OR text GLOB '*If you need specific details from before *'
            FROM messages WHERE id = message
        );
        DELETE FROM meta WHERE name = 'vectors_up_to';
    """,
}

# A read-only archive cannot be migrated. These let one from before this format be exported all the same.
FORMAT_WITH_WORK = 3
AS_IF_WITH_WORK = """
    CREATE TEMP VIEW sessions AS SELECT *, NULL AS branch, NULL AS repository, NULL AS subject FROM main.sessions;
    CREATE TEMP VIEW messages AS SELECT *, NULL AS call_id, 0 AS failed, NULL AS branch FROM main.messages;
"""

USER_TABLES = (
    *("migrations", "meta", "sessions", "messages", "holders", "undone", "forgotten"),
    *("forgotten_unnamed", "places", "origins", "sightings"),
)

# Raise this, and add a migration, when tokens, passages, keys or the tables below change.
INDEX_VERSION = 8

INDEX_TABLES = (
    *FTS_TABLES,
    *("vocabulary", "inflections", "episodes", "outlines", "touched", "events", "branches", "unindexed"),
)
FORMER_INDEX_TABLES = ("entries",)
# Small FTS5 pages make the seek to one episode short.
_FTS_SCHEMA = """
    CREATE VIRTUAL TABLE {0} USING fts5 (tokens, tokenize = ascii, content = '', columnsize = 0);
    INSERT INTO {0} ({0}, rank) VALUES ('hashsize', 33554432), ('pgsz', 1000), ('crisismerge', 32);
"""
INDEX_SCHEMA = f"""
    {"".join(map(_FTS_SCHEMA.format, FTS_TABLES))}
    CREATE TABLE vocabulary (                   -- how many passages hold each word, under its English stem
        stem TEXT, word TEXT,
        in_prose INTEGER NOT NULL DEFAULT 0, in_tools INTEGER NOT NULL DEFAULT 0, in_files INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (stem, word)
    ) WITHOUT ROWID;
    CREATE TABLE inflections (language TEXT, stem TEXT, word TEXT, PRIMARY KEY (language, stem, word)) WITHOUT ROWID;
    CREATE INDEX inflections_by_word ON inflections (word);
    CREATE TABLE unindexed (session INTEGER PRIMARY KEY);   -- what a rebuild has yet to reach
    CREATE TABLE outlines (episode INTEGER PRIMARY KEY, passages BLOB NOT NULL);
    CREATE TABLE episodes (
        key INTEGER PRIMARY KEY,
        session INTEGER NOT NULL,
        first_position INTEGER NOT NULL, last_position INTEGER NOT NULL,
        started_at REAL NOT NULL, ended_at REAL NOT NULL,
        turns INTEGER NOT NULL, passages INTEGER NOT NULL,
        background INTEGER NOT NULL,
        filter_token TEXT NOT NULL,
        title TEXT                              -- as indexed, on a session's first episode
    );
    CREATE INDEX episodes_by_session ON episodes (session, first_position);
    CREATE INDEX episodes_by_time ON episodes (ended_at, started_at);
    CREATE TABLE touched (
        session INTEGER, path TEXT, position INTEGER, name TEXT NOT NULL, PRIMARY KEY (session, path)
    ) WITHOUT ROWID;
    CREATE INDEX touched_by_name ON touched (name);
    CREATE TABLE events (                       -- as `StoredEvent`
        session INTEGER, kind TEXT, position INTEGER, at REAL NOT NULL, message INTEGER NOT NULL,
        text TEXT NOT NULL, key TEXT, call INTEGER, branch TEXT,
        number INTEGER,                         -- orders the events of one message
        name TEXT, path TEXT,                   -- an edited file's, in lower case
        PRIMARY KEY (session, kind, position, number)
    ) WITHOUT ROWID;
    CREATE INDEX events_by_time ON events (at, session, position, number) WHERE kind != 'answer';
    CREATE INDEX events_by_name ON events (name) WHERE name NOTNULL;
    CREATE INDEX events_of_git ON events (kind, key) WHERE kind IN ('commit', 'pull_request', 'push');
    CREATE TABLE branches (session INTEGER, name TEXT, position INTEGER, PRIMARY KEY (session, name)) WITHOUT ROWID;
"""

# Which parts of the index have rows. Each write notes the answer, so that an emptied part is noticed.
INDEX_PARTS = " || ".join(
    f"EXISTS (SELECT 1 FROM {part})"
    for table in INDEX_TABLES
    for part in (
        (f"{table}_data WHERE id = 10", f"{table}_data WHERE id > 10", f"{table}_idx", f"{table}_config")
        if table in FTS_TABLES
        else (table,)
    )
)

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- Changes when the file is replaced by a backup, so that what was derived from it is rebuilt.
INSERT INTO meta VALUES ('store_id', lower(hex(randomblob(16))));

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    root TEXT,
    paused INTEGER NOT NULL DEFAULT 0
);
-- 'remote:host/owner/repo', 'repo:<stamp of .git>', 'git:<common dir>', 'path:<dir>', 'init:<dir>' or 'name:<name>'
CREATE TABLE project_aliases (
    alias TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX aliases_by_project ON project_aliases (project);

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    client TEXT NOT NULL,
    title TEXT,
    branch TEXT,
    cwd TEXT,
    unattended INTEGER NOT NULL DEFAULT 0,
    started_at REAL NOT NULL,
    active_at REAL NOT NULL,
    context_tokens INTEGER,
    UNIQUE (key, project)
);
CREATE INDEX sessions_by_activity ON sessions (project, active_at);

-- Ids only grow, and follow the order of a conversation.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    role TEXT NOT NULL,
    name TEXT,
    message_id TEXT,
    at REAL NOT NULL,
    unread INTEGER NOT NULL DEFAULT 0, -- the detector has yet to see it
    detail TEXT,
    text TEXT NOT NULL
);
CREATE INDEX turns_by_session ON turns (session);
CREATE INDEX unread_turns ON turns (at) WHERE unread;

-- How far each transcript has been read.
CREATE TABLE cursors (
    path TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    client TEXT NOT NULL,
    cwd TEXT,
    unattended INTEGER NOT NULL DEFAULT 0,
    offset INTEGER NOT NULL DEFAULT 0,
    size INTEGER NOT NULL DEFAULT 0,
    seen_at REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX cursors_by_time ON cursors (seen_at);

CREATE TABLE memories (
    row INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    text TEXT NOT NULL,
    type TEXT NOT NULL,
    scope TEXT NOT NULL,
    status TEXT NOT NULL,
    project TEXT REFERENCES projects ON DELETE CASCADE, -- NULL in the global scope
    tags TEXT NOT NULL, -- one to a line
    pinned INTEGER NOT NULL,
    origin TEXT NOT NULL,
    author TEXT,
    quote TEXT,
    session TEXT,
    branch TEXT,
    at REAL NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    expires_at REAL,
    superseded_by TEXT,
    related_to TEXT,
    curated INTEGER NOT NULL,
    version INTEGER NOT NULL,
    files TEXT NOT NULL DEFAULT '', -- one to a line
    fingerprint TEXT NOT NULL, -- the same for texts that differ only in case, spacing and end punctuation
    importance REAL NOT NULL
);
CREATE INDEX memories_by_importance ON memories (project, status, importance);
CREATE INDEX memories_by_fingerprint ON memories (fingerprint);
CREATE INDEX memories_by_session ON memories (session) WHERE session IS NOT NULL;
CREATE INDEX memories_by_relative ON memories (related_to) WHERE related_to IS NOT NULL;
CREATE INDEX memories_by_expiry ON memories (expires_at)
    WHERE expires_at IS NOT NULL AND status IN ('active', 'candidate');

CREATE TABLE revisions (
    memory TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    version INTEGER NOT NULL,
    at REAL NOT NULL,
    change TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (memory, version)
) WITHOUT ROWID;

-- Each open conflict is stored in both directions.
CREATE TABLE conflicts (
    memory TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    other TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    PRIMARY KEY (memory, other)
) WITHOUT ROWID;
CREATE INDEX conflicts_by_other ON conflicts (other);

-- Hashes of what must never be stored again.
CREATE TABLE tombstones (
    kind TEXT NOT NULL,
    digest TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (kind, digest)
) WITHOUT ROWID;

-- What each hook handed to Claude: ids and costs, never text.
CREATE TABLE injections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    session TEXT NOT NULL,
    at REAL NOT NULL,
    kind TEXT NOT NULL, -- 'briefing' or 'recall'
    tokens INTEGER NOT NULL,
    in_view INTEGER NOT NULL DEFAULT 1, -- 0 once a compaction has dropped it
    items TEXT NOT NULL -- JSON: [{"id", "version", "reason", "score"}]
);
CREATE INDEX injections_by_session ON injections (session);
CREATE INDEX injections_by_time ON injections (project, at);

-- Hashes of prompts that a hook already read for memories, so that their transcript copy is not read again.
CREATE TABLE heard_prompts (
    session TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (session, digest)
) WITHOUT ROWID;

-- Which memories each recent rendering of a CLAUDE.md showed: the base of the three-way merge.
CREATE TABLE renderings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL, -- a project id, or 'global'
    memories TEXT NOT NULL,
    seq INTEGER NOT NULL, -- the latest of `changes` at the time
    stamp TEXT NOT NULL -- size and time of the file as written
);
CREATE INDEX renderings_by_owner ON renderings (owner);

-- Small per-conversation and per-day values of background jobs, such as how far LLM extraction has got.
CREATE TABLE progress (
    job TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (job, key)
) WITHOUT ROWID;

-- The latest change to each row, for the search index and sync to follow. New turns are found by their id instead.
CREATE TABLE changes (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL, -- 'memory', 'turn', 'session' (moved to another project) or 'chunk'
    row INTEGER NOT NULL,
    UNIQUE (kind, row)
);
CREATE VIEW changed (kind, row) AS SELECT kind, row FROM changes;
CREATE TRIGGER record_change INSTEAD OF INSERT ON changed BEGIN
    DELETE FROM changes WHERE kind = new.kind AND row = new.row;
    INSERT INTO changes (kind, row) VALUES (new.kind, new.row);
END;
CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN INSERT INTO changed VALUES ('memory', new.row); END;
CREATE TRIGGER memory_updated AFTER UPDATE ON memories BEGIN INSERT INTO changed VALUES ('memory', new.row); END;
CREATE TRIGGER memory_deleted AFTER DELETE ON memories BEGIN INSERT INTO changed VALUES ('memory', old.row); END;
CREATE TRIGGER turn_updated AFTER UPDATE OF text ON turns BEGIN INSERT INTO changed VALUES ('turn', new.id); END;
CREATE TRIGGER turn_deleted AFTER DELETE ON turns BEGIN INSERT INTO changed VALUES ('turn', old.id); END;
CREATE TRIGGER session_moved AFTER UPDATE OF project ON sessions BEGIN
    INSERT INTO changed VALUES ('session', new.id);
END;

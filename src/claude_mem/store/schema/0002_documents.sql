CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    name TEXT NOT NULL,
    at REAL NOT NULL,
    UNIQUE (project, name)
);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    anchor_id TEXT NOT NULL,
    text TEXT NOT NULL, -- as it stands in the document
    start INTEGER NOT NULL DEFAULT 0, -- its offset there
    place TEXT NOT NULL DEFAULT '', -- a hash of its headings and rank under them, which keeps its id through edits
    kind TEXT NOT NULL DEFAULT 'background',
    coordinate TEXT NOT NULL DEFAULT '',
    title TEXT NOT NULL DEFAULT '', -- the headings above it
    body TEXT NOT NULL DEFAULT '' -- escaped, with cross-references
);
CREATE INDEX chunks_by_document ON chunks (document);
CREATE TRIGGER chunk_added AFTER INSERT ON chunks BEGIN INSERT INTO changed VALUES ('chunk', new.id); END;
CREATE TRIGGER chunk_updated AFTER UPDATE OF text, document ON chunks BEGIN
    INSERT INTO changed VALUES ('chunk', new.id);
END;
CREATE TRIGGER chunk_deleted AFTER DELETE ON chunks BEGIN INSERT INTO changed VALUES ('chunk', old.id); END;

-- Derived: a vector for each passage of a chunk, computed again when it is missing.
CREATE TABLE passage_vectors (
    chunk INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    encoder TEXT NOT NULL,
    vectors BLOB NOT NULL,
    PRIMARY KEY (chunk, encoder)
);

-- Feedback follows the anchor's id, so it outlives a new edition of the document and covers maps that are not stored.
CREATE TABLE anchor_standings (
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    anchor_id TEXT NOT NULL,
    status TEXT NOT NULL, -- 'normal', 'promoted' or 'degraded'
    verified INTEGER NOT NULL,
    uncited_run INTEGER NOT NULL,
    PRIMARY KEY (project, anchor_id)
) WITHOUT ROWID;
CREATE TABLE anchor_events (
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    at REAL NOT NULL,
    anchor_id TEXT NOT NULL, -- '' for a fact that no anchor holds
    event TEXT NOT NULL, -- 'loaded', 'cited', or the step at which a miss failed
    PRIMARY KEY (project, at, anchor_id, event)
) WITHOUT ROWID;

CREATE TABLE saved_sessions (
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    name TEXT NOT NULL,
    at REAL NOT NULL,
    state TEXT NOT NULL, -- JSON
    PRIMARY KEY (project, name)
);

-- The files of Anthropic's memory tool. A folder exists while a path runs through it.
CREATE TABLE memory_files (
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    path TEXT NOT NULL,
    at REAL NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (project, path)
);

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
    text TEXT NOT NULL
);
CREATE INDEX chunks_by_document ON chunks (document);
CREATE TRIGGER chunk_added AFTER INSERT ON chunks BEGIN INSERT INTO changed VALUES ('chunk', new.id); END;
CREATE TRIGGER chunk_updated AFTER UPDATE OF text, document ON chunks BEGIN
    INSERT INTO changed VALUES ('chunk', new.id);
END;
CREATE TRIGGER chunk_deleted AFTER DELETE ON chunks BEGIN INSERT INTO changed VALUES ('chunk', old.id); END;

-- One row for each memory that has travelled, or is about to. It outlives the memory until the server knows.
CREATE TABLE sync_links (
    memory TEXT PRIMARY KEY,
    document TEXT, -- the replicated form, or what its author last shared; NULL once the memory is deleted
    revision TEXT, -- of the server's row that was last seen
    unsent INTEGER NOT NULL
);
CREATE INDEX unsent_links ON sync_links (memory) WHERE unsent;
CREATE TRIGGER linked_memory_deleted AFTER DELETE ON memories BEGIN
    UPDATE sync_links SET document = NULL, unsent = 1 WHERE memory = old.id;
END;

-- Memories that were kept from coming or going, to be tried again when the settings change.
CREATE TABLE sync_skipped (memory TEXT PRIMARY KEY, reason TEXT NOT NULL) WITHOUT ROWID;

-- How far replication has got, and how it last went. Values are JSON.
CREATE TABLE sync_state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

"""Which tables an export holds, and how their rows refer to each other."""

from __future__ import annotations

from typing import NamedTuple

from claude_mem.store.database import Database

MARK = "claude_mem_export"
VERSION = 1
ROWS = "rows"  # the key of the closing line, by which a file that was cut short is known

_SESSIONS = "session IN (SELECT id FROM sessions WHERE project = ?1)"
_MEMORIES = "memory IN (SELECT id FROM memories WHERE project = ?1)"
_DOCUMENTS = "document IN (SELECT id FROM documents WHERE project = ?1)"
_OWNS_PHRASE = "kind = 'phrase' AND digest GLOB '*:' || projects.id"
_OTHER_OWNER = f"SELECT 1 FROM projects WHERE {_OWNS_PHRASE} AND id != ?1"


class Table(NamedTuple):
    key: tuple[str, ...]  # what makes a row the same row in another store
    order: str
    of_project: str = "project = ?1"
    texts: tuple[str, ...] = ()  # columns that pass the privacy gate
    json: tuple[str, ...] = ()
    derived: tuple[str, ...] = ()
    parent: tuple[str, str] | None = None  # a column, and the table whose `id` it holds


_PROJECT = ("project", "projects")
# A table comes after those that it refers to.
TABLES = {
    "tombstones": Table(("kind", "digest"), "kind, digest", f"NOT EXISTS ({_OTHER_OWNER})"),
    "projects": Table(("id",), "id", "id = ?1"),
    "project_aliases": Table(("alias",), "alias", parent=_PROJECT),
    "sessions": Table(("key", "project"), "id", texts=("title", "branch"), parent=_PROJECT),
    "turns": Table(("uid",), "id", _SESSIONS, ("text", "name"), ("detail",), parent=("session", "sessions")),
    "memories": Table(
        ("id",), "row", texts=("text", "quote", "tags"), derived=("row", "fingerprint", "importance"), parent=_PROJECT
    ),
    "revisions": Table(("memory", "version"), "memory, version", _MEMORIES, ("text",), parent=("memory", "memories")),
    "conflicts": Table(
        ("memory", "other"),
        "memory, other",
        f"{_MEMORIES} AND {_MEMORIES.replace('memory ', 'other ')}",
        parent=("memory", "memories"),
    ),
    "documents": Table(("project", "name"), "id", texts=("name",), parent=_PROJECT),
    "chunks": Table((), "id", _DOCUMENTS, ("text", "title", "body"), parent=("document", "documents")),
    "anchor_standings": Table(("project", "anchor_id"), "project, anchor_id", parent=_PROJECT),
    "anchor_events": Table(("project", "at", "anchor_id", "event"), "project, at, anchor_id, event", parent=_PROJECT),
    "saved_sessions": Table(("project", "name"), "project, name", texts=("name",), json=("state",), parent=_PROJECT),
    "memory_files": Table(("project", "path"), "project, path", texts=("path", "text"), parent=_PROJECT),
    "injections": Table(("session", "project", "at", "kind"), "id", json=("items",), parent=_PROJECT),
    "heard_prompts": Table(
        ("session", "digest"), "session, digest", "session IN (SELECT key FROM sessions WHERE project = ?1)"
    ),
    "progress": Table(("job", "key"), "job, key", "?1 IS NULL"),
}
# Derived from the rest, or true only of this machine.
LOCAL_TABLES = (
    "meta",
    "cursors",
    "renderings",
    "changes",
    "passage_vectors",
    "sync_links",
    "sync_skipped",
    "sync_state",
)
# Every command creates the working directory's project, so one that holds nothing is not worth carrying.
HOLDS_SOMETHING = " OR ".join(
    [
        "paused",
        f"EXISTS (SELECT 1 FROM tombstones WHERE {_OWNS_PHRASE})",
        "EXISTS (SELECT 1 FROM project_aliases WHERE project = projects.id AND alias LIKE 'init:%')",
        *(
            f"EXISTS (SELECT 1 FROM {name} WHERE project = projects.id)"
            for name, table in TABLES.items()
            if table.parent == _PROJECT and name != "project_aliases"
        ),
    ]
)


def columns(store: Database, name: str) -> dict[str, str]:
    """The exported columns of a table, with their SQLite types."""
    described = store.all("SELECT name, type FROM pragma_table_info(?)", [name])
    return {column: kind for column, kind in described if column not in TABLES[name].derived}

"""The local record of replication: which memories have travelled, which were skipped, and how far it has got."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from claude_mem.records import Record
from claude_mem.store import memories
from claude_mem.store.database import Database

BATCH = 2000  # memories in one transaction, so that hooks never wait long for the store
AMONG = "IN (SELECT value FROM json_each(?))"


class Link(NamedTuple):
    memory: str
    document: str | None  # None once the memory is deleted here
    revision: str | None
    unsent: bool


def among(values: Iterable[str | int]) -> list[str]:
    """The parameters of a condition that ends in AMONG."""
    return [json.dumps(list(values))]


def recall(store: Database, key: str, default: Any = None) -> Any:
    value = store.value("SELECT value FROM sync_state WHERE key = ?", [key])
    return default if value is None else json.loads(value)


def note(store: Database, **values: Any) -> None:
    with store.write(durable=False):
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        store.many("INSERT OR REPLACE INTO sync_state VALUES (?, ?)", rows)


def links(store: Database, condition: str, parameters: Iterable[Any] = ()) -> dict[str, Link]:
    rows = store.all(f"SELECT memory, document, revision, unsent FROM sync_links WHERE {condition}", list(parameters))
    return {row[0]: Link._make(row) for row in rows}


def links_of(store: Database, ids: Iterable[str]) -> dict[str, Link]:
    return links(store, f"memory {AMONG}", among(ids))


def records_of(store: Database, ids: Iterable[str]) -> dict[str, Record]:
    return {record.id: record for record in memories.select(store, f"id {AMONG}", among(ids))}


def save_links(store: Database, rows: Iterable[Link]) -> None:
    store.many("INSERT OR REPLACE INTO sync_links VALUES (?, ?, ?, ?)", rows)


def drop_links(store: Database, ids: Iterable[str]) -> None:
    store.all(f"DELETE FROM sync_links WHERE memory {AMONG}", among(ids))


def set_skipped(store: Database, considered: Iterable[str], reasons: Mapping[str, str]) -> None:
    """Of the memories `considered`, exactly those in `reasons` now count as skipped."""
    store.all(f"DELETE FROM sync_skipped WHERE memory {AMONG}", among(considered))
    store.many("INSERT OR REPLACE INTO sync_skipped VALUES (?, ?)", reasons.items())


def skipped(store: Database) -> dict[str, int]:
    return dict(store.all("SELECT reason, count(*) FROM sync_skipped GROUP BY reason"))

"""The record of what each conversation was handed. It holds ids and costs, never text."""

from __future__ import annotations

import json
import time
from typing import NamedTuple

from claude_mem.context.render import Context, Item
from claude_mem.records import DAY
from claude_mem.workspace import Workspace

KEPT_DAYS = 90


class Injection(NamedTuple):
    session: str
    at: float
    kind: str
    tokens: int
    in_view: bool
    items: tuple[Item, ...]


def record(workspace: Workspace, session: str, kind: str, context: Context, *, afresh: bool = False) -> None:
    """With `afresh`, what was handed over earlier has left the model's view."""
    store, project, now = workspace.store, workspace.project.id, time.time()
    items = json.dumps([item._asdict() for item in context.items])
    with store.write(durable=False):
        if afresh:
            store.all("UPDATE injections SET in_view = 0 WHERE session = ? AND +project = ?", [session, project])
            store.all("DELETE FROM injections WHERE project = ? AND at < ?", [project, now - KEPT_DAYS * DAY])
        store.all(
            "INSERT INTO injections VALUES (NULL, ?, ?, ?, ?, ?, 1, ?)",
            [project, session, now, kind, context.tokens, items],
        )


def listed(workspace: Workspace, session: str | None = None, limit: int = -1) -> list[Injection]:
    """The project's or one conversation's injections, the latest first."""
    condition = "project = ?1 AND ?2 IS NULL" if session is None else "+project = ?1 AND session = ?2"
    rows = workspace.store.all(
        f"SELECT session, at, kind, tokens, in_view, items FROM injections WHERE {condition} ORDER BY at DESC LIMIT ?3",
        [workspace.project.id, session, limit],
    )
    return [
        Injection(key, at, kind, tokens, bool(in_view), tuple(Item(**item) for item in json.loads(items)))
        for key, at, kind, tokens, in_view, items in rows
    ]

"""The automatic backups: one from before each migration, and a daily one for `doctor` to offer."""

from __future__ import annotations

import os
import time
from pathlib import Path

from claude_mem.records import DAY
from claude_mem.store.database import Database
from claude_mem.store.migrations import BACKUPS


def folder(store: Database) -> Path:
    return store.path.parent / BACKUPS


def newest(store: Database) -> Path | None:
    return max(folder(store).glob("*.db"), key=os.path.getmtime, default=None)


def take_if_due(store: Database) -> None:
    daily = folder(store) / "daily.db"
    if daily.exists() and time.time() - daily.stat().st_mtime < DAY:
        return
    draft = daily.with_suffix(f".{os.getpid()}.tmp")
    try:
        store.copy_to(draft)
        draft.replace(daily)
    finally:
        draft.unlink(missing_ok=True)


def renew(store: Database) -> None:
    """Replace the automatic backups, which hold what has just been erased, by a fresh one."""
    stale = [path for pattern in ("daily.*", "format-*") for path in folder(store).glob(pattern)]
    for path in stale:
        path.unlink(missing_ok=True)
    if stale:
        take_if_due(store)

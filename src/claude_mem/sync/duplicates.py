"""Makes one memory of the same words learned on two machines."""

from __future__ import annotations

from claude_mem.curate.reconcile import supersede
from claude_mem.store import memories
from claude_mem.sync.ledger import AMONG, among
from claude_mem.workspace import Workspace

_PAIRS = f"""
SELECT DISTINCT min(new.id, old.id), max(new.id, old.id) FROM memories new
CROSS JOIN memories old INDEXED BY memories_by_fingerprint ON old.fingerprint = new.fingerprint
WHERE new.id {AMONG} AND old.id != new.id AND old.project IS new.project AND old.scope = new.scope
    AND old.status = 'active' AND new.status = 'active'
    AND coalesce(old.author, new.author, old.expires_at, new.expires_at) IS NULL
ORDER BY 1, 2
"""


def fold_duplicates(workspace: Workspace, new_ids: list[str]) -> None:
    """Every replica keeps the lower id, so that two of them cannot undo each other."""
    store = workspace.store
    for pair in store.all(_PAIRS, among(new_ids)):
        with store.write(durable=False):
            active = [record for record in memories.by_ids(store, pair) if record.status == "active"]
            if len(active) == 2 and active[0].verified == active[1].verified:
                kept, twin = active
                if twin.pinned and not kept.pinned:
                    memories.save(store, kept._replace(pinned=True, curated=True), "pinned")
                supersede(workspace, twin, kept)

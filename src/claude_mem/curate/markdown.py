"""Keeps each CLAUDE.md and the store in step, merging three ways: the file, the store, and what the file showed."""

from __future__ import annotations

import os
import time
from pathlib import Path

from claude_mem import projects
from claude_mem.curate import markdown_format
from claude_mem.curate.markdown_format import Entry, Page
from claude_mem.errors import InputError, StoreError
from claude_mem.files import read_text, write_atomically
from claude_mem.records import Record
from claude_mem.store import memories, tombstones
from claude_mem.workspace import Workspace

MOST_SHOWN = 500
RENDERINGS_KEPT = 200
MAX_BYTES = 16_000_000
GLOBAL = "global"


def file_of(workspace: Workspace, scope: str = "project") -> Path:
    folder = workspace.vault.folder
    return (folder / GLOBAL if scope == GLOBAL else folder / "projects" / workspace.project.id) / "CLAUDE.md"


def refresh(workspace: Workspace, *, everywhere: bool = False) -> list[str]:
    """Take in the person's edits and rewrite what is out of date. Returns a line for each file that cannot be used.

    Such a file is left as it is. `everywhere` covers every project, not only this one.
    """
    memories.expire(workspace.store, time.time())
    files = [(workspace, GLOBAL), (workspace, "project")]
    if everywhere:
        others = (Workspace(workspace.vault, project) for project in projects.select(workspace.store))
        files += [(other, "project") for other in others if file_of(other).exists()]
    problems = []
    for owner, scope in files:
        try:
            _File(owner, scope).refresh()
        except InputError as error:
            problems.append(f"Your edits are not applied yet. {error}")
        except OSError as error:
            raise StoreError(f"Cannot write {file_of(owner, scope)}: {error.strerror}") from error
    return problems


def _same_text(one: str, other: str) -> bool:
    return one.split() == other.replace("\u200b", "").split()


class _File:
    def __init__(self, workspace: Workspace, scope: str) -> None:
        self.workspace = workspace
        self.store = workspace.store
        self.scope = scope
        self.project = None if scope == GLOBAL else workspace.project.id
        self.owner = self.project or GLOBAL
        self.path = file_of(workspace, scope)

    def _stamp(self) -> str:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return "missing"
        return f"{status.st_size}:{status.st_mtime_ns}"

    def _latest(self) -> tuple[int, str, int, str]:
        query = "SELECT id, memories, seq, stamp FROM renderings WHERE owner = ? ORDER BY id DESC LIMIT 1"
        return self.store.one(query, [self.owner]) or (0, "", 0, "")

    def _changed_since(self, seq: int) -> bool:
        # A change without a row is a deletion, and a move between scopes touches both files.
        query = (
            "SELECT 1 FROM changes LEFT JOIN memories USING (row) WHERE seq > ?1 AND +kind = 'memory' "
            "AND (memories.id IS NULL OR project IS ?2 OR version > 1) LIMIT 1"
        )
        return bool(self.store.value(query, [seq, self.project]))

    def refresh(self) -> None:
        _, _, seq, stamp = self._latest()
        if stamp == self._stamp() and not self._changed_since(seq):
            return
        with self.store.write(durable=stamp != self._stamp()):
            seen = self._stamp()
            edited = seen != self._latest()[3]
            if edited and seen != "missing":
                self._absorb(markdown_format.parse(read_text(self.path, MAX_BYTES)))
        # Only once the edits are committed may the file that holds them be replaced.
        with self.store.write(durable=False):
            self._rewrite(seen, edited)

    def _rewrite(self, seen: str, edited: bool) -> None:
        records = memories.most_important(self.store, self.project, MOST_SHOWN)
        left_out = memories.count(self.store, self.project) - len(records) if len(records) == MOST_SHOWN else 0
        shown = " ".join([*(f"{record.id}.{record.version}" for record in records), f"+{left_out}"])
        seq = self.store.value("SELECT coalesce(max(seq), 0) FROM changes")
        rendering, shown_before, _, stamp = self._latest()
        if edited or shown != shown_before:
            self.store.all("INSERT INTO renderings VALUES (NULL, ?, ?, 0, '')", [self.owner, shown])
            rendering = self.store.value("SELECT last_insert_rowid()")
            title = "Global memory" if self.project is None else f"Memory of {self.workspace.project.name}"
            text = markdown_format.render(title, rendering, records, left_out)
            # A process that was killed while writing left its draft, with text that may since be forgotten.
            for draft in self.path.parent.glob(".CLAUDE.md.*.tmp"):
                draft.unlink()
            if not write_atomically(self.path, text, durable=False, only_if=lambda: self._stamp() in (seen, stamp)):
                return  # Saved again meanwhile: the next refresh takes that in.
            self.store.all(
                "DELETE FROM renderings WHERE owner = ?1 AND id <= "
                "(SELECT id FROM renderings WHERE owner = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
                [self.owner, RENDERINGS_KEPT],
            )
            stamp = self._stamp()
        self.store.all("UPDATE renderings SET seq = ?, stamp = ? WHERE id = ?", [seq, stamp, rendering])

    def _absorb(self, page: Page) -> None:
        from claude_mem.curate import manage
        from claude_mem.curate.reconcile import Proposal, propose

        base = self._base(page)
        for entry in page.entries:
            entry = entry if entry.id else self._recognised(entry, base)
            if entry.id and tombstones.is_buried(self.store, tombstones.MEMORY, entry.id):
                continue
            record = memories.find(self.store, entry.id) if entry.id else None
            was_shown = base.pop(entry.id or "", None) is not None
            if record and record.project in (None, self.workspace.project.id) and self._merge(entry, record, was_shown):
                continue
            kind = None if entry.type == "context" else entry.type
            outcome = propose(
                self.workspace, Proposal(entry.text, kind, scope=self.scope, pinned=bool(entry.pinned)), defer=True
            )
            if outcome.record:
                base.pop(outcome.record.id, None)
                if record and record.status == "active" and record.id != outcome.record.id and was_shown:
                    memories.mark_conflict(self.store, record.id, outcome.record.id)
        # Without a single entry the file was emptied, not edited, unless it still has its heading comment.
        if page.entries or page.rendering:
            for record in memories.by_ids(self.store, base):
                if record.version == base[record.id] and record.status == "active":
                    manage.retire(self.workspace, record.id)

    def _base(self, page: Page) -> dict[str, int]:
        """The versions that the person saw. Without the heading comment none is known, so none counts as deleted."""
        shown = self.store.value(
            "SELECT memories FROM renderings WHERE id = ? AND owner = ?", [page.rendering, self.owner]
        )
        pairs = (item.split(".") for item in (shown or "").split()[:-1])
        return {memory_id: int(version) for memory_id, version in pairs}

    def _recognised(self, entry: Entry, base: dict[str, int]) -> Entry:
        """A line whose comment was lost is still the memory with the same words."""
        twins = memories.select(
            self.store, "fingerprint = ? AND +project IS ?", [memories.fingerprint(entry.text), self.project]
        )
        for twin in twins:
            if twin.id in base or twin.status == "active":
                return entry._replace(id=twin.id, version=base.get(twin.id, twin.version))
        return entry

    def _merge(self, entry: Entry, record: Record, was_shown: bool) -> bool:
        """Apply what the person changed in a known line. False when its text must become a memory of its own."""
        from claude_mem.curate import manage

        wordings = {revision.version: revision.text for revision in memories.revisions(self.store, record.id)}
        base_text = wordings.get(entry.version, record.text)
        reworded = not any(
            _same_text(entry.text, text) for version, text in wordings.items() if version >= entry.version
        )
        reworded = reworded and not _same_text(entry.text, record.text)
        untouched = record.version == entry.version
        if reworded:
            changed_meanwhile = record.text != base_text or record.status != "active"
            if (
                changed_meanwhile
                or record.origin == "teammate"
                or (untouched and not was_shown and record.project != self.project)
            ):
                return False
            if self.workspace.gate.clean(entry.text) is None:
                return True
            manage.edit(self.workspace, record.id, entry.text)
        if record.status != "active":
            return True
        if untouched and record.project != self.project and record.origin != "teammate":
            manage.edit(self.workspace, record.id, scope=self.scope)
        if untouched and entry.pinned is not None and entry.pinned != record.pinned:
            manage.pin(self.workspace, record.id, entry.pinned)
        if (
            untouched
            and entry.type not in (None, record.type)
            and not record.related_to
            and record.origin != "teammate"
        ):
            manage.edit(self.workspace, record.id, type=entry.type)
        return True

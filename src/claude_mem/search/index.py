"""The one search index: over memories, history and documents, by words and by meaning."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from claude_mem.errors import ModelError
from claude_mem.records import Filters, Hit, Record
from claude_mem.search import embedder, entries, ranking, relevance
from claude_mem.search.catalog import Catalog
from claude_mem.search.columns import Array
from claude_mem.search.encoders import Encoders
from claude_mem.search.evidence import Evidence
from claude_mem.search.health import health
from claude_mem.search.hits import Scored, load_hits
from claude_mem.search.query import Query
from claude_mem.search.shelf import Shelf
from claude_mem.search.vectors import Slot
from claude_mem.settings import Settings
from claude_mem.store import memories
from claude_mem.store.database import Database

Progress = Callable[[int, int], None]
_Rank = Callable[[Evidence, Array, int], list[Scored]]
_Narrow = Callable[[Shelf], Array]

# Seconds that a call may spend on catching up before it answers from what there is.
_SEARCH_PATIENCE = 3.0
_SIMILAR_PATIENCE = 1.0
_RECALL_PATIENCE = 0.05
_FEW = 64  # new memories that a call embeds itself; more are left to `refresh`
_SPARE = 5  # extra rows, in case the store no longer has some


class Index:
    """Derived from the store, and kept beside it in index.db. It can be shared between threads."""

    def __init__(self, store: Database, settings: Settings) -> None:
        self.encoders = Encoders(settings)
        self._store = store
        self._settings = settings
        self._catalog = Catalog(store)

    def search(
        self,
        query: str,
        *,
        project: str,
        limit: int = 10,
        source: str = "all",
        filters: Filters = Filters(),  # noqa: B008
        now: float | None = None,
    ) -> list[Hit]:
        """The best hits first. `now` is when "yesterday" in the query counts from."""
        asked = Query(query, time.time() if now is None else now)
        shelves = {"memories": entries.MEMORIES}
        if filters.type is None and filters.tag is None:
            shelves |= {"history": entries.history_shelf(project), "documents": entries.documents_shelf(project)}
        names = [name for kind, name in shelves.items() if source in (kind, "all")]
        if limit <= 0 or not any(map(str.isalnum, asked.text)):
            return []

        def narrow(shelf: Shelf) -> Array:
            at = shelf.entries["at"]
            allowed = np.ones(len(at), bool)
            if filters.since is not None:
                allowed &= at >= filters.since
            if filters.until is not None:
                allowed &= at < filters.until
            if filters.type is not None or filters.tag is not None:
                matching = memories.listed(self._store, project, None, filters)
                allowed &= self._among(shelf, [record.id for record in matching])
            return allowed

        scored = self._find(asked, project, names, narrow, ranking.rank, limit, _SEARCH_PATIENCE)
        return load_hits(self._store, project, scored)[:limit]

    def recall(
        self,
        prompt: str,
        *,
        project: str,
        limit: int,
        threshold: float,
        exclude: frozenset[str] = frozenset(),
        session: str | None = None,
    ) -> list[Hit]:
        """Active memories whose relevance reaches `threshold`, or else one turn of another conversation."""
        now = time.time()
        asked = Query(prompt, now)
        if limit <= 0 or not relevance.says_something(asked):
            return []

        def relevant(name: str, narrow: _Narrow, rank: _Rank, most: int, patience: float) -> list[Hit]:
            scored = self._find(asked, project, [name], narrow, rank, most, patience)
            return load_hits(self._store, project, [each for each in scored if each.score >= threshold])

        def active(shelf: Shelf) -> Array:
            return ~shelf.flagged(entries.CANDIDATE | entries.EXPIRED)

        def elsewhere(shelf: Shelf) -> Array:
            own = self._store.value("SELECT id FROM sessions WHERE key = ? AND project = ?", [session, project])
            found: Array = shelf.entries["group"] != (own or 0)
            return found

        hits = relevant(entries.MEMORIES, active, relevance.memories, limit + len(exclude), _RECALL_PATIENCE)
        records = memories.by_ids(self._store, [hit.id for hit in hits])
        current = {each.id for each in records if each.status == "active" and (each.expires_at or math.inf) > now}
        # A memory that was handed over earlier still covers the prompt, so it keeps the pointer away.
        if current:
            return [hit for hit in hits if hit.id in current and hit.id not in exclude][:limit]
        pointers = relevant(entries.history_shelf(project), elsewhere, relevance.pointers, 1, 0.0)[:1]
        return [hit for hit in pointers if hit.id not in exclude]

    def similar(self, text: str, *, project: str, limit: int = 5) -> list[Record]:
        """The nearest active memories and candidates."""

        def live(shelf: Shelf) -> Array:
            return ~shelf.flagged(entries.EXPIRED)

        asked = Query(text, time.time())
        asked.periods = []  # a date in a statement says nothing about when its relatives were saved
        scored = self._find(asked, project, [entries.MEMORIES], live, ranking.rank, limit, _SIMILAR_PATIENCE)
        records = memories.by_ids(self._store, [hit.id for hit in load_hits(self._store, project, scored)])
        return [record for record in records if record.status in ("active", "candidate")][:limit]

    def refresh(self, *, embed: bool = True, deadline: float | None = None, progress: Progress | None = None) -> bool:
        """Catch up with the store; returns whether that is done. `progress` is told the texts embedded and due.

        One process embeds at a time. Without a `deadline` (in `time.monotonic`) this waits for its turn.
        """
        until = math.inf if deadline is None else deadline

        def work() -> bool:
            return self._catalog.catch_up(until) and (not embed or self._embed_all(until, progress))

        return self._catalog.mending(work)

    def scrub(self) -> None:
        """After an erase: remove every trace of the deleted rows from the file's bytes."""

        def work() -> None:
            self._catalog.catch_up(math.inf)
            file = self._catalog.file
            for name in file.shelves():
                with file.write():
                    Shelf(file, name).purge()
            file.scrub()

        self._catalog.mending(work)

    def rebuild(self) -> None:
        """Start over, by words. `refresh` then restores the vectors."""
        self._catalog.mending(lambda: self._catalog.file.start_over("", self._catalog.file.state()))
        self.refresh(embed=False)

    def health(self) -> dict[str, Any]:
        return health(self._store, self._settings)

    def close(self) -> None:
        self._catalog.close()

    def _find(
        self,
        query: Query,
        project: str,
        names: Sequence[str],
        narrow: _Narrow,
        rank: _Rank,
        limit: int,
        patience: float,
    ) -> list[Scored]:
        def work() -> list[Scored]:
            if patience:
                with self._catalog.unless_busy(min(patience, 0.3)):
                    self._catalog.catch_up(time.monotonic() + patience)
            scored = []
            for name in names:
                slots = self._ready_slots(query, project, name, patience)
                with self._catalog.reading():
                    shelf = self._catalog.shelf(name)
                    visible = _visible(shelf, project)
                    if visible.any() and (allowed := visible & narrow(shelf)).any():
                        scored += rank(Evidence(shelf, query, slots, visible), allowed, limit + _SPARE)
            return sorted(scored, key=lambda each: -each.score)[: limit + _SPARE]

        return self._catalog.mending(work)

    def _ready_slots(self, query: Query, project: str, name: str, patience: float) -> list[Slot]:
        """The slots to ask, after embedding the query and what little is new. A model that fails is left out."""
        with self._catalog.reading():
            shelf = self._catalog.shelf(name)
            visible = _visible(shelf, project)
            slots = embedder.slots_for(query, shelf, visible, self.encoders) if visible.any() else []
            behind = {slot: len(embedder.backlog(shelf, slot).rows) for slot in slots if name == entries.MEMORIES}
        ready = []
        for slot in slots:
            with suppress(ModelError):
                query.vectors(slot.encoder)
                if 0 < behind.get(slot, 0) and (behind[slot] <= _FEW or patience > _RECALL_PATIENCE):
                    with self._catalog.unless_busy(min(patience, 0.3)):
                        embedder.work_off(
                            self._catalog, name, slot, time.monotonic() + max(patience, 0.3), lambda _: None
                        )
                ready.append(slot)
        return ready

    def _embed_all(self, deadline: float, progress: Progress | None) -> bool:
        slots = {slot.name: slot for slot in embedder.slots(self.encoders)}
        with self._catalog.reading() as file:
            jobs = file.unembedded({name: slot.encoder.name for name, slot in slots.items()})
            behind = sorted(
                ((shelf, slots[slot]) for shelf, slot, _ in jobs), key=lambda job: job[0] != entries.MEMORIES
            )
            due = sum(len(embedder.backlog(self._catalog.shelf(name), slot).rows) for name, slot in behind)
        if not behind:
            return True
        from filelock import FileLock, Timeout

        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if progress:
                progress(min(done, due), due)

        try:
            wait = -1 if deadline == math.inf else 0
            with FileLock(file.path.with_suffix(".lock"), timeout=wait, mode=0o600):
                return all(embedder.work_off(self._catalog, name, slot, deadline, advance) for name, slot in behind)
        except Timeout:
            return False

    def _among(self, shelf: Shelf, ids: Iterable[str]) -> Array:
        query = "SELECT row FROM memories WHERE id IN (SELECT value FROM json_each(?))"
        return np.isin(shelf.entries["row"], self._store.column(query, [json.dumps(list(ids))]))


def _visible(shelf: Shelf, project: str) -> Array:
    visible = shelf.flagged(entries.LIVE)
    if shelf.name == entries.MEMORIES:
        groups = shelf.entries["group"]
        visible &= (groups == entries.project_group(project)) | (groups == entries.GLOBAL_GROUP)
    return visible

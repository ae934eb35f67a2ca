"""Decides which model embeds which entries, and does it a few entries at a time."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from claude_mem.search import entries
from claude_mem.search.catalog import Catalog
from claude_mem.search.columns import Array
from claude_mem.search.encoders import Encoders
from claude_mem.search.meaning import embed
from claude_mem.search.models import ENGLISH, MULTILINGUAL
from claude_mem.search.passages import passages
from claude_mem.search.query import Query
from claude_mem.search.shelf import Shelf
from claude_mem.search.vectors import Slot

_BATCH = 64


class Backlog(NamedTuple):
    done: int  # entries that the slot has seen
    size: int  # entries on the shelf
    positions: Array  # of those between that need a vector
    rows: Array


def slots(encoders: Encoders) -> list[Slot]:
    """Without a model for English, the multilingual one reads English too."""
    named = {ENGLISH: encoders.english or encoders.multilingual, MULTILINGUAL: encoders.multilingual}
    return [Slot(name, encoder) for name, encoder in named.items() if encoder]


def slots_for(query: Query, shelf: Shelf, visible: Array, encoders: Encoders) -> list[Slot]:
    """The slots worth asking. An English query among English texts never loads the large model."""
    foreign = shelf.flagged(entries.FOREIGN)
    if query.english:
        wanted = {ENGLISH: (visible & ~foreign).any(), MULTILINGUAL: (visible & foreign).any()}
    else:
        wanted = {ENGLISH: encoders.english is None, MULTILINGUAL: True}
    return [slot for slot in slots(encoders) if wanted[slot.name]]


def backlog(shelf: Shelf, slot: Slot) -> Backlog:
    """English goes to the English slot. The other takes the rest, and all that is not history, for other languages."""
    done = shelf.space(slot)[1]
    flags = shelf.entries["flags"][done:]
    needed = flags & (entries.LIVE | entries.TRACE) == entries.LIVE
    if slot.name == ENGLISH:
        needed &= flags & entries.FOREIGN == 0
    elif entries.kind_of(shelf.name) == "turn":
        needed &= flags & entries.FOREIGN != 0
    positions = np.flatnonzero(needed) + done
    return Backlog(done, shelf.entries.size, positions, shelf.entries["row"][positions])


def work_off(catalog: Catalog, name: str, slot: Slot, deadline: float, advance: Callable[[int], None]) -> bool:
    """Embed a shelf's backlog; returns whether all of it is done. No lock is held while the encoder runs."""
    while True:
        with catalog.reading() as file:
            state, todo = file.state(), backlog(catalog.shelf(name), slot)
        if todo.done >= todo.size:
            return True
        if len(todo.rows) and time.monotonic() > deadline:
            return False
        positions = dict(zip(todo.rows[:_BATCH].tolist(), todo.positions[:_BATCH].tolist(), strict=True))
        items = {item.row: item for item in entries.read_items(catalog.store, entries.kind_of(name), list(positions))}
        vectors, seen = {}, 0
        for row, position in positions.items():
            seen += 1
            if item := items.get(row):
                vectors[position] = embed(slot.encoder, passages(item.text, sampled=bool(item.flags & entries.REPLY)))
            if time.monotonic() > deadline:
                break
        with file.write(durable=False):
            shelf, now = Shelf(file, name), file.state()
            space, done = shelf.space(slot)
            if now and state and now.epoch == state.epoch and done == todo.done:
                if now.change != state.change:
                    # What was forgotten meanwhile must not come back as a vector.
                    live = shelf.load().flagged(entries.LIVE)
                    vectors = {position: each for position, each in vectors.items() if live[position]}
                (space or shelf.new_space(slot)).add(
                    vectors, int(todo.positions[seen]) if seen < len(todo.rows) else todo.size
                )
        advance(seen)

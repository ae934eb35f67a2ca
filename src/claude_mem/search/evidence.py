"""What one shelf says about one query: rough scores for all of its entries, and exact ones on request."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from claude_mem.records import DAY
from claude_mem.search.columns import Array
from claude_mem.search.dates import Period
from claude_mem.search.lexical import Lexical
from claude_mem.search.query import Query
from claude_mem.search.shelf import Shelf
from claude_mem.search.vectors import Closeness, Slot, Space

_NO_ESTIMATE = -1.0


class Meaning(NamedTuple):
    """For some entries: their cosine with the query, how far that is above the shelf's usual one, and their vectors."""

    known: Array
    cosine: Array
    excess: Array
    by_space: list[Closeness]


class _Probe(NamedTuple):
    space: Space
    vector: Array
    usual: float


class Evidence:
    """`visible` marks the entries that the asker may see."""

    def __init__(self, shelf: Shelf, query: Query, slots: Sequence[Slot], visible: Array) -> None:
        self.shelf = shelf
        self.query = query
        self.visible = visible
        self.lexical = Lexical(query, shelf.postings.find(query.codes), shelf.entries["length"], visible)
        self.periods = _overlapping(query.periods, shelf.entries["at"])
        self._probes: list[_Probe] = []
        self._estimates = np.full(len(visible), _NO_ESTIMATE, np.float32)
        for slot in slots:
            if space := shelf.space(slot)[0]:
                for vector in query.vectors(slot.encoder):
                    self._scan(space, vector)

    def _scan(self, space: Space, vector: Array) -> None:
        positions, estimates = space.estimates(vector)
        if len(positions):
            # A few entries say little about what is usual, so the mean is drawn towards zero.
            usual = float(estimates.sum()) / (len(estimates) + 10)
            np.maximum.at(self._estimates, positions, estimates - np.float32(usual))
            self._probes.append(_Probe(space, vector, usual))

    def rough(self, word_weight: float) -> Array:
        """A first score for every entry, good enough to choose which ones to look at."""
        words = self.lexical.scores(self.lexical.shares[0] + self.lexical.shares[1] / 2)
        excess = np.where(self._estimates > _NO_ESTIMATE, self._estimates, guessed_excess(words))
        found: Array = words * np.float32(word_weight) + excess
        return found

    def within_periods(self) -> Array:
        """Whether each entry is from a period that the query names, or from just after it."""
        at, inside = self.shelf.entries["at"], np.zeros(len(self.visible), bool)
        for start, end in self.periods:
            inside |= (at >= start - DAY) & (at < end + 4 * DAY)
        return inside

    def days_outside(self, positions: Array) -> Array:
        """How long after (above 0) or before (below 0) the nearest named period each entry is."""
        at = self.shelf.entries["at"][positions][:, None]
        starts, ends = np.array(self.periods).T
        gaps = (np.where(at >= ends, at - ends + 1, 0) - np.maximum(starts - at, 0)) / DAY
        found: Array = gaps[np.arange(len(at)), np.abs(gaps).argmin(axis=1)]
        return found

    def meaning(self, positions: Array, words: Array) -> Meaning:
        """An entry that has no vector gets the cosine that its score by `words` suggests."""
        known = np.zeros(len(positions), bool)
        cosine, excess = guessed_excess(words) + np.float32(0.1), guessed_excess(words)
        by_space = []
        for space, vector, usual in self._probes:
            found = space.closeness(vector, positions)
            better = found.known & (~known | (found.cosine - usual > excess))
            cosine = np.where(better, found.cosine, cosine)
            excess = np.where(better, found.cosine - np.float32(usual), excess)
            known |= found.known
            by_space.append(found)
        return Meaning(known, cosine, excess, by_space)


def guessed_excess(words: Array) -> Array:
    found: Array = np.sqrt(np.minimum(words, 1), dtype=np.float32) * np.float32(0.45)
    return found


def best_of(scores: Array, allowed: Array, count: int) -> Array:
    """The positions of the highest `scores` among the `allowed`, in no order."""
    if np.count_nonzero(allowed) <= count:
        return np.flatnonzero(allowed)
    # Among equals the newest win. Without this, selection is also several times slower when most scores are zero.
    keyed = np.where(allowed, scores + np.linspace(0, 1e-4, len(scores), dtype=np.float32), -np.inf)
    return np.argpartition(keyed, -count)[-count:]


def _overlapping(periods: Sequence[Period], times: Array) -> list[Period]:
    if not periods:
        return []
    first, last = times.min() - 90 * DAY, times.max() + 90 * DAY
    return [period for period in periods if period.end > first and period.start < last]

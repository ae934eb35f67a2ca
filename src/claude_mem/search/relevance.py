"""Decides what bears on a prompt enough to be handed over unasked. Most often that is nothing."""

from __future__ import annotations

from claude_mem.search import ranking, signals, weights
from claude_mem.search.columns import Array
from claude_mem.search.evidence import Evidence
from claude_mem.search.hits import Scored
from claude_mem.search.query import Query


def says_something(query: Query) -> bool:
    return len(query.words) > 1


def memories(evidence: Evidence, allowed: Array, limit: int) -> list[Scored]:
    return ranking.best(evidence.shelf, signals.of_notes(evidence, allowed, limit), weights.NOTES, -3.5, limit)


def pointers(evidence: Evidence, allowed: Array, limit: int) -> list[Scored]:
    return []

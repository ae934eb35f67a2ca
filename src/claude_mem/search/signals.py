"""The signals that a score is the weighted sum of. docs/search.md says what each one means."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from claude_mem.records import DAY
from claude_mem.search import entries, lexical
from claude_mem.search.columns import Array
from claude_mem.search.evidence import Evidence, Meaning, best_of
from claude_mem.search.shelf import REACH
from claude_mem.search.terms import code
from claude_mem.search.vectors import unit_vectors

Signals = dict[str, Array]

_SHORTLIST = 60
_SEEDS = 5


class Candidates(NamedTuple):
    """`related` is False for those that nothing ties to the query."""

    positions: Array
    signals: Signals
    related: Array


def total(signals: Signals, weights: Mapping[str, float]) -> Array:
    found: Array = np.array([weights.get(name, 0.0) for name in signals]) @ np.array(list(signals.values()))
    return found


def of_notes(evidence: Evidence, allowed: Array, limit: int) -> Candidates:
    """For texts that stand alone: memories and document chunks."""
    query, shelf = evidence.query, evidence.shelf
    rough = evidence.rough(0.5)
    naming = np.isin(query.codes, [code(name) for name in query.files]) if query.files else None
    if naming is not None:
        rough += evidence.lexical.scores(naming)
    positions = _shortlist(evidence, rough, allowed, _SHORTLIST + limit)
    table = evidence.lexical.table(positions)
    words, characters = evidence.lexical.shares @ table.T
    meaning = evidence.meaning(positions, words)
    flags = shelf.entries["flags"][positions]
    signals = {
        "words": words,
        "characters": characters,
        "meaning": meaning.excess,
        "cosine": meaning.cosine,
        "file": (table[:, naming] > 0).any(axis=1) if naming is not None else np.zeros(len(positions)),
        "unconfirmed": flags & entries.CANDIDATE != 0,
        "expired": flags & entries.EXPIRED != 0,
        **_date_signals(evidence, positions),
    }
    return Candidates(positions, signals, _related(signals, meaning.known, meaning.cosine))


def of_turns(evidence: Evidence, allowed: Array, limit: int, weights: Mapping[str, float]) -> Candidates:
    """For turns, which mean little without the conversation around them."""
    query, shelf, matched = evidence.query, evidence.shelf, evidence.lexical
    threads = shelf.threads
    rough = evidence.rough(0.7)
    if not query.asks_for_reply:
        rough -= shelf.flagged(entries.REPLY) * np.float32(0.1)
    shortlist = _shortlist(evidence, rough, allowed, _SHORTLIST + limit)
    # An answer often shares no word with the query, while the question before it does.
    strongest = shortlist[np.argsort(-rough[shortlist])[: _SHORTLIST // 3]]
    positions = np.union1d(shortlist, threads.around(strongest))
    positions = positions[(positions >= 0) & allowed[positions]]

    around = threads.around(positions)
    looked_at, window = np.unique(np.r_[-1, around.ravel()], return_inverse=True)
    window, looked_at = window[1:].reshape(around.shape), looked_at[1:]
    before2, before, own, after, after2 = window.T

    def padded(values: Array) -> Array:
        """With a first row of zeros, which stands for a missing neighbour."""
        return np.concatenate([np.zeros((1, *values.shape[1:]), values.dtype), values])

    table = padded(matched.table(looked_at))
    words, characters = matched.shares @ table.T
    meaning = evidence.meaning(looked_at, words[1:])
    excess = padded(meaning.excess)
    flags = padded(shelf.entries["flags"][looked_at])
    asks, reply = flags & entries.ASKS != 0, flags[own] & entries.REPLY != 0
    conversation = threads.conversation[positions]
    best_in_conversation = np.zeros(len(threads.lengths), np.float32)
    np.maximum.at(best_in_conversation, threads.conversation[looked_at], meaning.excess)
    speakers = shelf.entries["speaker"][positions]
    top = max(words.max(), 1e-6)
    cw, cc = _conversation_words(evidence, conversation)
    present = (table > 0).astype(np.float32)
    signals = {
        "words": words[own],
        "words rel": words[own] / top,
        "words sqrt": np.sqrt(words[own]),
        "cover": present[own] @ matched.shares[0],
        "characters": characters[own],
        "meaning": excess[own],
        "meaning2": np.maximum(excess[own], 0) ** 2,
        "words before": words[before] / top,
        "words after": words[after] / top,
        "words before2": words[before2] / top,
        "words after2": words[after2] / top,
        "words asked": words[before] * asks[before] / top,
        "words asking": words[own] * asks[own] / top,
        "meaning before": excess[before],
        "meaning after": excess[after],
        "meaning before2": excess[before2],
        "meaning after2": excess[after2],
        "meaning asked": excess[before] * asks[before],
        "meaning window": excess[window].max(axis=1),
        "words nearby": table[window].max(axis=1) @ matched.shares[0],
        "words nearby rel": table[window].max(axis=1) @ matched.shares[0] / top,
        "words pair": table[window[:, 1:3]].max(axis=1) @ matched.shares[0] / top,
        "conversation words": cw,
        "conversation rel": cw / max(cw.max(), 1e-6),
        "conversation characters": cc,
        "conversation meaning": best_in_conversation[conversation],
        "conversation size": np.log1p(threads.lengths[conversation] / threads.lengths.mean()),
        "length": np.log((shelf.entries["length"][positions] + 1.0) / matched.usual_length) * ~reply,
        "asks": asks[own],
        "answers": asks[before],
        "opens": before == 0,
        "opens2": before2 == 0,
        "closes": after == 0,
        "reply": reply & (not query.asks_for_reply),
        "reply wanted": reply & query.asks_for_reply,
        "speaker": np.isin(speakers, query.codes),
        "personal": flags[own] & entries.PERSONAL != 0,
        "dated": flags[own] & entries.DATED != 0,
        "says when": (flags[own] & entries.DATED != 0) & query.asks_when,
        "numeric": flags[own] & entries.NUMERIC != 0,
        "says amount": (flags[own] & entries.NUMERIC != 0) & query.asks_amount,
        **_date_signals(evidence, positions),
    }
    signals |= _echoes(total(signals, weights), shelf.entries["at"][positions], conversation, meaning, own - 1)
    related = _related(signals, meaning.known[own - 1], meaning.cosine[own - 1])
    return Candidates(positions, signals, related | (words[window[:, REACH - 1 : REACH + 2]].max(axis=1) > 0))


def _shortlist(evidence: Evidence, rough: Array, allowed: Array, count: int) -> Array:
    if not evidence.periods:
        return best_of(rough, allowed, count)
    return np.union1d(
        best_of(rough, allowed, count * 2 // 3), best_of(rough, allowed & evidence.within_periods(), count * 2 // 3)
    )


def _related(signals: Signals, embedded: Array, cosine: Array) -> Array:
    found: Array = (
        (signals["words"] > 0) | (signals["characters"] > 0.3) | (signals["date"] > 0) | embedded & (cosine > 0.12)
    )
    return found


def _date_signals(evidence: Evidence, positions: Array) -> Signals:
    if not evidence.periods:
        return dict.fromkeys(("date", "date exact", "soon after", "soon before", "date near"), np.zeros(len(positions)))
    days = evidence.days_outside(positions)
    span = min(end - start for start, end in evidence.periods) / DAY
    return {
        "date": days == 0,
        "date exact": (days == 0) / np.sqrt(span),
        "soon after": (days > 0) * np.exp(-np.abs(days) / 5),
        "soon before": (days < 0) * np.exp(-np.abs(days) / 5),
        "date near": np.exp(-np.abs(days) / 30),
    }


def _conversation_words(evidence: Evidence, conversations: Array) -> Array:
    """BM25 of each of `conversations`, taken as one text."""
    threads, (term, position, times) = evidence.shelf.threads, evidence.lexical.matches
    count, term_count = len(threads.lengths), len(evidence.query.codes)
    counts = np.bincount(term * count + threads.conversation[position], times, term_count * count)
    counts = counts.reshape(term_count, count)
    shares = lexical.shares(lexical.rarity(np.count_nonzero(counts, axis=1), count), evidence.query.loose)
    relative_length = threads.lengths[conversations] / max(1.0, threads.lengths.mean())
    found: Array = shares @ lexical.saturated(counts[:, conversations], relative_length)
    return found


def _echoes(scores: Array, times: Array, conversations: Array, meaning: Meaning, rows: Array) -> Signals:
    """Likeness to the best hits so far: one event is often told in several turns, in other words than the query's."""
    seeds = np.argsort(-scores)[:_SEEDS]
    trust = np.exp((scores[seeds] - scores[seeds[0]]) / 2)
    trust = (trust / trust.sum())[None] * (np.arange(len(scores))[:, None] != seeds)
    likeness = np.zeros(trust.shape, np.float32)
    for space in meaning.by_space:
        vectors = unit_vectors(space.vectors[rows])
        likeness = np.maximum(likeness, vectors @ vectors[seeds].T)
    days = np.abs(times[:, None] - times[seeds]) / DAY
    return {
        "echo": (likeness * trust).sum(axis=1),
        "echo self": 1 - trust.sum(axis=1),
        "same days": (np.exp(-days / 3) * trust).sum(axis=1),
        "same weeks": (np.exp(-days / 20) * trust).sum(axis=1),
        "same conv": ((conversations[:, None] == conversations[seeds]) * trust).sum(axis=1),
        "echo days": (likeness * np.exp(-days / 3) * trust).sum(axis=1),
    }

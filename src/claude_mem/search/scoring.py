"""Ranks texts that are not in the store, with the same signals and weights as a search of memories."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from claude_mem.search import postings, signals, weights
from claude_mem.search.columns import Array
from claude_mem.search.encoders import Encoder, Encoders, is_english
from claude_mem.search.evidence import guessed_excess, usual_of
from claude_mem.search.lexical import Lexical
from claude_mem.search.meaning import embed
from claude_mem.search.passages import passages
from claude_mem.search.query import Query
from claude_mem.search.ranking import chance


class TextSet:
    """Build it once and ask many questions: the texts are embedded at the first one that needs each model."""

    def __init__(self, texts: Sequence[str], encoders: Encoders | None = None) -> None:
        self._texts = list(texts)
        self._encoders = encoders
        self._english = all(map(is_english, self._texts))
        codes, self._lengths = postings.Vocabulary().codes(self._texts)
        self._postings = postings.pack(codes, self._lengths)
        self._vectors: dict[str, tuple[Array, Array]] = {}

    def scores(self, question: str) -> Array:
        """For each text, from 0 to 1, how likely it is to bear on `question`."""
        if not self._texts:
            return np.zeros(0)
        query = Query(question)
        everything = np.ones(len(self._texts), bool)
        matched = Lexical(query, postings.select([self._postings], query.codes), self._lengths, everything)
        words, characters = map(matched.scores, matched.shares)
        excess = guessed_excess(words)
        encoders = self._encoders
        if encoder := encoders and ((self._english and query.english and encoders.english) or encoders.multilingual):
            vectors, starts = self._embedded(encoder)
            cosines = np.max([vectors @ part.vector for part in query.parts(encoder)], axis=0)
            excess = np.maximum.reduceat(cosines, starts) - usual_of(cosines)
        found = {"words": words, "characters": characters, "meaning": excess}
        return chance(signals.total(found, weights.NOTES))

    def _embedded(self, encoder: Encoder) -> tuple[Array, Array]:
        if encoder.name not in self._vectors:
            vectors = [embed(encoder, passages(text)) for text in self._texts]
            self._vectors[encoder.name] = np.concatenate(vectors), np.cumsum([0, *map(len, vectors[:-1])])
        return self._vectors[encoder.name]

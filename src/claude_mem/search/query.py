"""A query or a prompt, read once for everything that ranking asks of it."""

from __future__ import annotations

import re
from functools import cached_property

import numpy as np

from claude_mem.search import dates
from claude_mem.search.columns import Array
from claude_mem.search.encoders import Encoder, is_english
from claude_mem.search.meaning import embed
from claude_mem.search.terms import characters, code, terms

# People put their request before or after a paste, so a long prompt is read at both ends.
_END = 300
_MAX_FILES = 24
_SCANNED_FOR_FILES = 200_000
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}(?![A-Za-z0-9_(]|\.[A-Za-z])")
_FILE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]+$")
_ASKS_WHEN = re.compile(
    r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:date|day|month|year)|什么时候|哪一?天|多久|几[月号]"
)
_ASKS_AMOUNT = re.compile(r"\bhow (?:many|much|old|often)\b|多少|几[个次]")
_ASKS_FOR_REPLY = re.compile(
    r"\b(?:you|claude|assistant) (?:\w+ )?(?:\w+ed|said|say|told|gave|wrote|made|suggest|recommend)\b|\bremind me\b"
    r"|\bour (?:previous|last|earlier) (?:chat|conversation)|你.{0,3}(?:说|提到|建议|推荐|写的|给的)"
)


class Query:
    """`codes` are its distinct terms in sorted order, and `loose` marks those that are single CJK characters."""

    def __init__(self, text: str, now: float) -> None:
        self._whole = text.strip()
        self._now = now
        self.parts = [self._whole] if len(self._whole) <= 2 * _END else _ends(self._whole)
        self.text = "\n".join(self.parts)
        self.english = is_english(self.text)
        self.words = set(terms(self.text)) | self.files
        kinds = {code(term): True for term in characters(self.text)} | {code(term): False for term in self.words}
        self.codes = np.array(sorted(kinds), np.uint64)
        self.loose = np.array([kinds[each] for each in sorted(kinds)], bool)
        lowered = self.text.lower()
        self.asks_when = bool(_ASKS_WHEN.search(lowered))
        self.asks_amount = bool(_ASKS_AMOUNT.search(lowered))
        self.asks_for_reply = bool(_ASKS_FOR_REPLY.search(lowered))
        self._vectors: dict[str, Array] = {}

    @cached_property
    def files(self) -> set[str]:
        """Terms of the file names in it, wherever they stand: a pasted traceback names files too."""
        text, names = self._whole[:_SCANNED_FOR_FILES], set[str]()
        for count, extension in enumerate(_EXTENSION.finditer(text)):
            if len(names) == _MAX_FILES or count > 20 * _MAX_FILES:
                break
            if stem := _FILE_NAME.search(text[max(0, extension.start() - 48) : extension.start()]):
                names.update(terms(stem[0] + extension[0])[-1:])
        return names

    @cached_property
    def periods(self) -> list[dates.Period]:
        return dates.periods(self.text, self._now)

    def vectors(self, encoder: Encoder) -> Array:
        """One for each of `parts`."""
        if encoder.name not in self._vectors:
            self._vectors[encoder.name] = embed(encoder, self.parts)
        return self._vectors[encoder.name]


def _ends(text: str) -> list[str]:
    """The first and the last paragraph, so that a request is not blended with the paste beside it."""
    opening, closing = text[:_END], text[-_END:]
    first, last = opening.partition("\n")[0], closing.rpartition("\n")[2]
    return [first if len(first) >= 20 else opening, last if len(last) >= 20 else closing]

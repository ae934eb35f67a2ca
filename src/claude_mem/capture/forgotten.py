"""Keeps forgotten sentences out of history that is read later, knowing only their hashes.

People lead into a statement ("remember that ...", "got it, ..."), so a phrase is looked for at the end of each
sentence. Its tombstone is "<12-bit checksum of its ending>:<length>:<hash>": the first two say which hash to try.
"""

from __future__ import annotations

import re
import time
import zlib
from collections.abc import Callable, Iterable

from claude_mem.store import tombstones
from claude_mem.store.database import Database

MARK = "[forgotten]"
SHORTEST_PHRASE = 6
# Asking to forget something, and Claude's confirmation, both repeat it. What is said later is said on purpose.
ECHO_SECONDS = 600
_SENTENCE_END = r"((?<=[.!?])[ \t]+|(?<=[。！？])|\n+)"


def erase_sentences(text: str, unwanted: Callable[[str], bool]) -> str:
    """`text` with a mark in place of each unwanted sentence."""
    pieces = re.split(_SENTENCE_END, text)
    pieces[::2] = [MARK if piece and unwanted(piece) else piece for piece in pieces[::2]]
    return "".join(pieces)


def plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".。!！?？;；*`\"'”」 ")


def sentences(text: str) -> list[str]:
    return [sentence for piece in re.split(_SENTENCE_END, text)[::2] if (sentence := plain(piece))]


def ending_of(phrase: str) -> int:
    return zlib.crc32(phrase[-SHORTEST_PHRASE:].encode()) & 0xFFF


def bury_phrases(store: Database, texts: Iterable[str]) -> None:
    phrases = {phrase for text in texts for phrase in sentences(text) if len(phrase) >= SHORTEST_PHRASE}
    keys = (f"{ending_of(phrase)}:{len(phrase)}:{tombstones.digest(phrase)}" for phrase in phrases)
    store.many(
        "INSERT OR REPLACE INTO tombstones VALUES (?, ?, ?)", [(tombstones.PHRASE, key, time.time()) for key in keys]
    )


class ForgottenPhrases:
    """The phrases that apply to what was said at `since` or later."""

    def __init__(self, store: Database, since: float) -> None:
        self._by_ending: dict[int, list[tuple[int, str, float]]] = {}
        query = "SELECT digest, at FROM tombstones WHERE kind = ? AND at > ?"
        for key, at in store.all(query, [tombstones.PHRASE, since - ECHO_SECONDS]):
            ending, length, digest = key.split(":")
            self._by_ending.setdefault(int(ending), []).append((int(length), digest, at + ECHO_SECONDS))

    def erase(self, text: str, said_at: float) -> str:
        def forgotten(sentence: str) -> bool:
            sentence = plain(sentence)
            return any(
                said_at < until and tombstones.digest(sentence[-length:]) == digest
                for length, digest, until in self._by_ending.get(ending_of(sentence), ())
            )

        return erase_sentences(text, forgotten) if self._by_ending else text

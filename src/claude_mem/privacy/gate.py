"""Removes private spans, replaces secrets and applies the blacklist."""

from __future__ import annotations

import re
from collections.abc import Iterable

from claude_mem.privacy.rules import secret_spans
from claude_mem.privacy.values import REDACTED

__all__ = ["REDACTED", "Gate", "redact"]

_PRIVATE_TAG = r"(?ai)<(/?)private(?:\s[^<>]{0,200})?>"
_SHORT_KEYWORD = 3
# A removal can join its neighbours into a new match. Real text settles in one round.
_ROUNDS = 8


class Gate:
    def __init__(self, blacklist: Iterable[str] = ()) -> None:
        self._keywords = [keyword for keyword in map(_folded, blacklist) if keyword]

    def clean(self, text: str) -> str | None:
        """The text as it may be stored, which is empty when all of it was private. None when it is blacklisted."""
        if self._keywords:
            folded = _folded(_without_private(_storable(text)))
            if any(_holds(folded, keyword) for keyword in self._keywords):
                return None
        return redact(text)


def redact(text: str) -> str:
    """`text` without its private spans and with each secret replaced. Redacting it again changes nothing."""
    text = _storable(text)
    for _ in range(_ROUNDS):
        cleaned = _without_secrets(_without_private(text))
        if cleaned == text:
            return text
        text = cleaned
    return REDACTED


def _storable(text: str) -> str:
    text = text.replace("\0", "")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text


def _without_private(text: str) -> str:
    if "<" not in text or "<private" not in (lowered := text.lower()):
        return text
    ever_closed = "</private" in lowered
    kept, position, depth = [], 0, 0
    for tag in re.finditer(_PRIVATE_TAG, text):
        start, end = tag.span()
        if tag[1]:
            if depth:
                depth, position = depth - 1, end
        # A lone `<private>` in backticks speaks of the tag, and must not swallow the rest of the message.
        elif ever_closed or text[start - 1 : start] + text[end : end + 1] != "``":
            if not depth:
                kept.append(text[position:start])
            depth += 1
    return "".join(kept) + ("" if depth else text[position:])


def _without_secrets(text: str) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in sorted(secret_spans(text)):
        if start > position or not pieces:
            pieces += (text[position:start], REDACTED)
        position = max(position, end)
    return "".join(pieces) + text[position:]


def _folded(text: str) -> str:
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFKC", text)
    return " ".join(text.casefold().split())


def _holds(text: str, keyword: str) -> bool:
    """A very short Latin keyword counts only as a whole word: "HR" must not drop every message with "three"."""
    if keyword not in text:
        return False
    if len(keyword) > _SHORT_KEYWORD or not (keyword.isascii() and keyword.isalpha()):
        return True
    return re.search(f"(?<![a-z]){keyword}(?![a-z])", text) is not None

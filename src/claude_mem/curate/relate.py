"""How a new statement bears on an older one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from claude_mem.store.memories import fingerprint

if TYPE_CHECKING:
    from claude_mem.search.encoders import Encoders

Relation = Literal["same", "replaces", "conflict", "adds", "unrelated"]


def relate(old: str, new: str, encoders: Encoders | None, said: str | None = None) -> Relation:
    return relate_all([old], new, encoders, said)[0]


def relate_all(olds: Sequence[str], new: str, encoders: Encoders | None, said: str | None = None) -> list[Relation]:
    return ["same" if fingerprint(old) == fingerprint(new) else "unrelated" for old in olds]


def supports(quote: str, text: str, encoders: Encoders | None) -> bool:
    return text.casefold().rstrip(".。") in quote.casefold()

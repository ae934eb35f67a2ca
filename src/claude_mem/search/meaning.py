"""Vectors as search compares them."""

from __future__ import annotations

from collections.abc import Sequence

from claude_mem.search.encoders import Encoder, Vectors


def embed(encoder: Encoder, texts: Sequence[str]) -> Vectors:
    return encoder.encode(texts)

"""Finds the durable statements in prompts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from claude_mem.curate.explicit import explicit_requests
from claude_mem.curate.findings import Finding

__all__ = ["Finding", "detect"]


def detect(prompts: Sequence[str], encoders: Any) -> list[list[Finding]]:
    """The findings of each prompt, in order."""
    return [explicit_requests(prompt) for prompt in prompts]

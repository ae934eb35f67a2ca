"""Says how to get the `anthropic` SDK to someone who installed without it."""

from __future__ import annotations

from claude_mem.errors import ModelError


class MissingExtraError(ModelError, ImportError):
    """Also an ImportError, for applications that treat memory as optional."""

    def __init__(self) -> None:
        super().__init__('This needs the anthropic package: run `pip install ".[api]"` in your clone of claude-mem')

"""Keeps a long-running server small. Every open conversation has one, and glibc holds on to what they have freed."""

from __future__ import annotations

import ctypes
import sys

_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def share_one_arena() -> None:
    """Call it before starting a thread."""
    if tune := getattr(_libc, "mallopt", None):
        tune(_M_ARENA_MAX, 1)


def give_back() -> None:
    if trim := getattr(_libc, "malloc_trim", None):
        trim(0)

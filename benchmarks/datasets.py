"""Reads the retrieval sets, and scores hits as their README defines."""

from __future__ import annotations

import argparse
import gzip
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from claude_mem import Memory

CONVERSATION_SETS = ("locomo", "longmemeval", "lifebench-zh")
Row = dict[str, Any]


def add_data_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="folder that holds retrieval/ and transcripts/")


def load(data: Path, name: str) -> list[Row]:
    """One independent store for each line."""
    path = data / "retrieval" / f"{name}.jsonl"
    with path.open("rb") if path.exists() else gzip.open(f"{path}.gz") as file:
        return [json.loads(line) for line in file]


def ingest(memory: Memory, store: Row) -> None:
    """Each session is stored under its position."""
    for position, session in enumerate(store["sessions"]):
        memory.ingest(session["messages"], session=str(position), at=session["at"])


def share_found(found: Iterable[Any], wanted: Sequence[Any]) -> float:
    return len(set(found) & set(wanted)) / len(set(wanted))


def all_sessions_found(sessions: Iterable[int], wanted: Sequence[int]) -> bool:
    """Whether the first five distinct sessions hold every wanted one."""
    return set(wanted) <= set(list(dict.fromkeys(sessions))[:5])

"""Concurrent writers, kills at random moments, and trouble with the disk. It stops at the first lost write."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import stress


@contextmanager
def scratch_home() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        kept = {name: value for name, value in os.environ.items() if not name.startswith("CLAUDE")}
        own = {"HOME": home, "TMPDIR": home, "CLAUDE_MEM_STORAGE_DIR": os.path.join(home, "store")}
        with mock.patch.dict(os.environ, kept | own, clear=True):
            yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    with scratch_home():
        print(f"16 writers at once: {stress.write_together(16, 50)} writes acknowledged, none lost", flush=True)
    for job in stress.JOBS:
        with scratch_home(), stress.sync_server() if job == "sync" else nullcontext():
            kills = options.kills // len(stress.JOBS)
            acknowledged = stress.kill_at_random(job, kills, options.seed)
            print(f"{kills} kills in {job}: {acknowledged} writes acknowledged, none lost, store whole", flush=True)
    for trouble in stress.TROUBLES:
        with scratch_home():
            stress.survive(trouble)
            print(f"{trouble}: hooks exit 0 with one warning, doctor names it, nothing lost", flush=True)
    print(f"workers still running: {len(multiprocessing.active_children())}")


if __name__ == "__main__":
    main()

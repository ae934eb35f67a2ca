"""A quick, seeded part of `python -m benchmarks.stress`."""

from contextlib import nullcontext

import pytest
from support import stress


@pytest.fixture(autouse=True)
def scratch(project, storage, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_MEM_STORAGE_DIR", str(storage))
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def test_eight_processes_start_a_store_together_and_lose_nothing():
    assert stress.write_together(8, 50) == 400


@pytest.mark.parametrize("job", stress.JOBS)
def test_a_kill_loses_nothing_that_was_acknowledged(job):
    with stress.sync_server() if job == "sync" else nullcontext():
        assert (stress.kill_at_random(job, kills=4, seed=1) > 0) == (job != "migration")


@pytest.mark.parametrize("trouble", stress.TROUBLES)
def test_trouble_with_the_disk_blocks_nothing_and_is_named(trouble):
    stress.survive(trouble)

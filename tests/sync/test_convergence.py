"""Three replicas, random edits and forgets, dropped connections, racing pushes and commits out of order."""

import itertools
import random
from contextlib import suppress

import pytest
from support.postgres import late_commit
from support.replicas import replicated_state, sync

from claude_mem.errors import SyncError
from claude_mem.records import LOST_IN_SYNC

STEPS = 120


class World:
    """Acts at random, and keeps its own account of what must be true in the end."""

    def __init__(self, seed, machine, proxy):
        self.random = random.Random(seed)
        self.proxy = proxy
        self.flaky = machine(port=proxy.port)
        self.steady = [machine(), machine()]
        self.machines = [self.flaky, *self.steady]
        self.words = (f"word{number}x" for number in itertools.count())
        self.texts = {}  # id -> every text written to it, in order
        self.overwritten = set()  # texts that somebody saw and then edited
        self.tags = {}  # id -> every set of tags given to it
        self.forgotten = set()

    def step(self):
        memory = self.random.choice(self.machines)
        records = sorted(memory.list(), key=lambda record: list(self.texts).index(record.id))
        actions = [self.add, self.edit, self.tag, self.forget, self.sync, self.drop, self.race, self.commit_late]
        (action,) = self.random.choices(actions, [1 if len(records) > 3 else 5, 8, 2, 0.6, 3, 3, 1, 1])
        if records or action not in (self.edit, self.tag, self.forget):
            action(memory, self.random.choice(records or [None]))

    def add(self, memory, _):
        record = memory.add(next(self.words), type="context")
        self.texts[record.id] = [record.text]

    def edit(self, memory, record):
        self.overwritten.update(revision.text for revision in memory.revisions(record.id))
        self.texts[record.id].append(memory.edit(record.id, next(self.words)).text)

    def tag(self, memory, record):
        # Changing a memory also dismisses the lost texts that were on show.
        self.overwritten.update({revision.text for revision in memory.revisions(record.id)} - {record.text})
        self.tags.setdefault(record.id, []).append(memory.edit(record.id, tags=[next(self.words)]).tags)

    def forget(self, memory, record):
        memory.forget(record.id)
        self.forgotten.add(record.id)

    def sync(self, memory, _):
        sync(memory)

    def drop(self, *_):
        self.proxy.cut = (self.random.choice([1, 2, 2]), self.random.choice(["request", "reply"]))
        with suppress(SyncError):
            sync(self.flaky)
        self.proxy.cut = None

    def race(self, *_):
        rival = self.random.choice(self.steady)
        self.proxy.before_statement = lambda number: number == 2 and sync(rival)
        sync(self.flaky)
        self.proxy.before_statement = lambda number: None

    def commit_late(self, *_):
        slow, quick, reader = self.random.sample(self.machines, 3)
        # The others send their changes first, as they would wait for the rows that the slow one locks.
        sync(quick, reader, quick, reader)
        self.add(slow, None)
        self.add(quick, None)
        with late_commit() as commit:
            sync(slow)
        sync(quick, reader)
        commit()


@pytest.mark.parametrize("seed", range(6))
def test_three_replicas_converge_and_lose_no_write(seed, machine, proxy, server_text):
    world = World(seed, machine, proxy)
    for _ in range(STEPS):
        world.step()
    sync(*world.machines, *world.machines)

    on_server = server_text()
    for memory in world.machines:
        assert replicated_state(memory) == replicated_state(world.flaky)
        assert memory.replica.sync() == (0, 0, 0, 0, 0, {})
        assert {record.id for record in memory.list()} == world.texts.keys() - world.forgotten
        for record in memory.list():
            assert record.text == world.texts[record.id][-1]
            assert record.tags in world.tags.get(record.id, [()])
            standing = set(world.texts[record.id]) - world.overwritten - {record.text}
            revisions = memory.revisions(record.id)
            assert standing <= {revision.text for revision in revisions if revision.change == LOST_IN_SYNC}
    assert not [text for memory_id in world.forgotten for text in world.texts[memory_id] if text in on_server]

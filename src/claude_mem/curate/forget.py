"""Erases for good: the rows, every copy and echo of the text, and the bytes they leave on disk."""

from __future__ import annotations

import json
import re
import shutil
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from claude_mem.capture import intake
from claude_mem.capture.forgotten import MARK, SHORTEST_PHRASE, bury_phrases, erase_sentences, plain, sentences
from claude_mem.curate import markdown
from claude_mem.errors import InputError, NotFoundError
from claude_mem.records import Record
from claude_mem.search.terms import terms
from claude_mem.store import backups, documents, history, memories, tombstones
from claude_mem.workspace import Workspace

ABANDONED_SECONDS = 300
RESTATED_SHARE = 0.7  # of a memory's terms, in a sentence that says the same thing
ECHOED_SHARE = 0.5  # the same, in what Claude said while it had the memory in view
_IN_REACH = "(?1 IS NULL OR project = ?1)"
# Codes, numbers and names: one of them is enough to give a memory away.
_VALUE = re.compile(r"(?=[\w-]*\d)\w[\w-]{3,}|(?<=[a-z,] )[A-Z][\w-]{3,}|\b[A-Z][A-Z_-]{4,}", re.ASCII)


class Erasure(NamedTuple):
    """What a `forget` takes away."""

    records: Sequence[Record] = ()
    turns: int = 0
    passages: int = 0


def erase(workspace: Workspace, records: Sequence[Record]) -> Erasure:
    """Forget memories, with their revisions, their source and Claude's echoes of them."""
    _catch_up(workspace)
    with workspace.store.write():
        erasure = erase_records(workspace, records)
    wipe(workspace)
    return erasure


def matching(workspace: Workspace, text: str) -> Erasure:
    """What `erase_matching` would take."""
    if len(needle := " ".join(text.casefold().split())) < 2:
        raise InputError("Give at least two characters to match")
    _catch_up(workspace)
    store, project = workspace.store, workspace.project.id
    query = (
        "SELECT id, memories.text || ' ' || tags || ' ' || coalesce(revisions.text, '') "
        f"FROM memories LEFT JOIN revisions ON memory = id WHERE {memories.VISIBLE}"
    )
    ids = dict.fromkeys(memory_id for memory_id, held in store.all(query, [project]) if _holds(held, needle))
    turns = sum(_holds(row[3], needle) for row in _turns(workspace, project))
    return Erasure(memories.by_ids(store, ids), turns, documents.count_matching(store, project, text))


def erase_matching(workspace: Workspace, text: str) -> Erasure:
    """Forget every memory, sentence of history and passage of a document in this project that holds `text`."""
    found = matching(workspace, text)
    needle = " ".join(text.casefold().split())
    pattern = re.compile(r"\s+".join(map(re.escape, text.split())), re.IGNORECASE)

    def rewrite(held: str) -> str:
        if not _holds(held, needle):
            return held
        return pattern.sub(MARK, erase_sentences(held, lambda sentence: _holds(sentence, needle)))

    with workspace.store.write():
        _rewrite_history(workspace, workspace.project.id, lambda held, _session, _role: rewrite(held))
        erase_records(workspace, found.records)
        bury_phrases(workspace.store, [text])
        documents.delete_matching(workspace.store, workspace.project.id, text)
    wipe(workspace)
    return found


def in_session(workspace: Workspace, prefix: str) -> tuple[str, Erasure]:
    """The conversation whose id starts with `prefix`, and what forgetting it would take."""
    _catch_up(workspace)
    store, project = workspace.store, workspace.project.id
    query = (
        f"SELECT key FROM (SELECT key FROM sessions WHERE project = ?1 UNION SELECT session FROM memories "
        f"WHERE {memories.VISIBLE.replace('?', '?1')}) WHERE key = ?2 OR (length(?2) >= 6 AND instr(key, ?2) = 1)"
    )
    keys = store.column(query, [project, prefix])
    if len(keys) != 1 and prefix not in keys:
        problem = f"matches {len(keys)} conversations" if keys else "matches no conversation in this project"
        raise NotFoundError(f"{prefix!r} {problem}: `claude-mem search --json` shows each hit's session")
    key = prefix if prefix in keys else keys[0]
    records = memories.select(store, f"session = ? AND {memories.VISIBLE}", [key, project])
    return key, Erasure(records, len(history.turns(store, "key = ? AND project = ?", [key, project])))


def erase_session(workspace: Workspace, prefix: str) -> Erasure:
    """Forget a conversation and the memories that came from it. Its forks and later turns stay out too."""
    key, found = in_session(workspace, prefix)
    store, owner = workspace.store, [key, workspace.project.id]
    with store.write():
        erase_records(workspace, found.records)
        tombstones.bury(
            store, tombstones.TURN, [turn.uid for turn in history.turns(store, "key = ? AND project = ?", owner)]
        )
        session = history.find_session(store, workspace.project.id, key)
        tombstones.bury(
            store, tombstones.SESSION, [intake.session_mark(workspace, key, session.client if session else "")]
        )
        store.all("DELETE FROM sessions WHERE key = ? AND project = ?", owner)
        store.all("DELETE FROM injections WHERE session = ? AND project = ?", owner)
        store.all("DELETE FROM heard_prompts WHERE session = ?", [key])
    wipe(workspace)
    return found


def wipe(workspace: Workspace) -> None:
    """Clear the traces of deleted rows from the Markdown files, the index, the backups and the free pages."""
    markdown.refresh(workspace, everywhere=True)
    backups.renew(workspace.store)
    # A backup or restore that was killed leaves its scratch copy. A fresh one may still be in use.
    for staged in workspace.vault.folder.glob("staging-*"):
        if time.time() - staged.stat().st_mtime > ABANDONED_SECONDS:
            shutil.rmtree(staged, ignore_errors=True)
    workspace.index.scrub()
    workspace.store.scrub()


def _catch_up(workspace: Workspace) -> None:
    # The source may still be only in a transcript, and a line just typed into CLAUDE.md may hold the text too.
    intake.catch_up(workspace.vault)
    markdown.refresh(workspace)


def _holds(text: str, needle: str) -> bool:
    return needle in " ".join(text.casefold().split())


def erase_records(workspace: Workspace, records: Sequence[Record]) -> Erasure:
    store = workspace.store
    twins = f"fingerprint = ? AND project IS ? AND NOT {memories.LIVE}"
    doomed = {
        twin.id: twin
        for record in records
        for twin in (record, *memories.select(store, twins, [memories.fingerprint(record.text), record.project]))
    }
    changed = 0
    for project in {record.project for record in doomed.values()}:
        traces = [_Trace(workspace, record) for record in doomed.values() if record.project == project]
        for trace in traces:
            tombstones.bury(store, tombstones.TEXT, map(memories.fingerprint, trace.wordings))
            bury_phrases(store, trace.wordings)
        changed += _rewrite_history(workspace, project, _eraser(traces))
    tombstones.bury(store, tombstones.MEMORY, doomed)
    ids = [(memory_id,) for memory_id in doomed]
    store.many("DELETE FROM memories WHERE id = ?", ids)
    store.many("UPDATE memories SET related_to = NULL WHERE related_to = ?", ids)
    store.many("DELETE FROM progress WHERE key = ?", ids)
    return Erasure(list(doomed.values()), changed)


class _Trace:
    """Recognises the sentences that state or echo one memory."""

    def __init__(self, workspace: Workspace, record: Record) -> None:
        texts = {record.text, *(revision.text for revision in memories.revisions(workspace.store, record.id))}
        self.wordings = texts | ({record.quote} if record.quote else set())
        pieces = {piece for text in self.wordings for piece in sentences(text) if len(piece) >= SHORTEST_PHRASE}
        self.phrases = pieces | {plain(text) for text in self.wordings if not text.isascii() and len(plain(text)) > 2}
        self.values = {value.casefold() for text in texts for value in _VALUE.findall(text)}
        self.term_sets = [found for text in texts if len(found := set(terms(text))) > 1]
        # A stem is not always how its word begins ("happi"), but its start is.
        self.starts = [[term[:4] for term in found] for found in self.term_sets]
        shown = workspace.store.column("SELECT session FROM injections WHERE instr(items, ?)", [json.dumps(record.id)])
        self.in_view = {record.session, *shown} - {None}

    def may_be_in(self, flat: str, echoing: bool) -> bool:
        """A quick look that spares most turns being split into sentences and terms."""
        holds = flat.__contains__
        return self._literally_in(flat, echoing) or any(
            sum(map(holds, starts)) >= _needed(len(starts), echoing) for starts in self.starts
        )

    def is_in(self, sentence: str, echoing: bool) -> bool:
        if not self.may_be_in(flat := plain(sentence), echoing):
            return False
        present = set(terms(sentence))
        restated = any(len(found & present) >= _needed(len(found), echoing) for found in self.term_sets)
        return restated or self._literally_in(flat, echoing)

    def _literally_in(self, flat: str, echoing: bool) -> bool:
        return any(map(flat.__contains__, self.phrases)) or (echoing and any(map(flat.__contains__, self.values)))


def _needed(term_count: int, echoing: bool) -> float:
    return max(2, term_count * (ECHOED_SHARE if echoing else RESTATED_SHARE))


def _eraser(traces: list[_Trace]) -> Callable[[str, str | None, str], str]:
    def rewrite(text: str, session: str | None, role: str) -> str:
        flat = plain(text)
        for trace in traces:
            if trace.may_be_in(flat, echoing := role != "user" and session in trace.in_view):
                text = erase_sentences(text, partial(trace.is_in, echoing=echoing))
        return text

    return rewrite


def _turns(workspace: Workspace, project: str | None) -> list[tuple[int, str, str, str, str | None]]:
    return workspace.store.all(
        "SELECT turns.id, key, role, text, detail FROM turns JOIN sessions ON sessions.id = session "
        "WHERE ?1 IS NULL OR project = ?1",
        [project],
    )


def _rewrite_history(workspace: Workspace, project: str | None, rewrite: Callable[[str, str | None, str], str]) -> int:
    """Pass all that was said in a project, or with None in any, through `rewrite`. Returns how many turns changed."""
    store = workspace.store
    changed = []
    for turn_id, session, role, text, detail in _turns(workspace, project):
        kept = rewrite(text, session, role)
        if kept != text or (detail and rewrite(detail, session, role) != detail):
            changed.append((kept, turn_id))
    store.many("UPDATE turns SET text = ?, detail = NULL WHERE id = ?", changed)
    for table, column, session_column, role in (
        ("sessions", "title", "key", "assistant"),
        ("memories", "quote", "session", "user"),
    ):
        query = f"SELECT id, {column}, {session_column} FROM {table} WHERE {column} NOTNULL AND {_IN_REACH}"
        rows = store.all(query, [project])
        edits = [(kept, row_id) for row_id, text, session in rows if (kept := rewrite(text, session, role)) != text]
        store.many(f"UPDATE {table} SET {column} = ? WHERE id = ?", edits)
    for table, column, is_json in (("memory_files", "text", False), ("saved_sessions", "state", True)):
        for row_id, held in store.all(f"SELECT rowid, {column} FROM {table} WHERE {_IN_REACH}", [project]):
            value = json.loads(held) if is_json else held
            if (kept := intake.map_texts(value, lambda text: rewrite(text, None, "assistant"))) != value:
                stored = json.dumps(kept, ensure_ascii=False) if is_json else kept
                store.all(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", [stored, row_id])
    return len(changed)

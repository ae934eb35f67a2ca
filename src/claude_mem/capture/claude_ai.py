"""Reads a claude.ai data export, as the zip or as its conversations.json, one conversation at a time."""

from __future__ import annotations

import codecs
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson

from claude_mem.capture import traces
from claude_mem.capture.fields import label, mapping, mappings, moment, string, texts
from claude_mem.capture.lines import open_bytes
from claude_mem.errors import InputError
from claude_mem.records import Conversation, Turn
from claude_mem.store.tombstones import digest

_ROLES = {"human": "user", "assistant": "assistant"}
_MEMBER = "conversations.json"
# Real exports shrink about fivefold.
_MOST_COMPRESSION = 200


def read(path: Path) -> Iterator[Conversation]:
    """What comes before a damaged place is yielded before the error is raised."""
    try:
        if not zipfile.is_zipfile(path):
            with open_bytes(Path(path)) as file:
                yield from _conversations(file, Path(path))
            return
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.rpartition("/")[2] == _MEMBER]
            if not members:
                raise InputError(f"{path} holds no {_MEMBER}: give the zip that claude.ai's data export sends")
            for member in members:
                if member.file_size > max(member.compress_size * _MOST_COMPRESSION, 100_000_000):
                    raise InputError(f"{path} unpacks to over {_MOST_COMPRESSION} times its size: unpack it yourself")
                with archive.open(member) as unpacked:
                    yield from _conversations(unpacked, Path(path))
    except (ijson.JSONError, UnicodeDecodeError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is cut short, damaged or encrypted: download the export again") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}") from error


class _WholeCharacters:
    """Replaces the escaped half of an emoji, left where a text was cut, at which the parser would stop."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._held = b""

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        pieces = [self._held]
        while (piece := self._file.read(size)) and b'"' not in piece:
            pieces.append(piece)
        # No escape of a character reaches across a quote.
        before, quote, self._held = piece.rpartition(b'"')
        halves = rb"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"
        return re.sub(halves, lambda found: found[1] or rb"\ufffd", b"".join([*pieces, before, quote]))


def _conversations(file: Any, path: Path) -> Iterator[Conversation]:
    head = file.read(4096)
    file.seek(len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0)
    single = head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")
    for item in ijson.items(_WholeCharacters(file), "" if single else "item"):
        yield _conversation(mapping(item), path.stat().st_mtime)


def _conversation(chat: dict[str, Any], fallback_time: float) -> Conversation:
    key = label(chat.get("uuid")) or digest(f"{chat.get('created_at')} {chat.get('name')}")
    at = moment(chat.get("created_at")) or fallback_time
    turns: list[Turn] = []
    skipped: Counter[str] = Counter()
    for number, message in enumerate(mappings(chat.get("chat_messages"))):
        at = moment(message.get("created_at")) or at
        # The plain `text` field also holds thinking and tool use, so it serves only exports that have no blocks.
        text = "\n\n".join(texts(message.get("content") or message.get("text"))).strip()
        skipped["attachments"] += len(mappings(message.get("attachments")))
        if not (role := _ROLES.get(string(message.get("sender")))):
            skipped["messages of an unknown sender"] += 1
        elif text:
            turns.append(Turn(f"{key}:{label(message.get('uuid')) or number}", role, text, at))
    return Conversation(
        key, "claude.ai", turns, title=traces.one_line(string(chat.get("name"))) or None, skipped=+skipped
    )

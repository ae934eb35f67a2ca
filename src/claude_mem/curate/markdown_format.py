"""The layout of a CLAUDE.md. Each entry ends in a comment with its id and version: the base of a later merge."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from claude_mem.records import Record, day_of

PINNED = "Pinned"
# "Notes" is last and always there, so that a line typed at the end of the file is neither pinned nor set to expire.
SECTIONS = {
    "preference": "Preferences",
    "project": "Project",
    "tool": "Tools",
    "entity": "People and things",
    "task": "Tasks",
    "context": "Notes",
}
_TYPE_OF_HEADING = {heading.casefold(): kind for kind, heading in SECTIONS.items()}
_HELP = "Edit freely: a new line is a memory, a deleted line is retired, and lines under Pinned are always handed over."


class Entry(NamedTuple):
    """`type` is None outside the typed sections, and `pinned` is None under a heading that is not ours."""

    text: str
    type: str | None
    pinned: bool | None
    id: str | None = None
    version: int = 0


class Page(NamedTuple):
    rendering: int | None
    entries: list[Entry]


def families(records: Sequence[Record]) -> list[list[Record]]:
    """Each memory with those that add to it, oldest first, in the order of each family's first member in `records`."""
    grouped: dict[tuple[str, bool], list[Record]] = {}
    for record in records:
        grouped.setdefault((record.related_to or record.id, record.pinned), []).append(record)
    return [sorted(family, key=lambda record: record.at) for family in grouped.values()]


@lru_cache(2_000)  # a long-running process renders nearly the same entries after each change
def _entry(record: Record, indent: str, note: str) -> str:
    # A zero-width space keeps the memory's own text from being read as a comment or a checkbox.
    first, *rest = re.sub(r"(<(?=!--)|\A\[)", "\\1\u200b", record.text).split("\n")
    # The quote mark keeps a memory's own blank lines, bullets and headings from being read as the file's.
    text = "\n".join([f"{indent}- {first}", *(f"{indent}  > {line}".rstrip() for line in rest)])
    return f"{text} <!-- {record.id}.{record.version} {day_of(record.at)}{note} -->"


def render(title: str, rendering: int, records: Sequence[Record], left_out: int) -> str:
    sections: dict[str, list[str]] = {heading: [] for heading in (PINNED, *SECTIONS.values())}
    for head, *additions in families(records):
        for record in (head, *additions):
            note = "" if record.verified else f" from {record.author}" if record.author else " unverified"
            note += " may conflict" if record.conflicts else ""
            entry = _entry(record, "" if record is head else "  ", note.replace(">", ""))
            sections[PINNED if head.pinned else SECTIONS[head.type]].append(entry)
    lines = [f"# {' '.join(title.split())}", f"<!-- claude-mem {rendering}. {_HELP} -->"]
    if left_out:
        lines.append(f"<!-- {left_out} less important memories are not shown: see `claude-mem list`. -->")
    for heading, entries in sections.items():
        if entries or heading in (PINNED, SECTIONS["context"]):
            lines += ["", f"## {heading}", *entries]
    return "\n".join(lines) + "\n"


def parse(text: str) -> Page:
    """Line by line rather than as CommonMark, where a line typed under a bullet would become part of that bullet."""
    rendering = re.search(r"<!-- claude-mem (\d{1,12})\.", text)
    blocks: list[Entry] = []
    kind: str | None = None
    pinned: bool | None = None
    # The indent of the entry that further lines may join, if any.
    open_indent: int | None = None
    in_paragraph = in_fence = False
    for line in text.split("\n"):
        stripped = line.strip()
        indent = len(line) - len(line.lstrip())
        bullet = re.match(r"(?:[-*+–—](?:\s+|$)|-(?=[^\W\d_])|[•·●◦・]\s*|\d{1,3}(?:[.)]\s+|、\s*))", stripped)
        heading = re.fullmatch(r"#{1,6}\s+(.*)", stripped)
        if in_fence or (stripped.startswith("```") and stripped.count("```") == 1):
            if open_indent is None:
                blocks.append(Entry("", kind, pinned))
                open_indent = 0
            in_fence ^= stripped.startswith("```")
            addition = line
        elif stripped.startswith(">") and open_indent is not None:
            addition = line.lstrip()[1:].removeprefix(" ")
        elif heading or not stripped or re.fullmatch(r"[-*_=]{3,}", stripped):
            if heading:
                name = heading[1].strip("#:： ").casefold()
                kind = _TYPE_OF_HEADING.get(name)
                pinned = True if name in (PINNED.casefold(), "置顶") else False if kind else None
            open_indent = None
            continue
        elif (
            not bullet
            and open_indent is not None
            and (indent > open_indent or (in_paragraph and _wraps(blocks[-1].text)))
        ):
            blocks[-1] = blocks[-1]._replace(text=f"{blocks[-1].text} {stripped}")
            continue
        else:
            blocks.append(Entry(stripped[bullet.end() :] if bullet else stripped, kind, pinned))
            open_indent, in_paragraph = indent, not bullet
            continue
        blocks[-1] = blocks[-1]._replace(text=f"{blocks[-1].text}\n{addition}")
    entries = [entry for block in blocks if (entry := _with_marker(block)).text]
    return Page(int(rendering[1]) if rendering else None, entries)


def _wraps(paragraph: str) -> bool:
    """Whether the next line goes on with this paragraph. Short lines, one under the other, are separate notes."""
    return (
        "<!--" not in paragraph
        and (paragraph.count(" ") >= 9 or paragraph.endswith((",", "，")))
        and paragraph[-1] not in ".!?。！？"
    )


def _with_marker(block: Entry) -> Entry:
    marker = re.search(r"<!-- ?(m[0-9a-z]{10})\.(\d{1,9})", block.text)
    text = re.sub(r" ?<!--[^>]{0,400}(?:>|$)", "", block.text).strip()
    # A ticked box means done, which is the same as deleting the line.
    text = "" if re.match(r"\[[xX]\]\s", text) else text.removeprefix("[ ] ").replace("\u200b", "")
    return block._replace(text=text, id=marker[1], version=int(marker[2])) if marker else block._replace(text=text)

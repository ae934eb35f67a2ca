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
_MARKER = r"<!-- ?(m[0-9a-z]{10})\.(\d{1,9})"
_BULLET = r"[-*+–—](?:\s+|$)|-(?=[^\W\d_])|[•·●◦・]\s*|\d{1,3}(?:[.)]\s+|、\s*)"
_HELP = "Edit freely: a new line is a memory, a deleted line is retired, and lines under Pinned are always handed over."


class Entry(NamedTuple):
    """`type` is None outside the typed sections, and `pinned` is None under a heading that is not ours."""

    text: str
    type: str | None
    pinned: bool | None
    id: str | None = None
    version: int = 0
    lead_in: str = ""  # the person's own heading or "Never:" line above it, without which it may mean the opposite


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
    reader = _Reader()
    for line in text.split("\n"):
        reader.take(line)
    entries = [entry for block in reader.blocks if (entry := _with_marker(block)).text]
    return Page(int(rendering[1]) if rendering else None, entries)


class _Reader:
    def __init__(self) -> None:
        self.blocks: list[Entry] = []
        self._place = Entry("", None, None)  # what the headings above say of an entry
        self._lead_in: tuple[str, int] | None = None  # with the indent that its bullets pass
        self._open_indent: int | None = None  # of the entry that further lines may join
        self._in_paragraph = self._in_fence = False

    def take(self, line: str) -> None:
        stripped, indent = line.strip(), len(line) - len(line.lstrip())
        heading = re.fullmatch(r"(#{1,6})\s+(.*)", stripped)
        # A fence that was never closed must not swallow the memories below it.
        if self._in_fence and (
            re.search(_MARKER, line) or stripped.removeprefix("## ") in (PINNED, *SECTIONS.values())
        ):
            self._in_fence = False
        if self._in_fence or (stripped.startswith("```") and stripped.count("```") == 1):
            self._in_fence ^= stripped.startswith("```")
            self._extend("\n" + line)
        elif stripped.startswith(">") and self._open_indent is not None:
            self._extend("\n" + line.lstrip()[1:].removeprefix(" "))
        elif heading:
            self._enter(len(heading[1]), heading[2].strip("#:： "))
        elif not stripped or re.fullmatch(r"[-*_=]{3,}", stripped):
            self._open_indent = None
        elif bullet := re.match(_BULLET, stripped):
            self._start(stripped[bullet.end() :], indent, paragraph=False)
        elif self._open_indent is not None and (
            indent > self._open_indent or (self._in_paragraph and _wraps(self.blocks[-1].text))
        ):
            self._extend(" " + stripped)
        else:
            self._start(stripped, indent, paragraph=True)

    def _enter(self, level: int, title: str) -> None:
        kind = _TYPE_OF_HEADING.get(title.casefold())
        pinned = True if title.casefold() in (PINNED.casefold(), "置顶") else False if kind else None
        is_ours = pinned is not None or title.startswith(("Memory of ", "Global memory"))
        if is_ours or level < 3:
            self._place = Entry("", kind, pinned)
        self._place = self._place._replace(lead_in="" if is_ours else title)
        self._lead_in = self._open_indent = None

    def _start(self, text: str, indent: int, *, paragraph: bool) -> None:
        last = self.blocks[-1].text if self.blocks else ""
        above = -1 if self._in_paragraph else self._open_indent
        if not paragraph and last.endswith((":", "：")) and above is not None and indent > above:
            self._lead_in = (self.blocks.pop().text.strip("*:： "), above)
        elif self._lead_in and (paragraph or indent <= self._lead_in[1] or re.search(_MARKER, text)):
            self._lead_in = None
        lead_in = self._lead_in[0] if self._lead_in else self._place.lead_in
        self.blocks.append(self._place._replace(text=text, lead_in=lead_in))
        self._open_indent, self._in_paragraph = indent, paragraph

    def _extend(self, addition: str) -> None:
        if self._open_indent is None:
            self._start("", 0, paragraph=True)
        self.blocks[-1] = self.blocks[-1]._replace(text=self.blocks[-1].text + addition)


def _wraps(paragraph: str) -> bool:
    """Whether the next line goes on with this paragraph. Short lines, one under the other, are separate notes."""
    return (
        "<!--" not in paragraph
        and (paragraph.count(" ") >= 9 or paragraph.endswith((",", "，")))
        and paragraph[-1] not in ".!?。！？"
    )


def _with_marker(block: Entry) -> Entry:
    marker = re.search(_MARKER, block.text)
    text = re.sub(r" ?<!--[^>]{0,400}(?:>|$)", "", block.text).strip()
    # A ticked box means done, which is the same as deleting the line.
    text = "" if re.match(r"\[[xX]\]\s", text) else text.removeprefix("[ ] ").replace("\u200b", "")
    return block._replace(text=text, id=marker[1], version=int(marker[2])) if marker else block._replace(text=text)

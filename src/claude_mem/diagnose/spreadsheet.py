"""CSV files that are safe to open in a spreadsheet, and still readable after one has saved them again."""

from __future__ import annotations

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from claude_mem.errors import InputError
from claude_mem.files import read_text, write_atomically

# Excel in Chinese locales also takes the full-width signs as the start of a formula.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_DELIMITERS = ",;\t|"


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The byte order mark is what makes Excel read the file as UTF-8."""
    buffer = io.StringIO()
    # Quoting all text keeps a cell whole where the spreadsheet also splits at semicolons or tabs.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_defuse(cell) for cell in row] for row in (header, *rows))
    try:
        write_atomically(path, "\ufeff" + buffer.getvalue())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}") from error


def read_csv(path: Path, required: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each filled row under the header that has the `required` columns, with its line number."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty: give a file that `factguard test` or `factguard stress` wrote")
    lines = text.split("\n")
    header_line, delimiter, header = _find_header(path, lines, required)
    reader = csv.reader((line + "\n" for line in lines[header_line:]), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            line = header_line + reader.line_num
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(f"Line {line} of {path} has more cells than the header: put text in double quotes")
            if any(cell.strip() for cell in cells) and _column_names(cells) != header:
                padded = cells + [""] * len(header)
                yield line, {name: _restore(cell.strip()) for name, cell in zip(header, padded, strict=False)}
    except csv.Error as error:
        raise InputError(f"Line {header_line + reader.line_num} of {path} is not valid CSV: {error}") from error


def _find_header(path: Path, lines: Sequence[str], required: Collection[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:50], 1):
        for delimiter in _DELIMITERS:
            names = _column_names(next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []))
            if set(required) <= set(names):
                return number, delimiter, names
    raise InputError(f"{path} has no header row with the columns {', '.join(required)}")


def _column_names(cells: Sequence[str]) -> list[str]:
    return ["_".join(cell.lower().split()) for cell in cells]


def _defuse(cell: object) -> object:
    if cell is None or isinstance(cell, int | float):
        return cell
    text = str(cell).replace("\0", "").encode(errors="replace").decode()
    return "'" + text if _is_formula(text) else text


def _restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_formula(cell) else cell


def _is_formula(text: str) -> bool:
    bare = text.lstrip("'")
    return bare.startswith(("\t", "\r", "\n")) or bare.lstrip().startswith(_FORMULA_STARTS)

"""What a workbook would take in memory, found before it is opened.

A sheet is read as a full grid, with a copy of the text for each cell. So one far cell, one that says it repeats, or
one long text that many cells share can make a small file fill the memory.
"""

import re
import zipfile
from pathlib import Path
from typing import IO

from sst_toolkit.errors import SstError
from sst_toolkit.io.compression import check_unpacked_size, checked_entries
from sst_toolkit.limits import MAX_SHEET_CELLS

_FILLED_CELL = re.compile(rb'[<:]c\s[^<>]{0,200}?\br="([A-Z]{1,3})(\d{1,9})"[^<>]{0,200}+(?<!/)>')
_SHARED_TEXT_USE = re.compile(rb't="s"[^<>]{0,200}+>\s*+<(?:\w{1,9}:)?v>(\d{1,9})<')
_SHARED_TEXT = re.compile(rb"<(?:\w{1,9}:)?si[\s/>]")
_OPEN_DOCUMENT_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^<>]*+)>")
_REPEATS = re.compile(rb'-repeated="(\d{1,20})"')


def check_workbook_size(content: IO[bytes], path: Path) -> None:
    with zipfile.ZipFile(content) as archive:
        parts = {}
        for info in checked_entries(archive, path):
            if info.filename.endswith(".xml"):
                with archive.open(info) as part:
                    parts[info.filename.lower()] = part.read(info.file_size)
    if "content.xml" in parts:
        cells, text_bytes = _open_document_size(parts["content.xml"])
    else:
        cells, text_bytes = sum(map(_excel_cells, parts.values())), _shared_text_bytes(parts)
    if cells > MAX_SHEET_CELLS:
        cause = f"the sheets span more than the limit of {MAX_SHEET_CELLS:,} cells"
        raise SstError(cause, path=path, hint="Clear stray cells far from the table, or save the sheet as CSV.")
    check_unpacked_size(text_bytes, path)


def _excel_cells(xml: bytes) -> int:
    columns, last_row = {b""}, 0
    for match in _FILLED_CELL.finditer(xml):
        columns.add(match[1])
        last_row = max(last_row, int(match[2]))
    last_column = max(columns, key=lambda letters: (len(letters), letters))
    return last_row * sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(last_column[::-1]))


def _shared_text_bytes(parts: dict[str, bytes]) -> int:
    lengths = dict(enumerate(map(len, _SHARED_TEXT.split(parts.get("xl/sharedstrings.xml", b""))[1:])))
    return sum(lengths.get(int(use[1]), 0) for xml in parts.values() for use in _SHARED_TEXT_USE.finditer(xml))


def _open_document_size(xml: bytes) -> tuple[int, int]:
    """The cells that the sheets span, and the bytes of their text."""
    cells = text_bytes = row = column = height = width = 0
    row_repeats = copies = previous = 0
    for match in _OPEN_DOCUMENT_TAG.finditer(xml):
        text_bytes += copies * (match.start() - previous)
        tag, attributes = match.groups()
        repeats, copies, previous = int(found[1]) if (found := _REPEATS.search(attributes)) else 1, 0, match.start()
        if tag == b"table":
            cells, row, height, width = cells + height * width, 0, 0, 0
        elif tag == b"table-row":
            row, column, row_repeats = row + repeats, 0, repeats
        else:
            column += repeats
            if b"value" in attributes or b"formula" in attributes:
                height, width, copies = row, max(width, column), repeats * row_repeats
    return cells + height * width, text_bytes + copies * (len(xml) - previous)

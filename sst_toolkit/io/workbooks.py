"""The rows of an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import IO

from sst_toolkit.errors import SstError, place
from sst_toolkit.io.cells import cell_text
from sst_toolkit.io.compression import CHUNK_BYTES, ZIP_ERRORS, check_unpacked_size, open_bytes
from sst_toolkit.io.delimited import Row
from sst_toolkit.io.headers import HEADER_ROWS, find_header
from sst_toolkit.limits import MAX_SHEET_CELLS
from sst_toolkit.progress import Notes

_FILLED_CELL = re.compile(rb'[<:]c\s[^<>]{0,200}?\br="([A-Z]{1,3})(\d{1,9})"[^<>]{0,200}+(?<!/)>')
_OPEN_DOCUMENT_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)\b(?!-)([^<>]{0,2000}+)>")
_REPEATS = re.compile(rb'-repeated="(\d{1,12})"')


def read_sheet(path: Path, expect: Sequence[str], notes: Notes) -> tuple[str, int, list[Row]]:
    """The name, header line and rows of the first sheet that holds the most expected names.

    A hidden sheet is read only if no visible one holds any.
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with open_bytes(path) as stream:
        content = BytesIO(stream.read())
    try:
        if zipfile.is_zipfile(content):
            _check_size(content, path)
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        grids = {name: workbook.get_sheet_by_name(name).to_python(False) for name in workbook.sheet_names}
    except (CalamineError, *ZIP_ERRORS) as error:
        raise SstError(f"this is not a readable workbook ({error})", path=path, hint="Save it again.") from None
    sheets = {name: list(enumerate((list(map(cell_text, cells)) for cells in grid), 1)) for name, grid in grids.items()}
    headers = {
        name: find_header([row for row in rows if any(row[1])][:HEADER_ROWS], expect)
        for name, rows in sheets.items()
        if rows
    }
    if not headers:
        raise SstError("the workbook is empty", path=path, hint="A table needs a header row, then its rows.")
    visible = {sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible}
    matches = {name: fit[0] for name, (fit, _) in headers.items()}
    best = max(matches, key=lambda name: (matches[name] > 0, name in visible, matches[name]))
    notes.add("other sheets of a workbook skipped", len(headers) - 1, where=place(path))
    notes.add("hidden sheets read, as no visible one has the columns", best not in visible, where=place(path))
    return best, headers[best][1], sheets[best]


def _check_size(content: IO[bytes], path: Path) -> None:
    """A sheet is read as a full grid, so a single far cell, or one that says it repeats, could fill the memory."""
    with zipfile.ZipFile(content) as archive:
        check_unpacked_size(sum(info.file_size for info in archive.infolist()), path)
        cells = 0
        for info in archive.infolist():
            if info.filename == "content.xml":
                cells += _open_document_cells(archive.read(info))
            elif info.filename.endswith(".xml"):
                with archive.open(info) as part:
                    cells += _excel_cells(part)
    if cells > MAX_SHEET_CELLS:
        cause = f"the sheets span more than the limit of {MAX_SHEET_CELLS:,} cells"
        raise SstError(cause, path=path, hint="Clear stray cells far from the table, or save the sheet as CSV.")


def _excel_cells(part: IO[bytes]) -> int:
    letters, last_row, tail = {b""}, 0, b""
    while chunk := part.read(CHUNK_BYTES):
        if found := _FILLED_CELL.findall(tail + chunk):
            columns, rows = zip(*found, strict=True)
            letters.update(columns)
            last_row = max(last_row, *map(int, set(rows)))
        tail = chunk[-500:]
    widths = (sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(name[::-1])) for name in letters)
    return max(widths) * last_row


def _open_document_cells(xml: bytes) -> int:
    cells = row = column = height = width = 0
    for match in _OPEN_DOCUMENT_TAG.finditer(xml):
        tag, attributes = match.groups()
        repeats = int(found[1]) if (found := _REPEATS.search(attributes)) else 1
        if tag == b"table":
            cells, row, height, width = cells + height * width, 0, 0, 0
        elif tag == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value" in attributes or b"formula" in attributes:
                height, width = row, max(width, column)
    return cells + height * width

"""The rows of an Excel or OpenDocument workbook."""

import zipfile
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from sst_toolkit.errors import SstError, place
from sst_toolkit.io.cells import cell_text
from sst_toolkit.io.compression import ZIP_ERRORS, read_bytes
from sst_toolkit.io.delimited import Row
from sst_toolkit.io.headers import HEADER_ROWS, find_header
from sst_toolkit.io.workbook_size import check_workbook_size
from sst_toolkit.progress import Notes


def read_sheet(path: Path, expect: Sequence[str], notes: Notes) -> tuple[str, int, list[Row]]:
    """The name, header line and rows of the first sheet that holds the most expected names.

    A hidden sheet is read only if no visible one holds any.
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    content = BytesIO(read_bytes(path))
    try:
        if zipfile.is_zipfile(content):
            check_workbook_size(content, path)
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

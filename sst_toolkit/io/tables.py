"""Tables from CSV, TSV, JSON, JSON Lines, Parquet and spreadsheet files, with every cell as text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from sst_toolkit.errors import SstError, excerpt, place
from sst_toolkit.io.delimited import SEPARATORS, Row, leading_rows, split_rows
from sst_toolkit.io.files import StrPath, read_lines
from sst_toolkit.io.names import name_key
from sst_toolkit.limits import MAX_COLUMNS, MAX_JSON_LINE_CHARS, MAX_LINE_CHARS
from sst_toolkit.progress import Notes

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
BINARY_SUFFIXES = (".parquet", *_WORKBOOK_SUFFIXES)
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".parquet", *_JSON_SUFFIXES, *_WORKBOOK_SUFFIXES)
_NO_SEPARATOR = "\x1f"
_HEADER_ROWS = 20
_HEADER_LINES = 200
_HEADER_CHARS = 200_000
BATCH_ROWS = 20_000


@dataclass
class Table:
    """Columns of text, and the line of the file on which each row starts. A missing value is empty."""

    path: StrPath
    header: list[str]
    cells: list[list[str]]
    lines: list[int]

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> list[str] | None:
        """The column with the first of these names that the table has, whatever its letter case and spacing."""
        for name in names:
            found = [index for index, title in enumerate(self.header) if title == name] or [
                index for index, title in enumerate(self.header) if name_key(title) == name_key(name)
            ]
            if any(self.cells[index] != self.cells[found[0]] for index in found[1:]):
                raise SstError(f"several columns are named {name!r}", path=self.path, hint="Rename all but one.")
            if found:
                return self.cells[found[0]]
        return None

    def column(self, *names: str, hint: str = "") -> list[str]:
        """Like `find`, for a column that must be there."""
        column = self.find(*names)
        if column is None:
            listed = ", ".join(excerpt(title) for title in self.header[:30])
            cause = f"there is no column {names[0]!r}; the columns are {listed}"
            raise SstError(cause, path=self.path, hint=hint or "Check the header row.")
        return column

    def error(self, row: int, cause: str, hint: str) -> SstError:
        return SstError(cause, path=self.path, line=self.lines[row], hint=hint)

    def place(self, row: int) -> str:
        return place(self.path, self.lines[row])


def read_table(
    path: StrPath, *, expect: Sequence[str] = (), encoding: str = "utf-8", notes: Notes | None = None
) -> Table:
    """Read a whole table.

    Args:
        expect: Names that the header may hold. They tell it from title rows, and tell which separator is in use.
        notes: Receives counts of title rows, empty rows and repeated headers, which are skipped.
    """
    return next(iter_tables(path, expect=expect, encoding=encoding, notes=notes, rows=None))


def iter_tables(
    path: StrPath,
    *,
    expect: Sequence[str] = (),
    encoding: str = "utf-8",
    notes: Notes | None = None,
    rows: int | None = BATCH_ROWS,
    lines: Iterator[str] | None = None,
) -> Iterator[Table]:
    """Read a table so many rows at a time, as `read_table` does. There is always a first batch."""
    notes = Notes() if notes is None else notes
    suffix = Path(path).suffix.lower()
    if suffix == ".parquet":
        return _record_tables(path, _parquet_records(path), rows)
    if suffix in _WORKBOOK_SUFFIXES:
        return _row_tables(path, *_workbook_rows(path, expect, notes), notes, rows)
    longest = MAX_JSON_LINE_CHARS if suffix == ".json" else MAX_LINE_CHARS
    lines = lines or read_lines(path, encoding=encoding, longest=longest)
    head = list(islice(lines, _HEADER_LINES))
    start = next((line.strip() for line in head if line.strip()), "")
    if not start:
        raise SstError("the file is empty", path=path, hint="A table needs a header row, then its rows.")
    if suffix in _JSON_SUFFIXES or start.startswith(('{"', "[{")):
        return _record_tables(path, _json_records(path, chain(head, lines), start, notes), rows)
    separators = sorted(SEPARATORS, key=lambda mark: mark != "\t" or suffix not in (".tsv", ".tab"))
    beginnings = [line[:_HEADER_CHARS] for line in head]
    candidates = {mark: _find_header(leading_rows(beginnings, mark, _HEADER_ROWS), expect) for mark in separators}
    separator = max(separators, key=lambda mark: candidates[mark][0])
    header_line = candidates[separator][1]
    # Under a header of one column, a comma is text even if no one put quotes around it.
    if separator not in head[header_line - 1]:
        separator = _NO_SEPARATOR
    return _row_tables(path, header_line, split_rows(chain(head, lines), separator, path), notes, rows, separator)


def _find_header(rows: list[Row], expect: Sequence[str]) -> tuple[tuple[int, int], int]:
    """How well the best row does as a header, and its line: the most expected names, then the most cells."""
    wanted = {name_key(name) for name in expect}
    filled = [[cell for cell in cells if cell.strip()] for _, cells in rows]
    matches = [len(wanted.intersection(name_key(cell[:200]) for cell in cells)) for cells in filled]
    if not any(matches):
        # With no name to go by, only rows of a single cell are taken for titles.
        first = next((index for index, cells in enumerate(filled[:4]) if len(cells) > 1), 0)
        return ((0, len(filled[first])), rows[first][0]) if rows else ((0, 0), 1)
    matching = [index for index, count in enumerate(matches) if count]
    best = matching[0]
    # A title may be an expected name too, such as "Reviews"; then the header is the next row that holds one.
    if len(matching) > 1 and (
        matches[matching[1]] > matches[best] or len(filled[best]) == 1 < len(filled[matching[1]])
    ):
        best = matching[1]
    return (matches[best], len(filled[best])), rows[best][0]


def _row_tables(
    path: StrPath, header_line: int, rows: Iterator[Row], notes: Notes, size: int | None, separator: str = ","
) -> Iterator[Table]:
    header: list[str] = []
    for line, header in rows:
        if line >= header_line:
            break
        if any(map(str.strip, header)):
            notes.add("title rows skipped", where=place(path, line))
    _check_width(len(header), path, header_line)
    width = len(header)
    batch: list[list[str]] = []
    lines: list[int] = []

    def table() -> Table:
        columns = [[cells[index] for cells in batch] for index in range(width)]
        return Table(path, [title.strip() for title in header], columns, lines)

    for line, cells in rows:
        if not (cells and cells[0].strip()) and not any(map(str.strip, cells)):
            notes.add("empty rows skipped", where=place(path, line))
            continue
        if cells == header and width > 1:
            notes.add("repeated header rows skipped", where=place(path, line))
            continue
        if len(cells) > width and any(map(str.strip, cells[width:])):
            cause = f"this row has {len(cells)} cells, but the header has {width}"
            hint = f"Put a cell that holds {separator!r} in double quotes."
            raise SstError(cause, path=path, line=line, hint=hint)
        if len(batch) == size:
            yield table()
            batch, lines = [], []
        batch.append(cells if len(cells) >= width else cells + [""] * (width - len(cells)))
        lines.append(line)
    yield table()


def _check_width(columns: int, path: StrPath, line: int) -> None:
    if columns > MAX_COLUMNS:
        cause = f"the table has more than the limit of {MAX_COLUMNS:,} columns"
        raise SstError(cause, path=path, line=line, hint="Keep only the columns that are needed.")


def _workbook_rows(path: StrPath, expect: Sequence[str], notes: Notes) -> tuple[int, Iterator[Row]]:
    """The header's line and the rows of the first sheet that holds the most expected names."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with Path(path).open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        grids = [workbook.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in workbook.sheet_names]
    except CalamineError as error:
        raise SstError(f"this is not a readable workbook ({error})", path=path, hint="Save it again.") from None
    sheets = [list(enumerate(([_text(cell) for cell in cells] for cells in grid), 1)) for grid in grids if grid]
    if not sheets:
        raise SstError("the workbook is empty", path=path, hint="A table needs a header row, then its rows.")
    headers = [_find_header([row for row in rows if any(row[1])][:_HEADER_ROWS], expect) for rows in sheets]
    best = max(range(len(sheets)), key=lambda index: headers[index][0][0])
    notes.add("other sheets of a workbook skipped", len(sheets) - 1, where=place(path))
    return headers[best][1], iter(sheets[best])


def _parquet_records(path: StrPath) -> Iterator[tuple[int, Any]]:
    import pyarrow.parquet as pq

    with Path(path).open("rb") as stream:
        try:
            parquet = pq.ParquetFile(stream)
            names = _class_names(parquet.schema_arrow)
            records = chain.from_iterable(batch.to_pylist() for batch in parquet.iter_batches(BATCH_ROWS))
            for number, record in enumerate(records, 1):
                yield number, record | {column: classes.get(record[column]) for column, classes in names.items()}
        except (pa.ArrowException, OSError, ValueError, KeyError):
            raise SstError("this is not a readable Parquet file", path=path, hint="Write it again.") from None


def _class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    """The names behind the numbers in the `ClassLabel` columns of a file that `datasets` wrote."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    return {
        column: dict(enumerate(feature["names"]))
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def _json_records(path: StrPath, lines: Iterable[str], start: str, notes: Notes) -> Iterator[tuple[int, Any]]:
    if start.startswith("[") or start == "{":
        document = parse_json("\n".join(lines), path)
        yield from enumerate(document if isinstance(document, list) else [document], 1)
        return
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, parse_json(line, path, number)
        else:
            notes.add("empty rows skipped", where=place(path, number))


def parse_json(text: str, path: StrPath, line: int = 1) -> Any:
    """Parse JSON that starts on the given line of a file."""
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause, line = f"this is not valid JSON ({error.msg})", line + error.lineno - 1
    except (RecursionError, ValueError):
        cause = "this JSON is nested too deeply, or holds too long a number"
    raise SstError(cause, path=path, line=line, hint="Mend the line, or export the file again.")


def _record_tables(path: StrPath, records: Iterator[tuple[int, Any]], size: int | None) -> Iterator[Table]:
    header: dict[str, None] = {}
    batch = list(islice(records, size))
    while True:
        for line, record in batch:
            if not isinstance(record, dict):
                hint = 'Write each as {"text": "…"}.'
                raise SstError("this record is not a JSON object", path=path, line=line, hint=hint)
            header.update(dict.fromkeys(record))
            _check_width(len(header), path, line)
        columns = [[_text(record.get(name)) for _, record in batch] for name in header]
        yield Table(path, list(header), columns, [line for line, _ in batch])
        if not (batch := list(islice(records, size))):
            return


def _text(value: Any) -> str:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which is no character and cannot be stored.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, default=str) if isinstance(value, list | dict) else str(value)

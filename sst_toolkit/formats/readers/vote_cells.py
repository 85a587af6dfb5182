"""The columns of a table that hold votes on whole texts."""

from pathlib import Path

from sst_toolkit.errors import excerpt
from sst_toolkit.formats.options import ReadingOptions
from sst_toolkit.formats.records import Cell, Document
from sst_toolkit.formats.vote_tables import VALUE_COLUMNS, WORKER_COLUMNS
from sst_toolkit.io.numbers import whole_number
from sst_toolkit.io.tables import Table
from sst_toolkit.limits import MAX_COUNT


class VoteColumns:
    """One count column for each class, or one column of single votes."""

    def __init__(self, table: Table, options: ReadingOptions) -> None:
        self._table, self._names = table, options.vote_columns
        hint = "Check --vote-columns."
        self._columns = [table.column(name, hint=hint) for name in self._names]
        self._columns = self._columns or [table.column(*VALUE_COLUMNS, hint=hint)]
        self._workers = table.find(*WORKER_COLUMNS)

    def add(self, row: int, document: Document) -> None:
        if len(self._columns) > 1:
            document.counts = self.counts(row)
        else:
            worker = self._workers[row] if self._workers else ""
            path, line = Path(self._table.path), self._table.lines[row]
            document.votes.append(Cell(self._columns[0][row].strip(), path, line, worker))

    def counts(self, row: int) -> dict[str, int]:
        counts = {}
        for name, column in zip(self._names, self._columns, strict=True):
            count = whole_number(column[row]) if column[row].strip() not in ("", "-", "–") else 0
            if count is None or not 0 <= count <= MAX_COUNT:
                cause = f"{excerpt(column[row])} in the column {name!r} is not a count"
                raise self._table.error(row, cause, f"Write a whole number from 0 to {MAX_COUNT:,}, in digits.")
            counts[name] = count
        return counts

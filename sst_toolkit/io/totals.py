"""Telling a spreadsheet's last row of totals from a last text that reads "Total"."""

from collections import Counter, defaultdict

from sst_toolkit.io.names import name_key
from sst_toolkit.io.numbers import real_number
from sst_toolkit.io.tables import Table
from sst_toolkit.progress import Notes

_MARKS = ("total", "totals", "grandtotal", "sum")
_SAMPLED_CELLS = 50
_REMEMBERED_VALUES = 1_000


class Totals:
    """Such a row starts with the word. Where that could be a text, some cell must also add up those above it."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._sums: dict[int, float] = defaultdict(float)
        self._values: dict[int, set[float]] = defaultdict(set)

    def drop(self, table: Table, texts: list[str] | None = None) -> None:
        """Take in each batch in turn, with its column of texts, and remove a row of totals from the last."""
        is_marked = table.is_last and bool(table) and name_key(table.cells[0][-1][:50]).rstrip(":") in _MARKS
        if texts is None or texts is not table.cells[0]:
            is_totals = is_marked and (texts is None or not texts[-1].strip() or real_number(texts[-1]) is not None)
        elif is_marked or not table.is_last:
            for index, cells in enumerate(table.cells[1:], 1):
                self._add(index, cells[:-1] if is_marked else cells)
            is_totals = is_marked and any(self._is_sum(index, table.cells[index][-1]) for index in self._sums)
        else:
            is_totals = False
        if is_totals:
            self._notes.add("rows of totals skipped", where=table.place(-1))
            table.cells, table.lines = [cells[:-1] for cells in table.cells], table.lines[:-1]

    def _add(self, index: int, cells: list[str]) -> None:
        if all(real_number(cell) is None for cell in cells[:_SAMPLED_CELLS]):
            return
        for cell, count in Counter(cells).items():
            if (number := real_number(cell)) is not None:
                self._sums[index] += count * number
                if len(self._values[index]) < _REMEMBERED_VALUES:
                    self._values[index].add(number)

    def _is_sum(self, index: int, cell: str) -> bool:
        """A sum that is also one of the values, as 1 is of 0 and 1, may as well be a label."""
        number = real_number(cell)
        return number is not None and abs(number - self._sums[index]) < 0.01 and number not in self._values[index]

"""Telling a spreadsheet's last row of totals from a last text that reads "Total"."""

from collections import Counter

from sst_toolkit.io.names import name_key
from sst_toolkit.io.numbers import real_number
from sst_toolkit.io.tables import Table

_MARKS = ("total", "totals", "grandtotal", "sum")


class Totals:
    """Such a row starts with the word. Where that is the column of texts, some cell must add up those above it."""

    def __init__(self) -> None:
        # The sum, lowest and highest number of each column so far.
        self._columns: dict[int, tuple[float, float, float]] = {}

    def end(self, table: Table, texts: list[str]) -> bool:
        """Take in a batch, and say whether it ends the table with such a row."""
        is_marked = table.is_last and bool(texts) and name_key(table.cells[0][-1]).rstrip(":") in _MARKS
        if is_marked and texts is not table.cells[0]:
            return not texts[-1].strip() or real_number(texts[-1]) is not None
        if (table.is_last and not is_marked) or texts is not table.cells[0]:
            return False
        for index, cells in enumerate(table.cells[1:], 1):
            self._add(index, cells[:-1] if is_marked else cells)
        last = {index: real_number(table.cells[index][-1]) for index in self._columns} if is_marked else {}
        return any(
            number is not None and abs(number - total) < 0.01 and not lowest <= number <= highest
            for (total, lowest, highest), number in zip(self._columns.values(), last.values(), strict=False)
        )

    def _add(self, index: int, cells: list[str]) -> None:
        if all(real_number(cell) is None for cell in cells[:50]):
            return
        for cell, count in Counter(cells).items():
            if (number := real_number(cell)) is not None:
                total, lowest, highest = self._columns.get(index, (0, number, number))
                self._columns[index] = total + count * number, min(lowest, number), max(highest, number)

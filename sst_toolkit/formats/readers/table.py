"""A table with a text in each row, and perhaps its id, label or votes."""

import re
from collections import Counter
from collections.abc import Iterator

from sst_toolkit.errors import excerpt
from sst_toolkit.formats.readers.text_cells import TextColumn
from sst_toolkit.formats.readers.vote_cells import RATER_ID_COLUMNS, VoteColumns
from sst_toolkit.formats.records import Cell, Document, Reader, Source, Trees
from sst_toolkit.io.cells import cell_text, nested_value
from sst_toolkit.io.names import name_key
from sst_toolkit.io.numbers import real_number
from sst_toolkit.io.tables import JSON_STARTS, TABLE_SUFFIXES, Layout, Table
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.schema import SPLITS

TEXT_COLUMNS = ("text", "review", "review_text", "sentence", "comment", "body", "content", "message", "tweet")
_LABEL_COLUMNS = ("label", "labels", "sentiment", "polarity", "stars", "rating", "score", "class", "gold_label")
_TOTALS = ("total", "totals", "grandtotal", "sum")
_NAMED_UNLABELLED = re.compile(r"unlabell?ed|unsup|no.?labels", re.IGNORECASE)


def recognises(source: Source) -> bool:
    return source.suffix in TABLE_SUFFIXES or source.options.describes_table or _is_json(source)


def _is_json(source: Source) -> bool:
    first = "".join(source.head_lines(1)).strip()
    return first.startswith(JSON_STARTS) and nested_value(first) is not None


def read(source: Source, notes: Notes, scheme: Scheme | None) -> Iterator[Document | Trees]:
    options = source.options
    names = [options.text_column] if options.text_column else TEXT_COLUMNS
    text_column, totals = TextColumn(source, notes, scheme), _Totals()
    vote_columns = [*options.vote_columns, *options.rater_columns]
    votes = VoteColumns(options, notes, source.roles) if vote_columns else None
    expect = [*names, *options.named_columns]
    layout = Layout(text_column=options.text_column, needed=[*expect, *RATER_ID_COLUMNS])
    for table in source.tables(expect, notes, layout=layout):
        texts = _texts(source, table)
        if totals.end(table, texts):
            notes.add("rows of totals skipped", where=table.place(-1))
            texts, table.cells, table.lines = texts[:-1], [cells[:-1] for cells in table.cells], table.lines[:-1]
        ids = _column(source, table, "id", options.id_column) if options.id_column else None
        labels = _labels(source, table)
        row_votes = votes if votes and not _lacks(source, table, vote_columns) else None
        if row_votes:
            row_votes.use(table)
        for row, document in enumerate(text_column.read(texts, table, keeps_rows=bool(ids or labels or row_votes))):
            if isinstance(document, Document):
                document.id = ids[row].strip() if ids else ""
                if labels:
                    document.label = Cell(_one_label(labels[row], table, row), source.path, document.line)
                if row_votes:
                    row_votes.add(row, document)
            yield document


def _texts(source: Source, table: Table) -> list[str]:
    options = source.options
    name = options.text_column or table.title(*TEXT_COLUMNS) or "text"
    if table.sheet:
        source.roles["sheet"] = table.sheet
    if options.no_header and not options.text_column:
        if len(table.header) > 1:
            first_row = ", ".join(f"{at}: {excerpt(cells[0])}" for at, cells in enumerate(table.cells[:12], 1) if cells)
            raise source.error(f"which column holds the texts? They are {first_row}", "Pass --text-column NUMBER.")
        name = "1"
    # pandas numbers its columns from 0, and writes those numbers as a header.
    is_numbered = all(title in ("", str(at), str(at - 1)) for at, title in enumerate(table.header))
    if name.isdecimal() and not options.no_header and not (is_numbered and name in table.header):
        hint = "If the first row is data, pass --no-header. Otherwise give the column's name."
        raise source.error(f"--text-column {name} is a number, but the table was read as having a header", hint)
    hint = "Name the column of texts with --text-column."
    if not options.no_header:
        hint += " If the first row is data, add --no-header and give the column's number."
    if sum(len(title.split()) > 2 for title in table.header) > 1:
        hint += " If the headers are the texts, and each row is one person's ratings, pass --format form."
    column = table.column(name, hint=hint)
    source.roles["text"] = source.roles.get("text") or table.title(name) or name
    return column


def _column(source: Source, table: Table, role: str, name: str) -> list[str]:
    source.roles[role] = table.title(name) or name
    return table.column(name, hint=f"Check --{role}-column.")


def _labels(source: Source, table: Table) -> list[str] | None:
    options = source.options
    if options.label_column:
        lacks = _lacks(source, table, [options.label_column])
        return None if lacks else _column(source, table, "label", options.label_column)
    unread = table.title(*_LABEL_COLUMNS)
    if unread and not (options.vote_columns or options.rater_columns):
        source.warn(f"the column {unread!r} was not read. If it holds labels, pass --label-column {unread!r}.")
    return None


def _lacks(source: Source, table: Table, names: list[str]) -> bool:
    """Whether this is a test file, or the like, that comes without the labels that the other files have."""
    is_held_out = source.split == SPLITS.index("test") or _NAMED_UNLABELLED.search(source.path.name)
    if not is_held_out or not source.has_peers or table.find(*names) is not None:
        return False
    source.warn(f"there is no column {names[0]!r}, so these texts have no label.")
    source.is_unlabelled = True
    return True


def _one_label(cell: str, table: Table, row: int) -> str:
    """A label, which annotation tools write as a list of one."""
    value = nested_value(cell)
    if value is None:
        return cell.strip()
    if isinstance(value, dict) or any(isinstance(item, dict | list) for item in value):
        hint = (
            f"Name the label by its dotted path, or pass --vote-columns for votes. The columns are {table.listing()}."
        )
        raise table.error(row, f"the label {excerpt(cell)} is nested", hint)
    if len(labels := set(map(cell_text, value))) > 1:
        hint = "Keep one. If the list holds votes, name the column with --vote-columns."
        raise table.error(row, f"{excerpt(cell)} is several labels, but a text has one label", hint)
    return "".join(labels).strip()


class _Totals:
    """Tells a last row of totals from a last text that reads "Total": some cell must add up the column above it."""

    def __init__(self) -> None:
        # The sum, lowest and highest number of each column so far.
        self._columns: dict[int, tuple[float, float, float]] = {}

    def end(self, table: Table, texts: list[str]) -> bool:
        """Take in a batch, and say whether it ends the table with such a row."""
        is_marked = table.is_last and bool(texts) and name_key(table.cells[0][-1]).rstrip(":") in _TOTALS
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


READER = Reader(recognises, read)

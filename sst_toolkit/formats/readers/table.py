"""A table with a text in each row, and perhaps its id, label or votes."""

from collections.abc import Iterator

from sst_toolkit.formats.readers.vote_cells import VoteColumns
from sst_toolkit.formats.records import Cell, Document, Reader, Source
from sst_toolkit.io.names import name_key
from sst_toolkit.io.tables import TABLE_SUFFIXES
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import Scheme

TEXT_COLUMNS = ("text", "review", "review_text", "sentence", "comment", "body", "content", "message")
_TOTALS = ("total", "totals", "grandtotal", "sum")


def recognises(source: Source) -> bool:
    return source.suffix in TABLE_SUFFIXES or source.options.describes_table


def read(source: Source, notes: Notes, scheme: Scheme | None) -> Iterator[Document]:
    options = source.options
    names = [options.text_column] if options.text_column else TEXT_COLUMNS
    for table in source.tables([*names, *options.named_columns], notes):
        texts = table.column(*names, hint="Name the column of texts with --text-column.")
        ids = table.column(options.id_column, hint="Check --id-column.") if options.id_column else None
        labels = table.column(options.label_column, hint="Check --label-column.") if options.label_column else None
        votes = VoteColumns(table, options) if options.vote_columns else None
        for row, line in enumerate(table.lines):
            if row == len(table) - 1 and name_key(table.cells[0][row]).rstrip(":") in _TOTALS:
                notes.add("rows of totals skipped", where=table.place(row))
                continue
            document = Document(ids[row].strip() if ids else "", texts[row].strip(), source, line)
            if ids and document.text and not document.id:
                raise table.error(row, "this row has no id", "Give it one, or leave --id-column out.")
            if labels:
                document.label = Cell(labels[row].strip(), source.path, line)
            if votes:
                votes.add(row, document)
            yield document


READER = Reader(recognises, read)

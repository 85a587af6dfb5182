"""Whole texts from text files and tables, with whatever labels or vote counts came beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sst_toolkit.building.sources import Kind, Source
from sst_toolkit.errors import SstError, excerpt, place
from sst_toolkit.formats.vote_tables import VALUE_COLUMNS, WORKER_COLUMNS
from sst_toolkit.io.files import read_lines
from sst_toolkit.io.names import name_key
from sst_toolkit.io.numbers import whole_number
from sst_toolkit.io.tables import Table, iter_tables
from sst_toolkit.limits import MAX_COUNT, MAX_TEXT_CHARS, MAX_TOKEN_CHARS, MAX_TREE_TOKENS
from sst_toolkit.progress import Notes
from sst_toolkit.trees.tokenization import split_sentences, split_tokens, tokenize

TEXT_COLUMNS = ("text", "review", "review_text", "sentence", "comment", "body", "content", "message")
_TOTALS = ("total", "totals", "grandtotal", "sum")
_ID_COLUMNS = ("id", "document_id")


@dataclass(frozen=True)
class Columns:
    """Which columns of a table hold what. Several `votes` hold counts; a single one holds one vote a row."""

    text: str | None = None
    id: str | None = None
    label: str | None = None
    votes: tuple[str, ...] = ()

    @property
    def expected(self) -> list[str]:
        return [*([self.text] if self.text else TEXT_COLUMNS), *filter(None, [self.id, self.label]), *self.votes]

    @property
    def join_names(self) -> list[str]:
        return [*filter(None, [self.id]), *_ID_COLUMNS]


@dataclass(frozen=True, slots=True)
class Cell:
    """A label or a vote as it was written, before the scheme is known."""

    text: str
    path: Path
    line: int
    worker: str = ""


@dataclass(slots=True)
class Document:
    id: str
    text: str
    source: Source
    line: int
    label: Cell | None = None
    counts: list[int] | None = None
    votes: list[Cell] = field(default_factory=list)

    @property
    def place(self) -> str:
        return place(self.source.path, self.line)

    def sentences(self, *, tokenized: bool) -> list[tuple[str, list[str]]]:
        """Each sentence as it was written, and its tokens."""
        if tokenized:
            lines = [split_tokens(line) for line in self.text.split("\n")]
            sentences = [(" ".join(tokens), tokens) for tokens in lines]
        else:
            sentences = [(sentence, tokenize(sentence)) for sentence in split_sentences(self.text)]
        for _, tokens in sentences:
            if len(tokens) > MAX_TREE_TOKENS:
                raise self.error(f"a sentence has more than the limit of {MAX_TREE_TOKENS:,} tokens", "Split it.")
            if max(map(len, tokens), default=0) > MAX_TOKEN_CHARS:
                raise self.error(f"a token is longer than the limit of {MAX_TOKEN_CHARS:,} characters", "Shorten it.")
        return [sentence for sentence in sentences if sentence[1]]

    def error(self, cause: str, hint: str) -> SstError:
        return SstError(cause, path=self.source.path, line=self.line, hint=hint)


def read_documents(sources: Sequence[Source], columns: Columns, *, encoding: str, notes: Notes) -> list[Document]:
    """A document for each line of a text file and each row of a table. Rows with one vote each are gathered.

    Rows with no text are kept for now, so that a separate table of votes can still name them.
    """
    documents: dict[str, Document] = {}
    one_vote_a_row = len(columns.votes) == 1
    ids_of_texts: dict[str, str] = {}
    for source in sources:
        if source.kind == Kind.TEXT:
            rows = _text_lines(source, encoding, notes)
        else:
            rows = _table_rows(source, columns, encoding, notes)
        for document in rows:
            if len(document.text) > MAX_TEXT_CHARS:
                cause = f"this text is longer than the limit of {MAX_TEXT_CHARS:,} characters"
                raise document.error(cause, "Put each text on a line or row of its own.")
            if not document.id:
                document.id = f"d{len(documents) + 1}"
                if one_vote_a_row:
                    document.id = ids_of_texts.setdefault(document.text, document.id)
            earlier = documents.setdefault(document.id, document)
            if earlier is document:
                continue
            if one_vote_a_row and document.text in ("", earlier.text):
                earlier.votes += document.votes
            elif _content(earlier) == _content(document):
                notes.add("rows that repeat an earlier one, id and all, skipped", where=document.place)
            else:
                cause = f"the id {excerpt(document.id)} is already that of another row ({earlier.place})"
                hint = "Make the ids unique. If each row is one vote, name its column with --vote-columns."
                raise document.error(cause, hint)
    return list(documents.values())


def _content(document: Document) -> tuple[object, ...]:
    return document.text, document.label and document.label.text, document.counts


def _text_lines(source: Source, encoding: str, notes: Notes) -> Iterator[Document]:
    for line, text in enumerate(read_lines(source.path, encoding=encoding), 1):
        if text.strip():
            yield Document(
                "", text.strip(), source, line, Cell(source.label, source.path, line) if source.label else None
            )
        else:
            notes.add("blank lines skipped", where=place(source.path, line))


def _table_rows(source: Source, columns: Columns, encoding: str, notes: Notes) -> Iterator[Document]:
    for table in iter_tables(source.path, expect=columns.expected, encoding=encoding, notes=notes):
        names = [columns.text] if columns.text else TEXT_COLUMNS
        texts = table.column(*names, hint="Name the column of texts with --text-column.")
        ids = table.column(columns.id, hint="Check --id-column.") if columns.id else None
        labels = table.column(columns.label, hint="Check --label-column.") if columns.label else None
        tallies = _Tallies(table, columns.votes) if columns.votes else None
        for row, line in enumerate(table.lines):
            if row == len(table) - 1 and name_key(table.cells[0][row]).rstrip(":") in _TOTALS:
                notes.add("rows of totals skipped", where=table.place(row))
                continue
            document = Document(ids[row].strip() if ids else "", texts[row].strip(), source, line)
            if ids and document.text and not document.id:
                raise table.error(row, "this row has no id", "Give it one, or leave --id-column out.")
            if labels:
                document.label = Cell(labels[row].strip(), source.path, line)
            if tallies:
                tallies.add(row, document)
            yield document


def is_keyed_by_document(table: Table, columns: Columns) -> bool:
    """Whether a vote file refers to whole texts by their ids, rather than to phrases."""
    if columns.votes:
        return True
    return (
        bool(columns.id) and table.find("phrase_id", "phrase") is None and table.find(*columns.join_names) is not None
    )


def join_votes(
    documents: Sequence[Document], table: Table, columns: Columns, notes: Notes, allow_missing: bool
) -> None:
    """Give documents the counts, or the single votes, of a separate table."""
    if not columns.id:
        raise SstError("a separate table of votes is joined on id", path=table.path, hint="Pass --id-column.")
    by_id = {document.id: document for document in documents}
    tallies = _Tallies(table, columns.votes)
    for row, cell in enumerate(table.column(*columns.join_names, hint="Both tables need the id column.")):
        document = by_id.get(cell.strip())
        if document is None:
            if not allow_missing:
                hint = "Check the id, or pass --allow-missing to skip such rows."
                raise table.error(row, f"no text has the id {excerpt(cell)}", hint)
            notes.add("rows of votes whose id has no text skipped", where=table.place(row))
        elif document.counts is None:
            tallies.add(row, document)
        elif document.counts == tallies.counts(row):
            notes.add("rows that repeat an earlier one, id and all, skipped", where=table.place(row))
        else:
            raise table.error(row, f"the id {excerpt(cell)} has other counts above", "Keep one row for each text.")


class _Tallies:
    """The vote columns of a table: one count column for each class, or one column of single votes."""

    def __init__(self, table: Table, names: tuple[str, ...]) -> None:
        self._table, self._names = table, names
        hint = "Check --vote-columns."
        self._columns = [table.column(name, hint=hint) for name in names] or [table.column(*VALUE_COLUMNS, hint=hint)]
        self._workers = table.find(*WORKER_COLUMNS)

    def add(self, row: int, document: Document) -> None:
        if len(self._columns) > 1:
            document.counts = self.counts(row)
        else:
            worker = self._workers[row] if self._workers else ""
            path, line = Path(self._table.path), self._table.lines[row]
            document.votes.append(Cell(self._columns[0][row].strip(), path, line, worker))

    def counts(self, row: int) -> list[int]:
        counts = []
        for name, column in zip(self._names, self._columns, strict=True):
            count = whole_number(column[row]) if column[row].strip() not in ("", "-", "–") else 0
            if count is None or not 0 <= count <= MAX_COUNT:
                cause = f"{excerpt(column[row])} in the column {name!r} is not a count"
                raise self._table.error(row, cause, f"Write a whole number from 0 to {MAX_COUNT:,}, in digits.")
            counts.append(count)
        return counts

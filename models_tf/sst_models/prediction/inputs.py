"""Read what is to be labelled, in batches of bounded size: trees, lines of text, or a table's column."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from sst_toolkit.building.parsing import split_document
from sst_toolkit.errors import SstError, place
from sst_toolkit.formats.options import ReadingOptions
from sst_toolkit.formats.readers.table import TEXT_COLUMNS
from sst_toolkit.formats.records import Document, Source
from sst_toolkit.io.files import StrPath, read_blocks
from sst_toolkit.io.tables import TABLE_SUFFIXES, iter_tables
from sst_toolkit.limits import MAX_TEXT_CHARS
from sst_toolkit.progress import Notes
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.ptb import looks_like_trees, parse_blocks

_BATCH_TOKENS = 20_000
_TABLE_ROWS = 1_000
_SNIFFED_CHARS = 200_000
_SNIFFED_BLOCKS = 100
_GIVEN_TEXT = "the text"


@dataclass
class Texts:
    """Whole texts and their sentences.

    Attributes:
        fields: For each text, what names it in the output: `text`, and `line` and `id` where they are known.
        sentence_text: The index of the text that each sentence is in.
        trees: The sentences' trees, if the input gave them.
    """

    fields: list[dict[str, str | int]] = field(default_factory=list)
    sentences: list[list[str]] = field(default_factory=list)
    sentence_text: list[int] = field(default_factory=list)
    trees: Corpus | None = None

    @classmethod
    def from_trees(cls, trees: Corpus) -> "Texts":
        sentences = trees.token_lists()
        return cls([{"text": " ".join(tokens)} for tokens in sentences], sentences, list(range(len(trees))), trees)


def is_table(path: StrPath) -> bool:
    return Path(path).suffix.lower() in TABLE_SUFFIXES


def read_texts(
    path: StrPath,
    *,
    trees: bool | None = None,
    tokenized: bool = False,
    text_column: str | None = None,
    id_column: str | None = None,
    encoding: str = "utf-8",
    notes: Notes | None = None,
) -> Iterator[Texts]:
    """Read a file, or standard input for `-`. A text is a tree, a line, or a cell of a table's text column.

    Args:
        trees: Whether a file that is not a table holds trees. By default its first lines decide.
        tokenized: Each text is one sentence, with spaces between its tokens.
        notes: Receives counts of what is skipped, such as blank lines.
    """
    notes = Notes() if notes is None else notes
    if not (text_column or id_column or is_table(path)) or trees:
        yield from _from_blocks(read_blocks(path, encoding=encoding), trees, tokenized, path, notes)
        return
    expect = [*([text_column] if text_column else TEXT_COLUMNS), *filter(None, [id_column])]
    for table in iter_tables(path, expect=expect, encoding=encoding, notes=notes, rows=_TABLE_ROWS):
        titles = [text_column] if text_column else TEXT_COLUMNS
        column = table.column(*titles, hint="Name the column that holds the texts with --text-column.")
        names: dict[str, list] = {"line": table.lines} | ({"id": table.column(id_column)} if id_column else {})
        rows = (dict(zip([*names, "text"], row, strict=True)) for row in zip(*names.values(), column, strict=True))
        yield from _batches(rows, tokenized, path, notes)


def split_text(text: str, *, trees: bool | None = None, tokenized: bool = False) -> Iterator[Texts]:
    """Take a string as one text, however many lines it has, or as trees."""
    # Bytes on a command line that are not valid UTF-8 arrive as half characters, which cannot be written.
    text = text.encode(errors="replace").decode()
    if holds_trees(text, trees, tokenized):
        return _from_blocks(iter([(1, text)]), trees, tokenized, _GIVEN_TEXT, Notes())
    return _batches([{"text": text}], tokenized, _GIVEN_TEXT, Notes())


def holds_trees(text: str, trees: bool | None = None, tokenized: bool = False) -> bool:
    """What the user said, or else what the start of the text shows."""
    if trees is not None:
        return trees
    return not tokenized and looks_like_trees(text[:_SNIFFED_CHARS])


def _from_blocks(
    blocks: Iterator[tuple[int, str]], trees: bool | None, tokenized: bool, path: StrPath, notes: Notes
) -> Iterator[Texts]:
    head, opening = [], ""
    for block in islice(blocks, _SNIFFED_BLOCKS):
        head.append(block)
        opening += block[1][:_SNIFFED_CHARS]
        # A pipe may deliver a pretty-printed tree line by line, so wait while a bracket that leads is still open.
        if opening.strip() and not (opening.lstrip().startswith("(") and opening.count("(") > opening.count(")")):
            break
        if len(opening) >= _SNIFFED_CHARS:
            break
    if not holds_trees(opening, trees, tokenized):
        # Each block ends a batch, so that a line typed or piped in is answered before the next one comes.
        for first, text in chain(head, blocks):
            lines = enumerate(text.removesuffix("\n").split("\n"), first)
            yield from _batches(({"line": number, "text": line} for number, line in lines), tokenized, path, notes)
        return
    try:
        for corpus in parse_blocks(chain(head, blocks), notes=notes, path=path):
            start = 0
            while start < len(corpus):
                end = int(corpus.token_offsets.searchsorted(corpus.token_offsets[start] + _BATCH_TOKENS))
                yield Texts.from_trees(corpus[start:end])
                start = end
    except SstError as error:
        if trees is None:
            error.hint = f"{error.hint or ''} If this is plain text and not trees, add --no-trees.".lstrip()
        raise


def _batches(rows: Iterable[dict], tokenized: bool, path: StrPath, notes: Notes) -> Iterator[Texts]:
    batch, tokens = Texts(), 0
    for row in rows:
        sentences = sentence_tokens(row["text"], path, row.get("line", 1), tokenized=tokenized)
        if not sentences:
            notes.add("blank texts skipped", where=place(path, row.get("line")))
            continue
        batch.sentence_text += [len(batch.fields)] * len(sentences)
        batch.sentences += sentences
        batch.fields.append(row)
        tokens += sum(map(len, sentences))
        if tokens >= _BATCH_TOKENS:
            yield batch
            batch, tokens = Texts(), 0
    if batch.fields:
        yield batch


def sentence_tokens(text: str, path: StrPath, line: int, *, tokenized: bool = False) -> list[list[str]]:
    """Split a text exactly as a treebank's build does, under the same limits."""
    document = Document("", text, Source(Path(path), ReadingOptions(tokenized=tokenized)), line)
    if len(text) > MAX_TEXT_CHARS:
        raise document.error(f"this text is longer than the limit of {MAX_TEXT_CHARS:,} characters", "Split it.")
    return [tokens for _, tokens in split_document(document)]

"""Plain vote tables: `phrase_id` or `phrase`, `value`, and optionally `worker`."""

import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys
from sst_toolkit.errors import excerpt, place
from sst_toolkit.io.files import StrPath
from sst_toolkit.io.tables import Table
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.editing import VoteRecord
from sst_toolkit.trees.escapes import NO_BREAK_SPACE, unescape
from sst_toolkit.trees.phrases import PHRASE_ID, parse_ids, text_keys
from sst_toolkit.votes.hashing import hash_keys, occurrence_numbers
from sst_toolkit.votes.identity import Unnamed, find_renamed, identify_unnamed, refuse_lost_pseudonyms
from sst_toolkit.votes.ledger import make_votes

ID_COLUMNS = ("phrase_id",)
PHRASE_COLUMNS = ("phrase", "text")
VALUE_COLUMNS = ("value", "vote", "rating")
WORKER_COLUMNS = ("worker", "worker_id", "judge", "annotator", "rater")
VOTE_COLUMNS = (*ID_COLUMNS, *PHRASE_COLUMNS, *VALUE_COLUMNS, *WORKER_COLUMNS)
_LAYOUT_HINT = "A vote table has the columns phrase_id or phrase, value, and optionally worker."
_UNKNOWN_HINT = "Check that the file belongs to this treebank, and that the cell was not edited."


def add_vote_table(
    table: Table,
    record: VoteRecord,
    scheme: Scheme,
    known: Keys,
    notes: Notes,
    *,
    unnamed: Unnamed = Unnamed.ASK,
    allow_unknown: bool = False,
    unknown_hint: str = _UNKNOWN_HINT,
) -> int:
    """Add a table's votes to the record, and return how many were new.

    Args:
        known: The sorted keys of the treebank's phrases and documents.
        allow_unknown: Store votes on other phrases, which label nothing for now, instead of refusing them.
    """
    rows, values = read_values(table, table.column(*VALUE_COLUMNS, hint=_LAYOUT_HINT), scheme, notes)
    phrases, cells = phrase_keys(table, rows, known)
    if len(strays := np.flatnonzero(arrays.find(known, phrases) < 0)):
        if not allow_unknown:
            cause = f"the treebank has no phrase {excerpt(cells[strays[0]])} ({len(strays):,} such rows)"
            raise table.error(rows[strays[0]], cause, unknown_hint)
        notes.add("votes on phrases that are in no tree, kept", len(strays), where=table.place(rows[strays[0]]))
    names = table.find(*WORKER_COLUMNS)
    return add_votes(phrases, values, names and [names[row] for row in rows], record, notes, table.path, unnamed)


def read_values(table: Table, cells: list[str], scheme: Scheme, notes: Notes) -> tuple[list[int], Ints]:
    """The rows of a column that hold a vote, and those votes. Blank cells are counted and left out."""
    parsed: dict[str, int | None] = {}
    for cell in dict.fromkeys(cells):
        parsed[cell] = scheme.parse_vote(cell)
        if parsed[cell] is None and cell.strip():
            cause = f"the vote {excerpt(cell)} is not {scheme.allowed_votes}"
            raise table.error(cells.index(cell), cause, "Correct the cell, or empty it to leave the vote out.")
    rows = [row for row, cell in enumerate(cells) if parsed[cell] is not None]
    if blanks := len(cells) - len(rows):
        first = next(row for row, cell in enumerate(cells) if parsed[cell] is None)
        notes.add("blank answers left out", blanks, where=table.place(first))
    return rows, np.array([parsed[cells[row]] for row in rows], np.int64)


def add_votes(
    phrases: Keys,
    values: Ints,
    names: Sequence[str] | None,
    record: VoteRecord,
    notes: Notes,
    path: StrPath,
    unnamed: Unnamed,
) -> int:
    """Add votes that come with no id of their own, under pseudonyms, and return how many were new."""
    workers = record.workers.pseudonyms(names) if names else [None] * len(phrases)
    is_named = np.array([worker is not None for worker in workers], bool)
    ids, assignments = np.zeros(len(phrases), np.uint64), np.zeros(len(phrases), np.uint64)
    keep = np.ones(len(phrases), bool)
    if is_named.any():
        assignments[is_named] = text_keys(filter(None, workers))
        slots = hash_keys(assignments, phrases)
        keep = ~is_named | (occurrence_numbers(hash_keys(slots, values)) == 0)
        ids[keep] = hash_keys(slots[keep], numbers := occurrence_numbers(slots[keep]))
        notes.add("rows that repeat a worker's vote, counted once", np.count_nonzero(~keep), where=place(path))
        second_votes = np.count_nonzero(numbers[is_named[keep]])
        notes.add("further votes by one worker on one phrase, all counted", second_votes, where=place(path))
    if not is_named.all():
        batch = identify_unnamed(phrases[~is_named], values[~is_named], record.ledger, unnamed, path)
        ids[~is_named], assignments[~is_named] = batch
    votes = make_votes(phrases, values, vote_ids=ids, source="table", workers=workers, assignments=assignments)
    votes = votes.filter(arrays.to_arrow(keep))
    if unnamed != Unnamed.NEW:
        refuse_lost_pseudonyms(votes, record.ledger, record.workers.unknown, record.workers.path)
    for new, old in find_renamed(votes, record.ledger):
        what = "new workers who repeat every vote of a stored one (if renamed, `sst aggregate --exclude` the old name)"
        notes.add(what, where=f"{new} repeats {old}")
    return record.ledger.add(votes, notes, where=place(path))


def phrase_keys(table: Table, rows: list[int], known: Keys) -> tuple[Keys, list[str]]:
    """The key of each row's phrase, and the cell that it came from. An id wins, as spreadsheets alter text."""
    ids = table.find(*ID_COLUMNS)
    texts = table.find(*PHRASE_COLUMNS) if ids is not None else table.column(*PHRASE_COLUMNS, hint=_LAYOUT_HINT)
    cells = [ids[row].strip().lower() for row in rows] if ids else [""] * len(rows)
    has_id = np.array([bool(cell) for cell in cells], bool)
    for cell in dict.fromkeys(cells):
        if cell and not PHRASE_ID.fullmatch(cell):
            raise table.error(rows[cells.index(cell)], f"{excerpt(cell)} is not a phrase id", _UNKNOWN_HINT)
    keys = np.zeros(len(rows), np.uint64)
    keys[has_id] = parse_ids(cells)
    by_text = np.flatnonzero(~has_id).tolist()
    for index in by_text:
        cells[index] = texts[rows[index]] if texts else ""
        if not cells[index].strip():
            raise table.error(rows[index], "this vote names no phrase", _LAYOUT_HINT)
    keys[by_text] = resolve_texts([cells[index] for index in by_text], known)
    return keys, cells


def resolve_texts(texts: list[str], known: Keys) -> Keys:
    """The key of each phrase as it was typed: as it is, with stray spaces, PTB escapes or a spreadsheet's text mark."""
    keys = text_keys(texts)
    missing = np.flatnonzero(arrays.find(known, keys) < 0)
    for respell in _RESPELLINGS:
        if len(missing):
            candidates = text_keys(respell(texts[index]) for index in missing.tolist())
            found = arrays.find(known, candidates) >= 0
            keys[missing[found]] = candidates[found]
            missing = missing[~found]
    keys[missing] = text_keys(_tidy(texts[index]) for index in missing.tolist())
    return keys


def _tidy(text: str) -> str:
    return " ".join(filter(None, unescape(text).strip().replace("\t", " ").replace("\n", " ").split(" ")))


def _tokenize(text: str) -> str:
    from sst_toolkit.trees.tokenization import split_sentences, tokenize

    return " ".join(token for sentence in split_sentences(text) for token in tokenize(sentence))


_RESPELLINGS: tuple[Callable[[str], str], ...] = (
    _tidy,
    lambda text: _tidy(text.removeprefix("'")),
    lambda text: _tidy(text.replace(NO_BREAK_SPACE, " ")),
    lambda text: unicodedata.normalize("NFC", _tidy(text)),
    lambda text: unicodedata.normalize("NFD", _tidy(text)),
    _tokenize,
)

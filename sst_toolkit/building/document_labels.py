"""Making sense of the labels and votes that came with whole texts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from sst_toolkit.errors import SstError, excerpt, place
from sst_toolkit.formats.options import ReadingOptions
from sst_toolkit.formats.records import Cell, Document
from sst_toolkit.io.names import name_key
from sst_toolkit.io.numbers import whole_number
from sst_toolkit.limits import MAX_CLASSES
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import EXPERIENCE_PROJECT, POLARITY_OF_NAME, SST, Scheme
from sst_toolkit.trees.corpus import UNLABELLED

_MISSING = frozenset(["", "-", "?", "na", "n/a", "#n/a", "nan", "null"])
_NUMBER = re.compile(r"[+-]?[0-9]*[.,]?[0-9]+")
_CELL_ERROR = re.compile(r"#[A-Z/0]+[!?]")


@dataclass(slots=True)
class LabelledDocument:
    """A document with its label and votes under the scheme.

    Attributes:
        label: The source's label, or the class with the most `counts`.
        counts: The votes for each class that are stored only as counts.
        votes: The votes for the ledger: those that name a worker, and all on a slider.
        all_counts: Both kinds together. Rejected votes are not among them.
        top_label: The class by which splits are stratified.
        is_kept: It has enough votes. Those of a text that has not are stored all the same.
    """

    document: Document
    label: int
    counts: list[int]
    votes: list[tuple[int, Cell]]
    all_counts: list[int]
    top_label: int
    is_kept: bool


def label_documents(
    documents: Sequence[Document], scheme: Scheme, options: ReadingOptions, min_votes: int, notes: Notes
) -> list[LabelledDocument]:
    """Read the labels and votes of the documents that have a text."""
    cells, classes_of = CellReader(scheme, notes), cache(partial(count_column_classes, scheme))
    class_of_vote = cache(lambda value: int(scheme.vote_classes(value)))
    labelled = []
    for document in documents:
        if not document.text:
            notes.add("rows with no text skipped", where=document.place)
            continue
        counts, votes = [0] * len(scheme.classes), []
        if document.counts:
            for label, count in zip(classes_of(tuple(document.counts)), document.counts.values(), strict=True):
                counts[label] = count
        all_counts = counts.copy()
        for value, cell in cells.votes(document.votes):
            all_counts[class_of_vote(value)] += not cell.rejected
            if cell.worker.strip() or scheme.is_slider or cell.rejected:
                votes.append((value, cell))
            else:
                counts[class_of_vote(value)] += 1
        label, is_kept = UNLABELLED, sum(all_counts) >= min_votes
        if is_kept:
            label = counts.index(max(counts)) if any(counts) else cells.label(document.label)
        else:
            notes.add(f"texts with fewer than {min_votes} votes skipped", where=document.place)
        top_label = all_counts.index(max(all_counts)) if any(all_counts) else label
        labelled.append(LabelledDocument(document, label, counts, votes, all_counts, top_label, is_kept))
    return labelled


def infer_scheme(documents: Sequence[Document], options: ReadingOptions) -> Scheme | None:
    """Categories named after the count columns, or after the labels and votes that occur. None if there are neither.

    Numbers are ordered by size, `negative`, `neutral` and `positive` that way, and other names alphabetically.
    """
    if counted := list(dict.fromkeys(name for document in documents for name in document.counts or ())):
        return Scheme.categories(counted)
    cells = [cell for document in documents if document.text for cell in (document.label, *document.votes) if cell]
    names: dict[object, str] = {}
    for text, _ in Counter(cell.text for cell in cells if name_key(cell.text) not in _MISSING).most_common():
        number = whole_number(text)
        names.setdefault(name_key(text) if number is None else number, text if number is None else str(number))
    if not names:
        return None
    _check_for_strays([cell for cell in cells if name_key(cell.text) not in _MISSING])
    for preset in (SST, EXPERIENCE_PROJECT):
        keys = {name_key(name) for name in preset.classes}
        if names.keys() == keys and (not preset.is_slider or not any(document.votes for document in documents)):
            return preset
    if not 2 <= len(names) <= MAX_CLASSES:
        cause = f"the labels take {len(names):,} different values, such as {excerpt(next(iter(names.values())))}"
        hint = f"A scheme has 2 to {MAX_CLASSES} classes. Check the column, or list the classes with --scheme."
        raise SstError(cause, path=cells[0].path, hint=hint)
    return Scheme.categories(sorted(names.values(), key=_class_order))


def _check_for_strays(cells: Sequence[Cell]) -> None:
    """A spreadsheet's error, or a word in a column of numbers, is a slip and must not become a class."""
    words = [cell for cell in cells if not _NUMBER.fullmatch(cell.text) and whole_number(cell.text) is None]
    strays = words if 2 * len(words) < len(cells) else [cell for cell in words if _CELL_ERROR.fullmatch(cell.text)]
    if strays:
        cause, hint = f"{excerpt(strays[0].text)} is unlike the other labels", "Correct it, or pass --scheme with it."
        raise SstError(cause, path=strays[0].path, line=strays[0].line, hint=hint)


def _class_order(name: str) -> tuple[float, str]:
    key = name_key(name)
    if _NUMBER.fullmatch(name):
        return float(name.replace(",", ".")), key
    return POLARITY_OF_NAME.get(key, 0) * (2 if key.startswith("very") else 1), key


def count_column_classes(scheme: Scheme, vote_columns: Sequence[str]) -> list[int]:
    """The class that each count column counts: by name if all are named after classes, else by position."""
    classes = [scheme.parse_class(name) for name in vote_columns]
    if None not in classes and len(set(classes)) == len(classes):
        return [label for label in classes if label is not None]
    if len(vote_columns) != len(scheme.classes):
        cause = f"{len(vote_columns)} vote columns for the {len(scheme.classes)} classes {', '.join(scheme.classes)}"
        raise SstError(cause, hint="Name one column for each class, in that order.")
    return list(range(len(classes)))


class CellReader:
    """Reads labels and votes under a scheme, and counts the blank ones."""

    def __init__(self, scheme: Scheme, notes: Notes) -> None:
        self._scheme, self._notes = scheme, notes
        self._parsed: dict[tuple[str, bool], int | None] = {}

    def label(self, cell: Cell | None) -> int:
        label = self._read(cell, is_vote=False) if cell else None
        return UNLABELLED if label is None else label

    def votes(self, cells: Sequence[Cell]) -> list[tuple[int, Cell]]:
        return [(value, cell) for cell in cells if (value := self._read(cell, is_vote=True)) is not None]

    def _read(self, cell: Cell, *, is_vote: bool) -> int | None:
        scheme, key = self._scheme, (cell.text, is_vote)
        if key not in self._parsed:
            self._parsed[key] = scheme.parse_vote(cell.text) if is_vote else scheme.parse_class(cell.text)
        if self._parsed[key] is None:
            if name_key(cell.text) not in _MISSING:
                allowed = scheme.allowed_votes if is_vote else Scheme.categories(scheme.classes).allowed_votes
                hint = "Correct the cell, or give the classes with --scheme."
                raise SstError(f"{excerpt(cell.text)} is not {allowed}", path=cell.path, line=cell.line, hint=hint)
            what = "blank answers left out" if is_vote else "texts with a blank label, kept unlabelled"
            self._notes.add(what, where=place(cell.path, cell.line))
        return self._parsed[key]

"""The `csv` platform: a spreadsheet with a row for each wanted judgement."""

import codecs
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sst_annotate.jobs.plan import Plan
from sst_annotate.jobs.selection import Items
from sst_annotate.platforms.output import Written, render
from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys
from sst_toolkit.errors import SstError, excerpt, place
from sst_toolkit.formats.vote_tables import (
    ID_COLUMNS,
    PHRASE_COLUMNS,
    VALUE_COLUMNS,
    WORKER_COLUMNS,
    phrase_keys,
    read_values,
)
from sst_toolkit.io.files import StrPath, atomic_file, write_atomically
from sst_toolkit.io.tables import Table
from sst_toolkit.progress import Notes, Progress
from sst_toolkit.scheme import Scheme
from sst_toolkit.trees.phrases import PHRASE_ID, parse_ids, text_keys

FILE_NAME = "tasks.csv"
UNKNOWN_HINT = (
    "Check that the file belongs to this treebank, and that the cell was not edited. "
    "A job with gold checks also needs the treebank's .private folder."
)
_HEADER = b"phrase_id,phrase,worker,value\r\n"
# What a spreadsheet would run as a formula, or show as something else: 007 as 7, 4/5 as a date.
_NOT_SHOWN_AS_IS = r"(?s)^(\s*=.|\s*[+@-].*[\pL\pN]|0\d+$|\d+([/-]\d+){1,2}$|\d+[eE]\d+$)"
_LAYOUT_HINT = (
    "Results are a table of phrase_id and value, a Turkle or MTurk results file, or a Label Studio export. "
    "Columns must keep their names."
)
_SURELY_SHIFTED_ROWS = 5


def write(plan: Plan, folder: Path, progress: Progress) -> Written:
    """The rows of one judge come together, so that nobody meets a phrase twice in a row."""
    rounds = []
    with atomic_file(folder / FILE_NAME) as stream:
        # Excel takes UTF-8 for what it is only after this mark, which trips some other readers.
        stream.write(_HEADER if _is_ascii(plan.items) else codecs.BOM_UTF8 + _HEADER)
        done = 0
        for items in plan.rounds():
            rounds.append((done + 2, done + len(items) + 1))
            for part in items.batches():
                progress("Writing rows", done, max(done, plan.items.judgements))
                stream.write(_rows(part).data)
                done += len(part)
    write_atomically(folder / "README.md", render("sheet.md", plan, rounds=rounds))
    written = Written()
    written.add(FILE_NAME, tasks=done, judges=1, judgements=done)
    return written


def _is_ascii(items: Items) -> bool:
    return bool(arrays.string_buffers(items.text_pool)[0].max(initial=0) < 128)


def _rows(items: Items) -> np.ndarray:
    comma, quote, end, nothing = arrays.strings([",", '"', ",,\r\n", ""])
    texts = pc.replace_substring_regex(items.texts, _NOT_SHOWN_AS_IS, r"'\1", max_replacements=1)
    # Semicolons and tabs are quoted too, as they separate cells in some spreadsheets.
    quotes = pc.if_else(pc.match_substring_regex(texts, '[,;\t\r\n"]|^ '), quote, nothing)
    cells = (items.ids.cast(pa.large_string()), comma, quotes, pc.replace_substring(texts, '"', '""'), quotes, end)
    return arrays.string_buffers(pc.binary_join_element_wise(*cells, nothing))[0]


class Sheet(NamedTuple):
    """A filled sheet, or any plain table of votes.

    Attributes:
        phrases: The phrase of each vote.
        workers: The name beside each vote, which may be blank.
        asked: The phrase of every row, answered or not, as far as it can be told.
        answered: The place of each vote in `asked`, if that has every row.
    """

    phrases: Keys
    values: Ints
    workers: list[str]
    asked: Keys
    answered: Ints | None


def read(tables: Iterable[Table], scheme: Scheme, known: Keys, notes: Notes) -> Sheet:
    """Reduce a table to arrays, a batch of rows at a time."""
    parts, workers, done = [], [], 0
    for table in tables:
        rows, values = read_values(table, table.column(*VALUE_COLUMNS, hint=_LAYOUT_HINT), scheme, notes)
        keys, cells = phrase_keys(table, rows, known)
        if len(strays := np.flatnonzero(arrays.find(known, keys) < 0)):
            raise table.error(rows[strays[0]], f"the treebank has no phrase {excerpt(cells[strays[0]])}", UNKNOWN_HINT)
        names, texts, ids = (table.find(*titles) for titles in (WORKER_COLUMNS, PHRASE_COLUMNS, ID_COLUMNS))
        workers += [sys.intern(names[row].strip()) for row in rows] if names else [""] * len(rows)
        answered = np.array(rows, np.int64)
        asked = parse_ids(list(filter(PHRASE_ID.fullmatch, ids))) if ids and len(rows) < len(table) else keys
        shown = text_keys(texts)[answered] if texts and ids else keys
        parts.append((keys, values, asked, answered + done, shown, np.array(table.lines, np.int64)[answered]))
        done += len(table)
    phrases, values, asked, answered, shown, lines = map(np.concatenate, zip(*parts, strict=True))
    _compare_texts(phrases, shown, lines, table.path, notes)
    return Sheet(phrases, values, workers, asked, answered if len(asked) == done else None)


def _compare_texts(phrases: Keys, shown: Keys, lines: Ints, path: StrPath, notes: Notes) -> None:
    """Ids decide. But where one column was sorted without the others, the judge saw another row's phrase."""
    others = np.flatnonzero(shown != phrases)
    others = others[arrays.isin(shown[others], phrases)]
    if not len(others):
        return
    line = int(lines[others[0]])
    if len(others) >= _SURELY_SHIFTED_ROWS and 2 * len(others) > len(phrases):
        cause = "most phrases stand beside the id of another row, as when one column is sorted alone"
        hint = "Delete whichever of phrase_id and phrase no longer lines up with the values."
        raise SstError(cause, path=path, line=line, hint=hint)
    notes.add("rows that show another row's phrase, joined by id", len(others), where=place(path, line))
